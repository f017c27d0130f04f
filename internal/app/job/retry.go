package job

import (
	"context"
	"errors"
	"time"

	"agentgate/internal/app/queue"
	"agentgate/internal/app/store"
	"agentgate/internal/app/task"
	"agentgate/internal/github"
	"agentgate/internal/pullrequest"
)

const (
	// SilentAttempts is the attempt at which a job first reports a failure to users, about 10 s after the first one.
	SilentAttempts = 6
	// optionalCallAttempts is the attempt at which a job stops retrying a 403 on an optional call, after about a
	// minute.
	optionalCallAttempts = 9
	// outageRetryDelay is the retry interval of a task that has used its attempts during an outage of GitHub.
	outageRetryDelay = 30 * time.Minute
	// suspendedRetryDelay is the retry interval of a task whose installation is suspended.
	suspendedRetryDelay = time.Minute
)

// handleMissingRepo postpones a task while its installation is suspended, because the task may be the only record of a
// revoke. It drops the task if the repository or the installation was removed.
func (e *Env) handleMissingRepo(ctx context.Context, repoID int64, loadErr error) error {
	if !errors.Is(loadErr, store.ErrNotFound) {
		return loadErr
	}
	suspended, err := e.Store.IsRepoSuspended(ctx, repoID)
	if err != nil || !suspended {
		return err
	}
	return queue.Postpone(time.Now().Add(suspendedRetryDelay), "the installation is suspended")
}

// handleError returns the error to pass to the queue for a job's result: nil ends the task.
//
// GitHub answers 403 or 404 for a repository that was deleted or left the installation, and no event reports a
// deletion. So a persistent rejection queues a sync, and ends the task once the repository is known to be removed.
func (j *Job) handleError(ctx context.Context, jobErr error) error {
	if !github.IsRejected(jobErr) || j.Attempt < SilentAttempts {
		return ApplyRetryPolicy(j.Execution, jobErr)
	}
	removed, err := j.Store.IsRepoRemoved(ctx, j.Repo.ID)
	if err != nil || removed {
		return err
	}
	if j.Attempt == SilentAttempts {
		if err := j.EnqueueBackground(
			ctx,
			j.Store,
			task.SyncInstallation{Installation: j.Repo.Installation},
		); err != nil {
			return err
		}
	}
	return ApplyRetryPolicy(j.Execution, jobErr)
}

// ApplyRetryPolicy drops a task after SilentAttempts attempts with a permanent error other than 404, which replication
// lag can cause for minutes. It never lets the queue drop a task because of a temporary error.
func ApplyRetryPolicy(execution queue.Execution, err error) error {
	switch {
	case github.IsPermanent(err) && !github.IsNotFound(err) && execution.Attempt >= SilentAttempts:
		execution.Log.Warn("task dropped after a permanent error from GitHub", "error", err)
		return nil
	case github.IsTemporary(err) && execution.Attempt >= queue.MaxAttempts:
		execution.Log.Warn("task postponed after repeated errors from GitHub", "error", err)
		return queue.Postpone(time.Now().Add(outageRetryDelay), err.Error())
	}
	return err
}

// IgnoreRejection logs and drops GitHub's rejection of an optional call. It returns a temporary 403 until attempt
// optionalCallAttempts, so that the job is retried.
func (j *Job) IgnoreRejection(err error) error {
	if github.IsTemporary(err) && j.Attempt < optionalCallAttempts {
		return err
	}
	return pullrequest.IgnoreRejection(j.Log, err)
}
