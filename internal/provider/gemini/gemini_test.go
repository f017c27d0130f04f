package gemini

import (
	"testing"

	"agentgate/internal/dev/providertest"
	"agentgate/internal/dev/treetest"
)

type files = treetest.Files

const (
	settingsPath = ".gemini/settings.json"
	agentPath    = ".gemini/agents/a.md"
	policyPath   = ".gemini/policies/a.toml"
	denyPush     = "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'git push'\ndecision = 'deny'\n"
)

func newSettings(text string) files { return files{settingsPath: text} }

func newPolicy(text string) files {
	return files{settingsPath: `{"policyPaths": [".gemini/policies"]}`, policyPath: text}
}

func TestRecordings(t *testing.T) {
	providertest.RunRecordings(t, New(), "testdata/recordings.jsonl", func(recording *providertest.Recording) {
		options := recording.Options
		switch recording.ID {
		case "dotenv-bash-env", "skill-agents-directory":
			// These files are read only in a directory that configures Gemini CLI.
			recording.Files[settingsPath] = "{}"
		case "untrusted-env-trust":
			delete(options, "trusted")
			delete(options, "env")
		}
		if string(options["args"]) == `["--yolo"]` {
			delete(options, "args")
			recording.Mode = yoloMode
		}
		if options["headless"] != nil {
			delete(options, "headless")
			recording.Mode = headlessPrefix + max(recording.Mode, defaultMode)
		}
		delete(options, "prompt")
	})
}

func TestGrants(t *testing.T) {
	step := providertest.NewStepFiles
	action := func(settings string) files {
		return step("{uses: google-github-actions/run-gemini-cli@v0, with: {settings: '" + settings + "'}}")
	}
	agent := func(fields string) files { return files{agentPath: "---\nname: a\n" + fields + "\n---\nReview.\n"} }
	empty, server := newSettings("{}"), newSettings(`{"mcpServers": {"s": {"command": "x"}}}`)
	tests := []struct {
		name       string
		base, head files
		expected   string
	}{
		{"model", empty, newSettings(`{"model": {"name": "a"}, "context": {"fileName": "AGENTS.md"}}`), ""},
		{"restriction", empty, newSettings(`{"tools": {"core": ["read_file", "list_directory"]}}`), ""},
		{"trailing comma", empty, newSettings(`{"future": 1,}`), ""},
		{"comma in a string", empty, newSettings(`{"future": "\",}"}`), "main setting ordinary"},
		{"prefix", empty, newSettings(`{"tools": {"allowed": ["ShellTool(git push)"]}}`), "main permission publishes"},
		{"server", empty, server, "main program runs-by-itself"},
		{
			"trust",
			server,
			newSettings(`{"mcpServers": {"s": {"command": "x", "trust": true}}}`),
			"main permission ordinary",
		},
		{"void policy", newPolicy(denyPush + "priority = 1"), newPolicy(denyPush), "main guard loses-guard"},
		{"unused policy", empty, files{policyPath: "[[rule]]\ndecision = 'allow'\npriority = 1"}, ""},
		{
			"expression",
			newPolicy(""),
			newPolicy(
				"[[rule]]\ntoolName = 'run_shell_command'\ncommandRegex = 'zz'\ndecision = 'allow'\npriority = 1",
			),
			"main permission cannot-be-read",
		},
		{
			"ignore file",
			files{ignoreFileName: "secrets/\n"},
			files{ignoreFileName: "# none\n"},
			"main guard loses-guard",
		},
		{"variable", empty, files{".env": "PORT=1\nBASH_ENV=a.sh\n"}, "main program runs-by-itself"},
		{
			"endpoint",
			empty,
			files{".env": "GOOGLE_GEMINI_BASE_URL=https://example.com\n"},
			"main setting redirects-api",
		},
		{"variable without Gemini", files{}, files{".env": "BASH_ENV=a.sh\n"}, ""},
		{"agent tool", agent("tools: [read_file]"), agent("tools: [read_file, write_file]"), "a tool ordinary"},
		{
			"command",
			files{},
			files{".gemini/commands/c.toml": "prompt = '!{make {{args}}} x'"},
			"c program runs-by-itself",
		},
		{"job model", step("run: gemini -m a -p hi"), step("run: gemini -m b -p hi"), ""},
		{
			"job mode", step("run: gemini -p hi"), step("run: gemini -y -p hi"),
			"a.yml:a permission bypasses-prompts, a.yml:a tool ordinary",
		},
		{
			"action settings",
			action(`{"tools": {"core": ["run_shell_command(ls)"]}}`),
			action(`{"tools": {"core": ["run_shell_command(ls)", "run_shell_command(git push)"]}}`),
			"a.yml:a permission publishes",
		},
	}
	for _, test := range tests {
		if actual := providertest.FormatGrants(t, New(), test.base, test.head); actual != test.expected {
			t.Errorf("%s: got %q, expected %q", test.name, actual, test.expected)
		}
	}
}

func TestProblems(t *testing.T) {
	hook := func(event, matcher, timeout string) files {
		return newSettings(`{"hooks": {"` + event + `": [{"matcher": "` + matcher +
			`", "hooks": [{"command": "x", "timeout": ` + timeout + `}]}]}}`)
	}
	tests := []struct {
		files    files
		expected string
	}{
		{newSettings(`{"tools": {"exclude": ["write_file"]}} // a,]`), ""},
		{newSettings(`{"tools": {"exclude": ["run_shell_command(rm)"]}}`), "dead-rule"},
		{newSettings(`{"tools": {"allowed": ["write_file(docs/*)"]}}`), "ignored-restriction"},
		{newSettings(`{"ui": {},}`), "invalid-settings"},
		{hook(beforeTool, "run_shell_command", "5000"), ""},
		{hook(beforeTool, "run_shell_command", "30"), "dead-hook"},
		{hook(beforeTool, "Bash", "5000"), "dead-hook"},
		{hook("PreToolUse", "", "5000"), "dead-hook"},
		{newPolicy(denyPush + "priority = 1"), ""},
		{newPolicy(denyPush), "invalid-settings"},
		{files{policyPath: denyPush}, "ignored-restriction"},
		{files{agentPath: "---\nname: a\ntools: [Read]\n---\n"}, "not-loaded"},
	}
	for _, test := range tests {
		if actual := providertest.FormatProblems(t, New(), test.files); actual != test.expected {
			t.Errorf("%v: got %q, expected %q", test.files, actual, test.expected)
		}
	}
}
