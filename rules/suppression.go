package rules

import (
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/source"
)

var suppression = &Rule{
	ID:         "suppression",
	Group:      GroupSafety,
	Severities: []model.Severity{Notice, Warning},
	Summary:    "An `agentgate-ignore` comment that does nothing.",
	Explanation: "A comment on a line of its own in the frontmatter of an agent or a skill, `# agentgate-ignore: " +
		"RULE reason`, suppresses that rule's findings in that file. A comment that matches no finding is a notice. " +
		"It is a warning if it has no reason, or names a rule that does not exist or cannot be suppressed " +
		"(`policy`, `secret`, `hidden-text`).",
	Bad: `---
name: reviewer
description: Use when a change needs review.
# agentgate-ignore: inherits-all it needs every tool
tools: Read
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
# agentgate-ignore: inherits-all it needs every tool
---
Review the change.`,
	Checks: []Check{suppressionCheck(checkSuppressionComments)},
}

const suppressionMarker = "agentgate-ignore"

var unsuppressibleRules = []string{"policy", "secret", "hidden-text", "suppression"}

func suppressFinding(finding *model.Finding, reason string) {
	const maxReasonLength = 200
	finding.Suppressed = display.Truncate(display.Sanitize(reason), maxReasonLength)
}

// checkSuppressionComments marks the findings that comments suppress, and reports the comments that do nothing.
func checkSuppressionComments(in *suppressionInput) {
	for _, comment := range in.listComments() {
		in.applyComment(comment)
	}
}

// listComments leaves out the lines that only look like comments, because they are part of a value.
func (in *suppressionInput) listComments() []model.Span {
	var comments []model.Span
	fields := in.Document.Fields.Entries()
	offset := in.Document.Frontmatter.Start
	commentCount := 0
	for line := range strings.Lines(in.Document.Frontmatter.Text()) {
		text := strings.TrimSpace(line)
		start := offset + strings.Index(line, text)
		offset += len(line)
		rest, isComment := strings.CutPrefix(text, "#")
		if !isComment || !strings.HasPrefix(strings.TrimSpace(rest), suppressionMarker) ||
			commentCount == MaxFindingsPerFile {
			continue
		}
		commentCount++
		inValue := slices.ContainsFunc(fields, func(field source.Field) bool {
			return field.Value.Is(source.String) && field.Value.Span.Start < start && start < field.Value.Span.End
		})
		if !inValue {
			comments = append(comments, in.Document.File.Span(start, start+len(text)))
		}
	}
	return comments
}

func (in *suppressionInput) applyComment(span model.Span) {
	_, rest, _ := strings.Cut(span.Text(), suppressionMarker)
	words := strings.Fields(strings.TrimLeft(rest, " \t:"))
	if len(words) == 0 {
		in.ReportAs(Warning, span, "", "This suppression names no rule. Write `# agentgate-ignore: RULE reason`.")
		return
	}
	id := strings.ToLower(strings.TrimRight(words[0], ":,"))
	reason := strings.Trim(strings.Join(words[1:], " "), " -–—:")
	switch {
	case !slices.Contains(in.RuleIDs, id):
		hint := ""
		if nearest, ok := display.FindNearest(id, in.RuleIDs); ok {
			hint = " Write `" + nearest + "`."
		}
		in.ReportAs(Warning, span, id, "%s is not a rule, so this suppresses nothing.%s", display.Quote(id), hint)
	case slices.Contains(unsuppressibleRules, id):
		in.ReportAs(Warning, span, id,
			"`%s` cannot be suppressed by a comment. Fix the finding, or ask for an exception in policy.",
			id)
	case reason == "":
		in.ReportAs(Warning, span, id, "This suppression has no reason, so it does not count. Say why after `%s`.", id)
	case !suppressAll(in.Findings, id, reason):
		in.Report(span, id, "Nothing here breaks `%s`. Remove the suppression.", id)
	}
}

// suppressAll reports whether the rule has any finding to suppress.
func suppressAll(findings []*model.Finding, rule, reason string) bool {
	found := false
	for _, finding := range findings {
		if finding.Rule == rule {
			suppressFinding(finding, reason)
			found = true
		}
	}
	return found
}
