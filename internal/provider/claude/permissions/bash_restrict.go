package permissions

import (
	"path"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/shell"
)

// maxWrappers bounds how many nested wrappers are stripped.
const maxWrappers = 16

// restrictLine applies the deny and ask rules, and the checks that no allow rule overrides.
func (e *Engine) restrictLine(line script) verdict {
	result := allowReadOnly()
	for _, list := range []model.Decision{model.DecisionDeny, model.DecisionAsk} {
		r := e.findCommandRule(list, line.text)
		switch {
		case r == nil:
		case len(line.commands) == 1 || r.isExactCommand() || strings.Contains(r.Specifier, " | "):
			result = result.and(newRuleVerdict(r))
		default:
			result = result.and(downgradeToUncertain(newRuleVerdict(r))) // the wildcard spans several commands
		}
	}
	dir := workingDir
	for _, c := range line.commands {
		onCommand, onPaths := e.restrictCommand(c), e.restrictPaths(c, dir)
		if e.isOpaque(line) && !e.strict {
			onCommand = downgradeToUncertain(onCommand)
		}
		// After `cd`, Claude Code prompts for the directory change instead, which a rule for all of Bash allows.
		asksAfterChdir := onPaths.decision == model.DecisionAsk && dir != workingDir
		if (e.isOpaque(line) || asksAfterChdir) && !onPaths.critical {
			onPaths = downgradeToUncertain(onPaths)
		}
		result = result.and(onCommand).and(onPaths)
		dir = c.resolveNextDirectory(dir)
	}
	return result
}

// downgradeToUncertain replaces a restriction that Claude Code may not detect with an uncertain allow.
func downgradeToUncertain(restriction verdict) verdict {
	if restriction.decision == model.DecisionAllow {
		return restriction
	}
	return allowUncertain("Claude Code may not see what is restricted inside this shell syntax")
}

func (e *Engine) restrictCommand(c command) verdict {
	for _, list := range []model.Decision{model.DecisionDeny, model.DecisionAsk} {
		for _, text := range e.listCommandVariants(c) {
			if r := e.findCommandRule(list, text); r != nil {
				return newRuleVerdict(r)
			}
		}
	}
	return allowReadOnly()
}

// findCommandRule matches an exact rule against the text as it is, and any other rule against it with single spaces.
func (e *Engine) findCommandRule(list model.Decision, text string) *rule {
	if r := e.findRuleFunc(list, "Bash", text, (*rule).isExactCommand); r != nil {
		return r
	}
	return e.findRuleFunc(list, "Bash", collapseSpaces(text), hasWildcard)
}

// listCommandVariants returns the texts that a deny or ask rule is matched against.
func (e *Engine) listCommandVariants(c command) []string {
	texts := []string{c.Text()}
	c.Assignments = nil
	for range maxWrappers {
		texts = append(texts, c.Text())
		if e.strict && len(c.Words) > 0 {
			unquoted := c.UnquotedText()
			texts = append(texts, unquoted, path.Base(c.Program())+unquoted[len(c.Program()):])
		}
		if !e.strict && c.Program() == "xargs" && len(c.Words) > 1 && shell.IsOption(c.Words[1].Value) {
			break
		}
		inner, wrapped := c.stripWrapper(slices.Concat(catalog.Wrappers, catalog.DenyWrappers))
		if !wrapped {
			break
		}
		c = inner
	}
	return slices.Compact(texts)
}
