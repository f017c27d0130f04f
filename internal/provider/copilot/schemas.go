package copilot

import (
	"strings"

	"agentgate/internal/provider"
	"agentgate/internal/provider/base"
)

func listSchemas() base.Schemas {
	var tools []string
	for _, row := range toolAliases {
		tools = append(tools, strings.Fields(row.aliases)[0])
	}
	return base.Schemas{
		".github/agents/**/*.md": provider.NewSchema(`name description model target argument-hint handoffs agents hooks
			mcp-servers metadata user-invocable disable-model-invocation`).WithValues("tools", tools...),
		".github/skills/**/SKILL.md": provider.NewSchema(
			base.SkillFields + " allowed-tools argument-hint user-invocable disable-model-invocation",
		),
		".github/copilot/settings{,.local}.json": base.NewTableSchema(
			newSettingsTable(),
			"permissions allowedUrls statusLine defaultPermissionMode",
		),
	}
}
