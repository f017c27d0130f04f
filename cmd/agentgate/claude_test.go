package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentgate/internal/dev/offline"
	"agentgate/internal/dev/probe"
)

// claudeVariable names a Claude Code binary. The tests in this file are skipped without it.
const claudeVariable = "AGENTGATE_TEST_CLAUDE"

// offlineTests runs the tests without a network if they are to start Claude Code.
type offlineTests struct{ *testing.M }

func (m offlineTests) Run() int {
	if os.Getenv(claudeVariable) == "" {
		return m.M.Run()
	}
	status, err := offline.Run(func() (int, error) { return m.M.Run(), nil })
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return status
}

// runClaude has the real Claude Code make the calls in a new workspace, with agentgate on its PATH.
func runClaude(t *testing.T, tree probe.Tree, session probe.Session, calls func(*probe.Workspace) []probe.ToolUse,
) (*probe.Workspace, *probe.Outcome) {
	t.Helper()
	if os.Getenv(claudeVariable) == "" {
		t.Skip("set " + claudeVariable + " to a Claude Code binary")
	}
	claude, err := probe.Open(t.Context(), os.Getenv(claudeVariable))
	requireNoError(t, err)
	workspace, err := probe.NewWorkspace(t.Context(), tree)
	requireNoError(t, err)
	t.Cleanup(workspace.Remove)
	agentgate, err := exec.LookPath("agentgate")
	requireNoError(t, err)
	requireNoError(t, os.Symlink(agentgate, filepath.Join(workspace.Bin, "agentgate")))

	uses := calls(workspace)
	for _, use := range uses {
		session.Approve = append(session.Approve, use.ID)
	}
	session.Respond = probe.NewScript(uses...)
	outcome, err := claude.Run(t.Context(), workspace, session)
	requireNoError(t, err)
	return workspace, outcome
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func formatAgentFile(name, tools string) string {
	return "---\nname: " + name + "\ndescription: Use when a change needs a review.\ntools: " + tools + "\n---\nReview it.\n"
}

func TestThePluginHandsFindingsBackToClaudeCode(t *testing.T) {
	plugin, err := filepath.Abs("../../plugin")
	requireNoError(t, err)
	edits := [][2]string{
		{"docs/notes.md", formatAgentFile("notes", "Raed, Grep")},
		{".claude/agents/sound.md", formatAgentFile("sound", "Read, Grep")},
		{".claude/agents/typo.md", formatAgentFile("typo", "Raed, Grep")},
	}
	session := probe.Session{Args: []string{"--plugin-dir", plugin}}
	_, outcome := runClaude(t, probe.Tree{}, session, func(workspace *probe.Workspace) []probe.ToolUse {
		var uses []probe.ToolUse
		for i, edit := range edits {
			input := map[string]any{"file_path": filepath.Join(workspace.Tree, edit[0]), "content": edit[1]}
			uses = append(uses, probe.ToolUse{ID: fmt.Sprint("toolu_", i), Name: "Write", Input: input})
		}
		return uses
	})

	feedbackIndex := slices.IndexFunc(outcome.Requests, func(request probe.Request) bool {
		return strings.Contains(request.Body, "agentgate found")
	})
	if feedbackIndex < 0 {
		t.Fatalf("the model was told nothing; the results were %+v", outcome.Results)
	}
	request := outcome.Requests[feedbackIndex]
	if len(request.Results) != len(edits) || !strings.Contains(request.Body, "typo.md:4: error: `Raed`") {
		t.Errorf("expected the finding after the last edit, and nothing before; got it after %d", len(request.Results))
	}
}

func TestTightenReadsWhatClaudeCodeWrites(t *testing.T) {
	tree := probe.Tree{
		Files: map[string]string{".claude/agents/reviewer.md": formatAgentFile("reviewer", "Read, Bash, Write")},
	}
	workspace, _ := runClaude(t, tree, probe.Session{KeepTranscripts: true}, func(w *probe.Workspace) []probe.ToolUse {
		var uses []probe.ToolUse
		// The main session makes the first two calls, and the agent the others.
		for i, call := range []string{"Write(a.md)", "Agent(reviewer)", "Read(README.md)", "Bash(ls)", "Read(a.md)"} {
			use, err := w.NewToolUse(fmt.Sprint("toolu_", i), call)
			requireNoError(t, err)
			uses = append(uses, use)
		}
		return uses
	})

	tighten := exec.CommandContext(t.Context(), "agentgate", "tighten", "--min-runs", "1")
	tighten.Dir = workspace.Tree
	tighten.Env = []string{"HOME=" + workspace.Home}
	output, err := tighten.CombinedOutput()
	if err != nil ||
		!strings.Contains(string(output), "Read  1     2\n  Never used: Write\n  Proposed: tools: Read, Bash\n") {
		t.Errorf("%v:\n%s", err, output)
	}
}

// The hook words its findings differently, so only the language server can satisfy this test.
func TestThePluginsLanguageServerReportsToClaudeCode(t *testing.T) {
	plugin, err := filepath.Abs("../../plugin")
	requireNoError(t, err)
	tree := probe.Tree{Files: map[string]string{".claude/agents/old.md": formatAgentFile("old", "Raed, Grep")}}
	session := probe.Session{Args: []string{"--plugin-dir", plugin}}
	_, outcome := runClaude(t, tree, session, func(workspace *probe.Workspace) []probe.ToolUse {
		// Diagnostics are attached to a later request, so the session makes further calls.
		var uses []probe.ToolUse
		for i := range 20 {
			input := map[string]any{
				"file_path": filepath.Join(workspace.Tree, fmt.Sprint("notes", i, ".md")),
				"content":   "a",
			}
			if i == 0 {
				input["file_path"] = filepath.Join(workspace.Tree, ".codex/config.toml")
			}
			uses = append(uses, probe.ToolUse{ID: fmt.Sprint("toolu_", i), Name: "Write", Input: input})
		}
		return uses
	})

	conversation := outcome.Requests[len(outcome.Requests)-1].Body
	if !strings.Contains(conversation, "[invalid-settings] (agentgate)") || strings.Contains(conversation, "`Raed`") {
		t.Errorf("expected a diagnostic for the edited file alone, in:\n%s", conversation)
	}
}
