package workflow

import (
	"fmt"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/shell"
	"agentgate/internal/xslices"
)

// Word is a substring of a workflow, in which the known variables are replaced by their values.
type Word struct {
	Text string
	Span model.Span
	// MaySplit is set for an unquoted unknown value, which can expand to several arguments.
	MaySplit bool
	// digest is set for the value of a variable, so that it is hashed once for all the expressions that reference it.
	digest string
}

// HasUnknownPart reports whether the text contains an expression, a variable or a command whose value is not known.
func HasUnknownPart(text string) bool {
	return strings.Contains(text, "${") || strings.Contains(text, "$(")
}

// Slice returns text as a word. Its span is the occurrence of text in w's source, or else w's span.
func (w Word) Slice(text string) Word {
	start := strings.Index(w.Span.Text(), text)
	if start < 0 || text == "" {
		return Word{Text: text, Span: w.Span}
	}
	start += w.Span.Start
	return Word{Text: text, Span: w.Span.File.Span(start, start+len(text))}
}

// Split splits the word at each character in separators, and omits empty substrings.
func (w Word) Split(separators string) []Word {
	var parts []Word
	for _, text := range strings.FieldsFunc(w.Text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if trimmed := strings.TrimSpace(text); trimmed != "" {
			parts = append(parts, w.Slice(trimmed))
		}
	}
	return parts
}

// JoinWords joins words with spaces. The result has the span of the first word.
func JoinWords(words []Word) Word {
	if len(words) == 0 {
		return Word{}
	}
	return Word{Text: strings.Join(listTexts(words), " "), Span: words[0].Span}
}

func listTexts(words []Word) []string {
	return xslices.Map(words, func(word Word) string { return word.Text })
}

// ReferencesSecret reports whether the word reads the `secrets` context.
func (w Word) ReferencesSecret() bool {
	return strings.Contains(w.Text, "secrets.") || strings.Contains(w.Text, "(secrets)")
}

// ReplaceUnquotedExpressions returns the word's JSON text with replacement for each expression outside a string.
func (w Word) ReplaceUnquotedExpressions(replacement string) string {
	var escapes escaper
	var result strings.Builder
	var isQuoted, isEscaped, isSkipping bool
	for _, character := range escapes.escapeExpressions(w.Text) {
		switch {
		case isSkipping:
			isSkipping = character != '\uE001'
		case character == '\uE000' && !isQuoted:
			isSkipping = true
			result.WriteString(replacement)
		default:
			isQuoted = isQuoted != (character == '"' && !isEscaped)
			isEscaped = character == '\\' && !isEscaped
			result.WriteRune(character)
		}
	}
	return escapes.unescape(result.String())
}

// SplitWith splits the word with a function that would otherwise split inside a workflow expression.
func (w Word) SplitWith(split func(text string) []string) []Word {
	var escapes escaper
	return xslices.Map(split(escapes.escapeExpressions(w.Text)), func(text string) Word {
		return w.Slice(escapes.unescape(text))
	})
}

// SplitArguments splits an input that contains a command line's arguments. It interprets quotes and comment lines, and
// treats shell operators as text.
func (w Word) SplitArguments() ([]Word, error) {
	var lines []string
	for line := range strings.Lines(w.Text) {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			lines = append(lines, line)
		}
	}
	var escapes escaper
	text := escapes.escapeExpressions(strings.Join(lines, ""))
	for _, operator := range "()|&;<>`{}" {
		text = strings.ReplaceAll(text, string(operator), escapes.addPlaceholder(string(operator)))
	}
	fields, err := shell.ExpandWords(text)
	return escapes.unescapeFields(w, fields), err
}

// An escaper replaces substrings with placeholders that have no meaning to a parser. The placeholders are delimited by
// private-use characters. All escaping must precede the first call of unescape.
type escaper struct {
	pairs    []string // each placeholder, followed by its substring
	replacer *strings.Replacer
}

func (e *escaper) addPlaceholder(text string) string {
	placeholder := fmt.Sprintf("\uE000%d\uE001", len(e.pairs))
	e.pairs = append(e.pairs, placeholder, text)
	return placeholder
}

func (e *escaper) escapeExpressions(text string) string {
	return replaceExpressions(text, func(expression string) string {
		return e.addPlaceholder("${{ " + expression + " }}")
	})
}

func (e *escaper) unescape(text string) string {
	if e.replacer == nil {
		e.replacer = strings.NewReplacer(e.pairs...)
	}
	return e.replacer.Replace(text)
}

// unescapeFields converts the fields that the shell expanded from parent to words.
func (e *escaper) unescapeFields(parent Word, fields []shell.Field) []Word {
	words := make([]Word, len(fields))
	for i, field := range fields {
		words[i] = parent.Slice(e.unescape(field.Text))
		words[i].MaySplit = HasUnknownPart(words[i].Text) && !field.IsQuoted
	}
	return words
}
