package policy

import (
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/source"
	"agentgate/internal/xslices"
)

// IsExempt reports whether the `except` of the item's entry matches one of spellings, which all name one value.
func (b ForbidItem) IsExempt(spellings ...string) bool {
	return slices.ContainsFunc(
		spellings,
		func(spelling string) bool { return matchesName(b.listExemptions(), spelling) },
	)
}

func (b ForbidItem) listExemptions() []string {
	if b.exemptions == nil {
		return nil
	}
	return *b.exemptions
}

func (b ForbidItem) dropExemptions() ForbidItem { return ForbidItem{Key: b.Key, Value: b.Value} }

// readExemptions reads an entry's `except`, which may be nil, into its items.
func (r *reader) readExemptions(value *source.Value, items []ForbidItem) {
	if value == nil || len(items) == 0 {
		return
	}
	key := items[0].Key
	switch {
	case slices.ContainsFunc(items, func(item ForbidItem) bool { return item.Key != key }):
		r.fail(value.Span, "`except` is ambiguous in an entry that forbids by several keys; write one entry for each")
		return
	case key == ForbidCapability || key == ForbidWithoutPrompt:
		r.fail(value.Span, "`except` does not apply to `%s`; list only the values to forbid", key)
		return
	}
	exemptions := r.readForbidValues(key, value)
	if key == ForbidModel {
		for i := range exemptions {
			exemptions[i] = strings.ToLower(exemptions[i])
		}
		// An agent that inherits its model chooses none, so the session's model is the one that is checked.
		exemptions = append(exemptions, inheritedModel)
	}
	for i := range items {
		if key != ForbidModel || items[i].Value != inheritedModel {
			items[i].exemptions = &exemptions
		}
	}
}

const inheritedModel = "inherit"

// findExemptionRelaxations finds the values that others, the entries that still forbid item, newly exempt.
func (p ForbidEntry) findExemptionRelaxations(item ForbidItem, t target, others []ForbidEntry) []Relaxation {
	strictEntries := xslices.Filter(others, func(other ForbidEntry) bool {
		return len(other.listNewExemptions(item)) == 0
	})
	kinds := p.listUncoveredKinds(item, t, strictEntries)
	if len(kinds) == len(p.listUncoveredKinds(item, t, others)) {
		return nil
	}
	var all []Relaxation
	for _, other := range others {
		for _, exemption := range other.listNewExemptions(item) {
			relaxation := newRemovedItemRelaxation(item, t, kinds)
			relaxation.Code = RelaxationAdded
			relaxation.Value = append(relaxation.Value, exemption)
			relaxation.Summary = fmt.Sprintf(
				"exempts %s from the entry that forbids %s",
				display.Quote(exemption),
				item,
			)
			all = append(all, relaxation)
		}
	}
	return all
}

// listNewExemptions returns the patterns that the entry exempts from the value of previous, and previous does not.
func (p ForbidEntry) listNewExemptions(previous ForbidItem) []string {
	index := slices.IndexFunc(
		p.Items,
		func(item ForbidItem) bool { return item.dropExemptions() == previous.dropExemptions() },
	)
	exemptions := slices.Clone(p.Items[index].listExemptions())
	return slices.DeleteFunc(exemptions, func(pattern string) bool { return previous.IsExempt(pattern) })
}
