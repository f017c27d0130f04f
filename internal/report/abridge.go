package report

import (
	"fmt"
	"slices"

	"agentgate/internal/model"
	"agentgate/internal/review"
	"agentgate/internal/xslices"
)

const (
	// maxUnabridgedGrants is the number of grants up to which Abridge returns a review as it is.
	maxUnabridgedGrants = 20_000
	// maxRepeats is the number of subjects that an abridged review keeps for one grant.
	maxRepeats = 200
)

// Abridge returns r, or for a huge review a copy to show where space is limited. The copy leaves out each subject whose
// grants maxRepeats others have too, so it still has every distinct grant. A warning says so.
func Abridge(r *review.Review) *review.Review {
	grantCount := 0
	for i := range r.Changes {
		grantCount += len(r.Changes[i].Grants)
	}
	if grantCount <= maxUnabridgedGrants {
		return r
	}
	type grantKey struct {
		subjectKind    model.Kind
		label, summary string
		effect         model.Effect
		isPending      bool
	}
	isPending := make(map[string]bool, len(r.Pending))
	for _, id := range r.Pending {
		isPending[id] = true
	}
	abridged := *r
	abridged.Changes = nil
	repeats, isKept := map[grantKey]int{}, map[string]bool{}
	for i := range r.Changes {
		change := &r.Changes[i]
		isRare := len(change.Grants) == 0
		for j := range change.Grants {
			grant := &change.Grants[j]
			key := grantKey{change.Kind, grant.Label, grant.Summary, grant.Effect, isPending[grant.ID]}
			repeats[key]++
			isRare = isRare || repeats[key] <= maxRepeats
		}
		if isRare {
			abridged.Changes = append(abridged.Changes, *change)
			for j := range change.Grants {
				isKept[change.Grants[j].ID] = true
			}
		}
	}
	if len(abridged.Changes) == len(r.Changes) {
		return r
	}
	keepIDs := func(ids []string) []string { return xslices.Filter(ids, func(id string) bool { return isKept[id] }) }
	abridged.Pending = keepIDs(r.Pending)
	abridged.Approvals = slices.Clone(r.Approvals)
	for i := range abridged.Approvals {
		abridged.Approvals[i].GrantIDs = keepIDs(abridged.Approvals[i].GrantIDs)
	}
	const format = "Only %d of the %d changed subjects are counted below. The others get grants that are listed too, " +
		"and an approval covers them all."
	abridged.Warnings = append([]string{fmt.Sprintf(format, len(abridged.Changes), len(r.Changes))}, r.Warnings...)
	return &abridged
}
