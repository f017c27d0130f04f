package lazy

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func TestMapComputesEachKeyOnce(t *testing.T) {
	var squares Map[int, int]
	var callCount atomic.Int32
	var group sync.WaitGroup
	for i := range 100 {
		group.Go(func() {
			key := i % 10
			if actual := squares.Get(key, func() int { callCount.Add(1); return key * key }); actual != key*key {
				t.Errorf("Get(%d) = %d", key, actual)
			}
		})
	}
	group.Wait()
	if callCount.Load() != 10 {
		t.Errorf("%d computations for 10 keys", callCount.Load())
	}
}

func TestMapAllowsRecursionOnOtherKeys(t *testing.T) {
	var results Map[int, int]
	var fibonacci func(int) int
	fibonacci = func(n int) int {
		if n < 2 {
			return n
		}
		return results.Get(n, func() int { return fibonacci(n-1) + fibonacci(n-2) })
	}
	if actual := fibonacci(40); actual != 102334155 {
		t.Errorf("fibonacci(40) = %d", actual)
	}
}

func TestMapStoresNothingAfterPanic(t *testing.T) {
	var values Map[string, int]
	_, err := NewFuture(func() (int, error) { return values.Get("key", func() int { panic("failed") }), nil })()
	if err == nil || !strings.Contains(err.Error(), "failed") {
		t.Errorf("the panic was returned as %v", err)
	}
	if actual := values.Get("key", func() int { return 1 }); actual != 1 {
		t.Errorf("Get after a panic = %d", actual)
	}
}

func TestFutureMapStartsFirstComputationOnly(t *testing.T) {
	var futures FutureMap[string, int]
	started := make(chan struct{})
	futures.Go("key", func() (int, error) { close(started); return 1, nil })
	<-started
	if actual, err := futures.Go("key", func() (int, error) { return 2, nil })(); actual != 1 || err != nil {
		t.Errorf("second future = %d, %v", actual, err)
	}
}
