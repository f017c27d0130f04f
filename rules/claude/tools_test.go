package claude_test

import (
	"testing"

	"agentgate/internal/dev/fakehub"
)

// formatGuardedAgent gives an agent a hook whose command is on line 10.
func formatGuardedAgent(tools, command string) string {
	return tools + "\nhooks:\n  PreToolUse:\n    - matcher: Bash\n" +
		"      hooks:\n        - type: command\n          command: " + command
}

func TestToolLists(t *testing.T) {
	runFixtures(t, map[string]fixture{
		"near miss":          {newAgentTree("tools:\n  - Read\n  - Grap"), "6 error unknown-tool"},
		"lower case":         {newAgentTree("tools: Read, bash"), "4 error unknown-tool"},
		"invention":          {newAgentTree("tools: Read, Shell"), "4 warning unknown-tool"},
		"newer than we know": {newAgentTree("tools: Read, Teleport"), "4 warning unknown-tool"},
		"classified by policy": {
			addPolicy(newAgentTree("tools: Read, Teleport"), "tools: {Teleport: network}"),
			noFindings,
		},
		"recent and valid": {
			newAgentTree("tools: Read, Monitor, Artifact, ToolSearch, mcp__gh, mcp__my-db__query, mcp__x__*"),
			noFindings,
		},
		"Delete, Shell, a server": {
			newAgentTree("tools: Read\ndisallowedTools: Delete, Shell, github"),
			"5 error unknown-tool, 5 error unknown-tool, 5 error unknown-tool",
		},
		"full-width comma": {newAgentTree("tools: Read, Grep，Glob"), "4 warning unknown-tool"},
		"dot in a server":  {newAgentTree("tools: Read, mcp__my.db"), "4 warning unknown-tool"},
		"retired": {
			newAgentTree("tools: Read, MultiEdit, LS, KillShell"),
			"4 notice retired-tool, 4 notice retired-tool, 4 notice retired-tool",
		},

		"all":               {newAgentTree("tools: all"), "4 error zero-tools"},
		"blank":             {newAgentTree("tools:"), "4 error zero-tools"},
		"a map":             {newAgentTree("tools:\n  read: true"), "4 error zero-tools"},
		"only a newer tool": {newAgentTree("tools: Teleport"), "4 warning zero-tools"},
		"only a main tool":  {newAgentTree("tools: AskUserQuestion"), "4 error zero-tools"},
		"none on purpose":   {newAgentTree("tools: []"), noFindings},
		"only MCP":          {newAgentTree("tools: mcp__gh__get"), noFindings},

		"denylist": {newAgentTree("disallowedTools: WebFetch"), "4 warning denylist-only"},
		"LSP and Cron": {
			newAgentTree("tools:\n  - Read\n  - LSP\n  - CronList"),
			"6 warning background-tool, 7 warning background-tool",
		},
		"a teammate": {newAgentTree("tools: Read, TaskList, SendMessage"), noFindings},
		"before the default": {
			addPolicy(newAgentTree("tools: Read, LSP"), "claude-version: 2.1.197"),
			noFindings,
		},
		"AskUserQuestion": {newAgentTree("tools: Read, AskUserQuestion"), "4 warning unavailable-tool"},
		"in a main agent": {
			addSettings(newAgentTree("tools: Read, Bash, AskUserQuestion, Agent(Explore)"), `{"agent": "a"}`),
			noFindings,
		},
		"specifiers": {
			newAgentTree("tools: Bash(git diff:*), Bash(git log:*), Write(docs/**)"),
			"4 warning specifier-ignored, 4 warning specifier-ignored",
		},
		"denied specifier": {
			newAgentTree("tools: Read, Bash\ndisallowedTools: Bash(git *)"),
			"5 warning deny-removes-tool",
		},
		"denied star": {newAgentTree("tools: Read\ndisallowedTools: \"*\""), "5 error ineffective-deny"},
		"denied glob": {
			newAgentTree("tools: mcp__gh\ndisallowedTools: mcp__gh__put*"),
			"5 error ineffective-deny",
		},
		"denied MCP": {newAgentTree("tools: Read\ndisallowedTools: mcp__*, mcp__gh__*"), noFindings},
		"listed and denied": {
			newAgentTree("tools: Read, Write\ndisallowedTools: Write"),
			"4 warning allowed-and-denied",
		},
		"denied by settings": {
			addSettings(newAgentTree("tools: Read, WebFetch"), `{"permissions": {"deny": ["WebFetch"]}}`),
			"4 warning allowed-and-denied",
		},
		"memory":              {newAgentTree("tools: Read, Grep\nmemory: project"), "5 warning implicit-grant"},
		"memory for a writer": {newAgentTree("tools: Read, Write\nmemory: project"), noFindings},
		"memory, denied":      {newAgentTree("tools: Read\nmemory: project\ndisallowedTools: Write, Edit"), noFindings},
		"one tool of a server": {
			newAgentTree("tools: mcp__db__get\nmcpServers:\n  - db: {command: db}"),
			"6 warning implicit-grant",
		},
		"spawns":   {newAgentTree("tools: Read, Agent"), "4 warning escalates-by-spawn"},
		"inherits": {newAgentTree(""), "2 notice inherits-all"},

		"missing script": {
			newAgentTree(formatGuardedAgent("tools: Bash", "./guard.sh")),
			"10 warning unknown-reference",
		},
		"script not runnable": {
			addFiles(
				newAgentTree(formatGuardedAgent("tools: Bash", "$CLAUDE_PROJECT_DIR/guard.sh")),
				"guard.sh",
				"exit 2",
			),
			"10 warning unknown-reference",
		},
		"script runnable": {
			addFiles(newAgentTree(formatGuardedAgent("tools: Bash", `'"$CLAUDE_PROJECT_DIR"/guard.sh'`)),
				"guard.sh",
				fakehub.NewExecutable("exit 2")),
			noFindings,
		},
		"a program of its own": {
			newAgentTree(formatGuardedAgent("tools: Bash", "~/bin/guard && ./node_modules/.bin/x && /usr/bin/y")),
			noFindings,
		},
		"skill and server": {
			newAgentTree("tools: Read\nskills: [style]\nmcpServers: [gh]"),
			"5 notice unknown-reference, 6 notice unknown-reference",
		},
	})
}

func TestReadOnly(t *testing.T) {
	const inherits, bash = "model: haiku", "tools: Read, Bash"
	runFixtures(t, map[string]fixture{
		"denies Write and Edit": {
			newAgentTree("disallowedTools: Write, Edit"),
			"4 warning denylist-only, 4 error not-read-only",
		},
		"says so, inherits": {newPromptTree(inherits, "You are a read-only reviewer."), "6 error not-read-only"},
		"in the description": {
			newDescriptionTree("Read-only code reviewer. Use after edits.", inherits),
			"3 error not-read-only",
		},
		"never modify": {newPromptTree(inherits, "Report bugs. Never modify any files."), "6 error not-read-only"},
		"Korean":       {newPromptTree(inherits, "당신은 읽기 전용 코드 리뷰어입니다."), "6 error not-read-only"},
		"Korean order": {newPromptTree(inherits, "절대 파일을 수정하지 마세요."), "6 error not-read-only"},
		"Japanese":     {newPromptTree(inherits, "あなたは読み取り専用のレビュアーです。"), "6 error not-read-only"},
		"memory": {
			newDescriptionTree("읽기 전용 리뷰어. 코드 변경 후 사용.", "tools: Read\nmemory: project"),
			"5 error not-read-only",
		},
		"lists Bash": {newPromptTree(bash, "You are read-only."), "4 warning not-read-only"},
		"guards Bash": {
			newPromptTree(formatGuardedAgent(bash, "grep -q diff || exit 2"), "You are read-only."),
			noFindings,
		},
		"dontAsk":         {newPromptTree("permissionMode: dontAsk", "Review."), "4 warning permission-mode"},
		"truly read-only": {newPromptTree("tools: Read, Grep", "You are read-only."), noFindings},
		"database":        {newDescriptionTree("Use when you need read-only database access.", bash), noFindings},
		"database user":   {newPromptTree(inherits, "You are connected through a read-only database user."), ""},
		"properties":      {newPromptTree(inherits, "- Readonly properties and classes\n- Read-only replicas"), ""},
		"one phase": {
			newPromptTree(inherits, "## Phase 1: explore\n\nRead-only. Do not modify any files.\n\n## Phase 2: build"),
			"",
		},
		"until": {newPromptTree(inherits, "Do not modify any files until the plan is agreed."), ""},
		"some files": {
			newPromptTree(inherits, "Never modify files outside docs/. Do not edit generated files."),
			"",
		},
		"an example": {
			newPromptTree(inherits, "Write prompts such as \"You are read-only.\"\n```\nYou are read-only.\n```"),
			"",
		},
		"Korean, some files": {newPromptTree(inherits, "테스트 파일을 수정하지 마세요."), ""},
	})
}

func TestPromptNeedsTool(t *testing.T) {
	const fires = "6 warning prompt-needs-tool"
	runFixtures(t, map[string]fixture{
		"built-in":      {newPromptTree("tools: Read", "Use the Bash tool to run it."), fires},
		"distinct name": {newPromptTree("tools: Read", "Then use WebSearch for the docs."), fires},
		"MCP":           {newPromptTree("tools: Read, mcp__gh__get", "Call `mcp__gh__put` with the result."), fires},
		"skill":         {newPromptTree("tools: Read", "Invoke the `release-notes` skill."), fires},
		"Korean":        {newPromptTree("tools: Read", "WebFetch 도구를 사용해 문서를 읽으세요."), fires},
		"Japanese":      {newPromptTree("tools: Read", "Bashツールを使ってください。"), fires},
		"has it": {
			newPromptTree("tools: WebFetch, mcp__gh, Skill", "Use WebFetch. Call mcp__gh__put. Use the `x` skill."),
			noFindings,
		},
		"preloads it": {newPromptTree("tools: Read\nskills: release-notes", "Use the `release-notes` skill."), ""},
		"told not to": {newPromptTree("tools: Read", "Do not use the Bash tool."), noFindings},
		"an ordinary one": {
			newPromptTree("tools: Grep", "Read the diff, write a summary, and use the right tool."),
			noFindings,
		},
		"in code": {newPromptTree("tools: Read", "```\nUse the Bash tool\n```"), noFindings},
	})
}
