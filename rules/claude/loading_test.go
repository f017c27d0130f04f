package claude_test

import (
	"strings"
	"testing"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/treetest"
)

func newPluginTree(name, text string) files {
	return files{"kit/.claude-plugin/plugin.json": `{"name": "kit"}`, "kit/agents/" + name: text}
}

func TestLoading(t *testing.T) {
	sound := treetest.Agent("a", "tools: Read")
	newAgentFileTree := func(name, text string) files { return files{".claude/agents/" + name: text} }
	const old = "claude-version: 2.1.221"
	crlfColon := "---\r\nname: a\r\ndescription: Use when: needed\r\ntools: Read\r\n---\r\nWork.\r\n"
	bomb := "a: &a [x, x, x, x, x, x, x, x, x, x]"
	for _, pair := range []string{"ba", "cb", "dc", "ed", "fe", "gf"} {
		bomb += "\n" + pair[:1] + ": &" + pair[:1] + " [" + strings.Repeat("*"+pair[1:]+", ", 10) + "]"
	}
	runFixtures(t, map[string]fixture{
		"sound":                     {newRawAgentTree(sound), noFindings},
		"CRLF and BOM":              {newRawAgentTree("\ufeff" + strings.ReplaceAll(sound, "\n", "\r\n")), noFindings},
		"BOM in 2.1.221":            {addPolicy(newRawAgentTree("\ufeff"+sound), old), "1 error not-loaded"},
		"CRLF and colon":            {newRawAgentTree(crlfColon), "3 notice yaml-repaired"},
		"CRLF and colon in 2.1.221": {addPolicy(newRawAgentTree(crlfColon), old), "3 error not-loaded"},
		"blank first line":          {newRawAgentTree("\n" + sound), "1 error not-loaded"},
		"UTF-16": {
			newRawAgentTree("\xff\xfe" + strings.Join(strings.Split(sound, ""), "\x00")),
			"1 error not-loaded",
		},
		"bare CR": {newRawAgentTree(strings.ReplaceAll(sound, "\n", "\r")), "1 error not-loaded"},
		"prompt without frontmatter": {
			newRawAgentTree("# Builder\n\nYou are the build engineer."),
			"1 error not-loaded",
		},
		"no description": {newRawAgentTree("---\nname: a\n---\nWork."), "2 error not-loaded"},
		"capital key": {
			newRawAgentTree("---\nName: a\ndescription: Use when needed.\n---\nWork."),
			"2 error not-loaded",
		},
		"number for a name": {newRawAgentTree(treetest.Agent("12", "")), "2 error not-loaded"},
		"bad indentation":   {newAgentTree("tools: Read\n  model: haiku"), "5 error not-loaded"},
		"malformed guard":   {newAgentTree("tools: Read\nhooks:\n  PreToolUse: echo"), "6 error not-loaded"},
		"upper-case ending": {newAgentFileTree("a.MD", sound), "1 error not-loaded"},
		"over 1 MiB":        {newRawAgentTree(sound + strings.Repeat("x", 1<<20)), "1 error not-loaded"},
		"alias bomb":        {newAgentTree(bomb), "1 error not-loaded"},
		"deep nesting": {
			newAgentTree("x: " + strings.Repeat("[", 200) + strings.Repeat("]", 200)),
			"1 error not-loaded",
		},
		"README": {newAgentFileTree("README.md", "# Agents\n\n```yaml\n"+sound+"```\n"), noFindings},
		"notes": {
			newAgentFileTree("ideas.md", "# Ideas\n\nSome thoughts.\n\n```\nname: x\ndescription: y\n```"),
			noFindings,
		},
		"notes with a title": {
			newAgentFileTree("guide.md", "---\ntitle: Guide\ndescription: How we write agents\n---\nText"),
			noFindings,
		},
		"empty file": {newAgentFileTree("todo.md", ""), noFindings},

		"dashes in a comment":       {newAgentTree("# --- tools ---\ntools: Read"), "4 error frontmatter-cut"},
		"dashes in the description": {newDescriptionTree("Use when a --- b", "tools: Read"), "3 error frontmatter-cut"},
		"dashes in a block": {
			newDescriptionTree("|\n  Use when\n  ---\n  more", "tools: Read"),
			"5 error frontmatter-cut",
		},
		"a rule in the prompt": {newPromptTree("tools: Read", "Work.\n\n---\n\nmodel: is a word\n\n---"), noFindings},

		"repair grants from a comment": {
			newDescriptionTree("Use when: needed", "tools: Read # Bash"),
			"3 error yaml-repaired, 4 warning unknown-tool",
		},
		"repair is harmless": {newDescriptionTree("Use when: needed", "tools: Read"), "3 notice yaml-repaired"},

		"one name twice": {
			files{".claude/agents/reviewer.md": sound, ".claude/agents/legacy/reviewer.md": sound},
			"2 error duplicate-name, 2 error duplicate-name",
		},
		"one file twice": {
			addFiles(newRawAgentTree(sound), ".claude/agents/b.md", fakehub.Link("a.md")),
			noFindings,
		},
		"one name, two scopes": {
			addFiles(newRawAgentTree(sound), "svc/"+treetest.Path, sound),
			"2 notice shadowed-name",
		},
		"replaces a built-in": {newRawAgentTree(treetest.Agent("Explore", "tools: Read")), "2 notice shadowed-name"},
		"key twice":           {newAgentTree("tools: Read\ntools: Read, Bash"), "5 error duplicate-key"},
		"merged key":          {newAgentTree("<<: {tools: Bash}\ntools: Read"), noFindings},

		"allowed_tools": {newAgentTree("allowed_tools: Read"), "4 error ignored-restriction"},
		"Tools":         {newAgentTree("Tools: Read"), "4 error ignored-restriction"},
		"disallowed-tools": {
			newAgentTree("tools: Read, Write\ndisallowed-tools: Write"),
			"5 error ignored-restriction",
		},
		"allowed-tools, as tools": {newAgentTree("tools: Read\nallowed-tools: Read"), "5 warning ignored-restriction"},
		"extended_thinking":       {newAgentTree("tools: Read\nextended_thinking: true"), "5 warning unknown-field"},
		"max_turns":               {newAgentTree("tools: Read\nmax_turns: 3"), "5 warning unknown-field"},
		"own metadata":            {newAgentTree("tools: Read\nversion: 2"), "5 notice unknown-field"},

		"wrong model":      {newAgentTree("model: gpt-4"), "4 warning invalid-value"},
		"wrong memory":     {newAgentTree("memory: true"), "4 warning invalid-value"},
		"wrong effort":     {newAgentTree("effort: huge"), "4 warning invalid-value"},
		"wrong background": {newAgentTree("background: yes"), "4 warning invalid-value"},
		"wrong maxTurns":   {newAgentTree("maxTurns: -1"), "4 warning invalid-value"},
		"wrong mode":       {newAgentTree("permissionMode: Plan"), "4 warning invalid-value"},
		"wrong servers":    {newAgentTree("mcpServers: github"), "4 warning invalid-server"},
		"wrong color":      {newAgentTree("tools: Read\ncolor: teal"), "5 notice invalid-value"},
		"right values": {
			newAgentTree("tools: Read\nmodel: Sonnet[1m]\neffort: xhigh\nbackground: false"),
			noFindings,
		},
		"more right values": {newAgentTree("tools: Read\nmaxTurns: 5\ncolor: cyan\nisolation: worktree"), noFindings},
		"a cloud's model":   {newAgentTree("tools: Read\nmodel: us.anthropic.claude-sonnet-4-5-v1:0"), noFindings},
		"unavailable model": {
			addPolicy(newAgentTree("tools: Read\nmodel: opus"), "managed: {available-models: [sonnet]}"),
			"5 warning invalid-value",
		},
		"misspelt event":    {newAgentTree("tools: Read\nhooks:\n  preToolUse: []"), "6 warning dead-hook"},
		"name with capital": {newRawAgentTree(treetest.Agent("Reviewer", "tools: Read")), "2 notice name-format"},

		"plugin hooks": {
			newPluginTree("a.md", treetest.Agent("a", "tools: Read\nhooks: {}")),
			"5 warning ignored-in-plugin",
		},
		"plugin README":         {newPluginTree("README.md", "# Agents"), "1 warning plugin-stray-file"},
		"plugin file with list": {newPluginTree("a.md", "\n"+sound), "1 error plugin-stray-file"},
		"plugin manifest": {
			files{"kit/.claude-plugin/plugin.json": "{\n\"name\": \"my kit\"}"},
			"2 error invalid-settings",
		},

		"trailing comma": {files{settingsPath: "{\n\"model\": \"opus\",\n}"}, "3 error invalid-settings"},
		"wrong type":     {files{settingsPath: "{\n\"model\": 3}"}, "2 error invalid-settings"},
		"key in the wrong case": {
			files{settingsPath: `{"Permissions": {"deny": ["Bash"]}}`},
			"1 error invalid-settings",
		},
		"rule in the wrong case": {
			files{settingsPath: `{"permissions": {"deny": ["bash(rm:*)", "Write "]}}`},
			"1 warning dead-rule, 1 warning dead-rule",
		},
		"settings with BOM": {
			files{settingsPath: "\ufeff{\r\n\"permissions\": {\"deny\": [\"Web*\", \"Read(./.env)\"]}}\r\n"},
			noFindings,
		},
		"empty settings": {files{settingsPath: "\n"}, noFindings},
		"MCP file": {
			addFiles(newRawAgentTree(sound), ".mcp.json", `{"gh": {"command": "x"}}`),
			"1 error invalid-settings",
		},

		"submodule": {
			files{".claude/agents/shared": fakehub.NewSubmodule(strings.Repeat("a", 40))},
			"1 warning unreadable-source",
		},
		"link outward": {files{".claude/agents": fakehub.Link("../../elsewhere")}, "1 warning unreadable-source"},
		"link loop": {
			files{treetest.Path: fakehub.Link("b.md"), ".claude/agents/b.md": fakehub.Link("a.md")},
			"1 warning unreadable-source, 1 warning unreadable-source",
		},
		"broken link": {files{treetest.Path: fakehub.Link("gone.md")}, "1 warning unreadable-source"},
	})
}

func TestSyntaxErrorsNameTheirCause(t *testing.T) {
	for expected, trees := range map[string][]files{
		"no-break space": {
			newRawAgentTree("---\nname: a\ndescription:\u00a0Use it.\ntools: Read\n---\nWork."),
			newAgentTree("tools:\n\u00a0\u00a0- Read\nmodel: haiku"),
			{settingsPath: "{\n\u00a0\"model\": \"opus\"}"},
		},
		"no comments": {{settingsPath: "{\n// mine\n}"}},
		"no comma":    {{settingsPath: `{"permissions": {"deny": ["Bash", ]}}`}},
	} {
		for _, tree := range trees {
			if found := checkTree(t, tree); len(found) != 1 || !strings.Contains(found[0].Message, expected) {
				t.Errorf("%q gives %d findings, and not just one that says %q", tree, len(found), expected)
			}
		}
	}
}
