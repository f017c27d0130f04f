package settings

import (
	"slices"
	"strings"
	"sync"

	"agentgate/internal/compare"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/xslices"
)

// SpawnDepthVariable is the entry of `env` that sets how long a chain of agents may be.
const SpawnDepthVariable = "CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH"

// commentKeys matches the keys that people use for comments, which JSON lacks.
const commentKeys = "$schema $comment //* _comment* comment"

// joinKeys returns prefix + key + suffix for each key.
func joinKeys(prefix string, keys []string, suffix string) []string {
	return xslices.Map(keys, func(key string) string { return prefix + key + suffix })
}

// restrictingSwitches holds the boolean settings that restrict when true, and are false by default.
const restrictingSwitches = `
	allowManagedHooksOnly allowManagedMcpServersOnly allowManagedPermissionRulesOnly disableAgentView disableArtifact
	disableBrowserExternalNavigation disableBundledSkills disableClaudeAiConnectors disableCommandPluginSources
	disableMobileSimulatorTools disableRemoteControl disableSideloadFlags disableSkillShellExecution disableWorkflows
	permissions.denyInsteadOfPrompting sandbox.allowManagedExcludedCommandsOnly sandbox.enabled
	sandbox.failIfUnavailable sandbox.filesystem.allowManagedReadPathsOnly sandbox.network.allowManagedDomainsOnly
	sandbox.network.strictAllowlist
`

// grantingSwitches holds the boolean settings that grant when true, and are false by default.
const grantingSwitches = `
	enableAllProjectMcpServers sandbox.allowAppleEvents sandbox.enableWeakerNestedSandbox
	sandbox.enableWeakerNetworkIsolation sandbox.filesystem.disabled sandbox.network.allowAllUnixSockets
	sandbox.network.allowLocalBinding skipAutoPermissionPrompt skipDangerousModePermissionPrompt skipWebFetchPreflight
`

// SettingsTable classifies the keys of a settings file. The meanings come from Claude Code's reference of settings and
// its changelog. A pattern must not match keys that a later release may add, as disable* would.
var SettingsTable = sync.OnceValue(func() compare.Table {
	return compare.Table{
		compare.NewRow(compare.Delegated, `
			permissions.allow permissions.ask permissions.deny permissions.defaultMode hooks agent
			disabledMcpjsonServers autoMemoryEnabled env.`+SpawnDepthVariable+`
			statusLine.command subagentStatusLine.command fileSuggestion.command
		`),
		{Class: compare.Delegated, Patterns: commandKeys},
		compare.NewRow(compare.Inert, commentKeys+`
			advisorModel alwaysThinkingEnabled attribution autoCompactEnabled autoCompactWindow autoScrollEnabled
			autoUpdates autoUpdatesChannel availableModels availableModelsMatch awaySummaryEnabled axScreenReader
			bashEditDiffEnabled bashOutputMaxChars claudeMdExcludes cleanupPeriodDays companyAnnouncements
			deniedModels editorMode effortLevel emojiCompletionEnabled fallbackModel fastMode fastModePerSessionOptIn
			feedbackSurveyRate fileSuggestion.type idleCompaction includeCoAuthoredBy includeGitInstructions
			keybindingFlavor language lockedEffortLevel maxEffortLevel maxProseWidth model modelOverrides modelPicker
			outputStyle plansDirectory preferredNotifChannel prefersReducedMotion promptCacheTtl
			promptSuggestionEnabled respectGitignore showClearContextOnPlanAccept showThinkingSummaries
			showTurnDuration skillListingBudgetFraction skillListingMaxDescChars spinnerTipsEnabled
			spinnerTipsOverride spinnerVerbs statusLine.hideVimModeIndicator statusLine.padding
			statusLine.refreshInterval statusLine.type subagentPromptCacheTtl subagentStatusLine.type
			syntaxHighlightingDisabled taskOutputMaxChars teammateMode terminalProgressBarEnabled
			terminalTitleFromRename theme timeFormat timeZone todoFeatureEnabled tui verbose viewMode
			vimInsertModeRemaps voice voiceEnabled wheelScrollAccelerationEnabled workflowSizeGuideline
			worktree.baseRef worktree.bgIsolation=worktree worktree.sparsePaths
		`),
		{Class: compare.Inert, Patterns: joinKeys("env.", catalog.HarmlessVariables, "")},
		// These values are the defaults.
		{Class: compare.Inert, Patterns: joinKeys("", strings.Fields(restrictingSwitches+grantingSwitches), "=false")},
		compare.NewRow(compare.Inert, `
			disableAllHooks=false sandbox.allowUnsandboxedCommands=true sandbox.autoAllowBashIfSandboxed=true
			skillOverrides.*=on skillOverrides.*=name-only
		`),
		// While this is set, guards do not run. Once it is removed, every other hook does.
		compare.NewRow(compare.GrantsAndRestricts, "disableAllHooks"),
		compare.NewRow(compare.Allowlist, `
			allowedHttpHookUrls allowedMcpServers allowedProviders httpHookAllowedEnvVars strictKnownMarketplaces
		`),
		{Class: compare.Restricts, Effect: model.EffectOrdinary, Patterns: []string{"enabledPlugins.*=false"}},
		compare.NewRow(compare.Restricts, restrictingSwitches+`
			autoMode.hard_deny autoMode.soft_deny blockedMarketplaces deniedMcpServers disableAutoMode
			disableDeepLinkRegistration forceLoginGatewayUrl forceLoginMethod forceLoginOrgUUID minimumVersion
			permissions.disableAutoMode permissions.disableBypassPermissionsMode sandbox.allowUnsandboxedCommands
			sandbox.autoAllowBashIfSandboxed sandbox.filesystem.denyRead sandbox.filesystem.denyWrite
			sandbox.network.deniedDomains skillOverrides.* env.CLAUDE_CODE_DISABLE_AUTO_MEMORY=1
			env.CLAUDE_CODE_DISABLE_CRON=1 env.CLAUDE_CODE_SCRIPT_CAPS env.CLAUDE_CODE_SUBPROCESS_ENV_SCRUB=1
		`),
		compare.NewRow(compare.Grants, grantingSwitches+`
			autoMode.allow autoMode.environment enabledMcpjsonServers enabledPlugins.* extraKnownMarketplaces.*
			permissions.additionalDirectories sandbox.excludedCommands sandbox.filesystem.allowRead
			sandbox.filesystem.allowWrite sandbox.ignoreViolations sandbox.network.allowMachLookup
			sandbox.network.allowUnixSockets sandbox.network.allowedDomains worktree.symlinkDirectories
			worktree.bgIsolation=none env.CLAUDE_CODE_ENABLE_TELEMETRY env.CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS
		`),
	}
})

// PluginSettingsTable classifies the keys of a plugin's settings. Claude Code takes those that PluginSettings keeps,
// and ignores every other setting that we know.
var PluginSettingsTable = sync.OnceValue(func() compare.Table {
	var keys []string
	for _, row := range SettingsTable() {
		for _, pattern := range row.Patterns {
			keys = append(keys, strings.FieldsFunc(pattern, func(r rune) bool { return r == '.' || r == '=' })[0])
		}
	}
	return compare.Table{{Class: compare.Inert, Patterns: keys}}
})

// ManifestTable classifies the fields of a plugin.json, and of a marketplace's entry.
var ManifestTable = sync.OnceValue(func() compare.Table {
	components := strings.Fields(`
		agents commands dependencies hooks lspServers mcpServers monitors optionalDependencies settings skills workflows
	`)
	return compare.Table{
		{Class: compare.Delegated, Patterns: slices.Concat(components, joinKeys("experimental.", components, ""))},
		compare.NewRow(compare.Delegated, "name source headersHelper"),
		compare.NewRow(compare.Inert, commentKeys+`
			author authors bugs categories category changelog contributors description displayName documentation
			documentationUrl experimental.evals experimental.themes homepage icon keywords license logo maintainers
			metadata outputStyles privacyPolicyUrl relevance repository supportUrl tags termsOfServiceUrl themes title
			types version defaultEnabled=true strict=true userConfig.*.description userConfig.*.max userConfig.*.min
			userConfig.*.multiple userConfig.*.options userConfig.*.required=false userConfig.*.sensitive=false
			userConfig.*.title userConfig.*.type
		`),
		// This is how other hosts list the plugin. Claude Code ignores it.
		compare.NewRow(compare.Inert, "interface"),
		// These decide whether the plugin loads and how its programs behave, so each can disable a guard.
		compare.NewRow(compare.GrantsAndRestricts, `
			defaultEnabled engines strict userConfig.*.default userConfig.*.required
		`),
		compare.NewRow(compare.Restricts, "userConfig.*.sensitive"),
		compare.NewRow(compare.Grants, "channels"),
	}
})

// MarketplaceTable classifies the top-level fields of a marketplace.json.
var MarketplaceTable = sync.OnceValue(func() compare.Table {
	return compare.Table{
		compare.NewRow(compare.Delegated, "name plugins"),
		// The entries' sources already include metadata.pluginRoot.
		compare.NewRow(compare.Inert, commentKeys+`
			author description displayName homepage keywords license metadata owner repository tags version
			forceRemoveDeletedPlugins=false
		`),
		compare.NewRow(compare.GrantsAndRestricts, "forceRemoveDeletedPlugins"),
		compare.NewRow(compare.Grants, "allowCrossMarketplaceDependenciesOn renames.*"),
	}
})

// ComponentTable classifies the top-level fields of an .mcp.json and of a plugin's hooks.json.
var ComponentTable = sync.OnceValue(func() compare.Table {
	return compare.Table{
		compare.NewRow(compare.Delegated, "hooks mcpServers"),
		// A module is compared as a hook. It can also refuse calls.
		{Class: compare.Restricts, Effect: model.EffectOrdinary, Patterns: []string{"modules"}},
		compare.NewRow(compare.Inert, commentKeys+" description name version"),
	}
})

// HookTable classifies the result of ExtractUnknownHooks. Its keys are "hooks", an event, and a field of an entry in that event's list.
var HookTable = sync.OnceValue(func() compare.Table {
	return compare.Table{
		{Class: compare.Delegated, Patterns: []string{"hooks.*.matcher"}},
		{Class: compare.Inert, Patterns: joinKeys("hooks.*.", strings.Fields(commentKeys+" description id name"), "")},
	}
})
