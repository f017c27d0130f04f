package toolset

import (
	"fmt"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/discovery"
)

// FindCaller returns the caller that a person names, as it runs in a session that starts in the scope. The name is
// "main", "agent:NAME", "skill:NAME", "plugin:NAME" or "workflow:NAME".
func (s *Scope) FindCaller(text string) (*Caller, error) {
	if text == model.SessionName {
		return s.Session(), nil
	}
	prefix, name, _ := strings.Cut(text, ":")
	kind := model.Kind(prefix)
	switch kind {
	case model.KindAgent:
		if agent := s.findAgent(name); agent != nil {
			return agent.AsCaller(), nil
		}
	case model.KindSkill:
		if skill := s.FindSkill(strings.TrimPrefix(name, "/")); skill != nil {
			return s.NewSkillCaller(skill), nil
		}
	case model.KindPlugin, model.KindWorkflow:
	default:
		return nil, fmt.Errorf("%s is not `main`, `agent:NAME`, `skill:NAME` or `workflow:NAME`", display.Quote(text))
	}

	// Plugins and workflows belong to no project scope. A plugin's agents and skills can be named even if it is not enabled.
	var known []string
	for _, caller := range s.Project.ListCallers() {
		switch {
		case caller.Kind != kind:
		case caller.Name != name:
			known = append(known, caller.Name)
		case kind == model.KindWorkflow || caller.Agent.Scope.Kind != discovery.ScopeProject:
			return caller, nil
		default:
			return nil, fmt.Errorf("the %s %s loads only in %s", kind, display.Quote(name), display.Quote(caller.Scope))
		}
	}
	if kind == model.KindAgent {
		if err := s.Project.ExplainSkippedAgent(name); err != nil {
			return nil, err
		}
		for _, builtIn := range catalog.BuiltIns {
			known = append(known, builtIn.Name)
		}
	}
	return nil, display.NewNotFoundError(string(kind), name, known)
}

// ExplainSkippedAgent returns the reason for which Claude Code skips the agent file that has the name, or nil if there is none.
func (p *Project) ExplainSkippedAgent(name string) error {
	for _, scope := range p.Scopes {
		for _, agent := range scope.Agents {
			if agent.Name == name && agent.Skip != nil {
				return fmt.Errorf("%s does not load: %s", display.Quote(agent.Source.Path), agent.Skip.Cause)
			}
		}
	}
	return nil
}
