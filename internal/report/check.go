package report

import (
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/review"
	"agentgate/internal/secret"
)

// maxNoticesByDefault is how many notices are shown without --notices.
const maxNoticesByDefault = 10

// Check is the outcome of checking a tree.
type Check struct {
	Findings     []*model.Finding `json:"findings"`
	Suppressed   []*model.Finding `json:"suppressed"`
	FileCount    int              `json:"filesRead"`
	AgentCount   int              `json:"agents"`
	SkillCount   int              `json:"skills"`
	Skipped      []Skipped        `json:"skipped"`
	IgnoredCount int              `json:"ignoredByPolicy"`
	FixedCount   int              `json:"fixed"`
}

// Skipped is a file or a directory from which nothing loads.
type Skipped struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// FormatCounts returns the number of findings of each severity.
func (c *Check) FormatCounts() string {
	var parts []string
	for _, severity := range []model.Severity{model.SeverityError, model.SeverityWarning, model.SeverityNotice} {
		if count := review.CountFindings(c.Findings, severity); count > 0 {
			parts = append(parts, display.FormatCount(count, string(severity)))
		}
	}
	if len(parts) == 0 {
		parts = []string{"no findings"}
	}
	if len(c.Suppressed) > 0 {
		parts = append(parts, fmt.Sprintf("%d suppressed", len(c.Suppressed)))
	}
	if c.FixedCount > 0 {
		parts = append(parts, fmt.Sprintf("%d fixed", c.FixedCount))
	}
	return strings.Join(parts, ", ")
}

// FormatCoverage returns the numbers of checked and skipped files.
func (c *Check) FormatCoverage() string {
	parts := []string{display.FormatCount(c.AgentCount, "agent")}
	if c.SkillCount > 0 {
		parts = append(parts, display.FormatCount(c.SkillCount, "skill"))
	}
	parts = append(parts, fmt.Sprintf("%d skipped", len(c.Skipped)))
	if c.IgnoredCount > 0 {
		parts = append(parts, fmt.Sprintf("%d left out by policy", c.IgnoredCount))
	}
	return "Read " + display.FormatCount(c.FileCount, "file") + ": " + strings.Join(parts, ", ") + "."
}

// RenderCheck renders a check of a tree.
func RenderCheck(c *Check) string {
	p := newPage(Options{Surface: CommandLine})
	p.Printf("### agentgate: %s\n\n", c.FormatCounts())
	for _, severity := range []model.Severity{model.SeverityError, model.SeverityWarning} {
		findings := filterBySeverity(c.Findings, severity)
		p.writeFindings(findings, len(findings))
	}
	p.writeCollapsedFindings("notice", filterBySeverity(c.Findings, model.SeverityNotice))
	p.Printf("\n<sub>%s</sub>\n", c.FormatCoverage())
	return p.String()
}

// WriteCheck writes the findings, then what was read.
func (t Terminal) WriteCheck(c *Check) {
	hideNotices := !t.ShowNotices && review.CountFindings(c.Findings, model.SeverityNotice) > maxNoticesByDefault
	fixable := 0
	hasFinding := map[string]bool{}
	for _, finding := range c.Findings {
		hasFinding[finding.Path] = true
		if finding.Fix != nil {
			fixable++
		}
		if !hideNotices || finding.Severity != model.SeverityNotice {
			t.writeFinding(finding)
		}
	}
	for _, skipped := range c.Skipped {
		if !hasFinding[skipped.Path] {
			t.Printf("%s\n", t.Colorize(Dim, "skipped "+display.Sanitize(skipped.Path)+": "+skipped.Reason))
		}
	}
	t.Printf("%s.", t.Colorize(Bold, capitalize(c.FormatCounts())))
	if hideNotices {
		t.Printf(" --notices shows the notices.")
	}
	if fixable > 0 {
		t.Printf(" --fix can fix %d.", fixable)
	}
	t.Printf("\n%s\n", c.FormatCoverage())
}

// writeFinding writes a finding as compilers do, with its line and a mark under its span.
func (t Terminal) writeFinding(finding *model.Finding) {
	color := selectSeverityStyle(finding.Severity)
	location := t.Colorize(Bold, display.Sanitize(finding.String()))
	severity := t.Colorize(color, string(finding.Severity)+":")
	t.Printf("%s: %s %s %s\n", location, severity, finding.Message, t.Colorize(Dim, "["+finding.Rule+"]"))

	before, marked, after := splitExcerpt(finding)
	if before+marked+after != "" {
		gutter := fmt.Sprintf("%5d ", finding.Line)
		t.Printf("%s%s%s%s\n", t.Colorize(Dim, gutter+"| "), before, t.Colorize(color, marked), after)
		emptyGutter := t.Colorize(Dim, strings.Repeat(" ", len(gutter))+"| ")
		carets := t.Colorize(color, strings.Repeat("^", max(measureWidth(marked), 1)))
		t.Printf("%s%s%s\n", emptyGutter, strings.Repeat(" ", measureWidth(before)), carets)
	}
	t.Printf("\n")
}

// splitExcerpt splits the finding's line around its span. The parts are cut to fit, and credentials are masked.
func splitExcerpt(finding *model.Finding) (before, marked, after string) {
	span := finding.Span
	if span.IsZero() || span.Location().Line != finding.Line {
		return "", "", ""
	}
	const margin = 1024 // bytes; it bounds the work on a huge line
	line := span.File.LineAt(span.Start)
	line.Start = max(line.Start, span.Start-margin)
	line.End = min(line.End, span.Start+margin)

	text := []byte(line.Text())
	start := min(span.Start-line.Start, len(text))
	end := max(min(span.End-line.Start, len(text)), start)
	secrets := secret.FindMaskedNear(span.File.Text, line.Start, line.End)
	if finding.Rule == "secret" {
		secrets = append(secrets, secret.Match{Start: start, End: end})
	}
	for _, match := range secrets {
		copy(text[match.Start:], strings.Repeat("*", match.End-match.Start))
	}

	show := func(part []byte) string { return display.Sanitize(strings.ReplaceAll(string(part), "\t", " ")) }
	lead := []rune(show(text[:start]))
	if len(lead) > 60 {
		lead = slices.Concat([]rune("…"), lead[len(lead)-40:])
	}
	marked = display.Truncate(show(text[start:end]), 80)
	after = display.Truncate(show(text[end:]), max(100-len(lead)-len(marked), 10))
	return string(lead), marked, after
}
