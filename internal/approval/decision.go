package approval

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentgate/internal/display"
	"agentgate/internal/secret"
	"agentgate/internal/xslices"
)

// What a decision does. The values are stored.
const (
	Approve        = "approve"
	Revoke         = "revoke"  // withdraws every approval given before it
	Dismiss        = "dismiss" // withdraws the approval of one review on GitHub
	RequestChanges = "object"  // withdraws the reviewer's own earlier approving reviews
)

// How a decision was made. The values are stored.
const (
	ViaComment = "comment"
	ViaButton  = "button"
	ViaReview  = "review"
)

// Decision is an approval or a withdrawal.
type Decision struct {
	Kind string
	Via  string
	// Source is the id of the comment or the review on GitHub. For a button it is the time of arrival.
	Source int64
	Login  string
	Teams  []string // those that policy named and that the person was in
	Reason string
	// ReviewID is our review that was approved, and Covers holds those of its grants that the person could accept.
	ReviewID string
	Covers   IDs
	// At is the latest time at which the decision can have been made.
	At time.Time
	// Earliest is the earliest such time. It is set only for a button, because GitHub does not date a press.
	Earliest time.Time
}

// IDs is a set of grant ids.
type IDs map[string]bool

// UnmarshalJSON reads the keys of an object. Schema 1 stored a list under each key.
func (ids *IDs) UnmarshalJSON(data []byte) error {
	// Decoding into a second map would cost 50 MB for the largest review.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true))
	first, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	if first.Kind() != '{' && first.Kind() != 'n' {
		return fmt.Errorf("grant ids are stored as JSON of kind %v, expected an object", first.Kind())
	}
	*ids = IDs{}
	for decoder.PeekKind() == '"' {
		key, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		(*ids)[key.String()] = true
		if err := decoder.SkipValue(); err != nil {
			return err
		}
	}
	return nil
}

// ComputeLatestTime returns the latest possible time of an event, given GitHub's timestamp in whole seconds and the
// time at which the event was received.
func ComputeLatestTime(timestamp, receivedAt time.Time) time.Time {
	endOfSecond := timestamp.Add(time.Second - time.Millisecond)
	if timestamp.IsZero() || receivedAt.Before(endOfSecond) {
		return receivedAt
	}
	return endOfSecond
}

// FilterDecisionsUntil returns the decisions that were made no later than a time.
func FilterDecisionsUntil(decisions []Decision, deadline time.Time) []Decision {
	return slices.DeleteFunc(slices.Clone(decisions), func(d Decision) bool { return d.At.After(deadline) })
}

// ListActiveApprovals returns the approvals among the decisions that no other one withdraws.
func ListActiveApprovals(decisions []Decision) []Decision {
	return xslices.Filter(decisions, func(d Decision) bool { return d.Kind == Approve && !d.IsWithdrawnBy(decisions) })
}

// IsWithdrawnBy reports whether any of the decisions withdraws this approval.
func (d Decision) IsWithdrawnBy(decisions []Decision) bool {
	return slices.ContainsFunc(decisions, func(other Decision) bool {
		switch other.Kind {
		case Revoke:
			return other.mayFollow(d)
		case Dismiss:
			return d.Via == ViaReview && d.Source == other.Source
		case RequestChanges:
			return d.Via == ViaReview && other.mayFollow(d) && strings.EqualFold(other.Login, d.Login)
		}
		return false
	})
}

// mayFollow reports whether d may have been made after the approval. When their events arrived does not matter.
func (d Decision) mayFollow(approval Decision) bool {
	switch {
	case !approval.Earliest.IsZero():
		return d.At.After(approval.Earliest)
	case d.Via == approval.Via:
		return d.Source > approval.Source // ids give the order within one second
	}
	return !d.At.Before(approval.At)
}

// SanitizeReason redacts, sanitizes and truncates the reason for a decision.
func SanitizeReason(reason string) string {
	const maxLength = 500
	return display.Truncate(display.Sanitize(secret.Mask(reason)), maxLength)
}
