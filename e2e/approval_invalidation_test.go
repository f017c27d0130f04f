package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"agentgate/internal/app/store"
	"agentgate/internal/approval"
	"agentgate/internal/dev/fakehub"
	"agentgate/internal/pullrequest/publish"
)

const revoke = "/agentgate revoke"

// openApprovedPull opens a pull request that needs approval, and has the maintainer approve it.
func (env *testEnvironment) openApprovedPull(repo *fakehub.Repo, proposal fakehub.Proposal) *fakehub.Pull {
	env.t.Helper()
	pull := repo.Open(proposal)
	env.expectConclusion(pull, actionRequired)
	pull.Comment("maintainer", approve)
	env.expectConclusion(pull, success)
	return pull
}

func TestRemovingAnApprovedLimitInvalidatesTheApproval(t *testing.T) {
	t.Parallel()
	withSettings := func(text string) files { return mergeFiles(agentWithBash, files{settingsPath: text}) }
	noSettings := files{settingsPath: fakehub.Delete}
	mainAgent := func(tools string) files {
		return mergeFiles(formatAgent("tools: "+tools), files{settingsPath: `{"agent": "a"}`})
	}
	skill := func(fields string) files {
		text := "---\ndescription: Ships.\nallowed-tools: Bash\n" + fields + "---\nShip.\n"
		return files{".claude/skills/ship/SKILL.md": text}
	}
	const guardHook = `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "exit 2"}]}]}}`
	for name, test := range map[string]struct{ approved, later files }{
		"isolation":          {formatAgent("tools: Read, Bash\nisolation: worktree"), agentWithBash},
		"an agent's mode":    {formatAgent("tools: Read, Bash\npermissionMode: dontAsk"), agentWithBash},
		"the sandbox":        {withSettings(`{"sandbox": {"enabled": true}}`), noSettings},
		"the session's mode": {withSettings(`{"permissions": {"defaultMode": "plan"}}`), noSettings},
		"dontAsk":            {withSettings(`{"permissions": {"defaultMode": "dontAsk"}}`), noSettings},
		"a deny rule":        {withSettings(`{"permissions": {"deny": ["Bash(git push:*)"]}}`), noSettings},
		"an ask rule":        {withSettings(`{"permissions": {"ask": ["Bash(rm:*)"]}}`), noSettings},
		"a guard hook":       {withSettings(guardHook), noSettings},
		"hooks that run":     {withSettings(guardHook), files{".claude/settings.local.json": `{"disableAllHooks": true}`}},
		"no bypass":          {withSettings(`{"permissions": {"disableBypassPermissionsMode": "disable"}}`), noSettings},
		"a strict sandbox": {
			withSettings(`{"sandbox": {"enabled": true, "allowUnsandboxedCommands": false}}`),
			files{settingsPath: `{"sandbox": {"enabled": true}}`},
		},
		"a disallowed tool":              {formatAgent("disallowedTools: Write"), formatAgent("")},
		"a skill that only people start": {skill("disable-model-invocation: true\n"), skill("")},
		"whom it may start":              {mainAgent("Read, Bash, Agent(b)"), mainAgent("Read, Bash, Agent")},
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnvironment(t)
			pull := env.openApprovedPull(
				env.addRepo(readOnlyAgent, formatNamedAgent("b", "tools: Read")),
				fakehub.Proposal{Files: test.approved},
			)
			pull.Push("author", test.later)
			env.expectConclusion(pull, actionRequired)
			env.approveByCode(pull, "maintainer")
			env.expectConclusion(pull, success)
		})
	}
}

func TestWhoeverRemovesALimitCannotApproveTheResult(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	repo.SetPermission("colleague", "write")
	limited := formatAgent("tools: Read, Bash\nisolation: worktree")
	pull := env.openApprovedPull(repo, fakehub.Proposal{Files: limited})
	pull.Push("colleague", agentWithBash)
	env.expectConclusion(pull, actionRequired, "is invalidated")
	env.expectRejection(pull, "colleague", approve, "pushed themselves")
	pull.Push("author", limited)
	env.expectConclusion(pull, success, "`maintainer` approved")
}

func TestUnrelatedBaseChangesDoNotInvalidateAnApproval(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent, files{settingsPath: formatRules("deny", "WebFetch")})
	pull := env.openApprovedPull(repo, fakehub.Proposal{Files: agentWithBash})
	repo.Push("admin", "main", mergeFiles(formatNamedAgent("b", "tools: Write"), files{settingsPath: "{}"}))
	env.expectConclusion(pull, success)
	pull.UpdateBranch("author")
	env.expectConclusion(pull, success)
	repo.Push("admin", "main", formatNamedAgent("c", "tools: WebFetch"))
	pull.ForcePush("author", repo.Commit("author", repo.GetTip("main"), agentWithBash))
	env.expectConclusion(pull, success, "`maintainer` approved 1 new grant")
}

func TestAnApprovalAndAChangeOfBase(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	start := repo.GetTip("main")
	repo.Push("admin", "guarded", files{settingsPath: `{"permissions": {"deny": ["Bash(git push:*)"]}}`})
	repo.Push("admin", "plain", readme)

	fromGuarded := env.openApprovedPull(
		repo,
		fakehub.Proposal{Base: "guarded", Head: repo.Commit("author", start, agentWithBash)},
	)
	fromGuarded.Retarget("main")
	env.expectConclusion(fromGuarded, actionRequired, "is invalidated")

	fromPlain := env.openApprovedPull(repo, fakehub.Proposal{Base: "plain", Files: formatAgent("tools: Bash")})
	fromPlain.Retarget("main")
	env.expectConclusion(fromPlain, success)

	// What counts is the base as it was at the approval, not as it was before or after.
	changing := repo.Open(fakehub.Proposal{Base: "plain", Files: formatAgent("tools: Bash, Grep")})
	env.waitUntilIdle()
	repo.Push("author", "plain", files{settingsPath: `{"sandbox": {"enabled": true}}`})
	env.waitUntilIdle()
	env.approveByCode(changing, "maintainer")
	env.expectConclusion(changing, success)
	repo.Push("author", "plain", files{settingsPath: fakehub.Delete})
	env.expectConclusion(changing, actionRequired, "is invalidated")
	changing.Retarget("main")
	env.expectConclusion(changing, actionRequired, "is invalidated")
}

func TestAChangeOfBaseDoesNotHideWhoPushed(t *testing.T) {
	t.Parallel()
	for name, author := range map[string]string{"their own commit": "maintainer", "another's name on it": "author"} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnvironment(t)
			repo := env.addRepo(readOnlyAgent)
			repo.SetPermission("colleague", "write")
			repo.ForcePush("maintainer", "stack", repo.Commit(author, repo.GetTip("main"), agentWithBash))
			pull := repo.Open(fakehub.Proposal{Base: "stack", Files: readme})
			env.expectConclusion(pull, success)
			pull.Retarget("main")
			env.expectConclusion(pull, actionRequired)
			env.expectRejection(pull, "maintainer", approve, "pushed themselves")
			pull.Comment("colleague", approve)
			env.expectConclusion(pull, success)
		})
	}
}

func TestApprovalsOfDifferentCommitsDoNotCombine(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.openApprovedPull(env.addRepo(readOnlyAgent), fakehub.Proposal{Files: agentWithBash})
	pull.Push("author", formatAgent("tools: Read, WebFetch"))
	env.expectConclusion(pull, actionRequired)
	env.approveByCode(pull, "maintainer")
	env.expectConclusion(pull, success)
	pull.Push("author", formatAgent("tools: Read, WebFetch, Bash"))
	env.expectConclusion(pull, actionRequired)
}

// sandboxedBash and sandboxOff can each pass alone. Together they give a shell with no sandbox, which nobody approved.
var (
	sandboxedBash = mergeFiles(agentWithBash, files{settingsPath: `{"sandbox": {"enabled": true}}`})
	sandboxOff    = files{".claude/settings.local.json": `{"sandbox": {"enabled": false}}`}
)

func TestAnotherEntryOfAMergeQueueCannotRemoveALimit(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	first := env.openApprovedPull(repo, fakehub.Proposal{Files: sandboxedBash})
	second := repo.Propose(sandboxOff)
	env.expectConclusion(second, success)
	queue := repo.NewMergeQueue("main", fakehub.Squash)
	below := queue.Add("maintainer", first)
	top := queue.Add("maintainer", second)
	env.waitUntilIdle()
	assertEqual(t, "the first entry", repo.Check(below.HeadSHA).Conclusion, success)
	assertEqual(t, "the second entry", repo.Check(top.HeadSHA).Conclusion, actionRequired)
}

func TestUnrelatedApprovalsCombineInAMergeQueue(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent, formatNamedAgent("c", ""))
	queue := repo.NewMergeQueue("main", fakehub.MergeCommit)
	for _, change := range []files{
		formatNamedAgent("b", "tools: Read, WebFetch"),
		{".mcp.json": `{"mcpServers": {"docs": {"type": "http", "url": "https://docs.example.com/mcp"}}}`},
		sandboxedBash,
		{".claude/settings.local.json": `{"permissions": {"allow": ["Bash(deploy-preview)"]}}`},
		{".claude/skills/ship/SKILL.md": "---\ndescription: Ships.\nallowed-tools: Bash(git push:*)\n---\nShip.\n"},
	} {
		group := queue.Add("maintainer", env.openApprovedPull(repo, fakehub.Proposal{Files: change}))
		env.waitUntilIdle()
		if run := repo.Check(group.HeadSHA); run.Conclusion != success {
			t.Fatalf("got %s for the entry that adds %v\n%s", run.Conclusion, change, run.Output.Summary)
		}
	}
}

func TestADelayedButtonEventDoesNotOverrideARevoke(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.openPendingPull("")
	run := pull.Check()
	late := env.interceptEvents(func() {
		pull.Repo.PressButton("maintainer", run, publish.ApproveAction)
		pull.Comment("maintainer", revoke)
	})
	env.waitUntilNextSecond()
	sendEvents(late)
	newest := env.expectConclusion(pull, actionRequired)

	pull.Repo.PressButton("maintainer", run, publish.ApproveAction)
	env.expectConclusion(pull, actionRequired)
	env.assertContains(fmt.Sprint(listReplies(pull)), "newest check")
	pull.Repo.PressButton("maintainer", newest, publish.ApproveAction)
	env.expectConclusion(pull, success)
}

func TestAWithdrawalMissingFromTheDatabaseStillCounts(t *testing.T) {
	env := newTestEnvironment(t)
	byComment := env.openPendingPull("approval: {count-reviews: true}")
	byComment.Comment("maintainer", approve)
	byReview := byComment.Repo.Propose(formatAgent("tools: Write"))
	env.waitUntilIdle()
	review := byReview.Review("maintainer", "approved")
	env.expectConclusion(byComment, success)
	env.expectConclusion(byReview, success)

	env.interceptEvents(func() { byComment.Comment("stranger", revoke) })
	byComment.Push("author", files{"one.txt": "x"})
	env.expectConclusion(byComment, success)
	env.interceptEvents(func() {
		byComment.Comment("colleague", revoke)
		byReview.Dismiss("admin", review, "maintainer")
	})
	for _, pull := range []*fakehub.Pull{byComment, byReview} {
		approvedHead := pull.Head()
		pull.Push("author", readme)
		env.expectConclusion(pull, actionRequired)
		assertEqual(t, "the check of the approved commit", pull.Repo.Check(approvedHead).Conclusion, publish.Cancelled)
	}
}

func TestARestoredBackupDoesNotUndoARevoke(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.openApprovedPull(env.addRepo(readOnlyAgent), fakehub.Proposal{Files: agentWithBash})
	backup := filepath.Join(t.TempDir(), "backup.db")
	copied, err := store.Open(t.Context(), backup)
	requireNoError(t, err)
	_, err = env.Server.Store.CopyTo(t.Context(), copied)
	requireNoError(t, err)
	requireNoError(t, copied.Close())
	pull.Comment("maintainer", revoke)
	env.expectConclusion(pull, actionRequired)

	requireNoError(t, env.Server.Stop(t.Context()))
	env.Config.Database = backup
	env.startServer()
	pull.Push("author", readme)
	env.expectConclusion(pull, actionRequired)
}

func TestDecisionsKeepTheirReasons(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.openPendingPull("")
	const token = "ghp_" + "k3J9dQ7mZx2LpV8wRt5YbN1cHs6FgA4eUo0i"
	pull.Comment("maintainer", approve+" needed for the tests, see TICKET-12 "+token)
	env.assertNotContains(env.expectConclusion(pull, success, "needed for the tests").Output.Summary, token[4:])
	pull.Comment("colleague", revoke+" not yet")
	env.expectConclusion(pull, actionRequired)

	decisions, err := env.Server.Store.ListDecisions(t.Context(), pull.Repo.ID, pull.Number)
	requireNoError(t, err)
	assertEqual(t, "decisions", len(decisions), 2)
	env.assertContains(decisions[0].Reason, "needed for the tests, see TICKET-12")
	assertEqual(t, "the second", decisions[1].Kind+": "+decisions[1].Reason, approval.Revoke+": not yet")
}

func TestAPassingCheckIsCancelledWhenItsCommitLeavesReview(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	repo.Push("author", "wide", agentWithBash)
	repo.Push("author", "harmless", files{"other.txt": "x"})
	conclusionOf := func(sha string) string {
		env.waitUntilIdle()
		return repo.Check(sha).Conclusion
	}

	pull := repo.Open(fakehub.Proposal{Base: "wide", Files: readme})
	left := env.expectConclusion(pull, success).HeadSHA
	pull.Push("author", files{"more.txt": "x"})
	assertEqual(t, "a commit that was pushed over", conclusionOf(left), publish.Cancelled)
	pull.Close()
	assertEqual(t, "closed", conclusionOf(pull.Head()), publish.Cancelled)
	pull.Reopen()
	env.expectConclusion(pull, success)
	pull.Merge("maintainer")
	assertEqual(t, "merged into a wider branch", conclusionOf(pull.Head()), publish.Cancelled)

	for _, base := range []string{"main", "harmless"} {
		merged := repo.Open(fakehub.Proposal{Base: base, Files: readme})
		env.expectConclusion(merged, success)
		merged.Merge("maintainer")
		assertEqual(t, "merged into "+base, conclusionOf(merged.Head()), success)
	}
}

func TestEnteringAutoModeInvalidatesTheApprovalOfANewWorkflow(t *testing.T) {
	env := newTestEnvironment(t)
	manual := newClaudeWorkflow(`"Bash(git commit:*)" --permission-mode default`)
	pull := env.openApprovedPull(env.addRepo(readOnlyAgent), fakehub.Proposal{Files: manual})
	pull.Push("author", newClaudeWorkflow(`"Bash(git commit:*)"`))
	env.expectConclusion(pull, actionRequired)
}
