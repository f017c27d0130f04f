package audit

import (
	"cmp"
	"context"
	"slices"
	"time"

	"agentgate/internal/app/inventory"
	"agentgate/internal/xslices"

	"agentgate/internal/app/job"
	"agentgate/internal/app/store"
	"agentgate/internal/app/task"
	"agentgate/internal/github"
	"agentgate/internal/provider"
)

// The limits of the backfill.
const (
	historyDays    = 90
	historyCommits = 10
)

// backfillLedger records a repository's recent commits, and then the remaining grants as a baseline.
func backfillLedger(ctx context.Context, j *job.Job, t task.History) error {
	if !j.Repo.Ledger.At.IsZero() {
		return j.EnqueueBackground(ctx, j.Store, task.Branch{Repo: j.Repo.ID}) // a push arrived during the backfill
	}
	p, err := j.LoadCachedPolicy(ctx)
	if err := cmp.Or(err, p.TransientErr); err != nil {
		return err
	}
	snapshot, err := j.NewReader().LoadSnapshot(ctx, p.EffectivePolicy, t.SHA)
	if isUnreadable(err) {
		// The next task.Branch restarts the backfill, from its tip.
		return j.Store.SetLedgerPosition(ctx, j.Repo.ID, store.LedgerPosition{})
	}
	if err != nil {
		return err
	}
	l, err := newLedger(ctx, j, &inventory.State{SHA: t.SHA, Policy: p, Snapshot: snapshot})
	if err != nil {
		return err
	}
	isRestarted, err := l.restartAtFirstPush(ctx)
	if err != nil {
		return err
	}
	if isRestarted {
		return j.EnqueueBackground(ctx, j.Store, task.Branch{Repo: j.Repo.ID})
	}
	if err := l.recordRecentCommits(ctx); err != nil {
		return err
	}
	if err := l.reconcileGrants(
		ctx,
		l.head,
		store.Event{State: store.Baseline, SHA: t.SHA, At: j.Repo.AddedAt},
	); err != nil {
		return err
	}
	return l.finishBackfill(ctx)
}

// restartAtFirstPush moves the ledger to before the default branch's first commit, if the App received the push that
// created the branch. Everything on the branch then arrived while the App was installed, so nothing is backfilled. The
// event may come after the backfill, whose entries are then deleted.
func (l *ledger) restartAtFirstPush(ctx context.Context) (isRestarted bool, err error) {
	hasOnlyBackfill := l.last.Backfilled && l.last.Branch == l.Repo.DefaultBranch
	if !l.position.At.IsZero() && !hasOnlyBackfill {
		return false, nil
	}
	creation, err := l.Store.LoadBranchCreation(ctx, l.Repo.ID, l.Repo.DefaultBranch)
	if err != nil || creation.SHA == "" {
		return false, err
	}
	events, err := l.Store.ListLatestEvents(ctx, l.Repo.ID, int(l.last.Seq))
	if err != nil || slices.ContainsFunc(events, func(event store.Event) bool { return !event.Backfilled }) {
		return false, err
	}
	l.last = store.Event{}
	l.position = store.LedgerPosition{At: creation.At.Add(-maxLag)} // the event may be later than GitHub's record
	return true, l.Store.InTx(ctx, func(tx *store.Store) error {
		if err := tx.SetLedgerPosition(ctx, l.Repo.ID, l.position); err != nil {
			return err
		}
		for _, event := range events {
			if err := tx.DeleteEntry(ctx, event.ID); err != nil {
				return err
			}
		}
		return nil
	})
}

// finishBackfill stores the position from which task.Branch continues.
func (l *ledger) finishBackfill(ctx context.Context) error {
	merges, err := l.Store.ListUnreconciledMerges(ctx, l.Repo.ID)
	if err != nil {
		return err
	}
	return l.Store.InTx(ctx, func(tx *store.Store) error {
		if l.Repo.IndexedSHA != l.head.SHA || len(merges) > 0 {
			if err := l.EnqueueBackground(ctx, tx, task.Branch{Repo: l.Repo.ID}); err != nil {
				return err
			}
		}
		return l.savePositionAtHead(ctx, tx, l.Repo.AddedAt)
	})
}

func (l *ledger) recordRecentCommits(ctx context.Context) error {
	commits, err := l.listRecentCommits(ctx)
	if err != nil {
		return err
	}
	// An earlier attempt may have recorded some of the commits.
	commits = commits[slices.IndexFunc(commits, func(c github.Commit) bool { return c.SHA == l.last.SHA })+1:]
	if l.last.State == store.Baseline {
		return nil
	}
	steps := make([]step, len(commits))
	for i, commit := range commits {
		steps[i].Commit = commit
	}
	if err := l.addPushEvents(ctx, steps); err != nil {
		return err
	}
	var pending *branchUpdate
	for _, s := range steps {
		next, err := l.loadPastUpdate(ctx, s)
		if isUnreadable(err) {
			continue
		}
		if err != nil {
			return err
		}
		pending, err = l.extendUpdate(ctx, pending, next)
		if err != nil {
			return err
		}
	}
	return l.recordUpdate(ctx, pending)
}

// listRecentCommits returns the latest commits that modify the configuration, oldest first.
func (l *ledger) listRecentCommits(ctx context.Context) ([]github.Commit, error) {
	since := time.Now().AddDate(0, 0, -historyDays)
	var commits []github.Commit
	for _, directory := range listConfigDirectories(l.head.Snapshot) {
		if len(commits) >= historyCommits {
			break
		}
		more, err := l.GitHub.ListCommits(ctx, l.head.SHA, directory, since, historyCommits-len(commits))
		if err != nil {
			return nil, err
		}
		for _, commit := range more {
			if !slices.ContainsFunc(commits, func(existing github.Commit) bool { return existing.SHA == commit.SHA }) {
				commits = append(commits, commit)
			}
		}
	}
	slices.Reverse(commits)
	slices.SortStableFunc(commits, func(a, b github.Commit) int {
		return a.Detail.Committer.Date.Compare(b.Detail.Committer.Date)
	})
	return commits, nil
}

// listConfigDirectories returns the first few directories that hold Claude Code's configuration. Each costs a call.
func listConfigDirectories(snapshot *provider.Snapshot) []string {
	directories := xslices.FlatMap(snapshot.Projects, provider.Project.ListDirectories)
	return directories[:min(len(directories), historyCommits)]
}

func (l *ledger) loadPastUpdate(ctx context.Context, s step) (branchUpdate, error) {
	parent := ""
	if len(s.Parents) > 0 {
		parent = s.Parents[0].SHA
	}
	before, err := l.readCommit(ctx, parent)
	if err != nil {
		return branchUpdate{}, err
	}
	after, err := l.readCommit(ctx, s.SHA)
	if err != nil {
		return branchUpdate{}, err
	}
	pull, err := l.pulls.findByCommit(ctx, s.SHA)
	if err != nil {
		return branchUpdate{}, err
	}
	update := branchUpdate{before: before, after: after, step: s, pull: pull, beforeInstall: s.push.At.IsZero()}
	if update.isMerge() {
		// A pull request can be merged after the App was installed and before its repository was indexed.
		checked, err := l.Store.LoadLastCompleteReview(ctx, l.Repo.ID, pull.Number)
		update.beforeInstall = checked.ID == "" && !pull.MergedAt.After(l.Repo.AddedAt)
		return update, err
	}
	return update, nil
}
