package tree

import (
	"slices"

	"agentgate/internal/xslices"
)

// A listedDirectory is a directory's entries, and which of them the reader has depended on.
type listedDirectory struct {
	*directoryIndex
	// lookups holds the folded names that were looked up, possibly several times.
	lookups []string
	// isListed is set if every entry matters, and isRecursive if everything below does.
	isListed    bool
	isRecursive bool
	// plainEntry is the directory's own entry, once findPlainDirectory has found it.
	plainEntry Entry
}

// wasLookedUp reports whether the reader has depended on the entry with that name, or on its absence.
func (d *listedDirectory) wasLookedUp(name string) bool {
	return d.isListed || slices.Contains(d.lookups, FoldCase(name))
}

// A directoryIndex is the entries of one directory. It never changes once made.
type directoryIndex struct {
	path    string
	entries []Entry
	err     error
	// byName holds the entries by folded name. It is nil for a directory that is quicker to scan.
	byName map[string][]Entry
}

func newDirectoryIndex(path string, entries []Entry, err error) *directoryIndex {
	const maxScannedEntries = 4
	index := &directoryIndex{path: path, entries: entries, err: err}
	if len(entries) <= maxScannedEntries {
		return index
	}
	index.byName = make(map[string][]Entry, len(entries))
	for i := range entries {
		key := FoldCase(entries[i].Name())
		index.byName[key] = appendSpelling(index.byName[key], entries, i)
	}
	return index
}

// appendSpelling appends entries[index] to spellings. Most names have one spelling, which then needs no allocation.
func appendSpelling(spellings, entries []Entry, index int) []Entry {
	if spellings == nil {
		return entries[index : index+1 : index+1]
	}
	return append(spellings, entries[index])
}

func (d *directoryIndex) listSpellings(foldedName string) []Entry {
	if d.byName != nil {
		return slices.Clip(d.byName[foldedName])
	}
	var spellings []Entry
	for i := range d.entries {
		if FoldCase(d.entries[i].Name()) == foldedName {
			spellings = appendSpelling(spellings, d.entries, i)
		}
	}
	return spellings
}

func (r *Reader) getDirectory(dir string) *listedDirectory {
	directory := r.directories[dir]
	if directory != nil {
		return directory
	}
	directory = new(listedDirectory)
	if indexed, hasIndexes := r.Tree.(interface {
		getIndex(dir string) *directoryIndex
	}); hasIndexes {
		directory.directoryIndex = indexed.getIndex(dir)
	} else {
		entries, err := r.Tree.List(dir)
		directory.directoryIndex = newDirectoryIndex(dir, entries, err)
	}
	r.directories[dir] = directory
	return directory
}

// findPlainDirectory returns the entry of a directory whose path is clean, has no link and has no other spelling.
// Nearly all are like that, so most paths can be resolved from their parent.
func (r *Reader) findPlainDirectory(dir string) (Entry, bool) {
	const maxPathLength = 512 // each ancestor's path is hashed
	if dir == "." || len(dir) > maxPathLength {
		return Entry{Path: ".", Kind: KindDirectory}, dir == "."
	}
	if known := r.directories[dir]; known != nil && known.plainEntry.Path != "" {
		return known.plainEntry, true
	}
	parent, name := Split(dir)
	if _, isPlain := r.findPlainDirectory(parent); !isPlain {
		return Entry{}, false
	}
	spellings := r.ListSpellings(parent, name)
	if len(spellings) != 1 || spellings[0].Path != dir || spellings[0].Kind != KindDirectory {
		return Entry{}, false
	}
	r.getDirectory(dir).plainEntry = spellings[0]
	return spellings[0], true
}

// splitAtPlainDirectory returns the plain directory from which to resolve path, and the rest of path.
func (r *Reader) splitAtPlainDirectory(path string) (start Entry, rest string) {
	dir, name := Split(path)
	if parent, isPlain := r.findPlainDirectory(dir); isPlain {
		return parent, name
	}
	return Entry{Path: ".", Kind: KindDirectory}, path
}

// List returns the entries of a directory, whose path has no links.
func (r *Reader) List(dir string) []Entry {
	directory := r.getDirectory(dir)
	r.Fail(directory.err)
	directory.isListed = true
	return directory.entries
}

// ListFiles returns the entry itself, or for a directory every file below it. It does not follow links.
func (r *Reader) ListFiles(entry Entry) []Entry {
	if entry.Kind != KindDirectory {
		return []Entry{entry}
	}
	return xslices.FlatMap(r.List(entry.Path), r.ListFiles)
}

// ListSpellings returns the entries of dir that have the name in any letter case. The caller must not change them.
func (r *Reader) ListSpellings(dir, name string) []Entry {
	directory := r.getDirectory(dir)
	// A directory on disk may be searchable and not readable.
	if directory.err != nil {
		if entry, found := r.Tree.Lookup(Join(dir, name)); found {
			return []Entry{entry}
		}
		return nil
	}
	key := FoldCase(name)
	if last := len(directory.lookups) - 1; last < 0 || directory.lookups[last] != key {
		directory.lookups = append(directory.lookups, key)
	}
	return directory.listSpellings(key)
}

// FindChild returns the entry of dir that has exactly that name.
func (r *Reader) FindChild(dir, name string) (Entry, bool) {
	return xslices.Lookup(r.ListSpellings(dir, name), func(entry Entry) bool { return entry.Name() == name })
}

// SearchAncestors returns the matches in dir and in the directories that enclose it, without searching the tree.
func (r *Reader) SearchAncestors(dir string, search *Search) []string {
	var paths []string
	for _, ancestor := range ListAncestors(dir) {
		if ancestor != "." && !isDirectory(r.Tree, ancestor) {
			continue
		}
		for _, entry := range r.getDirectory(ancestor).entries {
			if search.Matches(entry.Name()) {
				paths = append(paths, entry.Path)
			}
		}
	}
	return paths
}

func isDirectory(from Tree, path string) bool {
	entry, _ := from.Lookup(path)
	return entry.Kind == KindDirectory
}
