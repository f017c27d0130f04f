// Package secret finds literal credentials in text, and masks them.
//
// Find is precise, because its matches are reported as errors. Mask is broader: it also hides whatever has a
// credential-like name, and the high-entropy parts of URLs.
package secret

import (
	"cmp"
	"slices"
	"strings"

	"agentgate/internal/lazy"
	"agentgate/internal/xslices"
)

// Match is a credential at text[Start:End].
type Match struct {
	Start, End int
	Kind       string
}

// genericKind is the kind of a credential that is identified only by its key's name.
const genericKind = "a key or password"

// A format is one kind of credential. The first group of pattern is the credential. The pattern runs only on text that
// contains one of keywords.
type format struct {
	kind     string
	keywords []string
	pattern  func() *lazy.Pattern
	accepts  func(value string) bool
	// mayFollow, if set, is a quick test of the text after a keyword. It must hold wherever pattern matches.
	mayFollow func(rest string) bool
}

func (f format) withPrefilter(mayFollow func(rest string) bool) format {
	f.mayFollow = mayFollow
	return f
}

// mayMatch reports whether pattern is worth running on a text, given that text in lower case.
func (f format) mayMatch(lowerText string) bool {
	return slices.ContainsFunc(f.keywords, func(keyword string) bool {
		for rest, found := lowerText, true; found; {
			if _, rest, found = strings.Cut(rest, keyword); found && (f.mayFollow == nil || f.mayFollow(rest)) {
				return true
			}
		}
		return false
	})
}

// startsWithAssignedToken reports whether rest may be a separator and then minTokenLength characters of a token.
func startsWithAssignedToken(rest string) bool {
	separator := rest[:len(rest)-len(strings.TrimLeft(rest, "\"':=, \t\r\n\f"))]
	value := rest[len(strings.TrimRight(separator, "=")):] // a token can itself start with "="
	return separator != "" && len(value) >= minTokenLength && !strings.ContainsAny(value[:minTokenLength], " .$({`<")
}

func newFormat(kind string, accepts func(string) bool, pattern string, keywords ...string) format {
	return format{kind: kind, keywords: keywords, pattern: lazy.Regexp(pattern), accepts: accepts}
}

var reportedFormats = []format{
	newFormat("a GitHub token", isRealToken, `(?:gh[pousr]_|github_pat_)([\w.-]{30,})`,
		"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
	newFormat("a GitLab token", isRealToken, `glpat-([\w.-]{20,})`, "glpat-"),
	newFormat("an Anthropic or OpenAI key", isRealToken, `sk-(?:ant|proj|svcacct)-([\w-]{24,})`,
		"sk-ant-", "sk-proj-", "sk-svcacct-"),
	newFormat("an AWS access key", isRealToken, `\b(?:AKIA|ASIA)([A-Z0-9]{16})\b`, "akia", "asia"),
	newFormat("a Google API key", isRealToken, `\bAIza([\w-]{35})`, "aiza"),
	newFormat("a Slack token", isRealToken, `\b(?:xox[bpa]|xapp)-([\w-]{20,})`, "xoxb", "xoxp", "xoxa", "xapp"),
	newFormat("a Slack webhook", isRealToken, `hooks\.slack\.com/services/(T[\w/]{30,})`, "hooks.slack"),
	newFormat("a Stripe key", isRealToken, `\b[sr]k_live_(\w{20,})`, "k_live_"),
	newFormat("an npm token", isRealToken, `\bnpm_([A-Za-z0-9]{36})\b`, "npm_"),
	newFormat("a private key", isRealToken, `PRIVATE KEY-----(?:\s|\\n)*((?:[A-Za-z0-9+/=]{40,}(?:\s|\\n)*)+)`,
		"private key-"),
	newFormat("a password in a URL", isRealUnprefixedToken, `://[^\s:/@]+:([^\s/@]{8,})@`,
		"sql://", "res://", "odb://", "srv://", "dis://", "mqp://", "tps://"),
	newFormat("a bearer token", isRealUnprefixedToken, `(?i)\bbearer ([\w.~+/=-]{20,})`, "bearer "),
	newFormat(genericKind, isRealUnprefixedToken,
		`(?i)(?:(?:api|access|secret|private|auth)[_-]?key|token|secret|password)`+
			`["']?(?:\s*[:=]\s*|", ?"| )["']?([\w+/=-]{16,})(?:["'\s,;&}\]]|$)`,
		"_key", "-key", "apikey", "token", "secret", "password").withPrefilter(startsWithAssignedToken),
}

// ListKeywords returns lower-case fragments, one of which is on the first line of any match of Find.
func ListKeywords() []string {
	return xslices.FlatMap(reportedFormats, func(f format) []string { return f.keywords })
}

// Find returns the credentials in text, in order and without overlap.
func Find(text string) []Match {
	if !hasLongWord(text) {
		return nil
	}
	return mergeOverlaps(findFormats(reportedFormats, text))
}

func findFormats(formats []format, text string) []Match {
	lowerText := strings.ToLower(text)
	var matches []Match
	for _, f := range formats {
		if !f.mayMatch(lowerText) {
			continue
		}
		for _, groups := range f.pattern().FindAllStringSubmatchIndex(text, -1) {
			start, end := groups[2], groups[3]
			if value := text[start:end]; f.accepts(value) {
				matches = append(matches, Match{Start: start, End: start + len(strings.TrimSpace(value)), Kind: f.kind})
			}
		}
	}
	return matches
}

// mergeOverlaps sorts matches and joins those that overlap, keeping the more precise kind.
func mergeOverlaps(matches []Match) []Match {
	slices.SortStableFunc(matches, func(a, b Match) int { return a.Start - b.Start })
	var merged []Match
	for _, match := range matches {
		if len(merged) == 0 || match.Start >= merged[len(merged)-1].End {
			merged = append(merged, match)
			continue
		}
		last := &merged[len(merged)-1]
		last.End = max(last.End, match.End)
		if match.Kind != genericKind {
			last.Kind = cmp.Or(match.Kind, last.Kind)
		}
	}
	return merged
}

// hasLongWord rejects most text quickly: each of reportedFormats needs a long run of ASCII with no space.
func hasLongWord(text string) bool {
	length := 0
	for i := range len(text) {
		length++
		if text[i] <= ' ' || text[i] > '~' {
			length = 0
		}
		if length >= minTokenLength {
			return true
		}
	}
	return false
}
