package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentgate/internal/model"
	"agentgate/internal/xslices"
)

// LedgerFilter selects rows of the ledger. Its zero value selects all.
type LedgerFilter struct {
	Repo         string
	Name         string // one that the subject has or had
	SubjectID    string
	Author       string
	States       []string
	Direction    Direction
	Capabilities model.Capability // any of these
	Significant  bool
	From, Before time.Time
	After        Cursor

	// These select a change if it has such a row.
	Kinds      []model.Kind
	Risks      []model.Risk
	Approver   string
	Unapproved bool
}

// Cursor is the last row of the previous page.
type Cursor struct {
	At time.Time
	ID string
}

// Cursor returns the row's position in the list.
func (g *LedgerRow) Cursor() Cursor { return Cursor{At: g.Event.At, ID: g.ID} }

// Cursor returns the row's position in the list.
func (c *Change) Cursor() Cursor { return Cursor{At: c.Event.At, ID: c.ID} }

const ledgerOrder = ` ORDER BY at DESC, id DESC`

// newLedgerFilter adds the conditions that grants and changes share. The two tables name the subject's column differently.
func (v *View) newLedgerFilter(filter LedgerFilter, table, subjectColumn string) *whereClause {
	f := v.newFilter(filter.Repo)
	if filter.SubjectID != "" {
		f.where(subjectColumn+" = ?", filter.SubjectID)
	}
	if filter.Name != "" {
		if filter.Author != "" || filter.Approver != "" {
			subjectColumn += " || ''" // a person has far fewer rows than a common name, so SQLite is to use that index
		}
		names := splitNames(filter.Name)
		list := "(?" + strings.Repeat(", ?", len(names)-1) + ")"
		named := ` IN (SELECT agent_id FROM changes WHERE name IN ` + list + ` UNION SELECT id FROM agents WHERE name IN ` + list + `)`
		args := xslices.Map(slices.Concat(names, names), func(name string) any { return name })
		f.where(subjectColumn+named, args...)
	}
	f.wherePerson(table, "authors", filter.Author)
	whereIn(f, "state", filter.States)
	if filter.Significant {
		f.where("widens = TRUE")
	}
	if !filter.From.IsZero() {
		f.where("at >= ?", filter.From)
	}
	if !filter.Before.IsZero() {
		f.where("at < ?", filter.Before)
	}
	if filter.After.ID != "" {
		f.where("at <= ? AND (at < ? OR id < ?)", filter.After.At, filter.After.At, filter.After.ID)
	}
	return f
}

// wherePerson adds the condition that a column of table, written by formatLoginList, holds a login.
func (f *whereClause) wherePerson(table, column, login string) {
	if login != "" {
		f.whereEntryNames(table, login)
		f.where(column+` LIKE ? ESCAPE '\'`, formatLikePattern(formatLoginList([]string{login})))
	}
}

// whereEntryNames narrows table to the times of the entries that name a login. All rows of an entry have one time, and
// a search by time needs no sorting, however many rows the entry has.
func (f *whereClause) whereEntryNames(table, login string) {
	f.where(`at IN (SELECT (SELECT t.at FROM `+table+` t WHERE t.entry_id = p.entry_id LIMIT 1)
		FROM entry_people p WHERE p.login = ?)`, strings.ToLower(login))
}

func (v *View) newGrantFilter(filter LedgerFilter) *whereClause {
	f := v.newLedgerFilter(filter, "grants", "subject_id")
	if filter.Direction != "" {
		f.where("direction = ?", string(filter.Direction))
	}
	if filter.Capabilities != 0 {
		f.where(fmt.Sprintf("capabilities & %d <> 0", filter.Capabilities))
	}
	f.whereRowMatches(filter)
	return f
}

// whereRowMatches adds the conditions for which only the table grants has columns.
func (f *whereClause) whereRowMatches(filter LedgerFilter) {
	whereIn(f, "kind", filter.Kinds)
	whereIn(f, "risk", filter.Risks)
	f.wherePerson("grants", "approvers", filter.Approver)
	if filter.Unapproved {
		f.where("widens = TRUE AND unapproved = TRUE")
	}
}

// newChangeFilter takes a capability to mean one that was gained, unless the filter asks for losses.
func (v *View) newChangeFilter(filter LedgerFilter) *whereClause {
	f := v.newLedgerFilter(filter, "changes", "agent_id")
	column := "capabilities"
	if filter.Direction == Lost {
		column = "lost"
	}
	switch {
	case filter.Capabilities != 0:
		f.where(fmt.Sprintf("%s & %d <> 0", column, filter.Capabilities))
	case filter.Direction != "":
		f.where(column + " <> 0")
	}
	if filter.Unapproved {
		f.where("widens = TRUE")
	}
	if filter.Approver != "" {
		f.whereEntryNames("changes", filter.Approver)
	}
	if len(filter.Kinds)+len(filter.Risks) > 0 || filter.Approver != "" || filter.Unapproved {
		rows := &whereClause{args: f.args}
		rows.where("subject_id = changes.agent_id AND at = changes.at AND entry_id || '' = changes.entry_id")
		rows.whereRowMatches(filter)
		f.args = rows.args
		f.where("EXISTS (SELECT 1 FROM grants" + rows.String() + ")")
	}
	return f
}

// CountLedgerRows counts the rows that filter selects, up to a limit.
func (v *View) CountLedgerRows(ctx context.Context, filter LedgerFilter, limit int) (int, error) {
	return v.countUpTo(ctx, "grants", formatRowCount(filter.Capabilities), v.newGrantFilter(filter), limit)
}

// CountChanges counts the changes that filter selects, up to a limit.
func (v *View) CountChanges(ctx context.Context, filter LedgerFilter, limit int) (int, error) {
	return v.countUpTo(ctx, "changes", "1", v.newChangeFilter(filter), limit)
}

// countUpTo sums the expression weight over the rows that f selects.
func (v *View) countUpTo(ctx context.Context, table, weight string, f *whereClause, limit int) (int, error) {
	const format = `SELECT COALESCE(SUM(weight), 0) FROM (SELECT %s AS weight FROM %s%s LIMIT %d) AS picked`
	count, err := queryOne(ctx, v.store, scanValue[int], fmt.Sprintf(format, weight, table, f, limit), f.args...)
	return min(count, limit), err
}

// findPageRuns returns the ids of the runs that hold a page of the ledger, and the page's offset within their rows.
func (v *View) findPageRuns(ctx context.Context, filter LedgerFilter, page Page) (ids []string, offset int, err error) {
	type runSize struct {
		id       string
		rowCount int
	}
	f := v.newGrantFilter(filter)
	query := `SELECT id, ` + formatRowCount(filter.Capabilities) + ` FROM grants` + f.String() + ledgerOrder +
		Page{Limit: page.Offset + page.Limit + 1}.formatClause()
	hasCursor := filter.After.ID != ""
	offset, collectedCount := page.Offset, 0
	collect := func(run *runSize) error {
		switch {
		case hasCursor && len(ids) == 0: // the cursor may be inside this run, so its count is not known
			ids = append(ids, run.id)
		case len(ids) == 0 && run.rowCount <= offset:
			offset -= run.rowCount
		case collectedCount < offset+page.Limit:
			ids = append(ids, run.id)
			collectedCount += run.rowCount
		}
		return nil
	}
	into := func(run *runSize) columns { return columns{&run.id, &run.rowCount} }
	err = forEachRow(ctx, v.store, into, collect, query, f.args...)
	return ids, offset, err
}

// ListLedgerRows returns a page of the ledger, newest first.
func (v *View) ListLedgerRows(ctx context.Context, filter LedgerFilter, page Page) ([]LedgerRow, error) {
	ids, offset, err := v.findPageRuns(ctx, filter, page)
	if err != nil {
		return nil, err
	}
	runs, err := queryAllByID(ctx, v.store, (*rowRun).columns, selectGrants+"%s"+ledgerOrder, ids)
	if err != nil {
		return nil, err
	}
	grants := slices.DeleteFunc(expandRuns(runs...), func(g LedgerRow) bool {
		precedesCursor := strings.HasPrefix(filter.After.ID, g.Event.ID) && g.ID >= filter.After.ID
		return precedesCursor || filter.Capabilities != 0 && !g.Grant.Capability.Has(filter.Capabilities)
	})
	grants = grants[min(offset, len(grants)):min(offset+page.Limit, len(grants))]
	if err := v.populateRowEvents(ctx, grants); err != nil {
		return nil, err
	}
	// A pull request's entry is replaced when it is merged, which may have happened between the queries.
	return slices.DeleteFunc(grants, func(g LedgerRow) bool { return v.byID[g.Event.Repo] == nil }), nil
}

// ListChanges returns a page of the feed, newest first, each change with its grants.
func (v *View) ListChanges(ctx context.Context, filter LedgerFilter, page Page) ([]Change, error) {
	f := v.newChangeFilter(filter)
	ids := `SELECT id FROM changes` + f.String() + ledgerOrder + page.formatClause()
	changes, err := queryAll(
		ctx,
		v.store,
		(*Change).columns,
		selectChanges+`WHERE id IN (`+ids+`)`+ledgerOrder,
		f.args...)
	if err != nil {
		return nil, err
	}
	events := make([]*Event, len(changes))
	for i := range changes {
		events[i] = &changes[i].Event
	}
	if err := v.populateEvents(ctx, events); err != nil {
		return nil, err
	}
	changes = slices.DeleteFunc(changes, func(c Change) bool { return v.byID[c.Event.Repo] == nil })
	for batch := range slices.Chunk(changes, maxInClauseValues) {
		if err := v.populateRows(ctx, batch); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

func (v *View) populateRows(ctx context.Context, changes []Change) error {
	type key struct{ event, subject string }
	byKey := map[key]*Change{}
	var events, subjects []string
	for i := range changes {
		change := &changes[i]
		byKey[key{change.Event.ID, change.SubjectID}] = change
		events = append(events, change.Event.ID)
		subjects = append(subjects, change.SubjectID)
	}
	f := newBatchFilter("subject_id", subjects, events...)
	grants, err := v.store.queryLedgerRows(ctx, selectGrants+f.String()+` ORDER BY id DESC`, f.args...)
	if err != nil {
		return err
	}
	for _, grant := range grants {
		if change, ok := byKey[key{grant.Event.ID, grant.SubjectID}]; ok {
			grant.Event = change.Event
			change.Rows = append(change.Rows, grant)
		}
	}
	return nil
}

func (v *View) populateRowEvents(ctx context.Context, grants []LedgerRow) error {
	events := make([]*Event, len(grants))
	for i := range grants {
		events[i] = &grants[i].Event
	}
	return v.populateEvents(ctx, events)
}

// populateEvents completes events of which only the id is known.
func (v *View) populateEvents(ctx context.Context, events []*Event) error {
	ids := xslices.Map(events, func(event *Event) string { return event.ID })
	found, err := queryAllByID(ctx, v.store, scanJSON[Event], `SELECT detail FROM entries %s`, xslices.SortUnique(ids))
	if err != nil {
		return err
	}
	byID := xslices.IndexBy(found, func(event Event) string { return event.ID })
	for _, event := range events {
		*event = byID[event.ID]
	}
	return nil
}

// Week counts the grants of seven days by outcome.
type Week struct {
	Start         time.Time
	Proposed      int
	Reviewed      int // they reached the default branch with every approval that they needed
	Skipped       int // they reached it without
	BeforeInstall int // they were merged before the App was installed
}

// Total counts them all.
func (w Week) Total() int { return w.Proposed + w.Reviewed + w.Skipped + w.BeforeInstall }

// ListWeekStates returns the states of the rows that Weeks counts.
func ListWeekStates() []string { return []string{Proposed, Merged, Bypassed, Direct, BeforeInstall} }

// ListWeeks returns a number of weeks, from a start.
func (v *View) ListWeeks(ctx context.Context, start time.Time, count int) ([]Week, error) {
	// One range for each week needs no sorting, where GROUP BY would.
	const oneWeek = `SELECT CAST(%d AS BIGINT) AS week,
		COALESCE(SUM(%[3]s) FILTER (WHERE state = 'proposed'), 0),
		COALESCE(SUM(%[3]s) FILTER (WHERE state = 'merged' OR state IN ('direct', 'bypassed') AND NOT unapproved), 0),
		COALESCE(SUM(%[3]s) FILTER (WHERE state IN ('direct', 'bypassed') AND unapproved), 0),
		COALESCE(SUM(%[3]s) FILTER (WHERE state = 'before-install'), 0)
		FROM grants WHERE widens = TRUE AND at >= %[1]d AND at < %[2]d AND repo_id + 0 IN (SELECT id FROM visible)`
	parts := make([]string, count)
	for i := range parts {
		from := start.AddDate(0, 0, 7*i)
		parts[i] = fmt.Sprintf(oneWeek, from.UnixMilli(), from.AddDate(0, 0, 7).UnixMilli(), formatRowCount(0))
	}
	query := `WITH visible AS MATERIALIZED (SELECT id FROM repos WHERE id IN (` + formatIDList(v.ids) + `)) ` +
		strings.Join(parts, " UNION ALL ") + ` ORDER BY week`
	into := func(w *Week) columns {
		return columns{millisColumn{&w.Start}, &w.Proposed, &w.Reviewed, &w.Skipped, &w.BeforeInstall}
	}
	return queryAll(ctx, v.store, into, query)
}
