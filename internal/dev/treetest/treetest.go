// Package treetest makes trees in memory, for tests.
package treetest

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude"
	"agentgate/internal/tree"
)

// Files maps each path to its content, or to one of fakehub's Link, Executable, Submodule and Delete.
type Files = fakehub.Files

// Path is where Agent's file goes when a test needs only one.
const Path = ".claude/agents/a.md"

// Agent returns a valid agent's text. Its fields start on line 4.
func Agent(name, fields string) string {
	const template = "---\nname: %[1]s\ndescription: Use when %[1]s is needed.\n%[2]s\n---\nDo the work of %[1]s.\n"
	return fmt.Sprintf(template, name, fields)
}

// Parse reads files from an archive in txtar form, or takes plain text as the file at Path.
func Parse(text string) Files {
	archive := txtar.Parse([]byte(text))
	if len(archive.Files) == 0 {
		return Files{Path: text}
	}
	files := Files{}
	for _, f := range archive.Files {
		files[f.Name] = string(f.Data)
	}
	return files
}

// Contents is the source of the blobs of some trees. It counts how often it is asked.
type Contents struct {
	texts map[string]string // by id
	// Reads counts the calls of Read, each of which would be a round trip to GitHub.
	Reads int
}

// Read implements tree.Blobs.
func (c *Contents) Read(_ context.Context, entries []tree.Entry) ([]tree.Blob, error) {
	c.Reads++
	blobs := make([]tree.Blob, len(entries))
	for i, entry := range entries {
		blobs[i].Text = c.texts[entry.ID]
	}
	return blobs, nil
}

// Trees returns one tree for each set of changes, each made to the first set. Their Blobs is one *Contents.
func Trees(changes ...Files) []tree.Tree {
	contents := &Contents{texts: map[string]string{}}
	trees := make([]tree.Tree, len(changes))
	for i, change := range changes {
		files := Files{}
		maps.Copy(files, changes[0])
		maps.Copy(files, change)
		trees[i] = tree.Commit{Listing: contents.store(files), Contents: contents}
	}
	return trees
}

func (c *Contents) store(files Files) *tree.Listing {
	var entries []tree.Entry
	// A directory's id must change with anything below it.
	below := map[string][]string{}
	for _, at := range slices.Sorted(maps.Keys(files)) {
		if files[at] == fakehub.Delete {
			continue
		}
		mode, text := splitMode(files[at])
		entry := tree.NewGitEntry(mode, tree.ComputeBlobID(text), at)
		entry.Size = int64(len(text))
		c.texts[entry.ID] = text
		entries = append(entries, entry)
		for dir := path.Dir(at); dir != "."; dir = path.Dir(dir) {
			below[dir] = append(below[dir], at[len(dir):], mode, entry.ID)
		}
	}
	for dir, parts := range below {
		entries = append(entries, tree.Entry{Path: dir, Kind: tree.KindDirectory, ID: model.Digest(parts...)})
	}
	return tree.NewListing(entries)
}

// splitMode returns git's mode for a value of Files, and the content.
func splitMode(value string) (mode, text string) {
	for _, mode := range []string{"100755", "120000", "160000"} {
		if text, found := strings.CutPrefix(value, "\x00"+mode); found {
			return mode, text
		}
	}
	return "100644", value
}

var registry = sync.OnceValue(func() *provider.Registry { return provider.NewRegistry(claude.Provider{}) })

// NewOptions returns the options for Claude Code under the default policy.
func NewOptions() provider.Options { return provider.Options{Registry: registry()} }

// Load returns a snapshot of the files.
func Load(t testing.TB, settings provider.Settings, files Files) *provider.Snapshot {
	t.Helper()
	options := NewOptions()
	options.Settings = settings
	snapshots, err := provider.Load(t.Context(), options, Trees(files)...)
	if err != nil {
		t.Fatal(err)
	}
	return snapshots[0]
}
