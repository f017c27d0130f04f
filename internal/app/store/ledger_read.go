package store

import (
	"context"
	"slices"
)

func (c *Change) columns() columns {
	return columns{&c.ID, &c.SubjectID, &c.Event.ID, asJSON(&c.Detail)}
}

const (
	selectGrants  = `SELECT id, subject_id, entry_id, detail FROM grants `
	selectChanges = `SELECT id, agent_id, entry_id, detail FROM changes `
)

// queryLedgerRows returns the rows of the runs that a query on selectGrants selects, in the order of those runs.
func (s *Store) queryLedgerRows(ctx context.Context, query string, args ...any) ([]LedgerRow, error) {
	runs, err := queryAll(ctx, s, (*rowRun).columns, query, args...)
	return expandRuns(runs...), err
}

// LoadEntry returns an event with its rows.
func (s *Store) LoadEntry(ctx context.Context, event Event) (*Entry, error) {
	grants, err := s.queryLedgerRows(ctx, selectGrants+`WHERE entry_id = $1 ORDER BY id DESC`, event.ID)
	if err != nil {
		return nil, err
	}
	changes, err := queryAll(ctx, s, (*Change).columns, selectChanges+`WHERE entry_id = $1 ORDER BY id`, event.ID)
	if err != nil {
		return nil, err
	}
	return &Entry{Event: event, Changes: changes, Rows: grants}, nil
}

func (s *Store) queryEvents(ctx context.Context, condition string, args ...any) ([]Event, error) {
	return queryAll(ctx, s, scanJSON[Event], `SELECT detail FROM entries WHERE `+condition, args...)
}

// ListPullEvents returns a pull request's events.
func (s *Store) ListPullEvents(ctx context.Context, repo int64, number int) ([]Event, error) {
	return s.queryEvents(ctx, `repo_id = $1 AND number = $2`, repo, number)
}

// ListLatestEvents returns the newest events of the default branch, newest first.
func (s *Store) ListLatestEvents(ctx context.Context, repo int64, limit int) ([]Event, error) {
	return s.queryEvents(ctx, `repo_id = $1 AND seq > 0 ORDER BY seq DESC LIMIT $2`, repo, limit)
}

// ListSideBranchEvents returns the events whose state is SideBranch, oldest first.
func (s *Store) ListSideBranchEvents(ctx context.Context, repo int64) ([]Event, error) {
	const condition = `repo_id = $1 AND seq = 0 AND number IN (
		SELECT number FROM pulls WHERE repo_id = $1 AND state || '' = 'merged') ORDER BY number`
	events, err := s.queryEvents(ctx, condition, repo)
	events = slices.DeleteFunc(events, func(e Event) bool { return e.State != SideBranch })
	slices.SortStableFunc(events, func(a, b Event) int { return a.At.Compare(b.At) })
	return events, err
}

// ReplayLedger calls visit with each persistent row of a default branch, in order, up to the event at lastSeq.
// visit may write to the store.
func (s *Store) ReplayLedger(ctx context.Context, repo, lastSeq int64, visit func(*LedgerRow) error) error {
	const query = selectGrants + `WHERE repo_id = $1 AND seq BETWEEN 1 AND $2 AND holding <> '' ORDER BY seq`
	visitRun := func(run *rowRun) error {
		rows := expandRuns(*run)
		for i := range rows {
			if err := visit(&rows[i]); err != nil {
				return err
			}
		}
		return nil
	}
	return forEachRow(ctx, s, (*rowRun).columns, visitRun, query, repo, lastSeq)
}

// UpdateEntry calls update with the rows of each batch of an entry's subjects. It stores the batches that update
// modifies, as rows of event, each in one transaction. CommitEntry stores event itself.
func (s *Store) UpdateEntry(ctx context.Context, event Event, update func([]LedgerRow) (isModified bool)) error {
	const query = `SELECT agent_id FROM changes WHERE entry_id = $1
		UNION SELECT subject_id FROM grants WHERE entry_id = $1 ORDER BY 1`
	subjectIDs, err := queryAll(ctx, s, scanValue[string], query, event.ID)
	if err != nil {
		return err
	}
	for ids := range slices.Chunk(subjectIDs, maxInClauseValues) {
		grants, changes := newBatchFilter("subject_id", ids, event.ID), newBatchFilter("agent_id", ids, event.ID)
		batch := &Entry{Event: event}
		if batch.Rows, err = s.queryLedgerRows(ctx, selectGrants+grants.String(), grants.args...); err != nil {
			return err
		}
		if !update(batch.Rows) {
			continue
		}
		batch.Changes, err = queryAll(ctx, s, (*Change).columns, selectChanges+changes.String(), changes.args...)
		if err != nil {
			return err
		}
		err = s.InTx(ctx, func(tx *Store) error {
			if err := tx.lockEntry(ctx, event.ID); err != nil {
				return err
			}
			if err := tx.exec(ctx, `DELETE FROM grants`+grants.String(), grants.args...); err != nil {
				return err
			}
			if err := tx.exec(ctx, `DELETE FROM changes`+changes.String(), changes.args...); err != nil {
				return err
			}
			return tx.insertBatch(ctx, batch, event.Seq)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// newBatchFilter selects the rows that some subjects have in some entries.
func newBatchFilter(subjectColumn string, subjectIDs []string, entryIDs ...string) *whereClause {
	f := &whereClause{}
	whereIn(f, subjectColumn, subjectIDs)
	whereIn(f, "entry_id || ''", entryIDs) // an entry can have far more rows than a subject
	return f
}
