package permissions

import (
	"slices"
	"strings"
	"unicode"

	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/shell"
)

// decideBuiltIn decides a command that no rule matches. Claude Code runs it only if it is a known read-only command.
func (e *Engine) decideBuiltIn(c command) verdict {
	if !e.strict && c.Program() != "jq" {
		c = c.stripSafeVariables()
	}
	if len(c.Assignments) > 0 {
		return askWithoutRule()
	}
	wrappers := []string{"command", "builtin"}
	if e.strict {
		wrappers = append(wrappers, "timeout")
	}
	if len(c.Words) > 1 && !shell.IsOption(c.Words[1].Value) {
		c, _ = c.stripWrapper(wrappers)
	}
	if slices.Contains(catalog.ReadOnlyLines, c.Text()) {
		return allowReadOnly()
	}
	switch program := c.Program(); {
	case program == "xargs" && len(c.Words) > 1 && slices.Contains(catalog.XargsReaders, c.Words[1].Value):
		return allowReadOnly()
	case program == "xargs" && len(c.Words) == 1:
		return allowReadOnly() // it runs echo
	case !e.strict && (program == "[" || program == "pyright"):
		return allowReadOnly()
	}

	a := parseArguments(c)
	if !a.program.ReadOnly || e.hasRiskyArgument(c, a) {
		return askWithoutRule()
	}
	if a.name == "sed" {
		return decideSed(a)
	}
	for _, option := range a.options {
		if safe, _ := a.program.LookupOption(option); !safe {
			return allowUncertain("Claude Code runs this command without approval if it knows all of its options")
		}
	}
	return allowReadOnly().requireForCertainty(!c.hasWord(func(w shell.Word) bool { return w.IsDynamic }))
}

// hasRiskyArgument reports whether an argument makes a read-only command need approval.
func (e *Engine) hasRiskyArgument(c command, a arguments) bool {
	canExpandToOption := func(w shell.Word) bool {
		isSearch := strings.HasSuffix(a.name, "grep") && !strings.HasPrefix(a.name, "git")
		return w.HasGlob && !isSearch
	}
	hasExpansionSyntax := func(w shell.Word) bool {
		hasChoices := strings.Contains(w.Value, "{") && strings.Contains(w.Value, ",")
		return !w.IsDynamic && (strings.ContainsAny(w.Value, "$`\n") || hasChoices)
	}
	isOutside := func(w shell.Word) bool { return !e.isWorkingPath(resolvePath(workingDir, w.Value)) }

	switch {
	case slices.ContainsFunc(a.options, a.program.PromptsFor):
		return true
	case c.hasWord(func(w shell.Word) bool { return w.IsDynamic && strings.Contains(w.Value, "$?") }):
		return true
	case a.program.AnyOption:
		return false
	case c.hasWord(canExpandToOption):
		return true
	case a.name == "jq":
		return c.hasWord(func(w shell.Word) bool { return referencesEnvironment(w.Value) })
	case a.name != "find" && c.hasWord(hasExpansionSyntax):
		return true
	case e.strict && c.Program() == "git" && slices.ContainsFunc(a.operands, isOutside):
		return true
	case a.name == "date":
		return a.getFirstOperand() != "" && !strings.HasPrefix(a.getFirstOperand(), "+") // that sets the clock
	case a.name == "git reflog" && a.getFirstOperand() == "show", a.name == "git remote" && a.hasOption("-n"):
		return false
	}
	return a.program.NoOperands && len(a.operands) > 0 && !a.hasOption("-l", "--list", "--merged", "--no-merged")
}

// referencesEnvironment reports whether an argument of jq contains the word env. As in Claude Code, .env also matches.
func referencesEnvironment(text string) bool {
	words := strings.FieldsFunc(text, func(char rune) bool {
		return char != '_' && !unicode.IsLetter(char) && !unicode.IsDigit(char)
	})
	return slices.Contains(words, "env") || strings.Contains(text, "$ENV")
}

// decideSed follows the two forms that run without a prompt: printing lines by number, and a substitution in a pipe.
func decideSed(a arguments) verdict {
	program := a.getFirstOperand()
	printsLines := a.hasOption("-n", "--quiet", "--silent") && strings.Trim(program, "0123456789,;p") == "" &&
		strings.HasSuffix(program, "p")
	if printsLines || len(a.operands) == 1 && isSubstitution(program) && !a.hasOption("-z") {
		return allowReadOnly()
	}
	return askWithoutRule()
}

// isSubstitution reports whether a sed program is one s command that neither writes a file nor runs a command.
func isSubstitution(program string) bool {
	parts := strings.Split(strings.ReplaceAll(program, `\/`, ""), "/")
	return len(parts) == 4 && parts[0] == "s" && strings.Trim(parts[3], "gpiImM0123456789") == ""
}
