package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/pullrequest/publish"
)

const replyMarker = "<!-- agentgate:reply"

// openApprovedActionPull opens a pull request that requires approval, and has the maintainer approve it.
func (action *actionEnvironment) openApprovedActionPull(change files) *fakehub.Pull {
	action.t.Helper()
	pull := action.repo.Propose(change)
	action.postCommand(pull, "maintainer", action.expectExit(pull, 1).findApprovalLine())
	action.expectExit(pull, 0)
	return pull
}

// In these, each commit names the pull request's author, so only the push tells who brought the change.
func TestActionAttributesGrantsToThePusher(t *testing.T) {
	t.Parallel()
	expectColleagueRejected := func(action *actionEnvironment, pull *fakehub.Pull) {
		action.t.Helper()
		action.assertContains(
			action.postCommand(pull, "colleague", action.expectExit(pull, 1).findApprovalLine()).log,
			"pushed themselves",
		)
		action.expectExit(pull, 1)
	}
	t.Run("to a branch that the pull request is built on", func(t *testing.T) {
		action := newActionEnvironment(t, readOnlyAgent)
		action.repo.ForcePush(
			"colleague",
			"stack",
			action.repo.Commit("author", action.repo.GetTip("main"), agentWithBash),
		)
		pull := action.repo.Open(fakehub.Proposal{Base: "stack", Files: readme})
		pull.Retarget("main")
		expectColleagueRejected(action, pull)
	})
	t.Run("the removal of a restriction", func(t *testing.T) {
		action := newActionEnvironment(t, readOnlyAgent)
		pull := action.openApprovedActionPull(formatAgent("tools: Read, Bash\nisolation: worktree"))
		pull.ForcePush("colleague", action.repo.Commit("author", pull.Head(), agentWithBash))
		expectColleagueRejected(action, pull)
	})
	t.Run("a branch that was rebased afterwards", func(t *testing.T) {
		action := newActionEnvironment(t, readOnlyAgent)
		action.repo.ForcePush(
			"colleague",
			"topic",
			action.repo.Commit("author", action.repo.GetTip("main"), agentWithBash),
		)
		pull := action.repo.Open(fakehub.Proposal{Branch: "topic"})
		action.repo.Push("admin", "main", readme)
		pull.Rebase("author")
		expectColleagueRejected(action, pull)
	})
	t.Run("but a copy that is made after the approval does not end it", func(t *testing.T) {
		action := newActionEnvironment(t, readOnlyAgent)
		pull := action.openApprovedActionPull(agentWithBash)
		action.configureHub(func(b *fakehub.Behaviour) { b.Backdate = -time.Minute })
		action.repo.ForcePush("maintainer", "copy", pull.Head())
		action.expectExit(pull, 0)
	})
}

func TestActionRerunsWhenAnApprovalIsEditedOrDeleted(t *testing.T) {
	action := newActionEnvironment(t, readOnlyAgent)
	pull := action.repo.Propose(agentWithBash)
	line := action.expectExit(pull, 1).findApprovalLine()
	for _, body := range []string{"Never mind.", "/agentgate help", "/agentgate approved", ""} {
		id := pull.Comment("maintainer", line)
		event := newCommentPayload(pull, id, "maintainer", body)
		if body == "" {
			pull.DeleteComment("maintainer", id)
			event = newCommentPayload(pull, id, "maintainer", line)
			event["action"] = "deleted"
		} else {
			pull.EditComment("maintainer", id, body)
			event["action"] = "edited"
			event["changes"] = payload{"body": payload{"from": line}}
		}
		run := action.addWorkflowRun(pull)
		action.assertExit(action.runJob("issue_comment", event), 0)
		assertEqual(t, fmt.Sprintf("attempts after %q", body), action.repo.GetWorkflowRun(run).Attempt, 2)
	}
	action.expectExit(pull, 1)
}

func TestActionRerunsAfterARevokeOrReportsTheFailure(t *testing.T) {
	action := newActionEnvironment(t, readOnlyAgent)
	pull := action.openApprovedActionPull(agentWithBash)
	action.injectFault("POST /rerun", fakehub.ServerError, 1)
	action.postCommand(pull, "maintainer", revoke)
	// The same happens when the job of another comment starts the run first.
	action.injectFault("POST /rerun", fakehub.ErrorAfterEffect, 1)
	action.postCommand(pull, "maintainer", revoke)
	assertEqual(t, "replies", len(listActionComments(pull, replyMarker)), 0)

	action.injectFault("POST /rerun", fakehub.Forbidden, -1)
	action.addWorkflowRun(pull)
	action.runCommentJob(pull, "maintainer", revoke, 2)
	action.assertContains(fmt.Sprint(listActionComments(pull, replyMarker)), "by hand")
}

func TestActionWithoutTheOptionalCalls(t *testing.T) {
	action := newActionEnvironment(t, readOnlyAgent)
	harmless := action.repo.Propose(readme)
	harmless.Comment("author", "Ready.")
	approved := action.openApprovedActionPull(agentWithBash)
	for _, fault := range []fakehub.Fault{fakehub.Forbidden, fakehub.NotFound} {
		action.injectFault("GET /comments", fault, -1)
		action.expectExit(harmless, 0)
		action.assertContains(action.expectExit(approved, 1, "Bash").log, "cannot read the comments")
		for _, call := range []string{"GET /activity", "GET /commits/"} {
			action.injectFault(call, fault, -1)
			action.expectExit(approved, 0)
		}
	}
	assertEqual(t, "review comments", len(listActionComments(approved, publish.Marker)), 1)
}

func TestActionGivesASharedCommitTheWorseVerdict(t *testing.T) {
	action := newActionEnvironment(t, readOnlyAgent)
	action.repo.Push("author", "wide", agentWithBash)
	intoWide := action.repo.Open(fakehub.Proposal{Base: "wide", Files: readme})
	action.expectExit(intoWide, 0)
	intoMain := action.repo.Open(fakehub.Proposal{Head: intoWide.Head()})
	shared := action.expectExit(intoWide, 1, fmt.Sprint("#", intoMain.Number), "Bash")
	action.postCommand(intoMain, "maintainer", shared.findApprovalLine())
	action.expectExit(intoWide, 0)
}

func TestActionBlocksAMergeGroupThatRemovesAnApprovedRestriction(t *testing.T) {
	action := newActionEnvironment(t, readOnlyAgent)
	first := action.openApprovedActionPull(sandboxedBash)
	second := action.repo.Propose(sandboxOff)
	action.expectExit(second, 0)
	queue := action.repo.NewMergeQueue("main", fakehub.Squash)
	action.assertExit(action.runJob("merge_group", newGroupPayload(queue.Add("maintainer", first), first)), 0)
	action.assertExit(
		action.runJob("merge_group", newGroupPayload(queue.Add("maintainer", second), second)),
		1,
		"is invalidated",
	)
}

func TestActionLeavesTheCommentOfAMergedPullRequest(t *testing.T) {
	action := newActionEnvironment(t, readOnlyAgent)
	pull := action.openApprovedActionPull(agentWithBash)
	pull.MergeWith("maintainer", fakehub.MergeCommit)
	action.expectExit(pull, 0) // an edit of the title starts the job, even now
	action.assertContains(fmt.Sprint(listActionComments(pull, publish.Marker)), "`maintainer` approved")
}

func TestActionReviewsANewBaseThatTheAPIDoesNotShowYet(t *testing.T) {
	action := newActionEnvironment(t, readOnlyAgent)
	action.repo.Push("author", "wide", agentWithBash)
	pull := action.repo.Open(fakehub.Proposal{Base: "wide", Files: readme})
	address := fmt.Sprint(action.Hub.APIURL, "/repos/acme/app/pulls/", pull.Number)
	_, body := action.fetchURL(http.DefaultClient, address, "Authorization", "Bearer "+action.token)
	var shown payload
	requireNoError(t, json.Unmarshal([]byte(body), &shown))
	event := payload{
		"action":  "edited",
		"changes": payload{"base": payload{"ref": payload{"from": "wide"}}},
		"pull_request": payload{
			"number":     pull.Number,
			"updated_at": shown["updated_at"], // the change came within the same second
			"head":       payload{"sha": pull.Head()},
			"base":       payload{"ref": "main"},
		},
	}
	action.assertExit(action.runJob("pull_request", event), 1, "Bash")
}

func TestActionRejectsAnInvalidAPIURL(t *testing.T) {
	action := newActionEnvironment(t, readOnlyAgent)
	pull := action.repo.Propose(agentWithBash)
	for _, address := range []string{"http://[", "no address"} {
		action.variables = []string{"GITHUB_API_URL=" + address}
		action.assertContains(action.expectExit(pull, 2).log, "GITHUB_API_URL is", "not an HTTP address")
	}
}
