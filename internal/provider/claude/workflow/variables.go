package workflow

import (
	"slices"
	"strings"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/source"
	"agentgate/internal/workflow"
)

const (
	baseURLVariable = "ANTHROPIC_BASE_URL"
	// toolVariables match the names that Claude Code, the action, or a runtime under them reads.
	toolVariables = "ACTIONS_* ANTHROPIC_* BASH_* BUN_* CLAUDE_CODE_* CLAUDE_CONFIG_* DISABLE_* ENABLE_* HOME INPUT_* " +
		"IS_SANDBOX MCP_* NPM_CONFIG_* OTEL_* XDG_*"
	// dataVariables match the names of values that describe the run.
	dataVariables = "*_ACTOR *_AUTHOR *_BODY *_BRANCH *_EMAIL *_ID *_LEVEL *_MODEL *_NAME *_NUMBER *_REF *_REGION *_REPO " +
		"*_REPOSITORY *_SHA *_TITLE *_VERSION CI DEBUG NODE_ENV REPO TERM"
)

// pinnedPackage matches an installation or invocation of one release of Claude Code.
var pinnedPackage = lazy.Regexp(`@anthropic-ai/claude-code@(\d+\.\d+\.\d+)`)

// addVariable reads one variable of the step's environment. A variable that may configure Claude Code is compared as
// an entry of `env` in its settings, where an unknown one is a grant when it is added, changed or removed.
func (b *builder) addVariable(name string, value workflow.Word) {
	switch {
	case name == "ANTHROPIC_API_KEY" || name == "CLAUDE_CODE_OAUTH_TOKEN" || workflow.IsJobToken(value.Text):
	case value.ReferencesSecret():
		b.AddOption("env "+name, value, model.EffectNamesSecrets)
	case matchesAny(toolVariables, name) || catalog.ClassifyVariable(name).Risk() == model.RiskHigh ||
		!b.isWorkflowData(name):
		b.setValue(value.Span, source.String, value.Text, "env", name)
	}
	if name == "CLAUDE_CONFIG_DIR" {
		b.addUserSettings(value)
	}
}

// isWorkflowData reports whether the variable name is the workflow's own: it describes the run, the step's script or
// prompt refers to it, or the step only inherits it, like every other step of its job.
func (b *builder) isWorkflowData(name string) bool {
	if matchesAny(dataVariables, name) || b.Step == nil || b.Step.Value.Get("env").Get(name) == nil {
		return true
	}
	refersToName := func(value *source.Value) bool { return strings.Contains(value.Str(), name) }
	with := b.Step.Value.Get("with")
	return slices.ContainsFunc([]*source.Value{b.Step.Value.Get("run"), with.Get("prompt"), with.Get("direct_prompt")},
		refersToName)
}

func matchesAny(patterns, name string) bool {
	matches := func(pattern string) bool { return model.MatchGlob(pattern, strings.ToUpper(name)) }
	return slices.ContainsFunc(strings.Fields(patterns), matches)
}

// addUserSettings reads the settings in a configuration directory that is part of the repository.
func (b *builder) addUserSettings(directory workflow.Word) {
	settingsPath := workflow.Word{Text: directory.Text + "/settings.json", Span: directory.Span}
	if b.readJSON(settingsPath) != nil {
		b.addSettings(settingsPath)
	}
}

// commandStartsInAutoMode reports whether `claude` in a script starts in auto mode if nothing sets a mode.
func (b *builder) commandStartsInAutoMode() bool {
	release := b.release
	if b.Step != nil {
		for _, step := range append(slices.Clip(b.Step.ListEarlier()), b.Step) {
			if match := pinnedPackage().FindStringSubmatch(step.Value.Get("run").Str()); match != nil {
				if pinned, err := catalog.Lookup(match[1]); err == nil {
					release = pinned
				}
			}
		}
	}
	return release.PrintsInAutoMode && !isNonEmpty(b.Env[baseURLVariable])
}
