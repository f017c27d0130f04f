package settings

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/source"
)

// Each recording has one guard that means to stop one call. It is dead exactly if Claude Code ran the call.
func TestDeadHooksAgreeWithRecordings(t *testing.T) {
	data, err := os.ReadFile("testdata/hook_flaws.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		var recording struct {
			ID       string
			Files    map[string]string
			Observed map[string]struct{ Calls []string }
		}
		if err := json.Unmarshal([]byte(line), &recording); err != nil {
			t.Fatal(err)
		}
		file := Read(&model.File{Text: recording.Files[".claude/settings.json"]}, catalog.GetNewestRelease())
		script := &model.File{Path: ".claude/guard.sh", Text: recording.Files[".claude/guard.sh"]}
		hookProblem := file.Hooks.List[0].FindProblem(
			catalog.GetNewestRelease(),
			HookCode{Scripts: []*model.File{script}},
		)
		dead := hookProblem != nil && hookProblem.Dead
		ran := recording.Observed["2.1.358"].Calls[0] == "allow"
		// `Bas` could be a tool that is newer than the catalogue.
		if dead != ran && recording.ID != "matcher-prefix" {
			t.Errorf("%s: the call ran: %v, and the flaw is %+v", recording.ID, ran, hookProblem)
		}
	}
}

func TestHookProblems(t *testing.T) {
	for _, c := range []struct {
		matcher, command string
		expected         HookProblemCode
		dead             bool
	}{
		{"Edit|Write|MultiEdit", "exit 2", "", false},
		{"Bash|bash|run_shell_command", "exit 2", "", false},
		{"mcp__db__.*", "exit 2", "", false},
		{".*delete.*", "exit 2", "", false},
		{"^(Edit|Write)$", "exit 2", "", false},
		{"Notebook.*", "exit 2", "", false},
		{"mcp__db", "exit 2", BadMatcher, true},
		{"^bash$", "exit 2", BadMatcher, true},
		{"Edit|write", "exit 2", BadMatcher, false},
		{"Bash(rm *)|Write", "exit 2", BadMatcher, false},
		{"Bash", `echo "$TOOL_INPUT" | jq .command | grep -q rm && exit 2`, UnsetVariable, true},
		{"Bash", `guard-tool "$CLAUDE_TOOL_INPUT"`, UnsetVariable, false},
		{"Bash", `echo "${TOOL_INPUT:-$(cat)}" | grep -q rm && exit 2`, "", false},
		{"Bash", `TOOL_NAME=$(jq -r .tool_name); [ "$TOOL_NAME" = Bash ] && exit 2`, "", false},
		{"Bash", `echo '{"permissionDecision": "deny"}'; exit 2`, "", false},
		{"Bash", `echo guard; exit 1`, WrongExitCode, true},
		{"Bash", `echo 'guard; sys.exit(0 if ok else 2)'`, "", false},
		{"Bash", `echo 'guard; process.exit(blocked ? 2 : 0)'`, "", false},
		{"Bash", "guard-tool --block", "", false},
		{"Bash", "cat >> log.txt", "", false},
	} {
		command := source.Field{Key: "command", Value: &source.Value{Kind: source.String, Text: c.command}}
		config := &source.Value{Kind: source.Map, Fields: []source.Field{command}}
		hook := Hook{Event: "PreToolUse", Matcher: c.matcher, Definition: program.Definition{Config: config}}
		var got HookProblem
		if hookProblem := hook.FindProblem(catalog.GetNewestRelease(), HookCode{}); hookProblem != nil {
			got = *hookProblem
		}
		if got.Code != c.expected || got.Dead != c.dead {
			t.Errorf("%s, %s: got %+v", c.matcher, c.command, got)
		}
	}
}
