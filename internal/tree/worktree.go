package tree

import (
	"context"
	"strings"

	"github.com/sourcegraph/conc/pool"
)

// Worktree returns what committing everything would give: the files on disk, without those that git
// ignores. Files that are the same as in HEAD keep their ids, and directories that are share its listings.
func (g *Git) Worktree(ctx context.Context) (Tree, error) {
	disk, err := OpenDirectory(g.Root)
	if err != nil {
		return nil, err
	}
	var head Commit
	var status string
	steps := pool.New().WithErrors().WithFirstError()
	steps.Go(func() (err error) {
		head, err = g.Commit(ctx, "HEAD")
		return err
	})
	steps.Go(func() (err error) {
		status, err = g.Run(ctx, "--no-optional-locks", "status", "--porcelain=v2", "-z", "--no-renames",
			"--untracked-files=all", "--ignore-submodules=dirty")
		return err
	})
	if err := steps.Wait(); err != nil {
		return nil, err
	}

	edits := map[string]Entry{}
	for line := range strings.SplitSeq(status, "\x00") {
		if entryPath, entry := parseStatus(line, disk); entryPath != "" {
			edits[entryPath] = entry
		}
	}
	return Commit{Listing: head.patch(edits), Contents: worktreeBlobs{git: g, disk: disk}}, nil
}

// parseStatus returns the path of a line of git-status(1), "Porcelain Format Version 2", and what is there
// now. The path is empty for a line to skip.
func parseStatus(line string, disk *Directory) (string, Entry) {
	const (
		worktreeMode = 5
		indexID      = 7
	)
	kind, _, _ := strings.Cut(line, " ")
	count := map[string]int{"?": 2, "1": 9, "u": 11}[kind]
	fields := strings.SplitN(line, " ", count)
	// An untracked path that ends in a slash is another repository.
	if count == 0 || len(fields) < count || strings.HasSuffix(line, "/") {
		return "", Entry{}
	}
	entryPath := fields[count-1]
	if kind == "1" && fields[worktreeMode] == "160000" {
		return entryPath, NewGitEntry(fields[worktreeMode], fields[indexID], entryPath)
	}
	entry, found := disk.Lookup(entryPath)
	if !found || entry.Kind == KindDirectory || kind == "1" && fields[worktreeMode] == "000000" {
		return entryPath, Entry{}
	}
	if kind == "1" {
		// Git knows whether this file system's executable bits mean anything.
		entry.Executable = fields[worktreeMode] == "100755"
	}
	return entryPath, entry
}

// worktreeBlobs reads changed files from disk, and the others from git.
type worktreeBlobs struct {
	git  *Git
	disk *Directory
}

// Read implements BlobReader.
func (w worktreeBlobs) Read(ctx context.Context, entries []Entry) ([]Blob, error) {
	versions := make([]version, len(entries))
	for i, entry := range entries {
		versions[i] = version{from: w.git, entry: entry}
		if entry.ID == "" {
			versions[i].from = w.disk
		}
	}
	return readVersions(ctx, versions)
}
