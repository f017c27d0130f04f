package permissions

import (
	"slices"
	"strings"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/shell"
)

func hasWildcard(r *rule) bool { return !r.isExactCommand() }

func collapseSpaces(text string) string { return strings.Join(strings.Fields(text), " ") }

// allowCommand decides a simple command that no restriction stops, apart from the paths that it names.
func (e *Engine) allowCommand(c command, lineForm form) verdict {
	if len(c.Words) == 0 {
		return allowReadOnly()
	}
	inner := c.stripSafeVariables().stripWrappers()
	texts := slices.Compact([]string{c.Text(), c.stripSafeVariables().Text(), inner.Text()})
	for _, text := range texts {
		if r := e.findRuleFunc(model.DecisionAllow, "Bash", text, (*rule).isExactCommand); r != nil {
			return newRuleVerdict(r)
		}
	}
	if needsExactRule(inner) {
		return newVerdict(model.DecisionAsk, "only a rule for this exact command, or for all of Bash, lets it run")
	}
	if inner.Program() == "xargs" && len(inner.Assignments) == 0 {
		texts = append(texts, strings.TrimPrefix(inner.Text(), "xargs "))
	}
	for _, text := range texts {
		if r := e.findRuleFunc(model.DecisionAllow, "Bash", collapseSpaces(text), hasWildcard); r != nil {
			return newRuleVerdict(r)
		}
	}
	if e.acceptsEdits() && isEdit(inner) {
		isDirect := inner.Text() == c.Text() && lineForm == plainForm && inner.Program() != "mv"
		if isDirect || !e.strict || inner.Program() == "sed" {
			return e.allowAcceptedEdit().requireForCertainty(isDirect || !e.strict)
		}
	}
	if e.strict && lineForm != plainForm {
		return askWithoutRule()
	}
	return e.decideBuiltIn(c)
}

var (
	jqFileOptions = []string{"-f", "--from-file", "--rawfile", "--slurpfile"}
	// awkRunsCommand matches a call of system, and a pipe to or from a command.
	awkRunsCommand = lazy.Regexp(`\bsystem\s*\(|\bprintf?\b[^;}|]*\|\s*"|\|\s*getline\b`)
)

// needsExactRule reports whether the command's arguments can run code or delete files, so that no wildcard allows it.
func needsExactRule(c command) bool {
	hasArgument := func(test func(string) bool) bool {
		return slices.ContainsFunc(c.Words[1:], func(w shell.Word) bool { return test(w.Value) })
	}
	switch name := c.Program(); name {
	case "find":
		program, _ := catalog.LookupProgram(name)
		return hasArgument(program.PromptsFor)
	case "jq":
		return hasArgument(func(value string) bool { return slices.Contains(jqFileOptions, value) })
	case "awk", "gawk":
		return hasArgument(func(value string) bool { return value == "-f" || awkRunsCommand().MatchString(value) })
	}
	return slices.Contains(catalog.ExactOnlyPrograms, c.Program())
}

// isEdit reports whether the mode acceptEdits lets the command run, if its paths are in the working directories.
func isEdit(c command) bool {
	if len(c.Assignments) > 0 || !slices.Contains(catalog.EditingPrograms, c.Program()) {
		return false
	}
	a := parseArguments(c)
	return a.name != "sed" || isSubstitution(a.getFirstOperand()) && !a.hasOption("-e") ||
		decideSed(a).decision == model.DecisionAllow
}
