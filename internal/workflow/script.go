package workflow

import (
	"maps"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/shell"
	"agentgate/internal/xslices"
)

// commandInputs are the names of the inputs in which actions take shell code.
const commandInputs = "args cmd command commands inlinescript new_command_on_retry run runcmd script shell_command"

// A command is a simple command of a step, or of the code that the step runs.
type command struct {
	words     []Word
	span      model.Span
	directory string
	writes    []Word
	appends   bool
	input     Word
}

func (c command) stripWrappers() []Word {
	return c.words[len(c.words)-len(shell.StripWrappers(listTexts(c.words))):]
}

func (c command) isInShellFile(file *model.File) bool {
	return file.Path == c.span.File.Path && shell.IsScript(file)
}

// followedCode is the repository's code that a step runs.
type followedCode struct {
	// files contains the files that run as a whole, as opposed to a Makefile or package.json.
	files []*model.File
	// commands contains the commands that name the agent or its configuration.
	commands []command
}

// readInputScripts reads the commands that a step passes to another action, such as one that retries them.
func (r *Reader) readInputScripts(context stepContext) {
	step := context.step
	name := ParseActionName(step.Value.Get("uses").Str())
	if strings.Contains(name, "slash-command") || name == "github/command" {
		return
	}
	for _, entry := range step.Value.Get("with").Entries() {
		script := step.Interpolate(entry.Value)
		switch {
		case !shell.ContainsWord(commandInputs, strings.ToLower(entry.Key)):
		case name == "actions/github-script":
			r.addUnreviewedSource(step.Value.Span.File.Path, script.Text)
		case entry.Key == "args":
			script.Text = strings.TrimSpace(
				step.Interpolate(step.Value.Get("with").Get("entrypoint")).Text + " " + script.Text,
			)
			fallthrough
		case strings.ContainsAny(strings.TrimSpace(script.Text), " /"): // a single word is probably a name
			r.readScript(script, context)
		}
	}
}

// readScript adds a job for each command that starts the agent, in script or in the repository's code that it runs.
func (r *Reader) readScript(script Word, context stepContext) {
	step := context.step
	state := &step.Definition.workspace
	state.suggestsAgent = state.suggestsAgent || r.Adapter.isSuggestedBy(script.Text)
	if script.Text == "" || !r.suggestsAgent(step, state) {
		return
	}
	r.applyEarlierSteps(step)
	commands, isComplete := r.expandScript(script, step, state)
	if !isComplete && r.Adapter.referencesAgent(script.Text) && step.Value.Get("run") != nil {
		job := r.addJob(script.Span, step.getWorkingDirectory(), context, state)
		job.AddOption("run", script, model.EffectUnreadable)
		return
	}
	code := r.followScript(script, step, state)
	for _, file := range code.files {
		if !shell.IsScript(file) {
			r.addUnreviewedSource(file.Path, file.Text)
		}
	}

	// The step's own effects reach later steps through applyEarlierSteps.
	current := state.clone()
	r.applyFollowedCode(current, step, code)
	for _, each := range commands {
		r.addCommandJob(each, context, current)
		r.applyCommand(current, step, each)
		if _, isInterpreter := shell.LookupInterpreter(each.getProgram()); isInterpreter {
			r.addUnreviewedSource(script.Span.File.Path, each.listInlineCode())
		}
	}
	for _, each := range code.commands {
		r.addCommandJob(each, context, current)
	}
}

func (c command) getProgram() string {
	if words := c.stripWrappers(); len(words) > 0 {
		return shell.NormalizeProgram(words[0].Text)
	}
	return ""
}

// listInlineCode returns the arguments and the input of an interpreter other than a shell.
func (c command) listInlineCode() string {
	if shell.IsShell(c.getProgram()) {
		return ""
	}
	return JoinWords(c.words).Text + "\n" + c.input.Text
}

func (w *workspace) clone() *workspace {
	cloned := *w
	cloned.files = slices.Clip(w.files)
	cloned.edits = slices.Clip(w.edits)
	cloned.exported = maps.Clone(w.exported)
	cloned.outputs = maps.Clone(w.outputs)
	return &cloned
}

func (r *Reader) addCommandJob(current command, context stepContext, state *workspace) {
	if arguments, found := r.Adapter.findArguments(current.words); found && r.stepCount <= maxSteps {
		r.addJob(current.span, normalizePath(current.directory), context, state).Arguments = arguments
	}
}

// suggestsAgent reports whether the step's variables, or the job's scripts so far, name the agent or its key. Other
// steps' code is not followed, because that would cost every review of every repository more requests.
func (r *Reader) suggestsAgent(step *Step, state *workspace) bool {
	for name, value := range step.GetEnv() {
		if r.Adapter.isSuggestedBy(name) || r.Adapter.isSuggestedBy(value.Text) {
			return true
		}
	}
	return state.suggestsAgent
}

// escapeVariables returns the variables of a step's shell, without workflow expressions.
func (r *Reader) escapeVariables(escapes *escaper, step *Step, state *workspace) map[string]string {
	const variablesPerStep = 100
	r.stepCount += (len(state.exported) + len(state.outputs) + len(state.files)) / variablesPerStep
	env := map[string]string{}
	for _, variables := range []map[string]Word{state.exported, step.GetEnv()} {
		for name, value := range variables {
			env[name] = escapes.escapeExpressions(value.Text)
		}
	}
	return env
}

// expandScript returns the commands of script. isComplete is false if it is invalid or exceeds a limit.
func (r *Reader) expandScript(script Word, step *Step, state *workspace) (commands []command, isComplete bool) {
	// Workflow expressions are not valid shell syntax.
	var escapes escaper
	text := escapes.escapeExpressions(strings.ReplaceAll(script.Text, "\r\n", "\n"))
	expanded, isComplete := shell.ExpandScript(text, shell.Environment{
		Variables:  r.escapeVariables(&escapes, step, state),
		Directory:  step.getWorkingDirectory(),
		IsRelevant: func(inline string) bool { return r.Adapter.containsKeyword(escapes.unescape(inline)) },
		ReadFile:   func(name string) (string, bool) { return r.readWorkspaceFile(state, escapes.unescape(name)) },
	})
	for _, each := range expanded {
		converted := command{
			words:     escapes.unescapeFields(script, each.Fields),
			span:      script.Span,
			directory: escapes.unescape(each.Directory),
			appends:   each.Appends,
			input:     script.Slice(escapes.unescape(each.Input)),
		}
		for _, target := range each.Writes {
			converted.writes = append(converted.writes, script.Slice(escapes.unescape(target)))
		}
		commands = append(commands, converted)
	}
	return commands, isComplete
}

// followScript returns the repository's code that script runs.
func (r *Reader) followScript(script Word, step *Step, state *workspace) followedCode {
	// A step is followed once for its own jobs, and once for its effect on later steps.
	return r.followed.Get(
		stepScript{step, script.Text},
		func() followedCode { return r.traceScript(script, step, state) },
	)
}

type stepScript struct {
	step *Step
	text string
}

func (r *Reader) traceScript(script Word, step *Step, state *workspace) followedCode {
	if r.GetFollower == nil {
		return followedCode{}
	}
	var escapes escaper
	line := strings.NewReplacer(
		"${{ github.workspace }}", workspacePath, "${{ github.action_path }}", "${GITHUB_ACTION_PATH}",
	).Replace(script.Text)
	started := program.Command{
		Line:               escapes.escapeExpressions(line),
		Dir:                ".",
		Env:                r.escapeVariables(&escapes, step, state),
		DirectoryVariables: map[string]string{"GITHUB_WORKSPACE": ".", "GITHUB_ACTION_PATH": step.getActionPath()},
	}
	if directory, isInRepository := state.toRepositoryPath(step.getWorkingDirectory()); isInRepository {
		started.Dir = directory
	}
	root := shell.JoinPath(workspacePath, state.checkoutPath)
	invocations, code, isComplete := r.GetFollower().FindInvocations(started, root, func(args []string) bool {
		return slices.ContainsFunc(args, r.Adapter.containsKeyword)
	})
	if !isComplete {
		const reason = "A step that has the key of %s runs too much code to follow. Read the change yourself."
		r.addUnreviewed(script.Span.File.Path, reason, script.Text)
	}

	var followed followedCode
	for _, file := range code.Files {
		if file.Source != nil && file.Part == "" {
			followed.files = append(followed.files, file.Source)
		}
	}
	for _, invocation := range dropPartialInvocations(invocations) {
		// applyFollowedCode reads a shell script's other commands from its text.
		_, startsAgent := r.Adapter.findArguments(escapes.unescapeFields(Word{}, invocation.Fields))
		if !startsAgent && shell.IsScript(invocation.File) {
			continue
		}
		const bytesPerStep = 10_000 // locateInvocation reads the whole file
		if r.stepCount += 1 + len(invocation.File.Text)/bytesPerStep; r.stepCount > maxSteps {
			break
		}
		span := locateInvocation(invocation)
		followed.commands = append(followed.commands, command{
			words:     escapes.unescapeFields(Word{Span: span}, invocation.Fields),
			span:      span,
			directory: shell.JoinPath(state.checkoutPath, escapes.unescape(invocation.Directory)),
		})
	}
	return followed
}

// dropPartialInvocations removes each invocation whose fields are a subsequence of an adjacent one's. A script that
// appends to its arguments in branches has one invocation for each prefix of them.
func dropPartialInvocations(invocations []program.Invocation) []program.Invocation {
	isPartOf := func(part, whole program.Invocation) bool {
		fields := part.Fields
		for _, field := range whole.Fields {
			if len(fields) > 0 && fields[0] == field {
				fields = fields[1:]
			}
		}
		return len(fields) == 0 && part.File == whole.File && part.Directory == whole.Directory
	}
	var kept []program.Invocation
	for _, invocation := range invocations {
		last := len(kept) - 1
		// Fewer arguments can mean fewer restrictions, so the shortest form is kept as well as the longest.
		switch {
		case last >= 0 && isPartOf(invocation, kept[last]) && isPartOf(kept[last], invocation):
		case last >= 1 && isPartOf(invocation, kept[last]) && isPartOf(kept[last], kept[last-1]):
			kept[last] = invocation
		default:
			kept = append(kept, invocation)
		}
	}
	return kept
}

// locateInvocation returns the line of the invocation's file, with its continuation lines, that has most of its fields.
func locateInvocation(invocation program.Invocation) model.Span {
	const maxComparedFields = 16
	file := invocation.File
	fields := invocation.Fields[:min(len(invocation.Fields), maxComparedFields)]
	best := file.LineAt(0)
	bestCount := 0
	start := 0
	end := 0
	for line := range strings.Lines(file.Text) {
		end += len(line)
		if strings.HasSuffix(strings.TrimRight(line, "\r\n"), `\`) {
			continue
		}
		text := strings.TrimRight(file.Text[start:end], "\r\n")
		count := xslices.Count(fields, func(field shell.Field) bool { return strings.Contains(text, field.Text) })
		if count > bestCount && !strings.HasPrefix(strings.TrimSpace(text), "#") {
			best = file.Span(start, start+len(text))
			bestCount = count
		}
		start = end
	}
	return best
}
