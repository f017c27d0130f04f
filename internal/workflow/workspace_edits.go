package workflow

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/shell"
)

const (
	// readingPrograms do not change the files that their arguments name. Any other program may.
	readingPrograms = `[ [[ : basename cat cd cmp diff dirname du echo file gh grep head jq ls md5sum mkdir printf
		pushd realpath rg sha256sum shasum stat tail test touch tree type wc which`
	// copyingPrograms change only their last operand.
	copyingPrograms = "cp install ln rsync"
	// filePrograms take paths or account names as operands, and never a command.
	filePrograms = copyingPrograms + " chmod chown mv rm useradd"
)

// applyEarlierSteps brings the job's workspace to its state at the start of step.
func (r *Reader) applyEarlierSteps(step *Step) *workspace {
	state := &step.Definition.workspace
	for ; state.stepCount < len(step.Definition.Steps); state.stepCount++ {
		earlier := step.Definition.Steps[state.stepCount]
		if earlier == step {
			break
		}
		if earlier.Value.Get("uses") != nil {
			r.applyAction(state, earlier)
		} else {
			r.applyScript(state, earlier)
		}
	}
	return state
}

// applyAction applies a step that checks out the repository, or that downloads files into the agent's configuration.
func (r *Reader) applyAction(state *workspace, step *Step) {
	name := ParseActionName(step.Value.Get("uses").Str())
	inputs := step.Value.Get("with")
	target := step.Interpolate(inputs.Get("path"))
	repository := step.Interpolate(inputs.Get("repository")).Text
	if name == "actions/checkout" && (repository == "" || strings.Contains(repository, "${{ github.")) {
		if state.checkoutPath != "." {
			state.checkoutPath = normalizePath(target.Text)
		}
		return
	}
	if strings.Contains(name, "upload") || strings.HasSuffix(name, "/save") {
		return
	}
	for _, each := range target.Split("\n") {
		if r.Adapter.isConfigPath(normalizePath(each.Text)) {
			state.addEdit(each, strings.TrimSpace(name+" "+repository))
		}
	}
}

func (r *Reader) applyScript(state *workspace, step *Step) {
	script := step.Interpolate(step.Value.Get("run"))
	if strings.Contains(script.Text, ">") || strings.Contains(script.Text, ".json") ||
		r.Adapter.containsKeyword(script.Text) {
		commands, _ := r.expandScript(script, step, state)
		r.applyCommands(state, step, commands)
	}
	// Following a package manager would make its manifest an input of every review.
	if r.suggestsAgent(step, state) || strings.Contains(script.Text, ".sh") {
		r.applyFollowedCode(state, step, r.followScript(script, step, state))
	}
}

// applyFollowedCode applies the scripts, recipes and package scripts that a step runs.
func (r *Reader) applyFollowedCode(state *workspace, step *Step, code followedCode) {
	for _, file := range code.files {
		if shell.IsScript(file) && r.Adapter.containsKeyword(file.Text) {
			commands, _ := r.expandScript(Word{Text: file.Text, Span: file.Span(0, len(file.Text))}, step, state)
			r.applyCommands(state, step, commands)
		}
	}
	isInScript := func(each command) bool { return slices.ContainsFunc(code.files, each.isInShellFile) }
	r.applyCommands(state, step, slices.DeleteFunc(slices.Clone(code.commands), isInScript))
}

func (r *Reader) applyCommands(state *workspace, step *Step, commands []command) {
	for _, each := range commands {
		r.applyCommand(state, step, each)
	}
}

// applyCommand records the files and variables that a command writes, and any edit of the agent's configuration.
func (r *Reader) applyCommand(state *workspace, step *Step, current command) {
	const filesPerStep = 1000 // findFile is linear in their number
	r.stepCount += len(state.files) / filesPerStep
	if _, startsAgent := r.Adapter.findArguments(current.words); startsAgent || r.stepCount > maxSteps {
		return
	}
	words := current.stripWrappers()
	output := r.findOutput(state, current, words)
	for _, target := range current.listTargets(words) {
		if target.Text == "${GITHUB_ENV}" || target.Text == "${GITHUB_OUTPUT}" {
			state.addVariables(step, target.Text, output.content)
			continue
		}
		file := output
		file.path = normalizePath(shell.JoinPath(current.directory, target.Text))
		if current.appends {
			file = writtenFile{path: file.path}
		}
		isKnown := file.content.Text != "" || file.copiedPath != ""
		isConfig := r.Adapter.isConfigPath(file.path)
		if isConfig && (!isKnown || file.path != r.Adapter.UserSettingsPath) {
			state.addEdit(target.Slice(file.path), r.describeEdit(state, current))
		}
		if isKnown || isConfig || len(current.writes) > 0 {
			state.files = append(state.files, file)
		}
	}
}

// findOutput returns the content that a command prints or copies, without a path. words is the unwrapped command.
func (r *Reader) findOutput(state *workspace, current command, words []Word) writtenFile {
	if len(words) == 0 {
		return writtenFile{}
	}
	operands := listOperands(words[1:])
	switch program := path.Base(words[0].Text); {
	case program == "echo":
		return writtenFile{content: JoinWords(operands)}
	case program == "printf" && len(operands) == 2 && strings.TrimSuffix(operands[0].Text, `\n`) == "%s":
		return writtenFile{content: operands[1]}
	case program == "tee", program == "cat" && len(operands) == 0:
		return writtenFile{content: current.input}
	case program == "cat" && len(operands) == 1, program == "cp" && len(operands) == 2:
		content, repositoryPath := state.resolveFile(shell.JoinPath(current.directory, operands[0].Text))
		return writtenFile{content: content, copiedPath: repositoryPath}
	case len(current.writes) > 0 && shell.ContainsWord(readingPrograms, program):
		return writtenFile{content: words[0].Slice("$(" + JoinWords(words).Text + ")")}
	}
	return writtenFile{}
}

// listTargets returns the paths that a command may change. words is the unwrapped command.
func (c command) listTargets(words []Word) []Word {
	if len(words) == 0 {
		return c.writes
	}
	program := shell.NormalizeProgram(words[0].Text)
	operands := listOperands(words[1:])
	_, isInterpreter := shell.LookupInterpreter(program)
	hasWord := func(list string) bool {
		return slices.ContainsFunc(words[1:], func(word Word) bool { return shell.ContainsWord(list, word.Text) })
	}
	switch {
	case shell.ContainsWord(readingPrograms, program),
		program == "git" && !hasWord("apply checkout clean clone mv restore rm"),
		program == "find" && !hasWord("-delete -exec"),
		program == "chmod" && !hasWord("-x a-x u-x 000 644"):
		return c.writes
	case shell.ContainsWord(copyingPrograms, program) && len(operands) > 1:
		destination := operands[len(operands)-1]
		isFile := path.Ext(strings.TrimPrefix(path.Base(destination.Text), ".")) != ""
		isTemporary := containsAnyFolded(destination.Text, []string{"/tmp", "runner_temp", "runner.temp"})
		if isFile || isTemporary {
			return []Word{destination}
		}
		targets := []Word{destination}
		for _, operand := range operands[:len(operands)-1] {
			targets = append(targets, destination.Slice(path.Join(destination.Text, path.Base(operand.Text))))
		}
		return targets
	case isInterpreter: // inline code names its files in string literals, and a script's operands are its input
		var targets []Word
		for _, code := range append(operands, c.input) {
			if strings.ContainsAny(code.Text, `"'`) {
				targets = append(targets, code.Split("\"'`")...)
			}
		}
		return slices.Concat(c.writes, targets)
	}
	return slices.Concat(c.writes, operands)
}

func listOperands(words []Word) []Word {
	return slices.DeleteFunc(slices.Clone(words), func(word Word) bool { return shell.IsOption(word.Text) })
}

// describeEdit returns a command's text, with a digest of its input and of the files that it reads.
func (r *Reader) describeEdit(state *workspace, current command) string {
	var inputs []string
	if current.input.Text != "" {
		inputs = append(inputs, current.input.Text)
	}
	for _, word := range listOperands(current.words) {
		name := normalizePath(shell.JoinPath(current.directory, word.Text))
		// The repository's own configuration is compared where it is defined.
		if repositoryPath, isInRepository := state.toRepositoryPath(name); isInRepository && repositoryPath != "." &&
			!r.Adapter.isConfigPath(name) {
			inputs = append(inputs, r.Identify(repositoryPath))
		}
	}
	text := JoinWords(current.words).Text
	if joined := strings.Join(inputs, ""); joined != "" {
		text += " #" + model.Digest(joined)[:12]
	}
	return text
}

func (w *workspace) addEdit(target Word, description string) {
	w.edits = append(w.edits, Option{
		Name:    "edit of " + target.Text,
		Value:   description,
		Span:    target.Span,
		Effect:  model.EffectUnreadable,
		Summary: "starts after a command that may write or delete " + display.Quote(compare.FormatLabel(target.Text)),
	})
}

// addVariables records the NAME=VALUE lines that a step writes to the file $GITHUB_ENV or $GITHUB_OUTPUT.
func (w *workspace) addVariables(step *Step, file string, content Word) {
	if w.exported == nil {
		w.exported = map[string]Word{}
		w.outputs = map[string]Word{}
	}
	for _, line := range content.Split("\n") {
		name, value, found := strings.Cut(line.Text, "=")
		switch {
		case !found || len(value) > MaxValueBytes:
		case file == "${GITHUB_ENV}":
			w.exported[name] = line.Slice(value)
		default:
			w.outputs["steps."+cmp.Or(step.Value.Get("id").Str(), "-")+".outputs."+name] = line.Slice(value)
		}
	}
}
