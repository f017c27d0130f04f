package workflow

import (
	"path"
	"slices"

	"agentgate/internal/shell"
)

// scriptLaunchers run a package's executable without a subcommand, so they are not in shell's table of wrappers.
const scriptLaunchers = "bun node pnpm yarn"

// findArguments returns the arguments that command passes to the agent, if it starts a session.
func (a *Adapter) findArguments(command []Word) (arguments []Word, found bool) {
	start := a.findArgumentIndex(listTexts(command))
	if start < 0 {
		return nil, false
	}
	arguments = command[start:]
	return arguments, len(arguments) == 0 || a.StartsSession(arguments)
}

// findArgumentIndex returns the index of the agent's first argument, or -1 if words do not run the agent.
func (a *Adapter) findArgumentIndex(words []string) int {
	inner := words
	for range shell.MaxWrappers {
		if len(inner) == 0 {
			return -1
		}
		if a.IsProgram(inner[0]) {
			return len(words) - len(inner) + 1
		}
		wrapped, isWrapper := shell.UnwrapLauncher(inner)
		switch {
		case isWrapper && a.IsProgram(shell.FindOptionValue(wrapped.Options, "--entrypoint")):
			return len(words) - len(wrapped.Command)
		case isWrapper:
			inner = wrapped.Command
		case shell.ContainsWord(scriptLaunchers, path.Base(inner[0])):
			inner = shell.SkipOptions(inner[1:], "")
		case HasUnknownPart(inner[0]) && len(inner) < len(words): // probably a wrapper's own arguments
			inner = inner[1:]
		default:
			return a.searchArgumentIndex(words, len(words)-len(inner))
		}
	}
	return -1
}

// searchArgumentIndex finds the agent among the operands of the unknown program words[start], as in
// `sandbox -- AGENT` or `sandbox AGENT --print`.
func (a *Adapter) searchArgumentIndex(words []string, start int) int {
	if shell.ContainsWord(readingPrograms+" "+filePrograms, path.Base(words[start])) {
		return -1
	}
	for i := start + 1; i < len(words)-1; i++ {
		isLaunch := words[i-1] == "--" || !shell.IsOption(words[i-1]) && slices.Contains(a.HeadlessFlags, words[i+1])
		if isLaunch && a.IsProgram(words[i]) {
			return i + 1
		}
	}
	return -1
}
