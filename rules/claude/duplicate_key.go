package claude

import (
	"slices"

	"agentgate/internal/model"
	"agentgate/rules"
)

var duplicateKey = &rules.Rule{
	ID:         "duplicate-key",
	Group:      rules.GroupLoading,
	Severities: []model.Severity{rules.Error},
	Summary:    "A field is given twice.",
	Explanation: "In an agent or a skill, the last value wins. The first is ignored, although it is the one that a " +
		"reviewer usually reads.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
tools: Read
model: haiku
tools: Read, Bash
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read
model: haiku
---
Review the change.`,
	Checks: []rules.Check{
		agentCheck(func(in *agentInput) { in.checkDuplicateKeys() }),
		skillCheck(func(in *skillInput) { in.checkDuplicateKeys() }),
	},
}

func (in *markdownInput) checkDuplicateKeys() {
	if in.Fields == nil {
		return
	}
	previous := map[string]model.Span{}
	duplicateCount := 0
	for _, field := range in.Fields.Fields {
		if field.Merged || !slices.Contains(in.knownFields, field.Key) {
			continue
		}
		if earlier, repeated := previous[field.Key]; repeated && duplicateCount < rules.MaxFindingsPerFile {
			duplicateCount++
			in.Report(field.Span, field.Key,
				"`%s` is already set on line %d, and only the last one counts. Keep one.",
				field.Key, earlier.Location().Line)
		}
		previous[field.Key] = field.Span
	}
}
