// Package display formats values for messages, and quotes untrusted text so that it stays text.
package display

import (
	"fmt"
	"strings"
	"unicode"

	"agentgate/internal/lazy"
	"agentgate/internal/secret"
	"agentgate/internal/xslices"
)

// maxQuoted is the most characters of a repository's text that one quotation shows.
const maxQuoted = 120

// Quote prepares a repository's text for a message: short, on one line, with credentials masked, and between
// backticks that it cannot close. Code that renders a message can therefore trust all outside the backticks.
func Quote(text string) string {
	// Mask more than is shown, so that a credential which is cut off at the end is still recognised.
	text = Truncate(Sanitize(Truncate(text, 4*maxQuoted)), maxQuoted)
	if strings.TrimSpace(text) == "" {
		text = `"` + text + `"`
	}
	return "`" + strings.ReplaceAll(text, "`", "ˋ") + "`"
}

// QuoteAll quotes up to most of texts as a list, and counts the rest.
func QuoteAll(texts []string, most int) string {
	quoted := xslices.Map(texts[:min(len(texts), most)], Quote)
	if len(texts) > most {
		quoted = append(quoted, fmt.Sprintf("%d more", len(texts)-most))
	}
	return JoinAnd(quoted)
}

// JoinAnd joins words as "a, b and c".
func JoinAnd(words []string) string { return joinWithConjunction(words, " and ") }

// JoinOr joins words as "a, b or c".
func JoinOr(words []string) string { return joinWithConjunction(words, " or ") }

func joinWithConjunction(words []string, conjunction string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + conjunction + words[last]
}

// FormatCount returns "1 agent" or "2 agents".
func FormatCount(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// The GitHub Actions runner reads a command from output that has runnerCommandPrefix at any column, or that matches
// workflowCommandPrefix.
const runnerCommandPrefix = "##["

var workflowCommandPrefix = lazy.Regexp(`((?:^|[\r\n])[\t\p{Z}]*):(:[A-Za-z])`)

// EscapeRunnerCommands changes text so that a runner reads none of its lines as a command.
func EscapeRunnerCommands(text string) string {
	if strings.Contains(text, "::") {
		text = workflowCommandPrefix().ReplaceAllString(text, "$1<U+003A>$2")
	}
	return strings.ReplaceAll(text, runnerCommandPrefix, "##<U+005B>")
}

// Sanitize masks credentials, and escapes invisible characters, line breaks and runner commands.
func Sanitize(text string) string {
	text = strings.ToValidUTF8(secret.Mask(text), "\ufffd")
	text = EscapeRunnerCommands(text)
	if !strings.ContainsFunc(text, IsInvisible) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		switch {
		case r == '\n':
			escaped.WriteString(`\n`)
		case r == '\t':
			escaped.WriteString(`\t`)
		case IsInvisible(r):
			fmt.Fprintf(&escaped, "<U+%04X>", r)
		default:
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// IsInvisible reports whether r has no glyph: a control or bidirectional character, a filler, or a variation selector
// other than the two that follow emoji.
func IsInvisible(r rune) bool {
	if r <= unicode.MaxLatin1 || r == '\ufe0e' || r == '\ufe0f' {
		return !unicode.IsGraphic(r)
	}
	return !unicode.IsGraphic(r) ||
		unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// Truncate cuts text to most characters, the last of them an ellipsis.
func Truncate(text string, most int) string {
	count := 0
	cut := 0
	for offset := range text {
		count++
		if count == most {
			cut = offset
		} else if count > most {
			return text[:cut] + "…"
		}
	}
	return text
}

// NormalizeKey drops the case and the separators in which spellings of a key differ.
func NormalizeKey(key string) string {
	return strings.Map(func(char rune) rune {
		if char == '-' || char == '_' || char == ' ' {
			return -1
		}
		return unicode.ToLower(char)
	}, key)
}
