// Package action is `agentgate action`: a review inside GitHub Actions, with no server and no database.
//
// It reads the pull request through GitHub's API, so it needs no checkout and runs nothing from the change. The job's
// own result is the check, and approvals are read from the pull request's comments on every run.
package action

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"

	"agentgate/internal/display"
	"agentgate/internal/github"
	"agentgate/internal/pullrequest"
	"agentgate/internal/pullrequest/publish"
)

// botLogin is the author of whatever a workflow's token posts.
const botLogin = "github-actions[bot]"

// ErrBlocked is returned when the review completed, and the change fails or needs approval.
var ErrBlocked = errors.New("the review blocks the change")

// Run handles the event that started the job. orgPolicyPath is the organisation's policy file, or "".
func Run(ctx context.Context, orgPolicyPath string, stdout, stderr io.Writer) error {
	runner, err := readRunnerEnvironment()
	if err != nil {
		return err
	}
	orgPolicy, err := readOrgPolicy(orgPolicyPath)
	if err != nil {
		return err
	}
	j := newJob(runner, orgPolicy, stdout, stderr)
	if isPullRequestEvent(runner.eventName) {
		return j.checkPullRequest(ctx)
	}
	switch runner.eventName {
	case "merge_group":
		return j.checkMergeGroup(ctx)
	case "issue_comment":
		return j.handleComment(ctx)
	}
	return fmt.Errorf(
		"there is nothing to review for a %s event; run this on pull_request, issue_comment and merge_group",
		display.Quote(runner.eventName),
	)
}

// isPullRequestEvent reports whether a job that an event starts counts as a check of the pull request.
func isPullRequestEvent(name string) bool {
	return name == "pull_request" || name == "pull_request_target" || name == "pull_request_review"
}

// A job is one run of the Action.
type job struct {
	runnerEnvironment
	orgPolicy pullrequest.PolicyFile
	github    *github.Repo
	// teamsClient looks up team membership, which a workflow's own token may not read.
	teamsClient *github.Repo
	publisher   *publish.Publisher
	out         io.Writer
	log         *slog.Logger
}

func newJob(r runnerEnvironment, orgPolicy pullrequest.PolicyFile, stdout, stderr io.Writer) *job {
	host := github.NewHost(r.apiURL, r.serverURL, nil)
	if r.graphQLURL != "" {
		host.GraphQLURL = r.graphQLURL
	}
	j := &job{
		runnerEnvironment: r,
		orgPolicy:         orgPolicy,
		github:            host.NewTokenInstallation(r.token).NewRepo(r.owner, r.name),
		teamsClient:       host.NewTokenInstallation(r.teamsToken).NewRepo(r.owner, r.name),
		out:               stdout,
		log:               slog.New(slog.NewTextHandler(stderr, nil)),
	}
	isOwnComment := func(_ context.Context, comment github.Comment) (bool, error) {
		return comment.User.Login == botLogin, nil
	}
	j.publisher = &publish.Publisher{GitHub: j.github, Log: j.log, IsOwnComment: isOwnComment}
	return j
}

// logf writes a line to the job's log.
func (j *job) logf(format string, args ...any) { _, _ = fmt.Fprintf(j.out, format+"\n", args...) }

func readOrgPolicy(path string) (pullrequest.PolicyFile, error) {
	if path == "" {
		return pullrequest.PolicyFile{}, nil
	}
	text, err := os.ReadFile(path) //nolint:gosec // the workflow names it
	if err != nil {
		return pullrequest.PolicyFile{}, fmt.Errorf("cannot read the organisation's policy: %w", err)
	}
	return pullrequest.PolicyFile{Name: "org-policy", Present: true, Text: string(text)}, nil
}
