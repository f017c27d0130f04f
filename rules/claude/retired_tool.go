package claude

import (
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/frontmatter"
	"agentgate/rules"
)

var retiredTool = &rules.Rule{
	ID:         "retired-tool",
	Group:      rules.GroupTools,
	Severities: []model.Severity{rules.Notice},
	Summary:    "A tool that no longer exists, or an old name for one.",
	Explanation: "`MultiEdit`, `LS`, `NotebookRead` and the like are gone, and listing them does nothing. " +
		"`Task` and `KillShell` still work, as `Agent` and `TaskStop`.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
tools: Read, Edit, MultiEdit
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read, Edit
---
Review the change.`,
	Checks: []rules.Check{agentCheck(checkRetiredTools)},
}

func checkRetiredTools(in *agentInput) {
	in.checkRetiredEntries(in.File.Tools)
	in.checkRetiredEntries(in.File.Disallowed)
}

func (in *agentInput) checkRetiredEntries(list frontmatter.List) {
	for _, entry := range listDistinctEntries(list) {
		kind, replacement := in.release.Classify(entry.Name)
		switch {
		case kind == catalog.Known && entry.Name != replacement:
			finding := in.Report(entry.Span, entry.Name, "`%s` is an old name. Write `%s`.", entry.Name, replacement)
			addToolNameFix(finding, list, entry.Name, replacement)
		case kind == catalog.Retired && replacement != "":
			in.Report(entry.Span, entry.Name,
				"`%s` no longer exists, so this does nothing. `%s` does its job.",
				entry.Name, replacement)
		case kind == catalog.Retired:
			in.Report(entry.Span, entry.Name, "`%s` no longer exists, so this does nothing. Remove it.", entry.Name)
		}
	}
}
