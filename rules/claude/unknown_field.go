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

var unknownField = &rules.Rule{
	ID:         "unknown-field",
	Group:      rules.GroupLoading,
	Severities: []model.Severity{rules.Notice, rules.Warning},
	Summary:    "A key that Claude Code does not know.",
	Explanation: "Claude Code silently ignores unknown keys. That is harmless for your own metadata, so it is a " +
		"notice. It is a warning for a misspelt field, and for a setting that sounds real but is not, such as " +
		"`extended_thinking`. Skills are shared between tools, so in a skill only misspelt fields and lists of " +
		"tools are reported.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
tools: Read
extended_thinking: true
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read
effort: high
---
Review the change.`,
	Checks: []rules.Check{agentCheck(checkAgentFields), skillCheck(checkSkillFields)},
}

// adviseOnUnsupportedField returns advice for a setting that sounds real and is not, or "".
func adviseOnUnsupportedField(key string) string {
	switch display.NormalizeKey(key) {
	case "extendedthinking", "thinking", "thinkingbudget", "maxthinkingtokens", "reasoningeffort", "reasoning":
		return "Use `effort`."
	case "maxiterations", "maxsteps", "timeout":
		return "Use `maxTurns` to limit a run."
	case "readonly":
		return "List only reading tools in `tools`."
	case "permissions", "permission":
		return "Use `tools` and `permissionMode`."
	case "sandbox":
		return "Use `isolation: worktree`, or the settings' sandbox."
	case "systemprompt", "prompt":
		return "The prompt is the text below the frontmatter."
	case "whentouse":
		return "Put it in `description`."
	case "runinbackground":
		return "Use `background`."
	case "mcp":
		return "Use `mcpServers`."
	case "temperature", "topp", "maxtokens":
		return "Remove it."
	}
	return ""
}

var (
	// nonMisspellings are one letter away from a field, and are not misspellings of it.
	nonMisspellings = []string{"mode", "modes", "models", "books", "game", "names"}
	// Correcting one of these could grant something or rename the agent, which a person should decide.
	fieldsWithoutFix = []string{"name", "permissionMode", "hooks", "mcpServers", "skills"}
)

func checkAgentFields(in *agentInput) {
	for _, field := range in.listUnknownFields() {
		// ignored-restriction and hidden-text report these.
		if findIntendedRestriction(field.Key) != "" || strings.ContainsFunc(field.Key, rules.IsInvisible) {
			continue
		}
		key := display.Quote(field.Key)
		advice := adviseOnUnsupportedField(field.Key)
		nearest, isNear := display.FindNearest(display.NormalizeKey(field.Key), in.release.Fields)
		switch {
		case advice != "":
			in.ReportAs(rules.Warning, field.Span, field.Key,
				"Claude Code has no %s setting for agents, and ignores it. %s",
				key, advice)
		case isNear && !slices.Contains(nonMisspellings, field.Key):
			finding := in.ReportAs(
				rules.Warning,
				field.Span,
				field.Key,
				"Claude Code ignores %s. Write `%s`.",
				key,
				nearest,
			)
			if in.Fields.Get(nearest) == nil && !slices.Contains(fieldsWithoutFix, nearest) {
				addWordFix(finding, field.Key, nearest)
			}
		default:
			in.Report(
				field.Span,
				field.Key,
				"Claude Code %s does not know %s, and ignores it.",
				in.release.Version,
				key,
			)
		}
	}
}

func checkSkillFields(in *skillInput) {
	for _, field := range in.listUnknownFields() {
		intended := in.findIntendedField(field)
		if intended == "" || in.Fields.Get(intended) != nil {
			continue
		}
		severity := rules.Warning
		advice := "Write `" + intended + "`."
		switch intended {
		case "argument-hint", "when_to_use":
			severity = rules.Notice
		case "allowed-tools":
			advice = "Remove it, or list the tools that the skill must not use in `disallowed-tools`. " +
				"`allowed-tools` restricts nothing: it lets its tools run without a prompt."
		}
		in.ReportAs(severity, field.Span, field.Key,
			"Claude Code ignores %s in a skill. %s",
			display.Quote(field.Key), advice)
	}
}

// findIntendedField returns the field that an unknown key was meant to be, or "" if it may be another tool's.
func (in *skillInput) findIntendedField(field source.Field) string {
	isTool := func(entry settings.Rule) bool {
		_, known := in.release.LookupTool(entry.Tool)
		return known
	}
	if restriction := findIntendedRestriction(field.Key); restriction != "" {
		switch {
		case !slices.ContainsFunc(frontmatter.ReadList(field).Entries, isTool):
			return ""
		case restriction == "tools":
			return "allowed-tools"
		}
		return "disallowed-tools"
	}
	// A short key that is one letter away, such as `agents` or `path`, is usually a word of its own.
	const longKey = 10
	if nearest, ok := display.FindNearest(field.Key, catalog.SkillFields); ok && len(nearest) >= longKey {
		return nearest
	}
	key := display.NormalizeKey(field.Key)
	return xslices.Find(catalog.SkillFields, func(known string) bool { return display.NormalizeKey(known) == key })
}
