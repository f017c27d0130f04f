package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/model"
)

// ComputeEventID returns the id of a repository's event. The parts say which event it is.
func ComputeEventID(repo int64, parts ...any) string {
	return model.Digest(fmt.Sprintln(repo), fmt.Sprintln(parts...))[:16]
}

// ComputeProposalID returns the id of the event that stands for a pull request until it reaches the default branch.
func ComputeProposalID(repo int64, number int) string { return ComputeEventID(repo, "pull", number) }

// NewChanges returns a row for each change.
func NewChanges(changes []model.Change) []Change {
	rows := make([]Change, len(changes))
	for i := range changes {
		rows[i].Detail = changes[i]
	}
	return rows
}

// anyGrantBit is a bit above those of model.Capability. In a change's columns it marks that any grant was gained or lost.
const anyGrantBit = 1 << 8

// SaveEntry stores an entry, instead of an earlier one with the same id. It gives new rows their ids.
func (s *Store) SaveEntry(ctx context.Context, entry *Entry) error {
	return s.InTx(ctx, func(tx *Store) error {
		if err := tx.DeleteEntry(ctx, entry.ID); err != nil || len(entry.Rows)+len(entry.Changes) == 0 {
			return err
		}
		return tx.insertBatch(ctx, entry, entry.Seq)
	})
}

// AppendToEntry adds the changes and rows of some subjects to an entry that is too large for one transaction. The entry
// is not among the default branch's until CommitEntry, so after a failure the next event takes its id and replaces it.
func (s *Store) AppendToEntry(ctx context.Context, batch *Entry) error {
	return s.InTx(ctx, func(tx *Store) error { return tx.insertBatch(ctx, batch, 0) })
}

// CommitEntry stores the event of an entry that exists.
func (s *Store) CommitEntry(ctx context.Context, event Event) error {
	return s.exec(ctx, `UPDATE entries SET seq = $2, detail = $3 WHERE id = $1`, event.ID, event.Seq, asJSON(&event))
}

// insertBatch adds the batch's changes and rows, and its event at seq unless that exists. The store must be a
// transaction.
func (s *Store) insertBatch(ctx context.Context, batch *Entry, seq int64) error {
	const (
		grantColumns = `id, repo_id, entry_id, subject_id, seq, holding, kind, direction, risk, capabilities,
			widens, unapproved, state, authors, approvers, at, row_counts, detail`
		changeColumns = `id, repo_id, entry_id, agent_id, name, widens, capabilities, lost, state, number, sha,
			review_id, author, authors, approvers, at, detail`
	)
	batch.assignRowIDs()
	event := columns{batch.ID, batch.Repo, seq, batch.Number, asJSON(&batch.Event)}
	if err := s.insertRows(ctx, "entries", "id, repo_id, seq, number, detail", []columns{event}); err != nil {
		return err
	}
	if err := s.insertRows(ctx, "entry_people", "entry_id, login, repo_id", batch.buildPeopleRows()); err != nil {
		return err
	}
	if err := s.insertRows(ctx, "grants", grantColumns, batch.buildGrantRows()); err != nil {
		return err
	}
	return s.insertRows(ctx, "changes", changeColumns, batch.buildChangeRows())
}

// assignRowIDs fills in the ID and the SubjectID of new rows.
func (e *Entry) assignRowIDs() {
	// What a subject loses under its old name is stored under the new one.
	newIDs := map[model.Subject]string{}
	for i := range e.Changes {
		if previous, renamed := GetPreviousSubject(&e.Changes[i].Detail); renamed {
			newIDs[previous] = ComputeSubjectID(e.Repo, e.Changes[i].Detail.Subject)
		}
	}
	for i := range e.Rows {
		g := &e.Rows[i]
		if g.Direction == Lost {
			g.SubjectID = cmp.Or(g.SubjectID, newIDs[g.Subject])
		}
		if g.SubjectID == "" {
			g.SubjectID = ComputeSubjectID(e.Repo, g.Subject)
		}
		if g.ID == "" {
			g.ID = e.computeRowID(g)
		}
	}
}

func (e *Entry) buildGrantRows() []columns {
	runs := compressRows(e.Rows)
	rows := make([]columns, len(runs))
	for i := range runs {
		g := &runs[i]
		subjectGrantKey := ""
		if g.Persistent {
			subjectGrantKey = g.SubjectGrantKey()
		}
		rows[i] = columns{
			g.ID,
			e.Repo,
			e.ID,
			g.SubjectID,
			e.Seq,
			subjectGrantKey,
			string(g.Subject.Kind),
			string(g.Direction),
			string(g.Grant.Risk),
			int(g.computeCapabilities()),
			g.IsSignificant(),
			g.Unapproved,
			e.State,
			formatLoginList(g.Authors),
			formatLoginList(g.Approvers()),
			e.At,
			g.computeRowCounts(),
			asJSON(g),
		}
	}
	return rows
}

// computeRowID makes ids that, in descending order, keep an event's rows together with the most harmful gain first.
func (e *Entry) computeRowID(g *LedgerRow) string {
	rank := 0
	if g.Direction == Gained {
		rank = g.Grant.Effect.Rank()
	}
	return fmt.Sprintf("%s%02x%.12s%s", e.ID, rank, g.SubjectID, formatRowIDSuffix(g))
}

func (e *Entry) buildChangeRows() []columns {
	bySubject := map[string][]LedgerRow{}
	for start, end := 0, 0; start < len(e.Rows); start = end {
		id := e.Rows[start].SubjectID
		for end < len(e.Rows) && e.Rows[end].SubjectID == id {
			end++
		}
		if earlier := bySubject[id]; earlier != nil {
			bySubject[id] = append(earlier, e.Rows[start:end]...)
		} else {
			bySubject[id] = e.Rows[start:end:end] // a subject's rows are usually adjacent, and then need no copy
		}
	}
	rows := make([]columns, len(e.Changes))
	for i := range e.Changes {
		c := &e.Changes[i]
		c.SubjectID = cmp.Or(c.SubjectID, ComputeSubjectID(e.Repo, c.Detail.Subject))
		c.ID = cmp.Or(c.ID, model.Digest(e.ID, c.SubjectID)[:24])
		c.Event = e.Event
		c.Rows = bySubject[c.SubjectID]
		rows[i] = columns{
			c.ID,
			e.Repo,
			e.ID,
			c.SubjectID,
			normalizeIndexText(c.Detail.Name),
			c.Detail.Widens,
			c.computeCapabilityBits(Gained),
			c.computeCapabilityBits(Lost),
			e.State,
			e.Number,
			e.SHA,
			e.ReviewID,
			strings.ToLower(
				e.Author(),
			),
			formatLoginList(append(c.Authors(), e.Author())),
			strings.Join(c.Approvers(), " "),
			e.At,
			asJSON(&c.Detail),
		}
	}
	return rows
}

// computeCapabilityBits returns those that the subject newly has, or no longer has, with the bit anyGrantBit.
func (c *Change) computeCapabilityBits(direction Direction) int {
	unchanged := c.Detail.Before & c.Detail.After
	set := 0
	for i := range c.Rows {
		if g := &c.Rows[i]; g.Direction == direction && g.Renamed == nil {
			set |= anyGrantBit | int(g.Grant.Capability&^unchanged)
		}
	}
	return set
}

func (e *Entry) buildPeopleRows() []columns {
	people := slices.Concat(e.Participants, e.Authors, []string{e.Author()})
	for i := range e.Rows {
		people = append(people, e.Rows[i].Authors...)
		people = append(people, e.Rows[i].Approvers()...)
	}
	slices.Sort(people)
	var rows []columns
	for _, login := range slices.Compact(people) {
		rows = append(rows, columns{e.ID, strings.ToLower(login), e.Repo})
	}
	return rows
}

// formatLoginList joins logins with a space on each side of each, so that LIKE can find a whole one.
func formatLoginList(logins []string) string {
	return " " + strings.ToLower(strings.Join(logins, " ")) + " "
}

// deleteBatchSize is the number of rows that DeleteEntry removes with one statement.
const deleteBatchSize = 2000

// lockEntry serializes the transactions that write one entry. A pull request's job and its branch's job both do, and
// on PostgreSQL a deletion would miss the rows that the other inserts meanwhile. SQLite has only one writer anyway.
func (s *Store) lockEntry(ctx context.Context, id string) error {
	if !s.postgres {
		return nil
	}
	return s.exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, id)
}

// DeleteEntry removes an entry and its rows. Outside a transaction, a large entry takes several.
func (s *Store) DeleteEntry(ctx context.Context, id string) error {
	for isDeleted := false; !isDeleted; {
		err := s.InTx(ctx, func(tx *Store) (err error) {
			isDeleted, err = tx.deleteEntryBatch(ctx, id)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// deleteEntryBatch deletes some of an entry's rows, or the entry once it has none. The store must be a transaction.
func (s *Store) deleteEntryBatch(ctx context.Context, id string) (isDeleted bool, err error) {
	if err := s.lockEntry(ctx, id); err != nil {
		return false, err
	}
	if _, err := queryOne(ctx, s, scanValue[int], `SELECT 1 FROM entries WHERE id = $1`, id); err != nil {
		return true, IgnoreNotFound(err)
	}
	for _, table := range []string{"grants", "changes"} {
		query := fmt.Sprintf(`DELETE FROM %s WHERE id IN (SELECT id FROM %[1]s WHERE entry_id = $1 LIMIT $2)`, table)
		if hadRows, err := s.execAffectsRows(ctx, query, id, deleteBatchSize); err != nil || hadRows {
			return false, err
		}
	}
	if err := s.exec(ctx, `DELETE FROM entry_people WHERE entry_id = $1`, id); err != nil {
		return false, err
	}
	return true, s.exec(ctx, `DELETE FROM entries WHERE id = $1`, id)
}

// GetPreviousSubject returns what a subject was called before a change, and whether that differs.
func GetPreviousSubject(change *model.Change) (model.Subject, bool) {
	previous := change.Subject
	previous.Name = cmp.Or(change.OldName, change.Name)
	previous.Scope = cmp.Or(change.OldScope, change.Scope)
	return previous, previous != change.Subject
}

// FollowRenames stores the history of each subject that an entry renames under its new name, if the entry is on the
// default branch. The rows keep the name that they were written with.
func (s *Store) FollowRenames(ctx context.Context, entry *Entry) error {
	if !entry.IsOnDefaultBranch() {
		return nil
	}
	for i := range entry.Changes {
		change := &entry.Changes[i]
		previous, renamed := GetPreviousSubject(&change.Detail)
		if !renamed {
			continue
		}
		// Only earlier entries move, because this one may also give the old name to another subject.
		const earlier = ` AND entry_id IN (SELECT id FROM entries WHERE repo_id = $3 AND seq BETWEEN 1 AND $4)`
		args := []any{ComputeSubjectID(entry.Repo, previous), change.SubjectID, entry.Repo, entry.Seq - 1}
		if err := s.exec(ctx, `UPDATE grants SET subject_id = $2 WHERE subject_id = $1`+earlier, args...); err != nil {
			return err
		}
		if err := s.exec(ctx, `UPDATE changes SET agent_id = $2 WHERE agent_id = $1`+earlier, args...); err != nil {
			return err
		}
	}
	return nil
}
