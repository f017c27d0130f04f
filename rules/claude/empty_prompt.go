package claude

import (
	"strings"

	"agentgate/internal/model"
	"agentgate/rules"
)

var emptyPrompt = &rules.Rule{
	ID:         "empty-prompt",
	Group:      rules.GroupDelegation,
	Severities: []model.Severity{rules.Warning},
	Summary:    "The file has no prompt.",
	Explanation: "The text below the frontmatter is the agent's system prompt. " +
		"The description is only for choosing the agent, which never sees it.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
tools: Read
---`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read
---
Review the change.`,
	Checks: []rules.Check{agentCheck(checkEmptyPrompt)},
}

func checkEmptyPrompt(in *agentInput) {
	if !in.File.YAML.IsZero() && strings.TrimSpace(in.File.Body.Text()) == "" {
		in.Report(in.getClosingFence(), "",
			"This agent has no prompt, and it does not see its own description. "+
				"Write its instructions below the frontmatter.")
	}
}
