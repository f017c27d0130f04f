// Package queue runs durable tasks on River.
//
// Tasks are deduplicated by name. Enqueuing a queued task only replaces its arguments, and enqueuing a running one
// makes it run once more. Two executions of one name never overlap, on any replica.
package queue

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"

	"agentgate/internal/app/store"
)

// Task holds the arguments of a unit of work.
type Task interface {
	Kind() string
	// Key identifies the task among those of its kind.
	Key() string
}

// Origin identifies the installation and the delivery that caused a task.
type Origin struct {
	Installation int64
	Delivery     string
	Background   bool // it runs after reviews, and does not use the rate limit's reserve
}

const (
	// MaxAttempts is the number of failed attempts after which a task is dropped.
	MaxAttempts = 20
	taskTimeout = 5 * time.Minute
	// cleanupTimeout bounds what must still be written after a task was cancelled.
	cleanupTimeout = 5 * time.Second
)

// A handler runs a task from its stored arguments.
type handler func(ctx context.Context, args []byte, execution Execution) error

// Queue adds tasks, and runs them once it is started.
type Queue struct {
	store    *store.Store
	log      *slog.Logger
	river    *river.Client[*sql.Tx]
	handlers map[string]handler

	leases         sync.Map // the leases that this replica holds
	isolation      isolation
	session        atomic.Pointer[session]
	startedAt      time.Time
	stopHeartbeats func()
}

// job is River's record of a task. Each Enqueue inserts one, and redundant ones find no task.
type job struct {
	Task string `json:"task"`
}

func (job) Kind() string { return "task" }

// New returns a queue on the store.
func New(db *store.Store, log *slog.Logger) (*Queue, error) {
	q := &Queue{store: db, log: log, handlers: map[string]handler{}}
	q.isolation.semaphore = make(chan struct{}, maxIsolatedTasks)
	workers := river.NewWorkers()
	river.AddWorker(workers, &worker{queue: q})
	client, err := river.NewClient(db.Driver(), &river.Config{
		ID:                          rand.Text(),
		Workers:                     workers,
		Queues:                      newLaneConfigs(db.IsShared()),
		Logger:                      slog.New(warningFilter{log.Handler()}),
		PollOnly:                    true,
		FetchCooldown:               5 * time.Millisecond,
		MaxAttempts:                 MaxAttempts,
		JobTimeout:                  taskTimeout,
		RescueStuckJobsAfter:        taskTimeout + time.Minute,
		CompletedJobRetentionPeriod: time.Minute,
		DiscardedJobRetentionPeriod: 24 * time.Hour,
	})
	if err != nil {
		return nil, err
	}
	q.river = client
	return q, nil
}

// Handle sets the function that runs one kind of task.
func Handle[T Task](q *Queue, run func(context.Context, T, Execution) error) {
	var zero T
	q.handlers[zero.Kind()] = func(ctx context.Context, args []byte, execution Execution) error {
		var task T
		if err := json.Unmarshal(args, &task); err != nil {
			return err
		}
		return run(ctx, task, execution)
	}
}

// Enqueue stores tasks, in db's transaction if it has one.
func (q *Queue) Enqueue(ctx context.Context, db *store.Store, origin Origin, tasks ...Task) error {
	if len(tasks) == 0 {
		return nil
	}
	return db.InTx(ctx, func(tx *store.Store) error {
		for _, task := range tasks {
			// Deferred, so that all transactions lock the tasks' rows in one order.
			name := formatTaskName(task)
			tx.DeferWrite(name, func() error {
				if err := q.enqueueTask(ctx, tx, origin, task); err != nil {
					return fmt.Errorf("cannot queue %s: %w", name, err)
				}
				return nil
			})
		}
		return nil
	})
}

func formatTaskName(task Task) string { return task.Kind() + " " + task.Key() }

func (q *Queue) enqueueTask(ctx context.Context, tx *store.Store, origin Origin, task Task) error {
	args, err := json.Marshal(task)
	if err != nil {
		return err
	}
	row := store.Task{
		Name:         formatTaskName(task),
		Kind:         task.Kind(),
		Args:         string(args),
		Installation: origin.Installation,
		Background:   origin.Background,
		Delivery:     origin.Delivery,
	}
	if inRepo, ok := task.(RepoTask); ok {
		row.Repo = inRepo.RepoID()
	}
	options, err := chooseLane(ctx, tx, row)
	if err != nil {
		return err
	}
	if ranked, ok := task.(RankedTask); ok && row.Background {
		options.Priority += ranked.Rank()
	}
	row.Front = options.Queue == frontLane
	if err := tx.RequestTask(ctx, row); err != nil {
		return err
	}
	_, err = q.river.InsertTx(ctx, tx.Tx(), job{Task: row.Name}, options)
	return err
}

// RestoreJobs inserts a job for each stored task. A copy of the database has the tasks, but not River's jobs.
func (q *Queue) RestoreJobs(ctx context.Context) error {
	return q.store.InTx(ctx, func(tx *store.Store) error {
		rows, err := tx.ListTasks(ctx)
		if err != nil {
			return err
		}
		for _, row := range rows {
			options, err := chooseLane(ctx, tx, row)
			if err != nil {
				return err
			}
			if _, err := q.river.InsertTx(ctx, tx.Tx(), job{Task: row.Name}, options); err != nil {
				return err
			}
		}
		return nil
	})
}

// warningFilter keeps River's routine messages out of the log.
type warningFilter struct{ slog.Handler }

func (warningFilter) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}
