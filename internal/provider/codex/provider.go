// Package codex is the provider for Codex CLI. It models a trusted project whose hooks the user has approved.
package codex

import (
	"cmp"
	"path"
	"slices"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider/base"
	"agentgate/internal/source"
	"agentgate/internal/tree"
)

const (
	configDirectory = ".codex"
	sharedDirectory = ".agents"
)

// New returns the provider.
func New() *base.Provider {
	return &base.Provider{
		ID:          model.ProviderCodex,
		Version:     "0.182.0",
		MarkerNames: []string{configDirectory, sharedDirectory},
		Conventions: program.Conventions{
			ConfigDirectory:    configDirectory,
			PluginRootVariable: "PLUGIN_ROOT",
			ExternalVariables:  "CODEX_HOME PLUGIN_DATA",
		},
		LoadSubjects:     loadSubjects,
		ListSchemas:      listSchemas,
		NewDefaultAccess: func() base.Access { return newAccess(nil, nil) },
		ModeNames:        sandboxModes,
		ApplyMode:        applyMode,
	}
}

// layers is the configuration of a scope together with that of the enclosing scopes.
type layers struct {
	config *source.Value
	rules  []prefixRule
	hooks  []*source.Value
	// firstFile is the first file of the innermost scope.
	firstFile *base.File
	// configProblem stops Codex from starting.
	configProblem *model.Problem
	// isRulesBroken means that Codex drops all rules, and isRulesIncomplete that agentgate could not read them all.
	isRulesBroken, isRulesIncomplete bool
}

func loadSubjects(loader *base.Loader) {
	scopeLayers := map[string]layers{}
	for _, scope := range loader.ListScopes(configDirectory) {
		var merged layers
		for _, ancestor := range tree.ListAncestors(scope) {
			if inherited, exists := scopeLayers[ancestor]; exists {
				merged = inherited
				break
			}
		}
		config := merged.addScope(loader, scope)
		scopeLayers[scope] = merged
		if merged.firstFile != nil {
			loader.Add(merged.newSession(loader, scope))
		}
		loadAgents(loader, scope, config)
		loadSkills(loader, scope, configDirectory)
	}
	for _, scope := range loader.ListScopes(sharedDirectory) {
		loadSkills(loader, scope, sharedDirectory)
	}
	addBuiltInAgents(loader)
	loadJobs(loader, scopeLayers["."])
}

// addScope reads the files of one scope, and returns its own configuration.
func (l *layers) addScope(loader *base.Loader, scope string) *source.Value {
	directory := path.Join(scope, configDirectory)
	session := model.NewSessionSubject(scope)
	configFile := loader.ReadFile(path.Join(directory, "config.toml"), base.TOML)
	hooksFile := loader.ReadFile(path.Join(directory, "hooks.json"), base.JSON)
	ruleFiles := loader.ReadDirectory(path.Join(directory, "rules"), "*.rules", base.Text)
	loader.PrefetchScripts(path.Join(directory, "hooks"))
	l.firstFile = cmp.Or(slices.Concat([]*base.File{configFile}, ruleFiles, []*base.File{hooksFile})...)

	config := configFile.GetRoot()
	if configFile != nil {
		if problem := cmp.Or(configFile.Problem, validateConfig(config)); problem != nil {
			l.configProblem = problem
			loader.Report(
				"invalid-settings",
				session,
				problem.Span,
				"Codex refuses to start with this file, because %s.",
				problem.Cause,
			)
		}
		checkConfig(loader, session, config)
	}
	l.config = source.Merge(l.config, config)

	if hooksFile != nil && hooksFile.Problem != nil {
		problem := hooksFile.Problem
		loader.Report(
			"invalid-settings",
			session,
			problem.Span,
			"Codex ignores all hooks in this file, because %s.",
			problem.Cause,
		)
	}
	ownHooks := []*source.Value{hooksFile.GetRoot().Get("hooks"), config.Get("hooks")}
	checkHooks(loader, session, ownHooks)
	l.hooks = slices.Concat(l.hooks, ownHooks)

	for _, file := range ruleFiles {
		l.addRuleFile(loader, session, file)
	}
	return config
}

func (l *layers) newSession(loader *base.Loader, scope string) *base.Subject {
	session := &base.Subject{Subject: model.NewSessionSubject(scope), File: l.firstFile, Model: l.config.Get("model")}
	session.Access = l.newAccess()
	session.Settings = []base.Settings{{Table: newConfigTable(), Root: l.config}}
	session.Programs = listServers(l.config.Get("mcp_servers"))
	if areHooksEnabled(l.config) {
		addHooks(session, listHooks(l.hooks...))
	}
	addPlugins(loader, session, l.config)
	return session
}

func (l *layers) newAccess() base.Access {
	rules := l.rules
	if l.isRulesBroken {
		rules = nil
	}
	access := newAccess(l.config, rules)
	getEvaluator(access).IsIncomplete = l.isRulesIncomplete
	if l.configProblem != nil {
		access.Refusal = display.Quote(l.configProblem.Span.File.Path) + " is invalid"
		access.RefusalSpan = l.configProblem.Span
	}
	return access
}
