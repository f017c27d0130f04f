package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"agentgate/internal/dev/fakehub"
)

const gainedShell = "capability=shell&direction=gained"

// newAnnouncingEnvironment returns a world, and the text of its announcements.
func newAnnouncingEnvironment(t *testing.T) (*testEnvironment, *syncBuffer) {
	t.Helper()
	t.Parallel()
	announced := new(syncBuffer)
	channel := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(announced, r.Body)
	}))
	t.Cleanup(channel.Close)
	env := newUnstartedEnvironment(t)
	env.Config.AnnounceURL = channel.URL
	env.startServer().org.Install()
	return env, announced
}

func (env *testEnvironment) getApproval(pull *fakehub.Pull) *fakehub.Pull {
	env.t.Helper()
	run := env.expectConclusion(pull, actionRequired)
	pull.Comment("maintainer", approvalLinePattern.FindString(run.Output.Summary))
	env.expectConclusion(pull, success)
	return pull
}

// disableActivity makes GitHub refuse to list a branch's pushes, as older Enterprise Servers do.
func (env *testEnvironment) disableActivity() { env.injectFault("GET /activity", fakehub.NotFound, -1) }

func TestEachGrantNamesItsOwnAuthorAndApprover(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	repo.SetPermission("second", "write")
	pull := repo.Propose(formatAgent("tools: Read, WebFetch"))
	env.expectConclusion(pull, actionRequired)
	pull.Comment("maintainer", approve+" for the docs")
	env.expectConclusion(pull, success)
	pull.Push("second", formatAgent("tools: Read, WebFetch, Bash"))
	env.expectConclusion(pull, actionRequired)
	v := env.signIn("maintainer")
	const rows = "a gained Bash %[1]s by second, a gained WebFetch %[1]s by author approved maintainer"
	assertEqual(t, "while open", v.formatLedger("widening=1"), fmt.Sprintf(rows, "proposed"))

	pull.Merge("admin")
	env.waitUntilIdle()
	assertEqual(t, "once merged", v.formatLedger("widening=1"), fmt.Sprintf(rows, "bypassed"))
	bash := v.fetchOnlyGrant("unapproved=1")
	assertEqual(t, "not approved", bash.Grant, "Bash")
	assertEqual(t, "the merge", fmt.Sprint(bash.MergedBy, " ", bash.Branch, " ", bash.Pull), "admin main 1")
	fetch := v.fetchOnlyGrant("approver=Maintainer")
	assertEqual(t, "the reason", fetch.Approvals[0].Reason, "for the docs")
	assertEqual(t, "the approval has a time", fetch.ApprovedAt.IsZero(), false)
	assertEqual(t, "by the second author", v.fetchOnlyGrant("author=second").Grant, "Bash")
	assertEqual(t, "the change as a whole", v.formatChanges("author=second"), "a bypassed author")
	env.assertNotContains(v.fetchPage("/changes.csv?state=bypassed"), "maintainer")
	env.assertNotContains(v.fetchPage("/grants.csv?capability=shell"), "maintainer")
	env.assertContains(v.fetchPage("/grants.csv?capability=network"), "maintainer", "for the docs")
	env.assertContains(v.fetchAgentPage(repo, "a"), "approved by <strong>maintainer", "not approved", "merged by admin")
	review := v.fetchPage(fmt.Sprintf("/repos/%d/pulls/1", repo.ID))
	env.assertContains(review, "merged into <code>main</code> by admin without passing")
}

func TestTheFirstPushToAnEmptyRepositoryIsRecorded(t *testing.T) {
	t.Parallel()
	for _, hasActivity := range []bool{true, false} {
		t.Run(fmt.Sprint("activity ", hasActivity), func(t *testing.T) {
			env, announced := newAnnouncingEnvironment(t)
			if !hasActivity {
				env.disableActivity()
			}
			repo := env.org.AddEmptyRepo("new")
			repo.SendAddedEvent()
			env.waitUntilIdle()
			repo.Push("admin", "main", agentWithBash)
			env.waitUntilIdle()
			assertEqual(t, "rows", env.signIn("maintainer").formatLedger(gainedShell), "a gained Bash direct by admin")
			env.assertContains(announced.String(), "pushed directly")
		})
	}
}

func TestGainingShellDiffersFromLosingOrHavingIt(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(
		formatNamedAgent("gains", "tools: Read"),
		formatNamedAgent("loses", "tools: Read, Bash"),
		formatNamedAgent("has", "tools: Bash"),
	)
	repo.Push("admin", "main", mergeFiles(
		formatNamedAgent("gains", "tools: Read, Bash"),
		formatNamedAgent("loses", "tools: Read"),
		formatNamedAgent("has", "tools: Bash, Write\npermissionMode: acceptEdits"),
	))
	env.waitUntilIdle()
	v := env.signIn("maintainer")
	assertEqual(t, "gained", v.formatLedger("author=admin&"+gainedShell), "gains gained Bash direct by admin")
	assertEqual(t, "lost", v.formatLedger("capability=shell&direction=lost"), "loses lost Bash direct by admin")
	assertEqual(t, "changes that gained", v.formatChanges("author=admin&capability=shell"), "gains direct admin")
	assertEqual(t, "changes that lost", v.formatChanges("capability=shell&direction=lost"), "loses direct admin")
}

func TestMergesThatRaceTheCheck(t *testing.T) {
	env, announced := newAnnouncingEnvironment(t)
	repo := env.addRepo(readme)
	v := env.signIn("maintainer")

	unreviewed := env.getApproval(repo.Propose(formatNamedAgent("unreviewed", "tools: Bash")))
	sendEvents(env.interceptEvents(func() {
		unreviewed.Push("author", files{"notes.txt": "More."})
		unreviewed.Merge("maintainer")
	}))
	env.waitUntilIdle()
	const merged = " gained Bash merged by author approved maintainer"
	assertEqual(t, "the last push was not reviewed", v.formatLedger("name=unreviewed"), "unreviewed"+merged)
	assertEqual(t, "its change", v.formatChanges("name=unreviewed"), "unreviewed merged author maintainer")

	atOnce := repo.Propose(formatNamedAgent("at-once", "tools: Bash"))
	env.expectConclusion(atOnce, actionRequired)
	sendEvents(env.interceptEvents(func() {
		atOnce.Comment("maintainer", approve)
		atOnce.Merge("maintainer")
	}))
	env.waitUntilIdle()
	assertEqual(t, "approved and merged at once", v.formatLedger("name=at-once"), "at-once"+merged)
	env.assertNotContains(announced.String(), "without approval", "pushed directly")

	delayed := repo.Propose(formatNamedAgent("delayed", "tools: Bash"))
	env.expectConclusion(delayed, actionRequired)
	approval := env.interceptEvents(func() { delayed.Comment("maintainer", approve) })
	env.waitUntilNextSecond()
	delayed.Merge("admin")
	env.waitUntilIdle()
	sendEvents(approval)
	env.waitUntilIdle()
	assertEqual(t, "the approval's event came late", v.formatLedger("name=delayed"), "delayed"+merged)

	late := repo.Propose(formatNamedAgent("late", "tools: Bash"))
	env.expectConclusion(late, actionRequired)
	late.Merge("admin")
	env.waitUntilIdle()
	late.Comment("maintainer", approve)
	env.waitUntilIdle()
	row := v.fetchOnlyGrant("name=late")
	assertEqual(t, "approved after the merge", row.String(), "late gained Bash bypassed by author")
	assertEqual(t, "the late approval", fmt.Sprint(row.OtherDecisions), "[{approve maintainer }]")
	env.assertContains(v.fetchPage(fmt.Sprintf("/repos/%d/pulls/%d", repo.ID, late.Number)), "after the merge")
}

func TestAGrantThatNeedsNoApprovalListsNoDecision(t *testing.T) {
	env := newTestEnvironment(t)
	env.getApproval(env.addRepo(readOnlyAgent).Propose(formatAgent("tools: Read, Grep, Bash"))).Merge("admin")
	env.waitUntilIdle()
	row := env.signIn("maintainer").fetchOnlyGrant("state=merged&risk=routine")
	assertEqual(
		t,
		"the row",
		fmt.Sprint(row, row.OtherDecisions, row.Widening),
		"a gained Grep merged by author [] false",
	)
}

func TestAHugePullRequestGetsAllItsRowsOnlyOnceItIsMerged(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.addRepo(readme).Propose(generateAgents(150, ""))
	env.expectConclusion(pull, actionRequired)
	v := env.signIn("maintainer")
	env.assertContains(v.fetchPage("/grants"), "more rows only in the review")
	env.assertContains(v.fetchPage("/changes"), "1–50 of 150")
	pull.Merge("admin")
	env.waitUntilIdle()
	env.assertContains(v.fetchPage("/grants?capability=shell"), "1–50 of 450") // Bash, Monitor and PowerShell
	env.assertNotContains(v.fetchPage("/grants"), "only in the review")
}

func TestRevocationsAreInTheRecord(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	pull := env.getApproval(repo.Propose(agentWithBash))
	pull.Comment("admin", "/agentgate revoke too broad")
	env.expectConclusion(pull, actionRequired)
	v := env.signIn("maintainer")
	const decisions = "[{approve maintainer } {revoke admin too broad}]"
	assertEqual(t, "while open", fmt.Sprint(v.fetchOnlyGrant(gainedShell).OtherDecisions), decisions)
	pull.Merge("admin")
	env.waitUntilIdle()
	row := v.fetchOnlyGrant(gainedShell)
	assertEqual(t, "the row", row.String(), "a gained Bash bypassed by author")
	assertEqual(t, "once merged", fmt.Sprint(row.OtherDecisions), decisions)
}

func TestAMergeIsNotRecordedAsADirectPushWhileGitHubLags(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		method  fakehub.MergeMethod
		refused string // a pattern for the addresses that GitHub does not serve
		lag     time.Duration
	}{
		"squash":                   {fakehub.Squash, "^$", time.Hour},
		"merge commit":             {fakehub.MergeCommit, "^$", time.Hour},
		"rebase":                   {fakehub.Rebase, "^$", time.Hour},
		"squash, with no listings": {fakehub.Squash, "/activity|state=closed", time.Hour},
		"rebase, with no activity": {fakehub.Rebase, "/activity", 3 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			env, announced := newAnnouncingEnvironment(t)
			pull := env.addRepo(readOnlyAgent).Propose(agentWithBash)
			pull.Push("author", formatAgent("tools: Read, Bash, Write"))
			pull.Push("author", readme)
			env.getApproval(pull)
			refused := regexp.MustCompile(c.refused)
			env.configureHub(func(b *fakehub.Behaviour) {
				b.MergeLag = c.lag
				b.Fault = func(r *http.Request) fakehub.Fault {
					if refused.MatchString(r.URL.String()) {
						return fakehub.NotFound
					}
					return fakehub.Healthy
				}
			})
			pull.MergeWith("admin", c.method)
			env.waitUntilIdle()
			const rows = "a gained Bash %[1]s, a gained Write %[1]s"
			expected := fmt.Sprintf(rows, "merged by author approved maintainer")
			assertEqual(t, "rows", env.signIn("maintainer").formatLedger("widening=1"), expected)
			env.assertNotContains(announced.String(), "without approval", "pushed directly")
		})
	}
}

func TestAForcePushThatRestoresAGrantIsRecorded(t *testing.T) {
	t.Parallel()
	for _, hasActivity := range []bool{true, false} {
		t.Run(fmt.Sprint("activity ", hasActivity), func(t *testing.T) {
			env := newTestEnvironment(t)
			if !hasActivity {
				env.disableActivity()
			}
			repo := env.addRepo(readOnlyAgent)
			withShell := env.getApproval(repo.Propose(agentWithBash)).MergeWith("maintainer", fakehub.Squash)
			env.waitUntilIdle()
			repo.Push("maintainer", "main", readOnlyAgent)
			env.waitUntilIdle()
			repo.ForcePush("admin", "main", withShell)
			env.waitUntilIdle()
			assertEqual(t, "newest first", fmt.Sprint(env.signIn("maintainer").fetchGrants("capability=shell")),
				"[a gained Bash direct by author a lost Bash direct by maintainer "+
					"a gained Bash merged by author approved maintainer]")
		})
	}
}

func TestPushesDuringAnOutageKeepTheirOwnTime(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	start := repo.GetTip("main")
	env.interceptEvents(func() {
		repo.Push("admin", "main", agentWithBash)
		repo.Push("maintainer", "main", readOnlyAgent)
		repo.Push("admin", "main", formatAgent("tools: Read, Write"))
		repo.ForcePush("admin", "main", start)
	})
	env.waitUntilNextSecond()
	outageEnds := time.Now().Truncate(time.Second)
	env.waitUntilNextSecond()
	repo.Push("author", "main", readme)
	env.waitUntilIdle()

	rows := env.signIn("maintainer").fetchGrants("capability=shell,write")
	assertEqual(t, "newest first", fmt.Sprint(rows), "[a lost Write direct a gained Write direct by admin "+
		"a lost Bash direct by maintainer a gained Bash direct by admin]")
	for _, row := range rows {
		if row.At.After(outageEnds) || row.AtEstimated {
			t.Errorf("%v is dated %v", row, row.At)
		}
	}
}

func TestAPushOfSeveralCommitsIsOneEvent(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	first := repo.Commit("author", repo.GetTip("main"), formatAgent("tools: Read, Bash, Write"))
	repo.ForcePush("admin", "main", repo.Commit("maintainer", first, agentWithBash))
	env.waitUntilIdle()
	rows := env.signIn("maintainer").formatLedger("capability=shell,write")
	assertEqual(t, "rows", rows, "a gained Bash direct by author")
}

func TestARevertedPushIsFoundWithoutActivityOrEvents(t *testing.T) {
	env := newTestEnvironment(t)
	env.disableActivity()
	repo := env.addRepo(readOnlyAgent)
	env.interceptEvents(func() {
		repo.Push("admin", "main", agentWithBash)
		repo.Push("maintainer", "main", readOnlyAgent)
	})
	repo.Push("author", "main", readme)
	env.waitUntilIdle()
	rows := env.signIn("maintainer").fetchGrants("capability=shell")
	assertEqual(t, "newest first", fmt.Sprint(rows), "[a lost Bash direct by maintainer a gained Bash direct by admin]")
	assertEqual(t, "the time is marked as an estimate", rows[0].AtEstimated, true)
}

func TestAGrantThatPassesThroughASideBranchIsListedOnce(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	repo.Push("author", "release", readme)
	env.getApproval(repo.Open(fakehub.Proposal{Base: "release", Files: agentWithBash})).Merge("maintainer")
	env.waitUntilIdle()
	v := env.signIn("maintainer")
	row := v.fetchOnlyGrant(gainedShell)
	assertEqual(t, "the first branch", row.Branch, "release")
	assertEqual(t, "the first row", row.String(), "a gained Bash side-branch by author approved maintainer")

	release := repo.Open(fakehub.Proposal{Branch: "release"})
	env.expectConclusion(release, actionRequired)
	release.Comment("admin", approve)
	env.expectConclusion(release, success)
	release.MergeWith("admin", fakehub.MergeCommit)
	env.waitUntilIdle()
	row = v.fetchOnlyGrant(gainedShell)
	assertEqual(t, "the last branch", fmt.Sprint(row.Branch, row.Via), "main[{release}]")
	assertEqual(t, "the last row", row.String(), "a gained Bash merged by author approved admin")
	assertEqual(t, "changes", v.formatChanges("capability=shell"), "a merged author admin")
}

func TestASideBranchThatIsPushedToTheDefaultOneIsListedOnce(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	repo.Push("author", "release", readme)
	env.getApproval(repo.Open(fakehub.Proposal{Base: "release", Files: agentWithBash})).Merge("maintainer")
	env.waitUntilIdle()
	repo.ForcePush("admin", "main", repo.GetTip("release"))
	env.waitUntilIdle()
	row := env.signIn("maintainer").fetchOnlyGrant(gainedShell)
	assertEqual(t, "the row", fmt.Sprint(row, row.Via), "a gained Bash direct by author [{release}]")
}

func TestARenamedAgentKeepsItsHistory(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	env.getApproval(repo.Propose(agentWithBash)).Merge("maintainer")
	env.waitUntilIdle()
	repo.Push("admin", "main", files{
		agentAPath:            fakehub.Delete,
		".claude/agents/b.md": strings.Replace(agentWithBash[agentAPath], "name: a", "name: b", 1),
	})
	env.waitUntilIdle()

	v := env.signIn("maintainer")
	assertEqual(
		t,
		"by the new name",
		v.formatLedger("name=b&"+gainedShell),
		"a gained Bash merged by author approved maintainer",
	)
	toolset, _, _ := strings.Cut(v.fetchAgentPage(repo, "b"), "Timeline")
	env.assertContains(toolset, "approved by <strong>maintainer")
	assertEqual(t, "the replay", replayLedger(v.fetchGrants("kind=agent")), "b Bash, b Read")
}

func TestALongTimelineHasPagesAndNoPromptEdits(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(formatAgent(""))
	repo.Push("admin", "main", agentWithBash)
	repo.Push("admin", "main", formatAgent("tools: Read, Bash\nmodel: haiku"))
	env.waitUntilIdle()
	v := env.signIn("maintainer")
	total := len(v.fetchGrants("subject=" + computeAgentID(repo, "a")))
	page := v.fetchAgentPage(repo, "a")
	env.assertContains(page, fmt.Sprint("1–50 of ", total), `rel="next"`)
	_, timeline, _ := strings.Cut(page, "Timeline")
	env.assertContains(timeline, "Bash")
	env.assertNotContains(timeline, "haiku")
	env.assertContains(v.fetchPage("/changes?subject="+computeAgentID(repo, "a")), "haiku")
}

func TestAGrantGainedThroughTheOrganisationsPolicyIsRecorded(t *testing.T) {
	env := newTestEnvironment(t)
	policies := env.addNamedRepo(".github", files{"agentgate.yml": "claude-version: 2.1.197\n"})
	// The older release does not load a file that starts with a byte order mark.
	env.addRepo(files{agentAPath: "\ufeff" + agentWithBash[agentAPath]})
	policies.Push("admin", "main", files{"agentgate.yml": "claude-version: 2.1.358\n"})
	env.waitUntilIdle()
	v := env.signIn("maintainer")
	assertEqual(t, "rows", v.formatLedger("repo=app"), "a gained Bash policy by admin, a gained Read policy by admin")
	assertEqual(t, "the feed", v.formatChanges("repo=app&capability=shell"), "a policy admin")
	assertEqual(t, "the replay", replayLedger(v.fetchGrants("repo=app&kind=agent")), v.formatToolsets("repo=app"))
}

func TestTheLedgerContinuesFromTheFirstReleasesChanges(t *testing.T) {
	env := newReleasedEnvironment(t, schema1)
	env.startServer().waitUntilIdle()
	env.app.FindPullByTitle("approved tool").Merge("admin")
	env.waitUntilIdle()
	v := env.signIn("admin")
	assertEqual(t, "the replay", replayLedger(v.fetchGrants("repo=app&kind=agent")), v.formatToolsets("repo=app"))
	assertEqual(t, "old and new merges", v.formatLedger("state=merged,bypassed&widening=1"),
		"a gained Bash merged by author approved maintainer, bypassed gained Bash bypassed by author, "+
			"merged gained Write merged by author approved maintainer")
	toolset, _, _ := strings.Cut(v.fetchAgentPage(env.app, "merged"), "Timeline")
	env.assertContains(toolset, "approved by <strong>maintainer")
}

func TestGuardsAndRulesOfOtherSubjectsAreRecorded(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(
		files{settingsPath: `{"permissions": {"allow": ["Bash(git:*)"], "deny": ["Bash(git push:*)"]}}`},
	)
	env.getApproval(repo.Propose(files{settingsPath: `{"permissions": {"allow": ["Bash(git:*)"]}}`})).
		Merge("maintainer")
	env.waitUntilIdle()
	repo.Push("admin", "main", files{settingsPath: `{"permissions": {"deny": ["Read(.env)"]}}`})
	env.waitUntilIdle()
	v := env.signIn("maintainer")
	guard := v.fetchOnlyGrant("state=merged")
	assertEqual(t, "the lost guard", fmt.Sprint(guard.Kind, guard.Risk, guard.ApprovedBy), "sessionhigh[maintainer]")
	const lost = "main lost Bash(git:*) direct by admin, main lost Read(.env) direct by admin"
	assertEqual(t, "the lost rule and the new guard", v.formatLedger("author=admin"), lost)
}

func TestAMergeOfSeveralBatchesIsOneEventWithItsApprovals(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.getApproval(env.addRepo(readme).Propose(generateAgents(150, "")))
	pull.Merge("admin")
	env.waitUntilIdle()
	pull.Comment("admin", "/agentgate revoke")
	env.waitUntilIdle()
	v := env.signIn("maintainer")
	type row struct {
		Sequence       int
		ApprovedBy     []string
		OtherDecisions []struct{ By string }
	}
	counts := map[string]int{}
	for _, each := range fetchAllPages[row](v, "/api/grants?capability=shell", "grants") {
		counts[fmt.Sprint(each)]++
	}
	assertEqual(t, "the rows", fmt.Sprint(counts), "map[{1 [maintainer] [{admin}]}:450]")
	env.assertContains(
		v.fetchPage(strings.TrimPrefix(pull.Check().DetailsURL, env.Server.URL)+"?part=2"),
		"part 2 of 2",
	)
}
