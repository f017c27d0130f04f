package reconcile

import (
	"fmt"
	"slices"
	"testing"

	"agentgate/internal/app/store"
	"agentgate/internal/app/task"
	"agentgate/internal/approval"
	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/jobtest"
	"agentgate/internal/github"
	"agentgate/internal/review"
)

func TestSelectMissed(t *testing.T) {
	r := &reconciler{isEventHandled: func(event string) bool { return event != "star" }}
	newestFirst := []github.Delivery{
		{ID: 9, GUID: "timed out", Event: "push"},
		{ID: 8, GUID: "recovered", Event: "push", StatusCode: 202},
		{ID: 7, GUID: "failed twice", Event: "issue_comment", StatusCode: 502},
		{ID: 6, GUID: "recovered", Event: "push", StatusCode: 503},
		{ID: 5, GUID: "failed twice", Event: "issue_comment", StatusCode: 503},
		{ID: 4, GUID: "malformed", Event: "push", StatusCode: 400},
		{ID: 3, GUID: "unhandled", Event: "star", StatusCode: 503},
		{ID: 2, GUID: "progress", Event: "check_run", Action: "completed", StatusCode: 503},
		{ID: 1, GUID: "button", Event: "check_run", Action: "requested_action", StatusCode: 503},
	}
	exhausted := github.Delivery{GUID: "exhausted", Event: "push", StatusCode: 503}
	newestFirst = append(newestFirst, slices.Repeat([]github.Delivery{exhausted}, maxRedeliveries+1)...)
	var ids []int64
	for _, delivery := range r.selectMissed(newestFirst) {
		ids = append(ids, delivery.ID)
	}
	if expected := []int64{1, 5, 9}; !slices.Equal(ids, expected) {
		t.Errorf("got the deliveries %v, expected %v", ids, expected)
	}
}

func TestSyncRotatesThroughPullsWithDecisions(t *testing.T) {
	f := jobtest.New(t)
	repo := f.AddRepo("app", nil)
	var expected []string
	savePull := func(number int, state string, verdict review.Verdict, isApproved, isExpected bool) {
		row := store.Pull{Repo: repo.ID, Number: number, State: state, Verdict: verdict}
		f.RequireNoError(f.Store.SavePull(t.Context(), &row))
		if isApproved {
			f.RequireNoError(
				f.Store.AddDecision(t.Context(), repo.ID, number, approval.Decision{Kind: approval.Approve}),
			)
		}
		if isExpected {
			expected = append(expected, fmt.Sprintf("reconcile-decisions %d#%d", repo.ID, number))
		}
	}
	savePull(1, store.Opened, review.Pass, false, false)
	savePull(2, store.Merged, review.Pass, true, false)
	savePull(3, store.Opened, review.NeedsApproval, false, true)
	for index := range approvedPullsPerSync + 5 {
		savePull(100+index, store.Opened, review.Pass, true, true)
	}

	r := &reconciler{Env: f.Env}
	var actual []string
	for range 2 {
		f.RequireNoError(
			r.syncInstallation(t.Context(), task.SyncInstallation{Installation: f.Org.ID}, f.NewExecution()),
		)
		names := f.TakeTasks("reconcile-decisions")
		if len(names) != approvedPullsPerSync+1 {
			t.Errorf("a sync queued %d pull requests, expected %d", len(names), approvedPullsPerSync+1)
		}
		actual = append(actual, names...)
	}
	slices.Sort(actual)
	slices.Sort(expected)
	if actual = slices.Compact(actual); !slices.Equal(actual, expected) {
		t.Errorf("two syncs queued %v, expected %v", actual, expected)
	}
}

func TestReconcileRepoQueuesOnlyOutdatedPulls(t *testing.T) {
	f := jobtest.New(t)
	repo := f.AddRepo("app", fakehub.Files{"README.md": "Read me."})
	repo.Push("admin", "release", fakehub.Files{"version": "1"})
	openCheckedPull := func(name string) *fakehub.Pull {
		pull := repo.Propose(fakehub.Files{name: name})
		row := store.Pull{
			Repo:     repo.ID,
			Number:   pull.Number,
			State:    store.Opened,
			HeadSHA:  pull.Head(),
			BaseRef:  "main",
			ReviewID: name,
		}
		f.RequireNoError(f.Store.SavePull(t.Context(), &row))
		f.RequireNoError(f.Store.BeginCheckRun(t.Context(), repo.ID, pull.Head(), store.CheckRun{}))
		f.RequireNoError(f.Store.FinishCheckRun(t.Context(), repo.ID, pull.Head()))
		return pull
	}
	openCheckedPull("current")
	openCheckedPull("pushed").Push("author", fakehub.Files{"pushed": "again"})
	openCheckedPull("retargeted").Retarget("release")
	openCheckedPull("closed").Close()
	repo.Propose(fakehub.Files{"unknown": "unknown"})

	f.RequireNoError(reconcileRepo(t.Context(), f.NewJob(repo), task.ReconcileRepo{}))
	var expected []string
	for _, number := range []int{2, 3, 4, 5} {
		expected = append(expected, fmt.Sprintf("pull %d#%d", repo.ID, number))
	}
	if actual := f.TakeTasks("pull"); !slices.Equal(actual, expected) {
		t.Errorf("got the tasks %v, expected %v", actual, expected)
	}
}
