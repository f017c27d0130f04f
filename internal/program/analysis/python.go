package analysis

import (
	"strings"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
)

// The tokenizer follows https://docs.python.org/3/reference/lexical_analysis.html.

var (
	pythonToken = lazy.Regexp(`^(?:[\pL\pN\pM_]+|(?:\*\*|//|<<|>>)=?|->|\.\.\.|[-+*/%@&|^<>=!:]=|[^\\\f])`)
	// pythonEncoding matches an encoding declaration. An encoding such as UTF-7 can end a comment in mid-line.
	pythonEncoding = lazy.Regexp(`^(?:.*\n)?[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)`)
	stringPrefix   = lazy.Regexp(`^(?i:[rbuft]|[bft]r|r[bft])?["']`)
	// docstringReader matches code whose docstrings are data, such as the tool descriptions of an MCP server.
	docstringReader = lazy.Regexp(`(?i)__doc__|getdoc|doctest|mcp|@tool`)
)

// maxStringNesting bounds the nesting of formatted strings.
const maxStringNesting = 20

type pythonLexer struct {
	rest   string
	line   int
	tokens []token
	// bracketDepth counts the open brackets, within which line breaks are not significant.
	bracketDepth int
	// isInStatement is set after the first token of a logical line.
	isInStatement bool
	indentation   string
	// isInMetadata is set within inline script metadata (PEP 723).
	isInMetadata bool
}

// tokenizePython reports false for invalid code.
func tokenizePython(text string) ([]token, bool) {
	shebang, _, _ := strings.Cut(text, "\n")
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, model.BOM))
	encoding := pythonEncoding().FindStringSubmatch(text)
	if encoding != nil && !strings.EqualFold(strings.ReplaceAll(encoding[1], "-", ""), "utf8") {
		return nil, false
	}
	lexer := pythonLexer{rest: text + "\n", line: 1}
	if strings.HasPrefix(shebang, "#!") {
		lexer.tokens = []token{{kind: tokenDirective, text: shebang, line: 1}}
	}
	for lexer.rest != "" {
		if !lexer.readToken() {
			return nil, false
		}
	}
	if docstringReader().MatchString(text) {
		return lexer.tokens, true
	}
	return removeDocstrings(lexer.tokens), true
}

func (l *pythonLexer) consume(length int) string {
	text := l.rest[:length]
	l.rest = l.rest[length:]
	l.line += strings.Count(text, "\n")
	return text
}

func (l *pythonLexer) emit(kind tokenKind, text string) {
	isFirst := !l.isInStatement && kind != tokenDirective
	if isFirst {
		l.tokens = append(l.tokens, token{kind: tokenLayout, text: l.indentation, line: l.line})
		l.isInStatement = true
	}
	l.tokens = append(l.tokens, token{kind: kind, text: text, line: l.line, isTopLevel: isFirst && l.indentation == ""})
}

// readToken consumes white space and at most one token. It reports false for invalid code.
func (l *pythonLexer) readToken() bool {
	space := l.consume(len(l.rest) - len(strings.TrimLeft(l.rest, " \t")))
	if !l.isInStatement {
		l.indentation = space
	}
	switch prefix := stringPrefix().FindString(l.rest[:min(len(l.rest), 3)]); {
	case l.rest[0] == '#':
		l.readComment()
	case l.rest[0] == '\n':
		l.consume(1)
		l.isInStatement = l.isInStatement && l.bracketDepth > 0
	case strings.HasPrefix(l.rest, "\\\n") && l.isInStatement:
		l.consume(2)
	case prefix != "":
		return l.readString(prefix[:len(prefix)-1])
	default:
		text := pythonToken().FindString(l.rest[:min(len(l.rest), 256)])
		l.bracketDepth += strings.Count("([{", text) - strings.Count(")]}", text)
		l.emit(tokenCode, l.consume(len(text)))
		return text != "" && l.bracketDepth >= 0
	}
	return true
}

func (l *pythonLexer) readComment() {
	comment := l.consume(strings.IndexByte(l.rest, '\n'))
	// A later `# ///` can extend the block, so every comment after its start counts until a line of code.
	l.isInMetadata = strings.HasPrefix(comment, "# ///") ||
		l.isInMetadata && l.tokens[len(l.tokens)-1].kind == tokenDirective && l.tokens[len(l.tokens)-1].line == l.line-1
	if l.isInMetadata || strings.HasPrefix(comment, "#!") {
		l.emit(tokenDirective, comment)
	}
}

func (l *pythonLexer) readString(prefix string) bool {
	quote, length := measureString(l.rest[len(prefix):], strings.ContainsAny(prefix, "fFtT"), 0)
	if length < 0 {
		return false
	}
	if prefix != "" {
		l.emit(tokenCode, l.consume(len(prefix))+`"`)
	}
	text := l.rest[len(quote) : length-len(quote)]
	l.emit(tokenString, text)
	l.consume(length)
	return true
}

// measureString returns the delimiter and the length of the string at the start of text, or -1 if it is not closed.
func measureString(text string, isFormatted bool, nesting int) (quote string, length int) {
	quote = text[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(text, triple) {
		quote = triple
	}
	braceDepth := 0
	for i := len(quote); i < len(text) && nesting < maxStringNesting; i++ {
		switch rest := text[i:]; {
		case braceDepth == 0 && strings.HasPrefix(rest, quote):
			return quote, i + len(quote)
		case braceDepth == 0 && rest[0] == '\n' && len(quote) == 1:
			return quote, -1
		case rest[0] == '\\' && !strings.HasPrefix(rest, `\{`), braceDepth == 0 && strings.HasPrefix(rest, "{{"):
			i++
		case !isFormatted:
		case rest[0] == '{':
			braceDepth++
		case braceDepth == 0:
		case rest[0] == '}':
			braceDepth--
		case rest[0] == '#':
			return quote, -1 // a comment or a format specifier, which only a parser can distinguish
		case rest[0] == '"' || rest[0] == '\'':
			_, nestedLength := measureString(rest, strings.ContainsAny(text[max(i-2, 0):i], "fFtT"), nesting+1)
			if nestedLength < 0 {
				return quote, -1
			}
			i += nestedLength - 1
		}
	}
	return quote, -1
}

// removeDocstrings removes each string that is the first statement of a module or a block, unless it is the only one.
// A string with a backslash stays, because an invalid escape is a syntax error.
func removeDocstrings(tokens []token) []token {
	var kept []token
	for i := 0; i < len(tokens); i++ {
		isFirst := i == 0 || tokens[i-1].kind == tokenDirective ||
			tokens[i-1].kind == tokenCode && tokens[i-1].text == ":"
		if isFirst && i+2 < len(tokens) && tokens[i].kind == tokenLayout && tokens[i+1].kind == tokenString &&
			tokens[i+2].kind == tokenLayout && tokens[i+2].text == tokens[i].text &&
			!strings.Contains(tokens[i+1].text, `\`) {
			i += 2
		}
		kept = append(kept, tokens[i])
	}
	return kept
}
