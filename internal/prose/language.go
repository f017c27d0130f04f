package prose

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Language is one that the rules can read.
type Language uint8

// The languages. Rules that judge wording stay silent on Other.
const (
	Other Language = iota
	English
	Korean
	Japanese
)

// Detect tells a short text's language by its script and its common words.
func Detect(text string) Language {
	var ascii, hangul, kana, otherLetters int
	for _, char := range text[:min(len(text), 2*maxDistance)] {
		switch {
		case !unicode.IsLetter(char):
		case char < utf8.RuneSelf:
			ascii++
		case unicode.Is(unicode.Hangul, char):
			hangul++
		case unicode.In(char, unicode.Hiragana, unicode.Katakana):
			kana++
		default:
			otherLetters++
		}
	}
	const asciiPerAccent = 40 // English has the odd accent too
	switch {
	case hangul > 0 && hangul >= kana:
		return Korean
	case kana > 0:
		return Japanese
	case otherLetters*asciiPerAccent > ascii:
		return Other
	}
	score := 0
	for word := range IterateWords(strings.ToLower(text[:min(len(text), maxDistance)])) {
		score += scoreEnglish(word)
	}
	if score > 0 {
		return English
	}
	return Other
}

// scoreEnglish weighs a foreign word more, because text in other languages borrows English terms. Both lists leave out
// the words that English shares with its neighbours.
func scoreEnglish(word string) int {
	switch word {
	case "the", "and", "for", "with", "that", "this", "of", "to", "use", "when", "your", "you", "helps", "helper",
		"reviewer", "reviews", "writer", "writes", "tests", "testing", "expert", "specialist", "assistant", "agent",
		"code", "developer", "engineer", "security", "does", "things", "stuff", "runs", "finds", "fixes", "checks",
		"manager", "analyst":
		return 1
	case "de", "del", "la", "el", "los", "las", "en", "para", "por", "que", "y", "le", "les", "des", "du", "et", "pour",
		"un", "une", "est", "der", "die", "das", "und", "für", "mit", "von", "zur", "zum", "ein", "eine", "di", "il",
		"per", "che", "da", "dos", "em", "com", "uma", "het", "een", "voor", "van", "och", "för", "att", "og", "til",
		"untuk", "dan", "yang", "ve", "için", "bir", "w", "z", "na", "dla":
		return -3
	}
	return 0
}

// IterateWords yields the runs of letters and digits in text.
func IterateWords(text string) iter.Seq[string] {
	separates := func(char rune) bool { return !unicode.IsLetter(char) && !unicode.IsDigit(char) }
	return strings.FieldsFuncSeq(text, separates)
}

// EstimateTokens estimates what text costs a model: a token is four ASCII characters, or one other character.
func EstimateTokens(text string) int {
	var ascii, other int
	for i := range len(text) {
		if text[i] < utf8.RuneSelf {
			ascii++
		} else if utf8.RuneStart(text[i]) {
			other++
		}
	}
	return ascii/4 + other
}
