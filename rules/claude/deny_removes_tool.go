package claude

import (
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/rules"
)

var denyRemovesTool = &rules.Rule{
	ID:         "deny-removes-tool",
	Group:      rules.GroupTools,
	Severities: []model.Severity{rules.Warning},
	Summary:    "A specifier in `disallowedTools`, which removes the whole tool.",
	Explanation: "`Bash(rm:*)` in `disallowedTools` does not stop one command: it takes away all of Bash. " +
		"To deny part of a tool, put the rule under `permissions.deny` in the settings.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
tools: Read, Bash
disallowedTools: Bash(git push *)
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read, Bash
---
Review the change.`,
	Checks: []rules.Check{agentCheck(checkDenySpecifier)},
}

func checkDenySpecifier(in *agentInput) {
	if len(in.listDeniedEntries()) == 0 {
		return
	}
	deniedWhole := map[string]bool{}
	for _, entry := range in.File.Disallowed.Entries {
		if entry.Specifier == "" {
			deniedWhole[entry.Tool] = true
		}
	}
	for _, entry := range in.listDeniedEntries() {
		if !deniedWhole[entry.Tool] && in.Agent.ExplainTool(entry.Pattern()).Kind == toolset.Disallowed {
			in.Report(entry.Span, entry.Tool,
				"%s removes all of %s: the part in parentheses is ignored here. "+
					"Put the rule under `permissions.deny` in the settings.",
				display.Quote(entry.Text), display.Quote(entry.Tool))
		}
	}
}
