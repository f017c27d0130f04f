package compare

import (
	"slices"
	"strings"
)

const (
	// maxFuzzyComparisons bounds the pairs of texts that are compared line by line.
	maxFuzzyComparisons = 10_000
	// minSimilarity is the share of their text that a renamed subject and its predecessor must have in common.
	minSimilarity = 0.6
)

// Prose is the part of an agent or a skill by which it is recognised after a rename or a move.
type Prose struct {
	Description string
	Body        string
}

// NewProse normalises line ends and surrounding white space.
func NewProse(description, body string) Prose {
	return Prose{
		Description: strings.TrimSpace(description),
		Body:        strings.TrimSpace(strings.ReplaceAll(body, "\r\n", "\n")),
	}
}

// Lineage says which agent or skill of the base each of the head's continues under another name or scope.
type Lineage[T comparable] struct {
	Predecessors map[T]T
	HasSuccessor map[T]bool
}

// TraceLineage finds the renames within each scope, and then the unchanged items that moved between scopes.
func TraceLineage[T comparable](scopes []*Matching[T], getProse func(T) Prose) Lineage[T] {
	lineage := Lineage[T]{Predecessors: map[T]T{}, HasSuccessor: map[T]bool{}}
	moves := NewMatching[T](nil, nil)
	for _, scope := range scopes {
		scope.matchRenames(getProse)
		moves.Removed = append(moves.Removed, scope.Removed...)
		moves.Added = append(moves.Added, scope.Added...)
	}
	moves.MatchBy(getProse)
	for _, matching := range append(scopes, moves) {
		for item, previous := range matching.Predecessors {
			lineage.Predecessors[item] = previous
			lineage.HasSuccessor[previous] = true
		}
	}
	return lineage
}

// matchRenames pairs the items whose prose is the same, and then those whose prose is nearly the same.
func (m *Matching[T]) matchRenames(getProse func(T) Prose) {
	m.MatchBy(getProse)
	m.MatchBy(func(item T) Prose {
		prose := getProse(item)
		if prose.Body != "" {
			prose.Description = ""
		}
		return prose
	})
	if len(m.Removed)*len(m.Added) > maxFuzzyComparisons {
		return
	}
	for _, item := range m.Added {
		bestIndex := -1
		bestSimilarity := minSimilarity
		for i, previous := range m.Removed {
			if similarity := computeSimilarity(getProse(previous), getProse(item)); similarity > bestSimilarity {
				bestIndex = i
				bestSimilarity = similarity
			}
		}
		if bestIndex >= 0 {
			m.Predecessors[item] = m.Removed[bestIndex]
			m.Removed = slices.Delete(m.Removed, bestIndex, bestIndex+1)
		}
	}
	m.dropMatched()
}

// computeSimilarity returns the share of two texts that is in the lines that they have in common.
func computeSimilarity(a, b Prose) float64 {
	first := a.Description + "\n" + a.Body + "\n"
	second := b.Description + "\n" + b.Body + "\n"
	unmatched := map[string]int{}
	for line := range strings.Lines(first) {
		unmatched[line]++
	}
	commonBytes := 0
	for line := range strings.Lines(second) {
		if unmatched[line] > 0 {
			unmatched[line]--
			commonBytes += len(line)
		}
	}
	return float64(commonBytes) / float64(max(len(first), len(second)))
}
