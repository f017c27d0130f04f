package diff

import (
	"slices"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/tree"
	"agentgate/internal/xslices"
)

// compareAgents compares what each agent's name resolves to in each scope. Built-in agents are left to the session,
// unless a file replaces one on either side.
func (c *comparison) compareAgents(scopes []scopePair) {
	c.agentLineage = traceAgents(scopes)
	inheritance := inheritance{changed: map[string][]string{}, remaining: map[inheritanceKey][]string{}}
	for _, pair := range scopes {
		names := listOwnAgentNames(pair)
		for _, name := range names {
			if !pair.hasSameContext() || !pair.hasSameFiles(name) {
				c.compareOwnAgent(pair, name)
			}
		}
		if pair.isNested() {
			c.compareInheritedAgents(pair, &inheritance)
		}
		if pair.head.Kind == discovery.ScopeProject && len(scopes) > 1 {
			inheritance.changed[pair.head.Dir] = slices.DeleteFunc(names, pair.hasSameFiles)
		}
	}
}

func listOwnAgentNames(pair scopePair) []string {
	agents := slices.Concat(pair.base.OwnAgents, pair.head.OwnAgents)
	return xslices.SortUnique(xslices.Map(agents, func(agent *toolset.Agent) string { return agent.Name }))
}

func (p scopePair) hasSameFiles(name string) bool {
	before := p.base.FindOwnAgent(name)
	after := p.head.FindOwnAgent(name)
	return before != nil && after != nil && slices.EqualFunc(before.Files(), after.Files(), haveSameText)
}

func haveSameText(a, b *discovery.Agent) bool { return a.Source.Text == b.Source.Text }

func getAgentProse(agent *toolset.Agent) compare.Prose {
	return compare.NewProse(agent.File().Description, agent.File().Body.Text())
}

func traceAgents(scopes []scopePair) compare.Lineage[*toolset.Agent] {
	var matchings []*compare.Matching[*toolset.Agent]
	for _, pair := range scopes {
		removed := slices.DeleteFunc(slices.Clone(pair.base.OwnAgents), func(agent *toolset.Agent) bool {
			return pair.head.FindOwnAgent(agent.Name) != nil
		})
		// An agent that takes the name of an outer or built-in one is compared with that one.
		added := slices.DeleteFunc(slices.Clone(pair.head.OwnAgents), func(agent *toolset.Agent) bool {
			before := pair.base.LookupAgent(agent.Name)
			return before != nil && !isMovedInward(before, agent)
		})
		matchings = append(matchings, compare.NewMatching(removed, added))
	}
	return compare.TraceLineage(matchings, getAgentProse)
}

// isMovedInward reports whether an outer agent of the base is now defined, unchanged, only in an inner scope.
func isMovedInward(before, after *toolset.Agent) bool {
	if before.IsBuiltIn() || before.Home() == before.Scope || !haveSameText(before.File(), after.File()) {
		return false
	}
	return after.Scope.FindShadowedAgent(after.Name) == nil
}

func (c *comparison) compareOwnAgent(pair scopePair, name string) {
	before := pair.base.LookupAgent(name)
	after := pair.head.LookupAgent(name)
	if pair.isDeleted {
		after = nil
	}
	if after == nil && c.agentLineage.HasSuccessor[before] {
		return
	}
	predecessor := c.agentLineage.Predecessors[after]
	if predecessor != nil {
		before = predecessor
		if c.isWiderScope(predecessor.Scope.Scope, pair.head.Scope) {
			before = nil
		}
	}
	change := c.compareAgent(pair.head.Dir, before, after)
	if predecessor != nil {
		if before == nil {
			c.addLostRestrictions(&change, newAgentDefinition(predecessor), newAgentDefinition(after))
		}
		change.AddGrants(c.listEscapedRules(invocation{"Agent", predecessor.Name}, invocation{"Agent", name}))
		change.SetPreviousIdentity(predecessor.Name, predecessor.Scope.Dir)
	}
	c.unindexedGrants[change.Subject] = change.Grants
	if change.Status == model.StatusAdded {
		c.addNewDefinition(newAgentDefinition(after), change)
		return
	}
	if after == nil {
		c.removedDefinitions = append(c.removedDefinitions, newAgentDefinition(before))
	}
	c.add(change)
}

// inheritance keeps the cost of nested scopes from growing with the number of agents around them.
type inheritance struct {
	// changed holds, by directory, the names of the agents whose files changed there.
	changed map[string][]string
	// remaining holds the names that have not yet been compared under some settings.
	remaining map[inheritanceKey][]string
}

// inheritanceKey is the same for two nested scopes in which every outer agent changes in the same way.
type inheritanceKey struct {
	outerDirectories string
	before           string
	after            string
}

// compareInheritedAgents finds what an outer agent gains only under the settings of a nested scope. Each such grant
// is shown for the first scope in which it arises.
func (c *comparison) compareInheritedAgents(pair scopePair, state *inheritance) {
	outerDirectories := slices.DeleteFunc(tree.ListAncestors(pair.head.Dir)[1:], func(dir string) bool {
		_, isScope := state.changed[dir]
		return !isScope
	})
	key := inheritanceKey{
		outerDirectories: strings.Join(outerDirectories, "\x00"),
		before:           pair.base.ToolsKey(),
		after:            pair.head.ToolsKey(),
	}
	names, seen := state.remaining[key]
	if !seen && (!pair.head.IsAtLeastAsRestrictive(pair.base) || !c.isSameRelease()) {
		names = pair.head.ListAgentNames()
	} else if !seen {
		for _, dir := range outerDirectories {
			names = append(names, state.changed[dir]...)
		}
	}
	if !c.consumeNestedBudget(len(names)) {
		return
	}

	remaining := []string{}
	for _, name := range names {
		if pair.base.FindOwnAgent(name) != nil || pair.head.FindOwnAgent(name) != nil {
			remaining = append(remaining, name)
			continue
		}
		after := pair.head.LookupAgent(name)
		if after == nil || after.IsBuiltIn() {
			continue
		}
		c.compareInheritedAgent(pair, after)
		// What a preloaded skill runs depends on a scope's allow rules too, and the key does not cover those.
		if preloadsCommands(after) {
			remaining = append(remaining, name)
		}
	}
	state.remaining[key] = remaining
}

func preloadsCommands(agent *toolset.Agent) bool {
	for _, file := range agent.Files() {
		for _, skill := range file.Preloaded {
			if len(skill.Commands) > 0 {
				return true
			}
		}
	}
	return false
}

func (c *comparison) compareInheritedAgent(pair scopePair, after *toolset.Agent) {
	before := pair.base.LookupAgent(after.Name)
	if predecessor := c.agentLineage.Predecessors[after.Home().FindOwnAgent(after.Name)]; predecessor != nil {
		before = pair.base.ResolveAgent(predecessor)
	}
	all := c.compareAgent(pair.head.Dir, before, after)
	atHome := model.Subject{Kind: model.KindAgent, Name: after.Name, Scope: after.Home().Dir}

	change := model.NewChange(all.Subject, all.Path, all.Status)
	change.Before = all.Before
	change.After = all.After
	for _, grant := range all.Grants {
		if !c.isFirstReport(atHome, grant) {
			continue
		}
		change.IncludeGrant(grant)
		if grant.Kind == model.GrantTool {
			change.Gained = append(change.Gained, grant.Tool)
		}
	}
	if change.Widens {
		c.add(change)
	}
}
