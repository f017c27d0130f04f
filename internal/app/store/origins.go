package store

import (
	"context"
	"slices"

	"agentgate/internal/model"
)

// LoadOrigins returns, by the grant's key, the row in which a subject gained each grant that it has. A grant keeps its
// origin through a rename, through narrowing, and in a nested scope.
func (v *View) LoadOrigins(ctx context.Context, subject Subject) (map[string]LedgerRow, error) {
	origins, err := v.replayOrigins(ctx, subject.ID)
	if err != nil || subject.Detail.DefiningScope == "" {
		return origins, err
	}
	definition := subject.Detail.Subject
	definition.Scope = subject.Detail.DefiningScope
	inherited, err := v.replayOrigins(ctx, ComputeSubjectID(subject.Repo, definition))
	for key, row := range inherited {
		if origins[key].GrantID == "" { // no review showed it as a grant of the nested scope
			origins[key] = row
		}
	}
	return origins, err
}

func (v *View) replayOrigins(ctx context.Context, subjectID string) (map[string]LedgerRow, error) {
	// Within an event, losses come first.
	const query = selectGrants + `WHERE subject_id = $1 AND seq > 0 AND holding <> '' ORDER BY seq, direction DESC, id`
	rows, err := v.store.queryLedgerRows(ctx, query, subjectID)
	if err != nil {
		return nil, err
	}
	if err := v.populateRowEvents(ctx, rows); err != nil {
		return nil, err
	}
	origins := map[string]LedgerRow{}
	var losses []lostGrant // of the current event
	for i, row := range rows {
		if i > 0 && row.Event.ID != rows[i-1].Event.ID {
			losses = nil
		}
		origin, isKnown := origins[row.Grant.Key]
		switch {
		case row.Renamed != nil && isKnown:
		case row.Direction == Gained:
			origins[row.Grant.Key] = findOrigin(row, losses)
		case isKnown:
			losses = append(losses, lostGrant{grant: row.Grant, origin: origin})
			delete(origins, row.Grant.Key)
		}
	}
	return origins, nil
}

type lostGrant struct {
	grant  Grant
	origin LedgerRow
}

// findOrigin returns the origin of the grant that gain narrows, if there is one, and otherwise gain. A gain narrows
// a grant that its event removed if the event's review did not find it to be new.
func findOrigin(gain LedgerRow, losses []lostGrant) LedgerRow {
	if gain.GrantID != "" || gain.Event.ReviewID == "" {
		return gain
	}
	losses = slices.DeleteFunc(slices.Clone(losses), func(lost lostGrant) bool {
		if lost.grant.Kind == model.GrantTool {
			return gain.Grant.Kind != model.GrantTool || !model.MatchGlob(lost.grant.Label, gain.Grant.Label)
		}
		return lost.grant.Kind != gain.Grant.Kind ||
			lost.grant.Capability&gain.Grant.Capability != gain.Grant.Capability
	})
	if len(losses) == 0 {
		return gain
	}
	return slices.MaxFunc(losses, func(a, b lostGrant) int {
		return countCommonPrefix(a.grant.Rule, gain.Grant.Rule) - countCommonPrefix(b.grant.Rule, gain.Grant.Rule)
	}).origin
}

func countCommonPrefix(a, b string) int {
	length := 0
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}
