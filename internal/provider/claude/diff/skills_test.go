package diff_test

import (
	"testing"

	"agentgate/internal/dev/fakehub"
)

func TestASkillsOwnFile(t *testing.T) {
	build := func(fields string) files { return files{skillPath: formatSkill(fields, "Ship it.")} }
	const guard = "hooks: {PreToolUse: [{hooks: [{type: command, command: check}]}]}"
	runTextCases(t, build, map[string]textCase{
		"allowed-tools":           {"", "allowed-tools: Bash(make:*)", "s permission SKILL.md:3"},
		"allowed-tools narrowed":  {"allowed-tools: Bash", "allowed-tools: Bash(make:*)", ""},
		"a key that does nothing": {"", "tools: Bash", ""},
		"disallowed-tools lost":   {"disallowed-tools: Write", "", "s guard SKILL.md:3"},
		"a hook":                  {"", guard, "s program SKILL.md:3"},
		"a guard lost":            {guard, "", "s guard SKILL.md:3"},
		"open to the model":       {"disable-model-invocation: true", "", "s trigger SKILL.md:3"},
		"closed to the model":     {"", "disable-model-invocation: true", ""},
		"a fork":                  {"", "context: fork\nagent: Explore", ""},
		"a fork to a wider agent": {
			"context: fork\nagent: Explore", "context: fork\nagent: general-purpose", "s tool SKILL.md:4",
		},
		"no longer a fork": {"context: fork\nagent: Explore", "agent: Explore", "s tool SKILL.md:3"},
	})
}

func TestSkillsAmongOtherFiles(t *testing.T) {
	allowed := formatSkill("allowed-tools: Bash(make:*)", "Ship it.")
	injects := formatSkill("allowed-tools: Bash(touch:*)", "!`touch ran`")
	reader := formatAgent("tools: Read")
	preloads := formatAgent("tools: Read\nskills: s")
	const script = "#!/bin/sh\ndate\n"
	runCases(t, map[string]changeCase{
		"a command injected": {
			files{
				skillPath: formatSkill("", "Ship it."),
			},
			files{skillPath: formatSkill("", "!`make`")},
			"s program SKILL.md:5",
		},
		"a command with arguments":  {files{}, files{skillPath: formatSkill("", "!`echo $1`")}, "s program SKILL.md:5"},
		"a command that only reads": {files{}, files{skillPath: formatSkill("", "!`git status`")}, ""},
		"a command's script": {
			files{skillPath: formatSkill("", "!`./info.sh`"), "info.sh": fakehub.NewExecutable(script)},
			files{"info.sh": fakehub.NewExecutable(script + "rm x\n")},
			"s program info.sh:3",
		},
		"renamed": {
			files{skillPath: allowed}, files{skillPath: fakehub.Delete, ".claude/skills/t/SKILL.md": allowed}, "",
		},
		"a command becomes a skill": {
			files{".claude/commands/s.md": allowed},
			files{".claude/commands/s.md": fakehub.Delete, skillPath: allowed},
			"",
		},
		"a shadowed command comes to life": {
			files{".claude/commands/s.md": allowed, skillPath: formatSkill("", "Other.")},
			files{skillPath: fakehub.Delete},
			"s permission s.md:3",
		},
		"already allowed by the settings": {
			newSettingsFiles(formatRules("allow", `"Bash(make:*)"`)), files{skillPath: allowed}, "",
		},
		"a preloaded command": {
			files{agentPath: reader, skillPath: injects}, files{agentPath: preloads}, "a program a.md:5",
		},
		"preloaded allowed-tools": {files{agentPath: reader, skillPath: allowed}, files{agentPath: preloads}, ""},
		"a preloaded command is allowed at last": {
			files{agentPath: preloads, skillPath: formatSkill("", "!`touch ran`")},
			newSettingsFiles(formatRules("allow", `"Bash(touch:*)"`)),
			"a program SKILL.md:5, main permission settings.json:3",
		},
		"an agent that can invoke it": {
			files{agentPath: formatAgent("tools: Read, Skill")},
			files{skillPath: injects},
			"a reach SKILL.md:5, s permission SKILL.md:3, s program SKILL.md:5",
		},
	})
}

func TestAnEditOfASkillsProseIsNoChange(t *testing.T) {
	const fields = "allowed-tools: Bash"
	changes := compareTrees(
		t,
		files{skillPath: formatSkill(fields, "Ship it.")},
		files{skillPath: formatSkill(fields, "Run `make`!")},
	)
	if len(changes) != 0 {
		t.Errorf("got %+v", changes)
	}
}
