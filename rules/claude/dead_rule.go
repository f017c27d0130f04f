package claude

import (
	"slices"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/xslices"
	"agentgate/rules"
)

var deadRule = &rules.Rule{
	ID:         "dead-rule",
	Group:      rules.GroupPermissions,
	Severities: []model.Severity{rules.Warning, rules.Notice},
	Summary:    "A permission rule that does nothing.",
	Explanation: "A deny or ask rule protects nothing if it has a path on `Write` (only `Edit` rules are " +
		"consulted), one slash before an absolute path (that means the project's root), a tool in the wrong case, " +
		"or a `:` in the middle of a command. The same goes for rules outside `permissions`. It is a notice for an " +
		"allow rule that does nothing, such as `*`, or that is needed only for the risky forms of a command that " +
		"runs anyway. It is a warning for an entry of a skill's `allowed-tools` that pre-approves nothing, and for a " +
		"workflow's rule that has spaces and no quotes. " +
		"These cases are Claude Code's; [Providers](providers.md) lists those of the other agents.",
	Bad: `-- .claude/settings.json --
{"permissions": {"deny": ["Write(vault/**)"]}}`,
	Good: `-- .claude/settings.json --
{"permissions": {"deny": ["Edit(vault/**)"]}}`,
	Checks: []rules.Check{
		permissionsCheck(checkDeadSettingsRules),
		skillCheck(checkDeadSkillRules),
		jobCheck(checkSplitRules),
	},
}

func checkDeadSettingsRules(in *permissionsInput) {
	in.checkDeadRules(slices.Concat(in.Settings.Deny, in.listDroppedRules("deny")), model.DecisionDeny)
	in.checkDeadRules(slices.Concat(in.Settings.Ask, in.listDroppedRules("ask")), model.DecisionAsk)
	in.checkDeadRules(slices.Concat(in.Settings.Allow, in.listDroppedRules("allow")), model.DecisionAllow)
	in.checkMisplacedList("deny", model.DecisionDeny)
	in.checkMisplacedList("ask", model.DecisionAsk)
	in.checkMisplacedList("allow", model.DecisionAllow)
	in.checkMisplacedList("allowedTools", model.DecisionAllow)
	in.checkMisplacedList("disallowedTools", model.DecisionDeny)
}

// listDroppedRules returns a list's rules with empty parentheses, which Claude Code drops when it reads the file.
func (in *permissionsInput) listDroppedRules(list string) []settings.Rule {
	var skipped []settings.Rule
	for _, item := range in.Settings.Root.Get("permissions").Get(list).Elements() {
		if rule := settings.ParseRule(item.Str(), item.Span); rule.Text == rule.Name+"()" {
			skipped = append(skipped, rule)
		}
	}
	return skipped
}

func checkDeadSkillRules(in *skillInput) {
	// unknown-tool reports wrong names in a skill.
	in.checkDeadRules(
		slices.DeleteFunc(slices.Clone(in.Skill.AllowedTools.Entries), in.isInvalidToolName),
		model.DecisionAllow,
	)
	in.checkDeadRules(
		slices.DeleteFunc(slices.Clone(in.Skill.DisallowedTools.Entries), in.isInvalidToolName),
		model.DecisionDeny,
	)
}

func describeRuleProblem(problem permissions.Problem, list model.Decision) string {
	switch {
	case problem.Code == permissions.OnlyRiskyForms:
		return "is better removed"
	case list == model.DecisionAllow:
		return "does not allow what it seems to"
	}
	return "does not protect what it seems to"
}

func getDeadRuleSeverity(list model.Decision) model.Severity {
	if list == model.DecisionAllow {
		return rules.Notice
	}
	return rules.Warning
}

type listedRule struct {
	text string
	list model.Decision
}

// findRuleProblem returns the zero Problem for a valid rule. It is memoised, because many skills and jobs list the same
// rules.
func (in *baseInput) findRuleProblem(rule settings.Rule, list model.Decision) permissions.Problem {
	return in.ruleProblems.Get(listedRule{text: rule.Text, list: list}, func() permissions.Problem {
		problem, _ := permissions.FindProblem(in.release, rule, list)
		return problem
	})
}

func (in *baseInput) checkDeadRules(entries []settings.Rule, list model.Decision) {
	written := xslices.ToSetBy(entries, func(rule settings.Rule) string { return rule.Text })
	for _, rule := range entries {
		problem := in.findRuleProblem(rule, list)
		if problem.Code == "" {
			continue
		}
		severity := getDeadRuleSeverity(list)
		if in.Subject.Kind == model.KindSkill && problem.Code != permissions.OnlyRiskyForms &&
			problem.Code != permissions.SingleSlash {
			severity = rules.Warning
		}
		advice := ""
		switch {
		case written[problem.Fix]:
			severity = rules.Notice
			advice = " " + display.Quote(problem.Fix) + " already does its job."
		case problem.Fix != "":
			advice = " Write " + display.Quote(problem.Fix) + "."
		}
		in.ReportAs(severity, rule.Span, string(list)+" "+rule.Text,
			"%s %s, because %s.%s",
			display.Quote(rule.Text), describeRuleProblem(problem, list), problem.Reason, advice)
	}
}

func (in *permissionsInput) checkMisplacedList(key string, list model.Decision) {
	if field := in.Settings.Root.Field(key); len(field.Value.Elements()) > 0 {
		in.ReportAs(getDeadRuleSeverity(list), field.Span, key,
			"Claude Code ignores `%s` here, so these rules do nothing. Move them to `permissions.%s`.",
			key, list)
	}
}
