package display

import "strings"

// longName is the length from which a name with two typos can still be recognised.
const longName = 10

// FindNearest returns the candidate that word is a near miss of: the same apart from letter case, or one edit
// or swap away, or two for long names.
func FindNearest(word string, candidates []string) (string, bool) {
	best := ""
	bestEdits := 3
	lower := strings.ToLower(word)
	for _, candidate := range candidates {
		allowed := 1
		if len(candidate) >= longName {
			allowed = 2
		}
		if gap := len(lower) - len(candidate); gap > allowed || -gap > allowed {
			continue
		}
		other := strings.ToLower(candidate)
		for edits := min(allowed, bestEdits-1); edits >= 0 && isWithinEditDistance(lower, other, edits); edits-- {
			best = candidate
			bestEdits = edits
		}
	}
	return best, best != ""
}

// isWithinEditDistance reports whether that many insertions, deletions, changes or swaps turn a into b.
func isWithinEditDistance(a, b string, edits int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return len(a)+len(b) <= edits
	}
	if edits == 0 {
		return false
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return isWithinEditDistance(a[1:], b, edits-1) ||
		isWithinEditDistance(a, b[1:], edits-1) ||
		isWithinEditDistance(a[1:], b[1:], edits-1) ||
		swapped && isWithinEditDistance(a[2:], b[2:], edits-1)
}
