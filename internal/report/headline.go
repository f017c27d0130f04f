package report

import (
	"slices"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/review"
	"agentgate/internal/xslices"
)

const needsApproval = "Needs approval"

// FormatHeadline is the verdict in one line. It holds none of the repository's text.
func FormatHeadline(r *review.Review) string {
	line := describeVerdict(r)
	if count := len(r.Unreviewed); count > 0 {
		line += ", " + display.FormatCount(count, "file") + " not reviewed"
	}
	if r.ReportOnly && r.Verdict != review.Pass {
		return "Report only. " + line
	}
	return line
}

func describeVerdict(r *review.Review) string {
	state := r.IndexByGrant()
	pending := summarizeGrants(r, func(grant model.Grant) bool { return state.Pending[grant.ID] })
	errors := display.FormatCount(r.CountFindings(model.SeverityError), "error") + " to fix"
	switch r.Verdict {
	case review.Incomplete:
		return "The review could not be completed"
	case review.Fail:
		return joinNonEmpty(", and ", errors, pending)
	case review.NeedsApproval:
		return joinNonEmpty(": ", needsApproval, pending)
	}

	approved := summarizeGrants(r, func(grant model.Grant) bool { return len(state.ApprovedBy[grant.ID]) > 0 })
	if approved != "" {
		return "Approved: " + approved
	}
	allowed := summarizeGrants(r, func(grant model.Grant) bool { return grant.Risk != model.RiskRoutine })
	if allowed != "" {
		return "Allowed by policy: " + allowed
	}
	if r.IsEmpty() && len(r.Unreviewed) == 0 {
		return "No agent changes"
	}
	line := "No new grants"
	if slices.ContainsFunc(r.Changes, func(change model.Change) bool { return len(change.Grants) > 0 }) {
		line = "Only routine grants"
	}
	if warnings := r.CountFindings(model.SeverityWarning); warnings > 0 {
		line += ", " + display.FormatCount(warnings, "warning")
	}
	return line
}

// summarizeGrants summarizes the selected grants, such as "2 agents get new grants (high risk)". It is empty if none is
// selected.
func summarizeGrants(r *review.Review, isSelected func(model.Grant) bool) string {
	var grantees []Name
	var others []string
	highRisk := false
	for i := range r.Changes {
		change := &r.Changes[i]
		for _, grant := range change.Grants {
			if !isSelected(grant) {
				continue
			}
			switch {
			case change.Kind == model.KindPolicy:
				others = append(others, "policy is relaxed")
			case change.Kind == model.KindSource:
				others = append(others, "a source cannot be reviewed")
			case grant.Kind == model.GrantPolicy:
				others = append(others, "an error is suppressed")
			default:
				if len(grantees) == 0 || grantees[len(grantees)-1].Subject != change.Subject {
					grantees = append(grantees, Name{Subject: change.Subject, BuiltIn: change.BuiltIn})
				}
				highRisk = highRisk || grant.Risk == model.RiskHigh
			}
		}
	}
	others = xslices.Deduplicate(others)
	if len(grantees) == 0 {
		return display.JoinAnd(others)
	}
	gains := describeGrantees(xslices.Deduplicate(grantees))
	if highRisk {
		gains += " (high risk)"
	}
	return display.JoinAnd(append([]string{gains}, others...))
}

func describeGrantees(names []Name) string {
	// Built-in agents inherit the settings' grants, so they are named only if no other subject is.
	own := slices.DeleteFunc(slices.Clone(names), func(name Name) bool { return name.BuiltIn })
	if len(own) > 0 {
		names = own
	}
	if len(names) == 1 {
		return countSubjects(names) + " gets new grants"
	}
	return countSubjects(names) + " get new grants"
}

// countSubjects counts subjects by kind, as in "the main session and 2 agents". It holds none of the repository's text.
func countSubjects(names []Name) string {
	names = slices.SortedFunc(slices.Values(names), func(a, b Name) int { return a.Compare(b.Subject) })
	var counts []string
	for _, sameKind := range groupBy(names, Name.formatNoun) {
		if len(sameKind) == 1 && sameKind[0].Kind == model.KindSession {
			counts = append(counts, "the "+sameKind[0].formatNoun())
		} else {
			counts = append(counts, display.FormatCount(len(sameKind), sameKind[0].formatNoun()))
		}
	}
	return display.JoinAnd(counts)
}

// FormatBasis names the release and the policy that the review used, as a message.
func FormatBasis(r *review.Review) string {
	policies := "default policy"
	if len(r.Policies) > 0 {
		policies = "policy from " + display.QuoteAll(r.Policies, 2)
	}
	return "Claude Code " + r.ClaudeVersion + " · " + policies
}
