package program

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agentgate/internal/shell"
	"agentgate/internal/source"
	"agentgate/internal/tree"
)

// Options of npm, pnpm, yarn and bun that take a value.
const (
	directoryOptions = "--prefix -C --dir --cwd"
	workspaceOptions = "-w --workspace --filter -F"
	packageOptions   = directoryOptions + " " + workspaceOptions + " -p --package --loglevel --registry --env-file --config"
)

// A workspace is a package of a monorepo.
type workspace struct {
	name string
	dir  string
}

// readJSON returns a nil value for a file that is missing or invalid.
func (f *Follower) readJSON(repoPath string) (File, *source.Value) {
	file, found := f.readPath(repoPath)
	if !found {
		return file, nil
	}
	return file, f.documents.Get(file.Source.Text, func() *source.Value {
		value, _ := source.ParseJSON(file.Source)
		return value
	})
}

// findEnclosingWorkspaces returns the packages of the monorepo that contains a directory.
func (t *trace) findEnclosingWorkspaces(dir string) []workspace {
	for _, outer := range tree.ListAncestors(dir) {
		found := t.workspaces.Get(t.graph, outer, func() Metered[[]workspace] {
			search := NewFollower(t.Cache).newTrace(0)
			workspaces := search.listWorkspaces(outer)
			return Metered[[]workspace]{value: workspaces, steps: search.steps}
		})
		if found.steps > 0 && t.markVisited("workspaces", outer) {
			t.steps += found.steps
			t.totalSteps += found.steps
		}
		if len(found.value) > 0 {
			return found.value
		}
	}
	return nil
}

func (t *trace) listWorkspaces(dir string) []workspace {
	_, manifest := t.readJSON(tree.Join(dir, "package.json"))
	declared := manifest.Get("workspaces")
	patterns := cmp.Or(declared.Get("packages"), declared).Strings()
	if file, found := t.readPath(tree.Join(dir, "pnpm-workspace.yaml")); found {
		config, _ := source.ParseYAML(file.Source)
		patterns = append(patterns, config.Get("packages").Strings()...)
	}
	var workspaces []workspace
	for _, pattern := range patterns {
		for _, entry := range t.glob(path.Join(dir, pattern, "package.json")) {
			_, manifest := t.readJSON(entry.Path)
			workspaces = append(workspaces, workspace{name: manifest.Get("name").Str(), dir: path.Dir(entry.Path)})
		}
	}
	return workspaces
}

// runPackageManager reports false if it is given a script file that is missing.
func (w *walker) runPackageManager(tool string, args []string) bool {
	ownArgs := args
	if end := slices.Index(args, "--"); end >= 0 {
		ownArgs = args[:end]
	}
	if dir := shell.FindOptionValue(ownArgs, directoryOptions); dir != "" {
		w.changeDir(dir)
	}
	options := packageOptions
	filter := shell.FindOptionValue(ownArgs, workspaceOptions)
	if tool == "pnpm" && slices.Contains(ownArgs, "-w") {
		options = directoryOptions // for pnpm, -w means the monorepo's root
		filter = ""
	}
	isRecursive := slices.ContainsFunc(ownArgs, func(arg string) bool {
		return shell.ContainsWord("--recursive --workspaces -ws", arg) || tool == "pnpm" && arg == "-r"
	})
	if isRecursive {
		filter = cmp.Or(filter, "*")
	}
	node, _ := shell.LookupInterpreter("node")
	if code := shell.FindOptionValue(ownArgs, "-e --eval"); tool == "bun" && code != "" {
		return w.runInterpreter(node, args)
	}
	words := shell.SkipOptions(args, options)
	if tool == "yarn" && len(words) > 2 && words[0] == "workspace" {
		filter = words[1]
		words = words[2:]
	}
	if len(words) == 0 {
		return true
	}

	switch words[0] {
	case "run", "run-script":
		words = shell.SkipOptions(words[1:], options)
	case "exec", "x", "dlx":
		w.runPackageBinary(words[1:])
		return true
	case "install", "i", "ci":
		words = []string{"install"}
		w.runPackageScript(w.dir(), "prepare", nil)
	case "t":
		words = []string{"test"}
	}
	if len(words) == 0 {
		return true
	}
	found := false
	for _, dir := range w.selectWorkspaces(filter) {
		found = w.runPackageScript(dir, words[0], words[1:]) || found
	}
	switch {
	case found || tool == "npm" || words[0] == "test":
	case tool == "bun" && !isKnownTool(words[0]):
		return w.runInterpreter(node, words)
	default:
		w.runPackageBinary(words)
	}
	return true
}

// selectWorkspaces returns the directories of the packages that a name, path or pattern selects.
func (w *walker) selectWorkspaces(filter string) []string {
	if filter == "" {
		return []string{w.dir()}
	}
	filter = strings.Trim(strings.ReplaceAll(filter, "...", ""), "{}^")
	if dir, inRepository := resolvePath(filter, w.dir()); inRepository && w.isDir(dir) {
		return []string{dir}
	}
	var dirs []string
	for _, item := range w.findEnclosingWorkspaces(w.dir()) {
		matches := func(name string) bool {
			matched, _ := path.Match(path.Clean(filter), name)
			return matched
		}
		if slices.ContainsFunc([]string{item.name, path.Base(item.name), item.dir}, matches) {
			dirs = append(dirs, item.dir)
		}
	}
	return dirs
}

// runPackageScript follows the scripts of the nearest package.json that a name or pattern selects, with those
// that run before and after them. It reports whether there are any.
func (w *walker) runPackageScript(dir, pattern string, args []string) bool {
	repoPath := w.findNearestFile(dir, "package.json")
	if repoPath == "" {
		return false
	}
	file, manifest := w.readJSON(repoPath)
	if manifest == nil {
		w.addUnparsedFile(repoPath)
		return true
	}
	pattern = strings.ReplaceAll(pattern, unknown, "*")
	found := false
	for _, script := range manifest.Get("scripts").Entries() {
		name := strings.TrimPrefix(strings.TrimPrefix(script.Key, "pre"), "post")
		isHook := name == pattern && script.Key != pattern
		if matched, _ := path.Match(pattern, script.Key); isHook {
			w.runTask(file, "scripts."+script.Key, script.Value, nil)
		} else if matched || script.Key == pattern {
			w.runTask(file, "scripts."+script.Key, script.Value, args)
			found = true
		}
	}
	if found {
		w.addNpmSettings(path.Dir(repoPath))
	}
	return found
}

// addUnparsedFile adds the whole of a file that cannot be split into parts.
func (w *walker) addUnparsedFile(repoPath string) {
	for _, entry := range w.lookupFiles(repoPath) {
		w.addFile(w.readEntry(entry))
	}
}

// runTask follows one entry of a file of tasks: a command line, or a list of them.
func (w *walker) runTask(file File, part string, task *source.Value, args []string) {
	w.addValuePart(file, part, task)
	if !w.markVisited("task", file.Path, part, strings.Join(args, separator)) {
		return
	}
	inner := w.enterFile(file.Path)
	inner.dirs = []string{path.Dir(file.Path)}
	inner.args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "--" })
	for _, line := range append(task.Strings(), task.Str(), task.Get("command").Str()) {
		if line != "" && len(inner.args) > 0 {
			line += ` "$@"`
		}
		inner.runLine(line)
	}
}

// addNpmSettings adds the lines of .npmrc that change how every script runs.
func (w *walker) addNpmSettings(dir string) {
	file, found := w.readPath(w.findNearestFile(dir, ".npmrc"))
	if !found {
		return
	}
	for line := range strings.Lines(file.Source.Text) {
		key, value, _ := strings.Cut(line, "=")
		key = strings.TrimSpace(key)
		if shell.ContainsWord("script-shell node-options", key) {
			w.addPart(file, key, strings.TrimSpace(value))
		}
	}
}

// runPackageBinary follows `npx NAME`, which may be one of the package's own programs.
func (w *walker) runPackageBinary(args []string) {
	words := shell.SkipOptions(args, packageOptions+" -c --call")
	if line := shell.FindOptionValue(args[:len(args)-len(words)], "-c --call"); line != "" {
		w.newSubshell().runLine(line)
	}
	if len(words) == 0 {
		return
	}
	dir := w.dir()
	name := words[0]
	repoPath, inRepository := resolvePath(name, dir)
	isDirectory := inRepository && strings.ContainsAny(name[:1], "./") && w.isDir(repoPath)
	if isDirectory {
		dir = repoPath
	}
	if !isKnownTool(shell.NormalizeProgram(name)) {
		manifestPath := w.findNearestFile(dir, "package.json")
		_, manifest := w.readJSON(manifestPath)
		programs := manifest.Get("bin")
		if isDirectory || manifest.Get("name").Str() == name {
			w.runPackagePrograms(manifestPath, programs)
		} else {
			w.runPackagePrograms(manifestPath, programs.Get(name))
		}
	}
	if strings.HasPrefix(name, "@") {
		words = append([]string{path.Base(name)}, words[1:]...)
	}
	if !isDirectory {
		w.runCommand(words)
	}
}

// runPackagePrograms follows a path under `bin`, or a map of them.
func (w *walker) runPackagePrograms(manifestPath string, programs *source.Value) {
	// If the executable is a build output that does not exist, the command runs the published package.
	for _, entry := range w.lookupFiles(path.Join(path.Dir(manifestPath), programs.Str())) {
		w.enterFile(manifestPath).runFile(entry, launchOptions{})
	}
	for _, entry := range programs.Entries() {
		w.runPackagePrograms(manifestPath, entry.Value)
	}
}

func (w *walker) runDeno(args []string) bool {
	const withValue = "-c --config --import-map --cwd"
	words := shell.SkipOptions(args, withValue)
	if len(words) == 0 || shell.ContainsWord("fmt lint check test", words[0]) {
		return true
	}
	node, _ := shell.LookupInterpreter("node")
	operands := shell.SkipOptions(words[1:], withValue)
	switch {
	case len(operands) > 0 && words[0] == "task":
		if !w.runNamedTask("tasks", operands, "deno.json", "deno.jsonc") {
			w.runPackageScript(w.dir(), operands[0], operands[1:])
		}
		return true
	case words[0] == "eval":
		return w.runInterpreter(node, append([]string{"-e"}, operands...))
	case shell.ContainsWord("run serve", words[0]):
		words = operands
	}
	return w.runInterpreter(node, words)
}

func (w *walker) runComposer(args []string) {
	words := shell.SkipOptions(args, "")
	if len(words) > 1 && shell.ContainsWord("run run-script", words[0]) {
		words = words[1:]
	}
	if len(words) > 0 {
		w.runNamedTask("scripts", words, "composer.json")
	}
}

// runNamedTask follows the task that the first word names, under a key of the nearest of the JSON files.
func (w *walker) runNamedTask(key string, words []string, fileNames ...string) bool {
	repoPath := w.findNearestFile(w.dir(), fileNames...)
	if repoPath == "" {
		return false
	}
	file, config := w.readJSON(repoPath)
	if config == nil {
		w.enterFile(repoPath).runWord(ToAbsolutePath(repoPath), launchOptions{language: shell.LanguageOtherShell})
		return true
	}
	task := config.Get(key).Get(words[0])
	if task != nil {
		w.runTask(file, key+"."+words[0], task, words[1:])
	}
	return task != nil
}
