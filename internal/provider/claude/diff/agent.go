package diff

import (
	"cmp"
	"slices"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/xslices"
)

// An agentPair is one agent on both sides. A new agent has no files before.
type agentPair struct {
	*comparison
	before, after *toolset.Agent
}

// compareAgent returns how an agent changed. One of the two sides may be nil.
func (c *comparison) compareAgent(scope string, before, after *toolset.Agent) model.Change {
	newest := cmp.Or(after, before)
	subject := model.Subject{Kind: model.KindAgent, Name: newest.Name, Scope: scope}
	change := model.NewChange(subject, newest.File().Source.Path, model.StatusModified)
	change.BuiltIn = newest.IsBuiltIn()
	if after == nil {
		change.Status = model.StatusRemoved
		change.Before = before.Capabilities
		change.Lost = before.ListToolsNotIn(nil)
		return change
	}
	if before == nil {
		change.Status = model.StatusAdded
		before = toolset.NewEmptyAgent(after.Scope)
	}

	p := agentPair{comparison: c, before: before, after: after}
	p.populateTools(&change)
	change.AddGrants(p.listToolGrants(change.Gained))
	change.AddGrants(p.listReachGrants())
	change.AddGrants(p.listModeGrants())
	change.AddGrants(p.listIsolationGrants())
	change.AddGrants(p.listProgramGrants())
	change.AddGrants(p.listCommandGrants())
	change.AddGrants(p.listFieldGrants())
	p.addNotes(&change)
	p.markShared(&change)
	return change
}

func (p agentPair) isNew() bool { return len(p.before.Files()) == 0 }

func (p agentPair) populateTools(change *model.Change) {
	change.Before = p.before.Capabilities
	change.After = p.after.Capabilities
	if p.isNew() || !p.before.HasSameTools(p.after) {
		change.Gained = p.after.ListToolsNotIn(p.before)
		change.Lost = p.before.ListToolsNotIn(p.after)
		changed := slices.Concat(change.Gained, change.Lost)
		change.Toolset = &model.ToolsetChange{
			UnchangedCount: len(xslices.Subtract(p.after.ListToolsNotIn(nil), changed)),
			Foreground:     computeToolDelta(change, p.before.Foreground, p.after.Foreground),
			Background:     computeToolDelta(change, p.before.Background, p.after.Background),
		}
		// Many agents gain the same tools, and a copy for each would take tens of megabytes.
		for _, tools := range []*[]string{&change.Gained, &change.Toolset.Foreground.Gained, &change.Toolset.Background.Gained} {
			*tools = p.toolLists.Get(strings.Join(*tools, "\x00"), func() []string { return slices.Clip(*tools) })
		}
	}
}

// computeToolDelta returns the gains and losses of change that apply to one mode, whose toolsets are before and after.
func computeToolDelta(change *model.Change, before, after toolset.Toolset) model.ToolDelta {
	selectTools := func(tools []string, with, without toolset.Toolset) []string {
		return slices.DeleteFunc(slices.Clone(tools), func(tool string) bool {
			if catalog.IsMCP(tool) {
				return !with.Launches // both modes have the same MCP tools
			}
			return !slices.Contains(with.Tools, tool) || slices.Contains(without.Tools, tool)
		})
	}
	return model.ToolDelta{
		Gained: selectTools(change.Gained, after, before),
		Lost:   selectTools(change.Lost, before, after),
	}
}

// markShared marks the causes that are outside the agent's own files.
func (p agentPair) markShared(change *model.Change) {
	for i := range change.Grants {
		cause := &change.Grants[i].Cause
		isThere := func(file *discovery.Agent) bool { return file.Source.Path == cause.Path }
		cause.Shared = !slices.ContainsFunc(p.before.Files(), isThere) && !slices.ContainsFunc(p.after.Files(), isThere)
	}
}

func (p agentPair) listToolGrants(gained []string) []model.Grant {
	var grants []model.Grant
	for _, tool := range gained {
		capability := p.head.Release.GetCapability(tool)
		if !capability.Has(p.Watched) {
			continue
		}
		grant := compare.NewToolGrant(tool, capability)
		grant.Program = p.findOwnServer(tool)
		grant.Cause = p.explainTool(tool)
		grants = append(grants, grant)
	}
	return grants
}

// findOwnServer returns the server that gives an MCP tool, if the repository defines it. Policy may approve its host.
func (p agentPair) findOwnServer(tool string) *model.Program {
	if !catalog.IsMCP(tool) {
		return nil
	}
	server, found := p.after.FindServer(model.ToMCPServerPattern(tool))
	if !found {
		return nil
	}
	return convertServers(model.ProgramMCPServer, server)[0].Describe()
}

// listReachGrants returns what the agent can now do by starting other agents or skills, and could not do before.
func (p agentPair) listReachGrants() []model.Grant {
	var grants []model.Grant
	reached := p.after.ComputeReach() &^ p.after.Capabilities
	if reached != 0 {
		reached &^= p.before.ComputeReach()
	}
	for _, name := range reached.Names() {
		capability, _ := model.ParseCapability(name)
		grant := model.Grant{
			Kind:       model.GrantReach,
			Key:        name,
			Label:      name + " by starting others",
			Capability: capability,
		}
		if p.after.HasTool("Agent") && p.after.Scope.ReachableCapabilities().Has(capability) {
			grant.Summary = "can " + capability.Verbs()[0] + " by starting another agent"
			grant.Cause = p.explainReach(capability)
		} else {
			command := p.after.Scope.InvocableCommand()
			grant.Summary = "can run shell commands by invoking the skill " + display.Quote(command.Skill.Name)
			grant.Cause = model.NewCause(command.Target().Span)
			if !p.before.HasTool("Skill") {
				grant.Cause = p.explainTool("Skill")
			}
		}
		grants = append(grants, grant)
	}
	return append(grants, p.listStartableGrants()...)
}

// listStartableGrants returns the agents that a main agent's `Agent(...)` list newly lets it start.
func (p agentPair) listStartableGrants() []model.Grant {
	if !p.after.IsMain() || !p.after.HasTool("Agent") || !p.before.HasTool("Agent") {
		return nil
	}
	could, wasLimited := p.before.ListStartableAgents()
	if !wasLimited {
		return nil
	}
	can, isLimited := p.after.ListStartableAgents()
	if !isLimited {
		can = []string{"*"}
	}
	var grants []model.Grant
	for _, name := range xslices.Subtract(can, could) {
		whom := display.Quote(name)
		if name == "*" {
			whom = "any agent"
		}
		grants = append(grants, model.Grant{
			Kind:       model.GrantReach,
			Key:        "agent " + name,
			Label:      compare.FormatLabel("Agent(" + name + ")"),
			Capability: model.CapabilitySpawn,
			Agent:      compare.FormatLabel(name),
			Summary:    "may now start " + whom + " as the main agent",
			Cause:      p.locateInHead(p.after.ExplainTool("Agent").Span),
		})
	}
	return grants
}

// listModeGrants compares both sides under the head's default mode, because a change of that one is the session's.
func (p agentPair) listModeGrants() []model.Grant {
	session := p.after.Scope.DefaultMode()
	previous := p.before.ResolvePermissionMode(session)
	current := p.after.ResolvePermissionMode(session)
	if !current.IsWiderThan(previous) {
		return nil
	}
	grant := newModeGrant(previous, current, p.after.AsCaller().Access())
	if current == session {
		grant.Cause = p.explainLoss(previous.Span)
	} else {
		grant.Cause = p.locateInHead(current.Span)
	}
	return []model.Grant{grant}
}

func (p agentPair) listIsolationGrants() []model.Grant {
	if !p.before.IsIsolated() || p.after.IsIsolated() {
		return nil
	}
	return []model.Grant{{
		Kind:       model.GrantGuard,
		Key:        "worktree",
		Label:      "worktree isolation",
		Capability: model.CapabilityShell | model.CapabilityWrite,
		Effect:     model.EffectLosesGuard,
		Setting:    "isolation",
		Summary:    "is no longer kept to a worktree",
		Cause:      p.explainLoss(p.before.File().GetKeySpan("isolation")),
	}}
}

func getAgentHooks(agent *toolset.Agent) []compare.Program {
	return convertHooksWithGuards(agent.Hooks())
}

func (p agentPair) listProgramGrants() []model.Grant {
	grants := slices.Concat(
		p.CompareHooks(getAgentHooks(p.before), getAgentHooks(p.after), p.explainLoss),
		p.compareServers(model.ProgramMCPServer, p.before.Servers(), p.after.Servers()),
	)
	if p.hasLostFile() {
		for i := range grants {
			grants[i].Cause = p.explainLostFile()
		}
	}
	return grants
}

// listCommandGrants returns the injected commands that the agent's preloaded skills newly run when it starts.
func (p agentPair) listCommandGrants() []model.Grant {
	preloadedAt := map[string]model.Span{}
	for _, command := range p.after.Commands {
		if !slices.Contains(listSkillNames(p.before), command.PreloadedAt.Text()) {
			preloadedAt[command.Identity()] = command.PreloadedAt
		}
	}
	grants := p.compareCommands(p.before.Commands, p.after.Commands)
	for i := range grants {
		grant := &grants[i]
		grant.Summary += ", because it preloads the skill " + display.Quote(grant.Program.Name)
		if span, isNewSkill := preloadedAt[grant.Key]; isNewSkill {
			grant.Cause = p.locateInHead(span)
		}
		// Even a command that only reads is news for an agent that was meant to have no shell.
		if grant.Effect == model.EffectOnlyReads && !p.before.Capabilities.Has(model.CapabilityShell) &&
			!p.after.HasTool("Bash") {
			grant.Effect = model.EffectOrdinary
		}
	}
	return grants
}

func listSkillNames(agent *toolset.Agent) []string {
	var names []string
	for _, file := range agent.Files() {
		for _, entry := range file.Skills {
			names = append(names, entry.Text)
		}
	}
	return names
}
