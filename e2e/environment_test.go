// Package e2e tests the service as GitHub and people use it: through HTTP, against the stand-in.
package e2e

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/rig"
	"agentgate/internal/dev/storetest"
	"agentgate/internal/dev/treetest"
	"agentgate/internal/pullrequest/publish"
)

type files = fakehub.Files

const (
	agentAPath     = treetest.Path
	settingsPath   = ".claude/settings.json"
	repoPolicyPath = ".github/agentgate.yml"

	success        = "success"
	actionRequired = "action_required"
	failure        = "failure"
)

// formatAgent is the agent at agentAPath. Its fields start on line 4.
func formatAgent(fields string) files { return files{agentAPath: treetest.Agent("a", fields)} }

func formatNamedAgent(name, fields string) files {
	return files{".claude/agents/" + name + ".md": treetest.Agent(name, fields)}
}

func mergeFiles(all ...files) files {
	joined := files{}
	for _, some := range all {
		maps.Copy(joined, some)
	}
	return joined
}

var (
	readOnlyAgent = formatAgent("tools: Read")
	agentWithBash = formatAgent("tools: Read, Bash")
	readme        = files{"README.md": "Unrelated."}
)

// A testEnvironment is one test's hub, server and organisation.
type testEnvironment struct {
	*rig.Rig
	t   *testing.T
	org *fakehub.Installation
	log *syncBuffer
}

type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *syncBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *syncBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// newUnstartedEnvironment returns an environment whose server is not running yet.
func newUnstartedEnvironment(t *testing.T) *testEnvironment {
	t.Helper()
	r, err := rig.New(t.TempDir())
	requireNoError(t, err)
	env := &testEnvironment{Rig: r, t: t, org: r.Hub.AddOrganisation("acme"), log: new(syncBuffer)}
	r.Config.Database = storetest.NewAddress(t)
	env.configureHub(func(b *fakehub.Behaviour) { b.Validate = validateCall })
	t.Cleanup(func() {
		if err := r.Close(context.Background()); err != nil {
			t.Error(err)
		}
		for _, violation := range r.Hub.Violations() {
			t.Error("GitHub would reject ", violation)
		}
		for _, secret := range []string{"ghs_", "ghu_", "PRIVATE KEY", fakehub.WebhookSecret, fakehub.ClientSecret} {
			if strings.Contains(env.log.String(), secret) {
				t.Errorf("the log contains %q", secret)
			}
		}
		if log := env.log.String(); t.Failed() {
			t.Log(log[max(len(log)-6000, 0):])
		}
	})
	return env
}

func (env *testEnvironment) startServer() *testEnvironment {
	env.t.Helper()
	if _, err := os.Stat(env.Config.Database); err != nil && !store.IsPostgres(env.Config.Database) {
		schema, err := loadEmptyDatabase()
		requireNoError(env.t, err)
		requireNoError(env.t, os.WriteFile(env.Config.Database, schema, 0o600))
	}
	requireNoError(env.t, env.Start(env.t.Context(), slog.New(slog.NewTextHandler(env.log, nil))))
	return env
}

// loadEmptyDatabase returns a migrated SQLite file. Migrating costs more CPU than most tests do.
var loadEmptyDatabase = sync.OnceValues(func() ([]byte, error) {
	path := filepath.Join(binaryDir, "empty.db")
	db, err := store.Open(context.Background(), path)
	if err != nil {
		return nil, err
	}
	if err := db.Close(); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
})

// clearCredentials leaves the server with only a credentials file, which does not exist yet.
func (env *testEnvironment) clearCredentials() {
	env.Config.AppID = 0
	env.Config.PrivateKeyFile = ""
	env.Config.WebhookSecret = ""
	env.Config.ClientID = ""
	env.Config.ClientSecret = ""
	env.Config.CredentialsFile = filepath.Join(env.t.TempDir(), "app.json")
}

func newTestEnvironment(t *testing.T) *testEnvironment {
	t.Helper()
	t.Parallel()
	env := newUnstartedEnvironment(t).startServer()
	env.org.Install()
	return env
}

// addRepo adds a repository, and waits until it is indexed.
func (env *testEnvironment) addRepo(with ...files) *fakehub.Repo {
	return env.addNamedRepo("app", with...)
}

func (env *testEnvironment) addNamedRepo(name string, with ...files) *fakehub.Repo {
	env.t.Helper()
	repo := env.org.AddRepo(name, mergeFiles(append(with, files{"main.go": name})...))
	env.waitUntilIdle()
	return repo
}

func (env *testEnvironment) configureHub(change func(*fakehub.Behaviour)) { env.Hub.Configure(change) }

// waitTimeout bounds only a failing test.
const waitTimeout = 3 * time.Minute

func (env *testEnvironment) waitUntil(description string, done func() bool) {
	env.t.Helper()
	ctx, cancel := context.WithTimeout(env.t.Context(), waitTimeout)
	defer cancel()
	if rig.WaitUntil(ctx, done) != nil {
		env.t.Fatal("timed out waiting for ", description)
	}
}

// waitUntilNextSecond makes later events distinguishable from earlier ones by GitHub's timestamps, which are whole seconds.
func (env *testEnvironment) waitUntilNextSecond() {
	env.t.Helper()
	start := time.Now().Unix()
	env.waitUntil("the next second", func() bool { return time.Now().Unix() > start })
}

func (env *testEnvironment) waitUntilIdle() {
	env.t.Helper()
	env.waitUntilStoreIdle(env.Server.Store)
}

func (env *testEnvironment) waitUntilStoreIdle(db *store.Store) {
	env.t.Helper()
	env.waitUntil("the queue to empty", func() bool { return rig.IsIdle(env.t.Context(), db) })
}

// expectConclusion waits for the service, and checks the pull request's conclusion and what its summary says.
func (env *testEnvironment) expectConclusion(p *fakehub.Pull, conclusion string, expectedTexts ...string) fakehub.Run {
	env.t.Helper()
	env.waitUntilIdle()
	run := p.Check()
	if run.Name != publish.CheckName || run.Conclusion != conclusion {
		env.t.Fatalf("#%d: got %q, expected %q\n%s", p.Number, run.Conclusion, conclusion, run.Output.Summary)
	}
	env.assertContains(run.Output.Summary, expectedTexts...)
	if n := len(listReviewComments(p)); n > 1 {
		env.t.Fatalf("#%d has %d review comments", p.Number, n)
	}
	return run
}

func (env *testEnvironment) assertContains(text string, parts ...string) {
	env.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			env.t.Errorf("%q is not in:\n%s", part, text[:min(len(text), 4000)])
		}
	}
}

func (env *testEnvironment) assertNotContains(text string, parts ...string) {
	env.t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			env.t.Errorf("%q is in:\n%s", part, text[:min(len(text), 4000)])
		}
	}
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertEqual[T comparable](t *testing.T, description string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s: got %v, expected %v", description, actual, expected)
	}
}

func listBotComments(p *fakehub.Pull, marker string) []fakehub.Comment {
	return slices.DeleteFunc(p.Comments(), func(c fakehub.Comment) bool {
		return c.Login != fakehub.BotLogin || !strings.HasPrefix(c.Body, marker)
	})
}

func listReviewComments(p *fakehub.Pull) []fakehub.Comment { return listBotComments(p, publish.Marker) }

func listReplies(p *fakehub.Pull) []fakehub.Comment {
	return listBotComments(p, "<!-- agentgate:reply")
}

func (env *testEnvironment) getReviewComment(p *fakehub.Pull) fakehub.Comment {
	env.t.Helper()
	ours := listReviewComments(p)
	if len(ours) != 1 {
		env.t.Fatalf("#%d has %d review comments", p.Number, len(ours))
	}
	return ours[0]
}

// formatAnnotations lists a run's annotations as "PATH:LINE LEVEL".
func formatAnnotations(run fakehub.Run) string {
	var all []string
	for _, annotation := range run.Output.Annotations {
		all = append(all, fmt.Sprint(annotation.Path, ":", annotation.Line, " ", annotation.Level))
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), ", ")
}

// interceptEvents returns the events of what happens in do, undelivered.
func (env *testEnvironment) interceptEvents(do func()) []*fakehub.Event {
	var events []*fakehub.Event
	intercept := func(e *fakehub.Event) bool {
		events = append(events, e)
		return true
	}
	env.configureHub(func(b *fakehub.Behaviour) { b.Intercept = intercept })
	do()
	env.configureHub(func(b *fakehub.Behaviour) { b.Intercept = nil })
	return events
}

func sendEvents(events []*fakehub.Event) {
	for _, e := range events {
		e.Send()
	}
}

// injectFault makes the next n matching calls fail, or all of them if n is negative. The call is a method and part of a path.
func (env *testEnvironment) injectFault(call string, fault fakehub.Fault, n int) {
	method, path, _ := strings.Cut(call, " ")
	var mu sync.Mutex
	choose := func(r *http.Request) fakehub.Fault {
		mu.Lock()
		defer mu.Unlock()
		if n == 0 || r.Method != method || !strings.Contains(r.URL.Path, path) {
			return fakehub.Healthy
		}
		n--
		return fault
	}
	env.configureHub(func(b *fakehub.Behaviour) { b.Fault = choose })
}

func (env *testEnvironment) clearFaults() {
	env.configureHub(func(b *fakehub.Behaviour) { b.Fault = nil })
}

// fetchURL returns the status and the body of a GET. The header, if given, is a name and a value.
func (env *testEnvironment) fetchURL(client *http.Client, address string, header ...string) (int, string) {
	env.t.Helper()
	req, err := http.NewRequestWithContext(env.t.Context(), http.MethodGet, address, nil)
	requireNoError(env.t, err)
	if len(header) > 0 {
		req.Header.Set(header[0], header[1])
	}
	resp, err := client.Do(req)
	requireNoError(env.t, err)
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	requireNoError(env.t, err)
	return resp.StatusCode, string(body)
}
