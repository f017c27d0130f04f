package permissions

import (
	"slices"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
)

func (e *Engine) decideCommandLine(call model.Call) verdict {
	line := parseScript(call.Argument)
	result := e.decideScript(call.Tool, line)
	if e.release.ShellChecks == catalog.EitherChecks {
		stricter := *e
		stricter.strict = true
		result = result.or(stricter.decideScript(call.Tool, line))
	}
	if e.sandboxed && result.decision == model.DecisionAsk && result.rule == nil && !result.critical {
		result = allowUncertain("it needs no approval if it runs in the sandbox")
		result.sandbox = model.SandboxOnline
	}
	return result
}

func (e *Engine) decideScript(tool string, line script) verdict {
	restricted := e.restrictLine(line)
	allowsAll := e.findToolRule(model.DecisionAllow, tool)
	// The lenient checks may stop at an earlier reason to ask, which a rule for all of Bash then overrides.
	mayBeSkipped := !e.strict && line.hasChdirOrRedirect() &&
		(restricted.decision == model.DecisionAsk || restricted.isByEditRule())
	switch {
	case mayBeSkipped && allowsAll != nil:
		return allowUncertain("this release may skip a restriction after `cd` or with a redirection")
	case restricted.decision != model.DecisionAllow:
		return restricted.requireForCertainty(!mayBeSkipped)
	case allowsAll != nil:
		// A background job still asks if narrower rules would have allowed its commands.
		isCertain := !line.hasComputedProgram() && !line.hasBackgroundJob
		return newRuleVerdict(allowsAll).and(restricted).requireForCertainty(isCertain)
	}

	if exact := e.findRuleFunc(model.DecisionAllow, "Bash", line.text, (*rule).isExactCommand); exact != nil {
		return restricted.and(e.decideExactLine(line, exact))
	}
	switch {
	case !line.isParsed && len(line.text) <= maxCommandLength:
		return allowUncertain("agentgate cannot parse the command")
	case e.isOpaque(line):
		opaque := newVerdict(model.DecisionAsk, "the command uses shell syntax that Claude Code does not look into")
		return opaque.requireForCertainty(restricted.certain)
	case e.strict && !slices.ContainsFunc(line.commands, command.hasProgram):
		return askWithoutRule()
	}
	result := restricted.and(e.checkLine(line))
	for _, c := range line.commands {
		result = result.and(e.allowCommand(c, line.form))
	}
	if e.strict && result.decision == model.DecisionAllow &&
		slices.ContainsFunc(line.commands, command.setsNonstandardLocale) {
		result.certain = false
	}
	return result
}

// decideExactLine decides a line that an allow rule matches as a whole. Its paths are still checked.
func (e *Engine) decideExactLine(line script, exact *rule) verdict {
	checked := e.checkLine(line)
	hasRedirection := slices.ContainsFunc(line.commands, func(c command) bool { return len(c.Writes) > 0 })
	if checked.decision == model.DecisionAsk && (hasRedirection || line.hasChdirOrRedirect()) {
		return newRuleVerdict(exact).requireForCertainty(false) // no recording shows which of the two has precedence
	}
	return newRuleVerdict(exact).and(checked)
}

// checkLine applies the checks on paths and on `cd`, which a Bash rule with a specifier does not override.
func (e *Engine) checkLine(line script) verdict {
	result := allowReadOnly()
	dir := workingDir
	chdirCount := 0
	for _, c := range line.commands {
		result = result.and(e.checkPaths(c, dir)).and(e.checkAfterChdir(c, dir))
		dir = c.resolveNextDirectory(dir)
		if c.Program() == "cd" {
			chdirCount++
		}
	}
	if chdirCount > 1 {
		return result.and(newVerdict(model.DecisionAsk, "more than one `cd` always needs approval"))
	}
	return result
}

func (e *Engine) isOpaque(line script) bool {
	return line.form == opaqueForm || line.form == structuredForm && e.strict
}

// hasChdirOrRedirect reports whether the line changes directory, or has a redirection beside another reason to ask.
func (s script) hasChdirOrRedirect() bool {
	isCompound := len(s.commands) > 1
	return slices.ContainsFunc(s.commands, func(c command) bool {
		return isCompound && c.Program() == "cd" || len(c.Writes) > 0 && (isCompound || needsExactRule(c))
	})
}

// hasComputedProgram reports whether a variable or a substitution names a program, as in `$EDITOR a`.
func (s script) hasComputedProgram() bool {
	return slices.ContainsFunc(s.commands, func(c command) bool { return len(c.Words) > 0 && c.Words[0].IsDynamic })
}
