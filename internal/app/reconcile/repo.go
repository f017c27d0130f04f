package reconcile

import (
	"cmp"
	"context"
	"slices"

	"agentgate/internal/app/inventory"
	"agentgate/internal/app/job"
	"agentgate/internal/app/queue"
	"agentgate/internal/app/store"
	"agentgate/internal/app/task"
	"agentgate/internal/github"
	"agentgate/internal/xslices"
)

// reconcileRepo queues the open pull requests that have no check, and those whose close event was lost. It also records
// whether the check is required.
func reconcileRepo(ctx context.Context, j *job.Job, _ task.ReconcileRepo) error {
	rows, err := j.Store.ListOpenPulls(ctx, j.Repo.ID)
	if err != nil {
		return err
	}
	open, err := j.GitHub.ListOpenPulls(ctx)
	if err != nil {
		return err
	}
	requirement, err := inventory.FetchRequirement(ctx, j)
	if err != nil {
		return err
	}
	unlisted := xslices.IndexBy(rows, func(row store.Pull) int { return row.Number })
	slices.SortFunc(open, func(a, b github.Pull) int { return cmp.Compare(a.Number, b.Number) }) // the lock order
	return j.Store.InTx(ctx, func(tx *store.Store) error {
		if err := tx.SetReconciled(ctx, j.Repo.ID, requirement); err != nil {
			return err
		}
		for _, pull := range open {
			if err := reconcilePull(ctx, j, tx, pull, unlisted[pull.Number]); err != nil {
				return err
			}
			delete(unlisted, pull.Number)
		}
		for number := range unlisted {
			if err := j.Enqueue(ctx, tx, task.Pull{Repo: j.Repo.ID, Number: number}); err != nil {
				return err
			}
		}
		return nil
	})
}

// reconcilePull queues a review unless the pull request has its check. row is zero for one that is new to us.
func reconcilePull(ctx context.Context, j *job.Job, tx *store.Store, pull github.Pull, row store.Pull) error {
	run, err := tx.LoadCheckRun(ctx, j.Repo.ID, pull.Head.SHA)
	if store.IgnoreNotFound(err) != nil {
		return err
	}
	sameHead := row.HeadSHA == pull.Head.SHA
	if run.Done && row.ReviewID != "" && sameHead && row.BaseRef == pull.Base.Ref {
		return nil
	}
	// A pull request that was open before the installation gets a check, but no comment until its next event.
	dormant := j.Repo.ReconciledAt.IsZero() || row.Dormant && sameHead
	err = tx.EnsurePull(ctx, store.Pull{
		Repo:    j.Repo.ID,
		Number:  pull.Number,
		Author:  pull.User.Login,
		HeadSHA: pull.Head.SHA,
		BaseRef: pull.Base.Ref,
		Dormant: dormant,
	})
	if err != nil {
		return err
	}
	origin := queue.Origin{Installation: j.Installation, Delivery: j.Delivery, Background: dormant}
	return j.Queue.Enqueue(ctx, tx, origin, task.Pull{Repo: j.Repo.ID, Number: pull.Number})
}
