package dashboard

import (
	"embed"
	"fmt"
	"html/template"
	"strings"
	"time"

	"agentgate/internal/app/web"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/report"
)

//go:embed templates
var templates embed.FS

func newPage[View any](name string) web.Page[View] {
	return web.NewPage[View](templateFuncs, templates, "templates/"+name+".html", "templates/parts.html")
}

var templateFuncs = template.FuncMap{
	"ago":         formatAge,
	"count":       display.FormatCount,
	"printable":   display.Sanitize,
	"name":        formatName,
	"list":        func(items []string) string { return strings.Join(items, ", ") },
	"short":       func(sha string) string { return fmt.Sprintf("%.7s", sha) },
	"columns":     listMatrixColumns,
	"editLines":   report.FormatEdit,
	"capability":  getCapabilityTag,
	"state":       getStateTag,
	"verdict":     getVerdictTag,
	"severity":    getSeverityTag,
	"requirement": getRequirementTag,
	"risk":        getRiskTag,
	"decision":    describeDecision,
}

// listMatrixColumns returns the capabilities that a table of subjects shows.
func listMatrixColumns() []model.Capability { return report.MatrixColumns }

// formatName makes a name from a repository safe and short enough to show.
func formatName(name string) string { return display.Truncate(display.Sanitize(name), 300) }

func formatAge(t time.Time) string {
	const day = 24 * time.Hour
	switch age := time.Since(t); {
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return display.FormatCount(int(age/time.Minute), "minute") + " ago"
	case age < day:
		return display.FormatCount(int(age/time.Hour), "hour") + " ago"
	case age < 14*day:
		return display.FormatCount(int(age/day), "day") + " ago"
	}
	return t.UTC().Format("2 Jan 2006")
}
