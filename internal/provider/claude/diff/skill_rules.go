package diff

import (
	"cmp"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/source"
)

// isRedundantSkillRule reports whether an added allow rule names one skill of the repository that needs no prompt
// anyway. If that skill later gains `allowed-tools` or hooks, those are grants of their own.
func (c *comparison) isRedundantSkillRule(scope *toolset.Scope, ruleChange permissions.Grant) bool {
	rule := ruleChange.Rule
	if ruleChange.Change != permissions.AllowAdded || rule.Tool != "Skill" || strings.Contains(rule.Specifier, "*") {
		return false
	}
	skill := scope.FindSkill(rule.Specifier)
	return skill != nil && !toolset.NewSkillAccess(skill).NeedsPrompt && c.isRepositorySkill(scope, skill)
}

// isRepositorySkill reports whether the name of skill is certain to mean that skill in scope.
func (c *comparison) isRepositorySkill(scope *toolset.Scope, skill *discovery.Skill) bool {
	plugin := skill.Home.Plugin
	if skill.Home.Kind != discovery.ScopePlugin {
		return true
	}
	// A new plugin, or one that the settings enable, may only share its name with one from another marketplace.
	isPlugin := func(other *toolset.Scope) bool { return other.Plugin == plugin }
	enablesPlugin := func(field source.Field) bool { return strings.HasPrefix(field.Key, plugin+"@") }
	return slices.ContainsFunc(c.base.Scopes, isPlugin) &&
		!slices.ContainsFunc(scope.LookupSetting("enabledPlugins").Entries(), enablesPlugin)
}

// rateSkillRule rates the rule `Skill(NAME)` in `allowed-tools` by what the skills that it reaches add to allowed.
func (p skillPair) rateSkillRule(grant *model.Grant, rule settings.Rule, allowed *permissions.Engine) {
	const maxSkillCount = 20
	visited := map[*discovery.Skill]bool{p.after: true}
	for queue := []*discovery.Skill{p.findInvokedSkill(p.after, rule)}; len(queue) > 0; queue = queue[1:] {
		skill := queue[0]
		if skill == nil || len(skill.Hooks) > 0 || len(visited) > maxSkillCount {
			return
		}
		if visited[skill] {
			continue
		}
		visited[skill] = true
		for _, added := range permissions.FindGrants(allowed, allowed.With(toolset.GetSkillRules(skill))) {
			switch {
			case added.Rule.Tool == "Skill":
				queue = append(queue, p.findInvokedSkill(skill, added.Rule))
			case added.Effect != model.EffectOnlyReads:
				grant.Cause.Reason = "the skill " + display.Quote(
					skill.Name,
				) + " pre-approves " + display.Quote(
					added.Rule.Text,
				)
				return
			}
		}
	}
	grant.Effect = model.EffectOnlyReads
	grant.Cause.Reason = "that skill pre-approves nothing more than reads"
}

// findInvokedSkill returns the one skill of the repository that a rule of caller names, or nil.
func (p skillPair) findInvokedSkill(caller *discovery.Skill, rule settings.Rule) *discovery.Skill {
	if rule.Specifier == "" || strings.Contains(rule.Specifier, "*") {
		return nil
	}
	// In a plugin, a name without a prefix also matches the project's skill.
	skill := cmp.Or(
		p.head.FindSkill(p.head.Root().Scope, rule.Specifier),
		p.head.FindSkill(caller.Home, rule.Specifier),
	)
	if caller.Home.Kind != discovery.ScopePlugin {
		skill = p.head.FindSkill(caller.Home, rule.Specifier)
	}
	if skill == nil || skill.Home != caller.Home && !p.isRepositorySkill(p.headScope, skill) {
		return nil
	}
	return skill
}
