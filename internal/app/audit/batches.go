package audit

import (
	"iter"
	"maps"
	"slices"

	"agentgate/internal/app/inventory"
	"agentgate/internal/app/store"
	"agentgate/internal/model"
	"agentgate/internal/provider"
)

// A batch of an entry ends once it has maxBatchRows rows or maxBatchChanges changes. That bounds the memory and the
// transactions of an update, which can have 700,000 rows.
const (
	maxBatchRows    = 5000
	maxBatchChanges = 500
)

// A subjectGroup is a subject and those that renames connect it with. Its rows do not depend on any other subject.
type subjectGroup struct {
	before, after []provider.SubjectGrants
	changes       []model.Change
}

// groupSubjects returns the groups of two commits and the changes between them, in the order of their subjects.
func groupSubjects(before, after *inventory.State, changes []model.Change) []*subjectGroup {
	parents := map[model.Subject]model.Subject{}
	findRoot := func(subject model.Subject) model.Subject {
		for {
			parent, hasParent := parents[subject]
			if !hasParent {
				return subject
			}
			subject = parent
		}
	}
	for i := range changes {
		previous, _ := store.GetPreviousSubject(&changes[i])
		if previousRoot, root := findRoot(previous), findRoot(changes[i].Subject); previousRoot != root {
			parents[previousRoot] = root
		}
	}
	groups := map[model.Subject]*subjectGroup{}
	getGroup := func(subject model.Subject) *subjectGroup {
		root := findRoot(subject)
		if groups[root] == nil {
			groups[root] = &subjectGroup{}
		}
		return groups[root]
	}
	for _, subject := range before.ListSubjects() {
		group := getGroup(subject.Subject)
		group.before = append(group.before, subject)
	}
	for _, subject := range after.ListSubjects() {
		group := getGroup(subject.Subject)
		group.after = append(group.after, subject)
	}
	for i := range changes {
		group := getGroup(changes[i].Subject)
		group.changes = append(group.changes, changes[i])
	}
	var sorted []*subjectGroup
	for _, root := range slices.SortedFunc(maps.Keys(groups), model.Subject.Compare) {
		sorted = append(sorted, groups[root])
	}
	return sorted
}

// diffInBatches yields the rows and the changes that lead from one commit to another, in entries that have no event.
// changes are those of the step's review. No batch is empty. The result can be iterated once.
func diffInBatches(before, after *inventory.State, changes []model.Change) iter.Seq[*store.Entry] {
	groups := groupSubjects(before, after, changes)
	return func(yield func(*store.Entry) bool) {
		batch := &store.Entry{}
		for i, group := range groups {
			groups[i] = nil // so that its changes can be collected
			rows := diffGroup(group, after.Snapshot)
			batch.Rows = append(batch.Rows, rows...)
			batch.Changes = append(batch.Changes, store.NewChanges(completeChanges(group.changes, rows))...)
			if len(batch.Rows) >= maxBatchRows || len(batch.Changes) >= maxBatchChanges {
				if !yield(batch) {
					return
				}
				batch = &store.Entry{Rows: make([]store.LedgerRow, 0, len(batch.Rows))}
			}
		}
		if len(batch.Changes) > 0 {
			yield(batch)
		}
	}
}

// diffGrants returns all the rows of diffInBatches.
func diffGrants(before, after *inventory.State, changes []model.Change) []store.LedgerRow {
	var rows []store.LedgerRow
	for batch := range diffInBatches(before, after, changes) {
		rows = append(rows, batch.Rows...)
	}
	return rows
}
