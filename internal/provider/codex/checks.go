package codex

import (
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/shell"
	"agentgate/internal/source"
)

// The checks in this file report restrictions that silently have no effect.

func checkConfig(loader *base.Loader, session model.Subject, config *source.Value) {
	report := func(field source.Field, reason string) {
		loader.ReportAs(model.SeverityWarning, "ignored-restriction", session, field.Span,
			"Codex ignores %s, because %s.", display.Quote(field.Key), reason)
	}
	correctKeys := map[string]string{
		"sandbox":          "sandbox_mode",
		"sandbox-mode":     "sandbox_mode",
		"sandboxMode":      "sandbox_mode",
		"approval-policy":  "approval_policy",
		"approvalPolicy":   "approval_policy",
		"ask_for_approval": "approval_policy",
	}
	for _, entry := range config.Entries() {
		switch {
		case correctKeys[entry.Key] != "":
			report(entry, "the key is `"+correctKeys[entry.Key]+"`")
		case entry.Key == "profile":
			report(entry, "only a user's own configuration can select a profile")
		}
	}
	tables := slices.Concat(config.Get("mcp_servers").Entries(), []source.Field{
		config.Field("features"), config.Field("sandbox_workspace_write"), config.Field("shell_environment_policy"),
	})
	for _, table := range tables {
		for _, entry := range table.Value.Entries() {
			if shell.ContainsWord("sandbox_mode approval_policy default_permissions", entry.Key) {
				report(
					entry,
					"it belongs to the table "+display.Quote(table.Key)+". Move it above the first table header",
				)
			}
		}
	}
}

func checkRules(loader *base.Loader, session model.Subject, rules []prefixRule) {
	for _, rule := range rules {
		if token, isDead := rule.findDeadToken(); isDead && rule.Decision != model.DecisionAllow {
			loader.Report(
				"dead-rule",
				session,
				rule.span,
				"Codex compares %s with one whole argument, so this rule does "+
					"not match the intended commands. Write one token for each word, and no wildcard.",
				display.Quote(token),
			)
		}
	}
}

func checkHooks(loader *base.Loader, session model.Subject, documents []*source.Value) {
	events := strings.Fields(hookEvents)
	for _, hook := range listHooks(documents...) {
		nearest, isNear := display.FindNearest(hook.Name, events)
		isForeignName := func(name string) bool {
			return shell.ContainsWord("Read Grep Glob bash shell exec_command", name) ||
				strings.HasPrefix(name, "Bash(")
		}
		switch {
		case !slices.Contains(events, hook.Name) && isNear:
			loader.Report(
				"dead-hook",
				session,
				hook.Span,
				"This hook never runs, because Codex has no event %s. Did you mean `%s`?",
				display.Quote(hook.Name),
				nearest,
			)
		case hook.CanBlock && !hook.IsGuard && slices.ContainsFunc(strings.Split(hook.Matcher, "|"), isForeignName):
			loader.Report(
				"dead-hook",
				session,
				hook.Span,
				"This hook never runs, because %s matches no tool of Codex. "+
					"Use `Bash` for commands and reads, and `apply_patch` for edits.",
				display.Quote(hook.Matcher),
			)
		}
	}
}

func checkAgent(loader *base.Loader, agent *base.Subject, session *evaluator) {
	mode := agent.File.Root.Get("sandbox_mode")
	if index := slices.Index(
		sandboxModes,
		mode.Str(),
	); index >= 0 &&
		index < slices.Index(sandboxModes, session.Sandbox) {
		loader.ReportAs(model.SeverityWarning, "ignored-restriction", agent.Subject, mode.Span,
			"Codex ignores an agent's `sandbox_mode`, so this agent runs in its session's %s, and not in %s. "+
				"Start the session itself in that mode.", display.Quote(session.Sandbox), display.Quote(mode.Text))
	}
}
