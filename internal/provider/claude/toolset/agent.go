package toolset

import (
	"cmp"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/xslices"
)

// Agent is what a name resolves to in a scope.
type Agent struct {
	*definition
	Name       string
	Scope      *Scope
	Foreground Toolset
	Background Toolset
	// UnknownTools holds the names that could be tools newer than the catalog.
	UnknownTools []string
	// Commands holds the injected commands of its preloaded skills. They run when it starts, with or without Bash.
	Commands []Command
	// Capabilities is what its tools and those commands can do.
	Capabilities model.Capability

	mcp       mcpSet
	isSession bool // it is the main conversation, and not a subagent
}

// Toolset is what an agent gets when it is started in the foreground, or in the background.
type Toolset struct {
	Launches bool     `json:"launches"`
	Tools    []string `json:"tools"`  // built-in tools by name, then MCP patterns
	Except   []string `json:"except"` // MCP tools that the patterns do not bring
}

// NewEmptyAgent returns an agent without files, tools or grants. A new agent is compared with it.
func NewEmptyAgent(scope *Scope) *Agent { return &Agent{definition: &definition{}, Scope: scope} }

// Files returns the files that define the agent: one, unless its name is taken twice.
func (a *Agent) Files() []*discovery.Agent { return a.files }

// File returns the first of Files.
func (a *Agent) File() *discovery.Agent { return a.files[0] }

// IsBuiltIn reports whether Claude Code itself defines the agent.
func (a *Agent) IsBuiltIn() bool { return a.home == nil }

// Home returns the scope that defines the agent, or nil for a built-in one.
func (a *Agent) Home() *Scope { return a.home }

// IsMain reports whether the settings run the main conversation as this agent.
func (a *Agent) IsMain() bool { return a.isSession || a.Name == a.Scope.env.mainAgentName }

// ResolveFileAlone returns the agent that one of its files would give by itself.
func (a *Agent) ResolveFileAlone(file *discovery.Agent) *Agent {
	if len(a.files) == 1 {
		return a
	}
	return a.Scope.ResolveFile(file)
}

// HasTool reports whether the agent has the tool in either mode. For an MCP pattern, some of its tools are enough.
func (a *Agent) HasTool(tool string) bool {
	if catalog.IsMCP(tool) {
		return a.mcp.intersects(tool)
	}
	return slices.Contains(a.Foreground.Tools, tool) || slices.Contains(a.Background.Tools, tool)
}

// Tools returns what the agent has in either mode.
func (a *Agent) Tools() []string {
	if a.Foreground.Launches {
		return a.Foreground.Tools // The background only ever removes tools.
	}
	return a.Background.Tools
}

// ExplainTool returns the reason for which the agent has or lacks a built-in tool or an MCP pattern.
func (a *Agent) ExplainTool(tool string) Reason {
	for _, file := range a.files[1:] {
		if reason := a.newResolver(file).explainTool(tool); reason.Grants() {
			return reason
		}
	}
	return a.newResolver(a.File()).explainTool(tool)
}

// HasSameTools reports whether two agents get the same tools in both modes.
func (a *Agent) HasSameTools(other *Agent) bool {
	return a.Foreground.equal(other.Foreground) && a.Background.equal(other.Background) &&
		slices.Equal(a.UnknownTools, other.UnknownTools)
}

func (m *Toolset) equal(other Toolset) bool {
	return m.Launches == other.Launches && slices.Equal(m.Tools, other.Tools) && slices.Equal(m.Except, other.Except)
}

// ListToolsNotIn returns the tools that the agent has, in either mode, and that the other lacks in that mode. The other
// may be nil.
func (a *Agent) ListToolsNotIn(other *Agent) []string {
	if other == nil {
		other = NewEmptyAgent(a.Scope)
	}
	builtIn := slices.Concat(
		xslices.Subtract(a.Foreground.Tools, other.Foreground.Tools),
		xslices.Subtract(a.Background.Tools, other.Background.Tools),
	)
	builtIn = slices.DeleteFunc(builtIn, catalog.IsMCP)
	extra := slices.Concat(builtIn, xslices.Subtract(a.UnknownTools, other.UnknownTools), a.mcp.subtract(&other.mcp))
	return xslices.SortUnique(extra)
}

// Model returns the model that the agent runs on, or "inherit" for its caller's.
func (a *Agent) Model() string {
	return cmp.Or(a.Scope.LookupSetting("env", "CLAUDE_CODE_SUBAGENT_MODEL").Str(), a.File().Model, "inherit")
}

// ListStartableAgents returns the agents named in `Agent(a, b)`. That list limits only a main agent.
func (a *Agent) ListStartableAgents() (names []string, limited bool) {
	for _, file := range a.files {
		if !file.Tools.IsEffective() {
			return nil, false
		}
		for _, entry := range file.Tools.Entries {
			if entry.Tool != "Agent" {
				continue
			}
			if entry.Specifier == "" {
				return nil, false
			}
			names = append(names, strings.Fields(strings.ReplaceAll(entry.Specifier, ",", " "))...)
		}
	}
	return names, true
}

// IsIsolated reports whether the agent is sure to run in a worktree of its own.
func (a *Agent) IsIsolated() bool {
	sharesDirectory := func(file *discovery.Agent) bool { return !file.Worktree }
	return len(a.files) > 0 && !a.isSession && !slices.ContainsFunc(a.files, sharesDirectory)
}

// resolve works out the agent's tools. Where several files claim its name, it gets what any of them gives.
func (a *Agent) resolve() {
	for i, file := range a.files {
		r := a.newResolver(file)
		if !r.agentDenySpan.IsZero() {
			break
		}
		foreground, background := r.listBuiltInTools()
		if file.Background && !a.isSession {
			foreground = background
		}
		mcp := r.resolveMCPTools()
		if i == 0 {
			a.mcp = mcp
		} else {
			a.mcp.addAll(&mcp)
		}
		hasMCP := len(mcp.included.spans) > 0
		a.Foreground.addTools(foreground, hasMCP || len(foreground) > 0 || !r.isRejectedIfEmpty())
		a.Background.addTools(background, hasMCP || len(background) > 0 || !r.isRejectedIfEmpty())
		a.UnknownTools = xslices.SortUnique(slices.Concat(a.UnknownTools, r.listUnknownTools()))
		a.Commands = append(a.Commands, a.listPreloadedCommands(file)...)
	}
	a.Foreground.addMCP(&a.mcp)
	a.Background.addMCP(&a.mcp)

	release := a.Scope.Project.Release
	a.Capabilities = release.GetCapabilities(a.Tools()) | release.GetCapabilities(a.UnknownTools)
	if len(a.Commands) > 0 {
		a.Capabilities |= model.CapabilityShell
	}
}

func (m *Toolset) addTools(tools []string, launches bool) {
	m.Tools = xslices.SortUnique(slices.Concat(m.Tools, tools))
	m.Launches = m.Launches || launches
}

func (m *Toolset) addMCP(set *mcpSet) {
	// The two modes may share one list, so the patterns go on a copy.
	m.Tools = slices.Concat(m.Tools, set.included.listSorted())
	m.Except = set.excluded.listSorted()
}
