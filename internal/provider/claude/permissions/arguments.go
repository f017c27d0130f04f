package permissions

import (
	"slices"
	"strings"

	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/shell"
)

// maxNameWords is the maximum word count in the name of a catalog.Program, as in "git stash list".
const maxNameWords = 3

// arguments is a command's words, classified by Claude Code's entry for its program.
type arguments struct {
	name     string // "" for a program that Claude Code does not know
	program  catalog.Program
	options  []string
	operands []shell.Word
}

func parseArguments(c command) arguments {
	var a arguments
	var rest []shell.Word
	for count := min(len(c.Words), maxNameWords); count > 0 && a.name == ""; count-- {
		name := shell.SimpleCommand{Words: c.Words[:count]}.UnquotedText()
		if program, ok := catalog.LookupProgram(name); ok {
			a.name = name
			a.program = program
			rest = c.Words[count:]
		}
	}
	for i := 0; i < len(rest); i++ {
		switch value := rest[i].Value; {
		case value == "--":
			a.operands = append(a.operands, rest[i+1:]...)
			return a
		case a.name == "find" && (shell.IsOption(value) || value == "(" || value == "!"):
			return a // the paths come before the expression
		case !shell.IsOption(value):
			a.operands = append(a.operands, rest[i])
		case a.addOptions(value):
			i++
		}
	}
	return a
}

// addOptions adds the options in one word, such as -rn or --format=%H. It returns true if the next word is a value.
func (a *arguments) addOptions(text string) (valueFollows bool) {
	if strings.HasPrefix(text, "--") {
		name, _, hasValue := strings.Cut(text, "=")
		a.options = append(a.options, name)
		_, takesValue := a.program.LookupOption(name)
		return takesValue && !hasValue
	}
	if strings.Trim(text[1:], "0123456789") == "" {
		return false // a count, as in `git log -5`
	}
	for i := 1; i < len(text); i++ {
		name := "-" + text[i:i+1]
		a.options = append(a.options, name)
		if _, takesValue := a.program.LookupOption(name); takesValue {
			return i == len(text)-1
		}
	}
	return false
}

func (a arguments) hasOption(options ...string) bool {
	return slices.ContainsFunc(a.options, func(option string) bool { return slices.Contains(options, option) })
}

func (a arguments) getFirstOperand() string {
	if len(a.operands) == 0 {
		return ""
	}
	return a.operands[0].Value
}

// listPaths returns the operands that name files.
func (a arguments) listPaths() []shell.Word {
	return slices.DeleteFunc(slices.Clone(a.listPathOperands()), func(w shell.Word) bool {
		return w.Value == "/dev/stdin" || w.Value == "/dev/null" && a.name == "tee"
	})
}

func (a arguments) listPathOperands() []shell.Word {
	switch {
	case a.program.Paths == catalog.NoPaths:
		return nil
	case a.name == "cd" && len(a.operands) == 0:
		return []shell.Word{{Value: "~"}}
	case strings.HasSuffix(a.name, "grep") && a.hasOption("-e", "-f") || a.name == "rg" && a.hasOption("-e"):
		return a.operands // an option gave the pattern
	case a.program.Paths == catalog.ReadsPathsAfterFirst && len(a.operands) > 0:
		return a.operands[1:]
	}
	return a.operands
}

// readsFiles reports whether the command reads files, and not only its standard input.
func (a arguments) readsFiles() bool {
	readsDirectory := a.name == "ls" || a.name == "find" || a.name == "rg" ||
		strings.HasSuffix(a.name, "grep") && a.hasOption("-r", "-R", "--recursive")
	return a.name != "cd" && (readsDirectory || len(a.listReadPaths()) > 0)
}

func (a arguments) writesFiles() bool {
	return a.program.Paths == catalog.WritesPaths || a.name == "sed" && a.hasOption("-i", "--in-place")
}

func (a arguments) listReadPaths() []shell.Word {
	if a.writesFiles() {
		return nil
	}
	return a.listPaths()
}

func (a arguments) listWrittenPaths() []shell.Word {
	if a.writesFiles() {
		return a.listPaths()
	}
	return nil
}
