package action

import (
	"context"
	"errors"

	"agentgate/internal/approval"
	"agentgate/internal/github"
	"agentgate/internal/pullrequest"
	"agentgate/internal/xslices"
)

// checkMergeGroup reviews a merge group against the tip of its branch, with the approvals of its pull requests.
func (j *job) checkMergeGroup(ctx context.Context) error {
	group := j.event.MergeGroup
	if group.HeadSHA == "" || group.Branch() == "" {
		return errors.New("the event names no merge group")
	}
	var result pullrequest.MergeReview
	err := j.runInSession(ctx, func(s *session) error {
		// The queue is read first. An entry that merges meanwhile is then either in this list or in the branch's tip.
		queuedGroups, err := j.github.ListMergeGroups(ctx, group.Branch())
		if pullrequest.IgnoreRejection(j.log, err) != nil {
			return err
		}
		result, err = s.reader.ReviewMerge(ctx, s.policy, group.Branch(), group.HeadSHA)
		if err != nil || len(result.Pending) == 0 {
			return err
		}
		approvals, err := s.loadGroupApprovals(ctx, result, append(queuedGroups, group))
		if err != nil {
			return err
		}
		result.ApplyApprovals(s.policy.Policy, approvals)
		return nil
	})
	if err != nil {
		return j.reportFailure(err)
	}
	return j.reportReview(result, "")
}

func (s *session) loadGroupApprovals(
	ctx context.Context,
	group pullrequest.MergeReview,
	queuedGroups []github.MergeGroup,
) ([]approval.Approval, error) {
	queue := xslices.Map(queuedGroups, func(queued github.MergeGroup) pullrequest.QueueEntry {
		return pullrequest.QueueEntry{PullNumber: queued.PullNumber(), HeadSHA: queued.HeadSHA}
	})
	members, err := s.reader.ListGroupMembers(ctx, group, queue)
	if err != nil {
		return nil, err
	}
	var approvals []approval.Approval
	for _, pull := range members {
		member, err := s.reviewPullRequest(ctx, pull)
		if err != nil {
			return nil, err
		}
		carried, err := s.reader.CarryMemberApprovals(
			ctx,
			s.policy.EffectivePolicy,
			member.approvals,
			member.Version,
			group,
		)
		if err != nil {
			return nil, err
		}
		approvals = append(approvals, carried...)
	}
	return approvals, nil
}
