package permissions

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync/atomic"

	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/shell"
)

// maxCommandLength is the length of the longest command line that Claude Code parses.
const maxCommandLength = 10_000

// A form classifies a command line by the shell syntax that it uses. The recordings named syntax-* cover each form.
type form uint8

const (
	// plainForm is simple commands on one line, joined by `|`, `&&`, `||` or `;`.
	plainForm form = iota
	// extendedForm has other features, such as a comment or a here-document. Allow rules still apply. Under the strict
	// checks, a read-only command needs a rule too.
	extendedForm
	// structuredForm has structuredFeatures, which are opaque to the strict checks only.
	structuredForm
	// opaqueForm has opaqueFeatures. It runs only with a rule for all of Bash, or for the exact line.
	opaqueForm
)

const (
	structuredFeatures = shell.Conditional | shell.StderrPipe | shell.CommandSubstitution | shell.AssignedVariable
	opaqueFeatures     = shell.BackgroundJob | shell.CompoundCommand | shell.ComputedArgument | shell.ExtendedWord |
		shell.ComplexVariable | shell.ExpandedHereDoc
)

// A script is a parsed command line.
type script struct {
	text             string
	form             form
	commands         []command
	isParsed         bool
	hasBackgroundJob bool
}

// A command adds Claude Code's semantics to a simple command.
type command struct{ shell.SimpleCommand }

// recentScripts is a direct-mapped cache, because the same sample calls are decided for many rules and subjects.
var (
	recentScripts [2048]atomic.Pointer[script]
	scriptSeed    = maphash.MakeSeed()
)

// parseScript returns a script whose slices must not be modified.
func parseScript(text string) script {
	const maxCachedLength = 200
	if text = strings.TrimSpace(text); len(text) > maxCachedLength {
		return parseUncachedScript(text)
	}
	slot := &recentScripts[maphash.String(scriptSeed, text)%uint64(len(recentScripts))]
	cached := slot.Load()
	if cached == nil || cached.text != text {
		cached = new(parseUncachedScript(strings.Clone(text))) // text may be part of a large file
		slot.Store(cached)
	}
	return *cached
}

// parseUncachedScript treats a line that it cannot parse as one command, so that deny rules still match its prefix.
func parseUncachedScript(text string) script {
	if len(text) <= maxCommandLength {
		if parsed, err := shell.ParseScript(text); err == nil {
			return newScript(text, parsed)
		}
	}
	line := shell.SimpleCommand{Words: []shell.Word{{Raw: text, Value: text, IsDynamic: true}}}
	return script{text: text, form: opaqueForm, commands: []command{{line}}}
}

func newScript(text string, parsed shell.Script) script {
	line := script{text: text, isParsed: true, hasBackgroundJob: parsed.Features.Has(shell.BackgroundJob)}
	for _, simple := range parsed.Commands {
		line.commands = append(line.commands, command{simple})
	}
	isUnknown := func(name string) bool { return !slices.Contains(catalog.KnownVariables, name) }
	switch {
	case parsed.Features.Has(opaqueFeatures) || slices.ContainsFunc(parsed.Variables, isUnknown):
		line.form = opaqueForm
	case parsed.Features.Has(structuredFeatures):
		line.form = structuredForm
	case parsed.Features != 0 || len(parsed.Variables) > 0:
		line.form = extendedForm
	}
	return line
}
