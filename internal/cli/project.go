package cli

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

	"agentgate/internal/provider"
	"agentgate/internal/review"
)

// Project is a loaded target.
type Project struct {
	*target
	Snapshot *provider.Snapshot
	Policy   review.EffectivePolicy
}

// Root returns the absolute path of the project's directory.
func (p *Project) Root() string { return p.root }

// OpenProject loads the whole project that contains the working directory.
func OpenProject(ctx context.Context, flags PolicyFlags) (*Project, error) {
	workingDirectory, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	root := FindProjectRoot(workingDirectory)
	// The home directory's .claude contains the user's own files, and does not mark a project.
	if home, _ := os.UserHomeDir(); root == home {
		root = workingDirectory
	}
	return (&target{root: root}).open(ctx, flags)
}

// FindProjectRoot returns the git repository that contains the absolute path start, or else the nearest directory with
// agent configuration, or else start.
func FindProjectRoot(start string) string {
	nearest := ""
	for directory := start; directory != filepath.Dir(directory); directory = filepath.Dir(directory) {
		if isRepository(directory) {
			return directory
		}
		if nearest == "" && (HasEntry(directory, ".claude") || HasEntry(directory, ".claude-plugin")) {
			nearest = directory
		}
	}
	return cmp.Or(nearest, start)
}

func (t *target) open(ctx context.Context, flags PolicyFlags) (*Project, error) {
	files, err := openTree(ctx, t.root)
	if err != nil {
		return nil, newPathError(t.root, err)
	}
	policy, err := flags.loadPolicy(ctx, files)
	if err != nil {
		return nil, err
	}
	options := policy.GetLoadOptions(false)
	options.AuxiliaryFiles = nil
	options.ReadsInstructions = t.readsInstructions
	if t.onlyTopDirectory {
		options.Directory = "."
	}
	if t.onlyIfDiscovered {
		options.Directory = path.Dir(t.files[0]) // one edited file needs no search of the whole tree
		options.DefersCode = true
		if len(policy.Forbid) == 0 {
			options.CheckedPath = t.files[0]
		}
	}
	snapshots, err := provider.Load(ctx, options, files)
	if err != nil {
		return nil, err
	}
	if agents := t.listStandaloneAgents(snapshots[0], options); len(agents) > 0 {
		options.AgentPaths = slices.Concat(options.AgentPaths, agents)
		snapshots, err = provider.Load(ctx, options, files)
		if err != nil {
			return nil, err
		}
	}
	return &Project{target: t, Snapshot: snapshots[0], Policy: policy}, nil
}

// listStandaloneAgents returns the named Markdown files that nothing in the tree loads. They are checked as agents.
func (t *target) listStandaloneAgents(snapshot *provider.Snapshot, options provider.Options) []string {
	if t.onlyIfDiscovered || len(t.files) == 0 {
		return nil
	}
	realPaths := mapRealPaths(snapshot)
	return slices.DeleteFunc(slices.Clone(t.files), func(file string) bool {
		isIgnored := options.IsIgnored != nil && options.IsIgnored(file)
		return realPaths[file] != "" || isIgnored || path.Ext(file) != ".md" || path.Base(file) == "SKILL.md"
	})
}
