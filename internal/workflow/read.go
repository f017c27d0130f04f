package workflow

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/source"
)

const (
	// maxNesting is GitHub's limit on how deeply workflows, and composite actions, may use one another.
	maxNesting = 10
	// maxSteps limits the work for one workflow, because nested actions can multiply their steps. A step with many
	// variables or a long text counts as several.
	maxSteps = 10_000
	// maxStepPairs limits the data-flow analysis, which visits the other steps once for each agent.
	maxStepPairs = 100_000
)

// Reader reads the workflows of one tree.
type Reader struct {
	Adapter *Adapter
	// ReadFile returns a file of the tree, or nil if it does not exist.
	ReadFile func(path string) *model.File
	// ParseYAML is source.ParseYAML, or a function that caches its results.
	ParseYAML func(*model.File) (*source.Value, error)
	// Identify returns a text that changes when the file or directory at path does, or "" if there is none.
	Identify func(path string) string
	// GetFollower returns the follower of the tree's code. If it is nil, scripts are not followed.
	GetFollower func() *program.Follower
	// Unreviewed contains what the latest call of Read could not follow.
	Unreviewed []Unreviewed

	jobs        []*Job
	definitions []*Definition
	unreadable  []Unreadable
	parsed      lazy.Map[string, *source.Value]
	followed    lazy.Map[stepScript, followedCode]
	stepCount   int
}

// A stepContext is what a step inherits from the enclosing workflows, jobs and actions.
type stepContext struct {
	name       string
	depth      int
	variables  variables
	triggers   []Trigger
	gate       Gate
	token      []Permission
	options    []Option
	definition *Definition
	step       *Step
}

// Read returns the steps of one workflow file that run the agent. file may be nil.
func (r *Reader) Read(file *model.File) ([]*Job, []Unreadable) {
	r.jobs, r.definitions, r.unreadable, r.stepCount = nil, nil, nil, 0
	r.Unreviewed = nil
	if !r.mayRunAgent(file, map[string]bool{}) {
		return nil, nil
	}
	if root := r.parse(file); root != nil && (r.Adapter.SkipsWorkflow == nil || !r.Adapter.SkipsWorkflow(root)) {
		r.readJobs(root, stepContext{
			name:      path.Base(file.Path),
			variables: variables{}.withDefaults(root),
			triggers:  readTriggers(root.Get("on")),
			token:     newDefaultToken(root.Span),
		})
	}
	if r.stepCount > maxSteps {
		r.addUnreadable(file, fmt.Sprintf("it is as large as %d steps, with the actions that it uses", maxSteps))
		return nil, r.unreadable
	}
	if len(r.jobs)*r.stepCount > maxStepPairs {
		r.addUnreadable(file, fmt.Sprintf("it starts the agent %d times in %d steps", len(r.jobs), r.stepCount))
		return nil, r.unreadable
	}
	numberDuplicateNames(r.jobs)
	for _, job := range r.jobs {
		job.Definitions = r.definitions
	}
	return r.jobs, r.unreadable
}

// parse returns the root value of file, or nil if file is nil or invalid.
func (r *Reader) parse(file *model.File) *source.Value {
	if file == nil {
		return nil
	}
	return r.parsed.Get(file.Path, func() *source.Value {
		root, err := r.ParseYAML(file)
		if err != nil && r.Adapter.referencesAgent(file.Text) {
			const format = "it seems to run %s, and is not valid YAML (%s)"
			r.addUnreadable(file, fmt.Sprintf(format, r.Adapter.Product, display.Sanitize(err.Error())))
		}
		return root
	})
}

func (r *Reader) addUnreadable(file *model.File, cause string) {
	r.unreadable = append(r.unreadable, Unreadable{Source: file, Cause: cause})
}

func (r *Reader) readJobs(root *source.Value, outer stepContext) {
	outer.variables = outer.variables.withEnv(root.Get("env"))
	outer.token = readToken(root.Get("permissions"), outer.token)
	gates := newJobGates(root.Get("jobs"))
	for _, entry := range root.Get("jobs").Entries() {
		job := entry.Value
		if !r.consumeBudget(job.Get("with"), outer) {
			return
		}
		inner := outer
		inner.name = outer.name + ":" + entry.Key
		inner.variables = outer.variables.withMatrix(job.Get("strategy").Get("matrix")).withEnv(job.Get("env"))
		inner.token = readToken(job.Get("permissions"), outer.token)
		inner.gate = outer.gate.and(gates.getGate(entry.Key))
		inner.definition = &Definition{
			ID:        entry.Key,
			Value:     job,
			Root:      root,
			Caller:    outer.definition,
			variables: inner.variables,
		}
		r.definitions = append(r.definitions, inner.definition)
		if uses := job.Get("uses"); uses != nil {
			r.readCalledWorkflow(job, inner)
		} else {
			r.readSteps(job.Get("steps"), inner)
		}
	}
}

// consumeBudget counts the work of reading a step, and reports whether the workflow is still within maxSteps.
func (r *Reader) consumeBudget(step *source.Value, context stepContext) bool {
	const variablesPerStep = 100
	const bytesPerStep = 1000
	r.stepCount += 1 + len(context.variables.env)/variablesPerStep + estimateSize(step)/bytesPerStep
	return r.stepCount <= maxSteps
}

// estimateSize estimates the size of value in bytes after interpolation.
func estimateSize(value *source.Value) int {
	const bytesPerExpression = 100
	if value == nil {
		return 0
	}
	size := 1 + len(value.Text) + bytesPerExpression*strings.Count(value.Text, "${{")
	for _, field := range value.Fields {
		size += len(field.Key) + estimateSize(field.Value)
	}
	return size
}

// readCalledWorkflow follows a job that uses another workflow of this repository.
func (r *Reader) readCalledWorkflow(job *source.Value, caller stepContext) {
	target, isLocal := parseLocalPath(job.Get("uses").Str())
	if !isLocal {
		workflow := caller.definition.Root
		r.addUnreviewedCall(job, workflow.Get("on"), workflow.Get("permissions"))
		return
	}
	root := r.parse(r.ReadFile(target))
	if root == nil || caller.depth >= maxNesting {
		return
	}
	called := caller
	called.depth++
	declared := root.Get("on").Get("workflow_call").Get("inputs")
	called.variables = variables{inputs: caller.variables.resolveInputs(declared, job.Get("with"))}
	r.readJobs(root, called)
}

// parseLocalPath returns the path in a `uses` value that names an action or a workflow of this repository.
func parseLocalPath(uses string) (repositoryPath string, isLocal bool) {
	if !strings.HasPrefix(uses, "./") && !strings.HasPrefix(uses, "$/") {
		return "", false
	}
	return path.Clean("." + uses[1:]), true
}

// flattenSteps returns the elements of steps, with each `parallel` group replaced by its own steps.
func flattenSteps(steps *source.Value) []*source.Value {
	var flattened []*source.Value
	for _, step := range steps.Elements() {
		if group := step.Get("parallel"); group != nil {
			flattened = append(flattened, flattenSteps(cmp.Or(group.Get("steps"), group))...)
		} else {
			flattened = append(flattened, step)
		}
	}
	return flattened
}

func (r *Reader) readSteps(steps *source.Value, outer stepContext) {
	for _, step := range flattenSteps(steps) {
		if !r.consumeBudget(step, outer) {
			return
		}
		inner := outer
		inner.variables = outer.variables.withEnv(step.Get("env"))
		inner.gate = outer.gate.and(readGate(step.Get("if")))
		inner.step = &Step{Value: step, Definition: outer.definition, Parent: outer.step, variables: inner.variables}
		outer.definition.Steps = append(outer.definition.Steps, inner.step)

		uses := step.Get("uses").Str()
		switch {
		case r.readLocalAction(step, inner):
		case r.Adapter.IsAction(ParseActionName(uses)):
			r.readAction(step, inner)
		case uses == "":
			r.readScript(inner.step.Interpolate(step.Get("run")), inner)
		default:
			r.readInputScripts(inner)
			r.addUnreviewedCall(step)
			outer.options = append(slices.Clip(outer.options), findUntrustedCheckout(step, inner)...)
		}
	}
}

func (r *Reader) addJob(span model.Span, directory string, context stepContext, state *workspace) *Job {
	const editsPerStep = 10
	r.stepCount += len(state.edits) / editsPerStep
	job := &Job{
		Name:             context.name,
		Span:             span,
		Step:             context.step,
		Env:              context.variables.env,
		Triggers:         context.triggers,
		Gate:             context.gate,
		Options:          slices.Concat(context.options, state.edits, context.definition.listRunnerOptions()),
		workingDirectory: directory,
		workspace:        *state.clone(),
		Token:            slices.Clip(context.token),
	}
	job.Directory, _ = state.toRepositoryPath(directory)
	r.jobs = append(r.jobs, job)
	return job
}

func (r *Reader) readAction(step *source.Value, context stepContext) {
	job := r.addJob(step.Get("uses").Span, ".", context, r.applyEarlierSteps(context.step))
	job.Action = step.Get("uses").Text
	inputs := context.variables.resolveInputs(nil, step.Get("with"))
	for _, entry := range step.Get("with").Entries() {
		name := strings.ToLower(entry.Key)
		job.Inputs = append(job.Inputs, Input{Name: name, Value: inputs[name]})
	}
}

// readLocalAction follows a step that uses a composite action of this repository. It reports whether it found one.
func (r *Reader) readLocalAction(step *source.Value, caller stepContext) bool {
	directory, isLocal := parseLocalPath(step.Get("uses").Str())
	if !isLocal {
		return false
	}
	file := cmp.Or(r.ReadFile(path.Join(directory, "action.yml")), r.ReadFile(path.Join(directory, "action.yaml")))
	root := r.parse(file)
	if root == nil || caller.depth >= maxNesting {
		return false
	}
	called := caller
	called.depth++
	caller.step.Action = root
	called.variables.inputs = caller.variables.resolveInputs(root.Get("inputs"), step.Get("with"))
	r.readSteps(root.Get("runs").Get("steps"), called)
	return true
}

// findUntrustedCheckout detects a step that checks out a pull request's head in a run that has secrets. The agent then
// loads hooks and settings that the pull request's author controls.
func findUntrustedCheckout(step *source.Value, context stepContext) []Option {
	ref := step.Get("with").Get("ref")
	if ref == nil || !strings.HasPrefix(strings.ToLower(step.Get("uses").Str()), "actions/checkout@") {
		return nil
	}
	target := context.variables.interpolate(ref).Text
	// A comment's event has no head, so an earlier step or job looks it up and passes it as an output.
	isPullRequest := containsAny(target, "head refs/pull/ .outputs.")
	if !isPullRequest || !slices.ContainsFunc(context.triggers, Trigger.IsPublic) {
		return nil
	}
	option := Option{Name: "checkout ref", Value: target, Span: ref.Span, Effect: model.EffectOpenToOutsiders}
	option.Summary = "checks out " + display.Quote(
		target,
	) + ", which can be a pull request's code, in a run with secrets"
	return []Option{option}
}

func numberDuplicateNames(jobs []*Job) {
	seen := map[string]int{}
	for _, job := range jobs {
		seen[job.Name]++
		if count := seen[job.Name]; count > 1 {
			job.Name = fmt.Sprintf("%s#%d", job.Name, count)
		}
	}
}
