package report

import (
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/xslices"
)

// noAllowRules replaces the list of what runs without a prompt, if that list is empty.
const noAllowRules = "No allow rule applies to it."

// WriteSubject writes the reason for each of a subject's tools, its permission rules and its programs.
func (t Terminal) WriteSubject(subject *model.Description) {
	name := stripBackticks(newSubjectName(subject).String())
	details := joinNonEmpty(" ", display.Sanitize(subject.Path), stripBackticks(formatRemarks(subject)))
	t.Printf("%s\n", joinNonEmpty("  ", t.Colorize(Bold, name), t.Colorize(Dim, details)))
	t.Printf("%s\n\n", stripBackticks(strings.Join(ListFacts(subject), "\n")))

	if len(subject.AllowRules) == 0 {
		t.Printf("%s\n", noAllowRules)
	}
	for _, rules := range groupRules(subject) {
		color := Bold
		if rules[0].Risk == model.RiskHigh {
			color = Red
		}
		location := SanitizeLine(rules[0].Path, rules[0].Line)
		t.Printf("%s %s\n", t.Colorize(color, formatRuleTitle(rules[0])), t.Colorize(Dim, location))
		t.Printf("%s\n", WrapList("  ", listRuleTexts(rules), "  "))
	}
	t.Printf("\n")

	programs := [][]string{{"PROGRAM", "COMMAND", "WHERE"}}
	for _, program := range subject.Programs {
		trigger := stripBackticks(formatTrigger(program))
		location := SanitizeLine(program.Path, program.Line)
		programs = append(programs, []string{trigger, display.Truncate(program.Command, 60), location})
	}
	tools := [][]string{{"HAS", "CAPABILITY", "WHY", "WHERE", "NOTE"}}
	for _, tool := range ListGrantedTools(subject.Reasons) {
		tools = append(tools, []string{
			display.Sanitize(tool.Tool),
			tool.Capability.Names()[0],
			stripBackticks(tool.Reason),
			SanitizeLine(tool.Path, tool.Line),
			tool.Note,
		})
	}
	for _, rows := range [][][]string{programs, tools} {
		if len(rows) > 1 {
			t.WriteTable(rows)
			t.Printf("\n")
		}
	}
	for _, absent := range GroupAbsentTools(subject.Reasons) {
		title := t.Colorize(Bold, "Lacks, "+stripBackticks(absent[0].Reason))
		t.Printf("%s\n", joinNonEmpty(" ", title, t.Colorize(Dim, SanitizeLine(absent[0].Path, absent[0].Line))))
		t.Printf("%s\n", WrapList("  ", SanitizeAll(listToolNames(absent)), "  "))
	}
}

// RenderSubject renders what WriteSubject writes as Markdown, within the size limit of a comment.
func RenderSubject(subject *model.Description) string {
	const namesPerLine = 50
	p := newPage(Options{})
	name := capitalize(newSubjectName(subject).String())
	p.Printf("%s: %s\n\n", RenderInline(name), RenderInline(strings.Join(ListFacts(subject), " ")))

	if len(subject.AllowRules) == 0 {
		p.Printf("- %s\n", noAllowRules)
	}
	writeList(p, groupRules(subject), "line", func(rules []model.PermissionRule) string {
		texts := QuoteList(listRuleTexts(rules), namesPerLine)
		location := quoteLine(rules[0].Path, rules[0].Line)
		return "- **" + formatRuleTitle(rules[0]) + "**: " + RenderInline(joinNonEmpty(" · ", texts, location))
	})
	if len(subject.Programs) > 0 {
		p.WriteTableHeader("Program", "Command", "Where")
		writeList(p, subject.Programs, "program", func(program model.ProgramSummary) string {
			location := quoteLine(program.Path, program.Line)
			return RenderTableRow(formatTrigger(program), display.Quote(program.Command), location)
		})
	}
	if granted := ListGrantedTools(subject.Reasons); len(granted) > 0 {
		p.WriteTableHeader("Has", "Why", "Where")
		writeList(p, granted, "tool", func(tool model.ToolReason) string {
			reason := joinNonEmpty("; ", tool.Reason, tool.Note)
			return RenderTableRow(display.Quote(tool.Tool), reason, quoteLine(tool.Path, tool.Line))
		})
	}
	if groups := GroupAbsentTools(subject.Reasons); len(groups) > 0 {
		p.writeCollapsed("What it lacks", func() {
			writeList(p, groups, "reason", func(absent []model.ToolReason) string {
				reason := joinNonEmpty(" ", absent[0].Reason, quoteLine(absent[0].Path, absent[0].Line))
				return "- " + RenderInline(reason+": "+QuoteList(listToolNames(absent), namesPerLine))
			})
		})
	}
	return p.String()
}

func newSubjectName(subject *model.Description) Name {
	return Name{Subject: subject.Subject, BuiltIn: subject.Kind == model.KindAgent && subject.Path == ""}
}

// ListFacts returns messages about a subject's capabilities, model, permission mode and workflow.
func ListFacts(subject *model.Description) []string {
	modelName := display.Quote(subject.Model)
	if strings.EqualFold(subject.Model, "inherit") {
		modelName = "the session's model"
	}
	facts := []string{
		describeCapabilities(subject),
		fmt.Sprintf("Runs on %s, in permission mode %s.", modelName, display.Quote(subject.PermissionMode)),
	}
	if workflow := subject.Workflow; workflow != nil {
		const maxNames = 20
		facts = append(facts,
			"Triggers: "+quoteAllOrNone(workflow.Triggers, maxNames)+".",
			"Secrets: "+quoteAllOrNone(workflow.Secrets, maxNames)+".",
			"Token: "+quoteAllOrNone(workflow.Token, maxNames)+".",
		)
	}
	if subject.IsExposed() {
		facts = slices.Concat(facts, []string{"Outsiders can control it."}, subject.Workflow.Exposure)
	}
	return facts
}

func quoteAllOrNone(names []string, maxCount int) string {
	if len(names) == 0 {
		return "none"
	}
	return display.QuoteAll(names, maxCount)
}

func describeCapabilities(subject *model.Description) string {
	if !subject.Foreground.Launches {
		return subject.Provider.GetProductName() + " refuses to launch it."
	}
	text := "Can do nothing but answer."
	if verbs := (subject.Capabilities &^ model.CapabilityOther).Verbs(); len(verbs) > 0 {
		text = "Can " + display.JoinAnd(verbs) + "."
	}
	if indirect := subject.IndirectCapabilities; indirect != 0 {
		text += " By starting other agents or skills it can also " + display.JoinAnd(indirect.Verbs()) + "."
	}
	if !subject.Background.Launches {
		text += " Claude Code refuses to launch it in the background."
	}
	return text
}

// formatRemarks returns what is unusual about a subject, as a message in parentheses, or "".
func formatRemarks(subject *model.Description) string {
	var remarks []string
	if subject.Scope != "." && subject.Path != "" && !strings.HasPrefix(subject.Path, subject.Scope+"/") {
		remarks = append(remarks, "as run in "+display.Quote(subject.Scope))
	}
	if !subject.Foreground.Launches {
		remarks = append(remarks, "does not launch")
	}
	if len(subject.UnknownTools) > 0 {
		remarks = append(remarks, "unknown: "+display.QuoteAll(subject.UnknownTools, 3))
	}
	if subject.OverriddenBy != "" {
		remarks = append(remarks, "overridden by "+QuoteUntruncated(subject.OverriddenBy))
	}
	return parenthesize(strings.Join(remarks, "; "))
}

// ListGrantedTools returns the reasons of the tools that a subject has.
func ListGrantedTools(reasons []model.ToolReason) []model.ToolReason {
	return xslices.Filter(reasons, func(tool model.ToolReason) bool { return tool.Has })
}

// GroupAbsentTools groups the tools that a subject lacks by their reason and line.
func GroupAbsentTools(reasons []model.ToolReason) [][]model.ToolReason {
	absent := xslices.Filter(reasons, func(tool model.ToolReason) bool { return !tool.Has })
	return groupBy(absent, func(tool model.ToolReason) model.ToolReason {
		return model.ToolReason{Reason: tool.Reason, Path: tool.Path, Line: tool.Line}
	})
}

func listToolNames(reasons []model.ToolReason) []string {
	return xslices.Map(reasons, func(tool model.ToolReason) string { return tool.Tool })
}

// groupRules groups a subject's rules by decision, effect and file. The allow rules come first.
func groupRules(subject *model.Description) [][]model.PermissionRule {
	rules := slices.Concat(subject.AllowRules, subject.Restrictions)
	return groupBy(rules, func(rule model.PermissionRule) model.PermissionRule {
		return model.PermissionRule{Decision: rule.Decision, Effect: rule.Effect, Path: rule.Path}
	})
}

func listRuleTexts(rules []model.PermissionRule) []string {
	return xslices.Map(rules, func(rule model.PermissionRule) string { return rule.Rule })
}

func formatRuleTitle(rule model.PermissionRule) string {
	switch {
	case rule.Decision == model.DecisionDeny:
		return "Is denied"
	case rule.Decision == model.DecisionAsk:
		return "Must ask for"
	case rule.Effect == model.EffectOrdinary:
		return "Can also run without a prompt"
	}
	return formatEffectTitle(rule.Effect)
}

// formatTrigger says when a program runs, as a message.
func formatTrigger(program model.ProgramSummary) string {
	name := display.Quote(program.Name)
	switch {
	case program.Kind == model.ProgramMCPServer:
		return "MCP server " + name
	case program.Kind == model.ProgramInjectedCommand:
		return "when the skill " + name + " starts"
	case program.Matcher != "":
		return "hook " + name + " for " + display.Quote(program.Matcher)
	}
	return "hook " + name
}
