package gemini

import (
	"cmp"
	"path"
	"regexp"
	"strconv"
	"strings"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/shell"
	"agentgate/internal/source"
)

// The priorities of the sources of rules, in thousandths. A policy file adds a rule's own priority.
const (
	adminPolicyPriority   = 5000
	excludedPriority      = 4400
	confirmationPriority  = 4350
	allowedPriority       = 4300
	corePriority          = 4250
	trustPriority         = 4200
	allowedServerPriority = 4100
	userPolicyPriority    = 4000
	// narrowingOffset is the distance from a list to the deny rule that it implies.
	narrowingOffset = 10
)

// builtInTools maps each tool to its names in Gemini CLI.
var builtInTools = []struct{ name, nativeNames string }{
	{"Bash", "run_shell_command ShellTool Shell"},
	{"Read", "read_file ReadFileTool"},
	{"Write", "write_file WriteFileTool"},
	{"Edit", "replace EditTool"},
	{"Glob", "glob GlobTool"},
	{"Grep", "grep_search search_file_content GrepTool"},
	{"WebFetch", "web_fetch WebFetchTool"},
	{"WebSearch", "google_web_search WebSearchTool"},
	{"Skill", "activate_skill"},
	{"Agent", "invoke_agent"},
	{"TodoWrite", "write_todos"},
}

// convertToolName returns the tool pattern for a name in Gemini CLI. A name that is not modelled matches no tool.
func convertToolName(nativeName string, servers *source.Value) string {
	for _, tool := range builtInTools {
		if shell.ContainsWord(tool.nativeNames, nativeName) {
			return tool.name
		}
	}
	rest, isServerTool := strings.CutPrefix(nativeName, "mcp_")
	switch {
	case nativeName == "*":
		return nativeName
	case !isServerTool:
		return "gemini_" + nativeName
	}
	for _, server := range servers.Entries() {
		if tool, isOwn := strings.CutPrefix(rest, server.Key+"_"); isOwn {
			return formatServerTool(server.Key, tool)
		}
	}
	return model.MCPPrefix + strings.Replace(rest, "_", "__", 1)
}

func isServerPattern(nativeName string) bool {
	return model.MatchGlob("mcp_*_*", nativeName) && strings.HasSuffix(nativeName, "_*")
}

func formatServerTool(server, tool string) string {
	if server == "*" {
		return model.MCPPrefix + "*__" + tool
	}
	return strings.TrimSuffix(base.ToServerPattern(server), "*") + tool
}

// rule is a rule of the policy engine, from a setting or a policy file.
type rule struct {
	Text     string         `json:"text"`
	Decision model.Decision `json:"decision"`
	Priority int            `json:"priority"`
	Tool     string         `json:"tool"`
	// Prefix holds the first words of a command. Expression is searched for in the call's arguments as JSON.
	Prefix     string `json:"prefix,omitempty"`
	Expression string `json:"expression,omitempty"`
	// HasOtherCondition is set for a condition that a call does not determine, such as a tool's annotations.
	HasOtherCondition  bool     `json:"hasOtherCondition,omitzero"`
	Modes              []string `json:"modes,omitempty"`
	IsInteractive      *bool    `json:"isInteractive,omitempty"`
	AllowsRedirection  bool     `json:"allowsRedirection,omitzero"`
	AllowsSubstitution bool     `json:"allowsSubstitution,omitzero"`
	SkipsPlanMode      bool     `json:"skipsPlanMode,omitzero"`
	// NamesServer is set for a rule that selects MCP tools by their server, and not by their full name.
	NamesServer bool `json:"namesServer,omitzero"`
	span        model.Span
}

func (r rule) isConditional() bool {
	return r.Prefix != "" || r.Expression != "" || r.HasOtherCondition
}

// match reports whether the rule's conditions hold for a call of its tool, and whether that is known. Where agentgate
// cannot evaluate a condition, only an allow rule matches.
func (r rule) match(call model.Call) (matches, isKnown bool) {
	if r.Prefix != "" && !base.HasWordPrefix(call.Argument, r.Prefix) {
		return false, true
	}
	if r.Expression == "" && !r.HasOtherCondition {
		return true, true
	}
	expression, err := regexp.Compile(r.Expression)
	parameter := map[string]string{
		"Bash": "command", "Read": "file_path", "Write": "file_path", "Edit": "file_path", "WebFetch": "prompt",
	}[call.Tool]
	if err != nil || r.HasOtherCondition || parameter == "" {
		return r.Decision == model.DecisionAllow, false
	}
	matchesValue := func(value string) bool {
		return expression.MatchString("{\x00" + strconv.Quote(parameter) + ":" + strconv.Quote(value) + "\x00}")
	}
	matches = matchesValue(call.Argument)
	if parameter == "file_path" && matches != matchesValue(path.Join("/project", call.Argument)) {
		return r.Decision == model.DecisionAllow, false // the model chooses between a relative and an absolute path
	}
	// The other tools have further arguments, such as a file's content, which may match.
	return matches, matches || call.Tool == "Bash"
}

func (r rule) describe() base.Rule {
	described := base.Rule{Text: r.Text, Decision: r.Decision, Span: r.span}
	switch {
	case r.Expression != "" || r.HasOtherCondition || len(r.Modes) > 0 || r.IsInteractive != nil ||
		r.AllowsRedirection || r.AllowsSubstitution:
		// No sample is sure to reach it, so it is compared by its text.
	case r.Prefix != "":
		described.Patterns = []string{"Bash(" + r.Prefix + ":*)"}
	case r.Tool == "*":
		described.Patterns = []string{"Bash", "Edit", "WebFetch"}
	default:
		described.Patterns = []string{r.Tool}
	}
	return described
}

// splitEntry splits TOOL(ARGUMENT).
func splitEntry(entry string) (nativeName, argument string) {
	nativeName, argument, _ = strings.Cut(entry, "(")
	return nativeName, strings.TrimSuffix(argument, ")")
}

// listSettingRules returns the rules that the lists under `tools` and `mcp` imply.
func listSettingRules(settings *source.Value) []rule {
	var rules []rule
	tools, servers := settings.Get("tools"), settings.Get("mcpServers")
	addList := func(key string, decision model.Decision, priority int) {
		var firstPrefix *source.Value
		for _, entry := range tools.Get(key).Elements() {
			nativeName, argument := splitEntry(entry.Text)
			added := rule{Text: entry.Text, Decision: decision, Priority: priority, span: entry.Span}
			added.Tool, added.SkipsPlanMode = convertToolName(nativeName, servers), key == "core"
			added.NamesServer = isServerPattern(nativeName)
			if argument != "" && decision != model.DecisionAllow {
				continue
			}
			if argument != "" && added.Tool == "Bash" {
				added.Prefix, firstPrefix = argument, cmp.Or(firstPrefix, entry)
			}
			rules = append(rules, added)
		}
		implied := rule{Decision: model.DecisionDeny, Priority: priority - narrowingOffset, span: tools.Field(key).Span}
		if key == "core" && tools.Get(key).Is(source.List) {
			implied.Text, implied.Tool, implied.SkipsPlanMode = "anything not in tools.core", "*", true
			rules = append(rules, implied)
		} else if firstPrefix != nil {
			implied.Text, implied.Tool = "commands not in tools."+key, "Bash"
			rules = append(rules, implied)
		}
	}
	addList("exclude", model.DecisionDeny, excludedPriority)
	addList("confirmationRequired", model.DecisionAsk, confirmationPriority)
	addList("allowed", model.DecisionAllow, allowedPriority)
	addList("core", model.DecisionAllow, corePriority)
	for _, server := range settings.Get("mcp").Get("allowed").Elements() {
		rules = append(rules, newServerRule(server.Text, allowedServerPriority, server.Span))
	}
	return rules
}

func newServerRule(server string, priority int, span model.Span) rule {
	tool := formatServerTool(server, "*")
	return rule{
		Text:          tool,
		Decision:      model.DecisionAllow,
		Priority:      priority,
		Tool:          tool,
		SkipsPlanMode: true,
		NamesServer:   true,
		span:          span,
	}
}

var policyDecisions = map[string]model.Decision{
	"allow": model.DecisionAllow, "ask_user": model.DecisionAsk, "deny": model.DecisionDeny,
}

// readPolicies returns the rules of the policy files that settings names.
func readPolicies(loader *base.Loader, subject model.Subject, settings *source.Value) []rule {
	var rules []rule
	readPaths := func(key string, basePriority int) {
		for _, name := range settings.Get(key).Strings() {
			target := path.Join(subject.Scope, name)
			files := loader.ReadDirectory(target, "*.toml", base.TOML)
			if file := loader.ReadFile(target, base.TOML); file != nil {
				files = append(files, file)
			}
			for _, file := range files {
				if problem := cmp.Or(file.Problem, validatePolicy(file.Root)); problem != nil {
					loader.Report("invalid-settings", subject, problem.Span,
						"Gemini CLI ignores all rules in this file, because %s.", problem.Cause)
					continue
				}
				for _, config := range file.Root.Get("rule").Elements() {
					checkPolicyRule(loader, subject, config)
					rules = append(rules, listPolicyRules(config, basePriority, settings.Get("mcpServers"))...)
				}
			}
		}
	}
	readPaths("adminPolicyPaths", adminPolicyPriority)
	readPaths("policyPaths", userPolicyPriority)
	return rules
}

func validatePolicy(root *source.Value) *model.Problem {
	for _, config := range root.Get("rule").Elements() {
		if config.Get("priority") == nil {
			return model.NewProblem(config.Span, "a rule has no `priority`")
		}
		if policyDecisions[config.Get("decision").Str()] == "" {
			return model.NewProblem(config.Span, "a rule's `decision` is not `allow`, `ask_user` or `deny`")
		}
	}
	return nil
}

// listAlternatives returns the strings of a list or of a single value, or only defaultText for an absent value.
func listAlternatives(value *source.Value, defaultText string) []string {
	if value.Is(source.List) {
		return value.Strings()
	}
	return []string{cmp.Or(value.Str(), defaultText)}
}

// listPolicyRules returns a rule for each tool and prefix of one [[rule]] table.
func listPolicyRules(config *source.Value, basePriority int, servers *source.Value) []rule {
	priority, _ := strconv.Atoi(config.Get("priority").Text)
	template := rule{
		Decision:           policyDecisions[config.Get("decision").Str()],
		Priority:           basePriority + priority,
		Expression:         config.Get("argsPattern").Str(),
		HasOtherCondition:  cmp.Or(config.Get("subagent"), config.Get("toolAnnotations")) != nil,
		Modes:              config.Get("modes").Strings(),
		AllowsRedirection:  cmp.Or(config.Get("allowRedirection"), config.Get("allow_redirection")).IsBool(true),
		AllowsSubstitution: config.Get("allowCommandSubstitution").IsBool(true),
		span:               config.Get("decision").Span,
	}
	if interactive := config.Get("interactive"); interactive != nil {
		template.IsInteractive = new(interactive.IsBool(true))
	}
	if expression := config.Get("commandRegex").Str(); expression != "" {
		template.Expression = `\x00"command":"(?:` + expression + ")"
	}
	// The text of a rule without patterns must change whenever its effect can.
	var conditions string
	if template.describe().Patterns == nil {
		omitted := map[string]string{"toolName": "", "commandPrefix": "", "decision": "", "denyMessage": ""}
		conditions = " " + base.RenameKeys(config, omitted).Canonical()
	}
	var rules []rule
	for _, nativeName := range listAlternatives(config.Get("toolName"), "*") {
		for _, prefix := range listAlternatives(config.Get("commandPrefix"), "") {
			added := template
			added.Text, added.Tool, added.Prefix = nativeName, convertToolName(nativeName, servers), prefix
			added.NamesServer = isServerPattern(nativeName)
			if server := config.Get("mcpName").Str(); server != "" {
				added.NamesServer = server != "*"
				added.Tool = formatServerTool(server, nativeName)
				added.Text = added.Tool
			}
			if prefix != "" {
				added.Text += "(" + prefix + ")"
			}
			added.Text += conditions
			if rules = append(rules, added); len(rules) > maxRulesPerTable {
				template.Text, template.Tool, template.HasOtherCondition = config.Canonical(), "*", true
				return []rule{template}
			}
		}
	}
	return rules
}

// maxRulesPerTable bounds the product of a table's tools and prefixes. A larger table is compared by its text.
const maxRulesPerTable = 500

func listIgnoredPaths(file *base.File) []base.Rule {
	var rules []base.Rule
	for _, line := range base.FindSubmatches(getIgnoreLineExpression(), file.Text, file.Span(0, len(file.Text))) {
		decision := model.DecisionDeny
		if strings.HasPrefix(line.Text, "!") {
			decision = model.DecisionAllow
		}
		patterns := []string{"Read(" + toGlob(line.Text) + ")"}
		rules = append(rules, base.Rule{Text: line.Text, Decision: decision, Patterns: patterns, Span: line.Span})
	}
	return rules
}

var getIgnoreLineExpression = lazy.Regexp(`(?m)^\x{FEFF}?([^#\s\x{FEFF}](?:.*\S)?)`)
