package contract

import (
	"net/http"
	"strings"
	"testing"

	"agentgate/internal/github"
)

func TestCommentsAreListedInOrderWithTheirApp(t *testing.T) {
	env := newTestEnvironment(t)
	appClient := env.newAppClient()
	pull := env.openSimplePull()
	for _, client := range []*github.Repo{env.client, appClient} {
		_, err := client.AddComment(t.Context(), pull.Number, "<!-- marker -->\ntext")
		requireNoError(t, err)
	}
	var comments []github.Comment
	env.waitUntil("both comments are listed", func() bool {
		var err error
		comments, err = appClient.ListComments(t.Context(), pull.Number)
		requireNoError(t, err)
		return len(comments) == 2
	})
	assertEqual(t, "the ids ascend", comments[0].ID < comments[1].ID, true)
	for i, isByApp := range []bool{false, true} {
		isAuthor, err := env.app.IsCommentAuthor(t.Context(), comments[i])
		requireNoError(t, err)
		assertEqual(t, "the App is the author", isAuthor, isByApp)
		assertEqual(t, "the author is a bot", comments[i].User.IsBot(), isByApp)
		assertEqual(t, "the body", comments[i].Body, "<!-- marker -->\ntext")
	}
}

// The Action persists a revoke by editing the approval. A workflow's token is an installation token too.
func TestAnEditByAnAppStaysVisible(t *testing.T) {
	env := newTestEnvironment(t)
	appClient := env.newAppClient()
	comment, err := env.client.AddComment(t.Context(), env.openSimplePull().Number, "original")
	requireNoError(t, err)
	requireNoError(t, appClient.AddReaction(t.Context(), comment.ID, "+1"))
	requireNoError(t, appClient.AddReaction(t.Context(), comment.ID, "+1"))
	assertEqual(t, "a new comment counts as edited", comment.UpdatedAt.After(comment.CreatedAt), false)

	env.waitUntil("an edit changes updated_at", func() bool { // which has a resolution of one second
		comment, err = appClient.EditComment(t.Context(), comment.ID, "x"+comment.Body)
		requireNoError(t, err)
		return comment.UpdatedAt.After(comment.CreatedAt)
	})
	comment, err = env.client.EditComment(t.Context(), comment.ID, "original")
	requireNoError(t, err)
	assertEqual(t, "a restored comment counts as edited", comment.UpdatedAt.After(comment.CreatedAt), true)
}

func TestAReactionIsNotAnEdit(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.openSimplePull()
	comment, err := env.client.AddComment(t.Context(), pull.Number, "text")
	requireNoError(t, err)
	clock, err := env.client.AddComment(t.Context(), pull.Number, "x")
	requireNoError(t, err)
	env.waitUntil("GitHub's clock has advanced", func() bool {
		clock, err = env.client.EditComment(t.Context(), clock.ID, "x"+clock.Body)
		requireNoError(t, err)
		return clock.UpdatedAt.After(comment.CreatedAt)
	})
	requireNoError(t, env.client.AddReaction(t.Context(), comment.ID, "+1"))
	comments, err := env.client.ListComments(t.Context(), pull.Number)
	requireNoError(t, err)
	assertEqual(t, "updated_at is unchanged", comments[0].UpdatedAt.Equal(comment.CreatedAt), true)
}

func TestCommentSizeLimit(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.openSimplePull()
	_, err := env.client.AddComment(t.Context(), pull.Number, strings.Repeat("x", 65_000))
	requireNoError(t, err)
	_, err = env.client.AddComment(t.Context(), pull.Number, strings.Repeat("x", 300_000))
	assertEqual(t, "the status of an oversized comment", github.GetStatusCode(err), http.StatusUnprocessableEntity)
}

func TestReviewCommentMustBeInsideTheDiff(t *testing.T) {
	env := newTestEnvironment(t)
	client := env.newAppClient()
	pull := env.openSimplePull()
	comments := []github.LineComment{{Path: "contract.txt", Line: 1, Side: "RIGHT", Body: "```suggestion\nfixed\n```"}}
	requireNoError(t, client.AddReview(t.Context(), pull.Number, pull.Head.SHA, "text", comments))
	comments[0].Line = 99
	err := client.AddReview(t.Context(), pull.Number, pull.Head.SHA, "text", comments)
	assertEqual(t, "the status for a line outside the diff", github.GetStatusCode(err), http.StatusUnprocessableEntity)
}
