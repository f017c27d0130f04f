package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentgate/internal/tree"
)

// maxCloneDepth is how far below a named directory clones are found. It covers the layout OWNER/REPOSITORY.
const maxCloneDepth = 2

func isBareRepository(dir string) bool {
	return HasEntry(dir, "HEAD") && HasEntry(dir, "objects") && HasEntry(dir, "refs") && !HasEntry(dir, ".git")
}

func isRepository(dir string) bool { return HasEntry(dir, ".git") || isBareRepository(dir) }

// openTree returns the files in root, or those of HEAD if root is a bare repository.
func openTree(ctx context.Context, root string) (tree.Tree, error) {
	if !isBareRepository(root) {
		return tree.OpenDirectory(root)
	}
	git := &tree.Git{Root: root}
	context.AfterFunc(ctx, git.Close)
	commit, err := git.Resolve(ctx, "HEAD")
	if err != nil {
		return nil, fmt.Errorf("it is a bare repository whose HEAD cannot be read: %w", err)
	}
	return git.Tree(ctx, commit)
}

// splitClones returns a target for each subdirectory of a directory of clones, and one for the directory's own
// configuration. Workflows and policy apply only at the top of a tree. Any other target is returned unchanged.
func (t *target) splitClones() []*target {
	if t.namedPaths != nil || isRepository(FindProjectRoot(t.root)) || !containsClones(t.root, maxCloneDepth) {
		return []*target{t}
	}
	targets := []*target{{root: t.root, pathPrefix: t.pathPrefix, onlyTopDirectory: true}}
	for _, dir := range listSubdirectories(t.root) {
		child := &target{root: dir, pathPrefix: t.pathPrefix + filepath.Base(dir) + "/"}
		targets = append(targets, child.splitClones()...)
	}
	return targets
}

func containsClones(dir string, depth int) bool {
	return depth > 0 && slices.ContainsFunc(listSubdirectories(dir), func(child string) bool {
		return isRepository(child) || containsClones(child, depth-1)
	})
}

// listSubdirectories leaves out hidden directories and installed packages.
func listSubdirectories(dir string) []string {
	entries, _ := os.ReadDir(dir) // opening the target reports the error
	var dirs []string
	for _, entry := range entries {
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && entry.Name() != "node_modules" {
			dirs = append(dirs, filepath.Join(dir, entry.Name()))
		}
	}
	return dirs
}
