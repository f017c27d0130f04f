package claude

import (
	"path"
	"sync"

	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/diff"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/toolset"
)

// Project implements provider.Project.
type Project struct {
	*SubjectIndex
	snapshot *discovery.Snapshot
	// Resolve returns the project with every agent's tools resolved.
	Resolve func() *toolset.Project
}

func newProject(snapshot *discovery.Snapshot) *Project {
	resolve := sync.OnceValue(func() *toolset.Project { return toolset.Resolve(snapshot) })
	return &Project{SubjectIndex: NewSubjectIndex(resolve), snapshot: snapshot, Resolve: resolve}
}

// Resolve returns Claude Code's resolved project in a snapshot that has one.
func Resolve(snapshot *provider.Snapshot) *toolset.Project {
	project, _ := snapshot.GetProject(model.ProviderClaude).(*Project)
	return project.Resolve()
}

// Version implements provider.Project.
func (p *Project) Version() string { return p.snapshot.Release.Version }

// Compare implements provider.Project.
func (p *Project) Compare(base provider.Project, comparison provider.Comparison) []model.Change {
	baseProject, _ := base.(*Project)
	return diff.Compare(baseProject.Resolve(), p.Resolve(), comparison)
}

// ListDirectories implements provider.Project.
func (p *Project) ListDirectories() []string {
	var dirs []string
	for _, scope := range p.snapshot.Scopes {
		if scope.Kind == discovery.ScopeProject {
			dirs = append(dirs, path.Join(scope.Dir, ".claude"))
		} else {
			dirs = append(dirs, scope.Dir)
		}
	}
	return dirs
}

// ListFiles implements provider.Project.
func (p *Project) ListFiles() []model.ConfigFile { return p.snapshot.ListFiles() }

// ListSubjectGrants implements provider.Project.
func (p *Project) ListSubjectGrants() []provider.SubjectGrants {
	return diff.ListSubjectGrants(p.Resolve(), p.NewSubject)
}

// ClassifyTool implements provider.Project.
func (p *Project) ClassifyTool(tool string) model.Capability {
	return p.snapshot.Release.GetCapability(tool)
}
