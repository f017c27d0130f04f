package shell

import (
	"io"
	"math"
	"slices"
	"strings"

	"agentgate/internal/xslices"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxExpandedBytes limits the total size of the variable expansions in one script.
	maxExpandedBytes = 256 << 10
	// maxSourceBytes limits the total size of the commands, which is quadratic in the depth of nested substitutions.
	maxSourceBytes = 8 * MaxScriptBytes
	// maxFileBytes limits the size of a file that is substituted or sourced.
	maxFileBytes = 32 << 10
)

// Field is one argument after expansion. An unknown variable stays as ${NAME}, and a substitution as $(COMMAND).
type Field struct {
	Text string
	// IsQuoted means that the field is one argument, whatever the values of its unknown parts are.
	IsQuoted bool
}

// Command is a simple command after expansion. A compound command's redirections are a Command without Fields.
type Command struct {
	Fields []Field
	// Directory is the working directory, as a result of JoinPath.
	Directory string
	// Writes contains the targets of output redirections. Appends is set if the last one appends.
	Writes  []string
	Appends bool
	// Input is the text of a here-document, or the source of a compound command.
	Input string
}

// Environment is the state in which a script starts.
type Environment struct {
	Variables map[string]string
	Directory string
	// IsRelevant selects the inline scripts to expand, such as the argument of `sh -c`.
	IsRelevant func(script string) bool
	// ReadFile returns the text of a known file, for substitutions and `source`. It may be nil.
	ReadFile func(path string) (text string, found bool)
}

// ExpandScript returns the simple commands of script, in source order. It substitutes the variables of environment and
// those that the script assigns. The second result is false if a script has invalid syntax or exceeds a limit.
func ExpandScript(script string, environment Environment) ([]Command, bool) {
	e := expander{Environment: environment, variables: map[string]expand.Variable{}}
	for name, value := range environment.Variables {
		e.variables[name] = newStringVariable(value)
	}
	isComplete := e.expandScript(script, 0)
	return e.commands, isComplete && e.expandedBytes <= maxExpandedBytes
}

// ExpandWords splits text, which must contain words and no operators, into fields.
func ExpandWords(text string) ([]Field, error) {
	if err := checkSize(text); err != nil {
		return nil, err
	}
	var e expander
	var fields []Field
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(text)) {
		if err != nil {
			return nil, err
		}
		fields = e.appendFields(fields, word)
	}
	return fields, nil
}

type expander struct {
	Environment
	variables           map[string]expand.Variable
	commands            []Command
	previousDirectories []string
	isSubstituting      bool
	expandedBytes       int
	sourceBytes         uint
}

func newStringVariable(text string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.String, Str: text}
}

// Get implements expand.Environ. An unknown variable expands to ${NAME}.
func (e *expander) Get(name string) expand.Variable {
	if name == "IFS" {
		return expand.Variable{}
	}
	if value, isKnown := e.variables[name]; isKnown {
		e.expandedBytes += len(value.Str) + len(strings.Join(value.List, " "))
		if e.expandedBytes <= maxExpandedBytes {
			return value
		}
		delete(e.variables, name)
	}
	return newStringVariable("${" + name + "}")
}

// Each implements expand.Environ. Only `${!prefix*}` uses it.
func (e *expander) Each(func(string, expand.Variable) bool) {}

func (e *expander) expandScript(script string, depth int) (isComplete bool) {
	file, err := Parse(script)
	if err != nil || depth > maxNesting {
		return false
	}
	isComplete = true
	subshells := []subshell{{end: math.MaxUint, directory: e.Directory}}
	defer func() { e.Directory = subshells[0].directory }()
	pipeSources := map[*syntax.Stmt]*syntax.Stmt{}
	for node := range syntax.Preorder(file) {
		subshells = e.trackSubshells(subshells, node)
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			if node.Op == syntax.Pipe {
				pipeSources[node.Y] = node.X
			}
		case *syntax.Assign:
			e.applyAssignment(node)
		case *syntax.Stmt:
			e.sourceBytes += measureSimpleCommand(node)
			if e.sourceBytes > maxSourceBytes {
				return false
			}
			isComplete = e.addCommand(node, pipeSources[node], depth) && isComplete
		}
	}
	return isComplete
}

// measureSimpleCommand returns the source size of statement, or 0 for a compound command without redirections.
func measureSimpleCommand(statement *syntax.Stmt) uint {
	switch command := statement.Cmd.(type) {
	case *syntax.CallExpr, *syntax.DeclClause:
		return command.End().Offset() - command.Pos().Offset()
	}
	if len(statement.Redirs) > 0 {
		return statement.End().Offset() - statement.Pos().Offset()
	}
	return 0
}

// addCommand records statement, whose standard input is the output of pipeSource unless that is nil.
func (e *expander) addCommand(statement, pipeSource *syntax.Stmt, depth int) (isComplete bool) {
	command := Command{Directory: e.Directory}
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	if isCall {
		for _, word := range call.Args {
			command.Fields = e.appendFields(command.Fields, word)
		}
	} else if len(statement.Redirs) > 0 && statement.Cmd != nil {
		command.Input = "$(" + formatNode(statement.Cmd) + ")"
	}
	if pipeSource != nil && isCall && len(e.commands) > 0 {
		command.Input = e.commands[len(e.commands)-1].describeOutput()
	}
	e.applyRedirects(statement, &command)
	if len(command.Fields)+len(command.Writes) > 0 {
		e.commands = append(e.commands, command)
	}
	words := command.listWords()
	if len(words) == 0 {
		return true
	}
	e.applyBuiltin(words, depth)
	script, found := findEmbeddedScript(words)
	if !found && IsShell(StripWrappers(words)[0]) && pipeSource == nil {
		script, found = command.Input, command.Input != ""
	}
	return !found || !e.IsRelevant(script) || e.expandScript(script, depth+1)
}

func (c Command) listWords() []string {
	return xslices.Map(c.Fields, func(field Field) string { return field.Text })
}

// describeOutput returns what the command prints, or else $(COMMAND).
func (c Command) describeOutput() string {
	words := c.listWords()
	switch {
	case len(words) > 0 && words[0] == "echo":
		return strings.Join(ListOperands(words[1:]), " ")
	case slices.Equal(words, []string{"cat"}):
		return c.Input
	}
	return "$(" + strings.Join(words, " ") + ")"
}

// applyDefaults gives an unknown variable the value VALUE, for each ${NAME:-VALUE} in word.
func (e *expander) applyDefaults(word *syntax.Word) {
	syntax.Walk(word, func(node syntax.Node) bool {
		parameter, isParameter := node.(*syntax.ParamExp)
		if !isParameter || parameter.Param == nil || parameter.Exp == nil || parameter.Exp.Word == nil {
			_, isSubstitution := node.(*syntax.CmdSubst)
			return !isSubstitution
		}
		_, isKnown := e.variables[parameter.Param.Value]
		isDefault := parameter.Exp.Op == syntax.DefaultUnset || parameter.Exp.Op == syntax.DefaultUnsetOrNull
		if isDefault && !isKnown && e.variables != nil {
			e.variables[parameter.Param.Value] = newStringVariable(e.expandLiteral(parameter.Exp.Word))
		}
		return false
	})
}

func (e *expander) applyAssignment(assignment *syntax.Assign) {
	switch {
	case assignment.Name == nil:
	case assignment.Array != nil:
		var elements []string
		if assignment.Append {
			elements = slices.Clone(e.Get(assignment.Name.Value).List)
		}
		for _, element := range assignment.Array.Elems {
			elements = append(elements, e.expandWord(element.Value)...)
		}
		e.variables[assignment.Name.Value] = expand.Variable{Set: true, Kind: expand.Indexed, List: elements}
	case assignment.Value != nil:
		text := e.expandLiteral(assignment.Value)
		if assignment.Append {
			text = e.Get(assignment.Name.Value).Str + text
		}
		e.variables[assignment.Name.Value] = newStringVariable(text)
	}
}

func (e *expander) appendFields(fields []Field, word *syntax.Word) []Field {
	isQuoted := false
	switch word.Parts[0].(type) {
	case *syntax.SglQuoted, *syntax.DblQuoted:
		source := formatNode(word)
		isQuoted = !strings.Contains(source, "[@]") && !strings.Contains(source, "$@")
	}
	for _, text := range e.expandWord(word) {
		fields = append(fields, Field{Text: text, IsQuoted: isQuoted})
	}
	return fields
}

// expandWord expands word with field splitting. A word that cannot be expanded becomes $(WORD).
func (e *expander) expandWord(word *syntax.Word) []string {
	if word == nil {
		return nil
	}
	// The result of a brace expansion has no size limit, so braces are treated as text.
	hasBraces := slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		literal, isLiteral := part.(*syntax.Lit)
		return isLiteral && strings.Contains(literal.Value, "{")
	})
	if hasBraces || hasUnboundedExpansion(word) {
		return []string{e.expandLiteral(word)}
	}
	e.applyDefaults(word)
	fields, err := expand.Fields(e.newConfig(), word)
	if err != nil {
		return []string{"$(" + formatNode(word) + ")"}
	}
	return fields
}

// expandLiteral expands word without field splitting.
func (e *expander) expandLiteral(word *syntax.Word) string {
	if !hasUnboundedExpansion(word) {
		e.applyDefaults(word)
		if text, err := expand.Literal(e.newConfig(), word); err == nil {
			return text
		}
	}
	return "$(" + formatNode(word) + ")"
}

// hasUnboundedExpansion reports whether word has an expansion whose result can have any size.
func hasUnboundedExpansion(word *syntax.Word) bool {
	found := false
	syntax.Walk(word, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.ParamExp:
			found = found || node.Repl != nil || node.Slice != nil
		case *syntax.ArithmExp, *syntax.ProcSubst:
			found = true
		case *syntax.CmdSubst:
			return false
		}
		return !found
	})
	return found
}

func (e *expander) newConfig() *expand.Config {
	return &expand.Config{
		Env: e,
		CmdSubst: func(output io.Writer, command *syntax.CmdSubst) error {
			_, err := io.WriteString(output, e.substituteCommand(command))
			return err
		},
	}
}

// formatNode returns the source of node with no-break spaces, so that field splitting keeps it as one field.
func formatNode(node syntax.Node) string {
	var text strings.Builder
	_ = syntax.NewPrinter().Print(&text, node) // A strings.Builder never fails.
	return strings.Join(strings.Fields(text.String()), "\u00a0")
}
