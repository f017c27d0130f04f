// Package toolset works out what each agent, session, skill and workflow of a tree can really do.
package toolset

import (
	"path"
	"slices"
	"strings"

	"github.com/sourcegraph/conc/iter"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/frontmatter"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/source"
	"agentgate/internal/tree"
	"agentgate/internal/xslices"
)

// Project is a snapshot with every agent resolved. It is safe for concurrent use.
type Project struct {
	*discovery.Snapshot
	// Scopes holds projects, then plugins, then loose directories. Within a kind, outer ones come first.
	Scopes []*Scope

	projects map[string]*Scope // by directory
	plugins  map[string]*Scope // by the name under which they can be enabled
	builtIns map[string]*definition
	// unrestricted stands for a main conversation that runs as no agent.
	unrestricted *definition
	// servers holds the servers of each .mcp.json, by the pattern of their tools.
	servers map[*settings.MCPFile]map[string]Server
	// engines holds a permission engine for each set of settings that several scopes share.
	engines lazy.Map[*settings.File, *permissions.Engine]
	// reach holds what the agents of a scope can do in the scopes inside it.
	reach lazy.Map[reachKey, model.Capability]
	// digests holds the digest of each settings and MCP file, by its root value.
	digests lazy.Map[*source.Value, string]
}

// A definition is the files that claim one name. If there are several, any of them may be the one that loads.
type definition struct {
	files []*discovery.Agent
	home  *Scope // nil for a built-in agent
}

// Resolve works out every agent of a snapshot.
func Resolve(snapshot *discovery.Snapshot) *Project {
	p := &Project{
		Snapshot:     snapshot,
		projects:     map[string]*Scope{},
		plugins:      map[string]*Scope{},
		builtIns:     map[string]*definition{},
		unrestricted: newBuiltInDefinition(catalog.BuiltIn{Name: "main"}, snapshot.Release),
		servers:      map[*settings.MCPFile]map[string]Server{},
	}
	for _, builtIn := range catalog.BuiltIns {
		p.builtIns[builtIn.Name] = newBuiltInDefinition(builtIn, snapshot.Release)
	}
	for dir, file := range snapshot.MCP {
		p.servers[file] = indexByPattern(p.attachServerCode(dir, file.Servers))
	}

	var agents []*Agent
	for _, found := range snapshot.Scopes {
		scope := p.newScope(found)
		p.addScope(scope)
		agents = append(agents, scope.OwnAgents...)
	}
	p.addListedPlugins()
	iter.ForEach(agents, func(agent **Agent) { (*agent).resolve() })
	return p
}

func newBuiltInDefinition(builtIn catalog.BuiltIn, release *catalog.Release) *definition {
	text := "---\nname: " + builtIn.Name + "\ndescription: built in\n" + builtIn.Frontmatter + "\n---"
	file := frontmatter.Parse(&model.File{Text: text}, release)
	return &definition{files: []*discovery.Agent{{File: file}}}
}

func (p *Project) addScope(scope *Scope) {
	p.Scopes = append(p.Scopes, scope)
	switch scope.Kind {
	case discovery.ScopeProject:
		p.projects[scope.Dir] = scope
	case discovery.ScopePlugin:
		p.plugins[scope.Plugin] = scope
	}
}

// addListedPlugins adds the names under which marketplaces list the tree's plugins.
func (p *Project) addListedPlugins() {
	resolved := xslices.IndexBy(p.Scopes, func(scope *Scope) *discovery.Scope { return scope.Scope })
	for _, listing := range p.Listings {
		if scope := resolved[listing.Scope]; scope != nil {
			p.plugins[listing.Name+"@"+listing.Marketplace] = scope
		}
	}
}

// findPlugin returns the plugin of this tree that NAME@MARKETPLACE means, or nil. Where the tree has no marketplace,
// one elsewhere may list the tree's plugin, so the name alone decides.
func (p *Project) findPlugin(id string) *Scope {
	isMarketplace := func(manifest settings.Document) bool {
		return strings.EqualFold(path.Base(manifest.Source.Path), "marketplace.json")
	}
	if plugin := p.plugins[id]; plugin != nil || slices.ContainsFunc(p.Manifests, isMarketplace) {
		return plugin
	}
	name, _, _ := strings.Cut(id, "@")
	return p.plugins[name]
}

// Root returns the scope of the tree's top directory.
func (p *Project) Root() *Scope { return p.GetScopeAt(".") }

// GetScopeAt returns the scope of a session that starts in the directory, even if that directory has no .claude.
func (p *Project) GetScopeAt(dir string) *Scope {
	if scope := p.projects[dir]; scope != nil {
		return scope
	}
	return p.newScope(&discovery.Scope{Dir: dir})
}

// NewEmptyScopeLike returns a scope of this project that is in the same place as another project's, and has no files.
func (p *Project) NewEmptyScopeLike(other *Scope) *Scope {
	return p.newScope(&discovery.Scope{Dir: other.Dir, Kind: other.Kind, Plugin: other.Plugin})
}

// NewDetachedScope returns a scope for a directory that does not exist: no session starts there, and it inherits nothing.
func (p *Project) NewDetachedScope(dir string) *Scope {
	return p.newScope(&discovery.Scope{Dir: dir, Kind: discovery.ScopeLoose})
}

// findEnclosingScope returns the nearest project scope around a directory, or nil.
func (p *Project) findEnclosingScope(dir string) *Scope {
	for _, outer := range tree.ListAncestors(dir)[1:] {
		if scope := p.projects[outer]; scope != nil {
			return scope
		}
	}
	return nil
}

// getSharedEngine returns the engine for the managed settings and the given local settings, which may be nil. Every
// nested scope builds on it, so its rules are indexed only once.
func (p *Project) getSharedEngine(local *settings.File) *permissions.Engine {
	return p.engines.Get(local, func() *permissions.Engine {
		config := permissions.Config{Release: p.Release}
		addRules(&config, p.Managed, local)
		return permissions.New(config)
	})
}
