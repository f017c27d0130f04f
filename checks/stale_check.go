package checks

import (
	"context"
	"fmt"
	"slices"

	"agentgate/internal/app/job"
	"agentgate/internal/app/store"
	"agentgate/internal/app/task"
	"agentgate/internal/approval"
	"agentgate/internal/pullrequest"
	"agentgate/internal/pullrequest/publish"
	"agentgate/internal/review"
)

// GitHub attaches a check to a commit, not to a pull request. A check that passed against one base, or with an approval
// that is later withdrawn, would still let that commit into any branch. This file cancels such checks.

// handlePreviousHead queues a review or a cancellation for the previous head of a pull request that was pushed to or
// closed.
func (p *pullJob) handlePreviousHead(ctx context.Context, tx *store.Store, before store.Pull) error {
	sharing, err := tx.ListOpenPullsAt(ctx, p.Repo.ID, before.HeadSHA)
	if err != nil {
		return err
	}
	if len(sharing) > 0 {
		return p.Enqueue(ctx, tx, task.NewPullTasks(sharing)...) // the shared check may show this one's verdict
	}
	decisions, err := tx.ListDecisions(ctx, p.Repo.ID, before.Number)
	if err != nil {
		return err
	}
	// A withdrawal may have come too late for that commit to be reviewed again.
	isWithdrawal := func(d approval.Decision) bool { return d.Kind != approval.Approve }
	hasWithdrawal := slices.ContainsFunc(decisions, isWithdrawal)
	mergedThatCommit := p.row.State == store.Merged && p.row.HeadSHA == before.HeadSHA
	cancel := task.CancelCheck{Repo: p.Repo.ID, Number: before.Number, SHA: before.HeadSHA}
	switch {
	case p.row.State == store.Closed:
	case before.BaseRef != p.Repo.DefaultBranch, hasWithdrawal && !mergedThatCommit:
		cancel.KeepIfPassing = true
	default:
		return nil
	}
	return p.Enqueue(ctx, tx, cancel)
}

// cancelApprovedChecks queues the cancelling of every check of a pull request that passed thanks to an approval.
// The job leaves the current head alone, since that is reviewed again.
func cancelApprovedChecks(ctx context.Context, j *job.Job, tx *store.Store, number int) error {
	pull, err := tx.LoadPullRequest(ctx, j.Repo.ID, number)
	if err != nil {
		return store.IgnoreNotFound(err)
	}
	reviews, err := tx.ListReviews(ctx, j.Repo.ID, store.ReviewKindPull, number)
	if err != nil {
		return err
	}
	for _, r := range reviews {
		merged := pull.State == store.Merged && r.HeadSHA == pull.HeadSHA
		if merged || r.Verdict != review.Pass || len(r.Grants.ListIDsRequiringApproval()) == 0 {
			continue
		}
		cancel := task.CancelCheck{
			Repo:          j.Repo.ID,
			Number:        number,
			SHA:           r.HeadSHA,
			KeepIfPassing: pull.State != store.Closed,
		}
		if err := j.Enqueue(ctx, tx, cancel); err != nil {
			return err
		}
	}
	return nil
}

func cancelCheck(ctx context.Context, j *job.Job, t task.CancelCheck) error {
	return runWithCheckLease(ctx, j, t.SHA, func() error {
		last, err := j.Store.LoadCheckRun(ctx, j.Repo.ID, t.SHA)
		if err != nil {
			return store.IgnoreNotFound(err)
		}
		// If publishing the last run was interrupted, an earlier passing run may still be the effective one.
		if last.Done && last.Conclusion != "" && last.Conclusion != publish.Success {
			return nil
		}
		open, err := j.Store.ListOpenPullsAt(ctx, j.Repo.ID, t.SHA)
		if err != nil {
			return err
		}
		if len(open) > 0 {
			return j.Enqueue(ctx, j.Store, task.NewPullTasks(open)...)
		}
		if t.KeepIfPassing {
			passes, err := passesWithoutApproval(ctx, j, t.SHA)
			if err != nil || passes {
				return err
			}
		}
		summary := fmt.Sprintf("This commit is no longer the head of an open pull request, so its review in #%d does "+
			"not count. To have it reviewed again, open a pull request for it.", t.Number)
		run := publish.NewCancelledCheckRun(t.SHA, "No longer under review", summary)
		_, err = sendCheckRun(ctx, j, run, "", func() {})
		return err
	})
}

// passesWithoutApproval reports whether a commit would pass as it is, if it were proposed to the default branch.
func passesWithoutApproval(ctx context.Context, j *job.Job, sha string) (bool, error) {
	policy, err := j.LoadCachedPolicy(ctx)
	if err != nil {
		return false, err
	}
	result, err := j.NewReader().ReviewMerge(ctx, policy, j.Repo.DefaultBranch, sha)
	if pullrequest.IsPermanent(err) || err != nil && j.Attempt >= job.SilentAttempts {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return result.Verdict == review.Pass || result.ReportOnly, nil
}
