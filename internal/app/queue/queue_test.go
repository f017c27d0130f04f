package queue_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"agentgate/internal/app/queue"
	"agentgate/internal/app/store"
	"agentgate/internal/dev/rig"
	"agentgate/internal/dev/storetest"
)

type task struct {
	Name, Note string
	Repo       int64
}

func (task) Kind() string    { return "test" }
func (t task) Key() string   { return t.Name }
func (t task) RepoID() int64 { return t.Repo }

// A cluster is one queue on SQLite, or two replicas on PostgreSQL.
type cluster struct {
	t     *testing.T
	db    *store.Store
	queue *queue.Queue
}

func startCluster(t *testing.T, handle func(context.Context, task, queue.Execution) error) cluster {
	t.Helper()
	t.Parallel()
	db, err := store.Open(t.Context(), storetest.NewAddress(t))
	requireNoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	c := cluster{t: t, db: db}
	replicas := 1
	if db.IsShared() {
		replicas = 2
	}
	for range replicas {
		replica, err := queue.New(db, slog.New(slog.DiscardHandler))
		requireNoError(t, err)
		queue.Handle(replica, handle)
		requireNoError(t, replica.Start(t.Context()))
		t.Cleanup(func() { _ = replica.Stop(context.Background()) })
		c.queue = replica
	}
	return c
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (c cluster) enqueue(testTask task) {
	requireNoError(c.t, c.queue.Enqueue(c.t.Context(), c.db, queue.Origin{}, testTask))
}

// waitUntilIdle waits until no task is left.
func (c cluster) waitUntilIdle() {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	requireNoError(c.t, rig.WaitUntilIdle(ctx, c.db))
}

func TestABurstDuringARunCausesOneMoreWithTheNewestArguments(t *testing.T) {
	notes := make(chan string, 100)
	release := make(chan struct{})
	c := startCluster(t, func(_ context.Context, testTask task, _ queue.Execution) error {
		notes <- testTask.Note
		<-release
		return nil
	})
	c.enqueue(task{Name: "a", Note: "first"})
	<-notes
	for range 20 {
		c.enqueue(task{Name: "a", Note: "between"})
	}
	c.enqueue(task{Name: "a", Note: "last"})
	c.enqueue(task{Name: "b", Note: "other"})
	if actual := <-notes; actual != "other" {
		t.Errorf("%q ran beside the first", actual)
	}
	close(release)
	c.waitUntilIdle()
	if len(notes) != 1 || <-notes != "last" {
		t.Errorf("%d further runs", len(notes))
	}
}

type postponeError struct{ error }

func (postponeError) RetryAt() time.Time { return time.Now() }

func TestPanicIsRetriedAndPostponementIsNoAttempt(t *testing.T) {
	var runs, attempt atomic.Int64
	c := startCluster(t, func(_ context.Context, _ task, execution queue.Execution) error {
		attempt.Store(int64(execution.Attempt))
		switch runs.Add(1) {
		case 1:
			panic("once")
		case 2, 3:
			return postponeError{errors.New("not yet")}
		}
		return nil
	})
	c.enqueue(task{Name: "a"})
	c.waitUntilIdle()
	if runs.Load() != 4 || attempt.Load() != 2 {
		t.Errorf("%d runs, the last as attempt %d", runs.Load(), attempt.Load())
	}
}

func TestOneRepositoryDoesNotBlockAnother(t *testing.T) {
	const busyRepo, idleRepo = 1, 2
	idleRan := make(chan struct{})
	c := startCluster(t, func(ctx context.Context, testTask task, _ queue.Execution) error {
		if testTask.Repo == idleRepo {
			close(idleRan)
		}
		select {
		case <-idleRan:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	for i := range 120 { // more than two replicas have workers in the back lane
		c.enqueue(task{Name: fmt.Sprint(i), Repo: busyRepo})
	}
	c.enqueue(task{Name: "quiet", Repo: idleRepo})
	c.waitUntilIdle()
}

func TestATasksCrashesDecideHowItRuns(t *testing.T) {
	for _, test := range []struct {
		name          string
		before, after store.Crashes
		expected      string // how the handler is called, and the count that a crash would leave
	}{
		{name: "one crash", before: store.Crashes{Count: 1}, expected: "normally 2"},
		{name: "three crashes", before: store.Crashes{Count: 3}, expected: "normally 4"},
		{name: "fixed since", before: store.Crashes{Count: 3, QuarantineCount: 1}, expected: "normally 4"},
		{
			name:     "four crashes, for the second time",
			before:   store.Crashes{Count: 4, QuarantineCount: 1},
			expected: "quarantined 5",
			after:    store.Crashes{Count: 3, QuarantineCount: 2},
		},
		{name: "a crash while quarantined", before: store.Crashes{Count: 5}, after: store.Crashes{Count: 3, QuarantineCount: 1}},
	} {
		t.Run(test.name, func(t *testing.T) {
			var c cluster
			var actual atomic.Value
			actual.Store("")
			c = startCluster(t, func(ctx context.Context, _ task, execution queue.Execution) error {
				mode := "normally"
				if execution.Quarantined {
					mode = "quarantined"
				}
				row, err := c.db.LoadTask(ctx, "test a")
				actual.Store(fmt.Sprint(mode, " ", row.Crashes.Count))
				return err
			})
			requireNoError(t, c.db.SaveCrashes(t.Context(), "test a", test.before))
			c.enqueue(task{Name: "a"})
			c.waitUntilIdle()
			if actual.Load() != test.expected {
				t.Errorf("it ran %q, expected %q", actual.Load(), test.expected)
			}

			// A row with no job shows the record without running again.
			requireNoError(t, c.db.RequestTask(t.Context(), store.Task{Name: "test a"}))
			row, err := c.db.LoadTask(t.Context(), "test a")
			requireNoError(t, err)
			row.Crashes.At = time.Time{}
			if row.Crashes != test.after {
				t.Errorf("its record is %+v, expected %+v", row.Crashes, test.after)
			}
		})
	}
}

func TestTransactionsThatEnqueueInOppositeOrdersDoNotDeadlock(t *testing.T) {
	c := startCluster(t, func(context.Context, task, queue.Execution) error { return nil })
	var writers sync.WaitGroup
	for seed := range uint64(4) {
		writers.Go(func() {
			err := c.db.InTx(t.Context(), func(tx *store.Store) error {
				for _, index := range rand.New(rand.NewPCG(seed, 1)).Perm(30) {
					if err := c.queue.Enqueue(
						t.Context(),
						tx,
						queue.Origin{},
						task{Name: fmt.Sprint(index)},
					); err != nil {
						return err
					}
				}
				return nil
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	c.waitUntilIdle()
}

func TestADeadlockDoesNotCountAsAnAttempt(t *testing.T) {
	attempts := make(chan int, 2)
	c := startCluster(t, func(_ context.Context, _ task, execution queue.Execution) error {
		attempts <- execution.Attempt
		if len(attempts) == 1 {
			return fmt.Errorf("cannot save: %w", &pgconn.PgError{Code: "40P01"})
		}
		return nil
	})
	c.enqueue(task{Name: "a"})
	c.waitUntilIdle()
	if first, second := <-attempts, <-attempts; first != 1 || second != 1 {
		t.Errorf("got attempts %d and %d, expected 1 and 1", first, second)
	}
}
