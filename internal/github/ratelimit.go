package github

import (
	"bytes"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"agentgate/internal/metrics"
)

// reserveDivisor sets the reserve: the last fifth of an hour's calls. Background calls may not use it. Neither may a
// repository whose reviews have made that many calls in the hour, so that it cannot starve the others.
const reserveDivisor = 5

// A rateLimiter follows one identity's rate limits, as
// https://docs.github.com/rest/using-the-rest-api/rate-limits-for-the-rest-api describes them.
type rateLimiter struct {
	installation string // empty for an identity with no reserve
	metrics      *metrics.Metrics

	mu                sync.Mutex
	pausedUntil       time.Time
	consecutivePauses int                // pauses for which GitHub gave no retry time
	budgets           map[string]*budget // by resource: REST and GraphQL are counted apart
}

// A caller identifies the repository and priority of a call.
type caller struct {
	repo       string // empty if it is not about one repository
	background bool
}

// A budget is one hour's calls to one resource.
type budget struct {
	remaining, reserve int64
	reset              time.Time
	callCounts         map[caller]int64
}

// getBlockedUntil returns when a call may be sent. The calls in flight, which include this one, are not in the budget
// yet.
func (l *rateLimiter) getBlockedUntil(from caller, inFlight int) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	until := l.pausedUntil
	for _, b := range l.budgets {
		needsReserve := b.remaining-int64(inFlight) < b.reserve
		mayUseReserve := !from.background && (from.repo == "" || b.callCounts[from] < b.reserve)
		if needsReserve && !mayUseReserve && b.reset.After(until) {
			until = b.reset
		}
	}
	return until
}

// rateHeaders holds a response's rate limit headers. A missing number is -1.
type rateHeaders struct {
	resource                            string
	limit, remaining, reset, retryAfter int64
}

func readRateHeaders(header http.Header) rateHeaders {
	number := func(name string) int64 {
		n, err := strconv.ParseInt(header.Get(name), 10, 64)
		if err != nil {
			return -1
		}
		return n
	}
	return rateHeaders{
		resource:   header.Get("X-RateLimit-Resource"),
		limit:      number("X-RateLimit-Limit"),
		remaining:  number("X-RateLimit-Remaining"),
		reset:      number("X-RateLimit-Reset"),
		retryAfter: number("Retry-After"),
	}
}

// getResetTime adds a second, because the header is rounded down.
func (h rateHeaders) getResetTime() time.Time { return time.Unix(h.reset+1, 0) }

// recordResponse updates the limiter. For a rate limit error it returns the time to retry, and otherwise zero.
func (l *rateLimiter) recordResponse(from caller, resp *http.Response, body []byte) time.Time {
	headers := readRateHeaders(resp.Header)
	l.mu.Lock()
	defer l.mu.Unlock()
	if headers.remaining >= 0 && l.installation != "" {
		l.metrics.RateLimit.WithLabelValues(l.installation, headers.resource).Set(float64(headers.remaining))
		l.updateBudget(from, headers)
	}
	if !isRateLimit(resp, headers, body) {
		l.consecutivePauses = 0
		return time.Time{}
	}
	l.pause(headers)
	return l.pausedUntil
}

// updateBudget keeps the lowest remaining count of the latest window, because responses arrive in any order.
func (l *rateLimiter) updateBudget(from caller, headers rateHeaders) {
	b := l.budgets[headers.resource]
	if b == nil || headers.getResetTime().After(b.reset) {
		b = &budget{
			remaining:  headers.remaining,
			reserve:    headers.limit / reserveDivisor,
			reset:      headers.getResetTime(),
			callCounts: map[caller]int64{},
		}
		l.budgets[headers.resource] = b
	}
	if headers.getResetTime().Equal(b.reset) {
		b.remaining = min(b.remaining, headers.remaining)
		b.callCounts[from]++
	}
}

func isRateLimit(resp *http.Response, headers rateHeaders, body []byte) bool {
	switch resp.StatusCode {
	case http.StatusTooManyRequests:
		return true
	case http.StatusForbidden:
		mentionsLimit := bytes.Contains(bytes.ToLower(body), []byte("rate limit"))
		return headers.retryAfter >= 0 || headers.remaining == 0 || mentionsLimit
	case http.StatusOK:
		return strings.HasSuffix(resp.Request.URL.Path, "/graphql") && isGraphQLRateLimit(body)
	}
	return false
}

func (l *rateLimiter) pause(headers rateHeaders) {
	now := time.Now()
	switch {
	case headers.retryAfter >= 0:
		l.pausedUntil = now.Add(time.Duration(headers.retryAfter) * time.Second)
	case headers.remaining == 0 && headers.reset > 0:
		l.pausedUntil = headers.getResetTime()
	case now.After(l.pausedUntil):
		l.pausedUntil = now.Add(time.Minute << min(l.consecutivePauses, 4))
		l.consecutivePauses++
	}
	if earliest := now.Add(time.Second); l.pausedUntil.Before(earliest) {
		l.pausedUntil = earliest
	}
}
