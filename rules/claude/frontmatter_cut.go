package claude

import (
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/rules"
)

var frontmatterCut = &rules.Rule{
	ID:         "frontmatter-cut",
	Group:      rules.GroupLoading,
	Severities: []model.Severity{rules.Error},
	Summary:    "`---` inside the frontmatter ends it early, and fields are lost.",
	Explanation: "The frontmatter of an agent or a skill ends at the next three dashes anywhere: in a description, " +
		"in a block of text, even in a comment. The fields after them become part of the prompt. " +
		"An agent that loses `tools` in this way gets every tool.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
# --- access ---
tools: Read
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
# access
tools: Read
---
Review the change.`,
	Checks: []rules.Check{
		agentCheck(func(in *agentInput) { in.checkTruncation(!in.File.Tools.IsEffective()) }),
		skillCheck(func(in *skillInput) { in.checkTruncation(false) }),
	},
}

func (in *markdownInput) checkTruncation(inheritsAllTools bool) {
	ignoredKeys := in.listTruncatedKeys()
	if len(ignoredKeys) == 0 {
		return
	}
	effect := ""
	if inheritsAllTools && slices.Contains(ignoredKeys, "tools") {
		effect = ", so the agent gets every tool"
	}
	in.Report(in.getClosingFence(), strings.Join(ignoredKeys, " "),
		"This `---` ends the frontmatter, and Claude Code never sees %s%s. Remove the dashes.",
		display.QuoteAll(ignoredKeys, 5), effect)
}

func (in *markdownInput) getClosingFence() model.Span {
	return in.Source.Span(in.YAML.End, in.Body.Start)
}

// listTruncatedKeys returns the fields between the dashes that end the frontmatter and those that were meant to end it.
func (in *markdownInput) listTruncatedKeys() []string {
	if in.YAML.IsZero() {
		return nil
	}
	rest := in.Body.Text()
	if strings.HasSuffix(in.YAML.Text(), "\n") {
		// The dashes start a line, so only fields that follow at once can be meant for the frontmatter.
		_, rest, _ = strings.Cut(rest, "\n")
		rest = strings.TrimPrefix(strings.TrimPrefix(rest, "---\r\n"), "---\n")
		if in.parseKnownKey(rest) == "" {
			return nil
		}
	}
	intended, _, closed := strings.Cut(rest, "\n---")
	if !closed {
		return nil
	}
	var ignoredKeys []string
	for line := range strings.Lines(intended) {
		key := in.parseKnownKey(line)
		if key != "" && !slices.Contains(ignoredKeys, key) && in.Fields.Get(key) == nil {
			ignoredKeys = append(ignoredKeys, key)
		}
	}
	return ignoredKeys
}

// parseKnownKey returns the field that the text starts with, or "".
func (in *markdownInput) parseKnownKey(text string) string {
	const longestKey = 32
	key, _, found := strings.Cut(text[:min(len(text), longestKey)], ":")
	if !found || !slices.Contains(in.knownFields, key) {
		return ""
	}
	return key
}
