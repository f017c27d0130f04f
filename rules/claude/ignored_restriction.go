package claude

import (
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/frontmatter"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/source"
	"agentgate/internal/xslices"
	"agentgate/rules"
)

var ignoredRestriction = &rules.Rule{
	ID:         "ignored-restriction",
	Group:      rules.GroupLoading,
	Severities: []model.Severity{rules.Error, rules.Warning},
	Summary:    "A key that looks like a limit on tools, but is ignored.",
	Explanation: "Only `tools` and `disallowedTools`, spelt exactly so, limit an agent. `allowed-tools` belongs to " +
		"skills. In an agent it is ignored, and without `tools` the agent gets everything. " +
		"It is a warning where the real field already says the same. " +
		"These cases are Claude Code's; [Providers](providers.md) lists those of the other agents.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
allowed-tools: Read, Grep
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read, Grep
---
Review the change.`,
	Checks: []rules.Check{agentCheck(checkIgnoredRestriction)},
}

// findIntendedRestriction returns the field that an unknown key was meant to be: "tools", "disallowedTools" or "".
func findIntendedRestriction(key string) string {
	if strings.ContainsFunc(key, rules.IsInvisible) {
		return "" // hidden-text reports that
	}
	key = display.NormalizeKey(key)
	if nearest, ok := display.FindNearest(key, []string{"tools", "allowedtools", "disallowedtools"}); ok {
		key = nearest
	}
	switch key {
	case "tools", "allowedtools", "allowtools", "toolsallowed", "availabletools", "permittedtools", "enabledtools",
		"toolallowlist":
		return "tools"
	case "disallowedtools", "disallowtools", "deniedtools", "denytools", "blockedtools", "forbiddentools",
		"disabledtools", "excludedtools", "excludetools":
		return "disallowedTools"
	}
	return ""
}

func checkIgnoredRestriction(in *agentInput) {
	var renamed []string
	for _, field := range in.listUnknownFields() {
		intended := findIntendedRestriction(field.Key)
		if intended == "" {
			continue
		}
		key := display.Quote(field.Key)
		list := frontmatter.ReadList(field)
		switch {
		case in.Fields.Get(intended) == nil:
			effect := "it removes nothing"
			if intended == "tools" {
				effect = "the agent gets every tool"
			}
			finding := in.Report(field.Span, field.Key,
				"Claude Code ignores %s in an agent, so %s. Write `%s`.",
				key, effect, intended)
			if !slices.Contains(renamed, intended) {
				addFix(finding, "write `"+intended+"`", in.renameList(field, list, intended)...)
				renamed = append(renamed, intended)
			}
		case in.isWithinList(intended, list):
			in.ReportAs(rules.Warning, field.Span, field.Key,
				"Claude Code ignores %s in an agent; only `%s` counts. Remove it.",
				key, intended)
		default:
			in.Report(field.Span, field.Key,
				"Claude Code ignores %s in an agent; only `%s` counts, and it says something else. "+
					"Move these entries there.",
				key, intended)
		}
	}
}

// renameList returns the edits that rename a list's key. They also correct its misspelt tools, which would otherwise
// become errors.
func (in *agentInput) renameList(field source.Field, list frontmatter.List, key string) []model.TextEdit {
	edits := replaceWord(field.Span, field.Key, key)
	if len(edits) == 0 || len(list.Entries) == 0 {
		return nil
	}
	for _, entry := range list.Entries {
		kind, replacement := in.release.Classify(entry.Name)
		// An entry that comes from a YAML alias occurs earlier in the file.
		if kind == catalog.NearMiss && entry.Span.Start >= edits[len(edits)-1].End {
			edits = append(edits, replaceWord(entry.Span, entry.Name, replacement)...)
		}
	}
	return edits
}

// isWithinList reports whether the agent stays within an ignored list anyway.
func (in *agentInput) isWithinList(intended string, list frontmatter.List) bool {
	if intended == "disallowedTools" {
		isGranted := func(entry settings.Rule) bool { return in.Agent.HasTool(entry.Pattern()) }
		return !slices.ContainsFunc(list.Entries, isGranted)
	}
	allowedKeys := xslices.ToSetBy(list.Entries, settings.Rule.Key)
	isOutsideList := func(entry settings.Rule) bool {
		return !allowedKeys["*"] && !allowedKeys[entry.Key()] && !allowedKeys[entry.Pattern()] &&
			!allowedKeys[model.ToMCPServerPattern(entry.Pattern())]
	}
	return in.File.Tools.IsEffective() && !slices.ContainsFunc(in.listToolEntries(), isOutsideList)
}
