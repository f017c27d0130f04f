package audit

import (
	"slices"

	"agentgate/internal/app/store"
	"agentgate/internal/model"
)

// roles names who wrote some commits, and who pushed them.
type roles struct {
	authors, pushers []string
	// isCopy is set for a commit that may be a rebased copy of one that is added later.
	isCopy bool
}

func (r roles) isEmpty() bool { return len(r.authors)+len(r.pushers) == 0 }

func (r roles) union(other roles) roles {
	return roles{
		authors: deduplicateNames(slices.Concat(r.authors, other.authors)...),
		pushers: deduplicateNames(slices.Concat(r.pushers, other.pushers)...),
	}
}

// A grantName is the same for all versions of one grant, such as a hook before and after an edit of its script.
type grantName struct {
	subject model.Subject
	kind    model.GrantKind
	label   string
}

func getGrantName(row *store.LedgerRow) grantName {
	return grantName{subject: row.Subject, kind: row.Grant.Kind, label: row.Grant.Label}
}

func formatRowKey(row *store.LedgerRow) string { return string(row.Direction) + row.SubjectGrantKey() }

// authorship says whose commits introduced each row of one event.
type authorship struct {
	// all wrote the commits that changed the configuration.
	all roles
	// explainsAll is set if those commits account for every row, which those of a force push do not.
	explainsAll bool

	byRow     map[string]roles // by formatRowKey
	byName    map[grantName]roles
	isEdited  map[grantName]bool
	bySubject map[model.Subject]roles
	ofPolicy  roles
	// inherited holds the grants that a force push builds on. A merged branch that repeats one does not introduce it.
	inherited map[string]difference
}

func newAuthorship(explainsAll bool) *authorship {
	return &authorship{
		explainsAll: explainsAll,
		byRow:       map[string]roles{},
		byName:      map[grantName]roles{},
		isEdited:    map[grantName]bool{},
		bySubject:   map[model.Subject]roles{},
	}
}

// addCommit records what one commit introduced. Commits are added in the order of ListFirstParentFirst. The first to
// introduce a row is named, unless a later one reverts it.
func (a *authorship) addCommit(introduced map[string]difference, committers roles) {
	lostNames := map[grantName]bool{}
	for _, d := range introduced {
		if d.row != nil && d.row.Direction == store.Lost {
			lostNames[getGrantName(d.row)] = true
		}
	}
	for key, d := range introduced {
		if d.row == nil {
			a.bySubject[d.subject] = a.bySubject[d.subject].union(committers)
			if d.subject.Kind == model.KindPolicy {
				a.ofPolicy = a.ofPolicy.union(committers)
			}
			continue
		}
		if earlier, isFound := a.byRow[key]; (!isFound || earlier.isCopy) && a.inherited[key].row == nil {
			a.byRow[key] = committers
		}
		switch name := getGrantName(d.row); {
		case d.row.Direction == store.Lost:
		case d.row.Renamed != nil:
			beforeRename := store.LedgerRow{Subject: *d.row.Renamed, Direction: store.Gained, Grant: d.row.Grant}
			if earlier, ok := a.byRow[formatRowKey(&beforeRename)]; ok {
				a.byRow[key] = earlier
			}
		case name.kind != model.GrantTool:
			a.byName[name] = a.byName[name].union(committers)
			a.isEdited[name] = a.isEdited[name] || lostNames[name] || !d.row.Persistent
		}
	}
	for _, d := range introduced {
		if d.row != nil {
			reverted := store.LedgerRow{Subject: d.row.Subject, Direction: store.Gained, Grant: d.row.Grant}
			if d.row.Direction == store.Gained {
				reverted.Direction = store.Lost
			}
			key := formatRowKey(&reverted)
			delete(a.byRow, key)
			delete(a.inherited, key)
		}
	}
}

// findRoles returns who introduced a row.
func (a *authorship) findRoles(row *store.LedgerRow) roles {
	if name := getGrantName(row); row.Direction == store.Gained && a.isEdited[name] {
		return a.byName[name] // each edit is part of the last version
	}
	if len(a.byRow) > 0 {
		if found, ok := a.byRow[formatRowKey(row)]; ok {
			return found
		}
	}
	// No commit has the row by itself: it follows from a change of policy, or from several commits together.
	switch {
	case !a.explainsAll:
		return roles{}
	case !a.ofPolicy.isEmpty():
		return a.ofPolicy
	case !a.bySubject[row.Subject].isEmpty():
		return a.bySubject[row.Subject]
	}
	return a.all
}

// maxSubjectAuthors bounds the size of an event.
const maxSubjectAuthors = 100

// applyToEvent names the authors of an event, and the pushers of a pull request.
func (a *authorship) applyToEvent(event *store.Event) {
	event.Authors = a.all.authors
	if event.State != store.Direct {
		event.PushedBy = a.all.pushers
	}
	if len(a.all.authors) > 1 && len(a.bySubject) <= maxSubjectAuthors {
		event.SubjectAuthors = map[string][]string{}
		for subject, found := range a.bySubject {
			event.SubjectAuthors[store.ComputeSubjectID(event.Repo, subject)] = found.authors
		}
	}
}

// applyToRows names who introduced each row.
func (a *authorship) applyToRows(rows []store.LedgerRow) {
	for i := range rows {
		found := a.findRoles(&rows[i])
		rows[i].Authors = found.authors
		rows[i].PushedBy = found.pushers
	}
}
