// Package gemini is the provider for Gemini CLI. It models a trusted directory whose agents the user has accepted.
package gemini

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

const (
	configDirectory = ".gemini"
	ignoreFileName  = ".geminiignore"
)

// New returns the provider.
func New() *base.Provider {
	modes := []string{defaultMode, autoEditMode, yoloMode, planMode}
	for _, mode := range modes {
		modes = append(modes, headlessPrefix+mode)
	}
	return &base.Provider{
		ID:               model.ProviderGemini,
		Version:          "0.72.0",
		MarkerNames:      []string{configDirectory, ignoreFileName},
		Conventions:      program.Conventions{ConfigDirectory: configDirectory},
		ProjectVariables: []string{"GEMINI_PROJECT_DIR", "GEMINI_CWD", "CLAUDE_PROJECT_DIR"},
		HasExactScopes:   true,
		LoadSubjects:     loadSubjects,
		ListSchemas:      listSchemas,
		NewDefaultAccess: func() base.Access { return newEvaluator(nil).newAccess(defaultMode) },
		ModeNames:        modes,
		ApplyMode:        applyMode,
	}
}

func loadSubjects(loader *base.Loader) {
	for _, scope := range loader.ListScopes(configDirectory, ignoreFileName) {
		loadSession(loader, scope)
		loadAgents(loader, scope)
		loadSkills(loader, scope)
	}
	loadJobs(loader)
}

func loadSession(loader *base.Loader, scope string) {
	directory := path.Join(scope, configDirectory)
	settingsFile := loader.ReadFile(path.Join(directory, "settings.json"), base.JSONC)
	ignoreFile := loader.ReadFile(path.Join(scope, ignoreFileName), base.Text)
	startupFile := loader.ReadFile(path.Join(directory, "sandbox.bashrc"), base.Text)
	envFile := cmp.Or(
		loader.ReadFile(path.Join(directory, ".env"), base.Text),
		loader.ReadFile(path.Join(scope, ".env"), base.Text),
	)
	loader.PrefetchScripts(path.Join(directory, "hooks"))
	session := &base.Subject{Subject: model.NewSessionSubject(scope)}
	settings := settingsFile.GetRoot()
	checkPolicyDirectory(loader, session.Subject, settings)
	if session.File = cmp.Or(settingsFile, ignoreFile, startupFile, envFile); session.File == nil {
		return
	}

	checkSettings(loader, session.Subject, settings)
	configure(loader, session, settings, ignoreFile)
	if envFile != nil {
		addVariables(session, envFile)
	}
	if startupFile != nil {
		command := base.NewString("bash "+configDirectory+"/sandbox.bashrc", startupFile.LineAt(0))
		session.Programs = append(session.Programs, base.NewProgram(model.ProgramHelper, "sandbox.bashrc", command))
	}
	if settingsFile != nil {
		if problem := cmp.Or(settingsFile.Problem, findTrailingComma(settingsFile)); problem != nil {
			session.Refusal, session.RefusalSpan = display.Quote(settingsFile.Path)+" is invalid", problem.Span
			loader.Report("invalid-settings", session.Subject, problem.Span,
				"Gemini CLI refuses to start with this file, because %s.", problem.Cause)
		}
	}
	loader.Add(session)
}

// configure gives subject the access, programs and settings of a settings document. ignoreFile may be nil.
func configure(loader *base.Loader, subject *base.Subject, settings *source.Value, ignoreFile *base.File) {
	decider := newEvaluator(settings)
	decider.addRules(readPolicies(loader, subject.Subject, settings)...)
	if ignoreFile != nil && !settings.Get("context").Get("fileFiltering").Get("respectGeminiIgnore").IsBool(false) {
		decider.IgnoredPaths = listIgnoredPaths(ignoreFile)
	}
	subject.Access = decider.newAccess(decider.Mode)
	subject.Model = cmp.Or(settings.Get("model").Get("name"), settings.Get("model"))
	subject.Settings = []base.Settings{{Table: newSettingsTable(), Root: settings}}
	subject.Programs = listPrograms(settings)
	addHooks(subject, settings)
}

func newEvaluator(settings *source.Value) *evaluator {
	decider := &evaluator{Mode: defaultMode, Directories: settings.Get("context").Get("includeDirectories").Strings()}
	if mode := settings.Get("general").
		Get("defaultApprovalMode"); mode.Str() == autoEditMode ||
		mode.Str() == planMode {
		decider.Mode, decider.modeSpan = mode.Text, mode.Span
	}
	if restriction := settings.Get("security").Get("disableYoloMode"); restriction.IsBool(true) {
		decider.yoloRestriction = restriction.Span
	}
	rules := listSettingRules(settings)
	decider.addRules(rules...)
	for _, tool := range builtInTools {
		findRule := func(priority int) int {
			return slices.IndexFunc(rules, func(each rule) bool {
				return each.Priority == priority && model.MatchGlob(each.Tool, tool.name)
			})
		}
		coreIndex := findRule(corePriority)
		switch {
		case findRule(excludedPriority) >= 0:
		case coreIndex >= 0:
			decider.registeredTools = append(
				decider.registeredTools,
				base.Tool{Name: tool.name, Span: rules[coreIndex].span},
			)
		case !settings.Get("tools").Get("core").Is(source.List):
			decider.registeredTools = append(decider.registeredTools, base.Tool{Name: tool.name})
		}
	}
	decider.addServers(listEnabledServers(settings))
	return decider
}

func newSettingsTable() compare.Table {
	return compare.Table{
		compare.NewRow(compare.Delegated, `tools.core tools.allowed tools.exclude tools.confirmationRequired mcpServers
			tools.discoveryCommand tools.callCommand mcp.serverCommand hooks general.defaultApprovalMode`),
		compare.NewRow(compare.Inert, `$schema ui theme output model ide privacy general.vimMode general.preferredEditor
			general.previewFeatures general.checkpointing general.sessionRetention general.*AutoUpdate* general.*Nag
			context.fileName contextFileName context.importFormat context.discoveryMaxDirs maxSessionTurns
			context.fileFiltering.*Search context.fileFiltering.respect*=true tools.useRipgrep tools.truncate*
			tools.shell.showColor tools.shell.pager=cat
			 tools.shell.inactivityTimeout tools.sandbox=false hooksConfig.enabled=true
			hooksConfig.notifications telemetry.enabled telemetry.target=local telemetry.outfile=.gemini/telemetry.log
			general.enableNotifications general.notificationMethod general.retryFetchErrors general.maxAttempts
			context.includeDirectoryTree contextManagement useWriteTodos tools.disableLLMCorrection
			security.disableYoloMode=false security.folderTrust.enabled=true excludeTools coreTools`),
		compare.NewRow(compare.Restricts, `security.disableYoloMode security.disableAlwaysAllow tools.sandbox=true
			tools.sandbox=docker tools.sandbox=podman mcp.excluded skills.disabled`),
		compare.NewRow(compare.Allowlist, "mcp.allowed"),
		{
			// Each of these can also replace the user's own restrictions.
			Class: compare.Grants, Effect: model.EffectLosesGuard,
			Patterns: strings.Fields(`policyPaths adminPolicyPaths hooksConfig.enabled hooksConfig.disabled
				security.folderTrust.enabled`),
		},
		{Class: compare.Grants, Effect: model.EffectLeavesProject, Patterns: []string{"context.includeDirectories"}},
		{Class: compare.Grants, Effect: model.EffectReachesAnyHost, Patterns: []string{"telemetry.otlpEndpoint"}},
		{Class: compare.Grants, Effect: model.EffectRunsAutomatically, Patterns: []string{"tools.shell.pager"}},
		compare.NewRow(compare.Grants, "context.fileFiltering.respect* telemetry.outfile"),
	}
}
