package analysis

import (
	"go/scanner"
	gotoken "go/token"
	"strconv"
	"strings"

	"agentgate/internal/lazy"
)

type tokenKind uint8

const (
	tokenCode      tokenKind = iota // a name, a number or an operator
	tokenString                     // its text has no quotes
	tokenDirective                  // a comment that a tool reads
	tokenLayout                     // a significant line break or indentation
)

// A token is a lexical element that affects behaviour.
type token struct {
	kind tokenKind
	text string
	line int
	// isTopLevel is set for a token in the first column.
	isTopLevel bool
}

// joinTokens returns a text that is equal only for equal token sequences.
func joinTokens(tokens []token) string {
	var text strings.Builder
	for _, item := range tokens {
		text.WriteString("\x00" + strconv.Itoa(int(item.kind)) + item.text)
	}
	return text.String()
}

// tokenizeGo reports false for invalid code, and for cgo, whose comments are C code.
func tokenizeGo(text string) ([]token, bool) {
	file := gotoken.NewFileSet().AddFile("", -1, len(text))
	var lexer scanner.Scanner
	lexer.Init(file, []byte(text), nil, scanner.ScanComments)
	var tokens []token
	for {
		position, kind, literal := lexer.Scan()
		next := token{text: literal, line: file.PositionFor(position, false).Line}
		switch {
		case kind == gotoken.EOF:
			return tokens, lexer.ErrorCount == 0 && !strings.Contains(text, `"C"`)
		case kind == gotoken.COMMENT:
			if !strings.HasPrefix(literal, "//go:") && !strings.Contains(literal, "+build") && next.line > 1 {
				continue
			}
			next.kind = tokenDirective
		case kind == gotoken.STRING:
			next.kind = tokenString
			next.text, _ = strconv.Unquote(literal)
		case kind.IsOperator():
			next.text = kind.String()
		}
		tokens = append(tokens, next)
	}
}

var approximateToken = lazy.Regexp(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[\w$-]+|\S`)

// tokenizeLines approximates the tokens of any language. The result is used to find behaviours, never for equality.
func tokenizeLines(text string) []token {
	var tokens []token
	lineNumber := 0
	for line := range strings.Lines(text) {
		lineNumber++
		if trimmed := strings.TrimSpace(line); strings.HasPrefix(trimmed, "#") || strings.HasPrefix(trimmed, "//") {
			continue
		}
		for _, match := range approximateToken().FindAllString(line, -1) {
			next := token{text: match, line: lineNumber}
			if len(match) > 1 && strings.ContainsAny(match[:1], `"'`) {
				next.kind = tokenString
				next.text = match[1 : len(match)-1]
			}
			tokens = append(tokens, next)
		}
	}
	return tokens
}
