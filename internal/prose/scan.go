// Package prose reads prompts and descriptions. It finds many fragments in one pass, and tells a sentence from code and
// from quoted examples.
package prose

import (
	"math"
	"strings"
)

const (
	// prefixLength is how many bytes of a keyword are hashed, and so the shortest that a keyword can be.
	prefixLength = 4
	tableBits    = 15
)

// Scanner finds fragments of text, whatever their ASCII case.
type Scanner struct {
	// slots maps the hash of a prefix to 1 + an index of buckets, or to 0. Nearly every position of a text is rejected
	// by this one lookup.
	slots   [1 << tableBits]uint8
	buckets [][]keyword
}

type keyword struct {
	text  string
	group int
}

// Hit is a keyword that was found.
type Hit struct {
	Cue               string // as it was added
	Group, Start, End int
}

// Add registers lower-case keywords of at least four bytes, under a number of the caller's choice.
func (s *Scanner) Add(group int, cues ...string) {
	for _, text := range cues {
		slot := &s.slots[hashPrefix(text)]
		if *slot == 0 {
			// When the numbers run out, keywords share the last bucket. That is only slower.
			if len(s.buckets) < math.MaxUint8 {
				s.buckets = append(s.buckets, nil)
			}
			*slot = uint8(len(s.buckets)) //nolint:gosec // limited just above
		}
		s.buckets[*slot-1] = append(s.buckets[*slot-1], keyword{text: text, group: group})
	}
}

// hashPrefix is Knuth's multiplicative hash of the first four bytes, with the bit for ASCII case set in each.
func hashPrefix(text string) uint32 {
	_ = text[3] // one bounds check, so that the compiler loads all four bytes at once
	word := uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24
	return (word | 0x20202020) * 2654435761 >> (32 - tableBits)
}

func (s *Scanner) getSlot(text string, offset int) uint8 { return s.slots[hashPrefix(text[offset:])] }

// Scan returns the hits in text, in order.
func (s *Scanner) Scan(text string) []Hit {
	var hits []Hit
	for start := s.findNextCandidate(text, 0); start >= 0; start = s.findNextCandidate(text, start+1) {
		for _, candidate := range s.buckets[s.getSlot(text, start)-1] {
			if hasPrefixFold(text[start:], candidate.text) {
				end := start + len(candidate.text)
				hits = append(hits, Hit{Cue: candidate.text, Group: candidate.group, Start: start, End: end})
			}
		}
	}
	return hits
}

func hasPrefixFold(text, prefix string) bool {
	last := len(prefix) - 1
	// Comparing the last byte first rejects most candidates cheaply.
	return last < len(text) && text[last]|0x20 == prefix[last]|0x20 && strings.EqualFold(text[:len(prefix)], prefix)
}

// findNextCandidate returns the first offset, from the given one on, at which a keyword may start. It returns -1 at the end.
func (s *Scanner) findNextCandidate(text string, offset int) int {
	// Testing four offsets with one branch is faster.
	for ; offset+2*prefixLength <= len(text); offset += 4 {
		window := text[offset : offset+2*prefixLength]
		if s.getSlot(window, 0)|s.getSlot(window, 1)|s.getSlot(window, 2)|s.getSlot(window, 3) != 0 {
			break
		}
	}
	for ; offset+prefixLength <= len(text); offset++ {
		if s.getSlot(text, offset) != 0 {
			return offset
		}
	}
	return -1
}
