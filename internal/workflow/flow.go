package workflow

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"agentgate/internal/shell"
)

// textNames are substrings of the output names that are assumed to hold free text, where the step that sets the output
// cannot be followed statement by statement.
const textNames = "body title comment text content prompt diff description result context issues json data message"

// A flow tracks untrusted text through the steps that precede an agent.
type flow struct {
	audience
	jobs map[string]*jobState // by lower-case id
}

// jobState contains the untrusted values of one job.
type jobState struct {
	definition *Definition
	// outputs is by "STEP.NAME" in lower case. "STEP.*" stands for each output whose name is in textNames.
	outputs map[string]*origin
	// names contains environment variables and the base names of files.
	names    map[string]*origin
	uploads  map[string]*origin // names, when the job uploaded an artifact
	checkout *origin
	// isCheckoutAtRoot is set if checkout replaces the files of the workspace itself.
	isCheckoutAtRoot bool
	// resolved caches the job's own outputs.
	resolved map[string]*origin
}

func (f *flow) getState(definition *Definition) *jobState {
	id := strings.ToLower(definition.ID)
	if f.jobs[id] == nil {
		f.jobs[id] = &jobState{
			definition: definition,
			outputs:    map[string]*origin{},
			names:      map[string]*origin{},
			resolved:   map[string]*origin{},
		}
	}
	return f.jobs[id]
}

// A stepFlow is the view of one step.
type stepFlow struct {
	*flow
	*jobState
	step *Step
	// locals contains the step's environment and shell variables.
	locals map[string]*origin
}

func (f *flow) enterStep(step *Step) *stepFlow {
	s := &stepFlow{flow: f, jobState: f.getState(step.Definition), step: step, locals: map[string]*origin{}}
	for name, value := range step.GetEnv() {
		if found := f.findInExpressions(s.jobState, value, nil); found != nil {
			s.locals[name] = found
		}
	}
	return s
}

// findInExpressions returns the first untrusted value that an expression in text interpolates, or nil. step, which may
// be nil, resolves the `env` and `inputs` contexts.
func (f *flow) findInExpressions(state *jobState, text Word, step *Step) *origin {
	for _, reference := range listReferences(text.Text) {
		if found := f.findEventText(reference); found != nil {
			found.span = text.Slice(reference).Span
			return found
		}
		if found := f.resolveReference(state, reference, step); found != nil {
			return found
		}
	}
	return nil
}

func (f *flow) resolveReference(state *jobState, reference string, step *Step) *origin {
	context, rest, _ := strings.Cut(reference, ".")
	id, output, _ := strings.Cut(rest, ".outputs.")
	switch {
	case context == "steps" && containsAny(output, textNames):
		return cmp.Or(state.outputs[id+"."+output], state.outputs[id+".*"])
	case context == "steps":
		return state.outputs[id+"."+output]
	case context == "needs" && f.jobs[id] != nil:
		return f.resolveJobOutput(f.jobs[id], output)
	case context == "env" && step != nil:
		name := strings.ToUpper(rest)
		return cmp.Or(state.names[name], state.names[rest], f.findInExpressions(state, step.GetEnv()[name], nil))
	case context == "inputs" && step != nil:
		return f.findInExpressions(state, step.variables.inputs[rest], nil)
	}
	return nil
}

func (f *flow) resolveJobOutput(state *jobState, name string) *origin {
	if found, isResolved := state.resolved[name]; isResolved {
		return found
	}
	state.resolved[name] = nil // This terminates a cycle.
	for _, entry := range state.definition.Value.Get("outputs").Entries() {
		if strings.EqualFold(entry.Key, name) {
			state.resolved[name] = f.findInExpressions(state, state.definition.Interpolate(entry.Value), nil)
		}
	}
	return state.resolved[name]
}

// findInValues returns the first untrusted expression, variable or file that text references, or nil.
func (s *stepFlow) findInValues(text Word) *origin {
	if found := s.findInExpressions(s.jobState, text, s.step); found != nil {
		return found
	}
	isSeparator := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("$_.-", r)
	}
	for word := range strings.FieldsFuncSeq(strings.ReplaceAll(text.Text, "${", " $"), isSeparator) {
		name := strings.TrimPrefix(strings.Trim(word, "$.-"), "process.env.")
		if name == strings.ToLower(name) && !containsAny(word, "$ .") {
			continue // an ordinary word
		}
		if found := cmp.Or(s.locals[name], s.names[name]); found != nil {
			return found
		}
	}
	return nil
}

// findInCode is like findInValues, and also finds the calls that return untrusted text.
func (s *stepFlow) findInCode(code Word) *origin {
	return cmp.Or(s.findInValues(code), s.findReadCall(code, func(string) bool { return true }))
}

// applyStep records the untrusted values that step produces.
func (f *flow) applyStep(step *Step) {
	s := f.enterStep(step)
	s.applyCheckout()
	switch action := step.getActionName(); {
	case action == "":
		s.applyScript(step.getScript())
	case strings.HasSuffix(action, "upload-artifact"):
		s.uploads = s.names
	case strings.HasSuffix(action, "download-artifact"):
		s.applyDownload()
	default:
		s.applyAction()
	}
}

func (s *stepFlow) applyCheckout() {
	isAtRoot := path.Clean(s.step.getInput("path").Text) == "."
	if found := s.findCheckout(s.step); found != nil {
		s.checkout = found
		s.isCheckoutAtRoot = s.isCheckoutAtRoot || isAtRoot
	} else if isCheckout(s.step) && isAtRoot && s.step.Value.Get("if") == nil {
		s.checkout = nil
		s.isCheckoutAtRoot = false
	}
}

func (s *stepFlow) setOutput(name string, found *origin) {
	s.outputs[strings.ToLower(s.step.Value.Get("id").Str()+"."+name)] = found
	if parent := s.step.Parent; parent != nil {
		s.outputs[strings.ToLower(parent.Value.Get("id").Str()+"."+name)] = found
	}
}

func (s *stepFlow) applyDownload() {
	for _, other := range s.jobs {
		for name, found := range other.uploads {
			s.names[name] = found
		}
	}
	// An artifact of the run that caused a workflow_run event comes from the fork.
	if directory := s.step.getInput("path"); s.writesPullRequest && s.step.getInput("run-id").Text != "" {
		found := &origin{kind: inputEvent, name: "an artifact of their run", span: s.step.Value.Get("uses").Span}
		s.names[path.Base(directory.Text)] = found
	}
}

// applyAction assumes that an action copies its untrusted inputs to its outputs and to the files that it names.
func (s *stepFlow) applyAction() {
	var found *origin
	for _, entry := range s.step.Value.Get("with").Entries() {
		found = cmp.Or(found, s.findInCode(s.step.Interpolate(entry.Value)))
	}
	if found == nil {
		return
	}
	s.setOutput("*", found)
	for _, call := range strings.Split(s.step.getScript().Text, "writeFile")[1:] {
		_, arguments, _ := strings.Cut(call, "(")
		file, _, _ := strings.Cut(arguments, ",")
		s.names[path.Base(strings.Trim(file, "'\"` \n"))] = found
	}
}

// A scriptFlow follows the statements of one shell script.
type scriptFlow struct {
	*stepFlow
	script  Word
	escaped string
	escapes escaper
	// key is the name that was last written to $GITHUB_OUTPUT or $GITHUB_ENV. A multiline value follows it.
	key string
}

func (s *stepFlow) applyScript(script Word) {
	walker := &scriptFlow{stepFlow: s, script: script}
	walker.escaped = walker.escapes.escapeExpressions(script.Text)
	file, err := shell.Parse(walker.escaped)
	if err != nil {
		s.setOutput("*", s.findInCode(script))
		return
	}
	walker.applyStatements(file, "")
}

func (s *scriptFlow) getSource(node syntax.Node) string {
	end := min(int(node.End().Offset()), len(s.escaped))
	return s.escapes.unescape(s.escaped[min(int(node.Pos().Offset()), end):end])
}

// applyStatements applies the outermost statements in parent. target is the file to which they write by default.
func (s *scriptFlow) applyStatements(parent syntax.Node, target string) {
	syntax.Walk(parent, func(node syntax.Node) bool {
		statement, isStatement := node.(*syntax.Stmt)
		if isStatement {
			s.applyStatement(statement, target)
		}
		return !isStatement
	})
}

// applyStatement returns the untrusted text that a simple command or a pipeline prints.
func (s *scriptFlow) applyStatement(statement *syntax.Stmt, target string) *origin {
	var input string
	for _, redirect := range statement.Redirs {
		switch {
		case redirect.Hdoc != nil:
			input += "\n" + s.getSource(redirect.Hdoc)
		case redirect.Op != syntax.RdrOut && redirect.Op != syntax.AppOut:
			input += "\n" + s.getSource(redirect.Word)
		case redirect.N == nil || redirect.N.Value == "1":
			target = s.getSource(redirect.Word)
		}
	}
	var found *origin
	switch command := statement.Cmd.(type) {
	case nil:
	case *syntax.CallExpr, *syntax.DeclClause:
		code := s.getSource(command) + input
		if !isAssignmentWithoutText(command, code) {
			found = s.findInCode(Word{Text: code, Span: s.script.Span})
		}
		s.applyAssignments(command, found)
		s.applyWrite(target, code, found)
	case *syntax.BinaryCmd:
		if command.Op != syntax.Pipe {
			s.applyStatements(command, target)
			break
		}
		found = cmp.Or(s.applyStatement(command.X, ""), s.applyStatement(command.Y, target))
		if printsNoText("| " + s.getSource(command.Y)) {
			found = nil
		}
		for _, redirect := range command.Y.Redirs {
			target = s.getSource(redirect.Word)
		}
		if file, isTee := strings.CutPrefix(s.getSource(command.Y), "tee "); isTee {
			target = strings.TrimPrefix(file, "-a ")
		}
		s.applyWrite(target, s.getSource(command.X), found)
	default:
		s.applyStatements(command, target)
	}
	return found
}

// isAssignmentWithoutText reports whether command only assigns the output of one command line that prints no free text.
func isAssignmentWithoutText(command syntax.Command, code string) bool {
	call, isCall := command.(*syntax.CallExpr)
	if !isCall || len(call.Args) > 0 || len(call.Assigns) != 1 {
		return false
	}
	_, value, _ := strings.Cut(code, "=")
	value = strings.Trim(value, `"`)
	return strings.HasPrefix(value, "$(") && strings.HasSuffix(value, ")") && strings.Count(value, "$(") == 1 &&
		printsNoText(strings.TrimSuffix(value, ")"))
}

func (s *scriptFlow) applyAssignments(command syntax.Command, found *origin) {
	for node := range syntax.Preorder(command) {
		if assignment, isAssignment := node.(*syntax.Assign); isAssignment && assignment.Name != nil && found != nil {
			s.locals[assignment.Name.Value] = found
		}
	}
}

// applyWrite records that code prints found, which may be nil, to the file target.
func (s *scriptFlow) applyWrite(target, code string, found *origin) {
	isOutput := strings.Contains(target, "GITHUB_OUTPUT")
	isEnv := strings.Contains(target, "GITHUB_ENV")
	if words := strings.Fields(code); (isOutput || isEnv) && len(words) > 1 {
		if end := strings.IndexAny(words[1], "=<"); end > 0 {
			s.key = strings.Trim(words[1][:end], `"'`)
		}
	}
	switch {
	case found == nil || slices.Contains([]string{"", "/dev/null"}, target):
	case isOutput:
		s.setOutput(s.key, found)
	case isEnv:
		s.names[s.key] = found
	default:
		s.names[strings.Trim(path.Base(target), `"'${}`)] = found
	}
}
