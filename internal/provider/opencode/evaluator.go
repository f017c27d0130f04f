package opencode

import (
	"path"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/shell"
)

const (
	externalDirectory = "external_directory"
	// customTool is the tool of the call Tool(NAME), which runs a module in .opencode/tools.
	customTool = "Tool"
	// pathCommands lists the programs whose operands are checked against external_directory.
	pathCommands = "cd pushd rm cp mv mkdir touch chmod chown cat"
)

// builtInTools maps each tool to the permission that governs it.
var builtInTools = []struct{ name, permission string }{
	{"Bash", "bash"}, {"Read", "read"}, {"Edit", "edit"}, {"Write", "edit"}, {"Glob", "glob"}, {"Grep", "grep"},
	{"WebFetch", "webfetch"}, {"WebSearch", "websearch"}, {"Agent", "task"}, {"Skill", "skill"},
	{"TodoWrite", "todowrite"},
}

func getPermission(tool string) string {
	for _, each := range builtInTools {
		if each.name == tool {
			return each.permission
		}
	}
	return strings.Replace(strings.TrimPrefix(tool, model.MCPPrefix), "__", "_", 1)
}

// evaluator implements base.Evaluator.
type evaluator struct {
	// Rules is in order of increasing precedence.
	Rules []rule `json:"rules"`
	// Directory is where the session starts. Patterns are relative to the repository's root.
	Directory   string   `json:"directory,omitempty"`
	CustomTools []string `json:"customTools,omitempty"`
	// PromptDecision replaces ask in a run without a user.
	PromptDecision model.Decision `json:"promptDecision,omitempty"`
	// IsLaunchDenied is set for a subagent that the default agent may not start. A user still can.
	IsLaunchDenied bool `json:"isLaunchDenied,omitzero"`
}

// Decide implements base.Evaluator.
func (e *evaluator) Decide(call model.Call) model.Answer {
	answer := e.decideCall(call)
	if answer.Decision == model.DecisionAsk && e.PromptDecision != "" {
		answer.Decision = e.PromptDecision
		answer.Reason += ", and this run answers every prompt with " + string(e.PromptDecision)
	}
	if e.IsLaunchDenied && answer.Decision == model.DecisionAllow {
		answer.Certain = false
		answer.Reason += ", but the default agent may not start this agent"
	}
	return answer
}

func (e *evaluator) decideCall(call model.Call) model.Answer {
	permission := getPermission(call.Tool)
	if call.Tool == customTool {
		permission = call.Argument
	}
	if last, isRemoved := e.findRemoval(permission); isRemoved {
		answer := last.newAnswer()
		answer.Decision = model.DecisionAbsent
		return answer
	}
	if slices.Contains(e.CustomTools, permission) {
		return model.Answer{Decision: model.DecisionAllow, Certain: true, Reason: "a custom tool does not ask"}
	}
	switch call.Tool {
	case customTool:
		return model.Answer{Decision: model.DecisionAllow, Reason: "a custom tool's module may export it"}
	case "Bash":
		return base.DecideScript(call.Argument, e.decideCommand)
	case "Read", "Edit", "Write":
		filePath := e.resolvePath(call.Argument)
		return base.CombineInOrder(e.decideExternal(filePath), e.evaluate(permission, filePath))
	}
	return e.evaluate(permission, call.Argument)
}

func (e *evaluator) decideCommand(command shell.SimpleCommand) model.Answer {
	if len(command.Words) == 0 || shell.ContainsWord("export declare local readonly unset", command.Words[0].Value) {
		return model.Answer{Decision: model.DecisionAllow, Certain: true, Reason: "it runs no program"}
	}
	var answers []model.Answer
	if shell.ContainsWord(pathCommands, command.Words[0].Value) {
		for _, word := range command.Words[1:] {
			if !word.IsDynamic && !shell.IsOption(word.Value) {
				answers = append(answers, e.decideExternal(e.resolvePath(word.Value))...)
			}
		}
	}
	if shell.ContainsWord("cd pushd popd", command.Words[0].Value) {
		answer := model.Answer{Decision: model.DecisionAllow, Certain: true, Reason: "it only changes the directory"}
		return base.CombineAnswers(append(answers, answer)...)
	}
	// Rules match the source text, including its quotes and spacing. OpenCode's parser attaches a right operand's
	// redirections to the whole list or pipeline.
	text := command.RawText()
	if !command.IsRightOperand {
		text += command.Redirections
	}
	return base.CombineAnswers(append(answers, e.evaluate("bash", text))...)
}

func (e *evaluator) resolvePath(filePath string) string {
	if path.IsAbs(filePath) || strings.HasPrefix(filePath, "~") {
		return path.Clean(filePath)
	}
	return path.Join(e.Directory, filePath)
}

// decideExternal returns no answer for a path inside the project.
func (e *evaluator) decideExternal(filePath string) []model.Answer {
	if base.IsLocalPath(filePath) {
		return nil
	}
	return []model.Answer{e.evaluate(externalDirectory, path.Dir(filePath)+"/*")}
}

func (e *evaluator) evaluate(permission, argument string) model.Answer {
	for _, each := range slices.Backward(e.Rules) {
		if matchWildcard(each.Permission, permission) && matchWildcard(each.Pattern, argument) {
			return each.newAnswer()
		}
	}
	return model.Answer{Decision: model.DecisionAllow, Certain: true, Reason: "OpenCode allows it by default"}
}

// findRemoval returns the last rule for permission, and whether that rule removes the tool.
func (e *evaluator) findRemoval(permission string) (rule, bool) {
	for _, each := range slices.Backward(e.Rules) {
		if matchWildcard(each.Permission, permission) {
			return each, each.Pattern == "*" && each.Decision == model.DecisionDeny
		}
	}
	return rule{}, false
}

func (r rule) newAnswer() model.Answer {
	answer := model.Answer{Decision: r.Decision, Certain: true, Span: r.span}
	if r.IsBuiltIn {
		answer.Reason = "the built-in " + string(r.Decision) + " rule " + display.Quote(r.formatText()) + " matches"
		return answer
	}
	answer.Rule = r.formatText()
	answer.Reason = "the last matching rule is " + string(r.Decision) + " " + display.Quote(answer.Rule)
	return answer
}

// matchWildcard matches text against a pattern in which * is any text and ? is one character. A final " *" is optional.
func matchWildcard(pattern, text string) bool {
	if prefix, isOptional := strings.CutSuffix(pattern, " *"); isOptional && matchRunes(prefix, text) {
		return true
	}
	return matchRunes(pattern, text)
}

func matchRunes(pattern, text string) bool {
	if !strings.Contains(pattern, "?") {
		return model.MatchGlob(pattern, text)
	}
	// path.Match has the same wildcards, apart from its treatment of slashes, brackets and backslashes.
	escaper := strings.NewReplacer("/", "\x00", "[", "\x01", `\`, "\x02")
	matches, _ := path.Match(escaper.Replace(pattern), escaper.Replace(text))
	return matches
}
