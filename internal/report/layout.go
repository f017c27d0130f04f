package report

import (
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/xslices"
)

// layout writes groups as a Markdown list. Its numbers are limits, past which things are only counted.
type layout struct {
	Options
	maxSubjects  int  // names on one line
	maxItems     int  // tools or rules on one line
	maxEntries   int  // lines for one group
	maxEdits     int  // changed parts of one hook, server or setting
	showDetails  bool // whether entries have links and reasons
	showExamples bool
	// hasToolsetDiff is set if the page names every gained tool elsewhere.
	hasToolsetDiff bool
}

// renderGroups writes the groups, and returns what it omitted from them.
func (l layout) renderGroups(groups []Group) (markdown string, omitted []Group) {
	var text strings.Builder
	for _, group := range groups {
		text.WriteString(l.renderGroup(group))
		if group.Entries = l.listOmitted(group); len(group.Entries) > 0 {
			omitted = append(omitted, group)
		}
	}
	return text.String(), omitted
}

// splitShown returns the entries of group that get a line each, and those that are only summarized or counted.
func (l layout) splitShown(group Group) (shown, lists, counted []Entry) {
	if fitsLimit(group.Entries, l.maxEntries) {
		return group.Entries, nil, nil
	}
	lists, others := group.splitEntries()
	if fitsLimit(others, l.maxEntries) {
		return others, lists, nil
	}
	return others[:l.maxEntries], lists, others[l.maxEntries:]
}

// listOmitted returns the entries of group, and the parts of entries, that renderGroup does not show.
func (l layout) listOmitted(group Group) []Entry {
	shown, lists, counted := l.splitShown(group)
	if l.hasToolsetDiff && group.topic.kind == model.GrantTool {
		return counted
	}
	var omitted []Entry
	for _, entry := range shown {
		shownItems := formatItems(entry.Items, l.maxItems)
		remainder := Entry{
			Subjects: entry.Subjects,
			Items: xslices.Filter(
				entry.Items,
				func(item string) bool { return !strings.Contains(shownItems, QuoteUntruncated(item)) },
			),
			Edits: entry.Edits[min(l.maxEdits, len(entry.Edits)):],
		}
		if len(remainder.Items)+len(remainder.Edits) == 0 && len(entry.Subjects) <= l.maxSubjects {
			continue
		}
		// The group's title identifies the entry only if it has no other.
		if len(group.Entries) > 1 {
			remainder.Text = entry.Text
			if len(remainder.Items) == 0 {
				remainder.Items = entry.Items
			}
		}
		omitted = append(omitted, remainder)
	}
	return slices.Concat(omitted, lists, counted)
}

func renderGroupTitle(group Group, subjects string) string {
	return joinNonEmpty(
		" ",
		"**"+group.Title+"**",
		parenthesize(RenderInline(joinNonEmpty("; ", subjects, group.status))),
	)
}

func (l layout) renderGroup(group Group) string {
	title := renderGroupTitle(group, group.FormatSubjects(l.maxSubjects))
	if len(group.Entries) == 1 {
		return l.renderEntry("", title, group.Entries[0])
	}
	if fitsLimit(group.Entries, l.maxEntries) {
		if len(group.ListSubjects()) > 1 {
			title = renderGroupTitle(group, "") // each entry names its own subjects
		}
		return "- " + title + "\n" + l.renderEntries(group, group.Entries)
	}

	// There are too many entries. Join the lists into one, and show the first of the others.
	shown, lists, counted := l.splitShown(group)
	items := formatItems(group.listItems(lists), l.maxItems)
	if items != "" && len(lists) > 1 {
		items = "between them, " + items
	}
	line := "- " + joinNonEmpty(": ", title, RenderInline(items))
	if reason := describeCommonReason(lists); reason != "" {
		line += "<br>" + RenderInline(reason)
	}
	line += "\n" + l.renderEntries(group, shown)
	if len(counted) > 0 {
		line += fmt.Sprintf("  - And %d more, in the details below.\n", len(counted))
	}
	return line
}

// describeCommonReason gives the reason that most subjects of the entries have, as a message, or "" if they have none.
func describeCommonReason(entries []Entry) string {
	explained := slices.DeleteFunc(slices.Clone(entries), func(entry Entry) bool { return len(entry.Reasons) == 0 })
	var subjects []Name
	reason := ""
	for _, members := range groupBy(explained, func(entry Entry) string { return entry.Reasons[0] }) {
		if names := (Group{Entries: members}).ListSubjects(); len(names) > len(subjects) {
			subjects = names
			reason = members[0].Reasons[0]
		}
	}
	switch len(subjects) {
	case 0:
		return ""
	case 1:
		return "For " + formatNames(subjects, 1) + ": " + reason + "."
	}
	return "For each of " + formatNames(subjects, 1) + ": " + reason + "."
}

func (l layout) renderEntries(group Group, entries []Entry) string {
	severalSubjects := len(group.ListSubjects()) > 1
	var text strings.Builder
	for _, entry := range entries {
		subjects := ""
		if severalSubjects {
			subjects = RenderInline(capitalize(entry.FormatSubjects(l.maxSubjects)))
		}
		text.WriteString(l.renderEntry("  ", subjects, entry))
	}
	return text.String()
}

// renderEntry writes an entry as a list item that starts with the given Markdown.
func (l layout) renderEntry(indent, start string, entry Entry) string {
	grants := entry.FormatGrants(l.maxItems)
	if start == "" {
		grants = capitalize(grants)
	}
	line := indent + "- " + joinNonEmpty(": ", start, RenderInline(grants))
	if !l.showDetails {
		return line + "\n"
	}
	line = joinNonEmpty(" · ", line, l.renderCauses(entry.Causes))
	line = joinNonEmpty("<br>", line, RenderInline(entry.formatReasons()))
	if l.showExamples && entry.Example != "" {
		line += "<br><sub>" + RenderInline(entry.formatExample()) + "</sub>"
	}
	return line + "\n" + l.renderEdits(indent+"  ", entry.Edits)
}

func (l layout) renderCauses(causes []model.Cause) string {
	const maxLinks = 2
	if len(causes) > maxLinks {
		return l.renderCauses(causes[:1]) + " and " + display.FormatCount(len(causes)-1, "more file")
	}
	var links []string
	for _, cause := range causes {
		if cause.Deleted {
			links = append(links, RenderInline(display.Quote(shortenPath(cause.Path)))+" is deleted")
		} else {
			links = append(links, l.renderLink(cause.Location))
		}
	}
	return strings.Join(links, ", ")
}

// renderEdits writes edits as a code block. No line can close the block, because each starts with a mark of ours.
func (l layout) renderEdits(indent string, edits []model.Edit) string {
	if len(edits) == 0 {
		return ""
	}
	lines := []string{"```diff"}
	for i, edit := range takeFirst(edits, l.maxEdits) {
		editLines := FormatEdit(edit)
		if i > 0 && edits[i-1].Part == edit.Part {
			editLines[0] = "# …"
		}
		for _, line := range editLines {
			lines = append(lines, breakMentions(line))
		}
	}
	if len(edits) > l.maxEdits {
		lines = append(lines, "# and "+display.FormatCount(len(edits)-l.maxEdits, "more part"))
	}
	lines = append(lines, "```")
	return indent + strings.Join(lines, "\n"+indent) + "\n"
}
