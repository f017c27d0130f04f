package reconcile

import (
	"context"
	"fmt"
	"slices"
	"time"

	"agentgate/internal/app/job"
	"agentgate/internal/app/queue"
	"agentgate/internal/app/store"
	"agentgate/internal/app/task"
	"agentgate/internal/github"
	"agentgate/internal/xslices"
)

const (
	// idleReposPerSync is the number of inactive repositories that each sync reconciles, in rotation.
	idleReposPerSync = 25
	// approvedPullsPerSync and pendingPullsPerSync bound the pull requests whose comments a sync reads. With a sweep
	// every five minutes, that is 720 calls an hour, of an installation's 5,000 or more.
	approvedPullsPerSync = 50
	pendingPullsPerSync  = 10
	// reposPerTransaction keeps transactions short, so that webhooks do not wait for them.
	reposPerTransaction = 20
)

// syncInstallation makes an installation and its repositories match GitHub's, and queues the work that they need.
func (r *reconciler) syncInstallation(ctx context.Context, t task.SyncInstallation, execution queue.Execution) error {
	started := time.Now()
	info, err := r.App.FetchInstallation(ctx, t.Installation)
	if github.IsNotFound(err) {
		return r.Store.RemoveInstallation(ctx, t.Installation, started)
	}
	if err != nil {
		return err
	}
	suspended := !info.SuspendedAt.IsZero()
	if err := r.Store.SaveInstallation(ctx, t.Installation, info.Account.Login, suspended); err != nil {
		return err
	}
	if suspended {
		return nil
	}
	if execution.Background {
		ctx = github.WithBackgroundPriority(ctx)
	}
	listed, err := r.App.GetInstallation(t.Installation).ListRepositories(ctx)
	if err != nil {
		return job.ApplyRetryPolicy(execution, err)
	}
	origin := queue.Origin{Installation: t.Installation, Delivery: execution.Delivery, Background: true}
	if err := r.syncRepos(ctx, origin, listed, started); err != nil {
		return err
	}
	return r.enqueueDecisionRecovery(ctx, origin)
}

// enqueueDecisionRecovery queues the next pull requests of the rotation. It does not depend on a sign of activity,
// because GitHub's list of repositories shows none for a comment or a dismissed review.
func (r *reconciler) enqueueDecisionRecovery(ctx context.Context, origin queue.Origin) error {
	return r.Store.InTx(ctx, func(tx *store.Store) error {
		pulls, err := tx.ClaimPullsToReconcile(ctx, origin.Installation, approvedPullsPerSync, pendingPullsPerSync)
		if err != nil {
			return err
		}
		tasks := xslices.Map(pulls, func(pull store.Pull) queue.Task {
			return task.ReconcileDecisions{Repo: pull.Repo, Number: pull.Number}
		})
		return r.Queue.Enqueue(ctx, tx, origin, tasks...)
	})
}

func (r *reconciler) syncRepos(
	ctx context.Context,
	origin queue.Origin,
	listed []github.Repository,
	listedAt time.Time,
) error {
	rows, err := r.Store.ListRepos(ctx, origin.Installation)
	if err != nil {
		return err
	}
	unlisted := map[int64]store.Repo{}
	due := map[int64]bool{}
	for i, row := range rows {
		unlisted[row.ID] = row
		due[row.ID] = i < idleReposPerSync
	}
	for batch := range slices.Chunk(listed, reposPerTransaction) {
		err := r.Store.InTx(ctx, func(tx *store.Store) error {
			for _, repo := range batch {
				tasks, err := r.syncRepo(ctx, tx, origin.Installation, repo, unlisted[repo.ID], due[repo.ID])
				if err != nil {
					return err
				}
				if err := r.Queue.Enqueue(ctx, tx, origin, tasks...); err != nil {
					return err
				}
				delete(unlisted, repo.ID)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, row := range unlisted {
		if !row.AddedAt.Before(listedAt) {
			continue // an event added it after GitHub made the list
		}
		if err := r.Store.RemoveRepo(ctx, origin.Installation, row.ID, listedAt); err != nil {
			return err
		}
	}
	return nil
}

// syncRepo stores a repository as GitHub lists it, and returns the tasks that it needs. row is zero for a new one.
func (r *reconciler) syncRepo(
	ctx context.Context,
	tx *store.Store,
	installation int64,
	repo github.Repository,
	row store.Repo,
	due bool,
) ([]queue.Task, error) {
	activity := fmt.Sprint(string(repo.PushedAt), repo.OpenIssues, repo.DefaultBranch)
	active := activity != row.Activity || row.IndexedAt.IsZero()
	if active || row.Name != repo.Name || row.Owner != repo.Owner.Login {
		if err := tx.SaveRepo(ctx, job.NewRepoRow(installation, repo)); err != nil {
			return nil, err
		}
		if err := tx.SetListed(ctx, repo.ID, activity); err != nil {
			return nil, err
		}
	}
	var tasks []queue.Task
	if active || row.IndexedBy != r.Indexer {
		pulls, err := tx.ListOpenPulls(ctx, repo.ID)
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, task.Branch{Repo: repo.ID})
		queued := map[string]bool{"": true, repo.DefaultBranch: true}
		for _, pull := range pulls {
			if !queued[pull.BaseRef] {
				queued[pull.BaseRef] = true
				tasks = append(tasks, task.Branch{Repo: repo.ID, Name: pull.BaseRef})
			}
		}
	}
	if (active || due) && !row.IndexedAt.IsZero() && !repo.Archived {
		tasks = append(tasks, task.ReconcileRepo{Repo: repo.ID})
	}
	return tasks, nil
}
