package queue

import (
	"context"
	"sync"
	"time"

	"agentgate/internal/app/store"
)

// A task can crash the process, for example by exhausting its memory. Each task that was running then gets a crash on
// its record. To find the cause, they next run in small groups, and finally alone.
const (
	isolateAfterCrashes    = 2
	maxIsolatedTasks       = 16
	runAloneAfterCrashes   = 3
	quarantineAfterCrashes = 4
	// isolationDelay lets other tasks finish after a restart, before an isolated task can crash the process again.
	isolationDelay = 3 * time.Second
	// The backoff of a quarantined task quadruples each time, so that pushes cannot keep the service down.
	initialBackoff = time.Minute
	maxBackoff     = time.Hour
)

// isolation limits the concurrency of tasks with repeated crashes.
type isolation struct {
	semaphore chan struct{} // counts running tasks, and those that occupy a worker while they wait for lock
	lock      sync.RWMutex
}

func (i *isolation) acquire(alone bool) (release func(), err error) {
	select {
	case i.semaphore <- struct{}{}:
	default:
		return nil, contentionError{resource: "every isolation slot"}
	}
	lock := i.lock.RLocker()
	if alone {
		lock = &i.lock
	}
	lock.Lock()
	return func() {
		lock.Unlock()
		<-i.semaphore
	}, nil
}

// runAfterCrash runs a task that has a crash on its record. It increments the count before the run and restores it
// afterwards, so the increment persists only if the process crashes.
func (q *Queue) runAfterCrash(ctx context.Context, task store.Task, execution Execution) error {
	record := task.Crashes
	if record.Count > quarantineAfterCrashes {
		execution.Log.Error("task dropped, because the process crashed during its quarantined run")
		return q.saveCrashes(ctx, task, recordQuarantine(record))
	}
	if record.Count >= isolateAfterCrashes {
		if at := q.getEarliestIsolatedRun(record); time.Now().Before(at) {
			return Postpone(at, "the task was running during a crash, and is delayed")
		}
		release, err := q.isolation.acquire(record.Count >= runAloneAfterCrashes)
		if err != nil {
			return err
		}
		defer release()
	}

	incremented := record
	incremented.Count++
	if err := q.saveCrashes(ctx, task, incremented); err != nil {
		return err
	}
	execution.Quarantined = record.Count == quarantineAfterCrashes
	runErr := q.callHandler(ctx, task, execution)
	switch {
	case runErr != nil: // it may have failed before the code that crashes, so the record is unchanged
	case execution.Quarantined:
		execution.Log.Error(
			"task quarantined, because the process crashed repeatedly while it ran",
			"crashes",
			record.Count,
		)
		record = recordQuarantine(record)
		if record.QuarantineCount == 1 {
			// The crashes may have had another cause, so the task is retried once.
			runErr = Postpone(q.getEarliestIsolatedRun(record), "the task is quarantined")
		}
	default:
		record = store.Crashes{}
	}
	if err := q.saveCrashes(ctx, task, record); err != nil {
		return err
	}
	return runErr
}

// recordQuarantine returns a record that allows one more normal run, because a push may fix the crash.
func recordQuarantine(record store.Crashes) store.Crashes {
	return store.Crashes{Count: quarantineAfterCrashes - 1, QuarantineCount: record.QuarantineCount + 1, At: time.Now()}
}

func (q *Queue) getEarliestIsolatedRun(record store.Crashes) time.Time {
	earliest := q.startedAt.Add(isolationDelay)
	if record.QuarantineCount == 0 || record.Count == quarantineAfterCrashes {
		return earliest
	}
	backoff := min(initialBackoff<<(2*min(record.QuarantineCount-1, 8)), maxBackoff)
	if afterBackoff := record.At.Add(backoff); afterBackoff.After(earliest) {
		return afterBackoff
	}
	return earliest
}

func (q *Queue) saveCrashes(ctx context.Context, task store.Task, record store.Crashes) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	return q.store.SaveCrashes(ctx, task.Name, record)
}
