package github

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"
	"time"
)

// startCountingServer starts a server whose responses report what left returns, of 100 calls an hour.
func startCountingServer(
	t *testing.T,
	getRemaining func() (remaining int, reset time.Time),
) func(context.Context) error {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		remaining, reset := getRemaining()
		w.Header().Set("X-RateLimit-Resource", "core")
		w.Header().Set("X-RateLimit-Limit", "100")
		w.Header().Set("X-RateLimit-Remaining", strconv.Itoa(remaining))
		w.Header().Set("X-RateLimit-Reset", strconv.FormatInt(reset.Unix(), 10))
	}))
	t.Cleanup(server.Close)
	client := &http.Client{Transport: NewHost(server.URL, server.URL, nil).newTransport("1")}
	return func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, server.URL, nil)
		if err != nil {
			return err
		}
		resp, err := client.Do(req)
		if err != nil {
			return err
		}
		return resp.Body.Close()
	}
}

func isRateLimited(err error) bool {
	_, rateLimited := errors.AsType[*RateLimitError](err)
	return rateLimited
}

func TestCallsInFlightCountAgainstTheReserve(t *testing.T) {
	const start, reserve = 24, 20
	var used atomic.Int32
	reset := time.Now().Add(time.Hour)
	results := make(chan error, start)
	answer := make(chan struct{})
	call := startCountingServer(t, func() (int, time.Time) {
		n := int(used.Add(1))
		if n > 1 {
			results <- nil
			<-answer
		}
		return start - n, reset
	})
	defer close(answer)
	background := WithBackgroundPriority(t.Context())
	if err := call(background); err != nil {
		t.Fatal(err)
	}
	// Each call is either rate-limited, or reaches the server and waits there.
	for range 10 {
		go func() { results <- call(background) }()
		if err := <-results; err != nil && !isRateLimited(err) {
			t.Fatal(err)
		}
	}
	if getRemaining := start - used.Load(); getRemaining != reserve {
		t.Errorf("background calls left %d, expected %d", getRemaining, reserve)
	}
}

func TestLateResponseDoesNotReopenTheReserve(t *testing.T) {
	hour := time.Now().Add(time.Hour)
	for _, c := range []struct {
		name      string
		remaining int
		reset     time.Time
		blocked   bool
	}{
		{"from earlier in the hour", 30, hour, true},
		{"from the hour before", 30, hour.Add(-time.Hour), true},
		{"from the next hour", 99, hour.Add(time.Hour), false},
	} {
		t.Run(c.name, func(t *testing.T) {
			var calls atomic.Int32
			call := startCountingServer(t, func() (int, time.Time) {
				if calls.Add(1) == 1 {
					return 20, hour
				}
				return c.remaining, c.reset
			})
			for range 2 {
				if err := call(t.Context()); err != nil {
					t.Fatalf("a review's calls may use the reserve: %v", err)
				}
			}
			if err := call(WithBackgroundPriority(t.Context())); isRateLimited(err) != c.blocked {
				t.Errorf("a background call got %v; expected it blocked: %v", err, c.blocked)
			}
		})
	}
}
