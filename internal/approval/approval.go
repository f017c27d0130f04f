// Package approval decides which grants await approval, who may approve them, and when an approval is invalidated.
// It does no I/O: its input comes from the App's database or, in the Action, from a pull request's comments.
package approval

import (
	"slices"
	"time"

	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/xslices"
)

// maxInvalidationCauses is the maximum length of Invalidation.Causes.
const maxInvalidationCauses = 5

// Approval is an approving decision that has not been withdrawn, compared with the current version of its pull request.
type Approval struct {
	Decision
	// Shown holds every grant of the approved review, whether or not the approver could accept it.
	Shown IDs
	// Excess holds the excess grants that the base branch does not account for, and Extensions those of the others that
	// extend an approved grant.
	Excess     []ExcessGrant
	Extensions []Extension
	// Unverifiable is set if the approved version can no longer be read.
	Unverifiable bool

	// unseen holds the grants that the other entries of a merge group add. It is nil outside a merge group.
	unseen IDs
}

// Status is the approval state of a review's grants. Its JSON is part of a stored review.
type Status struct {
	// Pending holds the ids of the grants that await approval, and Approvers the groups that must give it.
	Pending     []string       `json:"pending"`
	Approvers   [][]string     `json:"approvers,omitempty"`
	Approvals   []Record       `json:"approvals"`
	Invalidated []Invalidation `json:"lapsedApprovals,omitempty"`
}

// Record is an approval that counts in a review.
type Record struct {
	By       string    `json:"by"`
	Via      string    `json:"via"`
	At       time.Time `json:"at"`
	Reason   string    `json:"reason,omitempty"`
	GrantIDs []string  `json:"widenings"` // the ids of the grants that it counts for
}

// Invalidation is an approval that no longer counts, for grants that are pending again.
type Invalidation struct {
	By       string   `json:"by"`
	GrantIDs []string `json:"widenings"`
	// Causes describes how the change exceeds the approved version. It is empty if the two cannot be compared.
	Causes []string `json:"because"`
}

// ComputeStatus returns the approval status of a review's changes. approvals must be ordered oldest first.
func ComputeStatus(changes []model.Change, p *policy.Policy, approvals []Approval) Status {
	required := listSubjectGrants(changes, p)
	requiredIDs := IDs{} // needed only to judge excess grants
	if slices.ContainsFunc(approvals, func(a Approval) bool { return len(a.Excess)+len(a.Extensions) > 0 }) {
		for _, grant := range required {
			requiredIDs[grant.ID] = true
		}
	}
	var valid, invalidated []Approval
	for _, a := range approvals {
		if a.Unverifiable || len(a.listInvalidatingGrants(requiredIDs, approvals)) > 0 {
			invalidated = append(invalidated, a)
		} else {
			valid = append(valid, a)
		}
	}

	status := matchApprovals(required, p, valid)
	if len(status.Pending) == 0 {
		if unseen := findUnreviewedCombination(valid); len(unseen) > 0 {
			status = matchApprovals(required, p, excludeGrants(valid, unseen))
		}
	}
	for _, a := range invalidated {
		status.addInvalidation(a, a.listInvalidatingGrants(requiredIDs, approvals))
	}
	return status
}

// listInvalidatingGrants returns the excess grants that invalidate an approval. One that the review shows as a new grant
// does not, because it requires an approval of its own. The others remove a limit that the approver saw, such as a
// sandbox that the same pull request had added, so no grant of the review represents them.
func (a *Approval) listInvalidatingGrants(required IDs, approvals []Approval) []ExcessGrant {
	invalidating := xslices.Filter(a.Excess, func(excess ExcessGrant) bool {
		return !required[excess.ID] || a.Shown[excess.ID]
	})
	for _, extension := range a.Extensions {
		if !required[extension.ID] || !slices.ContainsFunc(approvals, extension.isApprovedBy) {
			invalidating = append(invalidating, extension.ExcessGrant)
		}
	}
	return invalidating
}

// findUnreviewedCombination prevents approvals of different commits from combining into a change that no approver saw.
// If the head exceeds every approved commit, it returns the excess grants of the newest approval.
func findUnreviewedCombination(approvals []Approval) IDs {
	unseen := IDs{}
	if len(approvals) == 0 || slices.ContainsFunc(approvals, func(a Approval) bool { return len(a.Excess) == 0 }) {
		return unseen
	}
	for _, excess := range approvals[len(approvals)-1].Excess {
		unseen[excess.ID] = true
	}
	return unseen
}

// excludeGrants returns copies of the approvals that do not cover those grants.
func excludeGrants(approvals []Approval, ids IDs) []Approval {
	approvals = slices.Clone(approvals)
	for i := range approvals {
		covers := IDs{}
		for id := range approvals[i].Covers {
			if !ids[id] {
				covers[id] = true
			}
		}
		approvals[i].Covers = covers
	}
	return approvals
}

// matchApprovals matches grants with approvals. A grant needs one approval, or one from each group that policy names for it.
func matchApprovals(required []subjectGrant, p *policy.Policy, approvals []Approval) Status {
	status := Status{Pending: []string{}, Approvals: []Record{}}
	countsFor := make([][]string, len(approvals))
	for _, grant := range required {
		groups := p.FindApproverGroups(*grant.Grant)
		waiting := slices.Clone(groups)
		approved := false
		for i, a := range approvals {
			approver := approverIdentity{login: a.Login, teams: a.Teams}
			if a.Covers[grant.ID] && approver.mayApprove(groups) {
				approved = true
				waiting = slices.DeleteFunc(waiting, approver.isMemberOf)
				countsFor[i] = append(countsFor[i], grant.ID)
			}
		}
		if !approved || len(waiting) > 0 {
			status.Pending = append(status.Pending, grant.ID)
		}
		for _, group := range waiting {
			status.addApprovers(group.From)
		}
	}
	for i, a := range approvals {
		if len(countsFor[i]) > 0 {
			record := Record{By: a.Login, Via: a.Via, At: a.At, Reason: a.Reason, GrantIDs: countsFor[i]}
			status.Approvals = append(status.Approvals, record)
		}
	}
	return status
}

func (s *Status) addApprovers(group []string) {
	if !slices.ContainsFunc(s.Approvers, func(existing []string) bool { return slices.Equal(existing, group) }) {
		s.Approvers = append(s.Approvers, group)
	}
}

// addInvalidation records an invalidated approval, unless none of the grants that it covered is pending.
func (s *Status) addInvalidation(a Approval, causes []ExcessGrant) {
	invalidation := Invalidation{By: a.Login, Causes: []string{}}
	for _, id := range s.Pending {
		if a.Covers[id] {
			invalidation.GrantIDs = append(invalidation.GrantIDs, id)
		}
	}
	if len(invalidation.GrantIDs) == 0 {
		return
	}
	for _, excess := range causes[:min(len(causes), maxInvalidationCauses)] {
		invalidation.Causes = append(invalidation.Causes, excess.Message)
	}
	s.Invalidated = append(s.Invalidated, invalidation)
}

// State is a Status indexed by grant id.
type State struct {
	Pending    map[string]bool
	ApprovedBy map[string][]string
}

// IndexByGrant indexes the status by grant id.
func (s *Status) IndexByGrant() State {
	active := State{Pending: make(map[string]bool, len(s.Pending)), ApprovedBy: map[string][]string{}}
	for _, id := range s.Pending {
		active.Pending[id] = true
	}
	for _, record := range s.Approvals {
		shared := []string{record.By}
		for _, id := range record.GrantIDs {
			if earlier, found := active.ApprovedBy[id]; !found {
				active.ApprovedBy[id] = shared
			} else if !slices.Contains(earlier, record.By) {
				active.ApprovedBy[id] = slices.Concat(earlier, shared)
			}
		}
	}
	return active
}

// Summarize returns whether any of the grants is pending, and who approved any of them.
func (s State) Summarize(grants []model.Grant) (pending bool, approvedBy []string) {
	for _, grant := range grants {
		pending = pending || s.Pending[grant.ID]
		approvedBy = append(approvedBy, s.ApprovedBy[grant.ID]...)
	}
	return pending, xslices.SortUnique(approvedBy)
}
