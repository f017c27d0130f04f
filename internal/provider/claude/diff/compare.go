// Package diff compares two resolved Claude Code projects, and reports the grants that each subject gains.
package diff

import (
	"sync"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/provider/claude/toolset"
)

// maxNestedWork bounds the work of comparing outer agents and settings again in each scope that they reach. It
// counts agents, rules and servers. Past it, the remaining scopes require approval and are not compared.
const maxNestedWork = 50_000

// A comparison is the state of one call of Compare.
type comparison struct {
	provider.Comparison
	*compare.Comparer
	base, head   *toolset.Project
	changes      []model.Change
	agentLineage compare.Lineage[*toolset.Agent]
	// removedDefinitions and addedDefinitions hold the agents and skills that are in no lineage.
	removedDefinitions, addedDefinitions []definition
	// addedChangeIndexes maps each of addedDefinitions to its index in changes.
	addedChangeIndexes map[definition]int

	// reported holds the grants that are already shown. A nested scope does not repeat those of an outer one.
	reported map[reportedGrant]bool
	// unindexedGrants holds more of them. Few are ever looked up, and indexing all can take 100 MB.
	unindexedGrants map[model.Subject][]model.Grant
	nestedWork      int
	// comparedSessions holds the settings for which a nested session has been compared.
	comparedSessions map[[2]toolset.Fingerprint]bool
	// toolUsers holds which of a scope's agents have a tool.
	toolUsers map[toolUsersKey]toolUsers
	// toolLists holds each distinct list of gained tools. Changes share them, so they must not be modified.
	toolLists lazy.Map[string, []string]
	// reachCauses holds why a capability can be reached in a scope.
	reachCauses map[reachKey]model.Cause
	// getRestrictionLists returns the head's lists of deny and ask rules.
	getRestrictionLists func() [][]settings.Rule
}

type reportedGrant struct {
	of   model.Subject
	kind model.GrantKind
	key  string
}

func newComparison(base, head *toolset.Project, options provider.Comparison) *comparison {
	options.Watched |= model.RiskyCapabilities | model.CapabilityRead
	return &comparison{
		Comparison:       options,
		Comparer:         compare.New("Claude Code", head.ListFiles),
		base:             base,
		head:             head,
		changes:          []model.Change{},
		reported:         map[reportedGrant]bool{},
		unindexedGrants:  map[model.Subject][]model.Grant{},
		comparedSessions: map[[2]toolset.Fingerprint]bool{},
		toolUsers:        map[toolUsersKey]toolUsers{},
		reachCauses:      map[reachKey]model.Cause{},

		addedChangeIndexes:  map[definition]int{},
		getRestrictionLists: sync.OnceValue(func() [][]settings.Rule { return listRestrictions(head) }),
	}
}

// Compare returns how each subject differs between two projects. The projects may
// have been resolved for different releases of Claude Code.
func Compare(base, head *toolset.Project, options provider.Comparison) []model.Change {
	c := newComparison(base, head, options)
	scopes := c.pairScopes()
	for _, pair := range scopes {
		c.compareSources(pair)
		if pair.head.Kind != discovery.ScopePlugin || !pair.hasSameContext() {
			c.add(c.compareSession(pair))
		}
	}
	c.compareListings()
	c.compareMarketplaceFields()
	c.compareAgents(scopes)
	c.compareSkills(scopes)
	c.compareOrigins()
	c.compareJobs()
	c.compareUnreadableWorkflows()
	c.explainRelease()
	return c.changes
}

func (c *comparison) add(change model.Change) {
	if !change.IsEmpty() {
		c.changes = append(c.changes, change)
	}
}

func (c *comparison) isSameRelease() bool { return c.base.Release.Version == c.head.Release.Version }

// explainRelease says why a line that did not change is the cause of a grant.
func (c *comparison) explainRelease() {
	if c.isSameRelease() {
		return
	}
	reason := "Claude Code " + display.Quote(c.head.Release.Version) + " treats this differently from " +
		display.Quote(c.base.Release.Version)
	for _, change := range c.changes {
		for i := range change.Grants {
			change.Grants[i].Cause.Reason = reason
		}
	}
}

// isFirstReport notes that a grant is shown, and reports whether it was not before.
func (c *comparison) isFirstReport(subject model.Subject, grant model.Grant) bool {
	for _, shown := range c.unindexedGrants[subject] {
		c.reported[reportedGrant{of: subject, kind: shown.Kind, key: shown.Key}] = true
	}
	delete(c.unindexedGrants, subject)
	id := reportedGrant{of: subject, kind: grant.Kind, key: grant.Key}
	isFirst := !c.reported[id]
	c.reported[id] = true
	return isFirst
}

// consumeNestedBudget reports whether a nested scope may still be compared. The first time that it may not, it adds
// a grant that requires approval.
func (c *comparison) consumeNestedBudget(amount int) bool {
	wasWithin := c.nestedWork <= maxNestedWork
	c.nestedWork += amount
	if c.nestedWork <= maxNestedWork {
		return true
	}
	if wasWithin {
		const cause = "so many nested scopes inherit so many changed agents, rules and servers that not all were compared"
		c.addUnreadable(".", ".claude", c.head.Digest(), cause)
	}
	return false
}
