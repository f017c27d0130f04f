package base

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/xslices"
)

// Evaluator contains a provider's permission semantics. It is stored as JSON, so its exported fields must determine
// its decisions, spans must be tagged `json:"-"`, and released fields must not change.
type Evaluator interface {
	// Decide is called only for a tool in Access.Tools. It sets Answer.Rule to the Text of the responsible Rule, if
	// the repository defines one, and it sets Answer.Certain.
	Decide(call model.Call) model.Answer
}

// Access is everything that decides a subject's calls. Its JSON is stored, so fields may be added but not changed.
type Access struct {
	Tools []Tool `json:"tools,omitempty"`
	Mode  Mode   `json:"mode,omitzero"`
	// Rules lists the repository's permission rules. Only Evaluator applies them.
	Rules     []Rule     `json:"rules,omitempty"`
	CallHooks []CallHook `json:"callHooks,omitempty"`
	Evaluator Evaluator  `json:"evaluator"`
	// IgnoresSkillRules is set if an invoked skill approves no calls.
	IgnoresSkillRules bool `json:"ignoresSkillRules,omitzero"`
	// InheritsServers is set for an agent that also has the tools of the user's own MCP servers.
	InheritsServers bool `json:"inheritsServers,omitzero"`
	// Caveat, if set, is the reason for which no answer is certain.
	Caveat string `json:"caveat,omitempty"`
	// Refusal is the reason for which the agent does not start, as in "`config.toml` is invalid".
	Refusal     string     `json:"refusal,omitempty"`
	RefusalSpan model.Span `json:"-"`
}

// Tool is a tool that the model is offered.
type Tool struct {
	// Name may contain *, as the result of ToServerPattern does.
	Name string `json:"name"`
	// Aliases holds other names under which calls use the tool.
	Aliases []string   `json:"aliases,omitempty"`
	Span    model.Span `json:"-"` // zero for a default tool
}

// NewTools returns tools that the line at span provides.
func NewTools(span model.Span, names ...string) []Tool {
	return xslices.Map(names, func(name string) Tool { return Tool{Name: name, Span: span} })
}

// ToServerPattern returns the pattern of all tools of an MCP server: mcp__NAME__*.
func ToServerPattern(serverName string) string { return settings.ToServerPattern(serverName) }

// IsLocalPath reports whether the path in a call is inside the project.
func IsLocalPath(filePath string) bool {
	return fs.ValidPath(path.Clean(filePath)) && !strings.HasPrefix(filePath, "~")
}

// ToServerTool returns the name of an MCP server's tool, or the pattern of all its tools if tool is empty.
func ToServerTool(server, tool string) string {
	if tool == "" {
		return ToServerPattern(server)
	}
	return strings.TrimSuffix(ToServerPattern(server), "*") + tool
}

// Mode is a permission mode.
type Mode struct {
	Name string `json:"name"`
	// Rank is 0 for the default mode, and higher for a more permissive one. An increase is a grant.
	Rank int `json:"rank,omitzero"`
	// Effect is the minimum effect of that grant.
	Effect model.Effect `json:"effect,omitempty"`
	Span   model.Span   `json:"-"`
}

// Rule is a permission rule.
type Rule struct {
	// Text is the rule in the provider's own syntax. With Decision it identifies the rule, and approvals hash it.
	Text     string         `json:"text"`
	Decision model.Decision `json:"decision"`
	// Patterns approximates the calls that the rule matches, as in Bash(git push:*), Edit(docs/**),
	// WebFetch(domain:example.com) or mcp__db__*. Their samples are decided before and after a change. Without
	// patterns, adding an allow rule or removing another is always a high-risk grant.
	Patterns []string   `json:"patterns,omitempty"`
	Span     model.Span `json:"-"`
}

// CallHook is a hook or a plugin that can change the decision on a call. Its presence makes the answer uncertain.
type CallHook struct {
	// Tools holds patterns of tool names.
	Tools    []string `json:"tools"`
	CanBlock bool     `json:"canBlock,omitzero"`
	// Overrides holds the decisions that the hook can replace with allow.
	Overrides []model.Decision `json:"overrides,omitempty"`
	Span      model.Span       `json:"-"`
}

// Clone returns a copy whose slices can be modified.
func (a *Access) Clone() Access {
	clone := *a
	clone.Tools = slices.Clone(a.Tools)
	clone.Rules = slices.Clone(a.Rules)
	clone.CallHooks = slices.Clone(a.CallHooks)
	return clone
}

// RemoveTools removes the tools whose names match any of the patterns.
func (a *Access) RemoveTools(patterns ...string) {
	a.Tools = slices.DeleteFunc(slices.Clone(a.Tools), func(tool Tool) bool { return matchesAny(patterns, tool.Name) })
}

// AddAllowedServerTools adds the MCP tools that allow rules name, since their servers may be the user's own.
func (a *Access) AddAllowedServerTools() {
	for _, rule := range a.Rules[:min(len(a.Rules), maxPatterns)] {
		for _, pattern := range rule.Patterns {
			if rule.Decision == model.DecisionAllow && strings.HasPrefix(pattern, model.MCPPrefix) &&
				!a.hasTool(pattern) {
				a.Tools = append(a.Tools, Tool{Name: pattern, Span: rule.Span})
			}
		}
	}
}

// FindTool returns the tool that covers name.
func (a *Access) FindTool(name string) (Tool, bool) {
	return xslices.Lookup(a.Tools, func(tool Tool) bool {
		return model.MatchGlob(tool.Name, name) || slices.Contains(tool.Aliases, name)
	})
}

func (a *Access) hasTool(name string) bool {
	_, found := a.FindTool(name)
	return found
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return model.MatchGlob(pattern, name) })
}

func (a *Access) computeCapabilities() model.Capability {
	var capabilities model.Capability
	for _, tool := range a.Tools {
		capabilities |= classifyTool(tool.Name)
	}
	return capabilities
}

// decideWithoutHooks is the decision by the tools and the evaluator alone.
func (a *Access) decideWithoutHooks(call model.Call) model.Answer {
	switch {
	case a.Refusal != "":
		reason := "it does not start, because " + a.Refusal
		return model.Answer{Decision: model.DecisionAbsent, Certain: true, Reason: reason, Span: a.RefusalSpan}
	case !a.hasTool(call.Tool):
		reason := display.Quote(call.Tool) + " is not among its tools"
		return model.Answer{Decision: model.DecisionAbsent, Certain: true, Reason: reason}
	}
	return a.Evaluator.Decide(call)
}

func (p *Provider) decide(access *Access, call model.Call) model.Answer {
	answer := access.decideWithoutHooks(call)
	for _, hook := range access.CallHooks {
		switch {
		case !matchesAny(hook.Tools, call.Tool):
		case slices.Contains(hook.Overrides, answer.Decision):
			reason := "a hook can approve it, although " + answer.Reason
			return model.Answer{Decision: model.DecisionAllow, Reason: reason, Span: hook.Span}
		case hook.CanBlock && answer.Certain && rankAnswer(answer) > rankStopped:
			answer.Certain = false
			answer.Reason += ", unless a hook stops it"
			answer.Span = cmp.Or(answer.Span, hook.Span)
		}
	}
	if access.Caveat != "" {
		answer.Certain = false
		answer.Reason += "; " + access.Caveat
	}
	answer.Certain = answer.Certain && p.Version != ""
	return answer
}

// The ranks of answers, in order of increasing permissiveness.
const (
	rankStopped = iota
	rankAsks
	rankMayAsk
	rankOfflineSandbox
	rankOnlineSandbox
	rankUnconfined
)

func rankAnswer(answer model.Answer) int {
	switch {
	case answer.Decision == model.DecisionAsk:
		return rankAsks
	case answer.Decision != model.DecisionAllow:
		return rankStopped
	case answer.Sandbox == model.SandboxOffline:
		return rankOfflineSandbox
	case answer.Sandbox == model.SandboxOnline:
		return rankOnlineSandbox
	}
	if !answer.Certain {
		return rankMayAsk
	}
	return rankUnconfined
}
