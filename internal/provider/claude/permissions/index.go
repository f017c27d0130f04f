package permissions

import "iter"

// keyLength is the maximum length of a key in an index. Longer keys distinguish more patterns.
const keyLength = 8

// An index finds the patterns that may match a text without a linear scan. Each pattern is keyed by a short substring
// of its literal text, which every matching text must contain.
type index struct {
	entries map[string][]entry
	lengths [keyLength + 1]bool // of the keys in use
}

type entry struct {
	pattern pattern
	rule    *rule
}

func (ix *index) add(p pattern, r *rule) {
	if ix.entries == nil {
		ix.entries = map[string][]entry{}
	}
	key := ix.findLeastUsedKey(p)
	ix.entries[key] = append(ix.entries[key], entry{pattern: p, rule: r})
	ix.lengths[len(key)] = true
}

func (ix *index) findLeastUsedKey(p pattern) string {
	best := ""
	for _, literal := range p.listLiterals() {
		length := min(len(literal), keyLength)
		for end := len(literal); end >= length && length > 0; end-- {
			key := literal[end-length : end]
			used := len(ix.entries[key])
			if used == 0 && length == keyLength {
				return key
			}
			if best == "" || used < len(ix.entries[best]) {
				best = key
			}
		}
	}
	return best
}

// findCandidates yields every entry that matches the text, and a few that do not.
func (ix *index) findCandidates(text string) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		if ix == nil {
			return
		}
		seen := map[string]bool{}
		for length, inUse := range ix.lengths {
			for start := 0; inUse && start+length <= len(text); start++ {
				key := text[start : start+length]
				entries := ix.entries[key]
				if len(entries) == 0 || seen[key] {
					continue
				}
				seen[key] = true
				for _, candidate := range entries {
					if !yield(candidate) {
						return
					}
				}
			}
		}
	}
}
