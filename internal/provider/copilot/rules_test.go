package copilot

import (
	"slices"
	"strings"
	"testing"

	"agentgate/internal/dev/providertest"
	"agentgate/internal/dev/treetest"
)

func TestProblems(t *testing.T) {
	const hooksPath, claudePath = ".github/hooks/a.json", ".claude/settings.json"
	const denyRule = `{"permissions": {"deny": ["Read(.env)"]}}`
	newHook := func(event, fields string) string { return `{"hooks": {"` + event + `": [{` + fields + `}]}}` }
	for name, test := range map[string]struct{ path, text, expected string }{
		"matcher of Claude Code": {hooksPath, newHook("preToolUse", `"matcher": "Bash", "bash": "exit 2"`), "dead-hook"},
		"matcher accepted":       {hooksPath, newHook("PreToolUse", `"matcher": "Bash", "bash": "exit 2"`), ""},
		"matcher of a server":    {hooksPath, newHook("preToolUse", `"matcher": "db-put", "bash": "exit 2"`), ""},
		"misspelled event":       {hooksPath, newHook("preToolUs", `"bash": "exit 2"`), "dead-hook"},
		"other event":            {hooksPath, newHook("postToolUse", `"bash": "exit 2"`), ""},
		"unknown version":        {hooksPath, `{"version": 2, "hooks": {}}`, "invalid-settings"},
		"mistyped setting":       {".github/copilot/settings.json", `{"respectGitignore": "yes"}`, "invalid-settings"},
		"own deny rule":          {".github/copilot/settings.json", denyRule, "ignored-restriction"},
		"shared deny rule":       {claudePath, denyRule, "ignored-by-provider"},
		"conditional approval": {
			claudePath,
			newHook("PreToolUse", `"if": "Bash(ls)", "command": "echo '{\"permissionDecision\": \"allow\"}'"`),
			"ignored-by-provider",
		},
		"conditional guard": {claudePath, newHook("PreToolUse", `"if": "Bash(rm)", "command": "exit 2"`), ""},
		"guard of file_path": {
			claudePath,
			newHook("PreToolUse", `"matcher": "Write", "command": "grep -q file_path && exit 2"`),
			"ignored-by-provider",
		},
		"disallowed tools":            {".claude/agents/a.md", "---\ndescription: a\ndisallowedTools: Bash\n---\n", "ignored-by-provider"},
		"listed tools":                {".claude/agents/a.md", "---\ndescription: a\ntools: Read\ndisallowedTools: Bash\n---\n", ""},
		"agent without a description": {".github/agents/a.agent.md", "Work.\n", "not-loaded"},
		"documentation among agents":  {".github/agents/README.md", "Agents.\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			files := treetest.Files{".github/copilot-instructions.md": "Test.\n", test.path: test.text}
			actual := providertest.ListRuleIDs(t, New(), files)
			if expected := strings.Fields(test.expected); !slices.Equal(actual, expected) {
				t.Errorf("got %q, expected %q", actual, expected)
			}
		})
	}
}

func TestFilesOfClaudeCodeAloneAreNotRead(t *testing.T) {
	files := treetest.Files{
		".claude/settings.json": `{"permissions": {"deny": ["Bash"]}}`, ".mcp.json": "{}", ".github/CODEOWNERS": "",
	}
	project := providertest.Load(t, New(), files)[0].Projects[0]
	if count := len(project.ListFiles()) + len(project.ListSubjects()); count > 0 {
		t.Errorf("got %d files and subjects, expected none", count)
	}
}
