package compare

import (
	"regexp/syntax"
	"strings"

	"agentgate/internal/lazy"
	"agentgate/internal/xslices"
)

// unusualClass matches a character class that is empty, or has more than letters, digits and ranges.
var unusualClass = lazy.Regexp(`\[(?:\]|[\w-]*[^\w\]-])`)

// anchoredNames matches an expression that selects exact names, such as ^(Bash|Edit)$.
var anchoredNames = lazy.Regexp(`^\^(?:(\w+)|\((?:\?:)?([\w|]+)\))\$$`)

// coversMatcher reports whether matcher selects every call that other does. It is false where that is not certain.
func coversMatcher(matcher, other string) bool {
	if matcher == other || isWildcardMatcher(matcher) {
		return true
	}
	// A list of exact names does not cover a regular expression, which also matches substrings.
	if isWildcardMatcher(other) || isNameList(matcher) && !isNameList(other) {
		return false
	}
	alternatives := splitMatcher(matcher)
	for _, alternative := range alternatives {
		if match := anchoredNames().FindStringSubmatch(alternative); match != nil && isNameList(other) {
			alternatives = append(alternatives, strings.Split(match[1]+match[2], "|")...)
		}
	}
	return len(xslices.Subtract(splitMatcher(other), alternatives)) == 0
}

func isWildcardMatcher(matcher string) bool {
	return matcher == "" || matcher == "*" || matcher == ".*"
}

func isNameList(matcher string) bool { return !strings.ContainsAny(matcher, `.*+?^$()[]{}\`) }

// splitMatcher returns the top-level alternatives of a matcher.
func splitMatcher(matcher string) []string {
	// An escape or a flag can change what the rest means, and an invalid expression matches nothing.
	if _, err := syntax.Parse(matcher, syntax.Perl); err != nil || strings.Contains(matcher, `\`) ||
		strings.Contains(strings.ReplaceAll(matcher, "(?:", ""), "(?") || unusualClass().MatchString(matcher) {
		return []string{matcher}
	}
	var alternatives []string
	depth, start := 0, 0
	for index, character := range matcher {
		switch {
		case character == '(':
			depth++
		case character == ')':
			depth--
		case character == '|' && depth == 0:
			alternatives = append(alternatives, matcher[start:index])
			start = index + 1
		}
	}
	return append(alternatives, matcher[start:])
}
