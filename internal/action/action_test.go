package action

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"agentgate/internal/command"
	"agentgate/internal/dev/fakehub"
	"agentgate/internal/github"
	"agentgate/internal/pullrequest"
)

func assertEqual[T comparable](t *testing.T, description string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s: got %v, expected %v", description, actual, expected)
	}
}

func TestParseCommandOfAnEdit(t *testing.T) {
	for _, test := range []struct{ previous, current, expected string }{
		{"", "/agentgate rerun", command.Rerun},
		{"/agentgate rerun", "Thanks.", ""},
		{"/agentgate approve", "/agentgate help", command.Approve},
		{"/agentgate approve", "/agentgate revoke", command.Revoke},
		{"/agentgate revoke", "/agentgate approve", command.Revoke},
	} {
		var e event
		e.Changes.Body.From = test.previous
		e.Comment.Body = test.current
		parsed, _ := e.parseCommand()
		assertEqual(t, fmt.Sprintf("%q to %q", test.previous, test.current), parsed.Verb, test.expected)
	}
}

func TestARevokeAddedByAnEditDatesFromTheEdit(t *testing.T) {
	editedAt := time.Unix(100, 0)
	e := event{Action: "edited", Comment: github.Comment{ID: 1, UpdatedAt: editedAt}}
	beforeEdit := github.Comment{ID: 2, CreatedAt: editedAt.Add(-time.Second)}
	afterEdit := github.Comment{ID: 3, CreatedAt: editedAt.Add(time.Second)}
	assertEqual(t, "it precedes a comment from before the edit", e.precedes(beforeEdit), false)
	assertEqual(t, "it precedes a comment from after the edit", e.precedes(afterEdit), true)
	e.Changes.Body.From = "/agentgate revoke typo"
	assertEqual(t, "a corrected revoke keeps its position", e.precedes(beforeEdit), true)
}

func TestFindSkipReason(t *testing.T) {
	for _, test := range []struct {
		conclusion string
		attempt    int
		permission github.Permission
		verb       string
		isSkipped  bool
	}{
		{"failure", 1, "read", command.Rerun, false},
		{"action_required", 1, "read", command.Rerun, true},
		{"action_required", 1, "admin", command.Approve, true},
		{"cancelled", 1, "read", command.Rerun, true},
		{"cancelled", 1, "write", command.Revoke, false},
		{"success", maxRerunAttempt, "write", command.Rerun, true},
		{"success", maxRerunAttempt, "write", command.Revoke, false},
	} {
		run := github.WorkflowRun{Conclusion: test.conclusion, Attempt: test.attempt}
		reason := findSkipReason(run, pullrequest.Issuer{Permission: test.permission}, test.verb)
		assertEqual(t, fmt.Sprint(test), reason != "", test.isSkipped)
	}
}

func TestRetry(t *testing.T) {
	for name, test := range map[string]struct {
		err          error
		attemptCount int
	}{
		"success":           {nil, 1},
		"a server error":    {&github.Error{Status: http.StatusBadGateway}, maxAttempts},
		"a temporary 403":   {&github.Error{Status: http.StatusForbidden}, maxAttempts},
		"replication lag":   {&github.Error{Status: http.StatusNotFound}, maxAttempts},
		"a rejection":       {&github.Error{Status: http.StatusUnprocessableEntity}, 1},
		"an invalid policy": {&pullrequest.PolicyError{}, 1},
		"a long rate limit": {&github.RateLimitError{Until: time.Now().Add(time.Hour)}, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			j := &job{log: slog.New(slog.DiscardHandler)}
			attemptCount := 0
			err := j.retry(t.Context(), func() error {
				attemptCount++
				return test.err
			})
			assertEqual(t, name+": returns the error", errors.Is(err, test.err), true)
			assertEqual(t, name+": attempts", attemptCount, test.attemptCount)
		})
	}
}

func TestRunApprovesAndRevokes(t *testing.T) {
	const workflowPath = ".github/workflows/agentgate.yml"
	hub := fakehub.New(t.TempDir())
	t.Cleanup(hub.Close)
	repo := hub.AddOrganisation("acme").AddRepo("app", fakehub.Files{"README.md": "text"})
	pull := repo.Propose(fakehub.Files{".claude/settings.json": `{"permissions": {"allow": ["Bash"]}}`})
	eventPath := filepath.Join(t.TempDir(), "event.json")
	permissions := map[string]string{"contents": "read", "pull_requests": "write", "actions": "write"}
	for name, value := range map[string]string{
		"GITHUB_EVENT_PATH":     eventPath,
		"GITHUB_REPOSITORY":     "acme/app",
		"GITHUB_WORKFLOW_REF":   "acme/app/" + workflowPath + "@refs/heads/main",
		"GITHUB_API_URL":        hub.APIURL,
		"GITHUB_TOKEN":          repo.IssueWorkflowToken(permissions),
		"GITHUB_GRAPHQL_URL":    "",
		"GITHUB_STEP_SUMMARY":   "",
		"GITHUB_OUTPUT":         "",
		"AGENTGATE_TEAMS_TOKEN": "",
	} {
		t.Setenv(name, value)
	}
	e := event{Action: "created", Pull: github.Pull{Number: pull.Number}}
	e.Pull.Head.SHA = pull.Head()
	e.Issue.Number = pull.Number
	e.Issue.Pull = &struct{}{}
	runJob := func(eventName string, expected error) string {
		t.Helper()
		t.Setenv("GITHUB_EVENT_NAME", eventName)
		payload, err := json.Marshal(e)
		if err := errors.Join(err, os.WriteFile(eventPath, payload, 0o600)); err != nil {
			t.Fatal(err)
		}
		var log strings.Builder
		if err := Run(t.Context(), "", &log, &log); !errors.Is(err, expected) {
			t.Fatalf("%s: got %v, expected %v\n%s", eventName, err, expected, log.String())
		}
		return log.String()
	}
	postCommand := func(body string) {
		t.Helper()
		run := fakehub.WorkflowRun{
			Path:       workflowPath,
			Event:      "pull_request",
			HeadSHA:    pull.Head(),
			Conclusion: "failure",
		}
		runID := repo.AddWorkflowRun(run)
		e.Comment = github.Comment{
			ID:   pull.Comment("maintainer", body),
			Body: body,
			User: github.User{Login: "maintainer"},
		}
		runJob("issue_comment", nil)
		assertEqual(t, "attempts", repo.GetWorkflowRun(runID).Attempt, 2)
	}

	_, approvalLine, _ := strings.Cut(runJob("pull_request", ErrBlocked), "comment on the pull request: ")
	postCommand(approvalLine)
	runJob("pull_request", nil)
	postCommand("/agentgate revoke")
	pull.DeleteComment("author", e.Comment.ID)
	runJob("pull_request", ErrBlocked)
}
