package webhook_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"agentgate/internal/app/queue"
	"agentgate/internal/app/store"
	"agentgate/internal/dev/storetest"
	"agentgate/internal/metrics"
	"agentgate/webhook"
)

// secret is the one in GitHub's documentation of signatures.
const secret = "It's a Secret to Everybody"

var sha = strings.Repeat("a", 40)

// An fixture is a handler whose queue never runs, so that its tasks can be looked at.
type fixture struct {
	t       *testing.T
	handler http.Handler
	db      *store.Store
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	log := slog.New(slog.DiscardHandler)
	db, err := store.Open(t.Context(), storetest.NewAddress(t))
	requireNoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	q, err := queue.New(db, log)
	requireNoError(t, err)
	handler, err := webhook.New(secret, db, q, log, metrics.New())
	requireNoError(t, err)
	return fixture{t: t, handler: handler, db: db}
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func computeSignature(key, body string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(body))
	return fmt.Sprintf("sha256=%x", mac.Sum(nil))
}

// post delivers an event. It returns the answer's status, followed by the names of the tasks that were added.
func (f fixture) post(event, delivery, signature, body string) string {
	f.t.Helper()
	req := httptest.NewRequestWithContext(f.t.Context(), http.MethodPost, "/webhook", strings.NewReader(body))
	req.Header.Set("X-GitHub-Event", event)
	req.Header.Set("X-GitHub-Delivery", delivery)
	req.Header.Set("X-Hub-Signature-256", signature)
	recorder := httptest.NewRecorder()
	f.handler.ServeHTTP(recorder, req)

	tasks, err := f.db.ListTasks(f.t.Context())
	requireNoError(f.t, err)
	var names []string
	for _, task := range tasks {
		names = append(names, task.Name)
		requireNoError(f.t, f.db.FinishTask(f.t.Context(), task))
	}
	slices.Sort(names)
	return strings.TrimSpace(fmt.Sprint(recorder.Code, " ", strings.Join(names, ", ")))
}

// formatPayload returns an event of repository 7, in which $SHA stands for a commit.
func formatPayload(fields string) string {
	const origin = `"installation": {"id": 3},
		"repository": {"id": 7, "name": "app", "owner": {"login": "acme"}, "default_branch": "main"}`
	return "{" + origin + ", " + strings.ReplaceAll(fields, "$SHA", sha) + "}"
}

const pull = `"pull_request": {"number": 1, "head": {"sha": "$SHA"}, "base": {"ref": "release"}}`

func TestVerification(t *testing.T) {
	f := newFixture(t)
	opened := formatPayload(`"action": "opened", ` + pull)
	const documented = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	for name, test := range map[string]struct{ signature, body, expected string }{
		"no signature":       {"", opened, "401"},
		"another secret":     {computeSignature("", opened), opened, "401"},
		"another body":       {computeSignature(secret, opened), opened + " ", "401"},
		"no algorithm":       {strings.TrimPrefix(computeSignature(secret, opened), "sha256="), opened, "401"},
		"too large":          {computeSignature(secret, ""), strings.Repeat(" ", webhook.MaxBodyBytes+1), "413"},
		"GitHub's example":   {documented, "Hello, World!", "400"},
		"signed, and usable": {computeSignature(secret, opened), opened, "202 pull 7#1"},
	} {
		if actual := f.post("pull_request", name, test.signature, test.body); actual != test.expected {
			t.Errorf("%s: got %q, expected %q", name, actual, test.expected)
		}
	}
	if actual := f.post(
		"pull_request",
		"signed, and usable",
		computeSignature(secret, opened),
		opened,
	); actual != "202" {
		t.Errorf("a repeated delivery: got %q", actual)
	}
	if _, err := webhook.New(" ", nil, nil, nil, nil); err == nil {
		t.Error("a blank secret is accepted")
	}
}

func TestRoutes(t *testing.T) {
	f := newFixture(t)
	affectingConfig := store.Pull{
		Repo:          7,
		Number:        2,
		State:         store.Opened,
		AffectsConfig: true,
		Posted:        store.PostedState{CommentID: 50},
	}
	requireNoError(t, f.db.SavePull(t.Context(), &affectingConfig))
	comment := func(action string, id int, author, body string) string {
		const format = `"action": %q, "issue": {"number": 2, "pull_request": {}}, "sender": {"login": "al"},
			"comment": {"id": %d, "user": {"login": %q}, "body": %q}`
		return fmt.Sprintf(format, action, id, author, body)
	}
	review := func(action, state string, number int) string {
		const format = `"action": %q, "review": {"id": 9, "state": %q}, "pull_request": {"number": %d}`
		return fmt.Sprintf(format, action, state, number)
	}

	for i, test := range []struct{ event, fields, expected string }{
		{"star", `"action": 1`, "204"},
		{"pull_request", `"action": "synchronize", ` + pull, "202 pull 7#1"},
		{"pull_request", `"action": "labeled", ` + pull, "204"},
		{"pull_request", `"action": "edited", "changes": {"title": {}}, ` + pull, "204"},
		{"pull_request", `"action": "edited", "changes": {"base": {}}, ` + pull, "202 pull 7#1"},
		{"pull_request", `"action": "opened", "pull_request": {"number": 1}`, "400"},
		{"pull_request", `"action": "opened", "installation": {"id": 0}, ` + pull, "400"},

		{"issue_comment", comment("created", 60, "al", "/agentgate approve"), "202 order 7-comment-60"},
		{"issue_comment", comment("created", 61, "al", "Thanks."), "204"},
		{"issue_comment", comment("created", 62, "other[bot]", "/agentgate approve"), "204"},
		{"issue_comment", comment("edited", 63, "al", "/agentgate approve"), "204"},
		{"issue_comment", comment("deleted", 50, "agentgate[bot]", "Rewritten."), "202 pull 7#2"},
		{"issue_comment", comment("deleted", 51, "other[bot]", "Coverage is up."), "202"},

		{"pull_request_review", review("submitted", "approved", 2), "202 order 7-review-9"},
		{"pull_request_review", review("submitted", "approved", 1), "202"},
		{"pull_request_review", review("submitted", "commented", 2), "204"},
		{"pull_request_review", review("submitted", "changes_requested", 2), "202 review-withdrawal 7-9-false"},
		{"pull_request_review", review("dismissed", "dismissed", 2), "202 review-withdrawal 7-9-true"},

		{"check_run", `"action": "rerequested", "check_run": {"head_sha": "$SHA"}`, "202 rerun 7@" + sha},
		{"check_run", `"action": "requested_action", "requested_action": {"identifier": "other"}`, "204"},
		{"check_suite", `"action": "requested"`, "204"},
		{"check_suite", `"action": "rerequested"`, "400"},
		{"merge_group", `"action": "destroyed"`, "204"},
		{
			"merge_group",
			`"action": "checks_requested", "merge_group": {"head_sha": "$SHA", "base_sha": "$SHA", "base_ref": "main"}`,
			"202 group 7@" + sha,
		},

		{"push", `"ref": "refs/heads/main", "after": "$SHA"`, "202 branch 7:"},
		{"push", `"ref": "refs/heads/release", "after": "$SHA"`, "202 branch 7:release"},
		{"push", `"ref": "refs/heads/topic", "after": "$SHA"`, "202"},
		{"push", `"ref": "refs/tags/main", "after": "$SHA"`, "204"},
		{"repository", `"action": "renamed"`, "202 sync 3"},
		{"installation", `"action": "created"`, "202 sync 3"},
		{"installation", `"action": "deleted"`, "202"},
	} {
		body := formatPayload(test.fields)
		if actual := f.post(test.event, fmt.Sprint(i), computeSignature(secret, body), body); actual != test.expected {
			t.Errorf("%s with %s: got %q, expected %q", test.event, test.fields, actual, test.expected)
		}
	}
}
