package opencode

import (
	"maps"
	"slices"

	"agentgate/internal/provider"
	"agentgate/internal/provider/base"
)

func listSchemas() base.Schemas {
	const agentFields = "description mode model prompt temperature top_p color hidden steps disable"
	permissions := append(slices.Collect(maps.Values(misnamedPermissions)), "skill", "todowrite", externalDirectory)
	decisions := []string{"allow", "ask", "deny"}
	agent := provider.NewSchema(agentFields).
		WithFields("permission", permissions...).
		WithValues("permission.* permission.*.*", decisions...).
		WithValues("mode", "primary", "subagent", "all")
	return base.Schemas{
		".opencode/agent{,s}/**/*.md":     agent,
		".opencode/skill{,s}/**/SKILL.md": provider.NewSchema(base.SkillFields),
		"opencode.json{,c}": base.NewTableSchema(listSettings(nil)[0].Table, "").
			WithFields("agent.*", agent.Fields...).
			WithFields("permission", permissions...).
			WithValues("permission.* permission.*.* agent.*.permission.* agent.*.permission.*.*", decisions...),
	}
}
