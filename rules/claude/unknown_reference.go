package claude

import (
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/rules"
)

var unknownReference = &rules.Rule{
	ID:         "unknown-reference",
	Group:      rules.GroupTools,
	Severities: []model.Severity{rules.Warning, rules.Notice},
	Summary:    "A script, skill, server or agent that is named and will not be found.",
	Explanation: "A hook whose script is missing, is not executable or has CRLF line ends fails without blocking, " +
		"so the guard is not there. That is a warning. So is a preloaded skill with `disable-model-invocation`, " +
		"which is not preloaded, and a name without its plugin's prefix in the `Agent(...)` of a plugin's main " +
		"agent. A skill, MCP server or agent that the repository lacks is a notice, because users may have their " +
		"own. So is a script in a submodule, which cannot be read.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
tools: Read, Bash
hooks:
  PreToolUse:
    - matcher: Bash
      hooks:
        - type: command
          command: ./scripts/guard.sh
---
Review the change.`,
	Good: `-- .claude/agents/reviewer.md --
---
name: reviewer
description: Use when a change needs review.
tools: Read, Bash
hooks:
  PreToolUse:
    - matcher: Bash
      hooks:
        - type: command
          command: bash scripts/guard.sh
---
Review the change.
-- scripts/guard.sh --
grep -q "git diff" || exit 2`,
	Checks: []rules.Check{
		agentCheck(checkAgentReferences), skillCheck(checkForkTarget), programsCheck(checkHookScripts),
	},
}

func checkAgentReferences(in *agentInput) {
	for _, entry := range in.File.Skills {
		skill := in.File.Preloaded[entry.Text]
		if skill == nil {
			in.reportAbsent(entry.Span, "skill", entry.Text)
		} else if !skill.ModelInvocable {
			in.Report(entry.Span, entry.Text,
				"%s has `disable-model-invocation`, so Claude Code does not preload it. "+
					"Remove that field, or this entry.",
				display.Quote(entry.Text))
		}
	}
	for _, server := range in.File.Servers {
		if server.Config == nil && !in.Scope.HasServer(server.Name) {
			in.reportAbsent(server.Span, "MCP server", server.Name)
		}
	}
	if in.Agent.HasTool("Agent") {
		in.checkStartableAgents()
	}
}

func (in *agentInput) checkStartableAgents() {
	names, _ := in.Agent.ListStartableAgents()
	for _, name := range names {
		if in.Scope.LookupAgent(name) != nil {
			continue
		}
		span := in.Agent.ExplainTool("Agent").Span
		fullName := in.Scope.Plugin + ":" + name
		switch {
		case !in.isInPlugin():
			in.reportAbsent(span, "agent", name)
		case in.Scope.FindOwnAgent(fullName) != nil && (in.isIntendedAsMain() || in.Scope.MainAgent().Name == in.File.Name):
			in.Report(span, name,
				"A plugin's agents have its name as a prefix, so this agent cannot start %s. Write %s.",
				display.Quote(name), display.Quote(fullName))
		}
	}
}

func checkForkTarget(in *skillInput) {
	name := in.Skill.Agent
	if !in.Skill.Fork || name == "" || in.isInPlugin() || in.Scope.FindSkillRunner(in.Skill).Name == name {
		return
	}
	in.ReportAs(rules.Notice, in.Fields.Get("agent").Span, name,
		"This repository has no agent %s. For users who have none either, the skill runs as `general-purpose`, with "+
			"every tool.",
		display.Quote(name))
}

func (in *agentInput) reportAbsent(span model.Span, kind, name string) {
	in.ReportAs(rules.Notice, span, name,
		"This repository has no %s %s, so it works only for users who have their own.",
		kind, display.Quote(name))
}

func checkHookScripts(in *programsInput) {
	for _, hook := range in.Programs.Hooks {
		span := hook.Target().Span
		code := in.project.GetCode(in.Subject.Scope, hook.Definition)
		for _, fault := range code.Faults {
			problem, advice := describeFault(fault.Kind)
			in.Report(
				span,
				fault.Path,
				"%s %s, so this hook cannot run it. %s",
				display.Quote(fault.Path),
				problem,
				advice,
			)
		}
		for _, file := range code.Files {
			if file.IsEntryPoint && file.Source == nil && file.Identity != "" {
				in.ReportAs(rules.Notice, span, file.Path,
					"%s cannot be read, so agentgate does not know what this hook does.",
					display.Quote(file.Path))
			}
		}
	}
}

func describeFault(kind program.FaultKind) (problem, advice string) {
	switch kind {
	case program.NotExecutable:
		return "is not executable", "Run `git update-index --chmod=+x` on it."
	case program.CRLF:
		return "has CRLF line ends when it is checked out", "Save it with LF, and check `.gitattributes`."
	}
	return "is not in the repository", "Commit the script, or fix the path."
}
