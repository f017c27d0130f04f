package claude

import (
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/rules"
)

var assumesContext = &rules.Rule{
	ID:         "assumes-context",
	Group:      rules.GroupDelegation,
	Severities: []model.Severity{rules.Warning},
	Summary:    "The prompt relies on the parent's conversation.",
	Explanation: "A subagent starts fresh, with its prompt, CLAUDE.md, git status and the task that it is handed. " +
		"It sees nothing of the conversation so far, nor the parent's output style or auto memory.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
tools: Read
---
Review the files as we discussed earlier.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read
---
Review the files that the task names.`,
	Keywords: contextReferences.listKeywords(),
	Checks:   []rules.Check{agentCheck(checkContextReferences)},
}

func checkContextReferences(in *agentInput) {
	if in.isIntendedAsMain() {
		return
	}
	for span := range in.findPhrases(contextReferences) {
		phrase := strings.ToLower(span.Text())
		meansOwnMemory := in.File.Memory != "" && strings.HasSuffix(phrase, "memory")
		if in.isInBody(span) && !meansOwnMemory {
			in.Report(span, phrase,
				"A subagent starts fresh, so %s refers to something that it cannot see. "+
					"Put the facts in the prompt, or have the caller pass them in the task.",
				display.Quote(span.Text()))
		}
	}
}
