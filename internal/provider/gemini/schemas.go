package gemini

import (
	"strings"

	"agentgate/internal/provider"
	"agentgate/internal/provider/base"
)

func listSchemas() base.Schemas {
	var tools []string
	for _, tool := range builtInTools {
		tools = append(tools, strings.Fields(tool.nativeNames)[0])
	}
	return base.Schemas{
		".gemini/agents/*.md":       provider.NewSchema(inertAgentKeys+" mcp_servers").WithValues("tools", tools...),
		".gemini/skills/*/SKILL.md": provider.NewSchema(base.SkillFields),
		".gemini/settings.json": base.NewTableSchema(newSettingsTable(), "excludeTools coreTools").
			WithValues("tools.core tools.allowed tools.exclude tools.confirmationRequired", tools...).
			WithFields("mcpServers.*", "command", "args", "env", "url", "trust", "includeTools", "excludeTools"),
	}
}
