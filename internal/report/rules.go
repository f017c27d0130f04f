package report

import (
	"fmt"
	"strings"

	"agentgate/rules"
)

// WriteRules writes the list of rules.
func (t Terminal) WriteRules(all []*rules.Rule) {
	rows := [][]string{{"RULE", "SEVERITY", "FIRES ON"}}
	for _, rule := range all {
		rows = append(rows, []string{rule.ID, string(rule.Severities[0]), rule.Summary})
	}
	t.WriteTable(rows)
}

// WriteRule writes a rule's documentation.
func (t Terminal) WriteRule(rule *rules.Rule) {
	t.Printf(
		"%s (%s)\n",
		t.Colorize(Bold, rule.ID),
		t.Colorize(selectSeverityStyle(rule.Severities[0]), formatSeverities(rule)),
	)
	t.Printf("%s\n\n%s\n", rule.Summary, wrapText(rule.Explanation, ""))
	if rule.Bad != "" {
		const indent = "    "
		t.Printf("\n%s\n%s\n", t.Colorize(Red, "Fires on:"), formatExample(rule.Bad, indent))
		t.Printf("\n%s\n%s\n", t.Colorize(Green, "Silent on:"), formatExample(rule.Good, indent))
	}
}

// RenderRule is a rule's documentation, for a comment.
func RenderRule(rule *rules.Rule) string {
	text := fmt.Sprintf("### %s\n\n**%s** Severity: %s.\n\n", rule.ID, rule.Summary, formatSeverities(rule))
	text += wrapText(rule.Explanation, "") + "\n"
	if rule.Bad != "" {
		text += "\nFires on:\n\n```yaml\n" + formatExample(rule.Bad, "") + "\n```\n"
		text += "\nSilent on:\n\n```yaml\n" + formatExample(rule.Good, "") + "\n```\n"
	}
	return text
}

func formatSeverities(rule *rules.Rule) string {
	text := string(rule.Severities[0])
	if len(rule.Severities) > 1 {
		text += ", sometimes " + string(rule.Severities[1])
	}
	return text
}

// formatExample indents an example, and spells out its invisible characters.
func formatExample(text, indent string) string {
	return indent + strings.Join(SanitizeAll(strings.Split(text, "\n")), "\n"+indent)
}
