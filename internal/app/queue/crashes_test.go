package queue

import (
	"testing"
)

func newIsolation() *isolation { return &isolation{semaphore: make(chan struct{}, maxIsolatedTasks)} }

func TestIsolationLimitsSharedTasks(t *testing.T) {
	i := newIsolation()
	var release func()
	for range maxIsolatedTasks {
		var err error
		if release, err = i.acquire(false); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := i.acquire(false); !IsPostponed(err) {
		t.Errorf("task %d got %v, expected to be postponed", maxIsolatedTasks+1, err)
	}
	release()
	if _, err := i.acquire(false); err != nil {
		t.Errorf("a released slot is not available: %v", err)
	}
}

func TestIsolationExcludesOthersOnlyWhenAlone(t *testing.T) {
	for _, alone := range []bool{false, true} {
		i := newIsolation()
		release, err := i.acquire(alone)
		if err != nil {
			t.Fatal(err)
		}
		if isShared := i.lock.TryRLock(); isShared == alone {
			t.Errorf("alone is %t, and another task can run: %t", alone, isShared)
		}
		release()
	}
}
