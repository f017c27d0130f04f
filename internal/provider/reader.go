package provider

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/tree"
)

// Reader is one pass of every provider over a tree.
type Reader struct {
	*tree.Reader
	Options

	snapshot *Snapshot
	// waitForSearch returns the paths of the markers.
	waitForSearch func() ([]string, error)
	markers       map[string][]string // by folded name
	follower      *program.Follower
	reported      map[reportKey]bool
	visitCount    int
	openedBytes   int
}

func newReader(ctx context.Context, files *tree.Reader, options Options) *Reader {
	r := &Reader{Reader: files, Options: options, reported: map[reportKey]bool{}}
	options.Cache.beginPass(r)
	r.follower = program.NewFollower(options.Cache.code)
	r.snapshot = &Snapshot{
		Tree:           files.Tree,
		AuxiliaryFiles: map[string]*model.File{},
		reader:         files,
		options:        options,
	}
	switch search := options.Registry.markers; {
	case options.OnlyAgentPaths:
		r.waitForSearch = func() ([]string, error) { return nil, nil }
	case options.Directory != "":
		r.waitForSearch = func() ([]string, error) { return files.SearchAncestors(options.Directory, search), nil }
	case files.IsOnDisk():
		// Searching a directory is slow, so providers read the root's configuration meanwhile.
		r.waitForSearch = sync.OnceValues(func() ([]string, error) { return files.Tree.Find(ctx, search) })
		go r.waitForSearch() //nolint:errcheck // FindMarkers gets the error
	default:
		r.waitForSearch = func() ([]string, error) { return files.Tree.Find(ctx, options.Registry.allMarkers) }
	}
	return r
}

func (r *Reader) readSnapshot() *Snapshot {
	s := r.snapshot
	for _, each := range r.Registry.Providers {
		s.Projects = append(s.Projects, r.loadProject(each))
	}
	s.skillLocks = r.readSkillLocks()
	r.findUnreviewedFiles()
	r.findOwnWorkflows()
	r.requestChangedInstructions()
	if r.ReadsInstructions {
		s.Instructions = r.findInstructions()
	}
	slices.SortStableFunc(s.Unreviewed, func(a, b Unreviewed) int { return strings.Compare(a.Path, b.Path) })
	s.Unreviewed = slices.Compact(s.Unreviewed)
	for _, name := range r.AuxiliaryFiles {
		if target := r.Resolve(name); target.Exists {
			s.AuxiliaryFiles[name] = r.PeekFile(target.Entry)
		}
	}
	return s
}

// loadProject returns an empty project for a provider that policy excludes, by ignoring every path.
func (r *Reader) loadProject(provider Provider) Project {
	if r.isExcluded(provider.Name()) {
		settings, ignoredCount := r.Settings, r.snapshot.IgnoredCount
		defer func() { r.Settings, r.snapshot.IgnoredCount = settings, ignoredCount }()
		r.Settings = Settings{ClaudeVersion: settings.ClaudeVersion, IsIgnored: func(string) bool { return true }}
	}
	return provider.Load(r)
}

func (r *Reader) isExcluded(name model.Provider) bool {
	return slices.Contains(r.ExcludedProviders, name.String())
}

// FindMarkers returns the paths of the entries that have a marker's name, in any letter case.
func (r *Reader) FindMarkers(name string) []string {
	if r.markers == nil {
		paths, err := r.waitForSearch()
		r.Fail(err)
		r.markers = map[string][]string{}
		for _, each := range paths {
			key := tree.FoldCase(path.Base(each))
			r.markers[key] = append(r.markers[key], each)
		}
	}
	return r.markers[name]
}

// FindMarkedDirectories returns the sorted directories that hold a marker which policy does not ignore.
func (r *Reader) FindMarkedDirectories(name string) []string {
	dirs := map[string]bool{}
	for _, marker := range r.FindMarkers(name) {
		if !r.SkipIgnored(marker) {
			dirs[path.Dir(marker)] = true
		}
	}
	return slices.Sorted(maps.Keys(dirs))
}

// IsMarker reports whether a file or directory of that name belongs to any coding agent.
func (r *Reader) IsMarker(name string) bool { return r.Registry.allMarkers.Matches(name) }

// SkipIgnored reports whether policy leaves a path out, and counts it if so.
func (r *Reader) SkipIgnored(path string) bool {
	if !r.isIgnored(path) {
		return false
	}
	r.snapshot.IgnoredCount++
	return true
}

func (r *Reader) isIgnored(path string) bool { return r.IsIgnored != nil && r.IsIgnored(path) }

// Digest returns the digest of the finished snapshot. Call it only after the load.
func (r *Reader) Digest() string { return r.snapshot.Digest() }

// HasRootMarker reports whether FindMarkedDirectories will include the root. It does not wait for the search.
func (r *Reader) HasRootMarker(name string) bool {
	_, found := r.FindChild(".", name)
	return found && !r.isIgnored(name) && !r.OnlyAgentPaths
}
