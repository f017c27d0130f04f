package inventory

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"agentgate/internal/app/store"
	"agentgate/internal/dev/storetest"
	"agentgate/internal/dev/treetest"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// testRepo is the repository 1 in a real store.
type testRepo struct {
	t  *testing.T
	db *store.Store
}

func newTestRepo(t *testing.T) testRepo {
	t.Helper()
	db, err := store.Open(t.Context(), storetest.NewAddress(t))
	requireNoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	requireNoError(t, db.SaveInstallation(t.Context(), 1, "acme", false))
	requireNoError(t, db.SaveRepo(t.Context(), store.Repo{ID: 1, Installation: 1}))
	return testRepo{t: t, db: db}
}

// saveFiles indexes files. If failure is not nil, the last transaction fails with it.
func (r testRepo) saveFiles(files treetest.Files, failure error) {
	r.t.Helper()
	err := newState(r.t, files).SaveSubjects(r.t.Context(), r.db, 1, func(tx *store.Store, _ int) error {
		return errors.Join(tx.SetIndexed(r.t.Context(), store.Repo{ID: 1, IndexedFingerprint: "indexed"}), failure)
	})
	if !errors.Is(err, failure) {
		r.t.Fatalf("got the error %v, expected %v", err, failure)
	}
}

func (r testRepo) loadView() *store.View {
	r.t.Helper()
	view, err := r.db.LoadView(r.t.Context(), []int64{1})
	requireNoError(r.t, err)
	return view
}

// listTools returns the tools of each stored agent, by its name.
func (r testRepo) listTools() map[string]string {
	r.t.Helper()
	view := r.loadView()
	ids, err := view.ListSubjectIDs(
		r.t.Context(),
		store.SubjectFilter{Words: []string{"agents/"}},
		store.Page{Limit: 1000},
	)
	requireNoError(r.t, err)
	subjects, err := view.ListSubjects(r.t.Context(), ids, true)
	requireNoError(r.t, err)
	tools := map[string]string{}
	for _, subject := range subjects {
		tools[subject.Name] = strings.Join(subject.Detail.Foreground.Tools, ", ")
	}
	return tools
}

func newAgentFiles(tools map[string]string) treetest.Files {
	files := treetest.Files{}
	for name, list := range tools {
		files[".claude/agents/"+name+".md"] = treetest.Agent(name, "tools: "+list)
	}
	return files
}

func TestSavingReplacesTheSubjects(t *testing.T) {
	repo := newTestRepo(t)
	for _, expected := range []map[string]string{
		{"kept": "Read", "changed": "Read", "removed": "Read"},
		{"kept": "Read", "changed": "Bash", "added": "Edit"},
		{},
	} {
		repo.saveFiles(newAgentFiles(expected), nil)
		if actual := repo.listTools(); !maps.Equal(actual, expected) ||
			repo.loadView().Repos[0].AgentCount != len(expected) {
			t.Errorf("got the agents %v, expected %v", actual, expected)
		}
	}
}

func TestAFailedSaveIsUndoneOrRepeated(t *testing.T) {
	t.Parallel()
	repo := newTestRepo(t)
	original := map[string]string{"a": "Read"}
	repo.saveFiles(newAgentFiles(original), nil)
	failure := errors.New("simulated failure")
	repo.saveFiles(newAgentFiles(map[string]string{"a": "Bash"}), failure)
	if actual := repo.listTools(); !maps.Equal(actual, original) {
		t.Errorf("a small change left the agents %v", actual)
	}

	many := map[string]string{}
	for i := range 600 {
		many[fmt.Sprint("agent", i)] = "Read"
	}
	repo.saveFiles(newAgentFiles(many), failure)
	stored, err := repo.db.LoadRepo(t.Context(), 1)
	requireNoError(t, err)
	if len(repo.listTools()) <= 1 || stored.IndexedFingerprint != "" {
		t.Errorf("expected a committed batch and no fingerprint, got the fingerprint %q", stored.IndexedFingerprint)
	}
	repo.saveFiles(newAgentFiles(original), nil)
	if actual := repo.listTools(); !maps.Equal(actual, original) {
		t.Errorf("got %d agents after the next save, expected %v", len(actual), original)
	}
}

func TestTheCallIndexHasPlacementsAndMaskedCommands(t *testing.T) {
	token := "ghp_" + "k8Zq2Lw9Xv4Tn7Rb1Yc6Hd3Jf5Gm0Ps2Ue8A"
	repo := newTestRepo(t)
	repo.saveFiles(treetest.Files{
		treetest.Path: treetest.Agent(
			"a",
			"hooks: {Stop: [{hooks: [{type: command, command: npm run sync}]}]}",
		),
		"package.json":        "{\"scripts\": {\n\"sync\": \"sudo deploy --token " + token + "\"}}",
		"web/" + settingsPath: `{"permissions": {"allow": ["Bash(make:*)"]}}`,
	}, nil)
	digest := repo.loadView().Repos[0].CallIndexDigest
	indexes, err := repo.db.LoadCallIndexes(t.Context(), []string{digest})
	requireNoError(t, err)
	var lines []string
	for _, caller := range indexes[digest].Callers {
		for _, placement := range caller.Placements {
			lines = append(lines, fmt.Sprintf("%s in %q", caller.Name, placement.Scope))
		}
		for _, command := range caller.Commands {
			lines = append(lines, fmt.Sprint(command.Location, " ", command.Words))
		}
	}
	actual := strings.Join(lines, "\n")
	for _, expected := range []string{`a in ""`, `a in "web"`, "package.json:2 [deploy --token ********]", "[sudo deploy"} {
		if !strings.Contains(actual, expected) || strings.Contains(actual, token) {
			t.Errorf("expected %q and no token in:\n%s", expected, actual)
		}
	}
}
