package program

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agentgate/internal/program/analysis"
	"agentgate/internal/shell"
	"agentgate/internal/tree"
	"agentgate/internal/xslices"
)

// dataTools lists the commands that take files as data. Test runners are here too: the code that they test is
// a hook's input, not the hook.
const dataTools = `cat head tail wc ls stat file test cp mv rm ln mkdir rmdir touch chmod chown tee sort uniq cut tr
	diff cmp grep egrep fgrep rg ag fd sed awk gawk jq yq tar zip unzip gzip rsync scp curl wget open code less bat
	tree du nl tac paste column sha256sum shasum md5sum base64 install git gh pgrep pkill kill logger osascript
	notify-send afplay say sleep date exit return local export unset set true false type hash mktemp :
	eslint eslint_d prettier biome oxlint oxfmt stylelint tsc vue-tsc dprint standard xo knip madge jscpd esbuild
	markdownlint markdownlint-cli2 cspell codespell vale jest vitest mocha ava playwright cypress lint-staged
	ruff black isort flake8 pylint mypy pyright ty bandit pytest autopep8 yapf pip pip3 coverage radon
	gofmt gofumpt goimports golangci-lint staticcheck rustfmt clang-format clang-tidy gcc clang cc
	shellcheck shfmt rubocop rspec phpcs phpcbf phpstan phpunit pint php-cs-fixer swiftlint swiftformat ktlint
	semgrep gitleaks trivy yamllint actionlint hadolint terraform sqlfluff stylua luacheck`

// runWrapped follows the command that the wrapper name runs.
func (w *walker) runWrapped(name string, args []string) {
	wrapped, _ := shell.Unwrap(append([]string{name}, args...))
	if wrapped.Directory != "" {
		w.changeDir(wrapped.Directory)
	}
	for _, assignment := range wrapped.Assignments {
		variable, value, _ := strings.Cut(assignment, "=")
		w.setVariable(variable, []string{value})
	}
	switch command := wrapped.Command; {
	case wrapped.Script != "":
		w.newSubshell().runLine(wrapped.Script)
	case len(command) > 1 && strings.TrimRight(command[0], "smh") == unknown && w.consumeStep():
		w.runWrapped(name, command[1:]) // the unknown word is more likely an argument of the wrapper
	case len(command) > 0 && wrapped.AppendsInput:
		for _, line := range w.readStdin() {
			w.runCommand(substitutePlaceholder(command, line))
		}
	default:
		w.runCommand(command)
	}
}

// substitutePlaceholder replaces each {} in args with value, or appends value if there is none.
func substitutePlaceholder(args []string, value string) []string {
	replaced := xslices.Map(args, func(arg string) string { return strings.ReplaceAll(arg, "{}", value) })
	if slices.Equal(replaced, args) {
		return append(replaced, value)
	}
	return replaced
}

// isCommand reports whether word is a known tool or a script in the repository.
func (w *walker) isCommand(word string) bool {
	return isKnownTool(shell.NormalizeProgram(word)) || len(w.findScripts(word)) > 0
}

func (w *walker) findScripts(word string) []tree.Entry {
	if isPattern(word) && detectLanguageByName(word) == "" {
		return nil
	}
	return filterCode(w.findFiles(word))
}

// runOperands follows the arguments of an unknown program. It may be a wrapper, so a known tool starts a command, and a
// script in the repository counts as code.
func (w *walker) runOperands(args []string) {
	for i, arg := range args {
		if shell.IsOption(arg) {
			_, arg, _ = strings.Cut(arg, "=")
		}
		// These are more often a subcommand than a program.
		isTool := isKnownTool(shell.NormalizeProgram(arg)) &&
			!shell.ContainsWord("test start watch env exec call command task go", arg)
		if isTool && !strings.ContainsAny(arg, " \n") {
			w.runCommand(append([]string{arg}, args[i+1:]...))
			return
		}
		if first, _, isLine := strings.Cut(arg, " "); isLine && w.isCommand(first) {
			w.newSubshell().runLine(arg)
		}
		if isPattern(arg) {
			continue
		}
		afterVerb := i > 0 && shell.ContainsWord("run exec start dev serve --", args[i-1])
		for _, entry := range w.findScripts(arg) {
			if afterVerb || !w.isProjectSource(entry) {
				w.runFile(entry, launchOptions{})
			}
		}
	}
}

// isProjectSource reports whether a file is more likely the input of an unknown program than its script.
func (w *walker) isProjectSource(entry tree.Entry) bool {
	directories := strings.Split(path.Dir(entry.Path), "/")
	hasAny := func(names string) bool {
		return slices.ContainsFunc(
			directories,
			func(directory string) bool { return shell.ContainsWord(names, directory) },
		)
	}
	return hasAny("src lib app test tests") && !hasAny("hooks scripts "+w.command.ConfigDirectory) &&
		!isShellOrProgram(entry)
}

// runDataTool records a command's output, and follows the program file of a tool such as awk.
func (w *walker) runDataTool(name string, args []string) {
	operands := shell.ListOperands(args)
	switch {
	case name == "tee" && slices.Contains(operands, environmentFile):
		w.runEnvironmentFile(w.stdin)
	case name == "git" && slices.Contains(args, "--show-toplevel"):
		w.writeStdout(root)
	case name == "cat" && len(operands) > 0:
		w.writeStdout(xslices.Map(operands, w.markFileContent)...)
	case name == "cat" || name == "sort" || name == "head" || name == "tail" || name == "tee":
		w.writeStdout(w.stdin...)
	case name == "ls":
		w.writeStdout(operands...)
	case name == "set" && len(args) > 0 && args[0] == "--":
		w.args = args[1:]
	case name != "exit" && name != "return":
		w.writeStdout(unknown)
	}
	if !shell.ContainsWord("awk gawk sed jq grep egrep fgrep rg", name) {
		return
	}
	for i, arg := range args {
		_, file, _ := strings.Cut(arg, "--file=")
		endsInF := shell.IsOption(arg) && arg[1] != '-' && strings.HasSuffix(arg, "f")
		if (endsInF || shell.ContainsWord("--file --from-file", arg)) && i+1 < len(args) {
			file = args[i+1]
		}
		for _, entry := range w.findFiles(file) {
			w.runFile(entry, launchOptions{language: analysis.LanguageData})
		}
	}
}

func (w *walker) runFind(args []string) {
	if len(args) == 0 {
		return
	}
	name := shell.FindOptionValue(args, "-name -iname")
	name = cmp.Or(name, "*")
	pattern := args[0] + "/**/" + name
	w.writeStdout(pattern)
	isExecOption := func(arg string) bool { return shell.ContainsWord("-exec -execdir", arg) }
	if index := slices.IndexFunc(args, isExecOption); index >= 0 {
		w.runCommand(substitutePlaceholder(args[index+1:], pattern))
	}
}
