package diff

import (
	"slices"

	"agentgate/internal/compare"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/tree"
)

// A scopePair is one scope on both sides. A side that lacks the scope gets an empty one, which is what Claude Code
// would find if it were started in that directory.
type scopePair struct {
	base, head *toolset.Scope
	status     model.Status
	isDeleted  bool // the whole directory is gone
}

type scopeKey struct {
	kind   discovery.ScopeKind
	dir    string
	plugin string
	digest string
}

func getScopeKey(s *toolset.Scope) scopeKey {
	return scopeKey{kind: s.Kind, dir: s.Dir, plugin: s.Plugin}
}

func getDirectoryKey(s *toolset.Scope) scopeKey { return scopeKey{kind: s.Kind, dir: s.Dir} }

func getPluginNameKey(s *toolset.Scope) scopeKey {
	if s.Plugin == "" {
		return getDirectoryKey(s)
	}
	return scopeKey{kind: s.Kind, plugin: s.Plugin}
}

// getMovedProjectKey identifies a nested project by its settings, servers and code, if only one side has its directory.
func (c *comparison) getMovedProjectKey(s *toolset.Scope) scopeKey {
	_, isInBase := c.BaseTree.Lookup(s.Dir)
	_, isInHead := c.HeadTree.Lookup(s.Dir)
	if s.Kind != discovery.ScopeProject || isInBase == isInHead || s.Fingerprint().Own == "" {
		return getScopeKey(s)
	}
	return scopeKey{kind: s.Kind, digest: s.Fingerprint().Own}
}

// pairScopes matches the scopes of two projects, outer ones first. It follows a plugin that is renamed or moved, and a
// nested project whose directory is renamed.
func (c *comparison) pairScopes() []scopePair {
	base, head := c.base, c.head
	matches := compare.NewMatching(base.Scopes, head.Scopes)
	matches.MatchBy(getScopeKey)
	matches.MatchBy(getDirectoryKey)
	matches.MatchBy(getPluginNameKey)
	matches.MatchBy(c.getMovedProjectKey)

	var pairs []scopePair
	for _, scope := range head.Scopes {
		old, existed := matches.Predecessors[scope]
		switch {
		case !existed,
			old.Dir != scope.Dir && scope.Kind != discovery.ScopeProject && isPluginMoreAvailable(old, scope):
			if existed {
				c.removedDefinitions = append(c.removedDefinitions, listDefinitions(old)...)
			}
			pairs = append(
				pairs,
				scopePair{base: base.NewEmptyScopeLike(scope), head: scope, status: model.StatusAdded},
			)
		case old.Plugin != scope.Plugin:
			pairs = append(pairs, scopePair{base: old, head: scope, status: model.StatusRenamed})
		case old.Dir != scope.Dir:
			pairs = append(pairs, scopePair{base: old, head: scope, status: model.StatusMoved})
		default:
			pairs = append(pairs, scopePair{base: old, head: scope, status: model.StatusModified})
		}
	}
	for _, old := range matches.Removed {
		pair := scopePair{base: old, head: head.NewEmptyScopeLike(old), status: model.StatusRemoved}
		pair.isDeleted = c.isDeletedProject(pair)
		if pair.isDeleted {
			pair.head = head.NewDetachedScope(old.Dir)
		}
		pairs = append(pairs, pair)
	}
	slices.SortStableFunc(
		pairs,
		func(a, b scopePair) int { return tree.GetDepth(a.head.Dir) - tree.GetDepth(b.head.Dir) },
	)
	return pairs
}

// isDeletedProject reports whether a nested project is gone together with its whole directory. Nobody can start a
// session there, so the limits that went with it free nothing. A directory that held only configuration does not
// count, because its other files may simply not be in git.
func (c *comparison) isDeletedProject(p scopePair) bool {
	if p.status != model.StatusRemoved || !p.isNested() {
		return false
	}
	if _, exists := c.HeadTree.Lookup(p.head.Dir); exists {
		return false
	}
	entries, _ := c.BaseTree.List(p.base.Dir) // A directory that cannot be listed does not count.
	return slices.ContainsFunc(entries, func(entry tree.Entry) bool {
		return entry.Name() != ".claude" && entry.Name() != ".mcp.json"
	})
}

// isNested reports whether the scope is a project below the top directory.
func (p scopePair) isNested() bool { return p.head.Kind == discovery.ScopeProject && p.head.Dir != "." }

// hasSameContext reports whether the sides differ at most in the prompts of their agents and skills.
func (p scopePair) hasSameContext() bool {
	return p.status == model.StatusModified && p.base.ContextHash() == p.head.ContextHash()
}
