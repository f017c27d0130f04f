package frontmatter

import (
	"slices"
	"strings"
	"unicode/utf8"

	"agentgate/internal/model"
	"agentgate/internal/source"
)

// findInjectedCommands returns the commands that Claude Code runs when a skill starts, in the body's order.
// It does not parse the body as Markdown: commands in code blocks and comments run too. The rules here
// were recorded on 2.1.358, and the tests list the recordings.
func findInjectedCommands(body model.Span) []*source.Value {
	text := body.Text()
	var commands []*source.Value
	add := func(start, end int) {
		command := strings.TrimFunc(text[start:end], isSpace)
		if command == "" {
			return
		}
		start = body.Start + end - len(strings.TrimLeftFunc(text[start:end], isSpace))
		commands = append(commands, &source.Value{
			Kind: source.String,
			Text: strings.ReplaceAll(command, "\r\n", "\n"),
			Span: body.File.Span(start, start+len(command)),
		})
	}
	iterateDelimited(text, "```!", "```", func(int) bool { return true }, add)
	if strings.Contains(text, "!`") {
		masked := maskCodeSpans(text)
		afterSpace := func(offset int) bool {
			previous, _ := utf8.DecodeLastRuneInString(masked[:offset])
			return offset == 0 || isSpace(previous)
		}
		iterateDelimited(masked, "!`", "`", afterSpace, add)
	}
	slices.SortFunc(commands, func(a, b *source.Value) int { return a.Span.Start - b.Span.Start })
	return commands
}

// iterateDelimited calls found with the range between each accepted opening mark and the next closing mark.
func iterateDelimited(text, opening, closing string, accept func(offset int) bool, found func(start, end int)) {
	for offset := 0; ; {
		index := strings.Index(text[offset:], opening)
		if index < 0 {
			return
		}
		start := offset + index + len(opening)
		offset = start
		if !accept(start - len(opening)) {
			continue
		}
		length := strings.Index(text[start:], closing)
		if length < 0 {
			return
		}
		found(start, start+length)
		offset = start + length + len(closing)
	}
}

// maskCodeSpans blanks what is between two backticks on one line, unless ! or another backtick comes
// just before them.
func maskCodeSpans(text string) string {
	masked := []byte(text)
	for start := 0; start < len(text); start++ {
		if text[start] != '`' {
			continue
		}
		length := strings.IndexAny(text[start+1:], "`\n")
		end := start + 1 + length
		if length < 1 || text[end] != '`' {
			continue
		}
		if start == 0 || text[start-1] != '!' && text[start-1] != '`' {
			copy(masked[start+1:end], strings.Repeat(" ", length))
		}
		start = end
	}
	return string(masked)
}
