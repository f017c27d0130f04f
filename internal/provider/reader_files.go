package provider

import (
	"cmp"

	"agentgate/internal/display"
	"agentgate/internal/memo"
	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/tree"
)

// UnreadableSources collects the paths that a scope may load, and that cannot be read.
type UnreadableSources []tree.Unreadable

type reportKey struct {
	sources *UnreadableSources
	path    string
}

// ReportUnreadable adds a path to sources, once.
func (r *Reader) ReportUnreadable(sources *UnreadableSources, unreadable tree.Unreadable) {
	key := reportKey{sources: sources, path: unreadable.Path}
	if !r.reported[key] {
		r.reported[key] = true
		r.AddFact("unreadable\x00"+unreadable.Path+"\x00"+unreadable.Identity, "")
		*sources = append(*sources, unreadable)
	}
}

// Resolve follows a path. It tells a link that leads nowhere from one that leads somewhere on other machines.
func (r *Reader) Resolve(path string) tree.Target {
	target := r.Reader.Resolve(path)
	missing := target.MissingPath
	if missing == "" {
		return target
	}
	if r.IsGenerated(missing) {
		return target.WithLinkProblem("which an install or a build creates", missing)
	}
	if others := r.ListAllSpellings(missing); len(others) > 0 {
		return target.WithLinkProblem("which exists only where letter case is ignored", r.Identify(others[0]))
	}
	return target.WithLinkProblem("which does not exist", "")
}

// IsGenerated reports whether only an install or a build creates the path.
func (r *Reader) IsGenerated(path string) bool {
	// The cache's observations call this, so it cannot use that cache.
	cache := program.NewCache(new(memo.Graph))
	cache.SetTree(codeTree{r})
	return program.NewFollower(cache).IsGenerated(path)
}

// Follow is Resolve for a path that a scope loads. It reports the path if it cannot be read.
func (r *Reader) Follow(sources *UnreadableSources, path string) tree.Target {
	target := r.Resolve(path)
	if target.Unreadable != nil {
		r.ReportUnreadable(sources, *target.Unreadable)
	}
	return target
}

// FollowAnyCase is Follow for a path that macOS and Windows also open in another letter case. A commit can be checked out
// on any system, so such a path is read as well as reported. A directory on disk follows its own file system.
func (r *Reader) FollowAnyCase(sources *UnreadableSources, path string) tree.Target {
	target := r.Follow(sources, path)
	for _, other := range r.ListOtherSpellings(path) {
		if target.Exists || target.Unreadable != nil || !r.canOpen(path) {
			r.reportWrongCase(sources, other, path)
			continue
		}
		target = r.Follow(sources, other.Path)
		// Changes inside are reviewed, so only the spelling itself is left to approve.
		r.ReportUnreadable(
			sources,
			tree.Unreadable{Path: other.Path, Cause: DescribeWrongCase(path), Identity: other.Path},
		)
	}
	return target
}

// FollowExactCase is Follow for a file of restrictions. It only reports a file in another letter case, because its
// restrictions do not apply on Linux.
func (r *Reader) FollowExactCase(sources *UnreadableSources, path string) tree.Target {
	for _, other := range r.ListOtherSpellings(path) {
		r.reportWrongCase(sources, other, path)
	}
	return r.Follow(sources, path)
}

func (r *Reader) canOpen(path string) bool {
	if !r.IsOnDisk() {
		return true
	}
	_, exists := r.Tree.Lookup(path)
	return exists
}

func (r *Reader) reportWrongCase(sources *UnreadableSources, entry tree.Entry, expected string) {
	cause := DescribeWrongCase(expected)
	r.ReportUnreadable(sources, tree.Unreadable{Path: entry.Path, Cause: cause, Identity: r.Identify(entry)})
}

// DescribeWrongCase returns the cause for a path that equals expected apart from letter case.
func DescribeWrongCase(expected string) string {
	return "its path matches " + display.Quote(expected) +
		" only where letter case is ignored, so it loads on macOS and Windows but not on Linux"
}

// OpenFile is a configuration file's content and real path.
type OpenFile struct {
	*tree.Content
	Path string
}

// Source returns the file for a parser.
func (f *OpenFile) Source() *model.File { return &model.File{Path: f.Path, Text: f.Text} }

// Open reads a file that a scope loads. It returns nil if there is none, or if it is too large or not ready.
func (r *Reader) Open(sources *UnreadableSources, target tree.Target) *OpenFile {
	if !target.IsFile() {
		return nil
	}
	content := r.Read(target.Entry)
	if content.TooLarge {
		identity := cmp.Or(target.ID, target.Path)
		r.ReportUnreadable(sources, tree.Unreadable{Path: target.Path, Cause: "it is over 1 MiB", Identity: identity})
	}
	// Through links, many scopes can each parse one large file.
	r.openedBytes += len(content.Text)
	if r.openedBytes > tree.MaxBytes {
		r.Fail(tree.ErrTooLarge)
	}
	if !content.IsReady || content.TooLarge || r.Err() != nil {
		return nil
	}
	return &OpenFile{Content: content, Path: target.Path}
}

// OpenLater requests an agent's or a skill's file, for Flush to read with the others. It returns nil if
// Options.ShouldRead leaves the file out.
func (r *Reader) OpenLater(target tree.Target) *OpenFile {
	if target.FoundAt != target.Path {
		r.AddFact(target.FoundAt+"/", target.Path)
	}
	if r.ShouldRead != nil && !r.ShouldRead(target.Path) {
		r.AddFact(target.Path, cmp.Or(target.ID, "changed"))
		r.snapshot.unreadCount++
		return nil
	}
	return &OpenFile{Content: r.ReadLater(target.Entry), Path: target.Path}
}
