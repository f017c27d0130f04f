// Package cursor reviews the configuration of Cursor's editor, CLI and cloud agents. Its behaviour is known only from
// documentation.
package cursor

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

// configurationPaths lists the files that configure the agent. Instructions alone do not count.
const configurationPaths = `.cursor/cli.json .cursor/permissions.json .cursor/sandbox.json .cursor/hooks.json
	.cursor/mcp.json .cursor/worktrees.json .cursor/environment.json .cursor/agents .cursor/skills`

// New returns the provider.
func New() *base.Provider {
	return &base.Provider{
		ID:               model.ProviderCursor,
		MarkerNames:      []string{".cursor"},
		Conventions:      program.Conventions{ConfigDirectory: ".cursor"},
		ProjectVariables: []string{"CURSOR_PROJECT_DIR", "CLAUDE_PROJECT_DIR", "workspaceFolder"},
		SharedPatterns:   []string{".claude/**", ".agents/**", ".codex/**"},
		LoadSubjects:     loadSubjects,
		ListSchemas:      listSchemas,
		NewDefaultAccess: newDefaultAccess,
		ModeNames:        []string{modeDefault, modeForce},
		ApplyMode: func(access base.Access, mode string) base.Access {
			applyCLI(&access, mode, model.Span{})
			return access
		},
	}
}

func newDefaultAccess() base.Access {
	return base.Access{
		Tools: base.NewTools(model.Span{},
			"Bash", "Read", "Write", "Edit", "Grep", "Glob", "Agent", "Skill", "WebFetch", "WebSearch"),
		Mode:      base.Mode{Name: modeDefault},
		Evaluator: &evaluator{},
	}
}

func loadSubjects(loader *base.Loader) {
	for _, scope := range loader.ListScopes(".cursor") {
		if loader.HasAny(scope, configurationPaths) {
			loadSession(loader, scope)
			loadDefinitions(loader, scope)
		}
	}
	loadJobs(loader)
}

// getTable returns the classification of a file in .cursor.
func getTable(name string) compare.Table {
	inert := compare.NewRow(compare.Inert, "$schema version name description")
	switch name {
	case "cli.json":
		return compare.Table{inert, compare.NewRow(compare.Delegated, "permissions.allow permissions.deny")}
	case "permissions.json":
		return compare.Table{
			compare.NewRow(compare.Delegated, "terminalAllowlist mcpAllowlist"),
			compare.NewRow(compare.Restricts, "autoRun.block_instructions"),
			compare.NewRow(compare.Grants, "autoRun"),
			compare.NewRow(compare.Inert, "*"), // Cursor drops unknown keys
		}
	case "sandbox.json":
		return compare.Table{
			inert,
			{Class: compare.Grants, Effect: model.EffectLosesGuard, Patterns: []string{"type=insecure_none"}},
			{
				Class:    compare.Grants,
				Effect:   model.EffectReachesAnyHost,
				Patterns: []string{"networkPolicy.default=allow"},
			},
			compare.NewRow(compare.Restricts, "type=workspace_readonly networkPolicy.deny disableTmpWrite=true"),
			compare.NewRow(compare.Inert, `type=workspace_readwrite networkPolicy.default=deny disableTmpWrite
				enableSharedBuildCache=false`),
			compare.NewRow(compare.Grants, "additionalReadwritePaths additionalReadonlyPaths networkPolicy.allow"),
		}
	case "environment.json":
		return compare.Table{
			inert,
			compare.NewRow(compare.Delegated, "install update start terminals"),
			compare.NewRow(compare.Inert, "ports agentCanUpdateSnapshot=false"),
			compare.NewRow(compare.Grants, "build snapshot user repositoryDependencies agentCanUpdateSnapshot"),
		}
	}
	return compare.Table{
		inert,
		compare.NewRow(compare.Delegated, "hooks mcpServers setup-worktree setup-worktree-unix setup-worktree-windows"),
	}
}

// loadSession adds the session of a workspace, which inherits nothing from enclosing directories.
func loadSession(loader *base.Loader, scope string) {
	session := &base.Subject{Subject: model.NewSessionSubject(scope), Access: newDefaultAccess()}
	read := func(name string) *source.Value {
		file := loader.ReadFile(path.Join(scope, ".cursor", name), base.JSONC)
		if file == nil || strings.TrimSpace(file.Text) == "" {
			return nil
		}
		if file.Problem != nil {
			loader.AddUnreadable(file.File, "Cursor may apply a part of it, although "+file.Problem.Cause)
		}
		session.File = cmp.Or(session.File, file)
		session.Settings = append(session.Settings, base.Settings{Name: name, Table: getTable(name), Root: file.Root})
		return file.GetRoot()
	}
	rules := listCLIRules(loader, session.Subject, read("cli.json").Get("permissions"))
	setRules(&session.Access, append(rules, listEditorRules(read("permissions.json"))...))
	read("sandbox.json")
	for _, server := range base.ListServers(read("mcp.json").Get("mcpServers"), nil) {
		session.Programs = append(session.Programs, server)
		session.Tools = append(session.Tools, base.Tool{Name: base.ToServerPattern(server.Name), Span: server.Span})
	}
	session.AddAllowedServerTools()
	addHooks(loader, session, read("hooks.json").Get("hooks"))
	addWorktreeCommands(loader, session, read("worktrees.json"))
	addEnvironment(loader, session, read("environment.json"))
	loader.Add(session)
}

func listCLIRules(loader *base.Loader, session model.Subject, permissions *source.Value) []rule {
	var rules []rule
	for _, decision := range []model.Decision{model.DecisionAllow, model.DecisionDeny} {
		for _, item := range permissions.Get(string(decision)).Elements() {
			kind, argument, _ := strings.Cut(strings.TrimSuffix(item.Str(), ")"), "(")
			from := base.Rule{Text: item.Text, Decision: decision, Span: item.Span}
			if parsed, isKnown := newRule(kind, cmp.Or(argument, "**"), from); isKnown {
				rules = append(rules, parsed)
			} else if decision == model.DecisionDeny && (kind == "Bash" || kind == "Edit") {
				loader.Report("dead-rule", session, item.Span, "Cursor documents no rule named %s, so this may deny "+
					"nothing. Write `Shell(COMMAND)` or `Write(GLOB)`.", display.Quote(kind))
			}
		}
	}
	return rules
}

func listEditorRules(permissions *source.Value) []rule {
	var rules []rule
	for _, list := range [][2]string{{"terminalAllowlist", "Shell"}, {"mcpAllowlist", "Mcp"}} {
		for _, item := range permissions.Get(list[0]).Elements() {
			if item.Str() != "" {
				from := base.Rule{Text: item.Text, Decision: model.DecisionAllow, Span: item.Span}
				parsed, _ := newRule(list[1], item.Text, from)
				parsed.IsForEditor = true
				rules = append(rules, parsed)
			}
		}
	}
	return rules
}

func loadDefinitions(loader *base.Loader, scope string) {
	isDefined := map[model.Subject]bool{}
	add := func(subject *base.Subject) bool {
		isNew := !isDefined[subject.Subject]
		if isNew {
			isDefined[subject.Subject] = true
			loader.Add(subject)
		}
		return isNew
	}
	for _, directory := range []string{".cursor", ".claude"} {
		for _, file := range loader.ReadDirectory(path.Join(scope, directory, "agents"), "**/*.md", base.Markdown) {
			// A file whose frontmatter is invalid may load without its restriction.
			if file.Root == nil && (file.Problem == nil || directory != ".cursor") {
				continue
			}
			agent := base.NewDefinition(
				model.KindAgent,
				scope,
				strings.TrimSuffix(path.Base(file.FoundAt), ".md"),
				file,
			)
			agent.Access = loader.GetSession(scope).Clone()
			isReadOnly := file.Root.Get("readonly").IsBool(true)
			if isReadOnly {
				agent.RemoveTools("Write", "Edit")
			}
			if add(agent) && !isReadOnly {
				checkIgnoredTools(loader, agent, directory)
			}
		}
	}
	for _, directory := range []string{".cursor", ".agents", ".claude", ".codex"} {
		for _, file := range loader.ReadDirectory(path.Join(scope, directory, "skills"), "**/SKILL.md", base.Markdown) {
			add(base.NewDefinition(model.KindSkill, scope, path.Base(path.Dir(file.FoundAt)), file))
		}
	}
}

// checkIgnoredTools reports an agent without `readonly` whose `tools` exclude every way to write.
func checkIgnoredTools(loader *base.Loader, agent *base.Subject, directory string) {
	tools := agent.File.Root.Field("tools")
	names := strings.ToLower(tools.Value.Canonical())
	canWrite := slices.ContainsFunc(
		[]string{"write", "edit", "bash", "shell", "terminal", "*"},
		func(name string) bool {
			return strings.Contains(names, name)
		},
	)
	if tools.Value == nil || tools.Value.Is(source.Null) || canWrite {
		return
	}
	ruleID := "ignored-by-provider"
	if directory == ".cursor" {
		ruleID = "ignored-restriction"
	}
	loader.Warn(ruleID, agent.Subject, tools.Span, "Cursor loads this agent and documents no `tools` key, so it can "+
		"edit files there. Add `readonly: true`.")
}
