package copilot

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/source"
	"agentgate/internal/xslices"
)

func newSettingsTable() compare.Table {
	return compare.Table{
		compare.NewRow(compare.Delegated, `hooks deniedUrls disabledSkills disabledMcpServers agentDirectories
			hookDirectories skillDirectories`),
		// Copilot ignores the first four in a repository's settings.
		compare.NewRow(compare.Inert, `permissions allowedUrls statusLine defaultPermissionMode $schema model
			effortLevel contextTier companyAnnouncements includeCoAuthoredBy mergeStrategy respectGitignore
			disableAllHooks=false enabledPlugins.*=false`),
		{Class: compare.Grants, Effect: model.EffectLosesGuard, Patterns: []string{"disableAllHooks"}},
		{Class: compare.Grants, Effect: model.EffectRunsAutomatically, Patterns: []string{"enabledPlugins.*"}},
		compare.NewRow(compare.Grants, "extraKnownMarketplaces.*"),
	}
}

// getSettingKind returns the type that a setting must have, if it is known.
func getSettingKind(key string) (source.Kind, bool) {
	switch key {
	case "hooks", "enabledPlugins", "extraKnownMarketplaces":
		return source.Map, true
	case "disableAllHooks", "respectGitignore", "includeCoAuthoredBy":
		return source.Bool, true
	case "deniedUrls",
		"disabledSkills",
		"disabledMcpServers",
		"agentDirectories",
		"hookDirectories",
		"skillDirectories":
		return source.List, true
	case "model", "effortLevel":
		return source.String, true
	}
	return source.Null, false
}

func isClaudeFile(file *base.File) bool { return strings.Contains("/"+file.FoundAt, "/.claude/") }

func (l *loader) readSettings(session *base.Subject) {
	for _, directory := range []string{".claude", ".github/copilot"} {
		for _, name := range []string{"settings.json", "settings.local.json"} {
			if file := l.ReadFile(path.Join(directory, name), base.JSON); file != nil {
				l.settings = append(l.settings, file)
			}
		}
	}
	var ownRoots []*source.Value
	for _, file := range l.settings {
		denied := file.GetRoot().Get("permissions").Field("deny")
		if isClaudeFile(file) {
			if len(denied.Value.Elements()) > 0 {
				l.Report("ignored-by-provider", session.Subject, denied.Span, "GitHub Copilot loads this file's hooks "+
					"and ignores `permissions.deny`. To restrict Copilot too, add a `PreToolUse` hook.")
			}
			continue
		}
		for _, entry := range file.GetRoot().Entries() {
			if kind, isKnown := getSettingKind(entry.Key); isKnown && !entry.Value.Is(kind) {
				file.Problem = model.NewProblem(entry.Value.Span, "%s must be %s", display.Quote(entry.Key), kind)
			}
		}
		l.ReportIgnoredFile(session.Subject, file)
		if len(denied.Value.Elements()) > 0 {
			l.Report("ignored-restriction", session.Subject, denied.Span, "Copilot ignores `permissions` in a "+
				"repository's settings, so these calls are not denied. Use a `preToolUse` hook or `--deny-tool`.")
		}
		session.File = cmp.Or(session.File, file)
		ownRoots = append(ownRoots, file.GetRoot())
	}
	merged := source.Merge(ownRoots...)
	session.Settings = []base.Settings{{Table: newSettingsTable(), Root: merged}}
	session.Model = merged.Get("model")
}

// mergeSetting returns the effective value of a setting that Claude Code's files also supply.
func (l *loader) mergeSetting(key string) *source.Value {
	values := xslices.Map(l.settings, func(file *base.File) *source.Value { return file.GetRoot().Get(key) })
	return source.Merge(values...)
}

// listSetting returns the items of a list in Copilot's own settings files.
func (l *loader) listSetting(key string) []*source.Value {
	var items []*source.Value
	for _, file := range l.settings {
		if !isClaudeFile(file) {
			items = append(items, file.GetRoot().Get(key).Elements()...)
		}
	}
	return slices.DeleteFunc(items, func(item *source.Value) bool { return item.Str() == "" })
}

// listSearchPaths returns the default directories, followed by those of the setting key.
func (l *loader) listSearchPaths(key string, defaults ...string) []string {
	for _, item := range l.listSetting(key) {
		if directory := path.Clean(item.Text); !slices.Contains(defaults, directory) {
			defaults = append(defaults, directory)
		}
	}
	return defaults
}

func (l *loader) loadSessions() {
	root := &base.Subject{Subject: model.NewSessionSubject("."), Access: newDefaultAccess()}
	l.readSettings(root)
	rules := xslices.Map(l.listSetting("deniedUrls"), func(item *source.Value) rule {
		return newRule("url("+item.Text+")", kindURL, item.Text, model.DecisionDeny, item.Span)
	})
	for _, item := range l.listSetting("disabledSkills") {
		rules = append(rules, newRule("skill("+item.Text+")", kindSkill, item.Text, model.DecisionDeny, item.Span))
	}
	addRules(&root.Access, rules...)
	for _, key := range []string{"agentDirectories", "hookDirectories", "skillDirectories"} {
		for _, item := range l.listSetting(key) {
			if base.IsOutside(item.Text) {
				root.Grants = append(root.Grants, newExternalPathGrant(key, item))
			}
		}
	}

	for _, file := range l.settings {
		l.addHooks(root, file.GetRoot().Get("hooks"), ".")
	}
	for _, directory := range l.listSearchPaths("hookDirectories", ".github/hooks") {
		for _, file := range l.ReadDirectory(directory, "**/*.json", base.JSON) {
			l.addHooksFile(root, file, ".")
		}
	}
	for _, file := range l.ReadDirectory(".github/extensions", "*/extension.{mjs,cjs,js}", base.Text) {
		name := "extension " + path.Base(path.Dir(file.FoundAt))
		root.Programs = append(root.Programs, base.NewModuleProgram(model.ProgramExecutable, name, file))
	}
	l.addLanguageServers(root, l.ReadFile(".github/lsp.json", base.JSON).GetRoot().Get("lspServers"), ".")
	l.addPlugins(root)
	l.addServersFile(root)
	l.Add(root)

	for _, scope := range l.ListScopes(".mcp.json", ".github") {
		if scope != "." && l.HasAny(scope, ".mcp.json .github/mcp.json") && !l.HasAny(scope, ".claude-plugin") {
			parent := l.GetSession(scope)
			session := *parent
			session.Scope, session.Access, session.Programs = scope, parent.Clone(), slices.Clone(parent.Programs)
			l.addServersFile(&session)
			l.Add(&session)
		}
	}
}

func newExternalPathGrant(key string, directory *source.Value) model.Grant {
	label := compare.FormatLabel(key + ": " + directory.Text)
	return model.Grant{
		Kind:       model.GrantSetting,
		Key:        model.Digest(key, directory.Text),
		Label:      label,
		Capability: model.RiskyCapabilities,
		Effect:     model.EffectUnreadable,
		Setting:    key,
		Summary:    "loads files from outside the repository, with " + display.Quote(label),
		Cause:      model.NewCause(directory.Span),
	}
}

// addServersFile adds the servers of the session's scope. .mcp.json hides .github/mcp.json.
func (l *loader) addServersFile(session *base.Subject) {
	shared := l.ReadFile(path.Join(session.Scope, ".mcp.json"), base.JSON)
	own := l.ReadFile(path.Join(session.Scope, ".github/mcp.json"), base.JSON)
	if shared == nil {
		l.ReportIgnoredFile(session.Subject, own)
	}
	l.addServers(session, getServers(cmp.Or(shared, own).GetRoot()), session.Scope)
}

// getServers returns the servers of an MCP file, which may omit the key mcpServers.
func getServers(root *source.Value) *source.Value { return cmp.Or(root.Get("mcpServers"), root) }

// addServers adds each valid server that is not disabled, with its tools.
func (l *loader) addServers(subject *base.Subject, servers *source.Value, pluginRoot string) {
	isDisabled := xslices.ToSetBy(l.listSetting("disabledMcpServers"), func(name *source.Value) string {
		return name.Text
	})
	for _, server := range base.ListServers(servers, nil) {
		if isDisabled[server.Name] || server.Target().Str() == "" {
			continue
		}
		names := []string{"*"}
		if filter := server.Config.Get("tools"); filter.Is(source.List) {
			names = filter.Strings()
		}
		for _, name := range names {
			subject.Tools = append(
				subject.Tools,
				base.Tool{Name: base.ToServerTool(server.Name, name), Span: server.Span},
			)
		}
		server.Config = base.RenameKeys(server.Config, map[string]string{"tools": ""})
		l.FollowCode(&server, subject.Scope, pluginRoot)
		subject.Programs = append(subject.Programs, server)
	}
}

func (l *loader) addLanguageServers(session *base.Subject, servers *source.Value, pluginRoot string) {
	for _, server := range base.ListServers(servers, map[string]string{"fileExtensions": ""}) {
		server.Kind = model.ProgramLanguageServer
		l.FollowCode(&server, ".", pluginRoot)
		session.Programs = append(session.Programs, server)
	}
}
