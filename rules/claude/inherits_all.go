package claude

import (
	"agentgate/internal/model"
	"agentgate/rules"
)

var inheritsAll = &rules.Rule{
	ID:         "inherits-all",
	Group:      rules.GroupTools,
	Severities: []model.Severity{rules.Notice},
	Summary:    "No `tools`, or a `*` in it, so the agent gets everything.",
	Explanation: "Such an agent can write, run commands, reach the network and use every MCP server that the user " +
		"has.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read, Grep, Glob
---
Review the change.`,
	Checks: []rules.Check{agentCheck(checkInheritsAll)},
}

func checkInheritsAll(in *agentInput) {
	tools := in.File.Tools
	// In these cases denylist-only, not-read-only or another rule says more.
	if tools.IsEffective() || len(in.listDeniedEntries()) > 0 || in.hasIgnoredToolsKey() ||
		!in.getReadOnlyIntent().IsZero() {
		return
	}
	if tools.Star.IsZero() {
		in.Report(in.File.Anchor(), "", "With no `tools`, this agent gets every tool. List the ones that it needs.")
	} else {
		in.Report(tools.Star, "", "With a `*` in `tools`, this agent gets every tool. List the ones that it needs.")
	}
}
