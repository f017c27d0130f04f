package claude

import (
	"cmp"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/provider/claude/workflow"
	"agentgate/internal/source"
)

// officialMarketplace is known to Claude Code without any setting.
const officialMarketplace = "claude-plugins-official"

// AddComponents implements provider.Project.
func (p *Project) AddComponents(list *provider.ComponentList) {
	project := p.Resolve()
	for _, programs := range ListPrograms(project) {
		programs.addComponents(list, project)
	}
	origins := map[string]*source.Value{} // by PLUGIN@MARKETPLACE
	for _, listing := range project.Listings {
		name, origin := listing.Name+"@"+listing.Marketplace, listing.Entry.Get("source")
		origins[name] = origin
		if listing.Dir == "" {
			subject := model.Subject{Kind: model.KindPlugin, Name: listing.Name, Scope: listing.MarketplaceDir}
			list.AddPlugin(subject, name, listing.Span, origin)
		}
	}
	for _, scope := range project.Scopes {
		subject := NewScopeSubject(scope)
		if scope.Kind == discovery.ScopeProject {
			addEnabledPlugins(list, subject, scope.Settings, origins)
		}
		for _, dependency := range scope.Dependencies {
			name := settings.FormatDependencyName(dependency)
			list.AddPlugin(subject, name, dependency.Span, origins[name])
		}
	}
	for _, job := range project.Jobs {
		subject := toolset.NewJobSubject(job)
		list.AddJob(subject, &job.Job, &workflow.Adapter)
		addEnabledPlugins(list, subject, job.Settings, origins)
	}
}

func (l ProgramList) addComponents(list *provider.ComponentList, project *toolset.Project) {
	add := func(kind model.ProgramKind, name string, span model.Span, definition program.Definition) {
		code := project.GetCode(l.Subject.Scope, definition)
		list.AddProgram(l.Subject, provider.ProgramUse{
			Kind: kind, Name: name, Span: span, Definition: definition, Code: code,
		})
	}
	for _, hook := range l.Hooks {
		add(model.ProgramHook, hook.Event, hook.Target().Span, hook.Definition)
	}
	for _, server := range l.Servers {
		if server.Config != nil {
			add(model.ProgramMCPServer, server.Name, server.Span, server.Definition)
		}
	}
	for _, command := range l.Commands {
		add(model.ProgramHelper, "command", command.Target().Span, command)
	}
}

// addEnabledPlugins adds the plugins that any of files enables. origins holds those of the tree's own marketplaces.
func addEnabledPlugins(
	list *provider.ComponentList, subject model.Subject, files []*settings.File, origins map[string]*source.Value,
) {
	official := &source.Value{Kind: source.String, Text: "github:anthropics/" + officialMarketplace}
	marketplaces := map[string]*source.Value{officialMarketplace: official}
	for _, file := range files {
		for _, entry := range file.Root.Get("extraKnownMarketplaces").Entries() {
			marketplaces[entry.Key] = entry.Value.Get("source")
		}
	}
	for _, file := range files {
		for _, entry := range file.Root.Get("enabledPlugins").Entries() {
			if entry.Value.IsBool(false) {
				continue
			}
			_, marketplace, _ := strings.Cut(entry.Key, "@")
			origin := marketplaces[marketplace]
			// A remote marketplace may have the name of one in the tree.
			if origin.Str() == "" && origin.Get("repo") == nil && origin.Get("url") == nil {
				origin = cmp.Or(origins[entry.Key], origin)
			}
			list.AddPlugin(subject, entry.Key, entry.Span, origin)
		}
	}
}
