package inventory

import (
	"strings"

	"agentgate/internal/app/store"
	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/program/analysis"
	"agentgate/internal/secret"
	"agentgate/internal/shell"
	"agentgate/internal/xslices"
)

// The limits of a stored command.
const (
	maxCommandWords = 24
	maxWordLength   = 200
)

const stringLiteral = `(?:"[^"\n]*"|'[^'\n]*'|` + "`[^`\n]*`)"

var (
	literalPattern = lazy.Regexp(stringLiteral)
	// literalListPattern matches "git push", and also "git", ["push", "origin"].
	literalListPattern = lazy.Regexp(stringLiteral + `(?:\s*,[\s\[]*f?` + stringLiteral + `)*`)
)

// A commandScanner finds the commands that programs run. It holds those of each file, by program.File.Name.
type commandScanner map[string][]store.AutomaticCommand

// listCommands returns the distinct commands of a program's command line, and of the repository's code that it runs.
func (s commandScanner) listCommands(started compare.Program) []store.AutomaticCommand {
	var commands []store.AutomaticCommand
	location := started.Target().Span.Location()
	for _, words := range started.Calls() {
		commands = appendCommand(commands, words, location.Path, location.Line)
	}
	for _, file := range started.Code.Files {
		if _, isScanned := s[file.Name()]; !isScanned && file.Source != nil && !file.IsGuardData {
			s[file.Name()] = scanFile(started.Code, file)
		}
		commands = append(commands, s[file.Name()]...)
	}
	commands = xslices.DeduplicateBy(commands, func(command store.AutomaticCommand) string {
		return strings.Join(command.Words, " ")
	})
	for i := range commands {
		commands[i].ProgramKind, commands[i].ProgramName = started.Kind, formatWord(started.Name)
	}
	return commands
}

func scanFile(code program.Code, file program.File) []store.AutomaticCommand {
	var commands []store.AutomaticCommand
	text := file.Text()
	if file.Part != "" || shell.IsScript(file.Source) {
		firstLine, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
		lineOffset := 0
		if file.Part != "" {
			text = strings.TrimSpace(text)
			lineOffset = strings.Count(file.Source.Text[:max(strings.Index(file.Source.Text, firstLine), 0)], "\n")
		}
		for line, words := range shell.WalkCommands(text) {
			commands = appendCommand(commands, words, file.Path, lineOffset+line)
		}
		return commands
	}
	if !code.Summarize(file).Has(analysis.Process) {
		return nil
	}
	line, lineStart := 1, 0
	for _, match := range literalListPattern().FindAllStringIndex(text, -1) {
		line += strings.Count(text[lineStart:match[0]], "\n")
		lineStart = match[0]
		literals := literalPattern().FindAllString(text[match[0]:match[1]], -1)
		unquoted := xslices.Map(literals, func(literal string) string { return literal[1 : len(literal)-1] })
		for _, words := range shell.ListCommands(strings.Join(unquoted, " ")) {
			if len(words) > 1 { // a single word is far more often a key or a name
				commands = appendCommand(commands, words, file.Path, line)
			}
		}
	}
	for i := range commands {
		commands[i].IsInferred = true
	}
	return commands
}

// appendCommand adds the command that words run, and the outermost wrapper around it, such as sudo.
func appendCommand(commands []store.AutomaticCommand, words []string, path string, line int) []store.AutomaticCommand {
	variants := [][]string{words}
	if unwrapped := shell.StripWrappers(words); len(unwrapped) > 0 && len(unwrapped) < len(words) {
		variants = append(variants, unwrapped)
	}
	for _, variant := range variants {
		masked := variant
		if line := secret.MaskArguments(variant); line != strings.Join(variant, " ") {
			masked = strings.Fields(line)
		}
		if len(masked) == 0 {
			continue
		}
		command := store.AutomaticCommand{Location: model.Location{Path: path, Line: line}}
		for _, word := range masked[:min(len(masked), maxCommandWords)] {
			command.Words = append(command.Words, formatWord(word))
		}
		commands = append(commands, command)
	}
	return commands
}

func formatWord(word string) string { return display.Truncate(display.Sanitize(word), maxWordLength) }
