package program

import (
	"cmp"
	"path"
	"strings"

	"agentgate/internal/program/analysis"

	"agentgate/internal/display"
	"agentgate/internal/lazy"
	"agentgate/internal/shell"
	"agentgate/internal/source"
	"agentgate/internal/tree"
)

const nodeBuiltins = `assert async_hooks buffer child_process cluster console crypto dns events fs http http2 https
	module net os path perf_hooks process querystring readline stream string_decoder timers tls tty url util v8 vm
	worker_threads zlib bun`

// findJavaScriptImports returns what follows `from`, `import` and `require`, outside comments that fill a line.
func findJavaScriptImports(text string) []reference {
	var references []reference
	for _, keyword := range []string{"from", "import", "require"} {
		for start := range findOccurrences(text, keyword) {
			offset := start + len(keyword)
			before := text[max(start-200, 0):start]
			line := strings.TrimSpace(before[strings.LastIndexByte(before, '\n')+1:])
			isComment := strings.HasPrefix(line, "//") || strings.HasPrefix(line, "* ") || line == "*"
			isType := strings.HasPrefix(line, "import type ") || strings.HasPrefix(line, "export type ")
			if isComment || isType || before != "" && isIdentifierByte(before[len(before)-1]) {
				continue
			}
			if found, ok := parseImport(keyword, text[offset:min(offset+500, len(text))]); ok {
				references = append(references, found)
			}
		}
	}
	return references
}

func isIdentifierByte(b byte) bool {
	return b == '_' || b == '$' || b >= '0' && b <= '9' || b|0x20 >= 'a' && b|0x20 <= 'z'
}

// parseImport reads the module's name in the text after a keyword.
func parseImport(keyword, text string) (reference, bool) {
	text, isCall := strings.CutPrefix(text, "(")
	text = strings.TrimSpace(text)
	if text == "" || isCall && keyword == "from" {
		return reference{}, false
	}
	if !strings.ContainsAny(text[:1], "\"'`") {
		// The name is computed, perhaps by joining a directory and some strings.
		line, _, _ := strings.Cut(text, "\n")
		line, _, _ = strings.Cut(line, ")")
		joined := path.Join(findStringLiterals(line)...)
		if joined != "" && strings.ContainsAny(line[len(line)-1:], "\"'") {
			return reference{kind: imported, text: "./" + joined}, isCall
		}
		return reference{kind: computed, text: joined}, isCall && line != ""
	}
	name, rest, _ := strings.Cut(text[1:], text[:1])
	if prefix, _, isTemplate := strings.Cut(name, "${"); isTemplate || strings.HasPrefix(strings.TrimSpace(rest), "+") {
		return reference{kind: computed, text: path.Dir(prefix + "x")}, isCall
	}
	return reference{kind: imported, text: name}, !strings.ContainsAny(name, " \n")
}

// importJavaScript follows a module's name, as https://nodejs.org/api/modules.html#all-together resolves it.
func (w *walker) importJavaScript(dir, name string) {
	packageName, subpath := splitPackage(name)
	switch {
	case strings.HasPrefix(name, ".") || strings.HasPrefix(name, root):
		repoPath, inRepository := resolvePath(name, dir)
		if inRepository && !w.loadJavaScript(repoPath, nil) && w.IsGenerated(repoPath) {
			w.runBuildSource(repoPath, launchOptions{})
		}
	case name == "" || strings.Contains(name, ":") || shell.ContainsWord(nodeBuiltins, packageName):
	case w.importAlias(dir, name):
	case strings.HasPrefix(name, "@/") || strings.HasPrefix(name, "~/") || strings.HasPrefix(name, "#"):
		// These are aliases, by convention for the package's src directory or its root.
		packageDir := path.Dir(w.findNearestFile(dir, "package.json", "deno.json"))
		rest := strings.TrimLeft(name, "@~#/")
		if !w.loadJavaScript(path.Join(packageDir, "src", rest), nil) &&
			!w.loadJavaScript(path.Join(packageDir, rest), nil) {
			w.addGap("it imports " + display.Quote(name) + ", an alias that could not be resolved")
		}
	default:
		w.addImportedPackage(dir, packageName)
		for _, outer := range tree.ListAncestors(dir) {
			if modules := tree.Join(outer, "node_modules"); w.isDir(modules) && w.isCommitted(modules) {
				w.loadJavaScript(path.Join(modules, name), nil)
			}
		}
		for _, found := range w.findEnclosingWorkspaces(dir) {
			if found.name == packageName && !w.loadJavaScript(path.Join(found.dir, subpath), nil) {
				w.loadJavaScript(path.Join(found.dir, "src", subpath), nil)
			}
		}
	}
}

// An alias is an entry of `paths` in tsconfig.json, which may have comments and so is not parsed as JSON.
var (
	aliasEntry = lazy.Regexp(`"([^"*]+)\*?"\s*:\s*\[\s*"([^"*]+)\*?"`)
	aliasBase  = lazy.Regexp(`"baseUrl"\s*:\s*"([^"]*)"`)
)

// importAlias follows a name that tsconfig.json maps to a file, and reports whether it does.
func (w *walker) importAlias(dir, name string) bool {
	file, found := w.readPath(w.findNearestFile(dir, "tsconfig.json", "jsconfig.json"))
	if !found {
		return false
	}
	base := path.Dir(file.Path)
	if match := aliasBase().FindStringSubmatch(file.Source.Text); match != nil {
		base = path.Join(base, match[1])
		if w.loadJavaScriptFile(path.Join(base, name), nil) {
			return true
		}
	}
	_, paths, _ := strings.Cut(file.Source.Text, `"paths"`)
	paths, _, _ = strings.Cut(paths, "}")
	for _, match := range aliasEntry().FindAllStringSubmatch(paths, -1) {
		rest, matches := strings.CutPrefix(name, match[1])
		if matches && w.loadJavaScript(path.Join(base, match[2]+rest), nil) {
			return true
		}
	}
	return false
}

// isCommitted distinguishes a committed directory from one that a package manager installed on disk.
func (f *Follower) isCommitted(dir string) bool {
	entry, _ := f.statPath(dir)
	return entry.ID != "" || !f.isIgnored(dir)
}

// splitPackage splits "@scope/name/sub" after the package's name.
func splitPackage(name string) (packageName, subpath string) {
	count := 1
	if strings.HasPrefix(name, "@") {
		count = 2
	}
	parts := strings.Split(name, "/")
	count = min(count, len(parts))
	return path.Join(parts[:count]...), path.Join(parts[count:]...)
}

// loadJavaScript follows the file or directory at a path that may lack its extension, and reports whether there is one.
func (w *walker) loadJavaScript(repoPath string, args []string) bool {
	if w.loadJavaScriptFile(repoPath, args) {
		return true
	}
	if !w.isDir(repoPath) {
		return false
	}
	_, manifest := w.readJSON(tree.Join(repoPath, "package.json"))
	exports := manifest.Get("exports")
	exports = cmp.Or(exports.Get("."), exports)
	for _, main := range []*source.Value{exports, exports.Get("import"), exports.Get("default"), manifest.Get("main")} {
		if main.Str() != "" && w.loadJavaScriptFile(path.Join(repoPath, main.Text), args) {
			return true
		}
	}
	return w.loadJavaScriptFile(tree.Join(repoPath, "index"), args)
}

// loadJavaScriptFile follows every candidate that exists, because runtimes differ in their resolution order.
func (w *walker) loadJavaScriptFile(repoPath string, args []string) bool {
	candidates := []string{repoPath}
	switch extension := path.Ext(repoPath); extension {
	case ".js", ".mjs", ".cjs", ".jsx":
		// TypeScript imports a file by its compiled name.
		stem := strings.TrimSuffix(repoPath, extension)
		candidates = append(candidates, stem+strings.Replace(extension, "j", "t", 1), stem+".tsx")
	case ".ts", ".mts", ".cts", ".tsx", ".json":
	default:
		for extension := range strings.FieldsSeq(".js .mjs .cjs .ts .mts .cts .tsx .jsx .json") {
			candidates = append(candidates, repoPath+extension)
		}
	}
	found := false
	for _, candidate := range candidates {
		for _, entry := range w.lookupFiles(candidate) {
			found = true
			w.checkLetterCase(candidate)
			kind := shell.LanguageJavaScript
			if path.Ext(candidate) == ".json" {
				kind = analysis.LanguageData
			}
			// A module usually imports package.json for its version, which changes with every release.
			if path.Base(candidate) != "package.json" {
				w.runFile(entry, launchOptions{language: kind, args: args})
			}
		}
	}
	return found
}
