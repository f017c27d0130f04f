package claude

import (
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/rules"
)

var catchAllAgent = &rules.Rule{
	ID:         "catch-all-agent",
	Group:      rules.GroupDelegation,
	Severities: []model.Severity{rules.Notice},
	Summary:    "The description claims every kind of task.",
	Explanation: "Claude then gives this agent work that suits other agents better, and the agent needs many tools " +
		"to do it.",
	Bad: `---
name: reviewer
description: Use for any task.
tools: Read
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read
---
Review the change.`,
	Keywords: catchAllPhrases.listKeywords(),
	Checks:   []rules.Check{agentCheck(checkCatchAll)},
}

func checkCatchAll(in *agentInput) {
	for span := range in.findPhrases(catchAllPhrases) {
		in.Report(span, "",
			"%s makes this agent a match for everything. Name the tasks that it is for.",
			display.Quote(span.Text()))
		return
	}
}
