package base

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/secret"
	"agentgate/internal/xslices"
)

// maxPatterns bounds the rule patterns of one comparison, whose cost is quadratic in their number.
const maxPatterns = 2000

type sample = permissions.SampleCall

// listStandardSamples returns the calls that reveal a change of a default or a mode.
var listStandardSamples = sync.OnceValue(func() []sample {
	return listSamples(
		"Bash", "Bash(rm -rf:*)", "Bash(git push:*)", "Bash(curl:*)", "Bash(make)", "Bash(ls)",
		"Write", "Edit", "Edit(.git/hooks/pre-commit)",
		"Read", "Read(.env)", "Read(~/.ssh/id_rsa)", "WebFetch", "WebSearch", "Agent", "Skill",
	)
})

func listSamples(patterns ...string) []sample {
	var samples []sample
	for _, pattern := range patterns {
		for _, each := range permissions.ListSampleCalls(pattern) {
			// The samples of a whole tool all have the effect of its rule, wherever their paths are.
			isLocal := IsLocalPath(each.Call.Argument)
			isWritable := isLocal || each.Call.Argument == "/tmp/FILE"
			isLocalWrite := each.Effect == model.EffectWritesAnywhere && each.Call.Tool != "Bash" && isWritable
			isExternalRead := each.Effect == model.EffectOnlyReads && each.Call.Tool == "Read" && !isLocal
			if isLocalWrite || isExternalRead {
				each.Effect = model.EffectOrdinary
			}
			samples = append(samples, each)
		}
	}
	return samples
}

// accessPair is the access of one subject before and after a change.
type accessPair struct {
	before, after *Access
	// forNewTools replaces before for the calls of a tool that before lacks, since that tool is a grant of its own.
	forNewTools *Access
	locate      compare.LocateFunc
}

func (p accessPair) listToolGrants() []model.Grant {
	var grants []model.Grant
	for _, tool := range p.after.Tools {
		wasInherited := p.before.InheritsServers && !p.after.InheritsServers &&
			classifyTool(tool.Name) == model.CapabilityMCP
		if wasInherited || p.before.hasTool(tool.Name) {
			continue
		}
		grant := compare.NewToolGrant(tool.Name, classifyTool(tool.Name))
		grant.Cause = model.NewCause(tool.Span)
		grants = append(grants, grant)
	}
	return grants
}

type ruleKey struct {
	text     string
	decision model.Decision
}

func indexRules(rules []Rule) map[ruleKey]Rule {
	return xslices.IndexBy(rules, func(rule Rule) ruleKey { return ruleKey{rule.Text, rule.Decision} })
}

// listPatterns returns the distinct patterns of both sides' rules, and of the MCP tools.
func (p accessPair) listPatterns() []string {
	patterns := xslices.FlatMap(slices.Concat(p.before.Rules, p.after.Rules), func(rule Rule) []string {
		return rule.Patterns
	})
	for _, tool := range p.after.Tools {
		if classifyTool(tool.Name) == model.CapabilityMCP {
			patterns = append(patterns, tool.Name)
		}
	}
	return xslices.SortUnique(patterns)
}

// listCallGrants returns one grant for each rule, mode or default that makes some sample call less restricted.
func (p accessPair) listCallGrants() []model.Grant {
	if reflect.DeepEqual(p.before, p.after) {
		return nil
	}
	patterns := p.listPatterns()
	if len(patterns) > maxPatterns {
		return p.listUncomparedGrants()
	}
	grants := p.listOpaqueRuleGrants()
	if p.after.Mode.Rank > p.before.Mode.Rank {
		grants = append(grants, p.newModeGrant())
	}
	samples := append(listSamples(patterns...), listStandardSamples()...)
	slices.SortStableFunc(samples, func(a, b sample) int { return b.Effect.Rank() - a.Effect.Rank() })
	previousRules := indexRules(p.before.Rules)
	indexes := map[grantKey]int{}
	for i, grant := range grants {
		indexes[getGrantKey(grant)] = i
	}
	for _, each := range samples {
		grant, isGained := p.compareCall(each, previousRules)
		if !isGained {
			continue
		}
		key := getGrantKey(grant)
		i, exists := indexes[key]
		if !exists {
			indexes[key] = len(grants)
			grants = append(grants, grant)
			continue
		}
		grants[i].Capability |= grant.Capability
		grants[i].Example = cmp.Or(grants[i].Example, grant.Example)
		if grant.Effect.Rank() > grants[i].Effect.Rank() {
			grants[i].Effect = grant.Effect
		}
	}
	return grants
}

// compareCall returns the grant that explains why a call is less restricted, if it is.
func (p accessPair) compareCall(each sample, previousRules map[ruleKey]Rule) (model.Grant, bool) {
	if !p.after.hasTool(each.Call.Tool) {
		return model.Grant{}, false
	}
	current := p.after.Evaluator.Decide(each.Call)
	baseline := p.before
	if !baseline.hasTool(each.Call.Tool) {
		if current.Rule == "" {
			return model.Grant{}, false
		}
		baseline = p.forNewTools
	}
	previous := baseline.Evaluator.Decide(each.Call)
	each.Effect = limitEffect(each.Effect, current.Sandbox)
	isAllowed := current.Decision == model.DecisionAllow
	wasRestrictedByRule := previous.Rule != "" && previous.Decision != model.DecisionAllow
	if rankAnswer(current) <= rankAnswer(previous) || !isAllowed && !wasRestrictedByRule {
		return model.Grant{}, false
	}

	var grant model.Grant
	_, isKnownRule := previousRules[ruleKey{current.Rule, model.DecisionAllow}]
	isModeChanged := p.after.Mode.Rank > p.before.Mode.Rank
	switch {
	case isAllowed && current.Rule != "" && (!isKnownRule || !wasRestrictedByRule && !isModeChanged):
		grant = newAllowGrant(Rule{Text: current.Rule, Span: current.Span}, each.Effect)
		if previous.Sandbox != model.SandboxNone && current.Sandbox == model.SandboxNone {
			grant.Summary += ", outside the sandbox"
			if each.Effect == model.EffectOrdinary {
				grant.Effect = model.EffectLeavesSandbox
			}
		}
	case wasRestrictedByRule:
		grant = p.newLostRuleGrant(Rule{Text: previous.Rule, Decision: previous.Decision, Span: previous.Span})
	case isModeChanged:
		grant = p.newModeGrant()
		grant.Effect = each.Effect
	default:
		grant = p.newDefaultGrant(each, previous, current)
	}
	grant.Capability = classifyTool(each.Call.Tool)
	if isAllowed {
		grant.Example = compare.FormatLabel(secret.Mask(each.Call.String()))
	}
	return grant, true
}

// limitEffect returns the effect that a call has inside a sandbox.
func limitEffect(effect model.Effect, sandbox model.Sandbox) model.Effect {
	switch {
	case sandbox == model.SandboxNone || effect.Risk() != model.RiskHigh:
		return effect
	case sandbox == model.SandboxOnline:
		return model.EffectReachesAnyHost
	}
	return model.EffectOrdinary
}

func newAllowGrant(rule Rule, effect model.Effect) model.Grant {
	text := compare.FormatLabel(secret.Mask(rule.Text))
	return model.Grant{
		Kind:       model.GrantPermission,
		Key:        model.Digest("allow", rule.Text),
		Label:      text,
		Capability: model.RiskyCapabilities,
		Effect:     effect,
		Rule:       text,
		Summary:    "may use " + display.Quote(text) + " without a prompt",
		Cause:      model.NewCause(rule.Span),
	}
}

func (p accessPair) newLostRuleGrant(rule Rule) model.Grant {
	text := compare.FormatLabel(secret.Mask(rule.Text))
	return model.Grant{
		Kind:       model.GrantGuard,
		Key:        model.Digest(string(rule.Decision), rule.Text),
		Label:      string(rule.Decision) + " " + text,
		Capability: model.RiskyCapabilities,
		Effect:     model.EffectLosesGuard,
		Rule:       text,
		Summary:    fmt.Sprintf("is no longer subject to the %s rule %s", rule.Decision, display.Quote(text)),
		Cause:      p.locate(rule.Span),
	}
}

func (p accessPair) newModeGrant() model.Grant {
	mode := p.after.Mode
	name := compare.FormatLabel(mode.Name)
	return model.Grant{
		Kind:       model.GrantPermission,
		Key:        model.Digest("mode", mode.Name),
		Label:      name,
		Capability: model.CapabilityShell | model.CapabilityWrite,
		Effect:     mode.Effect,
		Mode:       name,
		Summary:    "runs in the mode " + display.Quote(name) + " instead of " + display.Quote(p.before.Mode.Name),
		Cause:      p.locateEither(mode.Span, p.before.Mode.Span),
	}
}

// newDefaultGrant is for a call that no rule or mode explains. All such calls with one reason share a grant.
func (p accessPair) newDefaultGrant(each sample, previous, current model.Answer) model.Grant {
	tool := compare.FormatLabel(each.Call.Tool)
	return model.Grant{
		Kind:    model.GrantPermission,
		Key:     model.Digest("default", each.Call.Tool, string(current.Sandbox), current.Span.Text()),
		Label:   tool + " with fewer restrictions",
		Effect:  each.Effect,
		Summary: "may use " + display.Quote(tool) + " with fewer restrictions",
		Cause:   p.locateEither(current.Span, previous.Span).WithReason(current.Reason),
	}
}

func (p accessPair) locateEither(current, previous model.Span) model.Cause {
	if current.IsZero() {
		return p.locate(previous)
	}
	return model.NewCause(current)
}

// listOpaqueRuleGrants compares by text the rules that have no patterns.
func (p accessPair) listOpaqueRuleGrants() []model.Grant {
	var grants []model.Grant
	previousRules, currentRules := indexRules(p.before.Rules), indexRules(p.after.Rules)
	for _, rule := range p.after.Rules {
		_, isKnown := previousRules[ruleKey{rule.Text, rule.Decision}]
		if !isKnown && len(rule.Patterns) == 0 && rule.Decision == model.DecisionAllow {
			grants = append(grants, newAllowGrant(rule, model.EffectUnreadable))
		}
	}
	for _, rule := range p.before.Rules {
		_, isKept := currentRules[ruleKey{rule.Text, rule.Decision}]
		if !isKept && len(rule.Patterns) == 0 && rule.Decision != model.DecisionAllow {
			grants = append(grants, p.newLostRuleGrant(rule))
		}
	}
	return grants
}

func (p accessPair) listUncomparedGrants() []model.Grant {
	digest := encodeAccess(&storedAccess{Access: *p.after}).Digest
	if digest == encodeAccess(&storedAccess{Access: *p.before}).Digest {
		return nil
	}
	return []model.Grant{
		{
			Kind:       model.GrantPermission,
			Key:        digest,
			Label:      "permission rules",
			Capability: model.RiskyCapabilities,
			Effect:     model.EffectUnreadable,
			Summary: fmt.Sprintf(
				"has changed permissions with over %d patterns, which is agentgate's limit",
				maxPatterns,
			),
		},
	}
}
