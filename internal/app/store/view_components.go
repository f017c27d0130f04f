package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"agentgate/internal/model"
	"agentgate/internal/program/artifact"
	"agentgate/internal/xslices"
)

// ComponentFilter selects components. Its zero value selects all that are present.
type ComponentFilter struct {
	Query               artifact.Query
	Repo                string
	Types               []model.ComponentType
	Providers           []model.Provider
	Unpinned, Forbidden bool
	// IncludesRemoved selects the components that may have been present at any time from From until Before.
	IncludesRemoved bool
	From, Before    time.Time
}

// ComponentMatch is a component that a filter selects.
type ComponentMatch struct {
	ID string
	// IsPossible is set if the component has no exact version, and may resolve to one that the query names.
	IsPossible bool
}

// ComponentMatches is one page of the components that a filter selects.
type ComponentMatches struct {
	Page  []ComponentMatch
	Total int
	// OtherVersionCount counts the components that only the query's version excludes.
	OtherVersionCount int
	// HiddenCount counts the view's matches of the query, removed ones included, that the rest of the filter excludes.
	HiddenCount int
}

func (v *View) newComponentFilter(filter ComponentFilter) *whereClause {
	f := v.newFilter(filter.Repo)
	whereIn(f, "type", filter.Types)
	whereIn(f, "provider", filter.Providers)
	if filter.Unpinned {
		f.where("pinned = FALSE")
	}
	if filter.Forbidden {
		f.where("forbidden = TRUE")
	}
	if filter.IncludesRemoved {
		f.where("(removed_at = 0 OR removed_at >= ?)", filter.From)
	} else {
		f.where("removed_at = 0")
	}
	if !filter.Before.IsZero() {
		f.where("added_at < ?", filter.Before)
	}
	return f
}

// FindComponents returns a page of the components that filter selects.
func (v *View) FindComponents(ctx context.Context, filter ComponentFilter, page Page) (ComponentMatches, error) {
	f := v.newComponentFilter(filter)
	if len(filter.Query) > 0 {
		return v.searchComponents(ctx, f, filter.Query, page)
	}
	total, err := v.countRows(ctx, "components", f)
	if err != nil || page.Limit == 0 {
		return ComponentMatches{Total: total}, err
	}
	query := `SELECT id FROM components` + f.String() + ` ORDER BY sort_key, id` + page.formatClause()
	matches, err := queryAll(ctx, v.store, func(m *ComponentMatch) columns { return columns{&m.ID} }, query, f.args...)
	return ComponentMatches{Page: matches, Total: total}, err
}

// searchComponents selects candidates by substring in SQL, and compares their package URLs in Go. f is a column and not
// a condition, so that the same scan counts the matches that it excludes.
func (v *View) searchComponents(
	ctx context.Context, f *whereClause, query artifact.Query, page Page,
) (ComponentMatches, error) {
	function := "instr" // several times faster than SQLite's LIKE
	if v.store.postgres {
		function = "strpos"
	}
	args := f.args
	var conditions []string
	for _, term := range query {
		args = append(args, slices.MaxFunc(term.ListSubstrings(), func(a, b string) int { return len(a) - len(b) }))
		conditions = append(conditions, fmt.Sprintf("%s(search, $%d) > 0", function, len(args)))
	}
	type candidate struct {
		id, purl, search string
		repo             int64
		isSelected       bool
	}
	// The expression keeps SQLite from reading the whole table in the order of an index.
	statement := `SELECT id, purl, search, repo_id, (` + strings.TrimPrefix(f.String(), " WHERE ") + `) FROM components
		WHERE ` + strings.Join(conditions, " OR ") + ` ORDER BY sort_key || '', id`
	into := func(c *candidate) columns { return columns{&c.id, &c.purl, &c.search, &c.repo, &c.isSelected} }
	candidates, err := queryAll(ctx, v.store, into, statement, args...)
	var matches ComponentMatches
	for _, c := range candidates {
		switch match := query.Match(c.purl, c.search); {
		case v.byID[c.repo] == nil || match == artifact.NoMatch:
		case match == artifact.OtherVersion:
			if c.isSelected {
				matches.OtherVersionCount++
			}
		case !c.isSelected:
			matches.HiddenCount++
		default:
			if matches.Total >= page.Offset && len(matches.Page) < page.Limit {
				isPossible := match == artifact.PossibleMatch
				matches.Page = append(matches.Page, ComponentMatch{ID: c.id, IsPossible: isPossible})
			}
			matches.Total++
		}
	}
	return matches, err
}

// Component is a record with the ledger's rows for its addition.
type Component struct {
	ComponentRecord
	IsPossibleMatch bool
	// Origins holds rows of one event. It is empty if the addition was no grant, or the ledger does not have it.
	Origins []LedgerRow
}

// ListComponents returns the components of matches, in the same order.
func (v *View) ListComponents(ctx context.Context, matches []ComponentMatch) ([]Component, error) {
	ids := xslices.Map(matches, func(match ComponentMatch) string { return match.ID })
	records, err := queryAllByID(ctx, v.store, (*ComponentRecord).columns, selectComponents+"%s", ids)
	if err != nil {
		return nil, err
	}
	gains, err := v.loadComponentGains(ctx, records)
	recordsByID := xslices.IndexBy(records, func(record ComponentRecord) string { return record.ID })
	components := []Component{}
	for _, match := range matches {
		if record := recordsByID[match.ID]; v.byID[record.Repo] != nil {
			origins := record.selectOrigins(gains)
			components = append(components, Component{record, match.IsPossible, origins})
		}
	}
	return components, err
}

// repoGrantKey is a ComputeSubjectGrantKey in one repository.
type repoGrantKey struct {
	repo int64
	key  string
}

// loadComponentGains returns the default branches' rows in which the records' grants were gained, oldest first.
func (v *View) loadComponentGains(
	ctx context.Context,
	records []ComponentRecord,
) (map[repoGrantKey][]LedgerRow, error) {
	gains := map[repoGrantKey][]LedgerRow{}
	const batchSize = 50
	for batch := range slices.Chunk(records, batchSize) {
		var subjectIDs, keys []string
		for _, record := range batch {
			subjectIDs = append(subjectIDs, ComputeSubjectID(record.Repo, record.Subject))
			keys = append(keys, record.GrantKeys...)
		}
		if len(keys) == 0 {
			continue
		}
		f := &whereClause{}
		f.where("seq > 0 AND direction = ?", string(Gained))
		whereIn(f, "subject_id", subjectIDs)
		whereIn(f, "holding", keys)
		rows, err := v.store.queryLedgerRows(ctx, selectGrants+f.String()+` ORDER BY seq`, f.args...)
		if err != nil {
			return nil, err
		}
		if err := v.populateRowEvents(ctx, rows); err != nil {
			return nil, err
		}
		maps.Copy(gains, xslices.GroupBy(rows, func(row LedgerRow) repoGrantKey {
			return repoGrantKey{repo: row.Event.Repo, key: row.SubjectGrantKey()}
		}))
	}
	return gains, nil
}

// selectOrigins returns the rows of the commit that added the component. If that commit is unknown, it returns the last
// gain of the component's own grant.
func (r *ComponentRecord) selectOrigins(gains map[repoGrantKey][]LedgerRow) []LedgerRow {
	var origins []LedgerRow
	for _, key := range r.GrantKeys {
		for _, row := range gains[repoGrantKey{repo: r.Repo, key: key}] {
			switch event := row.Event; {
			case !r.Added.IsExact():
				if len(r.GrantKeys) == 1 && (r.IsPresent() || event.At.Before(r.Removed.At)) {
					origins = []LedgerRow{row}
				}
			case event.SHA == r.Added.SHA || event.Number > 0 && event.Number == r.Added.Number:
				origins = append(origins, row)
			}
		}
	}
	return origins
}

// ComponentCoverage says how complete the records of a repository's components are.
type ComponentCoverage struct {
	// StartedAt is the time from which removed components are recorded.
	StartedAt time.Time
	Gaps      []string
}

// LoadComponentCoverage returns the coverage of the repositories that have gaps. If filter includes removed components,
// it adds those whose records started after filter.From.
func (v *View) LoadComponentCoverage(ctx context.Context, filter ComponentFilter) (map[int64]ComponentCoverage, error) {
	type row struct {
		repo int64
		ComponentCoverage
	}
	into := func(r *row) columns { return columns{&r.repo, millisColumn{&r.StartedAt}, asJSON(&r.Gaps)} }
	const query = `SELECT repo_id, started_at, gaps FROM component_coverage WHERE gaps <> '[]' OR $1 AND started_at > $2`
	rows, err := queryAll(ctx, v.store, into, query, filter.IncludesRemoved, filter.From)
	coverage := map[int64]ComponentCoverage{}
	for _, r := range rows {
		if v.byID[r.repo] != nil {
			coverage[r.repo] = r.ComponentCoverage
		}
	}
	return coverage, err
}
