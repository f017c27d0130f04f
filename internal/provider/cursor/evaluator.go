package cursor

import (
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/shell"
)

// protectedFiles matches the configuration whose edits need approval.
const protectedFiles = "**/{.vscode/**,.git/**,.cursor/**/*.json,.claude/**/*.json,.cursorignore,*.code-workspace}"

// evaluator implements base.Evaluator. The editor and the CLI have separate rules, and it gives the more permissive
// answer of the two.
type evaluator struct {
	Rules []rule `json:"rules,omitempty"`
	// IsForced is set under --force.
	IsForced bool       `json:"isForced,omitzero"`
	ModeSpan model.Span `json:"-"`
}

// rule is an entry of cli.json or of the editor's allowlists.
type rule struct {
	base.Rule
	// Tool is Bash, Read, Edit, WebFetch, or mcp for any MCP tool.
	Tool string `json:"tool"`
	// Pattern is a command's prefix, or a glob for a command, a path, a host or a tool's name.
	Pattern     string `json:"pattern"`
	IsForEditor bool   `json:"isForEditor,omitzero"`
}

const serverTool = "mcp"

// newRule returns the rule whose kind and argument are as in KIND(ARGUMENT). The result is false for an unknown kind.
func newRule(kind, argument string, from base.Rule) (rule, bool) {
	parsed := rule{Rule: from, Pattern: argument}
	switch kind {
	case "Shell":
		parsed.Tool = "Bash"
		parsed.Pattern = strings.TrimSuffix(argument, ":*")
		// COMMAND:ARGUMENTS, unless the colon is in a later word, as in `npm run test:unit`
		if command, arguments, found := strings.Cut(parsed.Pattern, ":"); found && !strings.Contains(command, " ") {
			parsed.Pattern = command + " " + arguments
		}
		parsed.Patterns = []string{"Bash(" + parsed.Pattern + ":*)"}
		if strings.Contains(parsed.Pattern, "*") {
			parsed.Patterns = []string{"Bash(" + parsed.Pattern + ")"}
		}
	case "Read", "Write":
		parsed.Tool = strings.Replace(kind, "Write", "Edit", 1)
		if base.IsLocalPath(argument) && !strings.ContainsAny(argument, "{[") {
			parsed.Patterns = []string{parsed.Tool + "(./" + argument + ")"}
		}
	case "WebFetch":
		parsed.Tool = kind
		parsed.Patterns = []string{"WebFetch(domain:" + argument + ")"}
	case "Mcp":
		server, tool, _ := strings.Cut(argument, ":")
		parsed.Tool = serverTool
		parsed.Pattern = base.ToServerTool(server, tool)
		if strings.Contains(server, "*") {
			parsed.Pattern = model.MCPPrefix + server + "__" + tool
		} else {
			parsed.Patterns = []string{parsed.Pattern}
		}
	default:
		return rule{}, false
	}
	return parsed, true
}

func (r rule) matches(argument string) bool {
	switch r.Tool {
	case "Bash":
		return base.HasWordPrefix(argument, r.Pattern) || model.MatchGlob(r.Pattern, argument)
	case "Read", "Edit":
		return base.MatchPath(r.Pattern, argument)
	}
	return model.MatchGlob(r.Pattern, argument)
}

// Decide implements base.Evaluator.
func (e *evaluator) Decide(call model.Call) model.Answer {
	switch {
	case call.Tool == "Bash":
		return base.DecideScript(call.Argument, func(command shell.SimpleCommand) model.Answer {
			return e.applyRules(call.Tool, command.UnquotedText(), "a terminal command")
		})
	case call.Tool == "WebFetch":
		return e.applyRules(call.Tool, base.ParseHost(call.Argument), "a URL")
	case strings.HasPrefix(call.Tool, model.MCPPrefix):
		return e.applyRules(serverTool, call.Tool, "an MCP tool")
	case call.Tool == "Write" || call.Tool == "Edit":
		if base.IsOutside(call.Argument) || base.MatchPath(protectedFiles, call.Argument) {
			return e.applyRules("Edit", call.Argument, "an edit of configuration or outside the workspace")
		}
		return e.applyRules("Edit", call.Argument, "")
	}
	return e.applyRules(call.Tool, call.Argument, "")
}

// applyRules decides a call. action names it if it needs approval by default, and is otherwise empty.
func (e *evaluator) applyRules(tool, argument, action string) model.Answer {
	answer := model.Answer{Decision: model.DecisionAsk, Reason: action + " needs approval"}
	switch {
	case action == "":
		answer = model.Answer{Decision: model.DecisionAllow, Certain: true, Reason: "it needs no approval by default"}
	case e.IsForced:
		answer = model.Answer{
			Decision: model.DecisionAllow,
			Certain:  true,
			Reason:   "`--force` approves it",
			Span:     e.ModeSpan,
		}
	}
	for _, each := range e.Rules {
		switch {
		case each.Tool != tool || !each.matches(argument):
		case each.IsForEditor:
			return each.NewAnswer(display.Quote(each.Text) + " allows it in the editor")
		case each.Decision == model.DecisionDeny:
			answer = each.NewAnswer(display.Quote(each.Text) + " denies it in the CLI")
		case answer.Decision == model.DecisionAsk:
			answer = each.NewAnswer(display.Quote(each.Text) + " allows it in the CLI")
		}
	}
	return answer
}

// The modes.
const (
	modeDefault = "default"
	modeForce   = "force"
)

// setRules replaces the rules of access.
func setRules(access *base.Access, rules []rule) {
	access.Evaluator = &evaluator{Rules: rules}
	access.Rules = nil
	for _, each := range rules {
		access.Rules = append(access.Rules, each.Rule)
	}
}

// applyCLI removes the editor's rules from access, and selects mode, whose flag is at span.
func applyCLI(access *base.Access, mode string, span model.Span) {
	current, _ := access.Evaluator.(*evaluator)
	rules := slices.DeleteFunc(slices.Clone(current.Rules), func(each rule) bool { return each.IsForEditor })
	setRules(access, rules)
	if mode == modeForce {
		access.Evaluator = &evaluator{Rules: rules, IsForced: true, ModeSpan: span}
		access.Mode = base.Mode{Name: modeForce, Rank: 1, Effect: model.EffectBypassesPrompts, Span: span}
	}
}
