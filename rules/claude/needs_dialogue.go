package claude

import (
	"agentgate/internal/model"
	"agentgate/rules"
)

var needsDialogue = &rules.Rule{
	ID:         "needs-dialogue",
	Group:      rules.GroupDelegation,
	Severities: []model.Severity{rules.Notice},
	Summary:    "The prompt says to ask the user and wait.",
	Explanation: "A subagent cannot hold a conversation. Its first answer ends its run, and goes to the agent that " +
		"called it.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
tools: Read
---
Ask the user which branch to review, and wait for their answer.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read
---
If the task names no branch, say so and stop.`,
	Keywords: dialoguePhrases.listKeywords(),
	Checks:   []rules.Check{agentCheck(checkDialogue)},
}

func checkDialogue(in *agentInput) {
	if in.isIntendedAsMain() {
		return
	}
	for span := range in.findPhrases(dialoguePhrases) {
		if in.isInBody(span) {
			in.Report(span, "",
				"A subagent cannot ask the user and wait. Have it return its questions, or state its assumptions and "+
					"continue.")
			return
		}
	}
}
