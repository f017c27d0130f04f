package cursor

import (
	"agentgate/internal/provider"
	"agentgate/internal/provider/base"
)

func listSchemas() base.Schemas {
	schemas := base.Schemas{
		".cursor/agents/**/*.md":     provider.NewSchema("name description model readonly"),
		".cursor/skills/**/SKILL.md": provider.NewSchema(base.SkillFields),
	}
	for _, name := range []string{"cli.json", "permissions.json", "sandbox.json", "environment.json"} {
		schemas[".cursor/"+name] = base.NewTableSchema(getTable(name), "")
	}
	schemas[".cursor/cli.json"].
		WithValues("permissions.allow permissions.deny", "Shell", "Read", "Write", "WebFetch", "Mcp")
	return schemas
}
