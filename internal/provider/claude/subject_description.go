package claude

import (
	"cmp"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/provider/claude/toolset"
)

func (s subject) Summarize() model.Description {
	caller := s.caller
	scope := caller.Agent.Scope
	switch caller.Kind {
	case model.KindAgent:
		return describeToolset(caller)
	case model.KindSkill:
		description := describeToolset(caller)
		if len(caller.Skill.AllowedTools.Entries) > 0 {
			description.AllowRules = listAllowRules(caller, scope.Permissions())
		}
		description.Programs = summarizePrograms(scope.ListSkillHooks(caller.Skill), nil, caller.Commands())
		return description
	}
	return describeGrants(caller)
}

func (s subject) ExplainTools() model.Description {
	description := describeToolset(s.caller)
	description.Reasons = explainTools(s.caller.Agent)
	return description
}

func (s subject) Explain() model.Description {
	description := describeGrants(s.caller)
	description.Reasons = explainTools(s.caller.Agent)
	shared, own := s.caller.Agent.Scope.BuildConfig(), s.caller.OwnConfig()
	for _, rule := range slices.Concat(own.Deny, shared.Deny) {
		description.Restrictions = append(description.Restrictions, describeRule(rule, model.DecisionDeny))
	}
	for _, rule := range slices.Concat(own.Ask, shared.Ask) {
		description.Restrictions = append(description.Restrictions, describeRule(rule, model.DecisionAsk))
	}
	return description
}

func describeToolset(caller *toolset.Caller) model.Description {
	agent := caller.Agent
	// An agent is described by the mode that its file sets, although a session in auto mode overrides that.
	configured := agent.PermissionMode()
	mode := caller.Mode().Name
	if !configured.Span.IsZero() {
		mode = configured.Name
	}
	description := model.Description{
		Subject:              caller.Subject,
		Path:                 caller.Path(),
		Foreground:           model.Toolset(agent.Foreground),
		Background:           model.Toolset(agent.Background),
		UnknownTools:         agent.UnknownTools,
		Capabilities:         caller.Capabilities(),
		IndirectCapabilities: agent.ComputeReach() &^ caller.Capabilities(),
		Model:                display.Truncate(display.Sanitize(agent.Model()), 100),
		PermissionMode:       mode,
		ModeRank:             catalog.RankPermissiveness(configured.Name) - catalog.RankPermissiveness("default"),
	}
	switch caller.Kind {
	case model.KindAgent:
		description.Purpose = formatPurpose(agent.File().Description)
	case model.KindSkill:
		description.Purpose = formatPurpose(caller.Skill.Description)
	case model.KindWorkflow:
		description.Workflow = caller.Job.Describe(agent.Scope.Project.FindExposure(caller.Job))
	}
	return description
}

// describeGrants is describeToolset with all the allow rules and programs that apply to caller.
func describeGrants(caller *toolset.Caller) model.Description {
	noRules := permissions.New(permissions.Config{Release: caller.Agent.Scope.Project.Release})
	description := describeToolset(caller)
	description.AllowRules = listAllowRules(caller, noRules)
	description.Programs = summarizePrograms(caller.Hooks(), listServers(caller), caller.Commands())
	return description
}

// formatPurpose returns text as one short, printable line.
func formatPurpose(text string) string {
	words := strings.Fields(display.Truncate(text, 1000))
	return display.Truncate(display.Sanitize(strings.Join(words, " ")), 300)
}

// explainTools explains every built-in tool, and each other tool that agent has or names.
func explainTools(agent *toolset.Agent) []model.ToolReason {
	names := slices.Concat(agent.Tools(), agent.UnknownTools, agent.Foreground.Except)
	for _, tool := range agent.Scope.Project.Release.Tools {
		names = append(names, tool.Name)
	}
	for _, entry := range agent.File().Tools.Entries {
		if pattern, ok := toolset.ParseMCPPattern(entry, false); ok && catalog.IsMCP(pattern) {
			names = append(names, pattern)
		}
	}
	slices.Sort(names)

	var granted, absent []model.ToolReason
	for _, name := range slices.Compact(names) {
		if reason := explainTool(agent, name); reason.Has {
			granted = append(granted, reason)
		} else {
			absent = append(absent, reason)
		}
	}
	compareCapability := func(a, b model.ToolReason) int { return cmp.Compare(a.Capability, b.Capability) }
	slices.SortStableFunc(granted, compareCapability)
	slices.SortStableFunc(absent, compareCapability)
	return slices.Concat(granted, absent)
}

func explainTool(agent *toolset.Agent, name string) model.ToolReason {
	release := agent.Scope.Project.Release
	cause := agent.ExplainTool(name)
	location := cause.Span.Location()
	reason := model.ToolReason{
		Tool:       name,
		Capability: release.GetCapability(name),
		Has:        cause.Grants(),
		Reason:     cause.Kind.String(),
		Path:       location.Path,
		Line:       location.Line,
	}
	if !reason.Has || catalog.IsMCP(name) {
		return reason
	}
	tool, known := release.LookupTool(name)
	switch {
	case !known:
		reason.Note = "only if a newer release has it"
	case !agent.HasTool(name):
		reason.Has = false
		reason.Reason = "removed in the background, where `background: true` always runs it"
	case tool.Reach == catalog.ForegroundOnly && !agent.IsMain():
		reason.Note = strings.TrimSuffix("foreground only; "+tool.Condition, "; ")
	default:
		reason.Note = tool.Condition
	}
	return reason
}

// listAllowRules returns the allow rules by which caller, with the tools that it has, may do more than baseline allows.
func listAllowRules(caller *toolset.Caller, baseline *permissions.Engine) []model.PermissionRule {
	var rules []model.PermissionRule
	for _, grant := range permissions.FindGrants(baseline, caller.Permissions()) {
		if grant.Change == permissions.AllowAdded && slices.ContainsFunc(grant.Tools, caller.Agent.HasTool) {
			rule := describeRule(grant.Rule, model.DecisionAllow)
			rule.Effect = cmp.Or(grant.Effect, model.EffectOrdinary)
			rule.Risk = grant.Effect.Risk()
			rules = append(rules, rule)
		}
	}
	slices.SortStableFunc(rules, func(a, b model.PermissionRule) int { return b.Effect.Rank() - a.Effect.Rank() })
	return rules
}

func describeRule(rule settings.Rule, decision model.Decision) model.PermissionRule {
	location := rule.Span.Location()
	return model.PermissionRule{
		Rule:     display.Sanitize(rule.Text),
		Decision: decision,
		Path:     location.Path,
		Line:     location.Line,
	}
}

// listServers returns the servers that run for caller. A session starts every server, but for an agent only those
// count whose tools it has.
func listServers(caller *toolset.Caller) []toolset.Server {
	servers := slices.Concat(caller.Agent.Servers(), caller.Agent.Scope.MCPServers())
	return slices.DeleteFunc(servers, func(server toolset.Server) bool {
		return caller.Kind == model.KindAgent && !caller.Agent.HasTool(server.Pattern())
	})
}

func summarizePrograms(
	hooks []toolset.Hook,
	servers []toolset.Server,
	commands []toolset.Command,
) []model.ProgramSummary {
	var programs []model.ProgramSummary
	addProgram := func(kind model.ProgramKind, name, matcher, command string, span model.Span) {
		location := span.Location()
		programs = append(programs, model.ProgramSummary{
			Kind:    kind,
			Name:    name,
			Matcher: matcher,
			Command: display.Sanitize(command),
			Path:    location.Path,
			Line:    location.Line,
		})
	}
	for _, hook := range hooks {
		addProgram(model.ProgramHook, hook.Event, hook.Matcher, hook.MaskedLine(), hook.Target().Span)
	}
	for _, server := range servers {
		addProgram(model.ProgramMCPServer, server.Name, "", server.MaskedLine(), server.Span)
	}
	for _, command := range commands {
		addProgram(model.ProgramInjectedCommand, command.Skill.Name, "", command.Line(), command.Target().Span)
	}
	return programs
}
