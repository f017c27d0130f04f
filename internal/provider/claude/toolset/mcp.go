package toolset

import (
	"maps"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/settings"
)

// allMCP stands for every MCP tool that the user has.
const allMCP = "mcp__*"

// nameCharacters are the characters that the name of an MCP tool can hold.
const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

// patternSet is a set of MCP tools, written as names and globs, each with the place that put it there.
type patternSet struct {
	spans map[string]model.Span
	globs []string // the patterns that a look-up by name or by server would miss
}

func (p *patternSet) add(pattern string, span model.Span) {
	if _, known := p.spans[pattern]; known {
		return
	}
	if p.spans == nil {
		p.spans = map[string]model.Span{}
	}
	p.spans[pattern] = span
	isWholeServer := pattern == model.ToMCPServerPattern(pattern) && strings.Count(pattern, "*") == 1
	if strings.Contains(pattern, "*") && !isWholeServer {
		p.globs = append(p.globs, pattern)
	}
}

// findCovering returns the place of a pattern that takes in all of the given one.
func (p *patternSet) findCovering(pattern string) (model.Span, bool) {
	for _, key := range []string{pattern, model.ToMCPServerPattern(pattern)} {
		if span, found := p.spans[key]; found {
			return span, true
		}
	}
	for _, glob := range p.globs {
		if model.MatchGlob(glob, pattern) {
			return p.spans[glob], true
		}
	}
	return model.Span{}, false
}

func (p *patternSet) covers(pattern string) bool {
	_, found := p.findCovering(pattern)
	return found
}

// overlaps reports whether the pattern may take some tools away from the set. The caller has already removed the
// entries that the pattern covers completely.
func (p *patternSet) overlaps(pattern string) bool {
	if p.covers(pattern) {
		return true
	}
	server := model.ToMCPServerPattern(pattern)
	if server != "" && strings.Count(server, "*") == 1 {
		return false
	}
	for own := range p.spans {
		if strings.HasSuffix(own, "*") {
			return true
		}
	}
	return false
}

func (p *patternSet) listSorted() []string { return slices.Sorted(maps.Keys(p.spans)) }

// ParseMCPPattern returns the tools that an entry of tools or disallowedTools stands
// for. The result is not ok for an entry that can match nothing.
func ParseMCPPattern(entry settings.Rule, denying bool) (pattern string, ok bool) {
	if denying && (entry.Tool == allMCP || entry.Tool == "mcp__*__*") {
		return allMCP, true
	}
	pattern = entry.Pattern()
	literal := strings.TrimSuffix(pattern, "__*")
	isPlain := strings.Trim(literal, nameCharacters) == ""
	return pattern, isPlain && len(literal) > len("mcp__") && !strings.HasSuffix(pattern, "__")
}

// mcpSet is the MCP tools that a mode has.
type mcpSet struct{ included, excluded patternSet }

// has reports whether the set holds the pattern, perhaps with single tools left out.
func (s *mcpSet) has(pattern string) bool {
	return s.included.covers(pattern) && !s.excluded.covers(pattern)
}

// intersects reports whether the set has any of the pattern's tools.
func (s *mcpSet) intersects(expected string) bool {
	if s.has(expected) {
		return true
	}
	for pattern := range s.included.spans {
		if model.MatchGlob(expected, pattern) {
			return true
		}
	}
	return false
}

// subtract returns the patterns of tools that s has and other lacks.
func (s *mcpSet) subtract(other *mcpSet) []string {
	var extra []string
	for pattern := range s.included.spans {
		if !other.has(pattern) {
			extra = append(extra, pattern)
		}
	}
	for pattern := range other.excluded.spans {
		if s.included.overlaps(pattern) && !s.excluded.covers(pattern) {
			extra = append(extra, pattern)
		}
	}
	return extra
}

// addAll adds other's tools.
func (s *mcpSet) addAll(other *mcpSet) {
	var united mcpSet
	united.addFrom(s, other)
	united.addFrom(other, s)
	*s = united
}

// addFrom adds a set's tools, and those of its exceptions that the second set does not bring back.
func (s *mcpSet) addFrom(first, second *mcpSet) {
	for pattern, span := range first.included.spans {
		s.included.add(pattern, span)
	}
	for pattern, span := range first.excluded.spans {
		if !second.intersects(pattern) {
			s.excluded.add(pattern, span)
		}
	}
}
