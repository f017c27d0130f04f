package dashboard

import (
	"net/http"
	"net/url"
	"slices"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/program/artifact"
	"agentgate/internal/report"
	"agentgate/internal/xslices"
)

// maxSearchTerms allows for an advisory's list of packages.
const maxSearchTerms = 100

func (p *queryParser) parseComponentFilter() store.ComponentFilter {
	filter := store.ComponentFilter{
		Repo:            p.parseText("repo"),
		Types:           parseChoices(p, "type", model.ListComponentTypes()),
		Unpinned:        p.parseFlag("unpinned"),
		Forbidden:       p.parseFlag("forbidden"),
		IncludesRemoved: p.parseFlag("removed") || p.Has("from") || p.Has("to"),
		From:            p.parseDate("from"),
	}
	names := xslices.Map(model.ListProviders(), model.Provider.String)
	filter.Providers = xslices.Map(parseChoices(p, "provider", names), model.ParseProvider)
	if lastDay := p.parseDate("to"); !lastDay.IsZero() {
		filter.Before = lastDay.AddDate(0, 0, 1)
		if lastDay.Before(filter.From) {
			p.setError("`from` must not be after `to`.")
		}
	}
	var err error
	if filter.Query, err = artifact.ParseQuery(p.parseText("q")); err != nil {
		p.setError("%v.", err)
	} else if len(filter.Query) > maxSearchTerms {
		p.setError("`q` may have at most %d terms.", maxSearchTerms)
	}
	return filter
}

// The reasons why a repository's components may be missing from a result. The API has these values.
const (
	coverageUnindexed  = "unindexed"
	coverageUnreadable = "unreadable"
	coveragePartial    = "partial"
	coverageNoHistory  = "no-history"
)

// incompleteRepo is a repository that may have more matches than a result shows.
type incompleteRepo struct {
	Repository string `json:"repository"`
	State      string `json:"state"`
	Reason     string `json:"reason"` // a message
}

// IsUnanswered reports whether the repository's newest commit was not searched at all.
func (i incompleteRepo) IsUnanswered() bool {
	return i.State == coverageUnindexed || i.State == coverageUnreadable
}

// componentSearch is the result of a request's filter.
type componentSearch struct {
	store.ComponentMatches
	Filter    store.ComponentFilter
	RepoCount int
	// Incomplete starts with the repositories that are unanswered.
	Incomplete []incompleteRepo
}

func (r *request) searchComponents(p *queryParser, page store.Page) (*componentSearch, error) {
	search := &componentSearch{Filter: p.parseComponentFilter()}
	repos := r.view.FindRepos(search.Filter.Repo)
	if unknown := r.view.ListUnknownRepos(search.Filter.Repo); len(unknown) > 0 {
		p.setError("No repository that you can see matches %s.", display.Quote(unknown[0]))
	}
	if p.err != nil {
		return nil, p.err
	}
	coverage, err := r.view.LoadComponentCoverage(r.ctx, search.Filter)
	if err != nil {
		return nil, err
	}
	search.RepoCount = len(repos)
	for _, repo := range repos {
		if state, reason := r.assessCoverage(repo, coverage[repo.ID], search.Filter); state != "" {
			search.Incomplete = append(search.Incomplete, incompleteRepo{repo.FullName(), state, reason})
		}
	}
	order := []string{coverageUnreadable, coverageUnindexed, coveragePartial, coverageNoHistory}
	slices.SortStableFunc(search.Incomplete, func(a, b incompleteRepo) int {
		return slices.Index(order, a.State) - slices.Index(order, b.State)
	})
	search.ComponentMatches, err = r.view.FindComponents(r.ctx, search.Filter, page)
	return search, err
}

// assessCoverage returns empty strings if the records of repo are complete for filter.
func (r *request) assessCoverage(
	repo *store.Repo, coverage store.ComponentCoverage, filter store.ComponentFilter,
) (state, reason string) {
	switch {
	case repo.IndexProblem != "":
		return coverageUnreadable, repo.IndexProblem
	case repo.IndexedBy != r.Indexer:
		return coverageUnindexed, "not indexed yet"
	case len(coverage.Gaps) > 0:
		return coveragePartial, report.FormatGaps(coverage.Gaps)
	case filter.IncludesRemoved && coverage.StartedAt.After(filter.From):
		return coverageNoHistory, "components removed before " + coverage.StartedAt.Format(time.DateOnly+" 15:04 UTC") +
			" may be missing"
	}
	return "", ""
}

// componentRow is a component with its links and approvals.
type componentRow struct {
	store.Component
	Revision revisionLink
	// Since is the addition, or else the earliest time at which the component is known to have been present.
	Since, Until eventRow
	// Approval combines the approvals of Origins.
	Approval store.LedgerRow
}

// FormatOrigin returns the package URL or the host.
func (c componentRow) FormatOrigin() string { return report.FormatOrigin(c.Component.Component) }

func (r *request) newComponentRow(component store.Component) componentRow {
	toEvent := func(change store.ComponentChange) eventRow {
		return r.newEventRow(store.Event{Repo: component.Repo, At: change.At, SHA: change.SHA, Number: change.Number})
	}
	row := componentRow{Component: component, Since: toEvent(component.Added), Until: toEvent(component.Removed)}
	for _, origin := range component.Origins {
		if component.Added.IsExact() || origin.Event.At.Before(row.Since.At) {
			row.Since = r.newEventRow(origin.Event)
		}
		row.Approval.Unapproved = row.Approval.Unapproved || origin.Unapproved
		for _, approval := range origin.Approvals {
			if !slices.Contains(row.Approval.Approvers(), approval.By) {
				row.Approval.Approvals = append(row.Approval.Approvals, approval)
			}
		}
	}
	row.Revision = revisionLink{repoLink: row.Since.Repo, Ref: r.view.Repo(component.Repo).DefaultBranch}
	if !component.IsPresent() {
		row.Revision.Ref = component.Commit
	}
	return row
}

func (r *request) listComponentRows(matches []store.ComponentMatch) ([]componentRow, error) {
	components, err := r.view.ListComponents(r.ctx, matches)
	return xslices.Map(components, r.newComponentRow), err
}

type componentList struct {
	*componentSearch
	Query query
	Rows  []componentRow
	Pager pager
	// ForbiddenCount counts the forbidden components in all of the user's repositories.
	ForbiddenCount             int
	UnfilteredURL, VersionsURL string
}

// CountUnanswered returns the number of repositories whose newest commit was not searched.
func (l componentList) CountUnanswered() int {
	return xslices.Count(l.Incomplete, incompleteRepo.IsUnanswered)
}

// ListIncomplete returns those of Incomplete that the page names. The API lists them all.
func (l componentList) ListIncomplete() []incompleteRepo {
	return slicePage(l.Incomplete, store.Page{Limit: pageSize})
}

var componentsPage = newPage[componentList]("components")

func (r *request) showComponents() error {
	p := &queryParser{query: r.query}
	page := p.parsePage(pageSize)
	search, err := r.searchComponents(p, page)
	if err != nil {
		return err
	}
	list := componentList{componentSearch: search, Query: r.query, Pager: r.query.newPager(page, search.Total)}
	if list.Rows, err = r.listComponentRows(search.Page); err != nil {
		return err
	}
	if list.ForbiddenCount, err = r.countForbiddenComponents(); err != nil {
		return err
	}
	list.UnfilteredURL = "/components?" + url.Values{"q": {r.query.Get("q")}, "removed": {"1"}}.Encode()
	list.VersionsURL = r.query.With("q", search.Filter.Query.FormatWithoutVersions())
	componentsPage.Render(r.w, http.StatusOK, r.newFrame("Components", "/components"), list)
	return nil
}

func (r *request) countForbiddenComponents() (int, error) {
	matches, err := r.view.FindComponents(r.ctx, store.ComponentFilter{Forbidden: true}, store.Page{})
	return matches.Total, err
}

func (r *request) populateForbiddenCount(o *overview) (err error) {
	o.ForbiddenCount, err = r.countForbiddenComponents()
	return err
}
