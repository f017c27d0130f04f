package action

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentgate/internal/command"
	"agentgate/internal/github"
	"agentgate/internal/pullrequest"
)

const (
	// A run in progress may have read the comments too early, and GitHub re-runs only a completed one.
	runTimeout      = 10 * time.Minute
	maxPollInterval = 15 * time.Second
	// maxRunCount bounds the runs on one commit that a command re-runs.
	maxRunCount = 10
	// maxRerunAttempt keeps the last of GitHub's 50 re-runs for decisions, so that a revoke can still fail the check.
	maxRerunAttempt = 40
)

// rerunChecks re-runs this workflow's runs on a commit, for a command with that verb. It returns the reason why one of
// them must not be re-run, or "".
//
// Several pull requests can share the commit, and GitHub does not say which of them a fork's run belongs to. So the
// older runs are re-run too.
func (j *job) rerunChecks(
	ctx context.Context,
	sha string,
	issuer pullrequest.Issuer,
	verb string,
) (skipReason string, err error) {
	switch {
	case sha == "":
		return "", errors.New("the pull request could not be read")
	case j.workflowPath == "":
		return "", errors.New("GITHUB_WORKFLOW_REF names no workflow in this repository")
	}
	runs, err := j.waitForRuns(ctx, sha)
	if err != nil {
		return "", err
	}
	var rerunErrs []error
	for _, run := range slices.Backward(runs) {
		if reason := findSkipReason(run, issuer, verb); reason != "" {
			skipReason = reason
			continue
		}
		err := j.retry(ctx, func() error { return j.rerunWorkflow(ctx, sha, run.ID) })
		switch {
		case err == nil:
			j.logf("Started run %d again.", run.ID)
		case run.ID == runs[0].ID || !github.IsRejected(err): // an older run may be past the 30-day limit
			rerunErrs = append(rerunErrs, err)
		}
	}
	return skipReason, errors.Join(rerunErrs...)
}

// findSkipReason returns why a command must not re-run a completed run, or "". A re-run also releases a fork's run that
// awaits a maintainer, which would execute the fork's version of the workflow on the repository's runners.
func findSkipReason(run github.WorkflowRun, issuer pullrequest.Issuer, verb string) string {
	hasExecuted := run.Conclusion == "success" || run.Conclusion == "failure"
	switch {
	case run.Conclusion == "action_required", !hasExecuted && !issuer.Permission.CanWrite():
		return "The workflow's run awaits a maintainer, who can start it from the Actions tab."
	case run.Attempt >= maxRerunAttempt && (!command.IsDecision(verb) || !issuer.Permission.CanWrite()):
		return "The workflow's run is near GitHub's re-run limit. Push a commit to start a new one."
	}
	return ""
}

// waitForRuns waits until the newest run for each event has completed, and returns the completed runs, newest first.
func (j *job) waitForRuns(ctx context.Context, sha string) ([]github.WorkflowRun, error) {
	deadline := time.Now().Add(runTimeout)
	for interval := initialBackoff; time.Now().Before(deadline); interval = min(2*interval, maxPollInterval) {
		var runs []github.WorkflowRun
		err := j.retry(ctx, func() (err error) {
			runs, err = j.listCheckRuns(ctx, sha)
			return err
		})
		switch {
		case err != nil:
			return nil, err
		case len(runs) == 0:
			const hint = "push to the pull request, or close and reopen it"
			return nil, fmt.Errorf("this workflow has no run on commit %.7s; %s", sha, hint)
		case !isNewestRunInProgress(runs):
			runs = slices.DeleteFunc(runs, isInProgress)
			return runs[:min(len(runs), maxRunCount)], nil
		}
		if err := sleep(ctx, interval); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("its run did not complete within %v", runTimeout)
}

// listCheckRuns returns this workflow's runs on a commit that count as a check, newest first.
func (j *job) listCheckRuns(ctx context.Context, sha string) ([]github.WorkflowRun, error) {
	runs, err := j.github.ListWorkflowRuns(ctx, sha)
	return slices.DeleteFunc(runs, func(run github.WorkflowRun) bool {
		path, _, _ := strings.Cut(run.Path, "@")
		return path != j.workflowPath || !isPullRequestEvent(run.Event)
	}), err
}

func isNewestRunInProgress(newestFirst []github.WorkflowRun) bool {
	seenEvents := map[string]bool{}
	for _, run := range newestFirst {
		if !seenEvents[run.Event] && isInProgress(run) {
			return true
		}
		seenEvents[run.Event] = true
	}
	return false
}

// rerunWorkflow starts a completed run again. It also succeeds if another comment's job has started the run meanwhile.
func (j *job) rerunWorkflow(ctx context.Context, sha string, id int64) error {
	rerunErr := j.github.RerunWorkflow(ctx, id)
	if rerunErr == nil {
		return nil
	}
	runs, err := j.listCheckRuns(ctx, sha)
	hasStarted := func(run github.WorkflowRun) bool { return run.ID == id && isInProgress(run) }
	if err == nil && slices.ContainsFunc(runs, hasStarted) {
		return nil
	}
	return rerunErr
}

func isInProgress(run github.WorkflowRun) bool { return run.Status != "completed" }

func wrapRerunError(err error) error {
	if github.IsRejected(err) {
		const hint = "the workflow needs `actions: write`, and a run over 30 days old needs a new push"
		return fmt.Errorf("cannot re-run the pull request's job (%s): %w", hint, err)
	}
	return fmt.Errorf("cannot re-run the pull request's job: %w", err)
}
