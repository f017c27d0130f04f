package webhook

import (
	"context"
	"strings"

	"agentgate/checks"
	"agentgate/internal/app/queue"
	"agentgate/internal/app/store"
	"agentgate/internal/app/task"
	"agentgate/internal/approval"
	"agentgate/internal/command"
	"agentgate/internal/pullrequest/publish"
)

func handleComment(e *event) (txFunc, error) {
	if e.Issue.Pull == nil {
		return nil, errIgnored
	}
	if e.Action != "created" {
		return handleCommentChange(e)
	}
	t, found := task.ParseComment(e.Repository.ID, e.Issue.Number, e.Comment, e.receivedAt)
	if !found || e.Sender.IsBot() {
		return nil, errIgnored
	}
	return func(ctx context.Context, tx *store.Store) ([]queue.Task, error) {
		if err := tx.EnsurePull(
			ctx,
			store.Pull{Repo: t.Repo, Number: t.Number, Author: e.Issue.User.Login},
		); err != nil {
			return nil, err
		}
		return []queue.Task{t}, nil
	}, nil
}

// handleCommentChange queues a review, which restores the App's comment, if another user edited or deleted it.
func handleCommentChange(e *event) (txFunc, error) {
	if !e.Comment.User.IsBot() || e.Sender.Login == e.Comment.User.Login {
		return nil, errIgnored
	}
	return func(ctx context.Context, tx *store.Store) ([]queue.Task, error) {
		pull, err := tx.LoadPullRequest(ctx, e.Repository.ID, e.Issue.Number)
		if err != nil {
			return nil, store.IgnoreNotFound(err)
		}
		if pull.Posted.CommentID != e.Comment.ID && !strings.HasPrefix(e.Comment.Body, publish.Marker) {
			return nil, nil
		}
		return []queue.Task{task.Pull{Repo: pull.Repo, Number: pull.Number}}, nil
	}, nil
}

func handleCheckRun(e *event) (txFunc, error) {
	if e.Action != "requested_action" {
		return handleRerequest(e, e.CheckRun.HeadSHA)
	}
	if e.RequestedAction.Identifier != publish.ApproveAction || e.Sender.IsBot() {
		return nil, errIgnored
	}
	return enqueueOnly(task.Command{
		Verb:     command.Approve,
		Repo:     e.Repository.ID,
		Login:    e.Sender.Login,
		Via:      approval.ViaButton,
		Source:   e.receivedAt.UnixMicro(),
		At:       e.receivedAt,
		ReviewID: checks.ParseReviewID(e.CheckRun.ExternalID),
	}), nil
}

func handleReview(e *event) (txFunc, error) {
	t := newReviewTask(e)
	if t == nil {
		return nil, errIgnored
	}
	return func(ctx context.Context, tx *store.Store) ([]queue.Task, error) {
		pull, err := tx.LoadPullRequest(ctx, e.Repository.ID, e.Pull.Number)
		if err != nil {
			return nil, store.IgnoreNotFound(err)
		}
		if !pull.AffectsConfig && !pull.Posted.MayHaveComment {
			return nil, nil // most pull requests modify no agent configuration
		}
		return []queue.Task{t}, nil
	}, nil
}

// newReviewTask returns the task for a review that approves or withdraws, or nil for any other.
func newReviewTask(e *event) queue.Task {
	review := e.Review
	withdrawal := task.ReviewWithdrawal{Repo: e.Repository.ID, Number: e.Pull.Number, Source: review.ID}
	if e.Action == "dismissed" {
		withdrawal.Dismissed = true
		withdrawal.Login = e.Sender.Login
		withdrawal.At = e.receivedAt
		return withdrawal
	}
	if e.Action != "submitted" || review.User.IsBot() {
		return nil
	}
	at := approval.ComputeLatestTime(review.SubmittedAt, e.receivedAt)
	switch strings.ToLower(review.State) {
	case "changes_requested":
		withdrawal.Login = review.User.Login
		withdrawal.At = at
		return withdrawal
	case "approved":
		return task.Command{
			Verb:   command.Approve,
			Repo:   e.Repository.ID,
			Number: e.Pull.Number,
			Login:  review.User.Login,
			Via:    approval.ViaReview,
			Source: review.ID,
			At:     at,
			Commit: review.CommitID,
		}
	}
	return nil
}
