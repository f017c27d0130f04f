package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"agentgate/internal/dev/fakehub"
)

func TestAForcePushNamesTheAuthorOfTheGrant(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	start := repo.GetTip("main")
	repo.Push("maintainer", "main", files{"dropped.txt": "Text."})
	repo.ForcePush("admin", "main", repo.Commit("second", repo.Commit("first", start, agentWithBash), readme))
	env.waitUntilIdle()
	v := env.signIn("maintainer")
	assertEqual(
		t,
		"the roles",
		v.fetchOnlyGrant(gainedShell).formatRoles(),
		"authors=first opened= pushed=admin merged=",
	)
	assertEqual(t, "rows by second", v.formatLedger("author=second"), "")
	env.assertContains(v.fetchPage("/grants?"+gainedShell), "pushed by admin")
}

func TestAPullRequestNamesEachRoleSeparately(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	pull := repo.Propose(readme)
	withBash := repo.Commit("first", pull.Head(), agentWithBash)
	pull.ForcePush("pusher", repo.Commit("second", withBash, files{"notes.txt": "Text."}))
	env.waitUntilIdle()
	v := env.signIn("maintainer")
	const roles = "authors=first opened=author pushed=pusher merged="
	assertEqual(t, "while open", v.fetchOnlyGrant(gainedShell).formatRoles(), roles)
	pull.Merge("admin")
	env.waitUntilIdle()
	assertEqual(t, "once merged", v.fetchOnlyGrant(gainedShell).formatRoles(), roles+"admin")
	for _, path := range []string{"/grants", "/changes"} {
		env.assertContains(v.fetchPage(path+"?"+gainedShell), "opened by author", "pushed by pusher", "merged by admin")
		env.assertContains(v.fetchPage(path+".csv?"+gainedShell), ",opened_by,pushed_by", ",author,pusher")
	}
}

func TestAMergeThatChangesNothingHasNoRows(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	first := env.getApproval(repo.Propose(agentWithBash))
	second := repo.Propose(mergeFiles(agentWithBash, readme))
	env.waitUntilIdle()
	first.Merge("maintainer")
	second.Merge("admin")
	env.waitUntilIdle()
	v := env.signIn("maintainer")
	assertEqual(t, "rows", v.formatLedger(gainedShell), "a gained Bash merged by author approved maintainer")
	assertEqual(t, "unapproved rows", v.formatLedger("unapproved=1"), "")
}

func TestHistoryThatIsPushedBeforeIndexingIsADirectPush(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ isEventLate, hasActivity bool }{
		"the event comes first":      {false, true},
		"the backfill comes first":   {true, true},
		"GitHub lists no activities": {false, false},
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnvironment(t)
			if !test.hasActivity {
				env.disableActivity()
			}
			repo := env.org.AddEmptyRepo("new")
			env.configureHub(func(b *fakehub.Behaviour) { b.Backdate = 200 * 24 * time.Hour })
			old := repo.Commit("first", "", agentWithBash)
			env.configureHub(func(b *fakehub.Behaviour) { b.Backdate = 24 * time.Hour })
			tip := repo.Commit("third", repo.Commit("second", old, formatNamedAgent("b", "tools: Write")), readme)
			env.configureHub(func(b *fakehub.Behaviour) { b.Backdate = 0 })

			beforePush := time.Now().Truncate(time.Second)
			events := env.interceptEvents(func() { repo.ForcePush("admin", "main", tip) })
			if test.isEventLate {
				repo.SendAddedEvent()
				env.waitUntilIdle()
			}
			sendEvents(events)
			env.waitUntilIdle()
			v := env.signIn("maintainer")
			const expected = "a gained Bash direct by first, b gained Write direct by second"
			assertEqual(t, "unapproved rows", v.formatLedger("unapproved=1"), expected)
			for _, row := range v.fetchGrants("") {
				if row.At.Before(beforePush) || fmt.Sprint(row.PushedBy) != "[admin]" {
					t.Errorf("%v is dated %v, and pushed by %v", row, row.At, row.PushedBy)
				}
			}
		})
	}
}

func TestAGrantThatPassesThroughTwoSideBranchesIsListedOnce(t *testing.T) {
	t.Parallel()
	for _, isFirstEventLate := range []bool{false, true} {
		t.Run(fmt.Sprint("late event ", isFirstEventLate), func(t *testing.T) {
			env := newTestEnvironment(t)
			repo := env.addRepo(readOnlyAgent)
			repo.ForcePush("admin", "feature", repo.GetTip("main"))
			repo.ForcePush("admin", "release", repo.GetTip("main"))
			head := repo.Commit("first", repo.GetTip("main"), agentWithBash)
			pull := env.getApproval(repo.Open(fakehub.Proposal{Base: "feature", Head: head}))
			events := env.interceptEvents(func() { pull.Merge("maintainer") })
			if !isFirstEventLate {
				sendEvents(events)
			}
			for _, hop := range [][2]string{{"feature", "release"}, {"release", "main"}} {
				pull := repo.Open(fakehub.Proposal{Author: "releaser", Branch: hop[0], Base: hop[1]})
				env.waitUntilIdle()
				pull.Merge("admin")
				env.waitUntilIdle()
			}
			if isFirstEventLate {
				sendEvents(events)
				env.waitUntilIdle()
			}
			v := env.signIn("maintainer")
			row := v.fetchOnlyGrant(gainedShell)
			assertEqual(t, "the row", fmt.Sprint(row, row.Via), "a gained Bash bypassed by first [{feature} {release}]")
			env.assertContains(v.fetchPage("/grants.csv"), ",via,renamed,at_estimated", "#1 into feature by maintainer")
		})
	}
}

func TestAChangeOfDefaultBranchNamesWhoMadeIt(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	repo.Push("first", "next", agentWithBash)
	repo.Push("second", "next", readme)
	repo.SetDefaultBranch("admin", "next")
	env.waitUntilIdle()
	v := env.signIn("maintainer")
	row := v.fetchOnlyGrant("unapproved=1")
	assertEqual(t, "the roles", row.formatRoles(), "authors=first opened= pushed=admin merged=")
	assertEqual(t, "the branches", row.PreviousBranch+" "+row.Branch, "main next")
	env.assertContains(v.fetchPage("/grants?unapproved=1"), "Default branch changed")
}

func TestAChangeOfPolicyNamesItsAuthor(t *testing.T) {
	env := newTestEnvironment(t)
	policies := env.addNamedRepo(".github", files{"agentgate.yml": "claude-version: 2.1.197\n"})
	// The older release does not load a file that starts with a byte order mark.
	env.addRepo(files{agentAPath: "\ufeff" + agentWithBash[agentAPath]})
	edit := policies.Commit("first", policies.GetTip("main"), files{"agentgate.yml": "claude-version: 2.1.358\n"})
	pull := policies.Open(fakehub.Proposal{Head: policies.Commit("second", edit, readme)})
	pull.Merge("admin")
	env.waitUntilIdle()
	row := env.signIn("maintainer").fetchOnlyGrant("repo=app&" + gainedShell)
	assertEqual(t, "the roles", row.formatRoles(), "authors=first opened=author pushed=author merged=admin")
}

func TestTheReviewPageAgreesWithTheLedgerAfterAMerge(t *testing.T) {
	t.Parallel()
	for _, base := range []string{"main", "release"} {
		t.Run(base, func(t *testing.T) {
			env := newTestEnvironment(t)
			repo := env.addRepo(readOnlyAgent)
			repo.Push("admin", "release", readme)
			pull := repo.Open(fakehub.Proposal{Base: base, Files: agentWithBash})
			run := env.expectConclusion(pull, actionRequired)
			sendEvents(env.interceptEvents(func() {
				pull.Comment("maintainer", approve)
				pull.Merge("admin")
			}))
			env.waitUntilIdle()
			v := env.signIn("maintainer")
			assertEqual(t, "the approvers", fmt.Sprint(v.fetchOnlyGrant(gainedShell).ApprovedBy), "[maintainer]")
			for _, path := range []string{fmt.Sprintf("/repos/%d/pulls/1", repo.ID), strings.TrimPrefix(run.DetailsURL, env.Server.URL)} {
				page := v.fetchPage(path)
				env.assertContains(page, `<span class="tag good">maintainer</span>`)
				env.assertNotContains(page, "Not approved", "Needs approval")
			}
		})
	}
}

func TestListsIncludeWhatNeedsApproval(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readme)
	env.getApproval(repo.Propose(formatNamedAgent("approved", "tools: Bash")))
	repo.Open(fakehub.Proposal{Title: "Grant and error", Files: formatNamedAgent("pending", "tools: Bash, Grap")})
	repo.Open(fakehub.Proposal{Title: "Only an error", Files: formatNamedAgent("broken", "tools: Read, Grap")})
	env.waitUntilIdle()
	v := env.signIn("maintainer")
	env.assertContains(v.fetchPage("/pulls"), "Grant and error", "1–1 of 1")
	assertEqual(t, "unapproved", v.formatChanges("unapproved=1"), "pending proposed author")
	assertEqual(t, "by approver", v.formatChanges("approver=Maintainer"), "approved proposed author maintainer")
	assertEqual(t, "by kind", v.formatChanges("kind=skill"), "")
	assertEqual(t, "by risk", v.formatChanges("risk=routine"), "broken proposed author")
}

func TestEachLayerOfAStackHasItsOwnRows(t *testing.T) {
	t.Parallel()
	for name, merge := range map[string]func(lower, upper *fakehub.Pull){
		"one merge commit": func(_, upper *fakehub.Pull) { upper.MergeStack("maintainer") },
		"a merge queue": func(lower, upper *fakehub.Pull) {
			queue := lower.Repo.NewMergeQueue("main", fakehub.Squash)
			queue.Add("maintainer", lower)
			queue.Add("maintainer", upper)
			queue.Merge(upper)
		},
	} {
		t.Run(name, func(t *testing.T) {
			env, announced := newAnnouncingEnvironment(t)
			repo := env.addRepo(readOnlyAgent)
			lower, upper := openChainedPulls(repo)
			repo.CreateStack(lower, upper)
			env.waitUntilIdle()
			lower.Comment("maintainer", approve)
			upper.Comment("admin", approve)
			env.waitUntilIdle()
			repo.Propose(formatNamedAgent("c", "tools: Read")).Merge("admin")
			merge(lower, upper)
			env.waitUntilIdle()
			v := env.signIn("maintainer")
			assertEqual(t, "rows", v.formatLedger("widening=1"),
				"a gained Bash merged by author approved maintainer, b gained Write merged by author approved admin")
			row := v.fetchOnlyGrant("name=b")
			assertEqual(t, "the upper layer", fmt.Sprint(row.Pull, " ", row.Branch), "2 main")
			env.assertNotContains(announced.String(), "without approval", "pushed directly")
		})
	}
}

func TestASecondMergeOfAGrantIntoASideBranchHasNoRows(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	repo.ForcePush("admin", "release", repo.GetTip("main"))
	first := env.getApproval(repo.Open(fakehub.Proposal{Base: "release", Files: agentWithBash}))
	second := repo.Open(fakehub.Proposal{Base: "release", Files: mergeFiles(agentWithBash, readme)})
	env.waitUntilIdle()
	first.Merge("maintainer")
	second.Merge("admin")
	env.waitUntilIdle()
	assertEqual(t, "the pull request", env.signIn("maintainer").fetchOnlyGrant(gainedShell).Pull, first.Number)
}
