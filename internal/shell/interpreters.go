package shell

import (
	"path"
	"strings"
)

// Language is the language of a script.
type Language string

// The languages that interpreters run.
const (
	LanguagePOSIX      Language = "shell"
	LanguageJavaScript Language = "javascript"
	LanguagePython     Language = "python"
	LanguageOtherShell Language = "other-shell" // PowerShell, cmd or fish
	LanguageOther      Language = "other"
)

// Interpreter describes a program that runs the file in its first operand. Options are separated by spaces.
type Interpreter struct {
	Language       Language
	InlineOptions  string // take source code
	PreloadOptions string // take a module that runs first
	ValueOptions   string // take a value that is not code
	CheckOptions   string // make the interpreter read its operands without running them
}

// LookupInterpreter returns the interpreter for a result of NormalizeProgram.
func LookupInterpreter(name string) (Interpreter, bool) {
	switch name {
	case "sh", "bash", "zsh", "dash", "ksh", "ash":
		return Interpreter{
			Language:       LanguagePOSIX,
			ValueOptions:   "-o -O",
			PreloadOptions: "--rcfile --init-file",
			CheckOptions:   "-n",
		}, true
	case "fish", "nu":
		return Interpreter{Language: LanguageOtherShell, InlineOptions: "-c", CheckOptions: "-n"}, true
	case "pwsh", "powershell":
		return Interpreter{
			Language:      LanguageOtherShell,
			InlineOptions: "-c -command",
			ValueOptions:  "-executionpolicy -ep -ex -windowstyle -workingdirectory -inputformat -outputformat",
		}, true
	case "node", "nodejs", "tsx", "ts-node", "vite-node", "jiti", "zx", "esno", "babel-node":
		return Interpreter{
			Language:       LanguageJavaScript,
			InlineOptions:  "-e --eval -p --print -pe",
			PreloadOptions: "-r --require --import --loader --experimental-loader --preload",
			ValueOptions:   "--env-file --tsconfig -P --project --conditions -C --input-type --title --config",
			CheckOptions:   "-c --check --test",
		}, true
	case "python", "pypy", "py", "pythonw":
		return Interpreter{Language: LanguagePython, InlineOptions: "-c", ValueOptions: "-W -X"}, true
	case "ruby", "perl":
		return Interpreter{
			Language:       LanguageOther,
			InlineOptions:  "-e -E -ne -pe -le -lne",
			PreloadOptions: "-r",
			ValueOptions:   "-I",
			CheckOptions:   "-c",
		}, true
	case "php", "lua", "rscript", "elixir":
		return Interpreter{
			Language:      LanguageOther,
			InlineOptions: "-r -e",
			ValueOptions:  "-d -c",
			CheckOptions:  "-l",
		}, true
	}
	return Interpreter{}, false
}

// NormalizeProgram removes a program's directory, extension and version: "/usr/bin/python3.12" becomes "python".
func NormalizeProgram(word string) string {
	name := strings.ToLower(path.Base(strings.ReplaceAll(word, `\`, "/")))
	name = strings.TrimSuffix(strings.TrimSuffix(name, ".exe"), ".cmd")
	if index := strings.LastIndexByte(name, '@'); index > 0 {
		name = name[:index]
	}
	if stem := strings.TrimRight(name, "0123456789."); ContainsWord("python pypy perl ruby php lua", stem) {
		return stem
	}
	return name
}

// IsShell reports whether program, a name or a path, is a shell.
func IsShell(program string) bool {
	interpreter, _ := LookupInterpreter(NormalizeProgram(program))
	return interpreter.Language == LanguagePOSIX || interpreter.Language == LanguageOtherShell
}

// An invocation is a parsed command line of an interpreter.
type invocation struct {
	// operands starts with the inline code or the path of the script. It is empty if the code is read from stdin.
	operands []string
	// isInline is set by an option such as -c, which makes the first operand source code.
	isInline bool
}

// parseInvocation parses the arguments that follow the interpreter's name.
func (i Interpreter) parseInvocation(args []string) invocation {
	var parsed invocation
	for ; len(args) > 0 && IsOption(args[0]); args = args[1:] {
		option := args[0]
		if i.Language == LanguageOtherShell {
			option = strings.ToLower(option)
		}
		isShellCluster := i.Language == LanguagePOSIX && option[1] != '-'
		if ContainsWord(i.InlineOptions, option) || isShellCluster && strings.Contains(option, "c") {
			parsed.isInline = true
		} else if isShellCluster && strings.Contains(option, "s") && !parsed.isInline {
			return parsed // the operands are positional parameters
		}
		takesValue := ContainsWord(i.ValueOptions, option) || ContainsWord(i.PreloadOptions, option) ||
			isShellCluster && strings.HasSuffix(option, "o")
		if takesValue && len(args) > 1 {
			args = args[1:]
		}
	}
	if len(args) > 0 && args[0] != "-" && args[0] != "/dev/stdin" {
		parsed.operands = args
	}
	return parsed
}

// FindInlineScript returns the shell code in a command's arguments, as in `sudo sh -c CODE`, `eval CODE` or
// `flock FILE -c CODE`.
func FindInlineScript(words []string) (script string, found bool) {
	inner := StripWrappers(words)
	if len(inner) == 0 {
		return "", false
	}
	if inner[0] == "eval" {
		return strings.Join(inner[1:], " "), true
	}
	if wrapped, _ := Unwrap(inner); wrapped.Script != "" {
		return wrapped.Script, true
	}
	if !IsShell(inner[0]) {
		// Wrappers such as watch and parallel pass their operands to a shell.
		return strings.Join(inner, " "), len(inner) < len(words) && strings.Contains(inner[0], " ")
	}
	interpreter, _ := LookupInterpreter(NormalizeProgram(inner[0]))
	if parsed := interpreter.parseInvocation(inner[1:]); parsed.isInline && len(parsed.operands) > 0 {
		return parsed.operands[0], true
	}
	return "", false
}

// findEmbeddedScript is like FindInlineScript, but also finds a shell among the arguments of an unknown program, as in
// `docker run IMAGE sh -c CODE`.
func findEmbeddedScript(words []string) (script string, found bool) {
	const maxShellArguments = 16 // keeps the search linear in len(words)
	script, found = FindInlineScript(words)
	if wrapped, _ := UnwrapLauncher(StripWrappers(words)); !found && len(wrapped.Command) == 1 {
		script, found = wrapped.Command[0], strings.Contains(wrapped.Command[0], " ") // as in `ssh HOST CODE`
	}
	for i := 1; i < len(words) && !found; i++ {
		if IsShell(words[i]) {
			script, found = FindInlineScript(words[i:min(i+maxShellArguments, len(words))])
		}
	}
	return script, found
}
