package claude

import (
	"agentgate/internal/model"
	"agentgate/rules"
)

var ignoredInPlugin = &rules.Rule{
	ID:         "ignored-in-plugin",
	Group:      rules.GroupLoading,
	Severities: []model.Severity{rules.Warning},
	Summary:    "A field that does nothing in a plugin's agent.",
	Explanation: "Claude Code ignores `hooks`, `mcpServers` and `permissionMode` in a plugin's agents, so a guard " +
		"written there never runs. Hooks and servers can go in the plugin's own `hooks/hooks.json` and `.mcp.json`.",
	Bad: `-- kit/.claude-plugin/plugin.json --
{"name": "kit"}
-- kit/agents/reviewer.md --
---
name: reviewer
description: Use when a change needs review.
tools: Read
permissionMode: plan
---
Review the change.`,
	Good: `-- kit/.claude-plugin/plugin.json --
{"name": "kit"}
-- kit/agents/reviewer.md --
---
name: reviewer
description: Use when a change needs review.
tools: Read
---
Review the change.`,
	Checks: []rules.Check{agentCheck(checkIgnoredInPlugin)},
}

func checkIgnoredInPlugin(in *agentInput) {
	if !in.isInPlugin() {
		return
	}
	check := func(key, advice string) {
		if value := in.getNonNullField(key); value != nil && value.Text != "default" {
			in.Report(in.File.GetKeySpan(key), key, "Claude Code ignores `%s` in a plugin's agent. %s", key, advice)
		}
	}
	check("hooks", "Move them to the plugin's `hooks/hooks.json`.")
	check("mcpServers", "Move them to the plugin's `.mcp.json`.")
	check("permissionMode", "Limit the agent with `tools`.")
}
