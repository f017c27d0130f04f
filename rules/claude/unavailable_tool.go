package claude

import (
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/rules"
)

var unavailableTool = &rules.Rule{
	ID:         "unavailable-tool",
	Group:      rules.GroupTools,
	Severities: []model.Severity{rules.Warning},
	Summary:    "A listed tool that no subagent gets.",
	Explanation: "Tools that talk to the user or steer the main conversation, such as AskUserQuestion, are never " +
		"given to a subagent, whatever its list says. ExitPlanMode needs `permissionMode: plan`.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
tools: Read, AskUserQuestion
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read
---
Review the change.`,
	Checks: []rules.Check{agentCheck(checkUnavailableTools)},
}

func checkUnavailableTools(in *agentInput) {
	if in.isIntendedAsMain() || !in.Agent.Foreground.Launches {
		return
	}
	for _, entry := range in.listToolEntries() {
		if in.Agent.HasTool(entry.Tool) {
			continue
		}
		switch in.Agent.ExplainTool(entry.Tool).Kind {
		case toolset.MainAgentOnly:
			in.Report(entry.Span, entry.Tool,
				"No subagent gets `%s`, listed or not. Remove it, and have the agent say what it needs in its answer.",
				entry.Tool)
		case toolset.NeedsPlanMode:
			in.Report(entry.Span, entry.Tool,
				"A subagent gets `%s` only with `permissionMode: plan`. Set that, or remove it.",
				entry.Tool)
		case toolset.SpawnDepthExhausted:
			in.Report(entry.Span, entry.Tool, "The spawn depth here is 1, so no subagent gets `Agent`. Remove it.")
		}
	}
}
