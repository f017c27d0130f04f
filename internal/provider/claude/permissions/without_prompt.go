package permissions

import (
	"path"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/settings"
)

// FindCallWithoutPrompt returns a call that pattern matches and that runs without a prompt, because of a rule, the mode
// or Claude Code's defaults. pattern is compiled as a deny rule. Hooks are ignored, and bypassPermissions applies in
// every release.
func (e *Engine) FindCallWithoutPrompt(pattern settings.Rule) (example model.Call, answer Answer, found bool) {
	key := defaultKey{pattern.Text, e.mode, e.modeSpan, e.modeByFlag, e.sandboxed}
	byDefault := e.layers[0].defaults.Get(key, func() *defaultSearch {
		if pattern.Tool == "WebFetch" && strings.Contains(pattern.Specifier, "://") {
			pattern.Specifier = "domain:" + parseHost(pattern.Specifier)
		}
		empty := e.withoutRules()
		search := &defaultSearch{forbidden: compileRule(pattern, model.DecisionDeny), log: empty.log}
		search.example, search.answer, search.found = empty.searchCalls(search.forbidden)
		return search
	})
	overlaps := func(l *layer) bool { return len(l.listOverlappingCalls(byDefault.forbidden)) > 0 }
	if slices.ContainsFunc(e.layers, overlaps) || e.affectsDecision(byDefault.log) {
		return e.searchCalls(byDefault.forbidden)
	}
	return byDefault.example, byDefault.answer, byDefault.found
}

// A defaultKey is what FindCallWithoutPrompt depends on in an engine without rules.
type defaultKey struct {
	pattern, mode         string
	modeSpan              model.Span
	modeByFlag, sandboxed bool
}

// A defaultSearch is the result of FindCallWithoutPrompt in an engine without rules.
type defaultSearch struct {
	forbidden *rule
	log       *queryLog
	example   model.Call
	answer    Answer
	found     bool
}

func (e *Engine) searchCalls(forbidden *rule) (example model.Call, answer Answer, found bool) {
	var ownCalls []model.Call
	for _, candidate := range forbidden.listSamples() {
		if !candidate.isIndirect {
			ownCalls = append(ownCalls, candidate.call)
		}
	}
	candidates := [][]model.Call{ownCalls}
	for _, l := range e.layers {
		candidates = append(candidates, l.listOverlappingCalls(forbidden))
	}

	bypassing := *e
	bypassing.modeByFlag = true
	for _, calls := range candidates {
		for _, call := range calls {
			v := bypassing.applyMode(call, bypassing.decideByRules(call))
			if v.isCertainlyAllowed() {
				return call, e.newAnswer(call, v), true
			}
			if v.decision == model.DecisionAllow && !found {
				example = call
				answer = e.newAnswer(call, v)
				found = true
			}
		}
	}
	return example, answer, found
}

// listOverlappingCalls returns calls that match both forbidden and one of the layer's allow rules. The result is
// cached, because many engines share a layer.
func (l *layer) listOverlappingCalls(forbidden *rule) []model.Call {
	if len(l.allow.rules) == 0 {
		return nil
	}
	return l.overlaps.Get(forbidden.Text, func() (calls []model.Call) {
		for _, allowRule := range l.allow.rules {
			calls = append(calls, findOverlappingCalls(allowRule, forbidden)...)
		}
		return calls
	})
}

func findOverlappingCalls(allowRule, forbidden *rule) []model.Call {
	var calls []model.Call
	switch {
	case allowRule.group != forbidden.group && forbidden.group != wholeTool:
		return nil
	case allowRule.group != forbidden.group || getArgumentKind(allowRule.group) == hostKind:
		for _, candidate := range allowRule.listSamples() {
			calls = append(calls, candidate.call)
		}
	case getArgumentKind(allowRule.group) == pathKind:
		calls = findPathOverlap(allowRule, forbidden)
	default:
		calls = findWildcardOverlap(allowRule, forbidden)
	}
	calls = slices.DeleteFunc(calls, func(call model.Call) bool { return !forbidden.matchesCall(call) })
	if allowRule.isExactCommand() && allowRule.group == "Bash" && forbidden.group == "Bash" {
		calls = append(calls, findContainingCalls(allowRule, forbidden)...)
	}
	return calls
}

// findContainingCalls returns the command of an exact rule if a forbidden command is inside it, as in `make && git
// push`.
func findContainingCalls(allowRule, forbidden *rule) []model.Call {
	line := allowRule.getWidestPattern().instantiate("")
	for _, c := range parseScript(line).commands {
		if slices.ContainsFunc((&Engine{strict: true}).listCommandVariants(c), forbidden.matches) {
			return []model.Call{{Tool: allowRule.Tool, Argument: line}}
		}
	}
	return nil
}

func findWildcardOverlap(allowRule, forbidden *rule) []model.Call {
	var calls []model.Call
	for _, left := range allowRule.patterns {
		for _, right := range forbidden.patterns {
			first, _ := left.(wildcard)
			second, _ := right.(wildcard)
			text, ok := first.findOverlap(second, placeholder)
			switch {
			case ok && allowRule.group == wholeTool:
				calls = append(calls, model.Call{Tool: text, Argument: exampleArguments[getArgumentKind(text)]})
			case ok:
				calls = append(calls, model.Call{Tool: allowRule.Tool, Argument: text})
			}
		}
	}
	return calls
}

// findPathOverlap tries each rule's paths, and each rule's file names in the other's directories.
func findPathOverlap(allowRule, forbidden *rule) []model.Call {
	tool := allowRule.listSamples()[0].call.Tool
	var calls []model.Call
	for _, left := range allowRule.listSamplePaths() {
		calls = append(calls, model.Call{Tool: tool, Argument: left})
		for _, right := range forbidden.listSamplePaths() {
			calls = append(calls,
				model.Call{Tool: tool, Argument: path.Join(path.Dir(left), right)},
				model.Call{Tool: tool, Argument: path.Join(path.Dir(right), path.Base(left))},
			)
		}
	}
	return calls
}
