package base

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/provider/claude/settings"
)

func (v view) runsInSession() bool {
	return v.subject.Kind == model.KindAgent || v.subject.Kind == model.KindSkill
}

func (v view) GetPlacement() provider.Placement {
	placement := provider.Placement{Path: v.ListPaths()[0]}
	if v.runsInSession() {
		session := v.project.getSession(v.subject.Scope)
		placement.Session = v.project.newView(session)
		placement.IsSessionListed = v.project.sessions[session.Scope] != nil
	}
	return placement
}

func (v view) LocateInTree(span model.Span) model.Span {
	return cmp.Or(span, v.Span(), model.Span{File: &model.File{Path: v.subject.Scope}})
}

func (v view) findMatchingTools(matches func(name string) bool) []provider.Evidence {
	if v.subject.Kind == model.KindSkill {
		return nil // a skill provides no tools
	}
	var tools []provider.Evidence
	for _, tool := range v.subject.Tools {
		if matches(tool.Name) {
			tools = append(tools, provider.Evidence{Span: tool.Span, Spellings: []string{tool.Name}})
		}
	}
	return tools
}

func (v view) FindTool(pattern string) []provider.Evidence {
	pattern = settings.ParseRule(pattern, model.Span{}).Pattern()
	return v.findMatchingTools(
		func(name string) bool { return model.MatchGlob(pattern, name) || model.MatchGlob(name, pattern) },
	)
}

func (v view) FindCapability(capability model.Capability) []provider.Evidence {
	return v.findMatchingTools(func(name string) bool { return classifyTool(name).Has(capability) })
}

// findAllowedSample returns the most harmful sample that runs without a prompt, unless a sandbox prevents its effect.
func findAllowedSample(access *Access, samples []sample) (sample, model.Answer, bool) {
	slices.SortStableFunc(samples, func(a, b sample) int { return b.Effect.Rank() - a.Effect.Rank() })
	for _, each := range samples {
		answer := access.decideWithoutHooks(each.Call)
		needsNetwork := each.Effect == model.EffectPublishes || each.Effect == model.EffectReachesAnyHost
		if answer.Decision == model.DecisionAllow && (answer.Sandbox != model.SandboxOffline || !needsNetwork) {
			return each, answer, true
		}
	}
	return sample{}, model.Answer{}, false
}

func (v view) FindCallWithoutPrompt(text string) []provider.Evidence {
	if v.subject.Evaluator == nil {
		return nil
	}
	// An allow rule that is narrower than text may match none of its samples.
	forbidden := settings.ParseRule(text, model.Span{})
	patterns := []string{text}
	for _, rule := range v.subject.Rules[:min(len(v.subject.Rules), maxPatterns)] {
		if rule.Decision == model.DecisionAllow {
			patterns = append(patterns, slices.DeleteFunc(slices.Clone(rule.Patterns), func(pattern string) bool {
				return !permissions.Covers(forbidden, settings.ParseRule(pattern, model.Span{}))
			})...)
		}
	}
	samples := listSamples(patterns...)
	// A sandbox that prevents the rule's worst effect also prevents that of its other samples.
	if worst := samples[0].Effect; worst == model.EffectPublishes || worst == model.EffectReachesAnyHost {
		for i := range samples {
			samples[i].Effect = worst
		}
	}
	each, answer, found := findAllowedSample(&v.subject.Access, samples)
	if !found {
		return nil
	}
	inSession := v.project.getSession(v.subject.Scope).decideWithoutHooks(each.Call)
	return []provider.Evidence{{
		Span:          answer.Span,
		Key:           answer.Rule,
		Explanation:   fmt.Sprintf("%s needs no prompt, because %s.", display.Quote(each.Call.String()), answer.Reason),
		IsFromSession: v.runsInSession() && inSession == answer,
	}}
}

func (v view) FindServers(pattern string) []provider.Evidence {
	var servers []provider.Evidence
	for _, server := range v.subject.listPrograms(model.ProgramMCPServer) {
		if model.MatchGlob(pattern, server.Name) {
			servers = append(
				servers,
				provider.Evidence{Span: server.Span, Key: server.Name, Spellings: []string{server.Name}},
			)
		}
	}
	if servers == nil && v.runsInSession() {
		return v.findMatchingTools(
			func(name string) bool { return model.MatchGlob(model.MCPPrefix+pattern+"__*", name) },
		)
	}
	return servers
}

func (v view) ListModes() []provider.Attribute {
	mode := v.subject.Mode
	if mode.Span.IsZero() {
		return nil
	}
	isFromSession := v.runsInSession() && mode == v.project.getSession(v.subject.Scope).Mode
	attribute := provider.Attribute{Span: mode.Span, IsFromSession: isFromSession, Names: []string{mode.Name}}
	if mode.Effect == model.EffectBypassesPrompts {
		attribute.Aliases = []string{"bypassPermissions"}
	}
	return []provider.Attribute{attribute}
}

func (v view) ListModels() []provider.Attribute {
	name := v.subject.Model
	if name.Str() == "" {
		return nil
	}
	return []provider.Attribute{{Span: name.Span, Names: []string{strings.ToLower(name.Text)}}}
}

func (v view) ListPlugins() []provider.Attribute {
	var plugins []provider.Attribute
	if v.subject.Kind == model.KindPlugin {
		plugins = append(plugins, provider.Attribute{Names: []string{v.subject.Name}})
	}
	for _, plugin := range v.subject.Plugins {
		name, _, _ := strings.Cut(plugin.Key, "@")
		plugins = append(
			plugins,
			provider.Attribute{Span: plugin.Span, Key: plugin.Key, Names: []string{plugin.Key, name}},
		)
	}
	return plugins
}

func (v view) ListRemoteServers() []provider.RemoteServer {
	var servers []provider.RemoteServer
	for _, server := range v.subject.listPrograms(model.ProgramMCPServer) {
		if url := server.Config.Get("url"); url != nil {
			servers = append(servers, provider.RemoteServer{Name: server.Name, URL: url.Str(), Span: url.Span})
		}
	}
	return servers
}

func (v view) UsesServer(name string) bool {
	return v.findMatchingTools(func(tool string) bool { return model.MatchGlob(ToServerPattern(name), tool) }) != nil
}
