package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/secret"
)

// maxHunksInFile bounds the hunks that are shown for one script, and maxHunkLines the lines of each.
const (
	maxHunksInFile = 3
	maxHunkLines   = 4
)

// listCodeEdits returns the most relevant lines that differ in each file, and the first of them in the head.
// found may be nil.
func (c *Comparer) listCodeEdits(changes []program.FileChange, found *hazard) (edits []model.Edit, first model.Cause) {
	hasHazard := func(change program.FileChange) bool {
		return found != nil && found.file.Path != "" && change.After.Name() == found.file.Name()
	}
	changes = slices.Clone(changes)
	slices.SortStableFunc(changes, func(a, b program.FileChange) int {
		return cmp.Or(
			model.CompareTrueFirst(hasHazard(a), hasHazard(b)),
			model.CompareTrueFirst(a.After.Limit == "", b.After.Limit == ""),
		)
	})
	for i, change := range changes {
		if len(edits) >= maxEdits {
			omitted := "(and " + display.FormatCount(len(changes)-i, "more file") + ")"
			return append(edits, NewEdit(change.After.Name(), "", omitted)), first
		}
		focusLine := 0
		if hasHazard(change) {
			focusLine = found.line
		}
		fileEdits, cause := c.listFileEdits(change.Before, change.After, focusLine)
		edits = append(edits, fileEdits...)
		first = cmp.Or(first, cause)
	}
	return edits, first
}

// A hunk is a changed range of lines, with its position in the head.
type hunk struct {
	udiff.Edit
	headStart int
	// relevance is 2 for the hunk with the hazard, 1 for other code, and 0 for comments.
	relevance int
}

// listFileEdits shows the line focusLine of current first, unless it is 0.
func (c *Comparer) listFileEdits(previous, current program.File, focusLine int) ([]model.Edit, model.Cause) {
	if current.Path == "" {
		return []model.Edit{NewEdit(previous.Name(), "(was run)", "(is no longer run)")}, model.Cause{}
	}
	part := current.Name()
	before, after := previous.Text(), current.Text()
	cause := model.Cause{Location: locateLine(current, max(focusLine, 1))}
	switch {
	case current.IsSubmodule:
		return []model.Edit{
			{Part: FormatLabel(part), Old: FormatLabel(previous.Identity), New: FormatLabel(current.Identity)},
		}, cause
	case previous.Path == "" && focusLine == 0:
		return []model.Edit{NewEdit(part, "", "(is now run as well)")}, cause
	case current.Source == nil || previous.Path != "" && previous.Source == nil:
		return []model.Edit{NewEdit(part, "", "(changed, and cannot be shown)")}, cause
	}
	focus := findLineOffset(after, focusLine)
	hunks := c.listHunks(before, after, focus)
	if len(hunks) == 0 {
		return []model.Edit{NewEdit(part, "", "(changed, and cannot be shown)")}, cause
	}

	var edits []model.Edit
	for _, item := range hunks[:min(len(hunks), maxHunksInFile)] {
		start, end := item.headStart, item.headStart+len(item.New)
		if focus > start && focus < end && strings.Count(after[start:focus], "\n") >= maxHunkLines-1 {
			start = focus
		}
		edits = append(edits, model.Edit{
			Part: FormatLabel(part),
			Old:  formatFirstLines(c.maskRange(before, item.Start, item.End)),
			New:  formatFirstLines(c.maskRange(after, start, end)),
		})
	}
	if omitted := len(hunks) - maxHunksInFile; omitted > 0 {
		edits = append(edits, NewEdit(part, "", "(and "+display.FormatCount(omitted, "more place")+")"))
	}
	if focusLine == 0 {
		offset := min(hunks[0].headStart, max(len(after)-1, 0))
		cause.Location = locateLine(current, 1+strings.Count(after[:offset], "\n"))
	}
	return edits, cause
}

// listHunks returns the hunks by descending relevance. focus is an offset in after, or -1.
func (c *Comparer) listHunks(before, after string, focus int) []hunk {
	var hunks []hunk
	shift := 0 // from an offset in before to the same position in after
	for _, edit := range c.diffTexts(before, after) {
		item := hunk{Edit: edit, headStart: edit.Start + shift}
		shift += len(edit.New) - (edit.End - edit.Start)
		switch {
		case focus >= item.headStart && focus < item.headStart+len(edit.New):
			item.relevance = 2
		case hasCode(edit.New) || hasCode(before[edit.Start:edit.End]):
			item.relevance = 1
		}
		hunks = append(hunks, item)
	}
	slices.SortStableFunc(hunks, func(a, b hunk) int { return b.relevance - a.relevance })
	return hunks
}

func hasCode(text string) bool { return slices.ContainsFunc(strings.Split(text, "\n"), isCodeLine) }

// isCodeLine is false for a line that is blank or looks like a comment. It only orders what is displayed.
func isCodeLine(line string) bool {
	line = strings.TrimSpace(line)
	return line != "" && line[0] != '#' && line[0] != '*' && !strings.HasPrefix(line, "//") &&
		!strings.HasPrefix(line, "/*")
}

// findLineOffset returns the offset of a line, counted from 1, or -1 if text has no such line.
func findLineOffset(text string, lineNumber int) int {
	offset := 0
	for line := range strings.Lines(text) {
		if lineNumber--; lineNumber == 0 {
			return offset
		}
		offset += len(line)
	}
	return -1
}

func getLine(text string, lineNumber int) string {
	line, _, _ := strings.Cut(text[max(findLineOffset(text, lineNumber), 0):], "\n")
	return strings.TrimSpace(line)
}

// locateLine returns the position in the file of a line of file.Text.
func locateLine(file program.File, lineNumber int) model.Location {
	if file.Part != "" && file.Source != nil {
		text := file.Source.Text
		// A part is found by its name, and the line by its text up to the first character that JSON escapes.
		start := max(strings.Index(text, file.Part[strings.LastIndexByte(file.Part, '.')+1:]), 0)
		line, _, _ := strings.Cut(getLine(file.Text(), lineNumber), `"`)
		start += max(strings.Index(text[start:], line), 0)
		lineNumber = 1 + strings.Count(text[:start], "\n")
	}
	return model.Location{Path: file.Path, Line: lineNumber}
}

// formatFirstLines returns the first few lines that are not empty. Comments are omitted where code would be.
func formatFirstLines(text string) string {
	omitsComments := strings.Count(text, "\n") > maxHunkLines && hasCode(text)
	var lines []string
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		if trimmed == "" || omitsComments && !isCodeLine(line) {
			continue
		}
		if len(lines) == maxHunkLines {
			return strings.Join(append(lines, "…"), "\n")
		}
		lines = append(lines, display.Truncate(display.Sanitize(trimmed), maxEditLength))
	}
	return strings.Join(lines, "\n")
}

// maskRange scans each text once, however many hunks and hooks show a part of it.
func (c *Comparer) maskRange(text string, start, end int) string {
	matches := c.secrets.Get(text, func() []secret.Match { return secret.FindMasked(text) })
	return secret.MaskMatches(text, matches, start, end)
}

// describeOrdinaryEdit gives the size of an edit in which findHazard found nothing. It is "" if a file was not read.
func (c *Comparer) describeOrdinaryEdit(changes []program.FileChange) string {
	addedCount, removedCount := 0, 0
	for _, change := range changes {
		if change.After.Path != "" && change.After.Source == nil {
			return ""
		}
		before := change.Before.Text()
		for _, edit := range c.diffTexts(before, change.After.Text()) {
			addedCount += countLines(edit.New)
			removedCount += countLines(before[edit.Start:edit.End])
		}
	}
	if addedCount+removedCount == 0 {
		return ""
	}
	return fmt.Sprintf("the edit has +%d −%d lines in %s; no new call or command in it is known to be dangerous",
		addedCount, removedCount, display.FormatCount(len(changes), "file"))
}

func countLines(text string) int {
	count := 0
	for range strings.Lines(text) {
		count++
	}
	return count
}
