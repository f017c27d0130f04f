package claude

import (
	"agentgate/internal/model"
	"agentgate/internal/provider/claude"
	"agentgate/internal/provider/claude/settings"
	"agentgate/rules"
)

// checkGuardExitCodes is Claude Code's part of risky-hook: a guard whose exit code does not block.
func checkGuardExitCodes(in *programsInput) {
	for _, hook := range in.Programs.Hooks {
		problem := in.findHookProblem(hook)
		if problem == nil || problem.Code != settings.WrongExitCode {
			continue
		}
		// The shared check reports a download as an error, which takes precedence.
		if !rules.RunsDownload(
			claude.ConvertProgram(in.project, in.Subject.Scope, model.ProgramHook, hook.Definition),
		) {
			in.ReportAs(rules.Warning, hook.Target().Span, "never blocks", "%s", problem.Message)
		}
	}
}

func (in *programsInput) findHookProblem(hook settings.Hook) *settings.HookProblem {
	return in.project.FindHookProblem(in.Subject.Scope, hook)
}
