package policy

import (
	"slices"

	"agentgate/internal/model"
	"agentgate/internal/source"
	"agentgate/internal/xslices"
)

func listProviderNames() []string {
	return xslices.Map(model.ListProviders(), model.Provider.String)
}

// readProviderNames returns nil for an absent value.
func (r *reader) readProviderNames(value *source.Value) []string {
	previousProblemCount := len(r.problems)
	names := r.readChoices(value, "a provider", listProviderNames()...)
	if value != nil && len(names) == 0 && len(r.problems) == previousProblemCount {
		r.fail(value.Span, "`providers` must name at least one provider")
	}
	return names
}

func readProviders(r *reader, value *source.Value) applyFunc {
	excluded := listMissing(r.readProviderNames(value), listProviderNames())
	return func(p *Policy) { p.ExcludedProviders = excluded }
}

func findProviderRelaxations(before, after *Policy) []Relaxation {
	excluded := listMissing(before.ExcludedProviders, after.ExcludedProviders)
	return newRelaxations(excluded, RelaxationRemoved, "no longer reviews the provider %s")
}

// CoversProvider reports whether the entry applies to a provider's subjects.
func (p ForbidEntry) CoversProvider(provider model.Provider) bool {
	return len(p.Providers) == 0 || slices.Contains(p.Providers, provider.String())
}

// findProviderRelaxations finds the providers for which others, the entries that still forbid item, forbid it to
// fewer subjects than they do for all providers together.
func (p ForbidEntry) findProviderRelaxations(item ForbidItem, t target, others []ForbidEntry) []Relaxation {
	var all []Relaxation
	for _, provider := range model.ListProviders() {
		covering := xslices.Filter(others, func(other ForbidEntry) bool { return other.CoversProvider(provider) })
		if !p.CoversProvider(provider) || len(covering) == len(others) {
			continue
		}
		found := p.findExemptionRelaxations(item, t, covering)
		if kinds := p.listUncoveredKinds(item, t, covering); len(kinds) > len(p.listUncoveredKinds(item, t, others)) {
			found = append(found, newRemovedItemRelaxation(item, t, kinds))
		}
		for _, relaxation := range found {
			relaxation.Value = append(relaxation.Value, provider.String())
			relaxation.Summary += " in " + provider.GetProductName()
			all = append(all, relaxation)
		}
	}
	return all
}
