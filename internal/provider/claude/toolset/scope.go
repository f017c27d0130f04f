package toolset

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/tree"
	"agentgate/internal/xslices"
)

// Scope is one set of agents and skills, and the settings that they run under.
type Scope struct {
	*discovery.Scope
	Project *Project
	// Outer is the enclosing project scope, whose agents load here too.
	Outer *Scope
	// OwnAgents holds the agents that the scope defines, sorted by name.
	OwnAgents []*Agent

	env    *environment
	byName map[string]*Agent
	// isJob is set for the session of a workflow job, which always runs in jobMode.
	isJob   bool
	jobMode PermissionMode

	// These are worked out on first use.
	engine       func() *permissions.Engine
	mainAgent    func() *Agent
	reachable    func() model.Capability
	skillCommand func() *Command
	contextHash  func() uint64
	contentHash  func() uint64
}

// newScope leaves the scope's own agents for the caller to resolve.
func (p *Project) newScope(found *discovery.Scope) *Scope {
	s := &Scope{Scope: found, Project: p, byName: make(map[string]*Agent, len(found.Agents))}
	if found.Kind == discovery.ScopeProject {
		s.Outer = p.findEnclosingScope(found.Dir)
	}
	s.env = newEnvironment(s)
	s.engine = sync.OnceValue(s.newEngine)
	s.mainAgent = sync.OnceValue(s.findMainAgent)
	s.reachable = sync.OnceValue(s.findReachable)
	s.skillCommand = sync.OnceValue(s.findSkillCommand)
	s.contextHash = sync.OnceValue(s.computeContextHash)
	s.contentHash = sync.OnceValue(s.computeContentHash)

	for _, file := range found.Agents {
		if file.Skip != nil {
			continue
		}
		agent := s.byName[file.Name]
		if agent == nil {
			agent = &Agent{Name: file.Name, Scope: s, definition: &definition{home: s}}
			s.byName[file.Name] = agent
			s.OwnAgents = append(s.OwnAgents, agent)
		}
		agent.files = append(agent.files, file)
	}
	slices.SortFunc(s.OwnAgents, func(a, b *Agent) int { return strings.Compare(a.Name, b.Name) })
	return s
}

// FindOwnAgent returns the agent of that name if this scope defines it, or nil.
func (s *Scope) FindOwnAgent(name string) *Agent { return s.byName[name] }

// LookupAgent returns the agent that a name resolves to here, or nil.
func (s *Scope) LookupAgent(name string) *Agent {
	if own := s.byName[name]; own != nil {
		return own
	}
	return s.FindShadowedAgent(name)
}

// FindShadowedAgent returns the outer or built-in agent of that name as it would run here, or nil.
func (s *Scope) FindShadowedAgent(name string) *Agent {
	for outer := s.Outer; outer != nil; outer = outer.Outer {
		if outerAgent := outer.byName[name]; outerAgent != nil {
			return s.resolveDefinition(name, outerAgent.definition)
		}
	}
	if builtIn := s.Project.builtIns[name]; builtIn != nil {
		return s.resolveDefinition(name, builtIn)
	}
	return nil
}

// ResolveFile returns the agent that a file would be in the scope.
func (s *Scope) ResolveFile(file *discovery.Agent) *Agent {
	return s.resolveDefinition(file.Name, &definition{files: []*discovery.Agent{file}, home: s})
}

// ResolveAgent returns another scope's agent as it would be under this scope's settings.
func (s *Scope) ResolveAgent(agent *Agent) *Agent {
	return s.resolveDefinition(agent.Name, agent.definition)
}

// resolveDefinition resolves a definition under this scope's settings.
func (s *Scope) resolveDefinition(name string, defined *definition) *Agent {
	agent := &Agent{Name: name, Scope: s, definition: defined}
	agent.resolve()
	return agent
}

// ListInheritedAgents returns the outer agents whose tools differ here, under this scope's settings.
func (s *Scope) ListInheritedAgents() []*Agent {
	if s.Outer == nil || s.ToolsKey() == s.Outer.ToolsKey() {
		return nil
	}
	var differing []*Agent
	for _, name := range s.Outer.ListAgentNames() {
		current := s.LookupAgent(name)
		if current.home != s && !current.HasSameTools(s.Outer.LookupAgent(name)) {
			differing = append(differing, current)
		}
	}
	return differing
}

// ListAgentNames returns, sorted, the names of the agents that files define here or further out.
func (s *Scope) ListAgentNames() []string {
	var names []string
	for scope := s; scope != nil; scope = scope.Outer {
		names = slices.AppendSeq(names, maps.Keys(scope.byName))
	}
	return xslices.SortUnique(names)
}

// ToolsKey is the same for two scopes whose settings give every agent the same tools.
func (s *Scope) ToolsKey() string { return s.env.toolsKey }

// IsAtLeastAsRestrictive reports whether this scope's settings take away every tool that the other's do. An agent can
// then have no tool here that it would lack there.
func (s *Scope) IsAtLeastAsRestrictive(other *Scope) bool {
	current := s.env
	previous := other.env
	return hasAllKeys(current.denied, previous.denied) &&
		hasAllKeys(current.deniedMCP.spans, previous.deniedMCP.spans) &&
		hasAllKeys(current.disabledMCP.spans, previous.disabledMCP.spans) &&
		hasAllKeys(current.deniedAgents, previous.deniedAgents) &&
		current.memoryDisabledSpan.IsZero() == previous.memoryDisabledSpan.IsZero() &&
		current.depth <= previous.depth &&
		current.mainAgentName == previous.mainAgentName
}

func hasAllKeys(set, expected map[string]model.Span) bool {
	for key := range expected {
		if _, found := set[key]; !found {
			return false
		}
	}
	return true
}

// ListUnreadableSources returns the places in the scope whose effect cannot be told.
func (s *Scope) ListUnreadableSources() []tree.Unreadable {
	all := slices.Clone(s.UnreadableSources)
	add := func(file *model.File, problem *model.Problem) {
		all = append(all, tree.Unreadable{
			Path:     file.Path,
			Cause:    problem.Cause,
			Identity: model.Digest(file.Text),
		})
	}
	for _, agent := range s.Agents {
		if agent.Unreadable {
			add(agent.Source, agent.Broken)
		}
	}
	for _, document := range s.Documents() {
		if document.Unreadable {
			add(document.Source, document.Problem)
		}
	}
	return all
}
