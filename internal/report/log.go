package report

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"io"
	"strings"
	"time"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/review"
	"agentgate/internal/xslices"
)

// namesInLog is how many subjects, tools or rules one line of a log names.
const namesInLog = 4

// Log is what `log` prints: reviews of past commits, the newest first. It keeps only a few lines for each, because a
// review refers to the text of its files.
type Log struct {
	Totals LogTotals
	// Warnings holds messages about the log as a whole.
	Warnings []string
	// JSONOutput, if set, receives each listed commit at once instead. FinishJSON then completes the document.
	JSONOutput io.Writer

	commits     []summarizedCommit
	listedCount int
}

type summarizedCommit struct {
	Commit
	verdict review.Verdict
	lines   []string
}

// Commit is a commit's metadata.
type Commit struct {
	ID      string    `json:"commit"`
	Author  string    `json:"author"`
	Date    time.Time `json:"date"`
	Subject string    `json:"subject"`
}

// loggedCommit is the JSON form of a commit with the result of its review.
type loggedCommit struct {
	Commit
	Verdict    review.Verdict      `json:"verdict"`
	Headline   string              `json:"headline"`
	Cause      string              `json:"cause,omitempty"` // why the review is incomplete
	Changes    []model.Change      `json:"changes"`
	Pending    []string            `json:"pending"`
	Findings   []*model.Finding    `json:"findings"`
	Unreviewed []review.Unreviewed `json:"unreviewed"`
}

// LogTotals counts all the commits that were read, also those that are not listed.
type LogTotals struct {
	Commits       int `json:"commits"`
	ChangedGrants int `json:"changedPowers"`
	HighRisk      int `json:"highRisk"`
	Pass          int `json:"pass"`
	NeedsApproval int `json:"needsApproval"`
	Fail          int `json:"fail"`
	Incomplete    int `json:"incomplete"`
}

// AddUnaffected counts a commit that modifies no agent configuration or policy file.
func (l *Log) AddUnaffected() {
	l.Totals.Commits++
	l.Totals.Pass++
}

// AddCommit counts a reviewed commit. It lists the commit if it changed grants or did not pass, or if listAnyway is
// set.
func (l *Log) AddCommit(commit Commit, r *review.Review, alwaysList bool) error {
	l.Totals.Commits++
	switch r.Verdict {
	case review.Pass:
		l.Totals.Pass++
	case review.NeedsApproval:
		l.Totals.NeedsApproval++
	case review.Fail:
		l.Totals.Fail++
	default:
		l.Totals.Incomplete++
	}
	var changedGrants, highRisk bool
	for _, change := range r.Changes {
		changedGrants = changedGrants || change.Widens || len(change.Gained)+len(change.Lost) > 0
		highRisk = highRisk || change.Risk() == model.RiskHigh
	}
	if changedGrants {
		l.Totals.ChangedGrants++
	}
	if highRisk {
		l.Totals.HighRisk++
	}
	if !alwaysList && !changedGrants && r.Verdict == review.Pass && len(r.Unreviewed) == 0 {
		return nil
	}
	commit.Author = display.Sanitize(commit.Author)
	commit.Subject = display.Sanitize(commit.Subject)
	if l.JSONOutput == nil {
		l.commits = append(l.commits, summarizedCommit{Commit: commit, verdict: r.Verdict, lines: summarizeReview(r)})
		return nil
	}
	separator := ","
	if l.listedCount++; l.listedCount == 1 {
		separator = jsonLogStart
	}
	return l.writeJSON(separator+"\n    ", "    ", loggedCommit{
		Commit:     commit,
		Verdict:    r.Verdict,
		Headline:   FormatHeadline(r),
		Cause:      r.Cause,
		Changes:    r.Changes,
		Pending:    r.Pending,
		Findings:   r.Findings,
		Unreviewed: r.Unreviewed,
	})
}

const jsonLogStart = "{\n  \"commits\": ["

// FinishJSON writes the rest of the JSON document.
func (l *Log) FinishJSON() error {
	listEnd := "\n  ]"
	if l.listedCount == 0 {
		listEnd = jsonLogStart + "]"
	}
	totalsErr := l.writeJSON(listEnd+",\n  \"totals\": ", "  ", l.Totals)
	warningsErr := l.writeJSON(",\n  \"warnings\": ", "  ", l.Warnings)
	_, err := io.WriteString(l.JSONOutput, "\n}\n")
	return cmp.Or(totalsErr, warningsErr, err)
}

// writeJSON writes prefix and then value, whose further lines start with indent.
func (l *Log) writeJSON(prefix, indent string, value any) error {
	data, err := display.MarshalJSON(value, jsontext.WithIndentPrefix(indent), jsontext.WithIndent("  "))
	if err == nil {
		_, err = fmt.Fprintf(l.JSONOutput, "%s%s", prefix, data)
	}
	return err
}

// formatSummary returns the totals as a message.
func (l *Log) formatSummary() string {
	totals := l.Totals
	text := fmt.Sprintf("%s: %d changed grants, %d with high risk. ",
		display.FormatCount(totals.Commits, "commit"), totals.ChangedGrants, totals.HighRisk)
	text += fmt.Sprintf("%d would pass, %d would need approval and %d would fail.",
		totals.Pass, totals.NeedsApproval, totals.Fail)
	if totals.Incomplete > 0 {
		text += fmt.Sprintf(" %d could not be reviewed.", totals.Incomplete)
	}
	return text
}

// summarizeReview returns a few messages about a commit's review.
func summarizeReview(r *review.Review) []string {
	var lines []string
	if r.Cause != "" {
		lines = append(lines, r.Cause)
	}
	errors := filterBySeverity(r.Findings, model.SeverityError)
	for _, finding := range takeFirst(errors, namesInLog) {
		lines = append(lines, "error in "+display.Quote(finding.Path)+": "+finding.Message)
	}
	if len(errors) > namesInLog {
		lines = append(lines, "and "+display.FormatCount(len(errors)-namesInLog, "more error"))
	}
	groups := GroupGrants(r)
	for _, group := range groups {
		lines = append(lines, strings.ToLower(formatRiskHeading(group.Risk))+": "+group.FormatLine(namesInLog))
	}
	if len(groups) == 0 {
		for _, note := range takeFirst(buildNotes(r.Changes), namesInLog) {
			lines = append(lines, note.FormatSubjects(namesInLog)+": "+note.Text)
		}
	}
	for _, line := range describeUnreviewed(r, namesInLog) {
		lines = append(lines, "not reviewed: "+line)
	}
	return lines
}

// WriteText writes each listed commit, then the totals.
func (l *Log) WriteText(t Terminal) {
	for _, commit := range l.commits {
		verdict := t.Colorize(selectVerdictStyle(commit.verdict), string(commit.verdict))
		details := t.Colorize(Dim, commit.Date.Format(time.DateOnly)+" "+commit.Author)
		t.Printf(
			"%.10s %s %s: %s\n",
			commit.ID,
			verdict,
			details,
			t.Colorize(Bold, display.Truncate(commit.Subject, 72)),
		)
		for _, line := range commit.lines {
			t.Printf("  %s\n", line)
		}
		t.Printf("\n")
	}
	for _, warning := range l.Warnings {
		t.Printf("%s %s\n", t.Colorize(Yellow, "note:"), warning)
	}
	t.Printf("%s\n", l.formatSummary())
}

// RenderMarkdown renders the totals, then a table of the listed commits.
func (l *Log) RenderMarkdown() string {
	p := NewUnlimitedPage()
	p.Printf("### agentgate log\n\n%s\n", l.formatSummary())
	p.writeWarnings(l.Warnings)
	if len(l.commits) > 0 {
		p.WriteTableHeader("Commit", "Date", "Author", "Verdict", "What changed")
	}
	for _, commit := range l.commits {
		lines := xslices.Map(commit.lines, func(line string) string { return renderCell(capitalize(line)) })
		title := fmt.Sprintf("%.10s %s", commit.ID, display.Quote(commit.Subject))
		start := RenderTableRow(
			title,
			commit.Date.Format(time.DateOnly),
			display.Quote(commit.Author),
			string(commit.verdict),
		)
		p.Printf("%s %s |\n", start, strings.Join(lines, "<br>"))
	}
	return p.String()
}
