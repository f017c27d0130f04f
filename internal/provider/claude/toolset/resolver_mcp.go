package toolset

import (
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/settings"
)

// mcpSources is what an agent file says about MCP tools.
type mcpSources struct {
	pool       patternSet // what it asks for from the session's tools
	own        patternSet // what its own servers add
	disallowed patternSet
}

func collectMCPPatterns(entries []settings.Rule, denying bool) patternSet {
	var set patternSet
	for _, entry := range entries {
		if !catalog.IsMCP(entry.Tool) {
			continue
		}
		if pattern, ok := ParseMCPPattern(entry, denying); ok {
			set.add(pattern, entry.Span)
		}
	}
	return set
}

func (r resolver) collectMCPSources() mcpSources {
	sources := mcpSources{disallowed: collectMCPPatterns(r.disallowed, true)}
	if r.file.Tools.IsEffective() {
		sources.pool = collectMCPPatterns(r.file.Tools.Entries, false)
	} else {
		sources.pool.add(allMCP, r.file.Tools.Star)
	}
	for _, server := range r.file.Servers {
		isDefinedInline := server.Config != nil
		if isDefinedInline || !r.disabledMCP.covers(server.Pattern()) {
			sources.own.add(server.Pattern(), server.Span)
		}
	}
	return sources
}

func (r resolver) resolveMCPTools() mcpSet {
	sources := r.collectMCPSources()
	var set mcpSet
	for pattern, span := range sources.pool.spans {
		isOneTool := pattern != model.ToMCPServerPattern(pattern) && pattern != allMCP
		isRepeated := sources.own.covers(pattern) || isOneTool && sources.pool.covers(model.ToMCPServerPattern(pattern))
		if !isRepeated && !sources.disallowed.covers(pattern) && !r.deniedMCP.covers(pattern) {
			set.included.add(pattern, span)
		}
	}
	// The settings take from the pool only, and not from an agent's own servers.
	for pattern, span := range r.deniedMCP.spans {
		if set.included.overlaps(pattern) && !sources.own.covers(pattern) {
			set.excluded.add(pattern, span)
		}
	}
	for pattern, span := range sources.own.spans {
		if !sources.disallowed.covers(pattern) {
			set.included.add(pattern, span)
		}
	}
	for pattern, span := range sources.disallowed.spans {
		if set.included.overlaps(pattern) {
			set.excluded.add(pattern, span)
		}
	}
	return set
}

func (r resolver) explainMCPTool(pattern string) Reason {
	sources := r.collectMCPSources()
	ownAt, isOwn := sources.own.findCovering(pattern)
	poolAt, isInPool := sources.pool.findCovering(pattern)
	if !isOwn && !isInPool {
		return Reason{Kind: NotListed, Span: r.file.Tools.Key}
	}
	if span, disallowed := sources.disallowed.findCovering(pattern); disallowed {
		return Reason{Kind: Disallowed, Span: span}
	}
	if isOwn {
		return Reason{Kind: FromServer, Span: ownAt}
	}
	if span, denied := r.deniedMCP.findCovering(pattern); denied {
		return Reason{Kind: DeniedBySettings, Span: span}
	}
	if r.file.Tools.IsEffective() {
		return Reason{Kind: Listed, Span: poolAt}
	}
	return Reason{Kind: Inherited, Span: poolAt}
}
