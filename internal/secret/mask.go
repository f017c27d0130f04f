package secret

import (
	"iter"
	"slices"
	"strings"
)

// replacement has a fixed length, so that it does not reveal the length of a credential.
const replacement = "********"

// argumentPattern matches one word of a command line, or the inside of its quotes.
const argumentPattern = `["']?([^\s"'\\;&|<>()]+)`

// maskedFormats are hidden but not reported. Most are password options whose name is a single letter.
var maskedFormats = []format{
	newFormat("", isRealToken, `\beyJ([\w-]{8,}\.[\w-]{8,}\.[\w-]*)`, "eyj"),
	newFormat("", isRandom, `(?i)\b(?:bearer|basic|token) ([\w.~+/=-]+)`, "bearer ", "basic ", "token "),
	newFormat("", isLiteral, `\bcurl\b[^\n;|]*? (?:-u ?|--user[ =])["']?[^\s:]*:`+argumentPattern, "curl "),
	newFormat("", isLiteral, `\b(?:mysql|mariadb)\w* (?:[^\n;|]*? )?-p`+argumentPattern, "mysql", "mariadb"),
	newFormat("", isLiteral, `(?:\bsshpass| login|\bmongosh)(?: [^\n;|&]*?)?? -p `+argumentPattern,
		"sshpass ", " login ", "mongosh "),
	newFormat("", isLiteral, `\bredis-cli (?:[^\n;|]*? )?-a `+argumentPattern, "redis-cli "),
}

// FindMasked returns the ranges of text that Mask hides, in order and without overlap.
func FindMasked(text string) []Match {
	return mergeOverlaps(slices.Concat(
		Find(text), findFormats(maskedFormats, text), findNamedValues(text), findInURLs(text), findPrivateKeys(text),
	))
}

// FindMaskedNear returns the ranges of text[start:end] to hide, relative to start. It also scans the text around them,
// where the name or the header of a credential can be, but a bounded amount, so that it can be called for each line.
func FindMaskedNear(text string, start, end int) []Match {
	const contextLength = 4 << 10 // the length of a 4096-bit private key
	offset := max(start-contextLength, 0)
	var matches []Match
	for _, match := range FindMasked(text[offset:min(end+maxLookahead, len(text))]) {
		match.Start = max(offset+match.Start, start) - start
		match.End = min(offset+match.End, end) - start
		if match.Start < match.End {
			matches = append(matches, match)
		}
	}
	return matches
}

// Mask replaces each credential in text with asterisks.
func Mask(text string) string { return MaskRange(text, 0, len(text)) }

// MaskRange returns text[start:end] with its credentials masked. It scans all of text, because the name or the header
// that identifies a credential can be outside the range.
func MaskRange(text string, start, end int) string {
	return MaskMatches(text, FindMasked(text), start, end)
}

// MaskMatches is MaskRange for a caller that masks several ranges. matches is the result of FindMasked for text.
func MaskMatches(text string, matches []Match, start, end int) string {
	var masked strings.Builder
	for _, match := range matches {
		if match.End > start && match.Start < end {
			masked.WriteString(text[start:max(start, match.Start)] + replacement)
			start = min(match.End, end)
		}
	}
	return masked.String() + text[start:end]
}

// MaskNamed masks the value of an environment variable, a header, an option or a setting.
func MaskNamed(name, value string) string {
	name = name[strings.LastIndexByte(name, '.')+1:]
	if classifyName(name).accepts(value) && !isCode(value) {
		return replacement
	}
	return Mask(value)
}

// MaskArguments returns the arguments of a program as one line. Unlike Mask, it knows where each value ends.
func MaskArguments(arguments []string) string {
	masked := slices.Clone(arguments)
	previous := ""
	for i, argument := range arguments {
		name, value, hasValue := strings.Cut(argument, "=")
		isOption := strings.HasPrefix(argument, "-")
		// Otherwise an argument with spaces can be a script, as in sh -c "TOKEN=x deploy".
		isOneValue := isOption || previous == "-e" || previous == "--env" || !strings.ContainsAny(value, whitespace)
		switch {
		case !isOption && isName(previous) && previous[0] == '-' && MaskNamed(previous, argument) == replacement:
			masked[i] = replacement
		case hasValue && isOneValue && isName(name):
			masked[i] = name + "=" + MaskNamed(name, value)
		case i > 0 && isName(argument) && isRandom(argument) && !isObjectID(argument):
			masked[i] = replacement
		}
		previous = argument
	}
	return Mask(strings.Join(masked, " "))
}

// findPrivateKeys returns the lines of base64 after each PEM or PGP header, however a script quotes or joins them.
func findPrivateKeys(text string) []Match {
	const (
		header        = "PRIVATE KEY"
		minLineLength = 40
		maxGap        = 200 // between two lines; it leaves room for the headers of an encrypted key
	)
	offset := strings.Index(text, header)
	if offset < 0 {
		return nil
	}
	var matches []Match
	keyEnd, hasBody := 0, false // of the last header or line
	for start, end := range iterateWords(text, offset, "+/=") {
		word := text[start:end]
		isMixedCase := word != strings.ToLower(word) && word != strings.ToUpper(word)
		switch {
		case strings.HasPrefix(text[start:], header):
			keyEnd, hasBody = end, false
		case word == "END" && strings.HasSuffix(text[:start], "-"):
			keyEnd = -maxGap
		case start-keyEnd >= maxGap:
		case len(word) >= minLineLength && isMixedCase, hasBody && len(word)%4 == 0 && word != strings.ToLower(word):
			matches = append(matches, Match{Start: start, End: end})
			keyEnd, hasBody = end, true
		}
	}
	return matches
}

// iterateWords yields the range of each run of ASCII letters, digits and punctuation, from offset on. An escape such
// as \n separates words.
func iterateWords(text string, offset int, punctuation string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for start := offset; start < len(text); start++ {
			end := findWordEnd(text, start, punctuation)
			if end > start && start > 0 && text[start-1] == '\\' && strings.IndexByte("nrt", text[start]) >= 0 {
				start++
			}
			if end > start && !yield(start, end) {
				return
			}
			start = end
		}
	}
}

func findWordEnd(text string, offset int, punctuation string) int {
	for offset < len(text) &&
		(isLetter(text[offset]) || isDigit(text[offset]) || strings.IndexByte(punctuation, text[offset]) >= 0) {
		offset++
	}
	return offset
}

// MaskPattern is Mask for a glob. Its replacement has no asterisk, which would make the glob match more.
func MaskPattern(pattern string) string {
	masked := Mask(pattern)
	if masked == pattern {
		return pattern
	}
	return strings.ReplaceAll(masked, replacement, "REDACTED")
}
