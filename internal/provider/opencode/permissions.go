package opencode

import (
	"cmp"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/shell"
	"agentgate/internal/source"
)

// rule is one pattern of one permission.
type rule struct {
	Permission string         `json:"permission"`
	Pattern    string         `json:"pattern"`
	Decision   model.Decision `json:"decision"`
	IsBuiltIn  bool           `json:"isBuiltIn,omitzero"`
	span       model.Span
}

// Each built-in rule has the form DECISION:PERMISSION:PATTERN.
const defaultRules = "ask:external_directory:* ask:read:*.env ask:read:*.env.* allow:read:*.env.example"

var builtInAgents = []struct{ name, mode, rules string }{
	{"build", "primary", ""},
	{"plan", "primary", "deny:task:general deny:edit:* allow:edit:.opencode/plans/*.md"},
	{"general", "subagent", "deny:todowrite:*"},
	{"explore", "subagent", `deny:*:* allow:grep:* allow:glob:* allow:bash:* allow:webfetch:* allow:websearch:*
		allow:read:* ask:external_directory:*`},
}

const (
	// otherPermissions govern nothing that a review compares.
	otherPermissions = "list lsp question doom_loop todoread codesearch plan_enter plan_exit"
)

// misnamedPermissions maps names that govern nothing, in lower case, to the permission that was meant.
var misnamedPermissions = map[string]string{
	"write": "edit", "shell": "bash", "bash": "bash", "edit": "edit", "read": "read", "webfetch": "webfetch",
	"websearch": "websearch", "task": "task", "grep": "grep", "glob": "glob",
}

func parseBuiltInRules(text string) []rule {
	var rules []rule
	for entry := range strings.FieldsSeq(text) {
		parts := strings.Split(entry, ":")
		rules = append(rules, rule{
			Decision: model.Decision(parts[0]), Permission: parts[1], Pattern: parts[2], IsBuiltIn: true,
		})
	}
	return rules
}

// mergePermissions returns the `permission` map of a configuration or an agent, on top of its legacy `tools` map.
func mergePermissions(config *source.Value) *source.Value {
	legacy := &source.Value{Kind: source.Map}
	for _, entry := range config.Get("tools").Entries() {
		if shell.ContainsWord("write patch multiedit", entry.Key) {
			entry.Key = "edit"
		}
		action := "allow"
		if entry.Value.IsBool(false) {
			action = "deny"
		}
		entry.Value = base.NewString(action, entry.Span)
		legacy.Fields = append(legacy.Fields, entry)
	}
	return source.Merge(legacy, expandAction(config.Get("permission")))
}

// expandAction converts the shorthand ACTION to {"*": ACTION}.
func expandAction(value *source.Value) *source.Value {
	if value.Is(source.String) {
		return base.NewNestedValue("*", value)
	}
	return value
}

func listRules(config *source.Value) []rule {
	var rules []rule
	for _, permission := range mergePermissions(config).Entries() {
		for _, entry := range expandAction(permission.Value).Entries() {
			decision := model.Decision(entry.Value.Str())
			if !isAction(entry.Value.Str()) {
				decision = model.DecisionAllow // the most permissive result of a substitution
			}
			pattern := entry.Key
			if rest, isHome := strings.CutPrefix(pattern, "$HOME"); isHome {
				pattern = "~" + rest
			}
			rules = append(
				rules,
				rule{Permission: permission.Key, Pattern: pattern, Decision: decision, span: entry.Span},
			)
		}
	}
	return rules
}

func isAction(text string) bool { return text == "allow" || text == "ask" || text == "deny" }

func (r rule) formatText() string {
	if r.Pattern == "*" {
		return r.Permission
	}
	return r.Permission + "(" + r.Pattern + ")"
}

// listPatterns approximates the rule's calls for base.Rule. servers holds the names of the MCP servers.
func (r rule) listPatterns(servers []string) []string {
	var patterns []string
	// The literal is a call that is sure to match, where the two pattern syntaxes differ.
	literal := strings.NewReplacer("**", "x", "*", "x", "?", "x").Replace(strings.TrimSuffix(r.Pattern, " *"))
	addTool := func(tool, prefix string) {
		if r.Pattern == "*" {
			patterns = append(patterns, tool)
		} else {
			patterns = append(patterns, tool+"("+prefix+r.Pattern+")", tool+"("+prefix+literal+")")
		}
	}
	for _, tool := range builtInTools {
		if matchWildcard(r.Permission, tool.permission) {
			addTool(tool.name, "")
		}
	}
	if r.Permission == externalDirectory {
		prefix := "//"
		if strings.HasPrefix(r.Pattern, "~") {
			prefix = ""
		} else if strings.HasPrefix(r.Pattern, "/") {
			prefix = "/"
		}
		addTool("Read", prefix)
		addTool("Edit", prefix)
	}
	for _, server := range servers {
		if tool, isOwn := strings.CutPrefix(r.Permission, server+"_"); isOwn {
			patterns = append(patterns, strings.TrimSuffix(base.ToServerPattern(server), "*")+tool)
		}
	}
	// A restriction that is left without patterns may be for a user's own server, so its removal is a grant.
	isInert := shell.ContainsWord(otherPermissions, r.Permission) || findIntendedPermission(r.Permission) != ""
	if len(patterns) == 0 && (isInert || r.Decision == model.DecisionAllow) {
		return []string{"TodoWrite"}
	}
	return patterns
}

// findIntendedPermission returns the correct name for a permission that governs nothing, or "".
func findIntendedPermission(name string) string {
	if strings.HasPrefix(name, model.MCPPrefix) {
		return getPermission(name)
	}
	if intended := misnamedPermissions[strings.ToLower(name)]; intended != name {
		return intended
	}
	return ""
}

// newAccess returns the access of the agent with that name.
func (c *configuration) newAccess(agentName string) base.Access {
	agent := c.root.Get("agent").Get(agentName)
	mode, builtInRules := agent.Get("mode").Str(), defaultRules
	for _, each := range builtInAgents {
		if each.name == agentName {
			mode, builtInRules = cmp.Or(mode, each.mode), builtInRules+" "+each.rules
		}
	}
	ownRules := slices.Concat(listRules(c.root), listRules(agent))
	decider := &evaluator{
		Rules:          slices.Concat(parseBuiltInRules(builtInRules), ownRules),
		Directory:      c.scope,
		CustomTools:    c.customTools,
		PromptDecision: c.promptDecision,
	}
	if mode == "subagent" {
		if !slices.ContainsFunc(ownRules, func(each rule) bool { return each.Permission == "task" }) {
			decider.Rules = append(decider.Rules, parseBuiltInRules("deny:task:*")...)
		}
		parent := evaluator{
			Rules: slices.Concat(listRules(c.root), listRules(c.root.Get("agent").Get(c.getDefaultAgent()))),
		}
		decider.IsLaunchDenied = parent.evaluate("task", agentName).Decision == model.DecisionDeny
	}

	access := base.Access{Evaluator: decider, IgnoresSkillRules: true}
	for _, tool := range builtInTools {
		if last, isRemoved := decider.findRemoval(tool.permission); !isRemoved {
			access.Tools = append(access.Tools, base.Tool{Name: tool.name, Span: last.span})
		}
	}
	if len(c.customTools) > 0 {
		access.Tools = append(access.Tools, base.Tool{Name: customTool})
	}
	var serverNames []string
	for _, server := range listEnabledServers(c.root) {
		serverNames = append(serverNames, server.Key)
		_, isRemoved := decider.findRemoval(server.Key + "_*")
		hasException := slices.ContainsFunc(ownRules, func(each rule) bool {
			_, isOverridden := decider.findRemoval(each.Permission)
			return strings.HasPrefix(each.Permission, server.Key) && !isOverridden
		})
		if !isRemoved || hasException {
			access.Tools = append(access.Tools, base.Tool{Name: base.ToServerPattern(server.Key), Span: server.Span})
		}
	}
	for _, each := range ownRules {
		access.Rules = append(access.Rules, base.Rule{
			Text: each.formatText(), Decision: each.Decision, Patterns: each.listPatterns(serverNames), Span: each.span,
		})
	}
	if c.problem != nil {
		access.Refusal, access.RefusalSpan = c.problem.Cause, c.problem.Span
	} else {
		access.CallHooks = c.callHooks
	}
	return access
}

func (c *configuration) getDefaultAgent() string {
	return cmp.Or(c.root.Get("default_agent").Str(), "build")
}
