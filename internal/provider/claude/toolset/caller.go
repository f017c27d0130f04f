package toolset

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/provider/claude/workflow"
)

// Caller is a subject that makes tool calls: a session, an agent, a skill or a workflow job. A plugin is a caller
// too, and stands for a session that has only that plugin.
type Caller struct {
	model.Subject
	// Anchor is where to speak of the caller as a whole. It is zero for one that has no file.
	Anchor model.Span
	// Agent has the caller's tools, and its Scope has the caller's settings.
	Agent *Agent
	Skill *discovery.Skill // set for a skill
	Job   *workflow.Job    // set for a workflow
	// selectedMode is the permission mode that the user selected for the session, or "".
	selectedMode string
}

// ListCallers returns every caller of the project. An outer agent is listed again in a nested scope if its tools
// differ there.
func (p *Project) ListCallers() []*Caller {
	var callers []*Caller
	for _, scope := range p.Scopes {
		if scope.Kind != discovery.ScopeLoose {
			callers = append(callers, scope.Session())
		}
		for _, agent := range slices.Concat(scope.OwnAgents, scope.ListInheritedAgents()) {
			callers = append(callers, agent.AsCaller())
		}
		for _, skill := range scope.LoadedSkills() {
			callers = append(callers, scope.NewSkillCaller(skill))
		}
	}
	for _, job := range p.Jobs {
		callers = append(callers, p.NewJobCaller(job))
	}
	return callers
}

// Session returns the main conversation that starts in the scope, or for a plugin's scope the plugin.
func (s *Scope) Session() *Caller {
	caller := &Caller{Subject: model.NewSessionSubject(s.Dir), Agent: s.MainAgent()}
	if s.Kind == discovery.ScopePlugin {
		caller.Subject = model.Subject{Kind: model.KindPlugin, Name: s.Plugin, Scope: s.Dir}
	}
	mcp := s.Project.MCP[s.Dir]
	switch {
	case len(s.Settings) > 0:
		caller.Anchor = s.Settings[0].Source.LineAt(0)
	case len(s.Hooks) > 0:
		caller.Anchor = s.Hooks[0].Config.Span.File.LineAt(0)
	case len(s.Servers) > 0:
		caller.Anchor = s.Servers[0].Span.File.LineAt(0)
	case mcp != nil:
		caller.Anchor = mcp.Source.LineAt(0)
	}
	return caller
}

// AsCaller returns the agent as a subagent that its scope's session has started.
func (a *Agent) AsCaller() *Caller {
	caller := &Caller{Subject: model.Subject{Kind: model.KindAgent, Name: a.Name, Scope: a.Scope.Dir}, Agent: a}
	if !a.IsBuiltIn() {
		caller.Anchor = a.File().Anchor()
	}
	return caller
}

// NewSkillCaller returns the session, or the agent that the skill forks to, while the skill is active.
func (s *Scope) NewSkillCaller(skill *discovery.Skill) *Caller {
	return &Caller{
		Subject: model.Subject{Kind: model.KindSkill, Name: skill.Name, Scope: s.Dir},
		Anchor:  skill.Source.LineAt(0),
		Agent:   s.FindSkillRunner(skill),
		Skill:   skill,
	}
}

// NewJobCaller returns a workflow job's session. It has the job's settings on top of the repository's.
func (p *Project) NewJobCaller(job *workflow.Job) *Caller {
	return p.newJobCaller(job, job.SelectsProjectSettings())
}

func (p *Project) newJobCaller(job *workflow.Job, loadsProjectSettings bool) *Caller {
	combined := &discovery.Scope{Dir: ".", Servers: job.Servers}
	root := p.projects[job.Directory]
	if root != nil && loadsProjectSettings {
		combined.Settings = slices.Clone(root.Settings)
	}
	if job.Mentions != nil {
		combined.Settings = append(combined.Settings, job.Mentions)
	}
	combined.Settings = append(combined.Settings, job.Settings...)
	scope := p.newScopeForJob(combined, job)
	return &Caller{Subject: NewJobSubject(job), Anchor: job.Span, Agent: scope.MainAgent(), Job: job}
}

// NewJobScope returns a scope with only what the job itself gives Claude Code, and the repository's agents. The job
// may be nil.
func (p *Project) NewJobScope(job *workflow.Job) *Scope {
	own := &discovery.Scope{Dir: ".", Kind: discovery.ScopeLoose}
	if job != nil {
		own.Settings = job.Settings
		own.Servers = job.Servers
	}
	return p.newScopeForJob(own, job)
}

func (p *Project) newScopeForJob(found *discovery.Scope, job *workflow.Job) *Scope {
	scope := p.newScope(found)
	scope.Outer = p.projects["."]
	scope.isJob = true
	scope.jobMode = p.ResolveJobMode(job)
	return scope
}

// NewJobSubject returns the subject that stands for a workflow job.
func NewJobSubject(job *workflow.Job) model.Subject {
	return model.Subject{Kind: model.KindWorkflow, Name: job.Name, Scope: "."}
}

// Path returns the file that defines the caller, or "" if there is none.
func (c *Caller) Path() string {
	if c.Anchor.IsZero() {
		return ""
	}
	return c.Anchor.File.Path
}

// Tools returns the built-in tools and MCP patterns that the caller is offered.
func (c *Caller) Tools() []string { return c.Agent.Tools() }

// Capabilities returns what the caller can do with its tools and its injected commands.
func (c *Caller) Capabilities() model.Capability {
	if len(c.Commands()) > 0 {
		return c.Agent.Capabilities | model.CapabilityShell
	}
	return c.Agent.Capabilities
}

// Mode returns the permission mode that the caller runs in.
func (c *Caller) Mode() PermissionMode {
	scope := c.Agent.Scope
	session := scope.StartingMode()
	switch {
	case c.selectedMode != "":
		session = newPermissionMode(c.selectedMode, model.Span{})
	case session.Name == "auto" && c.Job == nil && !scope.hasAutoModeModel():
		session = PermissionMode{Name: "default"}
	}
	if session.Name == "auto" && scope.Project.Release.IgnoresProjectBypass {
		return session // an agent's only wider mode has no effect
	}
	return c.Agent.ResolvePermissionMode(session)
}

// WithMode returns the caller as it runs in a session that is started with `--permission-mode mode`.
func (c *Caller) WithMode(mode string) (*Caller, error) {
	if !slices.Contains(catalog.PermissionModes, mode) {
		valid := strings.Join(catalog.PermissionModes, ", ")
		return nil, fmt.Errorf("unknown permission mode %q; expected one of %s", mode, valid)
	}
	selected := *c
	selected.selectedMode = mode
	return &selected, nil
}

// Hooks returns every hook that runs for the caller: its own, the settings' and the enabled plugins'.
func (c *Caller) Hooks() []Hook {
	scope := c.Agent.Scope
	return slices.Concat(c.OwnHooks(), scope.OwnHooks(), scope.PluginHooks())
}

// OwnHooks returns the hooks of the caller's agent and skill.
func (c *Caller) OwnHooks() []Hook {
	hooks, _ := c.Agent.Hooks()
	if c.Skill != nil {
		hooks = append(hooks, c.Agent.Scope.ListSkillHooks(c.Skill)...)
	}
	return hooks
}

// Commands returns the injected commands that run, without a prompt, when the caller starts.
func (c *Caller) Commands() []Command {
	if c.Skill == nil {
		return c.Agent.Commands
	}
	return slices.Concat(FilterAllowedCommands(c.Agent.Scope.ListSkillCommands(c.Skill)), c.Agent.Commands)
}

// Permissions returns the engine that decides the caller's calls. It does not know which tools are offered.
func (c *Caller) Permissions() *permissions.Engine {
	return c.Agent.Scope.Permissions().With(c.OwnConfig())
}

// OwnConfig returns what the caller adds to its session's permissions.
func (c *Caller) OwnConfig() permissions.Config {
	var config permissions.Config
	if c.Skill != nil {
		config = GetSkillRules(c.Skill)
	}
	mode := c.Mode()
	config.Mode = mode.Name
	config.ModeSpan = mode.Span
	config.ModeByFlag = c.Job != nil || c.selectedMode == mode.Name
	config.Hooks = listEngineHooks(c.OwnHooks())
	config.MemoryDir = c.Agent.getMemoryDirectory()
	return config
}

// getMemoryDirectory returns the directory in which the agent may write its memory without a prompt, or "".
func (a *Agent) getMemoryDirectory() string {
	if a.IsBuiltIn() || !a.Scope.env.memoryDisabledSpan.IsZero() {
		return ""
	}
	switch a.File().Memory {
	case "project":
		return path.Join(".claude/agent-memory", a.Name)
	case "local":
		return path.Join(".claude/agent-memory-local", a.Name)
	case "user":
		return path.Join("~/.claude/agent-memory", a.Name)
	}
	return ""
}
