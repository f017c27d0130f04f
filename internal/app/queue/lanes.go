package queue

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"agentgate/internal/app/store"
)

// The first few urgent tasks of a repository take the front lane. The rest of a burst takes the back one, so that it
// does not delay other repositories or installations. The lanes' names are stored with River's jobs.
const (
	frontLane      = "front"
	backLane       = "back"
	backgroundLane = "background"

	maxFrontTasksPerRepo         = 4
	maxFrontTasksPerInstallation = 12
	// backlogThreshold is the number of queued tasks above which an installation gets a lower priority in the back
	// lane.
	backlogThreshold = 256
)

// RepoTask is a task about one repository.
type RepoTask interface {
	Task
	RepoID() int64
}

// RankedTask is a background task with a lower priority. A higher rank, up to 3, runs later.
type RankedTask interface{ Rank() int }

func newLaneConfigs(isShared bool) map[string]river.QueueConfig {
	const minInterval = 20 * time.Millisecond
	backInterval, backgroundInterval := minInterval, minInterval // polling SQLite is a short local read
	if isShared {
		backInterval, backgroundInterval = 100*time.Millisecond, 200*time.Millisecond
	}
	return map[string]river.QueueConfig{
		frontLane:      {MaxWorkers: 96, FetchPollInterval: minInterval},
		backLane:       {MaxWorkers: 48, FetchPollInterval: backInterval},
		backgroundLane: {MaxWorkers: 8, FetchPollInterval: backgroundInterval},
	}
}

func chooseLane(ctx context.Context, tx *store.Store, task store.Task) (*river.InsertOpts, error) {
	if task.Background {
		return &river.InsertOpts{Queue: backgroundLane, Priority: 1}, nil
	}
	load, err := tx.CountFrontTasks(ctx, task)
	if err != nil {
		return nil, err
	}
	if load.Repo < maxFrontTasksPerRepo && load.Installation < maxFrontTasksPerInstallation {
		return &river.InsertOpts{Queue: frontLane, Priority: 1}, nil
	}
	backlog, err := tx.CountUrgentTasks(ctx, task.Installation, backlogThreshold)
	if err != nil {
		return nil, err
	}
	return &river.InsertOpts{Queue: backLane, Priority: 1 + backlog/backlogThreshold}, nil
}
