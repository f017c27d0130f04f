// Package inventory records which subjects each repository's default branch has now, with their grants, findings and
// evaluators. It replaces a repository's subjects when its configuration, its policy or the server's release changes.
package inventory

import (
	"context"
	"errors"

	"agentgate/internal/app/job"
	"agentgate/internal/app/task"
)

// format versions the stored subjects for builds that have no release number. Increment it when they change.
const format = "2"

// FormatIndexer returns the value of store.Repo.IndexedBy that a release writes.
func FormatIndexer(release string) string { return format + " " + release }

// ErrNotReady marks a Listener's error as a wait for GitHub. The task is retried, and the repository is not marked as
// failed.
var ErrNotReady = errors.New("not ready")

// Listener is called with the default branch's head after each update of the inventory, in the same job.
type Listener func(ctx context.Context, j *job.Job, head *State) error

// Register adds the handler of task.Branch to the queue.
func Register(env *job.Env, listener Listener) {
	job.Handle(env, func(ctx context.Context, j *job.Job, t task.Branch) error {
		if t.Name != "" {
			return followSideBranch(ctx, j, t.Name)
		}
		return followDefaultBranch(ctx, j, listener)
	})
}
