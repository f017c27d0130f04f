package github

import (
	"context"
	"fmt"
	"testing"
)

func TestErrorClassification(t *testing.T) {
	for _, c := range []struct {
		err                            error
		rejected, permanent, temporary bool
	}{
		{err: nil},
		{err: context.Canceled},
		{err: &RateLimitError{}},
		{err: &Error{Message: "it timed out"}, temporary: true},
		{err: &Error{Status: 401}, temporary: true},
		{err: &Error{Status: 502}, temporary: true},
		{err: &Error{Status: 403, Message: "Resource not accessible by integration"}, rejected: true, temporary: true},
		{err: fmt.Errorf("wrapped: %w", &Error{Status: 403, Message: "Forbidden"}), rejected: true, temporary: true},
		{err: &Error{Status: 403, Message: "Repository was archived so is read-only."}, rejected: true, permanent: true},
		{err: &Error{Status: 403, Message: "Upgrade to GitHub Pro"}, rejected: true, permanent: true},
		{err: &Error{Status: 404}, rejected: true, permanent: true},
		{err: &Error{Status: 422}, rejected: true, permanent: true},
	} {
		actual := [...]bool{IsRejected(c.err), IsPermanent(c.err), IsTemporary(c.err)}
		if expected := [...]bool{c.rejected, c.permanent, c.temporary}; actual != expected {
			t.Errorf("%v: rejected, permanent and temporary are %v, expected %v", c.err, actual, expected)
		}
	}
}
