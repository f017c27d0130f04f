package report

import (
	"iter"
	"net/url"
	"strings"
	"unicode"
)

const zeroWidthSpace = "\u200b"

// SplitMessage yields the pieces of a message in turn, and whether each is the repository's own text.
func SplitMessage(message string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		quoted := false
		for part := range strings.SplitSeq(message, "`") {
			if part != "" && !yield(part, quoted) {
				return
			}
			quoted = !quoted
		}
	}
}

// stripBackticks drops a message's backticks, where the layout already sets names apart.
func stripBackticks(message string) string { return strings.ReplaceAll(message, "`", "") }

var (
	markdownEscaper = strings.NewReplacer(
		`\`, `\\`, "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`,
		"<", "&lt;", "&", "&amp;", "@", "@"+zeroWidthSpace, "\n", " ", "\r", " ",
	)
	// Parsers disagree about a backslash before an escaped pipe, so the two are kept apart.
	pipeEscaper = strings.NewReplacer(`\|`, `\`+zeroWidthSpace+`\|`, "|", `\|`)
)

// RenderInline renders a message as Markdown for one line.
func RenderInline(message string) string { return renderMessage(message, false) }

// renderCell renders a message as Markdown for a table, where a pipe ends the cell even inside a code span.
func renderCell(message string) string { return renderMessage(message, true) }

func renderMessage(message string, inTable bool) string {
	var markdown strings.Builder
	for part, quoted := range SplitMessage(message) {
		if !quoted {
			markdown.WriteString(markdownEscaper.Replace(part))
			continue
		}
		if inTable {
			part = pipeEscaper.Replace(part)
		}
		if strings.HasSuffix(markdown.String(), "`") {
			markdown.WriteByte(' ') // two code spans must not touch
		}
		markdown.WriteString("`" + breakMentions(part) + "`")
	}
	return markdown.String()
}

// breakMentions puts an invisible space into whatever could notify someone or pass for one of our HTML markers.
// Code formatting already prevents both, but a reply that quotes the text may lose it.
func breakMentions(text string) string {
	var broken strings.Builder
	afterWord := false
	for i, char := range text {
		broken.WriteRune(char)
		startsMention := char == '@' && !afterWord
		startsTag := char == '<' && !strings.HasPrefix(text[i:], "<U+") // that is display.Sanitize's own notation
		if startsMention || startsTag {
			broken.WriteString(zeroWidthSpace)
		}
		afterWord = char <= unicode.MaxASCII && (unicode.IsLetter(char) || unicode.IsDigit(char))
	}
	return broken.String()
}

// EscapePath makes a repository path safe inside a link's address.
func EscapePath(path string) string {
	parts := strings.Split(path, "/")
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(url.QueryEscape(part), "+", "%20")
	}
	return strings.Join(parts, "/")
}
