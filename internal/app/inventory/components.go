package inventory

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"agentgate/internal/app/job"
	"agentgate/internal/app/store"
	"agentgate/internal/model"
	"agentgate/internal/xslices"
)

const (
	maxStoredGaps      = 20
	maxStoredGrantKeys = 20
	// maxClockSkew is the tolerated difference between GitHub's clock and the server's.
	maxClockSkew = 5 * time.Minute
)

// indexComponents makes the repository's present components those of head.
func indexComponents(ctx context.Context, j *job.Job, head *State) error {
	current, gaps := head.listComponents(), head.Snapshot.ListComponentGaps()
	head.addGrantKeys(current)
	now := time.Now()
	return j.Store.InTx(ctx, func(tx *store.Store) error {
		update := func(stored []store.ComponentRecord) []store.ComponentRecord {
			return reconcileComponents(stored, current, now)
		}
		if err := tx.UpdateComponents(ctx, j.Repo.ID, now, update); err != nil {
			return err
		}
		return tx.SaveComponentCoverage(ctx, j.Repo.ID, now, gaps[:min(len(gaps), maxStoredGaps)])
	})
}

// RecordComponentChanges dates the components that one update of the default branch added and removed. It is idempotent,
// and never changes which components are present, because the index is already at a later commit or at after.
func RecordComponentChanges(ctx context.Context, j *job.Job, before, after *State, change store.ComponentChange) error {
	previous, current := before.listComponents(), after.listComponents()
	added, removed := subtractComponents(current, previous), subtractComponents(previous, current)
	if len(added)+len(removed) == 0 {
		return nil
	}
	after.addGrantKeys(added)
	before.addGrantKeys(removed)
	update := func(stored []store.ComponentRecord) []store.ComponentRecord {
		return applyComponentChange(stored, added, removed, change, time.Now())
	}
	return j.Store.UpdateComponents(ctx, j.Repo.ID, change.At.Add(-maxClockSkew), update)
}

// listComponents returns a record without a period for each component.
func (s *State) listComponents() []store.ComponentRecord {
	var records []store.ComponentRecord
	counts := map[string]int{}
	for _, c := range s.Policy.MarkForbidden(s.Snapshot.ListComponents()) {
		origin := c.PURL + " " + c.Host
		if c.PURL == "" && c.Host == "" {
			origin = c.Command
		}
		key := model.Digest(store.ComputeSubjectID(0, c.Subject), string(c.Type), c.Name, origin)
		counts[key]++
		identity := key[:24] + strconv.Itoa(counts[key])
		records = append(
			records,
			store.ComponentRecord{Identity: identity, Component: c, Subject: c.Subject, Commit: s.SHA},
		)
	}
	return records
}

// addGrantKeys finds the grant that each record's definition causes. An action or a skill is no grant itself, so it
// takes those of its subject.
func (s *State) addGrantKeys(records []store.ComponentRecord) {
	recordsBySubject := map[model.Subject][]*store.ComponentRecord{}
	for i := range records {
		recordsBySubject[records[i].Subject] = append(recordsBySubject[records[i].Subject], &records[i])
	}
	for _, subject := range s.ListSubjects() {
		if recordsBySubject[subject.Subject] == nil {
			continue
		}
		var subjectKeys []string
		keysByCause := map[model.Location]string{}
		for _, grant := range subject.ListGrants() {
			if grant.Kind == model.GrantTool {
				continue
			}
			key := store.ComputeSubjectGrantKey(subject.Subject, store.NewGrant(grant))
			subjectKeys = append(subjectKeys, key)
			keysByCause[grant.Cause.Location] = key
			keysByCause[model.Location{Path: grant.Cause.Path, Line: grant.Cause.Line}] = key
		}
		for _, record := range recordsBySubject[subject.Subject] {
			definition := record.Component.Definition.Location()
			key := cmp.Or(
				keysByCause[definition],
				keysByCause[model.Location{Path: definition.Path, Line: definition.Line}],
			)
			if kind := record.Component.Type; kind == model.ComponentAction || kind == model.ComponentSkill {
				record.GrantKeys = subjectKeys[:min(len(subjectKeys), maxStoredGrantKeys)]
			} else if key != "" {
				record.GrantKeys = []string{key}
			}
		}
	}
}

func getIdentity(record store.ComponentRecord) string { return record.Identity }

func subtractComponents(records, excluded []store.ComponentRecord) []store.ComponentRecord {
	return xslices.SubtractBy(records, excluded, getIdentity)
}
