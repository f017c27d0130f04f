package claude

import (
	"agentgate/internal/model"
	"agentgate/rules"
)

var denylistOnly = &rules.Rule{
	ID:         "denylist-only",
	Group:      rules.GroupTools,
	Severities: []model.Severity{rules.Warning},
	Summary:    "`disallowedTools` without `tools`.",
	Explanation: "A denylist grants everything that it does not name: every MCP tool that the user has, and each " +
		"tool that a later release adds. Those arrive with no change to review.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
disallowedTools: WebFetch
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read, Grep, Glob
---
Review the change.`,
	Checks: []rules.Check{agentCheck(checkDenylistOnly)},
}

func checkDenylistOnly(in *agentInput) {
	if len(in.listDeniedEntries()) > 0 && !in.File.Tools.IsEffective() && !in.hasIgnoredToolsKey() {
		in.Report(in.File.Disallowed.Key, "",
			"With only a denylist, the agent gets every other tool, including those of future releases and of users' "+
				"MCP servers. List what it needs in `tools`.")
	}
}
