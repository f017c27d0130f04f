package checks

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"agentgate/internal/app/job"
	"agentgate/internal/app/store"
	"agentgate/internal/app/task"
	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/jobtest"
	"agentgate/internal/dev/treetest"
	"agentgate/internal/github"
	"agentgate/internal/pullrequest/publish"
)

// A pullFixture is a reviewed pull request that grants Bash to an agent.
type pullFixture struct {
	*jobtest.Fixture
	t    *testing.T
	pull *fakehub.Pull
}

func newPullFixture(t *testing.T) pullFixture {
	t.Helper()
	t.Parallel()
	f := pullFixture{Fixture: jobtest.New(t), t: t}
	repo := f.AddRepo("app", fakehub.Files{treetest.Path: treetest.Agent("a", "tools: Read")})
	f.pull = repo.Propose(fakehub.Files{treetest.Path: treetest.Agent("a", "tools: Read, Bash")})
	f.RequireNoError(f.Store.EnsurePull(t.Context(), store.Pull{Repo: repo.ID, Number: f.pull.Number}))
	f.assertReviewConclusion(publish.ActionRequired)
	return f
}

func (f pullFixture) runReview(attempt int) error {
	j := f.NewJob(f.pull.Repo)
	j.Attempt = attempt
	return checkPull(f.t.Context(), j, task.Pull{Repo: j.Repo.ID, Number: f.pull.Number})
}

func (f pullFixture) assertConclusion(expected string) {
	f.t.Helper()
	if run := f.pull.Check(); run.Conclusion != expected {
		f.t.Errorf("the conclusion is %q, expected %q\n%s", run.Conclusion, expected, run.Output.Summary)
	}
}

func (f pullFixture) assertReviewConclusion(expected string) {
	f.t.Helper()
	f.RequireNoError(f.runReview(1))
	f.assertConclusion(expected)
}

// runComment posts a comment, and runs its command as the webhook's task would.
func (f pullFixture) runComment(login, body string) {
	f.t.Helper()
	comment := github.Comment{ID: f.pull.Comment(login, body), Body: body, User: github.User{Login: login}}
	t, _ := task.ParseComment(f.pull.Repo.ID, f.pull.Number, comment, time.Now())
	f.RequireNoError(handleCommand(f.t.Context(), f.NewJob(f.pull.Repo), t))
}

func (f pullFixture) runReconciliation() {
	f.t.Helper()
	t := task.ReconcileDecisions{Repo: f.pull.Repo.ID, Number: f.pull.Number}
	f.RequireNoError(reconcileDecisions(f.t.Context(), f.NewJob(f.pull.Repo), t))
}

func TestCommandsChangeConclusion(t *testing.T) {
	f := newPullFixture(t)
	for _, step := range []struct{ login, body, expected string }{
		{"author", "/agentgate approve", publish.ActionRequired},
		{"maintainer", "/agentgate approve", publish.Success},
		{"stranger", "/agentgate revoke", publish.Success},
		{"maintainer", "/agentgate approve\n/agentgate revoke", publish.ActionRequired},
	} {
		f.runComment(step.login, step.body)
		f.assertReviewConclusion(step.expected)
	}
}

func TestUnchangedReviewIsNotPublishedAgain(t *testing.T) {
	f := newPullFixture(t)
	f.assertReviewConclusion(publish.ActionRequired)
	if runCount, commentCount := len(
		f.pull.Repo.Runs(f.pull.Head()),
	), len(
		f.pull.Comments(),
	); runCount+commentCount != 2 {
		t.Errorf("got %d runs and %d comments, expected one of each", runCount, commentCount)
	}
}

func TestFailureIsPublishedAfterSilentAttempts(t *testing.T) {
	f := newPullFixture(t)
	f.Hub.Configure(func(b *fakehub.Behaviour) {
		b.Fault = func(r *http.Request) fakehub.Fault {
			if strings.HasSuffix(r.URL.Path, "/pulls/1") {
				return fakehub.Forbidden
			}
			return fakehub.Healthy
		}
	})
	for index, expected := range []string{publish.ActionRequired, publish.Failure} {
		if err := f.runReview(job.SilentAttempts - 1 + index); !github.IsTemporary(err) {
			t.Errorf("got %v, expected a temporary error", err)
		}
		f.assertConclusion(expected)
	}
}

func TestReconcileDecisionsRecoversOnlyLostDecisions(t *testing.T) {
	f := newPullFixture(t)
	assertTaskCount := func(kind string, expected int) {
		t.Helper()
		f.TakeTasks("")
		f.runReconciliation()
		if names := f.TakeTasks(kind); len(names) != expected {
			t.Errorf("got the tasks %v, expected %d of kind %q", names, expected, kind)
		}
	}
	f.runComment("maintainer", "/agentgate approve")
	f.pull.EditComment("author", f.pull.Comment("admin", "Not yet."), "/agentgate approve")
	assertTaskCount("order", 0)
	f.pull.Comment("admin", "/agentgate approve")
	assertTaskCount("order", 1)

	f.pull.Comment("stranger", "/agentgate revoke")
	assertTaskCount("pull", 0)
	f.Hub.TakeCalls()
	assertTaskCount("pull", 0)
	if calls := f.Hub.TakeCalls(); len(calls) != 1 {
		t.Errorf("a reconciliation with no new comment made the calls %v, expected one", calls)
	}
	f.pull.Comment("admin", "/agentgate revoke")
	assertTaskCount("pull", 1)
	assertTaskCount("pull", 0)
}

func TestRateLimitAllowsBurstAndRefills(t *testing.T) {
	f := jobtest.New(t)
	limit := rateLimit{name: "test", burst: 2, interval: time.Minute}
	start := time.Unix(1_800_000_000, 0)
	for _, step := range []struct{ requested, expected time.Duration }{
		{0, 0}, {0, 0}, {0, time.Minute}, {0, 2 * time.Minute}, {time.Hour, time.Hour}, {time.Hour, time.Hour},
	} {
		slot, err := limit.reserve(t.Context(), f.Store, 1, start.Add(step.requested))
		if err != nil || slot.Sub(start) != step.expected {
			t.Errorf(
				"a request at %v got the slot %v, expected %v (%v)",
				step.requested,
				slot.Sub(start),
				step.expected,
				err,
			)
		}
	}
}
