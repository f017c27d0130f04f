package toolset

import (
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
)

// reachableCapabilities are those that count when an agent gets them by starting another.
const reachableCapabilities = model.RiskyCapabilities &^ model.CapabilityUnknown

// reachKey names a scope's agents under the settings of a scope inside it.
type reachKey struct {
	home     *Scope
	toolsKey string
}

// ComputeReach returns what the agent can do itself, or by starting another agent or a skill.
func (a *Agent) ComputeReach() model.Capability {
	reach := a.Capabilities
	if reach&reachableCapabilities != reachableCapabilities && a.HasTool("Agent") {
		reach |= a.Scope.ReachableCapabilities()
	}
	if !reach.Has(model.CapabilityShell) && a.HasTool("Skill") && a.Scope.InvocableCommand() != nil {
		reach |= model.CapabilityShell
	}
	return reach
}

// ReachableCapabilities returns what can be done by starting some agent here.
func (s *Scope) ReachableCapabilities() model.Capability { return s.reachable() }

func (s *Scope) findReachable() model.Capability {
	var reached model.Capability
	for _, agent := range s.OwnAgents {
		reached |= agent.Capabilities & reachableCapabilities
	}
	for _, builtIn := range catalog.BuiltIns {
		if reached != reachableCapabilities {
			reached |= s.LookupAgent(builtIn.Name).Capabilities & reachableCapabilities
		}
	}
	for outer := s.Outer; outer != nil && reached != reachableCapabilities; outer = outer.Outer {
		reached |= s.findReachableFrom(outer)
	}
	return reached
}

// findReachableFrom returns what the agents of an outer scope can do here. Scopes with the same settings share the
// answer, so an agent that this scope replaces still counts.
func (s *Scope) findReachableFrom(outer *Scope) model.Capability {
	key := reachKey{home: outer, toolsKey: s.ToolsKey()}
	return s.Project.reach.Get(key, func() model.Capability {
		var reached model.Capability
		for _, agent := range outer.OwnAgents {
			reached |= s.ResolveAgent(agent).Capabilities & reachableCapabilities
		}
		return reached
	})
}

// InvocableCommand returns an injected command that an agent can run by invoking a skill, even without Bash. It
// returns nil if there is none, or if all of them only read.
func (s *Scope) InvocableCommand() *Command { return s.skillCommand() }

func (s *Scope) findSkillCommand() *Command {
	for _, skill := range s.LoadedSkills() {
		if !s.IsModelInvocable(skill) {
			continue
		}
		for _, command := range FilterAllowedCommands(s.ListSkillCommands(skill)) {
			if command.Effect() != model.EffectOnlyReads {
				return &command
			}
		}
	}
	if s.Outer == nil {
		return nil
	}
	return s.Outer.InvocableCommand()
}
