package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/provider/claude/toolset"
)

// compareSession returns how the main conversation of a project scope changed, or how a plugin did.
func (c *comparison) compareSession(pair scopePair) model.Change {
	caller := pair.head.Session()
	change := model.NewChange(caller.Subject, cmp.Or(caller.Path(), pair.base.Session().Path()), model.StatusModified)
	switch {
	case pair.head.Kind == discovery.ScopeLoose:
		return change
	case pair.head.Kind == discovery.ScopePlugin:
		c.comparePlugin(pair, &change)
		return change
	case c.OnlyBesideAgents && !hasAgents(pair.base) && !hasAgents(pair.head):
		return change
	}

	before := pair.base.Fingerprint()
	after := pair.head.Fingerprint()
	if isCopyOfOuter(pair, after) {
		change.AddNote("has a copy of the settings that " + display.Quote(pair.base.Outer.Dir) + " already has")
		return change
	}
	grants := c.compareMainAgent(pair, &change)
	grants = append(grants, c.listLostPluginGuards(pair)...)
	if c.mustCompareSettings(pair, before, after) {
		grants = append(grants, c.compareSettings(pair)...)
	}
	for _, grant := range grants {
		// What comes from a file outside a nested scope is shown only for the first session that it reaches.
		isFirst := c.isFirstReport(model.NewSessionSubject(grant.Cause.Path), grant)
		if isFirst || !pair.isNested() || strings.HasPrefix(grant.Cause.Path, pair.head.Dir+"/") {
			change.AddGrant(grant.Key, grant)
		}
	}
	c.addDroppedOuterRules(pair, &change)
	if before.Own != after.Own {
		addSettingsNotes(pair, &change)
	} else if pair.isNested() && !change.Widens {
		return model.NewChange(change.Subject, change.Path, model.StatusModified)
	}
	return change
}

// isCopyOfOuter reports whether a new nested scope has exactly the settings, servers and code that the scope around
// it had in the base. Whoever can start a session there could already start the same session one directory up.
func isCopyOfOuter(pair scopePair, after toolset.Fingerprint) bool {
	outer := pair.base.Outer
	if pair.status != model.StatusAdded || outer == nil || after.Own == "" || pair.head.LookupSetting("agent") != nil {
		return false
	}
	original := outer.Fingerprint()
	return original.Own+original.Shared == after.Own+after.Shared
}

func hasAgents(scope *toolset.Scope) bool {
	return scope != nil && (len(scope.OwnAgents) > 0 || hasAgents(scope.Outer))
}

// mustCompareSettings is false where the settings did not change, or changed as in a scope that was compared.
func (c *comparison) mustCompareSettings(pair scopePair, before, after toolset.Fingerprint) bool {
	if before == after && c.isSameRelease() {
		return false
	}
	if !pair.isNested() {
		return true
	}
	if before.Own == after.Own {
		key := [2]toolset.Fingerprint{before, after}
		if c.comparedSessions[key] {
			return false
		}
		c.comparedSessions[key] = true
	}
	return c.consumeNestedBudget(measureSharedFiles(pair.base) + measureSharedFiles(pair.head))
}

// measureSharedFiles measures, in units of about one rule, the files that reach a nested scope from outside.
func measureSharedFiles(scope *toolset.Scope) int {
	const bytesPerRule = 40
	size := 0
	for _, document := range scope.Documents() {
		if !strings.HasPrefix(document.Source.Path, scope.Dir+"/") {
			size += len(document.Source.Text) / bytesPerRule
		}
	}
	return size
}

// compareSettings returns the grants that come from a scope's settings, hooks and servers.
func (c *comparison) compareSettings(pair scopePair) []model.Grant {
	var grants []model.Grant
	for _, ruleChange := range permissions.FindGrants(pair.base.Permissions(), pair.head.Permissions()) {
		if isRuleOfRemovedServer(pair, ruleChange) || c.isRedundantSkillRule(pair.head, ruleChange) {
			continue
		}
		grant := newRuleGrant(ruleChange, c.LocateRemoved)
		c.addReach(&grant, pair.head, ruleChange.Tools)
		grants = append(grants, grant)
	}
	grants = append(
		grants,
		c.compareAllowedScripts(pair.base.ListAllowedScripts(), pair.head.ListAllowedScripts(), grants)...)
	for _, grant := range c.compareServers(model.ProgramMCPServer, pair.base.MCPServers(), pair.head.MCPServers()) {
		c.addReach(&grant, pair.head, []string{settings.ToServerPattern(grant.Program.Name)})
		grants = append(grants, grant)
	}
	forAllAgents := slices.Concat(
		c.listDefaultModeGrants(pair),
		c.listSpawnDepthGrants(pair),
		c.CompareHooks(convertHooks(pair.base.OwnHooks()), convertHooks(pair.head.OwnHooks()), c.LocateRemoved),
		c.compareValues(pair),
	)
	for _, grant := range forAllAgents {
		c.addReach(&grant, pair.head, []string{anyTool})
		grants = append(grants, grant)
	}
	return append(grants, c.CompareHelpers(convertHelpers(pair.base.Helpers()), convertHelpers(pair.head.Helpers()))...)
}

// listLostPluginGuards returns the guards of the plugins that the settings no longer enable.
func (c *comparison) listLostPluginGuards(pair scopePair) []model.Grant {
	var grants []model.Grant
	for _, plugin := range pair.base.EnabledPlugins() {
		isSame := func(other *toolset.Scope) bool { return other.Plugin == plugin.Plugin || other.Dir == plugin.Dir }
		if slices.ContainsFunc(pair.head.EnabledPlugins(), isSame) {
			continue
		}
		explainLoss := func(model.Span) model.Cause {
			cause := c.LocateRemoved(pair.base.LookupSetting("enabledPlugins").Span)
			return cause.WithReason("the plugin " + display.Quote(plugin.Plugin) + " no longer loads")
		}
		grants = append(grants, c.CompareHooks(convertHooks(plugin.OwnHooks()), nil, explainLoss)...)
	}
	return grants
}

// listSpawnDepthGrants leaves out the step from a depth of 1, which shows as agents that gain the Agent tool.
func (c *comparison) listSpawnDepthGrants(pair scopePair) []model.Grant {
	previous, previousSpan := pair.base.SpawnDepth()
	current, currentSpan := pair.head.SpawnDepth()
	if current <= previous || previous <= 1 {
		return nil
	}
	return []model.Grant{{
		Kind:       model.GrantSetting,
		Key:        fmt.Sprint("depth ", current),
		Label:      fmt.Sprint("spawn depth ", current),
		Capability: model.CapabilitySpawn,
		Summary:    fmt.Sprintf("can start chains of agents %d deep, up from %d", current, previous),
		Cause:      cmp.Or(model.NewCause(currentSpan), c.LocateRemoved(previousSpan)),
	}}
}
