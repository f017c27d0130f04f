package permissions

import (
	"path"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
)

// The location of a checkout is unknown, so paths are resolved in a virtual file system. The control characters
// represent the unknown names.
const (
	homeDir    = "/home/\x01"
	workingDir = "/\x02/\x02/\x02"
)

// resolvePath returns the absolute form of a path that is relative to dir. It is in lower case, because Claude Code
// matches paths without regard to case.
func resolvePath(dir, file string) string {
	file = strings.ToLower(file)
	switch {
	case file == "~" || strings.HasPrefix(file, "~/"):
		return path.Join(homeDir, file[1:])
	case path.IsAbs(file):
		return path.Clean(file)
	}
	return path.Join(dir, file)
}

// formatPath formats a result of resolvePath for display.
func formatPath(resolved string) string {
	switch {
	case resolved == workingDir:
		return "."
	case isWithin(resolved, workingDir):
		return resolved[len(workingDir)+1:]
	case isWithin(resolved, homeDir):
		return "~" + resolved[len(homeDir):]
	}
	return resolved
}

func isWithin(file, dir string) bool {
	rest, ok := strings.CutPrefix(file, strings.TrimSuffix(dir, "/"))
	return ok && (rest == "" || rest[0] == '/')
}

func getParentDirectory(resolved string) string { return path.Dir(resolved) }

// compilePathGlob compiles the specifier of a Read or Edit rule, which follows gitignore. See "Read and Edit" at
// https://code.claude.com/docs/en/permissions.
func compilePathGlob(specifier string, list model.Decision) glob {
	specifier = escapeBraces(strings.ToLower(specifier))
	var full string
	switch {
	case strings.HasPrefix(specifier, "//"):
		full = specifier[1:]
	case strings.HasPrefix(specifier, "~/"):
		full = homeDir + specifier[1:]
	case strings.HasPrefix(specifier, "/"):
		full = workingDir + specifier
	default:
		relative := strings.TrimPrefix(specifier, "./")
		if matchesAtAnyDepth(relative, list) {
			relative = "**/" + relative
		}
		full = workingDir + "/" + relative
	}
	if list != model.DecisionAllow && strings.HasSuffix(full, "/") {
		// Claude Code does not check whether a path is a directory, so only its contents match.
		return glob(full + "*/**")
	}
	// A pattern that matches a directory also matches all that the directory contains.
	full = strings.TrimSuffix(full, "/")
	for strings.HasSuffix(full, "/**") {
		full = strings.TrimSuffix(full, "/**")
	}
	return glob(full + "/**")
}

func matchesAtAnyDepth(relative string, list model.Decision) bool {
	if list != model.DecisionAllow {
		relative = strings.TrimSuffix(relative, "/**")
	}
	return !strings.Contains(strings.TrimSuffix(relative, "/"), "/")
}

// isProtected reports whether a write to the path needs approval whatever the allow rules say.
func isProtected(resolved string) bool {
	return slices.Contains(catalog.ProtectedFiles, path.Base(resolved)) || isInProtectedDirectory(resolved)
}

func isInProtectedDirectory(resolved string) bool {
	directories := strings.ReplaceAll(resolved+"/", "/.claude/worktrees/", "/")
	return slices.ContainsFunc(catalog.ProtectedDirectories, func(directory string) bool {
		return strings.Contains(directories, "/"+directory+"/")
	})
}

// isCritical reports whether removing the path needs approval in every mode. That is so for the root, a directory in
// the root, the home directory, and every directory that contains the working directory.
func isCritical(resolved string) bool {
	return strings.Count(resolved, "/") == 1 || resolved == homeDir || isWithin(workingDir, resolved)
}

// isSecretPath reports whether a path, or a pattern for paths, names a file that usually contains credentials.
func isSecretPath(file string) bool {
	for name := range strings.SplitSeq(strings.ToLower(file), "/") {
		matches := func(known string) bool {
			return glob(known).matches(name) || glob(known).matches(strings.Trim(name, "*"))
		}
		if slices.ContainsFunc(catalog.SecretFiles, matches) && !slices.ContainsFunc(catalog.SampleFiles, matches) {
			return true
		}
	}
	return false
}
