package permissions

import (
	"slices"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/settings"
)

// RuleChange is the kind of change that makes a configuration more permissive.
type RuleChange string

// The rule changes.
const (
	AllowAdded  RuleChange = "new-allow"
	DenyRemoved RuleChange = "lost-deny"
	AskRemoved  RuleChange = "lost-ask"
)

// Grant is one rule whose change gives some calls a more permissive decision.
type Grant struct {
	// Rule is an added allow rule, or a removed or narrowed deny or ask rule. An exception such as Read(!.env) was
	// removed if it is an allow rule, and added otherwise.
	Rule       settings.Rule
	Change     RuleChange
	Effect     model.Effect
	Capability model.Capability
	Tools      []string // the tools that the rule governs, or a glob for MCP tools
	// Example is a call whose decision is confirmed to be more permissive. It is the zero Call if none was found.
	Example       model.Call
	WithoutPrompt bool // Example now runs without a prompt
}

// FindGrants lists the rules that make after more permissive than before. A rule that is covered by another, overridden
// or inert is not a grant. The caller must compare modes, hooks and directories.
func FindGrants(before, after *Engine) []Grant {
	c := comparison{before: before.stripMode(after), after: after.stripMode(before)}
	var grants []Grant
	for _, r := range after.listUnsharedRules(before, model.DecisionAllow) {
		if before.isAlwaysInAutoMode() && getGoverningTool(r.Tool) == "Read" {
			continue // that mode already reads any path
		}
		if grant, ok := c.compareAllowRule(r); ok {
			grants = append(grants, grant)
		}
	}
	for _, list := range []model.Decision{model.DecisionDeny, model.DecisionAsk} {
		for _, r := range before.listUnsharedRules(after, list) {
			if c.isRestrictionRemoved(r) {
				grants = append(grants, c.newRemovalGrant(r))
			}
		}
	}
	return slices.Concat(grants, c.findExceptionGrants(), findRestoredGrants(before, after))
}

// stripMode returns the engine without its sandbox and its mode, which can mask a rule's effect. If both engines always
// accept edits, the result does too, because a rule for such an edit grants nothing.
func (e *Engine) stripMode(other *Engine) *Engine {
	plain := *e
	plain.sandboxed = false
	plain.mode = ""
	if e.alwaysAcceptsEdits() && other.alwaysAcceptsEdits() {
		plain.mode = "acceptEdits"
	}
	return &plain
}

func (e *Engine) alwaysAcceptsEdits() bool { return e.mode == "acceptEdits" || e.isAlwaysInAutoMode() }

// listUnsharedRules returns the rules of a list, without exceptions and without the layers that both engines share.
func (e *Engine) listUnsharedRules(other *Engine, list model.Decision) []*rule {
	var rules []*rule
	for _, l := range e.layers {
		if slices.Contains(other.layers, l) {
			continue
		}
		for _, r := range l.selectList(list).rules {
			if !r.negated {
				rules = append(rules, r)
			}
		}
	}
	return rules
}

// A comparison contains two engines that decide by their rules alone.
type comparison struct {
	before, after *Engine
}

func (c comparison) compareAllowRule(r *rule) (Grant, bool) {
	if c.before.allowsAllOf(r) || c.after.restrictsAllOf(r) {
		return Grant{}, false
	}
	samples := slices.DeleteFunc(r.listSamples(), func(candidate sample) bool { return c.isUnchanged(r, candidate) })
	if len(samples) == 0 {
		return Grant{}, false
	}
	hasEqualOrHigherRank := func(wider *rule) bool { return wider.listSamples()[0].effect.Rank() >= samples[0].effect.Rank() }
	if c.after.isCoveredInOwnList(r, hasEqualOrHigherRank) {
		return Grant{}, false
	}
	grant := c.newGrant(r, samples[0].effect)
	for _, candidate := range samples {
		if c.before.decideByRules(candidate.call).decision != model.DecisionAllow &&
			c.after.decideByRules(candidate.call).isCertainlyAllowed() {
			grant.Example = candidate.call
			grant.WithoutPrompt = true
			break
		}
	}
	return grant, true
}

// isUnchanged reports whether a sample of the added allow rule r was already allowed, or is still restricted.
func (c comparison) isUnchanged(r *rule, candidate sample) bool {
	if r.isExactCommand() {
		current := c.after.decideByRules(candidate.call)
		isOverridden := current.certain && current.decision != model.DecisionAllow && current.rule != nil
		return isOverridden || c.before.decideByRules(candidate.call).isCertainlyAllowed()
	}
	if candidate.family == "" {
		return false
	}
	family := compileRule(settings.Rule{Tool: r.Tool, Specifier: candidate.family + ":*"}, model.DecisionAllow)
	return c.before.allowsAllOf(family) || c.after.restrictsAllOf(family)
}

// isRestrictionRemoved reports whether the deny or ask rule r was effective, and no equally strict rule replaces it.
func (c comparison) isRestrictionRemoved(r *rule) bool {
	if c.after.covers(model.DecisionDeny, r, nil) ||
		r.list == model.DecisionAsk && c.after.covers(model.DecisionAsk, r, nil) {
		return false
	}
	if r.list == model.DecisionAsk && c.before.covers(model.DecisionDeny, r, nil) {
		return false
	}
	// If a wider rule was also removed, only that one is reported.
	return !c.before.isCoveredInOwnList(r, nil)
}

func (c comparison) newRemovalGrant(r *rule) Grant {
	grant := c.newGrant(r, model.EffectLosesGuard)
	for _, candidate := range limitSamples(r.listSamples()) {
		previous, current := c.before.decideByRules(candidate.call), c.after.decideByRules(candidate.call)
		if previous.decision != r.list || current.rankStrictness() >= previous.rankStrictness() || !current.certain {
			continue
		}
		if current.decision == model.DecisionAllow {
			grant.Example = candidate.call
			grant.WithoutPrompt = true
			grant.Effect = maxEffect(grant.Effect, candidate.effect)
			break
		}
		if grant.Example == (model.Call{}) && current.decision != previous.decision {
			grant.Example = candidate.call
		}
	}
	return grant
}

// limitSamples keeps the highest-ranked and the lowest-ranked samples. Deciding all of them would cost more than the
// rest of the comparison.
func limitSamples(samples []sample) []sample {
	const atEachEnd = 4
	if len(samples) <= 2*atEachEnd {
		return samples
	}
	return slices.Delete(samples, atEachEnd, len(samples)-atEachEnd)
}

func (c comparison) newGrant(r *rule, effect model.Effect) Grant {
	release := c.after.release
	tools := r.listGovernedTools(release)
	change := AllowAdded
	switch r.list {
	case model.DecisionDeny:
		change = DenyRemoved
	case model.DecisionAsk:
		change = AskRemoved
	}
	return Grant{Rule: r.Rule, Change: change, Effect: effect, Capability: release.GetCapabilities(tools), Tools: tools}
}

// listGovernedTools returns the tools whose calls the rule can decide.
func (r *rule) listGovernedTools(release *catalog.Release) []string {
	var names []string
	for _, tool := range release.Tools {
		named := r.group == wholeTool && (r.matches(tool.Name) || tool.Needs != "" && r.matches(tool.Needs))
		if named || r.group != wholeTool && (r.group == tool.Name || r.group == tool.RuledBy) {
			names = append(names, tool.Name)
		}
	}
	switch {
	case len(names) == 0:
		return []string{r.Pattern()}
	case r.group == wholeTool && r.matches("mcp__"+wildcardSentinel):
		return append(names, "mcp__*")
	}
	return names
}
