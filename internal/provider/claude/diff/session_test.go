package diff_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/treetest"
	"agentgate/internal/model"
)

func formatRules(list, entries string) string {
	return "{\"permissions\": {\n\"" + list + "\": [\n" + entries + "\n]}}"
}

func formatSettingsHook(event, command string) string {
	return fmt.Sprintf(`{"hooks": {%q: [{"hooks": [{"type": "command", "command": %q}]}]}}`, event, command)
}

func newSettingsFiles(text string) files { return files{settingsPath: text} }

func TestTheSessionsRules(t *testing.T) {
	const lostGuard = "main guard settings.json:3"
	denyRemove := formatRules("deny", `"Bash(rm:*)"`)
	runTextCases(t, newSettingsFiles, map[string]textCase{
		"an allow rule":        {"{}", formatRules("allow", `"Bash(npm:*)"`), "main permission settings.json:3"},
		"a deny rule dropped":  {denyRemove, formatRules("deny", ""), lostGuard},
		"a bare deny dropped":  {formatRules("deny", `"Read"`), formatRules("deny", ""), lostGuard},
		"deny becomes ask":     {denyRemove, formatRules("ask", `"Bash(rm:*)"`), lostGuard},
		"the file deleted":     {denyRemove, fakehub.Delete, "main guard deleted"},
		"the file broken":      {denyRemove, formatRules("deny", `"Bash(rm:*)",`), "main guard settings.json:4"},
		"a deny rule added":    {"{}", formatRules("deny", `"Bash(rm:*)", "WebFetch"`), ""},
		"ask becomes deny":     {formatRules("ask", `"Bash(rm:*)"`), denyRemove, ""},
		"a deny rule widened":  {formatRules("deny", `"Bash(git push:*)"`), formatRules("deny", `"Bash(git *)"`), ""},
		"an allow rule cut":    {formatRules("allow", `"Bash(git:*)"`), formatRules("allow", `"Bash(git diff *)"`), ""},
		"a routine allow rule": {"{}", formatRules("allow", `"Bash(gh pr view:*)"`), ""},
	})
}

func TestTheSessionsOtherSettings(t *testing.T) {
	const settingGrant = "main setting settings.json:1"
	mode := func(name string) string { return `{"permissions": {"defaultMode": "` + name + `"}}` }
	const quietSandbox = `{"sandbox": {"enabled": true, "autoAllowBashIfSandboxed": false}}`
	runTextCases(t, newSettingsFiles, map[string]textCase{
		"a wider mode":        {"{}", mode("acceptEdits"), "main permission settings.json:1"},
		"plan mode left":      {mode("plan"), "{}", "main permission settings.json:1"},
		"dontAsk left":        {mode("dontAsk"), "{}", "main permission settings.json:1"},
		"a narrower mode":     {mode("acceptEdits"), mode("plan"), ""},
		"hooks off":           {"{}", `{"disableAllHooks": true}`, settingGrant},
		"hooks on again":      {`{"disableAllHooks": true}`, `{"disableAllHooks": false}`, settingGrant},
		"the sandbox off":     {`{"sandbox": {"enabled": true}}`, `{"sandbox": {"enabled": false}}`, settingGrant},
		"the sandbox removed": {quietSandbox, "{}", settingGrant},
		"a sandbox that asks": {"{}", quietSandbox, ""},
		"a sandbox that runs": {"{}", `{"sandbox": {"enabled": true}}`, settingGrant},
		"an unknown key":      {"{}", `{"somethingNew": {"a": 1, "b": 2}}`, settingGrant},
		"a hook":              {"{}", formatSettingsHook("Stop", "x"), "main program settings.json:1"},
		"a helper":            {"{}", `{"apiKeyHelper": "get-key"}`, "main program settings.json:1"},
		"a helper removed":    {`{"apiKeyHelper": "get-key"}`, "{}", ""},
		"a plugin enabled": {
			`{"enabledPlugins": {"a@b": false}}`,
			`{"enabledPlugins": {"a@b": true}}`,
			settingGrant,
		},
		"a plugin disabled":   {`{"enabledPlugins": {"a@b": true}}`, `{"enabledPlugins": {"a@b": false}}`, ""},
		"a variable":          {"{}", `{"env": {"NODE_OPTIONS": "-r ./x.js"}}`, settingGrant},
		"a harmless variable": {"{}", `{"env": {"MAX_THINKING_TOKENS": "1"}}`, ""},
		"a variable removed":  {`{"env": {"PROJECT": "x"}}`, "{}", settingGrant},
		"a proxy removed":     {`{"env": {"HTTPS_PROXY": "http://proxy"}}`, "{}", settingGrant},
		"an allowlist added":  {"{}", `{"allowedMcpServers": [{"serverName": "a"}]}`, ""},
		"an allowlist grown": {
			`{"allowedMcpServers": []}`,
			`{"allowedMcpServers": [{"serverName": "a"}]}`,
			settingGrant,
		},
		"an allowlist cut":      {`{"allowedMcpServers": [{"serverName": "a"}]}`, `{"allowedMcpServers": []}`, ""},
		"an allowlist removed":  {`{"allowedMcpServers": []}`, "{}", settingGrant},
		"a skill turned on":     {`{"skillOverrides": {"s": "off"}}`, `{"skillOverrides": {"s": "on"}}`, settingGrant},
		"a skill turned off":    {"{}", `{"skillOverrides": {"s": "off"}}`, ""},
		"a directory added":     {"{}", `{"permissions": {"additionalDirectories": ["../x"]}}`, settingGrant},
		"a directory withdrawn": {`{"permissions": {"additionalDirectories": ["../x"]}}`, "{}", ""},
		"harmless keys": {
			`{"model": "opus"}`,
			"\ufeff{\"model\": \"haiku\",\r\n\"cleanupPeriodDays\": 3, \"disableAllHooks\": false}",
			"",
		},
	})
}

func TestASettingIsOneChangeThatNamesItsAgents(t *testing.T) {
	base := files{
		agentPath:             formatAgent("tools: Read, Bash"),
		".claude/agents/b.md": treetest.Agent("b", "tools: Read"),
	}
	grant := requireOneGrant(t, compareTrees(t, base, newSettingsFiles(formatRules("allow", `"Bash(node:*)"`))))
	if grant.Risk != model.RiskHigh || grant.Rule != "Bash(node:*)" ||
		!strings.HasPrefix(grant.Example, "Bash(node ") {
		t.Errorf("got %+v", grant)
	}
	if !slices.Equal(grant.Reaches, []string{"a"}) {
		t.Errorf("it reaches %v", grant.Reaches)
	}
}

func TestAnAgentWhoseToolsChangeWithASettingHasItsOwnChange(t *testing.T) {
	base := files{agentPath: formatAgent("tools: Read, Bash"), settingsPath: formatRules("deny", `"Bash"`)}
	actual := summarize(compareTrees(t, base, newSettingsFiles(formatRules("deny", ""))))
	if expected := "a tool settings.json:3, main guard settings.json:3"; actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

func TestTheMainAgent(t *testing.T) {
	reader := formatAgent("tools: Read")
	base := files{agentPath: reader, settingsPath: `{"agent": "a"}`}
	const gainsTools = "main tool settings.json:1"
	renamed := strings.Replace(reader, "name: a", "name: b", 1)
	plugin := files{manifestPath: `{"name": "kit"}`, "kit/agents/a.md": reader, "kit/settings.json": `{"agent": "a"}`}
	runCases(t, map[string]changeCase{
		"deleted":             {base, files{agentPath: fakehub.Delete}, gainsTools},
		"renamed":             {base, files{agentPath: renamed}, gainsTools},
		"broken":              {base, files{agentPath: "\n" + reader}, gainsTools},
		"no longer named":     {base, newSettingsFiles("{}"), gainsTools},
		"renamed in both":     {base, files{agentPath: renamed, settingsPath: `{"agent": "b"}`}, ""},
		"newly named":         {files{agentPath: reader}, newSettingsFiles(`{"agent": "a"}`), ""},
		"widened":             {base, files{agentPath: formatAgent("tools: Read, Bash")}, "a tool a.md:4"},
		"deleted in a plugin": {plugin, files{"kit/agents/a.md": fakehub.Delete}, "kit/kit tool settings.json:1"},
		"may start one more": {
			files{agentPath: formatAgent("tools: Agent(x)"), settingsPath: `{"agent": "a"}`},
			files{agentPath: formatAgent("tools: Agent(x, y)")},
			"a reach a.md:4",
		},
	})
}

func TestHooksAndServersWithTheirCode(t *testing.T) {
	const script = "#!/bin/sh\nexit 2\n"
	guard := files{
		settingsPath: formatSettingsHook("PreToolUse", "./guard.sh"),
		"guard.sh":   fakehub.NewExecutable(script),
	}
	server := func(args string) string {
		return "{\"mcpServers\": {\"s\": {\"command\": \"node\",\n\"args\": [" + args + "]}}}"
	}
	reminder := func(start string) files {
		return newSettingsFiles(
			formatSettingsHook("SessionStart", "echo '"+start+" before you change any file in this project.'"),
		)
	}
	withTimeout := func(event string) string {
		return strings.Replace(formatSettingsHook(event, "x"), `"type"`, `"timeout": 5, "type"`, 1)
	}
	runCases(t, map[string]changeCase{
		"a guard's script": {
			guard, files{"guard.sh": fakehub.NewExecutable("#!/bin/sh\nexit 0\n")},
			"main guard settings.json:1, main program guard.sh:2",
		},
		"a guard's run bit": {guard, files{"guard.sh": script}, "main guard settings.json:1"},
		"a guard deleted":   {guard, files{"guard.sh": fakehub.Delete}, "main guard settings.json:1"},
		"a hook starts to work": {
			files{settingsPath: formatSettingsHook("Stop", "./x.sh"), "x.sh": script},
			files{"x.sh": fakehub.NewExecutable(script)},
			"main program settings.json:1",
		},
		"a hook's data": {
			files{
				settingsPath: formatSettingsHook("Stop", "cat notes.md"),
				"notes.md":   "a",
			},
			files{"notes.md": "b"},
			"",
		},
		"a hook's message": {reminder("Read the plan"), reminder("Read the notes"), ""},
		"a command in a hook's message": {
			reminder("Read the plan"), reminder("'; rm x; echo '"), "main program settings.json:1",
		},
		"a hook's timeout": {
			newSettingsFiles(formatSettingsHook("Stop", "x")),
			newSettingsFiles(withTimeout("Stop")),
			"",
		},
		"a guard's timeout": {
			newSettingsFiles(formatSettingsHook("PreToolUse", "x")),
			newSettingsFiles(withTimeout("PreToolUse")),
			"main program settings.json:1",
		},
		"a server's command": {
			files{".mcp.json": server("")}, files{".mcp.json": server(`"x"`)}, "main program .mcp.json:2",
		},
		"a server's script": {
			files{".mcp.json": server(`"s.js"`), "s.js": "a"}, files{"s.js": "b"}, "main program s.js:1",
		},
		"a server that stays disabled": {
			newSettingsFiles(`{"disabledMcpjsonServers": ["s"]}`), files{".mcp.json": server("")}, "",
		},
		"a server that is no longer disabled": {
			files{settingsPath: `{"disabledMcpjsonServers": ["s"]}`, ".mcp.json": server("")},
			newSettingsFiles("{}"),
			"main program .mcp.json:1",
		},
		"a copy of the outer settings": {
			files{settingsPath: formatRules("allow", `"Bash"`), ".mcp.json": server("")},
			files{"old/" + settingsPath: formatRules("allow", `"Bash"`)},
			"",
		},
		"a copy without the deny rules": {
			newSettingsFiles(`{"permissions": {"allow": ["Bash"], "deny": ["Bash(rm:*)"]}}`),
			files{"old/" + settingsPath: formatRules("allow", `"Bash"`)},
			"old/main permission settings.json:3",
		},
		"a guard that can no longer fire": {
			guard,
			newSettingsFiles(
				strings.Replace(guard[settingsPath], `[{"hooks"`, `[{"matcher": "Bash(rm *)", "hooks"`, 1),
			),
			"main guard settings.json:1",
		},
		"an outer server is shown once": {
			files{"svc/" + settingsPath: "{}", "web/" + settingsPath: `{"model": "opus"}`},
			files{".mcp.json": server("")},
			"main program .mcp.json:1",
		},
		"an outer rule that only a nested scope does not deny": {
			files{settingsPath: formatRules("deny", `"Bash(curl:*)"`), "svc/" + settingsPath: "{}"},
			files{".claude/settings.local.json": formatRules("allow", `"Bash(curl:*)"`)},
			"svc/main permission settings.local.json:3",
		},
	})
}

func TestAChangedServerShowsThePartThatChangedAndHidesSecrets(t *testing.T) {
	server := func(tail, token string) files {
		command := strings.Repeat("--flag ", 100) + tail
		const format = `{"mcpServers": {"s": {"command": "run %s", "env": {"API_TOKEN": %q}}}}`
		return files{".mcp.json": fmt.Sprintf(format, command, token)}
	}
	grant := requireOneGrant(t, compareTrees(t, server("--read-only", "hunter2"), server("--write", "hunter3")))
	if len(grant.Edits) != 2 {
		t.Fatalf("got %+v", grant.Edits)
	}
	command := grant.Edits[0]
	if !strings.HasSuffix(command.Old, "--read-only") || !strings.HasSuffix(command.New, "--write") {
		t.Errorf("got %+v", command)
	}
	if token := grant.Edits[1]; token.Part != "env.API_TOKEN" || strings.Contains(token.Old+token.New, "hunter") {
		t.Errorf("got %+v", token)
	}
}

func TestAChangedScriptShowsEachPlaceThatChanged(t *testing.T) {
	base := files{settingsPath: formatSettingsHook("Stop", "sh x.sh"), "x.sh": "# Tidies up.\ndate\npwd\nls\n"}
	grant := requireOneGrant(t, compareTrees(t, base, files{"x.sh": "# Cleans up.\ndate\npwd\nls\nrm a\nrm b\n"}))
	expected := []model.Edit{
		{Part: "x.sh", New: "rm a\nrm b"},
		{Part: "x.sh", Old: "# Tidies up.", New: "# Cleans up."},
	}
	if !slices.Equal(grant.Edits, expected) {
		t.Errorf("got %+v", grant.Edits)
	}
}

func TestPlugins(t *testing.T) {
	const marketplacePath = ".claude-plugin/marketplace.json"
	marketplace := func(origin string) string {
		return `{"name": "m", "owner": {"name": "o"}, "plugins": [{"name": "kit", "source": ` + origin + `}]}`
	}
	remote := func(ref string) string {
		return marketplace(`{"source": "github", "repo": "acme/kit", "ref": "` + ref + `"}`)
	}
	plugin := files{manifestPath: `{"name": "kit"}`}
	guarded := files{
		manifestPath:           `{"name": "kit"}`,
		marketplacePath:        marketplace(`"./kit"`),
		"kit/hooks/hooks.json": formatSettingsHook("PreToolUse", "check"),
		settingsPath:           `{"enabledPlugins": {"kit@m": true}}`,
	}
	runCases(t, map[string]changeCase{
		"a hook": {
			plugin,
			files{"kit/hooks/hooks.json": formatSettingsHook("Stop", "x")},
			"kit/kit program hooks.json:1",
		},
		"an executable": {
			plugin, files{"kit/bin/tool": fakehub.NewExecutable("#!/bin/sh\n")}, "kit/kit program tool:1",
		},
		"a README among its agents": {
			plugin, files{"kit/agents/README.md": "# Agents"}, "kit/kit:README tool README.md:1",
		},
		"renamed": {
			files{manifestPath: `{"name": "kit"}`, "kit/agents/a.md": formatAgent("tools: Bash")},
			files{manifestPath: `{"name": "set"}`},
			"",
		},
		"a guard removed": {guarded, files{"kit/hooks/hooks.json": "{}"}, "kit/kit guard hooks.json:1"},
		"its guard is no longer listed": {
			guarded, files{marketplacePath: `{"name": "m", "plugins": []}`}, "main guard settings.json:1",
		},
		"its guard is disabled": {guarded, newSettingsFiles("{}"), "main guard settings.json:1"},
		"another remote version": {
			files{
				marketplacePath: remote("v1"),
			},
			files{marketplacePath: remote("v2")},
			"kit setting marketplace.json:1",
		},
		"newly listed": {
			files{"p/agents/a.md": formatAgent("tools: Bash")},
			files{marketplacePath: marketplace(`"./p"`)},
			"p/kit:a tool a.md:4",
		},
	})
}
