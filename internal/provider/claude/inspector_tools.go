package claude

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/provider/claude/toolset"
)

func (s subject) FindTool(pattern string) []provider.Evidence {
	pattern = settings.ParseRule(pattern, model.Span{}).Pattern()
	isAgent := s.caller.Kind == model.KindAgent
	tools := s.listMatchingTools(func(tool string) bool {
		// An agent's MCP pattern may have exceptions, which HasTool applies.
		return model.MatchGlob(pattern, tool) ||
			catalog.IsMCP(tool) && model.MatchGlob(tool, pattern) && (!isAgent || s.caller.Agent.HasTool(pattern))
	})
	if isAgent && len(tools) == 0 && catalog.IsMCP(pattern) && s.caller.Agent.HasTool(pattern) {
		return []provider.Evidence{{Span: s.caller.Agent.ExplainTool(pattern).Span}}
	}
	return tools
}

// listMatchingTools returns the tools for which matches is true. A skill has the tools that it pre-approves, a plugin
// those of its servers, and a workflow those that it can call without a prompt.
func (s subject) listMatchingTools(matches func(tool string) bool) []provider.Evidence {
	var tools []provider.Evidence
	add := func(tool string, span model.Span) {
		tools = append(tools, provider.Evidence{Span: span, Spellings: []string{tool}})
	}
	caller := s.caller
	switch caller.Kind {
	case model.KindSkill:
		for _, entry := range caller.Skill.AllowedTools.Entries {
			if matches(entry.Pattern()) {
				add(entry.Pattern(), entry.Span)
			}
		}
	case model.KindPlugin:
		for _, server := range caller.Agent.Scope.MCPServers() {
			if matches(server.Pattern()) {
				add(server.Pattern(), server.Span)
			}
		}
	default:
		for _, tool := range slices.Concat(caller.Tools(), caller.Agent.UnknownTools) {
			if !matches(tool) {
				continue
			}
			if caller.Job == nil {
				add(tool, caller.Agent.ExplainTool(tool).Span)
				continue
			}
			rule := settings.ParseRule(tool, model.Span{})
			if _, answer, found := caller.Permissions().FindCallWithoutPrompt(rule); found {
				add(tool, answer.Span)
			}
		}
	}
	return tools
}

func (s subject) FindServers(pattern string) []provider.Evidence {
	parts := strings.Split(pattern, "*")
	for i, part := range parts {
		parts[i] = getServerName(settings.ToServerPattern(part))
	}
	toolPattern := "mcp__" + strings.Join(parts, "*") + "__*"
	servers := s.caller.Agent.Scope.MCPServers()
	var found []provider.Evidence
	if s.runsInSession() {
		found = s.listNamedServers(toolPattern, servers)
	}
	for _, server := range servers {
		shortName := strings.TrimPrefix(server.Name, "plugin_"+s.caller.Name+"_")
		if !model.MatchGlob(toolPattern, server.Pattern()) && !model.MatchGlob(pattern, shortName) {
			continue
		}
		evidence := provider.Evidence{Span: server.Span, Key: server.Name, Spellings: []string{server.Name, shortName}}
		if s.runsInSession() {
			tools := s.FindTool(server.Pattern())
			if len(tools) == 0 {
				continue
			}
			evidence = provider.Evidence{Span: tools[0].Span, Spellings: evidence.Spellings, IsFromSession: true}
		}
		found = append(found, evidence)
	}
	return found
}

// listNamedServers returns the servers that match toolPattern and that an agent or a skill itself defines or names.
// mcp__* names none: it stands for servers that may not exist.
func (s subject) listNamedServers(toolPattern string, sessionServers []toolset.Server) []provider.Evidence {
	var found []provider.Evidence
	if s.caller.Kind == model.KindAgent {
		for _, server := range s.caller.Agent.Servers() {
			if model.MatchGlob(toolPattern, server.Pattern()) {
				found = append(found, provider.Evidence{Span: server.Span, Spellings: []string{server.Name}})
			}
		}
	}
	for _, tool := range s.listMatchingTools(func(tool string) bool { return model.MatchGlob(toolPattern, tool) }) {
		serverPattern := model.ToMCPServerPattern(tool.Spellings[0])
		tool.Spellings = []string{getServerName(serverPattern)}
		for _, server := range sessionServers {
			if server.Pattern() == serverPattern {
				tool.Spellings = append(tool.Spellings, server.Name)
			}
		}
		found = append(found, tool)
	}
	return found
}

// getServerName returns NAME for mcp__NAME__*.
func getServerName(serverPattern string) string {
	return strings.TrimSuffix(strings.TrimPrefix(serverPattern, model.MCPPrefix), "__*")
}

func (s subject) FindCapability(capability model.Capability) []provider.Evidence {
	agent := s.caller.Agent
	release := agent.Scope.Project.Release
	if tools := s.listMatchingTools(
		func(tool string) bool { return release.GetCapability(tool).Has(capability) },
	); tools != nil {
		return tools
	}
	if capability == model.CapabilityShell {
		if commands := s.caller.Commands(); len(commands) > 0 {
			return explainCommand(commands[0])
		}
		if hooks := agent.Scope.Hooks; s.caller.Kind == model.KindPlugin && len(hooks) > 0 {
			return []provider.Evidence{{Span: hooks[0].Target().Span, Explanation: "This hook runs by itself."}}
		}
	}
	if s.caller.Kind != model.KindAgent || !agent.ComputeReach().Has(capability) {
		return nil
	}
	if agent.HasTool("Agent") && agent.Scope.ReachableCapabilities().Has(capability) {
		return []provider.Evidence{
			{Span: agent.ExplainTool("Agent").Span, Explanation: "It can start another agent that has it."},
		}
	}
	return []provider.Evidence{
		{Span: agent.ExplainTool("Skill").Span, Explanation: "It can invoke a skill that runs a command."},
	}
}

func explainCommand(command toolset.Command) []provider.Evidence {
	return []provider.Evidence{{
		Span: cmp.Or(command.PreloadedAt, command.Target().Span),
		Explanation: fmt.Sprintf(
			"The skill %s runs %s when it starts.", display.Quote(command.Skill.Name), display.Quote(command.Line())),
	}}
}

// sessionRule is one permission rule in one session, whose result most of its agents and skills share.
type sessionRule struct {
	scope *toolset.Scope
	text  string
}

func (s subject) FindCallWithoutPrompt(text string) []provider.Evidence {
	caller := s.caller
	scope := caller.Agent.Scope
	rule := settings.ParseRule(text, model.Span{})
	facts := s.getCallFacts()
	for i, command := range facts.commands {
		matcher := s.index.denyEngines.Get(text, func() *permissions.Engine {
			return permissions.New(permissions.Config{Release: scope.Project.Release, Deny: []settings.Rule{rule}})
		})
		if facts.denyTests[i](matcher) {
			return explainCommand(command)
		}
	}
	if caller.Kind == model.KindPlugin || !caller.Agent.HasTool(rule.Pattern()) {
		return nil
	}
	inSession := s.index.callsWithoutPrompt.Get(sessionRule{scope: scope, text: text}, func() *provider.Evidence {
		return explainCallWithoutPrompt(scope.Session().Permissions(), rule)
	})
	found := inSession
	if facts.ownEngine != nil {
		found = explainCallWithoutPrompt(facts.ownEngine, rule)
	}
	if found == nil {
		return nil
	}
	evidence := *found
	evidence.IsFromSession = caller.Job == nil && inSession != nil && inSession.Span == found.Span
	// A plugin does not control the settings of its users.
	if evidence.IsFromSession && scope.Kind != discovery.ScopeProject {
		return nil
	}
	return []provider.Evidence{evidence}
}

// callFacts is the part of FindCallWithoutPrompt that does not depend on the rule.
type callFacts struct {
	once     sync.Once
	commands []toolset.Command
	// denyTests has one function for each of commands.
	denyTests []func(*permissions.Engine) bool
	// ownEngine is nil unless hasOwnPermissions.
	ownEngine *permissions.Engine
}

func (s subject) getCallFacts() *callFacts {
	facts := s.calls
	facts.once.Do(func() {
		facts.commands = s.caller.Commands()
		for _, command := range facts.commands {
			release := s.caller.Agent.Scope.Project.Release
			facts.denyTests = append(facts.denyTests, permissions.NewDenyTest(release, command.Call()))
		}
		if s.hasOwnPermissions() {
			facts.ownEngine = s.caller.Permissions()
		}
	})
	return facts
}

// hasOwnPermissions reports whether the subject's calls can be decided differently from its session's.
func (s subject) hasOwnPermissions() bool {
	caller := s.caller
	if caller.Skill != nil && len(caller.Skill.AllowedTools.Entries)+len(caller.Skill.DisallowedTools.Entries) > 0 {
		return true
	}
	return caller.Mode() != caller.Agent.Scope.Session().Mode() || caller.Agent.File().Memory != ""
}

func explainCallWithoutPrompt(engine *permissions.Engine, rule settings.Rule) *provider.Evidence {
	call, answer, found := engine.FindCallWithoutPrompt(rule)
	if !found {
		return nil
	}
	explanation := fmt.Sprintf("%s needs no prompt, because %s.", display.Quote(call.String()), answer.Reason)
	if answer.StoppingRule != "" {
		explanation += " Add " + display.Quote(rule.Text) + " to `ask` or `deny`."
	}
	return &provider.Evidence{Span: answer.Span, Key: answer.Rule.Text, Explanation: explanation}
}
