package claude

import (
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/source"
	"agentgate/rules"
)

var zeroTools = &rules.Rule{
	ID:         "zero-tools",
	Group:      rules.GroupTools,
	Severities: []model.Severity{rules.Error, rules.Warning},
	Summary:    "`tools` gives the agent nothing.",
	Explanation: "When no entry of `tools` is a tool, Claude Code refuses to launch the agent. A blank value, a map " +
		"or a boolean launches it with no tools at all. Write `tools: []` if you want that. " +
		"It is a warning where an entry could be a newer tool.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
tools: all
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: []
---
Review the change.`,
	Checks: []rules.Check{agentCheck(checkZeroTools)},
}

func checkZeroTools(in *agentInput) {
	tools := in.File.Tools
	if !tools.IsEffective() || len(in.Agent.Tools()) > 0 || in.Agent.ExplainTool("Read").Kind == toolset.AgentDenied {
		return
	}
	switch {
	case tools.Value.Is(source.List) && len(tools.Value.Items) == 0: // empty on purpose
	case len(tools.Entries) == 0:
		in.Report(tools.Key, "shape",
			"`tools` here names no tool, so the agent gets none. Write a list such as `tools: Read, Grep`, or "+
				"`tools: []` if you want none.")
	case !in.Agent.Foreground.Launches:
		in.reportNoUsableTool("Claude Code refuses to launch the agent")
	case !in.release.RefusesEmptyToolset: // otherwise a denial emptied the list, which allowed-and-denied reports
		in.reportNoUsableTool("the agent runs with no tools")
	}
}

func (in *agentInput) reportNoUsableTool(effect string) {
	var names []string
	for _, entry := range in.listToolEntries() {
		names = append(names, entry.Name)
	}
	severity := rules.Error
	if len(in.Agent.UnknownTools) > 0 {
		severity = rules.Warning
	}
	value := strings.Join(slices.Sorted(slices.Values(names)), " ")
	in.ReportAs(severity, in.File.Tools.Entries[0].Span, value,
		"Nothing in `tools` (%s) is available to a subagent, so %s. "+
			"List tools such as `Read`, or remove the line to grant them all.",
		display.QuoteAll(names, 4), effect)
}
