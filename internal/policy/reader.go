package policy

import (
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/source"
	"agentgate/internal/xslices"
)

// maxProblems bounds the errors that are reported for one file.
const maxProblems = 25

// A reader checks and converts the values of a file. It collects errors and continues, so that its caller checks once
// at the end.
type reader struct {
	schema   Schema
	problems []*model.Problem
}

// fail records an error, unless span already has one, of which this is then a consequence.
func (r *reader) fail(span model.Span, format string, args ...any) {
	if !slices.ContainsFunc(r.problems, func(problem *model.Problem) bool { return problem.Span == span }) {
		r.addProblem(model.NewProblem(span, format, args...))
	}
}

func (r *reader) addProblem(problem *model.Problem) {
	if len(r.problems) < maxProblems {
		r.problems = append(r.problems, problem)
	}
}

// failOnError records err, which may be nil, at value.
func (r *reader) failOnError(value *source.Value, err error) {
	if err != nil {
		r.fail(value.Span, "%v", err)
	}
}

// describeValue names a value that is of the wrong kind.
func describeValue(value *source.Value) string {
	switch value.Kind {
	case source.Null:
		return "nothing"
	case source.List, source.Map:
		return value.Kind.String()
	}
	return display.Quote(value.Text)
}

// readFields returns a map's entries. If valid keys are given, no others are allowed.
func (r *reader) readFields(value *source.Value, valid ...string) []source.Field {
	if !value.Is(source.Map) {
		r.fail(value.Span, "expected a map here, found %s", describeValue(value))
	}
	seen := map[string]bool{}
	for _, field := range value.Fields {
		if seen[field.Key] && !field.Merged {
			r.fail(field.Span, "%s is given twice", display.Quote(field.Key))
		}
		seen[field.Key] = !field.Merged
		if valid != nil && !slices.Contains(valid, field.Key) {
			r.failChoice(field.Span, field.Key, "a valid key", valid)
		}
	}
	return value.Entries()
}

// getRequired returns the value of a key that is required.
func (r *reader) getRequired(parent *source.Value, key string) *source.Value {
	value := parent.Get(key)
	if value != nil {
		return value
	}
	if parent.Is(source.Map) {
		r.addProblem(model.NewProblem(parent.Span, "this entry needs `%s`", key))
	}
	return &source.Value{Span: parent.Span}
}

// readList reads each item of a list. A plain value is a list of one, and an absent value is an empty list.
func readList[T any](value *source.Value, read func(*source.Value) T) []T {
	items := value.Elements()
	if value != nil && value.Kind != source.List {
		items = []*source.Value{value}
	}
	return xslices.Map(items, read)
}

func (r *reader) readText(value *source.Value) string {
	if value.Is(source.Null) || value.Is(source.List) || value.Is(source.Map) {
		r.fail(value.Span, "expected text here, found %s", describeValue(value))
	}
	text := strings.TrimSpace(value.Text)
	if text == "" {
		r.fail(value.Span, "this must not be empty")
	}
	return text
}

func (r *reader) readBool(value *source.Value) bool {
	switch strings.ToLower(value.Text) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
		return false
	}
	r.fail(value.Span, "expected true or false here, found %s", describeValue(value))
	return false
}

// readChoice reads one of the valid values, ignoring case and separators, and returns its canonical spelling.
func (r *reader) readChoice(value *source.Value, noun string, valid ...string) string {
	word := r.readText(value)
	letters := display.NormalizeKey(word)
	for _, candidate := range valid {
		if display.NormalizeKey(candidate) == letters {
			return candidate
		}
	}
	r.failChoice(value.Span, word, noun, valid)
	return ""
}

// readChoices reads a list of valid values.
func (r *reader) readChoices(value *source.Value, noun string, valid ...string) []string {
	return readList(value, func(item *source.Value) string { return r.readChoice(item, noun, valid...) })
}

func (r *reader) failChoice(span model.Span, word, noun string, valid []string) {
	if len(r.problems) == maxProblems {
		return
	}
	if nearest, ok := display.FindNearest(strings.ReplaceAll(word, "_", "-"), valid); ok {
		r.fail(span, "%s is not %s; did you mean `%s`?", display.Quote(word), noun, nearest)
		return
	}
	r.fail(span, "%s is not %s; the choices are %s", display.Quote(word), noun, display.QuoteAll(valid, 16))
}
