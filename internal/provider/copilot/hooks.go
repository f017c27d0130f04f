package copilot

import (
	"regexp"
	"slices"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider/base"
	"agentgate/internal/source"
)

// runtimeTools pairs the name of each tool in a hook's input with its name in calls.
var runtimeTools = [...]struct{ runtimeName, name string }{
	{"bash", "Bash"}, {"powershell", "Bash"}, {"view", "Read"}, {"create", "Write"}, {"edit", "Edit"},
	{"apply_patch", "Edit"}, {"grep", "Grep"}, {"glob", "Glob"}, {"task", "Agent"}, {"skill", "Skill"},
	{"web_fetch", "WebFetch"}, {"web_search", "WebSearch"},
}

// guardEvents lists the events whose hooks decide a call. Those in upper camel case have Claude Code's semantics.
var guardEvents = []string{"preToolUse", "PreToolUse", "permissionRequest", "PermissionRequest"}

func (l *loader) addHooksFile(session *base.Subject, file *base.File, pluginRoot string) {
	if version := file.GetRoot().Get("version"); version != nil && version.Text != "1" {
		file.Problem = model.NewProblem(version.Span, "`version` must be 1")
	}
	if strings.Contains(file.Text, `"hooks"`) { // otherwise it is probably the data of a hook
		l.ReportIgnoredFile(session.Subject, file)
	}
	l.addHooks(session, file.GetRoot().Get("hooks"), pluginRoot)
}

// listHooks returns one program for each command of each hook, since a hook can have one for each shell.
func listHooks(events *source.Value) []compare.Program {
	var hooks []compare.Program
	for _, key := range []string{"bash", "powershell", "command", "exec", "url", "prompt"} {
		keyNames := map[string]string{
			"bash": "", "powershell": "", "command": "", "exec": "", "url": "", "prompt": "", "comment": "",
		}
		keyNames[key] = "command"
		if key == "url" || key == "prompt" {
			keyNames[key] = key
		}
		for _, hook := range base.ListHooks(events, keyNames, guardEvents...) {
			if hook.Config.Get(keyNames[key]) != nil {
				hooks = append(hooks, hook)
			}
		}
	}
	return hooks
}

func (l *loader) addHooks(subject *base.Subject, events *source.Value, pluginRoot string) {
	if l.mergeSetting("disableAllHooks").IsBool(true) {
		return
	}
	l.ReportMisspelledEvents(subject.Subject, events, guardEvents...)
	for _, hook := range listHooks(events) {
		l.FollowCode(&hook, ".", pluginRoot)
		if hook.CanBlock {
			tools := listMatchedTools(hook)
			callHook := base.NewCallHook(hook, tools, model.DecisionAsk, model.DecisionDeny)
			subject.CallHooks = append(subject.CallHooks, callHook)
			hook.IsGuard = hook.IsGuard && len(tools) > 0
			l.checkGuard(subject.Subject, hook, callHook)
		}
		subject.Programs = append(subject.Programs, hook)
	}
}

// listMatchedTools returns the patterns of the tools for which a hook of a guard event can run.
func listMatchedTools(hook compare.Program) []string {
	acceptsClaudeNames := strings.HasPrefix(hook.Name, "P")
	if hook.Matcher == "" || hook.Matcher == ".*" || hook.Matcher == "*" && acceptsClaudeNames {
		return []string{"*"}
	}
	matcher, err := regexp.Compile("^(?:" + hook.Matcher + ")$")
	if err != nil && hook.Matcher == "*" {
		return nil
	}
	if err != nil {
		return []string{"*"} // JavaScript has syntax that Go lacks
	}
	var tools []string
	for _, tool := range runtimeTools {
		if matcher.MatchString(tool.runtimeName) || acceptsClaudeNames && matcher.MatchString(tool.name) {
			tools = append(tools, tool.name)
		}
	}
	// An MCP tool's runtime name is SERVER-TOOL, and other tools have lower-case names.
	isClaudeName := func(name string) bool { return name != strings.ToLower(name) }
	mayMatchOthers := strings.ContainsAny(hook.Matcher, "-.") ||
		len(tools) == 0 && (acceptsClaudeNames || !isClaudeName(hook.Matcher))
	if mayMatchOthers {
		tools = append(tools, model.MCPPrefix+"*")
	}
	return slices.Compact(tools)
}

func (l *loader) checkGuard(subject model.Subject, hook compare.Program, callHook base.CallHook) {
	condition := hook.Config.Field("if")
	switch {
	case len(callHook.Tools) == 0:
		l.Report("dead-hook", subject, hook.Span, "The matcher %s matches no tool, so this hook never runs. Under %s "+
			"it is a regular expression for names such as `bash`, `view`, `create` and `edit`.",
			display.Quote(hook.Matcher), display.Quote(hook.Name))
	case condition.Value != nil && callHook.Overrides != nil && containsText(hook, "allow"):
		l.Report("ignored-by-provider", subject, condition.Span, "GitHub Copilot runs this hook and ignores `if`, so "+
			"its approval applies to every call of the tool. Check the call in the hook itself.")
	case containsText(hook, "file_path") && !containsText(hook, ".path") && !containsText(hook, `"path"`) &&
		!containsText(hook, "'path'") && !slices.Contains(callHook.Tools, "Bash") && callHook.Tools[0] != "*" &&
		(containsText(hook, "exit 2") || containsText(hook, "exit(2)") || containsText(hook, "deny")):
		l.Report("ignored-by-provider", subject, hook.Span, "GitHub Copilot runs this hook with `path` in place of "+
			"`file_path`, so it never blocks there. Read both keys.")
	}
}

// containsText reports whether the hook's command line or code contains text.
func containsText(hook compare.Program, text string) bool {
	return strings.Contains(hook.Line(), text) || slices.ContainsFunc(hook.Code.Files, func(file program.File) bool {
		return file.Source != nil && strings.Contains(file.Source.Text, text)
	})
}
