// Package base implements the provider interfaces from plain data, so that a provider consists of parsers, tables and
// an evaluator. Tools, calls and rule patterns have the spelling of the policy file, which is that of Claude Code:
// Bash(git push), Read(.env), mcp__db__query.
package base

import (
	"cmp"
	"slices"

	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/permissions"
)

// Provider implements provider.Provider.
type Provider struct {
	ID model.Provider
	// Version is the release whose behaviour is modelled. If it is empty, the provider is known only from its
	// documentation, and no answer is certain.
	Version string
	// MarkerNames is the result of Markers.
	MarkerNames []string
	Conventions program.Conventions
	// ProjectVariables lists the variables that contain the project's directory when a program starts.
	ProjectVariables []string
	// SharedPatterns holds the globs of other providers' files, which LoadSubjects reads only if the repository
	// configures this provider. They were in effect anyway, so the first configuration does not make them grants.
	SharedPatterns []string
	// HasExactScopes is set if a directory's configuration does not apply in its subdirectories.
	HasExactScopes bool

	// LoadSubjects reads the configuration and calls Loader.Add. It must add nothing in a tree without configuration.
	LoadSubjects func(loader *Loader)
	// NewDefaultAccess returns the access of a session without configuration. Its Evaluator must be a pointer to a
	// struct, and all evaluators of the provider must have that type.
	NewDefaultAccess func() Access
	// ListSchemas returns what an editor completes in the provider's files. It may be nil.
	ListSchemas func() Schemas
	// ModeNames lists the values of `can --mode`, and ApplyMode returns a copy of access in one of them.
	ModeNames []string
	ApplyMode func(access Access, mode string) Access
}

// Name implements provider.Provider.
func (p *Provider) Name() model.Provider { return p.ID }

// Markers implements provider.Provider.
func (p *Provider) Markers() []string { return p.MarkerNames }

// ClassifyTool implements provider.Provider.
func (*Provider) ClassifyTool(tool string) model.Capability { return classifyTool(tool) }

func classifyTool(tool string) model.Capability {
	return catalog.GetNewestRelease().GetCapability(tool)
}

// ParseCall implements provider.CallParser.
func (*Provider) ParseCall(text string) (model.Call, error) { return permissions.ParseCall(text) }

// ResolveVersion implements provider.LocalSupport. Only one release is modelled.
func (p *Provider) ResolveVersion(requested string) (version, warning string, err error) {
	return cmp.Or(p.Version, requested), "", nil
}

// ExplainUnread implements provider.LocalSupport.
func (*Provider) ExplainUnread(string) string { return "" }

// Load implements provider.Provider.
func (p *Provider) Load(reader *provider.Reader) provider.Project {
	if reader.CheckedPath != "" {
		if project, readsPath := p.probeCheckedPath(reader); !readsPath {
			return project
		}
	}
	return p.loadProject(&Loader{Reader: reader})
}

// probeCheckedPath reports whether the provider reads reader.CheckedPath. Its project lacks code and other definitions.
func (p *Provider) probeCheckedPath(reader *provider.Reader) (project *Project, readsPath bool) {
	realPath, shouldRead := reader.Resolve(reader.CheckedPath).Path, reader.ShouldRead
	reader.ShouldRead = func(path string) bool { return path == realPath }
	defer func() { reader.ShouldRead = shouldRead }()
	project = p.loadProject(&Loader{Reader: reader, skipsCode: true})
	return project, slices.ContainsFunc(
		project.ListFiles(),
		func(file model.ConfigFile) bool { return file.Path == realPath },
	)
}

func (p *Provider) loadProject(loader *Loader) *Project {
	loader.project = &Project{provider: p}
	if !loader.OnlyAgentPaths {
		p.LoadSubjects(loader)
	}
	return loader.project
}
