package report

import (
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
)

const (
	// editLinesPerSide is how many old lines of an edit are shown, and how many new ones.
	editLinesPerSide = 12
	// editContext is how many equal characters are kept on each side of a difference.
	editContext = 24
	// editWidth is the most characters that one line of an edit shows.
	editWidth = 90
)

// FormatEdit shows an edit as the lines of a unified diff: its name, then "- old" and "+ new". What is the same at the
// start and at the end is left out, so that the difference is visible however long the values are. The lines are plain
// text, not messages, with credentials masked.
func FormatEdit(edit model.Edit) []string {
	lines := []string{"# " + display.Truncate(display.Sanitize(edit.Part), 2*editWidth)}
	before, after := sanitizeLines(edit.Old), sanitizeLines(edit.New)
	start, end := countCommonAffixes(before, after)
	before = before[start : len(before)-end]
	after = after[start : len(after)-end]
	switch {
	case len(before)+len(after) == 0:
		return append(lines, "! changed, but the difference is masked")
	case len(before) == len(after):
		for i := range before {
			before[i], after[i] = trimToDifference(before[i], after[i])
		}
	}
	lines = append(lines, prefixLines("- ", before)...)
	return append(lines, prefixLines("+ ", after)...)
}

func sanitizeLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, display.Sanitize(strings.TrimSuffix(line, "\n")))
	}
	return lines
}

// countCommonAffixes counts the items that two lists share at their start, and then at their end.
func countCommonAffixes[T comparable](a, b []T) (start, end int) {
	shorter := min(len(a), len(b))
	for start < shorter && a[start] == b[start] {
		start++
	}
	for start+end < shorter && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return start, end
}

// trimToDifference cuts two lines to where they differ, with a little context.
func trimToDifference(before, after string) (string, string) {
	start, end := countCommonAffixes([]rune(before), []rune(after))
	cut := func(line string) string {
		runes := []rune(line)
		if end > 2*editContext {
			runes = append(runes[:len(runes)-end+editContext], '…')
		}
		if start > 2*editContext {
			return "…" + string(runes[start-editContext:])
		}
		return string(runes)
	}
	return cut(before), cut(after)
}

// prefixLines marks each line, and wraps long ones, because GitHub would hide their ends behind a scroll bar.
func prefixLines(prefix string, lines []string) []string {
	var wrapped []string
	for _, line := range lines {
		if line == "" {
			wrapped = append(wrapped, prefix)
		}
		for part := range slices.Chunk([]rune(line), editWidth) {
			wrapped = append(wrapped, prefix+string(part))
		}
	}
	if more := len(wrapped) - editLinesPerSide; more > 0 {
		return append(wrapped[:editLinesPerSide], fmt.Sprintf("%s(%s)", prefix, display.FormatCount(more, "more line")))
	}
	return wrapped
}
