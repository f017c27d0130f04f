package e2e

import (
	"fmt"
	"strings"
	"testing"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/treetest"
	"agentgate/internal/pullrequest/publish"
)

const approve = "/agentgate approve"

// openPendingPull returns a pull request that awaits approval of Bash, under a policy.
func (env *testEnvironment) openPendingPull(policy string) *fakehub.Pull {
	env.t.Helper()
	base := readOnlyAgent
	if policy != "" {
		base = mergeFiles(readOnlyAgent, files{repoPolicyPath: policy})
	}
	repo := env.addRepo(base)
	repo.SetPermission("colleague", "write")
	pull := repo.Propose(agentWithBash)
	env.expectConclusion(pull, actionRequired)
	return pull
}

// expectRejection checks that a command changes nothing, and gets one reply that says why.
func (env *testEnvironment) expectRejection(pull *fakehub.Pull, login, command, reason string) {
	env.t.Helper()
	conclusion := pull.Check().Conclusion
	before := len(listReplies(pull))
	pull.Comment(login, command)
	env.expectConclusion(pull, conclusion)
	after := listReplies(pull)
	if len(after) != before+1 {
		env.t.Fatalf("%s got %d replies to %q", login, len(after)-before, command)
	}
	env.assertContains(after[before].Body, reason)
}

func TestAnApprovalCoversWhatWasShown(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.openPendingPull("")
	pull.Comment("maintainer", "Needed for the tests.\r\n\r\n/AgentGate  Approve")
	env.expectConclusion(pull, success, "`maintainer` approved 1 new grant by comment")
	env.assertContains(env.getReviewComment(pull).Body, "approved by `maintainer`")
	assertEqual(t, "the reaction", fmt.Sprint(pull.Comments()[1].Reactions), "[+1]")

	pull.Push("author", readme)
	env.expectConclusion(pull, success)
	newTip := pull.Repo.Push("maintainer", "main", formatNamedAgent("b", "tools: Read"))
	pull.ForcePush("author", pull.Repo.Commit("author", newTip, agentWithBash))
	env.expectConclusion(pull, success)

	pull.Push("author", formatAgent("tools: Read, Bash, Write"))
	env.expectConclusion(pull, actionRequired)
	env.approveByCode(pull, "maintainer")
	env.expectConclusion(pull, success)
	pull.Comment("colleague", "/agentgate revoke")
	env.expectConclusion(pull, actionRequired)
	env.approveByCode(pull, "colleague")
	env.expectConclusion(pull, success)

	decisions, err := env.Server.Store.ListDecisions(t.Context(), pull.Repo.ID, pull.Number)
	assertEqual(t, "decisions kept", fmt.Sprint(len(decisions), err), "4 <nil>")
}

func TestAnApprovalDoesNotFixAnError(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.addRepo(readOnlyAgent).Propose(formatAgent("tools: Bash, Grap"))
	env.waitUntilIdle()
	pull.Comment("maintainer", approve)
	env.expectConclusion(pull, failure)
	pull.Push("author", formatAgent("tools: Bash, Grep"))
	env.expectConclusion(pull, success)
}

func TestWhoMayNotApprove(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.openPendingPull("")
	env.expectRejection(pull, "stranger", approve, "needs write access")
	env.expectRejection(pull, "author", approve, "their own pull request")
	pull.Comment("helper[bot]", approve)
	pull.EditComment("maintainer", pull.Comment("maintainer", "Hmm."), approve)
	pull.Comment("maintainer", "> "+approve)
	pull.Review("maintainer", "approved")
	env.expectConclusion(pull, actionRequired)
	assertEqual(t, "replies", len(listReplies(pull)), 2)

	// The commit claims to be the author's, but GitHub says who pushed it.
	pull.ForcePush("maintainer", pull.Repo.Commit("author", pull.Head(), formatAgent("tools: Read, Write")))
	env.waitUntilIdle()
	pull.Push("colleague", readme)
	env.waitUntilIdle()
	env.expectRejection(pull, "maintainer", approve, "pushed themselves")
	env.approveByCode(pull, "colleague")
	env.expectConclusion(pull, success)
}

func TestALoneAdminApprovesTheirOwnByComment(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	pull := repo.Open(fakehub.Proposal{Author: "admin", Files: agentWithBash})
	repo.PressButton("admin", env.expectConclusion(pull, actionRequired), publish.ApproveAction)
	env.expectConclusion(pull, actionRequired)
	pull.Comment("admin", approve)
	env.expectConclusion(pull, success)

	strictRepo := env.addNamedRepo(
		"strict",
		readOnlyAgent,
		files{repoPolicyPath: "approval: {admin-self-approval: false}"},
	)
	strict := strictRepo.Open(fakehub.Proposal{Author: "admin", Files: agentWithBash})
	env.waitUntilIdle()
	env.expectRejection(strict, "admin", approve, "their own pull request")
}

func TestAGrantPushedJustBeforeTheApproval(t *testing.T) {
	t.Parallel()
	more := formatAgent("tools: Read, Bash, Write")
	t.Run("the approval's event comes first", func(t *testing.T) {
		env := newTestEnvironment(t)
		pull := env.openPendingPull("")
		late := env.interceptEvents(func() { pull.Push("author", more) })
		pull.Comment("maintainer", approve)
		env.waitUntilIdle()
		sendEvents(late)
		env.expectConclusion(pull, actionRequired, "`maintainer` approved 1 new grant")
	})
	t.Run("it comes after the new review is out", func(t *testing.T) {
		env := newTestEnvironment(t)
		pull := env.openPendingPull("")
		late := env.interceptEvents(func() { pull.Comment("maintainer", approve) })
		pull.Push("author", more)
		env.waitUntilIdle()
		sendEvents(late)
		env.expectConclusion(pull, actionRequired, "`maintainer` approved 1 new grant")
	})
	t.Run("the button is on the old check", func(t *testing.T) {
		env := newTestEnvironment(t)
		pull := env.openPendingPull("")
		old := pull.Check()
		pull.Push("author", more)
		env.waitUntilIdle()
		pull.Repo.PressButton("maintainer", old, old.Actions[0].Identifier)
		pull.Repo.PressButton("maintainer", env.expectConclusion(pull, actionRequired), publish.ApproveAction)
		env.expectConclusion(pull, success, "by button")
	})
	t.Run("a revocation overtakes it", func(t *testing.T) {
		env := newTestEnvironment(t)
		pull := env.openPendingPull("")
		late := env.interceptEvents(func() { pull.Comment("maintainer", approve) })
		pull.Comment("maintainer", "/agentgate revoke")
		env.waitUntilIdle()
		sendEvents(late)
		env.expectConclusion(pull, actionRequired)
	})
}

func TestReviewsCountWherePolicySaysSo(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.openPendingPull("approval: {count-reviews: true}")
	pull.Review("stranger", "approved")
	pull.Review("maintainer", "commented")
	env.expectConclusion(pull, actionRequired)
	id := pull.Review("maintainer", "approved")
	env.expectConclusion(pull, success, "by review")
	pull.Dismiss("admin", id, "maintainer")
	env.expectConclusion(pull, actionRequired)
	pull.Review("maintainer", "approved")
	env.expectConclusion(pull, success)
	pull.Review("maintainer", "changes_requested")
	env.expectConclusion(pull, actionRequired)
	assertEqual(t, "replies to reviews", len(listReplies(pull)), 0)
}

func TestNamedApprovers(t *testing.T) {
	env := newTestEnvironment(t)
	env.org.AddTeam("security", "colleague")
	pull := env.openPendingPull(`
approval:
  capabilities: [shell, write]
  approvers:
    - {capabilities: shell, from: ["@acme/security", nobody]}`)
	env.assertContains(env.getReviewComment(pull).Body, "`acme/security` or `nobody`")
	env.expectRejection(pull, "maintainer", approve, "other approvers")
	pull.Push("author", formatAgent("tools: Read, Bash, Write"))
	env.waitUntilIdle()
	env.approveByCode(pull, "maintainer")
	env.expectConclusion(pull, actionRequired)
	env.approveByCode(pull, "colleague")
	env.expectConclusion(pull, success)
	assertEqual(t, "requests", fmt.Sprint(pull.ListReviewRequests()), "[security]")

	draft := pull.Repo.Open(fakehub.Proposal{Files: formatAgent("tools: Bash"), Draft: true})
	env.expectConclusion(draft, actionRequired)
	assertEqual(t, "requests on a draft", len(draft.ListReviewRequests()), 0)
	draft.MarkReady()
	env.waitUntilIdle()
	assertEqual(t, "requests once ready", len(draft.ListReviewRequests()), 1)

	env.expectConclusion(pull.Repo.Propose(formatAgent("tools: Read, WebFetch")), success, "Allowed by policy")
}

func TestOtherCommands(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	pull := repo.Open(fakehub.Proposal{Author: "outsider", Fork: true, Files: formatAgent("tools: Read\nmemory: user")})
	run := env.expectConclusion(pull, actionRequired)
	pull.Comment("outsider", "/agentgate rerun")
	env.waitUntilIdle()
	repo.Rerun("maintainer", "check_run", run)
	env.waitUntilIdle()
	repo.Rerun("maintainer", "check_suite", run)
	env.expectConclusion(pull, actionRequired)
	assertEqual(t, "runs", len(repo.Runs(pull.Head())), 4)

	for command, expectedTexts := range map[string]string{
		"help":       "/agentgate revoke",
		"merge @all": "`merge` is not a command",
		"revoke":     "needs write access",
	} {
		env.expectRejection(pull, "outsider", "/agentgate "+command, expectedTexts)
	}
	env.expectRejection(pull, "stranger", "/agentgate rerun", "needs write access")
	env.assertNotContains(fmt.Sprint(listReplies(pull)), "@all")
}

func TestQuestionsInAPullRequest(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent, files{settingsPath: `{"permissions": {"deny": ["Bash(git push:*)"]}}`})
	pull := repo.Propose(
		mergeFiles(formatAgent("tools: Read\nmemory: user"), newSkill("allowed-tools: Bash(npm test)"), files{
			settingsPath:                 `{"permissions": {"allow": ["Bash(git push:*)"]}}`,
			"svc/.claude/settings.json":  `{"permissions": {"ask": ["Bash(git push:*)"]}}`,
			"svc/.claude/agents/deep.md": treetest.Agent("deep", "tools: WebFetch"),
		}, newClaudeWorkflow("Bash")),
	)
	env.waitUntilIdle()

	asked := 0
	for question, answer := range map[string][]string{
		"explain a":                          {"added by `memory`", ".claude/agents/a.md:5"},
		"explain Zero-Tools please":          {"refuses to launch"},
		"explain main":                       {"git push"},
		"explain `skill:s`":                  {"npm test"},
		"explain deep":                       {"WebFetch"},
		"explain workflow:claude.yml:claude": {"Bash"},
		"explain deeq":                       {"Did you mean `deep`?"},
		"explain":                            {"Say what"},
		"can `Bash(git push)`?":              {"deny", "allow", settingsPath},
		"can --as main:svc Bash(git push)":   {"ask", "svc/.claude/settings.json"},
		"can --as a Write(notes.md)":         {"absent"},
		"can --as skill:s Bash(npm test)":    {"allow"},
		"can --as nobody Read(.env)":         {"There is no agent"},
		"can we ship it":                     {"is not a call"},
		"can":                                {"Say which call"},
	} {
		asker := []string{"author", "maintainer"}[asked%2] // each stays within their ten commands
		pull.Comment(asker, "/agentgate "+question)
		env.waitUntilIdle()
		env.assertContains(listReplies(pull)[asked].Body, answer...)
		asked++
	}
}

func TestCommandsAreBounded(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.openPendingPull("")
	env.Hub.TakeCalls()
	for i := range 200 {
		pull.Comment(fmt.Sprint("stranger", i/20), "/agentgate rerun")
	}
	env.waitUntilIdle()
	if calls := len(
		env.Hub.TakeCalls(),
	); calls > 100 ||
		!strings.Contains(fmt.Sprint(listReplies(pull)), "many commands") {
		t.Errorf("200 commands took %d calls", calls)
	}
	// The flood must not block the first command of someone who may approve.
	pull.Comment("maintainer", approve)
	env.expectConclusion(pull, success)
}
