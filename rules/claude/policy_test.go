package claude_test

import (
	"fmt"
	"strings"
	"testing"

	"agentgate/internal/dev/treetest"
)

// newWorkflowTree has one job that runs Claude Code with those tools allowed.
func newWorkflowTree(tools string) files {
	return files{".github/workflows/ci.yml": `on: push
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: anthropics/claude-code-action@v1
        with:
          prompt: Review.
          claude_args: --allowedTools "` + tools + `"
`}
}

func TestForbidEntries(t *testing.T) {
	const push = "{unasked: Bash(git push:*)}"
	addAgent := func(text string, tree files) files { return addFiles(tree, treetest.Path, treetest.Agent("a", text)) }
	newCommandSkillTree := func() files { return files{skillPath: formatSkill("allowed-tools: Bash(git push)", "!`git push`")} }
	newRemoteServerTree := func(url string) files { return newMCPTree(`{"type": "http", "url": "` + url + `"}`) }
	newServersTree := func() files {
		return files{
			".mcp.json": "{\"mcpServers\": {\n\"db\": {\"command\": \"db\"},\n\"a.b\": {\"command\": \"ab\"}}}",
		}
	}
	newAcceptEditsTree := func() files { return files{settingsPath: `{"permissions": {"defaultMode": "acceptEdits"}}`} }
	newEnabledPluginTree := func(on string) files { return files{settingsPath: `{"enabledPlugins": {"kit@acme": ` + on + `}}`} }

	// Each finding is given as its subject's kind, its file's name and its line.
	for _, c := range []struct {
		name     string
		forbid   string
		tree     files
		expected string
	}{
		{"a tool", "{tools: Bash}", newAgentTree("tools: Read, Bash"), "agent a.md:4"},
		{"an inherited tool", "{tools: WebFetch}", newAgentTree(""), "agent a.md:2"},
		{"a denied tool", "{tools: WebFetch}", addAgent("", newPermissionsTree("", `"WebFetch"`)), ""},
		{
			"undenied further in", "{tools: WebFetch}",
			addFiles(addAgent("", newPermissionsTree("", `"WebFetch"`)), "svc/"+settingsPath, "{}"),
			"agent a.md:2",
		},
		{
			"allowed further in", "{agents: a, unasked: Bash(git push)}",
			addFiles(newAgentTree("tools: Bash"), "svc/"+settingsPath, `{"permissions": {"allow": ["Bash"]}}`),
			"agent settings.json:1",
		},
		{"through memory", "{capabilities: write}", newAgentTree("tools: Read\nmemory: user"), "agent a.md:5"},
		{"through Agent", "{capabilities: network}", newAgentTree("tools: Bash, Agent"), "agent a.md:4"},
		{"through a skill", "{capabilities: shell}", addAgent("tools: Read\nskills: ship", newCommandSkillTree()), "agent a.md:5"},
		{"a server", "{mcp-servers: prod.*}", newAgentTree("tools: mcp__prod_db__query"), "agent a.md:4"},
		{"a server that is not configured", "{mcp-servers: prod}", newAgentTree(""), ""},
		{"no server is configured", "{mcp-servers: '*'}", newAgentTree(""), ""},
		{"a session's server", "{mcp-servers: db}", addAgent("", newServersTree()), "session .mcp.json:2"},
		{"an inherited server", "{mcp-servers: db, agents: a}", addAgent("", newServersTree()), "agent a.md:2"},
		{"an unused server", "{mcp-servers: db, agents: a}", addAgent("tools: Read", newServersTree()), ""},
		{
			"a server further in", "{mcp-servers: db, agents: a}",
			addFiles(newAgentTree(""), "svc/.mcp.json", newServersTree()[".mcp.json"]), "agent a.md:2",
		},
		{"an agent's server", "{mcp-servers: '*'}", newServerTree("{command: serve}"), "agent a.md:6"},
		{"one exempt server", "{mcp-servers: '*', except: db}", addAgent("", newServersTree()), "session .mcp.json:3"},
		{"exempt servers", "{mcp-servers: '*', except: [db, a.*]}", addAgent("tools: mcp__a_b__get", newServersTree()), ""},
		{"exempt tools", "{tools: '*', except: [Read, Grep]}", newAgentTree("tools: Read, Grep"), ""},
		{"a tool that is not exempt", "{tools: '*', except: Bash}", newAgentTree("tools: Bash, Write"), "agent a.md:4"},
		{"an exempt MCP tool", "{tools: mcp__db__*, except: mcp__db__get}", newAgentTree("tools: mcp__db__get"), ""},
		{"all MCP tools", "{tools: mcp__db__*, except: mcp__db__get}", newAgentTree("tools: mcp__db"), "agent a.md:4"},
		{"an exempt host", "{mcp-hosts: '*', except: A.example}", addAgent("", newRemoteServerTree("https://a.example")), ""},
		{"a host that is not exempt", "{mcp-hosts: '*', except: a.example}", newRemoteServerTree("https://b.example"), "session .mcp.json:2"},
		{"an exempt plugin", "{plugins: '*', except: '*@acme'}", newEnabledPluginTree("true"), ""},
		{"an exempt model", "{models: '*', except: Opus}", newAgentTree("model: claude-opus-4-5"), ""},
		{"an inherited model", "{models: '*', except: opus}", newAgentTree(""), ""},
		{"a session's model", "{models: opus}", files{settingsPath: `{"model": "opus"}`}, "session settings.json:1"},
		{"a workflow's model", "{models: opus}", newWorkflowTree(`Grep" --model "opus`), "workflow ci.yml:9"},
		{
			"a workflow's mode", "{permission-modes: bypassPermissions}",
			newWorkflowTree(`Grep" --permission-mode "bypassPermissions`), "workflow ci.yml:9",
		},
		{"a mode", "{permission-modes: plan}", newAgentTree("permissionMode: plan"), "agent a.md:4"},
		{"the session's mode", "{permission-modes: acceptEdits}", addAgent("", newAcceptEditsTree()), "session settings.json:1"},
		{"a model's full id", "{models: opus}", newAgentTree("model: claude-opus-4-5"), "agent a.md:4"},
		{"another agent", "{agents: '*-reviewer', tools: Bash}", newAgentTree("tools: Bash"), ""},
		{"another path", "{paths: svc, tools: Bash}", newAgentTree("tools: Bash"), ""},

		{
			"no kinds, no agent", "{tools: Bash, capabilities: shell}",
			addFiles(newAcceptEditsTree(), skillPath, newCommandSkillTree()[skillPath]),
			"",
		},
		{"a session's mode", "{kinds: session, permission-modes: acceptEdits}", newAcceptEditsTree(), "session settings.json:1"},
		{"a skill's tool", "{kinds: skill, tools: Bash}", newCommandSkillTree(), "skill SKILL.md:3"},
		{"a plain skill", "{kinds: skill, tools: Bash}", newSkillTree("name: ship"), ""},
		{"a workflow's tool", "{kinds: workflow, tools: WebFetch}", newWorkflowTree("WebFetch"), "workflow ci.yml:9"},
		{"a tool that would ask", "{kinds: workflow, tools: WebSearch}", newWorkflowTree("Grep"), ""},

		{"a wider rule", push, addAgent("tools: Bash", newPermissionsTree(`"Bash(git:*)"`, "")), "session settings.json:2"},
		{"a narrower rule", push, newPermissionsTree(`"Bash(git push origin main)"`, ""), "session settings.json:2"},
		{"another rule", push, newPermissionsTree(`"Bash(git commit:*)"`, ""), ""},
		{"a denied rule", push, newPermissionsTree(`"Bash(git:*)"`, `"Bash(git push:*)"`), ""},
		{"a skill's rule", push, newSkillTree("allowed-tools: Bash(git:*)"), "skill SKILL.md:3"},
		{"a workflow's rule", push, newWorkflowTree("Bash(git:*)"), "workflow ci.yml:9"},
		{"an agent's mode", "{unasked: Edit(src/**)}", newAgentTree("permissionMode: acceptEdits"), "agent a.md:4"},
		{"an agent without it", "{unasked: Edit(src/**)}", newAgentTree("tools: Read\npermissionMode: acceptEdits"), ""},
		{
			"a preloaded command", "{unasked: Bash(git push), agents: a}",
			addAgent("tools: Read\nskills: ship", newCommandSkillTree()),
			"agent a.md:5",
		},
		{"reading needs no rule", "{unasked: Read(.env)}", newAgentTree("tools: Read"), "session settings.json:1"},
		{"reading is denied", "{unasked: Read(.env)}", addAgent("tools: Read", newPermissionsTree("", `"Read(.env)"`)), ""},

		{
			"a host", "{mcp-hosts: '*.example.org'}",
			addAgent("", newRemoteServerTree("https://A.example.org:8443/x")),
			"session .mcp.json:2",
		},
		{"a default host", "{mcp-hosts: example.org}", newRemoteServerTree("${URL:-https://example.org}/x"), "session .mcp.json:2"},
		{"another host", "{mcp-hosts: example.org}", newRemoteServerTree("https://example.com/example.org"), ""},
		{
			"an agent's host", "{mcp-hosts: example.org}",
			newServerTree("{type: sse, url: 'https://example.org'}"),
			"agent a.md:6",
		},
		{
			"a plugin's host", "{mcp-hosts: example.org}",
			addFiles(newPluginTree("a.md", treetest.Agent("a", "")), "kit/.mcp.json", newRemoteServerTree("https://example.org")[".mcp.json"]),
			"plugin .mcp.json:2",
		},
		{"a plugin", "{plugins: kit}", addAgent("", newEnabledPluginTree("true")), "session settings.json:1"},
		{"a marketplace", "{plugins: '*@acme'}", newEnabledPluginTree("true"), "session settings.json:1"},
		{"a disabled plugin", "{plugins: kit}", newEnabledPluginTree("false"), ""},
	} {
		var actual, messages []string
		for _, f := range checkTree(t, addPolicy(c.tree, "managed: {auto-mode: disabled}\nforbid: "+c.forbid)) {
			if f.Rule == "policy" {
				actual = append(
					actual,
					fmt.Sprintf("%s %s:%d", f.Kind, f.Path[strings.LastIndex(f.Path, "/")+1:], f.Line),
				)
				messages = append(messages, f.Message)
			}
		}
		if strings.Join(actual, ", ") != c.expected {
			t.Errorf("%s: got %q, expected %q\n%s", c.name, actual, c.expected, strings.Join(messages, "\n"))
		}
	}
}

func TestForbidEntriesUseTheStartingMode(t *testing.T) {
	const policy = "forbid: {unasked: 'Bash(git push:*)'}"
	for name, c := range map[string]struct {
		tree       files
		isViolated bool
	}{
		"auto mode decides":    {files{settingsPath: `{}`}, true},
		"Manual mode asks":     {files{settingsPath: `{"permissions": {"defaultMode": "default"}}`}, false},
		"an ask rule stops it": {files{settingsPath: `{"permissions": {"ask": ["Bash(git push:*)"]}}`}, false},
	} {
		isViolated := false
		for _, f := range checkTree(t, addPolicy(c.tree, policy)) {
			isViolated = isViolated || f.Rule == "policy"
		}
		if isViolated != c.isViolated {
			t.Errorf("%s: got violation %v, expected %v", name, isViolated, c.isViolated)
		}
	}
}
