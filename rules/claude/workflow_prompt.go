package claude

import (
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/prose"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/provider/claude/toolset"
	ci "agentgate/internal/workflow"
	"agentgate/rules"
)

// commandPattern matches a code span that runs a common program. Its group is the program with its subcommands.
var commandPattern = lazy.Regexp("`((?:gh|git|npm|npx|pnpm|yarn|bun|make|go|cargo|uv|pytest|curl)" +
	"(?: [a-z][a-z-]*){0,2})(?: [^`\n]*)?`")

// checkPromptCommands reports each command that a workflow's prompt tells the agent to run and that no rule allows.
func checkPromptCommands(in *jobInput) {
	caller := in.newCallerWithoutClassifier()
	if caller == nil {
		return
	}
	access := caller.Access()
	var checked []string
	for _, prompt := range slices.Concat(in.Job.ListPrompts(), in.Job.Arguments) {
		text := prose.NewText(prompt.Text)
		for _, match := range commandPattern().FindAllStringSubmatchIndex(prompt.Text, rules.MaxFindingsPerFile) {
			command := prompt.Text[match[2]:match[3]]
			start, end, isProse := text.FindSentence(match[0])
			if !isProse || slices.Contains(checked, command) ||
				!usePrefixPattern().MatchString(prompt.Text[start:match[2]]) ||
				nonInstructionPattern().MatchString(prompt.Text[start:end]) {
				continue
			}
			checked = append(checked, command)
			isAllowed := func(line string) bool {
				return access.Can(model.Call{Tool: "Bash", Argument: line}).Decision == model.DecisionAllow
			}
			if isAllowed(command) || isAllowed(prompt.Text[match[2]:match[1]-1]) || hasRuleFor(caller, command) {
				continue
			}
			in.Report(
				prompt.Slice(command).Span,
				command,
				"The prompt says to run %s, which no rule allows and nobody can approve, so the job can succeed without "+
					"running it. Add %s to `--allowedTools`, or reword the prompt.",
				display.Quote(command),
				display.Quote("Bash("+command+":*)"),
			)
		}
	}
}

// newCallerWithoutClassifier returns the job's caller as its rules alone define it. It returns nil if the rules are not
// fully known, or if the job chooses auto mode, in which it needs none.
func (in *jobInput) newCallerWithoutClassifier() *toolset.Caller {
	isUnreadable := func(option ci.Option) bool { return option.Effect == model.EffectUnreadable }
	choosesAuto := func(file *settings.File) bool { return file.Root.Get("permissions").Get("defaultMode").Str() == "auto" }
	if slices.ContainsFunc(in.Job.Options, isUnreadable) || slices.ContainsFunc(in.Job.Settings, choosesAuto) ||
		in.Job.FindInvokedSkill() != "" || len(in.SplitRules) > 0 {
		return nil
	}
	if in.Caller.Mode().Name != "auto" {
		return in.Caller
	}
	caller, _ := in.Caller.WithMode("default") // a valid mode
	return caller
}

// hasRuleFor reports whether an allow rule covers some arguments of command, which a prompt often omits.
func hasRuleFor(caller *toolset.Caller, command string) bool {
	return slices.ContainsFunc(caller.Agent.Scope.Settings, func(file *settings.File) bool {
		return slices.ContainsFunc(file.Allow, func(rule settings.Rule) bool {
			return rule.Tool == "Bash" && strings.HasPrefix(rule.Specifier, command)
		})
	})
}
