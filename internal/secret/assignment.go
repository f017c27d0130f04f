package secret

import (
	"strings"

	"agentgate/internal/lazy"
	"agentgate/internal/xslices"
)

const (
	whitespace     = " \t\r\n"
	quotes         = "\"'`"
	shellOperators = ";&|<>()"
	// maxLookahead bounds the text that is classified after each name, so that a scan takes linear time.
	maxLookahead = 256
)

var (
	// assignmentSeparator follows the name in shell, JSON, YAML, a query string, a header or source code.
	assignmentSeparator = lazy.Regexp(`^(?:\\?["']\]?)?(?::-|[ \t]*(?::=|=>|=)[ \t]*|:\s*\\?"|:[ \t]*)`)
	// optionSeparator follows an option in a command line, a JSON array or a YAML list.
	optionSeparator     = lazy.Regexp(`^(?:\\?["'],\s*|["']?\r?\n\s*- |[ \t]+(?:\\\r?\n\s*)?)`)
	authorizationScheme = lazy.Regexp(`^(?i:bearer|basic|token|apikey|bot) +`)
	// expression matches the start of a call, an index or a member access.
	expression = lazy.Regexp(`^[A-Za-z_][\w.]*[(\[]|^[a-z_]+(?:\??\.[A-Za-z_]\w*)+(?:[\s,;)]|$)`)
)

// findNamedValues returns the literal values of credential-like names and options.
func findNamedValues(text string) []Match {
	var matches []Match
	maskedEnd := 0
	for start, end := range iterateWords(text, 0, "_-") {
		next := strings.TrimLeft(text[end:min(end+8, len(text))], ` \"']`)
		if start < maskedEnd || text[start] != '-' && strings.IndexAny(next, ":=") != 0 {
			continue
		}
		if match, found := findValue(text, start, end); found {
			matches = append(matches, match)
			maskedEnd = match.End
		}
	}
	return matches
}

// findValue returns the value after the name at text[nameStart:nameEnd], if it is a credential.
func findValue(text string, nameStart, nameEnd int) (match Match, found bool) {
	name := text[nameStart:nameEnd]
	level := classifyName(name)
	if level == confidenceNone {
		return Match{}, false
	}
	window := text[:min(nameEnd+maxLookahead, len(text))]
	separator := assignmentSeparator().FindString(window[nameEnd:])
	isOptionValue := separator == "" && name[0] == '-'
	if isOptionValue {
		separator = optionSeparator().FindString(window[nameEnd:])
	}
	separator = strings.TrimRight(separator, `\"`)
	// A colon after a path segment starts an image's tag, or a URL's password.
	if separator == "" || separator == ":" && strings.HasSuffix(text[:nameStart], "/") {
		return Match{}, false
	}

	start := nameEnd + len(separator)
	quote := findOpeningQuote(window[start:])
	start += len(quote)
	scheme := authorizationScheme().FindString(window[start:])
	start += len(scheme)
	rest := window[start:]
	if strings.IndexAny(rest, "= ") == 0 || isOptionValue && strings.HasPrefix(rest, "-") {
		return Match{}, false
	}
	if quote == "" && expression().MatchString(rest) {
		return Match{}, false
	}

	value := readValue(rest, quote, text[:nameStart])
	if separator == ":-" {
		value, _, _ = strings.Cut(value, "}")
	}
	if quote == "" && scheme == "" && canBeProse(separator, rest[len(value):]) {
		level = confidenceLow
	}
	if !level.accepts(value) || strings.EqualFold(value, name) {
		return Match{}, false
	}
	if start+len(value) == len(window) {
		value = readUnquotedValue(text[start:])
	}
	return Match{Start: start, End: start + len(value)}, true
}

func findOpeningQuote(text string) string {
	return xslices.Find([]string{`"`, `'`, `\"`}, func(quote string) bool { return strings.HasPrefix(text, quote) })
}

// readValue returns the value at the start of rest. quote is its opening quote, if any.
func readValue(rest, quote, beforeName string) string {
	excluded := "\n"
	if quote == "" && strings.LastIndexAny(beforeName[max(len(beforeName)-1, 0):], `"'`) == 0 {
		// The quotes enclose the name too, as in "DB_PASSWORD=a&b". After a space, a command can follow.
		quote, excluded = beforeName[len(beforeName)-1:], whitespace
	}
	value, _, isClosed := strings.Cut(rest, quote)
	value = strings.TrimSuffix(value, `\`)
	if quote != "" && isClosed && !strings.ContainsAny(value, excluded) && !isCode(value) {
		return value
	}
	return readUnquotedValue(rest)
}

func readUnquotedValue(text string) string {
	if end := strings.IndexAny(text, whitespace+quotes+shellOperators+`\`); end >= 0 {
		return strings.TrimRight(text[:end], ",:*}]")
	}
	return text
}

// canBeProse reports whether an unquoted value can be a word of a sentence, a variable or part of a script's name.
func canBeProse(separator, afterValue string) bool {
	if strings.HasSuffix(separator, ": ") {
		line, _, _ := strings.Cut(afterValue, "\n")
		line = strings.TrimSpace(line)
		return line != "" && strings.IndexAny(line, `#"'\`) != 0
	}
	return separator == ":" || strings.Contains(separator, " =")
}
