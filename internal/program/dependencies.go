package program

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"agentgate/internal/program/analysis"

	"agentgate/internal/lazy"
	"agentgate/internal/program/artifact"
	"agentgate/internal/shell"
	"agentgate/internal/source"
	"agentgate/internal/tree"
)

// A package's source and version can be declared outside the command that runs it: in a manifest, a lock file or a
// registry's settings. Only the entries for that package count, so that other dependencies can change freely.

// dependencySections lists the keys of package.json whose entries select a package's source and version.
const dependencySections = "dependencies devDependencies optionalDependencies overrides resolutions"

// A declaration is a part of a file that selects where a package comes from.
type declaration struct {
	file File
	part string
	// origin is empty for the default registry.
	origin  string
	version string
}

// addDeclarations adds the declarations of the package that the command words runs. For a hook that is no guard, such
// as a formatter, only a source other than the default registry counts.
func (w *walker) addDeclarations(words []string) {
	if len(words) == 0 {
		return
	}
	var declarations []declaration
	found, isFound := artifact.Find(words)
	wrapped, _ := shell.Unwrap(words)
	program := shell.NormalizeProgram(words[0])
	switch {
	case isFound && found.URL.Type == "npm":
		declarations = w.listRegistries(found.Name)
		if !found.IsPinned && !slices.Equal(words[1:min(2, len(words))], []string{"dlx"}) { // dlx ignores the project
			declarations = append(declarations, w.listNpmDeclarations(w.dir(), found.Name)...)
		}
	case isFound && found.URL.Type == "pypi":
		declarations = w.listPythonDeclarations("")
	case strings.Contains(strings.Join(words, " "), "node_modules/"):
		_, rest, _ := strings.CutLast(strings.Join(words, " "), "node_modules/")
		rest, _, _ = strings.Cut(strings.TrimPrefix(rest, ".bin/"), " ")
		name, _ := splitPackage(rest)
		declarations = append(w.listRegistries(name), w.listNpmDeclarations(w.dir(), name)...)
	case len(wrapped.Command) == 0 || wrapped.Kind != shell.ToolRunner:
	case shell.ContainsWord("pnpm yarn", program):
		declarations = append(
			w.listRegistries(wrapped.Command[0]),
			w.listNpmDeclarations(w.dir(), wrapped.Command[0])...)
	case shell.ContainsWord("uv poetry pipenv pdm", program) && w.command.isServer:
		declarations = w.listPythonDeclarations(wrapped.Command[0])
	}
	for _, item := range declarations {
		if w.command.isServer || w.command.IsGuard {
			w.addDeclaration(item, strings.TrimSpace(item.origin+" "+item.version))
		} else if item.origin != "" {
			w.addDeclaration(item, item.origin)
		}
	}
}

func (w *walker) addDeclaration(item declaration, text string) {
	item.file.language = analysis.LanguageData
	item.file.IsDeclaration = true
	item.file.Origin = item.origin
	w.addPart(item.file, item.part, text)
}

// addImportedPackage adds the declaration of a package that a guard imports, without which the guard crashes.
func (w *walker) addImportedPackage(dir, name string) {
	if !w.command.IsGuard {
		return
	}
	for _, item := range w.listManifestEntries(dir, name) {
		w.addDeclaration(item, cmp.Or(item.origin, "(any version)"))
	}
}

// listManifestEntries returns the entries for a package in the manifests of dir and its ancestors.
func (w *walker) listManifestEntries(dir, name string) []declaration {
	var declarations []declaration
	for _, outer := range tree.ListAncestors(dir) {
		file, manifest := w.readJSON(tree.Join(outer, "package.json"))
		entries := []*source.Value{manifest.Get("pnpm").Get("overrides").Get(name)}
		for section := range strings.FieldsSeq(dependencySections) {
			entries = append(entries, manifest.Get(section).Get(name))
		}
		item := declaration{file: file, part: name}
		for _, entry := range entries {
			if strings.ContainsAny(entry.Str(), ":/") {
				item.origin += entry.Str()
			} else if entry != nil {
				item.version += cmp.Or(entry.Str(), entry.Canonical())
			}
		}
		if item.origin+item.version != "" {
			declarations = append(declarations, item)
		}
	}
	return declarations
}

func (w *walker) listNpmDeclarations(dir, name string) []declaration {
	declarations := w.listManifestEntries(dir, name)
	// A lock file is large, so it is read only for a declared package whose version counts.
	if len(declarations) == 0 || !w.command.isServer && !w.command.IsGuard {
		return declarations
	}
	file, lock := w.readJSON(w.findNearestFile(dir, "package-lock.json"))
	if entry := lock.Get("packages").Get("node_modules/" + name); entry != nil {
		item := declaration{file: file, part: "node_modules/" + name, version: entry.Get("version").Str()}
		resolved := entry.Get("resolved").Str()
		if !strings.HasPrefix(resolved, "https://registry.npmjs.org/"+name+"/-/") {
			item.origin = resolved
		}
		return append(declarations, item)
	}
	// In these formats, the key of an entry starts with the name, and its indented lines have the version and source.
	file, found := w.readPath(w.findNearestFile(dir, "pnpm-lock.yaml", "yarn.lock", "bun.lock"))
	if !found {
		return declarations
	}
	lines := listBlocks(file.Source.Text, func(line string) bool {
		line = strings.TrimLeft(line, ` "'/`)
		return strings.HasPrefix(line, name+"@") || strings.HasPrefix(line, name+`": [`)
	})
	return append(declarations, declaration{file: file, part: name, version: strings.Join(lines, "\n")})
}

// listBlocks returns each line that isHeader accepts, with the following lines that give a version or a source.
func listBlocks(text string, isHeader func(line string) bool) []string {
	var lines []string
	isInBlock := false
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		key, _, _ := strings.Cut(line, " ")
		switch {
		case isHeader(line):
			isInBlock = true
			lines = append(lines, line)
		case line == "":
			isInBlock = false
		case isInBlock && shell.ContainsWord("version version: resolved resolution: source", key):
			lines = append(lines, line)
		}
	}
	return lines
}

// listRegistries returns the settings that select the registry of an npm package.
func (w *walker) listRegistries(name string) []declaration {
	scope, _, _ := strings.Cut(name, "/")
	return w.listSettings(func(key, value string) bool {
		isRegistry := key == scope+":registry" || shell.ContainsWord("registry npmRegistryServer", key)
		return isRegistry && strings.TrimRight(value, "/") != "https://registry.npmjs.org"
	}, ".npmrc", ".yarnrc.yml", "bunfig.toml")
}

var settingLine = lazy.Regexp(`^\s*([^#;\s=]+?)\s*(?:=|: )\s*["']?(.*?)["']?\s*$`)

// listSettings returns the selected lines of the nearest file of each name, as the origin of a package.
func (w *walker) listSettings(isSelected func(key, value string) bool, fileNames ...string) []declaration {
	var declarations []declaration
	for _, fileName := range fileNames {
		repoPath := w.findNearestFile(w.dir(), fileName)
		if repoPath == "" {
			continue
		}
		file, _ := w.readPath(repoPath)
		var lines []string
		for line := range strings.Lines(file.Text()) {
			if match := settingLine().FindStringSubmatch(line); match != nil && isSelected(match[1], match[2]) {
				lines = append(lines, strings.TrimSpace(line))
			}
		}
		if len(lines) > 0 {
			declarations = append(
				declarations,
				declaration{file: file, part: "source", origin: strings.Join(lines, "\n")},
			)
		}
	}
	return declarations
}

// listPythonDeclarations returns the package indexes, and the requirements for name unless it is empty.
func (w *walker) listPythonDeclarations(name string) []declaration {
	name = strings.ToLower(strings.ReplaceAll(name, "_", "-"))
	declarations := w.listSettings(func(key, value string) bool {
		isSource := strings.EqualFold(strings.Trim(key, `"`), name) && strings.HasPrefix(value, "{")
		return isSource || shell.ContainsWord("url index-url extra-index-url find-links", key)
	}, "uv.toml", "pyproject.toml")
	if name == "" || isKnownTool(name) || path.Ext(name) != "" {
		return declarations
	}
	isRequirement := func(line string) bool {
		line = strings.ToLower(strings.ReplaceAll(line, "_", "-"))
		_, rest, found := strings.Cut(line, `"`+name)
		isOwnName := strings.HasPrefix(line, "name =") && !strings.HasPrefix(rest, `"`)
		return found && !isOwnName && strings.IndexAny(rest, `"<>=~![@ `) == 0 || strings.HasPrefix(line, name+" =")
	}
	for _, fileName := range []string{"pyproject.toml", "uv.lock", "poetry.lock"} {
		file, found := w.readPath(w.findNearestFile(w.dir(), fileName))
		// The repository's own package is followed as code, and its version changes with each release.
		if !found || fileName == "pyproject.toml" && strings.Contains(file.Text(), "\nname = \""+name+`"`) {
			break
		}
		lines := listBlocks(file.Source.Text, isRequirement)
		if len(lines) == 0 {
			break
		}
		if !w.queryVisited("part", "scripts."+name) {
			declarations = append(declarations, declaration{file: file, part: name, version: strings.Join(lines, "\n")})
		}
	}
	return declarations
}

// addNamedFiles adds the configuration that a server's command names, such as `--config FILE` or a compose file.
func (w *walker) addNamedFiles(words []string) {
	if !w.command.isServer || w.file != "" && shell.ContainsWord(dataTools, words[0]) {
		return
	}
	candidates := slices.Clone(words[1:])
	usesCompose := shell.NormalizeProgram(words[0]) == "docker-compose" || len(words) > 1 && words[1] == "compose"
	if usesCompose && shell.FindOptionValue(words, "-f --file") == "" {
		for stem := range strings.FieldsSeq("compose compose.override docker-compose docker-compose.override") {
			candidates = append(candidates, stem+".yaml", stem+".yml")
		}
	}
	if w.file == "" {
		for _, name := range slices.Sorted(maps.Keys(w.command.Env)) {
			candidates = append(candidates, w.vars[name]...)
		}
	}
	isDelimiter := func(r rune) bool { return r == '=' || r == ':' || r == ',' }
	for _, candidate := range candidates {
		for word := range strings.FieldsFuncSeq(candidate, isDelimiter) {
			if isPattern(word) || !isConfiguration(word) || !w.consumeStep() {
				continue
			}
			for _, entry := range w.findFiles(word) {
				if !IsLikelyCode(entry) {
					w.addDataFile(entry)
				}
			}
		}
	}
}

// isConfiguration is false for the documents and databases that a server serves, and for a project's manifests.
func isConfiguration(word string) bool {
	return strings.ContainsAny(word, "./") &&
		!shell.ContainsWord(
			".md .mdx .rst .html .pdf .csv .jsonl .log .lock .db .sqlite .sqlite3 .duckdb .sln .csproj",
			path.Ext(word),
		) &&
		!shell.ContainsWord("package.json tsconfig.json pyproject.toml Cargo.toml memory.json", path.Base(word))
}
