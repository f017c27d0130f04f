package tree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"

	"agentgate/internal/display"
	"agentgate/internal/xslices"
)

// Git is a local repository, read through the git command. It keeps one `git cat-file` process for all
// objects, and shares subtrees between commits, so each further commit costs only what changed.
type Git struct {
	Root string

	mu       sync.Mutex // guards the fields below
	objects  *objectReader
	listings map[string]*Listing // by tree id
	// entryCount counts the entries of listings. Past a limit, only the latest commit's listings are kept.
	entryCount int
}

// OpenGit returns the repository that holds dir.
func OpenGit(ctx context.Context, dir string) (*Git, error) {
	git := &Git{Root: dir}
	// The reader of objects works from any directory, so it can start while we ask for the root.
	if err := git.startObjects(ctx); err != nil {
		return nil, err
	}
	root, err := git.Run(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		git.Close()
		if strings.Contains(err.Error(), "not a git repository") {
			return nil, errors.New("this is not a git repository")
		}
		return nil, err
	}
	git.Root = root
	return git, nil
}

// Close ends the process that reads objects. A later read starts another.
func (g *Git) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closeObjects()
}

func (g *Git) newCommand(ctx context.Context, args ...string) *exec.Cmd {
	args = append([]string{"-C", g.Root}, args...)
	return exec.CommandContext(ctx, "git", args...) //nolint:gosec // revisions follow --end-of-options
}

// Run returns what a git command prints, without the last line end.
func (g *Git) Run(ctx context.Context, args ...string) (string, error) {
	var stdout, stderr strings.Builder
	cmd := g.newCommand(ctx, args...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("git %s: %s (%w)", args[0], display.Sanitize(strings.TrimSpace(stderr.String())), err)
	}
	return strings.TrimSuffix(stdout.String(), "\n"), nil
}

// Resolve returns the id of the commit that a revision names.
func (g *Git) Resolve(ctx context.Context, revision string) (string, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !strings.ContainsAny(revision, "\r\n\x00") {
		objects, err := g.readObjects(ctx, []string{revision + "^{commit}"}, MaxFileSize)
		if err == nil && objects[0].id != "" {
			return objects[0].id, nil
		}
	}
	return "", fmt.Errorf("%s is not a revision of this repository", display.Quote(revision))
}

// MergeBases implements History.
func (g *Git) MergeBases(ctx context.Context, a, b string) ([]string, error) {
	if a == b {
		return []string{a}, nil
	}
	output, err := g.Run(ctx, "merge-base", "--all", "--end-of-options", a, b)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return nil, nil
	}
	return strings.Fields(output), err
}

// Tree implements History.
func (g *Git) Tree(ctx context.Context, commit string) (Tree, error) { return g.Commit(ctx, commit) }

// Commit returns the tree of the commit with that id.
func (g *Git) Commit(ctx context.Context, id string) (Commit, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	listing, err := g.readListing(ctx, id+"^{tree}")
	if err != nil {
		return Commit{}, fmt.Errorf("git cannot list commit %s: %w", display.Quote(id), err)
	}
	return Commit{Listing: listing, Contents: g}, nil
}

// readListing reads a tree level by level, leaving out the subtrees that are already known.
func (g *Git) readListing(ctx context.Context, name string) (*Listing, error) {
	if g.listings == nil {
		g.listings = map[string]*Listing{}
	}
	rootID := ""
	entries := map[string][]Entry{}
	for level := []string{name}; len(level) > 0; {
		objects, err := g.readObjects(ctx, level, MaxBytes)
		if err != nil {
			return nil, err
		}
		rootID = cmp.Or(rootID, objects[0].id)
		level = nil
		for _, object := range objects {
			children, err := parseTree(object)
			if err != nil {
				return nil, err
			}
			entries[object.id] = children
			for _, entry := range children {
				_, queued := entries[entry.ID]
				if entry.Kind == KindDirectory && !queued && g.listings[entry.ID] == nil {
					entries[entry.ID] = nil
					level = append(level, entry.ID)
				}
			}
		}
	}
	var build func(directory Entry) *Listing
	build = func(directory Entry) *Listing {
		if g.listings[directory.ID] == nil {
			g.listings[directory.ID] = CombineListings(entries[directory.ID], build)
			g.entryCount += len(entries[directory.ID])
		}
		return g.listings[directory.ID]
	}
	root := build(Entry{ID: rootID})
	const minEvictedEntries = 30_000
	if g.entryCount > 2*root.count+minEvictedEntries {
		g.listings, g.entryCount = map[string]*Listing{}, 0
		g.keepListing(rootID, root)
	}
	return root, nil
}

// keepListing adds a listing and its subtrees to those that later commits share.
func (g *Git) keepListing(id string, listing *Listing) {
	if g.listings[id] != nil {
		return
	}
	g.listings[id] = listing
	g.entryCount += len(listing.children)
	for _, each := range listing.children {
		if each.subtree != nil {
			g.keepListing(each.ID, each.subtree)
		}
	}
}

// Read implements BlobReader.
func (g *Git) Read(ctx context.Context, entries []Entry) ([]Blob, error) {
	ids := xslices.Map(entries, func(entry Entry) string { return entry.ID })
	g.mu.Lock()
	defer g.mu.Unlock()
	objects, err := g.readObjects(ctx, ids, MaxFileSize)
	if err != nil {
		return nil, err
	}
	blobs := make([]Blob, len(entries))
	var missing []Entry
	for i, object := range objects {
		blobs[i] = object.Blob
		if object.id == "" {
			missing = append(missing, entries[i])
		}
	}
	if missing != nil {
		return nil, &MissingError{Entries: missing}
	}
	return blobs, nil
}

// MissingError reports files whose contents a partial or damaged clone lacks.
type MissingError struct {
	Entries []Entry
}

func (e *MissingError) Error() string {
	return fmt.Sprintf("git cannot read %s: %v", display.Quote(e.Entries[0].Path), errMissingObject)
}
