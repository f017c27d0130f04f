package analysis

import (
	"errors"
	"io"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/shell"
)

// javaScriptDirective matches the comments that a runtime reads, and HTML-like comments, which are code in a module.
var javaScriptDirective = lazy.Regexp(`^(?:[^/]|///\s*<|/[/*][\s*]*@(?:jsx|bun|deno-types|ts-types))`)

// A javaScriptLexer adds to js.Lexer the context that decides whether a slash starts a regular expression.
type javaScriptLexer struct {
	tokens   []token
	previous token
	// startsExpression is set where a slash starts a regular expression, and isAmbiguous where only a parser knows.
	startsExpression, isAmbiguous bool
	// isCondition has an element for each open parenthesis. It is true after if, for, while and with.
	isCondition                           []bool
	followsConditionKeyword, hasLineBreak bool
}

// tokenizeJavaScript also reads TypeScript. It reports false if the tokens are not certain.
func tokenizeJavaScript(text string) ([]token, bool) {
	state := javaScriptLexer{startsExpression: true}
	text = strings.TrimPrefix(text, model.BOM)
	if strings.HasPrefix(text, "#!") {
		shebang, _, _ := strings.Cut(text, "\n")
		state.tokens = []token{{kind: tokenDirective, text: shebang, line: 1}}
		text = "//" + text[2:]
	}
	lexer := js.NewLexer(parse.NewInputString(text))
	line := 1
	isTopLevel := true
	for {
		kind, data := lexer.Next()
		if kind == js.DivToken || kind == js.DivEqToken {
			if state.isAmbiguous {
				return nil, false
			}
			if state.startsExpression {
				kind, data = lexer.RegExp()
			}
		}
		next := token{text: string(data), line: line, isTopLevel: isTopLevel}
		line += strings.Count(next.text, "\n")
		isTopLevel = kind == js.LineTerminatorToken
		switch kind {
		case js.ErrorToken:
			return state.tokens, errors.Is(lexer.Err(), io.EOF) && len(data) == 0
		case js.WhitespaceToken:
		case js.LineTerminatorToken:
			state.hasLineBreak = true
		case js.CommentToken, js.CommentLineTerminatorToken:
			state.hasLineBreak = state.hasLineBreak || kind == js.CommentLineTerminatorToken
			if javaScriptDirective().MatchString(next.text) {
				next.kind = tokenDirective
				state.tokens = append(state.tokens, next)
			}
		default:
			state.appendToken(kind, next)
		}
	}
}

func (l *javaScriptLexer) appendToken(kind js.TokenType, next token) {
	// A line break can insert a semicolon, except next to these tokens.
	if l.hasLineBreak && l.previous.text != "" && !shell.ContainsWord("{ ( [ , ; = && ||", l.previous.text) &&
		!shell.ContainsWord("} ) ] .", next.text) {
		l.tokens = append(l.tokens, token{kind: tokenLayout, line: l.previous.line})
	}
	l.hasLineBreak = false

	isProperty := l.previous.text == "." || l.previous.text == "?."
	l.isAmbiguous = !isProperty && shell.ContainsWord("} ++ -- > yield await of", next.text) ||
		next.text == "!" && !l.startsExpression // TypeScript's non-null assertion
	isKeyword := js.IsReservedWord(kind) && !isProperty && !shell.ContainsWord("this super null true false", next.text)
	l.startsExpression = isKeyword || js.IsPunctuator(kind) && kind != js.CloseBracketToken || js.IsOperator(kind)
	switch kind {
	case js.OpenParenToken:
		l.isCondition = append(l.isCondition, l.followsConditionKeyword)
	case js.CloseParenToken:
		last := len(l.isCondition) - 1
		l.startsExpression = last >= 0 && l.isCondition[last]
		l.isCondition = l.isCondition[:max(last, 0)]
	case js.TemplateStartToken, js.TemplateMiddleToken:
		l.startsExpression = true
	}
	l.followsConditionKeyword = isKeyword && shell.ContainsWord("if for while with", next.text) ||
		l.followsConditionKeyword && next.text == "await"
	l.previous = next

	switch kind {
	case js.StringToken:
		next.kind = tokenString
		next.text = next.text[1 : len(next.text)-1]
	case js.RegExpToken, js.TemplateToken, js.TemplateStartToken, js.TemplateMiddleToken, js.TemplateEndToken:
		// The delimiter is a token of its own, so that the literal differs from a string with the same text.
		l.tokens = append(l.tokens, token{text: next.text[:1], line: next.line})
		next.kind = tokenString
		next.text = next.text[1:]
	}
	l.tokens = append(l.tokens, next)
}
