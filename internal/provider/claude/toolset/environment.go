package toolset

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/source"
	"agentgate/internal/tree"
)

// An environment is what a scope's settings and MCP files do to every agent in it.
type environment struct {
	release *catalog.Release
	// files holds the settings in effect. The last one's values win.
	files []*settings.File
	// sharedLocal is the top directory's settings.local.json, if it applies here and is not the scope's own.
	sharedLocal *settings.File
	// mcpFiles holds each .mcp.json that applies, the outermost first.
	mcpFiles []*settings.MCPFile

	denied             map[string]model.Span // built-in tools that no agent gets
	deniedMCP          patternSet
	disabledMCP        patternSet // servers that never start, so that a reference to one finds nothing
	deniedAgents       map[string]model.Span
	memoryDisabledSpan model.Span
	depth              int // how long a chain of agents may be
	depthSpan          model.Span
	mainAgentName      string // the name of the agent that the main conversation runs as
	toolsKey           string
}

func newEnvironment(s *Scope) *environment {
	p := s.Project
	e := &environment{
		release:      p.Release,
		depth:        p.Release.SpawnDepth,
		files:        slices.Clone(s.Settings),
		denied:       map[string]model.Span{},
		deniedAgents: map[string]model.Span{},
	}
	if s.Kind == discovery.ScopeProject {
		e.addOuterFiles(s)
	}
	if p.Managed != nil {
		e.files = append(e.files, p.Managed)
	}
	for _, file := range e.files {
		e.addValues(p, file.Root)
		for _, rule := range file.Deny {
			e.addDeny(rule)
		}
	}
	// In a plugin's settings, the name of one of its own agents needs no prefix.
	if s.Kind == discovery.ScopePlugin && e.mainAgentName != "" && !strings.HasPrefix(e.mainAgentName, s.Plugin+":") {
		e.mainAgentName = s.Plugin + ":" + e.mainAgentName
	}
	e.toolsKey = model.Digest(slices.Concat(
		slices.Sorted(maps.Keys(e.denied)),
		e.deniedMCP.listSorted(),
		e.disabledMCP.listSorted(),
		slices.Sorted(maps.Keys(e.deniedAgents)),
		[]string{e.mainAgentName, strconv.Itoa(e.depth), strconv.FormatBool(e.memoryDisabledSpan.IsZero())},
	)...)
	return e
}

// addOuterFiles adds what reaches a scope from the directories around it. That is every .mcp.json, but of the settings
// only the top directory's settings.local.json.
func (e *environment) addOuterFiles(s *Scope) {
	p := s.Project
	for _, dir := range slices.Backward(tree.ListAncestors(s.Dir)) {
		if file := p.MCP[dir]; file != nil {
			e.mcpFiles = append(e.mcpFiles, file)
		}
	}
	root := p.projects["."]
	if root == nil || s.Dir == "." || !p.Release.SharesLocalSettings {
		return
	}
	for _, file := range root.Settings {
		if strings.EqualFold(path.Base(file.At), "settings.local.json") {
			e.sharedLocal = file
			e.files = append(e.files, file)
		}
	}
}

func (e *environment) addValues(p *Project, root *source.Value) {
	if enabled := root.Get("autoMemoryEnabled"); enabled.IsBool(false) {
		e.memoryDisabledSpan = enabled.Span
	} else if enabled != nil {
		e.memoryDisabledSpan = model.Span{}
	}
	if value := root.Get("env").Get(settings.SpawnDepthVariable); value != nil && e.release.ReadsSpawnDepth {
		depth, err := strconv.Atoi(strings.TrimSpace(value.Text))
		if err == nil && depth > 0 {
			e.depth = depth
			e.depthSpan = value.Span
		}
	}
	if agent := root.Get("agent"); agent != nil {
		e.mainAgentName = agent.Text
	}
	for _, name := range root.Get("disabledMcpjsonServers").Elements() {
		pattern := settings.ToServerPattern(name.Text)
		if server, found := e.findServer(p, pattern); found && server.Name == name.Text {
			e.disable(pattern, name.Span)
		}
	}
	for _, entry := range root.Get("deniedMcpServers").Elements() {
		if name := entry.Get("serverName"); name.Str() != "" {
			e.disable(settings.ToServerPattern(name.Text), name.Span)
		}
	}
}

// findServer looks for a server in the .mcp.json files. The innermost definition wins.
func (e *environment) findServer(p *Project, pattern string) (Server, bool) {
	for _, file := range slices.Backward(e.mcpFiles) {
		if server, found := p.servers[file][pattern]; found {
			return server, true
		}
	}
	return Server{}, false
}

func (e *environment) disable(server string, span model.Span) {
	e.deniedMCP.add(server, span)
	e.disabledMCP.add(server, span)
}

// addDeny notes the tools and agents that a deny rule takes away. Other rules only refuse some calls of a tool.
func (e *environment) addDeny(rule settings.Rule) {
	if rule.Specifier != "" {
		if rule.Tool == "Agent" {
			e.deniedAgents[rule.Specifier] = rule.Span
		}
		return
	}
	if catalog.IsMCP(rule.Tool) {
		e.deniedMCP.add(rule.Pattern(), rule.Span)
	} else if model.MatchGlob(rule.Tool, allMCP) {
		e.deniedMCP.add(allMCP, rule.Span)
	}
	for _, tool := range e.release.Tools {
		if model.MatchGlob(rule.Tool, tool.Name) || rule.Tool == tool.Needs {
			e.denied[tool.Name] = rule.Span
		}
	}
}
