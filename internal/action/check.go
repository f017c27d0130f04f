package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/approval"
	"agentgate/internal/display"
	"agentgate/internal/github"
	"agentgate/internal/pullrequest"
	"agentgate/internal/pullrequest/publish"
	"agentgate/internal/report"
	"agentgate/internal/review"
)

// maxSummaryBytes is under the 1 MiB at which the runner drops a step's summary.
const maxSummaryBytes = 1_000_000

// stateClosed is the state of a pull request that is not open, merged or not.
const stateClosed = "closed"

// checkPullRequest reviews the commit that the job's result will be attached to.
func (j *job) checkPullRequest(ctx context.Context) error {
	eventPull := j.event.Pull
	if eventPull.Number == 0 || eventPull.Head.SHA == "" {
		return errors.New("the event names no pull request")
	}
	var own, worst *pullRequestReview
	var isNewestHead bool
	err := j.runInSession(ctx, func(s *session) error {
		pull, err := j.github.FetchPullRequest(ctx, eventPull.Number)
		if err != nil {
			return err
		}
		// A re-run replays an old event, and the API can lag behind a new one. So the base is whichever is newer. The
		// head is always the event's, because an old commit must not get the verdict of a newer one.
		eventIsNewer := j.event.isNewerThan(pull)
		isNewestHead = eventIsNewer || pull.Head.SHA == eventPull.Head.SHA
		pull.Head.SHA = eventPull.Head.SHA
		if eventIsNewer {
			pull.Base.Ref = cmp.Or(eventPull.Base.Ref, pull.Base.Ref)
		}
		own, err = s.reviewPullRequest(ctx, pull)
		if err != nil {
			return err
		}
		worst, err = s.findWorstReviewOfCommit(ctx, own)
		return err
	})
	if err != nil {
		return j.reportFailure(err)
	}
	// A workflow that a ruleset requires gets no comment events, so this may be the only job that sees a revoke.
	if err := j.markApprovalsRevoked(ctx, own.revokedComments); err != nil {
		j.log.Warn("cannot mark the approvals as revoked", "error", err)
	}
	if isNewestHead {
		j.publishToPullRequest(ctx, own)
	}
	if worst != own {
		note := publish.FormatSharedCommitNote(worst.pull.Number)
		j.logf("%s", strings.TrimSpace(note))
		if err := appendToFile(j.summaryFile, note); err != nil {
			return fmt.Errorf("cannot write the job's summary: %w", err)
		}
	}
	return j.reportReview(worst.MergeReview, worst.ApprovalCode())
}

// isNewerThan reports whether the event describes a later state of its pull request than the API does.
func (e event) isNewerThan(pull github.Pull) bool {
	if e.Pull.UpdatedAt.Equal(pull.UpdatedAt) { // GitHub's times are whole seconds
		return e.Before == pull.Head.SHA || e.Changes.Base.Ref.From == pull.Base.Ref
	}
	return e.Pull.UpdatedAt.After(pull.UpdatedAt)
}

// findWorstReviewOfCommit returns the review that decides the job's result. That result belongs to the commit, so it is
// the worst among the open pull requests on the commit. own decides for a closed pull request only if there are none.
func (s *session) findWorstReviewOfCommit(ctx context.Context, own *pullRequestReview) (*pullRequestReview, error) {
	if own.pull.State != stateClosed && own.Verdict != review.Pass {
		return own, nil
	}
	others, err := s.listOtherPullsAtHead(ctx, own.pull)
	if err != nil {
		return nil, err
	}
	worst := own
	for _, pull := range others {
		other, err := s.reviewPullRequest(ctx, pull)
		if err != nil || other.Verdict != review.Pass {
			return other, err
		}
		if worst.pull.State == stateClosed {
			worst = other
		}
	}
	return worst, nil
}

// listOtherPullsAtHead returns the other open pull requests of the repository that have the same head as own.
func (s *session) listOtherPullsAtHead(ctx context.Context, own github.Pull) ([]github.Pull, error) {
	isOwnAndOpen := func(pull github.Pull) bool { return pull.Number == own.Number && pull.State != stateClosed }
	pulls, err := s.github.ListPullsForCommit(ctx, own.Head.SHA)
	if err != nil || !slices.ContainsFunc(pulls, isOwnAndOpen) {
		// That list is empty for a commit that exists only in a fork. The full list can take many pages.
		pulls, err = s.github.ListOpenPulls(ctx)
	}
	return slices.DeleteFunc(pulls, func(pull github.Pull) bool {
		// GitHub also lists the pull requests from this repository into the one that it was forked from.
		isUpstream := pull.Base.Repo.ID != own.Base.Repo.ID
		return isUpstream || pull.Number == own.Number || pull.State == stateClosed || pull.Head.SHA != own.Head.SHA
	}), err
}

// publishToPullRequest writes the comment and the suggested fixes. A fork's token may not, and the verdict does not
// depend on them, so a failure is only logged.
func (j *job) publishToPullRequest(ctx context.Context, result *pullRequestReview) {
	if result.pull.State == stateClosed {
		return // after a merge there is no change left to review, and the comment is the record of what there was
	}
	if result.commentsErr != nil {
		j.log.Warn("cannot read the comments, so none is written and no approval counts", "error", result.commentsErr)
		return
	}
	number := result.pull.Number
	markdown := j.renderReview(result.MergeReview, result.ApprovalCode(), 0)
	comment := publish.Comment{Number: number, Markdown: markdown, Create: !result.IsEmpty()}
	_, err := j.publisher.PublishComment(ctx, comment, result.comments, publish.PostedComment{})
	if err == nil {
		suggestions := publish.BuildSuggestions(result.Findings, result.Comparison)
		_, err = j.publisher.PublishSuggestions(ctx, number, result.Version.Head, suggestions)
	}
	switch {
	case github.IsRejected(err):
		j.logf("The token may not comment on this pull request, so the review is only in the job's summary.")
	case err != nil:
		j.log.Warn("cannot comment on the pull request", "error", err)
	}
}

// reportReview writes a review to the job's summary, annotations and log, and returns the job's result.
func (j *job) reportReview(result pullrequest.MergeReview, code approval.Code) error {
	if err := j.writeSummaryAndVerdict(result.Verdict, j.renderReview(result, code, maxSummaryBytes)); err != nil {
		return err
	}
	report.WriteReviewCommands(j.out, result.Review)
	j.logf("%s", report.FormatHeadline(result.Review))
	if len(result.Pending) > 0 && code != "" {
		j.logf("To approve, comment on the pull request: /agentgate approve %s", code)
	}
	if result.Verdict == review.Pass || result.ReportOnly {
		return nil
	}
	return ErrBlocked
}

// reportFailure writes to the job's summary that the review failed. The job fails, in report-only mode too.
func (j *job) reportFailure(failure error) error {
	incomplete := review.NewIncomplete(pullrequest.DescribeFailure(failure))
	summary := report.RenderReview(incomplete, report.Options{Surface: report.Action})
	if err := j.writeSummaryAndVerdict(incomplete.Verdict, summary); err != nil {
		return err
	}
	// The runner would take a line of the log that starts with "::" for a command.
	return errors.New(display.Sanitize(failure.Error()))
}

func (j *job) writeSummaryAndVerdict(verdict review.Verdict, summary string) error {
	if err := appendToFile(j.summaryFile, summary); err != nil {
		return fmt.Errorf("cannot write the job's summary: %w", err)
	}
	if err := appendToFile(j.outputFile, "verdict="+string(verdict)+"\n"); err != nil {
		return fmt.Errorf("cannot write the step's output: %w", err)
	}
	return nil
}

func (j *job) renderReview(result pullrequest.MergeReview, code approval.Code, maxBytes int) string {
	options := report.Options{Surface: report.Action, ApprovalCode: string(code), MaxBytes: maxBytes}
	if j.serverURL != "" {
		options.Blob = j.serverURL + "/" + report.EscapePath(j.owner+"/"+j.name) + "/blob/" + result.Version.Head + "/"
	}
	return report.RenderReview(result.Review, options)
}
