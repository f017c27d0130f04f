package vscode

import (
	"agentgate/internal/provider"
	"agentgate/internal/provider/base"
)

func listSchemas() base.Schemas {
	return base.Schemas{
		".vscode/settings.json": &provider.Schema{IsFlat: true, Fields: []string{
			terminalSetting, editsSetting, urlsSetting, "chat.tools.global.autoApprove",
			"chat.tools.terminal.enableAutoApprove", "chat.tools.eligibleForAutoApproval", "task.allowAutomaticTasks",
		}},
		".vscode/mcp.json": provider.NewSchema("inputs").
			WithFields("servers.*", "type", "command", "args", "env", "url", "headers"),
	}
}
