package publish

import (
	"context"
	"errors"
	"slices"
	"strings"

	"agentgate/internal/github"
	"agentgate/internal/model"
)

// Marker opens the review's comment. Anyone can write it, so a comment is ours only if we are also its author.
const Marker = "<!-- agentgate:review -->"

// Comment is what the review's one comment should be.
type Comment struct {
	Number   int
	Markdown string
	// ContentDigest identifies the comment's content. While it stays the same, a comment that nobody has edited is
	// not edited, even if the commit in its links has changed.
	ContentDigest string
	// Create is set if the comment is worth posting where there is none yet.
	Create bool
}

// PostedComment identifies a comment that was posted. It is zero if there is none.
type PostedComment struct {
	ID            int64
	ContentDigest string
	BodyDigest    string
}

// PublishComment makes the pull request's one comment match the review. It takes all the pull request's comments, and
// what the last call returned if that is known.
func (p *Publisher) PublishComment(
	ctx context.Context,
	desired Comment,
	comments []github.Comment,
	last PostedComment,
) (PostedComment, error) {
	ownComments, err := p.filterOwnComments(ctx, comments, last.ID)
	if err != nil {
		return PostedComment{}, err
	}
	body := Marker + "\n" + desired.Markdown
	var current github.Comment
	switch {
	case len(ownComments) == 0 && !desired.Create:
		return PostedComment{}, nil
	case len(ownComments) == 0:
		current, err = p.GitHub.AddComment(ctx, desired.Number, body)
	case ownComments[0].Body == body:
		current = ownComments[0]
	case last.ContentDigest == desired.ContentDigest && last.BodyDigest == model.Digest(ownComments[0].Body):
		current = ownComments[0]
	default:
		current, err = p.GitHub.EditComment(ctx, ownComments[0].ID, body)
		if github.IsNotFound(err) {
			err = errors.New("the comment was deleted while it was being edited") // not a rejection, so it is retried
		}
	}
	if err != nil {
		return PostedComment{}, err
	}
	// There can be a second one, if a write whose reply was lost landed after we had looked for it.
	for _, duplicate := range ownComments[min(len(ownComments), 1):] {
		if err := p.ignoreRejection(p.GitHub.DeleteComment(ctx, duplicate.ID)); err != nil {
			return PostedComment{}, err
		}
	}
	return PostedComment{
		ID:            current.ID,
		ContentDigest: desired.ContentDigest,
		BodyDigest:    model.Digest(current.Body),
	}, nil
}

// filterOwnComments returns our own review comments. The one with the known id is ours even if its marker was removed.
func (p *Publisher) filterOwnComments(
	ctx context.Context,
	all []github.Comment,
	knownID int64,
) ([]github.Comment, error) {
	var ownComments []github.Comment
	for _, comment := range all {
		isOwn := comment.ID == knownID
		if !isOwn && strings.HasPrefix(comment.Body, Marker) {
			var err error
			isOwn, err = p.IsOwnComment(ctx, comment)
			if err != nil {
				return nil, err
			}
		}
		if isOwn {
			ownComments = append(ownComments, comment)
		}
	}
	return ownComments, nil
}

// The reactions that a command's comment can get.
const (
	ReactionAccepted = "+1"
	ReactionSeen     = "eyes"
	ReactionRejected = "confused"
)

// Reply is an answer to a command.
type Reply struct {
	Number   int
	Key      string // identifies the command
	Markdown string
	// MayExist is set if an earlier attempt may have posted it.
	MayExist bool
}

// PublishReply posts an answer to a command, once.
func (p *Publisher) PublishReply(ctx context.Context, reply Reply) error {
	marker := "<!-- agentgate:reply " + reply.Key + " -->"
	if reply.MayExist {
		comments, err := p.GitHub.ListComments(ctx, reply.Number)
		if err != nil || hasBotComment(comments, marker) {
			return err
		}
	}
	_, err := p.GitHub.AddComment(ctx, reply.Number, marker+"\n"+reply.Markdown)
	return err
}

func hasBotComment(comments []github.Comment, marker string) bool {
	return slices.ContainsFunc(comments, func(c github.Comment) bool {
		return c.User.IsBot() && strings.HasPrefix(c.Body, marker)
	})
}
