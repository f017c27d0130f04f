package claude

import (
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/rules"
)

var implicitGrant = &rules.Rule{
	ID:         "implicit-grant",
	Group:      rules.GroupTools,
	Severities: []model.Severity{rules.Warning},
	Summary:    "A field adds tools that the allowlist left out.",
	Explanation: "`memory` adds Read, Write and Edit, and not only for the memory directory. `mcpServers` adds every " +
		"tool of each server, whatever `tools` lists from it. Only `disallowedTools` takes them away again.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
tools: Read, Grep
memory: project
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read, Grep
---
Review the change.`,
	Checks: []rules.Check{agentCheck(checkImplicitGrant)},
}

func checkImplicitGrant(in *agentInput) {
	if in.File.Tools.IsEffective() {
		in.checkMemoryGrant()
		in.checkServerGrants()
	}
}

func (in *agentInput) checkMemoryGrant() {
	if in.File.Memory == "" || containsTool(in.listToolEntries(), "Write") ||
		containsTool(in.listToolEntries(), "Edit") {
		return
	}
	added := in.listUnguardedWriteTools(toolset.FromMemory)
	// not-read-only reports an agent that says that it must not write.
	if len(added) > 0 && in.getReadOnlyIntent().IsZero() {
		in.Report(in.File.GetKeySpan("memory"), "memory",
			"`memory` adds %s, for any file, although `tools` leaves them out. "+
				"List them if you want that, or deny them in `disallowedTools`.",
			display.QuoteAll(added, 2))
	}
}

func (in *agentInput) checkServerGrants() {
	if len(in.File.Servers) == 0 {
		return
	}
	listedInPart := map[string]bool{}
	listedWhole := map[string]bool{}
	for _, entry := range in.listToolEntries() {
		listedInPart[model.ToMCPServerPattern(entry.Pattern())] = true
		listedWhole[entry.Pattern()] = true
	}
	for _, server := range in.File.Servers {
		pattern := server.Pattern()
		if listedInPart[pattern] && !listedWhole[pattern] && in.Agent.ExplainTool(pattern).Kind == toolset.FromServer {
			in.Report(server.Span, server.Name,
				"`mcpServers` adds every tool of %s, not only those in `tools`. Deny the others in `disallowedTools`.",
				display.Quote(server.Name))
		}
	}
}
