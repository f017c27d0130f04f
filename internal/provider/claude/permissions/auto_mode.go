package permissions

import (
	"cmp"
	"path"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/shell"
)

// broadPrefixes are the commands, separated by commas, for which auto mode ignores an allow rule with any arguments.
const broadPrefixes = ",,bash,bun run,bunx,deno,env,eval,exec,fish,lua,node,npm run,npx,perl,php,pnpm run,python," +
	"python2,python3,ruby,sh,ssh,sudo,tsx,xargs,yarn run,zsh,"

// isIgnoredInAutoMode reports whether the allow rule r is so broad that auto mode reviews its calls anyway.
func (r *rule) isIgnoredInAutoMode() bool {
	if r.Tool == "Agent" || r.Tool == "Monitor" {
		return true
	}
	if getArgumentKind(r.Tool) != commandKind {
		return false
	}
	if r.group == wholeTool {
		return true
	}
	parts, _ := r.getWidestPattern().(wildcard)
	return len(parts) == 2 && parts[1] == "" && strings.Contains(broadPrefixes, ","+strings.TrimSpace(parts[0])+",")
}

// acceptsEdits reports whether the mode allows changes in the working directories.
func (e *Engine) acceptsEdits() bool { return e.mode == "acceptEdits" || e.mode == "auto" }

// isAlwaysInAutoMode is true for a workflow, and false for a session, whose user can select Manual mode.
func (e *Engine) isAlwaysInAutoMode() bool { return e.mode == "auto" && e.modeByFlag }

// applyAutoMode leaves to the classifier each call that neither a narrow rule nor a built-in check decides.
func (e *Engine) applyAutoMode(call model.Call, v verdict) verdict {
	reason := "no rule covers it, so auto mode decides"
	switch {
	case v.decision == model.DecisionAllow && v.rule != nil && v.rule.isIgnoredInAutoMode():
		reason = "the allow rule " + v.rule.quote() + " is too broad to apply, so auto mode decides"
	case v.decision == model.DecisionAllow && v.rule == nil && call.Tool == "Agent":
	case v.decision != model.DecisionAsk || v.rule != nil:
		return v
	case getGoverningTool(call.Tool) == "Read":
		reason = "auto mode may read outside the working directories"
	}
	decided := e.newModeVerdict(model.DecisionAllow, reason).requireForCertainty(false)
	decided.byClassifier = true
	decided.span = cmp.Or(v.span, decided.span)
	return decided
}

// newAnswer converts v. If auto mode allows call where no rule does, it adds the decision of Manual mode and a rule
// that would stop the call.
func (e *Engine) newAnswer(call model.Call, v verdict) Answer {
	answer := v.toAnswer()
	if e.mode != "auto" || v.decision != model.DecisionAllow {
		return answer
	}
	manual := *e
	manual.mode = "default"
	manualAnswer := manual.decideByRules(call).toAnswer()
	if v.byClassifier {
		answer.Rule = manualAnswer.Rule // the broad rule, if there is one
	}
	if v.byClassifier || manualAnswer.Decision != model.DecisionAllow {
		answer.ManualDecision = manualAnswer.Decision
		answer.StoppingRule = manual.findStoppingRule(call)
	}
	return answer
}

// findStoppingRule returns a narrow rule that stops call when it is added to `ask` or `deny`.
func (e *Engine) findStoppingRule(call model.Call) string {
	tool := getGoverningTool(call.Tool)
	specifier := call.Argument
	switch getArgumentKind(call.Tool) {
	case commandKind:
		specifier = e.findCommandPrefix(call.Argument) + ":*"
	case hostKind:
		specifier = "domain:" + parseHost(call.Argument)
	case pathKind:
		if path.IsAbs(specifier) {
			specifier = "/" + specifier
		}
	}
	rule := settings.ParseRule(tool+"("+specifier+")", model.Span{})
	if call.Argument != "" {
		if v := e.With(Config{Ask: []settings.Rule{rule}}).
			decideByRules(call); v.rule != nil &&
			v.rule.Text == rule.Text {
			return rule.Text
		}
	}
	return call.Tool
}

// findCommandPrefix returns the program and subcommand of the first command of line that is not read-only.
func (e *Engine) findCommandPrefix(line string) string {
	for _, c := range parseScript(line).commands {
		inner := c.stripSafeVariables().stripWrappers()
		if !inner.hasProgram() || len(c.Writes) == 0 && e.decideBuiltIn(c).isCertainlyAllowed() {
			continue
		}
		prefix := inner.Words[0].Value
		if len(inner.Words) > 1 && isSubcommand(inner.Words[1].Value) && !isEdit(inner) {
			prefix += " " + inner.Words[1].Value
		}
		return prefix
	}
	return line
}

func isSubcommand(word string) bool {
	return word != "" && !shell.IsOption(word) && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz-") == ""
}

// findRestoredGrants returns the broad allow rules that take effect because a workflow leaves auto mode.
func findRestoredGrants(before, after *Engine) []Grant {
	if !before.isAlwaysInAutoMode() || after.mode == "auto" {
		return nil
	}
	c := comparison{before: New(Config{Release: after.release}), after: after.stripMode(before)}
	var grants []Grant
	for _, r := range after.listUnsharedRules(before, model.DecisionAllow) {
		if !r.isIgnoredInAutoMode() || !before.allowsAllOf(r) {
			continue
		}
		if grant, ok := c.compareAllowRule(r); ok {
			grants = append(grants, grant)
		}
	}
	return grants
}
