package tree

import (
	"context"
	"errors"
	"slices"

	"agentgate/internal/xslices"

	"github.com/aymanbagabas/go-udiff"
)

// maxMergeBaseDepth bounds the merging of merge bases that have several merge bases themselves.
const maxMergeBaseDepth = 8

// ErrUnrelated reports two commits that have no ancestor in common.
var ErrUnrelated = errors.New("the commits have no ancestor in common")

// History is a repository's commit graph.
type History interface {
	// MergeBases returns the best common ancestors of two commits, as `git merge-base --all` does.
	MergeBases(ctx context.Context, a, b string) ([]string, error)
	Tree(ctx context.Context, commit string) (Tree, error)
}

// MergeBase returns the tree that git merges against, given the merge bases of two commits. With more than
// one base, that is the merge of the bases, as in git's "ort" strategy.
func MergeBase(ctx context.Context, history History, bases []string) (Tree, error) {
	if len(bases) == 0 {
		return nil, ErrUnrelated
	}
	return mergeBases(ctx, history, bases, 0)
}

func mergeBases(ctx context.Context, history History, bases []string, depth int) (Tree, error) {
	if len(bases) == 0 {
		return Commit{Listing: NewListing(nil)}, nil
	}
	merged, err := history.Tree(ctx, bases[0])
	if err != nil || depth == maxMergeBaseDepth {
		return merged, err
	}
	for _, next := range bases[1:] {
		ancestors, err := history.MergeBases(ctx, bases[0], next)
		if err != nil {
			return nil, err
		}
		ancestor, err := mergeBases(ctx, history, ancestors, depth+1)
		if err != nil {
			return nil, err
		}
		other, err := history.Tree(ctx, next)
		if err != nil {
			return nil, err
		}
		merged, err = Merge(ctx, ancestor, other, merged)
		if err != nil {
			return nil, err
		}
	}
	return merged, nil
}

// Merge returns the tree that merging head into tip gives. Where git would stop at a conflict, the head's
// file stands. A file that both sides edited has no id, and is merged only when it is read.
func Merge(ctx context.Context, base, head, tip Tree) (Tree, error) {
	ours, err := indexChanges(base, head)
	if err != nil {
		return nil, err
	}
	theirs, err := indexChanges(base, tip)
	if err != nil {
		return nil, err
	}
	m := &merger{
		base:     base.Blobs(),
		head:     head.Blobs(),
		tip:      tip.Blobs(),
		edits:    map[string]Entry{},
		versions: map[string][]version{},
	}
	for entryPath, change := range ours {
		if other, changedByBoth := theirs[entryPath]; changedByBoth {
			m.mergeFile(entryPath, change.Before, change.After, other.After)
		} else {
			m.takeVersion(entryPath, m.head, change.After)
		}
	}

	renamedInHead, err := findRenames(ctx, m.base, m.head, ours, theirs)
	if err != nil {
		return nil, err
	}
	for from, to := range renamedInHead {
		m.edits[from] = Entry{}
		m.mergeFile(to, ours[from].Before, ours[to].After, theirs[from].After)
	}
	renamedInTip, err := findRenames(ctx, m.base, m.tip, theirs, ours)
	if err != nil {
		return nil, err
	}
	for from, to := range renamedInTip {
		m.edits[from] = Entry{}
		m.mergeFile(to, ours[from].Before, ours[from].After, theirs[to].After)
	}

	target, ok := tip.(Commit)
	if !ok {
		return nil, errNotCommit
	}
	return Commit{Listing: target.patch(m.edits), Contents: m}, nil
}

func indexChanges(before, after Tree) (map[string]Change, error) {
	changes, err := ListChanges(before, after)
	byPath := xslices.IndexBy(changes, Change.Path)
	return byPath, err
}

// A merger collects the edits that a merge makes to the tip, and reads the result.
type merger struct {
	base, head, tip BlobReader
	edits           map[string]Entry
	// versions holds what to read for a path with no id: one version, or the base's, head's and tip's.
	versions map[string][]version
}

// A version is a file as one side has it.
type version struct {
	from  BlobReader
	entry Entry
}

func (m *merger) takeVersion(entryPath string, from BlobReader, entry Entry) {
	m.edits[entryPath] = entry
	m.versions[entryPath] = []version{{from, entry}}
}

func (m *merger) mergeFile(entryPath string, old, ours, theirs Entry) {
	allFiles := !slices.ContainsFunc([]Entry{old, ours, theirs}, func(e Entry) bool {
		return e.Path == "" || e.Kind != KindFile
	})
	switch {
	case hasSameContent(ours, theirs) && theirs.Path == entryPath:
	case hasSameContent(old, ours):
		m.takeVersion(entryPath, m.tip, theirs)
	case !allFiles || hasSameContent(old, theirs) || hasSameContent(ours, theirs):
		m.takeVersion(entryPath, m.head, ours)
	default:
		merged := Entry{Path: entryPath, Executable: ours.Executable}
		if ours.Executable == old.Executable {
			merged.Executable = theirs.Executable
		}
		m.edits[entryPath] = merged
		m.versions[entryPath] = []version{{m.base, old}, {m.head, ours}, {m.tip, theirs}}
	}
}

func (m *merger) getVersions(entry Entry) []version {
	if versions, edited := m.versions[entry.Path]; edited {
		return versions
	}
	return []version{{m.tip, entry}}
}

// Read implements BlobReader.
func (m *merger) Read(ctx context.Context, entries []Entry) ([]Blob, error) {
	requested := xslices.FlatMap(entries, m.getVersions)
	stored, err := readVersions(ctx, requested)
	if err != nil {
		return nil, err
	}
	blobs := make([]Blob, len(entries))
	for i, entry := range entries {
		count := len(m.getVersions(entry))
		blobs[i] = stored[0]
		if count > 1 {
			blobs[i] = mergeText(stored[0], stored[1], stored[2])
		}
		stored = stored[count:]
	}
	return blobs, nil
}

// readVersions makes one call to each source of contents.
func readVersions(ctx context.Context, versions []version) ([]Blob, error) {
	entries := map[BlobReader][]Entry{}
	for _, each := range versions {
		entries[each.from] = append(entries[each.from], each.entry)
	}
	contents := map[BlobReader][]Blob{}
	for from, requested := range entries {
		blobs, err := from.Read(ctx, requested)
		if err != nil {
			return nil, err
		}
		contents[from] = blobs
	}
	blobs := make([]Blob, len(versions))
	for i, each := range versions {
		blobs[i] = contents[each.from][0]
		contents[each.from] = contents[each.from][1:]
	}
	return blobs, nil
}

// mergeText returns ours where the edits conflict.
func mergeText(base, ours, theirs Blob) Blob {
	if base.TooLarge || ours.TooLarge || theirs.TooLarge {
		return ours
	}
	edits, ok := udiff.Merge(udiff.Lines(base.Text, ours.Text), udiff.Lines(base.Text, theirs.Text))
	if !ok {
		return ours
	}
	text, err := udiff.Apply(base.Text, edits)
	if err != nil {
		return ours
	}
	return Blob{Text: text}
}
