package toolset

import (
	"slices"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/xslices"
)

// Access is all that decides a call. It can be rebuilt from stored values, without the tree.
type Access struct {
	ToolAccess
	Engine *permissions.Engine
	// FindSkill returns the skill that a name resolves to, or nil.
	FindSkill func(name string) *SkillAccess
	// DisabledSkills holds the names of the skills that `skillOverrides` hides from the model.
	DisabledSkills []string
}

// ToolAccess is the tools that a caller is offered. Its JSON is stored, so fields may be added but not changed.
type ToolAccess struct {
	Tools  []string `json:"tools,omitempty"`  // built-in tools and MCP patterns
	Except []string `json:"except,omitempty"` // MCP tools that are excluded from those patterns
	// Unattended is set for a workflow, where no user can answer a prompt.
	Unattended bool `json:"unattended,omitzero"`
	// LimitsAgents is set for a main agent that can start only StartableAgents.
	LimitsAgents    bool       `json:"limitsAgents,omitzero"`
	StartableAgents []string   `json:"startableAgents,omitempty"`
	AgentLimitSpan  model.Span `json:"-"`
}

// SkillAccess is what decides a call of one skill. Its JSON is stored, so fields may be added but not changed.
type SkillAccess struct {
	Name     string `json:"name"`
	UserOnly bool   `json:"userOnly,omitzero"`
	// NeedsPrompt is set if the skill has `allowed-tools` or hooks.
	NeedsPrompt  bool       `json:"needsPrompt,omitzero"`
	Span         model.Span `json:"-"`
	UserOnlySpan model.Span `json:"-"`
}

// NewSkillAccess returns the SkillAccess of skill, or nil if skill is nil.
func NewSkillAccess(skill *discovery.Skill) *SkillAccess {
	if skill == nil {
		return nil
	}
	return &SkillAccess{
		Name:         skill.Name,
		UserOnly:     !skill.ModelInvocable,
		NeedsPrompt:  len(skill.AllowedTools.Entries) > 0 || len(skill.Hooks) > 0,
		Span:         skill.Source.LineAt(0),
		UserOnlySpan: skill.Fields.Field("disable-model-invocation").Span,
	}
}

// Offers reports whether the model is offered the tool.
func (a ToolAccess) Offers(tool string) bool {
	if !catalog.IsMCP(tool) {
		return slices.Contains(a.Tools, tool)
	}
	matches := func(pattern string) bool { return model.MatchGlob(pattern, tool) }
	return slices.ContainsFunc(a.Tools, matches) && !slices.ContainsFunc(a.Except, matches)
}

// ListToolsBeyond returns, sorted, the tools and MCP patterns that a offers and other does not.
func (a ToolAccess) ListToolsBeyond(other ToolAccess) []string {
	builtIn := slices.DeleteFunc(xslices.Subtract(a.Tools, other.Tools), catalog.IsMCP)
	tools := slices.Concat(builtIn, a.newMCPSet().subtract(other.newMCPSet()))
	return xslices.SortUnique(tools)
}

func (a ToolAccess) newMCPSet() *mcpSet {
	var set mcpSet
	for _, tool := range a.Tools {
		if catalog.IsMCP(tool) {
			set.included.add(tool, model.Span{})
		}
	}
	for _, tool := range a.Except {
		set.excluded.add(tool, model.Span{})
	}
	return &set
}

// Can decides one call.
func (a Access) Can(call model.Call) permissions.Answer {
	answer := a.decide(call)
	if answer.StoppingRule == "" {
		return answer
	}
	if a.Unattended && answer.ManualDecision == model.DecisionAsk {
		answer.ManualDecision = model.DecisionDeny
	}
	answer.Reason += "; Manual mode would " + string(answer.ManualDecision) + "; to stop it, add " +
		display.Quote(answer.StoppingRule) + " to `ask` or `deny`"
	return answer
}

func (a Access) decide(call model.Call) permissions.Answer {
	tool := catalog.ResolveAlias(call.Tool)
	if !a.Offers(tool) {
		return permissions.Answer{Decision: model.DecisionAbsent, Certain: true, Reason: "the tool is not offered"}
	}
	answer := a.Engine.Decide(call)
	if a.Unattended && answer.Decision == model.DecisionAsk {
		answer.Decision = model.DecisionDeny
		answer.Reason += ", and in a workflow nobody is there to answer"
	}
	switch {
	case tool == "Skill":
		return a.decideSkill(a.FindSkill(call.Argument), answer)
	case tool == "Agent" && a.LimitsAgents && call.Argument != "" && !slices.Contains(a.StartableAgents, call.Argument):
		return permissions.Answer{
			Decision: model.DecisionDeny,
			Certain:  true,
			Reason:   "the main agent's `tools` does not list that agent",
			Span:     a.AgentLimitSpan,
		}
	}
	return answer
}

// decideSkill corrects the engine's answer with the skill's own frontmatter.
func (a Access) decideSkill(skill *SkillAccess, answer permissions.Answer) permissions.Answer {
	decidedByRule := answer.Rule.Text != ""
	switch {
	case skill == nil && !decidedByRule:
		return permissions.Answer{
			Decision: model.DecisionAllow,
			Reason:   "the repository does not define this skill, and one that pre-approves nothing needs no prompt",
		}
	case skill == nil:
		return answer
	case skill.UserOnly || slices.Contains(a.DisabledSkills, skill.Name):
		return permissions.Answer{
			Decision: model.DecisionDeny,
			Certain:  true,
			Reason:   "only a person may invoke this skill",
			Span:     skill.UserOnlySpan,
		}
	case decidedByRule || answer.Decision == model.DecisionAllow && !answer.ByClassifier || skill.NeedsPrompt:
		return answer
	}
	return permissions.Answer{
		Decision: model.DecisionAllow,
		Certain:  true,
		Reason:   "the skill has no `allowed-tools` and no hooks, so it needs no prompt",
		Span:     skill.Span,
	}
}

// ToolAccess returns the tools that the caller is offered.
func (c *Caller) ToolAccess() ToolAccess {
	access := ToolAccess{
		Tools:      slices.Concat(c.Tools(), c.Agent.UnknownTools),
		Except:     c.Agent.Foreground.Except,
		Unattended: c.Job != nil,
	}
	if startable, limited := c.Agent.ListStartableAgents(); limited && c.Agent.isSession {
		access.LimitsAgents = true
		access.StartableAgents = startable
		access.AgentLimitSpan = c.Agent.ExplainTool("Agent").Span
	}
	return access
}

// Access returns the caller's tools and permissions.
func (c *Caller) Access() Access {
	scope := c.Agent.Scope
	return Access{
		ToolAccess:     c.ToolAccess(),
		Engine:         c.Permissions(),
		FindSkill:      func(name string) *SkillAccess { return NewSkillAccess(scope.FindSkill(name)) },
		DisabledSkills: scope.ListDisabledSkills(),
	}
}

// ListDisabledSkills returns, sorted, the names of the skills that `skillOverrides` hides from the model.
func (s *Scope) ListDisabledSkills() []string {
	var names []string
	for _, file := range s.env.files {
		for _, entry := range file.Root.Get("skillOverrides").Entries() {
			if s.isSkillDisabled(entry.Key) {
				names = append(names, entry.Key)
			}
		}
	}
	return xslices.SortUnique(names)
}

func (s *Scope) isSkillDisabled(name string) bool {
	override := s.LookupSetting("skillOverrides", name).Str()
	return override == "off" || override == "user-invocable-only"
}

// Can decides one call, and gives the line responsible.
func (c *Caller) Can(call model.Call) permissions.Answer {
	return c.CanInOrder([]model.Call{call})[0]
}

// CanInOrder decides calls that are made in sequence. The order matters only after a call of Skill, because the
// skill's rules then apply to the calls that follow.
func (c *Caller) CanInOrder(calls []model.Call) []permissions.Answer {
	scope := c.Agent.Scope
	access := c.Access()
	answers := make([]permissions.Answer, len(calls))
	for i, call := range calls {
		answers[i] = access.Can(call)
		tool := catalog.ResolveAlias(call.Tool)
		switch {
		case answers[i].Decision == model.DecisionAbsent:
			answers[i] = c.explainAbsence(tool, answers[i])
		case answers[i].Decision == model.DecisionAllow && tool == "Skill":
			if skill := scope.FindSkill(call.Argument); skill != nil && !skill.Fork {
				config := GetSkillRules(skill)
				config.Hooks = listEngineHooks(scope.ListSkillHooks(skill))
				access.Engine = access.Engine.With(config)
			}
		}
	}
	return answers
}

func (c *Caller) explainAbsence(tool string, answer permissions.Answer) permissions.Answer {
	_, isBuiltIn := c.Agent.Scope.Project.Release.LookupTool(tool)
	reason := c.Agent.ExplainTool(tool)
	switch {
	case !isBuiltIn && !catalog.IsMCP(tool) && reason.Grants():
		answer.Reason = display.Quote(tool) + " is not a tool that agentgate knows"
		answer.Certain = false
	case !reason.Grants():
		answer.Reason += ": " + reason.Kind.String()
		if !c.Agent.IsBuiltIn() || reason.Kind == DeniedBySettings {
			answer.Span = reason.Span
		}
	}
	return answer
}
