// Package review turns a proposed change and a policy into findings, changes and a verdict.
package review

import (
	"slices"

	"agentgate/internal/approval"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/xslices"
)

// Verdict is the result of a review.
type Verdict string

// The verdicts. Incomplete means that no review could be made.
const (
	Pass          Verdict = "pass"
	NeedsApproval Verdict = "needs-approval"
	Fail          Verdict = "fail"
	Incomplete    Verdict = "incomplete"
)

// IsWorseThan reports whether v blocks more firmly than other.
func (v Verdict) IsWorseThan(other Verdict) bool {
	order := []Verdict{Pass, NeedsApproval, Fail, Incomplete}
	return slices.Index(order, v) > slices.Index(order, other)
}

// Review is the outcome for one change. Its JSON is stored, so fields may be added but not changed.
type Review struct {
	Verdict Verdict `json:"verdict"`
	// Cause says why an incomplete review could not be made.
	Cause    string           `json:"cause,omitempty"`
	Findings []*model.Finding `json:"findings"` // the new ones
	Changes  []model.Change   `json:"changes"`
	// Unreviewed holds the changed files that may grant grants and that agentgate does not judge.
	Unreviewed []Unreviewed `json:"unreviewed"`
	// SummaryNotes are shown in the check's summary and the terminal. They never cause a comment.
	SummaryNotes []string `json:"summaryNotes,omitempty"`

	Existing      []*model.Finding `json:"existingFindings"` // the most serious of those that the base had too
	ExistingCount int              `json:"existingCount"`
	Suppressed    []*model.Finding `json:"suppressed"`  // new, but set aside
	FixedCount    int              `json:"mendedCount"` // how many of the base's errors and warnings are gone

	approval.Status

	ClaudeVersion string   `json:"claudeVersion"`
	AgentCount    int      `json:"agents"` // at the head
	Policies      []string `json:"policies"`
	Warnings      []string `json:"warnings"` // about the review itself
	ReportOnly    bool     `json:"reportOnly,omitempty"`

	changeIndexes map[model.Subject]int // where each subject is in Changes, until they are sorted
}

// New returns a review that found nothing.
func New(p EffectivePolicy) *Review {
	return &Review{
		Verdict:       Pass,
		Findings:      []*model.Finding{},
		Changes:       []model.Change{},
		Unreviewed:    []Unreviewed{},
		Existing:      []*model.Finding{},
		Suppressed:    []*model.Finding{},
		Status:        approval.ComputeStatus(nil, p.Policy, nil),
		ClaudeVersion: p.ClaudeVersion,
		Policies:      p.Sources,
		Warnings:      p.Warnings,
		ReportOnly:    p.ReportOnly,
	}
}

// NewIncomplete returns the review for a change that could not be judged.
func NewIncomplete(cause string) *Review {
	r := New(EffectivePolicy{Policy: &policy.Policy{}})
	r.Verdict = Incomplete
	r.Cause = cause
	return r
}

// IsEmpty reports whether there is nothing to tell a reviewer.
func (r *Review) IsEmpty() bool {
	return r.Verdict == Pass && len(r.Changes)+len(r.Findings)+len(r.Suppressed)+len(r.Unreviewed) == 0
}

// CountFindings returns how many new findings have the level.
func (r *Review) CountFindings(severity model.Severity) int {
	return CountFindings(r.Findings, severity)
}

// CountFindings returns how many of the findings have the level.
func CountFindings(findings []*model.Finding, severity model.Severity) int {
	return xslices.Count(findings, func(f *model.Finding) bool { return f.Severity == severity })
}
