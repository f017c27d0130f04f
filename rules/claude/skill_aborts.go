package claude

import (
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/rules"
)

var skillAborts = &rules.Rule{
	ID:         "skill-aborts",
	Group:      rules.GroupLoading,
	Severities: []model.Severity{rules.Warning},
	Summary:    "An injected command that is not allowed, so the skill never starts.",
	Explanation: "A skill's injected commands run when it starts, and nobody is asked. If the settings and the " +
		"skill's `allowed-tools` do not allow one of them, Claude Code aborts the skill. " +
		"It then works only for users whose own settings allow the command.",
	Bad: `-- .claude/skills/ship/SKILL.md --
---
description: Cuts a release.
---
State: !` + "`make status`",
	Good: `-- .claude/skills/ship/SKILL.md --
---
description: Cuts a release.
allowed-tools: Bash(make status)
---
State: !` + "`make status`",
	Checks: []rules.Check{skillCheck(checkSkillStarts)},
}

func checkSkillStarts(in *skillInput) {
	for _, command := range in.Scope.ListSkillCommands(in.Skill) {
		if command.Answer.Decision == model.DecisionAllow || !command.Answer.Certain {
			continue
		}
		advice := "Allow it in `allowed-tools`, or let Claude run it as a step of the prompt."
		if command.Answer.Rule.Text != "" {
			advice = "Remove the command, or the rule that stops it."
		}
		in.Report(command.Target().Span, "",
			"Claude Code aborts this skill, because %s may not run without a prompt: %s. %s",
			display.Quote(command.Line()), command.Answer.Reason, advice)
		return
	}
}
