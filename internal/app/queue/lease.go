package queue

import (
	"context"
	"strconv"
	"time"
)

// contentionError postpones a task that needs a lease, a row lock or an isolation slot held by another task.
type contentionError struct{ resource string }

func (e contentionError) Error() string    { return e.resource + " is held by another task" }
func (contentionError) RetryAt() time.Time { return time.Now().Add(100 * time.Millisecond) }

// RunWithLease calls do while it holds the named lease across replicas. It returns a PostponeError if another task
// holds it.
func (q *Queue) RunWithLease(ctx context.Context, name string, do func() error) error {
	if _, held := q.leases.LoadOrStore(name, true); held {
		return contentionError{resource: "lease " + strconv.Quote(name)}
	}
	defer q.leases.Delete(name)
	if !q.store.IsShared() {
		return do()
	}

	granted, err := q.store.AcquireLease(ctx, name, q.river.ID(), time.Now().Add(taskTimeout))
	if err != nil {
		return err
	}
	if !granted {
		return contentionError{resource: "lease " + strconv.Quote(name)}
	}
	defer q.releaseLease(ctx, name)
	return do()
}

func (q *Queue) releaseLease(ctx context.Context, name string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if err := q.store.ReleaseLease(ctx, name, q.river.ID()); err != nil {
		q.log.Warn("cannot release a lease, so it will expire", "lease", name, "error", err)
	}
}
