package github_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/github"
	"agentgate/internal/tree"
)

// A fixture is a stand-in with one organisation, and a client for the App's installation on it.
type fixture struct {
	hub *fakehub.Hub
	org *fakehub.Installation
	app *github.App
}

func newFixture(t *testing.T, behaviour fakehub.Behaviour) fixture {
	t.Helper()
	hub := fakehub.New(t.TempDir())
	t.Cleanup(hub.Close)
	hub.RegisterApp(map[string]string{"contents": "read", "pull_requests": "write"}, nil)
	hub.Configure(func(b *fakehub.Behaviour) { *b = behaviour })
	app, err := github.NewApp(github.NewHost(hub.APIURL, hub.WebURL, nil), fakehub.AppID, fakehub.GetPrivateKey())
	requireNoError(t, err)
	return fixture{hub: hub, org: hub.AddOrganisation("acme").Install(), app: app}
}

func (f fixture) newClient(name string) *github.Repo {
	return f.app.GetInstallation(f.org.ID).NewRepo("acme", name)
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newMonorepoFiles(packages int) fakehub.Files {
	files := fakehub.Files{
		"README.md":                        "Read me.",
		"packages/p0/run":                  fakehub.NewExecutable("#!/bin/sh"),
		"packages/p0/src.go":               "sorts between src and src/",
		"packages/p1/link":                 fakehub.Link("../p0"),
		"packages/p2/vendor":               fakehub.NewSubmodule(strings.Repeat("a", 40)),
		"packages/p3/.claude/agents/a.md":  "an agent",
		"packages/p99/src/deep/.mcp.json":  "{}",
		"packages/p99/src/deep/er/file.md": "text",
	}
	for i := range packages {
		for _, name := range []string{"package.json", "src/index.js"} {
			files[fmt.Sprintf("packages/p%d/%s", i, name)] = fmt.Sprint(i)
		}
	}
	return files
}

// listAllEntries returns each entry of a tree by its path, and checks that Lookup agrees with List.
func listAllEntries(t *testing.T, from tree.Tree, dir string) map[string]tree.Entry {
	t.Helper()
	all := map[string]tree.Entry{}
	children, err := from.List(dir)
	requireNoError(t, err)
	for _, child := range children {
		if found, _ := from.Lookup(child.Path); found != child {
			t.Errorf("List gives %v, and Lookup %v", child, found)
		}
		all[child.Path] = child
		if child.Kind == tree.KindDirectory {
			maps.Copy(all, listAllEntries(t, from, child.Path))
		}
	}
	return all
}

func TestATruncatedTreeIsTheSameAsAWholeOne(t *testing.T) {
	f := newFixture(t, fakehub.Behaviour{})
	files := newMonorepoFiles(100)
	whole, err := f.newClient("whole").FetchTree(t.Context(), f.org.AddRepo("whole", files).GetTip("main"))
	requireNoError(t, err)
	expected := listAllEntries(t, whole, ".")

	// These limits truncate the listing at each index within a package.
	for limit := 100; limit < 105; limit++ {
		f.hub.Configure(func(b *fakehub.Behaviour) { b.MaxTree = limit })
		name := fmt.Sprint("cut", limit)
		cut, err := f.newClient(name).FetchTree(t.Context(), f.org.AddRepo(name, files).GetTip("main"))
		requireNoError(t, err)
		if actual := listAllEntries(t, cut, "."); !maps.Equal(actual, expected) {
			t.Errorf("limit %d: got %d entries that differ from the %d expected", limit, len(actual), len(expected))
		}
		search := &tree.Search{Names: []string{".claude", ".mcp.json"}}
		foundInCut, _ := cut.Find(t.Context(), search)
		foundInWhole, _ := whole.Find(t.Context(), search)
		if !slices.Equal(foundInCut, slices.Sorted(slices.Values(foundInWhole))) {
			t.Errorf("limit %d: got the markers %v, expected %v", limit, foundInCut, foundInWhole)
		}
		if entry, found := cut.Lookup("packages/none/README.md"); found {
			t.Errorf("limit %d: found %v", limit, entry)
		}
	}
}

func TestAPushToAMonorepoFetchesOnlyWhatChanged(t *testing.T) {
	f := newFixture(t, fakehub.Behaviour{MaxTree: 8000})
	repo := f.org.AddRepo("app", newMonorepoFiles(2100))
	for _, step := range []struct {
		change   fakehub.Files
		maxCalls int
	}{
		{nil, 120}, // the truncated listing holds all but about 100 of the packages
		{fakehub.Files{"README.md": "Changed."}, 1},
		{fakehub.Files{"packages/p7/src/index.js": "changed"}, 3},
	} {
		_, err := f.newClient("app").FetchTree(t.Context(), repo.Push("author", "main", step.change))
		requireNoError(t, err)
		if calls := len(f.hub.TakeCalls()); calls > step.maxCalls {
			t.Errorf("%v cost %d calls, expected at most %d", step.change, calls, step.maxCalls)
		}
	}
}

func isRateLimited(err error) bool {
	_, rateLimited := errors.AsType[*github.RateLimitError](err)
	return rateLimited
}

func TestALargeTreeLeavesTheReserveAndResumes(t *testing.T) {
	f := newFixture(t, fakehub.Behaviour{MaxTree: 200, HourlyLimit: 100})
	sha := f.org.AddRepo("large", newMonorepoFiles(200)).GetTip("main")
	f.org.AddRepo("small", fakehub.Files{"README.md": "Read me."})
	if _, err := f.newClient("large").FetchTree(t.Context(), sha); !isRateLimited(err) {
		t.Fatalf("got %v, expected a wait for the rate limit", err)
	}
	for range 15 {
		_, err := f.newClient("small").FetchBranchTip(t.Context(), "main")
		requireNoError(t, err)
	}

	// A second installation stands for the next hour. It shares the cache, but not the rate limit.
	next := f.hub.AddOrganisation("acme").Install()
	f.hub.Configure(func(b *fakehub.Behaviour) { b.HourlyLimit = 0 })
	next.AddRepo("large", newMonorepoFiles(200))
	f.hub.TakeCalls()
	_, err := f.app.GetInstallation(next.ID).NewRepo("acme", "large").FetchTree(t.Context(), sha)
	requireNoError(t, err)
	if calls := len(f.hub.TakeCalls()); calls > 100 {
		t.Errorf("the walk made %d more calls, so it started again", calls)
	}
}

func TestABusyRepositoryLeavesTheReserveToOthers(t *testing.T) {
	f := newFixture(t, fakehub.Behaviour{HourlyLimit: 100})
	f.org.AddRepo("busy", nil)
	f.org.AddRepo("quiet", nil)
	countCallsUntilRateLimited := func(name string) int {
		for calls := 0; ; calls++ {
			if _, err := f.newClient(name).FetchBranchTip(t.Context(), "main"); isRateLimited(err) {
				return calls
			}
		}
	}
	if calls := countCallsUntilRateLimited("busy"); calls != 80 {
		t.Errorf("the busy repository made %d calls, expected 80", calls)
	}
	if calls := countCallsUntilRateLimited("quiet"); calls != 20 {
		t.Errorf("the quiet repository made %d calls, expected 20", calls)
	}
}

func TestACommitWithNoFilesHasAnEmptyTree(t *testing.T) {
	f := newFixture(t, fakehub.Behaviour{})
	repo := f.org.AddRepo("app", fakehub.Files{"README.md": "Read me."})
	empty, err := f.newClient("app").
		FetchTree(t.Context(), repo.Push("author", "main", fakehub.Files{"README.md": fakehub.Delete}))
	requireNoError(t, err)
	if entries := listAllEntries(t, empty, "."); len(entries) != 0 {
		t.Errorf("got %v", entries)
	}

	// Any other 404 must stay an error, or a commit that is not readable yet would pass as having no agents.
	f.hub.Configure(func(b *fakehub.Behaviour) {
		b.Fault = func(r *http.Request) fakehub.Fault {
			if strings.Contains(r.URL.Path, "/git/trees/") {
				return fakehub.NotFound
			}
			return fakehub.Healthy
		}
	})
	for _, sha := range []string{repo.Push("author", "main", fakehub.Files{"a": "a"}), strings.Repeat("1", 40)} {
		if _, err := f.newClient("app").FetchTree(t.Context(), sha); !github.IsNotFound(err) {
			t.Errorf("got %v, expected a 404", err)
		}
	}
}

func listAuthors(commits []github.Commit) []string {
	var logins []string
	for _, commit := range commits {
		logins = append(logins, commit.Author.Login)
	}
	return logins
}

func TestAComparisonThatIsTooLargeKeepsItsAuthors(t *testing.T) {
	f := newFixture(t, fakehub.Behaviour{})
	repo := f.org.AddRepo("app", fakehub.Files{"README.md": "Read me."})
	pull := repo.Open(fakehub.Proposal{Author: "first", Files: fakehub.Files{"a": "a"}})
	mergeBase := repo.Push("unrelated", "main", fakehub.Files{"b": "b"})
	pull.UpdateBranch("second")
	pull.Push("third", fakehub.Files{"c": "c"})
	tip := repo.Push("unrelated", "main", fakehub.Files{"d": "d"})

	for _, status := range []int{0, 422, 500, 503, 504} {
		f.hub.Configure(func(b *fakehub.Behaviour) { b.DiffTooLarge = status })
		comparison, err := f.newClient("app").CompareCommits(t.Context(), tip, pull.Head())
		requireNoError(t, err)
		actual := listAuthors(comparison.Commits)
		if !slices.Equal(actual, []string{"first", "second", "third"}) || comparison.Incomplete {
			t.Errorf("status %d: got the authors %v, incomplete: %v", status, actual, comparison.Incomplete)
		}
		if comparison.MergeBase.SHA != mergeBase {
			t.Errorf("status %d: got the merge base %s", status, comparison.MergeBase.SHA)
		}
	}
}

func TestComparisonsOfNoCommitsAndOfMany(t *testing.T) {
	f := newFixture(t, fakehub.Behaviour{})
	repo := f.org.AddRepo("app", fakehub.Files{"README.md": "Read me."})
	base := repo.GetTip("main")
	comparison, err := f.newClient("app").CompareCommits(t.Context(), base, base)
	requireNoError(t, err)
	if len(comparison.Commits) != 0 || len(comparison.Files) != 0 {
		t.Errorf("a commit differs from itself: %v", comparison)
	}

	head := repo.Commit("first", base, nil)
	for range 255 {
		head = repo.Commit("author", head, nil)
	}
	comparison, err = f.newClient("app").CompareCommits(t.Context(), base, head)
	requireNoError(t, err)
	if actual := listAuthors(comparison.Commits); len(actual) != 256 || actual[0] != "first" || comparison.Incomplete {
		t.Errorf("got %d commits, the first by %s", len(actual), actual[0])
	}
}

func TestEachKindOfMergeIsFoundWhileTheAPILags(t *testing.T) {
	f := newFixture(t, fakehub.Behaviour{MergeLag: time.Hour})
	for _, method := range []fakehub.MergeMethod{fakehub.Squash, fakehub.MergeCommit, fakehub.Rebase} {
		repo := f.org.AddRepo(string(method), fakehub.Files{"README.md": "Read me."})
		client := f.newClient(string(method))
		pull := repo.Propose(fakehub.Files{"a": "one"})
		pull.Push("author", fakehub.Files{"a": "two"})
		repo.Propose(fakehub.Files{"b": "closed"}).Close()
		repo.Push("maintainer", "main", fakehub.Files{"c": "meanwhile"})
		tip := pull.MergeWith("admin", method)

		lagging, err := client.ListPullsForCommit(t.Context(), tip)
		requireNoError(t, err)
		merged, err := client.ListMergedPulls(t.Context())
		requireNoError(t, err)
		if len(lagging) != 0 || len(merged) != 1 || merged[0].MergeCommitSHA != tip {
			t.Errorf("%s: the commit is in %v, and the merged are %v", method, lagging, merged)
		}
		pushes, err := client.ListPushes(t.Context(), "main")
		requireNoError(t, err)
		if pushes[0].Kind != "pr_merge" || pushes[0].Actor.Login != "admin" || pushes[0].After != tip {
			t.Errorf("%s: the last push is %v", method, pushes[0])
		}
		for path, expected := range map[string]string{"a": "two", "c": "meanwhile"} {
			if text, err := client.FetchFile(t.Context(), path); text != expected {
				t.Errorf("%s: %s holds %q, %v", method, path, text, err)
			}
		}
		f.hub.EndLag()
		if pulls, err := client.ListPullsForCommit(t.Context(), tip); len(pulls) != 1 {
			t.Errorf("%s: after the lag, the commit is in %v, %v", method, pulls, err)
		}
	}
}

func TestBlobsArriveIntact(t *testing.T) {
	files := fakehub.Files{
		"plain":     "text",
		"empty":     "",
		"bom":       "\ufeffGraphQL drops the mark",
		"binary":    "a\x00b",
		"latin1":    "caf\xe9",
		"long":      strings.Repeat("x", 600_000),
		"too large": strings.Repeat("x", tree.MaxFileSize+1),
	}
	for _, noGraphQL := range []bool{false, true} {
		f := newFixture(t, fakehub.Behaviour{NoGraphQL: noGraphQL})
		repo := f.org.AddRepo("app", files)
		token := repo.IssueWorkflowToken(map[string]string{"contents": "read"})
		commit, err := f.app.NewTokenInstallation(token).
			NewRepo("acme", "app").
			FetchTree(t.Context(), repo.GetTip("main"))
		requireNoError(t, err)
		entries, _ := commit.List(".")
		blobs, err := commit.Blobs().Read(t.Context(), entries)
		requireNoError(t, err)
		for i, entry := range entries {
			expected := tree.Blob{Text: files[entry.Path]}
			if entry.Path == "too large" {
				expected = tree.Blob{TooLarge: true}
			}
			if blobs[i] != expected {
				t.Errorf("without GraphQL: %v: %s came back with %d bytes", noGraphQL, entry.Path, len(blobs[i].Text))
			}
		}
	}
}

func TestATokenSeesOnlyRepositoriesWhoseContentsItCanRead(t *testing.T) {
	f := newFixture(t, fakehub.Behaviour{})
	empty := f.org.AddEmptyRepo("empty")
	private := f.org.AddRepo("private", nil)
	public := f.org.AddRepo("public", nil)
	public.MakePublic()
	f.org.AddRepo("hidden", nil).SetPermission("maintainer", "none")
	all := []int64{empty.ID, private.ID, public.ID}

	for _, c := range []struct {
		name     string
		token    string
		list     func(github.Viewer, context.Context) ([]int64, error)
		expected []int64
	}{
		{"signed in", f.hub.IssueUserToken("maintainer", false), github.Viewer.ListAppRepositoryIDs, all},
		{"personal", f.hub.IssueUserToken("maintainer", true), github.Viewer.ListUserRepositoryIDs, all},
		{"metadata only", f.hub.IssueMetadataToken("maintainer"), github.Viewer.ListUserRepositoryIDs, []int64{public.ID}},
	} {
		actual, err := c.list(f.app.NewViewer(c.token), t.Context())
		requireNoError(t, err)
		slices.Sort(actual)
		if !slices.Equal(actual, c.expected) {
			t.Errorf("%s: got %v, expected %v", c.name, actual, c.expected)
		}
	}
}
