package e2e

import (
	"fmt"
	"testing"

	"agentgate/internal/dev/fakehub"
)

func TestActionKeepsARevokeThatIsDeletedOrEdited(t *testing.T) {
	// Each scenario runs a single job that knows of the revoke.
	scenarios := map[string]func(action *actionEnvironment, pull *fakehub.Pull, id int64){
		"deleted after its job": func(action *actionEnvironment, pull *fakehub.Pull, id int64) {
			action.assertExit(action.runJob("issue_comment", newCommentPayload(pull, id, "maintainer", revoke)), 0)
			pull.DeleteComment("author", id)
		},
		"deleted, and its job cancelled": func(action *actionEnvironment, pull *fakehub.Pull, id int64) {
			pull.DeleteComment("author", id)
			event := newCommentPayload(pull, id, "maintainer", revoke)
			event["action"] = "deleted"
			action.assertExit(action.runJob("issue_comment", event), 0)
		},
		"edited, and its job cancelled": func(action *actionEnvironment, pull *fakehub.Pull, id int64) {
			pull.EditComment("author", id, "Never mind.")
			event := newCommentPayload(pull, id, "maintainer", "Never mind.")
			event["action"] = "edited"
			event["changes"] = payload{"body": payload{"from": revoke}}
			action.assertExit(action.runJob("issue_comment", event), 0)
		},
		"deleted after a manual re-run": func(action *actionEnvironment, pull *fakehub.Pull, id int64) {
			action.expectExit(pull, 1)
			pull.DeleteComment("author", id)
		},
		"its author loses write access": func(action *actionEnvironment, pull *fakehub.Pull, _ int64) {
			action.expectExit(pull, 1)
			action.repo.SetPermission("maintainer", "read")
		},
	}
	for name, removeRevoke := range scenarios {
		t.Run(name, func(t *testing.T) {
			action := newActionEnvironment(t, readOnlyAgent)
			pull := action.repo.Propose(agentWithBash)
			line := action.expectExit(pull, 1).findApprovalLine()
			pull.Comment("colleague", line)
			action.addWorkflowRun(pull)
			removeRevoke(action, pull, pull.Comment("maintainer", revoke))
			action.expectExit(pull, 1)
			pull.Comment("colleague", line)
			action.expectExit(pull, 0)
		})
	}
}

func TestActionKeepsALaterApprovalWhenARevokeIsDeleted(t *testing.T) {
	action := newActionEnvironment(t, readOnlyAgent)
	pull := action.repo.Propose(agentWithBash)
	id := pull.Comment("maintainer", revoke)
	action.postCommand(pull, "maintainer", action.expectExit(pull, 1).findApprovalLine())
	strangerID := pull.Comment("stranger", revoke)
	for login, id := range map[string]int64{"maintainer": id, "stranger": strangerID} {
		pull.DeleteComment(login, id)
		event := newCommentPayload(pull, id, login, revoke)
		event["action"] = "deleted"
		action.addWorkflowRun(pull)
		action.assertExit(action.runJob("issue_comment", event), 0)
	}
	action.expectExit(pull, 0)
}

func TestActionRunsARevokeThatIsNotTheFirstCommand(t *testing.T) {
	action := newActionEnvironment(t, readOnlyAgent)
	pull := action.openApprovedActionPull(agentWithBash)
	action.postCommand(pull, "maintainer", "/agentgate help\n"+revoke)
	action.assertContains(fmt.Sprint(listActionComments(pull, replyMarker)), "`help`")
	action.expectExit(pull, 1)
}

func TestActionRerunsForARevokeDespiteErrors(t *testing.T) {
	for _, call := range []string{"GET /permission", "PATCH /issues/comments/"} {
		t.Run(call, func(t *testing.T) {
			action := newActionEnvironment(t, readOnlyAgent)
			pull := action.openApprovedActionPull(agentWithBash)
			run := action.addWorkflowRun(pull)
			action.injectFault(call, fakehub.Forbidden, -1)
			action.runCommentJob(pull, "maintainer", revoke, 0)
			assertEqual(t, "attempts", action.repo.GetWorkflowRun(run).Attempt, 2)
			action.assertContains(fmt.Sprint(listActionComments(pull, replyMarker)), "Do not delete")
			action.clearFaults()
			action.expectExit(pull, 1)
		})
	}
}
