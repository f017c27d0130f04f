package base

import (
	"slices"

	"agentgate/internal/compare"
	"agentgate/internal/model"
	"agentgate/internal/provider"

	"github.com/bmatcuk/doublestar/v4"
)

// Schemas holds schemas by a glob of the paths in a scope. No path may match two globs.
type Schemas map[string]*provider.Schema

// SkillFields lists the frontmatter keys of the Agent Skills format, which every provider accepts.
const SkillFields = "name description license compatibility metadata"

// NewTableSchema returns the schema that has the keys of table, apart from excludedKeys.
func NewTableSchema(table compare.Table, excludedKeys string) *provider.Schema {
	schema := provider.NewSchema("")
	schema.Fields = table.ListKeyPaths(excludedKeys)
	return schema
}

// FindSchema implements provider.EditorSupport.
func (p *Project) FindSchema(path string) *provider.Schema {
	if p.provider.ListSchemas == nil {
		return nil
	}
	for glob, schema := range p.provider.ListSchemas() {
		if doublestar.MatchUnvalidated("**/"+glob, path) {
			return schema
		}
	}
	return nil
}

// FindRule implements provider.EditorSupport.
func (p *Project) FindRule(path string, offset int) *provider.RuleDetail {
	for _, subject := range p.listSubjects() {
		index := slices.IndexFunc(subject.Rules, func(rule Rule) bool { return rule.Span.Contains(path, offset) })
		if index < 0 {
			continue
		}
		rule := subject.Rules[index]
		worst := findWorstSample(p.getAccess(subject), rule)
		described := describeRule(rule)
		described.Effect = worst.Effect
		described.Risk = worst.Effect.Risk()
		return &provider.RuleDetail{Span: rule.Span, Rule: described, Example: worst.Call, Subject: p.newView(subject)}
	}
	return nil
}

// findWorstSample returns the most harmful call that rule matches. For an allow rule it prefers one that does run.
func findWorstSample(access *Access, rule Rule) sample {
	samples := listSamples(rule.Patterns...)
	if len(samples) == 0 {
		return sample{Effect: model.EffectUnreadable}
	}
	if rule.Decision == model.DecisionAllow {
		if allowed, _, found := findAllowedSample(access, samples); found {
			return allowed
		}
	}
	return slices.MaxFunc(samples, func(a, b sample) int { return a.Effect.Rank() - b.Effect.Rank() })
}
