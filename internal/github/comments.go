package github

import (
	"context"
	"net/http"
	"strings"
	"time"
)

type commentBody struct {
	Body string `json:"body"`
}

// ListComments lists a pull request's comments, oldest first.
func (r *Repo) ListComments(ctx context.Context, number int) ([]Comment, error) {
	return list[Comment](ctx, r.client, r.formatPath("/issues/%d/comments", number))
}

// AddComment posts a comment. The comment may have been posted even if it fails.
func (r *Repo) AddComment(ctx context.Context, number int, body string) (Comment, error) {
	path := r.formatPath("/issues/%d/comments", number)
	return send[Comment](ctx, r.client, http.MethodPost, path, commentBody{Body: body})
}

// EditComment replaces a comment's text.
func (r *Repo) EditComment(ctx context.Context, id int64, body string) (Comment, error) {
	path := r.formatPath("/issues/comments/%d", id)
	return send[Comment](markIdempotent(ctx), r.client, http.MethodPatch, path, commentBody{Body: body})
}

// DeleteComment deletes a comment, if it is still there.
func (r *Repo) DeleteComment(ctx context.Context, id int64) error {
	err := r.client.write(markIdempotent(ctx), http.MethodDelete, r.formatPath("/issues/comments/%d", id), nil)
	if IsNotFound(err) {
		return nil
	}
	return err
}

// AddReaction adds a reaction to a comment.
func (r *Repo) AddReaction(ctx context.Context, id int64, reaction string) error {
	body := map[string]string{"content": reaction}
	return r.client.write(markIdempotent(ctx), http.MethodPost, r.formatPath("/issues/comments/%d/reactions", id), body)
}

// RequestReview asks a user, or a team written as org/team, for a review.
func (r *Repo) RequestReview(ctx context.Context, number int, from string) error {
	body := map[string][]string{"reviewers": {from}}
	if _, team, ok := strings.Cut(from, "/"); ok {
		body = map[string][]string{"team_reviewers": {team}}
	}
	return r.client.write(
		markIdempotent(ctx),
		http.MethodPost,
		r.formatPath("/pulls/%d/requested_reviewers", number),
		body,
	)
}

// Review is a review of a pull request.
type Review struct {
	ID   int64 `json:"id"`
	User User  `json:"user"`
	// State is APPROVED, CHANGES_REQUESTED, COMMENTED, DISMISSED or PENDING. Events give it in lower case.
	State string `json:"state"`
	// CommitID can move to the new head after a force push.
	CommitID    string    `json:"commit_id"`
	SubmittedAt time.Time `json:"submitted_at"`
}

// ListReviews lists a pull request's reviews, oldest first.
func (r *Repo) ListReviews(ctx context.Context, number int) ([]Review, error) {
	return list[Review](ctx, r.client, r.formatPath("/pulls/%d/reviews", number))
}

// LineComment is a review's comment on lines of the head.
type LineComment struct {
	Path      string `json:"path"`
	Body      string `json:"body"`
	Line      int    `json:"line"`
	Side      string `json:"side"`
	StartLine int    `json:"start_line,omitempty"`
	StartSide string `json:"start_side,omitempty"`
}

// ListLineComments lists the comments of a pull request's reviews.
func (r *Repo) ListLineComments(ctx context.Context, number int) ([]Comment, error) {
	return list[Comment](ctx, r.client, r.formatPath("/pulls/%d/comments", number))
}

// AddReview posts a review that neither approves nor asks for changes.
func (r *Repo) AddReview(ctx context.Context, number int, sha, body string, comments []LineComment) error {
	type newReview struct {
		Commit   string        `json:"commit_id"`
		Event    string        `json:"event"`
		Body     string        `json:"body"`
		Comments []LineComment `json:"comments"`
	}
	review := newReview{Commit: sha, Event: "COMMENT", Body: body, Comments: comments}
	return r.client.write(ctx, http.MethodPost, r.formatPath("/pulls/%d/reviews", number), review)
}
