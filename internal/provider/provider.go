// Package provider defines the interface to a coding agent product, and loads and compares trees for all providers.
package provider

import (
	"slices"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/tree"
	"agentgate/internal/xslices"
)

// Provider is one coding agent product.
type Provider interface {
	CallParser
	EvaluatorDecoder
	LocalSupport
	Name() model.Provider
	// Markers returns the lower-case names of the files and directories, at any depth, that hold its configuration.
	Markers() []string
	// ClassifyTool returns the capability of a tool in the provider's newest release.
	ClassifyTool(tool string) model.Capability
	// Load reads the provider's configuration. For a remote tree it is called again until no file is missing, so it must
	// skip what is not ready, and keep no state between calls.
	Load(reader *Reader) Project
}

// Project is one provider's configuration in one tree.
type Project interface {
	SubjectIndex
	EditorSupport
	// Version returns the release of the provider whose behaviour the project models.
	Version() string
	// ListFiles returns the configuration files that were read, including those that the provider does not load.
	ListFiles() []model.ConfigFile
	// ListContents returns the input of the rules that all providers share.
	ListContents() Contents
	// ListDirectories returns the directories that hold the configuration, outer ones first.
	ListDirectories() []string
	// ListSubjectGrants returns every subject with all its grants and guards.
	ListSubjectGrants() []SubjectGrants
	// AddComponents adds the MCP servers, hooks, plugins and actions to list.
	AddComponents(list *ComponentList)
	// ClassifyTool returns the capability of a tool in the modelled release.
	ClassifyTool(tool string) model.Capability
	// Compare returns how each subject differs from base, which is a project of the same provider.
	Compare(base Project, comparison Comparison) []model.Change
}

// CompareOptions is the part of policy that affects a comparison.
type CompareOptions struct {
	// Watched holds more capabilities whose tools are grants. Risky and reading tools always are.
	Watched model.Capability
	// OnlyBesideAgents leaves out the sessions of scopes in which the repository defines no agent.
	OnlyBesideAgents bool
}

// Comparison is the context in which two projects are compared.
type Comparison struct {
	CompareOptions
	// BaseTree and HeadTree are the trees being compared. A project may be shared with other trees that differ only in
	// files that it never looked at.
	BaseTree, HeadTree tree.Tree
}

// Registry is a list of providers. Keep one for the life of the process: a tree caches the result of its last search.
type Registry struct {
	Providers []Provider
	// markers finds the providers' configuration. allMarkers also finds the files that are listed as unreviewed.
	markers    *tree.Search
	allMarkers *tree.Search
}

// NewRegistry returns a registry that loads the providers in the given order.
func NewRegistry(providers ...Provider) *Registry {
	names := append(xslices.FlatMap(providers, Provider.Markers), listSkillLockNames()...)
	return &Registry{
		Providers:  providers,
		markers:    tree.NewSearch(slices.Concat(names, listInstructionMarkers())),
		allMarkers: tree.NewSearch(slices.Concat(names, listUnreviewedMarkers())),
	}
}

// Get returns the provider that has the name, or nil.
func (r *Registry) Get(name model.Provider) Provider {
	return xslices.Find(r.Providers, func(each Provider) bool { return each.Name() == name })
}

// Find is Get for a name that a user wrote. Its error suggests a registered name.
func (r *Registry) Find(name string) (Provider, error) {
	if found := r.Get(model.ParseProvider(name)); found != nil {
		return found, nil
	}
	return nil, display.NewNotFoundError("provider", name, r.ListNames())
}

// ListNames returns the names of the providers.
func (r *Registry) ListNames() []string {
	return xslices.Map(r.Providers, func(each Provider) string { return each.Name().String() })
}

// Compare returns how each subject differs between two snapshots, with the riskiest change first.
func Compare(base, head *Snapshot, options CompareOptions) []model.Change {
	comparison := Comparison{CompareOptions: options, BaseTree: base.Tree, HeadTree: head.Tree}
	changes := []model.Change{}
	for i, project := range head.Projects {
		changes = append(changes, project.Compare(base.Projects[i], comparison)...)
	}
	changes = mergeSharedChanges(changes)
	model.SortChanges(changes)
	return changes
}
