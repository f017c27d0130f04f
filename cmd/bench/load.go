//go:build linux

package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/dev/fakehub"
)

// measureLoad sends pull requests faster than they can be reviewed.
func (b *bench) measureLoad() {
	const pullCount, perSecond = 2000, 200
	s := b.newService()
	var repos []*fakehub.Repo
	s.interceptEvents(func() {
		for i := range 20 {
			name := fmt.Sprint("org", i)
			repos = append(repos, s.Hub.AddOrganisation(name).Install().AddRepo("app", b.generateProject(20, name)))
		}
	})
	s.start()
	defer s.close()
	var pulls []*fakehub.Pull
	events := s.interceptEvents(func() {
		for i := range pullCount {
			pull := repos[i%len(repos)].Propose(b.generateAgentFiles(2, fmt.Sprint(i), "NotebookEdit"))
			pull.WarmGitCache()
			pulls = append(pulls, pull)
		}
	})

	start := time.Now()
	waits := sendAtRate(events, perSecond)
	s.waitUntilIdle()
	rate := fmt.Sprintf("%.0f", pullCount/time.Since(start).Seconds())
	for _, pull := range pulls {
		if pull.Check().Conclusion != "action_required" {
			panic("a review went wrong: " + pull.Check().Output.Summary)
		}
	}
	printHeader("Webhooks at 200 a second", "Acknowledged, p50", "p99", "Reviews a second", "Server's peak memory")
	printRow(
		fmt.Sprint(pullCount),
		formatMillis(computePercentile(waits, 50)),
		formatMillis(computePercentile(waits, 99)),
		rate,
		s.readServerPeakMemory(),
	)
}

// sendAtRate returns how long after it was due each event was acknowledged.
func sendAtRate(events []*fakehub.Event, perSecond int) []time.Duration {
	waits := make([]time.Duration, len(events))
	start := time.Now()
	var sending sync.WaitGroup
	for i, event := range events {
		due := start.Add(time.Duration(i) * time.Second / time.Duration(perSecond))
		time.Sleep(time.Until(due))
		sending.Go(func() {
			if status := event.Send(); status != http.StatusAccepted {
				panic(fmt.Sprint("a webhook got ", status))
			}
			waits[i] = time.Since(due)
		})
	}
	sending.Wait()
	return waits
}

// measureIndexing installs the App on many repositories at once.
func (b *bench) measureIndexing() {
	const repoCount, hourlyLimit = 1000, 5000
	s := b.newService()
	s.start()
	defer s.close()
	org := s.Hub.AddOrganisation("org")
	for i := range repoCount {
		org.AddRepo(fmt.Sprint("repo", i), b.generateAgentFiles(1+i%10, fmt.Sprint(i), ""))
	}
	s.Hub.Configure(func(b *fakehub.Behaviour) { b.HourlyLimit = hourlyLimit })
	s.Hub.TakeCalls()

	start := time.Now()
	org.Install()
	notIndexed := func(repo store.Repo) bool { return repo.IndexedAt.IsZero() }
	s.waitUntil(func() bool {
		time.Sleep(100 * time.Millisecond)
		repos := must(s.db.ListRepos(b.ctx, org.ID))
		return len(repos) == repoCount && !slices.ContainsFunc(repos, notIndexed)
	})
	took := fmt.Sprintf("%.0f s", time.Since(start).Seconds())
	rest, graphQL := countCalls(s.Hub.TakeCalls())

	left := hourlyLimit - rest
	s.waitUntil(func() bool {
		time.Sleep(3 * time.Second)
		further, _ := countCalls(s.Hub.TakeCalls())
		left -= further
		return further == 0
	})
	printHeader(
		"Repositories",
		"Time",
		"REST calls",
		"GraphQL calls",
		"REST calls left once background work has paused",
	)
	printRow(fmt.Sprint(repoCount), took, fmt.Sprint(rest), fmt.Sprint(graphQL), fmt.Sprint(left))
}

// countCalls counts the calls that an installation's two rate limits apply to.
func countCalls(calls []fakehub.Call) (rest, graphQL int) {
	for _, call := range calls {
		if call.Path == "/graphql" {
			graphQL++
		} else if !strings.HasPrefix(call.Path, "/app/") {
			rest++
		}
	}
	return rest, graphQL
}
