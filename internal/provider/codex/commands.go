package codex

import (
	"path"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/secret"
	"agentgate/internal/shell"
)

func (e *evaluator) decideCommand(call model.Call) model.Answer {
	var strictest *prefixRule
	isFullyMatched, isDangerous := true, false
	for _, words := range splitScript(call.Argument) {
		rule := e.findRule(words)
		if rule == nil {
			isFullyMatched = false
			isDangerous = isDangerous || forcesRemoval(words)
		} else if strictest == nil || rule.isStricterThan(strictest) {
			strictest = rule
		}
	}
	isEscalated := call.Tool == escalatedShell
	switch {
	case isEscalated && e.RejectsEscalation && (strictest == nil || strictest.Decision != model.DecisionDeny):
		return e.requestApproval(true, model.Span{}, "it asks to leave the sandbox")
	case strictest != nil && strictest.Decision != model.DecisionAllow:
		return e.applyRule(strictest)
	case isDangerous:
		return e.requestApproval(e.NeverAsks, model.Span{}, "it removes files by force")
	case isFullyMatched && len(e.DeniedPaths) == 0:
		return e.applyRule(strictest)
	// Where paths are denied, an allowed command stays in the sandbox, even if it asks to leave.
	case isEscalated && e.Sandbox != fullAccess && !isFullyMatched:
		return e.requestApproval(false, model.Span{}, "it asks to leave the sandbox")
	}
	answer := e.runInSandbox()
	if e.MayAskAfterFailure && answer.Sandbox != model.SandboxNone {
		answer.Certain = false
		answer.Reason += ", and may ask if the sandbox blocks it"
	}
	return answer
}

func (e *evaluator) applyRule(rule *prefixRule) model.Answer {
	text := rule.formatPattern()
	subject := "the rule " + display.Quote(secret.Mask(text))
	answer := newAnswer(model.DecisionAllow, rule.span, subject+" runs it outside the sandbox")
	switch rule.Decision {
	case model.DecisionDeny:
		answer = newAnswer(model.DecisionDeny, rule.span, subject+" forbids it")
	case model.DecisionAsk:
		answer = e.requestApproval(e.RejectsPromptRule, rule.span, subject+" requires approval")
	}
	answer.Rule = text
	return answer
}

// findRule returns the strictest rule that matches a command, or nil. An absolute path that no rule names is matched
// by its base name.
func (e *evaluator) findRule(words []string) *prefixRule {
	var strictest *prefixRule
	for i := range e.Rules {
		if rule := &e.Rules[i]; rule.matches(words) && (strictest == nil || rule.isStricterThan(strictest)) {
			strictest = rule
		}
	}
	if strictest == nil && path.IsAbs(words[0]) && path.Base(words[0]) != "/" {
		return e.findRule(append([]string{path.Base(words[0])}, words[1:]...))
	}
	return strictest
}

// splitScript returns the commands that rules are matched against. Codex splits only a script of literal words and
// the operators &&, ||, ; and |. It matches any other as one call of the shell.
func splitScript(text string) [][]string {
	whole := [][]string{{"bash", "-lc", text}}
	script, err := shell.ParseScript(text)
	if err != nil || script.Features&^(shell.StatementTerminator|shell.LineContinuation) != 0 || script.HasRedirection {
		return whole
	}
	var commands [][]string
	for _, command := range script.Commands {
		isComputed := func(word shell.Word) bool { return word.IsDynamic || word.HasGlob }
		if len(command.Assignments) > 0 || len(command.Words) == 0 || slices.ContainsFunc(command.Words, isComputed) {
			return whole
		}
		isQuoted := strings.TrimSpace(command.Words[0].Raw) != command.Program()
		if isQuoted || shell.ContainsWord("[ export declare typeset local readonly unset", command.Program()) {
			return whole
		}
		commands = append(commands, command.ListValues())
	}
	if commands == nil {
		return whole
	}
	return commands
}

// forcesRemoval reports whether a command, or its inline script, runs rm with a force option.
func forcesRemoval(words []string) bool {
	return slices.ContainsFunc(shell.ListNestedCommands(words), func(command []string) bool {
		for len(command) > 0 && (command[0] == "sudo" || command[0] == "env" || strings.Contains(command[0], "=")) {
			command = command[1:]
		}
		return len(command) > 0 && path.Base(command[0]) == "rm" && slices.ContainsFunc(command[1:], isForceOption)
	})
}

func isForceOption(word string) bool {
	return word == "--force" || shell.IsOption(word) && !strings.HasPrefix(word, "--") && strings.Contains(word, "f")
}
