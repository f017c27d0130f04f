package claude

import (
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/source"
	"agentgate/rules"
)

var ineffectiveDeny = &rules.Rule{
	ID:         "ineffective-deny",
	Group:      rules.GroupTools,
	Severities: []model.Severity{rules.Error},
	Summary:    "A wildcard in `disallowedTools` that removes nothing.",
	Explanation: "A lone `*` does not deny everything: it makes Claude Code ignore the whole list. " +
		"Other globs, such as `Web*`, match no tool. Only `mcp__*` and `mcp__server__*` work.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
tools: Read, WebFetch
disallowedTools: Web*
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read, mcp__docs
disallowedTools: mcp__docs__delete
---
Review the change.`,
	Checks: []rules.Check{agentCheck(checkDenyWildcard)},
}

func checkDenyWildcard(in *agentInput) {
	list := in.File.Disallowed
	if !list.Star.IsZero() {
		in.Report(list.Star, "*",
			"A `*` makes Claude Code ignore all of `disallowedTools`, so nothing is removed. "+
				"Name each tool, or write `tools: []`.")
	}
	if list.Value.Is(source.Map) {
		in.Report(list.Key, "map",
			"`disallowedTools` is a map here, so nothing is removed. "+
				"Write a list such as `disallowedTools: Write, Edit`.")
	}
	for _, entry := range in.listDeniedEntries() {
		kind, _ := in.classifyEntry(entry, true)
		if kind != catalog.MCPName && strings.Contains(entry.Name, "*") {
			in.Report(entry.Span, entry.Name,
				"%s matches nothing here, so nothing is removed. Name each tool; only `mcp__*` and `mcp__server__*` "+
					"work as wildcards.",
				display.Quote(entry.Name))
		}
	}
}
