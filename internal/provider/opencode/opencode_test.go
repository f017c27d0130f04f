package opencode

import (
	"strings"
	"testing"

	"agentgate/internal/dev/providertest"
	"agentgate/internal/dev/treetest"
)

type files = treetest.Files

const agentPath = ".opencode/agents/a.md"

func newConfig(text string) files { return files{"opencode.json": text} }

func newPermissions(text string) files { return newConfig(`{"permission": ` + text + `}`) }

func TestRecordings(t *testing.T) {
	providertest.RunRecordings(t, New(), "testdata/recordings.jsonl", func(recording *providertest.Recording) {
		recording.As = strings.Replace(recording.As, "command:", "skill:", 1)
		if name, found := recording.Options["primary_agent"]; found {
			delete(recording.Options, "primary_agent")
			recording.As = "agent:" + strings.Trim(string(name), `"`)
		}
	})
}

func TestGrants(t *testing.T) {
	step := providertest.NewStepFiles
	agent := func(fields string) files { return files{agentPath: "---\n" + fields + "\n---\nReview.\n"} }
	askShell := newPermissions(`{"bash": "ask"}`)
	tests := []struct {
		name       string
		base, head files
		expected   string
	}{
		{"model", newConfig(`{"model": "a"}`), newConfig(`{"model": "b", "instructions": ["a.md"]}`), ""},
		{"restriction", files{}, newPermissions(`{"bash": {"git push *": "deny"}}`), ""},
		{"invalid", askShell, newConfig("{"), ""},
		{"unknown key", files{}, newConfig(`{"future": 1}`), "main setting ordinary"},
		{"variable", files{}, newConfig(`{"username": "{env:TOKEN}"}`), "main setting ordinary"},
		{"unquoted substitution", files{}, newConfig(`{"mcp": {file:a.json}}`), "opencode.json source cannot-be-read"},
		{"package", files{}, newConfig(`{"plugin": ["a"]}`), "main setting runs-by-itself"},
		{"server", files{}, newConfig(`{"mcp": {"s": {"command": ["x"]}}}`), "main program runs-by-itself"},
		{"disabled server", files{}, newConfig(`{"mcp": {"s": {"command": ["x"], "enabled": false}}}`), ""},
		{"formatter", files{}, newConfig(`{"formatter": {"f": {"command": ["x"]}}}`), "main program runs-by-itself"},
		{
			"colon pattern",
			askShell,
			newPermissions(`{"bash": {"*": "ask", "x test:*": "allow"}}`),
			"main permission ordinary",
		},
		{"deny removed", newPermissions(`{"read": {"*.pem": "deny"}}`), newConfig("{}"), "main guard loses-guard"},
		{
			"external",
			files{},
			newPermissions(`{"external_directory": {"/opt/*": "allow"}}`),
			"main permission outside-project",
		},
		{
			"colon repaired",
			agent("permission:\n  bash: deny"),
			agent("description: a: b\npermission:\n  bash: deny"),
			"",
		},
		{"broken agent", agent("permission:\n  bash: deny"), agent("permission:\n  bash: [deny"), "a tool ordinary"},
		{
			"plugin code",
			files{".opencode/plugins/a.js": "1"},
			files{".opencode/plugins/a.js": "2"},
			"main program ordinary",
		},
		{"unclosed code", files{}, files{".opencode/commands/c.md": "---js\n{}"}, "main program runs-by-itself"},
		{"other provider's skill", files{}, files{".claude/skills/s/SKILL.md": "!`make`"}, ""},
		{"shared skill", askShell, files{".claude/skills/s/SKILL.md": "!`make`"}, "s program runs-by-itself"},
		{
			"model key",
			step("run: opencode run hi"),
			step("{run: opencode run hi, env: {XAI_API_KEY: '${{ secrets.K }}'}}"),
			"",
		},
		{"job model", step("run: opencode run -m a hi"), step("run: opencode run -m b hi"), ""},
		{
			"job permission",
			step(`{uses: anomalyco/opencode/github@latest, env: {OPENCODE_PERMISSION: '{"bash": "deny"}'}}`),
			step("uses: anomalyco/opencode/github@latest"),
			"a.yml:a tool ordinary",
		},
	}
	for _, test := range tests {
		if actual := providertest.FormatGrants(t, New(), test.base, test.head); actual != test.expected {
			t.Errorf("%s: got %q, expected %q", test.name, actual, test.expected)
		}
	}
}

func TestProblems(t *testing.T) {
	tests := []struct {
		files    files
		expected string
	}{
		{newPermissions(`{"bash": {"*": "allow", "git push *": "deny"}}`), ""},
		{newPermissions(`{"bash": {"git push *": "deny", "*": "allow"}}`), "dead-rule"},
		{newPermissions(`{"bash": {"git *": "ask", "git log *": "allow"}}`), ""},
		{newPermissions(`{"write": "deny"}`), "dead-rule"},
		{newPermissions(`{"write": "deny", "edit": "deny"}`), ""},
		{newPermissions(`{"bash": "block"}`), "invalid-settings"},
		{files{agentPath: "---\ntools: Read, Grep\n---\n"}, "invalid-settings"},
		{files{agentPath: "---\npermission:\n  bash: [deny\n---\n"}, "ignored-restriction"},
	}
	for _, test := range tests {
		if actual := providertest.FormatProblems(t, New(), test.files); actual != test.expected {
			t.Errorf("%v: got %q, expected %q", test.files, actual, test.expected)
		}
	}
}
