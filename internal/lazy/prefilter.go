package lazy

import (
	"math/bits"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentgate/internal/xslices"
)

const (
	// bucketCount is the number of groups of literals, each of which has one bit in prefilter.masks.
	bucketCount = 16
	// maxLiterals bounds the product of adjacent alternatives.
	maxLiterals = 32
)

// A prefilter contains literals, one of which is in every match of a pattern, in some ASCII case.
type prefilter struct {
	buckets [bucketCount][]string
	// masks contains, for the first and the second byte of a literal, the buckets that have a literal with that byte.
	masks [2][256]uint16
}

// newPrefilter returns nil if it would not help: the literals are too short, or only the start of a text can match.
func newPrefilter(pattern string) *prefilter {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil || parsed.Op == syntax.OpConcat && parsed.Sub[0].Op == syntax.OpBeginText {
		return nil
	}
	literals, _ := findLiterals(parsed)
	filter := new(prefilter)
	if measureShortest(literals) < len(filter.masks) {
		return nil
	}
	for i, literal := range literals {
		bucket := i * bucketCount / len(literals)
		filter.buckets[bucket] = append(filter.buckets[bucket], literal)
		for offset := range filter.masks {
			filter.masks[offset][literal[offset]] |= 1 << bucket
			if letter := literal[offset]; 'a' <= letter && letter <= 'z' {
				filter.masks[offset][letter-'a'+'A'] |= 1 << bucket
			}
		}
	}
	return filter
}

// mayMatch returns false only if the pattern does not match text. f may be nil.
func (f *prefilter) mayMatch(text string) bool {
	if f == nil {
		return true
	}
	for i := 0; i+1 < len(text); i++ {
		for mask := f.masks[0][text[i]] & f.masks[1][text[i+1]]; mask != 0; mask &= mask - 1 {
			for _, literal := range f.buckets[bits.TrailingZeros16(mask)] {
				if len(literal) <= len(text)-i && strings.EqualFold(text[i:i+len(literal)], literal) {
					return true
				}
			}
		}
	}
	// Under (?i), the long s and the Kelvin sign match ASCII letters.
	return strings.Contains(text, "\u017f") || strings.Contains(text, "\u212a")
}

// findLiterals returns sorted literals with ASCII in lower case, one of which is in every match of expression. If
// isExact is set, every match equals one. The empty literal is in every text.
func findLiterals(expression *syntax.Regexp) (literals []string, isExact bool) {
	switch expression.Op {
	case syntax.OpLiteral:
		return spellRunes(expression.Rune)
	case syntax.OpCharClass:
		return spellClass(expression.Rune)
	case syntax.OpEmptyMatch, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText,
		syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return []string{""}, true
	case syntax.OpCapture:
		return findLiterals(expression.Sub[0])
	case syntax.OpPlus:
		literals, _ = findLiterals(expression.Sub[0])
		return literals, false
	case syntax.OpQuest:
		return findAlternatives([]*syntax.Regexp{expression.Sub[0], {Op: syntax.OpEmptyMatch}})
	case syntax.OpAlternate:
		return findAlternatives(expression.Sub)
	case syntax.OpConcat:
		return findInSequence(expression.Sub)
	}
	return []string{""}, false
}

func spellRunes(runes []rune) (literals []string, isExact bool) {
	var literal []rune
	for _, each := range runes {
		switch {
		case each < utf8.RuneSelf:
			each = unicode.ToLower(each)
		case unicode.SimpleFold(each) != each || each == utf8.RuneError: // these have several encodings
			return []string{string(literal)}, false
		}
		literal = append(literal, each)
	}
	return []string{string(literal)}, true
}

// spellClass takes the first and the last rune of each range.
func spellClass(ranges []rune) (literals []string, isExact bool) {
	const maxRunes = 6
	for pair := range slices.Chunk(ranges, 2) {
		for each := pair[0]; each <= pair[1]; each++ {
			if each >= utf8.RuneSelf || len(literals) == maxRunes {
				return []string{""}, false
			}
			literals = append(literals, string(unicode.ToLower(each)))
		}
	}
	return sortDistinct(literals), true
}

func findAlternatives(alternatives []*syntax.Regexp) (literals []string, isExact bool) {
	isExact = true
	for _, each := range alternatives {
		found, isFoundExact := findLiterals(each)
		literals = append(literals, found...)
		isExact = isExact && isFoundExact
	}
	return sortDistinct(literals), isExact
}

// findInSequence joins adjacent exact parts, and selects the run whose shortest literal is longest.
func findInSequence(parts []*syntax.Regexp) (best []string, isExact bool) {
	best, isExact = []string{""}, true
	run := []string{""}
	consider := func(literals []string) {
		if measureShortest(literals) > measureShortest(best) {
			best = literals
		}
	}
	for _, part := range parts {
		found, isFoundExact := findLiterals(part)
		switch {
		case !isFoundExact:
			consider(found)
			run, isExact = []string{""}, false
		case len(run)*len(found) > maxLiterals:
			run, isExact = found, false
		default:
			run = concatenate(run, found)
		}
		consider(run)
	}
	if isExact {
		return run, true
	}
	return best, false
}

func concatenate(prefixes, suffixes []string) []string {
	var literals []string
	for _, prefix := range prefixes {
		for _, suffix := range suffixes {
			literals = append(literals, prefix+suffix)
		}
	}
	return sortDistinct(literals)
}

func sortDistinct(literals []string) []string {
	return xslices.SortUnique(literals)
}

// measureShortest returns 0 if there is no literal.
func measureShortest(literals []string) int {
	if len(literals) == 0 {
		return 0
	}
	return len(slices.MinFunc(literals, func(a, b string) int { return len(a) - len(b) }))
}
