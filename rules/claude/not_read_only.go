package claude

import (
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/rules"
)

var notReadOnly = &rules.Rule{
	ID:         "not-read-only",
	Group:      rules.GroupTools,
	Severities: []model.Severity{rules.Error, rules.Warning},
	Summary:    "An agent or a skill that is meant to be read-only can write.",
	Explanation: "The agent says that it is read-only, or denies Write and Edit. Yet it can write with what it " +
		"inherits (Bash, NotebookEdit, Agent) or with what `memory` adds. It is a warning where the agent lists " +
		"Bash or a writing tool itself, unless a working `PreToolUse` hook guards that tool. It is also a warning " +
		"where a preloaded skill runs a command that can write, and where a read-only skill relies on " +
		"`allowed-tools`, which limits nothing.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
disallowedTools: Write, Edit
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read, Grep, Glob
---
Review the change.`,
	Keywords: readOnlyClaims.listKeywords(),
	Checks:   []rules.Check{agentCheck(checkReadOnlyAgent), skillCheck(checkReadOnlySkill)},
}

var writeTools = []string{"Write", "Edit", "NotebookEdit", "Bash", "PowerShell"}

func checkReadOnlyAgent(in *agentInput) {
	intent := in.getReadOnlyIntent()
	if intent.IsZero() || in.hasIgnoredToolsKey() {
		return
	}
	implicit := in.listUnguardedWriteTools(toolset.Inherited, toolset.FromMemory)
	listed := in.listUnguardedWriteTools(toolset.Listed)
	switch {
	case len(implicit) > 0 && in.File.Tools.IsEffective():
		in.Report(in.File.GetKeySpan("memory"), "memory",
			"This agent is meant to be read-only (line %d), but `memory` adds %s, for any file. "+
				"Remove `memory`, or deny them in `disallowedTools`.",
			intent.Location().Line, display.QuoteAll(implicit, 5))
	case len(implicit) > 0:
		if in.Agent.HasTool("Agent") {
			implicit = append(implicit, "Agent")
		}
		finding := in.Report(intent, "inherited",
			"This agent is meant to be read-only, but it inherits %s, and each can write. "+
				"List what it needs: `tools: Read, Grep, Glob`.",
			display.QuoteAll(implicit, 6))
		addFix(finding, "list the reading tools", in.buildReadOnlyToolsEdit()...)
	case len(listed) > 0:
		in.ReportAs(rules.Warning, in.Agent.ExplainTool(listed[0]).Span, strings.Join(listed, " "),
			"This agent is meant to be read-only (line %d), but can write with %s. "+
				"Remove that, or guard it with a `PreToolUse` hook.",
			intent.Location().Line, display.QuoteAll(listed, 5))
	default:
		in.checkPreloadedCommands(intent)
	}
}

func (in *agentInput) checkPreloadedCommands(intent model.Span) {
	for _, command := range in.Agent.Commands {
		if command.Effect() != model.EffectOnlyReads {
			in.ReportAs(rules.Warning, command.PreloadedAt, "skill "+command.Skill.Name,
				"This agent is meant to be read-only (line %d), but this skill runs %s whenever the agent starts. "+
					"Do not preload it.",
				intent.Location().Line, display.Quote(command.Line()))
			return
		}
	}
}

func checkReadOnlySkill(in *skillInput) {
	allowed := in.Skill.AllowedTools
	// A skill that pre-approves a writing tool does not take its list for a limit.
	approvesWriting := containsTool(allowed.Entries, "Write") || containsTool(allowed.Entries, "Edit")
	if len(allowed.Entries) == 0 || approvesWriting || containsTool(in.Skill.DisallowedTools.Entries, "Edit") {
		return
	}
	claim := in.findReadOnlyClaim()
	if claim.IsZero() {
		return
	}
	runner := in.Scope.FindSkillRunner(in.Skill)
	if runner.Capabilities.Has(model.CapabilityWrite) && !runner.IsToolGuarded("Edit") {
		in.ReportAs(rules.Warning, allowed.Key, "allowed-tools",
			"This skill is meant to be read-only (line %d), but `allowed-tools` only skips prompts: Claude can still "+
				"write. Add `disallowed-tools: Write, Edit`.",
			claim.Location().Line)
	}
}

// listUnguardedWriteTools returns the writing tools that the agent has for one of those reasons, unless a hook guards
// them.
func (in *agentInput) listUnguardedWriteTools(reasons ...toolset.ReasonKind) []string {
	var tools []string
	for _, tool := range writeTools {
		if !in.Agent.HasTool(tool) {
			continue
		}
		reason := in.Agent.ExplainTool(tool).Kind
		// PowerShell exists on few machines, so it is not worth blocking a merge by itself.
		isOnlyPowerShell := tool == "PowerShell" && reason == toolset.Inherited && !in.Agent.HasTool("Bash")
		if slices.Contains(reasons, reason) && !isOnlyPowerShell && !in.Agent.IsToolGuarded(tool) {
			tools = append(tools, tool)
		}
	}
	return tools
}

// buildReadOnlyToolsEdit returns the edit that turns an agent's denylist into a list of the reading tools, if there is
// one.
func (in *agentInput) buildReadOnlyToolsEdit() []model.TextEdit {
	reading := slices.DeleteFunc(
		[]string{"Read", "Grep", "Glob"},
		func(tool string) bool { return !in.Agent.HasTool(tool) },
	)
	denylist := in.File.Disallowed
	if !in.File.Tools.Key.IsZero() || !denylist.IsEffective() || len(reading) == 0 {
		return nil
	}
	allowlist := "tools: " + strings.Join(reading, ", ")
	start, end := denylist.Key.Start, denylist.Value.Span.End
	needsDenylist := in.File.Memory != "" || len(in.File.Servers) > 0
	if needsDenylist || end < start || strings.Contains(in.Source.Text[start:end], "#") {
		// Keep the denylist, and any comments in it.
		return []model.TextEdit{{Start: start, End: start, Text: allowlist + in.Source.Newline()}}
	}
	return []model.TextEdit{{Start: start, End: end, Text: allowlist}}
}

// getReadOnlyIntent returns where the agent's file shows that it should not write, or the zero Span.
func (in *agentInput) getReadOnlyIntent() model.Span {
	if in.readOnlyIntent == nil {
		in.readOnlyIntent = new(in.findReadOnlyIntent())
	}
	return *in.readOnlyIntent
}

func (in *agentInput) findReadOnlyIntent() model.Span {
	if containsTool(in.listDeniedEntries(), "Write") && containsTool(in.listDeniedEntries(), "Edit") {
		return in.File.Disallowed.Key
	}
	if !in.Agent.Capabilities.Has(model.CapabilityWrite | model.CapabilityShell) {
		return model.Span{}
	}
	for _, field := range in.listUnknownFields() {
		if field.Value.IsBool(true) && display.NormalizeKey(field.Key) == "readonly" {
			return field.Span
		}
	}
	return in.findReadOnlyClaim()
}

// findReadOnlyClaim returns where the text says that all of its work is read-only, or the zero Span.
func (in *markdownInput) findReadOnlyClaim() model.Span {
	for claim := range in.findPhrases(readOnlyClaims) {
		if !in.isInBody(claim) || !phaseHeadingPattern().MatchString(in.getProse().FindHeading(claim.Start)) {
			return claim
		}
	}
	return model.Span{}
}
