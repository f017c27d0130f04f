package claude

import (
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/rules"
)

var broadAllow = &rules.Rule{
	ID:         "broad-allow",
	Group:      rules.GroupPermissions,
	Severities: []model.Severity{rules.Notice},
	Summary:    "An allow rule or `allowed-tools` entry of high risk.",
	Explanation: "The rule lets Claude do something dangerous without a prompt: run any code, destroy or publish " +
		"work, read secrets, write anywhere or reach any host. Many rules cover more than they seem to. " +
		"For example, `Bash(node:*)` runs any code through `node -e`. The message gives such a call.",
	Bad: `-- .claude/settings.json --
{"permissions": {"allow": ["Bash(node:*)"]}}`,
	Good: `-- .claude/settings.json --
{"permissions": {"allow": ["Bash(npm run lint)"]}}`,
	Checks: []rules.Check{permissionsCheck(checkBroadSettingsRules), skillCheck(checkBroadSkillRules)},
}

func checkBroadSettingsRules(in *permissionsInput) { in.checkBroadRules(in.Scope, in.Settings.Allow) }

func checkBroadSkillRules(in *skillInput) {
	in.checkBroadRules(in.Scope, in.Skill.AllowedTools.Entries)
}

func (in *baseInput) checkBroadRules(scope *toolset.Scope, entries []settings.Rule) {
	for _, rule := range entries {
		if in.findRuleProblem(rule, model.DecisionAllow).Code != "" {
			continue // dead-rule says more
		}
		// Many skills list the same rules.
		assessment := in.assessments.Get(rule.Text, func() permissions.Assessment {
			return permissions.AssessRule(in.release, rule)
		})
		// A rule that only reaches outside the project, such as `Read`, needs approval but is rarely a mistake.
		isDangerous := assessment.Effect.Risk() == model.RiskHigh && assessment.Effect != model.EffectLeavesProject
		if !isDangerous || isOverridden(scope, assessment.Example) {
			continue
		}
		advice := ". Remove it if Claude should ask first."
		isOneCall := rule.Specifier != "" && !strings.Contains(rule.Specifier, "*")
		if assessment.Example.Tool != "" && !isOneCall {
			example := display.Quote(assessment.Example.String())
			advice = ", for example " + example + ". Allow only the calls that are needed."
		}
		in.Report(rule.Span, rule.Text,
			"%s lets Claude %s without a prompt%s",
			display.Quote(rule.Text), describeEffect(assessment.Effect), advice)
	}
}

// isOverridden reports whether a deny or ask rule of the settings stops the call anyway.
func isOverridden(scope *toolset.Scope, call model.Call) bool {
	restricts := func(file *settings.File) bool { return len(file.Deny)+len(file.Ask) > 0 }
	if call.Tool == "" || !slices.ContainsFunc(scope.EffectiveSettings(), restricts) {
		return false
	}
	answer := scope.Permissions().Decide(call)
	return answer.Decision != model.DecisionAllow && answer.Rule.Text != ""
}

func describeEffect(effect model.Effect) string {
	switch effect {
	case model.EffectRunsAnyCode:
		return "run any code"
	case model.EffectDestroys:
		return "destroy work"
	case model.EffectPublishes:
		return "push or publish"
	case model.EffectNamesSecrets:
		return "read secrets"
	case model.EffectWritesAnywhere:
		return "write anywhere"
	case model.EffectReachesAnyHost:
		return "reach any host"
	}
	return "make high-risk calls"
}
