package audit

import (
	"context"
	"iter"
	"slices"

	"agentgate/internal/app/inventory"
	"agentgate/internal/model"
	"agentgate/internal/report"

	"agentgate/internal/app/announce"
	"agentgate/internal/app/store"
	"agentgate/internal/github"
	"agentgate/internal/provider"
	"agentgate/internal/pullrequest"
	"agentgate/internal/review"
)

// A branchUpdate is a merge or a direct push that changed the default branch's configuration.
type branchUpdate struct {
	before, after *inventory.State
	step          step        // the last one
	pull          github.Pull // zero for a direct push
	// baseSHA is where the branch was before the update. It differs from before.SHA only above a stack's bottom layer.
	baseSHA string
	// beforeInstall is set if the App was not there to see it.
	beforeInstall bool
}

func (update *branchUpdate) isMerge() bool { return update.pull.Number > 0 }

// isContinuationOf reports whether update is a later part of earlier. The branch was never at the commits in the middle of a push.
func (update *branchUpdate) isContinuationOf(earlier *branchUpdate) bool {
	samePush := !update.step.push.At.IsZero() && update.step.push == earlier.step.push
	return update.pull.Number == earlier.pull.Number && (update.isMerge() || samePush)
}

// recordUpdate adds an update to the ledger. It does nothing for nil.
func (l *ledger) recordUpdate(ctx context.Context, update *branchUpdate) error {
	if update == nil {
		return nil
	}
	update.baseSHA = update.before.SHA
	layers, err := l.splitStack(ctx, update)
	if err != nil {
		return err
	}
	var records []*record
	for _, layer := range layers {
		if err := l.recordComponentChanges(ctx, layer); err != nil {
			return err
		}
		next, err := l.buildRecord(ctx, layer)
		if err != nil {
			return err
		}
		if next != nil {
			records = append(records, next)
		}
	}
	if len(records) == 0 {
		return nil
	}
	return l.Store.InTx(ctx, func(tx *store.Store) error {
		if err := l.advancePosition(ctx, tx, update); err != nil {
			return err
		}
		for _, next := range records {
			if err := l.saveRecord(ctx, tx, next); err != nil {
				return err
			}
		}
		return nil
	})
}

// A record is an update's entry, with what is saved together with it.
type record struct {
	// entry has only its event if isAppended is set. Its rows are then stored already, by store.Store.AppendToEntry.
	entry      *store.Entry
	isAppended bool
	review     *store.Review
	sides      *sideMerges
}

// buildRecord returns nil if the update changed nothing. It stores the rows of an update that has several batches.
func (l *ledger) buildRecord(ctx context.Context, update *branchUpdate) (*record, error) {
	stored, err := l.reviewUpdate(update)
	if err != nil {
		return nil, err
	}
	nextBatch, stop := iter.Pull(diffInBatches(update.before, update.after, stored.Detail.Changes))
	defer stop()
	first, hasChanges := nextBatch()
	if !hasChanges {
		return nil, nil //nolint:nilnil // an update without changes has no record
	}
	second, hasSeveralBatches := nextBatch()
	r := &record{entry: first, review: stored, isAppended: hasSeveralBatches}
	changes := stored.Detail.Changes
	if hasSeveralBatches {
		r.entry = &store.Entry{}
	} else {
		changes = completeChanges(changes, first.Rows)
	}
	attributeRows, err := l.attributeRecord(ctx, update, r, changes)
	if err != nil {
		return nil, err
	}
	// An interrupted attempt may have left a large entry with this id, which one transaction must not delete.
	if err := l.Store.DeleteEntry(ctx, r.entry.ID); err != nil {
		return nil, err
	}
	attributeRows(first.Rows)
	if !hasSeveralBatches {
		return r, l.Store.StageReview(ctx, stored)
	}

	if _, err := l.Store.SaveReview(ctx, stored); err != nil {
		return nil, err
	}
	stored.Detail = report.Abridge(stored.Detail) // all that the announcement needs; the rest can be collected
	r.entry.ReviewID = stored.ID
	err = l.appendBatch(ctx, r.entry.Event, first)
	for batch := second; batch != nil && err == nil; batch, _ = nextBatch() {
		attributeRows(batch.Rows)
		err = l.appendBatch(ctx, r.entry.Event, batch)
	}
	return r, err
}

// attributeRecord fills in the record's event and side merges. It returns a function that names the people of any rows.
func (l *ledger) attributeRecord(
	ctx context.Context, update *branchUpdate, r *record, changes []model.Change,
) (attributeRows func([]store.LedgerRow), err error) {
	approvals, err := l.attributeUpdate(ctx, update, r.entry, r.review)
	if err != nil {
		return nil, err
	}
	commits, err := l.listUpdateCommits(ctx, update)
	if err != nil {
		return nil, err
	}
	authors, err := l.newBlamer(update.after.Policy.EffectivePolicy).findAuthors(ctx, commits, changes)
	if err != nil {
		return nil, err
	}
	r.entry.Event = l.appendEvent(r.entry.Event)
	r.entry.PolicyEdit = l.findPolicyEdit(update)
	r.sides, err = l.loadSideMerges(ctx, &r.entry.Event, commits.commits)
	authors.applyToEvent(&r.entry.Event)
	return func(rows []store.LedgerRow) {
		approvals.applyToRows(rows)
		authors.applyToRows(rows)
		r.sides.applyToRows(rows)
	}, err
}

func (l *ledger) appendBatch(ctx context.Context, event store.Event, batch *store.Entry) error {
	batch.Event = event
	return l.Store.InTx(ctx, func(tx *store.Store) error {
		if err := tx.AppendToEntry(ctx, batch); err != nil {
			return err
		}
		return tx.FollowRenames(ctx, batch)
	})
}

// saveEntry stores the record's review and entry, or commits them if they were stored in batches.
func (r *record) saveEntry(ctx context.Context, tx *store.Store) error {
	if r.isAppended {
		return tx.CommitEntry(ctx, r.entry.Event)
	}
	if _, err := tx.SaveReview(ctx, r.review); err != nil {
		return err
	}
	r.entry.ReviewID = r.review.ID
	if err := tx.SaveEntry(ctx, r.entry); err != nil {
		return err
	}
	return tx.FollowRenames(ctx, r.entry)
}

func (l *ledger) saveRecord(ctx context.Context, tx *store.Store, r *record) error {
	if err := tx.DeleteEntry(ctx, store.ComputeProposalID(l.Repo.ID, r.entry.Number)); err != nil {
		return err
	}
	if err := r.sides.deleteMovedRows(ctx, tx); err != nil {
		return err
	}
	if err := r.saveEntry(ctx, tx); err != nil {
		return err
	}
	if r.entry.State == store.BeforeInstall || r.entry.Backfilled && r.entry.Estimated {
		return nil // the App was not there to see it
	}
	return announce.EnqueueUnapproved(ctx, l.Job, tx, r.review, r.entry.State)
}

// listUpdateCommits returns the commits that an update brought. Those of a pull request are its own, however it was merged.
func (l *ledger) listUpdateCommits(ctx context.Context, update *branchUpdate) (commitRange, error) {
	last := update.step
	if update.isMerge() && update.baseSHA != "" {
		comparison, err := l.GitHub.CompareCommits(ctx, update.baseSHA, update.pull.Head.SHA)
		if len(comparison.Commits) > 0 || l.IgnoreRejection(err) != nil {
			return commitRange{commits: comparison.Commits, head: update.pull.Head.SHA}, err
		}
	}
	if last.pushed == nil && !last.forced {
		return commitRange{commits: []github.Commit{last.Commit}, head: last.SHA}, nil
	}
	graph := pullrequest.NewCommitGraph(last.pushed)
	before, after := graph.FindAncestors(update.baseSHA), graph.FindAncestors(last.SHA)
	isOutside := func(commit github.Commit) bool { return before[commit.SHA] || !after[commit.SHA] }
	commits := slices.DeleteFunc(slices.Clone(last.pushed), isOutside)
	return commitRange{commits: commits, head: last.SHA, isForced: last.forced}, nil
}

func (l *ledger) newBlamer(p review.EffectivePolicy) *blamer {
	return &blamer{Job: l.Job, reader: l.NewReader(), policy: p, pulls: &l.pulls}
}

// advancePosition moves the position past an update, so that a job that fails later does not record it again.
func (l *ledger) advancePosition(ctx context.Context, tx *store.Store, update *branchUpdate) error {
	if l.position.At.IsZero() {
		return nil // the backfill is in progress
	}
	l.position.Branch = l.Repo.DefaultBranch
	l.position.SHA = update.after.SHA
	l.position.Fingerprint = update.after.Fingerprint()
	if update.after.SHA == update.step.push.After {
		l.position.PushID = max(l.position.PushID, update.step.push.ID)
	}
	return tx.SetLedgerPosition(ctx, l.Repo.ID, l.position)
}

// reviewUpdate reviews what reached the branch, which need not be what the pull request's check saw.
func (l *ledger) reviewUpdate(update *branchUpdate) (*store.Review, error) {
	proposal := provider.Proposal{Base: update.before.Snapshot, Head: update.after.Snapshot}
	result, err := l.NewReader().ReviewProposal(update.before.Policy.EffectivePolicy, proposal)
	return &store.Review{
		Repo:    l.Repo.ID,
		Kind:    store.ReviewKindCommit,
		Number:  update.pull.Number,
		HeadSHA: update.after.SHA,
		BaseSHA: update.baseSHA,
		TipSHA:  update.baseSHA,
		BaseRef: l.Repo.DefaultBranch,
		Detail:  result,
	}, err
}
