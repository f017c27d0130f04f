package program

import (
	"path"
	"strings"

	"agentgate/internal/lazy"

	"agentgate/internal/program/analysis"

	"agentgate/internal/shell"
	"agentgate/internal/tree"
)

// A guard can be disabled without a change to its code: by emptying the list of patterns that it reads, or by
// changing how Node.js loads it. So for a guard, such files count as code too.

// rulesWords contains the words that the names of lists of patterns usually have.
const rulesWords = "ignore pattern rule block deny denied allow protect polic guard forbid blacklist whitelist"

func hasRulesWord(name string) bool {
	const minLength = 4
	if len(name) < minLength {
		return false
	}
	name = strings.ToLower(name)
	for word := range strings.SplitSeq(rulesWords, " ") {
		if strings.Contains(name, word) {
			return true
		}
	}
	return false
}

// readCall matches a line of code that reads a file.
var readCall = lazy.Regexp(`\bopen\(|[rR]ead(?:File|_text|_bytes|TextFile|lines)|Bun\.file\(|File\.read`)

// isRulesFile reports whether name may be that of a pattern list or a configuration file.
func isRulesFile(name string) bool {
	base := path.Base(name)
	isProjectFile := strings.HasPrefix(base, "settings.") || shell.ContainsWord(
		"package.json package-lock.json tsconfig.json hooks.json pyproject.toml Cargo.toml .gitignore", base)
	extension := path.Ext(base)
	hasNoExtension := extension == "" || extension == base
	return !isProjectFile && (hasNoExtension && !strings.Contains(name, " ") && hasRulesWord(base) ||
		shell.ContainsWord(".json .jsonc .yaml .yml .toml .txt .conf .cfg .ini .list .env .regex .rules .csv", extension))
}

// addRulesFile adds the file that word names, if it is under dir, the guard script's directory, or under
// ConfigDirectory. A file elsewhere is more likely one that the guard protects, unless isRead or its name says so.
func (w *walker) addRulesFile(dir, word string, isRead bool) {
	if !w.command.IsGuard || !isRulesFile(word) || strings.ContainsAny(word, "*?") {
		return
	}
	for _, entry := range w.findAdjacentFiles(dir, word) {
		if isRead || hasRulesWord(entry.Path) || dir != "." && tree.IsWithin(entry.Path, dir) ||
			strings.Contains("/"+entry.Path, "/"+w.command.ConfigDirectory+"/") {
			if !IsLikelyCode(entry) {
				w.addDataFile(entry)
			}
		}
	}
}

// addDataFile adds a file that the program reads as configuration.
func (w *walker) addDataFile(entry tree.Entry) {
	file := w.readEntry(entry)
	file.language = analysis.LanguageData
	file.IsGuardData = w.command.IsGuard
	w.addFile(file)
}

// findRulesFiles returns the strings of a source file that may name a file of patterns.
func findRulesFiles(text string) []reference {
	var references []reference
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if isComment(line) {
			continue
		}
		found := appendPaths(nil, rulesFile, findStringLiterals(line), isRulesFile)
		isRead := len(found) > 0 && readCall().MatchString(line)
		for i := range found {
			if isRead {
				found[i].kind = openedFile
			}
		}
		references = append(references, found...)
	}
	return references
}

// addModuleType adds the `type` of package.json if it makes Node.js reject a guard's .js file.
func (w *walker) addModuleType(script File) {
	if !w.command.IsGuard || path.Ext(script.Path) != ".js" {
		return
	}
	text := "\n" + script.Source.Text
	incompatibleType := ""
	switch {
	case strings.Contains(text, "\nimport "):
		incompatibleType = "commonjs"
	case strings.Contains(text, "require("):
		incompatibleType = "module"
	default:
		return
	}
	file, manifest := w.readJSON(w.findNearestFile(path.Dir(script.Path), "package.json"))
	if manifest.Get("type").Str() == incompatibleType {
		w.addPart(file, "type", incompatibleType)
	}
}
