package copilot

import (
	"cmp"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
)

// evaluator implements base.Evaluator.
type evaluator struct {
	Rules []rule `json:"rules,omitempty"`
	// AllowsTools, AllowsPaths and AllowsURLs correspond to the flags --allow-all-tools, -paths and -urls.
	AllowsTools bool       `json:"allowsTools,omitzero"`
	AllowsPaths bool       `json:"allowsPaths,omitzero"`
	AllowsURLs  bool       `json:"allowsURLs,omitzero"`
	ModeSpan    model.Span `json:"-"`
	// HasFirewall is set in an agentic workflow that limits the hosts which the agent can reach.
	HasFirewall bool `json:"hasFirewall,omitzero"`
	// HasOwnRelease is set in an agentic workflow. It installs its own release, whose rules may match more commands.
	HasOwnRelease bool `json:"hasOwnRelease,omitzero"`
	// AssumedTools holds the patterns of MCP tools that an allow rule names, and that no known server provides.
	AssumedTools []string `json:"assumedTools,omitempty"`
}

// Decide implements base.Evaluator.
func (e *evaluator) Decide(call model.Call) model.Answer {
	answer := e.decideCall(call)
	if e.HasFirewall && answer.Decision == model.DecisionAllow {
		answer.Sandbox = model.SandboxOffline
	}
	return answer
}

func (e *evaluator) decideCall(call model.Call) model.Answer {
	switch call.Tool {
	case "Bash":
		return e.decideScript(call.Argument)
	case "Read", "Grep", "Glob":
		answer := e.applyRules(kindRead, call.Argument, newAllow("reading needs no approval"))
		return base.CombineAnswers(answer, e.decidePath(call.Argument))
	case "Write", "Edit":
		answer := e.applyRules(kindWrite, call.Argument, e.askUnless(e.AllowsTools, "writing a file"))
		return base.CombineInOrder([]model.Answer{e.decidePath(call.Argument)}, answer)
	case "WebFetch":
		return e.decideURL(call.Argument)
	case "Skill":
		return e.applyRules(kindSkill, call.Argument, newAllow("invoking a skill needs no approval"))
	}
	if !strings.HasPrefix(call.Tool, model.MCPPrefix) {
		answer := newAllow("this tool needs no approval")
		answer.Certain = call.Tool == "Agent"
		return answer
	}
	fallback := e.askUnless(e.AllowsTools, "an MCP tool that does not declare itself read-only")
	if !e.AllowsTools && base.MayBeReadOnlyTool(call.Tool) {
		fallback = newAllow("an MCP tool needs no approval if it declares itself read-only, as its name suggests")
	}
	fallback.Certain = e.AllowsTools
	answer := e.applyRules(kindServer, call.Tool, fallback)
	if slices.ContainsFunc(e.AssumedTools, func(pattern string) bool { return model.MatchGlob(pattern, call.Tool) }) {
		answer.Certain = false
		answer.Reason += ", if the runner has that server"
	}
	return answer
}

func newAllow(reason string) model.Answer {
	return model.Answer{Decision: model.DecisionAllow, Certain: true, Reason: reason}
}

func (e *evaluator) askUnless(isAllowed bool, action string) model.Answer {
	if isAllowed {
		answer := newAllow("its mode approves " + action)
		answer.Span = e.ModeSpan
		return answer
	}
	return model.Answer{Decision: model.DecisionAsk, Certain: true, Reason: action + " needs approval"}
}

// applyRules returns the answer of a matching rule, or fallback. A restriction wins over an allow rule.
func (e *evaluator) applyRules(kind ruleKind, argument string, fallback model.Answer) model.Answer {
	return e.applyMatchingRules(kind, fallback, func(each rule) bool { return each.matches(argument) })
}

func (e *evaluator) applyMatchingRules(kind ruleKind, fallback model.Answer, matches func(rule) bool) model.Answer {
	answer := fallback
	for _, each := range e.Rules {
		switch {
		case each.Kind != kind || !matches(each):
		case each.Decision != model.DecisionAllow:
			return each.NewAnswer(display.Quote(each.Text) + " stops it")
		case answer.Decision != model.DecisionAllow || !answer.Certain:
			answer = each.NewAnswer(display.Quote(each.Text) + " allows it")
		}
	}
	return answer
}

func (e *evaluator) decidePath(filePath string) model.Answer {
	if base.IsLocalPath(filePath) || filePath == "/dev/null" {
		return newAllow("the path is in the working directory")
	}
	fallback := e.askUnless(e.AllowsPaths, "a path outside the working directory")
	if !e.AllowsPaths && strings.HasPrefix(filePath, "/tmp/") {
		fallback = model.Answer{Decision: model.DecisionAllow, Reason: "the temporary directory is usually accessible"}
	}
	return e.applyRules(kindDirectory, filePath, fallback)
}

func (e *evaluator) decideURL(address string) model.Answer {
	return e.applyRules(kindURL, address, e.askUnless(e.AllowsTools || e.AllowsURLs, "a URL"))
}

// modifyEvaluator replaces the evaluator of access with a copy, which it returns.
func modifyEvaluator(access *base.Access) *evaluator {
	current, _ := access.Evaluator.(*evaluator)
	clone := *current
	clone.Rules = slices.Clone(current.Rules)
	access.Evaluator = &clone
	return &clone
}

// The modes, which are named after their flags.
const (
	modeDefault  = "default"
	modeAllTools = "allow-all-tools"
	modeAll      = "allow-all"
)

// setMode raises the mode of access to name, which the line at span selects.
func setMode(access *base.Access, name string, span model.Span) {
	if name == modeDefault {
		return
	}
	decider := modifyEvaluator(access)
	decider.AllowsTools = true
	decider.AllowsPaths = decider.AllowsPaths || name == modeAll
	decider.ModeSpan = cmp.Or(decider.ModeSpan, span)
	access.Mode = base.Mode{Name: modeAllTools, Rank: 1, Effect: model.EffectBypassesPrompts, Span: decider.ModeSpan}
	if decider.AllowsPaths {
		access.Mode.Name, access.Mode.Rank = modeAll, 2
	}
}
