package shell

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"agentgate/internal/model"
)

// JoinPath resolves name from directory. A name that starts with an expansion, or with a private-use character that
// stands for one, is treated as absolute.
func JoinPath(directory, name string) string {
	isAbsolute := func(first rune) bool { return strings.ContainsRune("/~$", first) || unicode.Is(unicode.Co, first) }
	if name == "" {
		return directory
	}
	if strings.IndexFunc(name, isAbsolute) == 0 {
		return name
	}
	return path.Join(directory, name)
}

// A subshell is a range of a script after which the working directory is restored.
type subshell struct {
	end       uint
	directory string
}

// trackSubshells returns the subshells that enclose node, given those that enclose the previous node.
func (e *expander) trackSubshells(stack []subshell, node syntax.Node) []subshell {
	for len(stack) > 0 && node.Pos().Offset() >= stack[len(stack)-1].end {
		e.Directory = stack[len(stack)-1].directory
		stack = stack[:len(stack)-1]
	}
	switch node.(type) {
	case *syntax.Subshell, *syntax.CmdSubst, *syntax.FuncDecl:
		return append(stack, subshell{end: node.End().Offset(), directory: e.Directory})
	}
	return stack
}

// applyBuiltin applies a command that changes the working directory or imports variables.
func (e *expander) applyBuiltin(words []string, depth int) {
	const maxPathBytes = 4096
	operand := "~"
	if operands := ListOperands(words[1:]); len(operands) > 0 {
		operand = operands[0]
	}
	switch {
	case words[0] == "popd" || words[0] == "cd" && operand == "-":
		if last := len(e.previousDirectories) - 1; last >= 0 {
			e.Directory = e.previousDirectories[last]
			e.previousDirectories = e.previousDirectories[:last]
		}
	case (words[0] == "cd" || words[0] == "pushd") && len(e.Directory) < maxPathBytes:
		e.previousDirectories = append(e.previousDirectories, e.Directory)
		e.Directory = JoinPath(e.Directory, operand)
	case words[0] == "source" || words[0] == ".":
		if text, found := e.readFile(operand); found {
			commandCount := len(e.commands)
			e.expandScript(text, depth+1)
			e.commands = e.commands[:commandCount]
		}
	}
}

func (e *expander) readFile(name string) (string, bool) {
	if e.ReadFile == nil || e.expandedBytes > maxExpandedBytes {
		return "", false
	}
	text, found := e.ReadFile(JoinPath(e.Directory, name))
	if !found || len(text) > maxFileBytes {
		return "", false
	}
	e.expandedBytes += len(text)
	return strings.ReplaceAll(strings.TrimPrefix(text, model.BOM), "\r\n", "\n"), true
}

// substituteCommand returns the output of a substitution that prints a known file or a program's path. Any other stays
// as $(COMMAND), with a digest of the known files that it names, so that the text changes when one of them does.
func (e *expander) substituteCommand(substitution *syntax.CmdSubst) string {
	source := formatNode(substitution)
	if e.ReadFile == nil || e.isSubstituting {
		return source
	}
	e.isSubstituting = true
	defer func() { e.isSubstituting = false }()
	var words []string
	syntax.Walk(substitution, func(node syntax.Node) bool {
		word, isWord := node.(*syntax.Word)
		if isWord {
			words = append(words, e.expandLiteral(word))
		}
		return !isWord
	})
	if operands := ListOperands(words); len(operands) > 1 &&
		(words[0] == "which" || slices.Equal(words[:2], []string{"command", "-v"})) {
		return operands[1]
	}
	var contents []string
	for _, word := range ListOperands(words) {
		if text, found := e.readFile(word); found {
			contents = append(contents, text)
		}
	}
	switch {
	case len(contents) == 0:
		return source
	case words[0] == "cat" && len(contents) == len(words)-1, len(words) == 1 && strings.HasPrefix(source, "$(<"):
		return strings.Join(contents, "")
	}
	return source + "#" + model.Digest(contents...)[:12]
}

// applyRedirects records the files that statement writes, and the text on its standard input, in command.
func (e *expander) applyRedirects(statement *syntax.Stmt, command *Command) {
	for _, redirect := range statement.Redirs {
		switch redirect.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			command.Input = e.expandDocument(redirect)
		case syntax.WordHdoc:
			command.Input = e.expandLiteral(redirect.Word)
		case syntax.RdrOut, syntax.AppOut, syntax.RdrClob, syntax.RdrAll, syntax.AppAll:
			command.Writes = append(command.Writes, e.expandLiteral(redirect.Word))
			command.Appends = redirect.Op == syntax.AppOut || redirect.Op == syntax.AppAll
		default:
		}
	}
}

func (e *expander) expandDocument(redirect *syntax.Redirect) string {
	if redirect.Hdoc == nil {
		return ""
	}
	if literal := redirect.Hdoc.Lit(); literal != "" {
		return literal
	}
	return e.expandLiteral(redirect.Hdoc)
}
