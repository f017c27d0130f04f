// Package compare holds the comparers that all providers share: of programs, of values, and of subjects across renames.
package compare

import (
	"slices"

	"agentgate/internal/xslices"
)

// Matching pairs the items of the head with those of the base, where they may have another name or location.
type Matching[T comparable] struct {
	// Removed and Added hold the items of the base and of the head that have no partner yet.
	Removed, Added []T
	// Predecessors maps an item of the head to its partner in the base.
	Predecessors map[T]T
}

// NewMatching returns a matching in which no item has a partner.
func NewMatching[T comparable](base, head []T) *Matching[T] {
	return &Matching[T]{Removed: slices.Clone(base), Added: slices.Clone(head), Predecessors: map[T]T{}}
}

// MatchBy pairs the remaining items that have the same key.
func (m *Matching[T]) MatchBy[K comparable](getKey func(T) K) {
	if len(m.Removed) == 0 || len(m.Added) == 0 {
		return
	}
	candidates := xslices.GroupBy(m.Removed, getKey)
	for _, item := range m.Added {
		key := getKey(item)
		if len(candidates[key]) > 0 {
			m.Predecessors[item] = candidates[key][0]
			candidates[key] = candidates[key][1:]
		}
	}
	m.dropMatched()
}

// MatchFunc pairs each remaining item of the head with the first of the base for which isSuccessor is true. It pairs
// none if that needs more than maxCallCount calls.
func (m *Matching[T]) MatchFunc(maxCallCount int, isSuccessor func(previous, item T) bool) {
	if len(m.Removed)*len(m.Added) > maxCallCount {
		return
	}
	for _, item := range m.Added {
		if i := slices.IndexFunc(m.Removed, func(previous T) bool { return isSuccessor(previous, item) }); i >= 0 {
			m.Predecessors[item] = m.Removed[i]
			m.Removed = slices.Delete(m.Removed, i, i+1)
		}
	}
	m.dropMatched()
}

func (m *Matching[T]) dropMatched() {
	matched := make(map[T]bool, 2*len(m.Predecessors))
	for item, previous := range m.Predecessors {
		matched[item] = true
		matched[previous] = true
	}
	isMatched := func(item T) bool { return matched[item] }
	m.Removed = slices.DeleteFunc(m.Removed, isMatched)
	m.Added = slices.DeleteFunc(m.Added, isMatched)
}

func toPointers[T any](items []T) []*T {
	pointers := make([]*T, len(items))
	for i := range items {
		pointers[i] = &items[i]
	}
	return pointers
}
