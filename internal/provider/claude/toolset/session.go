package toolset

import (
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/discovery"
)

// MainAgent returns the main conversation as an agent. If the settings name no agent for it, or one that does not
// load, it is built in and has every tool that is not denied.
func (s *Scope) MainAgent() *Agent { return s.mainAgent() }

func (s *Scope) findMainAgent() *Agent {
	main := &Agent{Name: model.SessionName, Scope: s, definition: s.Project.unrestricted, isSession: true}
	if named := s.findAgent(s.findMainAgentName()); named != nil {
		main.Name = named.Name
		main.definition = named.definition
	}
	main.resolve()
	return main
}

// findMainAgentName returns the name in the `agent` setting. A plugin's setting counts if the project has none.
func (s *Scope) findMainAgentName() string {
	name := s.env.mainAgentName
	if name != "" {
		return name
	}
	for _, plugin := range s.EnabledPlugins() {
		if plugin.env.mainAgentName != "" {
			name = plugin.env.mainAgentName
		}
	}
	return name
}

// findAgent is Lookup that also knows the agents of the enabled plugins, with or without their prefix.
func (s *Scope) findAgent(name string) *Agent {
	if name == "" {
		return nil
	}
	if agent := s.LookupAgent(name); agent != nil {
		return agent
	}
	plugins := s.EnabledPlugins()
	if s.Kind == discovery.ScopePlugin {
		plugins = []*Scope{s}
	}
	for _, plugin := range plugins {
		prefix := plugin.Plugin + ":"
		if agent := plugin.byName[prefix+strings.TrimPrefix(name, prefix)]; agent != nil {
			return s.ResolveAgent(agent)
		}
	}
	return nil
}

// IsNamedMainAtHome reports whether the agent is the main agent in the scope that defines it, too.
func (a *Agent) IsNamedMainAtHome() bool { return !a.IsBuiltIn() && a.home.env.mainAgentName == a.Name }
