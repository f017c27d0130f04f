package dashboard

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"agentgate/internal/app/store"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/report"
	"agentgate/internal/xslices"
)

// eventRow is an event of the ledger, with its links.
type eventRow struct {
	store.Event
	Repo repoLink
}

// URL returns the event's pull request or commit on GitHub.
func (e eventRow) URL() string {
	if e.Number > 0 {
		return fmt.Sprintf("%s/pull/%d", e.Repo.URL, e.Number)
	}
	return e.Repo.URL + "/commit/" + e.SHA
}

// PageURL returns the event's review if there is one, and otherwise its page on GitHub.
func (e eventRow) PageURL() string {
	if e.ReviewID == "" {
		return e.URL()
	}
	return "/reviews/" + e.ReviewID
}

func (r *request) newEventRow(event store.Event) eventRow {
	return eventRow{Event: event, Repo: r.newRepoLink(event.Repo)}
}

type grantRow struct {
	store.LedgerRow
	Event eventRow
}

func (r *request) newGrantRow(grant store.LedgerRow) grantRow {
	return grantRow{LedgerRow: describeGuard(grant), Event: r.newEventRow(grant.Event.NarrowPushers(grant))}
}

// describeGuard gives a row that adds a guard its summary, which is not stored.
func describeGuard(row store.LedgerRow) store.LedgerRow {
	if row.AddsGuard {
		row.Grant.Summary = "is newly limited by " + display.Quote(row.Grant.Label)
	}
	return row
}

func (r *request) newGrantRows(grants []store.LedgerRow) []grantRow {
	rows := make([]grantRow, len(grants))
	for i := range grants {
		rows[i] = r.newGrantRow(grants[i])
	}
	return rows
}

func (r *request) findGrants(filter store.LedgerFilter, page store.Page) ([]grantRow, int, error) {
	grants, total, err := listAndCount(
		page,
		func() ([]store.LedgerRow, error) { return r.view.ListLedgerRows(r.ctx, filter, page) },
		func() (int, error) { return r.view.CountLedgerRows(r.ctx, filter, getCountLimit(page)+1) },
	)
	return r.newGrantRows(grants), total, err
}

type ledgerList[Row any] struct {
	Query query
	Index indexState
	Rows  []Row
	Pager pager
}

var grantsPage = newPage[ledgerList[grantRow]]("grants")

func (r *request) showGrants() error {
	p := &queryParser{query: r.query}
	filter := p.parseLedgerFilter()
	page := p.parsePage(pageSize)
	if p.err != nil {
		return p.err
	}
	rows, total, err := r.findGrants(filter, page)
	if err != nil {
		return err
	}
	list := ledgerList[grantRow]{
		Query: r.query,
		Index: r.getIndexState(""),
		Rows:  rows,
		Pager: r.query.newLedgerPager(page, total),
	}
	grantsPage.Render(r.w, http.StatusOK, r.newFrame("Grants", "/grants"), list)
	return nil
}

type changeRow struct {
	store.Change
	Event eventRow
}

// Note says what changed besides the grants, as a message.
func (c changeRow) Note() string {
	withoutTools := c.Detail
	withoutTools.Gained = nil
	withoutTools.Lost = nil
	return report.FormatNote(&withoutTools)
}

// grantGroup is the grants of a change that can be shown on one line.
type grantGroup struct {
	store.LedgerRow // the first of them
	Grants          []store.Grant
}

// Groups puts the tools that have the same direction, with the same approvers, on one line. It leaves out what a rename
// only carried over.
func (c changeRow) Groups() []grantGroup {
	var groups []grantGroup
	toolGroups := map[string]int{}
	for _, grant := range c.Rows {
		if grant.Renamed != nil {
			continue
		}
		if grant.Grant.Kind == model.GrantTool {
			key := fmt.Sprint(grant.Direction, grant.Unapproved, grant.Approvals, grant.UnattributedApprovers)
			if i, ok := toolGroups[key]; ok {
				groups[i].Grants = append(groups[i].Grants, grant.Grant)
				continue
			}
			toolGroups[key] = len(groups)
		}
		groups = append(groups, grantGroup{LedgerRow: grant, Grants: []store.Grant{grant.Grant}})
	}
	return groups
}

// Summary says in plain text all that changed.
func (c changeRow) Summary() string {
	var parts []string
	for _, group := range report.GroupChangeGrants(&c.Detail) {
		parts = append(parts, group.FormatLine(len(c.Detail.Grants)))
	}
	parts = append(parts, report.FormatNote(&c.Detail))
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

func (r *request) newChangeRows(changes []store.Change) []changeRow {
	rows := make([]changeRow, len(changes))
	for i := range changes {
		rows[i] = changeRow{
			Change: changes[i],
			Event:  r.newEventRow(changes[i].Event.NarrowPushers(changes[i].Rows...)),
		}
		rows[i].Rows = xslices.Map(rows[i].Rows, describeGuard)
	}
	return rows
}

var changesPage = newPage[ledgerList[changeRow]]("changes")

func (r *request) showChanges() error {
	p := &queryParser{query: r.query}
	filter := p.parseLedgerFilter()
	page := p.parsePage(pageSize)
	if p.err != nil {
		return p.err
	}
	changes, total, err := listAndCount(
		page,
		func() ([]store.Change, error) { return r.view.ListChanges(r.ctx, filter, page) },
		func() (int, error) { return r.view.CountChanges(r.ctx, filter, getCountLimit(page)+1) },
	)
	if err != nil {
		return err
	}
	changesPage.Render(r.w, http.StatusOK, r.newFrame("Changes", "/changes"), ledgerList[changeRow]{
		Query: r.query,
		Index: r.getIndexState(""),
		Rows:  r.newChangeRows(changes),
		Pager: r.query.newLedgerPager(page, total),
	})
	return nil
}
