package provider

import (
	"slices"

	"agentgate/internal/model"
)

// mergeSharedChanges folds each change that only repeats another provider's into that one, which then names both
// providers. changes must be in the order of the registry, so that Claude Code's grant ids are the ones that remain.
func mergeSharedChanges(changes []model.Change) []model.Change {
	merged := changes[:0]
	indexes := map[model.Subject][]int{} // by subject without its provider
	for _, change := range changes {
		key := change.Subject
		key.Provider = model.ProviderClaude
		position := slices.IndexFunc(indexes[key], func(i int) bool { return repeatsChange(&change, &merged[i]) })
		if position < 0 {
			indexes[key] = append(indexes[key], len(merged))
			merged = append(merged, change)
			continue
		}
		first := &merged[indexes[key][position]]
		first.OtherProviders = append(first.OtherProviders, change.Provider)
	}
	return merged
}

// repeatsChange reports whether first has every grant of change, from the same file and with at least the same risk.
func repeatsChange(change, first *model.Change) bool {
	if change.Provider == first.Provider {
		return false
	}
	if len(change.Grants) == 0 {
		return change.Path == first.Path && change.Status == first.Status
	}
	type grantKey struct {
		kind      model.GrantKind
		key, path string
	}
	riskRanks := make(map[grantKey]int, len(first.Grants))
	for _, grant := range first.Grants {
		riskRanks[grantKey{grant.Kind, grant.Key, grant.Cause.Path}] = grant.Risk.Rank()
	}
	return !slices.ContainsFunc(change.Grants, func(grant model.Grant) bool {
		rank, exists := riskRanks[grantKey{grant.Kind, grant.Key, grant.Cause.Path}]
		return !exists || rank < grant.Risk.Rank()
	})
}
