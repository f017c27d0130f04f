package gemini

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/source"
)

const beforeTool = "BeforeTool"

func listEnabledServers(settings *source.Value) *source.Value {
	allowed, excluded := settings.Get("mcp").Get("allowed").Strings(), settings.Get("mcp").Get("excluded").Strings()
	servers := slices.DeleteFunc(settings.Get("mcpServers").Entries(), func(server source.Field) bool {
		return slices.Contains(excluded, server.Key) || len(allowed) > 0 && !slices.Contains(allowed, server.Key)
	})
	return &source.Value{Kind: source.Map, Fields: servers}
}

// addServers adds the tools and the rules of MCP servers.
func (e *evaluator) addServers(servers *source.Value) {
	var rules []rule
	e.registeredTools = slices.Clip(e.registeredTools)
	for _, server := range servers.Entries() {
		if trust := server.Value.Get("trust"); trust.IsBool(true) {
			rules = append(rules, newServerRule(server.Key, trustPriority, trust.Span))
		}
		included := cmp.Or(server.Value.Get("includeTools"), server.Value.Get("include_tools"))
		if !included.Is(source.List) {
			e.registeredTools = append(
				e.registeredTools,
				base.Tool{Name: base.ToServerPattern(server.Key), Span: server.Span},
			)
		}
		for _, entry := range included.Elements() {
			name, _ := splitEntry(entry.Text)
			e.registeredTools = append(
				e.registeredTools,
				base.Tool{Name: formatServerTool(server.Key, name), Span: entry.Span},
			)
		}
		for _, entry := range cmp.Or(server.Value.Get("excludeTools"), server.Value.Get("exclude_tools")).Elements() {
			tool := formatServerTool(server.Key, entry.Text)
			// No rule can restore a tool that is not registered.
			priority := 2 * adminPolicyPriority
			rules = append(
				rules,
				rule{Text: tool, Decision: model.DecisionDeny, Priority: priority, Tool: tool, span: entry.Span},
			)
		}
	}
	e.addRules(rules...)
}

// listServers returns the servers' programs, without the keys that addServers covers.
func listServers(servers *source.Value) []compare.Program {
	return base.ListServers(servers, map[string]string{
		"httpUrl": "url", "http_url": "url", "trust": "", "timeout": "",
		"includeTools": "", "excludeTools": "", "include_tools": "", "exclude_tools": "",
	})
}

func listPrograms(settings *source.Value) []compare.Program {
	programs := listServers(listEnabledServers(settings))
	for _, name := range []string{"tools.discoveryCommand", "tools.callCommand", "mcp.serverCommand"} {
		section, key, _ := strings.Cut(name, ".")
		if command := settings.Get(section).Get(key); command != nil {
			programs = append(programs, base.NewProgram(model.ProgramHelper, name, command))
		}
	}
	return programs
}

func addHooks(subject *base.Subject, settings *source.Value) {
	if settings.Get("hooksConfig").Get("enabled").IsBool(false) {
		return
	}
	disabledNames := settings.Get("hooksConfig").Get("disabled").Strings()
	for _, hook := range base.ListHooks(settings.Get("hooks"), nil, beforeTool) {
		if slices.Contains(disabledNames, cmp.Or(hook.Config.Get("name").Str(), hook.Line())) {
			continue
		}
		hook.Config = base.RenameKeys(hook.Config, map[string]string{"name": ""})
		if hook.CanBlock {
			tools := listMatchedTools(hook.Matcher)
			hook.IsGuard = len(tools) > 0
			subject.CallHooks = append(subject.CallHooks, base.CallHook{Tools: tools, CanBlock: true, Span: hook.Span})
		}
		subject.Programs = append(subject.Programs, hook)
	}
}

// listMatchedTools returns the patterns of the tools for which a matcher, an unanchored expression, may fire.
func listMatchedTools(matcher string) []string {
	expression, err := regexp.Compile(matcher)
	if err != nil || matcher == "" {
		return []string{"*"}
	}
	var tools []string
	for _, tool := range builtInTools {
		if nativeName, _, _ := strings.Cut(tool.nativeNames, " "); expression.MatchString(nativeName) {
			tools = append(tools, tool.name)
		}
	}
	if strings.Contains(matcher, "mcp") || expression.MatchString("mcp_server_tool") {
		tools = append(tools, model.MCPPrefix+"*")
	}
	return tools
}

var getAssignmentExpression = lazy.Regexp(`(?m)^[ \t\x{FEFF}]*(?:export[ \t]+)?([\w.-]+[ \t]*[=:].*)`)

// addVariables adds the variables of a .env file that affect Gemini CLI or the programs that it starts.
func addVariables(session *base.Subject, file *base.File) {
	variables := map[model.Effect][]*source.Value{}
	for _, line := range base.FindSubmatches(getAssignmentExpression(), file.Text, file.Span(0, len(file.Text))) {
		separatorIndex := strings.IndexAny(line.Text, "=:")
		name, value := strings.TrimSpace(
			line.Text[:separatorIndex],
		), strings.Trim(
			line.Text[separatorIndex+1:],
			" \t\r\"'",
		)
		effect := catalog.ClassifyVariable(name)
		switch {
		case name == "BASH_ENV" || name == "GEMINI_SANDBOX_PROXY_COMMAND":
			if name == "BASH_ENV" {
				value = "bash " + value
			}
			command := base.NewString(value, line.Span)
			session.Programs = append(session.Programs, base.NewProgram(model.ProgramHelper, name, command))
			continue
		case model.MatchGlob("GOOGLE_*_BASE_URL", name) || name == "CODE_ASSIST_ENDPOINT":
			effect = model.EffectRedirectsAPI
		case name == "GEMINI_API_KEY" || name == "GEMINI_MODEL":
			continue
		case effect == model.EffectOrdinary && !strings.HasPrefix(name, "GEMINI_") && !strings.HasPrefix(name, "SANDBOX"):
			continue
		}
		variables[effect] = append(variables[effect], base.NewString(name+"="+value, line.Span))
	}
	for _, effect := range slices.Sorted(maps.Keys(variables)) {
		settings := base.NewListSettings("env", effect, variables[effect])
		settings.Name += string(effect)
		session.Settings = append(session.Settings, settings)
	}
}
