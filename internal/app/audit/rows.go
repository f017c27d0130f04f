package audit

import (
	"slices"

	"agentgate/internal/app/store"
	"agentgate/internal/model"
	"agentgate/internal/provider"
)

// grantIndex holds all the grants and guards of a commit's subjects, by store.ComputeSubjectGrantKey.
type grantIndex struct {
	grants map[string]subjectGrant
	guards map[string]subjectGrant
}

type subjectGrant struct {
	subject model.Subject
	grant   store.Grant
}

func indexGrants(subjects []provider.SubjectGrants) grantIndex {
	index := grantIndex{grants: map[string]subjectGrant{}, guards: map[string]subjectGrant{}}
	addGrants := func(target map[string]subjectGrant, subject model.Subject, grants []model.Grant) {
		for _, grant := range store.NewGrants(grants) {
			target[store.ComputeSubjectGrantKey(subject, grant)] = subjectGrant{subject: subject, grant: grant}
		}
	}
	for _, subject := range subjects {
		addGrants(index.grants, subject.Subject, subject.ListGrants())
		addGrants(index.guards, subject.Subject, subject.ListGuards())
	}
	return index
}

func (h subjectGrant) newRow(direction store.Direction) store.LedgerRow {
	return store.LedgerRow{Subject: h.subject, Direction: direction, Grant: h.grant, Persistent: true}
}

// diffGroup returns a row for each grant that only one of two commits has, and for each other grant that the
// review of the step found, such as the loss of a guard.
func diffGroup(group *subjectGroup, snapshot *provider.Snapshot) []store.LedgerRow {
	before, after, changes := indexGrants(group.before), indexGrants(group.after), group.changes
	reviewed := map[string]store.LedgerRow{}
	previousSubjects := map[model.Subject]model.Subject{}
	renamedSubjects := map[model.Subject]model.Subject{}
	isNew := map[model.Subject]bool{}
	for i := range changes {
		change := &changes[i]
		project := snapshot.GetProject(change.Provider)
		for _, row := range store.ListLedgerRows(change, project.ClassifyTool) {
			reviewed[row.SubjectGrantKey()] = row
		}
		if previous, renamed := store.GetPreviousSubject(change); renamed {
			previousSubjects[change.Subject] = previous
			renamedSubjects[previous] = change.Subject
		}
		isNew[change.Subject] = change.Status == model.StatusAdded
	}

	rows := make([]store.LedgerRow, 0, max(len(after.grants)-len(before.grants), 0))
	for key, entry := range after.grants {
		if _, existed := before.grants[key]; existed {
			continue
		}
		row := entry.newRow(store.Gained)
		if reviewedRow := reviewed[key]; reviewedRow.GrantID != "" {
			row.Grant = reviewedRow.Grant // the review's summary describes the change
			row.GrantID = reviewedRow.GrantID
		} else if previous, ok := previousSubjects[entry.subject]; ok && containsGrant(before.grants, previous, entry.grant) {
			row.Renamed = &previous
		}
		delete(reviewed, key)
		rows = append(rows, row)
	}
	for key, entry := range before.grants {
		if _, kept := after.grants[key]; kept {
			continue
		}
		row := entry.newRow(store.Lost)
		if renamed, ok := renamedSubjects[entry.subject]; ok {
			key = store.ComputeSubjectGrantKey(renamed, entry.grant)
			if containsGrant(after.grants, renamed, entry.grant) {
				row.Renamed = &renamed
			}
		}
		if reviewed[key].Direction == store.Lost {
			delete(reviewed, key)
		}
		rows = append(rows, row)
	}
	for _, row := range reviewed {
		rows = append(rows, row)
	}
	for key, guard := range after.guards {
		_, existed := before.guards[key]
		if !existed && !isNew[guard.subject] &&
			!containsGrant(before.guards, previousSubjects[guard.subject], guard.grant) {
			rows = append(rows, newGuardRow(guard))
		}
	}
	slices.SortFunc(rows, func(a, b store.LedgerRow) int { return a.Subject.Compare(b.Subject) })
	return rows
}

func containsGrant(grants map[string]subjectGrant, subject model.Subject, grant store.Grant) bool {
	_, found := grants[store.ComputeSubjectGrantKey(subject, grant)]
	return found
}

// newGuardRow records a new guard as the loss of the grant that its removal would grant.
func newGuardRow(guard subjectGrant) store.LedgerRow {
	grant := guard.grant
	grant.Summary = ""
	grant.Example = ""
	return store.LedgerRow{Subject: guard.subject, Direction: store.Lost, Grant: grant, AddsGuard: true}
}

// completeChanges adds a change for each subject that has rows, but for which the review has none.
func completeChanges(changes []model.Change, rows []store.LedgerRow) []model.Change {
	covered := map[model.Subject]bool{}
	for i := range changes {
		previous, _ := store.GetPreviousSubject(&changes[i])
		covered[previous] = true
		covered[changes[i].Subject] = true
	}
	changes = slices.Clone(changes)
	indexes := map[model.Subject]int{}
	for i := range rows {
		row := &rows[i]
		if covered[row.Subject] {
			continue
		}
		if _, added := indexes[row.Subject]; !added {
			indexes[row.Subject] = len(changes)
			changes = append(changes, model.NewChange(row.Subject, row.Grant.Path, model.StatusModified))
		}
		change := &changes[indexes[row.Subject]]
		switch {
		case row.Grant.Kind != model.GrantTool:
		case row.Direction == store.Gained:
			change.Gained = append(change.Gained, row.Grant.Label)
		default:
			change.Lost = append(change.Lost, row.Grant.Label)
		}
	}
	return changes
}
