//go:build linux

package main

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"time"

	"agentgate/internal/dev/fakehub"
)

const pageLoads = 40

func (b *bench) measureDashboard() {
	s := b.newService()
	var org *fakehub.Installation
	s.interceptEvents(func() { org = s.Hub.AddOrganisation("org").Install() })
	sample := s.populateOrganisation(org)
	s.suspendSweep()
	s.launch()
	defer s.close()

	seesAll := s.Hub.IssueUserToken("maintainer", false)
	seesFew := s.Hub.IssueUserToken("few", false)
	printHeader("Page", "p95, seeing 2,000 repositories", "seeing 20")
	for _, page := range listPages(sample.agentID, sample.reviewID) {
		printRow(page.formatTitle(), b.timePage(seesAll, page.path), b.timePage(seesFew, page.path))
	}
}

type page struct{ path, title string }

func (p page) formatTitle() string { return cmp.Or(p.title, "`"+p.path+"`") }

func listPages(agentID, reviewID string) []page {
	return []page{
		{path: "/"},
		{path: "/agents"},
		{path: "/agents?capability=shell,network"},
		{path: "/agents?q=agent-9"},
		{path: "/agents?drifted=1"},
		{path: "/agents?page=390"},
		{path: "/agents?call=git+push"},
		{path: "/agents?call=git+push&kind=agent&capability=shell"},
		{path: "/agents/" + agentID, title: "an agent's page"},
		{path: "/reviews/" + reviewID, title: "a review"},
		{path: "/repos"},
		{path: "/pulls"},
		{path: "/grants"},
		{path: "/grants?capability=shell&direction=gained"},
		{path: "/grants?state=skipped&unapproved=1"},
		{path: "/grants?approver=user7"},
		{path: "/grants?name=agent-0-0"},
		{path: "/grants?kind=workflow", title: "`/grants`, with a filter that nothing matches"},
		{path: "/changes"},
		{path: "/changes?repo=repo1900"},
		{path: "/changes?unapproved=1"},
		{path: "/changes?approver=user7"},
		{path: "/changes?kind=plugin&risk=high"},
		{path: "/changes?agent=agent-0-0&author=user7"},
		{path: "/changes?capability=shell&widening=1"},
		{path: "/api/agents"},
		{path: "/api/grants"},
		{path: "/api/changes"},
	}
}

// timePage returns the 95th percentile of a page's load time. The first load, which fills the caches, does not count.
func (b *bench) timePage(token, path string) string {
	var times []time.Duration
	for range 1 + pageLoads {
		req := must(http.NewRequestWithContext(b.ctx, http.MethodGet, "http://"+addr+path, nil))
		req.Header.Set("Authorization", "Bearer "+token)
		start := time.Now()
		resp := must(http.DefaultClient.Do(req)) //nolint:bodyclose // it is closed below
		must(io.Copy(io.Discard, resp.Body))
		panicOnError(resp.Body.Close())
		if resp.StatusCode != http.StatusOK {
			return fmt.Sprint("status ", resp.StatusCode)
		}
		times = append(times, time.Since(start))
	}
	return formatMillis(computePercentile(times[1:], 95))
}
