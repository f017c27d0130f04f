package github

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v94/github"

	"agentgate/internal/display"
)

// RateLimitError reports that a rate limit blocks calls until a time.
type RateLimitError struct{ Until time.Time }

func (e *RateLimitError) Error() string {
	return "GitHub's rate limit blocks calls until " + e.Until.UTC().Format(time.TimeOnly) + " UTC"
}

// RetryAt returns the earliest time for a retry.
func (e *RateLimitError) RetryAt() time.Time { return e.Until }

// Error is a failed call to GitHub. Its text is safe to publish: it contains no internal address.
type Error struct {
	Call    string
	Status  int // 0 if there was no response
	Message string
	cause   error
}

func (e *Error) Error() string {
	if e.Status == 0 {
		return fmt.Sprintf("GitHub did not answer %s (%s)", display.Quote(e.Call), e.Message)
	}
	return fmt.Sprintf("GitHub answered %d to %s (%s)", e.Status, display.Quote(e.Call), display.Quote(e.Message))
}

func (e *Error) Unwrap() error { return e.cause }

// GetStatusCode returns the HTTP status of a failed call, or 0.
func GetStatusCode(err error) int {
	if apiErr, ok := errors.AsType[*Error](err); ok {
		return apiErr.Status
	}
	return 0
}

// IsNotFound reports whether err is a 404, which GitHub also returns for a resource that the token cannot access.
func IsNotFound(err error) bool { return GetStatusCode(err) == http.StatusNotFound }

// IsRejected reports whether GitHub rejected a call with a 4xx status, so that an immediate retry cannot help. A later
// one may: see IsPermanent.
func IsRejected(err error) bool {
	status := GetStatusCode(err)
	return status >= 400 && status < 500 && status != http.StatusUnauthorized && status != http.StatusRequestTimeout
}

// IsPermanent reports whether a later retry of the call cannot help either.
//
// A 403 is temporary unless its message names a lasting cause. GitHub also answers 403 during incidents, while an App
// is suspended, for an IP allow list, and until an owner accepts new permissions.
func IsPermanent(err error) bool {
	callErr, ok := errors.AsType[*Error](err)
	if !ok || callErr.Status != http.StatusForbidden {
		return IsRejected(err)
	}
	message := strings.ToLower(callErr.Message)
	permanentCauses := []string{"is locked", "was archived", "upgrade to github"}
	return slices.ContainsFunc(permanentCauses, func(cause string) bool { return strings.Contains(message, cause) })
}

// IsTemporary reports whether err is a failed call to GitHub that a later retry may fix.
func IsTemporary(err error) bool {
	_, ok := errors.AsType[*Error](err)
	return ok && !IsPermanent(err)
}

// convertError converts an error of go-github to *Error or *RateLimitError.
func convertError(call string, err error) error {
	if rateLimited, ok := errors.AsType[*RateLimitError](err); ok {
		return rateLimited
	}
	if limit, ok := errors.AsType[*gh.RateLimitError](err); ok {
		return &RateLimitError{Until: limit.Rate.Reset.Add(time.Second)}
	}
	if converted, ok := errors.AsType[*Error](err); ok {
		return converted
	}
	if response, ok := errors.AsType[*gh.ErrorResponse](err); ok {
		return &Error{Call: call, Status: response.Response.StatusCode, Message: response.Message, cause: err}
	}
	message := "its response could not be read"
	if callErr, ok := errors.AsType[*url.Error](err); ok {
		message = "the connection failed"
		if callErr.Timeout() {
			message = "it timed out"
		}
	}
	return &Error{Call: call, Message: message, cause: err}
}
