package lsp

import (
	"strings"
	"unicode/utf16"

	"go.lsp.dev/protocol"

	"agentgate/internal/model"
)

// toPosition converts a byte offset. The protocol counts UTF-16 code units, and ends a line at \n, \r\n or \r.
func toPosition(text string, offset int) protocol.Position {
	prefix := text[:offset]
	if strings.HasPrefix(text[offset:], "\n") {
		prefix = strings.TrimSuffix(prefix, "\r")
	}
	line := strings.Count(prefix, "\n")
	if returnCount := strings.Count(prefix, "\r"); returnCount > 0 {
		line += returnCount - strings.Count(prefix, "\r\n")
	}
	column := 0
	for _, character := range prefix[strings.LastIndexAny(prefix, "\r\n")+1:] {
		column += utf16.RuneLen(character)
	}
	return protocol.Position{Line: uint32(line), Character: uint32(column)} //nolint:gosec // counts within one file
}

// toOffset is the inverse of toPosition. A position past the end of a line or of text stands for that end.
func toOffset(text string, position protocol.Position) int {
	start := 0
	for range position.Line {
		length := strings.IndexAny(text[start:], "\r\n")
		if length < 0 {
			return len(text)
		}
		start += length + 1
		if strings.HasPrefix(text[start-1:], "\r\n") {
			start++
		}
	}
	column := 0
	for index, character := range text[start:] {
		if column >= int(position.Character) || character == '\r' || character == '\n' {
			return start + index
		}
		column += utf16.RuneLen(character)
	}
	return len(text)
}

func toRange(text string, start, end int) protocol.Range {
	return protocol.Range{Start: toPosition(text, start), End: toPosition(text, end)}
}

// toLineRange converts the first line of span. isOpen is false for text from disk, whose BOM an editor does not show.
func toLineRange(span model.Span, isOpen bool) protocol.Range {
	text := span.File.Text
	end := max(span.Start, min(span.End, span.File.LineAt(span.Start).End))
	if !isOpen {
		text = strings.TrimPrefix(text, model.BOM)
	}
	skipped := len(span.File.Text) - len(text)
	return toRange(text, max(0, span.Start-skipped), max(0, end-skipped))
}

// findSpan is the inverse of model.Span.Location. A location without columns stands for its whole line.
func findSpan(file *model.File, location model.Location) model.Span {
	start := len(file.Text) - len(strings.TrimPrefix(file.Text, model.BOM))
	for range location.Line - 1 {
		start += strings.IndexByte(file.Text[start:], '\n') + 1
	}
	span := file.Span(start, max(start, file.LineAt(start).End))
	column := 1
	for index := range span.Text() {
		switch column {
		case location.Column:
			span.Start = start + index
		case location.EndColumn:
			span.End = start + index
		}
		column++
	}
	return span
}
