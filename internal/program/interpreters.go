package program

import (
	"path"
	"slices"
	"strings"

	"agentgate/internal/program/analysis"

	"agentgate/internal/shell"
	"agentgate/internal/tree"
)

func detectLanguageByName(name string) shell.Language {
	switch strings.ToLower(path.Ext(name)) {
	case ".sh", ".bash", ".zsh", ".ksh":
		return shell.LanguagePOSIX
	case ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx":
		return shell.LanguageJavaScript
	case ".py":
		return shell.LanguagePython
	case ".go":
		return analysis.LanguageGo
	case ".ps1", ".psm1", ".bat", ".cmd", ".fish", ".nu":
		return shell.LanguageOtherShell
	case ".rb", ".pl", ".pm", ".php", ".lua", ".awk", ".r", ".swift", ".kts", ".java", ".exs", ".csx", ".dart", ".rs":
		return shell.LanguageOther
	case ".rego", ".jq", ".jar", ".wasm", ".exe", ".dll", ".pyz":
		return analysis.LanguageData
	}
	return ""
}

// detectLanguage uses the #! line, then the extension. A text file that has neither is a shell script.
func detectLanguage(name, text string) shell.Language {
	if line, found := strings.CutPrefix(text, "#!"); found {
		line, _, _ = strings.Cut(line, "\n")
		for word := range strings.FieldsSeq(line) {
			if found, ok := shell.LookupInterpreter(shell.NormalizeProgram(word)); ok {
				return found.Language
			}
			if shell.ContainsWord("bun deno", shell.NormalizeProgram(word)) {
				return shell.LanguageJavaScript
			}
			if shell.NormalizeProgram(word) == "uv" {
				return shell.LanguagePython
			}
		}
	}
	switch {
	case detectLanguageByName(name) != "":
		return detectLanguageByName(name)
	case strings.Contains(text, "\x00") || path.Ext(name) == ".json":
		return analysis.LanguageData
	case path.Base(name) == "Rakefile":
		return shell.LanguageOther
	case path.Ext(name) == "":
		return shell.LanguagePOSIX
	}
	return shell.LanguageOtherShell
}

// IsLikelyCode reports whether a file has a script's extension, or is executable and not a document.
func IsLikelyCode(entry tree.Entry) bool {
	isDocument := shell.ContainsWord(".md .txt .json .yml .yaml .toml .lock .log .csv .html .png", path.Ext(entry.Path))
	return detectLanguageByName(entry.Path) != "" || entry.Executable && !isDocument
}

func isBatchFile(name string) bool {
	return shell.ContainsWord(".bat .cmd", strings.ToLower(path.Ext(name)))
}

// runInterpreter reports false if the script that it is given is missing.
func (w *walker) runInterpreter(tool shell.Interpreter, args []string) bool {
	w.writeStdout(unknown)
	w.runStartupFiles(tool.Language)
	for ; len(args) > 0 && shell.IsOption(args[0]); args = args[1:] {
		option, value, hasValue := strings.Cut(args[0], "=")
		if tool.Language == shell.LanguageOtherShell {
			option = strings.ToLower(option)
		}
		rest := args[1:]
		if !hasValue && len(rest) > 0 {
			value = rest[0]
			rest = rest[1:]
		}
		isShort := !strings.HasPrefix(option, "--")
		takesValue := shell.ContainsWord(tool.ValueOptions, option) ||
			tool.Language == shell.LanguagePOSIX && isShort && strings.HasSuffix(option, "o")
		switch {
		case shell.ContainsWord(tool.CheckOptions, option):
			return true
		case tool.Language == shell.LanguagePOSIX && isShort && strings.Contains(option, "c"):
			w.runShellArgument(shell.SkipOptions(args[1:], "-o"))
			return true
		case tool.Language == shell.LanguagePOSIX && option == "-s":
			args = args[:1]
		case tool.Language == shell.LanguagePython && isShort && strings.HasSuffix(option, "m"):
			w.runPythonModule(value, rest)
			return true
		case tool.Language == shell.LanguageJavaScript && option == "--run":
			w.runPackageScript(w.dir(), value, rest)
			return true
		case shell.ContainsWord(tool.InlineOptions, option):
			if tool.Language == shell.LanguageOtherShell {
				value = strings.Join(args[1:], " ")
			}
			w.runInline(tool.Language, value)
			w.runOperands(rest)
			return true
		case shell.ContainsWord(tool.PreloadOptions, option):
			w.runPreloaded(tool.Language, value)
			takesValue = true
		}
		if takesValue && !hasValue && len(args) > 1 {
			args = args[1:]
		}
	}
	if len(args) == 0 || args[0] == "-" {
		for _, code := range w.stdin {
			w.runInline(tool.Language, code)
		}
		return true
	}
	return w.runScript(tool.Language, args[0], args[1:])
}

// runScript follows an interpreter's operand, which for some may also be a directory or lack its extension.
func (w *walker) runScript(kind shell.Language, word string, args []string) bool {
	if printed, isProcess := strings.CutPrefix(word, processOutput); isProcess {
		w.runInline(kind, printed)
		return true
	}
	// The file contains the script's name.
	if strings.HasPrefix(word, fileContent) {
		w.newSubshell().runLine(word)
		return true
	}
	if repoPath, inRepository := resolvePath(word, w.dir()); inRepository && len(w.findFiles(word)) == 0 {
		if kind == shell.LanguageJavaScript && w.loadJavaScript(repoPath, args) {
			return true
		}
		if kind == shell.LanguagePython && w.isDir(repoPath) {
			word += "/__main__.py"
		}
		// The word may be a subcommand, or the value of an option that is unknown.
		if detectLanguageByName(word) == "" {
			defer w.runOperands(args)
		}
	}
	if kind == shell.LanguagePython {
		for _, entry := range w.findFiles(word) {
			w.addPythonPath(path.Dir(entry.Path))
		}
	}
	return w.runWord(word, launchOptions{language: kind, args: args})
}

// runShellArgument follows `sh -c LINE NAME ARGUMENT...`.
func (w *walker) runShellArgument(args []string) {
	if len(args) == 0 {
		return
	}
	inner := w.newSubshell()
	inner.args = args[min(2, len(args)):]
	if len(args) > 1 {
		inner.replaceVariable("0", args[1:2])
	}
	inner.runLine(args[0])
}

func (w *walker) runInline(kind shell.Language, code string) {
	if repoPath, isFile := strings.CutPrefix(code, fileContent); isFile {
		w.runWord(repoPath, launchOptions{language: kind})
	} else if kind == shell.LanguagePOSIX {
		w.newSubshell().runLine(code)
	} else {
		w.newSubshell().followSource(kind, code, w.dir())
	}
}

func (w *walker) runPreloaded(kind shell.Language, word string) {
	for _, entry := range w.findFiles(word) {
		w.runFile(entry, launchOptions{language: kind})
	}
	if repoPath, inRepository := resolvePath(word, w.dir()); inRepository && kind == shell.LanguageJavaScript {
		w.loadJavaScript(repoPath, nil)
	}
}

// runStartupFiles follows the files that variables make an interpreter load first.
func (w *walker) runStartupFiles(kind shell.Language) {
	switch kind {
	case shell.LanguagePOSIX:
		for _, word := range w.vars["BASH_ENV"] {
			w.runPreloaded(kind, word)
		}
	case shell.LanguagePython:
		for _, dir := range w.listVariableDirectories("PYTHONPATH") {
			w.loadPythonModule(dir, "sitecustomize")
		}
	case shell.LanguageJavaScript:
		for _, options := range w.vars["NODE_OPTIONS"] {
			words := strings.FieldsFunc(options, func(r rune) bool { return r == ' ' || r == '=' })
			for _, word := range slices.DeleteFunc(words, shell.IsOption) {
				w.runPreloaded(kind, word)
			}
		}
	}
}
