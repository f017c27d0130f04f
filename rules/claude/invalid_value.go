package claude

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/source"
	"agentgate/rules"
)

var invalidValue = &rules.Rule{
	ID:         "invalid-value",
	Group:      rules.GroupLoading,
	Severities: []model.Severity{rules.Warning, rules.Notice},
	Summary:    "A field has a value that Claude Code does not accept.",
	Explanation: "Claude Code silently ignores a wrong `permissionMode`, `memory`, `effort`, `isolation`, " +
		"`background` or `maxTurns`, and a malformed hook. A wrong `model` fails only when the agent runs. " +
		"A wrong `color` is a notice. In a skill, `agent` is ignored without `context: fork`.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
tools: Read
isolation: docker
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read
isolation: worktree
---
Review the change.`,
	Checks: []rules.Check{
		agentCheck(checkAgentValues), skillCheck(checkSkillValues), programsCheck(checkHookShapes),
	},
}

func checkAgentValues(in *agentInput) {
	in.checkChoice("memory", catalog.MemoryScopes, rules.Warning)
	in.checkChoice("isolation", catalog.Isolations, rules.Warning)
	in.checkChoice("color", catalog.Colors, rules.Notice)
	if !in.isInPlugin() {
		in.checkChoice("permissionMode", catalog.PermissionModes, rules.Warning)
	}
	effort := in.getNonNullField("effort")
	if !effort.Is(source.Number) && !slices.Contains(catalog.Efforts, strings.ToLower(effort.Str())) {
		in.checkChoice("effort", catalog.Efforts, rules.Warning)
	}
	if value := in.getNonNullField("background"); value != nil && value.Text != "true" && value.Text != "false" {
		in.Report(value.Span, "background",
			"`background` takes only `true` or `false`, so %s is ignored.",
			describeValue(value))
	}
	if value := in.getNonNullField("maxTurns"); value != nil {
		if turns, err := strconv.Atoi(value.Text); err != nil || turns < 1 {
			in.Report(value.Span, "maxTurns",
				"`maxTurns` must be a whole number above 0, so %s is ignored and sets no limit.",
				describeValue(value))
		}
	}
	in.checkModel()
}

func checkSkillValues(in *skillInput) {
	if agent := in.getNonNullField("agent"); agent != nil && !in.Skill.Fork {
		in.Report(in.Fields.Field("agent").Span, "agent",
			"Without `context: fork`, Claude Code ignores `agent` and runs this skill in the current conversation, "+
				"with all its tools. Add `context: fork`.")
	}
	const key = "disable-model-invocation"
	value := in.getNonNullField(key)
	if value != nil && in.Skill.ModelInvocable && !slices.Contains(falseSpellings, strings.ToLower(value.Text)) {
		in.Report(value.Span, key,
			"Claude Code ignores `%s` set to %s, so the model can still invoke this skill. Write `true`.",
			key, describeValue(value))
	}
}

var falseSpellings = []string{"false", "no", "off", "0"}

func checkHookShapes(in *programsInput) {
	for _, problem := range in.Programs.HookProblems {
		if problem.Code == "" { // those with a code concern an event, which dead-hook covers
			in.Report(problem.Span, problem.Cause, "Claude Code ignores this: %s.", problem.Cause)
		}
	}
}

func describeValue(value *source.Value) string {
	if value.Is(source.List) || value.Is(source.Map) {
		return value.Kind.String()
	}
	return display.Quote(value.Text)
}

func (in *agentInput) checkChoice(key string, valid []string, severity model.Severity) {
	value := in.getNonNullField(key)
	if value == nil || slices.Contains(valid, value.Str()) {
		return
	}
	advice := "Use one of " + strings.Join(valid, ", ") + "."
	if nearest, ok := display.FindNearest(value.Text, valid); ok || len(valid) == 1 {
		advice = "Write `" + cmp.Or(nearest, valid[0]) + "`."
	}
	in.ReportAs(severity, value.Span, key+value.Text,
		"Claude Code ignores `%s` set to %s. %s",
		key, describeValue(value), advice)
}

func (in *agentInput) checkModel() {
	value := in.getNonNullField("model")
	modelName := strings.ToLower(in.File.Model)
	inherits := value == nil || value.Is(source.String) && (modelName == "" || modelName == "inherit")
	available := in.run.Policy.AvailableModels
	isAvailable := slices.ContainsFunc(available, func(name string) bool {
		return strings.Contains(modelName, strings.ToLower(name))
	})
	switch {
	case inherits || isAvailable:
	case !catalog.IsModel(modelName):
		in.Report(value.Span, "model"+modelName,
			"%s is not a Claude model. Use one of %s, or a full model id.",
			describeValue(value), strings.Join(catalog.Models[:5], ", "))
	case len(available) > 0 && modelName != "default":
		in.Report(value.Span, "model"+modelName,
			"%s is not among the organisation's available models, so the agent runs on another. Use one of %s.",
			describeValue(value), display.QuoteAll(available, 6))
	}
}
