//go:build linux

package main

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/dev/fakehub"
	"agentgate/internal/model"
)

// probeInterval is the time between the webhooks of another repository during a large merge.
const probeInterval = 200 * time.Millisecond

// measureLargeMerge opens, approves and merges a pull request that adds many agents, which inherit every tool. It then
// times the pages.
func (b *bench) measureLargeMerge() {
	s := b.newService()
	org := s.Hub.AddOrganisation("org")
	var large, other *fakehub.Repo
	s.interceptEvents(func() {
		large = org.Install().AddRepo("large", fakehub.Files{"README.md": "large"})
		other = org.AddRepo("other", fakehub.Files{"README.md": "other"})
	})
	s.start()
	defer s.close()
	probe := s.interceptEvents(func() { other.Propose(fakehub.Files{"README.md": "edited"}) })[0]

	files := fakehub.Files{}
	for i := range b.Agents {
		const format = "---\nname: agent-%d\ndescription: Use for task %[1]d.\n---\nDo the task.\n"
		files[fmt.Sprintf(".claude/agents/agent-%d.md", i)] = fmt.Sprintf(format, i)
	}
	var pull *fakehub.Pull
	opened := s.interceptEvents(func() {
		pull = large.Propose(files)
		pull.WarmGitCache()
	})[0]

	printHeader(fmt.Sprint(b.Agents, " agents"), "Time", "Server's CPU time", "Peak memory so far", "Database",
		"Failed webhooks", "Slowest webhook")
	s.measureStep("Review", probe, func() { opened.Send() })
	s.measureStep("Approve", probe, func() { pull.Comment("maintainer", "/agentgate approve") })
	if run := pull.Check(); run.Conclusion != "success" {
		panic("the approved pull request did not pass: " + run.Output.Summary)
	}
	s.measureStep("Merge", probe, func() { pull.Merge("maintainer") })

	view := must(s.db.LoadView(b.ctx, []int64{large.ID}))
	merged := must(view.ListLedgerRows(b.ctx, store.LedgerFilter{States: []string{store.Merged}}, store.Page{Limit: 1}))
	if view.Repos[0].AgentCount != b.Agents || len(merged) == 0 || len(merged[0].Approvals) == 0 {
		panic("the inventory or the ledger does not have the merge")
	}
	agentID := store.ComputeSubjectID(large.ID, model.Subject{Kind: model.KindAgent, Name: "agent-1", Scope: "."})
	token := s.Hub.IssueUserToken("maintainer", false)
	printHeader("Page", "p95")
	for _, page := range slices.Concat(listPages(agentID, merged[0].Event.ReviewID), []page{
		{path: "/grants?approver=maintainer"},
		{path: "/grants?author=author"},
		{path: "/grants?page=150"},
		{path: "/changes?repo=large&author=author"},
	}) {
		printRow(page.formatTitle(), b.timePage(token, page.path))
	}
	fmt.Println("\nPeak memory after the pages:", s.readServerPeakMemory())
}

// measureStep calls trigger and waits for the server's work, while it sends probe as a new delivery again and again.
func (s *service) measureStep(name string, probe *fakehub.Event, trigger func()) {
	var slowest time.Duration
	failureCount := 0
	done := make(chan struct{})
	var probing sync.WaitGroup
	probing.Go(func() {
		for i := 0; ; i++ {
			select {
			case <-done:
				return
			case <-time.After(probeInterval):
			}
			probe.GUID = fmt.Sprint(name, i)
			sentAt := time.Now()
			if probe.Send() != http.StatusAccepted {
				failureCount++
			}
			slowest = max(slowest, time.Since(sentAt))
		}
	})
	start, startCPU := time.Now(), s.readServerCPUTime()
	trigger()
	s.waitUntilIdle()
	close(done)
	probing.Wait()
	printRow(
		name,
		fmt.Sprintf("%.0f s", time.Since(start).Seconds()),
		fmt.Sprintf("%.0f s", (s.readServerCPUTime()-startCPU).Seconds()),
		s.readServerPeakMemory(),
		fmt.Sprint(must(os.Stat(s.Config.Database)).Size()/1e6, " MB"),
		strconv.Itoa(failureCount),
		formatMillis(slowest),
	)
}

func (s *service) readServerCPUTime() time.Duration {
	const userTimeIndex, tick = 13, 10 * time.Millisecond // see proc_pid_stat(5)
	fields := strings.Fields(string(must(os.ReadFile(fmt.Sprint("/proc/", s.process.Process.Pid, "/stat")))))
	return time.Duration(must(strconv.Atoi(fields[userTimeIndex]))+must(strconv.Atoi(fields[userTimeIndex+1]))) * tick
}
