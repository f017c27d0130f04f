package discovery_test

import (
	"slices"
	"testing"

	"agentgate/internal/dev/treetest"
	"agentgate/internal/provider"
)

func TestUnknownFilesAreUnreviewed(t *testing.T) {
	files := treetest.Files{
		".claude/settings.json":          `{"statusLine": {"type": "command", "command": "sh .claude/status.sh"}}`,
		".claude-plugin/plugin.json":     `{"name": "root"}`,
		"kit/.claude-plugin/plugin.json": `{"name": "kit"}`,
	}
	expected := []string{
		".claude/future.json",
		".claude/guard.local.md",
		".claude/skills/s/run.py",
		"hooks/unused.sh",
		"kit/future.toml",
	}
	inert := []string{
		".claude/status.sh",
		".claude/rules/style.md",
		".claude/.gitignore",
		".claude/skills/s/data.json",
		"src/main.go",
		"kit/LICENSE",
		"kit/assets/logo.png",
		"kit/tests/a.py",
	}
	for _, path := range slices.Concat(expected, inert) {
		files[path] = "date\n"
	}
	var actual []string
	for _, file := range treetest.Load(t, provider.Settings{}, files).Unreviewed {
		actual = append(actual, file.Path)
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("unreviewed files are %q, expected %q", actual, expected)
	}
}
