package permissions

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/shell"
)

// maxCompletions limits the completions of a rule that matches every program.
const maxCompletions = 16

// valueOptions lists the options of interpreters and wrappers that take a value other than the code to run.
var valueOptions = []string{
	"-I", "-W", "-X", "-p", "-r", "-u", "-w", "--directory", "--env-file", "--extra", "--from", "--group", "--import",
	"--loader", "--package", "--project", "--python", "--require", "--user", "--with",
}

// commandPrefix is the text of a Bash rule up to its first wildcard.
type commandPrefix struct {
	text        string
	hasWildcard bool // any text may follow
	depth       int  // how many wrappers came before it
}

// A completion is a suffix that extends a commandPrefix to an example from the table of commands.
type completion struct {
	effect model.Effect
	text   string
	family string // see sample.family
}

// isReadOnlyCompletion reports whether completions belong to a command that is read-only with any arguments.
func isReadOnlyCompletion(completions []completion) bool {
	return len(completions) == 1 && completions[0].effect == model.EffectOnlyReads
}

// listCompletions returns the completions that the table of commands has for the prefix.
func (s commandPrefix) listCompletions() []completion {
	if s.hasWildcard && slices.Contains([]string{"/", "/b", "/bi", "/bin"}, s.text) {
		return []completion{{effect: model.EffectRunsAnyCode, text: "/bin/sh -c COMMAND"[len(s.text):]}}
	}
	original := s.text
	s.text = normalizeProgram(s.text)
	program, _, programEnds := strings.Cut(s.text, " ")
	candidates := catalog.GetCommandTable().ByProgram[program]
	if s.hasWildcard && !programEnds {
		candidates = catalog.GetCommandTable().All
	}

	var found []completion
	for _, known := range candidates {
		completed := s.completeCommand(known)
		if known.Effect != model.EffectOnlyReads {
			found = append(found, completed...)
		} else if len(completed) > 0 && s.text == original { // ./ls and A=1 ls may do more than ls does
			return completed // `command -v` only reads, although `command` runs anything
		}
		if s.text == "" && len(found) >= maxCompletions {
			break // the first are the highest-ranked
		}
	}
	return found
}

// normalizeProgram removes assignments, a bin directory and a version, which do not change the command that runs.
func normalizeProgram(text string) string {
	program, rest, ends := cutWord(text)
	for strings.Contains(program, "=") {
		program, rest, ends = cutWord(rest)
	}
	program = strings.TrimLeft(strings.Trim(program, `"'`), `\`)
	if dir, name := path.Split(program); strings.HasSuffix(dir, "bin/") || strings.HasSuffix(dir, "Scripts/") {
		program = name
	}
	unversioned, _, _ := strings.Cut(strings.TrimSuffix(program, ".exe"), "@")
	program = cmp.Or(unversioned, program)
	if strings.HasPrefix(program, "python3.") {
		program = "python3"
	}
	if program == "git" {
		rest = stripGitOptions(rest)
	}
	if !ends {
		return program
	}
	return program + " " + rest
}

// cutWord splits a text after its first word. It also reports whether a space ends that word.
func cutWord(text string) (first, rest string, ends bool) {
	first, rest, ends = strings.Cut(strings.TrimLeft(text, " "), " ")
	return first, strings.TrimLeft(rest, " "), ends
}

// stripGitOptions removes the complete options that precede git's subcommand.
func stripGitOptions(arguments string) string {
	for {
		option, rest, ends := cutWord(arguments)
		if ends && (option == "-C" || option == "-c") {
			_, rest, ends = cutWord(rest)
		}
		if !ends || !shell.IsOption(option) {
			return arguments
		}
		arguments = rest
	}
}

// completeCommand returns the completions that one entry of the table of commands gives.
func (s commandPrefix) completeCommand(known shell.CommandEffect) []completion {
	if s.hasWildcard && strings.HasPrefix(known.Name+" ", s.text) {
		return s.completeWider(known)
	}
	if s.text == known.Name || strings.HasPrefix(s.text, known.Name+" ") {
		return s.completeNarrower(known)
	}
	return nil
}

// completeWider is for a rule that matches every form of the known command, as `git:*` does for `git push`.
func (s commandPrefix) completeWider(known shell.CommandEffect) []completion {
	// `ls*` also matches other programs, but no other subcommand starts as `git status*` does.
	matchesNothingElse := s.text == known.Name+" " || s.text == known.Name && strings.Contains(known.Name, " ")
	if known.Effect == model.EffectOnlyReads && !matchesNothingElse {
		return nil
	}
	rest := strings.TrimSuffix(strings.TrimPrefix(known.Example()+" ", s.text), " ")
	return []completion{{effect: known.Effect, text: rest, family: known.Name}}
}

// completeNarrower is for a rule that specifies the known command, and perhaps some of its arguments.
func (s commandPrefix) completeNarrower(known shell.CommandEffect) []completion {
	fixed := strings.TrimPrefix(s.text, known.Name)
	words := strings.Fields(fixed)
	operand := findFirstOperand(words)
	hasRiskyOption := slices.Contains(strings.Fields(strings.ReplaceAll(fixed, "=", " ")), known.RiskyOption())

	unmodified := []completion{{effect: known.Effect}}
	withArguments := []completion{{effect: known.Effect, text: known.Arguments}}
	if !strings.HasSuffix(s.text, " ") {
		withArguments[0].text = placeholder + " " + known.Arguments // the wildcard starts within a word
	}
	switch {
	case known.Extent == shell.Always:
		return unmodified
	case known.Extent == shell.WithArguments && hasRiskyOption && known.Effect != model.EffectRunsAnyCode:
		return unmodified
	case known.Extent == shell.UntilCommand && operand >= 0 && known.RunsPackage() && s.endsInPackageName(words[operand:]):
		return []completion{{effect: known.Effect, text: "-PACKAGE"}}
	case known.RunsPackage() && operand >= 0 && slices.ContainsFunc(words[:operand+1], hasFloatingVersion):
		return unmodified
	case known.Extent == shell.UntilCommand && operand >= 0:
		return s.completeWrapped(words[operand:])
	case !s.hasWildcard:
		return nil
	case known.Extent == shell.WithArguments:
		return withArguments
	case operand < 0 && !slices.ContainsFunc(words, known.IsDisabledBy):
		return withArguments
	case hasRiskyOption && findUnclosedQuote(fixed) != "":
		return withArguments // the wildcard is inside the code, as in `python -c "import *`
	}
	return nil
}

// findFirstOperand returns the index of the first word that is neither an option nor an option's value, or -1.
func findFirstOperand(words []string) int {
	for i, text := range words {
		isValue := i > 0 && slices.Contains(valueOptions, words[i-1])
		if !isValue && !isWrapperArgument(text) && strings.Trim(text, `"'`) != "" {
			return i
		}
	}
	return -1
}

// endsInPackageName reports whether the wildcard can finish a package's name or version, as in `npx tool*`. Anyone can
// publish a package with such a name.
func (s commandPrefix) endsInPackageName(operands []string) bool {
	return s.hasWildcard && len(operands) == 1 && !strings.HasSuffix(s.text, " ")
}

var exactVersion = lazy.Regexp(`^v?\d+\.\d+\.\d+([-+][\w.-]+)?$`)

// hasFloatingVersion reports whether word names a package by a tag or a range, as in tool@latest. Its publisher can
// then replace the code.
func hasFloatingVersion(word string) bool {
	_, specifier, _ := strings.CutLast(word, "=")
	name, version, found := strings.CutLast(strings.Trim(cmp.Or(specifier, word), `"'`), "@")
	return found && name != "" && !exactVersion().MatchString(version)
}

// completeWrapped returns the completions of the command that a wrapper runs.
func (s commandPrefix) completeWrapped(words []string) []completion {
	if s.depth >= maxWrappers {
		return []completion{{effect: model.EffectUnreadable}}
	}
	inner := commandPrefix{text: strings.Join(words, " "), hasWildcard: s.hasWildcard, depth: s.depth + 1}
	if strings.HasSuffix(s.text, " ") {
		inner.text += " "
	}
	var found []completion
	for _, completed := range inner.listCompletions() {
		if completed.effect != model.EffectOnlyReads { // the wrapper may do more than read
			found = append(found, completion{effect: completed.effect, text: completed.text})
		}
	}
	return found
}
