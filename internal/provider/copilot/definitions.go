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
	"agentgate/internal/shell"
	"agentgate/internal/source"
)

// toolAliases maps the lower-case names in an agent's `tools` to the tools that they provide.
var toolAliases = [...]struct{ aliases, tools string }{
	{"execute shell bash powershell runcommands execute/runinterminal", "Bash"},
	{"read view notebookread read/readfile", "Read"},
	{"edit write multiedit notebookedit create edit/createfile edit/editfiles", "Write Edit"},
	{"search grep glob", "Grep Glob"},
	{"agent task custom-agent", "Agent"},
	{"skill", "Skill"},
	{"web webfetch websearch web_fetch web_search web/fetch", "WebFetch WebSearch"},
}

const (
	// editorToolSets lists the prefixes of VS Code's own tools, which are not MCP servers.
	editorToolSets = "execute read edit search web agent vscode runcommands runtasks new"
	// riskyEditorTools lists the tools that only VS Code offers, and that write, run code or use the network.
	riskyEditorTools = `editfiles createfile editnotebook runinterminal runtasks runtask createandruntask runtests
		runnotebooks runnotebookcell fetch new newworkspace vscode installextension runcommand runvscodecommand`
)

func newAgentTable() compare.Table {
	return compare.Table{
		compare.NewRow(compare.Delegated, "tools mcp-servers hooks"),
		{
			Class:    compare.Restricts,
			Effect:   model.EffectOrdinary,
			Patterns: []string{"disable-model-invocation=true", "infer=false"},
		},
		compare.NewRow(compare.Allowlist, "agents"),
		compare.NewRow(compare.Inert, `name description model target argument-hint handoffs metadata user-invocable
			user-invokable disable-model-invocation infer color version author license tags title disallowedTools
			permissionMode mcpServers allowed-tools reasoning-effort`),
	}
}

func newSkillTable() compare.Table {
	return compare.Table{
		compare.NewRow(compare.Delegated, "allowed-tools"),
		compare.NewRow(compare.Inert, `name description license metadata compatibility argument-hint user-invocable
			disable-model-invocation version author tags model context`),
	}
}

// loadDefinitions adds the agents and skills of a scope. Among those of one name, the first that loads wins.
func (l *loader) loadDefinitions(scope string) {
	agentPaths := []string{path.Join(scope, ".github/agents"), path.Join(scope, ".claude/agents")}
	skillPaths := []string{
		path.Join(scope, ".github/skills"), path.Join(scope, ".agents/skills"), path.Join(scope, ".claude/skills"),
	}
	if scope == "." {
		agentPaths = l.listSearchPaths("agentDirectories", agentPaths...)
		skillPaths = l.listSearchPaths("skillDirectories", skillPaths...)
		for _, root := range l.pluginRoots {
			agentPaths = append(agentPaths, path.Join(root, "agents"))
			skillPaths = append(skillPaths, path.Join(root, "skills"))
		}
	}
	isDefined := map[model.Subject]bool{}
	add := func(subject *base.Subject) {
		if subject != nil && !isDefined[subject.Subject] {
			isDefined[subject.Subject] = true
			l.Add(subject)
			if subject.Kind == model.KindAgent && scope == "." {
				l.agents[subject.Name] = subject
			}
		}
	}
	for _, directory := range agentPaths {
		for _, file := range l.ReadDirectory(directory, "**/*.md", base.Markdown) {
			add(l.newAgent(scope, file))
		}
	}
	for _, directory := range skillPaths {
		for _, file := range l.ReadDirectory(directory, "**/SKILL.md", base.Markdown) {
			add(l.newSkill(scope, path.Base(path.Dir(file.FoundAt)), file))
		}
	}
	for _, file := range l.ReadDirectory(path.Join(scope, ".claude/commands"), "**/*.md", base.Markdown) {
		add(l.newSkill(scope, strings.TrimSuffix(path.Base(file.FoundAt), ".md"), file))
	}
}

func (l *loader) newAgent(scope string, file *base.File) *base.Subject {
	name := strings.TrimSuffix(strings.TrimSuffix(path.Base(file.FoundAt), ".md"), ".agent")
	agent := base.NewDefinition(model.KindAgent, scope, name, file)
	if !isClaudeFile(file) {
		agent.Name = name // `name` is only for display
		agent.Settings = []base.Settings{{Table: newAgentTable(), Root: file.Root}}
	}
	tools := file.Root.Field("tools")
	switch {
	case file.Problem != nil:
	case agent.Description == "":
		file.Problem = model.NewProblem(file.LineAt(0), "it has no `description`")
	case tools.Value.Is(source.Null):
		file.Problem = model.NewProblem(tools.Span, "`tools` is blank")
	}
	if file.Problem != nil {
		file.Subject = agent.Subject
		if strings.HasSuffix(file.FoundAt, ".agent.md") {
			l.Warn("not-loaded", agent.Subject, file.Problem.Span, "Copilot CLI does not load this agent, because %s.",
				file.Problem.Cause)
			l.AddUnreviewedFile(
				file,
				"Copilot CLI does not load this agent, but VS Code may. Read the change yourself.",
			)
		}
		return nil
	}

	agent.Access = l.GetSession(scope).Clone()
	l.addServers(agent, file.Root.Get("mcp-servers"), scope)
	l.addHooks(agent, file.Root.Get("hooks"), ".")
	if file.Root.Get("disable-model-invocation").IsBool(true) {
		agent.Caveat = "only a user can select this agent"
	}
	names := listNames(tools.Value, func(text string) []string { return strings.Split(text, ",") })
	agent.InheritsServers = tools.Value == nil ||
		slices.ContainsFunc(names, func(name *source.Value) bool { return name.Text == "*" })
	if !agent.InheritsServers {
		agent.Tools = selectTools(agent.Tools, names)
	}
	l.checkIgnoredFields(agent)
	return agent
}

// listNames returns the texts of a list, or the parts into which split divides a text.
func listNames(list *source.Value, split func(text string) []string) []*source.Value {
	var names []*source.Value
	for _, item := range append([]*source.Value{list}, list.Elements()...) {
		for _, text := range split(item.Str()) {
			if text = strings.TrimSpace(text); text != "" {
				names = append(names, &source.Value{Kind: source.String, Text: text, Span: item.Span})
			}
		}
	}
	return names
}

// selectTools returns the tools that names provide. A server that is not among available may be the user's own.
func selectTools(available []base.Tool, names []*source.Value) []base.Tool {
	var selected []base.Tool
	for _, name := range names {
		tools := resolveAlias(name.Text)
		server, tool, isQualified := strings.Cut(name.Text, "/")
		isEditorTool := !isQualified || shell.ContainsWord(editorToolSets, strings.ToLower(server))
		switch {
		case tools != nil || strings.Contains(name.Text, "("):
		case isEditorTool && shell.ContainsWord(riskyEditorTools, strings.ToLower(path.Base(name.Text))):
			tools = []string{base.ToServerTool("vscode", path.Base(name.Text))}
		case !isEditorTool || !isQualified:
			pattern := base.ToServerTool(server, tool)
			for _, each := range available {
				if model.MatchGlob(pattern, each.Name) {
					tools = append(tools, each.Name)
				}
			}
			if tools == nil && isQualified {
				tools = []string{pattern}
			}
		}
		selected = append(selected, base.NewTools(name.Span, tools...)...)
	}
	slices.SortStableFunc(selected, func(a, b base.Tool) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(selected, func(a, b base.Tool) bool { return a.Name == b.Name })
}

func resolveAlias(name string) []string {
	for _, row := range toolAliases {
		if shell.ContainsWord(row.aliases, strings.ToLower(name)) {
			return strings.Fields(row.tools)
		}
	}
	return nil
}

// checkIgnoredFields reports the first field that is meant to restrict an agent which can write or run commands.
func (l *loader) checkIgnoredFields(agent *base.Subject) {
	root := agent.File.Root
	hasTool := func(name string) bool {
		_, found := agent.FindTool(name)
		return found
	}
	var ignored source.Field
	switch {
	case slices.ContainsFunc(listNames(root.Get("disallowedTools"), splitRules), func(name *source.Value) bool {
		return slices.ContainsFunc(resolveAlias(name.Text), hasTool)
	}):
		ignored = root.Field("disallowedTools")
	case root.Get("permissionMode").Str() == "plan" && hasTool("Write"):
		ignored = root.Field("permissionMode")
	case root.Get("allowed-tools") != nil && agent.InheritsServers && !isClaudeFile(agent.File):
		ignored = root.Field("allowed-tools")
	default:
		return
	}
	ruleID := "ignored-restriction"
	if isClaudeFile(agent.File) {
		ruleID = "ignored-by-provider"
	}
	l.Warn(ruleID, agent.Subject, ignored.Span, "GitHub Copilot loads this agent and ignores %s. List only the tools "+
		"that it needs under `tools`.", display.Quote(ignored.Key))
}

func (l *loader) newSkill(scope, name string, file *base.File) *base.Subject {
	if file.Problem != nil {
		return nil
	}
	skill := base.NewDefinition(model.KindSkill, scope, name, file)
	if strings.Contains(file.FoundAt, ".github/") {
		skill.Settings = []base.Settings{{Table: newSkillTable(), Root: file.Root}}
	}
	var rules []rule
	for _, text := range listNames(file.Root.Get("allowed-tools"), splitRules) {
		parsed := parseRule(text.Text, model.DecisionAllow, text.Span)
		if text.Text != "*" {
			rules = append(rules, parsed)
		}
	}
	if rules != nil {
		skill.Access = l.GetSession(scope).Clone()
		addRules(&skill.Access, rules...)
	}
	return skill
}
