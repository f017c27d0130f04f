package checks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/app/job"
	"agentgate/internal/app/store"
	"agentgate/internal/app/task"
	"agentgate/internal/approval"
	"agentgate/internal/command"
	"agentgate/internal/display"
	"agentgate/internal/pullrequest"
	"agentgate/internal/pullrequest/publish"
	"agentgate/internal/report"
)

const helpText = "| Command | What it does | Who |\n| --- | --- | --- |\n" +
	"| `/agentgate approve [REASON]` | Accepts the new grants that the review shows " +
	"| write access, but not the author |\n" +
	"| `/agentgate revoke [REASON]` | Withdraws the approvals | write access |\n" +
	"| `/agentgate rerun` | Reviews again | write access, or the author |\n" +
	"| `/agentgate can [--as NAME] CALL` | Says whether a call such as `Bash(git push)` runs without a prompt, before and after " +
	"| write access, or the author |\n" +
	"| `/agentgate explain NAME` | Explains a rule, or the grants of `main`, an agent, a skill or a workflow " +
	"| write access, or the author |\n" +
	"| `/agentgate help` | Shows this table | write access, or the author |\n"

// A response is the reaction and the reply to a command. Either may be empty.
type response struct {
	reaction string
	markdown string
}

func newRejection(format string, args ...any) response {
	return response{reaction: publish.ReactionRejected, markdown: report.RenderInline(fmt.Sprintf(format, args...))}
}

func newAnswer(markdown string) response {
	return response{reaction: publish.ReactionSeen, markdown: markdown}
}

// handleCommand runs a command, or replies with the reason for its rejection.
func handleCommand(ctx context.Context, j *job.Job, t task.Command) error {
	if t.Via == approval.ViaButton {
		shown, err := j.Store.LoadReviewWithoutDetail(ctx, t.ReviewID)
		if err != nil || shown.Repo != j.Repo.ID || shown.Kind != store.ReviewKindPull {
			return store.IgnoreNotFound(err)
		}
		t.Number = shown.Number
	}
	admission, err := admitCommand(ctx, j, t)
	if err != nil || admission == store.Dropped {
		return err
	}
	r := newRejection("Too many commands from %s. Try again in ten minutes.", display.Quote(t.Login))
	if admission != store.FirstOverflow {
		r, err = runCommand(ctx, j, t)
		if err != nil {
			return errors.Join(err, recheckIfRevokeFails(ctx, j, t))
		}
	}
	ignored := command.Command{Verb: t.Verb, IgnoredVerbs: t.IgnoredVerbs}.FormatIgnored()
	if ignored != "" && admission != store.FirstOverflow {
		r.markdown = strings.TrimSpace(r.markdown + "\n\n" + report.RenderInline(ignored))
	}
	return sendResponse(ctx, j, t, r)
}

// recheckIfRevokeFails queues a review once a revoke has failed job.SilentAttempts times. That review cannot count an
// approval until it has verified the revoke, so the check fails and does not stay green during an outage.
func recheckIfRevokeFails(ctx context.Context, j *job.Job, t task.Command) error {
	if t.Verb != command.Revoke || j.Attempt != job.SilentAttempts {
		return nil
	}
	return j.Enqueue(ctx, j.Store, task.Pull{Repo: t.Repo, Number: t.Number})
}

func runCommand(ctx context.Context, j *job.Job, t task.Command) (response, error) {
	verbs := []string{command.Approve, command.Revoke, command.Rerun, command.Can, command.Explain, command.Help}
	if !slices.Contains(verbs, t.Verb) {
		return newRejection("%s is not a command. The commands are %s.",
			display.Quote(t.Verb), display.QuoteAll(verbs, len(verbs))), nil
	}
	pull, err := j.Store.LoadPullRequest(ctx, j.Repo.ID, t.Number)
	if err != nil {
		return response{}, err
	}
	permission, err := j.GitHub.FetchPermission(ctx, t.Login)
	if err != nil {
		return response{}, err
	}
	issuer := pullrequest.Issuer{Login: t.Login, Permission: permission}
	if !issuer.MayIssue(t.Verb, pull.Author) {
		who := display.Quote(t.Login)
		return newRejection("%s cannot use `%s`: that needs write access to this repository.", who, t.Verb), nil
	}
	if err := j.Store.AcceptCommand(ctx, newCommandRow(t)); err != nil {
		return response{}, err
	}

	switch t.Verb {
	case command.Approve:
		return handleApprove(ctx, j, t, pull, permission)
	case command.Revoke:
		err := recordDecision(ctx, j, t.Number, newDecision(t, approval.Revoke, t.Argument))
		return response{reaction: publish.ReactionAccepted}, err
	case command.Rerun:
		return response{reaction: publish.ReactionSeen}, rerunPull(ctx, j, pull)
	case command.Can:
		return can(ctx, j, t)
	case command.Explain:
		return explain(ctx, j, t)
	}
	return newAnswer(helpText), nil
}

func rerunPull(ctx context.Context, j *job.Job, pull store.Pull) error {
	return j.Store.InTx(ctx, func(tx *store.Store) error {
		if err := tx.InvalidateCheckRun(ctx, j.Repo.ID, pull.HeadSHA); err != nil {
			return err
		}
		return j.Enqueue(ctx, tx, task.Pull{Repo: j.Repo.ID, Number: pull.Number})
	})
}

func sendResponse(ctx context.Context, j *job.Job, t task.Command, r response) error {
	if r.reaction != "" && t.Via == approval.ViaComment {
		if err := j.IgnoreRejection(j.GitHub.AddReaction(ctx, t.Source, r.reaction)); err != nil {
			return err
		}
	}
	if r.markdown == "" || t.Via == approval.ViaReview { // an approving review gets no reply
		return nil
	}
	isFirstAttempt, err := j.Store.BeginReply(ctx, newCommandRow(t))
	if err != nil {
		return err
	}
	reply := publish.Reply{Number: t.Number, Key: t.Key(), Markdown: r.markdown, MayExist: !isFirstAttempt}
	return j.IgnoreRejection(newPublisher(j).PublishReply(ctx, reply))
}

func newCommandRow(t task.Command) store.Command {
	return store.Command{Repo: t.Repo, ID: t.Key(), Number: t.Number, Login: t.Login}
}

func newDecision(t task.Command, kind, reason string) approval.Decision {
	return approval.Decision{
		Kind:   kind,
		Via:    t.Via,
		Source: t.Source,
		Login:  t.Login,
		Reason: approval.SanitizeReason(reason),
		At:     t.At,
	}
}
