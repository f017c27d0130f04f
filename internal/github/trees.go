package github

import (
	"context"
	"crypto/sha1" //nolint:gosec // git's object ids
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/tree"
	"agentgate/internal/xslices"
)

const (
	emptyTreeID = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
	// maxIndividualListings is the number of subdirectories up to which separate listings cost less than a truncated
	// one.
	maxIndividualListings = 8
)

var errTreeTooLarge = tree.LimitError("the repository's tree is too large to list through GitHub's API")

// A treePart is the listing of one directory, with paths relative to it.
type treePart struct {
	listing    *tree.Listing
	entryCount int
	// shallow is set where GitHub truncates the directory's recursive listing. Each subdirectory is then a part of its
	// own.
	shallow bool
}

func newTreePart(entries []tree.Entry, shallow bool) treePart {
	return treePart{listing: tree.NewListing(entries), entryCount: len(entries), shallow: shallow}
}

// listSubdirectories returns the directories directly inside the part.
func (p treePart) listSubdirectories() []tree.Entry {
	children, _ := p.listing.List(".") // from memory
	return xslices.Filter(children, func(e tree.Entry) bool { return e.Kind == tree.KindDirectory })
}

// FetchTree returns a commit's whole tree.
func (r *Repo) FetchTree(ctx context.Context, sha string) (tree.Tree, error) {
	if r.treeErr != nil {
		return nil, r.treeErr
	}
	root, cached := r.host.cache.roots.GetIfPresent(r.newTreeKey(sha))
	if !cached {
		var err error
		root, err = r.fetchRoot(ctx, sha)
		if err != nil {
			return nil, err
		}
		r.host.cache.roots.Set(r.newTreeKey(sha), root)
	}
	if root.shallow {
		return r.walkLargeTree(ctx, root)
	}
	return tree.Commit{Listing: root.listing, Contents: r}, nil
}

func (r *Repo) newTreeKey(name string) treeKey { return treeKey{repo: r.client.repo, name: name} }

func (r *Repo) fetchRoot(ctx context.Context, sha string) (treePart, error) {
	root, err := r.fetchPart(ctx, sha, ".")
	if !IsNotFound(err) {
		return root, err
	}
	// The tree of a commit with no files answers 404, as one that we may not see does. The commit tells them apart.
	type gitCommit struct {
		Tree ObjectRef `json:"tree"`
	}
	commit, commitErr := get[gitCommit](ctx, r.client, r.formatPath("/git/commits/%s", escapePath(sha)))
	if commitErr != nil && !IsNotFound(commitErr) {
		return treePart{}, commitErr
	}
	if commit.Tree.SHA != emptyTreeID {
		return treePart{}, err
	}
	return newTreePart(nil, false), nil
}

// fetchPart lists the directory at dir recursively, or shallowly if GitHub truncates the listing.
func (r *Repo) fetchPart(ctx context.Context, id, dir string) (treePart, error) {
	if id == emptyTreeID {
		return newTreePart(nil, false), nil
	}
	// A truncated response is 7 MB, so do not ask for one again unless it saves many calls.
	if _, large := r.host.cache.largeDirectories.GetIfPresent(r.newTreeKey(dir)); large {
		part, err := r.fetchShallow(ctx, id)
		if err != nil || r.countUncached(part.listSubdirectories()) <= maxIndividualListings {
			return part, err
		}
	}
	entries, truncated, err := r.listTree(ctx, id, "?recursive=1")
	if err != nil {
		return treePart{}, err
	}
	if !truncated {
		r.host.cache.largeDirectories.Invalidate(r.newTreeKey(dir))
		return newTreePart(entries, false), nil
	}
	r.host.cache.largeDirectories.Set(r.newTreeKey(dir), struct{}{})
	r.cacheCompleteSubdirectories(entries)
	return r.fetchShallow(ctx, id)
}

func (r *Repo) fetchShallow(ctx context.Context, id string) (treePart, error) {
	entries, truncated, err := r.listTree(ctx, id, "")
	if truncated {
		err = errTreeTooLarge
	}
	return newTreePart(entries, true), err
}

func (r *Repo) listTree(ctx context.Context, id, query string) (entries []tree.Entry, truncated bool, err error) {
	type listing struct {
		Truncated bool `json:"truncated"`
		Entries   []struct {
			Path string `json:"path"`
			Mode string `json:"mode"`
			SHA  string `json:"sha"`
			Size int64  `json:"size"`
		} `json:"tree"`
	}
	response, err := get[listing](ctx, r.client, r.formatPath("/git/trees/%s%s", escapePath(id), query))
	entries = make([]tree.Entry, len(response.Entries))
	for i, e := range response.Entries {
		entries[i] = tree.NewGitEntry(e.Mode, e.SHA, e.Path)
		entries[i].Size = e.Size
	}
	return entries, response.Truncated, err
}

func (r *Repo) countUncached(directories []tree.Entry) int {
	count := 0
	for _, directory := range directories {
		if _, cached := r.host.cache.subtrees.GetIfPresent(r.newTreeKey(directory.ID)); !cached {
			count++
		}
	}
	return count
}

// cacheCompleteSubdirectories caches the subdirectories that a truncated listing contains in full. GitHub does not
// report where it truncates, so each is verified against its tree id.
func (r *Repo) cacheCompleteSubdirectories(entries []tree.Entry) {
	contents := map[string][]tree.Entry{}
	var subdirectories []tree.Entry
	for _, entry := range entries {
		if name, rest, nested := strings.Cut(entry.Path, "/"); nested {
			entry.Path = rest
			contents[name] = append(contents[name], entry)
		} else if entry.Kind == tree.KindDirectory {
			subdirectories = append(subdirectories, entry)
		}
	}
	for _, directory := range subdirectories {
		part := newTreePart(contents[directory.Path], false)
		if isComplete(part.listing, ".", directory.ID) {
			r.host.cache.subtrees.Set(r.newTreeKey(directory.ID), part)
		}
	}
}

// isComplete reports whether a listing holds everything below dir, whose tree has that id.
func isComplete(listing *tree.Listing, dir, id string) bool {
	children, _ := listing.List(dir) // from memory
	for _, child := range children {
		if child.Kind == tree.KindDirectory && !isComplete(listing, child.Path, child.ID) {
			return false
		}
	}
	return computeTreeID(children) == id
}

// computeTreeID returns the id that git gives a directory with those children.
func computeTreeID(children []tree.Entry) string {
	sortKey := func(e tree.Entry) string {
		if e.Kind == tree.KindDirectory {
			return e.Path + "/"
		}
		return e.Path
	}
	children = slices.Clone(children)
	slices.SortFunc(children, func(a, b tree.Entry) int { return strings.Compare(sortKey(a), sortKey(b)) })

	var object []byte
	for _, child := range children {
		_, name := tree.Split(child.Path)
		object = fmt.Appendf(object, "%s %s\x00", formatGitMode(child), name)
		object, _ = hex.AppendDecode(object, []byte(child.ID)) // a malformed id gives a sum that does not match
	}
	sum := sha1.Sum(append(fmt.Appendf(nil, "tree %d\x00", len(object)), object...)) //nolint:gosec // git's ids
	return hex.EncodeToString(sum[:])
}

func formatGitMode(entry tree.Entry) string {
	switch {
	case entry.Kind == tree.KindDirectory:
		return "40000"
	case entry.Kind == tree.KindLink:
		return "120000"
	case entry.Kind == tree.KindSubmodule:
		return "160000"
	case entry.Executable:
		return "100755"
	}
	return "100644"
}
