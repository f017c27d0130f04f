package report

import (
	"cmp"

	"agentgate/internal/display"
	"agentgate/internal/model"
)

// Answers is what `can` prints: what happens when one subject makes some calls.
type Answers struct {
	As      model.Subject `json:"as"`
	Answers []Answer      `json:"answers"`
}

// Answer is what happens to one call, and the line that is responsible. Path is empty if no line is.
type Answer struct {
	Call     string         `json:"call"`
	Decision model.Decision `json:"decision"`
	Certain  bool           `json:"certain"`
	Reason   string         `json:"reason"`
	Path     string         `json:"path"`
	Line     int            `json:"line"`
	// The remaining fields are set only for a call that runs because of auto mode.
	ByClassifier   bool           `json:"byClassifier,omitzero"`
	ManualDecision model.Decision `json:"manualDecision,omitempty"`
	StoppingRule   string         `json:"stoppingRule,omitempty"`
}

// NewAnswers pairs each call with its answer.
func NewAnswers(as model.Subject, calls []model.Call, answers []model.Answer) Answers {
	result := Answers{As: as, Answers: make([]Answer, len(calls))}
	for i, answer := range answers {
		location := answer.Span.Location()
		result.Answers[i] = Answer{
			Call:     calls[i].String(),
			Decision: answer.Decision,
			Certain:  answer.Certain,
			Reason:   answer.Reason,
			Path:     location.Path,
			Line:     location.Line,

			ByClassifier:   answer.ByClassifier,
			ManualDecision: answer.ManualDecision,
			StoppingRule:   answer.StoppingRule,
		}
	}
	return result
}

// formatDecision returns the decision, and marks it if it is uncertain.
func (a Answer) formatDecision() string {
	if a.Certain {
		return string(a.Decision)
	}
	return string(a.Decision) + " (uncertain)"
}

// WriteText writes each call with its decision, reason and line.
func (a Answers) WriteText(t Terminal) {
	for _, answer := range a.Answers {
		color := Red
		switch answer.Decision {
		case model.DecisionAllow:
			color = Green
		case model.DecisionAsk:
			color = Yellow
		}
		t.Printf(
			"%s %s\n",
			t.Colorize(color, answer.formatDecision()+":"),
			t.Colorize(Bold, display.Sanitize(answer.Call)),
		)
		location := parenthesize(SanitizeLine(answer.Path, answer.Line))
		t.Printf("  %s\n", joinNonEmpty(" ", answer.Reason, t.Colorize(Dim, location)))
	}
}

// RenderMarkdown renders the answers as a table.
func (a Answers) RenderMarkdown() string {
	p := NewUnlimitedPage()
	p.Printf("As the %s:\n", RenderInline(Name{Subject: a.As}.String()))
	p.WriteTableHeader("Call", "Decision", "Why", "Where")
	for _, answer := range a.Answers {
		location := quoteLine(answer.Path, answer.Line)
		p.Printf("%s\n", RenderTableRow(display.Quote(answer.Call), answer.formatDecision(), answer.Reason, location))
	}
	return p.String()
}

// RenderAnswerComparison renders the answers to the same calls at the base and at the head of a pull request. Pass the
// zero Answers for a side on which the subject does not exist.
func RenderAnswerComparison(before, after Answers) string {
	p := newPage(Options{})
	p.Printf("As the %s:\n", RenderInline(Name{Subject: cmp.Or(after.As, before.As)}.String()))
	p.WriteTableHeader("Call", "Before this pull request", "After it")
	var rows []string
	for i := range max(len(before.Answers), len(after.Answers)) {
		call := cmp.Or(after.getAnswer(i).Call, before.getAnswer(i).Call)
		rows = append(
			rows,
			RenderTableRow(
				display.Quote(call),
			)+" "+before.getAnswer(i).
				renderCell()+
				" | "+after.getAnswer(i).
				renderCell()+
				" |",
		)
	}
	writeList(p, rows, "call", func(row string) string { return row })
	return p.String()
}

func (a Answers) getAnswer(i int) Answer {
	if i < len(a.Answers) {
		return a.Answers[i]
	}
	return Answer{}
}

func (a Answer) renderCell() string {
	if a.Decision == "" {
		return "It does not exist."
	}
	reason := joinNonEmpty(" ", a.Reason, parenthesize(quoteLine(a.Path, a.Line)))
	return "**" + a.formatDecision() + "**: " + renderCell(reason)
}
