package program

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/shell"
	"agentgate/internal/xslices"
)

// A recipeFile is a Makefile or a justfile, split into sections that are versioned separately.
type recipeFile struct {
	File
	recipes []*recipe
	// variables contains every value that is assigned to each name.
	variables map[string][]string
	includes  []string
	// global contains the other lines, such as conditions and exports, which can affect every recipe.
	global []string
}

type recipe struct {
	targets       []string
	prerequisites []string
	header        string
	body          []string
}

// globalVariables change how make runs every recipe.
const globalVariables = "SHELL .SHELLFLAGS MAKEFLAGS PATH .DEFAULT_GOAL .RECIPEPREFIX"

var (
	assignmentLine    = lazy.Regexp(`^((?:export|override|alias)\s+)?([\w.-]+)\s*(?::{1,3}=|[?+!]?=)\s*(.*)$`)
	variableReference = lazy.Regexp(`\$\$|\$[({]([\w.-]+)[)}]|\{\{\s*([\w-]+)(?:\(\))?\s*\}\}|\$[<^]`)
	identifier        = lazy.Regexp(`[\w.-]+`)
)

func parseRecipes(file File, isJust bool) *recipeFile {
	parsed := &recipeFile{File: file, variables: map[string][]string{}}
	text := strings.ReplaceAll(strings.ReplaceAll(file.Source.Text, "\r\n", "\n"), "\\\n", " ")
	var current *recipe
	defining := ""
	for line := range strings.SplitSeq(strings.TrimPrefix(text, model.BOM), "\n") {
		trimmed := strings.TrimSpace(line)
		first, rest, _ := strings.Cut(trimmed, " ")
		isIndented := strings.HasPrefix(line, "\t") || isJust && strings.HasPrefix(line, " ")
		switch {
		case trimmed == "" || strings.HasPrefix(trimmed, "#") && !strings.HasPrefix(trimmed, "#!"):
		case first == "endef":
			defining = ""
		case defining != "":
			parsed.variables[defining] = append(parsed.variables[defining], trimmed)
		case isIndented && current != nil:
			current.body = append(current.body, trimmed)
		case first == "define":
			defining = strings.Trim(rest, " :=")
		case shell.ContainsWord("include -include sinclude import import? mod mod?", first):
			names := strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(rest))
			parsed.includes = append(parsed.includes, names...)
		case shell.ContainsWord("ifeq ifneq ifdef ifndef else endif", first) && current != nil:
			current.body = append(current.body, "# "+trimmed)
		default:
			current = parsed.parseLine(trimmed, isJust)
		}
	}
	return parsed
}

// parseLine reads a line outside any recipe, and returns the recipe that it starts, if any.
func (f *recipeFile) parseLine(line string, isJust bool) *recipe {
	if match := assignmentLine().FindStringSubmatch(line); match != nil {
		name := match[2]
		if strings.HasPrefix(match[1], "alias") {
			f.recipes = append(f.recipes, &recipe{targets: []string{name}, prerequisites: match[3:], header: line})
			return nil
		}
		f.variables[name] = append(f.variables[name], match[3])
		if strings.HasPrefix(match[1], "export") || shell.ContainsWord(globalVariables, name) {
			f.global = append(f.global, line)
		}
		return nil
	}
	head, tail, isRule := strings.Cut(line, ":")
	targets := strings.Fields(strings.TrimPrefix(head, "@"))
	switch {
	case isJust && strings.HasPrefix(line, "["), isRule && strings.TrimSpace(head) == ".PHONY":
		return nil
	case !isRule || len(targets) == 0 || strings.HasPrefix(tail, "=") || shell.ContainsWord(".IGNORE .ONESHELL", targets[0]):
		f.global = append(f.global, line)
		return nil
	case isJust:
		targets = targets[:1]
	}
	tail, _, _ = strings.Cut(tail, "#")
	tail, command, hasCommand := strings.Cut(tail, ";")
	added := &recipe{targets: targets, header: strings.TrimSpace(head + ":" + tail)}
	if isJust {
		tail = strings.NewReplacer("(", " ", ")", " ").Replace(tail)
	}
	added.prerequisites = strings.Fields(strings.TrimPrefix(tail, ":"))
	if hasCommand {
		added.body = []string{command}
	}
	f.recipes = append(f.recipes, added)
	return added
}

// A recipeRun is one call of make or just.
type recipeRun struct {
	*walker
	files  []*recipeFile
	isJust bool
}

func (w *walker) runMake(args []string) {
	if dir := shell.FindOptionValue(args, "-C --directory"); dir != "" {
		w.changeDir(dir)
	}
	names := []string{"GNUmakefile", "makefile", "Makefile"}
	if name := shell.FindOptionValue(args, "-f --file --makefile"); name != "" {
		names = []string{name}
	}
	run := recipeRun{walker: w}
	for _, name := range names {
		run.loadFiles(name)
	}
	var targets []string
	for words := args; len(words) > 0; words = words[1:] {
		words = shell.SkipOptions(words, "-C --directory -f --file --makefile -I")
		if len(words) == 0 {
			break
		}
		if !strings.Contains(words[0], "=") && strings.Trim(words[0], "0123456789") != "" {
			targets = append(targets, words[0])
		}
	}
	run.runTargets(targets)
}

func (w *walker) runJust(args []string) {
	if dir := shell.FindOptionValue(args, "-d --working-directory"); dir != "" {
		w.changeDir(dir)
	}
	name := shell.FindOptionValue(args, "-f --justfile")
	if name == "" {
		name = ToAbsolutePath(w.findNearestFile(w.dir(), "justfile", "Justfile", ".justfile"))
	}
	if repoPath, inRepository := resolvePath(name, w.dir()); inRepository {
		w.pushDir(path.Dir(repoPath))
		name = ToAbsolutePath(repoPath)
	}
	run := recipeRun{walker: w, isJust: true}
	run.loadFiles(name)
	// Any word may be a recipe, a module or an argument.
	words := shell.SkipOptions(args, "-d --working-directory -f --justfile")
	run.runTargets(strings.Fields(strings.ReplaceAll(strings.Join(words, " "), "::", " ")))
}

// loadFiles adds the files that a word names, and those that they include.
func (r *recipeRun) loadFiles(word string) {
	for _, entry := range r.findFiles(word) {
		file := r.readEntry(entry)
		if slices.ContainsFunc(r.files, func(other *recipeFile) bool { return other.Path == file.Path }) ||
			!r.consumeStep() {
			continue
		}
		if file.Source == nil {
			r.addFile(file)
			continue
		}
		key := recipeKey{path: file.Path, identity: file.Identity, isJust: r.isJust}
		parsed := r.recipes.Get(key, func() *recipeFile { return parseRecipes(file, r.isJust) })
		r.files = append(r.files, parsed)
		for _, name := range parsed.includes {
			r.loadFiles(r.substituteVariables(name, nil, 0))
			if r.isJust {
				r.loadFiles(name + ".just")
				r.loadFiles(name + "/mod.just")
			}
		}
	}
}

func (r *recipeRun) runTargets(targets []string) {
	for _, file := range r.files {
		if len(file.global) > 0 {
			r.addSection(file, "settings", strings.Join(file.global, "\n"))
		}
		if len(targets) > 0 {
			continue
		}
		targets = file.variables[".DEFAULT_GOAL"]
		for _, item := range file.recipes {
			if len(targets) == 0 && !strings.HasPrefix(item.targets[0], ".") {
				targets = item.targets[:1]
			}
		}
	}
	for _, target := range targets {
		r.runTarget(target)
	}
}

// addSection adds a section of file as code, with every variable that text references.
func (r *recipeRun) addSection(file *recipeFile, part, text string) {
	if !r.markVisited("piece", file.Path, part, text) {
		return
	}
	// A target can have several rules.
	for r.queryVisited("file", file.Path, part) {
		part += "+"
	}
	r.addPart(file.File, part, text)
	for _, name := range identifier().FindAllString(text, -1) {
		for _, other := range r.files {
			if values := other.variables[name]; values != nil && r.consumeStep() {
				r.addSection(other, name, strings.Join(values, "\n"))
			}
		}
	}
}

func (r *recipeRun) runTarget(target string) {
	for _, file := range r.files {
		r.steps += len(file.recipes) / 100
		for _, item := range file.recipes {
			index := slices.IndexFunc(item.targets, func(name string) bool { return r.matchesTarget(name, target) })
			if index >= 0 && r.consumeStep() &&
				r.markVisited("recipe", file.Path, item.header, strings.Join(item.body, "\n")) {
				r.runRecipe(file, item, item.targets[index])
			}
		}
	}
}

// matchesTarget reports whether name, a rule's target or pattern, matches target.
func (r *recipeRun) matchesTarget(name, target string) bool {
	if strings.Contains(name, "$") {
		return slices.Contains(strings.Fields(r.substituteVariables(name, nil, 0)), target)
	}
	if prefix, suffix, isPattern := strings.Cut(name, "%"); isPattern {
		return strings.HasPrefix(target, prefix) && strings.HasSuffix(target, suffix)
	}
	matched, _ := path.Match(strings.ReplaceAll(target, unknown, "*"), name)
	return matched
}

func (r *recipeRun) runRecipe(file *recipeFile, current *recipe, name string) {
	r.addSection(file, name, current.header+"\n"+strings.Join(current.body, "\n"))
	for word := range strings.FieldsSeq(r.substituteVariables(strings.Join(current.prerequisites, " "), nil, 0)) {
		r.runTarget(word)
	}
	inner := r.enterFile(file.Path)
	lines := xslices.Map(current.body, func(line string) string {
		return strings.TrimLeft(r.substituteVariables(line, current, 0), "@-+ ")
	})
	if script := strings.Join(lines, "\n"); strings.HasPrefix(script, "#!") {
		inner.runInline(detectLanguage("", script), script)
		return
	}
	for _, line := range lines {
		inner.newSubshell().runLine(line)
	}
}

// substituteVariables expands the variables of make or just in text, and returns the input of the shell.
func (r *recipeRun) substituteVariables(text string, current *recipe, depth int) string {
	if depth > 8 || len(text) > maxValueLength || !r.consumeStep() {
		return unknown
	}
	text = strings.ReplaceAll(text, "$(shell ", "$(")
	return variableReference().ReplaceAllStringFunc(text, func(use string) string {
		match := variableReference().FindStringSubmatch(use)
		name := cmp.Or(match[1], match[2])
		switch {
		case r.isJust && match[2] == "":
			return use
		case use == "$$":
			return "$"
		case name == "" && current != nil:
			return strings.Join(current.prerequisites, " ")
		case name == "MAKE":
			return "make"
		case shell.ContainsWord("CURDIR PWD justfile_directory justfile_dir", name):
			return ToAbsolutePath(r.dir())
		}
		for _, file := range r.files {
			if values := file.variables[name]; values != nil {
				value := strings.Trim(values[len(values)-1], `"'`)
				return r.substituteVariables(value, current, depth+1)
			}
		}
		return "${" + name + "}"
	})
}
