package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/dev/fakehub"
)

func TestEachFaultOfEachCallIsSurvived(t *testing.T) {
	t.Parallel()
	faults := map[string]fakehub.Fault{
		"5xx":                 fakehub.ServerError,
		"dropped":             fakehub.DropRequest,
		"reply lost":          fakehub.LoseReply,
		"5xx after the write": fakehub.ErrorAfterEffect,
		"primary limit":       fakehub.PrimaryLimit,
		"secondary limit":     fakehub.SecondaryLimit,
		"429":                 fakehub.TooManyRequests,
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			env := newTestEnvironment(t)
			repo := env.addRepo(readOnlyAgent)
			for i, step := range []struct {
				call   string
				agents int // over 50 annotations take further calls
			}{
				{"POST /access_tokens", 1},
				{"GET /compare/", 1},
				{"POST /graphql", 1},
				{"POST /issues/", 1},
				{"POST /check-runs", 120},
				{"PATCH /check-runs/", 120},
			} {
				env.Hub.ExpireTokens()
				env.injectFault(step.call, fault, 1)
				pull := repo.Propose(generateAgents(step.agents, fmt.Sprintf("tools: Bash\n# %d", i)))
				assertEqual(
					t,
					step.call+": annotations",
					len(env.expectConclusion(pull, actionRequired).Output.Annotations),
					step.agents,
				)
				assertEqual(t, step.call+": runs", len(repo.Runs(pull.Head())), 1)
				env.getReviewComment(pull)
			}
		})
	}
}

func TestAReplyIsNotPostedTwice(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.openPendingPull("")
	env.injectFault("POST /issues/1/comments", fakehub.LoseReply, 1)
	pull.Comment("author", "/agentgate help")
	env.waitUntilIdle()
	assertEqual(t, "replies", len(listReplies(pull)), 1)
}

func TestACallThatHangsTimesOut(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for a time-out")
	}
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	env.injectFault("GET /compare/", fakehub.Hang, 1)
	env.expectConclusion(repo.Propose(agentWithBash), actionRequired)
}

func TestFailingReviewReportsCauseAndRecovers(t *testing.T) {
	t.Parallel()
	for _, call := range []string{"GET /git/trees/", "GET /pulls/1"} {
		t.Run(call, func(t *testing.T) {
			env := newTestEnvironment(t)
			repo := env.addRepo(readOnlyAgent, files{repoPolicyPath: "mode: report-only"})
			env.injectFault(call, fakehub.ServerError, -1)
			pull := repo.Propose(readme)
			env.waitUntil("a check", func() bool { return pull.Check().Conclusion != "" })
			assertEqual(t, "the conclusion", pull.Check().Conclusion, failure)
			env.assertContains(pull.Check().Output.Summary, "GitHub answered 502", "/agentgate rerun")
			env.clearFaults()
			pull.Comment("author", "/agentgate rerun")
			env.expectConclusion(pull, success)
		})
	}
}

func TestOneInstallationDoesNotBlockAnother(t *testing.T) {
	env := newTestEnvironment(t)
	busy := env.addRepo(readOnlyAgent)
	other := env.Hub.AddOrganisation("other").Install().AddRepo("app", readOnlyAgent)
	env.waitUntilIdle()
	release := make(chan struct{})
	env.configureHub(func(b *fakehub.Behaviour) {
		b.Fault = func(r *http.Request) fakehub.Fault {
			if strings.Contains(r.URL.Path, "/acme/") {
				<-release
			}
			return fakehub.Healthy
		}
	})
	var blocked []*fakehub.Pull
	for i := range 60 { // more than the workers that one repository can get
		blocked = append(blocked, busy.Propose(files{"n": fmt.Sprint(i)}))
	}
	pull := other.Propose(agentWithBash)
	env.waitUntil("the other installation's check", func() bool { return pull.Check().Conclusion == actionRequired })
	assertEqual(t, "the first of the stuck", blocked[0].Check().Conclusion, "")
	close(release)
	for _, pull := range blocked {
		env.expectConclusion(pull, success)
	}
}

func TestMissedEventsAreRecovered(t *testing.T) {
	t.Parallel()
	env := newUnstartedEnvironment(t).startServer()
	env.org.Install()
	approved := env.openPendingPull("")
	closed := approved.Repo.Propose(formatAgent("tools: Write"))
	env.waitUntilIdle()
	requireNoError(t, env.Server.Stop(t.Context()))

	// GitHub lists these deliveries as failed. It has no record of those that are withheld.
	approved.Repo.RunOtherCheck(approved.Head())
	approved.Comment("maintainer", approve)
	var undelivered *fakehub.Pull
	env.interceptEvents(func() {
		undelivered = approved.Repo.Propose(formatAgent("tools: WebFetch"))
		closed.Close()
	})
	env.Config.SweepInterval = time.Second
	env.startServer()
	env.waitUntil("the approval", func() bool { return approved.Check().Conclusion == success })
	env.waitUntil("the new check", func() bool { return undelivered.Check().Conclusion == actionRequired })
	env.waitUntil("the closing", func() bool {
		row, _ := env.Server.Store.LoadPullRequest(t.Context(), closed.Repo.ID, closed.Number)
		return row.State == "closed"
	})
	env.getReviewComment(undelivered)
	env.assertContains(env.log.String(), "event=issue_comment")
	env.assertNotContains(env.log.String(), "event=check_")
}

func TestMonorepoDoesNotExhaustRateLimit(t *testing.T) {
	env := newTestEnvironment(t)
	env.configureHub(func(b *fakehub.Behaviour) {
		b.MaxTree = 4000
		b.HourlyLimit = 5000
	})
	packages := files{}
	for i := range 2100 {
		packages[fmt.Sprintf("packages/p%d/package.json", i)] = fmt.Sprint(i)
	}
	// With two entries for each package, the listing that GitHub truncates holds 2,000 of them.
	packages["packages/p999/"+agentAPath] = readOnlyAgent[agentAPath]
	repo := env.addRepo(packages)
	pull := repo.Propose(readme)
	env.expectConclusion(pull, success)
	env.Hub.TakeCalls()
	pull.Push("author", files{"README.md": "Changed again."})
	env.expectConclusion(pull, success)
	if calls := len(env.Hub.TakeCalls()); calls > 8 {
		t.Errorf("a push to the README cost %d calls", calls)
	} else {
		t.Log(calls, " calls")
	}
	pull.Push("author", files{"packages/p999/" + agentAPath: agentWithBash[agentAPath]})
	env.expectConclusion(pull, actionRequired)
}

func TestHealthAndMetricsEndpoints(t *testing.T) {
	t.Parallel()
	env := newUnstartedEnvironment(t)
	env.Config.MetricsAddr = "127.0.0.1:0"
	env.configureHub(func(b *fakehub.Behaviour) { b.HourlyLimit = 5000 })
	env.startServer().org.Install()
	pull := env.openPendingPull("")
	status := func(path string) int {
		status, _ := env.fetchURL(http.DefaultClient, env.Server.URL+path)
		return status
	}
	assertEqual(t, "healthz", status("/healthz"), http.StatusOK)
	assertEqual(t, "readyz", status("/readyz"), http.StatusOK)
	assertEqual(t, "metrics on the public address", status("/metrics"), http.StatusNotFound)
	_, metrics := env.fetchURL(http.DefaultClient, env.Server.MetricsURL)
	env.assertContains(
		metrics,
		`agentgate_reviews_total{verdict="needs-approval"} 1`,
		"agentgate_review_seconds_count 1",
		"agentgate_queue_oldest_seconds 0",
		"agentgate_queue_set_aside_tasks 0",
		`agentgate_github_calls_total{code="201",method="POST"}`,
		"agentgate_github_rate_limit_remaining{",
	)
	events := env.interceptEvents(func() { pull.Push("author", readme) })
	events[1].Send()
	env.waitUntilIdle()
	env.assertContains(env.log.String(), "delivery="+events[1].GUID)

	_ = env.Server.Store.Close()
	assertEqual(
		t,
		"without a database",
		fmt.Sprint(events[0].Send(), status("/readyz"), status("/healthz")),
		"503 503 200",
	)
}

func TestVerdictIsPublishedWhenAnnotationsAreRejected(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	for _, c := range []struct {
		call       string
		agentCount int
	}{
		{"POST /check-runs", 1},
		{"POST /check-runs", 51},
		{"PATCH /check-runs/", 52},  // the closing update
		{"PATCH /check-runs/", 101}, // an intermediate batch
	} {
		env.injectFault(c.call, fakehub.Unprocessable, 1)
		pull := repo.Propose(generateAgents(c.agentCount, "tools: Bash"))
		env.expectConclusion(pull, actionRequired, "GitHub rejected")
		assertEqual(t, c.call+": runs", len(repo.Runs(pull.Head())), 1)
	}
}

func TestReadinessFailsWhileSQLiteIsLocked(t *testing.T) {
	t.Parallel()
	env := newUnstartedEnvironment(t)
	env.Config.Database = filepath.Join(t.TempDir(), "locked.db")
	env.startServer().waitUntilIdle()
	getStatus := func() int {
		status, _ := env.fetchURL(http.DefaultClient, env.Server.URL+"/readyz")
		return status
	}
	other, err := store.Open(t.Context(), env.Config.Database)
	requireNoError(t, err)
	requireNoError(t, other.InTx(t.Context(), func(*store.Store) error {
		assertEqual(t, "the status while locked", getStatus(), http.StatusServiceUnavailable)
		return nil
	}))
	requireNoError(t, other.Close())
	env.waitUntil("readiness", func() bool { return getStatus() == http.StatusOK })
}
