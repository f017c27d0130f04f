package diff

import (
	"cmp"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/provider/claude/toolset"
)

// newRuleGrant turns what the permission engine found into a grant. The function lost gives the cause for a span of
// the base that is gone.
func newRuleGrant(ruleChange permissions.Grant, explainLoss compare.LocateFunc) model.Grant {
	rule := ruleChange.Rule
	grant := model.Grant{
		Kind:       model.GrantGuard,
		Label:      compare.FormatLabel(rule.Text),
		Capability: cmp.Or(ruleChange.Capability, model.CapabilityUnknown),
		Effect:     model.EffectLosesGuard,
		Rule:       display.Sanitize(rule.Text),
	}
	if ruleChange.Example.Tool != "" && ruleChange.WithoutPrompt {
		grant.Example = compare.FormatLabel(ruleChange.Example.String())
	}
	switch ruleChange.Change {
	case permissions.AllowAdded:
		grant.Kind = model.GrantPermission
		grant.Key = "allow " + rule.Key()
		grant.Effect = ruleChange.Effect
		grant.Summary = "may use " + display.Quote(rule.Text) + " without a prompt"
		grant.Cause = model.NewCause(rule.Span)
	case permissions.DenyRemoved:
		grant.Key = "deny " + rule.Key()
		grant.Summary = "is no longer denied " + display.Quote(rule.Text)
		grant.Cause = explainLoss(rule.Span)
	case permissions.AskRemoved:
		grant.Key = "ask " + rule.Key()
		grant.Summary = "no longer has to ask for " + display.Quote(rule.Text)
		grant.Cause = explainLoss(rule.Span)
	}
	return grant
}

// modeExamples are calls that a wider mode may let through, the worst first.
var modeExamples = []struct {
	call   model.Call
	effect model.Effect
}{
	{model.Call{Tool: "Bash", Argument: "rm -rf src"}, model.EffectDestroys},
	{model.Call{Tool: "Write", Argument: "src/main.c"}, model.EffectOrdinary},
	{model.Call{Tool: "Edit", Argument: "src/main.c"}, model.EffectOrdinary},
}

// newModeGrant returns the grant for a caller that runs in a wider mode than before, without its cause.
func newModeGrant(previous, current toolset.PermissionMode, after toolset.Access) model.Grant {
	grant := model.Grant{
		Kind:       model.GrantPermission,
		Key:        current.Name,
		Label:      current.Name + " mode",
		Capability: model.CapabilityShell | model.CapabilityWrite,
		Mode:       current.Name,
		Edits:      []model.Edit{{Part: "permission mode", Old: previous.Name, New: current.Name}},
		Summary: "asks for permission less (" + display.Quote(
			previous.Name,
		) + " → " + display.Quote(
			current.Name,
		) + ")",
	}
	before := after
	before.Engine = after.Engine.With(permissions.Config{Mode: previous.Name, ModeByFlag: true})
	for _, example := range modeExamples {
		ranBefore := before.Can(example.call).Decision == model.DecisionAllow
		if !ranBefore && after.Can(example.call).Decision == model.DecisionAllow {
			grant.Example = example.call.String()
			grant.Effect = example.effect
			break
		}
	}
	if current.Name == "bypassPermissions" || current.Name == "auto" {
		grant.Effect = model.EffectBypassesPrompts
	}
	return grant
}

// listDefaultModeGrants returns a grant if the session starts in a wider mode, or if the mode that its settings set is
// wider for a user who has no auto mode.
func (c *comparison) listDefaultModeGrants(pair scopePair) []model.Grant {
	previous, current := pair.base.StartingMode(), pair.head.StartingMode()
	// The removal of disableAutoMode is a grant of its own, and a newer release is not a change to the settings.
	if !current.IsWiderThan(previous) || pair.base.IsAutoModeDisabled() || previous.Span.IsZero() {
		previous, current = pair.base.DefaultMode(), pair.head.DefaultMode()
	}
	if !current.IsWiderThan(previous) {
		return nil
	}
	after := pair.head.Session().Access()
	after.Engine = after.Engine.With(permissions.Config{Mode: current.Name})
	grant := newModeGrant(previous, current, after)
	grant.Cause = cmp.Or(model.NewCause(current.Span), c.LocateRemoved(previous.Span))
	if current.Name == "auto" && current.Span.Text() != "auto" && current.Span.Text() != `"auto"` {
		grant.Cause.Reason = "a session starts in auto mode unless another mode is set"
	}
	return []model.Grant{grant}
}
