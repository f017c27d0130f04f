package e2e

import (
	"fmt"
	"testing"

	"agentgate/internal/dev/fakehub"
)

func TestActionNeverReleasesARunThatAwaitsAMaintainer(t *testing.T) {
	action := newActionEnvironment(t, readOnlyAgent)
	pull := action.repo.Open(fakehub.Proposal{Author: "outsider", Fork: true, Files: agentWithBash})
	line := action.expectExit(pull, 1).findApprovalLine()
	run := action.repo.AddWorkflowRun(newWorkflowRun(pull, actionRequired))
	for login, body := range map[string]string{"outsider": "/agentgate rerun", "maintainer": line, "admin": revoke} {
		action.assertContains(action.runCommentJob(pull, login, body, 0).log, "awaits a maintainer")
		assertEqual(t, "attempts after "+body, action.repo.GetWorkflowRun(run).Attempt, 1)
		action.repo.FinishWorkflowRun(run, actionRequired)
	}

	// A run that was cancelled while it waited has not been allowed either.
	action.repo.FinishWorkflowRun(run, "cancelled")
	action.runCommentJob(pull, "outsider", "/agentgate rerun", 0)
	assertEqual(t, "attempts of a cancelled run", action.repo.GetWorkflowRun(run).Attempt, 1)

	action.repo.FinishWorkflowRun(run, failure)
	action.runCommentJob(pull, "outsider", "/agentgate rerun", 0)
	assertEqual(t, "attempts of a run that was allowed", action.repo.GetWorkflowRun(run).Attempt, 2)
}

func TestActionReservesRerunsForARevoke(t *testing.T) {
	action := newActionEnvironment(t, readOnlyAgent)
	pull := action.repo.Open(fakehub.Proposal{Author: "outsider", Fork: true, Files: agentWithBash})
	nearLimit := newWorkflowRun(pull, success)
	nearLimit.Attempt = 50
	run := action.repo.AddWorkflowRun(nearLimit)
	action.assertContains(action.runCommentJob(pull, "outsider", "/agentgate rerun", 0).log, "re-run limit")
	assertEqual(t, "attempts after a rerun", action.repo.GetWorkflowRun(run).Attempt, 50)
	action.runCommentJob(pull, "maintainer", revoke, 0)
	assertEqual(t, "attempts after a revoke", action.repo.GetWorkflowRun(run).Attempt, 51)
}

func TestActionGivesASharedCommitOfAForkTheWorseVerdict(t *testing.T) {
	action := newActionEnvironment(t, readOnlyAgent)
	action.repo.Push("author", "wide", agentWithBash)
	intoWide := action.repo.Open(fakehub.Proposal{Author: "outsider", Fork: true, Base: "wide", Files: readme})
	intoMain := action.repo.Open(fakehub.Proposal{Author: "outsider", Fork: true, Head: intoWide.Head()})
	action.expectExit(intoWide, 1, fmt.Sprint("#", intoMain.Number), "Bash")
	// The job of a closed pull request can still be started, and its result counts for the open one.
	intoWide.Close()
	action.expectExit(intoWide, 1, fmt.Sprint("#", intoMain.Number), "Bash")
}

func TestActionApprovesDespiteAClosedDuplicate(t *testing.T) {
	action := newActionEnvironment(t, readOnlyAgent)
	pull := action.repo.Open(fakehub.Proposal{Author: "outsider", Fork: true, Files: agentWithBash})
	ownRun := action.addWorkflowRun(pull)
	duplicate := action.repo.Open(fakehub.Proposal{Author: "outsider", Fork: true, Head: pull.Head()})
	duplicateRun := action.addWorkflowRun(duplicate)
	duplicate.Close()

	action.runCommentJob(pull, "maintainer", action.expectExit(pull, 1).findApprovalLine(), 0)
	assertEqual(t, "attempts of the open pull request's run", action.repo.GetWorkflowRun(ownRun).Attempt, 2)
	assertEqual(t, "attempts of the duplicate's run", action.repo.GetWorkflowRun(duplicateRun).Attempt, 2)
	action.expectExit(pull, 0)
	action.expectExit(duplicate, 0)
}
