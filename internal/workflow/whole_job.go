package workflow

import (
	"path"
	"slices"
	"strings"

	"agentgate/internal/source"
)

const (
	// AgenticLockSuffix ends the name of a compiled agentic workflow.
	AgenticLockSuffix = ".lock.yml"
	// AgenticJobID is the job of that file that runs the agent.
	AgenticJobID = "agent"
)

// NewWholeJob returns the entry id of a workflow's `jobs`, for an agent that no recognized step starts. Its Step is the
// last one. Scripts and local actions are not followed. It returns nil if the entry is missing or has no steps.
func NewWholeJob(root *source.Value, id string) *Job {
	entry := root.Get("jobs").Field(id)
	steps := flattenSteps(entry.Value.Get("steps"))
	if len(steps) == 0 {
		return nil
	}
	inherited := variables{}.withEnv(root.Get("env")).withEnv(entry.Value.Get("env"))
	definition := &Definition{ID: id, Value: entry.Value, Root: root, variables: inherited}
	for _, step := range steps[:min(len(steps), maxSteps)] {
		own := inherited.withEnv(step.Get("env"))
		definition.Steps = append(definition.Steps, &Step{Value: step, Definition: definition, variables: own})
	}
	return &Job{
		Span:        entry.Span,
		Step:        definition.Steps[len(definition.Steps)-1],
		Definitions: []*Definition{definition},
		Env:         inherited.env,
		Triggers:    readTriggers(root.Get("on")),
		Directory:   ".",
		Options:     definition.listRunnerOptions(),
		Token: readToken(
			entry.Value.Get("permissions"),
			readToken(root.Get("permissions"), newDefaultToken(root.Span)),
		),
	}
}

// AddDeclarations adds the triggers and the permissions that the source of a generated workflow declares.
func (j *Job) AddDeclarations(on, permissions *source.Value) {
	for _, trigger := range readTriggers(on) {
		if !slices.ContainsFunc(j.Triggers, func(other Trigger) bool { return other.Event == trigger.Event }) {
			j.Triggers = append(j.Triggers, trigger)
		}
	}
	j.Token = append(readToken(permissions, nil), j.Token...)
}

// FindEngineBypass returns the argument in script with which the compiler of agentic workflows turns off the approvals
// of Claude Code or Codex, or "".
func FindEngineBypass(script string) string {
	for _, argument := range []string{"bypassPermissions", "--dangerously-bypass-approvals-and-sandbox"} {
		if strings.Contains(script, argument) {
			return argument
		}
	}
	return ""
}

// IsAgenticEngine reports whether j is the compiler's launch of Claude Code or Codex in an agentic workflow. It has no
// permissions of its own, so the subject of the whole workflow covers it.
func (j *Job) IsAgenticEngine() bool {
	definition := j.Step.Definition
	hasBypass := func(step *source.Value) bool { return FindEngineBypass(step.Get("run").Str()) != "" }
	return (definition.ID == AgenticJobID || definition.ID == "detection") && IsAgenticLock(definition.Root) &&
		hasBypass(j.Step.Value) &&
		slices.ContainsFunc(definition.Root.Get("jobs").Get(AgenticJobID).Get("steps").Elements(), hasBypass)
}

// IsAgenticLock reports whether root is the compiled form of one of GitHub's agentic workflows.
func IsAgenticLock(root *source.Value) bool {
	return len(root.Get("jobs").Get(AgenticJobID).Get("steps").Elements()) > 0 &&
		path.Dir(root.Span.File.Path) == Directory && strings.HasSuffix(root.Span.File.Path, AgenticLockSuffix)
}
