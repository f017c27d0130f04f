package contract

import (
	"net/http"
	"slices"
	"testing"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/github"
)

const (
	workflowPath = ".github/workflows/contract.yml"
	workflowText = `on: pull_request
permissions: {}
jobs:
  contract:
    runs-on: ubuntu-latest
    steps:
      - run: sleep 30
`
)

// simulateRunner records the run that GitHub starts for a pull request. The stand-in runs no workflows itself.
func (env *testEnvironment) simulateRunner(pull github.Pull, conclusion string) {
	if env.standIn != nil {
		run := fakehub.WorkflowRun{
			Path:       workflowPath,
			Event:      "pull_request",
			HeadSHA:    pull.Head.SHA,
			Conclusion: conclusion,
		}
		env.standIn.AddWorkflowRun(run)
	}
}

// waitForRun waits until the workflow's run on a pull request is completed, or until it is not.
func (env *testEnvironment) waitForRun(pull github.Pull, isCompleted bool) github.WorkflowRun {
	env.t.Helper()
	var runs []github.WorkflowRun
	env.waitUntil("the workflow's run has the expected status", func() bool {
		var err error
		runs, err = env.client.ListWorkflowRuns(env.t.Context(), pull.Head.SHA)
		requireNoError(env.t, err)
		runs = slices.DeleteFunc(runs, func(run github.WorkflowRun) bool { return run.Path != workflowPath })
		return len(runs) == 1 && (runs[0].Status == "completed") == isCompleted
	})
	return runs[0]
}

func TestOnlyACompletedRunCanBeRerun(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.openPull(env.baseBranch, env.rootSHA, workflowPath, workflowText)
	env.simulateRunner(pull, "success")
	first := env.waitForRun(pull, true)
	assertEqual(t, "the event", first.Event, "pull_request")
	requireNoError(t, env.client.RerunWorkflow(t.Context(), first.ID))

	second := env.waitForRun(pull, false)
	assertEqual(t, "the id", second.ID, first.ID)
	assertEqual(t, "the attempt", second.Attempt, 2)
	err := env.client.RerunWorkflow(t.Context(), second.ID)
	assertEqual(t, "the status while it runs", github.GetStatusCode(err), http.StatusForbidden)
}

func TestRerunReleasesAForkRunThatAwaitsAMaintainer(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.openForkPull(workflowPath, workflowText)
	env.simulateRunner(pull, "action_required")
	run := env.waitForRun(pull, true)
	assertEqual(t, "the conclusion", run.Conclusion, "action_required")
	requireNoError(t, env.client.RerunWorkflow(t.Context(), run.ID))
	env.waitForRun(pull, false)
}
