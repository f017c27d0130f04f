package workflow

import (
	"slices"
	"strings"

	"agentgate/internal/workflow"
)

// promptInputs contain instructions to the agent, or name a file that does.
var promptInputs = []string{
	"prompt", "direct_prompt", "override_prompt", "prompt_file", "custom_instructions", "system_prompt",
	"append_system_prompt",
}

// ListPrompts returns the action's inputs that instruct the agent, the main prompt first.
func (j *Job) ListPrompts() []workflow.Word {
	var prompts []workflow.Word
	for _, name := range promptInputs {
		if value := j.GetInput(name); value.Text != "" {
			prompts = append(prompts, value)
		}
	}
	if arguments := j.GetInput("claude_args"); strings.Contains(arguments.Text, "system-prompt") {
		_, text, _ := strings.Cut(arguments.Text, "system-prompt")
		text, _, _ = strings.Cut(text, "--allowed")
		prompts = append(prompts, workflow.Word{Text: text, Span: arguments.Span})
	}
	return prompts
}

// FindInvokedSkill returns the name of the slash command with which the prompt starts, or "".
func (j *Job) FindInvokedSkill() string {
	for _, prompt := range slices.Concat(j.ListPrompts(), j.Arguments) {
		if words := strings.Fields(prompt.Text); len(words) > 0 && strings.HasPrefix(words[0], "/") {
			return words[0][1:]
		}
	}
	return ""
}

// SelectsProjectSettings returns false if --setting-sources omits the project's settings.
func (j *Job) SelectsProjectSettings() bool {
	return !slices.ContainsFunc(j.Options, func(option workflow.Option) bool {
		return option.Name == "--setting-sources" && !strings.Contains(option.Value, "project") &&
			!workflow.HasUnknownPart(option.Value)
	})
}
