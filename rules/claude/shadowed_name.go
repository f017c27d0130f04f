package claude

import (
	"slices"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/rules"
)

var shadowedName = &rules.Rule{
	ID:         "shadowed-name",
	Group:      rules.GroupLoading,
	Severities: []model.Severity{rules.Notice},
	Summary:    "Overrides a built-in agent, or one in an enclosing scope.",
	Explanation: "The nearer definition wins, so whatever starts that agent now gets this one. " +
		"Deleting the file later brings the other back, with its own tools.",
	Bad: `---
name: Explore
description: Use when a change needs review.
tools: Read
---
Review the change.`,
	Good: `---
name: explorer
description: Use when a change needs review.
tools: Read
---
Review the change.`,
	Checks: []rules.Check{agentCheck(checkShadowedName)},
}

func checkShadowedName(in *agentInput) {
	if in.isInPlugin() {
		return
	}
	name := in.File.Name
	if outer := in.findOuterAgent(name); outer != nil {
		in.Report(in.File.Anchor(), name,
			"Inside %s this replaces the agent in %s. Rename it if you do not want that.",
			display.Quote(in.Scope.Dir), display.Quote(outer.File().Source.Path))
	} else if isBuiltInAgent(name) {
		in.Report(in.File.Anchor(), name,
			"This replaces Claude Code's built-in %s agent. Rename it if you do not want that.",
			display.Quote(name))
	}
}

// findOuterAgent returns the nearest agent of that name in the scopes around this one, or nil.
func (in *agentInput) findOuterAgent(name string) *toolset.Agent {
	for scope := in.Scope.Outer; scope != nil; scope = scope.Outer {
		if agent := scope.FindOwnAgent(name); agent != nil {
			return agent
		}
	}
	return nil
}

func isBuiltInAgent(name string) bool {
	return slices.ContainsFunc(catalog.BuiltIns, func(builtIn catalog.BuiltIn) bool { return builtIn.Name == name })
}
