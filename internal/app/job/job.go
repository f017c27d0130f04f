// Package job holds what the App's jobs share: their clients, repository, policy and retry rules.
//
// An event only triggers a job. Each job reads the current state from GitHub and reconciles the stored state with it,
// so duplicate, late and reordered events are harmless.
package job

import (
	"context"
	"fmt"
	"sync"
	"time"

	"agentgate/internal/app/queue"
	"agentgate/internal/app/store"
	"agentgate/internal/github"
	"agentgate/internal/lazy"
	"agentgate/internal/metrics"
	"agentgate/internal/policy"
	"agentgate/internal/pullrequest"
	"agentgate/internal/report"
	"agentgate/internal/tree"
)

// errQuarantined fails a quarantined job before it reads the files that may have crashed the process.
const errQuarantined = tree.LimitError(
	"the service crashed several times while reading this commit, so its review was " +
		"quarantined. Its configuration may exceed the service's memory",
)

// Env holds the dependencies of one App's jobs.
type Env struct {
	App     *github.App
	Store   *store.Store
	Queue   *queue.Queue
	Metrics *metrics.Metrics
	// DashboardURL is the dashboard's address, or "" if sign-in is not configured.
	DashboardURL string
	// AnnounceURL is the operator's webhook, or empty.
	AnnounceURL string
	// Indexer is the store.Repo.IndexedBy of a repository that this release indexed.
	Indexer string

	orgPolicyLocks lazy.Map[int64, *sync.Mutex] // by installation
	cachePools     lazy.Map[int64, *sync.Pool]  // by repository
}

// Job is one run of a task in one repository.
type Job struct {
	*Env
	queue.Execution
	Repo      store.Repo
	GitHub    *github.Repo
	StartedAt time.Time
}

// Handle sets the function that runs one kind of task.
func Handle[T queue.RepoTask](env *Env, run func(context.Context, *Job, T) error) {
	queue.Handle(env.Queue, func(ctx context.Context, t T, execution queue.Execution) error {
		repo, err := env.Store.LoadRepo(ctx, t.RepoID())
		if err != nil {
			return env.handleMissingRepo(ctx, t.RepoID(), err)
		}
		ctx, cancel := context.WithCancel(ctx) // cancels unused prefetches
		defer cancel()
		if execution.Background {
			ctx = github.WithBackgroundPriority(ctx)
		}
		execution.Installation = repo.Installation
		execution.Log = execution.Log.With("repo", repo.FullName())
		j := &Job{
			Env:       env,
			Execution: execution,
			Repo:      repo,
			GitHub:    env.App.GetInstallation(repo.Installation).NewRepo(repo.Owner, repo.Name),
			StartedAt: time.Now(),
		}
		if execution.Quarantined {
			j.GitHub = j.GitHub.WithoutTrees(errQuarantined)
		}
		return j.handleError(ctx, run(ctx, j, t))
	})
}

// Enqueue adds tasks with this job's priority, in db's transaction if it has one.
func (j *Job) Enqueue(ctx context.Context, db *store.Store, tasks ...queue.Task) error {
	return j.Queue.Enqueue(ctx, db, j.Origin, tasks...)
}

// EnqueueBackground adds tasks with background priority.
func (j *Job) EnqueueBackground(ctx context.Context, db *store.Store, tasks ...queue.Task) error {
	origin := j.Origin
	origin.Background = true
	return j.Queue.Enqueue(ctx, db, origin, tasks...)
}

// IsOrgRepository reports whether the repository is the one that holds the organisation's policy.
func (j *Job) IsOrgRepository() bool { return j.Repo.Name == policy.OrgRepository }

// NewReader returns a reader of the repository's commits, which caches its results.
func (j *Job) NewReader() *pullrequest.Reader {
	return pullrequest.NewReader(j.GitHub, j.IsOrgRepository(), pullrequest.NewCache())
}

// GetCachePool returns the idle *pullrequest.Cache values of the repository. They speed up a burst of reviews, such as
// those after a push to the base branch, and the garbage collector frees them afterwards.
func (j *Job) GetCachePool() *sync.Pool {
	return j.cachePools.Get(j.Repo.ID, func() *sync.Pool {
		return &sync.Pool{New: func() any { return pullrequest.NewCache() }}
	})
}

// FormatWebURL returns the address of one of the repository's pages on GitHub.
func (j *Job) FormatWebURL(format string, args ...any) string {
	return j.App.WebURL + "/" + report.EscapePath(j.Repo.FullName()) + fmt.Sprintf(format, args...)
}

// FormatDashboardURL returns the address of a page of the dashboard, or "" if there is no dashboard.
func (e *Env) FormatDashboardURL(format string, args ...any) string {
	if e.DashboardURL == "" {
		return ""
	}
	return e.DashboardURL + fmt.Sprintf(format, args...)
}

// NewRepoRow converts a repository of GitHub's API to its database row.
func NewRepoRow(installation int64, repo github.Repository) store.Repo {
	return store.Repo{
		ID:            repo.ID,
		Installation:  installation,
		Owner:         repo.Owner.Login,
		Name:          repo.Name,
		DefaultBranch: repo.DefaultBranch,
	}
}
