package lazy

import (
	"sync"

	"github.com/sourcegraph/conc/panics"
)

// Future is a result that is computed at most once, possibly in the background, so that independent calls to
// GitHub overlap. Calling it waits for the result.
type Future[T any] func() (T, error)

// NewFuture returns a future that runs compute when it is first called or started. A panic is returned as its error.
func NewFuture[T any](compute func() (T, error)) Future[T] {
	return sync.OnceValues(func() (value T, err error) {
		if panicked := panics.Try(func() { value, err = compute() }); panicked != nil {
			err = panicked.AsError()
		}
		return value, err
	})
}

// Go returns a future that is already started.
func Go[T any](compute func() (T, error)) Future[T] {
	future := NewFuture(compute)
	future.Start()
	return future
}

// Start runs the computation in the background, unless it has already started.
func (f Future[T]) Start() {
	go f() //nolint:errcheck // the caller of f receives the error
}

// FutureMap is a Map of futures.
type FutureMap[K comparable, T any] struct {
	futures Map[K, Future[T]]
}

// Go returns the future for key. Only the first call for a key starts compute.
func (m *FutureMap[K, T]) Go(key K, compute func() (T, error)) Future[T] {
	return m.futures.Get(key, func() Future[T] { return Go(compute) })
}
