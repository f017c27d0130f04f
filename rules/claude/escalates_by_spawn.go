package claude

import (
	"cmp"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/rules"
)

var escalatesBySpawn = &rules.Rule{
	ID:         "escalates-by-spawn",
	Group:      rules.GroupTools,
	Severities: []model.Severity{rules.Warning},
	Summary:    "A restricted agent can start one that has what it lacks.",
	Explanation: "An agent's limits do not pass to the agents that it starts. " +
		"With `Agent` it can start `general-purpose`, which has every tool.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
tools: Read, Agent
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read
---
Review the change.`,
	Checks: []rules.Check{agentCheck(checkEscalation)},
}

func checkEscalation(in *agentInput) {
	own := in.Agent.Capabilities
	// A shell can already write and reach the network.
	if !in.Agent.HasTool("Agent") || own.Has(model.CapabilityShell) {
		return
	}
	gained := in.getSpawnableCapabilities() &^ own & (model.CapabilityShell | model.CapabilityWrite | model.CapabilityNetwork)
	if gained != 0 {
		span := cmp.Or(in.Agent.ExplainTool("Agent").Span, in.File.Disallowed.Key, in.File.Anchor())
		in.Report(span, "",
			"With `Agent`, this agent can start another that can %s, which it cannot do itself. "+
				"Remove `Agent` if its limits matter.",
			display.JoinAnd(gained.Verbs()))
	}
}

// getSpawnableCapabilities returns what the agents that this one may start can do.
func (in *agentInput) getSpawnableCapabilities() model.Capability {
	names, limited := in.Agent.ListStartableAgents()
	if !limited || !in.Agent.IsMain() {
		return in.Scope.ReachableCapabilities()
	}
	var reach model.Capability
	for _, name := range names {
		if other := in.Scope.LookupAgent(name); other != nil {
			reach |= other.ComputeReach()
		}
	}
	return reach
}
