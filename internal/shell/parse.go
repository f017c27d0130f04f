// Package shell parses command lines and scripts without running them. It also contains the tables of wrappers,
// interpreters and commands that all providers share.
package shell

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"agentgate/internal/xslices"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// MaxScriptBytes limits the input of the parser, and so its recursion depth.
	MaxScriptBytes = 128 << 10
	// maxNesting limits how many levels of `sh -c` and `eval` are parsed.
	maxNesting = 10
)

// Parse returns the syntax tree of a script. It returns an error for invalid syntax or more than MaxScriptBytes.
func Parse(text string, options ...syntax.ParserOption) (*syntax.File, error) {
	if err := checkSize(text); err != nil {
		return nil, err
	}
	return syntax.NewParser(options...).Parse(strings.NewReader(text), "")
}

// ParseTemplate parses text as the body of a here-document, in which only expansions are syntax.
func ParseTemplate(text string) (*syntax.Word, error) {
	if err := checkSize(text); err != nil {
		return nil, err
	}
	return syntax.NewParser().Document(strings.NewReader(text))
}

func checkSize(text string) error {
	if len(text) > MaxScriptBytes {
		return fmt.Errorf("script size %d exceeds the limit of %d bytes", len(text), MaxScriptBytes)
	}
	return nil
}

// ListCommands returns the unquoted words of each simple command in a script, including those in inline scripts such
// as the argument of `sh -c`. A script that cannot be parsed is split at whitespace into one command.
func ListCommands(script string) [][]string { return appendCommands(nil, script, 0) }

// ListNestedCommands returns words, followed by the commands of the inline script that they contain.
func ListNestedCommands(words []string) [][]string { return appendNestedCommands(nil, words, 0) }

// WalkCommands yields the results of ListCommands, each with its line in script. If script cannot be parsed as a whole,
// each of its lines is read as a script.
func WalkCommands(script string) iter.Seq2[int, []string] {
	return func(yield func(int, []string) bool) {
		yieldAll := func(line int, commands [][]string) bool {
			return !slices.ContainsFunc(commands, func(words []string) bool { return !yield(line, words) })
		}
		file, err := Parse(script)
		if err != nil {
			for i, line := range strings.Split(script, "\n") {
				if !yieldAll(i+1, ListCommands(line)) {
					return
				}
			}
			return
		}
		for line, words := range walkCalls(file) {
			if !yieldAll(line, ListNestedCommands(words)) {
				return
			}
		}
	}
}

// walkCalls yields the line and the unquoted words of each simple command in file.
func walkCalls(file *syntax.File) iter.Seq2[int, []string] {
	return func(yield func(int, []string) bool) {
		for node := range syntax.Preorder(file) {
			call, isCall := node.(*syntax.CallExpr)
			if isCall && len(call.Args) > 0 && !yield(int(call.Pos().Line()), UnquoteWords(call.Args)) {
				return
			}
		}
	}
}

func appendCommands(commands [][]string, script string, depth int) [][]string {
	file, err := Parse(script)
	if err != nil {
		if words := strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(script)); len(words) > 0 {
			commands = append(commands, words)
		}
		return commands
	}
	for _, words := range walkCalls(file) {
		commands = appendNestedCommands(commands, words, depth)
	}
	return commands
}

func appendNestedCommands(commands [][]string, words []string, depth int) [][]string {
	commands = append(commands, words)
	if script, found := findEmbeddedScript(words); found && depth < maxNesting {
		return appendCommands(commands, script, depth+1)
	}
	return commands
}

// UnquoteWords removes quotes and escapes. A variable becomes ${NAME}, and any other expansion becomes $(…).
func UnquoteWords(words []*syntax.Word) []string {
	return xslices.Map(words, func(word *syntax.Word) string { return unquoteParts(word.Parts) })
}

func unquoteParts(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(Unescape(part.Value))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(unquoteParts(part.Parts))
		case *syntax.ParamExp:
			if part.Param != nil {
				text.WriteString("${" + part.Param.Value + "}")
			}
		default:
			text.WriteString("$(…)")
		}
	}
	return text.String()
}

// Unescape removes the backslashes that escape shell syntax in a literal. It keeps the others, such as one before a
// letter or a dot, which usually separate the elements of a Windows path.
func Unescape(literal string) string {
	if !strings.Contains(literal, `\`) {
		return literal
	}
	return escapeReplacer().Replace(literal)
}

var escapeReplacer = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer(`\\`, `\`, `\ `, " ", `\"`, `"`, `\'`, "'", `\$`, "$", `\;`, ";", "\\\n", "")
})
