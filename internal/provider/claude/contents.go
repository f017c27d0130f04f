package claude

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/sourcegraph/conc/iter"

	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/provider/claude/workflow"
	"agentgate/internal/tree"
	ci "agentgate/internal/workflow"
)

// ListContents implements provider.Project.
func (p *Project) ListContents() provider.Contents {
	project := p.Resolve()
	contents := provider.Contents{Unreadable: listUnreadableSources(project), ListSubjects: p.listDefinedSubjects}
	for _, file := range ListJSONFiles(project) {
		contents.Documents = append(contents.Documents, provider.Document{
			Subject: file.Subject, File: file.Source, Fields: file.Root, Parser: project.Release.Version,
		})
	}
	for _, scope := range project.Scopes {
		contents.Documents = slices.Grow(contents.Documents, len(scope.Agents)+len(scope.Skills))
		for _, file := range scope.Agents {
			contents.Documents = append(contents.Documents, NewAgentDocument(scope, file))
		}
		for _, skill := range scope.Skills {
			contents.Documents = append(contents.Documents, NewSkillDocument(scope, skill))
		}
	}
	for _, list := range ListPrograms(project) {
		contents.Programs = append(contents.Programs, list.Convert(project))
	}
	exposures := iter.Map(project.Jobs, func(job **workflow.Job) *ci.Exposure { return project.FindExposure(*job) })
	for i, job := range project.Jobs {
		if exposure := exposures[i]; exposure != nil {
			exposed := provider.ExposedJob{Subject: toolset.NewJobSubject(job), Exposure: exposure}
			contents.Exposures = append(contents.Exposures, exposed)
		}
	}
	return contents
}

// NewAgentDocument returns the provider-neutral form of an agent file.
func NewAgentDocument(scope *toolset.Scope, file *discovery.Agent) provider.Document {
	return provider.Document{
		Subject: NewAgentSubject(scope, file), File: file.Source,
		Fields: file.Fields, Frontmatter: file.YAML, Parser: scope.Project.Release.Version,
	}
}

// NewSkillDocument returns the provider-neutral form of a skill file.
func NewSkillDocument(scope *toolset.Scope, file *discovery.Skill) provider.Document {
	return provider.Document{
		Subject: NewSkillSubject(scope, file), File: file.Source,
		Fields: file.Fields, Frontmatter: file.YAML, Parser: scope.Project.Release.Version,
	}
}

// NewScopeSubject returns the scope's session, or its plugin.
func NewScopeSubject(scope *toolset.Scope) model.Subject {
	if scope.Kind == discovery.ScopePlugin {
		return model.Subject{Kind: model.KindPlugin, Name: scope.Plugin, Scope: scope.Dir}
	}
	return model.NewSessionSubject(scope.Dir)
}

// NewAgentSubject returns the subject of an agent file, whether or not it loads.
func NewAgentSubject(scope *toolset.Scope, file *discovery.Agent) model.Subject {
	return model.Subject{Kind: model.KindAgent, Name: file.Name, Scope: scope.Dir}
}

// NewSkillSubject returns the subject of a skill or a command, whether or not it loads.
func NewSkillSubject(scope *toolset.Scope, skill *discovery.Skill) model.Subject {
	return model.Subject{Kind: model.KindSkill, Name: skill.Name, Scope: scope.Dir}
}

// JSONFile is a settings, MCP or plugin file, with the subject that it configures.
type JSONFile struct {
	settings.Document
	Subject model.Subject
}

// ListJSONFiles includes the files of plugins that do not load, which have no scope.
func ListJSONFiles(project *toolset.Project) []JSONFile {
	var files []JSONFile
	pluginNames := map[string]string{} // by root directory
	for _, scope := range project.Scopes {
		switch scope.Kind {
		case discovery.ScopePlugin:
			pluginNames[scope.Dir] = scope.Plugin
		case discovery.ScopeProject:
			for _, file := range scope.Settings {
				files = append(files, JSONFile{Document: file.Document, Subject: NewScopeSubject(scope)})
			}
			if file := project.MCP[scope.Dir]; file != nil && (!scope.IsCodexPlugin || file.Problem == nil) {
				files = append(files, JSONFile{Document: file.Document, Subject: NewScopeSubject(scope)})
			}
		}
	}
	for _, document := range project.Manifests {
		subject := findPluginSubject(document.Source.Path, pluginNames)
		files = append(files, JSONFile{Document: document, Subject: subject})
	}
	return files
}

// findPluginSubject returns the plugin that file belongs to. A plugin that does not load is named after its directory.
func findPluginSubject(file string, pluginNames map[string]string) model.Subject {
	root := path.Dir(path.Dir(file))
	if path.Base(path.Dir(file)) != ".claude-plugin" {
		ancestors := tree.ListAncestors(path.Dir(file))
		if i := slices.IndexFunc(ancestors, func(dir string) bool { return pluginNames[dir] != "" }); i >= 0 {
			root = ancestors[i]
		}
	}
	return model.Subject{Kind: model.KindPlugin, Name: cmp.Or(pluginNames[root], path.Base(root)), Scope: root}
}

func listUnreadableSources(project *toolset.Project) []provider.UnreadableSource {
	var sources []provider.UnreadableSource
	add := func(path, scope, format, cause string) {
		subject := model.Subject{Kind: model.KindSource, Name: path, Scope: scope}
		sources = append(sources, provider.UnreadableSource{Subject: subject, Message: fmt.Sprintf(format, cause)})
	}
	for _, scope := range project.Scopes {
		for _, source := range scope.UnreadableSources {
			add(source.Path, scope.Dir, "What is here cannot be reviewed: %s. "+
				"Keep the files themselves in the repository, under their usual names.", source.Cause)
		}
	}
	for _, workflow := range project.UnreadableWorkflows {
		add(workflow.Source.Path, ".", "This workflow may run Claude Code, and cannot be reviewed: %s.", workflow.Cause)
	}
	return sources
}
