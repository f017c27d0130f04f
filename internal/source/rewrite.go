package source

import (
	"sort"
	"strings"
)

// A Rewrite is an edited copy of a text, which maps its offsets back to the original.
type Rewrite struct {
	Original     string
	edited       strings.Builder
	copiedLength int // of the prefix of Original that edited covers
	mappings     []offsetMapping
}

// An offsetMapping is a pair of offsets at which the two texts are equal again after a replacement.
type offsetMapping struct{ edited, original int }

// Replace substitutes text for Original[start:end]. Calls must be in ascending order of start.
func (r *Rewrite) Replace(start, end int, text string) {
	r.edited.WriteString(r.Original[r.copiedLength:start])
	r.edited.WriteString(text)
	r.copiedLength = end
	r.mappings = append(r.mappings, offsetMapping{edited: r.edited.Len(), original: end})
}

// String returns the edited text.
func (r *Rewrite) String() string { return r.edited.String() + r.Original[r.copiedLength:] }

// MapOffset converts an offset in the edited text to one in Original.
func (r *Rewrite) MapOffset(offset int) int {
	next := sort.Search(len(r.mappings), func(i int) bool { return r.mappings[i].edited > offset })
	limit := len(r.Original)
	if next < len(r.mappings) {
		limit = r.mappings[next].original
	}
	if next > 0 {
		offset += r.mappings[next-1].original - r.mappings[next-1].edited
	}
	return min(offset, limit)
}
