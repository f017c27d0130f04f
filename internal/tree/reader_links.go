package tree

import (
	"path"
	"strings"

	"agentgate/internal/display"
)

// Linux's limits on the links of one path, and on the length of a link's target.
const (
	maxLinkCount  = 40
	maxLinkLength = 4096
)

// Unreadable is a path that an agent may load, and whose content agentgate cannot review.
type Unreadable struct {
	Path  string
	Cause string
	// Identity changes when the content behind the path may have. It is empty if there can be no content.
	Identity string
}

// Target is where a path leads once links are followed. Its Entry has the real path.
type Target struct {
	Entry
	// FoundAt is the path that was followed.
	FoundAt string
	Exists  bool
	// Unreadable says why the path could not be followed to its end.
	Unreadable *Unreadable
	// MissingPath is set for a dangling link: it is the path in the tree that the link names.
	MissingPath string
	link        followedLink
}

// IsFile reports whether the path leads to a regular file.
func (t Target) IsFile() bool { return t.Exists && t.Kind == KindFile }

// IsDirectory reports whether the path leads to a directory.
func (t Target) IsDirectory() bool { return t.Exists && t.Kind == KindDirectory }

// WithLinkProblem returns the unreadable target of the last link that was followed. reason follows "it links to X, ".
func (t Target) WithLinkProblem(reason, identity string) Target {
	cause := "it links to " + display.Quote(t.link.text) + ", " + reason
	return Target{Unreadable: &Unreadable{Path: t.link.path, Cause: cause, Identity: identity}}
}

type followedLink struct {
	path string
	text string
}

// Resolve follows a path as Linux would. If it needs a link that is not ready, it finds nothing.
func (r *Reader) Resolve(name string) Target {
	current, rest := r.splitAtPlainDirectory(name)
	parts := []string{rest}
	if strings.Contains(rest, "/") {
		parts = strings.Split(rest, "/")
	}
	// The last ownCount parts are those of name. The parts before them come from links.
	ownCount := len(parts)
	var failed Target
	for linkCount := 0; len(parts) > 0; {
		isFromLink := len(parts) > ownCount
		part := parts[0]
		parts = parts[1:]
		ownCount = min(ownCount, len(parts))

		next, exists := r.resolveElement(current, part)
		switch {
		case part == ".." && current.Path == "." && linkCount > 0:
			return failed.WithLinkProblem("outside the repository", failed.link.text)
		case !exists && isFromLink:
			failed.MissingPath = path.Join(current.Path, part, path.Join(parts[:len(parts)-ownCount]...))
			return failed
		case !exists:
			return Target{}
		case next.Kind == KindSubmodule:
			const cause = "it is a submodule, whose files are in another repository"
			return Target{Unreadable: &Unreadable{Path: next.Path, Cause: cause, Identity: next.ID}}
		case next.Kind == KindLink:
			content := r.Read(next)
			if !content.IsReady {
				return Target{}
			}
			failed.link = followedLink{path: next.Path, text: content.Text}
			linkCount++
			if linkCount > maxLinkCount {
				return failed.WithLinkProblem("and on through over 40 links", "")
			}
			if path.IsAbs(content.Text) || len(content.Text) > maxLinkLength || content.TooLarge {
				return failed.WithLinkProblem("outside the repository", content.Text+content.Identity())
			}
			parts = append(strings.Split(content.Text, "/"), parts...)
		default:
			current = next
		}
	}
	return Target{Entry: current, FoundAt: name, Exists: true}
}

func (r *Reader) resolveElement(parent Entry, element string) (Entry, bool) {
	switch {
	case parent.Kind != KindDirectory:
		return Entry{}, false
	case element == "" || element == ".":
		return parent, true
	case element == "..":
		return Entry{Path: path.Dir(parent.Path), Kind: KindDirectory}, parent.Path != "."
	}
	return r.FindChild(parent.Path, element)
}

// ListOtherSpellings returns the entries that a case-insensitive checkout would also put at the path.
func (r *Reader) ListOtherSpellings(name string) []Entry {
	start, rest := r.splitAtPlainDirectory(name)
	exact := Target{Entry: start, Exists: true}
	var others []Entry
	for element := range strings.SplitSeq(rest, "/") {
		others = r.listSpellingsInside(others, element)
		if !exact.IsDirectory() || element == "." {
			continue
		}
		dir := exact.Path
		exact = Target{}
		for _, entry := range r.ListSpellings(dir, element) {
			switch {
			case entry.Name() != element:
				others = append(others, entry)
			case entry.Kind == KindLink:
				exact = r.Resolve(entry.Path)
			default:
				exact = Target{Entry: entry, Exists: true}
			}
		}
	}
	return others
}

// ListAllSpellings returns the entries at a path in any letter case, without following links.
func (r *Reader) ListAllSpellings(name string) []Entry {
	entries := []Entry{{Path: ".", Kind: KindDirectory}}
	for element := range strings.SplitSeq(name, "/") {
		entries = r.listSpellingsInside(entries, element)
	}
	return entries
}

// listSpellingsInside looks name up in each entry. A link or submodule stands for everything behind it.
func (r *Reader) listSpellingsInside(entries []Entry, name string) []Entry {
	var children []Entry
	for _, entry := range entries {
		switch entry.Kind {
		case KindDirectory:
			children = append(children, r.ListSpellings(entry.Path, name)...)
		case KindLink, KindSubmodule:
			children = append(children, entry)
		}
	}
	return children
}
