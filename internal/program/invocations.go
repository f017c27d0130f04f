package program

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agentgate/internal/model"
	"agentgate/internal/shell"
)

// outsideVariable is the key in walker.vars for a working directory outside the repository. No script can name it.
const outsideVariable = "\x04directory"

// Invocation is a simple command in a script, a recipe or a package script.
type Invocation struct {
	File *model.File
	// Fields has ${…} for each unknown part.
	Fields []shell.Field
	// Directory is relative to the repository's root, unless it is outside the repository.
	Directory string
}

// An invocationRecorder collects the commands of a trace that satisfy matches.
type invocationRecorder struct {
	matches     func(args []string) bool
	rootPath    string
	invocations []Invocation
}

// FindInvocations returns the commands in the code of command for which matches returns true, and that code. The
// repository's root is spelt rootPath in their fields. isComplete is false if the analysis exceeded a limit.
func (f *Follower) FindInvocations(
	command Command, rootPath string, matches func(args []string) bool,
) (invocations []Invocation, code Code, isComplete bool) {
	recorded := &invocationRecorder{matches: matches, rootPath: rootPath}
	t := f.newTrace(maxScriptFiles)
	t.invocationRecorder = recorded
	previousDepthErrors := f.depthErrorCount
	t.runTopLevelCommand(command)
	t.code.cache = f.Cache
	return recorded.invocations, t.code, t.exceededLimit == "" && f.depthErrorCount == previousDepthErrors
}

// recordInvocation passes args, one expansion of call, to the trace's recorder if it has one.
func (w *walker) recordInvocation(call *syntax.CallExpr, args []string) {
	recorded := w.invocationRecorder
	if recorded == nil || len(args) == 0 {
		return
	}
	if len(args) > 1 && shell.ContainsWord("cd pushd", args[0]) {
		w.trackOutsideDirectory(args[len(args)-1])
	}
	if w.file == "" || !recorded.matches(args) {
		return
	}
	file, found := w.readPath(w.file)
	if !found {
		return
	}
	invocation := Invocation{File: file.Source, Directory: w.dir()}
	if outside := w.vars[outsideVariable]; outside != nil {
		invocation.Directory = w.formatArgument(outside[0])
	}
	unquoted := w.listUnquotedValues(call)
	for _, arg := range args {
		field := shell.Field{Text: w.formatArgument(arg), IsQuoted: !slices.Contains(unquoted, arg)}
		invocation.Fields = append(invocation.Fields, field)
	}
	recorded.invocations = append(recorded.invocations, invocation)
}

// trackOutsideDirectory records a change to a directory outside the repository, which changeDir ignores.
func (w *walker) trackOutsideDirectory(word string) {
	_, inRepository := resolvePath(word, w.dir())
	switch {
	case word == "-" || strings.HasPrefix(word, root):
		w.replaceVariable(outsideVariable, nil)
	case !inRepository:
		w.replaceVariable(outsideVariable, []string{word})
	}
}

// listUnquotedValues returns the values of the arguments of call that the shell splits into fields.
func (w *walker) listUnquotedValues(call *syntax.CallExpr) []string {
	var values []string
	for _, word := range call.Args {
		if parameter, ok := word.Parts[0].(*syntax.ParamExp); ok && parameter.Exp == nil {
			for _, list := range w.expandWord(word) {
				values = union(values, strings.Split(list, separator))
			}
		}
	}
	return values
}

// formatArgument replaces the sentinels in arg, and reads a file whose content is the whole argument.
func (w *walker) formatArgument(arg string) string {
	if name, isContent := strings.CutPrefix(arg, fileContent); isContent {
		if repoPath, inRepository := resolvePath(name, w.dir()); inRepository {
			if file, found := w.readPath(repoPath); found && len(file.Source.Text) <= maxValueLength {
				return strings.TrimSpace(strings.TrimPrefix(file.Source.Text, model.BOM))
			}
		}
	}
	const expansion = "${…}"
	return strings.NewReplacer(
		root, w.invocationRecorder.rootPath, externalPath, "~", processOutput, expansion, unknown, expansion,
		fileContent, expansion, separator, " ",
	).Replace(arg)
}
