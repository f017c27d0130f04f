//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"agentgate/internal/dev/fakehub"
)

const (
	githubLatency = 50 * time.Millisecond
	reviewSamples = 10
)

// reviewCost is what one or more reviews took, from the webhook to the finished check.
type reviewCost struct {
	times        []time.Duration
	calls, depth int // the most of any
}

func (c *reviewCost) add(other reviewCost) {
	c.times = append(c.times, other.times...)
	c.calls = max(c.calls, other.calls)
	c.depth = max(c.depth, other.depth)
}

func (c reviewCost) String() string {
	return fmt.Sprintf("%d calls, %d deep, %s", c.calls, c.depth, formatMillis(computePercentile(c.times, 50)))
}

// timeReview makes a change to a pull request, and then delivers its event and times the review.
func (s *service) timeReview(change func() *fakehub.Pull) reviewCost {
	var pull *fakehub.Pull
	events := s.interceptEvents(func() { pull = change() })
	pull.WarmGitCache()
	s.Hub.TakeCalls()

	start := time.Now()
	events[0].Send()
	s.waitUntil(func() bool { return pull.Check().Conclusion != "" })
	s.waitUntilIdle()
	if run := pull.Check(); strings.Contains(run.Output.Summary, "GitHub answered") {
		panic("a review went wrong: " + run.Output.Summary)
	}
	calls := s.Hub.TakeCalls()
	last := 0
	for i, call := range calls {
		if strings.Contains(call.Path, "/check-runs") {
			last = i
		}
	}
	took := calls[last].End.Sub(start)
	return reviewCost{times: []time.Duration{took}, calls: len(calls), depth: fakehub.CountRoundTrips(calls[:last+1])}
}

// reviewSeries is a first review with every cache cold, and two warm ones after it.
type reviewSeries struct{ cold, secondPush, unrelated reviewCost }

var seriesColumns = []string{"Cold", "A second push", "A change to other files"}

// timeSeries adds one series to a total. The base moves on after the pull request is opened, which costs a call.
func (s *service) timeSeries(total *reviewSeries, addRepo func() *fakehub.Repo, first, second fakehub.Files) {
	var pull *fakehub.Pull
	total.cold.add(s.timeReview(func() *fakehub.Pull {
		pull = addRepo().Propose(first)
		pull.Repo.Push("maintainer", "main", fakehub.Files{"NEWS.txt": "Moved on."})
		return pull
	}))
	total.secondPush.add(s.timeReview(func() *fakehub.Pull {
		pull.Push("author", second)
		return pull
	}))
	total.unrelated.add(s.timeReview(func() *fakehub.Pull { return pull.Repo.Propose(fakehub.Files{"other.go": "x"}) }))
}

func (r reviewSeries) formatCells() []string {
	return []string{r.cold.String(), r.secondPush.String(), r.unrelated.String()}
}

func (b *bench) newSlowService() *service {
	s := b.newService()
	s.start()
	s.Hub.Configure(func(b *fakehub.Behaviour) { b.Latency = githubLatency })
	return s
}

func (b *bench) measureReviews() {
	b.reviewGenerated()
	if len(b.Repos) > 0 {
		printHeader(append([]string{"Repository"}, seriesColumns...)...)
		for _, dir := range b.Repos {
			b.reviewReal(dir)
		}
	}
	b.reviewTruncated()
}

func (b *bench) reviewGenerated() {
	s := b.newSlowService()
	defer s.close()
	printHeader(append(append([]string{"Agents", "Changed"}, seriesColumns...), "Slowest cold")...)
	for _, size := range []struct{ agents, changed int }{{2, 1}, {20, 2}, {250, 2}, {250, 250}} {
		var series reviewSeries
		for i := range reviewSamples {
			// A new installation with new contents finds every cache cold.
			salt := fmt.Sprintf("org-%d-%d-%d", size.agents, size.changed, i)
			addRepo := func() *fakehub.Repo {
				return s.Hub.AddOrganisation(salt).Install().AddRepo("app", b.generateProject(size.agents, salt))
			}
			first := b.generateAgentFiles(size.changed, salt, "NotebookEdit")
			s.timeSeries(&series, addRepo, first, b.generateAgentFiles(1, salt, "NotebookEdit, WebSearch"))
		}
		cells := append([]string{fmt.Sprint(size.agents), fmt.Sprint(size.changed)}, series.formatCells()...)
		printRow(append(cells, formatMillis(computePercentile(series.cold.times, 100)))...)
	}
}

// reviewReal adds an agent to a real repository, on a new server.
func (b *bench) reviewReal(dir string) {
	s := b.newSlowService()
	defer s.close()
	addRepo := func() *fakehub.Repo {
		repo := s.Hub.AddOrganisation("org").Install().AddEmptyRepo("app")
		objects := b.exec(dir, "git", "rev-parse", "--path-format=absolute", "--git-path", "objects")
		panicOnError(repo.Import(objects, b.exec(dir, "git", "rev-parse", "HEAD")))
		return repo
	}
	var series reviewSeries
	s.timeSeries(
		&series,
		addRepo,
		b.generateAgentFiles(1, "", "NotebookEdit"),
		b.generateAgentFiles(1, "", "NotebookEdit, WebSearch"),
	)
	printRow(append([]string{filepath.Base(dir)}, series.formatCells()...)...)
}

func (b *bench) reviewTruncated() {
	s := b.newSlowService()
	defer s.close()
	files := b.generateProject(20, "")
	for i := range 2100 * 60 {
		files[fmt.Sprintf("packages/p%d/file%d.go", i%2100, i)] = "x"
	}
	addRepo := func() *fakehub.Repo { return s.Hub.AddOrganisation("org").Install().AddRepo("app", files) }
	var series reviewSeries
	s.timeSeries(
		&series,
		addRepo,
		b.generateAgentFiles(1, "", "NotebookEdit"),
		b.generateAgentFiles(1, "", "NotebookEdit, WebSearch"),
	)
	printHeader(append(append([]string{"A tree that GitHub truncates"}, seriesColumns...), "Server's peak memory")...)
	printRow(
		append(append([]string{"2,100 directories of 60 files"}, series.formatCells()...), s.readServerPeakMemory())...)
}
