package checks

import (
	"context"
	"fmt"
	"slices"

	"agentgate/internal/app/job"
	"agentgate/internal/app/store"
	"agentgate/internal/app/task"
	"agentgate/internal/approval"
	"agentgate/internal/github"
	"agentgate/internal/lazy"
	"agentgate/internal/pullrequest"
	"agentgate/internal/xslices"
)

// checkMergeGroup reviews a merge queue's commit against the tip of its branch, and so together with every entry below
// it. A queue may require only its top entry to pass, which would otherwise merge a failing entry.
func checkMergeGroup(ctx context.Context, j *job.Job, t task.MergeGroup) error {
	// One queue's entries are reviewed serially, because each reads the stored reviews of those below it.
	return j.Queue.RunWithLease(ctx, fmt.Sprint("merge queue ", j.Repo.ID, ":", t.BaseRef), func() error {
		e := newEvaluator(ctx, j)
		approvals := func(ctx context.Context, result *evaluation) ([]approval.Approval, error) {
			return loadGroupApprovals(ctx, e, t, result)
		}
		result, err := e.evaluate(ctx, t.BaseRef, t.HeadSHA, func() {}, approvals)
		if err != nil {
			return err
		}
		defer e.releaseCache(result)
		stored, err := recordGroup(ctx, j, t, result)
		if err != nil {
			return err
		}
		if err := publishCheck(ctx, j, stored, func() {}); err != nil {
			return err
		}
		if err := j.Store.SetPublished(ctx, stored, 0); err != nil {
			return err
		}
		if result.retryCause != nil {
			return result.retryCause
		}
		return recheckIfPolicyChanged(ctx, j, t, result)
	})
}

func recordGroup(ctx context.Context, j *job.Job, t task.MergeGroup, result *evaluation) (*store.Review, error) {
	stored := &store.Review{
		Repo:    j.Repo.ID,
		Kind:    store.ReviewKindGroup,
		Number:  t.Number,
		HeadSHA: t.HeadSHA,
		BaseSHA: t.BaseSHA,
		BaseRef: t.BaseRef,
		TipSHA:  result.Version.Tip,
		Commits: listSHAs(result.Comparison.Commits),
		Detail:  result.Review,
	}
	if err := j.Store.StageReview(ctx, stored); err != nil {
		return nil, err
	}
	err := j.Store.InTx(ctx, func(tx *store.Store) error {
		known, err := tx.LoadGroupReview(ctx, j.Repo.ID, t.HeadSHA)
		if store.IgnoreNotFound(err) != nil {
			return err
		}
		if known.ID == "" {
			// An entry above this one may have been reviewed first, without this one's approvals.
			if err := recheckMergeGroups(ctx, j, tx, t.HeadSHA); err != nil {
				return err
			}
		}
		_, err = tx.SaveReview(ctx, stored)
		return err
	})
	return stored, err
}

// loadGroupApprovals returns the approvals of a group's pull requests.
func loadGroupApprovals(
	ctx context.Context,
	e *evaluator,
	t task.MergeGroup,
	result *evaluation,
) ([]approval.Approval, error) {
	j := e.job
	queue, err := loadQueueEntries(ctx, j, t, result.Comparison.Commits)
	if err != nil {
		return nil, err
	}
	members, err := e.reader.ListGroupMembers(ctx, result.MergeReview, queue)
	if err != nil {
		return nil, err
	}
	var all []approval.Approval
	for _, pull := range members {
		number := pull.Number
		last, err := j.Store.LoadLastCompleteReview(ctx, j.Repo.ID, number)
		if err != nil {
			return nil, err
		}
		if last.BaseRef != pull.Base.Ref {
			continue
		}
		comments := lazy.NewFuture(func() ([]github.Comment, error) { return j.GitHub.ListComments(ctx, number) })
		if err := recoverWithdrawals(ctx, j, number, comments); err != nil {
			return nil, err
		}
		query := job.ApprovalQuery{Number: number, Version: job.GetReviewVersion(last)}
		if query.Version.Tip, err = e.reader.FetchTip(ctx, last.BaseRef)(); err != nil {
			return nil, err
		}
		approvals, err := j.LoadApprovals(ctx, e.reader, result.policy.EffectivePolicy, query)
		if err != nil {
			return nil, err
		}
		carried, err := e.reader.CarryMemberApprovals(
			ctx,
			result.policy.EffectivePolicy,
			approvals,
			query.Version,
			result.MergeReview,
		)
		if err != nil {
			return nil, err
		}
		all = append(all, carried...)
	}
	return all, nil
}

// loadQueueEntries returns the queue entry of t, and the recorded entries whose heads are among commits.
func loadQueueEntries(
	ctx context.Context,
	j *job.Job,
	t task.MergeGroup,
	commits []github.Commit,
) ([]pullrequest.QueueEntry, error) {
	queue := []pullrequest.QueueEntry{{PullNumber: t.Number, HeadSHA: t.HeadSHA}}
	for _, commit := range commits {
		below, err := j.Store.LoadGroupReview(ctx, j.Repo.ID, commit.SHA)
		if store.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if err == nil {
			queue = append(queue, pullrequest.QueueEntry{PullNumber: below.Number, HeadSHA: commit.SHA})
		}
	}
	return queue, nil
}

// recheckMergeGroups queues the recent merge groups that depend on approvals. If commit is not "", it queues only those
// that contain that commit.
func recheckMergeGroups(ctx context.Context, j *job.Job, tx *store.Store, commit string) error {
	return j.EnqueueMergeGroups(ctx, tx, j.Repo.ID, func(r store.Review) bool {
		return len(r.Grants.ListIDsRequiringApproval()) > 0 && (commit == "" || slices.Contains(r.Commits, commit))
	})
}

// recheckIfPolicyChanged queues a merge group again if the policy changed during its review. The job that stored the new
// policy cannot have queued a group that had no stored review yet.
func recheckIfPolicyChanged(ctx context.Context, j *job.Job, t task.MergeGroup, result *evaluation) error {
	if result.policy.Digest == "" {
		return nil // the review failed before it read the policy
	}
	current, err := j.LoadCachedPolicy(ctx)
	if err != nil || current.Digest == result.policy.Digest {
		return err
	}
	return j.Enqueue(ctx, j.Store, t)
}

func listSHAs(commits []github.Commit) []string {
	return xslices.Map(commits, func(commit github.Commit) string { return commit.SHA })
}
