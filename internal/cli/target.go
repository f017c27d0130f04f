package cli

import (
	"os"
	"path/filepath"
	"slices"

	"agentgate/internal/tree"
)

// A target is a tree, and the parts of it that the user named.
type target struct {
	root string
	// namedPaths holds the named paths, slash-separated and sorted. It is nil if the whole tree was named.
	namedPaths []string
	// files holds those of the named paths that are files.
	files []string
	// pathPrefix is prepended to each printed path.
	pathPrefix string
	// onlyIfDiscovered prevents a named Markdown file that no provider loads from being checked as an agent.
	onlyIfDiscovered bool
	// readsInstructions is set by the commands that run the rules.
	readsInstructions bool
	// onlyTopDirectory leaves out the subdirectories of root, which are targets of their own.
	onlyTopDirectory bool
}

// groupTargets groups paths by the tree that each belongs to.
func groupTargets(paths []string) ([]*target, error) {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	workingDirectory, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	var all []*target
	byRoot := map[string]*target{}
	for _, argument := range paths {
		info, err := os.Stat(argument)
		if err != nil {
			return nil, newPathError(argument, err)
		}
		absolute, err := filepath.Abs(argument)
		if err != nil {
			return nil, newPathError(argument, err)
		}
		root := findTreeRoot(absolute, info.IsDir(), workingDirectory)
		if byRoot[root] == nil {
			byRoot[root] = &target{root: root}
			all = append(all, byRoot[root])
		}
		byRoot[root].addPath(absolute, info.IsDir())
	}
	var targets []*target
	for _, t := range all {
		slices.Sort(t.namedPaths)
		if slices.Contains(t.namedPaths, ".") {
			t.namedPaths = nil
		}
		if len(all) > 1 {
			t.setPrefixFrom(workingDirectory)
		}
		targets = append(targets, t.splitClones()...)
	}
	return targets, nil
}

func (t *target) addPath(absolute string, isDir bool) {
	relative, _ := filepath.Rel(t.root, absolute) // the root is above it
	relative = filepath.ToSlash(relative)
	t.namedPaths = append(t.namedPaths, relative)
	if !isDir {
		t.files = append(t.files, relative)
	}
}

// setPrefixFrom makes printed paths relative to a directory.
func (t *target) setPrefixFrom(dir string) {
	t.pathPrefix = ""
	if relative, err := filepath.Rel(dir, t.root); err == nil && relative != "." {
		t.pathPrefix = filepath.ToSlash(relative) + "/"
	}
}

// findTreeRoot returns the tree that a path belongs to. A directory is a tree of its own, unless it is part of a scope
// or a plugin.
func findTreeRoot(absolute string, isDir bool, workingDirectory string) string {
	owner := FindConfigOwner(absolute, isDir)
	relative, _ := filepath.Rel(workingDirectory, absolute)
	isOwnerOutside := owner != "" && len(owner) < len(workingDirectory)
	switch {
	case owner == "" && isDir:
		return absolute
	case filepath.IsLocal(relative) && !isOwnerOutside:
		return workingDirectory // so that its policy and its outer scopes count
	case owner == "":
		return filepath.Dir(absolute)
	}
	return owner
}

// FindConfigOwner returns the project or plugin whose configuration the path is part of, or "".
func FindConfigOwner(absolute string, isDir bool) string {
	if isDir && HasEntry(absolute, ".claude") {
		return ""
	}
	for entry := absolute; entry != filepath.Dir(entry) && !HasEntry(entry, ".git"); entry = filepath.Dir(entry) {
		parent := filepath.Dir(entry)
		switch filepath.Base(entry) {
		case ".claude", ".claude-plugin", ".github":
			return parent
		case "agents", "skills", "commands", "hooks":
			if HasEntry(parent, ".claude-plugin") {
				return parent
			}
		}
	}
	return ""
}

// HasEntry reports whether dir contains an entry with the name.
func HasEntry(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// covers reports whether file is, or is below, a named path.
func (t *target) covers(file string) bool {
	return t.namedPaths == nil || slices.ContainsFunc(tree.ListAncestors(file), func(dir string) bool {
		_, found := slices.BinarySearch(t.namedPaths, dir)
		return found
	})
}
