package dashboard

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"agentgate/internal/app/store"
)

// The chart is laid out in pixels from top to bottom, and in shares of its width from left to right.
const (
	chartWeeks    = 12
	chartBaseline = 166
	chartHeight   = 158
	chartMargin   = 0.06 // for the labels of the grid lines
	weekWidth     = (1 - chartMargin) / chartWeeks
	columnWidth   = 0.64 * weekWidth
)

// chart shows the grants of each week as a stacked column.
type chart struct {
	Total            int
	Skipped          int
	SkippedURL       string
	HasBeforeInstall bool
	Lines            []gridLine
	Columns          []column
}

type gridLine struct{ Y, Value int }

type column struct {
	X, Width, Middle string
	Label            string
	MinorLabel       bool // it is left out on a narrow screen
	Title            string
	Total            int
	URL              string
	Parts            []columnPart
}

type columnPart struct {
	CSSClass  string
	Y, Height float64
}

func formatPercent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

func (r *request) populateChart(o *overview) error {
	today := time.Now().UTC().Truncate(24 * time.Hour)
	daysSinceMonday := (int(today.Weekday()) + 6) % 7
	start := today.AddDate(0, 0, -daysSinceMonday-7*(chartWeeks-1))
	weeks, err := r.view.ListWeeks(r.ctx, start, chartWeeks)
	if err != nil {
		return err
	}
	o.Chart = newChart(weeks)
	return nil
}

func newChart(weeks []store.Week) chart {
	c := chart{SkippedURL: "/grants?state=skipped&unapproved=1&from=" + weeks[0].Start.Format(time.DateOnly)}
	top := 2
	for _, week := range weeks {
		top = max(top, week.Total()+week.Total()%2) // even, so that the middle line has a whole number
		c.Total += week.Total()
		c.Skipped += week.Skipped
		c.HasBeforeInstall = c.HasBeforeInstall || week.BeforeInstall > 0
	}
	c.Lines = []gridLine{
		{chartBaseline, 0},
		{chartBaseline - chartHeight/2, top / 2},
		{chartBaseline - chartHeight, top},
	}
	for i, week := range weeks {
		c.Columns = append(c.Columns, newColumn(i, week, top))
	}
	return c
}

func newColumn(index int, week store.Week, top int) column {
	middle := chartMargin + weekWidth*(float64(index)+0.5)
	filters := url.Values{
		"widening": {"1"},
		"state":    {strings.Join(store.ListWeekStates(), ",")},
		"from":     {week.Start.Format(time.DateOnly)},
		"to":       {week.Start.AddDate(0, 0, 6).Format(time.DateOnly)},
	}
	c := column{
		X:          formatPercent(middle - columnWidth/2),
		Width:      formatPercent(columnWidth),
		Middle:     formatPercent(middle),
		Label:      week.Start.Format("2 Jan"),
		MinorLabel: index%3 != 1,
		Total:      week.Total(),
		URL:        "/grants?" + filters.Encode(),
	}
	var counts []string
	y := float64(chartBaseline)
	for _, part := range []counter{
		{Count: week.BeforeInstall, Text: "before installation", CSSClass: "faint"},
		{Count: week.Reviewed, Text: "reviewed", CSSClass: classGood},
		{Count: week.Proposed, Text: "proposed", CSSClass: classWarn},
		{Count: week.Skipped, Text: "skipped review", CSSClass: classBad},
	} {
		if part.Count == 0 {
			continue
		}
		height := float64(chartHeight*part.Count) / float64(top)
		y -= height
		c.Parts = append(c.Parts, columnPart{CSSClass: part.CSSClass, Y: y, Height: height})
		counts = append(counts, fmt.Sprint(part.Count, " ", part.Text))
	}
	c.Title = "Week of " + c.Label + ": " + strings.Join(counts, ", ")
	return c
}
