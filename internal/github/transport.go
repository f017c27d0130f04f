package github

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"agentgate/internal/metrics"
)

const (
	callTimeout      = 20 * time.Second
	maxResponseBytes = 64 << 20
	// maxConcurrentCalls keeps one installation well under GitHub's limit of 100.
	maxConcurrentCalls = 48
	// maxSendAttempts is the number of attempts at an idempotent call before its error is returned.
	maxSendAttempts = 3
)

type contextKey int

const (
	backgroundKey contextKey = iota
	idempotentKey
	repoKey
)

// WithBackgroundPriority marks calls as ones that must not use the rate limit's reserve.
func WithBackgroundPriority(ctx context.Context) context.Context {
	return context.WithValue(ctx, backgroundKey, true)
}

// markIdempotent marks a write that is safe to send twice.
func markIdempotent(ctx context.Context) context.Context {
	return context.WithValue(ctx, idempotentKey, true)
}

func isIdempotent(req *http.Request) bool {
	return req.Method == http.MethodGet ||
		req.Context().Value(idempotentKey) != nil ||
		strings.HasSuffix(req.URL.Path, "/access_tokens")
}

// transport sends one identity's calls. It buffers each response, retries idempotent calls, and obeys GitHub's rate
// limits.
type transport struct {
	base      http.RoundTripper
	metrics   *metrics.Metrics
	semaphore chan struct{}
	limiter   *rateLimiter
}

// newTransport returns a transport for an installation, or with "" for an identity that has no reserve to keep.
func (h *Host) newTransport(installation string) *transport {
	return &transport{
		base:      h.base,
		metrics:   h.metrics,
		semaphore: make(chan struct{}, maxConcurrentCalls),
		limiter:   &rateLimiter{installation: installation, metrics: h.metrics, budgets: map[string]*budget{}},
	}
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx := req.Context()
	select {
	case t.semaphore <- struct{}{}:
		defer func() { <-t.semaphore }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for attempt := 1; ; attempt++ {
		resp, err := t.send(req)
		if !isTransient(resp, err) || !isIdempotent(req) || attempt == maxSendAttempts || ctx.Err() != nil {
			return resp, err
		}
	}
}

func isTransient(resp *http.Response, err error) bool {
	if err == nil {
		return resp.StatusCode >= 500
	}
	_, rateLimited := errors.AsType[*RateLimitError](err)
	return !rateLimited
}

func (t *transport) send(req *http.Request) (*http.Response, error) {
	from := caller{background: req.Context().Value(backgroundKey) != nil}
	from.repo, _ = req.Context().Value(repoKey).(string)
	if until := t.limiter.getBlockedUntil(from, len(t.semaphore)); time.Now().Before(until) {
		return nil, &RateLimitError{Until: until}
	}
	resp, body, err := t.readResponse(req)
	if err != nil {
		t.metrics.GitHubCalls.WithLabelValues(req.Method, "0").Inc()
		return nil, err
	}
	t.metrics.GitHubCalls.WithLabelValues(req.Method, strconv.Itoa(resp.StatusCode)).Inc()
	if until := t.limiter.recordResponse(from, resp, body); !until.IsZero() {
		return nil, &RateLimitError{Until: until}
	}
	return resp, nil
}

// readResponse sends a request and buffers the response, within callTimeout.
func (t *transport) readResponse(req *http.Request) (*http.Response, []byte, error) {
	ctx, cancel := context.WithTimeout(req.Context(), callTimeout)
	defer cancel()
	req = req.Clone(ctx)
	if req.GetBody != nil {
		req.Body, _ = req.GetBody() // from memory
	}
	resp, err := t.base.RoundTrip(req)
	if err != nil {
		return nil, nil, err
	}
	stream := http.MaxBytesReader(nil, resp.Body, maxResponseBytes)
	defer func() { _ = stream.Close() }()

	var body bytes.Buffer
	body.Grow(int(min(max(resp.ContentLength, 0), maxResponseBytes)) + bytes.MinRead)
	if _, err := body.ReadFrom(stream); err != nil {
		return nil, nil, err
	}
	resp.Body = io.NopCloser(&body)
	return resp, body.Bytes(), nil
}
