package audit

import (
	"context"
	"slices"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/approval"
)

// reconcileMerges brings the rows of merged pull requests up to date with decisions that arrived after they were written.
func (l *ledger) reconcileMerges(ctx context.Context) error {
	merges, err := l.Store.ListUnreconciledMerges(ctx, l.Repo.ID)
	if err != nil {
		return err
	}
	for _, merge := range merges {
		isDone, err := l.reconcilePull(ctx, merge.Number)
		if err == nil && isDone {
			err = l.Store.MarkMergeReconciled(ctx, l.Repo.ID, merge)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// reconcilePull returns false if the default branch does not show the merge yet.
func (l *ledger) reconcilePull(ctx context.Context, number int) (isDone bool, err error) {
	events, err := l.Store.ListPullEvents(ctx, l.Repo.ID, number)
	if err != nil {
		return false, err
	}
	isRecorded := slices.ContainsFunc(events, store.Event.IsOnDefaultBranch)
	isDone = true
	for _, event := range events {
		if isRecorded && !event.IsOnDefaultBranch() {
			// The pull request's own job wrote this again while the merge was being recorded.
			if err := l.Store.DeleteEntry(ctx, event.ID); err != nil {
				return false, err
			}
			continue
		}
		if err := l.reconcileEvent(ctx, &event); err != nil {
			return false, err
		}
		switch {
		case event.IsOnDefaultBranch():
		case event.State == store.SideBranch:
			err = l.reconcileSideMerge(ctx, event)
		default:
			isDone, err = l.deleteEmptyMerge(ctx, event)
		}
		if err != nil {
			return false, err
		}
	}
	return isDone, nil
}

// deleteEmptyMerge deletes the rows of a pull request if the ledger has passed its merge and recorded no change, as
// when another pull request brought the same grants first. It returns false if the merge may still appear.
func (l *ledger) deleteEmptyMerge(ctx context.Context, event store.Event) (isDone bool, err error) {
	base, err := l.GitHub.FetchMergeBase(ctx, event.SHA, l.head.SHA)
	if err != nil {
		return false, err
	}
	if base != event.SHA {
		// A force push may have dropped the merge since.
		activity, err := l.GitHub.ListPushes(ctx, l.Repo.DefaultBranch)
		isPassed := func(p push) bool { return p.After == event.SHA && p.ID <= l.position.PushID }
		if !slices.ContainsFunc(activity, isPassed) {
			return time.Since(event.At) > maxLag, l.IgnoreRejection(err)
		}
	}
	return true, l.Store.DeleteEntry(ctx, event.ID)
}

// reconcileEvent applies a merged pull request's decisions to its rows, and updates event.
func (l *ledger) reconcileEvent(ctx context.Context, event *store.Event) error {
	decisions, err := l.Store.ListDecisions(ctx, l.Repo.ID, event.Number)
	if err != nil || len(decisions) == 0 {
		return err
	}
	// A decision that was made after the merge changes nothing that was recorded. It is only listed.
	if len(approval.FilterDecisionsUntil(decisions, event.MergedAt)) == event.Decisions {
		update := func(rows []store.LedgerRow) bool { return setOtherDecisions(rows, decisions) }
		return l.Store.UpdateEntry(ctx, *event, update)
	}

	pull, err := l.GitHub.FetchPullRequest(ctx, event.Number)
	if err != nil {
		return err
	}
	stored, err := l.Store.LoadReview(ctx, event.ReviewID)
	if err != nil {
		return err
	}
	entry := &store.Entry{Event: *event}
	approvals, err := l.attributeMerge(ctx, entry, &stored, pull, l.head.Policy.EffectivePolicy)
	if err != nil {
		return err
	}
	stored.Kind = store.ReviewKindCommit // the pull request's own reviews stay as they were published
	if _, err := l.Store.SaveReview(ctx, &stored); err != nil {
		return err
	}
	entry.ReviewID = stored.ID
	*event = entry.Event
	err = l.Store.UpdateEntry(ctx, *event, func(rows []store.LedgerRow) bool {
		approvals.applyToRows(rows)
		return true
	})
	if err != nil {
		return err
	}
	// Until this is stored, the event's count of decisions differs, so a retry repeats the update.
	return l.Store.CommitEntry(ctx, *event)
}
