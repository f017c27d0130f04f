package program

import (
	"path"
	"slices"
	"strings"

	"agentgate/internal/shell"
	"agentgate/internal/tree"
	"agentgate/internal/xslices"
)

func findPythonImports(text string) []reference {
	var references []reference
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\\\r\n", " "), "\\\n", " ") + "\n"
	end := 0
	for offset := range findOccurrences(text, "import") {
		if offset < end {
			continue
		}
		start := end + strings.LastIndexAny(text[end:offset], "\n;") + 1
		end = offset + strings.IndexAny(text[offset:], "\n;")
		// A parenthesized list of names can span several lines.
		if strings.HasPrefix(text[offset:], "import (") {
			end = max(end, offset+strings.IndexByte(text[offset:min(offset+4096, len(text))], ')'))
		}
		references = append(references, parsePythonImport(strings.TrimSpace(text[start:end]))...)
	}
	return references
}

func parsePythonImport(statement string) []reference {
	// As in `try: import x`.
	if head, rest, found := strings.Cut(statement, ": "); found && !strings.Contains(head, "import") {
		statement = strings.TrimSpace(rest)
	}
	if list, found := strings.CutPrefix(statement, "import "); found {
		return xslices.Map(parseImportedNames(list), func(module string) reference { return reference{text: module} })
	}
	if rest, found := strings.CutPrefix(statement, "from "); found {
		module, list, _ := strings.Cut(rest, " import")
		return []reference{{text: strings.TrimSpace(module), names: parseImportedNames(list)}}
	}
	for _, call := range []string{"import_module(", "__import__("} {
		if _, argument, found := strings.Cut(statement, call); found && !strings.HasPrefix(statement, "#") {
			literals := findStringLiterals(argument)
			if len(literals) > 0 && strings.ContainsAny(argument[:1], `"'`) && !strings.Contains(argument, "+") {
				return []reference{{text: literals[0]}}
			}
			return []reference{{kind: computed}}
		}
	}
	return nil
}

// parseImportedNames returns a and c for "(a as b, c)".
func parseImportedNames(list string) []string {
	var names []string
	for line := range strings.Lines(list) {
		line, _, _ = strings.Cut(line, "#")
		for item := range strings.SplitSeq(line, ",") {
			if words := strings.Fields(strings.Trim(item, " \t()")); len(words) > 0 {
				names = append(names, words[0])
			}
		}
	}
	return names
}

// addPythonPath puts a script's directory on the search path of the modules that it loads.
func (w *walker) addPythonPath(dir string) {
	w.setVariable("PYTHONPATH", []string{ToAbsolutePath(dir)})
}

// importPython follows a module and the names taken from it, which may be modules too.
func (w *walker) importPython(dir, module string, names []string) bool {
	relative := strings.TrimLeft(module, ".")
	var roots []string
	if dots := len(module) - len(relative); dots > 0 {
		roots = []string{path.Join(dir, strings.Repeat("../", dots-1))}
	} else {
		roots = w.getPythonRoots(dir)
	}
	found := false
	for _, from := range roots {
		repoPath, isLoaded := w.loadPythonModule(from, relative)
		found = found || isLoaded
		if len(names) == 0 || !w.isDir(repoPath) {
			continue
		}
		for _, name := range names {
			w.loadPythonModule(repoPath, name)
		}
	}
	return found
}

// getPythonRoots returns the module search path for a module in dir. A script that modifies sys.path may add any
// ancestor directory.
func (w *walker) getPythonRoots(dir string) []string {
	key := strings.Join(append([]string{dir, w.file, w.dir()}, w.vars["PYTHONPATH"]...), separator)
	return w.pythonPaths.Get(key, func() []string { return w.findPythonRoots(dir) })
}

func (w *walker) findPythonRoots(dir string) []string {
	roots := slices.Concat([]string{dir}, w.listVariableDirectories("PYTHONPATH"))
	if project := w.findNearestFile(dir, "pyproject.toml", "setup.py"); project != "" {
		roots = append(roots, path.Dir(project), path.Join(path.Dir(project), "src"))
	}
	if file, found := w.readPath(w.file); found && w.file != "" {
		added := w.searchPaths.Get(w.graph, [2]string{file.Identity, dir}, func() []string {
			return w.findSysPathEntries(dir, file.Source.Text)
		})
		for _, item := range added {
			w.addPythonPath(item)
		}
		roots = append(roots, added...)
	}
	return union(nil, roots)
}

// findSysPathEntries returns dir's ancestors and the directories in text's string literals, if text uses sys.path.
func (f *Follower) findSysPathEntries(dir, text string) []string {
	if !strings.Contains(text, "sys.path") {
		return nil
	}
	dirs := tree.ListAncestors(dir)
	for line := range strings.Lines(text) {
		if !strings.Contains(line, "sys.path") && !strings.Contains(line, "__file__") {
			continue
		}
		named := strings.TrimLeft(path.Join(findStringLiterals(line)...), "/"+unknown)
		for _, outer := range tree.ListAncestors(dir) {
			if repoPath := path.Join(outer, named); named != "" && f.isDir(repoPath) {
				dirs = union(dirs, []string{repoPath})
			}
		}
	}
	return dirs
}

// loadPythonModule follows the dotted name module under the directory from, including each parent package's
// __init__.py. It returns the module's path without an extension, and whether any file was found.
func (w *walker) loadPythonModule(from, module string) (repoPath string, found bool) {
	repoPath = from
	for name := range strings.SplitSeq(module, ".") {
		if isPattern(name) {
			break
		}
		repoPath = path.Join(repoPath, name)
		candidates := []string{tree.Join(repoPath, "__init__.py")}
		if name != "" {
			candidates = append(candidates, repoPath+".py")
		}
		for _, candidate := range candidates {
			for _, entry := range w.lookupFiles(candidate) {
				found = true
				w.checkLetterCase(candidate)
				w.runFile(entry, launchOptions{language: shell.LanguagePython})
			}
		}
	}
	return repoPath, found
}

// runPythonModule follows `python -m`. A module that is not in the repository is an installed tool.
func (w *walker) runPythonModule(module string, args []string) {
	inner := w.newSubshell()
	inner.addPythonPath(w.dir())
	inner.importPython(w.dir(), module, []string{"__main__"})
	if !shell.ContainsWord("py_compile compileall unittest json.tool venv", module) {
		w.runTool(module, args)
	}
}

// runPythonTool follows `uv run` and similar commands. It returns false if args name a missing script.
func (w *walker) runPythonTool(tool string, args []string) bool {
	words := shell.SkipOptions(args, shell.PythonRunnerOptions)
	if tool == "uv" && len(words) > 0 && words[0] == "tool" {
		words = words[1:]
	}
	if tool != "uvx" {
		if len(words) == 0 || words[0] != "run" {
			return true
		}
		words = shell.SkipOptions(words[1:], shell.PythonRunnerOptions)
	}
	if len(words) == 0 {
		return true
	}
	options := args[:len(args)-len(words)]
	if dir := shell.FindOptionValue(options, "--directory -C"); dir != "" {
		w.changeDir(dir)
	}
	project := w.dir()
	projectOption := shell.FindOptionValue(options, "--project --from --spec -P")
	if dir, inRepository := resolvePath(projectOption, project); inRepository {
		project = dir
	}

	switch {
	case slices.Contains(options, "-m") || slices.Contains(options, "--module"):
		w.runPythonModule(words[0], words[1:])
	case path.Ext(words[0]) == ".py" || slices.Contains(options, "--script"):
		return w.runScript(shell.LanguagePython, words[0], words[1:])
	case len(w.findFiles(words[0])) > 0:
		return w.runWord(words[0], launchOptions{args: words[1:]})
	default:
		// These install the tool from a registry, unless an option gives them another source.
		isIsolated := (tool == "uvx" || tool == "pipx" || args[0] == "tool") &&
			!slices.ContainsFunc(options, shell.IsOption)
		if !isIsolated && !isKnownTool(shell.NormalizeProgram(words[0])) {
			w.runEntryPoint(project, words[0])
		}
		w.runCommand(words)
	}
	return true
}

// runEntryPoint follows a line such as `name = "package.module:main"` under a scripts table of pyproject.toml.
func (w *walker) runEntryPoint(dir, name string) {
	file, found := w.readPath(w.findNearestFile(dir, "pyproject.toml", "Pipfile"))
	if !found {
		return
	}
	inScripts := false
	for line := range strings.Lines(file.Source.Text) {
		if strings.HasPrefix(line, "[") {
			inScripts = strings.Contains(line, "scripts]")
		}
		key, value, _ := strings.Cut(line, "=")
		if !inScripts || strings.Trim(key, " \t\"'") != name || !w.markVisited("entry point", file.Path, name) {
			continue
		}
		w.addPart(file, "scripts."+name, strings.TrimSpace(value))
		inner := w.enterFile(file.Path)
		for _, target := range findStringLiterals(value) {
			module, _, _ := strings.Cut(target, ":")
			if !inner.importPython(path.Dir(file.Path), module, nil) {
				inner.runLine(target)
			}
		}
	}
}
