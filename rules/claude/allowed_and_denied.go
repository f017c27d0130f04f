package claude

import (
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/rules"
)

var allowedAndDenied = &rules.Rule{
	ID:         "allowed-and-denied",
	Group:      rules.GroupTools,
	Severities: []model.Severity{rules.Warning},
	Summary:    "A listed tool that something else removes.",
	Explanation: "`disallowedTools` and the settings' `deny` rules both win over `tools`, so the agent does not get " +
		"a tool that it lists.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
tools: Read, Write
disallowedTools: Write
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read
---
Review the change.`,
	Checks: []rules.Check{agentCheck(checkAllowedAndDenied)},
}

func checkAllowedAndDenied(in *agentInput) {
	for _, entry := range in.listToolEntries() {
		if in.Agent.HasTool(entry.Pattern()) || !in.Agent.Foreground.Launches {
			continue
		}
		reason := in.Agent.ExplainTool(entry.Pattern())
		hasSpecifier := strings.Contains(reason.Span.Text(), "(") // deny-removes-tool reports that
		switch {
		case reason.Kind == toolset.DeniedBySettings:
			in.Report(entry.Span, entry.Tool,
				"%s is listed, but %s denies it, so the agent does not get it. Remove one of the two.",
				display.Quote(entry.Name), display.Quote(reason.Span.File.Path))
		case reason.Kind == toolset.Disallowed && !hasSpecifier:
			in.Report(entry.Span, entry.Tool,
				"%s is listed, but `disallowedTools` removes it. Remove one of the two.",
				display.Quote(entry.Name))
		}
	}
}
