package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/pullrequest/publish"
)

const workflowPath = ".github/workflows/agentgate.yml"

// actionEnvironment is a repository that uses the Action, with no App installed.
type actionEnvironment struct {
	*testEnvironment
	repo      *fakehub.Repo
	token     string
	variables []string
}

func newActionEnvironment(t *testing.T, base ...files) *actionEnvironment {
	t.Helper()
	t.Parallel()
	env := newUnstartedEnvironment(t)
	return attachAction(env, env.org.AddRepo("app", mergeFiles(append(base, files{"main.go": "app"})...)))
}

func attachAction(env *testEnvironment, repo *fakehub.Repo) *actionEnvironment {
	repo.SetPermission("colleague", "write")
	token := repo.IssueWorkflowToken(
		map[string]string{"contents": "read", "pull_requests": "write", "actions": "write"},
	)
	return &actionEnvironment{testEnvironment: env, repo: repo, token: token}
}

type payload = map[string]any

// A jobResult is what one run of the Action left behind.
type jobResult struct {
	status  int
	log     string
	summary string
	outputs string
}

var approvalLinePattern = regexp.MustCompile(`/agentgate approve [0-9a-f]{64}`)

// findApprovalLine returns the comment that the summary asks an approver to post.
func (r jobResult) findApprovalLine() string { return approvalLinePattern.FindString(r.summary) }

func (action *actionEnvironment) runJob(event string, body payload) jobResult {
	action.t.Helper()
	dir := action.t.TempDir()
	text, err := json.Marshal(body)
	requireNoError(action.t, err)
	requireNoError(action.t, os.WriteFile(filepath.Join(dir, "event.json"), text, 0o600))
	cmd := exec.CommandContext(action.t.Context(), buildBinary(), "action")
	cmd.Dir = dir
	cmd.Env = append([]string{
		"GITHUB_EVENT_NAME=" + event,
		"GITHUB_EVENT_PATH=event.json",
		"GITHUB_STEP_SUMMARY=summary.md",
		"GITHUB_OUTPUT=outputs",
		"GITHUB_REPOSITORY=acme/app",
		"GITHUB_WORKFLOW_REF=acme/app/" + workflowPath + "@refs/heads/main",
		"GITHUB_API_URL=" + action.Hub.APIURL,
		"GITHUB_SERVER_URL=" + action.Hub.WebURL,
		"GITHUB_TOKEN=" + action.token,
	}, action.variables...)
	log, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		requireNoError(action.t, err)
	}
	summary, _ := os.ReadFile(filepath.Join(dir, "summary.md"))
	outputs, _ := os.ReadFile(filepath.Join(dir, "outputs"))
	action.assertNotContains(string(log), action.token)
	return jobResult{
		status:  cmd.ProcessState.ExitCode(),
		log:     string(log),
		summary: string(summary),
		outputs: string(outputs),
	}
}

func newPullPayload(pull *fakehub.Pull) payload {
	return payload{"action": "opened", "pull_request": payload{
		"number": pull.Number,
		"head":   payload{"sha": pull.Head()},
		"base":   payload{"ref": pull.Base()},
	}}
}

func newCommentPayload(pull *fakehub.Pull, id int64, login, body string) payload {
	return payload{
		"action":  "created",
		"issue":   payload{"number": pull.Number, "pull_request": payload{}},
		"comment": payload{"id": id, "body": body, "user": payload{"login": login}},
	}
}

func newGroupPayload(group fakehub.Group, pull *fakehub.Pull) payload {
	return payload{"action": "checks_requested", "merge_group": payload{
		"head_sha": group.HeadSHA,
		"head_ref": fmt.Sprintf("refs/heads/gh-readonly-queue/main/pr-%d-%s", pull.Number, group.BaseSHA),
		"base_sha": group.BaseSHA,
		"base_ref": "refs/heads/main",
	}}
}

// expectExit runs the pull request's job, and checks its exit status and what its summary says.
func (action *actionEnvironment) expectExit(pull *fakehub.Pull, status int, expectedTexts ...string) jobResult {
	action.t.Helper()
	return action.assertExit(action.runJob("pull_request", newPullPayload(pull)), status, expectedTexts...)
}

func (action *actionEnvironment) assertExit(result jobResult, status int, expectedTexts ...string) jobResult {
	action.t.Helper()
	if result.status != status {
		action.t.Fatalf(
			"the job exited with %d, expected %d\n%s\n%s",
			result.status,
			status,
			result.log,
			result.summary,
		)
	}
	action.assertContains(result.summary, expectedTexts...)
	return result
}

func newWorkflowRun(pull *fakehub.Pull, conclusion string) fakehub.WorkflowRun {
	return fakehub.WorkflowRun{Path: workflowPath, Event: "pull_request", HeadSHA: pull.Head(), Conclusion: conclusion}
}

// addWorkflowRun records a finished run of the workflow on the pull request's head.
func (action *actionEnvironment) addWorkflowRun(pull *fakehub.Pull) int64 {
	return action.repo.AddWorkflowRun(newWorkflowRun(pull, failure))
}

// runCommentJob posts a comment, runs the job that it starts, and checks the job's exit status.
func (action *actionEnvironment) runCommentJob(pull *fakehub.Pull, login, body string, status int) jobResult {
	action.t.Helper()
	event := newCommentPayload(pull, pull.Comment(login, body), login, body)
	return action.assertExit(action.runJob("issue_comment", event), status)
}

// postCommand is runCommentJob for a pull request that has a finished run to re-run.
func (action *actionEnvironment) postCommand(pull *fakehub.Pull, login, body string) jobResult {
	action.t.Helper()
	action.addWorkflowRun(pull)
	return action.runCommentJob(pull, login, body, 0)
}

func listActionComments(pull *fakehub.Pull, marker string) []string {
	var bodies []string
	for _, comment := range pull.Comments() {
		if comment.Login == fakehub.ActionsLogin && strings.HasPrefix(comment.Body, marker) {
			bodies = append(bodies, comment.Body)
		}
	}
	return bodies
}

func TestActionBlocksUntilApproved(t *testing.T) {
	action := newActionEnvironment(t, readOnlyAgent)
	pull := action.repo.Propose(agentWithBash)
	first := action.expectExit(pull, 1, "Needs approval", "Bash")
	action.assertContains(first.log, "::warning file="+agentAPath+",line=4", first.findApprovalLine())
	assertEqual(t, "the outputs", first.outputs, "verdict=needs-approval\n")

	other := action.repo.AddWorkflowRun(
		fakehub.WorkflowRun{Path: "ci.yml", Event: "pull_request", HeadSHA: pull.Head()},
	)
	run := action.addWorkflowRun(pull)
	line := first.findApprovalLine() + " needed for the tests"
	action.runCommentJob(pull, "maintainer", line, 0)
	assertEqual(t, "attempts of our run", action.repo.GetWorkflowRun(run).Attempt, 2)
	assertEqual(t, "attempts of another workflow's", action.repo.GetWorkflowRun(other).Attempt, 1)
	action.expectExit(pull, 0, "`maintainer` approved 1 new grant")

	pull.Push("author", readme)
	action.repo.Push("admin", "main", formatNamedAgent("b", "tools: Write"))
	pull.Rebase("author")
	action.expectExit(pull, 0)
	pull.Push("author", formatAgent("tools: Read, Bash, Write"))
	wider := action.expectExit(pull, 1, "`maintainer` approved 1 new grant")
	action.postCommand(pull, "colleague", wider.findApprovalLine())
	action.expectExit(pull, 0)
	action.postCommand(pull, "stranger", "/agentgate revoke")
	action.expectExit(pull, 0)
	action.postCommand(pull, "maintainer", "/agentgate revoke")
	action.expectExit(pull, 1)

	comments := listActionComments(pull, publish.Marker)
	assertEqual(t, "review comments", len(comments), 1)
	action.assertContains(comments[0], "Needs approval", wider.findApprovalLine())
}

func TestActionRejectsInvalidApprovals(t *testing.T) {
	action := newActionEnvironment(t, readOnlyAgent)
	pull := action.repo.Propose(readme)
	// The commit claims to be the author's, but GitHub knows who pushed it.
	pull.ForcePush("colleague", action.repo.Commit("author", pull.Head(), agentWithBash))
	pull.Push("maintainer", files{"notes.txt": "x"})
	line := action.expectExit(pull, 1).findApprovalLine()
	another := action.expectExit(action.repo.Propose(formatAgent("tools: Write")), 1).findApprovalLine()

	for _, test := range []struct{ login, body, reply string }{
		{"author", line, "their own pull request"},
		{"colleague", line, "pushed themselves"},
		{"maintainer", approve, "needs the review's code"},
		{"maintainer", line[:len(line)-8], "does not stand for"},
		{"maintainer", approve + " " + strings.Repeat("0", 64), "does not stand for"},
		{"maintainer", line[:len(line)-24] + another[len(another)-24:], "does not stand for"},
		{"maintainer", "/agentgate explain a", "The commands here are"},
	} {
		action.assertContains(action.postCommand(pull, test.login, test.body).log, test.reply)
	}
	replies := len(listActionComments(pull, replyMarker))
	assertEqual(t, "replies", replies, 7)
	action.postCommand(pull, "stranger", line)
	action.postCommand(pull, "helper[bot]", line)
	action.postCommand(pull, "maintainer", "> "+line)
	pull.EditComment("author", pull.Comment("maintainer", "Thanks."), line)
	pull.Comment("maintainer", another)
	assertEqual(t, "replies to the rest", len(listActionComments(pull, replyMarker)), replies)
	action.expectExit(pull, 1)

	action.postCommand(pull, "maintainer", line)
	action.expectExit(pull, 0)
}

func TestActionInvalidatesApprovals(t *testing.T) {
	action := newActionEnvironment(t, readOnlyAgent)
	pull := action.repo.Propose(formatAgent("tools: Read, Bash\nisolation: worktree"))
	action.postCommand(pull, "maintainer", action.expectExit(pull, 1).findApprovalLine())
	action.expectExit(pull, 0)
	pull.Push("colleague", agentWithBash)
	line := action.expectExit(pull, 1).findApprovalLine()
	action.assertContains(action.postCommand(pull, "colleague", line).log, "pushed themselves")
	action.postCommand(pull, "maintainer", line)
	action.expectExit(pull, 0)

	action.repo.Push("author", "release", readme)
	pull.Retarget("release")
	action.expectExit(pull, 1)
}

func TestActionReviewsTheCommitOfItsEvent(t *testing.T) {
	action := newActionEnvironment(t, readOnlyAgent)
	pull := action.repo.Propose(agentWithBash)
	old := newPullPayload(pull)
	pull.Push("author", readOnlyAgent)
	action.expectExit(pull, 0)
	action.assertExit(action.runJob("pull_request", old), 1, "Bash")
	assertEqual(t, "comments about the old commit", len(pull.Comments()), 0)
}

func TestActionOnAFork(t *testing.T) {
	action := newActionEnvironment(t, readOnlyAgent)
	pull := action.repo.Open(fakehub.Proposal{Author: "outsider", Fork: true, Files: agentWithBash})
	writeToken := action.token
	readToken := action.repo.IssueWorkflowToken(map[string]string{"contents": "read", "pull_requests": "read"})
	action.token = readToken
	result := action.expectExit(pull, 1, "Bash")
	action.assertContains(result.log, "may not comment")

	action.token = writeToken
	action.postCommand(pull, "maintainer", result.findApprovalLine())
	action.assertContains(fmt.Sprint(listActionComments(pull, publish.Marker)), "`maintainer` approved")
	action.token = readToken
	action.expectExit(pull, 0)
}

func TestActionWaitsForTheRunningJob(t *testing.T) {
	action := newActionEnvironment(t, readOnlyAgent)
	pull := action.repo.Propose(agentWithBash)
	run := action.repo.AddWorkflowRun(
		fakehub.WorkflowRun{Path: workflowPath, Event: "pull_request", HeadSHA: pull.Head()},
	)
	var pollCount atomic.Int32
	finishOnSecondPoll := func(r *http.Request) fakehub.Fault {
		if strings.HasSuffix(r.URL.Path, "/actions/runs") && pollCount.Add(1) == 2 {
			action.repo.FinishWorkflowRun(run, success)
		}
		return fakehub.Healthy
	}
	action.configureHub(func(b *fakehub.Behaviour) { b.Fault = finishOnSecondPoll })
	action.runCommentJob(pull, "maintainer", revoke, 0)
	assertEqual(t, "attempts", action.repo.GetWorkflowRun(run).Attempt, 2)
}

func TestActionPolicy(t *testing.T) {
	action := newActionEnvironment(t, readOnlyAgent, files{repoPolicyPath: "mode: report-only"})
	pull := action.repo.Propose(mergeFiles(agentWithBash, files{repoPolicyPath: "mode: enforce"}))
	action.expectExit(pull, 0, "report-only")

	path := filepath.Join(t.TempDir(), "org.yml")
	requireNoError(t, os.WriteFile(path, []byte(noShell), 0o600))
	action.variables = []string{"AGENTGATE_ORG_POLICY=" + path}
	action.expectExit(pull, 1, "No shells.")

	action.variables = nil
	action.repo.Push("admin", "main", files{repoPolicyPath: "forbid: ["})
	action.expectExit(action.repo.Propose(agentWithBash), 2, "is invalid")
	action.expectExit(action.repo.Propose(files{repoPolicyPath: noShell}), 0)
}

func TestActionInAMergeQueue(t *testing.T) {
	action := newActionEnvironment(t, readOnlyAgent)
	first := action.repo.Propose(agentWithBash)
	second := action.repo.Propose(formatNamedAgent("b", "tools: Write"))
	action.postCommand(first, "maintainer", action.expectExit(first, 1).findApprovalLine())
	action.postCommand(second, "maintainer", action.expectExit(second, 1).findApprovalLine())
	queue := action.repo.NewMergeQueue("main", fakehub.Squash)
	queue.Add("maintainer", first)
	top := queue.Add("maintainer", second)
	event := newGroupPayload(top, second)
	action.assertExit(action.runJob("merge_group", event), 0)
	first.Comment("maintainer", "/agentgate revoke")
	action.assertExit(action.runJob("merge_group", event), 1, "Bash")
}

func TestActionFailsOnErrors(t *testing.T) {
	action := newActionEnvironment(t, readOnlyAgent, files{repoPolicyPath: "mode: report-only"})
	pull := action.repo.Propose(agentWithBash)
	action.injectFault("GET /compare/", fakehub.NotFound, 1)
	action.expectExit(pull, 0)
	action.injectFault("GET /git/trees/", fakehub.Forbidden, -1)
	assertEqual(t, "the outputs", action.expectExit(pull, 2, "GitHub answered 403").outputs, "verdict=incomplete\n")
	action.clearFaults()
	action.assertContains(
		action.assertExit(action.runJob("push", payload{}), 2).log,
		"nothing to review for a `push` event",
	)
	action.assertContains(action.assertExit(action.runJob("pull_request", payload{}), 2).log, "names no pull request")
	action.variables = []string{"GITHUB_API_URL="}
	action.assertContains(action.expectExit(pull, 2).log, "GITHUB_API_URL is not set")
}

func TestTheAppAcceptsTheActionsLine(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.openPendingPull("")
	line := attachAction(env, pull.Repo).expectExit(pull, 1).findApprovalLine()
	env.assertContains(env.getReviewComment(pull).Body, line)
	for _, damaged := range []string{line[:len(line)-1], line[:len(approve)+9], line + "z"} {
		env.expectRejection(pull, "maintainer", damaged, "not from a review of this pull request")
	}

	// The line approves what it stands for, and nothing that was pushed after it was copied.
	pull.Push("author", formatAgent("tools: Read, Bash, Write"))
	env.waitUntilIdle()
	pull.Comment("maintainer", line)
	env.expectConclusion(pull, actionRequired, "`maintainer` approved 1 new grant")
}
