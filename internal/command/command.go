// Package command finds the /agentgate command in a comment.
package command

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"agentgate/internal/display"
	"agentgate/internal/secret"
)

// The verbs.
const (
	Approve = "approve"
	Revoke  = "revoke"
	Rerun   = "rerun"
	Explain = "explain"
	Can     = "can"
	Help    = "help"
)

const (
	prefix = "/agentgate"
	// maxListedVerbs is the number of ignored verbs that a reply names.
	maxListedVerbs = 5
	// maxLineBytes is the number of bytes read from a command's line.
	maxLineBytes = 1000
	// maxNesting bounds lists and quotes. The parser's time grows with a comment's length times their depth.
	maxNesting = 32
)

// Command is the command that a comment runs. Its verb may be unknown.
type Command struct {
	Verb     string
	Argument string
	// IgnoredVerbs lists the verbs of the comment's other commands, in order. The reply must name them: see
	// FormatIgnored.
	IgnoredVerbs []string
}

// FormatIgnored returns a sentence that names the commands that did not run, or "" if there are none. Verbs are
// quoted with display.Quote.
func (c Command) FormatIgnored() string {
	if len(c.IgnoredVerbs) == 0 {
		return ""
	}
	const format = "A comment runs one command, and this one ran %s. Ignored: %s. Post each in a comment of its own."
	return fmt.Sprintf(format, display.Quote(c.Verb), display.QuoteAll(c.IgnoredVerbs, maxListedVerbs))
}

// IsDecision reports whether a verb changes what is approved, and so needs write access.
func IsDecision(verb string) bool { return verb == Approve || verb == Revoke }

// Parse returns the command that a comment runs: its first revoke, else its first approve, else its first command.
// Decisions are ordered by comment id, so one comment cannot hold two, and a revoke must never be the one dropped.
func Parse(body string) (command Command, found bool) {
	commands := parseAll(body)
	if len(commands) == 0 {
		return Command{}, false
	}
	selected := 0
	for _, verb := range []string{Approve, Revoke} {
		if index := slices.IndexFunc(commands, func(c Command) bool { return c.Verb == verb }); index >= 0 {
			selected = index
		}
	}
	command = commands[selected]
	if IsDecision(command.Verb) {
		command.Argument = secret.Mask(command.Argument) // it is stored with the task
	}
	for _, ignored := range slices.Delete(commands, selected, selected+1) {
		command.IgnoredVerbs = append(command.IgnoredVerbs, ignored.Verb)
	}
	return command, true
}

// parseAll returns the commands that start a line of prose. It skips block quotes, code and HTML comments.
func parseAll(body string) []Command {
	if !strings.Contains(strings.ToLower(body), prefix) {
		return nil
	}
	var commands []Command
	markdown := []byte(strings.TrimPrefix(body, "\ufeff"))
	openTags := 0
	visit := func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Blockquote, *ast.CodeSpan:
			return ast.WalkSkipChildren, nil
		case *ast.HTMLBlock:
			html := node.Lines().Value(markdown)
			if node.HasClosure() {
				html = append(html, node.ClosureLine.Value(markdown)...)
			}
			openTags = max(openTags+countUnclosedTags(html), 0)
		case *ast.RawHTML:
			openTags = max(openTags+countUnclosedTags(node.Segments.Value(markdown)), 0)
		case *ast.Text:
			if openTags == 0 && startsLine(markdown, node.Segment.Start) {
				if command, found := parseLine(markdown[node.Segment.Start:]); found {
					commands = append(commands, command)
				}
			}
		}
		return ast.WalkContinue, nil
	}
	_ = ast.Walk(newParser().Parse(text.NewReader(markdown)), visit) // visit returns no errors
	return commands
}

// newParser returns a CommonMark parser without links and emphasis, which hide no text from a reader.
func newParser() parser.Parser {
	blocks := parser.DefaultBlockParsers()
	for i, block := range blocks {
		if block.Value == parser.NewListParser() || block.Value == parser.NewBlockquoteParser() {
			blocks[i].Value = depthLimitedParser{block.Value.(parser.BlockParser)} //nolint:forcetypeassert // both are
		}
	}
	return parser.NewParser(
		parser.WithBlockParsers(blocks...),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 100),
			util.Prioritized(parser.NewRawHTMLParser(), 200),
		),
	)
}

// A depthLimitedParser opens no block deeper than maxNesting. The markers of a deeper one are read as text.
type depthLimitedParser struct{ parser.BlockParser }

func (p depthLimitedParser) Open(parent ast.Node, reader text.Reader, state parser.Context) (ast.Node, parser.State) {
	depth := 0
	for node := parent; node != nil; node = node.Parent() {
		depth++
	}
	if depth > maxNesting {
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, state)
}

// countUnclosedTags returns the number of opening minus closing blockquote, code and pre tags in html.
func countUnclosedTags(html []byte) int {
	lower := strings.ToLower(string(html))
	balance := 0
	for _, tag := range []string{"blockquote", "code", "pre"} {
		balance += strings.Count(lower, "<"+tag) - strings.Count(lower, "</"+tag)
	}
	return balance
}

func startsLine(markdown []byte, offset int) bool {
	before := bytes.TrimRight(markdown[:offset], " \t")
	return len(before) == 0 || before[len(before)-1] == '\n'
}

// parseLine reads a command from the first line of a text.
func parseLine(rest []byte) (Command, bool) {
	line, _, _ := bytes.Cut(rest[:min(len(rest), maxLineBytes)], []byte("\n"))
	first, afterFirst := cutWord(strings.ToValidUTF8(string(line), ""))
	if !strings.EqualFold(strings.TrimSuffix(first, ":"), prefix) {
		return Command{}, false
	}
	verb, argument := cutWord(afterFirst)
	verb = strings.ToLower(strings.TrimRight(verb, ".,!:;"))
	switch verb {
	case "":
		verb = Help
	case "re-run":
		verb = Rerun
	}
	return Command{Verb: verb, Argument: argument}, true
}

func cutWord(line string) (word, rest string) {
	line = strings.TrimSpace(line)
	end := strings.IndexFunc(line, unicode.IsSpace)
	if end < 0 {
		return line, ""
	}
	return line[:end], strings.TrimSpace(line[end:])
}
