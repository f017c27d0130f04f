package queue

import (
	"context"
	"errors"
	"sync"
	"time"
)

// A replica cancels its tasks after fenceTimeout without a heartbeat. The others reclaim them only after
// replicaTimeout.
const (
	heartbeatInterval = 3 * time.Second
	fenceTimeout      = 12 * time.Second
	replicaTimeout    = 20 * time.Second
)

// A session lasts for as long as the replica's heartbeats reach the database.
type session struct {
	context.Context             //nolint:containedctx // it is the session's lifetime
	fence           *time.Timer // ends the session
}

// Start reclaims the jobs of dead replicas, and starts the workers.
func (q *Queue) Start(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx) // only Stop ends it
	q.startedAt = time.Now()
	if err := q.sendHeartbeat(ctx); err != nil {
		return err
	}
	if err := q.river.Start(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	var heartbeats sync.WaitGroup
	heartbeats.Go(func() { q.runHeartbeatLoop(ctx) })
	q.stopHeartbeats = func() {
		cancel()
		heartbeats.Wait()
	}
	return nil
}

func (q *Queue) runHeartbeatLoop(ctx context.Context) {
	ticks := time.Tick(heartbeatInterval)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if err := q.sendHeartbeat(ctx); err != nil && ctx.Err() == nil {
			q.log.Warn("cannot reach the database", "error", err)
		}
	}
}

func (q *Queue) sendHeartbeat(ctx context.Context) error {
	deadline := time.Now().Add(fenceTimeout)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	if err := q.store.RecordHeartbeat(ctx, q.river.ID()); err != nil {
		return err
	}
	isFirst := q.session.Load() == nil
	afterOutage := !q.extendSession(deadline) && !isFirst

	switch {
	case !q.store.IsShared() && isFirst:
		// A SQLite file has one server, so any other replica is an earlier run of this one.
		return q.store.ReclaimOrphanedJobs(ctx, q.river.ID(), time.Now().Add(time.Hour))
	case q.store.IsShared() && !afterOutage:
		// Right after an outage of the database, every replica looks dead.
		return q.store.ReclaimOrphanedJobs(ctx, q.river.ID(), time.Now().Add(-replicaTimeout))
	}
	return nil
}

// extendSession moves the session's deadline to until. It returns false if it had to start a new session.
func (q *Queue) extendSession(until time.Time) bool {
	if current := q.session.Load(); current != nil && current.fence.Stop() {
		current.fence.Reset(time.Until(until))
		return true
	}
	ctx, end := context.WithCancel(context.Background())
	q.session.Store(&session{Context: ctx, fence: time.AfterFunc(time.Until(until), end)})
	return false
}

// IsHealthy reports whether the queue is running and can write to the database.
func (q *Queue) IsHealthy() bool {
	current := q.session.Load()
	return current != nil && current.Err() == nil
}

// Stop lets running tasks finish until ctx ends, and then cancels them. They run again later.
func (q *Queue) Stop(ctx context.Context) error {
	if q.stopHeartbeats == nil {
		return nil
	}
	defer q.stopHeartbeats()
	err := q.river.Stop(ctx)
	if !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, context.Canceled) {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	return q.river.StopAndCancel(ctx)
}
