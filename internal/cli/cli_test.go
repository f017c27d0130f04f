package cli

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentgate/internal/dev/treetest"
	"agentgate/internal/model"
	"agentgate/internal/report"
)

// enterProject writes files to a temporary directory, makes that the working directory, and returns its path.
func enterProject(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		requireNoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		requireNoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	t.Chdir(root)
	return root
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runCommand decodes the JSON output of run, if there is any, and returns it with the command's error.
func runCommand[T any](t *testing.T, run func(context.Context, *Env) error) (T, error) {
	t.Helper()
	var stdout, stderr strings.Builder
	var result T
	err := run(t.Context(), &Env{Out: &stdout, Err: &stderr})
	if stdout.Len() > 0 {
		requireNoError(t, json.Unmarshal([]byte(stdout.String()), &result))
	}
	return result, err
}

func newSampleFiles() map[string]string {
	return map[string]string{
		".git/HEAD":                      "ref: refs/heads/main\n",
		".claude/settings.json":          `{"permissions": {"allow": ["Bash(make:*)"], "deny": ["Read(.env)"]}}`,
		".claude/agents/reader.md":       treetest.Agent("reader", "tools: Read"),
		".claude/agents/README.md":       "Notes.\n",
		".claude/skills/deploy/SKILL.md": "---\ndescription: Use to deploy.\ndisable-model-invocation: true\n---\nDeploy.\n",
		"web/.claude/settings.json":      `{"agent": "reader"}`,
	}
}

func TestCanDecidesInTheWorkingDirectory(t *testing.T) {
	root := enterProject(t, newSampleFiles())
	for _, test := range []struct {
		directory, subject, call string
		expected                 model.Decision
	}{
		{".", "main", "Bash(make test)", model.DecisionAllow},
		{".", "main", "Read(" + filepath.Join(root, ".env") + ")", model.DecisionDeny},
		{".", "agent:reader", "Bash(make test)", model.DecisionAbsent},
		// The settings alone do not decide these two.
		{".", "main", "Skill(deploy)", model.DecisionDeny},
		{"web", "main", "Bash(ls)", model.DecisionAbsent},
	} {
		t.Chdir(filepath.Join(root, test.directory))
		command := Can{Calls: []string{test.call}, As: test.subject, FormatFlag: FormatFlag{"json"}}
		result, err := runCommand[report.Answers](t, command.Run)
		requireNoError(t, err)
		if actual := result.Answers[0]; actual.Decision != test.expected || actual.Call != test.call {
			t.Errorf("%+v: got %+v", test, actual)
		}
	}
}

func TestToolsSelectsSubjects(t *testing.T) {
	enterProject(t, newSampleFiles())
	for _, test := range []struct {
		name, directory string
		expected        []string
	}{
		{"", "", []string{"session main .", "session main web", "agent reader .", "skill deploy .", "README.md"}},
		{".claude/agents", "", []string{"agent reader .", "README.md"}},
		{"skill:deploy", "", []string{"skill deploy ."}},
		{"Explore", ".", []string{"agent Explore ."}},
	} {
		command := Tools{Name: test.name, Dir: test.directory, FormatFlag: FormatFlag{"json"}}
		listing, err := runCommand[report.Listing](t, command.Run)
		requireNoError(t, err)
		var actual []string
		for _, subject := range slices.Concat(listing.Sessions, listing.Agents, listing.Skills) {
			actual = append(actual, string(subject.Kind)+" "+subject.Name+" "+subject.Scope)
		}
		for _, skipped := range listing.Skipped {
			actual = append(actual, filepath.Base(skipped.Path))
		}
		if !slices.Equal(actual, test.expected) {
			t.Errorf("tools %q: got %q, expected %q", test.name, actual, test.expected)
		}
	}
}

func TestToolsNamesTheOverridingDefinition(t *testing.T) {
	files := newSampleFiles()
	files["user/agents/reader.md"] = treetest.Agent("reader", "tools: Bash")
	root := enterProject(t, files)
	t.Setenv("CLAUDE_CONFIG_DIR", filepath.Join(root, "user"))
	t.Setenv("AGENTGATE_MANAGED_DIR", filepath.Join(root, "managed"))

	command := Tools{Name: "reader", Local: true, FormatFlag: FormatFlag{"json"}}
	listing, err := runCommand[report.Listing](t, command.Run)
	requireNoError(t, err)
	var actual []string
	for _, agent := range listing.Agents {
		actual = append(actual, agent.OverriddenBy)
	}
	if expected := []string{"", ".claude/agents/reader.md"}; !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	enterProject(t, newSampleFiles())
	for expected, run := range map[string]func(context.Context, *Env) error{
		"did you mean `reader`?":       (&Tools{Name: "raeder"}).Run,
		"there is no skill `missing`":  (&Can{Calls: []string{"Read(a)"}, As: "skill:missing"}).Run,
		"`Bash` needs an argument":     (&Can{Calls: []string{"Bash"}, As: "main"}).Run,
		"missing.md: no such file":     (&Check{Paths: []string{"missing.md"}}).Run,
		"cannot check .git/HEAD":       (&Check{Paths: []string{".git/HEAD"}}).Run,
		"is not a Claude Code version": (&Check{PolicyFlags: PolicyFlags{ClaudeVersion: "new"}}).Run,
	} {
		if _, err := runCommand[struct{}](t, run); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected an error containing %q", err, expected)
		}
	}
}

func TestCheckFailsUntilTheErrorIsFixed(t *testing.T) {
	enterProject(t, map[string]string{treetest.Path: treetest.Agent("a", "tools: read, Grep")})
	if _, err := runCommand[report.Check](t, (&Check{Format: "json"}).Run); !errors.Is(err, ErrNotPassed) {
		t.Fatalf("got %v, expected ErrNotPassed", err)
	}
	result, err := runCommand[report.Check](t, (&Check{Format: "json", Fix: true}).Run)
	requireNoError(t, err)
	text, err := os.ReadFile(treetest.Path)
	requireNoError(t, err)
	if result.FixedCount != 1 || result.AgentCount != 1 || string(text) != treetest.Agent("a", "tools: Read, Grep") {
		t.Errorf("got %+v and the text %q", result, text)
	}
}

func TestReplaceFileRejectsAConcurrentEdit(t *testing.T) {
	root := enterProject(t, map[string]string{"a.md": "edited"})
	err := replaceFile(root, &model.File{Path: "a.md", Text: "original"}, "fixed")
	if text, _ := os.ReadFile("a.md"); err == nil || string(text) != "edited" {
		t.Errorf("got the error %v and the text %q", err, text)
	}
}

func TestFindTreeRoot(t *testing.T) {
	root := enterProject(t, map[string]string{
		"app/.claude/agents/a.md": "", "kit/.claude-plugin/plugin.json": "", "kit/agents/a.md": "", "notes/a.md": "",
	})
	for _, test := range []struct{ path, workingDirectory, expected string }{
		{"app", ".", "app"},
		{"app/.claude/agents/a.md", ".", "."},
		{"app/.claude/agents/a.md", "notes", "app"},
		{"app/.claude/agents/a.md", "app/.claude/agents", "app"},
		{"kit/agents/a.md", "notes", "kit"},
		{"notes/a.md", "app", "notes"},
	} {
		isDirectory := filepath.Ext(test.path) == ""
		actual := findTreeRoot(filepath.Join(root, test.path), isDirectory, filepath.Join(root, test.workingDirectory))
		if actual != filepath.Join(root, test.expected) {
			t.Errorf("%+v: got %s", test, actual)
		}
	}
}

func TestBuildRefspec(t *testing.T) {
	commitID := strings.Repeat("a1", 20)
	for revision, expected := range map[string]string{
		"HEAD~3":       "",
		"origin/main^": "+refs/heads/main:refs/remotes/origin/main",
		"release":      "release:release",
		commitID:       commitID,
	} {
		if actual := buildRefspec(revision); actual != expected {
			t.Errorf("buildRefspec(%q) = %q, expected %q", revision, actual, expected)
		}
	}
}
