package rules

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/provider"
)

// PolicyRule reports violations of `forbid` entries, for every provider.
var PolicyRule = &Rule{
	ID:         model.PolicyRuleID,
	Group:      GroupSafety,
	Severities: []model.Severity{Error},
	Summary:    "A grant that policy forbids, or a policy file that does not parse.",
	Explanation: "The organisation's or the repository's policy forbids something that an agent, a session, a " +
		"skill, a plugin or a workflow has: a tool, capability, permission mode, model, MCP server or plugin, or a " +
		"call that runs without a prompt. What an agent inherits, or reaches by starting other agents, counts. " +
		"Only an exception in policy can suppress this.",
	Bad: `-- .github/agentgate.yml --
forbid:
  - agents: ["*reviewer"]
    capabilities: [shell]
    reason: Reviewers only read.
-- .claude/agents/reviewer.md --
---
name: reviewer
description: Use when a change needs review.
tools: Read, Bash
---
Review the change.`,
	Good: `-- .github/agentgate.yml --
forbid:
  - agents: ["*reviewer"]
    capabilities: [shell]
    reason: Reviewers only read.
-- .claude/agents/reviewer.md --
---
name: reviewer
description: Use when a change needs review.
tools: Read, Grep
---
Review the change.`,
	Checks: []Check{subjectCheck(checkForbidEntries)},
}

// NewInvalidPolicyFindings returns a finding for each error of a policy file that does not parse.
func NewInvalidPolicyFindings(invalid policy.InvalidError) []*model.Finding {
	reporter := Reporter{
		Subject: model.Subject{Kind: model.KindPolicy, Name: invalid[0].Span.File.Path, Scope: "."},
		rule:    PolicyRule,
	}
	for i, problem := range invalid {
		reporter.Report(problem.Span, strconv.Itoa(i), "This policy file is invalid: %s", problem.Cause)
	}
	return reporter.takeFindings()
}

func checkForbidEntries(in *subjectInput) {
	for _, entry := range in.run.Policy.Forbid {
		for _, item := range entry.Items {
			if IsInScope(in.View, entry, item) {
				in.run.ReportViolations(&in.Reporter, in.View, entry, item)
			}
		}
	}
}

// ReportViolations reports subject's violations of one item of entry, and returns whether it has any.
func (r *Run) ReportViolations(
	reporter *Reporter, subject provider.Subject, entry policy.ForbidEntry, item policy.ForbidItem,
) bool {
	violations := r.FindViolations(subject, item)
	for _, violation := range violations {
		if r.IsReportedForSession(subject, entry, item, violation) {
			continue
		}
		span := subject.LocateInTree(violation.Span)
		sentences := []string{
			describeViolation(subject, item, span),
			subject.GetPlacement().Condition,
			violation.Explanation,
		}
		if entry.Reason != "" {
			sentences = append(sentences, "Its reason: "+display.Quote(entry.Reason))
		}
		message := strings.Join(slices.DeleteFunc(sentences, func(sentence string) bool { return sentence == "" }), " ")
		finding := reporter.Report(span, model.Digest(string(item.Key), item.Value, violation.Key), "%s", message)
		finding.Subject = subject.ID()
	}
	return len(violations) > 0
}

// describeViolation returns the first sentence of the finding at span.
func describeViolation(subject provider.Subject, item policy.ForbidItem, span model.Span) string {
	id := subject.ID()
	noun := "this " + string(id.Kind)
	switch {
	case id.Kind == model.KindSession && id.Provider == model.ProviderClaude:
		noun = "the main session"
	case id.Kind == model.KindSession:
		noun = "the " + id.Provider.GetProductName() + " session"
	case span.File != subject.Span().File:
		noun = "the " + string(id.Kind) + " " + display.Quote(id.Name)
	}
	if item.Key == policy.ForbidWithoutPrompt {
		return fmt.Sprintf("Policy does not let %s run %s.", noun, item)
	}
	return fmt.Sprintf("Policy forbids %s to %s.", item, noun)
}
