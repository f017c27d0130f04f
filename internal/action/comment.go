package action

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/command"
	"agentgate/internal/display"
	"agentgate/internal/github"
	"agentgate/internal/pullrequest"
	"agentgate/internal/pullrequest/publish"
	"agentgate/internal/report"
)

const (
	helpMessage        = "The commands here are `/agentgate approve CODE`, `/agentgate revoke` and `/agentgate rerun`."
	rerunFailedMessage = "The check could not be re-run, so it still shows its earlier result. Re-run it by hand."
)

// handleComment runs a comment's command. A job that a comment started never counts as a pull request's check, so this
// one re-runs the job that does. Its token may write even for a fork, so it also updates the review's comment.
func (j *job) handleComment(ctx context.Context) error {
	parsed, found := j.event.parseCommand()
	if !found || j.event.Issue.Pull == nil || j.event.Comment.User.IsBot() {
		j.logf("This comment contains no command for agentgate.")
		return nil
	}

	var pull github.Pull
	issuer := pullrequest.Issuer{Login: j.event.Comment.User.Login}
	lookupErr := j.retry(ctx, func() (err error) {
		if pull, err = j.github.FetchPullRequest(ctx, j.event.Issue.Number); err != nil {
			return err
		}
		issuer.Permission, err = j.github.FetchPermission(ctx, issuer.Login)
		return err
	})
	switch {
	case lookupErr != nil && !command.IsDecision(parsed.Verb):
		return lookupErr
	case lookupErr != nil:
		// A revoke must still reach the check, whose job looks up the permission itself.
		j.log.Warn("cannot look up the commenter's permission", "error", lookupErr)
	case !issuer.MayIssue(parsed.Verb, pull.User.Login):
		j.logf("%s may not issue this command.", display.Quote(issuer.Login))
		return j.respond(ctx, publish.ReactionRejected) // a reply to everyone would let strangers flood the page
	case !command.IsDecision(parsed.Verb) && parsed.Verb != command.Rerun:
		return j.respond(ctx, publish.ReactionSeen, helpMessage, parsed.FormatIgnored())
	}

	var problems []string
	if parsed.Verb == command.Revoke && (lookupErr != nil || !j.persistEventRevoke(ctx)) {
		problems = append(problems, revokeNotPersistedMessage)
	}
	reaction := publish.ReactionSeen
	if lookupErr == nil {
		if result, ok := j.refreshReview(ctx, pull); ok {
			reaction = publish.ReactionAccepted
			problems = append(problems, result.rejections[j.event.Comment.ID])
		}
	}
	skipReason, rerunErr := j.rerunChecks(ctx, pull.Head.SHA, issuer, parsed.Verb)
	if rerunErr != nil {
		// The pull request does not show that this job failed, so a revoke would seem to have worked.
		problems = append(problems, rerunFailedMessage)
	}
	if strings.Join(problems, "") != "" {
		reaction = publish.ReactionRejected
	}
	respondErr := j.respond(ctx, reaction, append(problems, skipReason, parsed.FormatIgnored())...)
	if rerunErr != nil {
		return wrapRerunError(rerunErr)
	}
	return respondErr
}

// parseCommand returns the command that a comment's event is about. An edit that changes an approval or a revoke is
// about that decision, unless the comment now revokes.
func (e event) parseCommand() (parsed command.Command, found bool) {
	parsed, found = command.Parse(e.Comment.Body)
	previous, _ := command.Parse(e.Changes.Body.From)
	if parsed.Verb != command.Revoke && command.IsDecision(previous.Verb) {
		return previous, true
	}
	return parsed, found
}

// refreshReview reviews the pull request and updates its comment. A failure is only logged, because it must not keep a
// revoke from the check.
func (j *job) refreshReview(ctx context.Context, pull github.Pull) (result *pullRequestReview, ok bool) {
	err := j.runInSession(ctx, func(s *session) (err error) {
		if result, err = s.reviewPullRequest(ctx, pull); err != nil {
			return err
		}
		// While the API does not list a new comment, a re-run would not see it either.
		isEventComment := func(comment github.Comment) bool { return comment.ID == j.event.Comment.ID }
		if j.event.Action == "created" && !slices.ContainsFunc(result.comments, isEventComment) {
			return fmt.Errorf("GitHub does not list comment %d yet", j.event.Comment.ID)
		}
		return nil
	})
	if err != nil {
		j.log.Warn("cannot review the pull request", "error", err)
		return nil, false
	}
	j.publishToPullRequest(ctx, result)
	return result, true
}

// respond reacts to a new comment, and replies with the sentences that are not empty.
func (j *job) respond(ctx context.Context, reaction string, sentences ...string) error {
	if j.event.Action != "created" {
		return nil
	}
	id := j.event.Comment.ID
	if err := pullrequest.IgnoreRejection(j.log, j.github.AddReaction(ctx, id, reaction)); err != nil {
		return err
	}
	message := strings.Join(slices.DeleteFunc(sentences, func(sentence string) bool { return sentence == "" }), " ")
	if message == "" {
		return nil
	}
	j.logf("Replying: %s", message)
	return pullrequest.IgnoreRejection(j.log, j.publisher.PublishReply(ctx, publish.Reply{
		Number:   j.event.Issue.Number,
		Key:      fmt.Sprint("comment-", id),
		Markdown: report.RenderInline(message),
		MayExist: true,
	}))
}
