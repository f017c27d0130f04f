package workflow

import (
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/prose"
	"agentgate/internal/shell"
	"agentgate/internal/source"
)

// Unreviewed is a file that starts the agent in a way that cannot be analyzed.
type Unreviewed struct {
	Path   string
	Reason string
	// Identity changes when the relevant part of the file does.
	Identity string
}

// processCall matches the functions with which common languages start a program.
var processCall = lazy.Regexp(`(?:spawn|exec|Popen|subprocess\.|system|Command|Start-Process)\w*[( ]|\$` + "`")

// addUnreviewed lists a file. reasonFormat has one verb, for the agent's name.
func (r *Reader) addUnreviewed(path, reasonFormat string, parts ...string) {
	reason := fmt.Sprintf(reasonFormat, r.Adapter.Product)
	r.Unreviewed = append(r.Unreviewed, Unreviewed{Path: path, Reason: reason, Identity: model.Digest(parts...)})
}

// addUnreviewedSource lists code, other than a shell script, that uses the agent's SDK or starts its executable.
func (r *Reader) addUnreviewedSource(path, code string) {
	if containsAnyFolded(code, r.Adapter.EmbeddingMarkers) || r.Adapter.isStartedBy(code) ||
		r.Adapter.isSpawnedBy(code) {
		const reason = "A workflow runs it, and it starts %s from code, which agentgate does not review. " +
			"Read the change yourself."
		r.addUnreviewed(path, reason, code)
	}
}

// addUnreviewedCall lists a job or a step that passes the agent's key to code in another repository. context contains
// the values that also determine what that code can do.
func (r *Reader) addUnreviewedCall(call *source.Value, context ...*source.Value) {
	uses := call.Get("uses").Str()
	arguments := call.Get("with").Canonical() + call.Get("secrets").Canonical() + call.Get("env").Canonical()
	hasKey := containsAnyFolded(arguments, r.Adapter.KeyMarkers)
	isAboutAgent := r.Adapter.containsKeyword(ParseActionName(uses))
	if isWorkflow := strings.Contains(uses, Directory); isWorkflow {
		hasKey = hasKey || call.Get("secrets") != nil && r.Adapter.isSuggestedBy(ParseActionName(uses)+arguments)
		isAboutAgent = true
	}
	if !hasKey || !isAboutAgent {
		return
	}
	parts := []string{uses, arguments, call.Get("if").Canonical(), call.Get("permissions").Canonical()}
	for _, value := range context {
		parts = append(parts, value.Canonical())
	}
	const reason = "It may give the key of %s to a workflow or an action in another repository, which agentgate " +
		"cannot read. Read the change yourself."
	r.addUnreviewed(call.Span.File.Path, reason, parts...)
}

// IsConfiguredBy reports whether the text of a dev container or of another CI system's pipeline starts the agent or
// sets its permissions. Installing it, or naming it in a comment, does neither.
func (a *Adapter) IsConfiguredBy(text string) bool {
	return containsAnyFolded(text, a.EmbeddingMarkers) || a.isStartedBy(text)
}

// isStartedBy reports whether a line of text, in any language, has the agent's action or a command line that starts it.
func (a *Adapter) isStartedBy(text string) bool {
	if !a.containsKeyword(text) {
		return false
	}
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		if !a.containsKeyword(line) || strings.HasPrefix(trimmed, "#") || strings.HasPrefix(trimmed, "//") {
			continue
		}
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`,[]();=", r) })
		isPrinter := func(word string) bool { return shell.ContainsWord("echo print console.log", word) }
		if slices.ContainsFunc(words, isPrinter) && !strings.ContainsAny(line, "|>;&") {
			continue
		}
		for i, word := range words {
			if i > 0 && words[i-1] == "uses:" && a.IsAction(ParseActionName(word)) {
				return true
			}
			if i+1 == len(words) || !a.IsProgram(word) || i > 0 && isPackageOperand(words[:i]) {
				continue
			}
			next := words[i+1]
			isArgument := strings.HasPrefix(next, "-") && len(next) > 1 || next == `\` ||
				slices.Contains(a.HeadlessFlags, next)
			if isArgument && a.StartsSession([]Word{{Text: next}}) {
				return true
			}
		}
	}
	return false
}

// isSpawnedBy reports whether code starts programs, and has the agent's executable as a whole string literal in a call
// or a list.
func (a *Adapter) isSpawnedBy(code string) bool {
	const quotes, spaces, maxCalleeLength = `"'`, " \t\r\n\f", 100
	for end := 0; ; {
		index := prose.IndexFolded(code[end:], a.Keyword)
		if index < 0 {
			return false
		}
		start := strings.LastIndexAny(code[:end+index], quotes+spaces)
		length := strings.IndexAny(code[end+index:], quotes+spaces)
		if length < 0 {
			return false
		}
		end += index + length
		if start < 0 || code[start] <= ' ' || code[end] <= ' ' || !a.IsProgram(code[start+1:end]) {
			continue
		}
		before, after := strings.TrimRight(code[:start], spaces), strings.TrimLeft(code[end+1:], spaces)
		endsArgument := strings.HasPrefix(after, ",") || strings.HasPrefix(after, ")")
		if endsArgument && firstArgumentPrefix().MatchString(before[max(len(before)-maxCalleeLength, 0):]) {
			return processCall().MatchString(code)
		}
	}
}

// firstArgumentPrefix matches the code before the first item of a list, or the first argument of a call that may start
// a program.
var firstArgumentPrefix = lazy.Regexp(`(?:(?:spawn|exec|Command|which)\w*\(|\[)$`)

// isPackageOperand reports whether the word after previous is installed, and not run.
func isPackageOperand(previous []string) bool {
	for _, word := range slices.Backward(previous[max(len(previous)-4, 0):]) {
		if word == "&&" || word == "|" {
			break
		}
		if word == "install" || word == "i" || word == "add" {
			return true
		}
	}
	return false
}

// containsAnyFolded reports whether text contains one of the lower-case substrings, in any letter case.
func containsAnyFolded(text string, substrings []string) bool {
	return slices.ContainsFunc(substrings, func(substring string) bool { return prose.ContainsFolded(text, substring) })
}
