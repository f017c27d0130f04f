package program

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/lazy"
	"agentgate/internal/program/analysis"
	"agentgate/internal/shell"
	"agentgate/internal/tree"
	"agentgate/internal/xslices"
)

// A reference is a substring of source code that may name other code.
type reference struct {
	kind referenceKind
	text string
	// names contains what a Python import takes from its module.
	names []string
}

type referenceKind uint8

const (
	// imported is a module's name in an import statement.
	imported referenceKind = iota
	// executed is a string near a call that runs or loads something.
	executed
	// referenced is any other string, in a file that has such a call.
	referenced
	// rulesFile is a string that may name a file of patterns.
	rulesFile
	// openedFile is a string on a line that reads a file.
	openedFile
	// embedded is a pattern of a go:embed directive.
	embedded
	// computed is a call that loads a module whose name is not a plain string. Its text is the directory that the
	// name starts with, if any.
	computed
)

// followSource follows the code that text loads or runs. kind is not a POSIX shell, and dir is the file's directory.
func (w *walker) followSource(kind shell.Language, text, dir string) {
	if kind == analysis.LanguageData {
		return
	}
	if kind == shell.LanguageOtherShell {
		w.runReferencedScripts(text)
		return
	}
	references := w.references.Get(sourceText{kind: kind, text: text, isGuard: w.command.IsGuard}, func() []reference {
		found := append(findImports(text, kind), findStrings(text, kind)...)
		if w.command.IsGuard {
			found = append(found, findRulesFiles(text)...)
		}
		return found
	})
	for _, item := range references {
		switch {
		case !w.consumeStep():
			return
		case len(w.code.Files) > w.importLimit:
			w.importsTruncated = true
			return
		case item.kind == computed:
			w.loadComputed(kind, dir, item.text)
		case item.kind == rulesFile:
			w.addRulesFile(dir, item.text, false)
		case item.kind == openedFile:
			w.addRulesFile(dir, item.text, true)
		case item.kind == embedded:
			w.addEmbeddedFiles(dir, item.text)
		case item.kind != imported:
			w.followString(item, dir)
		case kind == shell.LanguageJavaScript:
			w.importJavaScript(dir, item.text)
		case kind == shell.LanguagePython:
			w.importPython(dir, item.text, item.names)
		case kind == analysis.LanguageGo:
			w.importGo(dir, item.text)
		}
	}
}

func findImports(text string, kind shell.Language) []reference {
	switch kind {
	case shell.LanguageJavaScript:
		return findJavaScriptImports(text)
	case shell.LanguagePython:
		return findPythonImports(text)
	case analysis.LanguageGo:
		return findGoImports(text)
	}
	return nil
}

// loadComputed follows every module under the directory that a computed name is likely to resolve to.
func (w *walker) loadComputed(kind shell.Language, dir, prefix string) {
	w.addGap("it loads a module that is chosen while it runs")
	if named := path.Join(dir, prefix); w.isDir(named) {
		dir = named
	}
	// For inline code, dir is only the working directory, which says nothing about the module's location.
	isInline := w.file == "" || detectLanguageByName(w.file) == shell.LanguagePOSIX
	if dir == "." || isInline && prefix == "" || !w.markVisited("computed", dir) {
		return
	}
	defer w.assumeLoaded(display.Quote(cmp.Or(w.file, "its command")) + " loads a module whose name is computed")()
	for _, entry := range w.listCodeFiles(dir) {
		if detectLanguageByName(entry.Path) == kind {
			w.runFile(entry, launchOptions{language: kind})
		}
	}
}

// followString follows a string that may be a script's path, or a command line.
func (w *walker) followString(found reference, dir string) {
	if first, _, isLine := strings.Cut(found.text, " "); isLine {
		if found.kind == executed && w.isCommand(first) {
			inner := w.newSubshell()
			inner.suppressesGaps = true
			inner.toleratesMissing = true
			inner.runLine(found.text)
		}
		return
	}
	words := []string{found.text}
	if found.kind == executed && path.Ext(found.text) == "" && detectLanguageByName(w.file) == shell.LanguageOther {
		words = append(words, found.text+path.Ext(w.file), strings.ReplaceAll(found.text, ".", "/")+path.Ext(w.file))
	}
	for _, word := range words {
		for _, entry := range w.findAdjacentScripts(dir, word) {
			// A script that only references a source file in another directory is more likely to check it than to run
			// it.
			isAdjacent := dir != "." && tree.IsWithin(entry.Path, dir)
			if found.kind == executed || isAdjacent || isShellOrProgram(entry) {
				w.runFile(entry, launchOptions{})
			}
		}
	}
}

func isShellOrProgram(entry tree.Entry) bool {
	kind := detectLanguageByName(entry.Path)
	return kind == shell.LanguagePOSIX || kind == shell.LanguageOtherShell || entry.Executable
}

// findAdjacentFiles returns the files that a word names from a script's directory, or else from the shell's.
func (w *walker) findAdjacentFiles(dir, word string) []tree.Entry {
	word = strings.ReplaceAll(word, `\`, "/")
	// A bare pattern is a filter for file names, not a path.
	if strings.ContainsAny(word, "*?[") || strings.HasPrefix(word, unknown) && !strings.Contains(word, "/") {
		return nil
	}
	adjacent := *w
	adjacent.dirs = slices.Concat([]string{dir}, w.dirs)
	if !strings.HasPrefix(word, root) {
		word = strings.TrimLeft(word, "/")
	}
	return adjacent.findFiles(word)
}

func (w *walker) findAdjacentScripts(dir, word string) []tree.Entry {
	if isPattern(path.Base(word)) && detectLanguageByName(word) == "" {
		return nil
	}
	return filterCode(w.findAdjacentFiles(dir, word))
}

func filterCode(entries []tree.Entry) []tree.Entry {
	return xslices.Filter(entries, IsLikelyCode)
}

var scriptVariable = lazy.Regexp(`\$\{?[\w:]+\}?|%\w+%`)

// runReferencedScripts follows every script that text names. It is the fallback for shell code that cannot be parsed.
func (w *walker) runReferencedScripts(text string) {
	for line := range strings.Lines(text) {
		if trimmed := strings.TrimSpace(line); strings.HasPrefix(trimmed, "#") || strings.HasPrefix(trimmed, "::") {
			continue
		}
		line = strings.ReplaceAll(line, "%~dp0", unknown+"/")
		line = scriptVariable().ReplaceAllString(strings.NewReplacer(`"`, "", "'", "").Replace(line), unknown)
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n;&|()<>=,`[]{}", r) })
		for i, word := range words {
			if !w.consumeStep() {
				return
			}
			if shell.ContainsWord(dataTools, word) && i == 0 && !strings.ContainsAny(line, ";&|") {
				break
			}
			if shell.ContainsWord(runners, word) {
				w.runCommand(words[i:])
			}
			for _, entry := range w.findAdjacentScripts(path.Dir(w.file), word) {
				w.runFile(entry, launchOptions{})
			}
		}
	}
}
