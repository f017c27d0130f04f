package rules

import (
	"path"

	"agentgate/internal/model"
)

var unreadableSource = &Rule{
	ID:         "unreadable-source",
	Group:      GroupLoading,
	Severities: []model.Severity{Warning},
	Summary:    "Configuration may come from a path that cannot be reviewed.",
	Explanation: "agentgate cannot see into a submodule, or through a link that is broken or leaves the repository. " +
		"A directory whose name is in the wrong case loads only on some systems. " +
		"Whatever is there is not reviewed, so a change to where it points needs approval.",
	Bad: `-- .claude/Agents/reviewer.md --
---
name: reviewer
description: Use when a change needs review.
tools: Read
---
Review the change.`,
	Good: `-- .claude/agents/reviewer.md --
---
name: reviewer
description: Use when a change needs review.
tools: Read
---
Review the change.`,
	Checks: []Check{unreadableCheck(reportUnreadableSource)},
}

func reportUnreadableSource(in *unreadableInput) {
	in.Report(NewPathSpan(in.Subject.Name), path.Base(in.Subject.Name), "%s", in.Message)
}
