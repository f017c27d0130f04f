package discovery

import (
	"slices"

	"agentgate/internal/tree"
)

// SkillTable maps names to skills.
type SkillTable struct {
	Owner  *Scope // nil for the table of all plugins
	Skills map[string]*Skill
}

// ListSkillTables returns the non-empty tables that FindSkill searches for scope, in its order.
func (s *Snapshot) ListSkillTables(scope *Scope) []SkillTable {
	tables := []SkillTable{{scope, scope.skillsByName}}
	for _, dir := range tree.ListAncestors(scope.Dir) {
		if project := s.projects[dir]; project != nil && project != scope {
			tables = append(tables, SkillTable{project, project.skillsByName})
		}
	}
	tables = append(tables, SkillTable{nil, s.pluginSkills})
	return slices.DeleteFunc(tables, func(table SkillTable) bool { return len(table.Skills) == 0 })
}
