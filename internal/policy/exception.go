package policy

import (
	"fmt"
	"slices"
	"time"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/source"
	"agentgate/internal/xslices"
)

// Exception suppresses a rule's findings until a date.
type Exception struct {
	Selector
	Rule, Reason string
	Expires      time.Time // the last day on which it applies
}

// IsExpired reports whether the exception's last day has passed, in UTC.
func (e Exception) IsExpired(now time.Time) bool { return !now.Before(e.Expires.AddDate(0, 0, 1)) }

func readExceptions(r *reader, value *source.Value) applyFunc {
	exceptions := readList(value, r.readException)
	return func(p *Policy) { p.Exceptions = slices.Concat(p.Exceptions, exceptions) }
}

func (r *reader) readException(value *source.Value) Exception {
	r.readFields(value, "rule", "agents", "paths", "reason", "expires")
	return Exception{
		Selector: r.readSelector(value),
		Rule:     r.readRuleID(r.getRequired(value, "rule")),
		Expires:  r.readDate(r.getRequired(value, "expires")),
		Reason:   r.readText(r.getRequired(value, "reason")),
	}
}

func findExceptionRelaxations(before, after *Policy) []Relaxation {
	known := xslices.ToSetBy(before.Exceptions, func(e Exception) string { return e.toRelaxation().Identity() })
	var all []Relaxation
	for _, e := range after.Exceptions {
		if relaxation := e.toRelaxation(); !known[relaxation.Identity()] {
			all = append(all, relaxation)
		}
	}
	return all
}

// toRelaxation leaves out the reason, so rewording it needs no approval.
func (e Exception) toRelaxation() Relaxation {
	subjects := "everything"
	if len(e.Agents) > 0 {
		subjects = display.QuoteAll(e.Agents, len(e.Agents))
	}
	if len(e.Paths) > 0 {
		subjects += " under " + display.QuoteAll(e.Paths, len(e.Paths))
	}
	lastDay := e.Expires.Format(time.DateOnly)
	return Relaxation{
		Code:    RelaxationAdded,
		Value:   []string{e.Rule, lastDay, computeSetDigest(e.Agents), computeSetDigest(e.Paths)},
		Summary: fmt.Sprintf("excepts %s from `%s` until %s", subjects, e.Rule, lastDay),
	}
}

// computeSetDigest does not depend on the order of the items.
func computeSetDigest(items []string) string {
	return model.Digest(slices.Compact(slices.Sorted(slices.Values(items)))...)
}
