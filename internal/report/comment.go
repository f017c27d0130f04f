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

// RenderReview renders a review as a pull request's comment or a check's summary.
//
// If the text would exceed Options.MaxBytes, space is allocated first to the next step, then to grants of high risk,
// and then to everything else in the order in which it appears.
func RenderReview(r *review.Review, options Options) string {
	p := newPage(options)
	p.Printf("### %s %s\n", selectIcon(r), FormatHeadline(r))
	if r.Verdict == review.Incomplete {
		p.writeIncomplete(r)
		return p.String()
	}
	nextStep := p.renderApprovals(r) + p.renderNextStep(r)
	r = Abridge(r)
	p.writeWarnings(r.Warnings)
	p.writeWarnings(describeInvalidations(r))

	groups, approved := splitApproved(removeRoutineTools(GroupGrants(r)))
	footer := p.renderFooter(r)
	p.reservedBytes = len(nextStep) + len(footer)
	highRiskBytes := p.countFreeBytes() - otherSectionsBytes
	highRisk := p.renderHighRisk(groups, highRiskBytes)

	p.reservedBytes += len(highRisk)
	var shownErrors []*model.Finding
	if errors := filterBySeverity(r.Findings, model.SeverityError); len(errors) > 0 {
		p.Printf("\n**❌ Errors**\n\n")
		shownErrors = p.writeFindings(errors, len(errors))
	}
	p.reservedBytes -= len(highRisk)
	if removeRepeatedReasons(slices.Concat(groups, approved), shownErrors) {
		highRisk = p.renderHighRisk(groups, highRiskBytes)
	}
	p.Printf("%s", highRisk)
	p.writeToolsetDiffs(ListToolsetDiffs(r))
	p.writeLowerRisks(groups)
	if reached := RenderInline(describeAffectedAgents(r)); reached != "" && len(reached) < p.countFreeBytes() {
		p.Printf("\n%s\n", reached)
	}
	p.writeApproved(approved)
	p.writeUnreviewed(r)
	p.reservedBytes -= len(nextStep)
	p.Printf("%s", nextStep)

	p.writeNotes(ListNotes(r), len(groups) > 0)
	p.writeOtherFindings(r)
	p.Printf("%s", footer)
	return p.String()
}

func selectIcon(r *review.Review) string {
	switch {
	case r.Verdict == review.Pass && len(r.Unreviewed) > 0:
		return "ℹ️"
	case r.Verdict == review.Pass:
		return "✅"
	case r.Verdict == review.NeedsApproval:
		return "⚠️"
	}
	return "❌"
}

func (p *Page) writeWarnings(warnings []string) {
	for _, warning := range takeFirst(warnings, 5) {
		p.Printf("\n> [!WARNING]\n> %s\n", RenderInline(display.Truncate(warning, 600)))
	}
}

// describeInvalidations returns a message for each approval that no longer counts.
func describeInvalidations(r *review.Review) []string {
	var messages []string
	for _, invalidation := range r.Invalidated {
		reason := "the commit that was approved can no longer be compared"
		if len(invalidation.Causes) > 0 {
			reason = "this change is now wider than the commit that was approved: " + strings.Join(
				invalidation.Causes,
				"; ",
			)
		}
		messages = append(
			messages,
			"The approval by "+display.Quote(invalidation.By)+" is invalidated, because "+reason+".",
		)
	}
	return xslices.Deduplicate(messages)
}

func (p *Page) writeIncomplete(r *review.Review) {
	p.Printf("\n%s\n\nNothing was reviewed, so the check fails.", RenderInline(display.Truncate(r.Cause, 2000)))
	switch p.Surface {
	case App:
		p.Printf(" To try again, comment `/agentgate rerun` or press **Re-run** on the check.")
	case Action:
		p.Printf(" To try again, re-run the job.")
	}
	p.Printf("\n")
}

// writeUnreviewed names the changed files that agentgate does not review. Files with one reason share a line.
func (p *Page) writeUnreviewed(r *review.Review) {
	lines := describeUnreviewed(r, 10)
	if len(lines) == 0 {
		return
	}
	p.Printf("\n**🔍 Not reviewed**\n\n")
	writeList(p, lines, "line", func(line string) string { return "- " + RenderInline(line) })
}

// describeUnreviewed returns a message for each reason for which files are not reviewed, with up to limit paths.
func describeUnreviewed(r *review.Review, limit int) []string {
	var lines []string
	for _, files := range groupBy(r.Unreviewed, func(file review.Unreviewed) string { return file.Reason }) {
		paths := xslices.Map(files, func(file review.Unreviewed) string { return file.Path })
		lines = append(lines, QuoteList(paths, limit)+": "+files[0].Reason)
	}
	return lines
}

// writeNotes lists what changed without granting anything. A few notes are left open if the review has nothing else to
// show.
func (p *Page) writeNotes(notes []Note, besideGrants bool) {
	if len(notes) == 0 {
		return
	}
	write := func() {
		writeList(p, notes, "change", func(note Note) string {
			return "- " + RenderInline(capitalize(note.FormatSubjects(10))+": "+note.Text)
		})
	}
	if besideGrants || len(notes) > 5 {
		p.writeCollapsed("Changes that grant nothing", write)
		return
	}
	p.Printf("\n**Changes that grant nothing**\n\n")
	write()
}

func (p *Page) writeOtherFindings(r *review.Review) {
	p.writeCollapsedFindings("warning", filterBySeverity(r.Findings, model.SeverityWarning))
	p.writeCollapsedFindings("notice", filterBySeverity(r.Findings, model.SeverityNotice))
	p.writeCollapsedFindings("suppressed finding", r.Suppressed)
	if r.ExistingCount > 0 {
		title := display.FormatCount(r.ExistingCount, "finding") + " from before this change, not blocking"
		p.writeCollapsed(title, func() { p.writeFindings(r.Existing, r.ExistingCount) })
	}
}

// renderApprovals returns a paragraph about the latest approvals, or "".
func (p *Page) renderApprovals(r *review.Review) string {
	const latest = 10
	var sentences []string
	for _, approval := range r.Approvals[max(len(r.Approvals)-latest, 0):] {
		grants := display.FormatCount(len(approval.GrantIDs), "new grant")
		when := approval.At.UTC().Format("2 Jan 2006 at 15:04 UTC")
		sentence := fmt.Sprintf("%s approved %s by %s on %s.", display.Quote(approval.By), grants, approval.Via, when)
		if approval.Reason != "" {
			sentence += " Reason: " + display.Quote(approval.Reason) + "."
		}
		sentences = append(sentences, sentence)
	}
	if len(sentences) == 0 {
		return ""
	}
	return "\n" + RenderInline(
		strings.Join(sentences, " "),
	) + " To withdraw an approval, comment `/agentgate revoke`.\n"
}

// renderNextStep returns a paragraph that says how to get the check to pass, or "".
func (p *Page) renderNextStep(r *review.Review) string {
	var sentences []string
	if r.ReportOnly && r.Verdict != review.Pass {
		sentences = append(sentences, "Policy is in report-only mode, so this does not block the merge.")
	}
	if r.Verdict == review.Fail {
		explain := "`agentgate explain RULE`"
		if p.Surface == App {
			explain = "`/agentgate explain RULE`"
		}
		sentences = append(sentences, "Fix the errors and push. "+explain+" says more about each.")
	}
	if len(r.Pending) > 0 {
		sentences = append(sentences, p.renderApprovalInstructions(r))
	}
	if len(sentences) == 0 {
		return ""
	}
	return "\n**Next:** " + joinNonEmpty("\n\n", strings.Join(sentences, " "), RenderInline(suggestIgnore(r))) + "\n"
}

func (p *Page) renderApprovalInstructions(r *review.Review) string {
	start := "If the new grants are intended, " + renderApprovers(r)
	command := joinNonEmpty(" ", "/agentgate approve", p.ApprovalCode)
	switch p.Surface {
	case CommandLine:
		return start + " should accept them before the merge."
	case Action:
		return start + " accepts them by commenting:\n\n```\n" + command + "\n```"
	}
	text := start + " accepts them by commenting `/agentgate approve`."
	if p.ApprovalCode != "" {
		text += "<br><sub>To accept exactly this list, whatever is pushed meanwhile: `" + command + "`</sub>"
	}
	return text
}

// renderApprovers says who must approve, as Markdown.
func renderApprovers(r *review.Review) string {
	if len(r.Approvers) == 0 {
		return "someone with write access, other than the author,"
	}
	const limit = 4
	var groups []string
	for _, members := range takeFirst(r.Approvers, limit) {
		names := xslices.Map(takeFirst(members, limit), display.Quote)
		if len(members) > limit {
			names = append(names, fmt.Sprintf("%d more", len(members)-limit))
		}
		groups = append(groups, display.JoinOr(names))
	}
	return RenderInline(strings.Join(groups, ", and also "))
}

func (p *Page) renderFooter(r *review.Review) string {
	parts := []string{"agentgate"}
	if p.Commit != "" {
		parts = append(parts, fmt.Sprintf("commit %.7s", p.Commit))
	}
	parts = append(parts, RenderInline(FormatBasis(r)))
	if r.FixedCount > 0 {
		parts = append(parts, "fixes "+display.FormatCount(r.FixedCount, "finding"))
	}
	if p.Details != "" {
		parts = append(parts, "[full review]("+p.Details+")")
	}
	return "\n<sub>" + strings.Join(parts, " · ") + "</sub>\n"
}
