package toolset

import (
	"maps"
	"path"
	"slices"

	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/xslices"
)

// Hook is a hook together with the repository's code that it runs.
type Hook struct {
	settings.Hook
	Code program.Code

	// mayNotRun is set if Claude Code may drop the hook, because another one in its file is malformed.
	mayNotRun bool
	project   *Project
	dir       string
}

// Server is an MCP server, a language server or a monitor, together with the repository's code that it runs.
type Server struct {
	settings.Server
	Code program.Code
}

// Helper is a setting whose value is a command, together with the repository's code that it runs.
type Helper struct {
	settings.Helper
	Code program.Code
}

// AllowedScript is an allow rule that names a script, together with the repository's code that it runs.
type AllowedScript struct {
	settings.AllowedScript
	Code program.Code
}

// AttachScriptCode takes the directory of the scope that has the rules.
func (p *Project) AttachScriptCode(dir string, list []settings.AllowedScript) []AllowedScript {
	return xslices.Map(list, func(script settings.AllowedScript) AllowedScript {
		return AllowedScript{AllowedScript: script, Code: p.GetCode(dir, script.Definition)}
	})
}

// ListAllowedScripts returns the scripts that the settings in effect run without a prompt.
func (s *Scope) ListAllowedScripts() []AllowedScript {
	return xslices.FlatMap(s.env.files, func(file *settings.File) []AllowedScript {
		return s.Project.AttachScriptCode(s.getSettingsDirectory(file), file.ListAllowedScripts())
	})
}

// Identity changes when the hook or its code does. Stored approvals depend on how it is made.
func (h Hook) Identity() string { return model.Digest(h.Key(), h.Code.Version) }

// CanBlock reports whether the hook's event lets it stop a tool call.
func (h Hook) CanBlock() bool { return slices.Contains(catalog.GuardEvents, h.Event) }

// IsGuard reports whether the hook can stop a tool call.
func (h Hook) IsGuard() bool {
	return h.CanBlock() && !h.mayNotRun && !h.isDead()
}

// IsEventGuard reports whether the hook can stop something other than a tool call, such as a prompt.
func (h Hook) IsEventGuard() bool {
	return !h.CanBlock() && h.GetBlocking() != catalog.NeverBlocks && !h.mayNotRun && !h.Code.Broken
}

// FilterGuards returns those of the hooks that can stop a tool call.
func FilterGuards(hooks []Hook) []Hook {
	return xslices.Filter(hooks, Hook.IsGuard)
}

func (p *Project) attachHookCode(dir string, list []settings.Hook) []Hook {
	return xslices.Map(list, func(hook settings.Hook) Hook {
		return Hook{Hook: hook, Code: p.GetCode(dir, hook.Definition), project: p, dir: dir}
	})
}

func markMayNotRun(hooks []Hook) {
	for i := range hooks {
		hooks[i].mayNotRun = true
	}
}

// attachServerCode leaves out the entries that only refer to a server by name.
func (p *Project) attachServerCode(dir string, list []settings.Server) []Server {
	var servers []Server
	for _, server := range list {
		if server.Config != nil {
			servers = append(servers, Server{Server: server, Code: p.GetCode(dir, server.Definition)})
		}
	}
	return servers
}

func indexByPattern(servers []Server) map[string]Server {
	return xslices.IndexBy(servers, Server.Pattern)
}

// getSettingsDirectory returns the directory in which the commands of a settings file start.
func (s *Scope) getSettingsDirectory(file *settings.File) string {
	if slices.Contains(s.Settings, file) {
		return s.Dir
	}
	return path.Dir(path.Dir(file.At))
}

func (s *Scope) areHooksDisabled() bool { return s.LookupSetting("disableAllHooks").IsBool(true) }

// OwnHooks returns the hooks that the settings, or the plugin itself, run for every agent.
func (s *Scope) OwnHooks() []Hook {
	if s.areHooksDisabled() {
		return nil
	}
	hooks := s.Project.attachHookCode(s.Dir, s.Hooks)
	for _, file := range s.env.files {
		hooks = append(hooks, s.Project.attachHookCode(s.getSettingsDirectory(file), file.Hooks.List)...)
	}
	return hooks
}

// PluginHooks returns the hooks of the tree's plugins that are enabled here.
func (s *Scope) PluginHooks() []Hook {
	if s.areHooksDisabled() {
		return nil
	}
	return xslices.FlatMap(s.EnabledPlugins(), (*Scope).OwnHooks)
}

// MCPServers returns the servers that start with the session, sorted by name. A server starts even if its tools
// are denied.
func (s *Scope) MCPServers() []Server {
	defined := indexByPattern(s.Project.attachServerCode(s.Dir, s.Servers))
	for _, file := range s.env.mcpFiles {
		maps.Copy(defined, s.Project.servers[file])
	}
	var servers []Server
	for _, pattern := range slices.Sorted(maps.Keys(defined)) {
		if !s.env.disabledMCP.covers(pattern) {
			servers = append(servers, defined[pattern])
		}
	}
	return servers
}

// HasServer reports whether the repository defines the MCP server for this scope.
func (s *Scope) HasServer(name string) bool {
	pattern := settings.ToServerPattern(name)
	_, found := s.env.findServer(s.Project, pattern)
	return found || slices.ContainsFunc(s.Servers, func(own settings.Server) bool { return own.Pattern() == pattern })
}

// PluginLanguageServers returns a plugin's language servers.
func (s *Scope) PluginLanguageServers() []Server {
	return s.Project.attachServerCode(s.Dir, s.LanguageServers)
}

// PluginMonitors returns the commands that a plugin keeps running in the background.
func (s *Scope) PluginMonitors() []Server { return s.Project.attachServerCode(s.Dir, s.Monitors) }

// Helpers returns the settings in effect whose value is a command, sorted by name.
func (s *Scope) Helpers() []Helper {
	byName := map[string]Helper{}
	for _, file := range s.env.files {
		for _, helper := range file.ListHelpers() {
			byName[helper.Name] = Helper{
				Helper: helper,
				Code:   s.Project.GetCode(s.getSettingsDirectory(file), helper.Definition),
			}
		}
	}
	return xslices.Map(slices.Sorted(maps.Keys(byName)), func(name string) Helper { return byName[name] })
}

// Hooks returns the hooks that any of the agent's files may bring, and the guards that it is sure to have.
func (a *Agent) Hooks() (all, guards []Hook) {
	if a.IsBuiltIn() || a.Scope.areHooksDisabled() {
		return nil, nil
	}
	p := a.Scope.Project
	for i, file := range a.files {
		own := p.attachHookCode(a.home.Dir, file.Hooks.List)
		if len(file.Hooks.Problems) > 0 && !p.Release.RejectsBadGuards {
			markMayNotRun(own)
		}
		all = append(all, own...)
		if i == 0 {
			guards = FilterGuards(own)
		} else {
			guards = intersectHooks(guards, FilterGuards(own))
		}
	}
	return all, guards
}

func intersectHooks(first, second []Hook) []Hook {
	inSecond := xslices.ToSetBy(second, Hook.Identity)
	return slices.DeleteFunc(first, func(hook Hook) bool { return !inSecond[hook.Identity()] })
}

// Servers returns the MCP servers that the agent's files define.
func (a *Agent) Servers() []Server {
	var servers []Server
	for _, file := range a.files {
		if len(file.Servers) > 0 {
			servers = append(servers, a.Scope.Project.attachServerCode(a.home.Dir, file.Servers)...)
		}
	}
	return servers
}

// FindServer returns the definition of the server with that pattern of tools, if the repository has one.
func (a *Agent) FindServer(pattern string) (Server, bool) {
	if server, found := indexByPattern(a.Servers())[pattern]; found {
		return server, true
	}
	return a.Scope.env.findServer(a.Scope.Project, pattern)
}

// IsToolGuarded reports whether a working PreToolUse hook, of the agent or of the settings, sees calls of the tool.
func (a *Agent) IsToolGuarded(tool string) bool {
	_, own := a.Hooks()
	guards := slices.Concat(own, FilterGuards(a.Scope.OwnHooks()), FilterGuards(a.Scope.PluginHooks()))
	return slices.ContainsFunc(guards, func(guard Hook) bool {
		return guard.Event == "PreToolUse" && guard.Matches(tool)
	})
}
