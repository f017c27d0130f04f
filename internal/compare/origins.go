package compare

import (
	"cmp"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
)

// Identity holds the parts of an agent or a skill by which FindOrigins matches it.
type Identity struct {
	Name string
	Prose
}

// getBaseName returns Name without the prefix of a plugin or a directory.
func (i Identity) getBaseName() string { return i.Name[strings.LastIndexAny(i.Name, ":/")+1:] }

// FindOrigins maps items of added to the items of removed that they probably replace: those with the same base name,
// similar prose or the same description. That is weaker evidence than a Lineage has, so an item inherits no grant from
// its origin, and is compared with it only for AddLostRestrictions.
func FindOrigins[T comparable](removed, added []T, getIdentity func(T) Identity) map[T]T {
	if len(removed) == 0 || len(added) == 0 {
		return nil
	}
	identities := map[T]Identity{}
	for _, items := range [][]T{removed, added} {
		for _, item := range items {
			identities[item] = getIdentity(item)
		}
	}
	matching := NewMatching(removed, added)
	matching.MatchFunc(maxFuzzyComparisons, func(previous, item T) bool {
		before, after := identities[previous], identities[item]
		return before.getBaseName() == after.getBaseName() &&
			computeSimilarity(before.Prose, after.Prose) > minSimilarity
	})
	matching.MatchBy(func(item T) string { return identities[item].getBaseName() })
	matching.matchRenames(func(item T) Prose { return identities[item].Prose })
	matching.MatchBy(func(item T) string { return cmp.Or(identities[item].Description, identities[item].Name) })
	return matching.Predecessors
}

// AddLostRestrictions adds grants, which come from a comparison with the subject originName, to the change of a new
// subject. It omits programs, because change already has a grant for each.
func AddLostRestrictions(change *model.Change, originName string, grants []model.Grant) {
	for _, grant := range grants {
		if grant.Kind != model.GrantProgram {
			grant.Cause.Reason = cmp.Or(grant.Cause.Reason, "it replaces "+display.Quote(originName))
			change.AddGrant(grant.Key, grant)
		}
	}
}
