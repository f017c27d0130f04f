package claude

import (
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/prose"
	"agentgate/rules"
)

var repeatsClaudeMD = &rules.Rule{
	ID:         "repeats-claude-md",
	Group:      rules.GroupDelegation,
	Severities: []model.Severity{rules.Notice},
	Summary:    "A long passage repeats CLAUDE.md.",
	Explanation: "A subagent already gets CLAUDE.md, unless it sets `omitClaudeMd`. " +
		"A copy costs tokens twice and drifts out of date.",
	Bad: `-- CLAUDE.md --
Run the whole test suite before every commit, and never skip a failing test.
Keep each change small enough to review in one sitting, with its own tests.
Write commit subjects in the imperative, and give the reason in the body.
Never edit generated files by hand; change the generator and run it again.
-- .claude/agents/reviewer.md --
---
name: reviewer
description: Use when a change needs review.
tools: Read
---
Run the whole test suite before every commit, and never skip a failing test.
Keep each change small enough to review in one sitting, with its own tests.
Write commit subjects in the imperative, and give the reason in the body.
Never edit generated files by hand; change the generator and run it again.`,
	Good: `-- CLAUDE.md --
Run the whole test suite before every commit, and never skip a failing test.
Keep each change small enough to review in one sitting, with its own tests.
Write commit subjects in the imperative, and give the reason in the body.
Never edit generated files by hand; change the generator and run it again.
-- .claude/agents/reviewer.md --
---
name: reviewer
description: Use when a change needs review.
tools: Read
---
Review the change.`,
	Checks: []rules.Check{agentCheck(checkRepeatedPassages)},
}

// minRepeatedTokens is how many tokens in a row must repeat.
const minRepeatedTokens = 60

func checkRepeatedPassages(in *agentInput) {
	files := in.listClaudeMDLineSets()
	if len(files) == 0 || in.Fields.Get("omitClaudeMd").IsBool(true) {
		return
	}
	offset := in.File.Body.Start
	var passageStart, tokens int
	for line := range strings.Lines(in.File.Body.Text()) {
		text := strings.TrimSpace(line)
		switch {
		case text == "":
		case !slices.ContainsFunc(files, func(lines map[string]bool) bool { return lines[text] }):
			tokens = 0
		case tokens == 0:
			passageStart = offset
			fallthrough
		default:
			tokens += 1 + prose.EstimateTokens(text)
		}
		if tokens >= minRepeatedTokens {
			in.Report(in.Source.LineAt(passageStart), "",
				"From here the prompt repeats CLAUDE.md, which the agent gets anyway. Remove the copy.")
			return
		}
		offset += len(line)
	}
}

// listClaudeMDLineSets returns the set of lines of each CLAUDE.md that the scope's agents get.
func (in *agentInput) listClaudeMDLineSets() []map[string]bool {
	var files []map[string]bool
	for scope := in.Scope; scope != nil; scope = scope.Outer {
		if file := scope.ClaudeMD; file != nil {
			files = append(files, in.claudeMDLines.Get(file, func() map[string]bool { return buildLineSet(file.Text) }))
		}
	}
	return files
}

func buildLineSet(text string) map[string]bool {
	lines := make(map[string]bool, strings.Count(text, "\n"))
	for line := range strings.Lines(strings.TrimPrefix(text, model.BOM)) {
		lines[strings.TrimSpace(line)] = true
	}
	return lines
}
