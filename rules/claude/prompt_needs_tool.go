package claude

import (
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/rules"
)

var promptNeedsTool = &rules.Rule{
	ID:         "prompt-needs-tool",
	Group:      rules.GroupTools,
	Severities: []model.Severity{rules.Warning},
	Summary:    "The prompt says to use a tool that the agent lacks.",
	Explanation: "The prompt names a built-in tool, an MCP tool or a skill to use, and the agent does not have it. " +
		"The agent will improvise or give up. A skill needs the `Skill` tool, or an entry under `skills`. " +
		"In a workflow, the prompt says to run a command that no rule allows.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
tools: Read
---
Use the WebFetch tool to read the changelog.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read, WebFetch
---
Use the WebFetch tool to read the changelog.`,
	Keywords: slices.Concat(toolWords, skillWords, toolNameKeywords),
	Checks:   []rules.Check{agentCheck(checkPromptTools), jobCheck(checkPromptCommands)},
}

var (
	// These follow the name of a tool or a skill.
	toolWords  = []string{" tool", "도구", "ツール"}
	skillWords = []string{" skill", "스킬", "スキル"}
	// These end inside a tool's name.
	toolNameKeywords = []string{
		"mcp__",
		"webfetch",
		"websearch",
		"notebookedit",
		"askuserq",
		"use bash",
		"use `bash",
		"use `write",
		"use `edit",
	}
)

func checkPromptTools(in *agentInput) {
	if !in.Agent.Foreground.Launches {
		return
	}
	var reported []string
	for keyword := range in.FilterKeywords(in.Source, in.keywords) {
		if !in.isInBody(keyword) || len(reported) == rules.MaxFindingsPerFile {
			continue
		}
		name, advice := in.findMissingName(keyword)
		if advice == "" || slices.Contains(reported, name.Text()) || !in.isInstructedToUse(name) {
			continue
		}
		reported = append(reported, name.Text())
		in.Report(name, name.Text(),
			"The prompt says to use %s, which this agent does not have. %s",
			display.Quote(name.Text()), advice)
	}
}

// findMissingName returns the name that keyword belongs to, and advice if the agent does not have that tool or skill.
func (in *agentInput) findMissingName(keyword model.Span) (name model.Span, advice string) {
	isKeyword := func(word string) bool { return strings.EqualFold(word, keyword.Text()) }
	switch {
	case slices.ContainsFunc(skillWords, isKeyword):
		name = findIdentifierBefore(keyword)
		isPlural := strings.HasPrefix(in.Source.Text[keyword.End:], "s")
		if isPlural || !in.isSkillMissing(name) {
			return name, ""
		}
		return name, "Add `Skill` to `tools`, or preload it under `skills`."
	case slices.ContainsFunc(toolWords, isKeyword):
		name = findIdentifierBefore(keyword)
	default:
		name = findIdentifierAt(in.Source, keyword.End-1)
	}
	return name, in.adviseOnMissingTool(name.Text())
}

func (in *agentInput) isSkillMissing(name model.Span) bool {
	before := in.Source.Text[:name.Start]
	looksLikeName := strings.HasSuffix(before, "`") || strings.HasSuffix(before, "/") ||
		strings.ContainsAny(name.Text(), "-:")
	isPreloaded := slices.ContainsFunc(in.File.Skills, func(skill settings.Rule) bool {
		return strings.HasSuffix(skill.Text, name.Text())
	})
	return looksLikeName && !isPreloaded && !in.Agent.HasTool("Skill")
}

func (in *agentInput) adviseOnMissingTool(name string) string {
	tool := catalog.ResolveAlias(name)
	_, isBuiltIn := in.release.LookupTool(tool)
	isMCP := catalog.IsMCP(tool) && tool != "mcp__"
	if !isBuiltIn && !isMCP || in.Agent.HasTool(tool) {
		return ""
	}
	pattern := settings.ParseRule(name, model.Span{}).Pattern()
	isGranted := in.Agent.HasTool(pattern) || isMCP && in.Agent.HasTool(tool+"*")
	// Bash does the searching in native builds.
	searchesWithBash := (tool == "Grep" || tool == "Glob") && in.Agent.HasTool("Bash")
	// Other rules explain why a listed tool is missing.
	isListed := slices.ContainsFunc(in.listToolEntries(), func(entry settings.Rule) bool {
		return strings.EqualFold(entry.Tool, tool)
	})
	switch {
	case isGranted || searchesWithBash || isListed:
		return ""
	case in.Agent.ExplainTool(tool).Kind != toolset.MainAgentOnly:
		return "Grant it, or reword the prompt."
	case in.isIntendedAsMain():
		return ""
	}
	return "No subagent gets it, so reword the prompt."
}

// findIdentifierBefore returns the name that precedes keyword, perhaps in backticks or in bold.
func findIdentifierBefore(keyword model.Span) model.Span {
	const mostMarkup = 4
	from := max(keyword.Start-mostMarkup, 0)
	end := from + len(strings.TrimRight(keyword.File.Text[from:keyword.Start], " `*"))
	return findIdentifierAt(keyword.File, max(end-1, 0))
}

// findIdentifierAt returns the name that the byte at that offset is part of. The span is empty if there is none.
func findIdentifierAt(file *model.File, offset int) model.Span {
	const longest = 128
	start := offset + 1
	for start > 0 && offset-start < longest && isIdentifierByte(file.Text[start-1]) {
		start--
	}
	end := offset + 1
	for start < end && end < len(file.Text) && end-offset < longest && isIdentifierByte(file.Text[end]) {
		end++
	}
	return file.Span(start, end)
}

func isIdentifierByte(char byte) bool {
	return char == '_' || char == '-' || char >= '0' && char <= '9' || char >= 'a' && char <= 'z' ||
		char >= 'A' && char <= 'Z'
}

func (in *agentInput) isInstructedToUse(name model.Span) bool {
	start, end, ok := in.getProse().FindSentence(name.Start)
	if !ok || end < name.End {
		return false
	}
	text := in.Source.Text
	isInstruction := usePrefixPattern().MatchString(text[start:name.Start]) ||
		useSuffixPattern().MatchString(text[name.End:end])
	return isInstruction && !nonInstructionPattern().MatchString(text[start:end])
}
