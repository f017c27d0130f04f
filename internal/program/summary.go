package program

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"agentgate/internal/program/artifact"
	"agentgate/internal/xslices"

	"agentgate/internal/lazy"
	"agentgate/internal/program/analysis"
	"agentgate/internal/shell"
)

// Text returns the text of the file, or of the part that runs. It is empty if the file was not read.
func (f File) Text() string {
	if f.Part != "" || f.Source == nil {
		return f.partText
	}
	return f.Source.Text
}

// recipePrefix matches the characters that make and just remove from a command.
var recipePrefix = lazy.Regexp(`(?m)^[@+-]+`)

// Summarize returns what one of c's files does. The result is cached by content.
func (c Code) Summarize(file File) *analysis.Summary {
	if file.summary == nil || file.Part != "" {
		return c.summarizeFile(file)
	}
	// Each hook that loads a library asks for each of its files, so this avoids even the lookup in the cache.
	known := file.summary.Load()
	if known == nil || known.language != file.language {
		known = &languageSummary{language: file.language, summary: c.summarizeFile(file)}
		file.summary.Store(known)
	}
	return known.summary
}

type languageSummary struct {
	language shell.Language
	summary  *analysis.Summary
}

func (c Code) summarizeFile(file File) *analysis.Summary {
	return c.AnalyzeFile("summary", file, func() *analysis.Summary {
		source := analysis.Source{Language: file.language, Path: file.Path, Text: file.Text()}
		if file.Part != "" && file.language == "" {
			source.Language = shell.LanguagePOSIX
			source.Text = recipePrefix().ReplaceAllString(source.Text, "")
		}
		return analysis.Analyze(source)
	})
}

// SummarizeCommand returns what the command of definition does by itself. c is the definition's code.
func (c Code) SummarizeCommand(definition Definition) *analysis.Summary {
	line := definition.formatShellLine()
	return c.AnalyzeText("summary "+c.commandVersion, line, func() *analysis.Summary { return c.summarizeLine(line) })
}

func (c Code) summarizeLine(line string) *analysis.Summary {
	return analysis.Analyze(analysis.Source{
		Language: shell.LanguagePOSIX,
		Text:     line,
		ResolvePath: func(word string) string {
			if script, found := c.resolveScriptWord(word); found {
				return fmt.Sprintf("\x00%s/%d", script.anchor, script.index)
			}
			return ""
		},
		GetInterpreter: func(word string) string {
			// A word without a directory is searched for in PATH unless an interpreter precedes it.
			if script, found := c.resolveScriptWord(word); found && strings.Contains(word, "/") {
				if match := plainShebang().FindStringSubmatch(c.ListEntryPoints()[script.index].Text()); match != nil {
					return match[1]
				}
			}
			return ""
		},
	})
}

// plainShebang matches a #! line that names a system interpreter without options.
var plainShebang = lazy.Regexp(`^#!(?:/usr/bin/env |(?:/usr)?/bin/)(\w+)\n`)

// formatShellLine returns the command as shell code. In `args`, only ${NAME} is expanded.
func (d Definition) formatShellLine() string {
	command := d.Config.Get("command").Str()
	if d.Config.Get("args") == nil {
		return command
	}
	escaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "`", "\\`", "${", "${", "$", `\$`)
	words := append([]string{command}, d.Config.Get("args").Strings()...)
	return strings.Join(xslices.Map(words, func(word string) string { return `"` + escaper.Replace(word) + `"` }), " ")
}

// A scriptWord is a word of a command that names one of its entry points.
type scriptWord struct {
	// index counts the entry points before this one.
	index int
	// anchor is the variable that the path starts with. It is empty for the project's directory.
	anchor string
	// relativePath is the path from the anchor.
	relativePath string
	isRelative   bool
}

// anchoredPath matches a plain path, after an optional variable or git's top-level directory.
var anchoredPath = lazy.Regexp(
	`^(?:(\$(\w+)|\$\{(\w+)(?::-(?:\.|\$\{?PWD\}?|\$\(pwd\)))?\}|\$\(git rev-parse --show-toplevel\))/)?([\w.@][\w./@-]*)$`,
)

// resolveScriptWord takes the source text of a word.
func (c Code) resolveScriptWord(word string) (scriptWord, bool) {
	match := anchoredPath().FindStringSubmatch(strings.ReplaceAll(word, `"`, ""))
	if match == nil {
		return scriptWord{}, false
	}
	script := scriptWord{relativePath: path.Clean(match[4]), isRelative: match[1] == ""}
	directory := c.command.Dir
	if variable := match[2] + match[3]; variable != "" {
		value, isDirectory := c.command.DirectoryVariables[variable]
		if !isDirectory || strings.Contains(c.command.Line, variable+"=") {
			return scriptWord{}, false
		}
		if value != directory || variable == c.command.PluginRootVariable {
			script.anchor = variable
		}
		directory = value
	} else if !script.isRelative {
		directory = "."
	}
	repoPath := path.Join(directory, script.relativePath)
	script.index = slices.IndexFunc(c.ListEntryPoints(), func(file File) bool { return file.Path == repoPath })
	return script, script.index >= 0
}

// ListEntryPoints returns the files that the command itself names.
func (c Code) ListEntryPoints() []File {
	return xslices.Filter(c.Files, func(file File) bool { return file.IsEntryPoint })
}

// HasBlockingPath reports whether the command of definition, or its code c, has a statement that blocks a call.
func (c Code) HasBlockingPath(definition Definition) bool {
	return len(c.SummarizeCommand(definition).BlockingLines) > 0 || slices.ContainsFunc(c.Files, func(file File) bool {
		return file.Limit == "" && len(c.Summarize(file).BlockingLines) > 0
	})
}

// MayApprove reports whether a hook can approve a call: its code has such a decision, or is not all visible.
func (c Code) MayApprove(definition Definition) bool {
	return c.IsOpaque(definition) || c.SummarizeCommand(definition).Has(analysis.Approval) ||
		slices.ContainsFunc(c.Files, func(file File) bool { return c.matchFile(approvalWord(), file) })
}

// approvalWord matches the value of an approving decision, which code can assign anywhere.
var approvalWord = lazy.Regexp(`(?i)(?:["'=]|\w\()(?:allow|approve)\b(?:\\?["')]|$|\n)`)

// IsOpaque reports whether the result of a program depends on code that is not in the repository.
func (c Code) IsOpaque(definition Definition) bool {
	if definition.Config.Get("command") == nil ||
		slices.ContainsFunc(c.Files, func(file File) bool { return file.Source == nil }) {
		return true
	}
	return len(c.Files) == 0 && len(definition.ListExternalPrograms()) > 0
}

// ListExternalPrograms returns the names of the programs in the command that are neither builtins nor data tools.
func (d Definition) ListExternalPrograms() []string {
	var names []string
	for _, words := range d.Calls() {
		if _, isArtifact := artifact.Find(words); isArtifact {
			names = append(names, "package")
			continue
		}
		if words = shell.StripWrappers(words); len(words) == 0 {
			continue
		}
		name := shell.NormalizeProgram(words[0])
		if !shell.ContainsWord(dataTools, name) && !shell.ContainsWord(shellBuiltins, name) {
			names = append(names, name)
		}
	}
	return names
}

const shellBuiltins = "[ cd command dirname basename echo printf pwd read shift which find xargs"

// matchFile reports whether pattern matches the text of one of c's files.
func (c Code) matchFile(pattern *lazy.Pattern, file File) bool {
	return c.AnalyzeFile(pattern.String(), file, func() bool { return pattern.MatchString(file.Text()) })
}
