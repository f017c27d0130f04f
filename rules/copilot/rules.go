// Package copilot documents the rule ids that only GitHub Copilot and other readers of Claude Code's files report.
package copilot

import (
	"agentgate/internal/model"
	"agentgate/rules"
)

// NewSet returns the rules.
func NewSet() rules.Set {
	return rules.Set{Provider: model.ProviderCopilot, Rules: []*rules.Rule{ignoredByProvider}}
}

// ignoredByProvider is reported by the providers that load another provider's files.
var ignoredByProvider = &rules.Rule{
	ID:         "ignored-by-provider",
	Group:      rules.GroupPermissions,
	Severities: []model.Severity{rules.Warning},
	Summary:    "A restriction that a second agent, which also loads the file, ignores.",
	Explanation: "GitHub Copilot and Cursor load some of Claude Code's files. Copilot ignores `permissions.deny`, a " +
		"hook's `if`, and an agent's `disallowedTools` and `permissionMode`. Cursor ignores an agent's `tools`. " +
		"The rule is silent unless the repository configures the second agent.",
	Bad: `-- .github/copilot-instructions.md --
Run the tests.
-- .claude/agents/reviewer.md --
---
name: reviewer
description: Reviews a diff for defects. Use after each change.
disallowedTools: Bash, Write, Edit
---
Review the diff.`,
	Good: `-- .github/copilot-instructions.md --
Run the tests.
-- .claude/agents/reviewer.md --
---
name: reviewer
description: Reviews a diff for defects. Use after each change.
tools: Read, Grep, Glob
---
Review the diff.`,
}
