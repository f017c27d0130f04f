package policy

import (
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"agentgate/internal/model"
	"agentgate/internal/source"
)

// Selector matches subjects by name and by path. An empty list matches all, and both lists must match.
type Selector struct {
	Agents, Paths []string
}

// Matches reports whether the selector matches the subject with that name and path.
func (s Selector) Matches(name, path string) bool {
	if len(s.Agents) > 0 && !matchesName(s.Agents, name) {
		return false
	}
	return len(s.Paths) == 0 || matchesPath(s.Paths, path)
}

func (r *reader) readSelector(value *source.Value) Selector {
	return Selector{
		Agents: readList(value.Get("agents"), r.readText),
		Paths:  readList(value.Get("paths"), r.readPathPattern),
	}
}

// matchesName reports whether one of the patterns, in which * matches anything, matches name.
func matchesName(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return model.MatchGlob(pattern, name) })
}

// matchesPath reports whether one of the patterns matches path or one of its ancestor directories.
func matchesPath(patterns []string, path string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, path) || doublestar.MatchUnvalidated(pattern+"/**", path)
	})
}
