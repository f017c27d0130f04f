// Package tree lists and reads the files of a directory, a git revision or a merge.
package tree

import (
	"context"
	"crypto/sha1" //nolint:gosec // git's object ids
	"encoding/hex"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Kind is what a path of a tree is.
type Kind uint8

// The kinds that git knows.
const (
	KindFile Kind = iota
	KindDirectory
	KindLink
	KindSubmodule
)

// Entry is one path of a tree.
type Entry struct {
	Path string
	// ID is git's object id. It is empty for content that git has not stored: on disk, or newly merged.
	ID string
	// Size is 0 where the listing does not give it.
	Size       int64
	Kind       Kind
	Executable bool
}

// Name returns the last element of the entry's path.
func (e Entry) Name() string {
	_, name := Split(e.Path)
	return name
}

// Blob is the content of a file, or the target of a link.
type Blob struct {
	Text     string
	TooLarge bool // over MaxFileSize, and not read
}

// BlobReader reads contents in bulk, in the order asked.
type BlobReader interface {
	Read(ctx context.Context, entries []Entry) ([]Blob, error)
}

// Tree is a directory, a git revision, a commit on GitHub or a merge. It never follows links.
type Tree interface {
	// Find returns the sorted paths of the files and directories that the search names.
	Find(ctx context.Context, search *Search) ([]string, error)
	// List returns a directory's entries, sorted by name. The root is ".".
	List(dir string) ([]Entry, error)
	Lookup(path string) (Entry, bool)
	Blobs() BlobReader
}

// Search is a set of names to find at any depth, in any letter case. Make it once and reuse it:
// a listing remembers its answer to the last search.
type Search struct {
	// Names must be in lower case.
	Names []string
}

// NewSearch returns a search for the distinct names.
func NewSearch(names []string) *Search {
	return &Search{Names: slices.Compact(slices.Sorted(slices.Values(names)))}
}

// Matches reports whether a file or directory of that name is in the set.
func (s *Search) Matches(name string) bool {
	for _, requested := range s.Names {
		// Folding never makes a name longer.
		if len(name) >= len(requested) && strings.EqualFold(name, requested) {
			return true
		}
	}
	return false
}

// NewGitEntry makes an entry from a line of a git tree.
func NewGitEntry(mode, id, path string) Entry {
	entry := Entry{Path: path, ID: id, Executable: mode == "100755"}
	switch mode {
	case "040000", "40000":
		entry.Kind = KindDirectory
	case "120000":
		entry.Kind = KindLink
	case "160000":
		entry.Kind = KindSubmodule
	}
	return entry
}

// ComputeBlobID returns the id that git gives the content.
func ComputeBlobID(text string) string {
	hash := sha1.New() //nolint:gosec // git's object ids
	_, _ = io.WriteString(hash, "blob "+strconv.Itoa(len(text))+"\x00")
	_, _ = io.WriteString(hash, text)
	return hex.EncodeToString(hash.Sum(nil))
}

// Commit is a git tree with a way to read its contents.
type Commit struct {
	*Listing
	Contents BlobReader
}

// Blobs implements Tree.
func (c Commit) Blobs() BlobReader { return c.Contents }
