package diff

import (
	"slices"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/tree"
	"agentgate/internal/xslices"
)

// isWiderScope reports whether an agent or a skill that moves between two scopes loads in more sessions. A directory
// that is new is taken as the old one renamed.
func (c *comparison) isWiderScope(from, to *discovery.Scope) bool {
	isInside := from.Kind == discovery.ScopeProject && (from.Dir == "." || tree.IsWithin(to.Dir, from.Dir))
	if to.Kind != discovery.ScopeProject || isInside {
		return false
	}
	_, existed := c.BaseTree.Lookup(to.Dir)
	return existed || to.Dir == "."
}

// isPluginMoreAvailable reports whether a plugin that moves is now listed by a marketplace, or loads by itself.
func isPluginMoreAvailable(before, after *toolset.Scope) bool {
	isAvailable := func(scope *toolset.Scope) bool {
		return strings.Contains("/"+scope.Dir, "/.claude/skills/") ||
			slices.ContainsFunc(
				scope.Project.Listings,
				func(l discovery.Listing) bool { return l.Scope == scope.Scope },
			)
	}
	return isAvailable(after) && !isAvailable(before)
}

// An invocation is how a rule names an agent, a skill or a server. tool is Agent, Skill, or "" for a server's pattern.
type invocation struct{ tool, name string }

// listEscapedRules returns a grant for each deny or ask rule of the head that matches the old name of an agent, a skill
// or a server, unless the same list has a rule for the new name.
func (c *comparison) listEscapedRules(before, after invocation) []model.Grant {
	if before == after {
		return nil
	}
	var grants []model.Grant
	for _, rules := range c.getRestrictionLists() {
		for _, rule := range rules {
			if !matchesName(rule, before.tool, before.name) {
				continue
			}
			isKept := slices.ContainsFunc(rules, func(other settings.Rule) bool {
				return matchesName(other, after.tool, after.name) &&
					(after.tool != "" || other.Text == strings.Replace(rule.Text, before.name, after.name, 1))
			})
			if !isKept && !matchesName(rule, after.tool, after.name) {
				grants = append(grants, model.Grant{
					Kind:       model.GrantGuard,
					Key:        "rename " + rule.Key(),
					Label:      compare.FormatLabel(rule.Text),
					Capability: model.RiskyCapabilities,
					Effect:     model.EffectLosesGuard,
					Rule:       display.Sanitize(rule.Text),
					Summary:    "has a new name, which " + display.Quote(rule.Text) + " no longer matches",
					Cause:      model.NewCause(rule.Span),
				})
			}
		}
	}
	return grants
}

// listRestrictions returns the deny list and the ask list of each settings file. An entry of skillOverrides that
// restricts counts as a deny rule.
func listRestrictions(project *toolset.Project) [][]settings.Rule {
	var lists [][]settings.Rule
	add := func(file *settings.File) {
		deny := slices.Clone(file.Deny)
		for _, entry := range file.Root.Get("skillOverrides").Entries() {
			if entry.Value.Text != "on" && entry.Value.Text != "name-only" {
				deny = append(deny, settings.ParseRule("Skill("+entry.Key+")", entry.Span))
			}
		}
		lists = append(lists, deny, file.Ask)
	}
	for _, scope := range project.Scopes {
		for _, file := range scope.Settings {
			add(file)
		}
	}
	if project.Managed != nil {
		add(project.Managed)
	}
	return lists
}

func matchesName(rule settings.Rule, tool, name string) bool {
	if tool == "" {
		return strings.HasPrefix(rule.Pattern(), name+"__") || model.MatchGlob(rule.Pattern(), name+"__*")
	}
	pattern := strings.TrimPrefix(strings.TrimSuffix(rule.Specifier, " *"), "/")
	return rule.Tool == tool && (model.MatchGlob(pattern, name) || pattern == name+":*")
}

// listRenamedServerGrants returns the rules that a plugin's servers escape when they or the plugin are renamed.
func (c *comparison) listRenamedServerGrants(pair scopePair) []model.Grant {
	oldPrefixes := map[string]string{} // by definition
	for _, server := range pair.base.Servers {
		if !pair.head.HasServer(server.Name) {
			oldPrefixes[server.Key()] = strings.TrimSuffix(server.Pattern(), "__*")
		}
	}
	var grants []model.Grant
	for _, server := range pair.head.Servers {
		if oldPrefix, found := oldPrefixes[server.Key()]; found {
			newPrefix := strings.TrimSuffix(server.Pattern(), "__*")
			grants = append(grants, c.listEscapedRules(invocation{name: oldPrefix}, invocation{name: newPrefix})...)
		}
	}
	return grants
}

// addDroppedOuterRules makes a nested scope's first settings file need approval if it lacks an outer deny rule. If the
// file has a grant of its own, that grant becomes high risk instead, so that a stored approval of it stays sufficient.
func (c *comparison) addDroppedOuterRules(pair scopePair, change *model.Change) {
	grants := c.listDroppedOuterRules(pair)
	index := slices.IndexFunc(change.Grants, func(grant model.Grant) bool { return grant.Risk == change.Risk() })
	if len(grants) == 0 || change.Risk().Rank() < model.RiskNormal.Rank() {
		change.AddGrants(grants)
		return
	}
	if own := &change.Grants[index]; own.Risk != model.RiskHigh {
		own.Effect = model.EffectLosesGuard
		own.Risk = model.RiskHigh
	}
	rules := xslices.Map(grants, func(grant model.Grant) string { return grant.Rule })
	change.AddNote("does not deny " + display.QuoteAll(rules, 3) + ", as the project around it does")
}

// listDroppedOuterRules returns the deny rules of the enclosing project that a nested scope's first settings file lacks.
func (c *comparison) listDroppedOuterRules(pair scopePair) []model.Grant {
	if !pair.isNested() || len(pair.base.Settings) > 0 || len(pair.head.Settings) == 0 {
		return nil
	}
	outer := pair.base.Outer
	for outer != nil && len(outer.Settings) == 0 {
		outer = outer.Outer
	}
	if outer == nil {
		return nil
	}
	var outerRules permissions.Config
	for _, file := range outer.Settings {
		outerRules.Deny = append(outerRules.Deny, file.Deny...)
	}
	if len(outerRules.Deny) == 0 || !c.consumeNestedBudget(len(outerRules.Deny)) {
		return nil
	}
	locate := func(model.Span) model.Cause {
		reason := "the deny rules of " + display.Quote(outer.Settings[0].At) + " do not apply beside this file"
		return model.NewCause(pair.head.Settings[0].Source.LineAt(0)).WithReason(reason)
	}
	var grants []model.Grant
	session := pair.head.Permissions()
	for _, ruleChange := range permissions.FindGrants(session.With(outerRules), session) {
		grants = append(grants, newRuleGrant(ruleChange, locate))
	}
	return grants
}
