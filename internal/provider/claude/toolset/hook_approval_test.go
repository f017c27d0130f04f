package toolset_test

import (
	"fmt"
	"testing"

	"agentgate/internal/model"
)

func TestOnlyAHookThatMayApproveWidensAnAnswer(t *testing.T) {
	const approves = `echo '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}}'`
	for _, test := range []struct {
		command, script string
		expected        model.Decision
	}{
		{"sh guard.sh", "grep -q push && exit 2 # allow the rest", model.DecisionAsk},
		{"grep -q push && exit 2", "", model.DecisionAsk},
		{"sh guard.sh", approves, model.DecisionAllow},
		{"installed-tool check", "", model.DecisionAllow},
	} {
		hook := fmt.Sprintf(`{"matcher": "Bash", "hooks": [{"type": "command", "command": %q}]}`, test.command)
		project := resolve(t, files{
			".claude/settings.json": `{"disableAutoMode": "disable", "hooks": {"PreToolUse": [` + hook + `]}}`,
			"guard.sh":              test.script,
		})
		answer := project.Root().Session().Can(model.Call{Tool: "Bash", Argument: "make"})
		if answer.Decision != test.expected || answer.Certain {
			t.Errorf("%s with %q: got %+v, expected an uncertain %s", test.command, test.script, answer, test.expected)
		}
	}
}
