package source

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/jsonc"

	"agentgate/internal/display"
	"agentgate/internal/model"
)

// ErrTooComplex marks a document past MaxNodes or MaxDepth.
var ErrTooComplex = fmt.Errorf("it has over %d values, or nests over %d deep", MaxNodes, MaxDepth)

// NoBreakSpace is the reason for a syntax error that text copied from a web page often has.
const NoBreakSpace = "a no-break space stands where a plain one must"

// SyntaxError is a document that does not parse.
type SyntaxError struct {
	Span   model.Span
	Reason string // a parser's words, which may hold the file's
}

func (e *SyntaxError) Error() string { return display.Quote(e.Reason) }

// ParseJSON reads strict JSON, after a BOM if there is one. It fails with a *SyntaxError or ErrTooComplex.
func ParseJSON(file *model.File) (*Value, error) {
	return parseJSONText(file, strings.TrimPrefix(file.Text, model.BOM))
}

// ParseJSONC is ParseJSON for a file that may have comments and trailing commas.
func ParseJSONC(file *model.File) (*Value, error) {
	text := strings.TrimPrefix(file.Text, model.BOM)
	// ToJSON replaces both with spaces, which preserves offsets.
	return parseJSONText(file, string(jsonc.ToJSON([]byte(text))))
}

// parseJSONText parses text, which has the same offsets as the suffix of file that has its length.
func parseJSONText(file *model.File, text string) (*Value, error) {
	reader := jsonReader{
		file:  file,
		text:  text,
		start: len(file.Text) - len(text),
		// JavaScript's JSON.parse accepts both.
		decoder: jsontext.NewDecoder(
			strings.NewReader(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true),
		),
	}
	value, err := reader.readValue()
	if err != nil {
		return nil, err
	}
	if offset := reader.findNextToken(jsonWhitespace); offset < len(file.Text) {
		return nil, reader.newSyntaxError(offset, "text follows the top-level value")
	}
	return value, nil
}

const jsonWhitespace = " \t\r\n"

// A jsonReader builds a Value from the tokens of a file.
type jsonReader struct {
	file      *model.File
	text      string // the input of decoder
	start     int    // the offset in file of the decoder's first byte
	decoder   *jsontext.Decoder
	nodeCount int
}

func (r *jsonReader) getOffset() int { return r.start + int(r.decoder.InputOffset()) }

// findNextToken returns the offset of the first unread byte that is not in separators.
func (r *jsonReader) findNextToken(separators string) int {
	return len(r.file.Text) - len(strings.TrimLeft(r.text[r.decoder.InputOffset():], separators))
}

func (r *jsonReader) readValue() (*Value, error) {
	r.nodeCount++
	if r.nodeCount > MaxNodes || r.decoder.StackDepth() >= MaxDepth {
		return nil, ErrTooComplex
	}
	start := r.findNextToken(jsonWhitespace + ",:")
	token, err := r.decoder.ReadToken()
	if err != nil {
		return nil, r.convertError(err)
	}
	value := &Value{}
	switch token.Kind() {
	case jsontext.KindBeginObject:
		value.Kind = Map
		err = r.readChildren(value, jsontext.KindEndObject)
	case jsontext.KindBeginArray:
		value.Kind = List
		err = r.readChildren(value, jsontext.KindEndArray)
	case jsontext.KindString:
		value.Kind = String
		value.Text = token.String()
	case jsontext.KindTrue, jsontext.KindFalse:
		value.Kind = Bool
		value.Text = token.String()
	case jsontext.KindNumber:
		value.Kind = Number
		value.Text = token.String()
	}
	value.Span = r.file.Span(start, r.getOffset())
	return value, err
}

func (r *jsonReader) readChildren(parent *Value, end jsontext.Kind) error {
	for r.decoder.PeekKind() != end {
		item, err := r.readValue()
		if err != nil {
			return err
		}
		if parent.Kind == List {
			parent.Items = append(parent.Items, item)
			continue
		}
		value, err := r.readValue()
		if err != nil {
			return err
		}
		parent.Fields = append(parent.Fields, Field{Key: item.Text, Span: item.Span, Value: value})
	}
	if _, err := r.decoder.ReadToken(); err != nil {
		return r.convertError(err)
	}
	return nil
}

func (r *jsonReader) convertError(err error) error {
	invalid, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok || errors.Is(err, io.ErrUnexpectedEOF) {
		return r.newSyntaxError(max(len(r.file.Text)-1, 0), "unexpected end of JSON input")
	}
	return r.newSyntaxError(r.start+int(invalid.ByteOffset), invalid.Err.Error())
}

// newSyntaxError prefers the name of a mistake that editors allow to the decoder's reason.
func (r *jsonReader) newSyntaxError(offset int, reason string) error {
	text := r.file.Text
	rest := text[offset:]
	afterComma := strings.TrimLeft(strings.TrimPrefix(rest, ","), jsonWhitespace)
	switch {
	case strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "/*"):
		reason = "JSON takes no comments"
	case strings.HasPrefix(rest, "\u00a0"):
		reason = NoBreakSpace
	case strings.HasPrefix(rest, ",") && strings.IndexAny(afterComma, "}]") == 0:
		reason = "JSON takes no comma after the last entry"
		offset = len(text) - len(afterComma)
	}
	return &SyntaxError{Span: r.file.Span(offset, min(offset+1, len(text))), Reason: reason}
}
