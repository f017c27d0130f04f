package claude

import (
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/rules"
)

var duplicateName = &rules.Rule{
	ID:         "duplicate-name",
	Group:      rules.GroupLoading,
	Severities: []model.Severity{rules.Error},
	Summary:    "Two files of one agents tree share a name.",
	Explanation: "An agent is known by its `name`, not by its file, and subdirectories make no difference. Of two files " +
		"with one name, Claude Code loads whichever it reads first, which can differ between machines. " +
		"agentgate counts the agent as having the tools of both.",
	Bad: `-- .claude/agents/reviewer.md --
---
name: reviewer
description: Use when a change needs review.
tools: Read
---
Review the change.
-- .claude/agents/legacy/reviewer.md --
---
name: reviewer
description: Use when a change needs review.
tools: Read, Bash
---
Review the change.`,
	Good: `-- .claude/agents/reviewer.md --
---
name: reviewer
description: Use when a change needs review.
tools: Read
---
Review the change.
-- .claude/agents/legacy/reviewer.md --
---
name: legacy-reviewer
description: Use when a change needs review.
tools: Read, Bash
---
Review the change.`,
	Checks: []rules.Check{agentCheck(checkDuplicateName)},
}

func checkDuplicateName(in *agentInput) {
	agent := in.Scope.FindOwnAgent(in.File.Name)
	if agent == nil {
		return
	}
	for _, other := range agent.Files() {
		if other.FoundAt != in.File.FoundAt {
			in.Report(in.File.Anchor(), in.File.Name,
				"%s is also the name in %s, and either file may be the one that loads. Rename or remove one.",
				display.Quote(in.File.Name), display.Quote(other.Source.Path))
			return
		}
	}
}
