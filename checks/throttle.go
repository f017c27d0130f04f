package checks

import (
	"context"
	"fmt"
	"time"

	"agentgate/internal/app/job"
	"agentgate/internal/app/store"
	"agentgate/internal/app/task"
	"agentgate/internal/command"
)

// Anyone can comment on a public repository, and each command costs a few calls to GitHub, so commands are limited.
const (
	commandWindow = 10 * time.Minute
	// maxOwnCommands is the limit for one user on one pull request.
	maxOwnCommands = 10
	// maxUnacceptedCommands is the limit for a repository. Above it, a user with no accepted command there needs write
	// access.
	maxUnacceptedCommands = 30
)

// admitCommand applies the limits to a command. It returns Admitted, FirstOverflow or Dropped.
func admitCommand(ctx context.Context, j *job.Job, t task.Command) (store.Admission, error) {
	windowStart := time.Now().Add(-commandWindow)
	decide := func(load store.CommandLoad) store.Admission { return decideAdmission(t.Verb, load) }
	admission, err := j.Store.AdmitCommand(ctx, newCommandRow(t), windowStart, decide)
	if err != nil || admission != store.WritersOnly {
		return admission, err
	}

	// Above the repository's limit, each user's permission is fetched only once in a window.
	admission = store.Dropped
	err = j.Queue.RunWithLease(ctx, fmt.Sprint("commands ", j.Repo.ID, " ", t.Login), func() error {
		blocked, err := j.Store.WasBlocked(ctx, j.Repo.ID, t.Login, windowStart)
		if err != nil || blocked {
			return err
		}
		permission, err := j.GitHub.FetchPermission(ctx, t.Login)
		if err != nil {
			return err
		}
		if !permission.CanWrite() {
			return j.Store.BlockCommand(ctx, newCommandRow(t))
		}
		admission = store.Admitted
		return nil
	})
	return admission, err
}

func decideAdmission(verb string, load store.CommandLoad) store.Admission {
	isKnown := load.Accepted > 0
	isOverRepoLimit := !isKnown && load.Unaccepted >= maxUnacceptedCommands
	limit := maxOwnCommands
	if verb == command.Revoke && isKnown {
		limit *= 2 // a user at the limit can still revoke
	}
	switch {
	case load.Own < limit && isOverRepoLimit:
		return store.WritersOnly
	case load.Own < limit:
		return store.Admitted
	case load.Own == maxOwnCommands && !isOverRepoLimit:
		return store.FirstOverflow
	}
	return store.Dropped
}
