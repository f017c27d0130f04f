package report

import (
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/xslices"
)

// MatrixColumns are the capabilities that a table of agents shows.
var MatrixColumns = []model.Capability{
	model.CapabilityShell,
	model.CapabilityWrite,
	model.CapabilityNetwork,
	model.CapabilityMCP,
	model.CapabilitySpawn,
	model.CapabilityRead,
}

// Listing is what `tools` prints.
type Listing struct {
	Agents    []*model.Description `json:"agents"`
	Sessions  []*model.Description `json:"sessions"`
	Skills    []*model.Description `json:"skills"`
	Plugins   []*model.Description `json:"plugins"`
	Workflows []*model.Description `json:"workflows"`
	Skipped   []Skipped            `json:"skipped"`

	// InDetail selects a section for each subject instead of tables.
	InDetail bool `json:"-"`
}

// NewListing groups subjects by their kind.
func NewListing(subjects []*model.Description, skipped []Skipped) *Listing {
	filterByKind := func(kind model.Kind) []*model.Description {
		return xslices.Filter(subjects, func(subject *model.Description) bool { return subject.Kind == kind })
	}
	return &Listing{
		Agents:    filterByKind(model.KindAgent),
		Sessions:  filterByKind(model.KindSession),
		Skills:    filterByKind(model.KindSkill),
		Plugins:   filterByKind(model.KindPlugin),
		Workflows: filterByKind(model.KindWorkflow),
		Skipped:   skipped,
	}
}

func (l *Listing) listSubjects() []*model.Description {
	return slices.Concat(l.Sessions, l.Agents, l.Skills, l.Plugins, l.Workflows)
}

// WriteText writes each subject in detail, or else a table of agents and a table of the other subjects.
func (l *Listing) WriteText(t Terminal) {
	if l.InDetail {
		for i, subject := range l.listSubjects() {
			if i > 0 {
				t.Printf("\n")
			}
			t.WriteSubject(subject)
		}
		l.writeSkipped(t)
		return
	}
	for _, rows := range l.buildTables() {
		for i, row := range rows {
			for column, message := range row {
				row[column] = stripBackticks(message)
				if i == 0 {
					row[column] = strings.ToUpper(message)
				}
			}
		}
		t.WriteTable(rows)
		t.Printf("\n")
	}
	l.writeSkipped(t)
	t.Printf("%s\n", wrapText(l.formatSummary(), ""))
}

func (l *Listing) writeSkipped(t Terminal) {
	for _, skipped := range l.Skipped {
		t.Printf("%s %s: %s\n", t.Colorize(Yellow, "skipped"), display.Sanitize(skipped.Path), skipped.Reason)
	}
}

// RenderMarkdown renders what WriteText writes.
func (l *Listing) RenderMarkdown() string {
	p := NewUnlimitedPage()
	if l.InDetail {
		for _, subject := range l.listSubjects() {
			p.Printf("%s\n", RenderSubject(subject))
		}
		l.renderSkipped(p)
		return p.String()
	}
	p.Printf("### agentgate tools\n")
	for _, rows := range l.buildTables() {
		p.WriteTableHeader(rows[0]...)
		for _, row := range rows[1:] {
			p.Printf("%s\n", RenderTableRow(row...))
		}
	}
	p.Printf("\n")
	l.renderSkipped(p)
	p.Printf("\n%s\n", RenderInline(l.formatSummary()))
	return p.String()
}

func (l *Listing) renderSkipped(p *Page) {
	for _, skipped := range l.Skipped {
		p.Printf("- Skipped %s\n", RenderInline(display.Quote(skipped.Path)+": "+skipped.Reason))
	}
}

// buildTables returns the tables that have any rows. Each cell is a message, and the first row is the heading.
func (l *Listing) buildTables() [][][]string {
	agents := [][]string{{"Agent"}}
	for _, column := range MatrixColumns {
		agents[0] = append(agents[0], capitalize(column.Names()[0]))
	}
	agents[0] = append(agents[0], "Model", "File")
	for _, agent := range l.Agents {
		agents = append(agents, formatAgentRow(agent))
	}

	others := [][]string{{"Kind", "Name", "Runs without a prompt", "Programs", "File"}}
	for _, subject := range l.listSubjects() {
		if subject.Kind != model.KindAgent && !isSkillWithoutGrants(subject) {
			others = append(others, formatSubjectRow(subject))
		}
	}

	workflows := [][]string{{"Workflow", "Exposed", "Triggers", "Secrets", "Token"}}
	for _, subject := range l.Workflows {
		if subject.Workflow != nil {
			workflows = append(workflows, formatWorkflowRow(subject))
		}
	}
	tables := [][][]string{agents, others, workflows}
	return slices.DeleteFunc(tables, func(rows [][]string) bool { return len(rows) == 1 })
}

func formatWorkflowRow(subject *model.Description) []string {
	const maxNames = 2
	row := []string{quoteName(subject.Name), "-"}
	if subject.IsExposed() {
		row[1] = "yes"
	}
	for _, names := range [][]string{subject.Workflow.Triggers, subject.Workflow.Secrets, subject.Workflow.Token} {
		row = append(row, quoteAllOrNone(names, maxNames))
	}
	return row
}

// isSkillWithoutGrants reports whether subject is a skill that adds nothing to its session's grants.
func isSkillWithoutGrants(subject *model.Description) bool {
	return subject.Kind == model.KindSkill && len(subject.AllowRules)+len(subject.Programs) == 0
}

func quoteName(name string) string {
	return display.Quote(display.Truncate(display.Sanitize(name), 48))
}

func formatAgentRow(agent *model.Description) []string {
	row := []string{joinNonEmpty(" ", quoteName(agent.Name), parenthesize(formatProduct(agent.Subject)))}
	for _, column := range MatrixColumns {
		switch {
		case agent.Capabilities.Has(column):
			row = append(row, "yes")
		case agent.IndirectCapabilities.Has(column):
			row = append(row, "via")
		default:
			row = append(row, "-")
		}
	}
	return append(
		row,
		display.Quote(agent.Model),
		joinNonEmpty(" ", QuoteUntruncated(agent.Path), formatRemarks(agent)),
	)
}

func formatSubjectRow(subject *model.Description) []string {
	withoutPrompt := "-"
	if len(subject.AllowRules) > 0 {
		withoutPrompt = display.FormatCount(len(subject.AllowRules), "rule")
		if worst := subject.AllowRules[0]; worst.Risk == model.RiskHigh {
			withoutPrompt += ", such as " + display.Quote(display.Truncate(worst.Rule, 30)) + " (high risk)"
		}
	}
	if subject.ModeRank > 0 && subject.Kind != model.KindSkill {
		withoutPrompt = strings.TrimSuffix("mode "+display.Quote(subject.PermissionMode)+"; "+withoutPrompt, "; -")
	}
	programs := "-"
	if len(subject.Programs) > 0 {
		programs = fmt.Sprint(len(subject.Programs))
	}
	file := "-"
	if subject.Path != "" {
		file = QuoteUntruncated(subject.Path)
	} else if subject.Scope != "." {
		file = QuoteUntruncated(subject.Scope + "/")
	}
	return []string{formatKind(subject.Subject), quoteName(subject.Name), withoutPrompt, programs, file}
}

// formatSummary counts the subjects and explains the tables, as a message.
func (l *Listing) formatSummary() string {
	counts := []string{display.FormatCount(len(l.Agents), "agent")}
	for _, subjects := range [][]*model.Description{l.Skills, l.Plugins, l.Workflows} {
		if len(subjects) > 0 {
			counts = append(counts, display.FormatCount(len(subjects), string(subjects[0].Kind)))
		}
	}
	sentences := []string{fmt.Sprintf("%s, %d skipped.", strings.Join(counts, ", "), len(l.Skipped))}
	if slices.ContainsFunc(l.Skills, isSkillWithoutGrants) {
		sentences = append(sentences, "Skills that add no grant are not listed.")
	}
	if slices.ContainsFunc(l.Agents, func(agent *model.Description) bool { return agent.IndirectCapabilities != 0 }) {
		sentences = append(sentences, `"via" is by starting another agent or a skill.`)
	}
	if len(l.listSubjects()) > 0 {
		sentences = append(sentences, "`agentgate tools NAME` explains one.")
	}
	return strings.Join(sentences, " ")
}
