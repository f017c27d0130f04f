package pullrequest

import (
	"context"
	"slices"

	"agentgate/internal/approval"
	"agentgate/internal/github"
	"agentgate/internal/review"
	"agentgate/internal/xslices"
)

// QueueEntry is one entry of a merge queue.
type QueueEntry struct {
	PullNumber int
	HeadSHA    string
}

// ListGroupMembers returns the pull requests in a merge group: those that merge into its branch, and whose queue entry
// or head is among its commits. Commit messages are not evidence, because anyone can write them.
func (r *Reader) ListGroupMembers(ctx context.Context, group MergeReview, queue []QueueEntry) ([]github.Pull, error) {
	inGroup := map[string]bool{group.Version.Head: true}
	for _, commit := range group.Comparison.Commits {
		inGroup[commit.SHA] = true
	}
	openPulls, err := r.client.ListOpenPulls(ctx)
	if err != nil {
		return nil, err
	}
	members := xslices.Filter(openPulls, func(pull github.Pull) bool { return inGroup[pull.Head.SHA] })
	for _, entry := range queue {
		isEntryPull := func(pull github.Pull) bool { return pull.Number == entry.PullNumber }
		if entry.PullNumber == 0 || !inGroup[entry.HeadSHA] || slices.ContainsFunc(members, isEntryPull) {
			continue
		}
		if i := slices.IndexFunc(openPulls, isEntryPull); i >= 0 {
			members = append(members, openPulls[i])
			continue
		}
		merged, err := r.client.FetchPullRequest(ctx, entry.PullNumber) // it merged after the branch's tip was read
		if err != nil {
			return nil, err
		}
		members = append(members, merged)
	}
	return slices.DeleteFunc(members, func(pull github.Pull) bool {
		// The upper layers of a stack enter the queue with the layer below as their base.
		return pull.Base.Ref != group.Version.BaseRef && pull.Stack.Base.Ref != group.Version.BaseRef
	}), nil
}

// CarryMemberApprovals returns the approvals of a merge group's member as they apply to that group.
func (r *Reader) CarryMemberApprovals(
	ctx context.Context,
	p review.EffectivePolicy,
	approvals []approval.Approval,
	member Version,
	group MergeReview,
) ([]approval.Approval, error) {
	if len(approvals) == 0 || member.BaseRef == group.Version.BaseRef {
		return r.carryIntoGroup(ctx, p, approvals, member, group)
	}
	commits, _, err := r.ResolveCommits(ctx, group.Version.BaseRef, member.Head)
	if err != nil {
		return nil, err
	}
	current := Version{Commits: commits, BaseRef: group.Version.BaseRef}
	approvals, err = r.CarryOntoBranch(ctx, p, approvals, current)
	if err != nil {
		return nil, err
	}
	return r.carryIntoGroup(ctx, p, approvals, current, group)
}

// CarryOntoBranch returns the approvals of a stack's upper layer as they apply to current, its merge into the stack's
// branch. The approvers saw that branch only as it was where the stack forked from it.
func (r *Reader) CarryOntoBranch(
	ctx context.Context,
	p review.EffectivePolicy,
	approvals []approval.Approval,
	current Version,
) ([]approval.Approval, error) {
	atForkPoint := current
	atForkPoint.Tip = current.Base
	approvals = slices.Clone(approvals)
	for i := range approvals {
		if err := r.CompareWithApproved(ctx, p, &approvals[i], atForkPoint, current); err != nil {
			return nil, err
		}
	}
	return approvals, nil
}
