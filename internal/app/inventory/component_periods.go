package inventory

import (
	"slices"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/model"
	"agentgate/internal/xslices"
)

// reconcileComponents returns the records to store so that exactly the components of current are present.
func reconcileComponents(stored, current []store.ComponentRecord, now time.Time) []store.ComponentRecord {
	stored = slices.DeleteFunc(stored, func(record store.ComponentRecord) bool { return !record.IsPresent() })
	changed := subtractComponents(stored, current)
	for i := range changed {
		changed[i].Removed.At = now
	}
	storedByIdentity := xslices.IndexBy(stored, getIdentity)
	for _, record := range current {
		previous, exists := storedByIdentity[record.Identity]
		record.ID, record.Added = previous.ID, previous.Added
		if !exists {
			record.Added.At = now
		}
		if record.Added.IsExact() {
			record.GrantKeys = previous.GrantKeys // later edits have other keys, and other approvers
		}
		// These fields are not stored.
		component := &record.Component
		component.Subject, component.Span, component.Definition = model.Subject{}, model.Span{}, model.Span{}
		if record.Component != previous.Component || !slices.Equal(record.GrantKeys, previous.GrantKeys) {
			changed = append(changed, record)
		}
	}
	return changed
}

// applyComponentChange returns the records to store after change added and removed some components. stored holds the
// periods that had not ended before change.
func applyComponentChange(
	stored, added, removed []store.ComponentRecord, change store.ComponentChange, now time.Time,
) []store.ComponentRecord {
	slices.SortStableFunc(stored, func(a, b store.ComponentRecord) int { return a.Added.At.Compare(b.Added.At) })
	periods := xslices.GroupBy(stored, getIdentity)
	changed := xslices.FlatMap(added, func(record store.ComponentRecord) []store.ComponentRecord {
		return startPeriod(periods[record.Identity], record, change, now)
	})
	for _, record := range removed {
		changed = append(changed, endPeriod(periods[record.Identity], record, change, now)...)
	}
	return changed
}

// startPeriod dates the first period whose start is unknown. Without one, the component was removed before the index
// observed it.
func startPeriod(
	periods []store.ComponentRecord, record store.ComponentRecord, change store.ComponentChange, now time.Time,
) []store.ComponentRecord {
	if slices.ContainsFunc(periods, func(p store.ComponentRecord) bool { return isSameChange(p.Added, change) }) {
		return nil
	}
	for _, period := range periods {
		if !period.Added.IsExact() && !period.Removed.IsExact() {
			period.Added, period.GrantKeys = change, record.GrantKeys
			return []store.ComponentRecord{period}
		}
	}
	// A ledger that replaces its backfill records the addition again. The earlier time stays, so no range misses it.
	if index := slices.IndexFunc(periods, func(p store.ComponentRecord) bool { return p.IsPresent() }); index >= 0 {
		period := periods[index]
		period.Added.SHA, period.Added.Number, period.GrantKeys = change.SHA, change.Number, record.GrantKeys
		return []store.ComponentRecord{period}
	}
	record.Added, record.Removed.At = change, now
	return []store.ComponentRecord{record}
}

// endPeriod dates the first period whose end is unknown. If the component is present, it was added again before the
// index observed its removal, so its period is split.
func endPeriod(
	periods []store.ComponentRecord, record store.ComponentRecord, change store.ComponentChange, now time.Time,
) []store.ComponentRecord {
	if slices.ContainsFunc(periods, func(p store.ComponentRecord) bool { return isSameChange(p.Removed, change) }) {
		return nil
	}
	record.Added, record.Removed = store.ComponentChange{At: change.At}, change
	for _, period := range periods {
		switch {
		case period.Removed.IsExact():
		case period.IsPresent():
			if period.Added.IsExact() || period.Added.At.Before(change.At) {
				record.Added, record.GrantKeys = period.Added, period.GrantKeys
			}
			period.Added = store.ComponentChange{At: now}
			return []store.ComponentRecord{record, period}
		default:
			period.Removed = change
			return []store.ComponentRecord{period}
		}
	}
	return []store.ComponentRecord{record}
}

// isSameChange also compares the time, because a force push can bring the same commit twice.
func isSameChange(a, b store.ComponentChange) bool { return a.SHA == b.SHA && a.At.Equal(b.At) }
