package workflow

import (
	"maps"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/source"
)

// MaxValueBytes limits the size of an interpolated value, which can otherwise grow exponentially.
const MaxValueBytes = 32 << 10

// variables contains the values of the `env`, `inputs` and `matrix` contexts that the files themselves give.
type variables struct {
	env    map[string]Word
	inputs map[string]Word // by lower-case name, because GitHub ignores the case
	matrix string          // a digest of the job's matrix
}

func (v variables) withEnv(block *source.Value) variables {
	if len(block.Entries()) == 0 {
		return v
	}
	env := map[string]Word{}
	maps.Copy(env, v.env)
	for _, entry := range block.Entries() {
		env[entry.Key] = v.interpolate(entry.Value)
	}
	v.env = env
	return v
}

func (v variables) withMatrix(matrix *source.Value) variables {
	if matrix != nil {
		v.matrix = model.Digest(matrix.Canonical())
	}
	return v
}

// withDefaults adds the default inputs of a workflow that is called from another repository. The inputs of a
// workflow_dispatch run stay unknown, because its actor chooses them.
func (v variables) withDefaults(root *source.Value) variables {
	if root.Get("on").Get("workflow_dispatch") == nil {
		v.inputs = v.resolveInputs(root.Get("on").Get("workflow_call").Get("inputs"), nil)
	}
	return v
}

// resolveInputs returns the inputs that an action or a workflow receives: what the caller gives, or else its defaults.
func (v variables) resolveInputs(declared, provided *source.Value) map[string]Word {
	inputs := map[string]Word{}
	for _, entry := range declared.Entries() {
		inputs[strings.ToLower(entry.Key)] = v.interpolate(entry.Value.Get("default"))
	}
	for _, entry := range provided.Entries() {
		inputs[strings.ToLower(entry.Key)] = v.interpolate(entry.Value)
	}
	return inputs
}

// interpolate returns a scalar's text with each expression that is a known variable replaced by its value.
func (v variables) interpolate(value *source.Value) Word {
	if value == nil || value.Is(source.Null) {
		return Word{}
	}
	interpolated := Word{Span: value.Span}
	count := strings.Count(value.Text, "${{")
	interpolated.Text = replaceExpressions(value.Text, func(expression string) string {
		known, found := v.lookup(expression)
		if !found || len(known.Text)*count > MaxValueBytes {
			return "${{ " + v.annotateExpression(expression) + " }}"
		}
		// A value that is a single variable gets the span of that variable's definition.
		if strings.HasPrefix(value.Text, "${{") && count == 1 && !known.Span.IsZero() {
			interpolated.Span = known.Span
		}
		return known.Text
	})
	interpolated.digest = model.Digest(interpolated.Text)
	return interpolated
}

func (v variables) lookup(expression string) (Word, bool) {
	context, name, _ := strings.Cut(expression, ".")
	var value Word
	var found bool
	switch context {
	case "env":
		value, found = v.env[name]
	case "inputs":
		value, found = v.inputs[strings.ToLower(name)]
	}
	return value, found
}

// annotateExpression returns an expression whose value is not known. It adds a digest of the variables that the
// expression names, so that the text changes when one of them does.
func (v variables) annotateExpression(expression string) string {
	var digests []string
	for _, token := range strings.FieldsFunc(expression, isExpressionDelimiter) {
		if known, found := v.lookup(token); found {
			digests = append(digests, known.digest)
		}
		if strings.HasPrefix(token, "matrix.") && v.matrix != "" {
			digests = append(digests, v.matrix)
		}
	}
	if len(digests) == 0 {
		return expression
	}
	return expression + " #" + model.Digest(digests...)[:12]
}

func isExpressionDelimiter(r rune) bool { return strings.ContainsRune(" \t\n()[],'!=<>&|", r) }

// replaceExpressions calls replace for the content of each ${{ ... }} in the text.
func replaceExpressions(text string, replace func(expression string) string) string {
	var result strings.Builder
	for {
		before, rest, opened := strings.Cut(text, "${{")
		expression, after, closed := strings.Cut(rest, "}}")
		if !opened || !closed {
			result.WriteString(text)
			return result.String()
		}
		result.WriteString(before)
		result.WriteString(replace(strings.TrimSpace(expression)))
		text = after
	}
}
