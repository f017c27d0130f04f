package server

import (
	"cmp"
	"context"
	"io"
	"math"
	"net/http"
	"time"

	"agentgate/internal/app/store"
)

// probeTimeout bounds the queries behind /readyz and /metrics.
const probeTimeout = 2 * time.Second

func (s *Server) newHealthMux() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if !s.isReady(r.Context()) {
			http.Error(w, "the database is not writable", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	return mux
}

func (s *Server) isReady(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	// SQLite serves reads while another process holds its write lock, so the probe takes that lock. It runs in a
	// goroutine, because SQLite's busy timeout outlasts ctx.
	result := make(chan error, 1)
	go func() {
		result <- s.Store.InUrgentTx(ctx, func(tx *store.Store) error {
			_, err := tx.LoadCheckpoint(ctx, sweepCheckpoint)
			return err
		})
	}()
	select {
	case <-ctx.Done():
		return false
	case err := <-result:
		if err != nil {
			return false
		}
	}
	// A server that awaits setup is ready. Otherwise a load balancer would keep people from the setup page.
	return !s.configured.Load() || s.queue.IsHealthy()
}

func (s *Server) newMetricsHandler() http.Handler {
	s.addQueueGauge("agentgate_queue_tasks", "Reviews and commands that are queued or running.",
		func(state store.QueueState) int { return state.Urgent })
	s.addQueueGauge("agentgate_queue_background_tasks", "Indexing and sweep tasks that are queued or running.",
		func(state store.QueueState) int { return state.Background })
	s.addQueueGauge("agentgate_queue_oldest_seconds", "Age of the oldest queued review or command.",
		func(state store.QueueState) int { return int(time.Since(cmp.Or(state.Oldest, time.Now())).Seconds()) })
	s.addGauge("agentgate_queue_set_aside_tasks", "Tasks quarantined for crashes in the last hour.",
		func(ctx context.Context) (int, error) {
			return s.Store.CountQuarantinedTasks(ctx, time.Now().Add(-time.Hour))
		})
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", s.metrics.Handler())
	return mux
}

func (s *Server) addQueueGauge(name, help string, getValue func(store.QueueState) int) {
	s.addGauge(name, help, func(ctx context.Context) (int, error) {
		state, err := s.Store.LoadQueueState(ctx)
		return getValue(state), err
	})
}

// addGauge registers a gauge that queries the database at each scrape. Its value is NaN if the query fails.
func (s *Server) addGauge(name, help string, query func(context.Context) (int, error)) {
	s.metrics.RegisterGauge(name, help, func() float64 {
		ctx, cancel := context.WithTimeout(s.lifetime, probeTimeout)
		defer cancel()
		value, err := query(ctx)
		if err != nil {
			return math.NaN()
		}
		return float64(value)
	})
}
