package claude

import (
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/settings"
	"agentgate/rules"
)

var leakyDeny = &rules.Rule{
	ID:         "leaky-deny",
	Group:      rules.GroupPermissions,
	Severities: []model.Severity{rules.Warning},
	Summary:    "A deny rule that the repository's own allow rules let Claude walk around.",
	Explanation: "A deny rule matches one spelling of a command. If a broad allow rule covers another spelling with " +
		"the same result, that one runs without a prompt. This is reported once for each file, with an example. " +
		"It is silent where the other spelling would ask.",
	Bad: `-- .claude/settings.json --
{"permissions": {"allow": ["Bash(git:*)"], "deny": ["Bash(git push --force:*)"]}}`,
	Good: `-- .claude/settings.json --
{"permissions": {"allow": ["Bash(git commit:*)"], "deny": ["Bash(git push --force:*)"]}}`,
	Checks: []rules.Check{permissionsCheck(checkLeakyDeny)},
}

// denyBypass is a call that has the result that a deny rule forbids, and that runs without a prompt.
type denyBypass struct {
	deny, allow settings.Rule
	call        model.Call
}

func checkLeakyDeny(in *permissionsInput) {
	if len(in.Settings.Deny) == 0 {
		return
	}
	engine := in.Scope.Permissions()
	var bypasses []denyBypass
	for _, deny := range in.Settings.Deny {
		if call, answer, found := engine.FindBypass(deny); found {
			bypasses = append(bypasses, denyBypass{deny: deny, allow: answer.Rule, call: call})
		}
	}
	if len(bypasses) == 0 {
		return
	}
	// The clearest example uses the same program as the rule, and no wrapper.
	example := bypasses[max(slices.IndexFunc(bypasses, denyBypass.usesSameProgram), 0)]
	others := ""
	if len(bypasses) > 1 {
		others = fmt.Sprintf(
			" It is the same with %s in this file.",
			display.FormatCount(len(bypasses)-1, "other deny rule"),
		)
	}
	denied := display.Quote(example.deny.Text)
	allowed := display.Quote(example.allow.Text)
	in.Report(example.deny.Span, "",
		"%s is denied, but %s runs without a prompt, because %s is allowed. "+
			"Narrow that allow rule, or use a `PreToolUse` hook.%s",
		denied, display.Quote(example.call.Argument), allowed, others)
}

func (l denyBypass) usesSameProgram() bool {
	program, _, _ := strings.Cut(l.call.Argument, " ")
	return strings.HasPrefix(l.deny.Specifier, program)
}
