package vscode

import (
	"cmp"
	"slices"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/source"
)

// settingKeywords contains a lower-case substring of each setting that is not inert.
var settingKeywords = []string{
	"approve", "permission", "allowautomatictasks", `"mcp`, "hook", "autoreply", "claudecode", "sandbox", "chat.plugin",
	"blockdetectedfilewrites",
}

// The settings whose values are maps of rules.
const (
	terminalSetting = "chat.tools.terminal.autoApprove"
	editsSetting    = "chat.tools.edits.autoApprove"
	urlsSetting     = "chat.tools.urls.autoApprove"
)

// newRow returns a row for settings, whose keys contain dots. A table's patterns can match those only with *.
func newRow(class compare.Class, effect model.Effect, names string) compare.Row {
	return compare.Row{Class: class, Effect: effect, Patterns: strings.Fields(strings.ReplaceAll(names, ".", "*"))}
}

func newSettingsTable() compare.Table {
	return compare.Table{
		newRow(compare.Delegated, "", terminalSetting+" "+editsSetting+" "+urlsSetting+` mcp.servers
			chat.tools.global.autoApprove chat.tools.autoApprove chat.permissions.default`),
		newRow(compare.Restricts, "", `task.allowAutomaticTasks=off chat.tools.terminal.enableAutoApprove=false
			chat.tools.eligibleForAutoApproval chat.*sandbox.enabled=true chat.*sandbox.enabled=on`),
		newRow(
			compare.Inert,
			"",
			`*=false chat.tools.terminal.enableAutoApprove claudeCode.initialPermissionMode=default
			claudeCode.initialPermissionMode=plan chat.*blockDetectedFileWrites=all`,
		),
		newRow(compare.Grants, model.EffectBypassesPrompts, `claudeCode.allowDangerouslySkipPermissions
			claudeCode.initialPermissionMode=bypassPermissions github.copilot.*SkipPermissions`),
		newRow(compare.Grants, model.EffectRunsAutomatically, `task.allowAutomaticTasks chat.hookFilesLocations
			chat.useClaudeHooks chat.plugin*Locations chat.plugins.paths chat.plugins.marketplaces
			claudeCode.claudeProcessWrapper`),
		newRow(compare.Grants, "", `chat.*utoApprove* github.copilot.*utoApprove* chat.*autoReply* chat.*sandbox*
			chat.*blockDetectedFileWrites claudeCode.initialPermissionMode claudeCode.environmentVariables`),
		newRow(compare.Inert, "", "*"),
	}
}

// flattenSettings merges documents into one map with dotted keys, since {"a": {"b": 1}} means the same as {"a.b": 1}.
func flattenSettings(documents []*source.Value) *source.Value {
	const sections = `chat chat.tools chat.tools.terminal chat.tools.edits chat.tools.urls chat.tools.global
		chat.permissions chat.agent chat.plugins task mcp claudeCode github github.copilot github.copilot.chat`
	sectionNames := strings.Fields(sections)
	var layers []*source.Value
	for _, document := range documents {
		layer := &source.Value{Kind: source.Map}
		var addEntries func(prefix string, parent *source.Value)
		addEntries = func(prefix string, parent *source.Value) {
			for _, entry := range parent.Entries() {
				entry.Key = prefix + entry.Key
				if entry.Value.Is(source.Map) && slices.Contains(sectionNames, entry.Key) {
					addEntries(entry.Key+".", entry.Value)
				} else {
					layer.Fields = append(layer.Fields, entry)
				}
			}
		}
		addEntries("", document)
		layers = append(layers, layer)
	}
	return source.Merge(layers...)
}

func applySettings(session *base.Subject, settings *source.Value) {
	session.Settings = []base.Settings{{Table: newSettingsTable(), Root: settings}}
	decider := &evaluator{}
	session.Evaluator = decider
	for _, name := range []string{"chat.tools.autoApprove", "chat.tools.global.autoApprove", "chat.permissions.default"} {
		value := settings.Get(name)
		if value.IsBool(true) || value.Str() != "" && value.Text != "default" {
			decider.ApprovesAll, decider.ModeSpan = true, value.Span
			session.Mode = base.Mode{
				Name:   "autoApprove",
				Rank:   1,
				Effect: model.EffectBypassesPrompts,
				Span:   value.Span,
			}
		}
	}
	for _, name := range []string{terminalSetting, editsSetting, urlsSetting} {
		if name == terminalSetting && settings.Get("chat.tools.terminal.enableAutoApprove").IsBool(false) {
			continue
		}
		for _, entry := range settings.Get(name).Entries() {
			if entry.Value.Is(source.Null) {
				continue
			}
			parsed := newRule(name, entry)
			decider.Rules = append(decider.Rules, parsed)
			session.Rules = append(session.Rules, parsed.Rule)
		}
	}
}

func newRule(setting string, entry source.Field) rule {
	parsed := rule{Text: entry.Key, Decision: model.DecisionAsk, Span: entry.Span, Key: entry.Key}
	if cmp.Or(entry.Value.Get("approve"), entry.Value.Get("approveRequest"), entry.Value).IsBool(true) {
		parsed.Decision = model.DecisionAllow
	}
	parsed.MatchesLine = entry.Value.Get("matchCommandLine").IsBool(true)
	switch setting {
	case terminalSetting:
		parsed.Tool = "Bash"
		if !isRegexp(entry.Key) { // the samples of a prefix would not match a regular expression
			parsed.Patterns = []string{"Bash(" + entry.Key + ":*)"}
		}
	case editsSetting:
		parsed.Tool, parsed.Text = "Edit", "edits "+entry.Key
	case urlsSetting:
		parsed.Tool, parsed.Text = "WebFetch", "urls "+entry.Key
		parsed.Patterns = []string{"WebFetch(domain:" + base.ParseHost(entry.Key) + ")"}
	}
	return parsed
}
