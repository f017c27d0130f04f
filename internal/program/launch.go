package program

import (
	"path"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/shell"
	"agentgate/internal/tree"
)

// launchOptions describes how a file is run.
type launchOptions struct {
	// language is empty where the file's #! line or extension decides.
	language shell.Language
	// direct is set for a file that is executed without an interpreter, and so needs its executable bit.
	direct bool
	// sourced is set for a shell script that shares the variables of the shell that runs it.
	sourced bool
	// path is the absolute path in the command, which may contain a symbolic link.
	path string
	args []string
}

// runWord runs the files that a word names. It reports false if the word names a script that cannot start.
func (w *walker) runWord(word string, launch launchOptions) bool {
	entries := w.findFiles(word)
	if strings.Contains(path.Base(word), unknown) {
		entries = slices.DeleteFunc(
			slices.Clone(entries),
			func(entry tree.Entry) bool { return isAuxiliary(entry.Path) },
		)
		defer w.assumeLoaded("it runs " + display.Quote(formatPath(word)) + ", whose path is not fully known")()
	}
	if !isPattern(word) {
		launch.path = w.resolveAbsolute(word)
	}
	canStart := true
	for _, entry := range entries {
		if launch.direct && !entry.Executable && path.Ext(entry.Path) != ".ps1" && !isBatchFile(entry.Path) {
			w.addFault(NotExecutable, entry.Path)
			canStart = false
		}
		w.runFile(entry, launch)
	}
	repoPath, inRepository := resolvePath(word, w.dir())
	if len(entries) > 0 {
		if inRepository && strings.EqualFold(entries[0].Path, repoPath) {
			w.checkLetterCase(repoPath)
		}
		return canStart
	}
	switch {
	case strings.Contains(word, unknown) && (!path.IsAbs(word) || inRepository):
		w.addGap("it runs " + display.Quote(formatPath(word)) + ", whose path is not fully known")
	case !inRepository || isPattern(word):
	case w.IsGenerated(repoPath):
		w.addMissingFile(repoPath)
		w.runBuildSource(repoPath, launch)
	default:
		w.addMissingFile(repoPath)
		if w.file == "" && !w.toleratesMissing && (launch.direct || detectLanguageByName(repoPath) != "") {
			w.addFault(Missing, repoPath)
			return false
		}
	}
	return true
}

// checkLetterCase takes a path for which lookupFiles found a file, and adds a fault if that has another case.
func (w *walker) checkLetterCase(repoPath string) {
	if _, found := w.statPath(repoPath); !found {
		w.addFault(WrongCase, repoPath)
	}
}

func (w *walker) addMissingFile(repoPath string) {
	if w.file == "" && w.markVisited("file", repoPath, "") {
		w.addLaunchIdentity("")
	}
}

// runBuildSource follows a file that a build creates to the file of the same name in src, if there is one.
func (w *walker) runBuildSource(repoPath string, launch launchOptions) {
	parts := strings.Split(repoPath, "/")
	index := slices.IndexFunc(parts, func(part string) bool { return shell.ContainsWord("dist build out lib", part) })
	if index >= 0 {
		parts[index] = "src"
		if w.loadJavaScript(path.Join(parts...), launch.args) {
			return
		}
	}
	if !slices.ContainsFunc(parts, func(part string) bool { return shell.ContainsWord(installDirectories, part) }) {
		w.addGap("it runs " + display.Quote(repoPath) + ", which is not committed")
	}
}

// runFile records a file as code, and follows what it loads.
func (w *walker) runFile(entry tree.Entry, launch launchOptions) {
	if !w.consumeStep() {
		return
	}
	file := w.readEntry(entry)
	file.IsEntryPoint = w.file == ""
	file.Limit = w.limit
	file.language = launch.language
	if file.language == "" && file.Source != nil {
		file.language = detectLanguage(entry.Path, file.Source.Text)
	}
	w.addFile(file)
	changes := w.getCheckoutChanges(entry.Path)
	if changes.rewrite != "" && w.markVisited("rewrite", entry.Path) {
		w.addLaunchIdentity(changes.rewrite)
	}
	if file.Source == nil {
		if entry.Kind == tree.KindSubmodule {
			w.addGap("it runs " + display.Quote(entry.Path) + ", which is outside this repository")
		} else if detectLanguageByName(entry.Path) != "" {
			w.addGap("it runs " + display.Quote(entry.Path) + ", which could not be read")
		}
		return
	}

	text := file.Source.Text
	kind := file.language
	firstLine, _, _ := strings.Cut(text, "\n")
	hasCRLF := changes.crlf || strings.HasSuffix(firstLine, "\r")
	if hasCRLF && (kind == shell.LanguagePOSIX || launch.direct && strings.HasPrefix(text, "#!")) {
		w.addFault(CRLF, entry.Path)
	}
	interpreter, hasInterpreter := strings.CutPrefix(firstLine, "#!")
	if hasInterpreter && launch.direct && !path.IsAbs(strings.TrimSpace(interpreter)) {
		w.enterFile(file.Path).runLine(interpreter)
	}
	if kind == shell.LanguagePOSIX {
		w.runShellFile(file, launch)
		return
	}
	if w.markVisited("follow", entry.Path, w.dir()) {
		w.addModuleType(file)
		module := w.enterFile(file.Path)
		module.shareWalk(file, string(kind), func() { module.followSource(kind, text, path.Dir(entry.Path)) })
	}
	// The script may be a wrapper that runs what its arguments name.
	if len(launch.args) > 0 {
		wrapper := w.enterFile(file.Path)
		wrapper.dirs = append(slices.Clone(w.dirs), path.Dir(entry.Path))
		wrapper.runOperands(launch.args)
	}
}
