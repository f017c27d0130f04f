package dashboard

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"agentgate/internal/app/inventory"
	"agentgate/internal/app/store"
	"agentgate/internal/builtin"
	"agentgate/internal/dev/storetest"
	"agentgate/internal/dev/treetest"
	"agentgate/internal/github"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/review"
)

const (
	settingsPath = ".claude/settings.json"
	testIndexer  = "current"
)

// testDashboard serves pages from a real store, to a user who can read every repository.
type testDashboard struct {
	*dashboard
	t       *testing.T
	repoIDs []int64
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newTestDashboard(t *testing.T) *testDashboard {
	t.Helper()
	db, err := store.Open(t.Context(), storetest.NewAddress(t))
	requireNoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	requireNoError(t, db.SaveInstallation(t.Context(), 1, "acme", false))
	options := Options{Store: db, App: &github.App{Host: &github.Host{}}, Indexer: testIndexer}
	return &testDashboard{dashboard: &dashboard{Options: options, evaluators: newEvaluatorCache(db)}, t: t}
}

// addRepo indexes files as a new repository.
func (d *testDashboard) addRepo(files treetest.Files) (store.Repo, *provider.Snapshot) {
	d.t.Helper()
	return d.addSnapshot(treetest.Load(d.t, provider.Settings{}, files))
}

func (d *testDashboard) addSnapshot(snapshot *provider.Snapshot) (store.Repo, *provider.Snapshot) {
	d.t.Helper()
	id := int64(len(d.repoIDs) + 1)
	d.repoIDs = append(d.repoIDs, id)
	repo := store.Repo{ID: id, Installation: 1, Owner: "acme", Name: fmt.Sprint("repo", id), IndexedBy: testIndexer}
	state := &inventory.State{Snapshot: snapshot}
	state.Policy.EffectivePolicy = builtin.Engine().NewEffectivePolicy(nil, nil, nil, nil)
	requireNoError(d.t, d.Store.SaveRepo(d.t.Context(), repo))
	setIndexed := func(tx *store.Store, _ int) error { return tx.SetIndexed(d.t.Context(), repo) }
	requireNoError(d.t, state.SaveSubjects(d.t.Context(), d.Store, id, setIndexed))
	return repo, state.Snapshot
}

// fetchPage returns the body of the response to target, or the handler's error.
func (d *testDashboard) fetchPage(target string) (string, error) {
	d.t.Helper()
	view, err := d.Store.LoadView(d.t.Context(), d.repoIDs)
	requireNoError(d.t, err)
	err = store.ErrNotFound
	mux := http.NewServeMux()
	for pattern, handle := range getDataRoutes() {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			err = handle(
				&request{dashboard: d.dashboard, view: view, ctx: r.Context(), w: w, http: r, query: newQuery(r.URL)},
			)
		})
	}
	recorder := httptest.NewRecorder()
	mux.ServeHTTP(recorder, httptest.NewRequestWithContext(d.t.Context(), http.MethodGet, target, nil))
	return recorder.Body.String(), err
}

func (d *testDashboard) assertPageContains(target string, expectedTexts ...string) {
	d.t.Helper()
	body, err := d.fetchPage(target)
	requireNoError(d.t, err)
	for _, expected := range expectedTexts {
		if !strings.Contains(body, expected) {
			d.t.Errorf("%s does not contain %q:\n%s", target, expected, body)
		}
	}
}

func newAgent(name, fields string) treetest.Files {
	return treetest.Files{".claude/agents/" + name + ".md": treetest.Agent(name, fields)}
}

func newSkill(fields string) string { return "---\ndescription: A skill.\n" + fields + "\n---\nRun." }

func TestProvidersKeepTheirOwnSubjects(t *testing.T) {
	d := newTestDashboard(t)
	files := newAgent("a", "tools: Read")
	files[".codex/rules/a.rules"] = `prefix_rule(["git", "push"])`
	files[".codex/agents/a.toml"] = "name = 'a'\ndescription = 'd'\ndeveloper_instructions = 'i'"
	repo, _ := d.addProvidersRepo(files)

	d.assertPageContains("/agents?call=Bash(git+push)", "· Codex", "outside the sandbox")
	d.assertPageContains("/agents.csv", ",provider", ",claude", ",codex")
	d.assertPageContains("/api/agents?drifted=1", `"agents":[]`)
	agent := model.Subject{Provider: model.ProviderCodex, Kind: model.KindAgent, Name: "a", Scope: "."}
	d.assertPageContains("/agents/"+store.ComputeSubjectID(repo.ID, agent), ".codex/agents/a.toml")
}

func TestDriftComparesBehaviour(t *testing.T) {
	const guard = "\nhooks: {PreToolUse: [{matcher: Bash, hooks: [{type: command, command: 'exit 2'}]}]}"
	d := newTestDashboard(t)
	for i, c := range []struct {
		kind                 model.Kind
		own, other, expected string // expected is the verdict on the other copy, or "" for equal behaviour
	}{
		{model.KindAgent, "model: haiku", "tools: Read, Bash, mcp__github", "tighter"},
		{model.KindAgent, "tools: Read, Bash, mcp__github", "model: haiku", "looser"},
		{model.KindAgent, "tools: mcp__github", "tools: mcp__github__get_issue", "tighter"},
		{model.KindAgent, "model: haiku", "disallowedTools: mcp__github", "tighter"},
		{model.KindAgent, "tools: Edit", "tools: Edit\npermissionMode: plan", "tighter"},
		{model.KindAgent, "tools: Edit\npermissionMode: plan", "tools: Edit", "looser"},
		{model.KindAgent, "permissionMode: acceptEdits", "permissionMode: bypassPermissions", "looser"},
		{model.KindAgent, "tools: Read, Agent", "tools: Read, Agent, Bash", "looser"},
		{model.KindAgent, "tools: Bash", "tools: Bash, Write" + guard, "looser in part"},
		{model.KindAgent, "tools: Read, Bash", "tools: [Bash, Read]", ""},
		{model.KindSkill, "allowed-tools: Bash(git:*)", "allowed-tools: Bash(git push:*)", "tighter"},
		{model.KindSkill, "allowed-tools: Bash(make:*)", "allowed-tools: Bash(make *)", ""},
	} {
		subject := model.Subject{Kind: c.kind, Name: fmt.Sprint("copy", i), Scope: "."}
		newFiles := func(fields string) treetest.Files {
			if c.kind == model.KindSkill {
				return treetest.Files{".claude/skills/" + subject.Name + "/SKILL.md": newSkill(fields)}
			}
			return newAgent(subject.Name, fields)
		}
		repo, _ := d.addRepo(newFiles(c.own))
		d.addRepo(newFiles(c.other))
		body, err := d.fetchPage("/agents/" + store.ComputeSubjectID(repo.ID, subject))
		requireNoError(t, err)
		_, section, hasDrift := strings.Cut(body, "Copies have drifted")
		if hasDrift != (c.expected != "") || hasDrift && !strings.Contains(section, ">"+c.expected+"<") {
			t.Errorf("%q against %q: expected %q in:\n%s", c.other, c.own, c.expected, section)
		}
	}
}

func TestAnOutdatedInventoryNeverAnswersNothing(t *testing.T) {
	d := newTestDashboard(t)
	files := newAgent("a", "tools: Bash")
	files[".claude/settings.json"] = `{"disableAutoMode": "disable"}`
	d.addRepo(files)
	outdated, _ := d.addRepo(files)
	outdated.IndexedBy = ""
	requireNoError(t, d.Store.SetIndexed(t.Context(), outdated))

	d.assertPageContains("/agents?call=Bash(make)", "No answer yet", "1 of 2 repositories")
	d.assertPageContains("/agents?call=Bash(make)&repo=repo1", "Nothing runs exactly this")
	d.assertPageContains("/api/agents?call=Bash(ls)", `"pendingRepositories":1`)
	for _, path := range []string{"/api/agents", "/agents.csv"} {
		if _, err := d.fetchPage(path + "?call=Bash(make)"); !errors.Is(err, errIndexing) {
			t.Errorf("%s: got the error %v, expected errIndexing", path, err)
		}
	}
}

func TestEveryRouteShowsAChange(t *testing.T) {
	d := newTestDashboard(t)
	repo, head := d.addRepo(newAgent("builder", "tools: Bash, Reed"))
	result := review.New(builtin.Engine().NewEffectivePolicy(nil, nil, nil, nil))
	result.Changes = provider.Compare(treetest.Load(t, provider.Settings{}, nil), head, provider.CompareOptions{})
	stored := &store.Review{Repo: repo.ID, Kind: store.ReviewKindPull, Number: 7, Detail: result}
	_, err := d.Store.SaveReview(t.Context(), stored)
	requireNoError(t, err)
	requireNoError(t, d.Store.SavePull(t.Context(), &store.Pull{
		Repo: repo.ID, Number: 7, Title: "Add builder", State: store.Opened,
		Verdict: review.NeedsApproval, NeedsApproval: true, ReviewID: stored.ID,
	}))
	change := &result.Changes[0]
	guard := store.Grant{Key: "guard", Label: "worktree isolation"}
	requireNoError(t, d.Store.SaveEntry(t.Context(), &store.Entry{
		Event:   store.Event{ID: "event", Repo: repo.ID, Seq: 1, State: store.Merged, At: time.Now()},
		Changes: store.NewChanges(result.Changes),
		Rows: append(
			store.ListLedgerRows(change, d.evaluators.providers.GetDefault().ClassifyTool),
			store.LedgerRow{Subject: change.Subject, Direction: store.Lost, Grant: guard, AddsGuard: true},
		),
	}))

	addComponent := func([]store.ComponentRecord) []store.ComponentRecord {
		return []store.ComponentRecord{{Component: model.Component{Type: model.ComponentHook, Name: "builder"}}}
	}
	requireNoError(t, d.Store.UpdateComponents(t.Context(), repo.ID, time.Now(), addComponent))

	ids := strings.NewReplacer(
		"{$}", "", "{repo}", "1", "{number}", "7",
		"/reviews/{id}", "/reviews/"+stored.ID, "{id}", store.ComputeSubjectID(repo.ID, change.Subject),
	)
	for _, pattern := range ListDataRoutes() {
		if pattern == "/repos" {
			d.assertPageContains(pattern, "acme/repo1", "1 agent")
		} else {
			d.assertPageContains(ids.Replace(pattern), "builder")
		}
	}
	for _, path := range []string{"/grants", "/changes", "/api/grants", "/grants.csv"} {
		d.assertPageContains(path, "is newly limited by")
	}
}
