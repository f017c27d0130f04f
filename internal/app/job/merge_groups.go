package job

import (
	"context"
	"slices"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/app/task"
)

// maxGroupAge is longer than any merge group stays in a queue.
const maxGroupAge = 24 * time.Hour

// EnqueueMergeGroups queues each recent merge group of a repository whose newest review satisfies filter.
func (j *Job) EnqueueMergeGroups(
	ctx context.Context,
	tx *store.Store,
	repo int64,
	filter func(store.Review) bool,
) error {
	reviews, err := tx.ListGroupReviewsSince(ctx, repo, time.Now().Add(-maxGroupAge))
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, r := range slices.Backward(reviews) {
		isNewest := !seen[r.HeadSHA]
		seen[r.HeadSHA] = true
		if isNewest && filter(r) {
			if err := j.Enqueue(ctx, tx, NewMergeGroupTask(r)); err != nil {
				return err
			}
		}
	}
	return nil
}

// NewMergeGroupTask returns the task that repeats a merge group's review.
func NewMergeGroupTask(r store.Review) task.MergeGroup {
	return task.MergeGroup{Repo: r.Repo, Number: r.Number, HeadSHA: r.HeadSHA, BaseSHA: r.BaseSHA, BaseRef: r.BaseRef}
}
