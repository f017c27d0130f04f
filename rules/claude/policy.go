package claude

import (
	"slices"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/frontmatter"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/rules"
)

// checkInheritedAgents is Claude Code's part of the policy rule. It checks each agent under the settings of the scopes
// nested in its own, where it also loads.
//
// Checking every agent in every scope would be quadratic. So an item is checked only in the scopes where an agent with
// every tool would violate it, and only for the agents that could violate it and have not been reported yet.
func checkInheritedAgents(in *projectInput) {
	if len(in.run.Policy.Forbid) == 0 {
		return
	}
	source := &model.File{Text: "---\nname: any agent\ndescription: It has every tool.\n---\n"}
	unrestricted := &discovery.Agent{File: frontmatter.Parse(source, in.release)}
	var subjects lazy.Map[*toolset.Scope, provider.Subject]
	getUnrestricted := func(scope *toolset.Scope) provider.Subject {
		return subjects.Get(scope, func() provider.Subject { return in.newSubject(scope.ResolveFile(unrestricted)) })
	}
	for _, entry := range in.run.Policy.Forbid {
		for _, item := range entry.Items {
			if entry.Covers(model.KindAgent, item) {
				search := nestedScopeSearch{
					projectInput:    in,
					entry:           entry,
					item:            item,
					getUnrestricted: getUnrestricted,
				}
				search.checkScopes()
			}
		}
	}
}

// nestedScopeSearch finds the violations of one forbidden item.
type nestedScopeSearch struct {
	*projectInput
	entry policy.ForbidEntry
	item  policy.ForbidItem
	// getUnrestricted returns an agent that has every tool.
	getUnrestricted func(*toolset.Scope) provider.Subject
}

func (s nestedScopeSearch) checkScopes() {
	candidates := map[*toolset.Scope][]*toolset.Agent{} // by the scope that defines them
	for _, scope := range s.project.Scopes {
		if scope.Outer == nil || !s.allowsViolation(scope) {
			continue
		}
		for outer := scope.Outer; outer != nil; outer = outer.Outer {
			if _, isListed := candidates[outer]; !isListed {
				candidates[outer] = s.listCandidates(outer)
			}
			candidates[outer] = slices.DeleteFunc(candidates[outer], func(agent *toolset.Agent) bool {
				nested := scope.LookupAgent(agent.Name)
				return nested.Home() == outer &&
					s.run.ReportViolations(&s.Reporter, s.newSubject(nested), s.entry, s.item)
			})
		}
	}
}

// allowsViolation reports whether an agent in scope can have a violation that is not reported for the session.
func (s nestedScopeSearch) allowsViolation(scope *toolset.Scope) bool {
	// An agent gets a tool that is not in the catalogue only by naming it.
	kind, _ := s.release.Classify(s.item.Value)
	if s.item.Key == policy.ForbidTool && kind == catalog.Newer ||
		s.item.Key == policy.ForbidCapability && s.item.Value == "unknown" {
		return true
	}
	subject := s.getUnrestricted(scope)
	return slices.ContainsFunc(s.run.FindViolations(subject, s.item), func(violation provider.Evidence) bool {
		return !s.run.IsReportedForSession(subject, s.entry, s.item, violation)
	})
}

// listCandidates returns the agents of scope that have no violation there, but could have one under other settings.
func (s nestedScopeSearch) listCandidates(scope *toolset.Scope) []*toolset.Agent {
	withoutSettings := s.project.NewEmptyScopeLike(scope)
	couldViolate := func(file *discovery.Agent) bool { return s.couldViolate(withoutSettings.ResolveFile(file)) }
	var candidates []*toolset.Agent
	for _, agent := range scope.OwnAgents {
		subject := s.newSubject(agent)
		if rules.IsInScope(subject, s.entry, s.item) && len(s.run.FindViolations(subject, s.item)) == 0 &&
			slices.ContainsFunc(agent.Files(), couldViolate) {
			candidates = append(candidates, agent)
		}
	}
	return candidates
}

// couldViolate takes an agent that is resolved without any settings.
func (s nestedScopeSearch) couldViolate(agent *toolset.Agent) bool {
	switch s.item.Key {
	case policy.ForbidWithoutPrompt:
		return agent.HasTool(settings.ParseRule(s.item.Value, model.Span{}).Pattern())
	case policy.ForbidMCPHost, policy.ForbidMCPServer:
		return agent.Capabilities.Has(model.CapabilityMCP) || len(agent.File().Servers) > 0
	case policy.ForbidPermissionMode, policy.ForbidModel, policy.ForbidPlugin:
		return true // the settings alone can cause these
	}
	return len(s.run.FindViolations(s.newSubject(agent), s.item)) > 0
}

func (c *checker) newSubject(agent *toolset.Agent) provider.Subject {
	return c.subjects.NewSubject(agent.AsCaller())
}
