package claude

import (
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/rules"
)

var yamlRepaired = &rules.Rule{
	ID:         "yaml-repaired",
	Group:      rules.GroupLoading,
	Severities: []model.Severity{rules.Notice, rules.Error},
	Summary:    "Invalid YAML that Claude Code repairs and loads.",
	Explanation: "When frontmatter is not valid YAML, Claude Code puts quotes around each top-level value that has " +
		"a special character, and tries again. Other tools will refuse the file. It is an error where the repair " +
		"changes the toolset: it quotes trailing comments too, so `tools: Read # Bash` then grants Bash.",
	Bad: `---
name: reviewer
description: Use when: a change needs review.
tools: Read # Bash
---
Review the change.`,
	Good: `---
name: reviewer
description: "Use when: a change needs review."
tools: Read # Bash
---
Review the change.`,
	Checks: []rules.Check{agentCheck(checkRepairedYAML)},
}

func checkRepairedYAML(in *agentInput) {
	invalid := in.File.Invalid
	if invalid == nil {
		return
	}
	edits := in.quoteInvalidValues()
	if len(edits) == 0 {
		in.Report(invalid.Span, "",
			"This is not valid YAML (%v). Claude Code repairs it, but other tools will not.",
			invalid)
		return
	}
	span := in.Source.Span(edits[0].Start, edits[0].End)
	var finding *model.Finding
	if changed := in.listToolsChangedByRepair(edits); len(changed) > 0 {
		finding = in.ReportAs(rules.Error, span, strings.Join(changed, " "),
			"This is not valid YAML, and Claude Code's repair also quotes other lines, comments included. "+
				"That changes whether the agent has %s. Put this value in quotes.",
			display.QuoteAll(changed, 5))
	} else {
		finding = in.Report(span, "",
			"This is not valid YAML. Claude Code repairs it, but other tools will not. Put the value in quotes.")
	}
	addFix(finding, quoteValueTitle, edits...)
}

// listToolsChangedByRepair returns the tools that differ between the repaired file and the file as it was meant.
func (in *agentInput) listToolsChangedByRepair(edits []model.TextEdit) []string {
	if len(edits) == len(in.File.Quoted) {
		return nil
	}
	intended := in.applyEdits(edits)
	if intended == nil {
		return nil
	}
	return slices.Concat(in.Agent.ListToolsNotIn(intended.agent), intended.agent.ListToolsNotIn(in.Agent))
}
