package source

import (
	"errors"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"agentgate/internal/model"
)

// ParseYAML reads a YAML 1.2 file, with its aliases and merge keys resolved. An empty file gives a Null value.
// It fails with a *SyntaxError or ErrTooComplex.
func ParseYAML(file *model.File) (*Value, error) {
	if strings.Contains(file.Text, "\x00") {
		return nil, &SyntaxError{Span: file.Span(0, 0), Reason: "the file is not saved as UTF-8"}
	}
	return YAMLDialect{}.Parse(file, file.Text, func(offset int) int { return offset })
}

// A YAMLDialect is how a coding agent's parser deviates from ParseYAML. Each field is optional.
type YAMLDialect struct {
	// IsCommaText reports whether a comma after the text before is an ordinary character.
	IsCommaText func(before string) bool
	// Validate is called for each node, after its children, and can reject it.
	Validate func(*YAMLDocument, YAMLNode) error
}

// A YAMLDocument is the state of one parse. All of its offsets are in Text.
type YAMLDocument struct {
	// Text is the input of the YAML library.
	Text string
	// LeadingTabs holds the offset of each blank or comment line that started with a tab.
	LeadingTabs []int

	dialect      YAMLDialect
	file         *model.File
	toFileOffset func(offset int) int
	adapted      Rewrite
	lineStarts   []int
	// cursor is the last position that was looked up. Nodes come in order, so a long line is scanned only once.
	cursor  struct{ line, column, offset int }
	anchors map[*yaml.Node]anchor
	size    yamlSize // of the nodes converted so far, with aliases expanded
	end     int      // of the last converted node
}

// Parse is ParseYAML for text that was extracted from file. toFileOffset converts an offset in text to one in file.
func (dialect YAMLDialect) Parse(file *model.File, text string, toFileOffset func(offset int) int) (*Value, error) {
	d := &YAMLDocument{dialect: dialect, file: file, toFileOffset: toFileOffset, anchors: map[*yaml.Node]anchor{}}
	d.adapt(text)
	d.indexLines()
	decoder := yaml.NewDecoder(strings.NewReader(d.Text))
	root := &Value{Span: d.toSpan(0, 0)}
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, d.convertError(err)
		case document.Content[0].ShortTag() == "!!null":
			continue
		case !root.Is(Null):
			return nil, d.NewSyntaxError(d.getLineStart(document.Line), "found a second document")
		}
		root, err = d.convertNode(YAMLNode{Node: document.Content[0], Depth: 1, Indent: -1})
		if err != nil {
			return nil, err
		}
	}
}

func (d *YAMLDocument) indexLines() {
	d.lineStarts = make([]int, 1, strings.Count(d.Text, "\n")+1)
	for i := range len(d.Text) {
		if d.Text[i] == '\n' || d.Text[i] == '\r' && !strings.HasPrefix(d.Text[i+1:], "\n") {
			d.lineStarts = append(d.lineStarts, i+1)
		}
	}
}

// getLineStart returns the offset of a line, counted from 1, or of the nearest line that exists.
func (d *YAMLDocument) getLineStart(line int) int {
	return d.lineStarts[min(max(line, 1), len(d.lineStarts))-1]
}

func (d *YAMLDocument) findOffset(node *yaml.Node) int {
	cursor := &d.cursor
	if node.Line != cursor.line || node.Column < cursor.column {
		cursor.line, cursor.column, cursor.offset = node.Line, 1, d.getLineStart(node.Line)
	}
	for cursor.column < node.Column && cursor.offset < len(d.Text) {
		_, size := utf8.DecodeRuneInString(d.Text[cursor.offset:])
		cursor.offset += size
		cursor.column++
	}
	return cursor.offset
}

func (d *YAMLDocument) toSpan(start, end int) model.Span {
	start = d.toFileOffset(d.adapted.MapOffset(start))
	return d.file.Span(start, max(start, d.toFileOffset(d.adapted.MapOffset(end))))
}

// NewSyntaxError returns a *SyntaxError for the line that contains offset.
func (d *YAMLDocument) NewSyntaxError(offset int, reason string) error {
	return &SyntaxError{Span: d.file.LineAt(d.toSpan(offset, offset).Start), Reason: reason}
}

func (d *YAMLDocument) convertError(err error) error {
	if strings.Contains(err.Error(), "exceeded max depth") {
		return ErrTooComplex
	}
	for _, start := range d.lineStarts {
		if hasNoBreakSpaceAsSyntax(d.Text[start:]) {
			return d.NewSyntaxError(start, NoBreakSpace)
		}
	}
	invalid, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return d.NewSyntaxError(0, err.Error())
	}
	// The context is the construct that is not closed, unless it is the whole document.
	line := invalid.ContextMark.Line
	if line <= 1 {
		line = invalid.Mark.Line
	}
	return d.NewSyntaxError(min(d.getLineStart(line), max(len(d.Text)-1, 0)), invalid.Message)
}

// hasNoBreakSpaceAsSyntax reports whether a line has a no-break space in its indentation, or after its dash or key.
func hasNoBreakSpaceAsSyntax(line string) bool {
	item := strings.TrimLeft(line, " -")
	afterKey := strings.TrimLeftFunc(item, func(r rune) bool { return r == '-' || r == '_' || unicode.IsLetter(r) })
	return strings.HasPrefix(item, "\u00a0") || strings.HasPrefix(afterKey, ":\u00a0")
}
