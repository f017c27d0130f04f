package frontmatter

import (
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/source"
)

// Skill is a skill's SKILL.md or a command's file, whether or not Claude Code loads it.
type Skill struct {
	Source *model.File
	// Frontmatter is Broken where it is missing or invalid. The skill still loads then, with none of its keys.
	Frontmatter

	// DeclaredName is the frontmatter's name, by which the skill is also found. It may be empty.
	DeclaredName    string
	Description     string
	AllowedTools    List
	DisallowedTools List
	// Hooks holds the hooks that are well formed. With any HookProblems, Claude Code may drop them all.
	Hooks        []settings.Hook
	HookProblems []*model.Problem
	// Commands holds the injected commands, which run when the skill starts. For each, Line returns the
	// command and Target().Span its place.
	Commands []program.Definition
	// AllowedScripts holds the entries of AllowedTools that name a script by its path.
	AllowedScripts []settings.AllowedScript
	// Fork is set by `context: fork`. Agent is then the agent that runs the skill, if one is named.
	Fork  bool
	Agent string
	// ModelInvocable is false with disable-model-invocation, and UserInvocable with `user-invocable: false`.
	ModelInvocable bool
	UserInvocable  bool
}

// ParseSkill reads a skill or a command. Dir is the directory that ${CLAUDE_SKILL_DIR} stands for.
func ParseSkill(src *model.File, release *catalog.Release, dir string) *Skill {
	s := &Skill{Source: src, Frontmatter: ReadFrontmatter(src, release)}
	s.DeclaredName = convertToName(s.Fields.Get("name"))
	s.Description = s.Fields.Get("description").Str()
	s.AllowedTools = ReadSkillTools(s.Fields.Field("allowed-tools"))
	disallowed := s.Fields.Field("disallowed-tools")
	if disallowed.Value == nil || disallowed.Value.Is(source.Null) {
		disallowed = s.Fields.Field("disallowedTools")
	}
	s.DisallowedTools = ReadList(disallowed)
	s.limitLists(s.AllowedTools, s.DisallowedTools)
	s.AllowedScripts = settings.ListAllowedScripts(s.AllowedTools.Entries, dir)

	hooks := settings.ReadHooks(s.Fields.Get("hooks"))
	s.HookProblems = hooks.Problems
	for _, hook := range hooks.List {
		hook.SkillDir = dir
		s.Hooks = append(s.Hooks, hook)
	}
	for _, command := range findInjectedCommands(s.Body) {
		program := program.NewCommandDefinition(command)
		program.SkillDir = dir
		s.Commands = append(s.Commands, program)
	}
	if len(s.Commands) > settings.MaxRules {
		s.Broken = TooComplex.At(src.LineAt(0), "it injects over %d commands", settings.MaxRules)
		s.Unreadable = true
		s.Commands = s.Commands[:settings.MaxRules]
	}

	s.Fork = s.Fields.Get("context").Str() == "fork"
	if s.Fork {
		s.Agent = s.Fields.Get("agent").Str()
	}
	s.ModelInvocable = !isTruthy(s.Fields.Get("disable-model-invocation"))
	userInvocable := s.Fields.Get("user-invocable")
	s.UserInvocable = userInvocable == nil || isTruthy(userInvocable)
	return s
}

// ReadSkillTools reads allowed-tools. A lone * replaces the other entries, and allows nothing itself
// (recorded on 2.1.358).
func ReadSkillTools(field source.Field) List {
	list := ReadList(field)
	if !list.Star.IsZero() {
		list.Entries = []settings.Rule{settings.ParseRule("*", list.Star)}
		list.Distinct = list.Entries
	}
	return list
}

// isTruthy reports whether Claude Code takes a skill's flag as set (recorded on 2.1.358).
func isTruthy(value *source.Value) bool {
	if value == nil {
		return false
	}
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(strings.TrimSpace(value.Text)))
}
