package compare

import (
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/source"
)

// Class says how a configuration value affects what an agent can do.
type Class uint8

// The classes.
const (
	// Unknown is the class of a value that no row matches. Adding, changing or removing it is a grant.
	Unknown Class = iota
	// Inert is for a value that grants and restricts nothing, and for a value that equals the default.
	Inert
	// Delegated is for a value that another comparer covers: a tool list, a permission rule, a hook or a server.
	Delegated
	// Grants is for a value that is a grant when it is added or changed.
	Grants
	// Restricts is for a value that is a grant when it is changed or removed.
	Restricts
	// GrantsAndRestricts is for a known value that is a grant when it is added, changed or removed.
	GrantsAndRestricts
	// Allowlist is for a list that restricts while it exists. Adding an item to an existing list is a grant.
	Allowlist
)

// Row assigns a class to the values that match any of its patterns.
type Row struct {
	Class Class
	// Effect is that of the row's grants. By default it is ordinary, or the loss of a guard for a lost restriction.
	Effect model.Effect
	// Patterns holds dot-separated key paths, in which * matches any text within one key. A pattern matches its path
	// and everything below it. With the suffix =TEXT it matches only a scalar with that text.
	Patterns []string
}

// NewRow returns a row for patterns that are separated by white space.
func NewRow(class Class, patterns string) Row {
	return Row{Class: class, Patterns: strings.Fields(patterns)}
}

// Table classifies the values of one kind of document. The first row that matches decides.
//
// A map is classified entry by entry if some pattern continues below it, as "servers.*.url" does below "servers" and
// "servers.db". Any other map is one value. A list is classified item by item.
type Table []Row

// FindRow returns the row for the value at a key path, or the zero Row, whose class is Unknown.
func (t Table) FindRow(keys []string, value *source.Value) Row {
	for _, row := range t {
		for _, pattern := range row.Patterns {
			path, expectedText, hasText := strings.Cut(pattern, "=")
			if hasText && value.Text != expectedText {
				continue
			}
			if matches, isLonger := matchKeys(path, keys); matches && !isLonger {
				return row
			}
		}
	}
	return Row{}
}

// isSection reports whether some pattern continues below keys.
func (t Table) isSection(keys []string) bool {
	return slices.ContainsFunc(t, func(row Row) bool {
		return slices.ContainsFunc(row.Patterns, func(pattern string) bool {
			path, _, _ := strings.Cut(pattern, "=")
			matches, isLonger := matchKeys(path, keys)
			return matches && isLonger
		})
	})
}

// matchKeys reports whether path and keys match up to the end of the shorter, and whether path has more segments.
func matchKeys(path string, keys []string) (matches, isLonger bool) {
	depth := 0
	for segment := range strings.SplitSeq(path, ".") {
		if depth == len(keys) {
			return true, true
		}
		if !model.MatchGlob(segment, keys[depth]) {
			return false, false
		}
		depth++
	}
	return true, false
}
