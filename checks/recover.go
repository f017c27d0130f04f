package checks

import (
	"context"
	"slices"
	"time"

	"agentgate/internal/app/job"
	"agentgate/internal/app/task"
	"agentgate/internal/approval"
	"agentgate/internal/command"
	"agentgate/internal/github"
	"agentgate/internal/lazy"
)

// maxRecoveredApprovalAge is below the 8 days for which the store keeps a rejected command, so none is answered twice.
const maxRecoveredApprovalAge = 7 * 24 * time.Hour

// reconcileDecisions recovers the decisions whose events were never delivered. It costs one call for each 100 comments,
// and one more if an approving review counts.
func reconcileDecisions(ctx context.Context, j *job.Job, t task.ReconcileDecisions) error {
	comments, err := j.GitHub.ListComments(ctx, t.Number)
	if err != nil {
		return err
	}
	j.Background = false // the tasks that this one queues can change a check
	listed := lazy.NewFuture(func() ([]github.Comment, error) { return comments, nil })
	if err := recoverWithdrawals(ctx, j, t.Number, listed); err != nil {
		return err
	}
	return recoverApprovals(ctx, j, t.Number, comments)
}

// recoverApprovals queues the approve commands that were never received. It skips edited comments, because anyone with
// write access can edit another user's comment.
func recoverApprovals(ctx context.Context, j *job.Job, number int, comments []github.Comment) error {
	oldest := maxTime(j.Repo.AddedAt.Truncate(time.Second), j.StartedAt.Add(-maxRecoveredApprovalAge))
	for _, comment := range comments {
		t, _ := task.ParseComment(j.Repo.ID, number, comment, time.Now())
		if t.Verb != command.Approve || comment.CreatedAt.Before(oldest) || comment.UpdatedAt.After(comment.CreatedAt) {
			continue
		}
		received, err := j.Store.HasCommand(ctx, newCommandRow(t))
		if err != nil {
			return err
		}
		if received {
			continue
		}
		if err := j.Enqueue(ctx, j.Store, t); err != nil {
			return err
		}
	}
	return nil
}

// A withdrawalRecovery finds the withdrawals on GitHub that are missing from the database.
type withdrawalRecovery struct {
	*job.Job
	number          int
	known           []approval.Decision
	activeApprovals []approval.Decision // the approvals in known that are not withdrawn
}

// recoverWithdrawals records each withdrawal on GitHub that would end an active approval. One can be missing from
// the database because its event was lost, or because a backup was restored.
func recoverWithdrawals(ctx context.Context, j *job.Job, number int, comments lazy.Future[[]github.Comment]) error {
	known, err := j.Store.ListDecisions(ctx, j.Repo.ID, number)
	if err != nil {
		return err
	}
	r := withdrawalRecovery{Job: j, number: number, known: known, activeApprovals: approval.ListActiveApprovals(known)}
	if len(r.activeApprovals) == 0 {
		return nil
	}
	comments.Start()
	if slices.ContainsFunc(r.activeApprovals, func(d approval.Decision) bool { return d.Via == approval.ViaReview }) {
		if err := r.recoverFromReviews(ctx); err != nil {
			return err
		}
	}
	listed, err := comments()
	if err != nil {
		return err
	}
	return r.recoverFromComments(ctx, listed)
}

func (r withdrawalRecovery) recoverFromComments(ctx context.Context, comments []github.Comment) error {
	blocked, err := r.Store.ListBlockedCommands(ctx, r.Repo.ID, r.number)
	if err != nil {
		return err
	}
	var permissions lazy.FutureMap[string, github.Permission]
	for _, comment := range comments {
		t, _ := task.ParseComment(r.Repo.ID, r.number, comment, time.Now())
		if t.Verb != command.Revoke {
			continue
		}
		revoke := newDecision(t, approval.Revoke, t.Argument)
		if !r.isMissing(revoke) || slices.Contains(blocked, t.Key()) {
			continue
		}
		fetchPermission := func() (github.Permission, error) { return r.GitHub.FetchPermission(ctx, t.Login) }
		permission, err := permissions.Go(t.Login, fetchPermission)()
		if err != nil {
			return err
		}
		if permission.CanWrite() {
			err = recordDecision(ctx, r.Job, r.number, revoke)
		} else {
			err = r.Store.BlockCommand(ctx, newCommandRow(t))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r withdrawalRecovery) recoverFromReviews(ctx context.Context) error {
	reviews, err := r.GitHub.ListReviews(ctx, r.number)
	if err != nil {
		return err
	}
	for _, review := range reviews {
		withdrawal := approval.Decision{Via: approval.ViaReview, Source: review.ID, At: time.Now()}
		switch review.State {
		case "DISMISSED":
			withdrawal.Kind = approval.Dismiss // the list does not say by whom, or when
		case "CHANGES_REQUESTED":
			withdrawal.Kind = approval.RequestChanges
			withdrawal.Login = review.User.Login
			withdrawal.At = approval.ComputeLatestTime(review.SubmittedAt, withdrawal.At)
		}
		if r.isMissing(withdrawal) {
			if err := recordDecision(ctx, r.Job, r.number, withdrawal); err != nil {
				return err
			}
		}
	}
	return nil
}

// isMissing reports whether a withdrawal is not recorded, and would end an approval if it were.
func (r withdrawalRecovery) isMissing(withdrawal approval.Decision) bool {
	isRecorded := slices.ContainsFunc(r.known, func(d approval.Decision) bool {
		return d.Kind == withdrawal.Kind && d.Via == withdrawal.Via && d.Source == withdrawal.Source
	})
	return !isRecorded && slices.ContainsFunc(r.activeApprovals, func(d approval.Decision) bool {
		return d.IsWithdrawnBy([]approval.Decision{withdrawal})
	})
}
