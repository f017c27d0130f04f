package settings

import (
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/source"
)

// A typeRow gives one type to some keys.
type typeRow struct {
	keyType
	keys string // paths, separated by white space
}

// newStrictRow is for keys under which a value of another shape drops the file.
func newStrictRow(expected schema, keys string) typeRow {
	return typeRow{keyType: keyType{shape: expected}, keys: keys}
}

// newPartialRow is for keys whose other forms were not recorded.
func newPartialRow(known schema, keys string) typeRow {
	return typeRow{keyType: keyType{shape: known, mismatch: unknownResult}, keys: keys}
}

// newLenientRow is for keys under which a wrong value only loses that value.
func newLenientRow(keys string) typeRow {
	return typeRow{keyType: keyType{shape: acceptAnyValue, mismatch: ignoresValue}, keys: keys}
}

// newSectionRow is for keys whose value is a map with typed keys of its own.
func newSectionRow(keys string, required ...string) typeRow {
	return typeRow{keyType: keyType{shape: expectObject(nil, required...), isSection: true}, keys: keys}
}

// newUncheckedListRow is for keys whose value must be a list, and whose items were not recorded.
func newUncheckedListRow(keys string) typeRow {
	return typeRow{keyType: keyType{shape: anyList, hasUncheckedItems: true}, keys: keys}
}

func (r typeRow) withMinVersion(version string) typeRow {
	r.since = version
	return r
}

func (r typeRow) withTolerance(other schema, version string) typeRow {
	r.tolerated = other
	r.toleratedSince = version
	return r
}

func acceptAnyValue(string, *source.Value) *model.Problem { return nil }

// listFlatTypes lists the keys whose values are not maps.
func listFlatTypes() []typeRow {
	return []typeRow{
		newStrictRow(boolean, `
			agentPushNotifEnabled allowAllClaudeAiMcps allowManagedHooksOnly allowManagedMcpServersOnly
			allowManagedPermissionRulesOnly alwaysThinkingEnabled attribution.sessionUrl autoCompactEnabled
			autoMemoryEnabled autoMode.classifyAllShell autoScrollEnabled awaySummaryEnabled axScreenReader
			channelsEnabled disableAgentView disableAllHooks disableArtifact disableBundledSkills
			disableClaudeAiConnectors disableRemoteControl disableSideloadFlags disableSkillShellExecution
			disableWorkflows enableAllProjectMcpServers enableArtifact enableWorkflows enforceAvailableModels
			fastMode fastModePerSessionOptIn fileCheckpointingEnabled forceRemoteSettingsRefresh includeCoAuthoredBy
			includeGitInstructions inputNeededNotifEnabled isolatePeerMachines prefersReducedMotion
			promptSuggestionEnabled remoteControlAtStartup respectGitignore respondToBashCommands
			sandbox.allowAppleEvents sandbox.allowUnsandboxedCommands sandbox.autoAllowBashIfSandboxed
			sandbox.enableWeakerNestedSandbox sandbox.enableWeakerNetworkIsolation sandbox.enabled
			sandbox.failIfUnavailable sandbox.filesystem.allowManagedReadPathsOnly
			sandbox.network.allowAllUnixSockets sandbox.network.allowLocalBinding
			sandbox.network.allowManagedDomainsOnly showClearContextOnPlanAccept showThinkingSummaries
			showTurnDuration skipAutoPermissionPrompt skipDangerousModePermissionPrompt skipWebFetchPreflight
			spinnerTipsEnabled switchModelsOnFlag syntaxHighlightingDisabled terminalProgressBarEnabled
			terminalTitleFromRename useAutoModeDuringPlan verbose voiceEnabled wheelScrollAccelerationEnabled
			workflowKeywordTriggerEnabled wslInheritsWindowsSettings
		`),
		newStrictRow(text, `
			$schema advisorModel agent apiKeyHelper attribution.commit attribution.pr autoMemoryDirectory
			awsAuthRefresh awsCredentialExport claudeMd gcpAuthRefresh language minimumVersion model
			otelHeadersHelper outputStyle plansDirectory pluginTrustMessage policyHelper.path prUrlTemplate
			remote.defaultEnvironmentId requiredMaximumVersion requiredMinimumVersion
		`),
		newStrictRow(texts, `
			allowedHttpHookUrls autoMode.allow autoMode.environment autoMode.hard_deny autoMode.soft_deny
			availableModels claudeMdExcludes companyAnnouncements fallbackModel httpHookAllowedEnvVars
			permissions.additionalDirectories pluginSuggestionMarketplaces sandbox.excludedCommands
			sandbox.filesystem.allowRead sandbox.filesystem.allowWrite sandbox.filesystem.denyRead
			sandbox.filesystem.denyWrite sandbox.network.allowMachLookup sandbox.network.allowUnixSockets
			sandbox.network.allowedDomains sandbox.network.deniedDomains worktree.sparsePaths
			worktree.symlinkDirectories
		`),
		newStrictRow(expectEnum("disable"), `
			disableAutoMode disableDeepLinkRegistration permissions.disableAutoMode
			permissions.disableBypassPermissionsMode
		`),
		newStrictRow(expectEnum("bash", "powershell"), "defaultShell"),
		newStrictRow(expectEnum("default", "fullscreen"), "tui"),
		newStrictRow(expectEnum("fresh", "head"), "worktree.baseRef"),
		newStrictRow(expectEnum("latest", "stable"), "autoUpdatesChannel"),
		newStrictRow(expectEnum("first-wins", "merge"), "parentSettingsBehavior"),
		newStrictRow(expectEnum(catalog.PermissionModes...), "permissions.defaultMode"),
		newStrictRow(anyList, "permissions.allow permissions.ask permissions.deny"),
		newStrictRow(expectAny(texts, text), "forceLoginOrgUUID"),
		newStrictRow(number, "sandbox.network.httpProxyPort sandbox.network.socksProxyPort"),
		newStrictRow(checkPositiveInteger, "cleanupPeriodDays skillListingMaxDescChars"),
		newStrictRow(expectRange(0, 1), "feedbackSurveyRate"),
		newStrictRow(expectBoth(checkPositive, expectRange(0, 1)), "skillListingBudgetFraction"),

		newStrictRow(boolean, `
			emojiCompletionEnabled sandbox.credentials.allowPlaintextInject sandbox.filesystem.disabled
			sandbox.network.strictAllowlist
		`).withMinVersion("2.1.221"),
		newStrictRow(text, "processWrapper").withMinVersion("2.1.221"),
		newStrictRow(
			expectEnum("unrestricted", "small", "medium", "large"),
			"workflowSizeGuideline",
		).withMinVersion("2.1.221"),
		newStrictRow(boolean, "disableCommandPluginSources syncClaudeAiSkills").withMinVersion("2.1.358"),
		newStrictRow(texts, "disabledMcpjsonServers enabledMcpjsonServers").withTolerance(text, "2.1.358"),

		newLenientRow(`
			allowedMcpServers askUserQuestionTimeout autoCompactWindow autoConnectIde autoInstallIdeExtension
			browserExternalPageTools crossSessionInbound deniedMcpServers dialogExpiry diffTool
			disableBrowserExternalNavigation disableMobileSimulatorTools editorMode effortLevel
			externalEditorContext footerLinksRegexes forceLoginGatewayUrl forceLoginMethod keybindingFlavor
			permissionExplainerEnabled preferredNotifChannel sandbox.bwrapPath sandbox.socatPath spellcheck
			sshHostAllowlist strictPluginOnlyCustomization teammateDefaultModel teammateMode theme ultracode
			viewMode vimInsertModeRemaps worktree.bgIsolation
		`),
		newLenientRow("hooks"), // ReadHooks checks these
	}
}

// listNestedTypes lists the keys whose values are maps, or lists of maps.
func listNestedTypes() []typeRow {
	onGitHub := map[string]schema{"source": expectEnum("github"), "repo": text, "ref": text, "path": text}
	inGit := map[string]schema{"source": expectEnum("git"), "url": text, "ref": text}
	onDisk := map[string]schema{"source": expectEnum("directory", "file"), "path": text}
	marketplaceSource := expectAny(
		expectClosedObject(onGitHub, "source", "repo"),
		expectClosedObject(inGit, "source", "url"),
		expectClosedObject(onDisk, "source", "path"),
	)
	marketplace := expectClosedObject(map[string]schema{"source": marketplaceSource, "autoUpdate": boolean}, "source")
	command := expectClosedObject(map[string]schema{"type": expectEnum("command"), "command": text}, "type", "command")
	tips := expectClosedObject(map[string]schema{"tips": texts, "excludeDefault": boolean}, "tips")

	return []typeRow{
		newSectionRow("permissions autoMode remote voice worktree"),
		newSectionRow("sandbox sandbox.credentials sandbox.filesystem sandbox.network"),
		newSectionRow("statusLine fileSuggestion", "type", "command"),
		newSectionRow("sandbox.ripgrep", "command"),
		newSectionRow("spinnerVerbs", "mode", "verbs"),
		{keyType: keyType{shape: expectAny(boolean, anyMap), isSection: true}, keys: "attribution"},
		newStrictRow(expectEnum("command"), "statusLine.type fileSuggestion.type"),
		newStrictRow(text, "statusLine.command fileSuggestion.command sandbox.ripgrep.command"),
		newStrictRow(number, "statusLine.padding"),
		newPartialRow(checkPositiveInteger, "statusLine.refreshInterval"),
		newPartialRow(boolean, "statusLine.hideVimModeIndicator voice.enabled voice.autoSubmit"),
		newPartialRow(texts, "sandbox.ripgrep.args spinnerVerbs.verbs"),
		newPartialRow(expectEnum("append", "replace"), "spinnerVerbs.mode"),
		newStrictRow(expectEnum("hold", "tap"), "voice.mode"),

		newStrictRow(anyMap, "env"),
		newStrictRow(expectMap(text), "modelOverrides"),
		newStrictRow(expectMap(texts), "sandbox.ignoreViolations"),
		newStrictRow(expectMap(expectAny(texts, boolean)), "enabledPlugins"),
		newStrictRow(expectMap(expectEnum("on", "name-only", "user-invocable-only", "off")), "skillOverrides"),

		newPartialRow(expectMap(marketplace), "extraKnownMarketplaces"),
		newPartialRow(command, "subagentStatusLine"),
		newPartialRow(tips, "spinnerTipsOverride"),

		// What these hold was not recorded. Most are meant for a user's or an organisation's settings.
		newSectionRow("pluginConfigs sandbox.network.tlsTerminate"),
		newSectionRow("sandbox.credentials.sigv4").withMinVersion("2.1.358"),
		newSectionRow("policyHelper").withTolerance(acceptAnyValue, "2.1.358"),
		newUncheckedListRow(`
			allowedChannelPlugins blockedMarketplaces sandbox.credentials.envVars sandbox.credentials.files sshConfigs
			strictKnownMarketplaces
		`),
		newUncheckedListRow("sandbox.credentials.awsPairs").withMinVersion("2.1.358"),
	}
}
