package provider

import "agentgate/internal/tree"

// MaxFiles is the limit on the agent files of one provider in one tree, and also on its skills and commands.
const MaxFiles = 20_000

// maxVisits bounds a walk that links send through the same directories from many scopes.
const maxVisits = 50 * MaxFiles

// The errors for a tree that is past these limits.
const (
	ErrTooManyAgents = tree.LimitError("the tree has over 20000 agent files, which is agentgate's limit")
	ErrTooManySkills = tree.LimitError("the tree has over 20000 skills and commands, which is agentgate's limit")
	errTooManyVisits = tree.LimitError("the tree has over a million paths to search, which is agentgate's limit")
)

// Walker visits the files below a directory, and each real file and directory once.
type Walker struct {
	*Reader
	Sources *UnreadableSources
	// SkipLink, if set, is called for each link, which is then not followed.
	SkipLink func(link tree.Entry)
	// Visit reports whether the provider loads the file. If not, it may be visited again through a link.
	Visit func(file tree.Target) bool

	visited map[string]bool
}

// Walk visits the files below directory, in order of path.
func (w *Walker) Walk(directory tree.Target) {
	if w.visited == nil {
		w.visited = map[string]bool{}
	}
	w.visited[directory.Path] = true
	for _, child := range w.ListChildren(w.Sources, directory, w.SkipLink) {
		switch {
		case w.visited[child.Path] || w.Err() != nil:
		case child.IsDirectory():
			w.Walk(child)
		case w.Visit(child):
			w.visited[child.Path] = true
		}
	}
}

// ListChildren returns the entries of a directory, with links followed and without what policy ignores. skipLink is as
// in Walker.
func (r *Reader) ListChildren(
	sources *UnreadableSources,
	directory tree.Target,
	skipLink func(tree.Entry),
) []tree.Target {
	entries := r.List(directory.Path)
	if !r.CountVisits(len(entries)) {
		return nil
	}
	children := make([]tree.Target, 0, len(entries))
	for _, entry := range entries {
		foundAt := entry.Path
		if directory.FoundAt != directory.Path {
			foundAt = tree.Join(directory.FoundAt, entry.Name())
		}
		child := tree.Target{Entry: entry, Exists: true}
		switch {
		case r.SkipIgnored(foundAt):
			continue
		case entry.Kind == tree.KindLink && skipLink != nil:
			skipLink(entry)
			continue
		case entry.Kind == tree.KindLink || entry.Kind == tree.KindSubmodule:
			child = r.Follow(sources, entry.Path)
		}
		if child.Exists {
			child.FoundAt = foundAt
			children = append(children, child)
		}
	}
	return children
}

// CountVisits adds to the number of paths that the pass has searched, and reports whether that is within the limit.
func (r *Reader) CountVisits(count int) bool {
	r.visitCount += count
	if r.visitCount > maxVisits {
		r.Fail(errTooManyVisits)
	}
	return r.visitCount <= maxVisits
}
