package fakehub

import (
	"io"
	"net/http"
	"strconv"
	"time"
)

// Fault is a way for a call to fail.
type Fault uint8

// The faults.
const (
	Healthy          Fault = iota
	ServerError            // 502, and nothing happens
	DropRequest            // the connection closes, and nothing happens
	LoseReply              // the call takes effect, and the connection closes
	ErrorAfterEffect       // the call takes effect, and the answer is 502
	Hang                   // no answer until the caller gives up
	PrimaryLimit           // the hour's calls are used up, for a second or two
	SecondaryLimit         // 403 with Retry-After
	TooManyRequests        // 429 with Retry-After
	Forbidden              // 403 because a permission is missing
	NotFound               // 404, as for an object that has not reached every replica yet
	Unprocessable          // 422, as for a request that fails validation
)

func (f Fault) takesEffect() bool { return f == Healthy || f == LoseReply || f == ErrorAfterEffect }

func (f Fault) write(w http.ResponseWriter, r *http.Request) {
	const secondaryLimit = `{"message": "You have exceeded a secondary rate limit."}`
	answer := func(status int, body string) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
	switch f {
	case Hang:
		<-r.Context().Done()
	case DropRequest, LoseReply:
		panic(http.ErrAbortHandler)
	case Forbidden:
		answer(http.StatusForbidden, `{"message": "Resource not accessible by integration"}`)
	case Unprocessable:
		answer(http.StatusUnprocessableEntity, `{"message": "Validation Failed"}`)
	case NotFound:
		answer(http.StatusNotFound, `{"message": "Not Found"}`)
	case PrimaryLimit:
		w.Header().Set("X-RateLimit-Remaining", "0")
		w.Header().Set("X-RateLimit-Reset", strconv.FormatInt(time.Now().Unix(), 10))
		if r.URL.Path == graphQLPath {
			answer(http.StatusOK, `{"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}`)
		} else {
			answer(http.StatusForbidden, `{"message": "API rate limit exceeded"}`)
		}
	case TooManyRequests:
		w.Header().Set("Retry-After", "1")
		answer(http.StatusTooManyRequests, secondaryLimit)
	case SecondaryLimit:
		w.Header().Set("Retry-After", "1")
		answer(http.StatusForbidden, secondaryLimit)
	default:
		answer(http.StatusBadGateway, `{"message": "Server Error"}`)
	}
}
