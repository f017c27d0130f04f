package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// expectInOrder runs the demo, and checks that its output has the parts in that order.
func expectInOrder(t *testing.T, o options, parts ...string) {
	t.Helper()
	var out strings.Builder
	o.Addr = "127.0.0.1:0"
	if err := run(t.Context(), o, &out); err != nil {
		t.Fatal(err)
	}
	rest := out.String()
	for _, part := range parts {
		_, after, found := strings.Cut(rest, part)
		if !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, out.String())
		}
		rest = after
	}
}

func TestTheSampleShowsAnExposedWorkflowASecondProviderAndAToolsetDiff(t *testing.T) {
	expectInOrder(t, options{Once: true},
		`Check "agentgate": action_required`, ".claude/agents/code-reviewer.md:5",
		"Comment:", "gh issue:*", "Codex session", "@@ agent code-reviewer @@", "exposed-workflow",
	)
}

func TestLocalRepository(t *testing.T) {
	dir := t.TempDir()
	agents := filepath.Join(dir, ".claude", "agents")
	if err := os.MkdirAll(agents, 0o700); err != nil {
		t.Fatal(err)
	}
	for _, tools := range []string{"Read", "Read, WebFetch"} {
		text := "---\nname: a\ndescription: Use it.\ntools: " + tools + "\n---\nWork."
		if err := os.WriteFile(filepath.Join(agents, "a.md"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		const script = "git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm m"
		commit := exec.CommandContext(t.Context(), "sh", "-c", script)
		commit.Dir = dir
		if err := commit.Run(); err != nil {
			t.Fatal(err)
		}
	}
	expectInOrder(t, options{Repo: dir, Base: "HEAD~1", Head: "HEAD"}, "action_required", "WebFetch")
}
