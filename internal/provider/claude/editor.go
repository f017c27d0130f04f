package claude

import (
	"cmp"
	"path"
	"slices"

	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/provider/claude/settings"
)

// FindSchema implements provider.EditorSupport.
func (p *Project) FindSchema(filePath string) *provider.Schema {
	files := p.ListFiles()
	index := slices.IndexFunc(files, func(file model.ConfigFile) bool { return file.Path == filePath })
	if index < 0 {
		return nil
	}
	file := files[index]
	tools := p.listToolNames(file)
	schema := provider.NewSchema("")
	switch name := path.Base(file.FoundAt); {
	case file.Subject.Kind == model.KindAgent:
		schema.Fields = slices.Clone(p.snapshot.Release.Fields)
		schema.WithValues("tools disallowedTools", tools...).
			WithValues("model", catalog.Models...).
			WithValues("permissionMode", catalog.PermissionModes...).
			WithValues("memory", catalog.MemoryScopes...).
			WithValues("effort", catalog.Efforts...).
			WithValues("isolation", catalog.Isolations...).
			WithValues("color", catalog.Colors...)
	case file.Subject.Kind == model.KindSkill:
		schema.Fields = slices.Clone(catalog.SkillFields)
		schema.WithValues("allowed-tools disallowed-tools", tools...).
			WithValues("model", catalog.Models...).
			WithValues("effort", catalog.Efforts...)
	case name == "settings.json" || name == "settings.local.json":
		schema.Fields = settings.ListKeyPaths()
		schema.WithValues("permissions.allow permissions.ask permissions.deny", tools...).
			WithValues("permissions.defaultMode", catalog.PermissionModes...)
	case name == "plugin.json":
		schema.Fields = settings.ManifestTable().ListKeyPaths("comment $comment")
	case name == ".mcp.json":
		return schema.WithFields("mcpServers.*", "type", "command", "args", "env", "url", "headers")
	case name != "hooks.json":
		return nil
	}
	return schema.WithFields("hooks", catalog.HookEvents...).
		WithValues("hooks.*.matcher", tools...).
		WithFields("hooks.*.hooks", "type", "command", "prompt", "url", "timeout")
}

// listToolNames returns the built-in tools that the subject of file can have, then the MCP servers of its scope.
func (p *Project) listToolNames(file model.ConfigFile) []string {
	var names []string
	for _, tool := range p.snapshot.Release.Tools {
		if tool.Reach != catalog.MainOnly || file.Subject.Kind != model.KindAgent {
			names = append(names, tool.Name)
		}
	}
	for _, server := range p.Resolve().GetScopeAt(path.Dir(file.FoundAt)).MCPServers() {
		names = append(names, server.Pattern())
	}
	return names
}

// FindRule implements provider.EditorSupport.
func (p *Project) FindRule(filePath string, offset int) *provider.RuleDetail {
	for _, caller := range p.Resolve().ListCallers() {
		config := caller.OwnConfig()
		if caller.Kind == model.KindSession || caller.Kind == model.KindWorkflow {
			config = caller.Agent.Scope.BuildConfig()
		}
		for decision, rules := range map[model.Decision][]settings.Rule{
			model.DecisionAllow: config.Allow, model.DecisionAsk: config.Ask, model.DecisionDeny: config.Deny,
		} {
			index := slices.IndexFunc(
				rules,
				func(rule settings.Rule) bool { return rule.Span.Contains(filePath, offset) },
			)
			if index >= 0 {
				detail := assessRule(p.snapshot.Release, rules[index], decision)
				detail.Subject = p.NewSubject(caller)
				return detail
			}
		}
	}
	return nil
}

func assessRule(release *catalog.Release, rule settings.Rule, decision model.Decision) *provider.RuleDetail {
	assessment := permissions.AssessRule(release, rule)
	// A rule for calls that need no approval has no example yet, although they can be harmful, as Read(.env) is.
	if samples := permissions.ListSampleCalls(rule.Text); assessment.Example.Tool == "" && len(samples) > 0 {
		assessment.Example = samples[0].Call
		if decision != model.DecisionAllow {
			assessment.Effect = samples[0].Effect
		}
	}
	described := describeRule(rule, decision)
	described.Effect = cmp.Or(assessment.Effect, model.EffectOrdinary)
	described.Risk = described.Effect.Risk()
	return &provider.RuleDetail{Span: rule.Span, Rule: described, Example: assessment.Example}
}
