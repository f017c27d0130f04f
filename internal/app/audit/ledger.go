package audit

import (
	"context"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"agentgate/internal/app/inventory"

	"agentgate/internal/app/job"
	"agentgate/internal/app/store"
	"agentgate/internal/app/task"
	"agentgate/internal/model"
)

// ledger writes the default branch's entries during one job.
type ledger struct {
	*job.Job
	head     *inventory.State // where the ledger is to end
	position store.LedgerPosition
	last     store.Event // the newest entry, or zero
	pulls    pullFinder
}

func newLedger(ctx context.Context, j *job.Job, head *inventory.State) (*ledger, error) {
	l := &ledger{Job: j, head: head, position: j.Repo.Ledger, pulls: pullFinder{Job: j}}
	latest, err := j.Store.ListLatestEvents(ctx, j.Repo.ID, 1)
	if len(latest) > 0 {
		l.last = latest[0]
	}
	return l, err
}

// UpdateLedger records what has reached the default branch since the last update.
func UpdateLedger(ctx context.Context, j *job.Job, head *inventory.State) error {
	l, err := newLedger(ctx, j, head)
	if err != nil {
		return err
	}
	isBackfilling := l.position.At.IsZero() && l.position.SHA != ""
	if !isBackfilling {
		if _, err := l.restartAtFirstPush(ctx); err != nil {
			return err
		}
	}
	if l.position.At.IsZero() {
		return l.enqueueBackfill(ctx)
	}
	pushes, err := l.listNewPushes(ctx)
	if err != nil {
		return err
	}
	// One push that ends with the same configuration cannot have changed what ran from the branch.
	atMostOnePush := len(pushes) == 0 || len(pushes) == 1 && pushes[0].ID != 0
	sameAsBefore := head.Fingerprint() == l.position.Fingerprint && head.Policy.OrgDigest == l.position.PolicyDigest
	if !atMostOnePush || !sameAsBefore || l.isNewRelease() {
		if err := l.recordPushes(ctx, pushes); err != nil {
			return err
		}
	}
	for _, push := range pushes {
		l.position.PushID = max(l.position.PushID, push.ID)
	}
	if err := l.savePositionAtHead(ctx, j.Store, j.StartedAt); err != nil {
		return err
	}
	return l.reconcileMerges(ctx)
}

// isNewRelease reports whether another release last indexed the repository. It may have found other grants.
func (l *ledger) isNewRelease() bool { return l.Repo.IndexedBy != l.Indexer }

// savePositionAtHead records that the ledger has reached the head. Whatever it has not recorded came after checkedAt.
func (l *ledger) savePositionAtHead(ctx context.Context, db *store.Store, checkedAt time.Time) error {
	l.position.Branch = l.Repo.DefaultBranch
	l.position.SHA = l.head.SHA
	l.position.Fingerprint = l.head.Fingerprint()
	l.position.PolicyDigest = l.head.Policy.OrgDigest
	l.position.At = checkedAt
	return db.SetLedgerPosition(ctx, l.Repo.ID, l.position)
}

// enqueueBackfill enqueues task.History as a background task. The ledger continues from the commit that
// was indexed first.
func (l *ledger) enqueueBackfill(ctx context.Context) error {
	if l.position.SHA == "" && len(l.head.ListSubjects()) == 0 {
		return l.savePositionAtHead(ctx, l.Store, l.StartedAt)
	}
	return l.Store.InTx(ctx, func(tx *store.Store) error {
		if l.position.SHA == "" {
			l.position.SHA = l.head.SHA
			if err := tx.SetLedgerPosition(ctx, l.Repo.ID, l.position); err != nil {
				return err
			}
		}
		return l.EnqueueBackground(ctx, tx, task.History{Repo: l.Repo.ID, SHA: l.position.SHA})
	})
}

// recordPushes records the pushes, commit by commit.
func (l *ledger) recordPushes(ctx context.Context, pushes []push) error {
	steps, err := l.listPushSteps(ctx, pushes)
	if err != nil {
		return err
	}
	start, err := l.readCommit(ctx, l.position.SHA)
	if isUnreadable(err) && len(steps) > 0 {
		// Without a readable start commit, the whole difference is attributed to the newest push.
		return l.reconcileGrants(ctx, l.head, l.newPushEvent(steps[len(steps)-1]))
	}
	if err != nil {
		return err
	}

	// The same commit can have other grants after a change of policy, or in another release of agentgate.
	event := store.Event{State: store.Baseline, SHA: start.SHA, At: l.position.At}
	if l.position.PolicyDigest != "" && l.position.PolicyDigest != l.head.Policy.OrgDigest {
		event.State = store.ByPolicy
		if len(steps) == 0 {
			event.At = l.StartedAt
		}
		if err := l.attributePolicyChange(ctx, &event); err != nil {
			return err
		}
	}
	isUnchanged := start.Fingerprint() == l.position.Fingerprint && l.head.Fingerprint() == l.position.Fingerprint
	if !isUnchanged || event.State == store.ByPolicy || l.isNewRelease() {
		if err := l.reconcileGrants(ctx, start, event); err != nil {
			return err
		}
	}
	l.position.PolicyDigest = l.head.Policy.OrgDigest
	return l.recordSteps(ctx, start, steps)
}

// recordSteps makes an entry for each step that changes the configuration. The steps of one pull request or
// push share one.
func (l *ledger) recordSteps(ctx context.Context, previous *inventory.State, steps []step) error {
	var pending *branchUpdate
	for i, step := range steps {
		current, err := l.readCommit(ctx, step.SHA)
		if isUnreadable(err) {
			continue // the next readable commit's entry includes this one's changes
		}
		if err != nil {
			return err
		}
		if current.Fingerprint() == previous.Fingerprint() {
			previous = current
			continue
		}
		pull, err := l.pulls.findMergedPull(ctx, steps[i:])
		if err != nil {
			return err
		}
		pending, err = l.extendUpdate(
			ctx,
			pending,
			branchUpdate{before: previous, after: current, step: step, pull: pull},
		)
		if err != nil {
			return err
		}
		previous = current
	}
	return l.recordUpdate(ctx, pending)
}

// extendUpdate adds a step to the pending update if they are of one pull request or push. Otherwise it records the
// pending one, and returns the step as the new pending update.
func (l *ledger) extendUpdate(ctx context.Context, pending *branchUpdate, next branchUpdate) (*branchUpdate, error) {
	if pending != nil && next.isContinuationOf(pending) {
		next.before = pending.before
		return &next, nil
	}
	return &next, l.recordUpdate(ctx, pending)
}

// reconcileBatchSize keeps the transactions short when a large repository is first recorded.
const reconcileBatchSize = 2000

// reconcileGrants adds the rows that make a replay of the ledger give exactly the grants of a commit.
func (l *ledger) reconcileGrants(ctx context.Context, state *inventory.State, event store.Event) error {
	// isCurrent has the key of each grant that the replay gives, and whether the commit has that grant too.
	isCurrent := map[grantKey]bool{}
	lastSeq := l.last.Seq
	err := l.Store.ReplayLedger(ctx, l.Repo.ID, lastSeq, func(row *store.LedgerRow) error {
		if key := newGrantKey(row.Subject, row.Grant); row.Direction == store.Gained {
			isCurrent[key] = false
		} else {
			delete(isCurrent, key)
		}
		return nil
	})
	if err != nil {
		return err
	}

	var rows []store.LedgerRow
	addRow := func(grant subjectGrant, direction store.Direction) (err error) {
		if rows = append(rows, grant.newRow(direction)); len(rows) == reconcileBatchSize {
			err = l.saveReconciledRows(ctx, event, rows)
			rows = nil
		}
		return err
	}
	for _, subject := range state.ListSubjects() {
		for _, grant := range store.NewGrants(subject.ListGrants()) {
			key := newGrantKey(subject.Subject, grant)
			if _, isRecorded := isCurrent[key]; !isRecorded {
				if err := addRow(subjectGrant{subject: subject.Subject, grant: grant}, store.Gained); err != nil {
					return err
				}
			}
			isCurrent[key] = true
		}
	}
	maps.DeleteFunc(isCurrent, func(_ grantKey, isCurrent bool) bool { return isCurrent })
	if len(isCurrent) > 0 {
		err = l.Store.ReplayLedger(ctx, l.Repo.ID, lastSeq, func(row *store.LedgerRow) error {
			key := newGrantKey(row.Subject, row.Grant)
			if _, isLost := isCurrent[key]; !isLost {
				return nil
			}
			delete(isCurrent, key)
			return addRow(subjectGrant{subject: row.Subject, grant: row.Grant}, store.Lost)
		})
	}
	if err != nil || len(rows) == 0 {
		return err
	}
	return l.saveReconciledRows(ctx, event, rows)
}

// grantKey is a result of store.ComputeSubjectGrantKey in binary, because a replay can hold 700,000 of them.
type grantKey [16]byte

func newGrantKey(subject model.Subject, grant store.Grant) (key grantKey) {
	_, _ = hex.Decode(key[:], []byte(store.ComputeSubjectGrantKey(subject, grant))) // it has at most 32 hex digits
	return key
}

// saveReconciledRows stores rows under a new event that is a copy of event.
func (l *ledger) saveReconciledRows(ctx context.Context, event store.Event, rows []store.LedgerRow) error {
	slices.SortStableFunc(rows, func(a, b store.LedgerRow) int { return a.Subject.Compare(b.Subject) })
	entry := &store.Entry{Event: l.appendEvent(event), Rows: rows}
	for i := range rows {
		rows[i].Authors = event.Authors
		rows[i].PushedBy = event.PushedBy
	}
	if event.State != store.Baseline {
		entry.Changes = store.NewChanges(completeChanges([]model.Change{}, rows))
	}
	// An interrupted update may have left a large entry with this id, which one transaction must not delete.
	if err := l.Store.DeleteEntry(ctx, entry.ID); err != nil {
		return err
	}
	return l.Store.SaveEntry(ctx, entry)
}

// appendEvent makes an event the newest of the default branch.
func (l *ledger) appendEvent(event store.Event) store.Event {
	event.Repo = l.Repo.ID
	event.Branch = l.Repo.DefaultBranch
	event.Backfilled = l.position.At.IsZero()
	event.Seq = l.last.Seq + 1
	event.ID = store.ComputeEventID(l.Repo.ID, event.Seq)
	// GitHub gives whole seconds. Events within one second get times that keep their order.
	event.At = event.At.Truncate(time.Millisecond)
	if clockSkew := l.last.At.Sub(event.At); clockSkew >= 0 && clockSkew < 2*time.Second {
		event.At = l.last.At.Add(time.Millisecond)
	}
	l.last = event
	return event
}
