package vscode

import (
	"regexp"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/shell"
)

// readOnlyCommands approximates the default value of chat.tools.terminal.autoApprove.
const readOnlyCommands = `cd, echo, ls, pwd, cat, head, tail, wc, tr, cut, cmp, which, basename, dirname, realpath, stat,
	file, du, df, sleep, grep, find, sort, tree, date, git status, git log, git show, git diff, git grep, git branch`

// sensitiveFiles approximates the files for which the default value of chat.tools.edits.autoApprove asks.
const sensitiveFiles = "**/{.vscode/*.json,.git/**,package.json,server.xml,build.rs,web.config,.gitattributes,.env}"

// evaluator implements base.Evaluator for the chat's agent mode.
type evaluator struct {
	Rules       []rule     `json:"rules,omitempty"`
	ApprovesAll bool       `json:"approvesAll,omitzero"`
	ModeSpan    model.Span `json:"-"`
}

// rule is an entry of an autoApprove setting.
type rule struct {
	base.Rule
	Tool string `json:"tool"`
	// Key is a prefix or a /regular expression/ for a command, a glob for a file, or a pattern for a URL.
	Key string `json:"key"`
	// MatchesLine is set for a rule that applies to a whole command line.
	MatchesLine bool `json:"matchesLine,omitzero"`
}

// Decide implements base.Evaluator.
func (e *evaluator) Decide(call model.Call) model.Answer {
	switch {
	case e.ApprovesAll:
		return model.Answer{
			Decision: model.DecisionAllow,
			Certain:  true,
			Reason:   "every tool is approved",
			Span:     e.ModeSpan,
		}
	case call.Tool == "Bash":
		answer := base.DecideScript(call.Argument, e.decideCommand)
		if answer.Decision == model.DecisionAsk && answer.Rule != "" {
			return answer
		}
		return e.applyRules("Bash", call.Argument, true, answer)
	case call.Tool == "WebFetch":
		return e.applyRules(call.Tool, call.Argument, false, newAsk("a URL"))
	case strings.HasPrefix(call.Tool, model.MCPPrefix):
		return newAsk("an MCP tool")
	case base.IsOutside(call.Argument):
		return newAsk("a path outside the workspace")
	case call.Tool == "Write" || call.Tool == "Edit":
		answer := model.Answer{
			Decision: model.DecisionAllow,
			Certain:  true,
			Reason:   "edits in the workspace need no approval",
		}
		if base.MatchPath(sensitiveFiles, call.Argument) {
			answer = newAsk("a sensitive file")
		}
		for _, each := range e.Rules { // the last match wins
			if each.Tool == "Edit" && base.MatchPath(each.Key, call.Argument) {
				answer = each.explain()
			}
		}
		return answer
	}
	return model.Answer{Decision: model.DecisionAllow, Certain: true, Reason: "this tool needs no approval"}
}

func newAsk(action string) model.Answer {
	return model.Answer{Decision: model.DecisionAsk, Reason: action + " needs approval"}
}

func (e *evaluator) decideCommand(command shell.SimpleCommand) model.Answer {
	fallback := newAsk("a command that is not read-only")
	if base.IsReadOnlyCommand(command, readOnlyCommands) {
		fallback = model.Answer{Decision: model.DecisionAllow, Certain: true, Reason: "the command is read-only"}
	}
	return e.applyRules("Bash", command.UnquotedText(), false, fallback)
}

// applyRules returns the answer of a matching rule, or fallback. A rule that asks wins.
func (e *evaluator) applyRules(tool, argument string, isLine bool, fallback model.Answer) model.Answer {
	answer := fallback
	for _, each := range e.Rules {
		switch {
		case each.Tool != tool || each.MatchesLine != isLine || !each.matches(argument):
		case each.Decision == model.DecisionAsk:
			return each.explain()
		case answer.Decision != model.DecisionAllow:
			answer = each.explain()
		}
	}
	return answer
}

func (r rule) explain() model.Answer {
	if r.Decision == model.DecisionAsk {
		return r.NewAnswer(display.Quote(r.Key) + " requires approval")
	}
	return r.NewAnswer(display.Quote(r.Key) + " approves it")
}

func isRegexp(key string) bool {
	return strings.HasPrefix(key, "/") && strings.HasSuffix(strings.TrimRight(key[1:], "dgimsuvy"), "/")
}

func (r rule) matches(argument string) bool {
	switch {
	case r.Tool == "WebFetch":
		return model.MatchGlob(base.ParseHost(r.Key), base.ParseHost(argument))
	case !isRegexp(r.Key):
		return base.HasWordPrefix(argument, r.Key)
	}
	expression, flags, _ := strings.CutLast(r.Key[1:], "/")
	if strings.Contains(flags, "i") {
		expression = "(?i)" + expression
	}
	matches, err := regexp.MatchString(expression, argument)
	if err != nil { // JavaScript has syntax that Go lacks, so assume the more permissive result
		return r.Decision == model.DecisionAllow
	}
	return matches
}
