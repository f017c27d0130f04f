package cursor

import (
	"slices"
	"strings"
	"testing"

	"agentgate/internal/dev/providertest"
	"agentgate/internal/dev/treetest"
)

func TestDecide(t *testing.T) {
	files := treetest.Files{
		".cursor/cli.json": `{"permissions": {
			"allow": ["Shell(git)", "Mcp(db:query)", "WebFetch(*.example.com)"],
			"deny": ["Shell(git:push*)", "Read(.env*)", "Shell(make)"]}}`,
		".cursor/permissions.json": `{"terminalAllowlist": ["make test"]}`,
	}
	providertest.CheckUncertainAnswers(t, New(), files, []providertest.ExpectedAnswer{
		{Call: "Bash(git add .)", Decision: "allow", Line: 2},
		{Call: "Bash(git add . && rm x)", Decision: "ask"},
		{Call: "Bash(git push origin)", Decision: "deny", Line: 3},
		{Call: "Bash(make test)", Decision: "allow", Line: 1},
		{Call: "Read(.env.local)", Decision: "deny", Line: 3},
		{Call: "Write(a.go)", Decision: "allow"},
		{Call: "Write(.cursor/hooks.json)", Decision: "ask"},
		{Call: "WebFetch(https://docs.example.com/)", Decision: "allow", Line: 2},
		{Call: "mcp__db__query", Decision: "allow", Line: 2},
	})
}

func TestProblems(t *testing.T) {
	const agentPath = ".claude/agents/a.md"
	for name, test := range map[string]struct {
		files    treetest.Files
		expected string
	}{
		"tools": {
			treetest.Files{".cursor/mcp.json": "{}", agentPath: "---\ntools: Read\n---\n"}, "ignored-by-provider",
		},
		"readonly": {
			treetest.Files{".cursor/mcp.json": "{}", agentPath: "---\ntools: Read\nreadonly: true\n---\n"}, "",
		},
		"only instructions": {treetest.Files{".cursor/rules/a.mdc": "a", agentPath: "---\ntools: Read\n---\n"}, ""},
		"rule of Claude Code": {
			treetest.Files{".cursor/cli.json": `{"permissions": {"deny": ["Bash(rm)"]}}`}, "dead-rule",
		},
	} {
		t.Run(name, func(t *testing.T) {
			actual := providertest.ListRuleIDs(t, New(), test.files)
			if expected := strings.Fields(test.expected); !slices.Equal(actual, expected) {
				t.Errorf("got %q, expected %q", actual, expected)
			}
		})
	}
}
