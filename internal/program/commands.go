package program

import (
	"path"
	"strings"

	"agentgate/internal/lazy"
	"agentgate/internal/shell"
)

// runCommand follows one simple command.
func (w *walker) runCommand(args []string) {
	if len(args) == 0 || !w.consumeStep() {
		return
	}
	if defined := w.functions[args[0]]; defined != nil {
		w.runFunction(defined, args[1:])
		return
	}
	if w.runBuiltin(args[0], args[1:]) {
		return
	}
	if !shell.ContainsWord("tee touch rm mv", args[0]) {
		for _, arg := range args[1:] {
			w.addRulesFile(path.Dir(w.file), arg, false)
		}
	}
	w.nesting++
	canStart := w.runProgram(args[0], args[1:])
	w.nesting--
	w.addDeclarations(args)
	w.addNamedFiles(args)
	if canStart && w.file == "" && !shell.IsProcessWrapper(shell.NormalizeProgram(args[0])) {
		w.runnableCount++
	}
}

// runBuiltin handles the commands that only change the shell or print a path, and reports whether this is one.
func (w *walker) runBuiltin(name string, args []string) bool {
	operands := shell.ListOperands(args)
	first := ""
	if len(operands) > 0 {
		first = operands[0]
	}
	switch name {
	case "cd", "pushd", "Set-Location":
		w.changeDir(first)
	case "[", "test":
		w.toleratesMissing = true
	case "shift":
		w.args = w.args[min(1, len(w.args)):]
	case "read", "mapfile", "readarray":
		for _, variable := range operands {
			w.setVariable(variable, w.readStdin())
		}
	case "pwd":
		w.writeStdout(ToAbsolutePath(w.dir()))
	case "dirname":
		w.writeStdout(getDirectoryName(first))
	case "basename":
		w.writeStdout(strings.TrimSuffix(path.Base(first), strings.Join(operands[min(1, len(operands)):], "")))
	case "realpath", "readlink", "greadlink", "cygpath", "wslpath":
		w.writeStdout(w.resolveAbsolute(first))
	case "which":
		w.writeStdout(first)
	case "echo":
		w.writeStdout(strings.Join(operands, " "))
	case "printf":
		w.writeStdout(listPrintedValues(first, operands)...)
	case "true", ":":
	default:
		return false
	}
	return true
}

var formatVerb = lazy.Regexp(`%[sq]`)

// listPrintedValues returns what printf prints. operands starts with format, which is kept only if it is an assignment.
func listPrintedValues(format string, operands []string) []string {
	if !strings.Contains(format, "%") {
		return operands
	}
	values := operands[1:]
	if !strings.Contains(format, "=") {
		return values
	}
	remaining := values
	assignment := formatVerb().ReplaceAllStringFunc(format, func(string) string {
		if len(remaining) == 0 {
			return ""
		}
		value := remaining[0]
		remaining = remaining[1:]
		return value
	})
	return append([]string{assignment}, remaining...)
}

func (w *walker) writeStdout(values ...string) { w.stdout = union(w.stdout, values) }

// readStdin returns what a command may read from its standard input, as words.
func (w *walker) readStdin() []string {
	if len(w.stdin) == 0 {
		return []string{unknown}
	}
	return w.stdin
}

// runProgram reports false if the program is a script of the repository that cannot start.
func (w *walker) runProgram(word string, args []string) bool {
	// The file contains a command, or a list of them.
	if strings.HasPrefix(word, fileContent) {
		w.newSubshell().runLine(word)
		return true
	}
	name := shell.NormalizeProgram(word)
	switch {
	case strings.ContainsAny(word, `/\`):
		isFound := len(w.findFiles(word)) > 0
		_, inRepository := resolvePath(word, w.dir())
		if isFound || !isKnownTool(name) && (inRepository || isPattern(word)) {
			canStart := w.runWord(word, launchOptions{direct: true, args: args})
			if !isFound {
				w.runOperands(args)
			}
			return canStart
		}
	case strings.Contains(word, unknown):
		w.addGap("it runs a command that is chosen while it runs")
	default:
		for _, entry := range w.findInPath(word) {
			w.runFile(entry, launchOptions{direct: true, args: args})
		}
		if isBatchFile(word) || path.Ext(word) == ".ps1" {
			return w.runWord(word, launchOptions{args: args})
		}
	}
	return w.runTool(name, args)
}

func isKnownTool(name string) bool {
	_, isInterpreter := shell.LookupInterpreter(name)
	return isInterpreter || shell.ContainsWord(dataTools, name) || shell.IsProcessWrapper(name) ||
		shell.ContainsWord(runners, name)
}

// runners lists the other tools that runTool knows.
const runners = `npm pnpm yarn bun npx pnpx bunx deno uv uvx poetry pipenv pdm hatch rye pipx go cargo make gmake
	just task composer run-s run-p npm-run-all run-parts mise poe dotnet`

// runTool follows a program that is installed on the machine.
func (w *walker) runTool(name string, args []string) bool {
	if interpreter, found := shell.LookupInterpreter(name); found {
		return w.runInterpreter(interpreter, args)
	}
	switch name {
	case "source", ".":
		return len(args) == 0 || w.runSourced(args[0])
	case "eval":
		w.runLine(strings.Join(args, " "))
	case "trap", "su", "script", "concurrently":
		for _, line := range shell.ListOperands(args) {
			w.runLine(strings.Replace(line, "npm:", "npm run ", 1))
		}
	case "cmd":
		w.newSubshell().runLine(strings.Join(args[min(1, len(args)):], " "))
	case "npm", "pnpm", "yarn", "bun":
		return w.newSubshell().runPackageManager(name, args)
	case "npx", "pnpx", "bunx":
		w.runPackageBinary(args)
	case "run-s", "run-p", "npm-run-all":
		for _, pattern := range shell.ListOperands(args) {
			w.runPackageScript(w.dir(), pattern, nil)
		}
	case "deno":
		return w.runDeno(args)
	case "composer":
		w.runComposer(args)
	case "uv", "uvx", "poetry", "pipenv", "pdm", "hatch", "rye", "pipx":
		return w.newSubshell().runPythonTool(name, args)
	case "go":
		w.newSubshell().runGo(args)
	case "cargo":
		w.runCargo(args)
	case "make", "gmake":
		w.newSubshell().runMake(args)
	case "just":
		w.newSubshell().runJust(args)
	case "task":
		w.newSubshell().runTaskfile(args)
	case "mise":
		w.runMise(args)
	case "poe":
		w.runTOMLTask(shell.ListOperands(args), "pyproject.toml")
	case "pre-commit", "prek":
		w.runPreCommit()
	case "dotnet":
		w.runDotnet(args)
	case "run-parts":
		for _, dir := range shell.ListOperands(args) {
			w.runWord(dir+"/*", launchOptions{})
		}
	case "find":
		w.runFind(args)
	default:
		w.runOtherTool(name, args)
	}
	return true
}

func (w *walker) runOtherTool(name string, args []string) {
	switch {
	case name == "command" && len(args) > 1 && shell.ContainsWord("-v -V", args[0]):
		w.writeStdout(args[1])
	case shell.IsProcessWrapper(name):
		w.runWrapped(name, args)
	case shell.ContainsWord(dataTools, name):
		w.runDataTool(name, args)
	default:
		w.writeStdout(unknown)
		for _, fileName := range listTaskFiles(name) {
			if repoPath := w.findNearestFile(w.dir(), fileName); repoPath != "" {
				w.enterFile(repoPath).runWord(ToAbsolutePath(repoPath), launchOptions{})
			}
		}
		w.runOperands(args)
	}
}

// listTaskFiles returns the files that define the tasks of tool. Each is treated as code in its entirety.
func listTaskFiles(tool string) []string {
	switch tool {
	case "rake":
		return []string{"Rakefile"}
	case "nox":
		return []string{"noxfile.py"}
	case "tox":
		return []string{"tox.ini"}
	case "invoke", "inv":
		return []string{"tasks.py"}
	case "gulp":
		return []string{"gulpfile.js", "gulpfile.mjs", "gulpfile.ts"}
	case "mage":
		return []string{"magefile.go"}
	case "lefthook":
		return []string{"lefthook.yml", ".lefthook.yml"}
	}
	return nil
}

func (w *walker) runSourced(word string) bool {
	if printed, isProcess := strings.CutPrefix(word, processOutput); isProcess {
		w.runLine(printed)
		return true
	}
	return w.runWord(word, launchOptions{language: shell.LanguagePOSIX, sourced: true})
}
