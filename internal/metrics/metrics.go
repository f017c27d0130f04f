// Package metrics defines the service's Prometheus metrics.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Metrics holds one server's metrics.
type Metrics struct {
	Webhooks      *prometheus.CounterVec // by status code
	Reviews       *prometheus.CounterVec // by verdict
	ReviewSeconds prometheus.Histogram
	GitHubCalls   *prometheus.CounterVec // by method and status code
	RateLimit     *prometheus.GaugeVec   // by installation and resource

	registry *prometheus.Registry
}

// New returns metrics on a registry of their own.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	return &Metrics{
		registry:    registry,
		Webhooks:    counter("agentgate_webhooks_total", "Webhook deliveries answered.", "code"),
		Reviews:     counter("agentgate_reviews_total", "Reviews published.", "verdict"),
		GitHubCalls: counter("agentgate_github_calls_total", "Calls to GitHub; code 0 is no reply.", "method", "code"),
		ReviewSeconds: with.NewHistogram(prometheus.HistogramOpts{
			Name:    "agentgate_review_seconds",
			Help:    "Time from starting a review to its finished check.",
			Buckets: prometheus.ExponentialBuckets(0.05, 2, 12),
		}),
		RateLimit: with.NewGaugeVec(prometheus.GaugeOpts{
			Name: "agentgate_github_rate_limit_remaining",
			Help: "Calls left in the hour, as GitHub last said.",
		}, []string{"installation", "resource"}),
	}
}

// RegisterGauge registers a gauge whose value is read at each scrape.
func (m *Metrics) RegisterGauge(name, help string, read func() float64) {
	m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, read))
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}
