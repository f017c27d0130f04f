package prose

import "strings"

// ContainsFolded reports whether IndexFolded finds substring.
func ContainsFolded(text, substring string) bool { return IndexFolded(text, substring) >= 0 }

// IndexFolded returns the offset of substring in text, whatever its ASCII case there, or -1. substring must be in lower
// case, and not empty. Unlike strings.ToLower, it does not copy text.
func IndexFolded(text, substring string) int {
	// Searching in blocks keeps the cost of finding an early occurrence independent of the text's length.
	const blockLength = 1024
	lower, upper := substring[0], substring[0]
	if 'a' <= lower && lower <= 'z' {
		upper -= 'a' - 'A'
	}
	for start := 0; start+len(substring) <= len(text); start += blockLength {
		end := min(start+blockLength, len(text))
		index := findPrefixFolded(text, substring, start, end, lower)
		if index = findPrefixFolded(text, substring, start, index, upper); index < end {
			return index
		}
	}
	return -1
}

// findPrefixFolded returns the first offset from start on at which text has firstByte and substring, or else end.
func findPrefixFolded(text, substring string, start, end int, firstByte byte) int {
	for ; start < end; start++ {
		distance := strings.IndexByte(text[start:end], firstByte)
		if distance < 0 {
			break
		}
		if start += distance; hasPrefixFold(text[start:], substring) {
			return start
		}
	}
	return end
}
