package toolset

import (
	"cmp"
	"slices"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/xslices"
)

// Command is an injected command: a shell command in a skill's text, which runs when the skill starts.
type Command struct {
	program.Definition
	Skill *discovery.Skill
	Code  program.Code
	// Answer says whether it may run. If one of its commands may not, the skill does not start.
	Answer permissions.Answer
	// PreloadedAt is the entry of an agent's `skills` that brings the command, if any.
	PreloadedAt model.Span
}

var takesArguments = lazy.Regexp(`\$(ARGUMENTS|\d)`)

// Identity changes when the command or its code does.
func (c Command) Identity() string { return model.Digest(c.Line(), c.Code.Version) }

// Call returns the command as a call of the Bash tool.
func (c Command) Call() model.Call {
	return model.Call{Tool: "Bash", Argument: expandPlaceholders(c.Skill, c.Line())}
}

// Effect returns the worst that the command can do.
func (c Command) Effect() model.Effect {
	effect := permissions.ClassifyCall(c.Call())
	// Claude Code puts the skill's arguments into the text before the shell sees it, so they can be any command.
	if effect == model.EffectOnlyReads && takesArguments().MatchString(c.Line()) {
		return model.EffectOrdinary
	}
	return effect
}

// LoadedSkills returns the skills and commands that the scope defines and that Claude Code loads.
func (s *Scope) LoadedSkills() []*discovery.Skill {
	return xslices.Filter(s.Skills, func(skill *discovery.Skill) bool { return skill.Skip == nil })
}

// FindSkill returns the skill or command that a name means here, or nil.
func (s *Scope) FindSkill(name string) *discovery.Skill { return s.Project.FindSkill(s.Scope, name) }

// IsModelInvocable reports whether the model is offered the skill. It may still have to ask first.
func (s *Scope) IsModelInvocable(skill *discovery.Skill) bool {
	return skill.ModelInvocable && !s.isSkillDisabled(skill.Name)
}

// ListSkillHooks returns the hooks that run while the skill is active.
func (s *Scope) ListSkillHooks(skill *discovery.Skill) []Hook {
	if s.areHooksDisabled() {
		return nil
	}
	hooks := s.Project.attachHookCode(skill.Home.Dir, skill.Hooks)
	if len(skill.HookProblems) > 0 {
		markMayNotRun(hooks)
	}
	return hooks
}

// GetSkillRules returns the rules that a skill adds to the session's: it pre-approves some calls, and denies others.
func GetSkillRules(skill *discovery.Skill) permissions.Config {
	return permissions.Config{Allow: skill.AllowedTools.Entries, Deny: skill.DisallowedTools.Entries}
}

// ListSkillCommands returns a skill's injected commands, each with the answer that it gets when the skill starts.
func (s *Scope) ListSkillCommands(skill *discovery.Skill) []Command {
	return s.listSkillCommandsInMode(s.DefaultMode(), skill)
}

func (s *Scope) listSkillCommandsInMode(mode PermissionMode, skill *discovery.Skill) []Command {
	if len(skill.Commands) == 0 || s.LookupSetting("disableSkillShellExecution").IsBool(true) {
		return nil
	}
	config := GetSkillRules(skill)
	config.Allow = expandRules(skill, config.Allow)
	config.Deny = expandRules(skill, config.Deny)
	config.Mode = mode.Name
	config.ModeSpan = mode.Span
	engine := s.Permissions().With(config)

	commands := make([]Command, len(skill.Commands))
	for i, program := range skill.Commands {
		commands[i] = Command{Definition: program, Skill: skill, Code: s.Project.GetCode(skill.Home.Dir, program)}
		commands[i].Answer = engine.DecideInjected(commands[i].Call())
	}
	return commands
}

// FilterAllowedCommands returns those of the commands that may run without anyone being asked.
func FilterAllowedCommands(commands []Command) []Command {
	return slices.DeleteFunc(slices.Clone(commands), func(command Command) bool {
		return command.Answer.Decision != model.DecisionAllow
	})
}

// listPreloadedCommands returns the injected commands that run when an agent file's skills are preloaded.
func (a *Agent) listPreloadedCommands(file *discovery.Agent) []Command {
	if a.isSession {
		return nil // the main agent preloads nothing: see the recording main-agent-preloads
	}
	var commands []Command
	var seen []*discovery.Skill
	for _, entry := range file.Skills {
		skill := file.Preloaded[entry.Text]
		if skill == nil || len(skill.Commands) == 0 || !skill.ModelInvocable || slices.Contains(seen, skill) {
			continue
		}
		seen = append(seen, skill)
		for _, command := range FilterAllowedCommands(a.Scope.listSkillCommandsInMode(a.PermissionMode(), skill)) {
			command.PreloadedAt = entry.Span
			commands = append(commands, command)
		}
	}
	return commands
}

// FindSkillRunner returns the agent whose tools a skill runs with: the one that it forks to, or else the session's.
func (s *Scope) FindSkillRunner(skill *discovery.Skill) *Agent {
	if !skill.Fork {
		return s.MainAgent()
	}
	return cmp.Or(s.findAgent(skill.Agent), s.LookupAgent("general-purpose"))
}
