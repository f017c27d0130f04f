package diff

import (
	"slices"

	"agentgate/internal/compare"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/xslices"
)

// A definition is an agent or a skill in its scope. Exactly one of agent and skill is set.
type definition struct {
	agent *toolset.Agent
	skill *discovery.Skill
	scope *toolset.Scope
}

func newAgentDefinition(agent *toolset.Agent) definition {
	return definition{agent: agent, scope: agent.Scope}
}

func listDefinitions(scope *toolset.Scope) []definition {
	definitions := xslices.Map(scope.OwnAgents, newAgentDefinition)
	for _, skill := range scope.LoadedSkills() {
		definitions = append(definitions, definition{skill: skill, scope: scope})
	}
	return definitions
}

func (d definition) getIdentity() compare.Identity {
	if d.agent != nil {
		return compare.Identity{Name: d.agent.Name, Prose: getAgentProse(d.agent)}
	}
	return compare.Identity{Name: d.skill.Name, Prose: getSkillProse(d.skill)}
}

// getInvocation returns the tool that starts the definition, and the name by which it does.
func (d definition) getInvocation() invocation {
	if d.agent != nil {
		return invocation{"Agent", d.agent.Name}
	}
	return invocation{"Skill", d.skill.Name}
}

func (d definition) listHooks() []compare.Program {
	if d.agent != nil {
		return getAgentHooks(d.agent)
	}
	return convertHooks(d.scope.ListSkillHooks(d.skill))
}

// addNewDefinition adds the change of a definition that has no predecessor, and records it for compareOrigins.
func (c *comparison) addNewDefinition(added definition, change model.Change) {
	c.addedDefinitions = append(c.addedDefinitions, added)
	c.addedChangeIndexes[added] = len(c.changes)
	c.changes = append(c.changes, change)
}

// compareOrigins adds to each new definition the restrictions that it lacks and that its origin had.
func (c *comparison) compareOrigins() {
	origins := compare.FindOrigins(c.removedDefinitions, c.addedDefinitions, definition.getIdentity)
	for added, origin := range origins {
		change := &c.changes[c.addedChangeIndexes[added]]
		c.addLostRestrictions(change, origin, added)
		change.AddGrants(c.listEscapedRules(origin.getInvocation(), added.getInvocation()))
	}
}

// addLostRestrictions adds to change, which treats after as new, what after gains by lacking a restriction of before.
func (c *comparison) addLostRestrictions(change *model.Change, before, after definition) {
	var grants []model.Grant
	switch {
	case before.agent != nil && after.agent != nil:
		grants = c.compareAgent(change.Scope, before.agent, after.agent).Grants
	case before.skill != nil && after.skill != nil:
		grants = skillPair{c, before.scope, after.scope, before.skill, after.skill}.compare().Grants
	default:
		grants = c.listConversionGrants(before, after)
	}
	compare.AddLostRestrictions(change, before.getIdentity().Name, grants)
}

// listConversionGrants compares an agent that becomes a skill, or a skill that becomes an agent.
func (c *comparison) listConversionGrants(before, after definition) []model.Grant {
	var cause model.Cause
	var grants []model.Grant
	if after.agent != nil {
		cause = model.NewCause(after.agent.File().Anchor())
		// The model can start any agent. A new agent's tools are already grants.
		if !before.skill.ModelInvocable {
			grants = append(grants, newInvocationGrant(cause))
		}
	} else {
		cause = model.NewCause(after.skill.Source.LineAt(0))
		runners := agentPair{comparison: c, before: before.agent, after: after.scope.FindSkillRunner(after.skill)}
		// No restriction of the agent withheld a tool that only the main conversation has.
		mainOnlyTools := runners.after.ListToolsNotIn(after.scope.LookupAgent("general-purpose"))
		disallowedTools := listRuleTexts(after.skill.DisallowedTools.Entries)
		gained := slices.DeleteFunc(runners.after.ListToolsNotIn(before.agent), func(tool string) bool {
			return slices.Contains(mainOnlyTools, tool) || slices.Contains(disallowedTools, tool)
		})
		grants = slices.Concat(runners.listToolGrants(gained), runners.listModeGrants(), runners.listIsolationGrants())
		for i := range grants {
			grants[i].Cause = cause
		}
	}
	locate := func(model.Span) model.Cause { return cause }
	return append(grants, c.CompareHooks(before.listHooks(), after.listHooks(), locate)...)
}
