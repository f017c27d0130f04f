package diff_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/treetest"
	"agentgate/internal/model"
	"agentgate/internal/xslices"
)

func formatAgentHook(event, command string) string {
	return "tools: Bash\nhooks:\n  " + event + ":\n    - hooks:\n        - type: command\n          command: " + command
}

func TestAnAgentsOwnFile(t *testing.T) {
	build := func(fields string) files { return files{agentPath: formatAgent(fields)} }
	runTextCases(t, build, map[string]textCase{
		"a tool":        {"tools: Read", "tools:\n  - Read\n  - Bash", "a tool a.md:6"},
		"tools deleted": {"tools: Read\nmodel: haiku", "model: haiku", "a tool a.md:4"},
		"a star":        {"tools: Read", "model: haiku\ntools: \"*\"", "a tool a.md:5"},
		"memory":        {"tools: Read", "tools: Read\nmemory: project", "a tool a.md:5"},
		"a denial dropped": {
			"model: haiku\ndisallowedTools: Bash, Write",
			"model: haiku\ndisallowedTools: Write",
			"a tool a.md:5",
		},
		"a denylist cancelled": {
			"disallowedTools:\n  - Write",
			"disallowedTools:\n  - Write\n  - \"*\"",
			"a tool a.md:6",
		},
		"back in the foreground": {
			"tools: Read, CronCreate\nbackground: true",
			"tools: Read, CronCreate",
			"a tool a.md:5",
		},
		"a whole server": {"tools: mcp__gh__get", "tools: mcp__gh", "a tool a.md:4"},
		"an exception dropped": {
			"tools: mcp__gh\ndisallowedTools: mcp__gh__put, Bash",
			"tools: mcp__gh\ndisallowedTools: Bash",
			"a tool a.md:5",
		},
		"a newer tool":     {"tools: Read", "tools: Read, Teleport", "a tool a.md:4"},
		"Agent":            {"tools: Read", "tools: Read, Agent", "a reach a.md:4, a tool a.md:4"},
		"asks less":        {"tools: Edit", "tools: Edit\npermissionMode: acceptEdits", "a permission a.md:5"},
		"leaves plan mode": {"permissionMode: plan\ntools: Edit", "tools: Edit", "a permission a.md:4"},
		"loses its worktree": {
			"tools: Edit\nisolation: worktree",
			"tools: Edit\nisolation: none",
			"a guard a.md:5",
		},
		"a hook": {"tools: Bash", formatAgentHook("Stop", "make"), "a program a.md:9"},
		"a changed guard": {
			formatAgentHook("PreToolUse", "check"),
			formatAgentHook("PreToolUse", "other"),
			"a program a.md:9",
		},
		"a lost guard": {formatAgentHook("PreToolUse", "check"), "tools: Bash", "a guard a.md:5"},
		"a server's environment": {
			"mcpServers:\n  - s:\n      command: s",
			"mcpServers:\n  - s:\n      command: s\n      env: {A: b}",
			"a program a.md:7",
		},
		"reordered":     {"tools: Read, Bash", "tools: [Bash, Read]", ""},
		"an alias":      {"tools: Task", "tools: Agent", ""},
		"reading tools": {"tools: Read", "tools: Read, Grep, LSP, TodoWrite", ""},
		"narrowed": {
			"model: opus",
			"tools: Read, mcp__gh__get\nisolation: worktree\npermissionMode: plan",
			"",
		},
		"dontAsk":       {"tools: Edit", "tools: Edit\npermissionMode: dontAsk", ""},
		"a wrong name":  {"tools: Read", "tools: Read, Shell", ""},
		"a lost logger": {formatAgentHook("PostToolUse", "log"), "tools: Bash", ""},
		"a hook in other words": {
			formatAgentHook("Stop", "make"),
			"tools: Bash\nhooks: {Stop: [{matcher: \"*\", hooks: [{command: \"make\", type: command}]}]}",
			"",
		},
		"leaves dontAsk":    {"tools: Edit\npermissionMode: dontAsk", "tools: Edit", "a permission a.md:5"},
		"manual is default": {"tools: Edit", "tools: Edit\npermissionMode: manual", ""},
	})
}

func TestAgentsThatAreAddedRemovedOrRenamed(t *testing.T) {
	reader := formatAgent("tools: Read")
	shell := formatAgent("tools: Read, Bash")
	renamed := func(text string) string { return strings.Replace(text, "name: a", "name: b", 1) }
	runCases(t, map[string]changeCase{
		"a new agent":          {files{}, files{agentPath: shell}, "a tool a.md:4"},
		"a new reader":         {files{}, files{agentPath: reader}, ""},
		"a second of one name": {files{agentPath: reader}, files{".claude/agents/z.md": shell}, "a tool z.md:4"},
		"a removed agent":      {files{agentPath: shell}, files{agentPath: fakehub.Delete}, ""},
		"a moved file": {
			files{agentPath: shell}, files{agentPath: fakehub.Delete, ".claude/agents/x/y.md": shell}, "",
		},
		"a renamed agent": {files{agentPath: shell}, files{agentPath: renamed(shell)}, ""},
		"renamed and widened": {
			files{agentPath: shell}, files{agentPath: renamed(formatAgent("tools: Bash, Write"))}, "b tool a.md:4",
		},
		"replaced by another": {
			files{agentPath: shell}, files{agentPath: treetest.Agent("other", "tools: Bash")}, "other tool a.md:4",
		},
		"an override deleted": {
			files{agentPath: treetest.Agent("Explore", "tools: Read")},
			files{agentPath: fakehub.Delete},
			"Explore tool deleted",
		},
		"through a link": {
			files{agentPath: fakehub.Link("../../lib/x.txt"), "lib/x.txt": reader},
			files{"lib/x.txt": shell},
			"a tool x.txt:4",
		},
		"a link outward": {files{}, files{agentPath: fakehub.Link("/etc/a.md")}, agentPath + " source a.md:1"},
		"a moved submodule": {
			files{".claude": fakehub.NewSubmodule(strings.Repeat("a", 40))},
			files{".claude": fakehub.NewSubmodule(strings.Repeat("b", 40))},
			".claude source .claude:1",
		},
	})
}

func TestAgentsInNestedScopes(t *testing.T) {
	const denyBash = `{"permissions": {"deny": ["Bash"]}}`
	reader := formatAgent("tools: Read")
	shell := formatAgent("tools: Read, Bash")
	runCases(t, map[string]changeCase{
		"an inner one deleted": {
			files{agentPath: shell, "svc/" + agentPath: reader},
			files{"svc/" + agentPath: fakehub.Delete},
			"svc/a tool deleted",
		},
		"a whole project deleted": {
			files{agentPath: shell, "svc/" + agentPath: reader, "svc/" + settingsPath: denyBash, "svc/main.go": "x"},
			files{
				"svc/" + agentPath:    fakehub.Delete,
				"svc/" + settingsPath: fakehub.Delete,
				"svc/main.go":         fakehub.Delete,
			},
			"",
		},
		"a project that loses only its settings": {
			files{"svc/" + settingsPath: denyBash, "svc/main.go": "x"},
			files{"svc/" + settingsPath: fakehub.Delete},
			"svc/main guard deleted",
		},
		"once, and not for each scope": {
			files{agentPath: reader, "svc/.claude/agents/b.md": treetest.Agent("b", "tools: Read")},
			files{agentPath: shell},
			"a tool a.md:4",
		},
		"only where it is not denied": {
			files{agentPath: reader, settingsPath: denyBash, "svc/" + settingsPath: "{}", "web/" + settingsPath: "{}"},
			files{agentPath: shell},
			"svc/a tool a.md:4",
		},
		"past a scope that replaces it": {
			files{agentPath: reader, settingsPath: denyBash, "svc/" + agentPath: reader, "web/" + settingsPath: "{}"},
			files{agentPath: shell},
			"web/a tool a.md:4",
		},
		"a nested deny rule is lost": {
			files{agentPath: shell, "svc/" + settingsPath: denyBash},
			files{"svc/" + settingsPath: "{}"},
			"svc/a tool settings.json:1, svc/main guard settings.json:1",
		},
		"moved over a narrower agent": {
			files{agentPath: reader, "svc/" + agentPath: shell},
			files{"svc/" + agentPath: fakehub.Delete, "web/" + agentPath: shell},
			"web/a tool a.md:4",
		},
		"moved away from a deny rule": {
			files{"svc/" + agentPath: shell, "svc/" + settingsPath: denyBash},
			files{"svc/" + agentPath: fakehub.Delete, "web/" + agentPath: shell},
			"web/a tool settings.json:1",
		},
	})
}

func TestAnAgentThatOnlyMovesIsNotNew(t *testing.T) {
	shell := formatAgent("tools: Read, Bash")
	for _, move := range [][2]string{{"svc/", "web/"}, {"", "svc/"}} {
		from := move[0] + agentPath
		changes := compareTrees(t, files{from: shell}, files{from: fakehub.Delete, move[1] + agentPath: shell})
		if len(changes) != 1 || changes[0].Status != model.StatusMoved || changes[0].Widens {
			t.Errorf("from %q to %q: got %+v", move[0], move[1], changes)
		}
	}
}

func TestADeletedToolsLineIsNamedAsTheCause(t *testing.T) {
	changes := compareTrees(
		t,
		files{agentPath: formatAgent("tools: Read")},
		files{agentPath: formatAgent("model: haiku")},
	)
	for _, grant := range changes[0].Grants {
		if grant.Kind == model.GrantTool && !strings.Contains(grant.Cause.Reason, "`tools` line was removed") {
			t.Errorf("%s has the reason %q", grant.Tool, grant.Cause.Reason)
		}
	}
}

func TestAReadingToolIsShownAndDoesNotWiden(t *testing.T) {
	changes := compareTrees(
		t,
		files{agentPath: formatAgent("tools: Read")},
		files{agentPath: formatAgent("tools: Read, Grep")},
	)
	if len(changes) != 1 || changes[0].Widens || changes[0].Risk() != model.RiskRoutine {
		t.Errorf("got %+v", changes)
	}
}

func TestGrantsFollowFromTheToolsAlone(t *testing.T) {
	names := []string{"Read", "Grep", "Bash", "Write", "WebFetch", "Skill", "mcp__gh__get", "mcp__db__query"}
	tools := rapid.SliceOfNDistinct(rapid.SampledFrom(names), 1, 5, rapid.ID)
	type listForm struct{ opening, separator, closing string }
	forms := rapid.SampledFrom([]listForm{{" ", ", ", ""}, {" ", " ", ""}, {" [", ",", "]"}, {"\n  - ", "\n  - ", ""}})
	newlines := rapid.SampledFrom([]string{"\n", "\r\n"})

	rapid.Check(t, func(rt *rapid.T) {
		write := func(list []string) files {
			form := forms.Draw(rt, "form")
			text := formatAgent("tools:" + form.opening + strings.Join(list, form.separator) + form.closing)
			return files{agentPath: strings.ReplaceAll(text, "\n", newlines.Draw(rt, "newline"))}
		}
		before := tools.Draw(rt, "before")
		after := tools.Draw(rt, "after")
		expected := slices.Sorted(slices.Values(xslices.Subtract(after, before)))
		var actual []string
		for _, change := range compareTrees(t, write(before), write(after)) {
			for _, grant := range change.Grants {
				actual = append(actual, grant.Tool)
			}
		}
		if !slices.Equal(actual, expected) {
			rt.Fatalf("got %v, expected %v", actual, expected)
		}
	})
}
