package claude

import (
	"path"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/provider/claude/toolset"
)

// listDefinedSubjects returns each session, plugin, job and skill, and each agent file in its own scope.
func (x *SubjectIndex) listDefinedSubjects() []provider.Subject {
	project := x.resolve()
	var subjects []provider.Subject
	for _, scope := range project.Scopes {
		if scope.Kind != discovery.ScopeLoose {
			subjects = append(subjects, x.getSession(scope))
		}
		for _, agent := range scope.OwnAgents {
			for _, file := range agent.Files() {
				subjects = append(subjects, x.NewSubject(agent.ResolveFileAlone(file).AsCaller()))
			}
		}
		for _, skill := range scope.Skills {
			if skill.Skip == nil {
				subjects = append(subjects, x.NewSubject(scope.NewSkillCaller(skill)))
			}
		}
	}
	for _, job := range project.Jobs {
		subjects = append(subjects, x.NewSubject(project.NewJobCaller(job)))
	}
	return subjects
}

func (x *SubjectIndex) getSession(scope *toolset.Scope) provider.Subject {
	return x.sessions.Get(scope, func() provider.Subject { return x.NewSubject(scope.Session()) })
}

func (s subject) runsInSession() bool {
	return s.caller.Kind == model.KindAgent || s.caller.Kind == model.KindSkill
}

func (s subject) GetPlacement() provider.Placement {
	if !s.runsInSession() {
		return provider.Placement{Path: s.LocateInTree(model.Span{}).File.Path}
	}
	agent := s.caller.Agent
	placement := provider.Placement{
		Session:         s.index.getSession(agent.Scope),
		IsSessionListed: agent.Scope.Kind != discovery.ScopeLoose,
	}
	if s.caller.Kind == model.KindSkill {
		placement.Path = s.caller.Skill.FoundAt
		return placement
	}
	placement.Path = agent.File().FoundAt
	if agent.Home() != agent.Scope {
		placement.Condition = "This happens when Claude Code starts in " + display.Quote(s.caller.Scope) + "."
	}
	return placement
}

func (s subject) LocateInTree(span model.Span) model.Span {
	// The managed settings and the built-in agents have no file in the tree.
	managed := s.caller.Agent.Scope.Project.Managed
	if !span.IsZero() && span.File.Path != "" && (managed == nil || span.File != managed.Source) {
		return span
	}
	if !s.caller.Anchor.IsZero() {
		return s.caller.Anchor
	}
	file := ".claude/settings.json"
	if s.caller.Kind == model.KindPlugin {
		file = ".claude-plugin/plugin.json"
	}
	return model.Span{File: &model.File{Path: path.Join(s.caller.Scope, file)}}
}

func (s subject) ListModes() []provider.Attribute {
	var modes []provider.Attribute
	add := func(mode toolset.PermissionMode, isFromSession bool) {
		// Where nothing sets a mode, the user's own settings decide it.
		if mode.Span.IsZero() {
			return
		}
		attribute := provider.Attribute{Span: mode.Span, IsFromSession: isFromSession, Names: []string{mode.Name}}
		if mode.Name == "default" {
			attribute.Aliases = []string{"manual"}
		}
		modes = append(modes, attribute)
	}
	// An agent's own mode counts even where its session overrides it, because a user can start in another mode.
	if s.caller.Kind == model.KindAgent {
		add(s.caller.Agent.ResolvePermissionMode(toolset.PermissionMode{}), false)
	}
	mode := s.caller.Mode()
	add(mode, mode == s.caller.Agent.Scope.StartingMode())
	return modes
}

func (s subject) ListModels() []provider.Attribute {
	name, span := s.findModel()
	if name == "" {
		return nil
	}
	name = strings.ToLower(name)
	// An alias such as opus also stands for the full ids of that family.
	families := slices.DeleteFunc(slices.Clone(catalog.Models), func(alias string) bool {
		return !strings.Contains(name, alias)
	})
	return []provider.Attribute{{Span: span, Names: []string{name}, Aliases: families}}
}

func (s subject) findModel() (name string, span model.Span) {
	if s.caller.Kind == model.KindAgent {
		return s.caller.Agent.Model(), s.caller.Agent.File().GetKeySpan("model")
	}
	value := s.caller.Agent.Scope.LookupSetting("model")
	if s.caller.Skill != nil {
		value = s.caller.Skill.Fields.Get("model")
	}
	if value == nil {
		return "", model.Span{}
	}
	return value.Str(), value.Span
}

func (s subject) ListPlugins() []provider.Attribute {
	if s.runsInSession() {
		return nil
	}
	var plugins []provider.Attribute
	if s.caller.Kind == model.KindPlugin {
		plugins = append(plugins, provider.Attribute{Names: []string{s.caller.Name}})
	}
	seen := map[string]bool{}
	for _, file := range slices.Backward(s.caller.Agent.Scope.EffectiveSettings()) {
		for _, entry := range file.Root.Get("enabledPlugins").Entries() {
			if !seen[entry.Key] && !entry.Value.IsBool(false) {
				name, _, _ := strings.Cut(entry.Key, "@")
				plugins = append(
					plugins,
					provider.Attribute{Span: entry.Span, Key: entry.Key, Names: []string{entry.Key, name}},
				)
			}
			seen[entry.Key] = true
		}
	}
	return plugins
}

func (s subject) ListRemoteServers() []provider.RemoteServer {
	var servers []toolset.Server
	if s.caller.Kind == model.KindAgent {
		servers = s.caller.Agent.Servers()
	} else if s.caller.Kind != model.KindSkill {
		servers = s.caller.Agent.Scope.MCPServers()
	}
	var remote []provider.RemoteServer
	for _, server := range servers {
		if url := server.Config.Get("url"); url != nil {
			remote = append(remote, provider.RemoteServer{Name: server.Name, URL: url.Str(), Span: url.Span})
		}
	}
	return remote
}

func (s subject) UsesServer(name string) bool {
	return s.caller.Kind == model.KindAgent && s.caller.Agent.HasTool(settings.ToServerPattern(name))
}
