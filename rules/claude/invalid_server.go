package claude

import (
	"agentgate/internal/model"
	"agentgate/rules"
)

var invalidServer = &rules.Rule{
	ID:         "invalid-server",
	Group:      rules.GroupLoading,
	Severities: []model.Severity{rules.Warning},
	Summary:    "An MCP server that Claude Code drops or never sees.",
	Explanation: "Claude Code silently drops a server that has a value of the wrong type, or a `url` and no `type`. " +
		"It does not read `mcpServers` in the settings at all: servers belong in `.mcp.json`.",
	Bad: `-- .mcp.json --
{"mcpServers": {"docs": {"url": "https://docs.example.com/mcp"}}}`,
	Good: `-- .mcp.json --
{"mcpServers": {"docs": {"type": "http", "url": "https://docs.example.com/mcp"}}}`,
	Checks: []rules.Check{programsCheck(checkDroppedServers), settingsFileCheck(checkServersInSettings)},
}

func checkDroppedServers(in *programsInput) {
	for _, problem := range in.Programs.ServerProblems {
		in.Report(problem.Span, problem.Cause, "Claude Code drops this server: %s.", problem.Cause)
	}
}

func checkServersInSettings(in *settingsFileInput) {
	field := in.Settings.Root.Field("mcpServers")
	if len(field.Value.Entries()) > 0 {
		in.Report(field.Span, field.Key,
			"Claude Code does not read `mcpServers` in the settings, so these servers never start. "+
				"Move them to `.mcp.json`.")
	}
}
