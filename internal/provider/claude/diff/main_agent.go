package diff

import (
	"cmp"
	"slices"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/source"
)

// compareMainAgent fills in the session's tools. It returns grants where the session now runs as another agent.
// What one main agent gains is that agent's own change, and a tool that is no longer denied is a lost deny rule.
func (c *comparison) compareMainAgent(pair scopePair, change *model.Change) []model.Grant {
	p := agentPair{comparison: c, before: pair.base.MainAgent(), after: pair.head.MainAgent()}
	isSameAgent := p.before.Name == p.after.Name && p.before.IsBuiltIn() == p.after.IsBuiltIn()
	p.populateTools(change)
	if isSameAgent && !p.after.IsBuiltIn() && p.after.IsNamedMainAtHome() {
		change.Gained = []string{}
		change.Lost = []string{}
		change.Toolset = nil
		return nil
	}
	if isSameAgent && p.after.IsBuiltIn() {
		return nil
	}

	gained := slices.DeleteFunc(slices.Clone(change.Gained), func(tool string) bool {
		return p.before.ExplainTool(tool).Kind == toolset.DeniedBySettings
	})
	grants := slices.Concat(p.listToolGrants(gained), p.listReachGrants(), p.listProgramGrants(), p.listCommandGrants())
	if isSameAgent {
		return grants
	}
	cause := c.explainMainAgent(pair, p)
	for i := range grants {
		grants[i].Cause = cause
		if grants[i].Kind == model.GrantTool && grants[i].Effect != model.EffectOnlyReads {
			grants[i].Effect = model.EffectLosesGuard
		}
	}
	if !p.after.IsBuiltIn() {
		change.AddNote("runs as the agent " + display.Quote(p.after.Name))
	}
	return grants
}

func (c *comparison) explainMainAgent(pair scopePair, p agentPair) model.Cause {
	previous := pair.base.LookupSetting("agent")
	current := pair.head.LookupSetting("agent")
	switch {
	case !p.after.IsBuiltIn() && current != nil:
		return model.NewCause(current.Span).
			WithReason("the session now runs as the agent " + display.Quote(p.after.Name))
	case current != nil:
		return model.NewCause(current.Span).WithReason(

			"no agent " + display.Quote(current.Text) + " loads, so the session gets every tool")

	case previous != nil:
		return c.LocateRemoved(previous.Span).
			WithReason("the session no longer runs as the agent " + display.Quote(previous.Text))
	}
	plugins := cmp.Or(
		pair.head.LookupSetting("enabledPlugins"),
		pair.base.LookupSetting("enabledPlugins"),
		&source.Value{},
	)
	return c.LocateRemoved(plugins.Span).WithReason("a plugin no longer chooses the same main agent")
}
