package report

import (
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/review"
	"agentgate/internal/xslices"
)

const (
	toolsetHeading = "Effective tools"
	// maxExpandedToolsetLines is the number of lines above which a comment collapses the toolset diff.
	maxExpandedToolsetLines = 30
	// maxToolsetItems is the number of subjects, and of tools, that a comment names in one list of the toolset diff.
	maxToolsetItems = 50
	// maxToolsetNameLength is the number of characters at which a name is truncated.
	maxToolsetNameLength = 200
)

// DiffMark starts a line of a toolset diff, as in a unified diff.
type DiffMark string

// The marks.
const (
	MarkHeading   DiffMark = "@@"
	MarkGained    DiffMark = "+"
	MarkLost      DiffMark = "-"
	MarkUnchanged DiffMark = " "
)

// DiffLine is one line of a toolset diff. Text is plain and printable, not a message.
type DiffLine struct {
	Mark DiffMark
	Text string
}

func (l DiffLine) String() string {
	if l.Mark == MarkHeading {
		return "@@ " + l.Text + " @@"
	}
	return string(l.Mark) + " " + l.Text
}

// ToolsetDiff is how the effective tools of one subject change, or those of several that change identically.
type ToolsetDiff struct {
	subjects []Name
	change   *model.Change
}

// ListToolsetDiffs returns a diff for the subjects whose tools change. A removed subject has a note instead.
func ListToolsetDiffs(r *review.Review) []ToolsetDiff {
	var changes []*model.Change
	for i := range r.Changes {
		if change := &r.Changes[i]; change.ChangesTools() && change.Status != model.StatusRemoved {
			changes = append(changes, change)
		}
	}
	computeKey := func(change *model.Change) string {
		return fmt.Sprintf("%q %q %+v", change.Gained, change.Lost, change.Toolset)
	}
	return xslices.Map(groupBy(changes, computeKey), func(members []*model.Change) ToolsetDiff {
		return ToolsetDiff{subjects: xslices.Map(members, newChangeName), change: members[0]}
	})
}

// ListLines returns the whole diff.
func (d ToolsetDiff) ListLines() []DiffLine { return d.formatLines(unlimited) }

// formatLines is the layout that all outputs share. It only counts the subjects and tools past limit.
func (d ToolsetDiff) formatLines(limit int) []DiffLine {
	names := strings.Split(stripBackticks(formatNames(d.subjects, limit)), ", ")
	lines := wrapDiffItems(MarkHeading, "", names, unlimited)
	var modes model.ToolsetChange
	if d.change.Toolset != nil {
		modes = *d.change.Toolset
	}
	lines = slices.Concat(
		lines,
		formatToolLines(MarkGained, d.change.Gained, modes.Foreground.Gained, modes.Background.Gained, limit),
		formatToolLines(MarkLost, d.change.Lost, modes.Foreground.Lost, modes.Background.Lost, limit),
	)
	if modes.UnchangedCount > 0 {
		lines = append(lines, DiffLine{Mark: MarkUnchanged, Text: fmt.Sprintf("%d unchanged", modes.UnchangedCount)})
	}
	return lines
}

// formatToolLines lists tools, and separately those that are in only one of foreground and background.
func formatToolLines(mark DiffMark, tools, foreground, background []string, limit int) []DiffLine {
	const foregroundLabel, backgroundLabel = "in the foreground: ", "in the background: "
	labels := map[string]string{}
	for _, tool := range foreground {
		labels[tool] = foregroundLabel
	}
	for _, tool := range background {
		if labels[tool] == foregroundLabel {
			delete(labels, tool)
		} else {
			labels[tool] = backgroundLabel
		}
	}
	var lines []DiffLine
	for _, label := range []string{"", foregroundLabel, backgroundLabel} {
		selected := xslices.Filter(tools, func(tool string) bool { return labels[tool] == label })
		lines = append(lines, wrapDiffItems(mark, label, SanitizeAll(SortTools(selected)), limit)...)
	}
	return lines
}

// wrapDiffItems joins up to limit printable items into lines. label starts the first, and indents the others.
func wrapDiffItems(mark DiffMark, label string, items []string, limit int) []DiffLine {
	shown := xslices.Map(
		takeFirst(items, limit),
		func(item string) string { return display.Truncate(item, maxToolsetNameLength) },
	)
	if more := len(items) - len(shown); more > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", more))
	}
	var lines []DiffLine
	for _, item := range shown {
		if last := len(lines) - 1; last >= 0 && len(lines[last].Text+", "+item) <= editWidth {
			lines[last].Text += ", " + item
		} else {
			lines = append(lines, DiffLine{Mark: mark, Text: label + item})
			label = strings.Repeat(" ", len(label))
		}
	}
	return lines
}

// removeRoutineTools omits the groups about which the toolset diff says everything.
func removeRoutineTools(groups []Group) []Group {
	return xslices.Filter(groups, func(group Group) bool {
		return group.topic.kind != model.GrantTool || group.Risk != model.RiskRoutine || group.Pending ||
			group.isApproved()
	})
}

// writeToolsetDiffs uses up to a third of the free bytes. No line can close the code block, because each has a mark.
func (p *Page) writeToolsetDiffs(diffs []ToolsetDiff) {
	if len(diffs) == 0 {
		return
	}
	var block strings.Builder
	shownCount := 0
	for _, diff := range diffs {
		var text strings.Builder
		for _, line := range diff.formatLines(maxToolsetItems) {
			line.Text = breakMentions(line.Text)
			text.WriteString(line.String() + "\n")
		}
		if block.Len()+text.Len() > p.countFreeBytes()/3 {
			break
		}
		block.WriteString(text.String())
		shownCount++
	}
	p.hasToolsetDiff = shownCount == len(diffs)
	writeBody := func() {
		if shownCount > 0 {
			p.Printf("```diff\n%s```\n", block.String())
		}
		p.writeOmittedCount(len(diffs)-shownCount, "toolset")
	}
	if strings.Count(block.String(), "\n") <= maxExpandedToolsetLines {
		p.Printf("\n**%s**\n\n", toolsetHeading)
		writeBody()
		return
	}
	subjects := xslices.FlatMap(diffs, func(diff ToolsetDiff) []Name { return diff.subjects })
	p.writeCollapsed("<b>"+toolsetHeading+"</b> of "+countSubjects(subjects), writeBody)
}

func (t Terminal) writeToolsetDiffs(diffs []ToolsetDiff) {
	if len(diffs) == 0 {
		return
	}
	styles := map[DiffMark]Style{MarkHeading: Bold, MarkGained: Green, MarkLost: Red, MarkUnchanged: Dim}
	t.Printf("%s\n", t.Colorize(Blue, strings.ToLower(toolsetHeading)+":"))
	for _, diff := range diffs {
		for _, line := range diff.ListLines() {
			t.Printf("  %s\n", t.Colorize(styles[line.Mark], line.String()))
		}
	}
	t.Printf("\n")
}
