package approval

import (
	"slices"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/xslices"
)

// Comparison holds the differences between the approved version of a pull request and its current version.
type Comparison struct {
	// Merged leads from the result of merging the approved version, into the base that its approver saw, to the result of
	// merging the current version.
	Merged []model.Change
	// Base leads from the base that the approver saw to the current one. It is empty if the base is another branch.
	Base []model.Change
	// Current leads from the current base to the result of merging the current version.
	Current []model.Change
}

// ExcessGrant is a grant that merging gives now, and would not have given when the approval was made.
type ExcessGrant struct {
	ID      string
	Message string
}

// Extension is an excess grant from the base branch, or from another entry of a merge group, that makes approved grants
// cover more calls.
type Extension struct {
	ExcessGrant
	ExtendedIDs []string
}

// ApplyComparison records how the pull request exceeds its approved version. a.Shown must be set.
// A grant that comes from the base counts only if it extends an approved one.
func (a *Approval) ApplyComparison(p *policy.Policy, comparison Comparison) {
	fromBase := map[string]model.Grant{}
	for _, change := range comparison.Base {
		for _, grant := range change.Grants {
			fromBase[grant.ID] = grant
		}
	}
	approved := a.filterShown(listSubjectGrants(comparison.Current, p))
	for _, grant := range listSubjectGrants(comparison.Merged, p) {
		onBase, isFromBase := fromBase[grant.ID]
		switch {
		case !isFromBase:
			a.Excess = append(a.Excess, grant.toExcessGrant())
		case grant.Effect.Rank() > onBase.Effect.Rank() || grant.Example != "" && onBase.Example == "":
			// The provider's evaluator found that the grant allows more with this pull request than without it.
			a.Extensions = append(a.Extensions, Extension{ExcessGrant: grant.toExcessGrant()})
		default:
			a.addExtension(grant, approved)
		}
	}
}

// GroupComparison holds the differences between a pull request and a merge group that contains it.
type GroupComparison struct {
	// Member leads from the pull request's base to the result of merging it alone.
	Member []model.Change
	// Others leads from that result to the merge group.
	Others []model.Change
	// Shown holds the grants of the group's review, each of which needs an approval of its own.
	Shown IDs
}

// CarryIntoGroup returns copies of a pull request's approvals that record what the group's other entries add to it.
func CarryIntoGroup(p *policy.Policy, approvals []Approval, comparison GroupComparison) []Approval {
	memberGrants := listSubjectGrants(comparison.Member, p)
	otherGrants := listSubjectGrants(comparison.Others, p)
	carried := slices.Clone(approvals)
	for i := range carried {
		a := &carried[i]
		a.Excess = slices.Clone(a.Excess)
		a.Extensions = slices.Clone(a.Extensions)
		a.unseen = IDs{}
		approved := a.filterShown(memberGrants)
		for _, grant := range otherGrants {
			a.unseen[grant.ID] = true
			if comparison.Shown[grant.ID] {
				a.addExtension(grant, approved)
			} else {
				a.Excess = append(a.Excess, grant.toExcessGrant())
			}
		}
	}
	return carried
}

// ListExcessGrants returns every grant by which the current version exceeds the approved one.
func (a *Approval) ListExcessGrants() []ExcessGrant {
	all := slices.Clone(a.Excess)
	for _, extension := range a.Extensions {
		all = append(all, extension.ExcessGrant)
	}
	return all
}

// DescribeGrant returns a sentence that names a grant and its subject, without a full stop.
func DescribeGrant(subject model.Subject, grant model.Grant) string {
	return string(subject.Kind) + " " + display.Quote(subject.Name) + " " + grant.Summary
}

func (a *Approval) addExtension(grant subjectGrant, approved []subjectGrant) {
	extension := Extension{ExcessGrant: grant.toExcessGrant()}
	for _, other := range approved {
		if grant.extends(other) {
			extension.ExtendedIDs = append(extension.ExtendedIDs, other.ID)
		}
	}
	if len(extension.ExtendedIDs) > 0 {
		a.Extensions = append(a.Extensions, extension)
	}
}

// isApprovedBy reports whether another entry's approver accepted the extension while seeing the grants that it extends,
// as the approver of a stack's upper layer does.
func (e Extension) isApprovedBy(other Approval) bool {
	isUnseen := func(id string) bool { return other.unseen[id] }
	isValid := !other.Unverifiable && len(other.Excess) == 0
	return isValid && other.unseen != nil && other.Covers[e.ID] && !slices.ContainsFunc(e.ExtendedIDs, isUnseen)
}

func (a *Approval) filterShown(grants []subjectGrant) []subjectGrant {
	return xslices.Filter(grants, func(grant subjectGrant) bool { return a.Shown[grant.ID] })
}

func (g subjectGrant) toExcessGrant() ExcessGrant {
	return ExcessGrant{ID: g.ID, Message: DescribeGrant(*g.subject, *g.Grant)}
}

// listSubjectGrants returns the grants that require approval, each with its subject.
func listSubjectGrants(changes []model.Change, p *policy.Policy) []subjectGrant {
	var grants []subjectGrant
	for i := range changes {
		for j := range changes[i].Grants {
			if grant := &changes[i].Grants[j]; p.RequiresApproval(*grant) {
				grants = append(grants, subjectGrant{Grant: grant, subject: &changes[i].Subject})
			}
		}
	}
	return grants
}
