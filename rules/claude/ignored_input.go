package claude

import (
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/rules"
)

var ignoredInput = &rules.Rule{
	ID:         "ignored-input",
	Group:      rules.GroupSafety,
	Severities: []model.Severity{rules.Warning},
	Summary:    "An input that the pinned version of the action does not read.",
	Explanation: "GitHub runs a step whose inputs the action does not know. Version 1 of `claude-code-action` replaced " +
		"most inputs with `prompt` and `claude_args`, so a leftover `disallowed_tools` denies nothing. " +
		"A commit hash counts as a version only if it is that of a release that agentgate knows.",
	Bad: `-- .github/workflows/claude.yml --
on: workflow_dispatch
jobs:
  report:
    steps:
      - uses: anthropics/claude-code-action@v1
        with:
          prompt: Summarize the changelog.
          disallowed_tools: Bash`,
	Good: `-- .github/workflows/claude.yml --
on: workflow_dispatch
jobs:
  report:
    steps:
      - uses: anthropics/claude-code-action@v1
        with:
          prompt: Summarize the changelog.
          claude_args: --disallowedTools Bash`,
	Checks: []rules.Check{projectCheck(checkIgnoredInputs)},
}

func checkIgnoredInputs(in *projectInput) {
	for _, job := range in.project.Jobs {
		in.Subject = toolset.NewJobSubject(job)
		for _, input := range job.IgnoredInputs {
			if input.Value.Text == "" {
				continue
			}
			advice := "Use " + input.Replacement + "."
			if input.Replacement == "" {
				advice = "It needs " + display.Quote(input.FirstRelease) + " or newer."
			}
			in.Report(input.Value.Span, input.Name, "%s does not read the input %s, so it has no effect. %s",
				display.Quote(job.Action), display.Quote(input.Name), advice)
		}
	}
}
