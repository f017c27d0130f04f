package secret

import (
	"math"
	"slices"
	"strings"
)

const (
	// minTokenLength is the shortest value whose randomness can be measured.
	minTokenLength = 16
	// minTransitions is the fewest transitions between character classes in a random value.
	minTransitions = 4
)

var placeholders = []string{
	"example", "your", "xxxx", "placeholder", "changeme", "redacted", "sample", "dummy", "fake", "here",
	"password", "secret", "token", "replace", "insert", "${", "{{", "<", "...",
}

// isRealToken distinguishes the value after a known prefix from a placeholder.
func isRealToken(value string) bool {
	const longValueLength = 100 // a random value of this length contains some short word by chance
	lowerValue := strings.ToLower(value)
	hasWord := func(word string) bool { return strings.Contains(lowerValue, word) }
	isPlaceholder := len(value) < longValueLength && slices.ContainsFunc(placeholders, hasWord)
	return !isPlaceholder && !isUnsignedJWT(value) && computeEntropy(value) >= 2.5
}

// isRealUnprefixedToken is stricter than isRealToken, because only randomness identifies the value.
func isRealUnprefixedToken(value string) bool {
	return value[0] != '$' && countCharacters(value).digitTransitions >= minTransitions &&
		computeEntropy(value) >= 2.9 && isRealToken(value)
}

// isUnsignedJWT detects the JSON Web Tokens of tutorials, whose signature is missing or too short.
func isUnsignedJWT(value string) bool {
	const minSignatureLength = 27 // HMAC with SHA-1, in base64
	parts := strings.Split(value, ".")
	return strings.HasPrefix(value, "eyJ") && len(parts) == 3 && len(parts[2]) < minSignatureLength
}

// isRandom distinguishes a generated value from words, names and versions. Entropy alone does not: a short random
// value has no more of it than a long package name.
func isRandom(value string) bool {
	if len(value) < minTokenLength {
		return false
	}
	counts := countCharacters(value)
	transitions := counts.digitTransitions + counts.caseTransitions
	switch {
	case counts.letters == 0 || computeEntropy(value) < 2.5:
		return false
	case isHex(strings.ReplaceAll(value, "-", "")):
		return true
	case counts.digitTransitions >= max(minTransitions, len(value)/6):
		return true
	case counts.caseTransitions >= 2 && counts.capitals*10 >= counts.letters*3:
		return true
	case transitions >= max(minTransitions-1, len(value)/8):
		return counts.vowels*10 < len(value)*3
	}
	return counts.letters+counts.digits == len(value) && counts.vowels*4 < len(value)
}

// computeEntropy returns the Shannon entropy of value, in bits per byte.
func computeEntropy(value string) float64 {
	var counts [256]float64
	for i := range len(value) {
		counts[value[i]]++
	}
	bits := 0.0
	for _, count := range counts {
		if probability := count / float64(len(value)); probability > 0 {
			bits -= probability * math.Log2(probability)
		}
	}
	return bits
}

type characterCounts struct {
	letters, capitals, vowels, digits int
	digitTransitions                  int // between a letter and a digit, in either order
	caseTransitions                   int // from lower case to upper case
}

func countCharacters(value string) characterCounts {
	var counts characterCounts
	var previous byte
	for _, char := range []byte(value) {
		if isLetter(char) {
			counts.letters++
		} else if isDigit(char) {
			counts.digits++
		}
		if isUpper(char) {
			counts.capitals++
		}
		if strings.IndexByte("aeiouAEIOU", char) >= 0 {
			counts.vowels++
		}
		if isDigit(previous) && isLetter(char) || isLetter(previous) && isDigit(char) {
			counts.digitTransitions++
		} else if isLower(previous) && isUpper(char) {
			counts.caseTransitions++
		}
		previous = char
	}
	return counts
}

func isHex(value string) bool { return strings.Trim(value, "0123456789abcdefABCDEF") == "" }
func isDigit(char byte) bool  { return char >= '0' && char <= '9' }
func isLower(char byte) bool  { return char >= 'a' && char <= 'z' }
func isUpper(char byte) bool  { return char >= 'A' && char <= 'Z' }
func isLetter(char byte) bool { return isLower(char) || isUpper(char) }
