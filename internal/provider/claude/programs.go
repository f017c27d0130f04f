package claude

import (
	"slices"

	"agentgate/internal/provider/claude/catalog"

	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/provider/claude/toolset"
)

// ProgramList is what one file, plugin or job makes Claude Code run.
type ProgramList struct {
	Subject model.Subject // its Scope is the directory that the programs run in
	// Path is the defining file. It is empty for a plugin or a job.
	Path    string
	Hooks   []settings.Hook
	Servers []settings.Server // MCP servers
	// Commands holds helpers such as statusLine, a skill's injected commands, and a plugin's other programs.
	Commands []program.Definition
	// These explain the hooks and servers that Claude Code drops.
	HookProblems, ServerProblems []*model.Problem
}

// ListPrograms returns the project's program lists that are not empty.
func ListPrograms(project *toolset.Project) []ProgramList {
	var lists []ProgramList
	add := func(list ProgramList) {
		if len(list.Hooks)+len(list.Servers)+len(list.Commands)+len(list.HookProblems)+len(list.ServerProblems) > 0 {
			lists = append(lists, list)
		}
	}
	for _, job := range project.Jobs {
		add(ProgramList{Subject: toolset.NewJobSubject(job), Servers: job.Servers})
		for _, file := range job.Settings {
			add(listSettingsPrograms(toolset.NewJobSubject(job), "", file))
		}
	}
	for _, scope := range project.Scopes {
		add(listPluginPrograms(scope))
		for _, file := range scope.Agents {
			add(ListAgentPrograms(scope, file))
		}
		for _, skill := range scope.Skills {
			if skill.Skip == nil {
				add(ProgramList{
					Subject: NewSkillSubject(scope, skill), Path: skill.Source.Path,
					Hooks: skill.Hooks, Commands: skill.Commands, HookProblems: skill.HookProblems,
				})
			}
		}
		if scope.Kind != discovery.ScopeProject {
			continue
		}
		for _, file := range scope.Settings {
			add(listSettingsPrograms(NewScopeSubject(scope), file.Source.Path, file))
		}
		if file := project.MCP[scope.Dir]; file != nil {
			list := ProgramList{Subject: NewScopeSubject(scope), Path: file.Source.Path, Servers: file.Servers}
			if !scope.IsCodexPlugin {
				list.ServerProblems = file.ListServerProblems()
			}
			add(list)
		}
	}
	return lists
}

// ListAgentPrograms returns an empty list if file does not load.
func ListAgentPrograms(scope *toolset.Scope, file *discovery.Agent) ProgramList {
	if file.Skip != nil {
		return ProgramList{}
	}
	return ProgramList{
		Subject: NewAgentSubject(scope, file), Path: file.Source.Path,
		Hooks: file.Hooks.List, HookProblems: file.Hooks.Problems,
		Servers: file.Servers, ServerProblems: file.ServerProblems,
	}
}

func listSettingsPrograms(subject model.Subject, path string, file *settings.File) ProgramList {
	list := ProgramList{Subject: subject, Path: path, Hooks: file.Hooks.List, HookProblems: file.Hooks.Problems}
	for _, helper := range file.ListHelpers() {
		list.Commands = append(list.Commands, helper.Definition)
	}
	return list
}

// listPluginPrograms returns an empty list unless scope is a plugin.
func listPluginPrograms(scope *toolset.Scope) ProgramList {
	list := ProgramList{
		Subject: NewScopeSubject(scope),
		Hooks:   scope.Hooks, HookProblems: scope.HookProblems,
		Servers: scope.Servers, ServerProblems: scope.ServerProblems,
	}
	for _, server := range slices.Concat(scope.LanguageServers, scope.Monitors) {
		list.Commands = append(list.Commands, server.Definition)
	}
	return list
}

// Convert returns the provider-neutral form of the list.
func (l ProgramList) Convert(project *toolset.Project) provider.ProgramList {
	var programs []provider.Program
	for _, hook := range l.Hooks {
		converted := ConvertProgram(project, l.Subject.Scope, model.ProgramHook, hook.Definition)
		converted.CanBlock = hook.GetBlocking() >= catalog.BlocksUnlessObserver
		programs = append(programs, converted)
	}
	for _, server := range l.Servers {
		converted := ConvertProgram(project, l.Subject.Scope, model.ProgramMCPServer, server.Definition)
		converted.Name = server.Name
		programs = append(programs, converted)
	}
	for _, command := range l.Commands {
		programs = append(programs, ConvertProgram(project, l.Subject.Scope, model.ProgramHelper, command))
	}
	return provider.ProgramList{Subject: l.Subject, Path: l.Path, Programs: programs}
}

// ConvertProgram returns the provider-neutral form of a program that runs in dir.
func ConvertProgram(
	project *toolset.Project, dir string, kind model.ProgramKind, definition program.Definition,
) provider.Program {
	return provider.Program{
		Kind:       kind,
		Command:    definition.Config.Get("command"),
		Args:       definition.Config.Get("args"),
		URL:        definition.Config.Get("url"),
		FollowCode: func() program.Code { return project.GetCode(dir, definition) },
	}
}
