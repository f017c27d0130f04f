package codex

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/source"
	"agentgate/internal/xslices"
)

// server is the part of an MCP server's configuration that decides calls.
type server struct {
	// Prefix is mcp__NAME__.
	Prefix string `json:"prefix"`
	// Modes holds the approval mode of each configured tool, with "*" for the server's default.
	Modes map[string]string `json:"modes,omitempty"`
	spans map[string]model.Span
}

// disabledMode is the entry of server.Modes for a tool in disabled_tools.
const disabledMode = "disabled"

var modeDecisions = map[string]model.Decision{
	"approve": model.DecisionAllow, "prompt": model.DecisionAsk, disabledMode: model.DecisionDeny,
}

func listEnabledServers(servers *source.Value) []source.Field {
	return slices.DeleteFunc(servers.Entries(), func(entry source.Field) bool {
		return !entry.Value.Is(source.Map) || entry.Value.Get("enabled").IsBool(false)
	})
}

// listServers returns the servers' programs, without the keys that addServerAccess covers and the timeouts.
func listServers(servers *source.Value) []compare.Program {
	enabled := &source.Value{Kind: source.Map, Fields: listEnabledServers(servers)}
	programs := base.ListServers(enabled, map[string]string{
		"enabled": "", "required": "", "enabled_tools": "", "disabled_tools": "", "default_tools_approval_mode": "",
		"tools": "", "startup_timeout_sec": "", "startup_timeout_ms": "", "tool_timeout_sec": "",
		"http_headers_helper": "headersHelper",
	})
	for _, entry := range enabled.Fields {
		if helper := entry.Value.Get("http_headers_helper"); helper != nil {
			programs = append(programs, base.NewProgram(model.ProgramHelper, entry.Key+".http_headers_helper", helper))
		}
	}
	return programs
}

func addServerAccess(access *base.Access, servers *source.Value) {
	for _, entry := range listEnabledServers(servers) {
		config := entry.Value
		prefix := strings.TrimSuffix(base.ToServerPattern(entry.Key), "*")
		added := server{Prefix: prefix, Modes: map[string]string{}, spans: map[string]model.Span{}}
		setMode := func(tool, mode string, span model.Span) {
			if mode != "" {
				added.Modes[tool], added.spans[tool] = mode, span
			}
			if decision := modeDecisions[mode]; decision != "" {
				access.Rules = append(
					access.Rules,
					base.Rule{Text: prefix + tool, Decision: decision, Patterns: []string{prefix + tool}, Span: span},
				)
			}
		}
		defaultMode := config.Get("default_tools_approval_mode")
		setMode("*", defaultMode.Str(), defaultMode.GetSpan())
		for _, tool := range config.Get("tools").Entries() {
			setMode(tool.Key, tool.Value.Get("approval_mode").Str(), tool.Span)
		}
		for _, tool := range config.Get("disabled_tools").Elements() {
			setMode(tool.Text, disabledMode, tool.Span)
		}
		getEvaluator(*access).Servers = append(getEvaluator(*access).Servers, added)

		if config.Get("enabled_tools") == nil {
			access.Tools = append(access.Tools, base.Tool{Name: prefix + "*", Span: entry.Span})
		}
		for _, tool := range config.Get("enabled_tools").Elements() {
			// The filter takes exact names.
			if !strings.Contains(tool.Text, "*") {
				access.Tools = append(access.Tools, base.Tool{Name: prefix + tool.Text, Span: tool.Span})
			}
		}
	}
}

func (e *evaluator) decideServerTool(name string) model.Answer {
	var mode, rule string
	var span model.Span
	for _, each := range e.Servers {
		if tool, isOwn := strings.CutPrefix(name, each.Prefix); isOwn {
			if each.Modes[tool] == "" {
				tool = "*"
			}
			mode, rule, span = each.Modes[tool], each.Prefix+tool, each.spans[tool]
		}
	}
	var answer model.Answer
	switch {
	case mode == disabledMode:
		answer = newAnswer(model.DecisionAbsent, span, "`disabled_tools` lists it")
	case mode == "approve":
		answer = newAnswer(model.DecisionAllow, span, "its approval mode is `approve`")
	case e.Sandbox == fullAccess && e.NeverAsks:
		return newAnswer(model.DecisionAllow, e.approvalSpan, "there is no sandbox and no approval")
	case mode == "prompt":
		answer = e.requestApproval(e.NeverAsks, span, "its approval mode is `prompt`")
	case base.MayBeReadOnlyTool(name):
		reason := "it needs no approval if its server declares it read-only, as its name suggests"
		return model.Answer{Decision: model.DecisionAllow, Reason: reason}
	default:
		answer = e.requestApproval(e.NeverAsks, span, "it needs approval unless its server declares it read-only")
		answer.Certain = false
		return answer
	}
	answer.Rule = rule
	return answer
}

const (
	preToolUse        = "PreToolUse"
	permissionRequest = "PermissionRequest"
	hookEvents        = `Interrupt PermissionRequest PostCompact PostModelRequest PostToolUse PreCompact PreModelRequest
		PreToolUse SessionEnd SessionStart Stop SubagentStart SubagentStop UserPromptSubmit`
)

func areHooksEnabled(config *source.Value) bool {
	features := config.Get("features")
	return !cmp.Or(features.Get("hooks"), features.Get("codex_hooks")).IsBool(false)
}

func listHooks(documents ...*source.Value) []compare.Program {
	hooks := xslices.FlatMap(documents, func(events *source.Value) []compare.Program {
		return base.ListHooks(events, nil, preToolUse, permissionRequest)
	})
	for i, hook := range hooks {
		hooks[i].IsGuard = hook.IsGuard && len(listMatchedTools(hook.Matcher)) > 0
	}
	return hooks
}

// listMatchedTools returns the patterns of the tools for which a hook's matcher fires.
func listMatchedTools(matcher string) []string {
	if matcher == "" || matcher == "*" {
		return []string{"*"}
	}
	// A matcher of names and bars is exact, and any other is a regular expression.
	if !strings.ContainsAny(matcher, `.*+?()[]{}^$\`) {
		matcher = "^(?:" + matcher + ")$"
	}
	expression, err := regexp.Compile(matcher)
	if err != nil {
		return nil
	}
	var tools []string
	if expression.MatchString("Bash") {
		tools = append(tools, "Bash*", "Read")
	}
	if slices.ContainsFunc([]string{"Edit", "Write", "apply_patch"}, expression.MatchString) {
		tools = append(tools, "Edit", "Write")
	}
	if expression.MatchString("Agent") || expression.MatchString("spawn_agent") {
		tools = append(tools, "Agent")
	}
	if strings.Contains(matcher, "mcp") || expression.MatchString("mcp__server__tool") {
		tools = append(tools, model.MCPPrefix+"*")
	}
	return tools
}

func addHooks(subject *base.Subject, hooks []compare.Program) {
	subject.Programs = append(subject.Programs, hooks...)
	for _, hook := range hooks {
		callHook := base.CallHook{Tools: listMatchedTools(hook.Matcher), Span: hook.Span}
		switch hook.Name {
		case preToolUse:
			callHook.CanBlock = true
		case permissionRequest:
			callHook.Overrides = []model.Decision{model.DecisionAsk}
		default:
			continue
		}
		subject.CallHooks = append(subject.CallHooks, callHook)
	}
}

// addPlugins adds the plugins that config enables, with the programs of those in the repository's marketplaces.
func addPlugins(loader *base.Loader, session *base.Subject, config *source.Value) {
	plugins := slices.DeleteFunc(config.Get("plugins").Entries(), func(plugin source.Field) bool {
		return plugin.Value.Get("enabled").IsBool(false)
	})
	if len(plugins) == 0 {
		return
	}
	session.Plugins = plugins
	session.PluginOrigins = map[string]*source.Value{}
	for _, marketplace := range config.Get("marketplaces").Entries() {
		session.PluginOrigins[marketplace.Key] = marketplace.Value
	}
	listings := map[string]*source.Value{}
	for _, filePath := range []string{".claude-plugin/marketplace.json", ".agents/plugins/marketplace.json"} {
		marketplace := loader.ReadFile(filePath, base.JSON).GetRoot()
		for _, listing := range marketplace.Get("plugins").Elements() {
			listings[listing.Get("name").Str()+"@"+marketplace.Get("name").Str()] = listing
		}
	}
	for _, plugin := range plugins {
		origin := listings[plugin.Key].Field("source")
		session.PluginOrigins[plugin.Key] = origin.Value
		root := origin.Value.Str()
		if origin.Value.Get("source").Str() == "local" {
			root = origin.Value.Get("path").Str()
		}
		if root != "" && base.IsLocalPath(root) {
			addLocalPlugin(loader, session, path.Clean(root), areHooksEnabled(config))
		} else if origin.Value != nil {
			origin.Key = "source of " + display.Sanitize(plugin.Key)
			table := compare.Table{
				{Class: compare.Grants, Effect: model.EffectRunsAutomatically, Patterns: []string{"*"}},
			}
			document := &source.Value{Kind: source.Map, Fields: []source.Field{origin}}
			session.Settings = append(session.Settings, base.Settings{Name: plugin.Key, Table: table, Root: document})
		}
	}
}

func addLocalPlugin(loader *base.Loader, session *base.Subject, root string, hasHooks bool) {
	readJSON := func(name string) *source.Value { return loader.ReadFile(path.Join(root, name), base.JSON).GetRoot() }
	manifest := cmp.Or(readJSON(".codex-plugin/plugin.json"), readJSON(".claude-plugin/plugin.json"))
	// The manifest gives each component inline or as paths. A document may wrap its content in the same key.
	readComponent := func(key, defaultPath string) []*source.Value {
		documents := []*source.Value{readJSON(defaultPath)}
		for _, value := range append(slices.Clone(manifest.Get(key).Elements()), manifest.Get(key)) {
			if value.Is(source.String) {
				value = readJSON(value.Text)
			}
			if value.Is(source.Map) && !slices.Contains(documents, value) {
				documents = append(documents, value)
			}
		}
		for i, document := range documents {
			documents[i] = cmp.Or(document.Get(key), document)
		}
		return documents
	}

	firstIndex := len(session.Programs)
	servers := source.Merge(readComponent("mcpServers", ".mcp.json")...)
	session.Programs = append(session.Programs, listServers(servers)...)
	addServerAccess(&session.Access, servers)
	if hooks := listHooks(readComponent("hooks", "hooks/hooks.json")...); hasHooks {
		addHooks(session, hooks)
	}
	for i := firstIndex; i < len(session.Programs); i++ {
		each := &session.Programs[i]
		directory := session.Scope
		if each.Config.Get("cwd") != nil {
			directory = root // which a relative cwd starts from
		}
		loader.FollowCode(each, directory, root)
	}
}
