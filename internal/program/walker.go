package program

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agentgate/internal/display"
	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/shell"
	"agentgate/internal/tree"
	"agentgate/internal/xslices"
)

// A walker walks commands in order without running them. It takes every branch, so a variable contains all the
// values that it may have.
type walker struct {
	*trace
	// file is the script that is being walked. It is empty in the command itself.
	file string
	// dirs contains the directories that the shell may be in, the latest first.
	dirs []string
	vars map[string][]string
	// variablesHash is the sum of hashVariable over vars. Only replaceVariable may change either.
	variablesHash uint64
	args          []string
	functions     map[string]*function
	// stdin and stdout contain the possible values of standard input and standard output.
	stdin  []string
	stdout []string
	// toleratesMissing is set after the command has tested for a file or changed directory.
	toleratesMissing bool
	// suppressesGaps is set in code that may be unreachable.
	suppressesGaps bool
	// limit is File.Limit for the files that are found from here.
	limit string
	// pythonPaths caches where Python looks for the modules that file imports.
	pythonPaths *lazy.Map[string, []string]
}

func (w *walker) dir() string { return w.dirs[0] }

// newSubshell returns a copy whose variables and directory can change without effect on this shell.
func (w *walker) newSubshell() *walker {
	sub := *w
	sub.vars = maps.Clone(w.vars)
	sub.stdout = nil
	w.steps += len(w.vars) / 100
	return &sub
}

// enterFile returns a subshell for the code in a file.
func (w *walker) enterFile(file string) *walker {
	sub := w.newSubshell()
	sub.file = file
	sub.pythonPaths = new(lazy.Map[string, []string])
	return sub
}

func (w *walker) changeDir(word string) {
	w.toleratesMissing = true
	for _, from := range w.dirs {
		if dir, inRepository := resolvePath(word, from); inRepository && !isPattern(dir) {
			if w.isDir(dir) || from == w.dirs[len(w.dirs)-1] {
				w.pushDir(dir)
				return
			}
		}
	}
}

// pushDir keeps the earlier directories too, since the change may be in a branch that is not taken.
func (w *walker) pushDir(dir string) {
	const maxEarlier = 4
	w.dirs = slices.Concat([]string{dir}, w.dirs[max(len(w.dirs)-maxEarlier, 0):])
}

// parseShell returns nil if text cannot be parsed.
func (t *trace) parseShell(text string) *syntax.File {
	for name := range t.command.DirectoryVariables {
		text = strings.ReplaceAll(text, "%"+name+"%", "${"+name+"}")
	}
	return t.shells.Get(text, func() *syntax.File {
		// Remove a BOM and CRLF line endings, and convert PowerShell's variables to POSIX syntax.
		posix := strings.ReplaceAll(strings.TrimPrefix(text, model.BOM), "\r\n", "\n")
		posix = strings.ReplaceAll(strings.ReplaceAll(posix, "$env:", "$"), "${env:", "${")
		file, err := shell.Parse(posix)
		if err != nil {
			return nil
		}
		return file
	})
}

// runLine walks shell code.
func (w *walker) runLine(line string) {
	if repoPath, isFile := strings.CutPrefix(line, fileContent); isFile {
		w.runWord(repoPath, launchOptions{language: shell.LanguagePOSIX, sourced: true})
		return
	}
	file := w.parseShell(line)
	if file == nil {
		w.runnableCount++
		w.runReferencedScripts(line)
		return
	}
	w.nesting++
	w.runStatements(file.Stmts)
	w.nesting--
}

func (w *walker) runShellFile(file File, launch launchOptions) {
	if slices.Contains(w.runningScripts, file.Path) {
		return
	}
	w.runningScripts = append(w.runningScripts, file.Path)
	defer func() { w.runningScripts = w.runningScripts[:len(w.runningScripts)-1] }()
	scriptPaths := []string{ToAbsolutePath(file.Path)}
	if launch.path != "" {
		scriptPaths = union(scriptPaths, []string{launch.path})
	}
	if launch.sourced {
		outerFile := w.file
		outerSource := w.vars["BASH_SOURCE"]
		w.file = file.Path
		w.replaceVariable("BASH_SOURCE", scriptPaths)
		w.runLine(file.Source.Text)
		w.file = outerFile
		w.replaceVariable("BASH_SOURCE", outerSource)
		return
	}
	if !w.markVisited("script", file.Path, w.dir(), strings.Join(launch.args, separator)) {
		return
	}
	script := w.enterFile(file.Path)
	script.args = launch.args
	script.functions = map[string]*function{}
	script.replaceVariable("0", scriptPaths)
	script.replaceVariable("BASH_SOURCE", scriptPaths)
	script.shareWalk(file, shellScriptWalk, func() {
		script.runLine(file.Source.Text)
		script.runUncalledFunctions()
	})
}

func (w *walker) runStatements(statements []*syntax.Stmt) {
	for _, statement := range statements {
		w.runStatement(statement)
	}
}

func (w *walker) runStatement(statement *syntax.Stmt) {
	if !w.consumeStep() {
		return
	}
	outerStdin := w.stdin
	writesEnvironment := false
	for _, redirect := range statement.Redirs {
		targets := w.applyRedirect(redirect)
		writesEnvironment = writesEnvironment ||
			redirect.Op != syntax.RdrIn && slices.Contains(targets, environmentFile)
	}
	switch {
	case statement.Cmd == nil:
		w.stdout = union(w.stdout, w.stdin) // $(<file)
	case writesEnvironment:
		outerStdout := w.stdout
		w.stdout = nil
		syntax.Walk(statement.Cmd, w.visitNode)
		w.runEnvironmentFile(w.stdout)
		w.stdout = outerStdout
	default:
		syntax.Walk(statement.Cmd, w.visitNode)
	}
	w.stdin = outerStdin
}

// runEnvironmentFile follows the texts that a hook writes to environmentFile. A program in a directory that they add to
// PATH can replace any command that the agent runs without a prompt, so each is part of the hook's code.
func (w *walker) runEnvironmentFile(texts []string) {
	session := w.enterFile(cmp.Or(w.file, environmentFile))
	session.suppressesGaps = true
	for _, text := range texts {
		session.runLine(strings.ReplaceAll(text, `\n`, "\n"))
	}
	for _, dir := range session.listVariableDirectories("PATH") {
		session.limit = "the hook adds " + display.Quote(dir) + " to `PATH`"
		for _, entry := range w.glob(tree.Join(dir, "*")) {
			if entry.Executable || entry.Kind == tree.KindSubmodule {
				session.runFile(entry, launchOptions{})
			}
		}
	}
}

// applyRedirect returns the values of the redirect's word.
func (w *walker) applyRedirect(redirect *syntax.Redirect) []string {
	values := w.expandWord(redirect.Word)
	switch {
	case redirect.Hdoc != nil:
		w.stdin = w.expandParts(redirect.Hdoc.Parts, true)
	case redirect.Op == syntax.WordHdoc:
		w.stdin = values
	case redirect.Op == syntax.RdrIn:
		w.stdin = xslices.Map(values, w.markFileContent)
		for _, word := range values {
			w.addRulesFile(path.Dir(w.file), word, true)
		}
	}
	return values
}

// markFileContent returns the sentinel for the content of the file word, or the output of a process substitution.
func (w *walker) markFileContent(word string) string {
	if printed, isProcess := strings.CutPrefix(word, processOutput); isProcess {
		return printed
	}
	return fileContent + w.resolveAbsolute(word)
}

// resolveAbsolute returns a word as an absolute path, if it names one in the repository.
func (w *walker) resolveAbsolute(word string) string {
	if repoPath, inRepository := resolvePath(word, w.dir()); inRepository {
		return ToAbsolutePath(repoPath)
	}
	return word
}

// visitNode handles the nodes that run commands or set variables, and lets syntax.Walk go into the others.
func (w *walker) visitNode(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.Stmt:
		w.runStatement(node)
	case *syntax.CallExpr:
		w.runCall(node)
	case *syntax.Assign:
		w.applyAssignment(node)
	case *syntax.Word:
		w.expandWord(node)
	case *syntax.Subshell:
		w.stdout = union(w.stdout, w.captureOutput(node.Stmts))
	case *syntax.FuncDecl:
		if node.Name != nil {
			w.functions[node.Name.Value] = &function{body: node.Body, file: w.file, outputs: map[callState][]string{}}
		}
	case *syntax.WordIter:
		w.setLoopVariable(node)
	case *syntax.BinaryCmd:
		if node.Op != syntax.Pipe && node.Op != syntax.PipeAll {
			return true
		}
		outerStdin := w.stdin
		w.stdin = w.captureOutput([]*syntax.Stmt{node.X})
		w.runStatement(node.Y)
		w.stdin = outerStdin
	case *syntax.TestClause:
		w.toleratesMissing = true
		return true
	default:
		return true
	}
	return false
}

// captureOutput walks statements in a subshell, and returns what they may print.
func (w *walker) captureOutput(statements []*syntax.Stmt) []string {
	sub := w.newSubshell()
	sub.runStatements(statements)
	if len(sub.stdout) == 0 {
		return []string{unknown}
	}
	return sub.stdout
}

func (w *walker) setLoopVariable(loop *syntax.WordIter) {
	var values []string
	if !loop.InPos.IsValid() {
		values = w.args
	}
	for _, item := range loop.Items {
		for _, list := range w.expandWord(item) {
			values = union(values, strings.Split(list, separator))
		}
	}
	w.replaceVariable(loop.Name.Value, values)
}

func (w *walker) applyAssignment(assignment *syntax.Assign) {
	if assignment.Name == nil {
		return
	}
	name := assignment.Name.Value
	var values []string
	if assignment.Array != nil {
		var elements []*syntax.Word
		for _, element := range assignment.Array.Elems {
			if element.Value != nil {
				elements = append(elements, element.Value)
			}
		}
		for _, list := range w.expandWords(elements) {
			values = append(values, strings.Join(list, separator))
		}
	} else if assignment.Value != nil {
		values = w.expandParts(assignment.Value.Parts, true)
	}
	if assignment.Append && len(w.vars[name]) > 0 {
		if assignment.Array != nil {
			values = concatenate([]string{separator}, values)
		}
		values = concatenate(w.vars[name], values)
	}
	w.setVariable(name, values)
}

func (w *walker) setVariable(name string, values []string) {
	w.replaceVariable(name, union(values, w.vars[name]))
}

func (w *walker) runCall(call *syntax.CallExpr) {
	for _, assignment := range call.Assigns {
		w.applyAssignment(assignment)
	}
	for _, args := range w.expandWords(call.Args) {
		w.recordInvocation(call, args)
		w.runCommand(args)
	}
}

// listVariableDirectories returns the repository's directories in a variable such as PATH.
func (w *walker) listVariableDirectories(name string) []string {
	var dirs []string
	for _, value := range w.vars[name] {
		for word := range strings.SplitSeq(value, ":") {
			if dir, inRepository := resolvePath(word, w.dir()); inRepository && !isPattern(dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

// findInPath returns the repository's programs of that name in the directories that were added to PATH.
func (w *walker) findInPath(name string) []tree.Entry {
	return xslices.FlatMap(w.listVariableDirectories("PATH"), func(dir string) []tree.Entry {
		return w.lookupFiles(tree.Join(dir, name))
	})
}
