package claude

import (
	"path"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/source"
	"agentgate/rules"
)

var invalidSettings = &rules.Rule{
	ID:         "invalid-settings",
	Group:      rules.GroupLoading,
	Severities: []model.Severity{rules.Error},
	Summary:    "A configuration file that its agent drops whole, or refuses to start with.",
	Explanation: "These files are strict JSON: no comments and no trailing commas. After one mistake, or one value " +
		"of the wrong type, Claude Code ignores the entire file, with every `deny` rule and hook in it. Keys are " +
		"case-sensitive too. A path in a plugin's manifest that is absolute, or leaves the plugin, stops the whole " +
		"plugin loading. " +
		"These cases are Claude Code's; [Providers](providers.md) lists those of the other agents.",
	Bad: `-- .claude/settings.json --
{"permissions": {"deny": ["Bash"],}}`,
	Good: `-- .claude/settings.json --
{"permissions": {"deny": ["Bash"]}}`,
	Checks: []rules.Check{jsonCheck(checkInvalidSettings)},
}

func checkInvalidSettings(in *jsonInput) {
	name := path.Base(in.Source.Path)
	problem := in.Problem
	switch {
	case in.Unreadable:
		in.Report(problem.Span, name, "agentgate cannot read this file, so it may grant anything: %s.", problem.Cause)
	case problem != nil && name == "plugin.json":
		in.Report(problem.Span, name, "Claude Code does not load this plugin, because %s.", problem.Cause)
	case problem != nil:
		in.Report(problem.Span, name, "Claude Code ignores this whole file, because %s.", problem.Cause)
	}
	in.checkKeyCase(in.Root, "permissions", "hooks", "mcpServers")
	in.checkKeyCase(in.Root.Get("permissions"), "allow", "ask", "deny")
}

func (in *jsonInput) checkKeyCase(parent *source.Value, keys ...string) {
	for _, field := range parent.Entries() {
		for _, key := range keys {
			if field.Key != key && strings.EqualFold(strings.TrimSpace(field.Key), key) {
				in.Report(field.Span, field.Key,
					"Claude Code ignores %s and all that is under it. Write `%s`.",
					display.Quote(`"`+field.Key+`"`), key)
			}
		}
	}
}
