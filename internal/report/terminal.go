package report

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"agentgate/internal/display"
	"agentgate/internal/model"
)

// lineWidth is where running text is wrapped.
const lineWidth = 96

// Terminal writes plain or colored text.
type Terminal struct {
	Out         io.Writer
	Color       bool
	ShowNotices bool // show notices however many there are
}

// Style is the parameter of an ANSI "select graphic rendition" sequence.
type Style string

// The styles.
const (
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "1;31"
	Green  Style = "1;32"
	Yellow Style = "1;33"
	Blue   Style = "1;34"
)

func selectSeverityStyle(severity model.Severity) Style {
	switch severity {
	case model.SeverityError:
		return Red
	case model.SeverityWarning:
		return Yellow
	}
	return Blue
}

func (t Terminal) Colorize(s Style, text string) string {
	if !t.Color || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func (t Terminal) Printf(format string, args ...any) {
	_, _ = io.WriteString(t.Out, display.EscapeRunnerCommands(fmt.Sprintf(format, args...)))
}

// WriteTable writes rows in aligned columns. The first row is the heading.
func (t Terminal) WriteTable(rows [][]string) {
	const gap = 2
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for column, text := range row {
			widths[column] = max(widths[column], measureWidth(text))
		}
	}
	for i, row := range rows {
		var padded strings.Builder
		for column, text := range row {
			padded.WriteString(text + strings.Repeat(" ", widths[column]-measureWidth(text)+gap))
		}
		line := strings.TrimRight(padded.String(), " ")
		if i == 0 {
			line = t.Colorize(Dim, line)
		}
		t.Printf("%s\n", line)
	}
}

// measureWidth is how many columns a terminal uses for the text.
func measureWidth(text string) int {
	const firstCombiningMark = 0x300
	total := 0
	for _, char := range text {
		switch {
		case char < firstCombiningMark:
			total++
		case isWide(char):
			total += 2
		case !unicode.Is(unicode.Mn, char):
			total++
		}
	}
	return total
}

func isWide(char rune) bool {
	kind := width.LookupRune(char).Kind()
	return kind == width.EastAsianWide || kind == width.EastAsianFullwidth
}

// wrapText breaks a message into indented lines of a comfortable length.
func wrapText(message, indent string) string {
	var wrapped strings.Builder
	length := 0
	for word := range strings.FieldsSeq(message) {
		switch {
		case length == 0:
			wrapped.WriteString(indent)
		case length+len(word) >= lineWidth:
			wrapped.WriteString("\n" + indent)
			length = 0
		default:
			wrapped.WriteByte(' ')
		}
		wrapped.WriteString(word)
		length += len(word) + 1
	}
	return wrapped.String()
}

// WrapList joins items with commas, and breaks lines only between them. The first line starts with start.
func WrapList(start string, items []string, indent string) string {
	lines := []string{start}
	for i, item := range items {
		if i < len(items)-1 {
			item += ","
		}
		last := len(lines) - 1
		switch {
		case strings.TrimSpace(lines[last]) == "":
			lines[last] += item
		case len(lines[last])+len(item) < lineWidth:
			lines[last] += " " + item
		default:
			lines = append(lines, indent+item)
		}
	}
	return strings.Join(lines, "\n")
}
