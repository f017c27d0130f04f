package claude

import (
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/xslices"
	"agentgate/rules"
)

var unknownTool = &rules.Rule{
	ID:         "unknown-tool",
	Group:      rules.GroupTools,
	Severities: []model.Severity{rules.Error, rules.Warning},
	Summary:    "A name that is not a tool.",
	Explanation: "Names are case-sensitive, and Claude Code drops the ones that it does not know. In an agent, a " +
		"misspelt tool is an error in either list. Any other wrong name is a warning in `tools`. In " +
		"`disallowedTools` it is an error, because the agent keeps what it was meant to lose. These are only " +
		"warnings: a name that could be a tool newer than the catalogue, an MCP server in the wrong case or without " +
		"its plugin's prefix, and any wrong name in a skill.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
tools: Read, Grap
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read, Grep
---
Review the change.`,
	Checks: []rules.Check{agentCheck(checkAgentTools), skillCheck(checkSkillTools)},
}

func checkAgentTools(in *agentInput) {
	for _, entry := range in.listToolEntries() {
		in.checkListedTool(entry)
	}
	for _, entry := range in.listDeniedEntries() {
		if !strings.Contains(entry.Name, "*") { // ineffective-deny reports wildcards
			in.checkDeniedTool(entry)
		}
	}
	in.checkServerNames(in.listToolEntries(), in.File.Servers)
	in.checkServerNames(in.listDeniedEntries(), in.File.Servers)
}

func (in *agentInput) checkListedTool(entry settings.Rule) {
	kind, replacement := in.classifyEntry(entry, false)
	switch {
	case kind == catalog.NearMiss:
		finding := in.Report(entry.Span, entry.Name,
			"%s is not a tool, so the agent does not get it. Write `%s`.",
			display.Quote(entry.Name), replacement)
		addToolNameFix(finding, in.File.Tools, entry.Name, replacement)
	case !in.Agent.Foreground.Launches: // zero-tools says it all
	case kind == catalog.Newer:
		in.ReportAs(rules.Warning, entry.Span, entry.Name,
			"%s is not a tool of Claude Code %s. If it is a newer one, classify it under `tools` in policy.",
			display.Quote(entry.Name), in.release.Version)
	case kind == catalog.Invented || kind == catalog.Wrong:
		in.ReportAs(rules.Warning, entry.Span, entry.Name,
			"%s is not a tool, so it grants nothing. %s",
			display.Quote(entry.Name), adviseOnToolName(entry.Name, replacement))
	}
}

func (in *agentInput) checkDeniedTool(entry settings.Rule) {
	kind, replacement := in.classifyEntry(entry, true)
	value := "deny " + entry.Name
	switch kind {
	case catalog.NearMiss:
		finding := in.Report(entry.Span, value,
			"%s is not a tool, so it removes nothing. Write `%s`.",
			display.Quote(entry.Name), replacement)
		addToolNameFix(finding, in.File.Disallowed, entry.Name, replacement)
	case catalog.Newer:
		in.ReportAs(rules.Warning, entry.Span, value,
			"%s is not a tool of Claude Code %s, so it removes nothing there.",
			display.Quote(entry.Name), in.release.Version)
	case catalog.Invented, catalog.Wrong:
		in.Report(entry.Span, value,
			"%s is not a tool, so it removes nothing. %s",
			display.Quote(entry.Name), adviseOnToolName(entry.Name, replacement))
	}
}

func checkSkillTools(in *skillInput) {
	in.checkSkillList(in.Skill.AllowedTools.Distinct, "pre-approves")
	in.checkSkillList(in.Skill.DisallowedTools.Distinct, "removes")
}

// checkSkillList reports only a list's first wrong name, because the others usually have the same cause.
func (in *skillInput) checkSkillList(entries []settings.Rule, verb string) {
	in.checkServerNames(entries, nil)
	for _, entry := range entries {
		if in.isInvalidToolName(entry) {
			_, replacement := in.release.Classify(entry.Name)
			in.ReportAs(rules.Warning, entry.Span, entry.Name,
				"%s is not a tool, so it %s nothing. %s",
				display.Quote(entry.Name), verb, adviseOnToolName(entry.Name, replacement))
			return
		}
	}
}

// isInvalidToolName reports whether a permission rule names something that no release has as a tool.
func (in *baseInput) isInvalidToolName(entry settings.Rule) bool {
	kind, _ := in.release.Classify(entry.Name)
	isWrong := kind == catalog.NearMiss || kind == catalog.Invented || kind == catalog.Wrong
	return isWrong && !strings.Contains(entry.Name, "*")
}

// checkServerNames finds entries for a server that the repository defines under a slightly different name.
func (in *markdownInput) checkServerNames(entries []settings.Rule, ownServers []settings.Server) {
	if !slices.ContainsFunc(entries, func(entry settings.Rule) bool { return catalog.IsMCP(entry.Tool) }) {
		return
	}
	seen := xslices.ToSetBy(entries, func(entry settings.Rule) string {
		return model.ToMCPServerPattern(entry.Pattern())
	})
	for _, entry := range entries {
		written := model.ToMCPServerPattern(entry.Pattern())
		defined := in.findDefinedServer(written, ownServers)
		// A list that has both spellings works with either server.
		if defined == "" || seen[defined] {
			continue
		}
		seen[defined] = true
		in.ReportAs(rules.Warning, entry.Span, written,
			"%s does not match the server that this repository defines, whose tools start with %s. Use that prefix.",
			display.Quote(entry.Name), display.Quote(strings.TrimSuffix(defined, "*")))
	}
}

// findDefinedServer returns the pattern of the server that a pattern such as mcp__db__* means, or "".
func (in *markdownInput) findDefinedServer(pattern string, ownServers []settings.Server) string {
	servers := in.serverPatterns.Get(in.Scope, func() map[string]string {
		byLowerCase := map[string]string{}
		for _, server := range in.Scope.MCPServers() {
			shortName := strings.TrimPrefix(server.Name, "plugin_"+in.Scope.Plugin+"_")
			byLowerCase[strings.ToLower(server.Pattern())] = server.Pattern()
			byLowerCase[strings.ToLower(settings.ToServerPattern(shortName))] = server.Pattern()
		}
		return byLowerCase
	})
	defined := servers[strings.ToLower(pattern)]
	for _, server := range ownServers {
		if server.Config != nil && strings.EqualFold(server.Pattern(), pattern) {
			defined = server.Pattern()
		}
	}
	return defined
}

// classifyEntry is the catalogue's verdict, with MCP names that can match nothing counted as wrong.
func (in *baseInput) classifyEntry(entry settings.Rule, denying bool) (catalog.NameKind, string) {
	kind, replacement := in.release.Classify(entry.Name)
	if kind == catalog.MCPName {
		if _, ok := toolset.ParseMCPPattern(entry, denying); !ok {
			return catalog.Wrong, ""
		}
	}
	return kind, replacement
}

func adviseOnToolName(name, replacement string) string {
	switch {
	case replacement != "":
		return "The tool for that is `" + replacement + "`."
	case strings.ContainsAny(name, ";，、\t\n\u3000|"):
		return "Separate tools with plain commas."
	case strings.ContainsAny(name, "()"):
		return "Check its parentheses."
	case strings.Contains(name, "*"):
		return "The only wildcards are a lone `*` and `mcp__server__*`."
	case catalog.IsMCP(name):
		return "In a server's name, write `_` for anything but letters, digits and hyphens."
	case strings.EqualFold(name, "delete") || strings.EqualFold(name, "remove"):
		return "Files are deleted through `Bash`."
	case strings.Trim(name, lowerAndDigits+"-_") == "":
		return "If it is an MCP server, write " + display.Quote("mcp__"+name) + "."
	}
	return "Remove it."
}
