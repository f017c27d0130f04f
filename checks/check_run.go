package checks

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"agentgate/internal/app/job"
	"agentgate/internal/app/store"
	"agentgate/internal/app/task"
	"agentgate/internal/approval"
	"agentgate/internal/github"
	"agentgate/internal/model"
	"agentgate/internal/pullrequest/publish"
	"agentgate/internal/report"
)

// ParseReviewID returns the id of the review that a check run's external id names.
func ParseReviewID(externalID string) string {
	id, _, _ := strings.Cut(externalID, ":")
	return id
}

// publishCheck makes a commit's check match a review. It calls beforeFinish before the check gets its conclusion.
func publishCheck(ctx context.Context, j *job.Job, own *store.Review, beforeFinish func()) error {
	return runWithCheckLease(ctx, j, own.HeadSHA, func() error {
		shown, err := loadWorstReview(ctx, j, own)
		if err != nil {
			return err
		}
		sent, err := sendCheckRun(ctx, j, newCheckRun(j, shown, shown != own), shown.ID, beforeFinish)
		if err != nil || !sent {
			return err
		}
		j.Metrics.Reviews.WithLabelValues(string(shown.Verdict)).Inc()
		j.Metrics.ReviewSeconds.Observe(time.Since(j.StartedAt).Seconds())
		j.Log.Info("check published", "pull", own.Number, "commit", own.HeadSHA, "verdict", shown.Verdict)
		return nil
	})
}

// runWithCheckLease calls do while no other job can publish a check on sha.
func runWithCheckLease(ctx context.Context, j *job.Job, sha string, do func() error) error {
	return j.Queue.RunWithLease(ctx, fmt.Sprint("check ", j.Repo.ID, "@", sha), do)
}

// loadWorstReview returns the worst review among the open pull requests on a commit. GitHub attaches a check to a
// commit, so they all share one.
func loadWorstReview(ctx context.Context, j *job.Job, own *store.Review) (*store.Review, error) {
	pulls, err := j.Store.ListOpenPullsAt(ctx, j.Repo.ID, own.HeadSHA)
	if err != nil {
		return nil, err
	}
	worst := own
	for _, other := range pulls {
		if other.Number == own.Number || !other.Verdict.IsWorseThan(worst.Verdict) {
			continue
		}
		otherReview, err := j.Store.LoadReview(ctx, other.ReviewID)
		if err != nil {
			return nil, err
		}
		worst = &otherReview
	}
	return worst, nil
}

func newCheckRun(j *job.Job, stored *store.Review, isOtherPull bool) github.CheckRun {
	options := report.Options{
		Blob:         j.FormatWebURL("/blob/%s/", stored.HeadSHA),
		Commit:       stored.HeadSHA,
		ApprovalCode: string(computeCode(*stored)),
	}
	if stored.ID != "" {
		options.Details = j.FormatDashboardURL("/reviews/%s", stored.ID)
	}
	summary := report.RenderReview(stored.Detail, options)
	if isOtherPull {
		summary = publish.FormatSharedCommitNote(stored.Number) + summary
	}
	run := publish.NewCheckRun(stored.Detail, stored.HeadSHA, summary)
	run.DetailsURL = cmp.Or(options.Details, j.FormatWebURL("/pull/%d", stored.Number))
	if len(stored.Detail.Pending) > 0 && stored.Kind == store.ReviewKindPull {
		run.Actions = publish.NewApproveButton()
	}
	return run
}

// computeCode returns a review's approval code. Only a pull request's review can be approved.
func computeCode(stored store.Review) approval.Code {
	if stored.Kind != store.ReviewKindPull {
		return ""
	}
	if stored.Detail != nil {
		return stored.Detail.NewCode(stored.HeadSHA, stored.BaseRef, stored.TipSHA)
	}
	return approval.NewCode(stored.HeadSHA, stored.BaseRef, stored.TipSHA, stored.Grants)
}

// sendCheckRun publishes run unless the commit already has an identical one. Call it within runWithCheckLease.
func sendCheckRun(
	ctx context.Context,
	j *job.Job,
	run github.CheckRun,
	reviewID string,
	beforeFinish func(),
) (bool, error) {
	content, err := json.Marshal(run)
	if err != nil {
		return false, err
	}
	digest := model.Digest(string(content))
	if len(run.Actions) > 0 {
		digest = model.Digest(digest, reviewID) // a button approves one review, even if another looks the same
	}
	last, err := j.Store.LoadCheckRun(ctx, j.Repo.ID, run.HeadSHA)
	if store.IgnoreNotFound(err) != nil {
		return false, err
	}
	if last.Done && last.Digest == digest {
		return false, nil
	}
	unfinishedID := ""
	if !last.Done {
		unfinishedID = last.ExternalID
	}

	if last.Digest == digest {
		run.ExternalID = last.ExternalID
	} else {
		run.ExternalID = reviewID + ":" + rand.Text()[:8]
		next := store.CheckRun{Digest: digest, ExternalID: run.ExternalID, Conclusion: run.Conclusion}
		if err := j.Store.BeginCheckRun(ctx, j.Repo.ID, run.HeadSHA, next); err != nil {
			return false, err
		}
	}
	if err := newPublisher(j).PublishCheckRun(ctx, run, unfinishedID, beforeFinish); err != nil {
		return false, err
	}
	return true, j.Store.FinishCheckRun(ctx, j.Repo.ID, run.HeadSHA)
}

// rerunCommit queues a fresh check for every pull request and merge group on a commit.
func rerunCommit(ctx context.Context, j *job.Job, t task.Rerun) error {
	return j.Store.InTx(ctx, func(tx *store.Store) error {
		pulls, err := tx.ListOpenPullsAt(ctx, j.Repo.ID, t.SHA)
		if err != nil {
			return err
		}
		tasks := task.NewPullTasks(pulls)
		group, err := tx.LoadGroupReview(ctx, j.Repo.ID, t.SHA)
		if store.IgnoreNotFound(err) != nil {
			return err
		}
		if err == nil {
			tasks = append(tasks, job.NewMergeGroupTask(group))
		}
		if len(tasks) == 0 {
			tasks = append(tasks, task.ReconcileRepo{Repo: j.Repo.ID}) // the pull request's event may be lost
		}
		if err := tx.InvalidateCheckRun(ctx, j.Repo.ID, t.SHA); err != nil {
			return err
		}
		return j.Enqueue(ctx, tx, tasks...)
	})
}
