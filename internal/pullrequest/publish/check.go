package publish

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/sourcegraph/conc/pool"

	"agentgate/internal/display"
	"agentgate/internal/github"
	"agentgate/internal/model"
	"agentgate/internal/report"
	"agentgate/internal/review"
)

// CheckName is the name of the App's check.
const CheckName = "agentgate"

// ApproveAction identifies the check's Approve button.
const ApproveAction = "approve"

// The conclusions of a check run that we use. Success and Neutral satisfy a required check.
const (
	Success        = "success"
	Neutral        = "neutral"
	ActionRequired = "action_required"
	Failure        = "failure"
	Cancelled      = "cancelled"
)

const (
	completed            = "completed"
	maxAnnotations       = 1000
	maxAnnotationMessage = 4000
)

// GetConclusion returns a review's conclusion. A review that was not completed fails, in report-only mode too.
func GetConclusion(r *review.Review) string {
	switch {
	case r.Verdict == review.Pass:
		return Success
	case r.Verdict == review.Incomplete:
		return Failure
	case r.ReportOnly:
		return Neutral
	case r.Verdict == review.NeedsApproval:
		return ActionRequired
	}
	return Failure
}

// FormatSharedCommitNote opens a check's summary where it shows the review of another pull request on the same commit.
func FormatSharedCommitNote(number int) string {
	const note = "Several open pull requests share this commit, so the worst verdict stands: that of #%d.\n\n"
	return fmt.Sprintf(note, number)
}

// NewCheckRun returns a finished check run that shows a review. summary is the review as Markdown.
func NewCheckRun(r *review.Review, sha, summary string) github.CheckRun {
	for _, note := range r.SummaryNotes {
		summary += "\n" + report.RenderInline(note) + "\n"
	}
	abridged := report.Abridge(r)
	annotations := report.ListAnnotations(abridged)
	if omitted := len(annotations) - maxAnnotations; omitted > 0 {
		annotations = annotations[:maxAnnotations]
		const note = "\nThe %d most serious lines are annotated, and %d more are not.\n"
		summary += fmt.Sprintf(note, maxAnnotations, omitted)
	}
	output := github.Output{Title: report.FormatHeadline(r), Summary: summary, Text: renderFullText(abridged)}
	for _, a := range annotations {
		output.Annotations = append(output.Annotations, github.Annotation{
			Path:        a.Path,
			StartLine:   a.Line,
			EndLine:     a.Line,
			StartColumn: a.Column,
			EndColumn:   max(a.EndColumn-1, a.Column), // GitHub's range includes its last column
			Level:       getAnnotationLevel(a.Severity),
			Title:       a.Title,
			Message:     display.Truncate(a.Message, maxAnnotationMessage),
		})
	}
	return github.CheckRun{
		Name:       CheckName,
		HeadSHA:    sha,
		Status:     completed,
		Conclusion: GetConclusion(r),
		Output:     output,
	}
}

// renderFullText lists every grant and new finding of a review. The summary leaves some out of a large one, and people
// outside the organisation cannot sign in to the dashboard to see them.
func renderFullText(r *review.Review) string {
	if r.IsEmpty() || r.Verdict == review.Incomplete {
		return ""
	}
	var listing strings.Builder
	report.Terminal{Out: &listing, ShowNotices: true}.WriteReview(r)
	// Indenting makes a code block that no text of the pull request can end.
	const indent = "    "
	var text strings.Builder
	text.WriteString("<details><summary>The whole review, as text</summary>\n\n")
	for line := range strings.Lines(listing.String()) {
		line = indent + display.Sanitize(strings.TrimSuffix(line, "\n")) + "\n"
		if text.Len()+len(line) > report.MaxBytes {
			text.WriteString("\nThe rest does not fit here. Run `agentgate diff` in a clone to see it.\n")
			break
		}
		text.WriteString(line)
	}
	text.WriteString("\n</details>\n")
	return text.String()
}

// NewCancelledCheckRun returns a check run that replaces one that must no longer count.
func NewCancelledCheckRun(sha, title, summary string) github.CheckRun {
	output := github.Output{Title: title, Summary: summary}
	return github.CheckRun{Name: CheckName, HeadSHA: sha, Status: completed, Conclusion: Cancelled, Output: output}
}

// NewApproveButton returns the actions of a run whose grants can be approved.
func NewApproveButton() []github.Action {
	return []github.Action{{Label: "Approve", Description: "Accept these new grants", Identifier: ApproveAction}}
}

func getAnnotationLevel(level model.Severity) string {
	switch level {
	case model.SeverityError:
		return "failure"
	case model.SeverityWarning:
		return "warning"
	}
	return "notice"
}

// PublishCheckRun publishes a check run, which must have an external id that is unique on its commit.
//
// unfinishedID is the external id of an earlier run whose publishing was interrupted, or "". If it is the same as this
// run's, publishing resumes from where it stopped. Otherwise that run is cancelled. beforeFinish is called just
// before the run gets its conclusion.
//
// If GitHub rejects a request as invalid, the run is completed without the remaining annotations.
func (p *Publisher) PublishCheckRun(
	ctx context.Context,
	run github.CheckRun,
	unfinishedID string,
	beforeFinish func(),
) error {
	err := p.sendRun(ctx, run, unfinishedID, beforeFinish)
	if github.GetStatusCode(err) != http.StatusUnprocessableEntity || len(run.Output.Annotations) == 0 {
		return err
	}
	p.Log.Warn("publishing the check run without its annotations", "error", err)
	run.Output.Annotations = nil
	run.Output.Summary += "\nGitHub rejected the annotations of this review, so some or all are missing.\n"
	return p.sendRun(ctx, run, run.ExternalID, beforeFinish)
}

func (p *Publisher) sendRun(ctx context.Context, run github.CheckRun, unfinishedID string, beforeFinish func()) error {
	earlier, err := p.findRun(ctx, run.HeadSHA, unfinishedID)
	if err != nil {
		return err
	}
	if earlier.ID != 0 && earlier.ExternalID == run.ExternalID {
		return p.resumeRun(ctx, run, earlier, beforeFinish)
	}
	if earlier.ID != 0 && earlier.Status != completed {
		output := github.Output{Title: "Superseded", Summary: "A newer review replaces this one."}
		superseded := github.CheckRun{Conclusion: Cancelled, Output: output}
		if err := p.GitHub.UpdateCheckRun(ctx, earlier.ID, superseded); err != nil {
			return err
		}
	}

	annotations := run.Output.Annotations
	if len(annotations) <= github.AnnotationsPerCall {
		beforeFinish()
		_, err := p.GitHub.CreateCheckRun(ctx, run)
		return err
	}
	initial := run
	initial.Status = "in_progress"
	initial.Conclusion = ""
	initial.Actions = nil
	initial.Output.Annotations = annotations[:github.AnnotationsPerCall]
	created, err := p.GitHub.CreateCheckRun(ctx, initial)
	if err != nil {
		return err
	}
	return p.finishRun(ctx, created.ID, run, annotations[github.AnnotationsPerCall:], beforeFinish)
}

// findRun returns our run with that external id, or a zero run.
func (p *Publisher) findRun(ctx context.Context, sha, externalID string) (github.CheckRun, error) {
	if externalID == "" {
		return github.CheckRun{}, nil
	}
	runs, err := p.GitHub.ListCheckRuns(ctx, sha, CheckName)
	if err != nil {
		return github.CheckRun{}, err
	}
	for _, run := range runs {
		if run.ExternalID == externalID {
			return run, nil
		}
	}
	return github.CheckRun{}, nil
}

// resumeRun sends what an unfinished run does not have yet. GitHub would show an annotation twice if it were sent
// twice.
func (p *Publisher) resumeRun(ctx context.Context, run, earlier github.CheckRun, beforeFinish func()) error {
	if earlier.Status == completed {
		return nil
	}
	sent, err := p.GitHub.ListAnnotations(ctx, earlier.ID)
	if err != nil {
		return err
	}
	key := func(a github.Annotation) string { return fmt.Sprint(a.Path, a.StartLine, a.Message) }
	timesSent := map[string]int{}
	for _, a := range sent {
		timesSent[key(a)]++
	}
	var unsent []github.Annotation
	for _, a := range run.Output.Annotations {
		if timesSent[key(a)] > 0 {
			timesSent[key(a)]--
		} else {
			unsent = append(unsent, a)
		}
	}
	return p.finishRun(ctx, earlier.ID, run, unsent, beforeFinish)
}

// finishRun sends the remaining annotations of a run. Its conclusion goes with the last batch.
func (p *Publisher) finishRun(
	ctx context.Context,
	id int64,
	run github.CheckRun,
	annotations []github.Annotation,
	beforeFinish func(),
) error {
	lastBatch := max(len(annotations)-github.AnnotationsPerCall, 0)
	updates := pool.New().WithErrors().WithFirstError()
	for batch := range slices.Chunk(annotations[:lastBatch], github.AnnotationsPerCall) {
		output := github.Output{Title: run.Output.Title, Summary: run.Output.Summary, Annotations: batch}
		updates.Go(func() error { return p.GitHub.UpdateCheckRun(ctx, id, github.CheckRun{Output: output}) })
	}
	if err := updates.Wait(); err != nil {
		return err
	}
	beforeFinish()
	final := github.CheckRun{Status: run.Status, Conclusion: run.Conclusion, Actions: run.Actions, Output: run.Output}
	final.Output.Annotations = annotations[lastBatch:]
	return p.GitHub.UpdateCheckRun(ctx, id, final)
}
