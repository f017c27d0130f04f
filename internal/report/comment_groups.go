package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/xslices"
)

// unlimited is a limit that no list reaches.
const unlimited = math.MaxInt

const (
	// otherSectionsBytes is the space that high-risk grants leave for the rest of a comment.
	otherSectionsBytes = 6_000
	// maxExpandedEntries is the maximum number of entries that a section lists individually.
	maxExpandedEntries = 10
)

func filterByRisk(groups []Group, risk model.Risk) []Group {
	return xslices.Filter(groups, func(group Group) bool { return group.Risk == risk })
}

func formatRiskLabel(risk model.Risk) string {
	switch risk {
	case model.RiskHigh:
		return "🔴 " + formatRiskHeading(risk)
	case model.RiskRoutine:
		return "🟢 " + formatRiskHeading(risk)
	}
	return "🟡 " + formatRiskHeading(risk)
}

func renderSectionHeading(risk model.Risk) string { return "\n**" + formatRiskLabel(risk) + "**\n\n" }

// splitApproved separates the approved groups while others are pending, so that a comment leads with those.
func splitApproved(all []Group) (groups, approved []Group) {
	if !slices.ContainsFunc(all, func(group Group) bool { return group.Pending }) {
		return all, nil
	}
	return slices.DeleteFunc(slices.Clone(all), Group.isApproved), xslices.Filter(all, Group.isApproved)
}

// removeRepeatedReasons removes each reason with which one of findings begins, such as the path of an exposed
// workflow. It modifies the entries of groups, and reports whether it removed a reason.
func removeRepeatedReasons(groups []Group, findings []*model.Finding) bool {
	isModified := false
	for _, group := range groups {
		for i := range group.Entries {
			entry := &group.Entries[i]
			reasonCount := len(entry.Reasons)
			entry.Reasons = xslices.Filter(entry.Reasons, func(reason string) bool {
				return !slices.ContainsFunc(findings, func(finding *model.Finding) bool {
					return strings.HasPrefix(finding.Message, reason+".")
				})
			})
			isModified = isModified || len(entry.Reasons) < reasonCount
		}
	}
	return isModified
}

func (p *Page) writeApproved(groups []Group) {
	if len(groups) > 0 {
		p.writeCollapsed("✅ Already approved", func() { p.Printf("%s", p.renderSection(groups)) })
	}
}

// renderHighRisk returns the section for grants of high risk. It names every one of them, and omits links and details
// to make them fit. If even their names exceed GitHub's limit, it still names every effect, and warns against
// approving.
func (p *Page) renderHighRisk(all []Group, freeBytes int) string {
	groups := filterByRisk(all, model.RiskHigh)
	if len(groups) == 0 {
		return ""
	}
	heading := renderSectionHeading(model.RiskHigh)
	brief := layout{
		Options:      p.Options,
		maxSubjects:  3,
		maxItems:     20,
		maxEntries:   5,
		maxEdits:     3,
		showDetails:  true,
		showExamples: true,
	}
	open, shortened := brief.renderGroups(groups)
	for _, details := range []bool{true, false} {
		if text := heading + open + p.renderDetails(shortened, details); len(text) <= freeBytes {
			return text
		}
	}

	// The same rule in a thousand skills takes little space if the skills are only counted.
	text := heading
	for _, group := range groups {
		text += renderSummaryLine(group, unlimited)
	}
	if len(text) <= freeBytes {
		return text + "\nThere are too many subjects to name here: " + p.formatDetailsHint() + ".\n"
	}

	text = heading + "> [!CAUTION]\n> This change has more grants of high risk than GitHub can show. " +
		"Do not approve it from this text alone: " + p.formatDetailsHint() + ".\n\n"
	return text + renderSummaryLines(groups, freeBytes-len(text))
}

// writeLowerRisks writes the sections for grants of normal risk and for routine ones.
func (p *Page) writeLowerRisks(all []Group) {
	if normal := filterByRisk(all, model.RiskNormal); len(normal) > 0 {
		p.Printf("%s%s", renderSectionHeading(model.RiskNormal), p.renderSection(normal))
	}

	routine := filterByRisk(all, model.RiskRoutine)
	switch {
	case len(routine) == 0:
	case routine[0].Pending || len(routine) == len(all):
		p.Printf("%s%s", renderSectionHeading(model.RiskRoutine), p.renderSection(routine))
	default:
		title := formatRiskLabel(model.RiskRoutine) + ": only reads, and needs no approval"
		p.writeCollapsed(title, func() { p.Printf("%s", p.renderSection(routine)) })
	}
}

// renderSection returns groups in brief and then in full, as far as that fits into half of the free bytes.
func (p *Page) renderSection(groups []Group) string {
	entries := 0
	for _, group := range groups {
		entries += len(group.Entries)
	}
	brief := layout{Options: p.Options, maxSubjects: 2, maxItems: 6, maxEntries: 4, maxEdits: 1, showDetails: true}
	brief.hasToolsetDiff = p.hasToolsetDiff
	if entries <= maxExpandedEntries {
		brief.maxSubjects = 3
		brief.maxEntries = maxExpandedEntries
		brief.maxEdits = 3
	}

	freeBytes := p.countFreeBytes() / 2
	open, shortened := brief.renderGroups(groups)
	for _, details := range []bool{true, false} {
		if text := open + p.renderDetails(shortened, details); len(text) <= freeBytes {
			return text
		}
	}
	if len(open) > freeBytes {
		open = renderSummaryLines(groups, freeBytes)
	}
	return open + "\nThe details do not fit here: " + p.formatDetailsHint() + ".\n"
}

// renderDetails returns a collapsed section for what a brief layout omitted, or "" if there are none.
func (p *Page) renderDetails(groups []Group, details bool) string {
	if len(groups) == 0 {
		return ""
	}
	full := layout{Options: p.Options, maxSubjects: unlimited, maxItems: unlimited, maxEntries: unlimited}
	if details {
		full.maxEdits = unlimited
		full.showDetails = true
		full.showExamples = true
	}
	text, _ := full.renderGroups(groups)
	return formatCollapsedStart("Details") + text + collapsedEnd
}

// renderSummaryLine writes a group on one line, with up to limit items.
func renderSummaryLine(group Group, limit int) string {
	const subjects = 3
	return "- " + joinNonEmpty(
		": ",
		renderGroupTitle(group, group.FormatSubjects(subjects)),
		RenderInline(group.formatGrants(limit)),
	) + "\n"
}

// renderSummaryLines writes each group on one line, and divides freeBytes between them.
func renderSummaryLines(groups []Group, freeBytes int) string {
	var text strings.Builder
	for i, group := range groups {
		share := (freeBytes - text.Len()) / (len(groups) - i)
		line := fmt.Sprintf("- **%s** (%s)\n", group.Title, display.FormatCount(len(group.ListSubjects()), "subject"))
		for limit := 1024; limit > 0; limit /= 2 {
			if longer := renderSummaryLine(group, limit); len(longer) <= share {
				line = longer
				break
			}
		}
		if text.Len()+len(line) <= freeBytes {
			text.WriteString(line)
		}
	}
	return text.String()
}
