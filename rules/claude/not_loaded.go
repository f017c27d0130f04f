package claude

import (
	"path"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/frontmatter"
	"agentgate/rules"
)

var notLoaded = &rules.Rule{
	ID:         "not-loaded",
	Group:      rules.GroupLoading,
	Severities: []model.Severity{rules.Error, rules.Warning},
	Summary:    "A file meant as an agent or a skill that is not loaded.",
	Explanation: "Claude Code silently skips an agent that it cannot read. The message names the cause: no " +
		"frontmatter on the first line, YAML that cannot be repaired, a missing or invalid `name` or `description`, " +
		"malformed `PreToolUse` hooks, the wrong encoding or file extension, or a size over 1 MiB. A README or " +
		"notes beside the agents are left alone. For a skill it is a warning: the file is not exactly " +
		"`skills/NAME/SKILL.md`, or its frontmatter is ignored. " +
		"These cases are Claude Code's; [Providers](providers.md) lists those of the other agents.",
	Bad: `---
name: reviewer
tools: Read
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read
---
Review the change.`,
	Checks: []rules.Check{agentFileCheck(checkAgentLoads), skillFileCheck(checkSkillLoads)},
}

func checkAgentLoads(in *agentFileInput) {
	problem := in.File.Skip
	if problem == nil || !in.File.IsIntendedAsAgent() {
		return
	}
	if in.File.Unreadable {
		in.reportUnreadable(problem)
		return
	}
	span := problem.Span
	cause := problem.Cause
	if problem.Code == frontmatter.NoFrontmatter &&
		!strings.Contains(in.Source.Text[:min(len(in.Source.Text), 400)], "name") {
		cause = "it has no frontmatter; start it with a `name` and a `description` between two `---` lines"
	} else if len(
		in.listTruncatedKeys(),
	) > 0 {
		span = in.getClosingFence()
		cause = "this `---` ends the frontmatter early, and then " + cause
	}
	// The same file may load by another path, such as a plugin's.
	linkClause := ""
	if in.File.FoundAt != in.Source.Path {
		linkClause = " where " + display.Quote(in.File.FoundAt) + " links to it"
	}
	finding := in.Report(span, string(problem.Code), "Claude Code skips this file%s: %s.", linkClause, cause)
	if problem.Code == frontmatter.InvalidYAML {
		addFix(finding, quoteValueTitle, in.quoteInvalidValues()...)
	}
}

func checkSkillLoads(in *skillFileInput) {
	skip, broken := in.Skill.Skip, in.Skill.Broken
	switch {
	case skip == nil && in.Skill.Unreadable:
		in.reportUnreadable(broken)
	case skip != nil && in.isIntendedAsSkill():
		in.ReportAs(rules.Warning, skip.Span, string(skip.Code), "Claude Code skips this file: %s.", skip.Cause)
	case skip == nil && broken != nil && in.hasIntendedFields() && len(in.listTruncatedKeys()) == 0:
		in.ReportAs(rules.Warning, broken.Span, string(broken.Code),
			"Claude Code loads this skill without any of its fields, because %s.",
			broken.Cause)
	}
}

func (in *markdownInput) reportUnreadable(problem *model.Problem) {
	in.Report(problem.Span, "unreadable",
		"agentgate cannot read this file, so it may grant anything: %s. Simplify its frontmatter.",
		problem.Cause)
}

func (in *skillFileInput) isIntendedAsSkill() bool {
	return strings.EqualFold(path.Base(in.Skill.FoundAt), "SKILL.md") ||
		!discovery.IsDocumentation(in.Skill.FoundAt) && in.hasIntendedFields()
}

func (in *skillFileInput) hasIntendedFields() bool {
	keys := discovery.ListIntendedKeys(in.Source, in.Frontmatter)
	return keys["allowed-tools"] || keys["description"] && !keys["title"]
}
