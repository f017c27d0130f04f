package tree

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"agentgate/internal/xslices"
)

// MaxEntries is the most paths in a listing that can be searched or compared. Directories can share one
// subtree, so a few small git objects can stand for any number of paths.
const MaxEntries = 5_000_000

// ErrTooManyEntries reports a listing with more than MaxEntries paths.
const ErrTooManyEntries = LimitError("the repository has over 5 million files, which is agentgate's limit")

// entryOverhead estimates the bytes that an entry takes apart from its name and id.
const entryOverhead = 80

// Listing is a git tree with all its subtrees. It never changes once made, so commits and goroutines
// can share it and any of its subtrees.
type Listing struct {
	children []child // sorted by name
	count    int     // of all paths below, up to just past MaxEntries
	bytes    int
	found    atomic.Pointer[searchResult]
	index    atomic.Pointer[directoryIndex]
}

// A child is an entry whose Path is only its name.
type child struct {
	Entry
	subtree *Listing // nil unless it is a directory
}

// A searchResult holds the indexes of the children that match a search, or have a match below them.
type searchResult struct {
	search  *Search
	indexes []int
}

// NewListing indexes entries by their full paths. The entries must include the directories.
func NewListing(entries []Entry) *Listing {
	byDir := map[string][]Entry{}
	for _, entry := range entries {
		dir, name := Split(entry.Path)
		entry.Path = strings.Clone(name) // so that the full path can be freed
		byDir[dir] = append(byDir[dir], entry)
	}
	var build func(dir string) *Listing
	build = func(dir string) *Listing {
		return CombineListings(byDir[dir], func(directory Entry) *Listing { return build(Join(dir, directory.Path)) })
	}
	return build(".")
}

// CombineListings makes the listing of one directory from its own entries, whose paths are plain names, and from the
// listings of its subdirectories. Those are shared, not copied.
func CombineListings(entries []Entry, subtree func(directory Entry) *Listing) *Listing {
	children := make([]child, 0, len(entries))
	for _, entry := range entries {
		// Git can store such names, but never checks them out.
		if entry.Path == "" || entry.Path == "." || entry.Path == ".." || strings.Contains(entry.Path, "/") {
			continue
		}
		next := child{Entry: entry}
		if entry.Kind == KindDirectory {
			next.subtree = subtree(entry)
		}
		children = append(children, next)
	}
	return newListingFromChildren(children)
}

func newListingFromChildren(children []child) *Listing {
	slices.SortFunc(children, func(a, b child) int { return strings.Compare(a.Path, b.Path) })
	listing := &Listing{children: children, count: len(children)}
	for _, each := range children {
		listing.bytes += len(each.Path) + len(each.ID) + entryOverhead
		if each.subtree != nil {
			listing.count = min(listing.count+each.subtree.count, MaxEntries+1)
			listing.bytes = min(listing.bytes+each.subtree.bytes, 1<<30)
		}
	}
	return listing
}

// EstimatedBytes estimates the memory that the listing holds, with its subtrees.
func (l *Listing) EstimatedBytes() int { return l.bytes }

// Subtree returns the listing of a directory, or nil if there is no such directory.
func (l *Listing) Subtree(dir string) *Listing {
	if dir == "." {
		return l
	}
	for name := range strings.SplitSeq(dir, "/") {
		l = l.findChild(name).subtree
	}
	return l
}

// findChild returns the zero child if there is none of that name. The listing may be nil.
func (l *Listing) findChild(name string) child {
	if l == nil {
		return child{}
	}
	index, found := slices.BinarySearchFunc(l.children, name, func(each child, name string) int {
		return strings.Compare(each.Path, name)
	})
	if !found {
		return child{}
	}
	return l.children[index]
}

// List implements Tree.
func (l *Listing) List(dir string) ([]Entry, error) {
	directory := l.Subtree(dir)
	if directory == nil {
		return nil, nil
	}
	entries := xslices.Map(directory.children, func(each child) Entry { return each.withFullPath(dir) })
	return entries, nil
}

// getIndex returns the index of a directory. Commits that share the directory share its index.
func (l *Listing) getIndex(dir string) *directoryIndex {
	directory := l.Subtree(dir)
	if directory == nil {
		return &directoryIndex{path: dir}
	}
	index := directory.index.Load()
	if index == nil || index.path != dir {
		entries, err := l.List(dir)
		index = newDirectoryIndex(dir, entries, err)
		directory.index.Store(index)
	}
	return index
}

// withFullPath returns the child's entry with its full path, or the zero Entry for the zero child.
func (c child) withFullPath(dir string) Entry {
	if c.Path != "" {
		c.Path = Join(dir, c.Path)
	}
	return c.Entry
}

// Lookup implements Tree.
func (l *Listing) Lookup(path string) (Entry, bool) {
	dir, name := Split(path)
	entry := l.Subtree(dir).findChild(name).Entry
	if entry.Path == "" {
		return Entry{}, false
	}
	entry.Path = path
	return entry, true
}

// Find implements Tree. It does not search again a subtree that another commit shares.
func (l *Listing) Find(_ context.Context, search *Search) ([]string, error) {
	if l.count > MaxEntries {
		return nil, ErrTooManyEntries
	}
	paths := l.appendFound(nil, ".", search)
	slices.Sort(paths)
	return paths, nil
}

func (l *Listing) appendFound(paths []string, dir string, search *Search) []string {
	for _, index := range l.findMatchingChildren(search) {
		each := l.children[index]
		entryPath := Join(dir, each.Path)
		if search.Matches(each.Path) {
			paths = append(paths, entryPath)
		}
		if each.subtree != nil {
			paths = each.subtree.appendFound(paths, entryPath, search)
		}
	}
	return paths
}

func (l *Listing) findMatchingChildren(search *Search) []int {
	if known := l.found.Load(); known != nil && known.search == search {
		return known.indexes
	}
	result := &searchResult{search: search}
	for i, each := range l.children {
		if search.Matches(each.Path) || each.subtree != nil && len(each.subtree.findMatchingChildren(search)) > 0 {
			result.indexes = append(result.indexes, i)
		}
	}
	l.found.Store(result)
	return result.indexes
}
