package pullrequest

import (
	"errors"
	"log/slog"
	"strings"

	"github.com/sourcegraph/conc/panics"

	"agentgate/internal/github"
	"agentgate/internal/tree"
)

// PolicyError fails a review because no usable policy could be loaded.
type PolicyError struct {
	Message string // safe to show to anyone
	Cause   error  // nil if a retry cannot help
}

func (e *PolicyError) Error() string { return e.Message }
func (e *PolicyError) Unwrap() error { return e.Cause }

// IsPermanent reports whether a retry of a review would fail in the same way.
func IsPermanent(err error) bool {
	if policyErr, ok := errors.AsType[*PolicyError](err); ok {
		return policyErr.Cause == nil
	}
	_, overLimit := errors.AsType[tree.LimitError](err)
	_, panicked := errors.AsType[*panics.ErrRecovered](err)
	return overLimit || panicked
}

// DescribeFailure describes a failure for a check or a comment. Only known errors are shown, because others may name
// the operator's machines.
func DescribeFailure(err error) string {
	if policyErr, ok := errors.AsType[*PolicyError](err); ok {
		return policyErr.Message
	}
	if limit, ok := errors.AsType[tree.LimitError](err); ok {
		text := limit.Error()
		return strings.ToUpper(text[:1]) + text[1:] + "."
	}
	if callErr, ok := errors.AsType[*github.Error](err); ok {
		return callErr.Error() + "."
	}
	return "agentgate had an internal error. The details are in its log."
}

// IgnoreRejection logs and drops GitHub's rejection of a call that the verdict does not depend on, such as a comment on
// a locked conversation.
func IgnoreRejection(log *slog.Logger, err error) error {
	if github.IsRejected(err) {
		log.Warn("GitHub rejected an optional call", "error", err)
		return nil
	}
	return err
}
