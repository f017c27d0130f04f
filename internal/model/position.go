package model

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"
)

// BOM is the byte order mark that some editors put before UTF-8 text.
const BOM = "\ufeff"

// maxColumnBytes bounds the cost of locating many spans on one huge line.
const maxColumnBytes = 16 << 10

// File is one file's text. Path is slash-separated and relative to the tree's root.
type File struct {
	Path string
	Text string
}

// Span is a range of bytes in a file. The zero Span is nowhere.
type Span struct {
	File       *File
	Start, End int
}

// Location is a Span as people count it: lines and characters from 1, the end
// column just past the last character. Columns are 0 where they are not known.
type Location struct {
	Path      string `json:"path"`
	Line      int    `json:"line"`
	Column    int    `json:"column,omitempty"`
	EndColumn int    `json:"endColumn,omitempty"`
}

// TextEdit replaces the bytes from Start to End with Text.
type TextEdit struct {
	Start int    `json:"start"`
	End   int    `json:"end"`
	Text  string `json:"text"`
}

// Problem is something wrong with a file, in words, and where it is.
type Problem struct {
	Span  Span
	Cause string
	// Code is set where callers must tell one kind of problem from another.
	Code ProblemCode
}

// ProblemCode names a kind of problem. The package that finds the problem defines it.
type ProblemCode string

// At makes a Problem of this kind. Text from the file must go through Quote.
func (c ProblemCode) At(at Span, format string, args ...any) *Problem {
	return &Problem{Span: at, Cause: fmt.Sprintf(format, args...), Code: c}
}

// NewProblem makes a Problem. Text from the file must go through Quote.
func NewProblem(at Span, format string, args ...any) *Problem {
	return &Problem{Span: at, Cause: fmt.Sprintf(format, args...)}
}

// Span returns the range from start to end.
func (f *File) Span(start, end int) Span { return Span{File: f, Start: start, End: end} }

// LineAt returns the line that holds offset, without its line end.
func (f *File) LineAt(offset int) Span {
	start := strings.LastIndexByte(f.Text[:offset], '\n') + 1
	end := len(f.Text)
	if i := strings.IndexByte(f.Text[offset:], '\n'); i >= 0 {
		end = offset + i
	}
	if end > start && f.Text[end-1] == '\r' {
		end--
	}
	return f.Span(start, end)
}

// Newline returns the line end that the file's first line uses.
func (f *File) Newline() string {
	if i := strings.IndexByte(f.Text, '\n'); i > 0 && f.Text[i-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

// IsZero reports whether the span is nowhere.
func (s Span) IsZero() bool { return s.File == nil }

// Text returns the bytes that the span covers.
func (s Span) Text() string {
	if s.IsZero() {
		return ""
	}
	return s.File.Text[s.Start:s.End]
}

// Location locates the span's first line.
func (s Span) Location() Location {
	if s.IsZero() {
		return Location{}
	}
	text := s.File.Text
	line := s.File.LineAt(s.Start)
	at := Location{Path: s.File.Path, Line: 1 + strings.Count(text[:s.Start], "\n")}
	if end := min(s.End, line.End); end > s.Start && end-line.Start <= maxColumnBytes {
		at.Column = 1 + utf8.RuneCountInString(strings.TrimPrefix(text[line.Start:s.Start], BOM))
		at.EndColumn = at.Column + utf8.RuneCountInString(text[s.Start:end])
	}
	return at
}

func (l Location) String() string {
	if l.Column == 0 {
		return fmt.Sprintf("%s:%d", l.Path, l.Line)
	}
	return fmt.Sprintf("%s:%d:%d", l.Path, l.Line, l.Column)
}

// Compare orders locations as they would be read.
func (l Location) Compare(other Location) int {
	return cmp.Or(strings.Compare(l.Path, other.Path), l.Line-other.Line, l.Column-other.Column)
}

// Contains reports whether the span is in the file at path, and includes or ends at offset.
func (s Span) Contains(path string, offset int) bool {
	return !s.IsZero() && s.File.Path == path && s.Start <= offset && offset <= s.End
}
