package workflow

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/shell"
	"agentgate/internal/source"
	"agentgate/internal/xslices"
)

var (
	commitReference  = lazy.Regexp(`^[0-9a-f]{40}$`)
	versionReference = lazy.Regexp(`^v?\d+(?:\.\d+)*(?:-[\w.]+)?$`)
	hostedRunner     = lazy.Regexp(`^(?:ubuntu|windows|macos)-(?:latest|slim|\d)`)
	variableName     = lazy.Regexp(`(?:inputs|env|steps\.[\w-]+\.outputs)\.[\w-]+`)
)

// compareLaunch returns the grants in where the agent starts, which code starts it, and the values of its variables.
func compareLaunch(previous, job *Job) []model.Grant {
	if previous.Step == nil {
		return nil
	}
	var options []Option
	if previous.Directory != job.Directory {
		option := Option{Name: "working directory", Value: job.Directory, Span: job.Span, Effect: model.EffectOrdinary}
		option.Summary = "starts in " + quoteLabel(job.Directory) + " and not in " + quoteLabel(previous.Directory) +
			", which changes the settings that it loads and the files that it can use"
		if previous.Directory == "." {
			option.Effect = model.EffectLosesGuard
		}
		options = append(options, option)
	}
	options = slices.Concat(options, compareReferences(previous, job), compareIndirectValues(previous, job),
		compareLogins(previous, job))
	return xslices.Map(options, func(option Option) model.Grant { return newOptionGrant("set", option) })
}

func quoteLabel(text string) string { return display.Quote(compare.FormatLabel(text)) }

// compareReferences detects a change to a version of the agent's action that its owner can replace more freely.
func compareReferences(previous, job *Job) []Option {
	_, before, _ := strings.Cut(previous.Action, "@")
	_, after, _ := strings.Cut(job.Action, "@")
	if before == "" || after == "" || before == after || commitReference().MatchString(after) {
		return nil
	}
	option := Option{Name: "action version", Value: after, Span: job.Span, Effect: model.EffectLosesGuard}
	option.Summary = "runs the action from the branch " + quoteLabel(after) + ", whose code can change at any time"
	if versionReference().MatchString(after) {
		if !commitReference().MatchString(before) {
			return nil
		}
		option.Effect = model.EffectOrdinary
		option.Summary = "runs the action from the tag " + quoteLabel(after) + ", which can move, and not from a commit"
	}
	return []Option{option}
}

// compareIndirectValues detects a change to the default of an input, or to the output of a step, that an option uses.
// The option's own text is then unchanged.
func compareIndirectValues(previous, job *Job) []Option {
	before := indexOptions(previous)
	var options []Option
	for _, option := range job.Options {
		if !before[optionKey{name: option.Name, value: option.Value, restricts: option.Restricts}] {
			continue
		}
		for _, name := range variableName().FindAllString(option.Value, -1) {
			if value := job.findIndirectValue(name); value.Text != previous.findIndirectValue(name).Text {
				options = append(options, Option{
					Name: name, Value: value.Text, Span: value.Span, Effect: model.EffectUnreadable,
					Summary: "gets another value for " + quoteLabel(option.Name) + " through " + quoteLabel(name),
				})
			}
		}
	}
	return options
}

// findIndirectValue returns what the files give for an expression that is otherwise unknown, such as inputs.NAME.
func (j *Job) findIndirectValue(expression string) Word {
	context, name, _ := strings.Cut(expression, ".")
	switch context {
	case "env":
		return j.workspace.exported[name]
	case "steps":
		return j.workspace.outputs[expression]
	}
	outermost := j.Step.Definition
	for outermost.Caller != nil {
		outermost = outermost.Caller
	}
	var values []Word
	for _, event := range []string{"workflow_dispatch", "workflow_call"} {
		input := outermost.Root.Get("on").Get(event).Get("inputs").Get(name)
		for _, value := range append([]*source.Value{input.Get("default")}, input.Get("options").Elements()...) {
			if value != nil {
				values = append(values, Word{Text: value.Text, Span: value.Span})
			}
		}
	}
	return JoinWords(values)
}

// listRunnerOptions returns an option if the job may run on a runner other than GitHub's standard ones.
func (d *Definition) listRunnerOptions() []Option {
	runner := d.Value.Get("runs-on")
	labels := map[string]bool{}
	d.collectRunnerLabels(runner, labels, true)
	if len(labels) == 0 {
		return nil
	}
	option := Option{Name: "runs-on", Span: runner.Span, Effect: model.EffectOrdinary}
	option.Value = strings.Join(slices.Sorted(maps.Keys(labels)), ", ")
	option.Summary = "runs on " + quoteLabel(option.Value) + ", which is not one of GitHub's standard runners"
	if labels["self-hosted"] {
		option.Effect = model.EffectLosesGuard
		option.Summary = "runs on the self-hosted runner " + quoteLabel(option.Value) + ", with its files and network"
	}
	return []Option{option}
}

// collectRunnerLabels adds the labels and groups in value to labels, apart from those of GitHub's standard runners.
func (d *Definition) collectRunnerLabels(value *source.Value, labels map[string]bool, resolvesMatrix bool) {
	for _, item := range value.Elements() {
		d.collectRunnerLabels(item, labels, resolvesMatrix)
	}
	for _, entry := range value.Entries() {
		d.collectRunnerLabels(entry.Value, labels, resolvesMatrix)
	}
	name, isMatrix := strings.CutPrefix(strings.Trim(value.Str(), "${} "), "matrix.")
	if matrix := d.Value.Get("strategy").Get("matrix"); isMatrix && resolvesMatrix && matrix.Is(source.Map) {
		for _, row := range append([]*source.Value{matrix}, matrix.Get("include").Elements()...) {
			d.collectRunnerLabels(row.Get(name), labels, false)
		}
		return
	}
	if label := strings.ToLower(d.Interpolate(value).Text); label != "" && !hostedRunner().MatchString(label) {
		labels[label] = true
	}
}

// DigestLaunches returns a digest of what jobs take from the code that their steps run.
func DigestLaunches(jobs []*Job) string {
	var parts []string
	for _, job := range jobs {
		parts = append(parts, job.Name, job.Span.File.Path, job.Directory)
		for _, argument := range job.Arguments {
			parts = append(parts, argument.Text, strconv.FormatBool(argument.MaySplit))
		}
		for _, option := range job.Options {
			parts = append(parts, option.Name, option.Value)
		}
		for _, file := range job.workspace.files {
			parts = append(parts, file.path, file.content.Text, file.copiedPath)
		}
		for _, variables := range []map[string]Word{job.workspace.exported, job.workspace.outputs} {
			for _, name := range slices.Sorted(maps.Keys(variables)) {
				parts = append(parts, name, variables[name].Text)
			}
		}
	}
	return model.Digest(parts...)
}

// compareLogins detects a changed input of an earlier login step, which can select another role or other secrets.
func compareLogins(previous, job *Job) []Option {
	knownInputs := map[string]bool{}
	knownActions := map[string]bool{}
	for _, step := range previous.Step.ListEarlier() {
		knownActions[step.getActionName()] = true
		for _, input := range step.Value.Get("with").Entries() {
			knownInputs[step.getActionName()+" "+input.Key+" "+step.Interpolate(input.Value).Text] = true
		}
	}
	var options []Option
	for _, step := range job.Step.ListEarlier() {
		name := step.getActionName()
		if !knownActions[name] || !shell.ContainsWord(loginActions, name) {
			continue // compareCredentials reports a new login
		}
		for _, input := range step.Value.Get("with").Entries() {
			if value := step.Interpolate(input.Value); !knownInputs[name+" "+input.Key+" "+value.Text] {
				options = append(options, Option{
					Name: name + " " + input.Key, Value: value.Text, Span: value.Span, Effect: model.EffectOrdinary,
					Summary: "may get other credentials, because " + quoteLabel(input.Key) + " of " + quoteLabel(name) +
						" changes",
				})
			}
		}
	}
	return options
}
