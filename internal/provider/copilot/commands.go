package copilot

import (
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/shell"
	"agentgate/internal/xslices"
)

// Copilot does not publish these tables, so they hold what was recorded.
const (
	readOnlyCommands = `basename, cat, cd, cut, date, df, diff, dirname, du, echo, expr, false, file, find, free, grep,
		groups, head, hostname, id, ls, nl, printenv, ps, pwd, readlink, realpath, rg, sed -n, set, sort, stat, tail,
		top, tr, true, type, uname, uniq, uptime, wc, which, whoami, gh auth status, gh issue list, gh issue status,
		gh issue view, gh pr checks, gh pr diff, gh pr list, gh pr status, gh pr view, gh release list, gh release view,
		gh repo list, gh repo view, gh run list, gh run view, gh search, gh status, gh workflow list, gh workflow view`
	readOnlyGitCommands = "blame branch describe diff grep log ls-files ls-remote rev-parse shortlog show status tag"
	// promptingPrograms lists programs that are certain to need approval. Any other may be read-only.
	promptingPrograms = `awk aws bash bun chmod command cp curl docker env jq kubectl make mkdir mv nice node nohup
		printf pytest python python3 rm sh sleep source sudo tee terraform test time timeout touch tree uv wget xargs`
	// subcommandPrograms lists the programs whose identifier includes their first argument.
	subcommandPrograms = `bundle cargo composer conda dotnet flutter gh git glab go gradle mix mvn npm npx pip pnpm
		poetry swift yarn`
	// filePrograms lists programs whose operands are certain to be checked as paths.
	filePrograms = "cat cd cp head ls mkdir mv rm tail touch"
	// keywords lists the statements that are not commands to Copilot's parser.
	keywords = "[ export declare local readonly unset"
)

// parsedCommand holds the texts that rules are matched against.
type parsedCommand struct {
	// identifier is the program with its subcommand, if it has one: `make`, but `git push`.
	identifier string
	// hasGitOptions is set if options such as -C precede the subcommand, which an allow rule then does not match.
	hasGitOptions bool
	text          string
}

func parseCommand(command shell.SimpleCommand) parsedCommand {
	words := xslices.Map(command.Words, func(word shell.Word) string { return strings.TrimSpace(word.Raw) })
	parsed := parsedCommand{identifier: words[0], text: command.RawText()}
	arguments := words[1:]
	if words[0] == "git" {
		parsed.hasGitOptions = len(arguments) > 0 && (arguments[0] == "-C" || arguments[0] == "-c")
		arguments = shell.SkipOptions(arguments, "-C -c --git-dir --work-tree")
	}
	if shell.ContainsWord(subcommandPrograms, words[0]) && len(arguments) > 0 &&
		!strings.ContainsAny(arguments[0], `"'$`) {
		parsed.identifier += " " + arguments[0]
	}
	return parsed
}

// matchesCommand matches an allow rule against the identifier, and a deny rule also against the whole text.
func (r rule) matchesCommand(command parsedCommand) bool {
	matches := func(text string) bool {
		return text == r.Argument || r.IsPrefix && base.HasWordPrefix(text, r.Argument)
	}
	switch {
	case r.Argument == "":
		return true
	case r.Decision != model.DecisionAllow:
		return matches(command.identifier) || matches(command.text)
	case command.hasGitOptions:
		return matches("git -C")
	}
	return matches(command.identifier)
}

// checkDenyRule reports a deny rule that misses the commands for which it was written.
func (l *loader) checkDenyRule(subject model.Subject, denied rule) {
	prefix, hasWildcard := strings.CutSuffix(denied.Argument, " *")
	if denied.Kind == kindShell && denied.Decision == model.DecisionDeny && !denied.IsPrefix &&
		(hasWildcard || shell.ContainsWord(subcommandPrograms, prefix)) {
		l.Warn("dead-rule", subject, denied.Span, "%s does not deny %s with arguments. Write %s.",
			display.Quote(denied.Text), display.Quote(prefix), display.Quote("shell("+prefix+":*)"))
	}
}

func (e *evaluator) decideScript(line string) model.Answer {
	script, err := base.ParseScript(line)
	if err != nil || !slices.ContainsFunc(script.Commands, isProgramCall) {
		answer := e.applyCommandRules(parsedCommand{}, e.askUnless(e.AllowsTools, "a script without a known command"))
		answer.Certain = answer.Certain && err == nil
		return answer
	}
	if slices.ContainsFunc(script.Commands, hasBackquotes) {
		return model.Answer{Decision: model.DecisionDeny, Reason: "Copilot blocks a substitution in backquotes"}
	}
	var pathAnswers, answers []model.Answer
	for _, command := range script.Commands {
		if isProgramCall(command) {
			answers = append(answers, e.decideProgram(command))
		}
		if len(command.Writes) > 0 {
			answers = append(answers, e.decideRedirection())
		}
		pathAnswers = append(pathAnswers, e.decidePaths(command)...)
		answers = append(answers, e.decideURLs(command)...)
	}
	// Copilot asks about paths before it applies its rules.
	return base.CombineInOrder(pathAnswers, base.CombineAnswers(answers...))
}

func hasBackquotes(command shell.SimpleCommand) bool {
	return slices.ContainsFunc(command.Words, func(word shell.Word) bool {
		return word.IsDynamic && strings.Contains(word.Raw, "`") && !strings.Contains(word.Raw, "$(")
	})
}

func isProgramCall(command shell.SimpleCommand) bool {
	return len(command.Words) > 0 && !shell.ContainsWord(keywords, command.Program())
}

func (e *evaluator) decideProgram(command shell.SimpleCommand) model.Answer {
	parsed := parseCommand(command)
	fallback := e.askUnless(e.AllowsTools, "a command that is not read-only")
	switch {
	case e.AllowsTools:
	case isReadOnly(command, parsed):
		fallback = newAllow("Copilot treats the command as read-only")
	default:
		fallback.Certain = shell.ContainsWord(promptingPrograms, command.Program()) ||
			shell.ContainsWord(subcommandPrograms, command.Program())
	}
	return e.applyCommandRules(parsed, fallback)
}

func (e *evaluator) applyCommandRules(command parsedCommand, fallback model.Answer) model.Answer {
	answer := e.applyMatchingRules(kindShell, fallback, func(each rule) bool { return each.matchesCommand(command) })
	if !e.HasOwnRelease || answer.Decision != model.DecisionAsk {
		return answer
	}
	for _, each := range e.Rules {
		if each.Kind == kindShell && each.Decision == model.DecisionAllow &&
			(model.MatchGlob(each.Argument, command.text) || model.MatchGlob(each.Argument+" *", command.text)) {
			answer = each.NewAnswer(display.Quote(each.Text) + " may allow it in the workflow's release of Copilot")
			answer.Certain = false
			break
		}
	}
	return answer
}

func isReadOnly(command shell.SimpleCommand, parsed parsedCommand) bool {
	hasSubstitution := slices.ContainsFunc(command.Words, func(word shell.Word) bool {
		return word.IsDynamic && strings.Contains(strings.ReplaceAll(word.Raw, "$((", ""), "$(")
	})
	subcommand, isGit := strings.CutPrefix(parsed.identifier, "git ")
	command.Assignments = nil
	switch {
	case hasSubstitution || parsed.hasGitOptions || !base.HasWordPrefix(parsed.identifier, command.Program()):
		return false
	case subcommand == "remote" && isGit:
		return len(shell.ListOperands(command.ListValues())) == 2
	case isGit:
		return shell.ContainsWord(readOnlyGitCommands, subcommand)
	}
	return base.IsReadOnlyCommand(command, readOnlyCommands)
}

// decideRedirection applies only an allow rule for all writes.
func (e *evaluator) decideRedirection() model.Answer {
	return e.applyMatchingRules(kindWrite, e.askUnless(e.AllowsTools, "a redirection to a file"), func(each rule) bool {
		return each.Argument == "" && each.Decision == model.DecisionAllow
	})
}

func (e *evaluator) decidePaths(command shell.SimpleCommand) []model.Answer {
	var answers []model.Answer
	addPaths := func(words []shell.Word, isCertain bool) {
		for _, word := range words {
			answer := e.decidePath(strings.Replace(word.Value, "$HOME", "~", 1))
			if word.IsDynamic && answer.Decision == model.DecisionAllow || strings.HasPrefix(word.Value, "~") {
				answer = newAllow("Copilot may not resolve the path")
				answer.Certain = e.AllowsPaths
			}
			answer.Certain = answer.Certain && (isCertain || answer.Decision == model.DecisionAllow)
			answers = append(answers, answer)
		}
	}
	addPaths(slices.Concat(command.Reads, command.Writes), true)
	switch program := command.Program(); program {
	case "echo":
	case "grep", "rg":
		patternIndex := slices.IndexFunc(
			command.Words[1:],
			func(word shell.Word) bool { return !shell.IsOption(word.Value) },
		)
		addPaths(command.Words[patternIndex+2:], false)
	default:
		addPaths(command.Words, shell.ContainsWord(filePrograms, program))
	}
	return answers
}

func (e *evaluator) decideURLs(command shell.SimpleCommand) []model.Answer {
	var answers []model.Answer
	for _, word := range command.Words {
		isURL := strings.HasPrefix(word.Value, "http://") || strings.HasPrefix(word.Value, "https://")
		if isURL && shell.ContainsWord("curl wget", strings.TrimSpace(command.Words[0].Raw)) {
			answers = append(answers, e.decideURL(word.Value))
		}
	}
	return answers
}
