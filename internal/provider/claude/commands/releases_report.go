package commands

import (
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/report"
	"agentgate/internal/xslices"
)

// releaseComparison is what `compare-releases` prints: how one tree differs under two releases of Claude Code.
type releaseComparison struct {
	From string `json:"from"`
	To   string `json:"to"`
	// StopLoading holds the files that only From loads, and StartLoading those that only To loads.
	StopLoading  []report.Skipped `json:"stopLoading"`
	StartLoading []report.Skipped `json:"startLoading"`
	Changes      []model.Change   `json:"changes"`
}

// describeLoadChanges returns a message for each file that stops or starts loading.
func (c releaseComparison) describeLoadChanges() []string {
	lines := xslices.Map(c.StopLoading, func(file report.Skipped) string {
		return display.Quote(file.Path) + " stops loading: " + file.Reason
	})
	for _, file := range c.StartLoading {
		lines = append(lines, display.Quote(file.Path)+" starts loading. It was skipped because "+file.Reason)
	}
	return lines
}

func (c releaseComparison) formatSummary() string {
	start := "From Claude Code " + c.From + " to " + c.To + ": "
	var gainCount, lossCount int
	for _, change := range c.Changes {
		if len(change.Grants) > 0 {
			gainCount++
		}
		if len(change.Lost) > 0 && change.Status != model.StatusRemoved {
			lossCount++
		}
	}
	var parts []string
	addCount := func(n int, noun, singular, plural string) {
		if n == 1 {
			parts = append(parts, display.FormatCount(n, noun)+" "+singular)
		} else if n > 1 {
			parts = append(parts, display.FormatCount(n, noun)+" "+plural)
		}
	}
	addCount(len(c.StopLoading), "file", "stops loading", "stop loading")
	addCount(len(c.StartLoading), "file", "starts loading", "start loading")
	addCount(gainCount, "subject", "gets new grants", "get new grants")
	addCount(lossCount, "subject", "loses tools", "lose tools")
	if len(parts) == 0 {
		return start + "no grants change."
	}
	return start + display.JoinAnd(parts) + "."
}

// WriteText writes what stops and starts loading, what is gained and lost, and a summary.
func (c releaseComparison) WriteText(t report.Terminal) {
	if lines := c.describeLoadChanges(); len(lines) > 0 {
		t.Printf("%s\n\n", strings.Join(lines, "\n"))
	}
	t.WriteChanges(c.Changes)
	t.Printf("%s\n", c.formatSummary())
}

// RenderMarkdown renders what WriteText writes.
func (c releaseComparison) RenderMarkdown() string {
	p := report.NewUnlimitedPage()
	p.Printf("### %s\n\n", c.formatSummary())
	for _, line := range c.describeLoadChanges() {
		p.Printf("- %s\n", report.RenderInline(line))
	}
	p.WriteChanges(c.Changes)
	return p.String()
}
