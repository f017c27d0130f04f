package codex

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/providertest"
	"agentgate/internal/dev/treetest"
	"agentgate/internal/model"
)

type files = treetest.Files

const (
	configPath = ".codex/config.toml"
	rulesPath  = ".codex/rules/a.rules"
	agentPath  = ".codex/agents/a.toml"
	agentText  = "name = 'a'\ndescription = 'd'\ndeveloper_instructions = 'i'\n"
	serverText = "[mcp_servers.s]\ncommand = 'node'\nargs = ['server.js']\n"
	forbidPush = `prefix_rule(pattern = ["git", "push"], decision = "forbidden")` + "\n"
	guardHooks = `{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "sh guard.sh"}]}]}}`
)

func TestRecordings(t *testing.T) {
	providertest.RunRecordings(t, New(), "testdata/recordings.jsonl", func(recording *providertest.Recording) {
		delete(recording.Options, "trust_hooks")
		delete(recording.Options, "list_plugins")
		if string(recording.Options["exec"]) == `["--sandbox", "read-only"]` {
			delete(recording.Options, "exec")
			recording.Mode = readOnly
		}
	})
}

func newWorkflow(step string) files {
	return files{
		".github/workflows/a.yml": "on: workflow_dispatch\npermissions: {}\njobs:\n  a:\n    runs-on: x\n    steps:\n      - " + step + "\n",
	}
}

func TestGrants(t *testing.T) {
	config := func(text string) files { return files{configPath: text} }
	rules := func(text string) files { return files{rulesPath: text} }
	plugin := files{
		configPath:                         "[plugins.'p@m']\nenabled = true\n",
		".agents/plugins/marketplace.json": `{"name": "m", "plugins": [{"name": "p", "source": "./p"}]}`,
	}
	tests := []struct {
		name       string
		base, head files
		expected   string // one "subject kind effect" for each grant, sorted
	}{
		{"model", config("model = 'a'"), config("model = 'b'"), ""},
		{"defaults", files{}, config("sandbox_mode = 'workspace-write'\napproval_policy = 'on-request'"), ""},
		{"read-only", files{}, config("sandbox_mode = 'read-only'"), ""},
		{
			"read-only removed",
			config("sandbox_mode = 'read-only'"),
			files{configPath: fakehub.Delete},
			"main permission ordinary",
		},
		{
			"full access",
			files{},
			config("sandbox_mode = 'danger-full-access'"),
			"main permission bypasses-prompts, main tool ordinary",
		},
		{
			"network",
			files{},
			config("sandbox_workspace_write.network_access = true"),
			"main permission reaches-any-host",
		},
		{"unknown key", files{}, config("future = 1"), "main setting ordinary"},
		{"invalid", config(serverText), config("["), ""},
		{"server", files{}, config(serverText), "main program runs-by-itself"},
		{"server timeout", config(serverText), config(serverText + "tool_timeout_sec = 9"), ""},
		{
			"server approved",
			config(serverText),
			config(serverText + "default_tools_approval_mode = 'approve'"),
			"main permission ordinary",
		},
		{
			"server filter removed",
			config(serverText + "enabled_tools = ['get']"),
			config(serverText),
			"main tool ordinary",
		},
		{"tool enabled", config(serverText + "disabled_tools = ['put']"), config(serverText), "main guard loses-guard"},
		{
			"server code",
			files{configPath: serverText, "server.js": "a()"},
			files{"server.js": "b()"},
			"main program ordinary",
		},
		{"forbidden added", files{}, rules(forbidPush), ""},
		{"forbidden removed", rules(forbidPush), rules(""), "main guard loses-guard"},
		{"rule moved", rules(forbidPush), files{rulesPath: "", ".codex/rules/b.rules": forbidPush}, ""},
		{"allow", files{}, rules(`prefix_rule(["node"])`), "main permission runs-any-code"},
		{"allow unknown program", files{}, rules(`prefix_rule(["deploy"])`), "main permission leaves-sandbox"},
		{"allow push", files{}, rules(`prefix_rule(["git", "push"])`), "main permission publishes"},
		{"no session", files{}, newWorkflow("run: codex exec-server && codex mcp list"), ""},
		{"allow script", files{}, rules(`prefix_rule(["sh", "-c", "a *"])`), "main permission cannot-be-read"},
		{"allow shadowed", rules(forbidPush), rules(forbidPush + `prefix_rule(["git", "push", "origin"])`), ""},
		{"function", files{}, rules("def f():\n  prefix_rule(['a'])\nf()\n"), rulesPath + " source cannot-be-read"},
		{"agent prompt", files{agentPath: agentText}, files{agentPath: agentText + "model = 'm'"}, ""},
		{
			"agent shell",
			files{agentPath: agentText + "features.shell_tool = false"},
			files{agentPath: agentText},
			"a tool only-reads, a tool ordinary",
		},
		{
			"inherited once",
			files{agentPath: agentText, "b/" + configPath: ""},
			rules(`prefix_rule(["node"])`),
			"main permission runs-any-code",
		},
		{
			"hooks disabled",
			files{".codex/hooks.json": guardHooks, "guard.sh": "exit 2"},
			config("features.hooks = false"),
			"main guard loses-guard, main setting loses-guard",
		},
		{
			"plugin server",
			plugin,
			files{"p/.mcp.json": `{"mcpServers": {"s": {"command": "x"}}}`},
			"main program runs-by-itself",
		},
		{"skill", files{}, files{".agents/skills/s/SKILL.md": "---\nname: s\nallowed-tools: Bash\n---\n"}, ""},
		{
			"skill dependency", files{".agents/skills/s/SKILL.md": "text"},
			files{".agents/skills/s/agents/openai.yaml": "dependencies: {tools: [{type: mcp, value: v, command: x}]}"},
			"s program runs-by-itself",
		},
		{"job model", newWorkflow("run: codex exec -m a hi"), newWorkflow("run: codex exec -c model=b --json hi"), ""},
		{
			"job sandbox",
			newWorkflow("run: codex exec hi"),
			newWorkflow("run: codex exec --full-auto hi"),
			"a.yml:a permission ordinary",
		},
		{
			"action arguments",
			newWorkflow("uses: openai/codex-action@v1"),
			newWorkflow(
				`{uses: openai/codex-action@v1, with: {codex-args: '["-c", "sandbox_workspace_write.network_access=true"]'}}`,
			),
			"a.yml:a permission reaches-any-host",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var actual []string
			for _, change := range providertest.Compare(t, New(), test.base, test.head) {
				for _, grant := range change.Grants {
					actual = append(actual, fmt.Sprint(change.Name, " ", grant.Kind, " ", grant.Effect))
					if grant.Cause.Path == "" {
						t.Errorf("%q has no cause", grant.Summary)
					}
				}
			}
			slices.Sort(actual)
			if strings.Join(actual, ", ") != test.expected {
				t.Errorf("got %q, expected %q", actual, test.expected)
			}
		})
	}
}

func TestNewJobIsComparedWithDefaults(t *testing.T) {
	base := files{configPath: "sandbox_mode = 'danger-full-access'\napproval_policy = 'never'"}
	changes := providertest.Compare(t, New(), base, newWorkflow("run: codex exec --yolo hi"))
	if len(changes) != 1 ||
		!slices.ContainsFunc(changes[0].Grants, func(grant model.Grant) bool { return grant.Mode != "" }) {
		t.Errorf("got %+v, expected a grant for the job's mode", changes)
	}
}

func TestProblems(t *testing.T) {
	tests := []struct{ path, text, expectedRule string }{
		{configPath, serverText, ""},
		{configPath, "approval_policy = 'untrusted'", "invalid-settings"},
		{configPath, "sandbox = 'read-only'", "ignored-restriction"},
		{configPath, serverText + "sandbox_mode = 'read-only'", "ignored-restriction"},
		{rulesPath, `prefix_rule(["a", ["b", "c"]], "prompt", match = ["a c d"], not_match = [["a"]])`, ""},
		{rulesPath, `prefix_rule(["a"], "prompt", match = ["b"])`, "invalid-settings"},
		{rulesPath, `prefix_rule(["npm publish"], "forbidden")`, "dead-rule"},
		{".codex/hooks.json", guardHooks, ""},
		{".codex/hooks.json", strings.Replace(guardHooks, "Bash", "Read", 1), "dead-hook"},
		{".codex/hooks.json", strings.Replace(guardHooks, "Pre", "pre", 1), "dead-hook"},
		{agentPath, agentText + "sandbox_mode = 'workspace-write'", ""},
		{agentPath, agentText + "sandbox_mode = 'read-only'", "ignored-restriction"},
		{agentPath, agentText + "tools = ['Read']", "not-loaded"},
	}
	for _, test := range tests {
		actual := ""
		for _, problem := range providertest.Load(t, New(), files{test.path: test.text})[0].Projects[0].ListContents().Problems {
			actual += problem.RuleID
		}
		if actual != test.expectedRule {
			t.Errorf("%s: got %q, expected %q", test.text, actual, test.expectedRule)
		}
	}
}

func TestEvaluationIsBounded(t *testing.T) {
	for _, text := range []string{
		"a = 'x'\n" + strings.Repeat("a = a + a\n", 64),
		"a = ['x']\n" + strings.Repeat("a = [a, a]\n", 64) + "prefix_rule(a)\n",
		"a = ['x']\n" + strings.Repeat("a = a + a\n", 14) + "for b in a:\n  for c in a:\n    d = c\n",
		"a = 'x'" + strings.Repeat(" + 'x'", 100_000),
	} {
		if parsed := parseRuleFile(
			&model.File{Text: text},
		); !strings.Contains(
			parsed.limitation,
			errTooCostly.Error(),
		) {
			t.Errorf("%.40q: got the limitation %q", text, parsed.limitation)
		}
	}
}

func FuzzParseRuleFile(f *testing.F) {
	f.Add(forbidPush)
	f.Add("[prefix_rule([a] + ['b'], match = ['x b']) for a in ['x']]\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, rule := range parseRuleFile(&model.File{Text: text}).rules {
			if rule.describe().Text == "" || rule.span.Location().Line < 1 {
				t.Errorf("the rule %+v has no text or no line", rule)
			}
		}
	})
}
