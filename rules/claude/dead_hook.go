package claude

import (
	"cmp"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/settings"
	"agentgate/rules"
)

var deadHook = &rules.Rule{
	ID:         "dead-hook",
	Group:      rules.GroupPermissions,
	Severities: []model.Severity{rules.Warning, rules.Notice},
	Summary:    "A hook that never fires or never blocks.",
	Explanation: "Events and matchers are case-sensitive. A matcher is compared with the tool's name alone, so " +
		"`Bash(git push *)`, `tool == \"Bash\"` and a bare MCP server match nothing. A hook gets the call as JSON " +
		"on standard input, never in a variable such as `$TOOL_INPUT`. A printed decision counts only inside " +
		"`hookSpecificOutput`, and an `async` hook cannot block. `.claude/hooks.json` is never read, and " +
		"a plugin's hooks file needs its events under `hooks`. An unknown event is reported only if it is a near " +
		"miss of a known one. agentgate does not count a dead hook as a guard. " +
		"These cases are Claude Code's; [Providers](providers.md) lists those of the other agents.",
	Bad: `-- .claude/settings.json --
{"hooks": {"PreToolUse": [{"matcher": "Bash(git push *)", "hooks": [
  {"type": "command", "command": "exit 2"}
]}]}}`,
	Good: `-- .claude/settings.json --
{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [
  {"type": "command", "if": "Bash(git push *)", "command": "exit 2"}
]}]}}`,
	Checks: []rules.Check{programsCheck(checkDeadHooks), scopeCheck(checkIgnoredHooksFile)},
}

func checkDeadHooks(in *programsInput) {
	in.checkHookEvents()
	for _, hook := range in.Programs.Hooks {
		problem := in.findHookProblem(hook)
		// risky-hook reports WrongExitCode.
		if problem == nil || problem.Code == settings.WrongExitCode || problem.Code == settings.AsyncObserver {
			continue
		}
		span := hook.Target().Span
		if problem.Code == settings.BadMatcher {
			span = hook.MatcherAt
		}
		severity := rules.Warning
		// A hook for a tool that was removed is usually accompanied by one for the tool that replaced it.
		if kind, _ := in.release.Classify(problem.Value); kind == catalog.Retired {
			severity = rules.Notice
		}
		in.ReportAs(severity, span, string(problem.Code)+" "+problem.Value, "%s", problem.Message)
	}
}

// checkHookEvents reports a file's invalid events together. Any other unknown event may be one of a newer release.
func (in *programsInput) checkHookEvents() {
	var first *model.Problem
	var events []string
	for _, problem := range in.Programs.HookProblems {
		switch problem.Code {
		case settings.MisplacedEvent:
			in.Report(problem.Span, string(problem.Code), "These hooks never fire: %s.", problem.Cause)
		case settings.InvalidEvent:
			first = cmp.Or(first, problem)
			events = append(events, strings.Trim(problem.Span.Text(), `"'`))
		}
	}
	if first == nil {
		return
	}
	others := ""
	if len(events) > 1 {
		others = " The same goes for " + display.QuoteAll(events[1:], 4) + "."
	}
	in.Report(first.Span, strings.Join(events, " "), "These hooks never fire: %s.%s", first.Cause, others)
}

func checkIgnoredHooksFile(in *scopeInput) {
	if file := in.Scope.StrayHooks; file != nil {
		in.Report(file.LineAt(0), "hooks.json",
			"Claude Code does not read this file, so its hooks never fire. "+
				"Move them under `hooks` in `.claude/settings.json`.")
	}
}
