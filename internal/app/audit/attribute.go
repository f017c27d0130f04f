package audit

import (
	"slices"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/approval"
	"agentgate/internal/github"
	"agentgate/internal/review"
)

// classifyMerge returns the state of a merged pull request whose review had this verdict.
func classifyMerge(repo store.Repo, pull github.Pull, verdict review.Verdict) string {
	switch {
	case pull.GetTargetBranch() != repo.DefaultBranch:
		return store.SideBranch
	case verdict == review.Pass:
		return store.Merged
	}
	return store.Bypassed
}

func setMerge(entry *store.Entry, pull github.Pull) {
	entry.Number = pull.Number
	entry.OpenedBy = pull.User.Login
	entry.SourceBranches = deduplicateNames(append(entry.SourceBranches, pull.GetHeadBranch())...)
	entry.MergedBy = pull.MergedBy.Login
	if entry.MergedAt.IsZero() {
		entry.MergedAt = approval.ComputeLatestTime(pull.MergedAt, time.Now())
	}
}

// An approvalIndex holds what a review and its pull request's decisions say of each grant.
type approvalIndex struct {
	signatures map[string][]store.Signature // by grant id
	pending    map[string]bool
	decisions  []approval.Decision
}

func newApprovalIndex(r *review.Review, decisions []approval.Decision) approvalIndex {
	index := approvalIndex{signatures: map[string][]store.Signature{}, pending: map[string]bool{}, decisions: decisions}
	for _, given := range r.Approvals {
		shared := []store.Signature{{Kind: approval.Approve, By: given.By, At: given.At, Reason: given.Reason}}
		for _, id := range given.GrantIDs {
			if earlier, found := index.signatures[id]; found {
				index.signatures[id] = slices.Concat(earlier, shared)
			} else {
				index.signatures[id] = shared
			}
		}
	}
	for _, id := range r.Pending {
		index.pending[id] = true
	}
	return index
}

// applyToRows copies to each row the approvals that count for it, and the other decisions on it.
func (a approvalIndex) applyToRows(rows []store.LedgerRow) {
	for i := range rows {
		rows[i].Approvals = a.signatures[rows[i].GrantID]
		rows[i].Unapproved = a.pending[rows[i].GrantID]
	}
	setOtherDecisions(rows, a.decisions)
}

// setOtherDecisions lists on each row the approvals of it that do not count, and the withdrawals that followed any
// approval of it. The decisions are oldest first.
// It reports whether any row changed.
func setOtherDecisions(rows []store.LedgerRow, decisions []approval.Decision) (isModified bool) {
	isSame := func(a, b store.Signature) bool { return a.Kind == b.Kind && a.By == b.By && a.At.Equal(b.At) }
	for i := range rows {
		others := listOtherDecisions(&rows[i], decisions)
		isModified = isModified || !slices.EqualFunc(others, rows[i].OtherDecisions, isSame)
		rows[i].OtherDecisions = others
	}
	return isModified
}

func listOtherDecisions(row *store.LedgerRow, decisions []approval.Decision) []store.Signature {
	if !row.Unapproved && len(row.Approvals) == 0 {
		return nil // it needs no approval
	}
	var approvals []approval.Decision
	for _, d := range decisions {
		if d.Kind == approval.Approve && d.Covers[row.GrantID] {
			approvals = append(approvals, d)
		}
	}
	var others []store.Signature
	for _, d := range decisions {
		counts := func(s store.Signature) bool { return s.By == d.Login && s.At.Equal(d.At) }
		withdraws := func(a approval.Decision) bool { return a.IsWithdrawnBy([]approval.Decision{d}) }
		uncounted := d.Kind == approval.Approve && d.Covers[row.GrantID] && !slices.ContainsFunc(row.Approvals, counts)
		if uncounted || slices.ContainsFunc(approvals, withdraws) {
			others = append(others, store.Signature{Kind: d.Kind, By: d.Login, At: d.At, Reason: d.Reason})
		}
	}
	return others
}
