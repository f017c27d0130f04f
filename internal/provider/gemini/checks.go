package gemini

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/shell"
	"agentgate/internal/source"
)

// maxTimeoutInSeconds is the largest hook timeout that is taken for a number of seconds.
const maxTimeoutInSeconds = 120

var foreignEvents = map[string]string{
	"PreToolUse": beforeTool, "PostToolUse": "AfterTool", "UserPromptSubmit": "BeforeAgent", "Stop": "AfterAgent",
}

// getTokenExpression matches a string, a comment or a trailing comma.
var getTokenExpression = lazy.Regexp(`"(?:[^"\\]|\\.)*"|//.*|/\*(?s:.*?)\*/|,\s*[}\]]`)

func findTrailingComma(file *base.File) *model.Problem {
	for _, match := range getTokenExpression().FindAllStringIndex(file.Text, -1) {
		if file.Text[match[0]] == ',' {
			return model.NewProblem(file.Span(match[0], match[0]+1), "it has a trailing comma")
		}
	}
	return nil
}

// checkSettings reports the restrictions and hooks that have no effect.
func checkSettings(loader *base.Loader, subject model.Subject, settings *source.Value) {
	tools := settings.Get("tools")
	reportKey := func(field source.Field, replacement string) {
		if field.Value != nil {
			loader.Warn("ignored-restriction", subject, field.Span,
				"Gemini CLI ignores %s, so it restricts nothing. Write %s.", display.Quote(field.Key), replacement)
		}
	}
	reportKey(settings.Field("excludeTools"), "`tools.exclude`")
	reportKey(settings.Field("coreTools"), "`tools.core`, which also approves what it lists")
	reportKey(tools.Field("excluded"), "`exclude`")
	if field := tools.Field("exclude"); field.Value.Is(source.String) {
		reportKey(field, "a list")
	}
	for _, entry := range tools.Get("exclude").Elements() {
		if _, argument := splitEntry(entry.Text); argument != "" {
			loader.Report("dead-rule", subject, entry.Span,
				"%s blocks nothing, because `tools.exclude` takes only whole tools. Use a deny rule in a policy file.",
				display.Quote(entry.Text))
		}
	}
	for _, entry := range slices.Concat(tools.Get("allowed").Elements(), tools.Get("core").Elements()) {
		nativeName, argument := splitEntry(entry.Text)
		switch tool := convertToolName(nativeName, nil); {
		case tool == "Bash" && strings.HasSuffix(argument, "*"):
			loader.Report("dead-rule", subject, entry.Span,
				"%s takes the `*` literally. Write only the first words of the command.", display.Quote(entry.Text))
		case isWriteTool(tool) && argument != "":
			loader.Warn("ignored-restriction", subject, entry.Span,
				"%s allows every path. Use `argsPattern` in a policy file.", display.Quote(entry.Text))
		}
	}
	checkHooks(loader, subject, settings.Get("hooks"))
}

func checkHooks(loader *base.Loader, subject model.Subject, events *source.Value) {
	for _, event := range events.Entries() {
		if replacement := foreignEvents[event.Key]; replacement != "" {
			loader.Report("dead-hook", subject, event.Span,
				"Gemini CLI has no event %s. Write %s.", display.Quote(event.Key), display.Quote(replacement))
		}
	}
	for _, hook := range base.ListHooks(events, nil) {
		isForeignMatcher := !slices.ContainsFunc(strings.Split(hook.Matcher, "|"), func(name string) bool {
			return !shell.ContainsWord(foreignTools, name)
		})
		if hook.Name == beforeTool && hook.Matcher != "" && isForeignMatcher {
			loader.Report("dead-hook", subject, hook.Span,
				"The matcher %s matches no tool of Gemini CLI. Write a name such as `run_shell_command`.",
				display.Quote(hook.Matcher))
		}
		if timeout := hook.Config.Get("timeout"); timeout != nil {
			if value, err := strconv.Atoi(timeout.Text); err == nil && value > 0 && value <= maxTimeoutInSeconds {
				loader.Report("dead-hook", subject, timeout.Span,
					"`timeout` is in milliseconds, and a hook that times out blocks nothing. Write %d000.", value)
			}
		}
	}
}

func checkPolicyRule(loader *base.Loader, subject model.Subject, config *source.Value) {
	if expression := config.Get("commandRegex"); strings.HasPrefix(expression.Str(), "^") &&
		!strings.Contains(expression.Text, "|") {
		loader.Report("dead-rule", subject, expression.Span,
			"A `commandRegex` that starts with `^` never matches. Remove the `^`: the expression is anchored already.")
	}
}

// checkPolicyDirectory reports the files in .gemini/policies if no setting names a policy.
func checkPolicyDirectory(loader *base.Loader, subject model.Subject, settings *source.Value) {
	if settings.Get("policyPaths") != nil || settings.Get("adminPolicyPaths") != nil {
		return
	}
	for _, file := range loader.ReadDirectory(path.Join(subject.Scope, configDirectory, "policies"), "*.toml", base.TOML) {
		if len(file.Root.Get("rule").Elements()) > 0 {
			loader.Warn("ignored-restriction", subject, file.LineAt(0),
				"Gemini CLI ignores this file, unless `policyPaths` in its settings or the flag `--policy` names it.")
		}
	}
}
