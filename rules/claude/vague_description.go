package claude

import (
	"slices"
	"strings"
	"unicode/utf8"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/prose"
	"agentgate/rules"
)

var vagueDescription = &rules.Rule{
	ID:         "vague-description",
	Group:      rules.GroupDelegation,
	Severities: []model.Severity{rules.Warning, rules.Notice},
	Summary:    "A description that does not say when to use the agent.",
	Explanation: "Claude chooses an agent by its description alone. A bare role, such as \"Security expert\", does " +
		"not help it choose. A detailed description that only lacks a \"when\" is a notice.",
	Bad: `---
name: reviewer
description: Security expert
tools: Read
---
Review the change.`,
	Good: `---
name: reviewer
description: Audits a diff for injection flaws. Use after changing request handlers.
tools: Read
---
Review the change.`,
	Checks: []rules.Check{agentCheck(checkVagueDescription)},
}

// getMaxRoleLength returns the most characters that a description can have and still be just a role.
func getMaxRoleLength(language prose.Language) int {
	if language == prose.English {
		return 40
	}
	return 20
}

func checkVagueDescription(in *agentInput) {
	description := strings.TrimSpace(in.File.Description)
	if description == "" || hasTriggerCondition(description) {
		return
	}
	language := prose.Detect(description)
	span := in.Fields.Get("description").Span
	switch {
	case language == prose.Other:
	case utf8.RuneCountInString(description) <= getMaxRoleLength(language):
		in.Report(span, "",
			"%s does not tell Claude when to use this agent. Say what it does, and when to call it.",
			display.Quote(description))
	default:
		in.ReportAs(rules.Notice, span, "",
			"This says what the agent does, but not when to use it. Add a sentence such as \"Use when …\".")
	}
}

func hasTriggerCondition(description string) bool {
	for word := range prose.IterateWords(strings.ToLower(description)) {
		if slices.Contains(triggerWords, word) {
			return true
		}
	}
	return slices.ContainsFunc(triggerFragments, func(part string) bool { return strings.Contains(description, part) })
}
