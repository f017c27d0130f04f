package claude

import (
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/rules"
)

var specifierIgnored = &rules.Rule{
	ID:         "specifier-ignored",
	Group:      rules.GroupTools,
	Severities: []model.Severity{rules.Warning},
	Summary:    "A specifier in `tools`, which grants the whole tool.",
	Explanation: "`Bash(git diff:*)` and `Write(docs/**)` are permission rules. In an agent's `tools`, the part in " +
		"parentheses neither limits nor pre-approves anything. `Agent(a, b)` limits only the agent that the " +
		"settings make the main one.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
tools: Read, Bash(git diff:*)
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read, Grep
---
Review the change.`,
	Checks: []rules.Check{agentCheck(checkSpecifier)},
}

func checkSpecifier(in *agentInput) {
	for _, entry := range in.listToolEntries() {
		if entry.Specifier == "" || !in.Agent.HasTool(entry.Pattern()) {
			continue
		}
		advice := "Limit it with a `PreToolUse` hook, or with `deny` rules in the settings."
		if entry.Tool == "Agent" {
			if in.isIntendedAsMain() {
				continue
			}
			advice = "The list limits only a main agent; deny the others in the settings."
		}
		in.Report(entry.Span, entry.Tool,
			"%s grants all of %s: the part in parentheses is ignored here. %s",
			display.Quote(entry.Text), display.Quote(entry.Tool), advice)
	}
}
