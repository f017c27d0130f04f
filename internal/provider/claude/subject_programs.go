package claude

import (
	"iter"
	"maps"
	"slices"

	"agentgate/internal/compare"
	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/toolset"
)

func (s subject) ListAutomaticPrograms() []compare.Program {
	var programs []compare.Program
	add := func(kind model.ProgramKind, name string, definition program.Definition, code program.Code) {
		programs = append(programs, compare.Program{Kind: kind, Name: name, Definition: definition, Code: code})
	}
	addServers := func(kind model.ProgramKind, servers []toolset.Server) {
		for _, server := range servers {
			add(kind, server.Name, server.Definition, server.Code)
		}
	}
	scope := s.caller.Agent.Scope
	hooks := s.caller.OwnHooks()
	if !s.runsInSession() {
		hooks = s.caller.Hooks()
		addServers(model.ProgramMCPServer, scope.MCPServers())
		addServers(model.ProgramLanguageServer, scope.PluginLanguageServers())
		addServers(model.ProgramMonitor, scope.PluginMonitors())
		for _, helper := range scope.Helpers() {
			add(model.ProgramHelper, helper.Name, helper.Definition, helper.Code)
		}
	}
	addServers(model.ProgramMCPServer, s.caller.Agent.Servers())
	for _, hook := range hooks {
		add(model.ProgramHook, hook.Event, hook.Definition, hook.Code)
	}
	for _, command := range s.caller.Commands() {
		add(model.ProgramInjectedCommand, command.Skill.Name, command.Definition, command.Code)
	}
	return programs
}

// ListInheritedSubjects implements provider.SubjectIndex.
func (x *SubjectIndex) ListInheritedSubjects() iter.Seq2[model.Subject, func() provider.Subject] {
	return func(yield func(model.Subject, func() provider.Subject) bool) {
		for _, scope := range x.resolve().Scopes {
			if scope.Kind == discovery.ScopeProject && !x.yieldInheritedSubjects(scope, yield) {
				return
			}
		}
	}
}

func (x *SubjectIndex) yieldInheritedSubjects(
	scope *toolset.Scope, yield func(model.Subject, func() provider.Subject) bool,
) bool {
	// These are in the order in which a name is resolved.
	var sources []*toolset.Scope
	for outer := scope.Outer; outer != nil; outer = outer.Outer {
		sources = append(sources, outer)
	}
	isShadowed := map[string]bool{}
	for _, source := range slices.Concat(sources, scope.EnabledPlugins()) {
		for _, agent := range source.OwnAgents {
			if isShadowed[agent.Name] || scope.FindOwnAgent(agent.Name) != nil {
				continue
			}
			isShadowed[agent.Name] = true
			resolve := func() provider.Subject { return x.NewSubject(scope.ResolveAgent(agent).AsCaller()) }
			if !yield(model.Subject{Kind: model.KindAgent, Name: agent.Name, Scope: source.Dir}, resolve) {
				return false
			}
		}
	}
	for _, table := range scope.Project.ListSkillTables(scope.Scope) {
		for _, name := range slices.Sorted(maps.Keys(table.Skills)) {
			skill := table.Skills[name]
			if skill.Home == scope.Scope || name != skill.Name || scope.FindSkill(name) != skill {
				continue
			}
			resolve := func() provider.Subject { return x.NewSubject(scope.NewSkillCaller(skill)) }
			if !yield(model.Subject{Kind: model.KindSkill, Name: name, Scope: skill.Home.Dir}, resolve) {
				return false
			}
		}
	}
	return true
}
