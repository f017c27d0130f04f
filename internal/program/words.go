package program

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agentgate/internal/shell"
	"agentgate/internal/xslices"
)

// Limits on the values of one word. A word that exceeds one is unknown.
const (
	maxValues      = 64
	maxValueLength = 64 << 10
)

// processOutput, followed by text, is the path from which that text can be read, as <(command) gives.
const processOutput = "/\x04process/"

// union returns the distinct values of first and second.
func union(first, second []string) []string {
	values := slices.Clone(first)
	for _, value := range second {
		if len(values) >= maxValues {
			value = unknown
		}
		if !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return values
}

// concatenate returns the Cartesian product of first and second, with each pair concatenated.
func concatenate(first, second []string) []string {
	if len(first)*len(second) > maxValues && min(len(first), len(second)) > 1 {
		second = []string{unknown}
	}
	values := make([]string, 0, len(first)*len(second))
	for _, start := range first {
		for _, end := range second {
			if len(start)+len(end) > maxValueLength {
				end = unknown
			}
			values = append(values, start+end)
		}
	}
	return values
}

// expandWords returns the possible argument lists for words. Every value of every word is in at least one list.
func (w *walker) expandWords(words []*syntax.Word) [][]string {
	values := make([][]string, len(words))
	count := 0
	for i, word := range words {
		values[i] = w.expandWord(word)
		count = max(count, len(values[i]))
	}
	lists := make([][]string, count)
	for i := range lists {
		for _, options := range values {
			for arg := range strings.SplitSeq(options[min(i, len(options)-1)], separator) {
				if arg != "" {
					lists[i] = append(lists[i], arg)
				}
			}
		}
		w.steps += len(lists[i]) / 100
	}
	return lists
}

// expandWord returns the values that a word may have. There is at least one.
func (w *walker) expandWord(word *syntax.Word) []string {
	if word == nil {
		return []string{""}
	}
	return w.expandParts(word.Parts, false)
}

// expandText replaces the variables in text that no shell reads, such as a server's argument.
func (w *walker) expandText(text string) []string {
	if !strings.Contains(text, "${") || strings.Contains(text, "$(") {
		return []string{text}
	}
	word, err := shell.ParseTemplate(text)
	if err != nil || word == nil {
		return []string{text}
	}
	values := []string{""}
	for _, part := range word.Parts {
		// An unknown variable is kept, because the text may be passed to a shell.
		next := []string{text[part.Pos().Offset():min(int(part.End().Offset()), len(text))]}
		if parameter, ok := part.(*syntax.ParamExp); ok && !parameter.Short {
			next = w.expandParameter(parameter)
		}
		values = concatenate(values, next)
	}
	return values
}

func (w *walker) expandParts(parts []syntax.WordPart, quoted bool) []string {
	values := []string{""}
	for _, part := range parts {
		next := w.expandPart(part)
		if _, isVariable := part.(*syntax.ParamExp); isVariable && !quoted {
			next = xslices.Map(
				next,
				func(value string) string { return strings.Join(strings.Fields(value), separator) },
			)
		}
		values = concatenate(values, next)
	}
	return values
}

func (w *walker) expandPart(part syntax.WordPart) []string {
	switch part := part.(type) {
	case *syntax.Lit:
		return []string{shell.Unescape(part.Value)}
	case *syntax.SglQuoted:
		return []string{part.Value}
	case *syntax.DblQuoted:
		return w.expandParts(part.Parts, true)
	case *syntax.ParamExp:
		return w.expandParameter(part)
	case *syntax.CmdSubst:
		return w.captureOutput(part.Stmts)
	case *syntax.ProcSubst:
		return concatenate([]string{processOutput}, w.captureOutput(part.Stmts))
	}
	return []string{unknown}
}

func (w *walker) expandParameter(parameter *syntax.ParamExp) []string {
	if parameter.Param == nil || parameter.Length || parameter.Excl || parameter.Repl != nil {
		return []string{unknown}
	}
	name := parameter.Param.Value
	values, isSet := w.lookupVariable(name)
	if parameter.Slice != nil && name != "@" {
		return []string{unknown}
	}
	if index, ok := parameter.Index.(*syntax.Word); ok && index.Lit() != "@" && index.Lit() != "*" {
		values = union(nil, strings.Split(strings.Join(values, separator), separator))
	}
	if parameter.Exp == nil {
		return values
	}

	operand := []string{""}
	if parameter.Exp.Word != nil {
		operand = w.expandParts(parameter.Exp.Word.Parts, true)
	}
	switch parameter.Exp.Op {
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		if !isSet {
			values = operand
		} else if slices.Contains(values, "") || slices.Contains(values, unknown) {
			values = union(values, operand)
		}
		if parameter.Exp.Op == syntax.AssignUnset || parameter.Exp.Op == syntax.AssignUnsetOrNull {
			w.setVariable(name, values)
		}
		return values
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		return values
	case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
		return operand
	}
	return xslices.Map(values, func(value string) string { return trimPattern(value, parameter.Exp.Op, operand[0]) })
}

// trimPattern applies the usual forms of ${NAME%PATTERN} and ${NAME#PATTERN}.
func trimPattern(value string, operator syntax.ParExpOperator, pattern string) string {
	isSuffix := operator == syntax.RemSmallSuffix || operator == syntax.RemLargeSuffix
	isPrefix := operator == syntax.RemSmallPrefix || operator == syntax.RemLargePrefix
	switch {
	case operator == syntax.RemSmallSuffix && pattern == "/*":
		return getDirectoryName(value)
	case operator == syntax.RemLargePrefix && pattern == "*/":
		return path.Base(value)
	case operator == syntax.RemSmallSuffix && pattern == ".*":
		return strings.TrimSuffix(value, path.Ext(value))
	case isSuffix && !isPattern(pattern):
		return strings.TrimSuffix(value, pattern)
	case isPrefix && !isPattern(pattern):
		return strings.TrimPrefix(value, pattern)
	}
	return unknown
}

func getDirectoryName(word string) string {
	if word == unknown {
		return unknown
	}
	return path.Dir(word)
}

// lookupVariable returns a variable's values, and whether it is known to be set.
func (w *walker) lookupVariable(name string) (values []string, isSet bool) {
	if values := w.vars[name]; len(values) > 0 {
		return values, true
	}
	if position, err := strconv.Atoi(name); err == nil && position > 0 {
		if position > len(w.args) {
			return []string{""}, false
		}
		return []string{w.args[position-1]}, true
	}
	if shell.ContainsWord(w.command.ExternalVariables, name) {
		return []string{externalPath}, true
	}
	switch name {
	case w.command.EnvironmentFileVariable:
		return []string{environmentFile}, true
	case "@", "*":
		return []string{strings.Join(w.args, separator)}, len(w.args) > 0
	case "PWD":
		return []string{ToAbsolutePath(w.dir())}, true
	case "HOME", "USERPROFILE", "TMPDIR", "PATH":
		return []string{externalPath}, true
	case "SHELL", "BASH":
		return []string{"bash"}, true
	}
	return []string{unknown}, false
}
