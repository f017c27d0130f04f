package claude

import (
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/rules"
)

var nameFormat = &rules.Rule{
	ID:         "name-format",
	Group:      rules.GroupLoading,
	Severities: []model.Severity{rules.Notice},
	Summary:    "A name that is not lower case, digits and hyphens.",
	Explanation: "Such a name loads, but names are case-sensitive and must be typed exactly to mention the agent or " +
		"to deny it.",
	Bad: `---
name: Code Reviewer
description: Use when a change needs review.
tools: Read
---
Review the change.`,
	Good: `---
name: code-reviewer
description: Use when a change needs review.
tools: Read
---
Review the change.`,
	Checks: []rules.Check{agentCheck(checkNameFormat)},
}

const lowerAndDigits = "abcdefghijklmnopqrstuvwxyz0123456789"

func checkNameFormat(in *agentInput) {
	name := in.Fields.Get("name").Str()
	if strings.Trim(name, lowerAndDigits+"-") != "" && !isBuiltInAgent(name) && in.findOuterAgent(name) == nil {
		in.Report(in.File.Anchor(), name,
			"%s is found only when it is typed exactly like this. Use lower-case letters, digits and hyphens.",
			display.Quote(name))
	}
}
