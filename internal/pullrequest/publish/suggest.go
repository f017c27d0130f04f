package publish

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"unicode"

	"agentgate/internal/display"
	"agentgate/internal/github"
	"agentgate/internal/model"
	"agentgate/internal/report"
	"agentgate/internal/secret"
	"agentgate/rules"
)

const (
	maxSuggestions     = 30
	maxSuggestionBytes = 8000
)

// Suggestion is a fix, as a comment on the lines that it replaces.
type Suggestion struct {
	github.LineComment
	ID string // the same for the same finding in a later push
}

// PublishSuggestions posts suggestions as one review, and returns the ids of those that need not be offered again.
func (p *Publisher) PublishSuggestions(
	ctx context.Context,
	number int,
	sha string,
	suggestions []Suggestion,
) ([]string, error) {
	if len(suggestions) == 0 {
		return nil, nil
	}
	posted, err := p.GitHub.ListLineComments(ctx, number)
	if err != nil {
		return nil, p.ignoreRejection(err)
	}
	var ids []string
	var comments []github.LineComment
	for _, s := range suggestions[:min(len(suggestions), maxSuggestions)] {
		ids = append(ids, s.ID)
		marker := "<!-- agentgate:fix " + s.ID + " -->"
		if !hasBotComment(posted, marker) {
			s.Body = marker + "\n" + s.Body
			comments = append(comments, s.LineComment)
		}
	}
	if len(comments) == 0 {
		return ids, nil
	}
	body := fmt.Sprintf("agentgate can fix %s.", display.FormatCount(len(comments), "finding"))
	if err := p.ignoreRejection(p.GitHub.AddReview(ctx, number, sha, body, comments)); err != nil {
		return nil, err
	}
	return ids, nil
}

// BuildSuggestions turns the findings' fixes into comments, one for each line. GitHub takes a comment only on lines
// that the diff shows together, so the others are left out.
func BuildSuggestions(findings []*model.Finding, comparison github.Comparison) []Suggestion {
	patches := map[string]string{}
	for _, file := range comparison.Files {
		patches[file.Name] = file.Patch
	}
	var lines []model.Location
	byLine := map[model.Location][]*model.Finding{}
	for _, f := range findings {
		if f.Fix == nil || patches[f.Path] == "" {
			continue
		}
		line := model.Location{Path: f.Path, Line: f.Line}
		if byLine[line] == nil {
			lines = append(lines, line)
		}
		byLine[line] = append(byLine[line], f)
	}
	var suggestions []Suggestion
	for _, line := range lines {
		s, ok := buildSuggestion(byLine[line])
		if ok && isInOneHunk(patches[line.Path], cmp.Or(s.StartLine, s.Line), s.Line) {
			suggestions = append(suggestions, s)
		}
	}
	return suggestions
}

func buildSuggestion(findings []*model.Finding) (Suggestion, bool) {
	finding := findings[0]
	file := finding.Span.File
	edits, _ := rules.CombineFixes(findings)
	first := file.LineAt(edits[0].Start)
	last := file.LineAt(edits[len(edits)-1].End)
	fixed := rules.ApplyEdits(file.Text, edits)
	bytesAfter := len(file.Text) - last.End
	replacement := strings.ReplaceAll(fixed[first.Start:len(fixed)-bytesAfter], "\r\n", "\n")
	if !canShowVerbatim(replacement) {
		return Suggestion{}, false
	}
	fence := "```"
	for strings.Contains(replacement, fence) {
		fence += "`"
	}
	heading := fmt.Sprintf("**%s**: %s", finding.Rule, report.RenderInline(finding.Message))
	comment := github.LineComment{
		Path: finding.Path,
		Line: last.Location().Line,
		Side: "RIGHT",
		Body: heading + "\n\n" + fence + "suggestion\n" + replacement + "\n" + fence,
	}
	if start := first.Location().Line; start < comment.Line {
		comment.StartLine = start
		comment.StartSide = "RIGHT"
	}
	id := model.Digest(finding.Rule, finding.Scope, finding.Agent, finding.Value)[:16]
	return Suggestion{LineComment: comment, ID: id}, true
}

// canShowVerbatim reports whether a text contains no secret to mask and no invisible character to spell out.
func canShowVerbatim(text string) bool {
	invisible := func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsGraphic(r) }
	return len(text) <= maxSuggestionBytes && secret.Mask(text) == text && !strings.ContainsFunc(text, invisible)
}

// isInOneHunk reports whether one hunk of a unified diff shows all the head's lines from start to end.
func isInOneHunk(patch string, start, end int) bool {
	for line := range strings.Lines(patch) {
		if !strings.HasPrefix(line, "@@ ") {
			continue
		}
		_, headRange, _ := strings.Cut(line, " +")
		from := 0
		count := 1
		_, _ = fmt.Sscanf(headRange, "%d,%d", &from, &count) // the count is left out when it is 1
		if start >= from && end < from+count {
			return true
		}
	}
	return false
}
