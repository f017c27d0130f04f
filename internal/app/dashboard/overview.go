package dashboard

import (
	"net/http"
	"slices"

	"github.com/sourcegraph/conc/pool"

	"agentgate/internal/app/store"
	"agentgate/internal/model"
	"agentgate/internal/xslices"
)

// overviewListLength is how many items a list on the overview shows.
const overviewListLength = 6

type overview struct {
	InstallURL      string
	Index           indexState
	ConfiguredCount int // repositories that have any subject

	Kinds                []counter
	AgentCount           int
	ShellAndNetworkCount int // agents that have both shell and network
	HighRiskCount        int
	ForbiddenCount       int // components
	Bars                 []bar
	Chart                chart

	PendingPulls     []pullRow
	PendingCount     int
	Riskiest         []subjectRow
	Unprotected      []repoRow
	UnprotectedCount int
}

// A counter is a number that links to the list that it counts.
type counter struct {
	Count    int
	Text     string
	URL      string
	CSSClass string
}

type bar struct {
	counter
	Width string
}

// Tiles returns the headline numbers.
func (o overview) Tiles() []counter {
	return []counter{
		{Count: o.AgentCount, Text: "agents", URL: "/agents"},
		{Count: o.ShellAndNetworkCount, Text: "have shell and network", URL: "/agents?capability=shell,network"},
		{
			Count:    o.HighRiskCount,
			Text:     "of any kind at high risk",
			URL:      "/agents?kind=all&risk=high",
			CSSClass: classWarn,
		},
		{Count: o.PendingCount, Text: "pull requests need approval", URL: "/pulls", CSSClass: classWarn},
		{
			Count:    o.Chart.Skipped,
			Text:     "grants skipped review in 12 weeks",
			URL:      o.Chart.SkippedURL,
			CSSClass: classBad,
		},
	}
}

var overviewPage = newPage[overview]("overview")

func (r *request) showOverview() error {
	o := overview{Index: r.getIndexState("")}
	for _, repo := range r.view.Repos {
		if repo.SubjectCount > 0 {
			o.ConfiguredCount++
		}
	}
	unprotected := r.findRepos(repoFilter{unprotected: true})
	o.Unprotected = r.newRepoRows(slicePage(unprotected, store.Page{Limit: overviewListLength}))
	o.UnprotectedCount = len(unprotected)
	if len(r.view.Repos) == 0 {
		// The page is still useful without the link.
		if info, err := r.App.GetCachedInfo(r.ctx); err == nil {
			o.InstallURL = info.InstallURL()
		}
	}

	parts := pool.New().WithErrors().WithFirstError()
	for _, populate := range []func(*overview) error{r.populateChart, r.populateCounts, r.populateLists, r.populateForbiddenCount} {
		parts.Go(func() error { return populate(&o) })
	}
	if err := parts.Wait(); err != nil {
		return err
	}
	frame := r.newFrame("Overview", "/")
	frame.Refresh = o.Index.Done < o.Index.Repos
	overviewPage.Render(r.w, http.StatusOK, frame, o)
	return nil
}

func (r *request) populateCounts(o *overview) error {
	groups, err := r.view.ListSubjectGroups(r.ctx)
	if err != nil {
		return err
	}
	count := func(test func(store.SubjectGroup) bool) int {
		total := 0
		for _, group := range groups {
			if test(group) {
				total += group.Count
			}
		}
		return total
	}
	agentsWith := func(all model.Capability) int {
		return count(func(g store.SubjectGroup) bool { return g.Kind == model.KindAgent && g.Capabilities&all == all })
	}

	o.AgentCount = agentsWith(0)
	o.ShellAndNetworkCount = agentsWith(model.CapabilityShell | model.CapabilityNetwork)
	o.HighRiskCount = count(func(g store.SubjectGroup) bool { return g.Risk == model.RiskHigh })
	for _, kind := range listIndexedKinds() {
		if n := count(func(g store.SubjectGroup) bool { return g.Kind == kind }); n > 0 {
			o.Kinds = append(o.Kinds, counter{Count: n, Text: string(kind), URL: "/agents?kind=" + string(kind)})
		}
	}
	for _, capability := range listMatrixColumns() {
		label := getCapabilityTag(capability)
		n := agentsWith(capability)
		o.Bars = append(o.Bars, bar{
			counter: counter{
				Count:    n,
				Text:     label.Text,
				URL:      "/agents?capability=" + label.Text,
				CSSClass: label.CSSClass,
			},
			Width: formatPercent(float64(n) / float64(max(o.AgentCount, 1))),
		})
	}
	return nil
}

func (r *request) populateLists(o *overview) error {
	firstPage := store.Page{Limit: overviewListLength}
	var err error
	o.PendingPulls, o.PendingCount, err = r.findPendingPulls(firstPage)
	if err != nil {
		return err
	}
	ids, err := r.view.ListSubjectIDs(r.ctx, store.SubjectFilter{}, firstPage)
	if err != nil {
		return err
	}
	riskiest, err := r.view.ListSubjects(r.ctx, ids, true)
	o.Riskiest = xslices.Map(riskiest, r.newSubjectRow)
	return err
}

// RiskiestGrant returns the subject's most harmful grant if it is of high risk, or else nil.
func (s subjectRow) RiskiestGrant() *store.Grant {
	if s.Risk != model.RiskHigh || len(s.Detail.Grants) == 0 {
		return nil
	}
	return new(slices.MinFunc(s.Detail.Grants, compareByRisk))
}
