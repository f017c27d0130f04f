// Package workflow finds the GitHub Actions steps that run a coding agent, reads what their jobs provide to the agent,
// and compares two versions of a job. Each provider supplies an Adapter that recognizes its action and its executable.
package workflow

import (
	"slices"

	"agentgate/internal/model"
)

// Directory is the directory in which GitHub looks for workflows.
const Directory = ".github/workflows"

// Job is one step that runs an agent, with what it inherits from its job and its workflow.
type Job struct {
	// Name is FILE:JOB. The second such step of one job is FILE:JOB#2.
	Name string
	// Span is the step's `uses` or `run` value, or the agent's command line in a script that the step runs.
	Span model.Span
	// Step is the parsed step, from which its job, its workflow and the other steps are reachable.
	Step *Step
	// Definitions contains every job of the workflow and of the local workflows that it calls, in source order.
	Definitions []*Definition

	// Action is the `uses` value, and Inputs the `with` entries in source order. Both are empty for a command line.
	Action string
	Inputs []Input
	// Arguments contains the words after the agent's executable in a command line.
	Arguments []Word
	// Env must not be modified, because jobs share it.
	Env      map[string]Word
	Triggers []Trigger
	Gate     Gate
	// Directory is where the agent starts. It is relative to the repository's root, unless it is absolute or unknown.
	Directory string
	// workingDirectory is Directory relative to workspace, which is the runner's state when the agent starts.
	workingDirectory string
	workspace        workspace

	// The provider completes the remaining fields from its action's inputs and its flags.

	Options []Option
	Token   []Permission
	// ChecksActor is set if the step itself rejects bots and users without write access.
	ChecksActor bool
	// AllowedUsers and AllowedBots contain the exceptions to that check. "*" matches every account.
	AllowedUsers []Word
	AllowedBots  []Word
	// SkipsForks is set if the step does nothing for a pull request from a fork.
	SkipsForks bool
	// ScrubsEnvironment is set if the agent removes the secrets from the environment of its commands.
	ScrubsEnvironment bool
}

// Input is one input of an action.
type Input struct {
	Name  string // in lower case, because GitHub ignores the case
	Value Word
}

// Option is an input, a flag or a variable that is compared by its name and value.
type Option struct {
	Name  string
	Value string
	Span  model.Span
	// Effect is the worst effect of setting the option.
	Effect model.Effect
	// Restricts is set for an option that limits the agent, so that its removal is a grant.
	Restricts bool
	// Summary, if set, replaces the default description of the grant.
	Summary string
	// IsUnknown is set for an option that may grant or restrict, so that its removal is a grant too.
	IsUnknown bool
}

// Unreadable is a workflow, or a file that it uses, that appears to run the agent and cannot be analyzed.
type Unreadable struct {
	Source *model.File
	Cause  string
}

// GetInput returns the value of the input name, or the zero Word.
func (j *Job) GetInput(name string) Word {
	for _, input := range slices.Backward(j.Inputs) {
		if input.Name == name {
			return input.Value
		}
	}
	return Word{}
}

// AddOption adds an option whose addition or change is a grant with the given effect.
func (j *Job) AddOption(name string, value Word, effect model.Effect) {
	j.Options = append(j.Options, Option{Name: name, Value: value.Text, Span: value.Span, Effect: effect})
}

// AddUnknownOption adds an option whose addition, change or removal is a grant.
func (j *Job) AddUnknownOption(name string, value Word, effect model.Effect) {
	j.AddOption(name, value, effect)
	j.Options[len(j.Options)-1].IsUnknown = true
}

// AddRestriction adds an option whose removal or change is a grant.
func (j *Job) AddRestriction(name string, value Word) {
	j.Options = append(j.Options, Option{Name: name, Value: value.Text, Span: value.Span, Restricts: true})
}

// AddAllowlist adds an input that limits the agent to the elements of list, which commas or newlines separate.
func (j *Job) AddAllowlist(name string, list Word) {
	j.AddRestriction(name, Word{Span: list.Span})
	for _, item := range list.Split(",\n") {
		j.AddOption(name, item, model.EffectOrdinary)
	}
}

// IsOpenToAnyone reports whether the step's own actor check, if it has one, accepts every user.
func (j *Job) IsOpenToAnyone() bool {
	matchesAnyone := func(user Word) bool { return user.Text == "*" || HasUnknownPart(user.Text) }
	return !j.ChecksActor || slices.ContainsFunc(j.AllowedUsers, matchesAnyone)
}
