package model

import "strings"

// MatchGlob matches text against a pattern in which only * is special.
func MatchGlob(pattern, text string) bool {
	if !strings.Contains(pattern, "*") {
		return pattern == text
	}
	return MatchParts(strings.Split(pattern, "*"), text)
}

// MatchParts reports whether text consists of the parts in their order, with any text between two of them.
func MatchParts(parts []string, text string) bool {
	last := len(parts) - 1
	text, ok := strings.CutPrefix(text, parts[0])
	if !ok || last == 0 {
		return ok && text == ""
	}
	for _, part := range parts[1:last] {
		_, text, ok = strings.Cut(text, part)
		if !ok {
			return false
		}
	}
	return strings.HasSuffix(text, parts[last])
}
