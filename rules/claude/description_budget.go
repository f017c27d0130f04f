package claude

import (
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/prose"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/rules"
)

var descriptionBudget = &rules.Rule{
	ID:         "description-budget",
	Group:      rules.GroupDelegation,
	Severities: []model.Severity{rules.Warning},
	Summary:    "A scope's descriptions take too much of the context.",
	Explanation: "Every agent's description is sent with every request, whether or not the agent runs. This fires " +
		"once for a scope whose descriptions together pass about 15,000 tokens, on the longest of them.",
	Bad: ``,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read
---
Review the change.`,
	Checks: []rules.Check{scopeCheck(checkDescriptionBudget)},
}

const tokenBudget = 15_000

func checkDescriptionBudget(in *scopeInput) {
	var longest *discovery.Agent
	var total, maxTokens int
	for _, agent := range in.Scope.OwnAgents {
		tokens := prose.EstimateTokens(agent.File().Description)
		total += tokens
		if tokens > maxTokens {
			longest = agent.File()
			maxTokens = tokens
		}
	}
	if total > tokenBudget {
		in.Report(longest.GetKeySpan("description"), "",
			"The descriptions of this scope's %s come to about %d tokens, sent with every request. "+
				"Shorten them, starting with this one (about %d).",
			display.FormatCount(len(in.Scope.OwnAgents), "agent"), total, maxTokens)
	}
}
