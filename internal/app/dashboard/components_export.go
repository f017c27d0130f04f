package dashboard

import (
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/report"
	"agentgate/internal/xslices"
)

type apiComponent struct {
	report.InventoryComponent
	Since time.Time `json:"since"`
	// IsSinceExact is false if the component may be older than Since.
	IsSinceExact bool       `json:"sinceExact"`
	RemovedAt    *time.Time `json:"removedAt"`
	ApprovedBy   []string   `json:"approvedBy"`
	Unapproved   bool       `json:"unapproved"`
	// URL is the pull request or the commit that added the component, if it is known.
	URL          string `json:"url"`
	IndexProblem string `json:"indexProblem,omitempty"`
}

func (c componentRow) toAPI() apiComponent {
	converted := apiComponent{
		InventoryComponent: report.InventoryComponent{
			Repository: c.Revision.Name, Component: c.Component.Component, IsPossibleMatch: c.IsPossibleMatch,
		},
		Since:        c.Since.At.UTC().Truncate(time.Second),
		IsSinceExact: c.Added.IsExact(),
		ApprovedBy:   c.Approval.Approvers(),
		Unapproved:   c.Approval.Unapproved,
		IndexProblem: c.Revision.IndexProblem,
	}
	if !c.IsPresent() {
		converted.RemovedAt = new(c.Removed.At.UTC().Truncate(time.Second))
	}
	if c.Since.SHA != "" && c.Since.State != store.Baseline {
		converted.URL = c.Since.URL()
	}
	return converted
}

// requireAnswer returns errIndexing for an empty result that indexing may still fill.
func (s *componentSearch) requireAnswer() error {
	if s.Total == 0 &&
		slices.ContainsFunc(s.Incomplete, func(i incompleteRepo) bool { return i.State == coverageUnindexed }) {
		return errIndexing
	}
	return nil
}

func (r *request) serveComponentsJSON() error {
	p := &queryParser{query: r.query}
	page := p.parsePage(p.parseAPIPageSize())
	search, err := r.searchComponents(p, page)
	if err != nil {
		return err
	}
	if err := search.requireAnswer(); err != nil {
		return err
	}
	rows, err := r.listComponentRows(search.Page)
	if err != nil {
		return err
	}
	writeJSON(r.w, http.StatusOK, struct {
		Components        []apiComponent   `json:"components"`
		Total             int              `json:"total"`
		Search            []string         `json:"search,omitempty"`
		OtherVersionCount int              `json:"otherVersions"`
		Incomplete        []incompleteRepo `json:"incompleteRepositories"`
		Next              *string          `json:"next"`
	}{
		Components:        xslices.Map(rows, componentRow.toAPI),
		Total:             search.Total,
		Search:            search.Filter.Query.Describe(),
		OtherVersionCount: search.OtherVersionCount,
		Incomplete:        search.Incomplete,
		Next:              r.formatAbsoluteURL(r.query.newPager(page, search.Total).Next),
	})
	return nil
}

func (c apiComponent) listCells() []string {
	return append(
		c.ListCells(),
		formatTimestamp(&c.Since),
		strconv.FormatBool(c.IsSinceExact),
		formatTimestamp(c.RemovedAt),
		joinWords(c.ApprovedBy),
		strconv.FormatBool(c.Unapproved),
		c.URL,
		c.IndexProblem,
	)
}

// exportComponents ends with a row for each unanswered repository, since a file has no banner.
func (r *request) exportComponents() error {
	search, err := r.searchComponents(&queryParser{query: r.query}, store.Page{Limit: math.MaxInt32})
	if err != nil {
		return err
	}
	if err := search.requireAnswer(); err != nil {
		return err
	}
	headings := append(report.ListComponentHeadings(),
		"since", "since_exact", "removed_at", "approved_by", "unapproved", "url", "index_problem")
	columns := make([]csvColumn[[]string], len(headings))
	for i, heading := range headings {
		columns[i] = csvColumn[[]string]{heading, func(cells *[]string) string { return (*cells)[i] }}
	}
	page := store.Page{Limit: exportBatchSize}
	return writeCSV(r, "components", columns, func() ([][]string, bool, error) {
		rows, err := r.listComponentRows(slicePage(search.Page, page))
		records := xslices.Map(xslices.Map(rows, componentRow.toAPI), apiComponent.listCells)
		if page.Offset += exportBatchSize; page.Offset < len(search.Page) {
			return records, true, err
		}
		for _, repo := range search.Incomplete {
			if repo.IsUnanswered() {
				record := make([]string, len(headings))
				record[0], record[len(record)-1] = repo.Repository, repo.Reason
				records = append(records, record)
			}
		}
		return records, false, err
	})
}
