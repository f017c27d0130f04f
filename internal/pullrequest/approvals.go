package pullrequest

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"agentgate/internal/approval"
	"agentgate/internal/github"
	"agentgate/internal/policy"
	"agentgate/internal/review"
)

// Version is a pull request at one moment.
type Version struct {
	Commits
	BaseRef string
}

// CompareWithApproved records in a how merging the current version of a pull request would allow more than merging the
// approved version into the tip that its approver saw. a.Shown must be set.
func (r *Reader) CompareWithApproved(
	ctx context.Context,
	p review.EffectivePolicy,
	a *approval.Approval,
	approved, current Version,
) error {
	sameBranch := approved.BaseRef == current.BaseRef
	if approved.Tip == "" {
		if !sameBranch {
			a.Unverifiable = true
			return nil
		}
		approved.Tip = approved.Base // the approver saw at least the merge base
	}
	if approved.Head == current.Head && approved.Base == current.Base {
		if approved.Tip == current.Tip {
			return nil
		}
		approved.OtherBases = current.OtherBases // a stored review does not record them
	}
	r.FetchTree(ctx, approved.Tip)
	after, err := r.LoadProposal(ctx, p, current.Commits)
	if err != nil {
		return err
	}
	before, err := r.LoadProposal(ctx, p, approved.Commits)
	if IsPermanent(err) || github.IsNotFound(err) { // GitHub may drop a commit after a force push
		a.Unverifiable = true
		return nil
	}
	if err != nil {
		return err
	}

	oldTip, oldMerge := cmp.Or(before.Tip, before.Base), cmp.Or(before.Merged, before.Head)
	newTip, newMerge := cmp.Or(after.Tip, after.Base), cmp.Or(after.Merged, after.Head)
	if oldMerge.Fingerprint() == newMerge.Fingerprint() {
		return nil
	}
	var comparison approval.Comparison
	comparison.Merged, err = review.ListChanges(p, r.isOrgRepository, oldMerge, newMerge)
	if err != nil {
		return err
	}
	if sameBranch && oldTip.Fingerprint() != newTip.Fingerprint() {
		comparison.Base, err = review.ListChanges(p, r.isOrgRepository, oldTip, newTip)
		if err != nil {
			return err
		}
		comparison.Current, err = review.ListChanges(p, r.isOrgRepository, newTip, newMerge)
		if err != nil {
			return err
		}
	}
	a.ApplyComparison(p.Policy, comparison)
	return nil
}

// carryIntoGroup returns a pull request's approvals, compared with a merge group that contains it. Another entry
// invalidates them if it removes a limit that the pull request added, or extends an approved grant.
func (r *Reader) carryIntoGroup(
	ctx context.Context,
	p review.EffectivePolicy,
	approvals []approval.Approval,
	member Version,
	group MergeReview,
) ([]approval.Approval, error) {
	if len(approvals) == 0 {
		return nil, nil
	}
	alone, err := r.LoadProposal(ctx, p, member.Commits)
	if err != nil {
		return nil, err
	}
	together, err := r.LoadProposal(ctx, p, group.Version.Commits)
	if err != nil {
		return nil, err
	}
	memberMerge := cmp.Or(alone.Merged, alone.Head)
	comparison := approval.GroupComparison{Shown: group.Grants().IDs()}
	comparison.Member, err = review.ListChanges(p, r.isOrgRepository, cmp.Or(alone.Tip, alone.Base), memberMerge)
	if err != nil {
		return nil, err
	}
	comparison.Others, err = review.ListChanges(
		p,
		r.isOrgRepository,
		memberMerge,
		cmp.Or(together.Merged, together.Head),
	)
	if err != nil {
		return nil, err
	}
	return approval.CarryIntoGroup(p.Policy, approvals, comparison), nil
}

// FindApprovedVersion returns the version of a pull request whose review printed code. shown is the review of the
// code's commit against the current base. found is false if no tip since the merge base gives that code.
func (r *Reader) FindApprovedVersion(
	ctx context.Context,
	shown MergeReview,
	code approval.Code,
) (approved Version, found bool, err error) {
	approved = shown.Version
	grants := shown.Grants()
	matches := func(tip string) bool { return approval.NewCode(approved.Head, approved.BaseRef, tip, grants) == code }
	candidates := []string{approved.Tip, approved.Base, ""}
	if i := slices.IndexFunc(candidates, matches); i >= 0 {
		approved.Tip = candidates[i]
		return approved, true, nil
	}

	sinceMergeBase, err := r.CompareCommits(ctx, approved.Head, approved.Tip)()
	if err != nil {
		return Version{}, false, err
	}
	for _, commit := range sinceMergeBase.Commits {
		for _, parent := range commit.Parents {
			if matches(parent.SHA) {
				comparison, err := r.CompareCommits(ctx, parent.SHA, approved.Head)()
				approved.Tip = parent.SHA
				approved.Base = comparison.MergeBase.SHA
				return approved, err == nil, err
			}
		}
	}
	return Version{}, false, nil
}

// ListApproverTeams returns those of the policy's teams that a person is in. A team that we may not read has no
// members.
func ListApproverTeams(ctx context.Context, client *github.Repo, p *policy.Policy, login string) ([]string, error) {
	var teams []string
	for _, name := range approval.ListApproverTeams(p) {
		org, team, _ := strings.Cut(name, "/")
		isMember, err := client.IsTeamMember(ctx, org, team, login)
		if err != nil && !github.IsRejected(err) {
			return nil, err
		}
		if isMember {
			teams = append(teams, name)
		}
	}
	return teams, nil
}
