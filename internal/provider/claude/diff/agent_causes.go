package diff

import (
	"cmp"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/tree"
)

// hasLostFile reports whether the file that defined the agent is gone, so that an outer or built-in one takes over.
func (p agentPair) hasLostFile() bool {
	if p.isNew() || p.before.IsBuiltIn() {
		return false
	}
	if p.after.IsBuiltIn() {
		return true
	}
	home := p.after.Home()
	return home.Kind == discovery.ScopeProject && home != p.after.Scope &&
		tree.GetDepth(home.Dir) < tree.GetDepth(p.before.Home().Dir)
}

func (p agentPair) explainLostFile() model.Cause {
	cause := p.LocateRemoved(p.before.File().Anchor())
	return cause.WithReason("this file no longer defines the agent, so another definition takes over")
}

// locateInHead returns the cause for a span of the head's agent. A zero span stands for the agent as a whole.
func (p agentPair) locateInHead(span model.Span) model.Cause {
	switch {
	case p.hasLostFile():
		return p.explainLostFile()
	case p.after.IsBuiltIn():
		return model.Cause{}
	}
	return model.NewCause(cmp.Or(span, p.after.File().Anchor()))
}

// explainLoss returns the cause for a span of the base's agent that is gone.
func (p agentPair) explainLoss(previous model.Span) model.Cause {
	files := p.after.Files()
	if p.hasLostFile() || p.before.IsBuiltIn() || p.before.Home().Dir != p.after.Home().Dir || len(files) > 1 {
		return p.locateInHead(files[len(files)-1].Anchor())
	}
	return p.LocateRemovedIn(p.after.File().Source, previous)
}

func (p agentPair) explainTool(tool string) model.Cause {
	current := p.after.ExplainTool(tool)
	if p.isNew() {
		return p.locateInHead(current.Span).WithReason(describeImplicitTool(current))
	}
	file := p.after.File()
	previous := p.before.ExplainTool(tool)
	switch {
	case previous.Kind == toolset.NotListed && current.Span.IsZero():
		return p.explainLoss(previous.Span).WithReason(describeLostList(p.after.Files()))
	case previous.Kind == toolset.Disallowed && !file.Disallowed.Star.IsZero():
		return p.locateInHead(file.Disallowed.Star).WithReason(

			"a `*` makes Claude Code ignore all of `disallowedTools`")

	case previous.Kind == toolset.Disallowed:
		return p.explainLoss(previous.Span).WithReason("`disallowedTools` no longer takes it away")
	case previous.Grants() && p.before.File().Background:
		return p.explainLoss(p.before.File().GetKeySpan("background")).WithReason("it can now run in the foreground")
	case previous.Kind == toolset.SpawnDepthExhausted:
		_, span := p.after.Scope.SpawnDepth()
		cause := cmp.Or(model.NewCause(span), p.LocateRemoved(previous.Span), p.locateInHead(current.Span))
		return cause.WithReason("subagents may now start other agents")
	case !previous.Grants() && previous.Kind != toolset.NotListed && !previous.Span.IsZero():
		return p.LocateRemoved(previous.Span).WithReason("the settings no longer take it away")
	}
	return p.locateInHead(current.Span).WithReason(describeImplicitTool(current))
}

// describeImplicitTool explains a tool that the agent's `tools` does not name.
func describeImplicitTool(current toolset.Reason) string {
	switch {
	case current.Kind == toolset.Inherited && current.Span.IsZero():
		return "it has no `tools` line, so it gets every tool"
	case current.Kind == toolset.Inherited:
		return "a `*` in `tools` gives it every tool"
	case current.Kind == toolset.FromMemory:
		return "`memory` adds Read, Write and Edit, which are not limited to the memory directory"
	case current.Kind == toolset.FromServer:
		return "`mcpServers` adds all of a server's tools, whatever `tools` says"
	}
	return ""
}

func describeLostList(files []*discovery.Agent) string {
	switch {
	case len(files) > 1:
		return "a second file has the same name and no `tools` line, and either may be the one that loads"
	case strings.Contains(files[0].Source.Text, "\ntools:"):
		return "Claude Code no longer sees the `tools` line, so the agent gets every tool"
	}
	return "the `tools` line was removed, so the agent gets every tool"
}

// explainReach finds why the agent can now do something by starting another agent.
func (p agentPair) explainReach(capability model.Capability) model.Cause {
	if !p.before.HasTool("Agent") {
		return p.explainTool("Agent")
	}
	key := reachKey{scope: p.after.Scope, capability: capability}
	if cause, known := p.reachCauses[key]; known {
		return cause
	}
	p.reachCauses[key] = p.explainReachable(capability)
	return p.reachCauses[key]
}

type reachKey struct {
	scope      *toolset.Scope
	capability model.Capability
}

// explainReachable finds an agent of the scope that has the capability, and returns why it has.
func (p agentPair) explainReachable(capability model.Capability) model.Cause {
	scope := p.after.Scope
	for _, name := range slices.Concat(scope.ListAgentNames(), []string{"general-purpose", "claude"}) {
		other := agentPair{
			comparison: p.comparison,
			before:     p.before.Scope.LookupAgent(name),
			after:      scope.LookupAgent(name),
		}
		if other.before == nil {
			other.before = toolset.NewEmptyAgent(scope)
		}
		for _, tool := range other.after.Tools() {
			if p.head.Release.GetCapability(tool) == capability {
				return other.explainTool(tool)
			}
		}
	}
	return p.locateInHead(p.after.ExplainTool("Agent").Span)
}
