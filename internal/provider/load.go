package provider

import (
	"context"
	"slices"

	"agentgate/internal/model"
	"agentgate/internal/tree"
)

// Settings is the part of policy that changes how providers read a tree.
type Settings struct {
	// ClaudeVersion is the release of Claude Code to model. It is the newest if empty.
	ClaudeVersion string
	// Tools gives the capabilities of tools that agentgate does not know.
	Tools map[string]model.Capability
	// ManagedDeny holds the deny rules that the organisation sets on every machine.
	ManagedDeny []string
	// AutoModeDisabled is set if the organisation turns auto mode off on every machine.
	AutoModeDisabled bool
	// ExcludedProviders names the providers whose files are only listed as unreviewed.
	ExcludedProviders []string
	// AgentPaths names more directories of agents, or single agent files.
	AgentPaths []string
	// IsIgnored reports whether policy leaves a path out. It may be nil.
	IsIgnored func(path string) bool
}

// Options says how to load a tree.
type Options struct {
	Settings
	Registry *Registry
	// AuxiliaryFiles names files to read that no provider does, such as agentgate's policy.
	AuxiliaryFiles []string
	// Directory, if set, limits the snapshot to what applies in that directory, and saves searching the tree. The root is
	// ".". Workflows are read only for their own directory.
	Directory string
	// OnlyAgentPaths limits the snapshot to AgentPaths, for agents outside any project.
	OnlyAgentPaths bool
	// ShouldRead, if set, reports whether to read an agent's or a skill's file. The others are left out.
	ShouldRead func(path string) bool
	// OmitsDefinitions lets providers skip the directories of agents, skills and commands.
	OmitsDefinitions bool
	// DefersCode lets providers follow a program to its code only when that is first needed. The tree must be local, Cache
	// must be nil, and the snapshot cannot be compared.
	DefersCode bool
	// CheckedPath, if set, is the only file whose findings matter. The policy must forbid nothing.
	// Providers may then skip the code and the skills that cannot affect those findings.
	CheckedPath string
	// Cache, if set, carries files over from one load to the next.
	Cache *Cache
	// Previous, if set, is a snapshot that was loaded with the same options. A local tree shares it if it can.
	Previous *Snapshot
	// ReadsInstructions fills Snapshot.Instructions for a directory on disk.
	ReadsInstructions bool

	// changedInstructions contains the paths of the instruction files that a proposal changes.
	changedInstructions []string
}

// Load returns a snapshot of each tree. A file that the trees share is read and parsed once.
func Load(ctx context.Context, options Options, trees ...tree.Tree) ([]*Snapshot, error) {
	snapshots, err := loadSharing(ctx, options, trees)
	if err != nil {
		return nil, err
	}
	for _, snapshot := range snapshots {
		if err := snapshot.reader.Err(); err != nil {
			return nil, err
		}
	}
	return snapshots, nil
}

// loadSharing loads local trees one after another, so that a tree can share the snapshot of an earlier one. A snapshot
// whose tree is past a limit has the error in its reader.
func loadSharing(ctx context.Context, options Options, trees []tree.Tree) ([]*Snapshot, error) {
	if options.Cache == nil {
		options.Cache = NewCache()
	}
	options.Cache.mutex.Lock()
	defer options.Cache.mutex.Unlock()
	loader := tree.NewLoader(&options.Cache.contents)
	if len(trees) == 0 || !tree.IsLocal(trees[len(trees)-1].Blobs()) {
		return loadTogether(ctx, loader, options, trees...)
	}
	snapshots := []*Snapshot{options.Previous}
	for _, from := range trees {
		index := slices.IndexFunc(snapshots, func(earlier *Snapshot) bool {
			return earlier != nil && earlier.reader.Err() == nil && earlier.IsUnaffectedBy(from)
		})
		if index >= 0 {
			shared := *snapshots[index]
			shared.Tree = from
			snapshots = append(snapshots, &shared)
			continue
		}
		loaded, err := loadTogether(ctx, loader, options, from)
		if err != nil {
			return nil, err
		}
		snapshots = append(snapshots, loaded...)
	}
	return snapshots[1:], nil
}

func loadTogether(ctx context.Context, loader *tree.Loader, options Options, trees ...tree.Tree) ([]*Snapshot, error) {
	options.Previous = nil // or each snapshot would keep all the earlier ones in memory
	options.Cache.countLoad()
	snapshots := make([]*Snapshot, len(trees))
	err := loader.Run(ctx, trees, func(index int, files *tree.Reader) {
		snapshots[index] = newReader(ctx, files, options).readSnapshot()
		snapshots[index].reload = func(other Options) ([]*Snapshot, error) { return Load(ctx, other, trees[index]) }
	})
	return snapshots, err
}
