package program

import (
	"slices"

	"agentgate/internal/lazy"
	"agentgate/internal/shell"
)

const (
	// advisoryLinters report findings with a status other than 2, which alone blocks a call. tsc and make are absent,
	// because they use 2.
	advisoryLinters = `eslint prettier biome oxlint markdownlint markdownlint-cli2 cspell ruff black isort flake8
		gofmt gofumpt goimports golangci-lint staticcheck rustfmt clang-format shellcheck shfmt rubocop actionlint hadolint`
	// lintHelpers are the commands with which a script selects files for a linter.
	lintHelpers = "[ test cd pwd set echo printf true : read dirname basename git grep jq cat head tail sort uniq wc tr cut"
)

var (
	commentLine = lazy.Regexp(`(?m)^\s*#.*$`)
	// decisionText matches anything with which shell code can print a decision or select its exit status.
	decisionText = lazy.Regexp(`(?i)decision|deny|block|halt|"continue|updatedInput|hookSpecific|\.json|status|` +
		`(?:exit|return)[ \t]+(?:[^01\s]|\d\d)|-exit|exit-|alias`)
)

// IsLintOnly reports whether a hook is shell code that runs linters and cannot block a call. c is the hook's code.
func (c Code) IsLintOnly(definition Definition) bool {
	if definition.Config.Get("command") == nil || len(c.Gaps)+len(c.Faults) > 0 {
		return false
	}
	texts := []string{definition.formatShellLine()}
	for _, file := range c.Files {
		if file.language != shell.LanguagePOSIX || file.Source == nil {
			return false
		}
		texts = append(texts, file.Text())
	}
	runsLinter := false
	for _, text := range texts {
		if _, err := shell.Parse(
			text,
		); err != nil ||
			decisionText().MatchString(commentLine().ReplaceAllString(text, "")) {
			return false
		}
		for _, words := range shell.ListCommands(text) {
			isLinter := shell.ContainsWord(advisoryLinters, words[0])
			if !isLinter && !c.isLintHelper(words) {
				return false
			}
			runsLinter = runsLinter || isLinter
		}
	}
	return runsLinter
}

// isLintHelper reports whether a command is one of lintHelpers, or starts shell code that IsLintOnly reads as well.
func (c Code) isLintHelper(words []string) bool {
	if _, hasScript := shell.FindInlineScript(words); hasScript || shell.ContainsWord(lintHelpers+" exit", words[0]) ||
		len(words) == 3 && slices.Equal(words[:2], []string{"command", "-v"}) {
		return true
	}
	if len(words) > 1 && shell.ContainsWord("bash sh", words[0]) {
		words = words[1:]
	}
	_, isScript := c.resolveScriptWord(words[0])
	return isScript
}
