package claude

import (
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/rules"
)

var backgroundTool = &rules.Rule{
	ID:         "background-tool",
	Group:      rules.GroupTools,
	Severities: []model.Severity{rules.Warning},
	Summary:    "A listed tool that is removed in the background.",
	Explanation: "Subagents run in the background by default, and there they keep only the common tools. " +
		"LSP, the Cron tools and the task list tools are removed without a warning.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
tools: Read, LSP
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read, Grep
---
Review the change.`,
	Checks: []rules.Check{agentCheck(checkBackgroundTools)},
}

func checkBackgroundTools(in *agentInput) {
	context := "in the background, where subagents run by default"
	if in.File.Background {
		context = "in the background, where `background: true` always runs this agent"
	} else if !in.release.BackgroundByDefault || in.isIntendedAsMain() {
		return
	}
	// A member of an agent team keeps the task list tools, and needs SendMessage to reach the others.
	isTeammate := containsTool(in.listToolEntries(), "SendMessage")
	for _, entry := range in.listToolEntries() {
		tool, known := in.release.LookupTool(entry.Tool)
		if isTeammate && strings.HasPrefix(entry.Tool, "Task") {
			continue
		}
		if known && tool.Reach == catalog.ForegroundOnly && in.Agent.ExplainTool(tool.Name).Grants() {
			in.Report(entry.Span, tool.Name, "`%s` is removed %s. Do not rely on it.", tool.Name, context)
		}
	}
}
