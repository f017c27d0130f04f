package claude_test

import (
	"strings"
	"testing"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/treetest"
)

func TestPermissionRules(t *testing.T) {
	const dead, leaky = "3 warning dead-rule", "3 warning leaky-deny"
	runFixtures(t, map[string]fixture{
		"a path on Write": {newPermissionsTree("", `"Write(vault/**)"`), dead},
		"beside its working twin": {
			newPermissionsTree("", `"Write(vault/**)", "Edit(vault/**)"`),
			"3 notice dead-rule",
		},
		"a colon in the middle": {newPermissionsTree("", `"Bash(git push:--force)"`), dead},
		"a parameter's name":    {newPermissionsTree("", `"Bash(command:rm *)"`), dead},
		"empty parentheses":     {newPermissionsTree("", `"Bash()"`), dead},
		"an allowed star":       {newPermissionsTree(`"*"`, ""), "2 notice dead-rule"},
		"only risky forms":      {newPermissionsTree(`"Bash(git log:*)"`, ""), "2 notice dead-rule"},
		"any code":              {newPermissionsTree(`"Bash(node:*)"`, ""), "2 notice broad-allow"},
		"any code, denied":      {newPermissionsTree(`"Bash(node:*)"`, `"Bash(node:*)"`), noFindings},
		"one command":           {newPermissionsTree(`"Bash(npm run lint)"`, ""), noFindings},
		"in a workflow":         {newWorkflowTree("Bash(node:*)"), "9 notice broad-allow"},
		"once a file": {
			newPermissionsTree(`"Bash"`, `"Bash(rm -rf:*)", "Bash(git push --force:*)"`),
			leaky,
		},
		"the way around asks": {newPermissionsTree(`"Bash(git commit:*)"`, `"Bash(git push --force:*)"`), ""},
	})
}

// formatHook has a guard whose matcher is on line 2, and whose command is on line 3.
func formatHook(matcher, command string) string {
	return `{"hooks": {"PreToolUse": [` + "\n" + `{"matcher": "` + matcher + `",` + "\n" +
		`"hooks": [{"type": "command", "command": "` + command + `"}]}]}}`
}

func TestHooks(t *testing.T) {
	newHookTree := func(matcher, command string) files { return files{settingsPath: formatHook(matcher, command)} }
	newReadOnlyTree := func() files { return newPromptTree("tools: Read, Bash", "You are read-only.") }
	newPluginFileTree := func(path, text string) files {
		return addFiles(newPluginTree("a.md", treetest.Agent("a", "tools: Read")), "kit/"+path, text)
	}
	submodule := fakehub.NewSubmodule(strings.Repeat("a", 40))
	runFixtures(t, map[string]fixture{
		"a specifier":    {newHookTree("Bash(rm *)", "exit 2"), "2 warning dead-hook"},
		"a variable":     {newHookTree("Bash", "echo $TOOL_INPUT | grep -q rm && exit 2"), "3 warning dead-hook"},
		"a retired tool": {newHookTree("MultiEdit", "exit 2"), "2 notice dead-hook"},
		"unknown events": {newAgentTree("tools: Read\nhooks: {pre: a, post: b}"), "5 warning dead-hook"},
		"in a plugin":    {newPluginFileTree("hooks/hooks.json", formatHook("bash", "exit 2")), "2 warning dead-hook"},
		"a live guard":   {addSettings(newReadOnlyTree(), formatHook("Bash", "exit 2")), noFindings},
		"a dead guard": {
			addSettings(newReadOnlyTree(), formatHook("Bash", "echo $TOOL_INPUT | grep -q rm && exit 2")),
			"4 warning not-read-only, 3 warning dead-hook",
		},
		"in a submodule": {
			addFiles(newHookTree("Bash", "./tools/guard.sh"), "tools", submodule),
			"3 notice unknown-reference",
		},
	})
}

func TestServerAndAgentNames(t *testing.T) {
	newPluginServerTree := func(tools string) files {
		return addFiles(newMCPTree(`{"command": "x"}`), treetest.Path, treetest.Agent("a", "tools: "+tools))
	}
	newMainAgentTree := func(starts string) files {
		return addFiles(newPluginTree("a.md", treetest.Agent("a", "tools: Bash, Agent("+starts+")")),
			"kit/agents/b.md", treetest.Agent("b", "tools: Read"),
			"kit/settings.json", `{"agent": "a"}`)
	}
	runFixtures(t, map[string]fixture{
		"the right case":  {newPluginServerTree("mcp__store__get"), noFindings},
		"the wrong case":  {newPluginServerTree("mcp__Store__get"), "4 warning unknown-tool"},
		"a user's server": {newPluginServerTree("mcp__github__get"), noFindings},
		"a bare name":     {newMainAgentTree("b"), "4 warning unknown-reference"},
		"a prefixed name": {newMainAgentTree("kit:b"), noFindings},
		"a star":          {newAgentTree("tools: '*'"), "4 notice inherits-all"},
	})
}
