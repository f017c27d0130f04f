package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"agentgate/internal/provider/claude/transcript"

	"github.com/rogpeppe/go-internal/testscript"
)

// neovimVariable names a Neovim binary. neovim.txtar is skipped without it.
const neovimVariable = "AGENTGATE_TEST_NEOVIM"

func TestMain(m *testing.M) { testscript.Main(offlineTests{m}, map[string]func(){"agentgate": main}) }

// TestScripts runs the scripts in testdata. With UPDATE=1 it rewrites the outputs that they compare with.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
			env.Setenv(neovimVariable, os.Getenv(neovimVariable))
			for _, role := range []string{"AUTHOR", "COMMITTER"} {
				env.Setenv("GIT_"+role+"_NAME", "t")
				env.Setenv("GIT_"+role+"_EMAIL", "t@example.com")
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":   expectExit,
			"json":    expectJSON,
			"edited":  runEditHook,
			"example": copyExample,
			"ran":     storeTranscript,
		},
		Condition: func(name string) (bool, error) {
			if name != "neovim" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return os.Getenv(neovimVariable) != "", nil
		},
		UpdateScripts: os.Getenv("UPDATE") != "",
	})
}

// expectExit is the script command `exits STATUS ARG...`. It runs agentgate and expects that exit status.
func expectExit(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec("agentgate", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d", status)
	}
}

// expectJSON is the script command `json`. It expects the last output to be JSON without a null.
func expectJSON(ts *testscript.TestScript, _ bool, _ []string) {
	output := ts.ReadFile("stdout")
	if !json.Valid([]byte(output)) || strings.Contains(output, ": null") {
		ts.Fatalf("the output is not JSON, or holds a null")
	}
}

// copyExample is the script command `example PAGE LANGUAGE FILE`. It writes the first code block in that language from a
// page of the manual.
func copyExample(ts *testscript.TestScript, _ bool, args []string) {
	page, err := os.ReadFile(filepath.Join("../../docs", args[0]))
	ts.Check(err)
	_, rest, _ := strings.Cut(string(page), "```"+args[1]+"\n")
	code, _, _ := strings.Cut(rest, "```")
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), []byte(code), 0o600))
}

// runEditHook is the script command `edited FILE`. It runs the hook as Claude Code does after an edit.
func runEditHook(ts *testscript.TestScript, _ bool, args []string) {
	event := fmt.Sprintf(`{"hook_event_name": "PostToolUse", "tool_input": {"file_path": %q}}`, ts.MkAbs(args[0]))
	hook := exec.Command("agentgate", "hook") //nolint:noctx // a script has no context
	hook.Stdin = strings.NewReader(event)
	hook.Stdout = ts.Stdout()
	hook.Stderr = ts.Stderr()
	ts.Check(hook.Run())
}

// storeTranscript is the script command `ran SESSION`. It stores a run of the agent "reviewer" in the current directory. The run is one
// that Claude Code 2.1.358 wrote, with only its user and assistant lines, and with /PROJECT for its directory.
func storeTranscript(ts *testscript.TestScript, _ bool, args []string) {
	project, err := filepath.EvalSymlinks(ts.MkAbs("."))
	ts.Check(err)
	dir := filepath.Join(
		ts.Getenv("CLAUDE_CONFIG_DIR"),
		"projects",
		transcript.EncodeDirectoryName(project),
		args[0],
		"subagents",
	)
	ts.Check(os.MkdirAll(dir, 0o700))
	for _, name := range []string{"agent-1.jsonl", "agent-1.meta.json"} {
		recorded, err := os.ReadFile(filepath.Join("testdata", "transcripts", name))
		ts.Check(err)
		text := strings.ReplaceAll(string(recorded), "/PROJECT", filepath.ToSlash(project))
		ts.Check(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
}

func TestDevelopmentCodeIsNotLinkedIn(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := string(output)
	if !strings.Contains(packages, "agentgate/checks") || strings.Contains(packages, "agentgate/internal/dev/") {
		t.Errorf("agentgate is built from:\n%s", packages)
	}
}
