package audit

import (
	"context"
	"slices"

	"agentgate/internal/app/store"
	"agentgate/internal/github"
	"agentgate/internal/pullrequest"
)

// sideMerges holds the merges into side branches that a later event includes. Their rows become the Via of its rows.
type sideMerges struct {
	entries []*store.Entry // those nearest to the event first
	byRow   map[string][]sideRow
	moved   map[*store.LedgerRow]bool
}

type sideRow struct {
	entry *store.Entry
	row   *store.LedgerRow
}

// loadSideMerges finds the side merges that target includes, by their commits or by branch, because a squash keeps no
// commit. It adds the branches behind them to target.SourceBranches.
func (l *ledger) loadSideMerges(ctx context.Context, target *store.Event, pushed []github.Commit) (*sideMerges, error) {
	events, err := l.Store.ListSideBranchEvents(ctx, l.Repo.ID)
	if err != nil {
		return nil, err
	}
	sides := &sideMerges{byRow: map[string][]sideRow{}, moved: map[*store.LedgerRow]bool{}}
	graph := pullrequest.NewCommitGraph(pushed)
	isIncluded := func(side store.Event) bool {
		_, isPushed := graph[side.SHA]
		return isPushed || includesSideMerge(*target, side)
	}
	for index := slices.IndexFunc(events, isIncluded); index >= 0; index = slices.IndexFunc(events, isIncluded) {
		entry, err := l.Store.LoadEntry(ctx, events[index])
		if err != nil {
			return nil, err
		}
		events = slices.Delete(events, index, index+1)
		target.SourceBranches = deduplicateNames(slices.Concat(target.SourceBranches, entry.SourceBranches)...)
		sides.entries = append(sides.entries, entry)
		for i := range entry.Rows {
			key := formatRowKey(&entry.Rows[i])
			sides.byRow[key] = append(sides.byRow[key], sideRow{entry: entry, row: &entry.Rows[i]})
		}
	}
	return sides, nil
}

// includesSideMerge reports whether target merged the branch that side was merged into earlier.
func includesSideMerge(target, side store.Event) bool {
	return target.ID != side.ID && slices.Contains(target.SourceBranches, side.Branch) && !side.At.After(target.At)
}

// applyToRows lists on each row the side merges that brought the same grant, earliest first.
func (s *sideMerges) applyToRows(rows []store.LedgerRow) {
	if len(s.byRow) == 0 {
		return
	}
	for i := range rows {
		for _, side := range s.byRow[formatRowKey(&rows[i])] {
			merge := store.SideMerge{
				Number:    side.entry.Number,
				Branch:    side.entry.Branch,
				MergedBy:  side.entry.MergedBy,
				At:        side.entry.At,
				Approvals: side.row.Approvals,
			}
			rows[i].Via = slices.Concat(side.row.Via, []store.SideMerge{merge}, rows[i].Via)
			s.moved[side.row] = true
		}
	}
}

// deleteMovedRows deletes the side merges' rows that applyToRows has moved.
func (s *sideMerges) deleteMovedRows(ctx context.Context, tx *store.Store) error {
	for _, entry := range s.entries {
		if err := deleteRows(ctx, tx, entry, func(row *store.LedgerRow) bool { return s.moved[row] }); err != nil {
			return err
		}
	}
	return nil
}

// deleteRows deletes some of an entry's rows, and then each change that has no row left.
func deleteRows(
	ctx context.Context,
	db *store.Store,
	entry *store.Entry,
	shouldDelete func(*store.LedgerRow) bool,
) error {
	var kept []store.LedgerRow
	hasRows := map[string]bool{}
	for i := range entry.Rows {
		if row := &entry.Rows[i]; !shouldDelete(row) {
			kept = append(kept, *row)
			hasRows[row.SubjectID] = true
		}
	}
	entry.Rows = kept
	entry.Changes = slices.DeleteFunc(entry.Changes, func(c store.Change) bool { return !hasRows[c.SubjectID] })
	return db.SaveEntry(ctx, entry)
}

// maxLaterEvents is how many of the default branch's newest events may include a side merge that is reported late.
const maxLaterEvents = 20

// reconcileSideMerge drops the rows that a side merge did not change, and joins it with earlier and later merges.
func (l *ledger) reconcileSideMerge(ctx context.Context, event store.Event) error {
	if err := l.deleteUnchangedRows(ctx, event); err != nil {
		return err
	}
	sides, err := l.Store.ListSideBranchEvents(ctx, l.Repo.ID)
	if err != nil {
		return err
	}
	latest, err := l.Store.ListLatestEvents(ctx, l.Repo.ID, maxLaterEvents)
	if err != nil {
		return err
	}
	slices.Reverse(latest)
	for _, target := range slices.Concat(sides, latest) {
		if target.ID == event.ID || includesSideMerge(target, event) {
			if err := l.moveSideRows(ctx, target); err != nil {
				return err
			}
		}
	}
	return nil
}

// moveSideRows moves into a stored event the rows of the side merges that it includes.
func (l *ledger) moveSideRows(ctx context.Context, target store.Event) error {
	sides, err := l.loadSideMerges(ctx, &target, nil)
	if err != nil || len(sides.entries) == 0 {
		return err
	}
	entry, err := l.Store.LoadEntry(ctx, target)
	if err != nil {
		return err
	}
	sides.applyToRows(entry.Rows)
	return l.Store.InTx(ctx, func(tx *store.Store) error {
		if err := sides.deleteMovedRows(ctx, tx); err != nil {
			return err
		}
		return tx.SaveEntry(ctx, entry)
	})
}

// deleteUnchangedRows deletes a side merge's rows for what its branch already had. They came from its pull request's review.
func (l *ledger) deleteUnchangedRows(ctx context.Context, event store.Event) error {
	activity, err := l.GitHub.ListPushes(ctx, event.Branch)
	index := slices.IndexFunc(activity, func(p push) bool { return p.After == event.SHA })
	if index < 0 {
		return l.IgnoreRejection(err)
	}
	merge := pullrequest.Step{From: []string{normalizeSHA(activity[index].Before)}, To: event.SHA}
	differences, err := l.newBlamer(l.head.Policy.EffectivePolicy).findDifferences(ctx, merge)
	if isUnreadable(err) {
		return nil
	}
	if err != nil {
		return err
	}
	entry, err := l.Store.LoadEntry(ctx, event)
	if err != nil {
		return err
	}
	isUnchanged := func(row *store.LedgerRow) bool { return differences[formatRowKey(row)].row == nil }
	if !slices.ContainsFunc(entry.Rows, func(row store.LedgerRow) bool { return isUnchanged(&row) }) {
		return nil
	}
	return deleteRows(ctx, l.Store, entry, isUnchanged)
}
