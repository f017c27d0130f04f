package commands

import (
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/provider/claude/tighten"
	"agentgate/internal/report"
	"agentgate/internal/xslices"
)

// tightenReport is what `tighten` prints.
type tightenReport struct {
	Agents []tighten.Proposal `json:"agents"`
}

// listWithRuns returns the proposals for agents that have run at all.
func (r tightenReport) listWithRuns() []tighten.Proposal {
	return slices.DeleteFunc(slices.Clone(r.Agents), func(p tighten.Proposal) bool { return p.Runs == 0 })
}

// formatSummary says what was found and what to do next, as a message.
func (r tightenReport) formatSummary() string {
	var neverRun []string
	var proposed, written int
	for _, proposal := range r.Agents {
		switch {
		case proposal.Written:
			written++
		case proposal.Outcome == tighten.OutcomeSmaller:
			proposed++
		case proposal.Runs == 0:
			neverRun = append(neverRun, proposal.Name)
		}
	}
	var sentences []string
	if len(neverRun) > 0 {
		sentences = append(
			sentences,
			"Too little evidence for "+report.QuoteList(neverRun, 5)+": no runs on this machine.",
		)
	}
	switch {
	case written > 0:
		sentences = append(sentences, "Changed "+display.FormatCount(written, "file")+".")
	case proposed > 0:
		sentences = append(
			sentences,
			display.FormatCount(proposed, "agent")+" could have fewer tools. `--write` applies that.",
		)
	default:
		sentences = append(sentences, "Nothing to propose.")
	}
	return strings.Join(sentences, " ")
}

// WriteText writes each agent's evidence and proposal.
func (r tightenReport) WriteText(t report.Terminal) {
	for _, proposal := range r.listWithRuns() {
		details := display.FormatCount(proposal.Runs, "run") + " · " + display.Sanitize(proposal.Path)
		t.Printf("%s  %s\n", t.Colorize(report.Bold, display.Sanitize(proposal.Name)), t.Colorize(report.Dim, details))
		rows := [][]string{{"  USED", "RUNS", "CALLS"}}
		for _, use := range proposal.Used {
			rows = append(
				rows,
				[]string{"  " + display.Sanitize(use.Tool), fmt.Sprint(use.Runs), fmt.Sprint(use.Calls)},
			)
		}
		if len(proposal.Used) > 0 {
			t.WriteTable(rows)
		}
		if proposal.Outcome != tighten.OutcomeSmaller {
			t.Printf("  No change: %s.\n\n", proposal.Reason)
			continue
		}
		t.Printf(
			"%s\n",
			report.WrapList("  Never used:", report.SanitizeAll(report.SortTools(proposal.Removes)), "    "),
		)
		t.Printf("  Proposed: %s\n\n", t.Colorize(report.Green, display.Sanitize(proposal.Line)))
	}
	t.Printf("%s\n", r.formatSummary())
}

// RenderMarkdown renders the proposals as a table.
func (r tightenReport) RenderMarkdown() string {
	p := report.NewUnlimitedPage()
	p.Printf("### agentgate tighten\n\n%s\n", report.RenderInline(r.formatSummary()))
	proposals := r.listWithRuns()
	if len(proposals) == 0 {
		return p.String()
	}
	const maxTools = 8
	p.WriteTableHeader("Agent", "Runs", "Used (in how many runs)", "Never used", "Proposal")
	for _, proposal := range proposals {
		uses := xslices.Map(proposal.Used, func(use tighten.ToolUsage) string {
			return fmt.Sprintf("%s (%d)", display.Quote(use.Tool), use.Runs)
		})
		result := proposal.Reason
		if proposal.Outcome == tighten.OutcomeSmaller {
			result = report.QuoteUntruncated(proposal.Line)
		}
		name := display.Quote(proposal.Name)
		unused := report.FormatTools(proposal.Removes, maxTools)
		p.Printf(
			"%s\n",
			report.RenderTableRow(name, fmt.Sprint(proposal.Runs), strings.Join(uses, ", "), unused, result),
		)
	}
	return p.String()
}
