package action

import (
	"context"
	"slices"

	"agentgate/internal/command"
	"agentgate/internal/display"
	"agentgate/internal/github"
	"agentgate/internal/lazy"
)

const (
	revokedNotice             = "_This approval was revoked._\n\n"
	revokeNotPersistedMessage = "The earlier approvals could not be marked as revoked. Do not delete or edit the revoke."
	// maxCommentBytes is under GitHub's limit of 65,536 characters.
	maxCommentBytes = 65_000
)

// isEdited reports whether a comment was ever edited. Anyone with write access can edit anyone's comment, so an edited
// one never approves.
func isEdited(comment github.Comment) bool { return comment.UpdatedAt.After(comment.CreatedAt) }

// markApprovalsRevoked edits each approval among comments. A revoke's own comment can be deleted or edited, but nobody
// can undo the fact that an approval was edited.
func (j *job) markApprovalsRevoked(ctx context.Context, comments []github.Comment) error {
	var permissions lazy.FutureMap[string, github.Permission]
	for _, comment := range comments {
		parsed, _ := command.Parse(comment.Body)
		if parsed.Verb != command.Approve || comment.User.IsBot() || isEdited(comment) {
			continue
		}
		fetch := func() (github.Permission, error) { return j.github.FetchPermission(ctx, comment.User.Login) }
		permission, err := permissions.Go(comment.User.Login, fetch)()
		if err == nil && permission.CanWrite() {
			_, err = j.github.EditComment(
				ctx,
				comment.ID,
				display.Truncate(revokedNotice+comment.Body, maxCommentBytes),
			)
		}
		if err != nil && !github.IsNotFound(err) { // a deleted approval needs no mark
			return err
		}
	}
	return nil
}

// persistEventRevoke marks the approvals that the event's revoke withdraws, and reports whether that succeeded. The
// revoke itself may have been deleted or edited by now.
func (j *job) persistEventRevoke(ctx context.Context) bool {
	err := j.retry(ctx, func() error {
		comments, err := j.github.ListComments(ctx, j.event.Issue.Number)
		if err != nil {
			return err
		}
		return j.markApprovalsRevoked(ctx, slices.DeleteFunc(comments, j.event.precedes))
	})
	if err != nil {
		j.log.Warn("cannot mark the approvals as revoked", "error", err)
	}
	return err == nil
}

// precedes reports whether the event's revoke was issued before comment. One that an edit adds dates from that edit.
func (e event) precedes(comment github.Comment) bool {
	previous, _ := command.Parse(e.Changes.Body.From)
	if e.Action == "edited" && previous.Verb != command.Revoke {
		return comment.CreatedAt.After(e.Comment.UpdatedAt)
	}
	return comment.ID >= e.Comment.ID
}
