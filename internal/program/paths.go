package program

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agentgate/internal/shell"
	"agentgate/internal/tree"
)

// Words are plain strings. These sentinels, which no real command contains, represent symbolic values.
const (
	// root is the absolute path of the repository.
	root = "/\x04repository"
	// externalPath is an absolute path outside it, such as the home directory.
	externalPath = "/\x04outside"
	// environmentFile is the value of Conventions.EnvironmentFileVariable.
	environmentFile = externalPath + "/.environment"
	// unknown is text that is not known until the command runs.
	unknown = "\x01"
	// fileContent, followed by a path, is the text of that file.
	fileContent = "\x02"
	// separator delimits the elements of a list.
	separator = "\x03"
)

// The names of directories that are usually not committed.
const (
	installDirectories = "node_modules .venv venv vendor site-packages bower_components .yarn .tox"
	buildDirectories   = "dist build out target bin obj .next .build .cache generated"
)

// ToAbsolutePath returns the absolute path, for Command.Args, of a path in the repository.
func ToAbsolutePath(repoPath string) string { return path.Join(root, repoPath) }

// formatPath returns a word for display.
func formatPath(word string) string {
	return strings.NewReplacer(root+"/", "", root, ".", externalPath, "~", unknown, "…", fileContent, "", separator, " ").
		Replace(word)
}

// resolvePath returns the path in the repository that a word names from a directory. It takes backslashes as
// separators, as Windows does.
func resolvePath(word, dir string) (repoPath string, inRepository bool) {
	word = strings.ReplaceAll(word, `\`, "/")
	if rest, found := strings.CutPrefix(word, root); found {
		word = "." + rest
		dir = "."
	}
	if word == "" || strings.ContainsAny(word[:1], "/~-"+unknown) || strings.ContainsAny(word, ":\n") {
		return "", false
	}
	repoPath = path.Join(dir, word)
	return repoPath, !tree.IsWithin(repoPath, "..")
}

func isPattern(word string) bool { return strings.ContainsAny(word, "*?[{"+unknown) }

// findFiles returns the files that a word names or matches, in the first of the shell's directories that has any.
func (w *walker) findFiles(word string) []tree.Entry {
	dirs := w.dirs
	if before, _, found := strings.Cut(word, fileContent); found {
		word = before + unknown
	}
	// An unknown directory is most likely the script's directory or the project's root.
	if rest, found := strings.CutPrefix(strings.ReplaceAll(word, `\`, "/"), unknown+"/"); found {
		word = strings.TrimLeft(rest, "/"+unknown)
		dirs = slices.Concat(
			tree.ListAncestors(path.Dir(w.file)),
			dirs,
			w.listVariableDirectories(w.command.PluginRootVariable),
		)
	}
	for _, dir := range dirs {
		repoPath, inRepository := resolvePath(word, dir)
		if !inRepository {
			continue
		}
		entries := w.lookupFiles(repoPath)
		// An entirely unknown name in the project's root is the hook's input.
		if len(entries) == 0 && isPattern(repoPath) && repoPath != tree.Join(w.dirs[len(w.dirs)-1], unknown) {
			entries = w.glob(repoPath)
		}
		if len(entries) > 0 {
			return entries
		}
	}
	return w.findInCheckout(word)
}

// findInCheckout treats an absolute path, such as /home/me/app/hook.sh, as a path in a checkout or a container. It
// returns the files at the longest suffix of that path that exists in the repository.
func (w *walker) findInCheckout(word string) []tree.Entry {
	word = strings.ReplaceAll(word, `\`, "/")
	isAbsolute := strings.HasPrefix(word, "/") || strings.HasPrefix(word, "~/") || strings.Index(word, ":/") == 1
	if !isAbsolute || strings.HasPrefix(word, root) || isPattern(word) {
		return nil
	}
	parts := strings.Split(strings.TrimLeft(path.Clean(word), "/"), "/")
	// The checkout is a subdirectory of the home directory.
	first := 1
	switch {
	case shell.ContainsWord("usr bin sbin etc dev proc tmp", parts[0]):
		return nil
	case shell.ContainsWord("home Users", parts[0]):
		first = 3
	case parts[0] == "~" || parts[0] == "root" || "/"+parts[0] == externalPath:
		first = 2
	}
	for start := first; start < len(parts) && !strings.HasPrefix(parts[start-1], "."); start++ {
		if entries := w.lookupFiles(path.Join(parts[start:]...)); len(entries) > 0 {
			return entries
		}
	}
	return nil
}

// glob returns the files that match pattern. Unless pattern has an extension, they must satisfy IsLikelyCode.
func (t *trace) glob(pattern string) []tree.Entry {
	pattern = strings.ReplaceAll(pattern, unknown, "*")
	anyExtension := path.Ext(pattern) == "" || isPattern(path.Ext(pattern))
	return slices.DeleteFunc(t.matchSegments(".", strings.Split(pattern, "/")), func(entry tree.Entry) bool {
		return entry.Kind == tree.KindDirectory || anyExtension && !IsLikelyCode(entry)
	})
}

// matchSegments returns the entries below a real directory that match the elements of a pattern.
func (t *trace) matchSegments(dir string, parts []string) []tree.Entry {
	var names []string
	var matches []tree.Entry
	rest := parts[1:]
	if !isPattern(parts[0]) {
		names = parts[:1]
	} else {
		for _, entry := range t.listDirectory(dir) {
			matched, _ := doublestar.Match(parts[0], entry.Name())
			if matched && !shell.ContainsWord(installDirectories, entry.Name()) {
				names = append(names, entry.Name())
			}
		}
	}
	if parts[0] == "**" && len(rest) > 0 {
		matches = t.matchSegments(dir, rest)
		rest = parts
	}
	for _, name := range names {
		entry, found := t.statPath(tree.Join(dir, name))
		switch {
		case !found || !t.consumeStep():
		case len(rest) == 0 || entry.Kind == tree.KindSubmodule:
			matches = append(matches, entry)
		// Only a pattern without ** follows symbolic links, which can form a cycle.
		case entry.Kind == tree.KindDirectory && (parts[0] != "**" || entry.Path == tree.Join(dir, name)):
			matches = append(matches, t.matchSegments(entry.Path, rest)...)
		}
	}
	return matches
}

// IsGenerated reports whether an install or a build is likely to create the missing path repoPath: it is in a directory
// such as node_modules or dist, or git ignores it.
func (f *Follower) IsGenerated(repoPath string) bool {
	for part := range strings.SplitSeq(repoPath, "/") {
		if shell.ContainsWord(installDirectories, part) || shell.ContainsWord(buildDirectories, part) {
			return true
		}
	}
	return f.isIgnored(repoPath)
}
