package claude

import (
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/rules"
)

var permissionMode = &rules.Rule{
	ID:         "permission-mode",
	Group:      rules.GroupSafety,
	Severities: []model.Severity{rules.Error, rules.Warning},
	Summary:    "A permission mode that is dangerous, or is mistaken for a limit.",
	Explanation: "`bypassPermissions` lets the agent use its tools without any prompt. The other modes change who " +
		"is asked, not which tools the agent has: `plan` and `dontAsk` do not stop what the settings allow, and a " +
		"parent's mode can override them. It is a warning where only such a mode keeps an agent from writing.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
tools: Read, Bash
permissionMode: bypassPermissions
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read, Grep
permissionMode: dontAsk
---
Review the change.`,
	Checks: []rules.Check{agentCheck(checkPermissionMode)},
}

// checkPermissionMode judges the line as it is written. The policy rule judges the mode that is in effect.
func checkPermissionMode(in *agentInput) {
	mode := in.File.PermissionMode
	if mode == "" {
		return
	}
	span := in.Fields.Get("permissionMode").Span
	if mode == "bypassPermissions" {
		in.Report(span, mode,
			"`bypassPermissions` lets this agent use its tools without any prompt. "+
				"Remove it, and allow what it needs in the settings.")
		return
	}
	if !in.reliesOnMode(mode) {
		return
	}
	if writers := in.listUnguardedWriteTools(toolset.Inherited, toolset.FromMemory, toolset.Listed); len(writers) > 0 {
		in.ReportAs(rules.Warning, span, mode,
			"`%s` does not make an agent read-only: it still has %s, which the settings or a parent's mode can let "+
				"it use. Leave them out of `tools`.",
			mode, display.QuoteAll(writers, 5))
	}
}

// reliesOnMode reports whether the mode seems to be there to stop writing. An agent that lists its writing tools, or
// is set to run unattended, may well be meant to write.
func (in *agentInput) reliesOnMode(mode string) bool {
	inheritsTools := !in.File.Tools.IsEffective()
	switch mode {
	case "plan":
		return inheritsTools || in.Agent.Capabilities.Has(model.CapabilityWrite) || !in.getReadOnlyIntent().IsZero()
	case "dontAsk":
		return inheritsTools || !in.getReadOnlyIntent().IsZero()
	case "auto":
		return !in.getReadOnlyIntent().IsZero()
	}
	return false
}
