package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/treetest"
)

func TestMergeQueue(t *testing.T) {
	t.Parallel()
	for _, method := range []fakehub.MergeMethod{fakehub.MergeCommit, fakehub.Squash, fakehub.Rebase} {
		t.Run(string(method), func(t *testing.T) {
			env := newTestEnvironment(t)
			repo := env.addRepo(readOnlyAgent)
			twin := treetest.Agent("twin", "tools: Read")
			first := env.openApprovedPull(
				repo,
				fakehub.Proposal{Files: mergeFiles(agentWithBash, files{".claude/agents/one.md": twin})},
			)
			second := env.openApprovedPull(repo, fakehub.Proposal{Files: formatNamedAgent("b", "tools: Write")})
			clash := repo.Propose(files{".claude/agents/two.md": twin})
			unapproved := repo.Propose(formatNamedAgent("c", "tools: WebFetch"))
			harmless := repo.Propose(readme)
			env.expectConclusion(clash, success)

			queue := repo.NewMergeQueue("main", method)
			conclusionOf := func(group fakehub.Group) string {
				env.waitUntilIdle()
				return repo.Check(group.HeadSHA).Conclusion
			}
			var bottom, top fakehub.Group
			events := env.interceptEvents(func() {
				bottom = queue.Add("maintainer", first)
				top = queue.Add("maintainer", second)
			})
			for _, event := range slices.Backward(events) {
				event.Send()
				env.waitUntilIdle()
			}
			assertEqual(t, "an approved pull request", conclusionOf(bottom), success)
			assertEqual(t, "another on top of it, whose event came first", conclusionOf(top), success)
			assertEqual(t, "the same name twice", conclusionOf(queue.Add("maintainer", clash)), failure)
			queue.Remove(clash)
			assertEqual(t, "an unapproved one", conclusionOf(queue.Add("maintainer", unapproved)), actionRequired)
			assertEqual(
				t,
				"a harmless one on top of that",
				conclusionOf(queue.Add("maintainer", harmless)),
				actionRequired,
			)

			repo.Rerun("maintainer", "check_run", repo.Check(bottom.HeadSHA))
			env.waitUntilIdle()
			assertEqual(t, "runs after a re-run", len(repo.Runs(bottom.HeadSHA)), 2)
			first.Comment("maintainer", revoke)
			assertEqual(t, "revoked in the queue", conclusionOf(bottom), actionRequired)
			assertEqual(t, "on top of the revoked one", conclusionOf(top), actionRequired)
		})
	}
}

func TestSeveralPullRequestsInOneMergeGroup(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	first := env.openApprovedPull(repo, fakehub.Proposal{Files: agentWithBash})
	second := env.openApprovedPull(repo, fakehub.Proposal{Files: formatNamedAgent("b", "tools: Write")})
	group := repo.Enqueue(repo.GetTip("main"), false, first, second)
	env.waitUntilIdle()
	assertEqual(t, "the conclusion", repo.Check(group).Conclusion, success)
}

// Each branch has merged the other, so they have two merge bases. Against the one that has Bash, the pull request
// changes nothing, and the base branch seems to have removed it. Git merges against both, and the result has Bash.
func TestTwoMergeBases(t *testing.T) {
	t.Parallel()
	for _, bashFirst := range []bool{true, false} {
		t.Run(fmt.Sprint(bashFirst), func(t *testing.T) {
			env := newTestEnvironment(t)
			repo := env.addRepo(agentWithBash)
			start := repo.GetTip("main")
			changes := []files{readme, readOnlyAgent}
			if !bashFirst {
				slices.Reverse(changes)
			}
			env.configureHub(
				func(b *fakehub.Behaviour) { b.Backdate = time.Minute },
			) // GitHub names the newer merge base
			one := repo.Commit("author", start, changes[0])
			env.configureHub(func(b *fakehub.Behaviour) { b.Backdate = 0 })
			other := repo.Commit("author", start, changes[1])
			repo.ForcePush("admin", "main", repo.MergeCommit("admin", one, other, nil))
			pull := repo.Open(fakehub.Proposal{Head: repo.MergeCommit("author", other, one, agentWithBash)})
			env.expectConclusion(pull, actionRequired, "Bash")
		})
	}
}

func TestAFileOfTheBaseThatOnlyThePullRequestUses(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(files{"lib/agent.txt": readOnlyAgent[agentAPath]})
	pull := repo.Propose(files{agentAPath: fakehub.Link("../../lib/agent.txt")})
	env.expectConclusion(pull, success)
	repo.Push("admin", "main", files{"lib/agent.txt": agentWithBash[agentAPath]})
	env.expectConclusion(pull, actionRequired, "Bash")
}

func TestFirstChecksAreRateLimited(t *testing.T) {
	t.Parallel()
	env := newUnstartedEnvironment(t).startServer()
	repo := env.org.AddRepo("app", readOnlyAgent)
	var pulls []*fakehub.Pull
	for i := range 13 {
		pulls = append(pulls, repo.Propose(files{"n": fmt.Sprint(i)}))
	}
	env.org.Install()
	var turns []time.Time
	for _, pull := range pulls {
		env.expectConclusion(pull, success)
		row, err := env.Server.Store.LoadPullRequest(t.Context(), repo.ID, pull.Number)
		requireNoError(t, err)
		turns = append(turns, row.Posted.FirstCheckAt)
	}
	// Ten go at once, and then one a second.
	slices.SortFunc(turns, time.Time.Compare)
	if spread := turns[12].Sub(turns[0]); spread < 2900*time.Millisecond {
		t.Errorf("the turns of 13 pull requests lie within %v", spread)
	}
}

func TestACommitThatGitHubIsSlowToShow(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for seven tries")
	}
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	env.injectFault("GET /compare/", fakehub.NotFound, -1)
	pull := repo.Propose(readme)
	env.waitUntil("a check", func() bool { return pull.Check().Conclusion == failure })
	env.clearFaults()
	env.expectConclusion(pull, success)
}

func TestABaseBranchPushTriggersAReview(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent, files{settingsPath: `{"permissions": {"deny": ["Bash"]}}`})
	lists := repo.Propose(agentWithBash)
	twin := repo.Propose(files{".claude/agents/one.md": treetest.Agent("twin", "tools: Read")})
	other := repo.Propose(readme)
	env.expectConclusion(lists, success)
	repo.Push("admin", "main", files{"unrelated.txt": "x"})
	env.waitUntilIdle()
	assertEqual(t, "runs after an unrelated push to the base", len(repo.Runs(lists.Head())), 1)

	repo.Push(
		"admin",
		"main",
		files{settingsPath: "{}", ".claude/agents/two.md": treetest.Agent("twin", "tools: Read")},
	)
	env.expectConclusion(lists, actionRequired, "once merged with the base branch")
	env.expectConclusion(twin, failure, "duplicate-name")
	env.expectConclusion(other, success)
	assertEqual(t, "comments on the bystander", len(other.Comments()), 0)
}

func TestAChangedBaseAndASharedCommit(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	repo.Push("author", "staging", agentWithBash)
	pull := repo.Open(fakehub.Proposal{Base: "staging", Files: readme})
	env.expectConclusion(pull, success)
	pull.Retarget("main")
	env.expectConclusion(pull, actionRequired)

	harmless := repo.Open(fakehub.Proposal{Base: "staging", Head: pull.Head()})
	env.expectConclusion(harmless, actionRequired, "the worst verdict stands: that of #1")
	harmless.Comment("author", "/agentgate rerun")
	env.expectConclusion(pull, actionRequired)
	pull.Close()
	env.expectConclusion(harmless, success)
	pull.Reopen()
	env.expectConclusion(harmless, actionRequired)
	pull.Push("author", files{"more.txt": "x"})
	env.expectConclusion(harmless, success)
}

func TestForcePushesDraftsAndDeletedForks(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	pull := repo.Open(fakehub.Proposal{Files: agentWithBash, Fork: true, Draft: true})
	first := env.expectConclusion(pull, actionRequired).HeadSHA
	pull.ForcePush("author", repo.Commit("author", repo.GetTip("main"), readme))
	env.expectConclusion(pull, success)
	pull.ForcePush("author", first)
	pull.DeleteFork()
	pull.Comment("maintainer", "/agentgate rerun")
	env.expectConclusion(pull, actionRequired)
	env.assertContains(env.getReviewComment(pull).Body, "Needs approval")
}

func TestAPushDuringAReview(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	reached, release := make(chan struct{}), make(chan struct{})
	var once sync.Once
	env.configureHub(func(b *fakehub.Behaviour) {
		b.Fault = func(r *http.Request) fakehub.Fault {
			if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/comments") {
				once.Do(func() { close(reached); <-release })
			}
			return fakehub.Healthy
		}
	})
	pull := repo.Propose(formatAgent("tools: Read, Grep"))
	<-reached
	for _, tools := range []string{"Write", "WebFetch", "Bash"} {
		pull.Push("author", formatAgent("tools: "+tools))
	}
	close(release)
	env.expectConclusion(pull, actionRequired, "Bash")
	env.assertContains(env.getReviewComment(pull).Body, "Bash")
	assertEqual(t, "edits for a burst of pushes", env.getReviewComment(pull).Edits, 1)
}

func TestAnEventNewerThanTheAPIState(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	pull := repo.Propose(readme)
	old := env.expectConclusion(pull, success).HeadSHA
	env.configureHub(func(b *fakehub.Behaviour) { b.Backdate = -time.Minute })
	early := env.interceptEvents(func() { pull.Push("author", agentWithBash) })
	env.configureHub(func(b *fakehub.Behaviour) { b.Backdate = 0 })
	next := pull.Head()
	env.interceptEvents(func() { pull.ForcePush("author", old) })
	sendEvents(early)
	env.waitUntil("the lag to be noticed", func() bool { return strings.Contains(env.log.String(), "older state") })
	env.interceptEvents(func() { pull.ForcePush("author", next) })
	env.expectConclusion(pull, actionRequired)
}
