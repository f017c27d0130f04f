package secret

import (
	"strings"

	"agentgate/internal/lazy"
)

var (
	portAndPath = lazy.Regexp(`^\d+(?:[/?#]|$)|^\$`)
	// revisionContext matches the part of a URL before a commit id or a digest.
	revisionContext = lazy.Regexp(
		`(?i)[@#]$|\b(?:git|bitbucket|(?:commit|blob|tree|raw|archive|compare|resolve|ref|rev|sha\d*)s?\b)`,
	)
)

// findInURLs returns the password of each URL in text, and the random parts of its user name, path, query and fragment.
func findInURLs(text string) []Match {
	var matches []Match
	for offset := 0; ; {
		index := strings.Index(text[offset:], "://")
		if index < 0 {
			return matches
		}
		start := offset + index + len("://")
		offset = len(text)
		if length := strings.IndexAny(text[start:], whitespace+quotes+"<>"); length >= 0 {
			offset = start + length
		}
		matches = append(matches, findInURL(text[:offset], start)...)
	}
}

// findInURL scans the URL that ends text. Its authority is at start. The host is never masked: a reviewer approves it.
func findInURL(text string, start int) []Match {
	var matches []Match
	hostStart := start + findHostStart(text[start:])
	if hostStart > start {
		user, password, _ := strings.Cut(text[start:hostStart-1], ":")
		if isRandom(user) {
			matches = append(matches, Match{Start: start, End: start + len(user)})
		}
		if isLiteral(password) && !isCode(password) {
			matches = append(matches, Match{Start: start + len(user) + 1, End: hostStart - 1})
		}
	}
	hostLength := strings.IndexAny(text[hostStart:], "/?#")
	if hostLength < 0 {
		return matches
	}
	for wordStart, wordEnd := range iterateWords(text, hostStart+hostLength, "_-") {
		word := text[wordStart:wordEnd]
		if !isRandom(word) || strings.HasSuffix(text[:wordStart], "${") {
			continue
		}
		if !isObjectID(word) || !revisionContext().MatchString(text[max(start, wordStart-maxLookahead):wordStart]) {
			matches = append(matches, Match{Start: wordStart, End: wordEnd})
		}
	}
	return matches
}

// findHostStart returns the length of the user information at the start of address, with its @.
func findHostStart(address string) int {
	authority := address
	if end := strings.IndexAny(address, "/?#"); end >= 0 {
		authority = address[:end]
	}
	if index := strings.LastIndexByte(authority, '@'); index >= 0 {
		return index + 1
	}
	// A password can have a slash that should have been percent-encoded.
	if colon := strings.IndexByte(authority, ':'); colon >= 0 && !portAndPath().MatchString(address[colon+1:]) &&
		!strings.ContainsAny(authority[:colon], ".[$") {
		return strings.IndexByte(address, '@') + 1
	}
	return 0
}

// isObjectID reports whether word has the form of a SHA-1 or SHA-256 digest.
func isObjectID(word string) bool { return (len(word) == 40 || len(word) == 64) && isHex(word) }
