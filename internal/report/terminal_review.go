package report

import (
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/review"
	"agentgate/internal/xslices"
)

// WriteReview writes every grant, the other changes, the new findings and the verdict.
func (t Terminal) WriteReview(r *review.Review) {
	groups := removeRoutineTools(GroupGrants(r))
	highRisk := filterByRisk(groups, model.RiskHigh)
	for _, group := range highRisk {
		t.writeGroup(group)
	}
	t.writeToolsetDiffs(ListToolsetDiffs(r))
	for _, group := range groups[len(highRisk):] {
		t.writeGroup(group)
	}
	if reached := describeAffectedAgents(r); reached != "" {
		t.Printf("%s\n\n", reached)
	}
	t.writeNotes(ListNotes(r))
	for _, line := range describeUnreviewed(r, unlimited) {
		t.Printf("%s %s\n\n", t.Colorize(Yellow, "not reviewed:"), line)
	}
	for _, finding := range r.Findings {
		t.writeFinding(finding)
	}
	for _, warning := range slices.Concat(r.SummaryNotes, r.Warnings) {
		t.Printf("%s %s\n", t.Colorize(Yellow, "note:"), warning)
	}
	if suggestion := suggestIgnore(r); suggestion != "" {
		t.Printf("%s %s\n", t.Colorize(Blue, "hint:"), suggestion)
	}
	t.Printf("%s %s\n", t.Colorize(selectVerdictStyle(r.Verdict), string(r.Verdict)+":"), trimHeadline(r))
	facts := []string{
		display.FormatCount(r.AgentCount, "agent"),
		display.FormatCount(r.ExistingCount, "finding") + " from before",
		display.FormatCount(len(r.Suppressed), "suppressed finding"),
		stripBackticks(FormatBasis(r)),
	}
	t.Printf("%s\n", t.Colorize(Dim, strings.Join(facts, " · ")))
}

// trimHeadline is the headline without the words that would repeat the verdict.
func trimHeadline(r *review.Review) string {
	return strings.TrimPrefix(FormatHeadline(r), needsApproval+": ")
}

func (t Terminal) writeNotes(notes []Note) {
	for _, note := range notes {
		t.Printf(
			"%s: %s\n",
			t.Colorize(Bold, stripBackticks(note.FormatSubjects(unlimited))),
			stripBackticks(note.Text),
		)
	}
	if len(notes) > 0 {
		t.Printf("\n")
	}
}

func (t Terminal) writeGroup(group Group) {
	risk := t.Colorize(selectRiskStyle(group.Risk), strings.ToLower(formatRiskHeading(group.Risk))+":")
	t.Printf("%s\n", joinNonEmpty(" ", risk, t.Colorize(Bold, group.Title), parenthesize(group.status)))
	for _, entry := range group.Entries {
		t.writeEntry(entry)
	}
	t.Printf("\n")
}

func parenthesize(text string) string {
	if text == "" {
		return ""
	}
	return "(" + text + ")"
}

func (t Terminal) writeEntry(entry Entry) {
	const indent = "    "
	start := "  " + stripBackticks(entry.FormatSubjects(unlimited))
	if entry.OnceMerged {
		start += " " + onceMergedNote
	}
	if entry.Text != "" || len(entry.Items) > 0 {
		start = joinNonEmpty(" ", start+":", entry.Text)
	}
	t.Printf("%s\n", WrapList(start, SanitizeAll(entry.Items), indent))
	if details := entry.FormatDetails(); details != "" {
		t.Printf("%s%s\n", indent, details)
	}
	for _, edit := range entry.Edits {
		t.Printf("%s%s\n", indent, strings.Join(FormatEdit(edit), "\n"+indent))
	}
	const shownCauses = 5
	for _, cause := range takeFirst(entry.Causes, shownCauses) {
		t.Printf("%s%s\n", indent, t.Colorize(Dim, describeCause(cause)))
	}
	if more := len(entry.Causes) - shownCauses; more > 0 {
		t.Printf("%s%s\n", indent, t.Colorize(Dim, "and in "+display.FormatCount(more, "more file")))
	}
}

func describeCause(cause model.Cause) string {
	if cause.Deleted {
		return display.Sanitize(cause.Path) + " is deleted"
	}
	return "at " + display.Sanitize(cause.String())
}

// SanitizeAll returns display.Sanitize of each text.
func SanitizeAll(texts []string) []string { return xslices.Map(texts, display.Sanitize) }

func selectRiskStyle(risk model.Risk) Style {
	switch risk {
	case model.RiskHigh:
		return Red
	case model.RiskRoutine:
		return Dim
	}
	return Yellow
}

func selectVerdictStyle(verdict review.Verdict) Style {
	switch verdict {
	case review.Pass:
		return Green
	case review.NeedsApproval:
		return Yellow
	}
	return Red
}
