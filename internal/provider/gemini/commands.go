package gemini

import (
	"slices"
	"strings"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/shell"
)

// The commands that run without approval. Those in the first list do so only with operands inside the project.
const (
	readingCommands = `base64, cat, cd, cut, find, grep, head, ls, nl, numfmt, paste, rev, stat, tac, tail, uniq, wc`
	inertCommands   = `echo, expr, false, id, pwd, seq, tr, true, uname, which, whoami`
	// readingGitCommands lists subcommands, and listingBranchOptions the only arguments with which `branch` reads.
	readingGitCommands   = "status log diff show branch"
	listingBranchOptions = "--list -l --show-current -a --all -r --remotes -v -vv --verbose --format=*"
)

const substitutions = shell.CommandSubstitution | shell.LiteralSubstitution | shell.ArithmeticExpansion

// decideScript decides a command line. A prompt is still needed if it repeats text from an earlier tool's output.
func (e *evaluator) decideScript(line string) model.Answer {
	answer, _ := e.decideLine(strings.TrimSpace(line), 0)
	return answer
}

// decideLine matches the whole line against the rules, and then each of its commands and inline scripts. The second
// result reports whether the line is allowed by a rule with a pattern.
func (e *evaluator) decideLine(line string, depth int) (model.Answer, bool) {
	answer, matched := e.findRule(model.Call{Tool: "Bash", Argument: line})
	hasPattern := matched.Prefix != "" || matched.Expression != ""
	script, err := base.ParseScript(line)
	if answer.Decision == model.DecisionDeny || err != nil || len(script.Commands) == 0 || depth > maxDepth {
		answer.Certain = answer.Certain && answer.Decision == model.DecisionDeny
		return answer, false
	}
	parts, isExplicit := e.decideParts(line, script, depth)

	// Only the whole line is tested for being safe or dangerous, by its first program.
	isDangerous := depth == 0 && !hasPattern && e.Mode != yoloMode && isDangerousCommand(script.Commands[0])
	switch {
	case answer.Decision == model.DecisionAllow && isDangerous:
		answer = newAnswer(model.DecisionAsk, "the command can destroy files or run other programs")
	case isDangerous:
	case e.restrictsSyntax(script, matched, hasPattern):
		if answer.Decision == model.DecisionAllow {
			answer = newAnswer(model.DecisionAsk, "a redirection or a command substitution needs approval")
		}
	case answer.Decision == model.DecisionAllow || hasPattern:
	case isExplicit:
		return base.CombineAnswers(parts...), true
	case depth == 0 && isSafeCommand(script.Commands[0]):
		answer = newAnswer(model.DecisionAllow, "the command only reads")
	}
	answer = base.CombineAnswers(append(parts, answer)...)
	return answer, hasPattern && answer.Decision == model.DecisionAllow
}

// maxDepth bounds the nesting of commands and inline scripts. Gemini CLI stops at five inline scripts.
const maxDepth = 10

// decideParts returns the answers for a line's commands and inline scripts. isExplicit is set if there are some, and
// rules with patterns allow all of them.
func (e *evaluator) decideParts(line string, script shell.Script, depth int) (parts []model.Answer, isExplicit bool) {
	isExplicit = true
	addPart := func(text string) {
		answer, isAllowedByPattern := e.decideLine(text, depth+1)
		parts, isExplicit = append(parts, answer), isExplicit && isAllowedByPattern
	}
	for _, command := range script.Commands {
		words := command.ListValues()
		inlineScript, hasInlineScript := shell.FindInlineScript(words)
		// The script's parser already lists the commands of a substitution, so a part need not be split again.
		switch text := command.RawText(); {
		case text == "" || depth > 0 && text != line && script.Commands[0].RawText() == line:
		case text != line:
			addPart(text)
		case hasInlineScript:
			addPart(strings.TrimSpace(inlineScript))
			isExplicit = isExplicit && shell.IsShell(words[0]) && words[1] == "-c"
		default:
			isExplicit = false
		}
	}
	return parts, isExplicit && len(parts) > 0
}

// restrictsSyntax reports whether script has a redirection or a substitution that needs approval under matched.
func (e *evaluator) restrictsSyntax(script shell.Script, matched rule, hasPattern bool) bool {
	allowsRedirection := matched.AllowsRedirection || !hasPattern && (e.Mode == yoloMode || e.Mode == autoEditMode)
	allowsSubstitution := matched.AllowsSubstitution || !hasPattern && e.Mode == yoloMode
	return script.HasRedirection && !allowsRedirection || script.Features.Has(substitutions) && !allowsSubstitution
}

func isSafeCommand(command shell.SimpleCommand) bool {
	words := command.ListValues()
	switch {
	case len(command.Assignments) > 0,
		slices.ContainsFunc(command.Words, func(word shell.Word) bool { return word.IsDynamic }):
		return false
	case command.Program() == "git":
		return len(listGitArguments(words)) > 0
	case command.Program() == "sed":
		isLineRange := len(words) > 2 && words[1] == "-n" && getLineRangeExpression().MatchString(words[2])
		return isLineRange && len(words) <= 4 && !slices.ContainsFunc(words, base.IsOutside)
	}
	isLocal := !slices.ContainsFunc(words, base.IsOutside) && command.UnquotedText() != "cd"
	return base.IsReadOnlyCommand(command, inertCommands) || isLocal && base.IsReadOnlyCommand(command, readingCommands)
}

var getLineRangeExpression = lazy.Regexp(`^\d+(,\d+)?p$`)

// listGitArguments returns a git command from its subcommand on, if that is one of readingGitCommands.
func listGitArguments(words []string) []string {
	arguments := shell.SkipOptions(words[1:], "-C -c --git-dir --work-tree --namespace --exec-path")
	if len(arguments) == 0 || !shell.ContainsWord(readingGitCommands, arguments[0]) {
		return nil
	}
	return arguments
}

// isDangerousCommand reports whether command needs approval although a rule allows the whole tool.
func isDangerousCommand(command shell.SimpleCommand) bool {
	words := command.ListValues()
	for len(words) > 0 && words[0] == "sudo" {
		words = words[1:]
	}
	if len(words) < 2 || len(command.Assignments) > 0 {
		return false
	}
	hasArgument := func(patterns string) bool {
		return slices.ContainsFunc(words[1:], func(word string) bool { return matchesAny(patterns, word) })
	}
	switch words[0] {
	case "rm":
		return shell.ContainsWord("-f -rf -fr", words[1])
	case "git":
		arguments := listGitArguments(words)
		changesBranch := len(arguments) > 0 && arguments[0] == "branch" &&
			slices.ContainsFunc(
				arguments[1:],
				func(word string) bool { return !matchesAny(listingBranchOptions, word) },
			)
		return changesBranch || hasArgument("-c* --config-env*") ||
			arguments != nil && hasArgument("--output --output=* --ext-diff --textconv --exec --exec=* --paginate")
	}
	return hasArgument(map[string]string{
		"find":   "-exec -execdir -ok -okdir -delete -fls -fprint*",
		"ln":     "-s* -fs* --symbolic",
		"rg":     "--pre --pre=* --hostname-bin* --search-zip -z",
		"base64": "-o* --output*",
	}[words[0]])
}
