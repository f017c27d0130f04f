package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/riverqueue/river"
	"github.com/sourcegraph/conc/panics"

	"agentgate/internal/app/store"
)

// Execution is one attempt at a task.
type Execution struct {
	Origin
	Attempt int // from 1; postponements do not count
	Log     *slog.Logger
	// Quarantined is set after repeated crashes during this task. The handler should only report the failure.
	Quarantined bool
}

// PostponeError requests a retry at a given time, and does not count as a failed attempt.
type PostponeError interface {
	error
	RetryAt() time.Time
}

// IsPostponed reports whether err is a PostponeError.
func IsPostponed(err error) bool {
	_, ok := errors.AsType[PostponeError](err)
	return ok
}

// Postpone returns a PostponeError that requests a retry at retryAt.
func Postpone(retryAt time.Time, reason string) error {
	return postponedError{retryAt: retryAt, reason: reason}
}

type postponedError struct {
	retryAt time.Time
	reason  string
}

func (e postponedError) Error() string      { return e.reason }
func (e postponedError) RetryAt() time.Time { return e.retryAt }

type worker struct {
	river.WorkerDefaults[job]
	queue *Queue
}

// NextRetry doubles the delay, from a quarter of a second to ten minutes.
func (*worker) NextRetry(j *river.Job[job]) time.Time {
	delay := min(250*time.Millisecond<<min(j.Attempt-1, 16), 10*time.Minute)
	return time.Now().Add(delay + rand.N(delay/4)) //nolint:gosec // jitter
}

func (w *worker) Work(ctx context.Context, j *river.Job[job]) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if w.queue.store.IsShared() {
		// Stop if this replica loses the database, because the others will then take over its leases.
		stopWatching := context.AfterFunc(w.queue.session.Load().Context, cancel)
		defer stopWatching()
	}

	err := w.queue.runTask(ctx, j.Args.Task, j.Attempt)
	postponed, ok := errors.AsType[PostponeError](err)
	if !ok {
		return err
	}
	delay := max(time.Until(postponed.RetryAt()), 0)
	if _, contended := errors.AsType[contentionError](err); contended {
		// Each attempt costs two writes. Older jobs retry less often, so that hundreds of them do not overload the
		// database.
		delay += min(time.Since(j.CreatedAt)/8, 3*time.Second)
	}
	return river.JobSnooze(delay)
}

func (q *Queue) runTask(ctx context.Context, name string, attempt int) error {
	// An earlier job may have done the task, and then no lease is needed.
	if _, err := q.store.LoadTask(ctx, name); err != nil {
		return store.IgnoreNotFound(err)
	}
	return q.RunWithLease(ctx, name, func() error { return q.runLeasedTask(ctx, name, attempt) })
}

func (q *Queue) runLeasedTask(ctx context.Context, name string, attempt int) error {
	task, err := q.store.LoadTask(ctx, name)
	if err != nil {
		return store.IgnoreNotFound(err)
	}
	execution := Execution{
		Origin:  Origin{Installation: task.Installation, Delivery: task.Delivery, Background: task.Background},
		Attempt: attempt,
		Log:     q.log.With("task", name, "delivery", task.Delivery),
	}
	if task.Crashes.Count > 0 {
		err = q.runAfterCrash(ctx, task, execution)
	} else {
		err = q.callHandler(ctx, task, execution)
	}

	switch {
	case err == nil:
		return q.store.FinishTask(ctx, task)
	case IsPostponed(err):
		execution.Log.Debug("task postponed", "reason", err)
	case attempt >= MaxAttempts:
		execution.Log.Error("task dropped after its last attempt", "error", err)
		if err := q.store.FinishTask(ctx, task); err != nil {
			return err
		}
	default:
		execution.Log.Warn("task failed, and will be retried", "attempt", attempt, "error", err)
	}
	return err
}

// callHandler turns a panic into an error, and a deadlock into a postponement.
func (q *Queue) callHandler(ctx context.Context, task store.Task, execution Execution) (err error) {
	handle := q.handlers[task.Kind]
	if handle == nil {
		return fmt.Errorf("this release cannot run a task of kind %q", task.Kind)
	}
	if panicked := panics.Try(func() { err = handle(ctx, []byte(task.Args), execution) }); panicked != nil {
		return panicked.AsError()
	}
	if store.IsDeadlock(err) {
		return contentionError{resource: "a row lock"}
	}
	return err
}
