package codex

import (
	"agentgate/internal/provider"
	"agentgate/internal/provider/base"
)

func listSchemas() base.Schemas {
	return base.Schemas{
		".codex/config.toml": base.NewTableSchema(newConfigTable(), userOnlyKeys).
			WithValues("sandbox_mode", readOnly, workspaceWrite, fullAccess).
			WithFields("mcp_servers.*", "command", "args", "env", "url", "enabled", "enabled_tools", "disabled_tools"),
		".codex/agents/**/*.toml": provider.NewSchema(`name description developer_instructions nickname_candidates model
			model_reasoning_effort features.shell_tool`),
		"{.agents,.codex}/skills/**/SKILL.md": provider.NewSchema(base.SkillFields),
	}
}
