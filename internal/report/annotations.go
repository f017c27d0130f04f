package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"agentgate/internal/approval"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/review"
)

// namesInAnnotation is how many subjects, tools or rules one line of an annotation names.
const namesInAnnotation = 12

// Annotation is a message on one line of the head.
type Annotation struct {
	model.Location
	Severity       model.Severity
	Title, Message string
}

// ListAnnotations marks the new findings and the lines that cause grants. The most serious come first, because GitHub
// shows only so many.
func ListAnnotations(r *review.Review) []Annotation {
	var annotations []Annotation
	for _, cause := range listGrantAnnotations(r) {
		if cause.exists {
			annotations = append(annotations, cause.Annotation)
		}
	}
	for _, finding := range r.Findings {
		annotations = append(annotations, Annotation{
			Location: finding.Location,
			Severity: finding.Severity,
			Title:    finding.Rule,
			Message:  finding.Message,
		})
	}
	slices.SortStableFunc(annotations, func(a, b Annotation) int { return b.Severity.Rank() - a.Severity.Rank() })
	return annotations
}

// grantAnnotation is a line with everything that it grants, for any number of subjects.
type grantAnnotation struct {
	Annotation
	exists   bool // false if the file is deleted, or no file is responsible
	risk     model.Risk
	grantIDs []string
}

// locatedGrant is a grant with the line on which it is shown.
type locatedGrant struct {
	change   *model.Change
	grant    model.Grant
	location model.Location
	exists   bool
}

// listGrantAnnotations returns the lines that cause the review's grants, the riskiest first.
func listGrantAnnotations(r *review.Review) []grantAnnotation {
	var located []locatedGrant
	for i := range r.Changes {
		for _, grant := range r.Changes[i].Grants {
			located = append(located, locateGrant(&r.Changes[i], grant))
		}
	}
	state := r.IndexByGrant()
	var lines []grantAnnotation
	for _, onLine := range groupBy(located, func(p locatedGrant) string { return formatLine(p.location.Path, p.location.Line) }) {
		lines = append(lines, newGrantAnnotation(onLine, state))
	}
	slices.SortStableFunc(lines, func(a, b grantAnnotation) int { return b.risk.Rank() - a.risk.Rank() })
	return lines
}

// locateGrant puts a grant on its cause. If that is not a line of the head, it uses the top of the subject's own file.
func locateGrant(change *model.Change, grant model.Grant) locatedGrant {
	located := locatedGrant{change: change, grant: grant, location: grant.Cause.Location, exists: true}
	if grant.Cause.Path != "" && !grant.Cause.Deleted {
		return located
	}
	located.location = model.Location{Path: cmp.Or(change.Path, grant.Cause.Path), Line: 1}
	located.exists = located.location.Path != grant.Cause.Path && change.Status != model.StatusRemoved
	return located
}

func newGrantAnnotation(located []locatedGrant, state approval.State) grantAnnotation {
	line := grantAnnotation{exists: located[0].exists}
	line.Location = located[0].location
	var parts []changeGrants
	for _, ofChange := range groupBy(located, func(p locatedGrant) *model.Change { return p.change }) {
		part := changeGrants{change: ofChange[0].change}
		for _, p := range ofChange {
			part.grants = append(part.grants, p.grant)
			line.grantIDs = append(line.grantIDs, p.grant.ID)
			if p.location != located[0].location {
				line.Location = model.Location{
					Path: p.location.Path,
					Line: p.location.Line,
				} // no one span is responsible
			}
		}
		parts = append(parts, part)
	}

	groups := buildGroups(parts, state)
	line.risk = groups[0].Risk
	line.Severity = model.SeverityNotice
	line.Title = "New grant, " + strings.ToLower(formatRiskHeading(line.risk))
	if slices.ContainsFunc(groups, func(group Group) bool { return group.Pending }) {
		line.Severity = model.SeverityWarning
		line.Title += ": needs approval"
	}
	var sentences []string
	for _, group := range groups {
		sentence := group.FormatLine(namesInAnnotation) + "."
		if len(group.Entries) == 1 {
			sentence = joinNonEmpty(" ", sentence, group.Entries[0].FormatDetails())
		}
		sentences = append(sentences, sentence)
	}
	const maxMessage = 4000 // characters; the runner of GitHub Actions cuts a message at 4,096
	line.Message = display.Truncate(strings.Join(sentences, "\n"), maxMessage)
	return line
}

// These follow the escaping in actions/toolkit (packages/core/src/command.ts). The runner also takes "##[" for a
// command.
var (
	commandDataEscaper     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", "##[", "# #[")
	commandPropertyEscaper = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// WriteAnnotationCommands writes annotations as GitHub Actions reads them from a step's output. Each message repeats
// its location, because a step keeps only ten annotations of a severity and the log shows nothing but the message.
func WriteAnnotationCommands(w io.Writer, annotations []Annotation) {
	for _, a := range annotations {
		path := display.Sanitize(a.Path)
		properties := fmt.Sprintf("file=%s,line=%d", commandPropertyEscaper.Replace(path), a.Line)
		if a.Column > 0 {
			properties += fmt.Sprintf(",col=%d,endColumn=%d", a.Column, a.EndColumn)
		}
		properties += ",title=" + commandPropertyEscaper.Replace(a.Title)
		message := fmt.Sprintf("%s:%d: %s [%s]", path, a.Line, a.Message, a.Title)
		_, _ = fmt.Fprintf(w, "::%s %s::%s\n", a.Severity, properties, commandDataEscaper.Replace(message))
	}
}

// WriteReviewCommands writes a review's annotations for GitHub Actions, and then the messages that have no line in the
// head.
func WriteReviewCommands(w io.Writer, r *review.Review) {
	WriteAnnotationCommands(w, ListAnnotations(r))
	write := func(severity model.Severity, title, message string) {
		title = commandPropertyEscaper.Replace(title)
		_, _ = fmt.Fprintf(w, "::%s title=%s::%s\n", severity, title, commandDataEscaper.Replace(message))
	}
	for _, cause := range listGrantAnnotations(r) {
		if !cause.exists {
			write(cause.Severity, cause.Title, cause.Message)
		}
	}
	for _, line := range describeUnreviewed(r, namesInAnnotation) {
		write(model.SeverityNotice, "Not reviewed", line)
	}
}
