package permissions

import (
	"slices"
	"strings"

	"agentgate/internal/model"

	"github.com/bmatcuk/doublestar/v4"
)

// wildcardSentinel represents a wildcard when a pattern is matched against another pattern. No literal text contains
// it, so only a wildcard can match it.
const wildcardSentinel = "\x00"

// A pattern matches commands, names, paths or hosts.
type pattern interface {
	matches(text string) bool
	// covers reports whether the pattern certainly matches all that the other does.
	covers(other pattern) bool
	// listLiterals returns parts that every matching text contains.
	listLiterals() []string
	// instantiate returns a matching text, with substitute for each wildcard.
	instantiate(substitute string) string
}

// A wildcard is the literal parts of a pattern. Any text can occur between two parts.
type wildcard []string

func newWildcard(text string) wildcard { return strings.Split(text, "*") }

func (w wildcard) isExact() bool { return len(w) == 1 }

func (w wildcard) listLiterals() []string { return w }

func (w wildcard) instantiate(substitute string) string { return strings.Join(w, substitute) }

func (w wildcard) covers(other pattern) bool { return w.matches(other.instantiate(wildcardSentinel)) }

func (w wildcard) matches(text string) bool { return model.MatchParts(w, text) }

// findOverlap returns a text that both patterns match, if there is one.
func (w wildcard) findOverlap(other wildcard, substitute string) (string, bool) {
	switch {
	case w.isExact():
		return w[0], other.matches(w[0])
	case other.isExact():
		return other[0], w.matches(other[0])
	}
	last, otherLast := len(w)-1, len(other)-1
	start := selectLonger(w[0], other[0])
	end := selectLonger(w[last], other[otherLast])
	text := slices.Concat(wildcard{start}, w[1:last], other[1:otherLast], wildcard{end}).instantiate(substitute)
	return text, w.matches(text) && other.matches(text)
}

func selectLonger(a, b string) string {
	if len(b) > len(a) {
		return b
	}
	return a
}

// A glob is a doublestar pattern for a path, or for a host name whose dots are written as slashes.
type glob string

func (g glob) matches(text string) bool {
	// doublestar does not match "a" with "a*/**", so the directory is matched separately from its contents.
	directory, isDirectory := strings.CutSuffix(string(g), "/**")
	return doublestar.MatchUnvalidated(string(g), text) || isDirectory && doublestar.MatchUnvalidated(directory, text)
}

func (g glob) listLiterals() []string {
	text := string(g)
	if special := strings.IndexAny(text, `[\`); special >= 0 {
		text = text[:special]
	}
	parts := strings.FieldsFunc(text, func(r rune) bool { return r == '*' || r == '?' })
	for i, part := range parts {
		parts[i] = strings.Trim(part, "/") // ** can match with no slash beside it
	}
	return parts
}

func (g glob) instantiate(substitute string) string { return g.expand(substitute, 0) }

// expand replaces each ** with depth directories, and each other wildcard with substitute.
func (g glob) expand(substitute string, depth int) string {
	var segments []string
	for segment := range strings.SplitSeq(string(g), "/") {
		if segment == "**" {
			segments = append(segments, slices.Repeat([]string{substitute}, depth)...)
		} else {
			segments = append(segments, instantiateSegment(segment, substitute))
		}
	}
	return strings.Join(segments, "/")
}

func instantiateSegment(segment, substitute string) string {
	var filled strings.Builder
	for i := 0; i < len(segment); i++ {
		switch char := segment[i]; {
		case char == '*':
			filled.WriteString(substitute)
		case char == '?':
			filled.WriteString(substitute[:1])
		case char == '\\' && i+1 < len(segment):
			i++
			filled.WriteByte(segment[i])
		case char == '[' && strings.Contains(segment[i+1:], "]"):
			class, _, _ := strings.Cut(segment[i+1:], "]")
			i += len(class) + 1
			filled.WriteString(selectClassMember(class, substitute))
		default:
			filled.WriteByte(char)
		}
	}
	return filled.String()
}

func selectClassMember(class, substitute string) string {
	if substitute == wildcardSentinel || class == "" || class[0] == '!' || class[0] == '^' {
		return substitute[:1]
	}
	return class[:1]
}

func (g glob) covers(other pattern) bool {
	inner, ok := other.(glob)
	if !ok || g == inner {
		return ok
	}
	shallow := inner.instantiate(wildcardSentinel)
	if strings.ContainsAny(string(g), "?[") && strings.Contains(shallow, wildcardSentinel) {
		return false // these match one character, and a wildcard can represent more
	}
	// Only a ** can match more directories than the pattern has parts.
	deep := inner.expand(wildcardSentinel, strings.Count(string(g), "/")+1)
	return g.matches(shallow) && g.matches(deep)
}

// compileHostGlob compiles the host of a WebFetch rule. Only a leading "*." matches across dots.
func compileHostGlob(host string) glob {
	labels := escapeBraces(convertHostToPath(host))
	if rest, ok := strings.CutPrefix(labels, "*/"); ok {
		return glob("**/*/" + rest)
	}
	return glob(labels)
}

// convertHostToPath writes a host name in the form that a glob matches.
func convertHostToPath(host string) string {
	return strings.ReplaceAll(strings.TrimSuffix(strings.ToLower(host), "."), ".", "/")
}

// escapeBraces makes braces literal, as they are in gitignore. To doublestar they list alternatives.
func escapeBraces(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "{", `\{`), "}", `\}`)
}
