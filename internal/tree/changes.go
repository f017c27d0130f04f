package tree

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
)

// Change is a path that differs between two trees. The side on which it is absent has the zero Entry.
type Change struct {
	Before Entry
	After  Entry
}

// Path returns the path that changed.
func (c Change) Path() string { return cmp.Or(c.After.Path, c.Before.Path) }

var errNotCommit = errors.New("only commits and working trees can be compared or merged")

// ListChanges returns the files, links and submodules that differ between two commits. It does not look into
// subtrees that are the same. A file with no id counts as changed.
func ListChanges(before, after Tree) ([]Change, error) {
	first, firstOK := before.(Commit)
	second, secondOK := after.(Commit)
	if !firstOK || !secondOK {
		return nil, errNotCommit
	}
	if first.count > MaxEntries || second.count > MaxEntries {
		return nil, ErrTooManyEntries
	}
	return appendChanges(nil, ".", first.Listing, second.Listing), nil
}

// appendChanges takes nil for a directory that is absent.
func appendChanges(changes []Change, dir string, before, after *Listing) []Change {
	if before == after {
		return changes
	}
	compare := func(old, current child) {
		if old.subtree != current.subtree {
			changes = appendChanges(changes, Join(dir, cmp.Or(old.Path, current.Path)), old.subtree, current.subtree)
		}
		if old.Kind == KindDirectory {
			old = child{}
		}
		if current.Kind == KindDirectory {
			current = child{}
		}
		if !hasSameContent(old.Entry, current.Entry) {
			changes = append(changes, Change{Before: old.withFullPath(dir), After: current.withFullPath(dir)})
		}
	}
	if before != nil {
		for _, old := range before.children {
			compare(old, after.findChild(old.Path))
		}
	}
	if after != nil {
		for _, current := range after.children {
			if before.findChild(current.Path).Path == "" {
				compare(child{}, current)
			}
		}
	}
	return changes
}

// hasSameContent reports whether two entries are both absent, or are known to be the same.
func hasSameContent(a, b Entry) bool {
	if a.Path == "" || b.Path == "" {
		return a.Path == b.Path
	}
	return a.ID != "" && a.ID == b.ID && a.Kind == b.Kind && a.Executable == b.Executable
}

// patch returns the listing with the entries at the given paths replaced. The zero Entry deletes a path.
// Directories are made and removed as needed, those that change lose their id, and the others are shared.
// The listing may be nil.
func (l *Listing) patch(edits map[string]Entry) *Listing {
	children := map[string]child{}
	if l != nil {
		for _, each := range l.children {
			children[each.Path] = each
		}
	}
	nested := map[string]map[string]Entry{}
	for entryPath, entry := range edits {
		name, rest, isNested := strings.Cut(entryPath, "/")
		switch {
		case isNested && nested[name] == nil:
			nested[name] = map[string]Entry{rest: entry}
		case isNested:
			nested[name][rest] = entry
		case entry.Path != "":
			entry.Path = name
			children[name] = child{Entry: entry}
		case children[name].Kind != KindDirectory:
			delete(children, name)
		}
	}
	for name, inside := range nested {
		if edits[name].Path != "" {
			continue // a file replaces the directory
		}
		subtree := l.findChild(name).subtree.patch(inside)
		if len(subtree.children) > 0 {
			children[name] = child{Entry: Entry{Path: name, Kind: KindDirectory}, subtree: subtree}
		} else if children[name].Kind == KindDirectory {
			delete(children, name)
		}
	}
	return newListingFromChildren(slices.Collect(maps.Values(children)))
}
