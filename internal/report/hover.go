package report

import (
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
)

// RenderToolsetHover renders a subject's tools, grouped by their reasons, as Markdown for an editor's tooltip.
func RenderToolsetHover(subject *model.Description) string {
	const namesPerLine = 50
	p := newPage(Options{})
	name := capitalize(newSubjectName(subject).String())
	p.Printf("**%s**\n\n%s\n", RenderInline(name), RenderInline(strings.Join(ListFacts(subject), " ")))
	writeGroups := func(title string, groups [][]model.ToolReason) {
		if len(groups) > 0 {
			p.Printf("\n**%s**\n\n", title)
		}
		writeList(p, groups, "reason", func(tools []model.ToolReason) string {
			first := tools[0]
			reason := joinNonEmpty("; ", first.Reason, first.Note)
			reason = joinNonEmpty(" · ", reason, quoteLine(first.Path, first.Line))
			return "- " + RenderInline(QuoteList(listToolNames(tools), namesPerLine)+": "+reason)
		})
	}
	writeGroups("Has", groupBy(ListGrantedTools(subject.Reasons), func(tool model.ToolReason) model.ToolReason {
		return model.ToolReason{Reason: tool.Reason, Note: tool.Note, Path: tool.Path, Line: tool.Line}
	}))
	writeGroups("Lacks", GroupAbsentTools(subject.Reasons))
	return p.String()
}

// RenderRuleHover renders a permission rule's risk as Markdown for an editor's tooltip. answer is the decision on
// example, which may be the zero Call.
func RenderRuleHover(rule model.PermissionRule, example model.Call, answer model.Answer) string {
	summary := "Allow rule " + display.Quote(rule.Rule) + ", " + string(rule.Risk) + " risk. " +
		formatRuleTitle(rule) + "."
	switch {
	case rule.Decision != model.DecisionAllow:
		summary = capitalize(string(rule.Decision)) + " rule " + display.Quote(rule.Rule) +
			". The calls that it matches have " + string(rule.Risk) + " risk."
	case rule.Effect == model.EffectOrdinary:
		summary = "Allow rule " + display.Quote(rule.Rule) + ", normal risk."
	}
	if example.Tool == "" {
		return RenderInline(summary)
	}
	outcome := map[model.Decision]string{
		model.DecisionAllow:  "runs without a prompt",
		model.DecisionAsk:    "asks first",
		model.DecisionDeny:   "is denied",
		model.DecisionAbsent: "is not available",
	}[answer.Decision]
	if !answer.Certain {
		outcome = "probably " + outcome
	}
	return RenderInline(summary) + "\n\n" +
		RenderInline("For example, "+display.Quote(example.String())+" "+outcome+": "+answer.Reason+".")
}
