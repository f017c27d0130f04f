package permissions

import (
	"path"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/settings"
)

// Covers reports whether the first rule certainly matches every call that the second does.
func Covers(outer, inner settings.Rule) bool {
	wide, narrow := compileRule(outer, model.DecisionAllow), compileRule(inner, model.DecisionAllow)
	if wide.group == wholeTool {
		return wide.getWidestPattern().covers(newWildcard(inner.Pattern()))
	}
	return outer.Tool == inner.Tool && wide.negated == narrow.negated && wide.covers(narrow)
}

// Covers reports whether the engine's allow rules certainly match every call that the given rule does.
func (e *Engine) Covers(allow settings.Rule) bool {
	r := compileRule(allow, model.DecisionAllow)
	return !r.negated && e.covers(model.DecisionAllow, r, nil)
}

// covers reports whether the rule certainly matches all that another rule of its group does.
func (r *rule) covers(other *rule) bool {
	isUncovered := func(right pattern) bool {
		return !slices.ContainsFunc(r.patterns, func(left pattern) bool { return left.covers(right) })
	}
	return r.group == other.group && !slices.ContainsFunc(other.patterns, isUncovered)
}

// covers reports whether the rules of list certainly match all that r does. filter, unless nil, selects the rules.
func (e *Engine) covers(list model.Decision, r *rule, filter func(*rule) bool) bool {
	isEligible := func(other *rule) bool { return other.canSubstitute(r) && (filter == nil || filter(other)) }
	isUncovered := func(group string, p pattern) bool {
		return !slices.ContainsFunc(
			e.layers,
			func(l *layer) bool { return l.selectList(list).covers(group, p, isEligible) },
		)
	}
	tools := r.listCoveringTools()
	isToolUncovered := func(tool string) bool { return isUncovered(wholeTool, wildcard{tool}) }
	if len(tools) > 0 && !slices.ContainsFunc(tools, isToolUncovered) {
		return true
	}
	return !slices.ContainsFunc(r.patterns, func(p pattern) bool { return isUncovered(r.group, p) })
}

// listCoveringTools returns the tools whose rules without a specifier together cover r.
func (r *rule) listCoveringTools() []string {
	switch {
	case r.group == wholeTool:
		return nil
	case getArgumentKind(r.group) == pathKind && r.list != model.DecisionAllow:
		return nil // it also stops shell commands, which a rule for the tool does not
	case r.group == "Edit":
		return []string{"Edit", "Write"}
	}
	return []string{r.group}
}

// canSubstitute reports whether r applies to every call of other that its patterns match.
func (r *rule) canSubstitute(other *rule) bool {
	switch {
	case r.hasExceptions:
		// Only an identical rule is safe to compare. findExceptionGrants compares the exceptions.
		return r.Text == other.Text && r.list == other.list && (r.list != model.DecisionAllow || other.hasExceptions)
	case r.list == model.DecisionAllow && r.group == "Bash" && !r.isExactCommand() && other.isExactCommand():
		return wildcardCanAllow(other.getWidestPattern().instantiate(""))
	}
	return true
}

// wildcardCanAllow reports whether a rule with a wildcard allows a command that it matches. Some need an exact rule.
func wildcardCanAllow(text string) bool {
	line := parseScript(text)
	return line.form == plainForm && len(line.commands) == 1 && len(line.commands[0].Writes) == 0 &&
		!needsExactRule(line.commands[0].stripWrappers())
}

// allowsAllOf reports whether everything that an allow rule lets run already runs.
func (e *Engine) allowsAllOf(r *rule) bool {
	if tool, known := e.release.LookupTool(r.Tool); known && !tool.Asks && getArgumentKind(r.Tool) != pathKind {
		return true
	}
	needsNoRuleInProject := r.group == "Read" || r.group == "Edit" && e.mode == "acceptEdits"
	if needsNoRuleInProject && r.isWithinProject() {
		return true
	}
	return e.covers(model.DecisionAllow, r, nil)
}

// restrictsAllOf reports whether a deny or ask rule, or a protected directory, overrides all of an allow rule.
func (e *Engine) restrictsAllOf(r *rule) bool {
	if r.group == "Edit" {
		// All of .claude is protected except its worktrees, which a wildcard can reach.
		fixedStart, _, _ := strings.Cut(string(r.getGlob()), "*")
		fixedDirectory := getParentDirectory(fixedStart + placeholder)
		if isInProtectedDirectory(fixedDirectory) && path.Base(fixedDirectory) != ".claude" {
			return true
		}
	}
	return e.covers(model.DecisionDeny, r, nil) || e.covers(model.DecisionAsk, r, nil)
}

// isCoveredInOwnList reports whether another rule of the same list covers r. Of two equivalent rules, the first covers
// the second. filter, unless nil, selects the rules.
func (e *Engine) isCoveredInOwnList(r *rule, filter func(*rule) bool) bool {
	return e.covers(r.list, r, func(other *rule) bool {
		isWider := other.group != r.group || other.covers(r) && (!r.covers(other) || e.precedes(other, r))
		return isWider && (filter == nil || filter(other))
	})
}

func (e *Engine) precedes(first, second *rule) bool {
	layerOf := func(r *rule) int {
		return slices.IndexFunc(e.layers, func(l *layer) bool {
			rules := l.selectList(r.list).rules
			return r.position < len(rules) && rules[r.position] == r
		})
	}
	if layerOf(first) != layerOf(second) {
		return layerOf(first) < layerOf(second)
	}
	return first.position < second.position
}
