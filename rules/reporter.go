package rules

import (
	"fmt"
	"iter"
	"slices"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/prose"
)

// MaxFindingsPerFile is the most findings of one check in one file.
const MaxFindingsPerFile = 100

// Reporter collects the findings of the running check.
type Reporter struct {
	// Subject is the default subject of the findings.
	Subject model.Subject
	// IsSingleFile applies MaxFindingsPerFile.
	IsSingleFile bool

	rule      *Rule
	ruleIndex int
	findings  []*model.Finding
}

func (r *Reporter) getReporter() *Reporter { return r }

// Report adds a finding at the rule's default severity. value is the offending value, which identifies the finding
// when its line moves.
func (r *Reporter) Report(span model.Span, value, format string, args ...any) *model.Finding {
	return r.ReportAs(r.rule.Severities[0], span, value, format, args...)
}

// ReportAs is like Report, with another severity.
func (r *Reporter) ReportAs(
	severity model.Severity, span model.Span, value, format string, args ...any,
) *model.Finding {
	finding := &model.Finding{
		Rule:     r.rule.ID,
		Severity: severity,
		Subject:  r.Subject,
		Span:     span,
		Value:    value,
		Message:  fmt.Sprintf(format, args...),
	}
	r.findings = append(r.findings, finding)
	return finding
}

// FilterKeywords yields the spans of the running rule's keywords. matches is the result of Run.ScanKeywords for file.
func (r *Reporter) FilterKeywords(file *model.File, matches []prose.Hit) iter.Seq[model.Span] {
	return func(yield func(model.Span) bool) {
		for _, match := range matches {
			if match.Group == r.ruleIndex && !yield(file.Span(match.Start, match.End)) {
				return
			}
		}
	}
}

// takeFindings returns the findings since the previous call, with their derived fields set.
func (r *Reporter) takeFindings() []*model.Finding {
	findings := r.findings
	r.findings = nil
	if r.IsSingleFile && len(findings) > MaxFindingsPerFile {
		// The most severe are kept, so that notices cannot displace an error.
		slices.SortStableFunc(findings, func(a, b *model.Finding) int { return b.Severity.Rank() - a.Severity.Rank() })
		findings = findings[:MaxFindingsPerFile]
	}
	for _, finding := range findings {
		finding.Location = finding.Span.Location()
		setSubject(finding, finding.Subject)
	}
	return findings
}

func setSubject(finding *model.Finding, subject model.Subject) {
	const maxNameLength = 256
	finding.Subject = subject
	finding.Name = display.Truncate(display.Sanitize(subject.Name), maxNameLength)
	finding.Agent = ""
	if subject.Kind == model.KindAgent {
		finding.Agent = finding.Name
	}
}

// NewPathSpan returns the span for a finding about a path that has no text.
func NewPathSpan(path string) model.Span { return model.Span{File: &model.File{Path: path}} }
