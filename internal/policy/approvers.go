package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/source"
)

// allCapabilities is the value of ApproverGroup.Capabilities for an entry without `capabilities`.
const allCapabilities = ^model.Capability(0)

// ApproverGroup says who must approve grants of some capabilities.
type ApproverGroup struct {
	Capabilities model.Capability
	MinRisk      model.Risk // empty for every risk
	From         []string   // logins and org/team, in lower case
}

// FindApproverGroups returns the groups that must each approve grant.
func (p *Policy) FindApproverGroups(grant model.Grant) []ApproverGroup {
	// A relaxation can remove any group, and a grant that was stored before risks existed has none.
	ignoresRisk := grant.Kind == model.GrantPolicy || grant.Risk == ""
	var groups []ApproverGroup
	for _, group := range p.Approvers {
		hasCapability := group.Capabilities == allCapabilities || group.Capabilities.Has(grant.Capability)
		if hasCapability && (ignoresRisk || grant.Risk.Rank() >= group.MinRisk.Rank()) {
			groups = append(groups, group)
		}
	}
	return groups
}

// Includes reports whether any of a person's names, their login and their teams, is in the group.
func (a ApproverGroup) Includes(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(a.From, strings.ToLower(name)) })
}

func readApprovers(r *reader, value *source.Value) applyFunc {
	groups := readList(value, r.readApproverGroup)
	return func(p *Policy) { p.Approvers = slices.Concat(p.Approvers, groups) }
}

func (r *reader) readApproverGroup(value *source.Value) ApproverGroup {
	r.readFields(value, "capabilities", "min-risk", "from")
	group := ApproverGroup{
		Capabilities: r.readCapabilitySet(value.Get("capabilities")),
		From:         readList(r.getRequired(value, "from"), r.readApprover),
	}
	group.Capabilities = cmp.Or(group.Capabilities, allCapabilities)
	if minRisk := value.Get("min-risk"); minRisk != nil {
		if risk := r.readRisk(minRisk); risk != model.RiskRoutine {
			group.MinRisk = risk
		}
	}
	if len(group.From) == 0 {
		r.fail(value.Span, "`from` must name someone")
	}
	return group
}

// findApproverRelaxations finds the groups whose approval someone else can now give.
func findApproverRelaxations(before, after *Policy) []Relaxation {
	var all []Relaxation
	for _, group := range before.Approvers {
		unprotected := group.Capabilities
		for _, other := range after.Approvers {
			if len(listMissing(group.From, other.From)) == 0 && other.MinRisk.Rank() <= group.MinRisk.Rank() {
				unprotected &^= other.Capabilities
			}
		}
		if unprotected != 0 {
			all = append(all, newApproverRelaxation(group, unprotected, after.Approvers))
		}
	}
	return all
}

// newApproverRelaxation describes who among remaining approves the unprotected capabilities in place of group.
func newApproverRelaxation(group ApproverGroup, unprotected model.Capability, remaining []ApproverGroup) Relaxation {
	var successors, riskLimitedGroups []string
	condition := ""
	for _, other := range remaining {
		switch {
		case !other.Capabilities.Has(unprotected):
		case other.MinRisk.Rank() <= group.MinRisk.Rank():
			successors = append(successors, other.From...)
		default:
			riskLimitedGroups = append(
				riskLimitedGroups,
				model.Digest(string(other.MinRisk), computeSetDigest(other.From)),
			)
			if len(listMissing(group.From, other.From)) == 0 && other.Capabilities&unprotected == unprotected {
				condition = fmt.Sprintf(" for grants below %s risk", other.MinRisk)
			}
		}
	}
	replacement := "anyone with write access"
	if len(successors) > 0 {
		replacement = display.QuoteAll(successors, len(successors))
	}
	replaced := display.QuoteAll(group.From, len(group.From))
	value := []string{computeSetDigest(group.From), computeSetDigest(successors), computeSetDigest(unprotected.Names())}
	return Relaxation{
		Code:    RelaxationChanged,
		Value:   append(value, slices.Sorted(slices.Values(riskLimitedGroups))...),
		Summary: fmt.Sprintf("takes approval from %s in place of %s%s", replacement, replaced, condition),
	}
}
