// Package opencode is the provider for OpenCode.
package opencode

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider/base"
	"agentgate/internal/source"
)

const configDirectory = ".opencode"

var (
	markers = []string{configDirectory, "opencode.json", "opencode.jsonc"}
	// sharedDirectories hold other providers' skills, which OpenCode loads too.
	sharedDirectories = []string{".claude", ".agents"}
)

// New returns the provider.
func New() *base.Provider {
	return &base.Provider{
		ID:               model.ProviderOpenCode,
		Version:          "1.19.6",
		MarkerNames:      slices.Concat(markers, sharedDirectories),
		Conventions:      program.Conventions{ConfigDirectory: configDirectory},
		LoadSubjects:     loadSubjects,
		ListSchemas:      listSchemas,
		NewDefaultAccess: func() base.Access { return (&configuration{scope: "."}).newAccess("build") },
	}
}

// configuration is the merged content of a scope and of the enclosing scopes.
type configuration struct {
	scope string
	// root is the merge of outerLayers, from opencode.json, and innerLayers, from .opencode.
	root, outerLayers, innerLayers *source.Value
	// firstFile is the first file of the innermost scope.
	firstFile *base.File
	// problem stops OpenCode from starting.
	problem *model.Problem

	modules     []compare.Program
	customTools []string
	callHooks   []base.CallHook
	// packages holds the plugins and dependencies that are not files of the repository.
	packages       []*source.Value
	promptDecision model.Decision
}

// scopeReader reads the files of one scope into a configuration.
type scopeReader struct {
	*configuration
	loader *base.Loader
	// agentFiles holds the last file that configures each agent in this scope.
	agentFiles map[string]*base.File
	// hasCodeSkill is set if listCodeScopes returned the scope.
	hasCodeSkill bool
}

func loadSubjects(loader *base.Loader) {
	configurations := map[string]*configuration{}
	codeScopes := listCodeScopes(loader)
	scopes := slices.Concat(loader.ListScopes(markers...), codeScopes)
	slices.SortFunc(
		scopes,
		func(a, b string) int { return cmp.Or(model.CompareTrueFirst(a == ".", b == "."), cmp.Compare(a, b)) },
	)
	for _, scope := range slices.Compact(scopes) {
		config := findConfiguration(configurations, scope)
		reader := scopeReader{configuration: config, loader: loader, agentFiles: map[string]*base.File{}}
		reader.hasCodeSkill = slices.Contains(codeScopes, scope)
		reader.readScope()
		configurations[scope] = config
	}
	root := findConfiguration(configurations, ".")
	for _, agent := range builtInAgents {
		if root.root.Get("agent").Get(agent.name) == nil {
			access := root.newAccess(agent.name)
			loader.Add(
				&base.Subject{Kind: model.KindAgent, Name: agent.name, Scope: ".", Access: access, IsBuiltIn: true},
			)
		}
	}
	loadJobs(loader, configurations)
}

// findConfiguration returns a copy of the configuration that applies in directory.
func findConfiguration(configurations map[string]*configuration, directory string) *configuration {
	ancestor := directory
	for configurations[ancestor] == nil && path.Dir(ancestor) != ancestor {
		ancestor = path.Dir(ancestor)
	}
	config := *cmp.Or(configurations[ancestor], &configuration{})
	config.scope, config.firstFile = directory, nil
	config.modules, config.customTools = slices.Clip(config.modules), slices.Clip(config.customTools)
	config.callHooks, config.packages = slices.Clip(config.callHooks), slices.Clip(config.packages)
	return &config
}

func (r *scopeReader) readScope() {
	directory := path.Join(r.scope, configDirectory)
	r.outerLayers = source.Merge(r.outerLayers, r.readConfigFiles(r.scope))
	// Of the .opencode directories, the outermost has the highest precedence.
	r.innerLayers = source.Merge(r.readConfigFiles(directory), r.readAgentFiles(directory), r.innerLayers)
	r.root = source.Merge(r.outerLayers, r.innerLayers)
	r.readModules(directory)
	r.loadSkills(directory)
	if r.firstFile == nil {
		return
	}
	session := &base.Subject{
		Subject:  model.NewSessionSubject(r.scope),
		Access:   r.newAccess(r.getDefaultAgent()),
		File:     r.firstFile,
		Model:    r.root.Get("model"),
		Programs: slices.Concat(r.modules, listPrograms(r.root)),
		Settings: append(
			listSettings(r.root),
			base.NewListSettings("plugin", model.EffectRunsAutomatically, r.packages),
		),
	}
	for _, each := range r.packages {
		session.Plugins = append(session.Plugins, source.Field{Key: each.Str(), Span: each.Span, Value: each})
	}
	r.loader.Add(session)
	r.addAgents()
}

// readConfigFiles returns the merge of the configuration files in directory.
func (r *scopeReader) readConfigFiles(directory string) *source.Value {
	var merged *source.Value
	for _, name := range []string{"opencode.json", "opencode.jsonc", "tui.json", "tui.jsonc"} {
		file := r.loader.ReadFile(path.Join(directory, name), base.JSONC)
		if file == nil {
			continue
		}
		r.firstFile = cmp.Or(r.firstFile, file)
		r.addPlugins(directory, file.GetRoot())
		if strings.HasPrefix(name, "tui") || strings.TrimSpace(file.Text) == "" {
			continue
		}
		if file.Problem != nil && len(listSubstitutions(file.Text, model.Span{})) > 0 {
			r.loader.AddUnreadable(file.File, "it may be valid JSON after its substitutions")
			continue
		}
		root := r.resolveActions(directory, file.GetRoot())
		r.checkDocument(model.NewSessionSubject(r.scope), cmp.Or(file.Problem, validateConfig(root)), root)
		// `mode` is the former name of `agent`.
		merged = source.Merge(merged, base.RenameKeys(root, map[string]string{"mode": ""}))
		if modes := root.Get("mode"); modes.Is(source.Map) {
			merged = source.Merge(merged, base.NewNestedValue("agent", modes))
		}
		for _, agent := range slices.Concat(root.Get("agent").Entries(), root.Get("mode").Entries()) {
			// A copy, because Loader.Add assigns a file to its agent.
			r.agentFiles[agent.Key] = new(*file)
			r.checkDocument(r.newAgentID(agent.Key), validatePermissions(agent.Value), agent.Value)
		}
	}
	return merged
}

// resolveActions replaces each top-level action of the form {file:PATH} by that file's content.
func (r *scopeReader) resolveActions(directory string, root *source.Value) *source.Value {
	for _, entry := range root.Get("permission").Entries() {
		name, isReference := strings.CutPrefix(entry.Value.Str(), "{file:")
		if !isReference {
			continue
		}
		if file := r.loader.ReadFile(path.Join(directory, strings.TrimSuffix(name, "}")), base.Text); file != nil {
			entry.Value = base.NewString(strings.TrimSpace(file.Text), entry.Span)
			layer := &source.Value{Kind: source.Map, Span: entry.Span, Fields: []source.Field{entry}}
			root = source.Merge(root, base.NewNestedValue("permission", layer))
		}
	}
	return root
}

// checkDocument reports problem, which stops OpenCode from starting, or else the mistakes in root.
func (r *scopeReader) checkDocument(subject model.Subject, problem *model.Problem, root *source.Value) {
	if problem == nil {
		checkPermissions(r.loader, subject, root)
		return
	}
	r.problem = model.NewProblem(problem.Span, "%s is invalid", display.Quote(problem.Span.Location().Path))
	r.loader.Report("invalid-settings", subject, problem.Span,
		"OpenCode refuses to start with this file, because %s.", problem.Cause)
}

// listSettings classifies the merged configuration.
func listSettings(root *source.Value) []base.Settings {
	table := compare.Table{
		compare.NewRow(compare.Delegated, `permission tools agent default_agent mcp plugin plugins shell
			formatter.*.command lsp.*.command`),
		compare.NewRow(compare.Inert, `$schema model small_model theme keybinds tui layout logLevel username autoupdate
			snapshot compaction watcher tool_output attachment instructions command skills.paths share=manual
			autoshare=false formatter=false lsp=false formatter.*.disabled formatter.*.extensions lsp.*.disabled
			lsp.*.extensions provider.*.name provider.*.models.*.name provider.*.models.*.limit provider.*.models.*.cost
			provider.*.models.*.options provider.*.models.*.variants provider.*.options.*imeout experimental.mcp_timeout`),
		compare.NewRow(compare.Restricts, "share=disabled disabled_providers provider.*.blacklist"),
		compare.NewRow(compare.Allowlist, "enabled_providers provider.*.whitelist"),
		{Class: compare.Grants, Effect: model.EffectPublishes, Patterns: []string{"share", "autoshare"}},
		{
			Class: compare.Grants, Effect: model.EffectRedirectsAPI,
			Patterns: []string{"provider.*.options.baseURL", "provider.*.api", "enterprise"},
		},
		{Class: compare.Grants, Effect: model.EffectRunsAutomatically, Patterns: []string{"provider.*.npm"}},
		compare.NewRow(compare.Grants, "provider formatter lsp skills server"),
	}
	var sent []*source.Value
	for _, entry := range root.Entries() {
		// Any change to these two is a grant already.
		if entry.Key != "mcp" && entry.Key != "provider" {
			sent = append(sent, listSubstitutions(entry.Value.Canonical(), entry.Span)...)
		}
	}
	sent = slices.Concat(sent, root.Get("instructions").Elements(), root.Get("skills").Get("paths").Elements())
	return []base.Settings{{Table: table, Root: root}, newIncludeSettings(sent)}
}
