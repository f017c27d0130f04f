package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/treetest"
)

func TestInstallingIndexesWhatIsThere(t *testing.T) {
	t.Parallel()
	env := newUnstartedEnvironment(t).startServer()
	repo := env.org.AddRepo("app", readOnlyAgent)
	repo.Propose(agentWithBash).Merge("maintainer")
	repo.Push("admin", "main", formatNamedAgent("b", "tools: Read"))
	open := repo.Propose(formatNamedAgent("b", "tools: Write"))
	env.org.AddRepo("guarded", readOnlyAgent).RequireCheck(fakehub.AppID)
	env.org.AddEmptyRepo("empty")
	env.configureHub(func(b *fakehub.Behaviour) { b.Backdate = 200 * 24 * time.Hour })
	env.org.AddRepo("old", readOnlyAgent)
	env.configureHub(func(b *fakehub.Behaviour) { b.Backdate = 0 })
	env.org.Install()

	env.expectConclusion(open, actionRequired)
	assertEqual(t, "comments before any event", len(open.Comments()), 0)
	v := env.signIn("maintainer")
	assertEqual(t, "history", v.formatChanges("repo=app"),
		"a before-install author, a direct maintainer, b direct admin, b proposed author")
	assertEqual(t, "the replay", replayLedger(v.fetchGrants("repo=app")), "a Bash, a Read, b Read")
	assertEqual(t, "an old grant", v.formatLedger("repo=old"), "a gained Read baseline")
	unguarded := v.fetchPage("/repos?unguarded=1")
	env.assertContains(unguarded, "acme/app")
	env.assertNotContains(unguarded, "acme/guarded", "acme/empty")
	env.assertNotContains(v.fetchPage("/"), "Indexing")

	open.Push("author", readme)
	env.waitUntilIdle()
	env.getReviewComment(open)
}

func TestTheCheckMayBeRequiredByARulesetOrByClassicProtection(t *testing.T) {
	t.Parallel()
	env := newUnstartedEnvironment(t).startServer()
	ours := new(int64(fakehub.AppID))
	theirs := new(int64(fakehub.AppID + 1))
	cases := map[string]struct {
		ruleset  *int64
		classic  fakehub.Protection
		expected store.Requirement
	}{
		"ruleset":        {ruleset: ours, expected: store.Required},
		"ruleset-any":    {ruleset: new(int64), expected: store.Unpinned},
		"ruleset-theirs": {ruleset: theirs, expected: store.NotRequired},
		"classic":        {classic: fakehub.Protection{Check: "agentgate", App: ours}, expected: store.Required},
		"classic-any":    {classic: fakehub.Protection{Check: "agentgate"}, expected: store.Unpinned},
		"classic-theirs": {classic: fakehub.Protection{Check: "agentgate", App: theirs}, expected: store.NotRequired},
		"classic-off": {
			classic:  fakehub.Protection{Check: "agentgate", App: ours, Off: true},
			expected: store.NotRequired,
		},
		"another-check": {classic: fakehub.Protection{Check: "build"}, expected: store.NotRequired},
		"both": {
			ruleset:  new(int64),
			classic:  fakehub.Protection{Check: "agentgate", App: ours},
			expected: store.Required,
		},
		"refused":          {expected: store.Unknown},
		"refused-but-seen": {classic: fakehub.Protection{Check: "agentgate"}, expected: store.Unpinned},
	}
	for name, c := range cases {
		repo := env.org.AddRepo(name, readOnlyAgent)
		repo.SetProtection(c.classic)
		if c.ruleset != nil {
			repo.RequireCheck(*c.ruleset)
		}
	}
	env.configureHub(func(b *fakehub.Behaviour) {
		b.Fault = func(r *http.Request) fakehub.Fault {
			if strings.Contains(r.URL.Path, "/refused") && strings.Contains(r.URL.Path, "/rules/") {
				return fakehub.Forbidden
			}
			return fakehub.Healthy
		}
	})
	env.org.Install()
	env.waitUntilIdle()
	repos, err := env.Server.Store.ListRepos(t.Context(), env.org.ID)
	if err != nil || len(repos) != len(cases) {
		t.Fatal(len(repos), err)
	}
	for _, repo := range repos {
		assertEqual(t, repo.Name, repo.Requirement, cases[repo.Name].expected)
	}
	unguarded := env.signIn("maintainer").fetchPage("/repos?unguarded=1")
	env.assertContains(unguarded, "acme/classic-off", "acme/refused<", "Rules not readable")
	env.assertNotContains(unguarded, "acme/both")
}

func TestWhatReachesTheDefaultBranchIsRecordedAndAnnounced(t *testing.T) {
	env, announced := newAnnouncingEnvironment(t)
	repo := env.addRepo(readme)
	approved := repo.Propose(formatNamedAgent("approved", "tools: Bash"))
	forced := repo.Propose(formatNamedAgent("forced", "tools: Bash"))
	dropped := repo.Propose(formatNamedAgent("dropped", "tools: Read"))
	env.waitUntilIdle()
	forced.Push("author", files{"notes.txt": "More."})
	approved.Comment("maintainer", approve)
	env.waitUntilIdle()
	sendEvents(env.interceptEvents(func() {
		approved.Merge("maintainer")
		forced.Merge("admin")
		dropped.Close()
		repo.Push("admin", "main", files{".claude/agents/x.md": treetest.Agent("<!channel>", "")})
	}))
	env.interceptEvents(func() { repo.Propose(formatNamedAgent("unseen", "tools: Bash")).Merge("admin") })
	repo.Push("maintainer", "main", files{"last.txt": "x"})
	env.waitUntilIdle()

	v := env.signIn("maintainer")
	assertEqual(t, "the feed", v.formatChanges(""), "<!channel> direct admin, approved merged author maintainer, "+
		"dropped closed author, forced bypassed author, unseen bypassed author")
	env.assertContains(v.fetchPage("/api/agents"), `"total":4`)
	for text, expected := range map[string]int{"awaits approval": 2, "merged without approval": 2, "pushed directly": 1} {
		assertEqual(t, text, strings.Count(announced.String(), text), expected)
	}
	env.assertNotContains(announced.String(), `\u003c!channel`)
}

func TestAFailedIndexNeverLooksSafe(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	env.configureHub(func(b *fakehub.Behaviour) { b.MaxTree = 1 })
	repo.Push("admin", "main", agentWithBash)
	env.waitUntilIdle()
	v := env.signIn("maintainer")
	env.assertContains(v.fetchPage("/"), "Indexing failed")
	env.assertContains(v.fetchPage("/agents"), "out of date")
	env.assertContains(v.fetchPage("/api/agents"), `"indexProblem"`)
	env.assertContains(v.fetchPage("/repos?failed=1"), "acme/app")
	env.assertContains(v.fetchAgentPage(repo, "a"), "may be out of date")
	env.assertNotContains(v.fetchAgentPage(repo, "a"), "read-only")
}

func TestAnIndexThatGitHubKeepsRefusingIsMarkedUntilItWorks(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	v := env.signIn("maintainer")
	env.injectFault("GET /git/trees/", fakehub.ServerError, -1)
	repo.Push("admin", "main", agentWithBash)
	env.waitUntil("the warning", func() bool { return strings.Contains(v.fetchPage("/"), "Indexing failed") })
	env.clearFaults()
	env.waitUntilIdle()
	env.assertNotContains(v.fetchPage("/"), "Indexing failed")
	assertEqual(t, "the row", v.formatLedger(gainedShell), "a gained Bash direct by admin")
}

func TestAPlanWithoutRulesDoesNotLookSafe(t *testing.T) {
	env := newTestEnvironment(t)
	env.org.UseFreePlan()
	env.addRepo(readOnlyAgent)
	env.assertContains(env.signIn("maintainer").fetchPage("/repos?unguarded=1"), "acme/app")
}

func TestRepositoriesAndInstallationsAreAddedAndRemoved(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	second := env.Hub.AddOrganisation("second").Install()
	env.addNamedRepo("withdrawn", readOnlyAgent).RemoveFromInstallation()
	env.waitUntilIdle()
	v := env.signIn("maintainer")
	sees := func(expected string) {
		t.Helper()
		var names []string
		for _, record := range v.fetchCSV("/agents.csv") {
			names = append(names, record[0])
		}
		assertEqual(t, "repositories", joinSorted(names), expected)
	}
	sees("acme/app")
	repo.Move(env.org, "renamed")
	sees("acme/renamed")
	repo.Move(second, "moved")
	env.expectConclusion(repo.Propose(agentWithBash), actionRequired)
	sees("second/moved")

	second.Suspend()
	env.waitUntilIdle()
	sees("")
	missed := repo.Propose(formatAgent("tools: Write"))
	second.Unsuspend()
	env.expectConclusion(missed, actionRequired)
	sees("second/moved")

	second.Uninstall()
	sees("")
	keptAfter := func(days int) int {
		requireNoError(t, env.Server.Store.Prune(t.Context(), time.Now().AddDate(0, 0, days)))
		reviews, err := env.Server.Store.ListReviews(t.Context(), repo.ID, store.ReviewKindPull, 1)
		requireNoError(t, err)
		return len(reviews)
	}
	assertEqual(t, "reviews after 29 days", keptAfter(29), 1)
	assertEqual(t, "reviews after 31 days", keptAfter(31), 0)
}

func TestIndexingLeavesAReserveForReviews(t *testing.T) {
	t.Parallel()
	env := newUnstartedEnvironment(t).startServer()
	env.configureHub(func(b *fakehub.Behaviour) { b.HourlyLimit = 100 })
	var repo *fakehub.Repo
	for i := range 60 {
		repo = env.org.AddRepo(fmt.Sprint("r", i), readOnlyAgent)
	}
	env.org.Install()
	calls := 0
	env.waitUntil("indexing to reach the reserve", func() bool {
		for _, c := range env.Hub.TakeCalls() {
			if strings.HasPrefix(c.Path, "/repos/") {
				calls++
			}
		}
		return calls >= 79
	})
	pull := repo.Propose(agentWithBash)
	env.waitUntil("the review", func() bool { return pull.Check().Conclusion == actionRequired })
	env.assertContains(env.signIn("maintainer").fetchPage("/"), "of 60 repositories done")
}
