package memo_test

import (
	"testing"

	"agentgate/internal/memo"
)

// A spreadsheet has cells that refer to other cells, and logs the names of those that it computes and reads.
type spreadsheet struct {
	graph        memo.Graph
	cells        map[string]string
	observations memo.Map[string, string]
	results      memo.Map[string, string]
	computed     string
	read         string
}

// expand returns the text of a cell, with each capital letter replaced by the expansion of that cell.
func (s *spreadsheet) expand(name string) string {
	return s.results.Get(&s.graph, name, func() (expanded string) {
		s.computed += name
		read := func(name string) string { s.read += name; return s.cells[name] }
		for _, letter := range s.observations.Observe(&s.graph, name, read, func(a, b string) bool { return a == b }) {
			if letter >= 'a' {
				expanded += string(letter)
			} else {
				expanded += s.expand(string(letter))
			}
		}
		return expanded
	})
}

func TestOnlyWhatChangedIsComputed(t *testing.T) {
	s := &spreadsheet{cells: map[string]string{"A": "BC", "B": "b", "C": "c"}}
	for i, step := range []struct {
		cell, text, expected, computed, read string
		evictionCount                        int
	}{
		{"A", "BC", "bc", "ABC", "ABC", 0},
		{"A", "BC", "bc", "", "ABC", 0},
		{"C", "x", "bx", "AC", "ABCC", 0},
		{"C", "c", "bc", "", "ABCC", 0}, // an earlier version is valid again
		{"A", "B", "b", "A", "AAB", 1},  // C is not read, because validation stops at A
		{"A", "B", "b", "", "AB", 1},    // this evicts C
		{"A", "C", "c", "AC", "AAC", 0},
	} {
		s.graph.BeginPass()
		s.cells[step.cell], s.computed, s.read = step.text, "", ""
		if actual := s.expand("A"); actual != step.expected || s.computed != step.computed || s.read != step.read {
			t.Errorf(
				"step %d: got %q after computing %q and reading %q, expected %+v",
				i,
				actual,
				s.computed,
				s.read,
				step,
			)
		}
		for range step.evictionCount {
			s.graph.Evict(&s.observations, &s.results)
		}
	}
}
