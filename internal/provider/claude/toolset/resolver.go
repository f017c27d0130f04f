package toolset

import (
	"slices"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/frontmatter"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/xslices"
)

// A resolver decides each tool for one agent file in one environment. It follows the recordings in
// internal/dev/probe/testdata/cases.jsonl.
type resolver struct {
	*environment
	file          *frontmatter.File
	disallowed    []settings.Rule // the entries of disallowedTools, if that list is in effect
	agentDenySpan model.Span      // the rule that denies the agent itself
	isSession     bool
}

func (a *Agent) newResolver(file *discovery.Agent) resolver {
	r := resolver{environment: a.Scope.env, file: file.File, isSession: a.isSession}
	if file.Disallowed.IsEffective() {
		r.disallowed = file.Disallowed.Entries
	}
	if !a.IsMain() {
		r.agentDenySpan = r.deniedAgents[a.Name]
	}
	return r
}

func findEntry(entries []settings.Rule, tool string) (model.Span, bool) {
	for i := range entries {
		if entries[i].Tool == tool {
			return entries[i].Span, true
		}
	}
	return model.Span{}, false
}

func (r resolver) explainTool(name string) Reason {
	if !r.agentDenySpan.IsZero() {
		return Reason{Kind: AgentDenied, Span: r.agentDenySpan}
	}
	if catalog.IsMCP(name) {
		return r.explainMCPTool(name)
	}
	return r.explainBuiltInTool(r.lookupTool(name))
}

// lookupTool returns the catalog's entry, or a plain one for a name that the catalog lacks.
func (r resolver) lookupTool(name string) *catalog.Tool {
	if tool, known := r.release.LookupTool(name); known {
		return tool
	}
	return &catalog.Tool{Name: name}
}

func (r resolver) explainBuiltInTool(tool *catalog.Tool) Reason {
	requested := r.explainRequest(tool)
	if !requested.Grants() {
		return requested
	}
	if !r.isSession && tool.Reach == catalog.MainOnly {
		return Reason{Kind: MainAgentOnly}
	}
	if !r.isSession && tool.Reach == catalog.PlanModeOnly && r.file.PermissionMode != "plan" {
		return Reason{Kind: NeedsPlanMode}
	}
	if span, disallowed := r.findDisallowingEntry(tool); disallowed {
		return Reason{Kind: Disallowed, Span: span}
	}
	if span, denied := r.denied[tool.Name]; denied {
		return Reason{Kind: DeniedBySettings, Span: span}
	}
	if !r.isSession && tool.Name == "Agent" && r.depth <= 1 {
		return Reason{Kind: SpawnDepthExhausted, Span: r.depthSpan}
	}
	return requested
}

// explainRequest says whether the file asks for a tool, before anything takes it away again.
func (r resolver) explainRequest(tool *catalog.Tool) Reason {
	file := r.file
	if !file.Tools.IsEffective() {
		return Reason{Kind: Inherited, Span: file.Tools.Star}
	}
	if span, listed := findEntry(file.Tools.Entries, tool.Name); listed {
		return Reason{Kind: Listed, Span: span}
	}
	if file.Memory == "" || !slices.Contains(catalog.MemoryTools, tool.Name) {
		return Reason{Kind: NotListed, Span: file.Tools.Key}
	}
	if !r.memoryDisabledSpan.IsZero() {
		return Reason{Kind: MemoryOff, Span: r.memoryDisabledSpan}
	}
	return Reason{Kind: FromMemory, Span: file.GetKeySpan("memory")}
}

func (r resolver) findDisallowingEntry(tool *catalog.Tool) (model.Span, bool) {
	span, disallowed := findEntry(r.disallowed, tool.Name)
	if !disallowed && tool.Needs != "" {
		return findEntry(r.disallowed, tool.Needs)
	}
	return span, disallowed
}

func (r resolver) listBuiltInTools() (foreground, background []string) {
	for i := range r.release.Tools {
		tool := &r.release.Tools[i]
		if !r.explainBuiltInTool(tool).Grants() {
			continue
		}
		foreground = append(foreground, tool.Name)
		if r.isSession || tool.Reach != catalog.ForegroundOnly {
			background = append(background, tool.Name)
		}
	}
	return foreground, background
}

// isRejectedIfEmpty reports whether Claude Code refuses to launch the agent if it ends up with no tools. It does,
// unless disallowedTools itself names every entry of tools.
func (r resolver) isRejectedIfEmpty() bool {
	if r.isSession || !r.release.RefusesEmptyToolset || !r.file.Tools.IsEffective() {
		return false
	}
	// For this test, an entry of disallowedTools with a specifier names nothing, unless it is for Agent.
	r.disallowed = slices.DeleteFunc(slices.Clone(r.disallowed), func(entry settings.Rule) bool {
		return entry.Specifier != "" && entry.Tool != "Agent"
	})
	disallowedMCP := collectMCPPatterns(r.disallowed, true)
	return slices.ContainsFunc(r.file.Tools.Entries, func(entry settings.Rule) bool {
		isAlias := entry.Name != entry.Tool
		if isAlias || entry.Tool == "Agent" && entry.Specifier != "" {
			return true // These never count as named.
		}
		_, disallowed := r.findDisallowingEntry(r.lookupTool(entry.Tool))
		return !disallowed && !disallowedMCP.covers(entry.Pattern())
	})
}

// listUnknownTools returns the listed names that could be tools newer than the catalog.
func (r resolver) listUnknownTools() []string {
	if !r.file.Tools.IsEffective() {
		return nil
	}
	var names []string
	for _, entry := range r.file.Tools.Entries {
		if kind, _ := r.release.Classify(entry.Tool); kind != catalog.Newer {
			continue
		}
		if _, disallowed := findEntry(r.disallowed, entry.Tool); !disallowed {
			names = append(names, entry.Tool)
		}
	}
	return xslices.SortUnique(names)
}
