package permissions

import (
	"slices"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
)

// A ruleQuery is one search for a rule. With isAnyText set, it asks whether the group has any rule.
type ruleQuery struct {
	list        model.Decision
	group, text string
	isAnyText   bool
}

// A queryLog contains the distinct searches that an engine without rules made for a decision. An engine in the same mode
// in which they all fail decides the same, and checking that takes a small fraction of the time.
type queryLog struct{ queries []ruleQuery }

// add does nothing if l is nil.
func (l *queryLog) add(query ruleQuery) {
	if l != nil && !slices.Contains(l.queries, query) {
		l.queries = append(l.queries, query)
	}
}

// withoutRules returns an engine in e's mode that has no layers, and logs its searches.
func (e *Engine) withoutRules() *Engine {
	empty := *e
	empty.layers, empty.log = nil, new(queryLog)
	return &empty
}

// affectsDecision reports whether e's layers, apart from their hooks, may change the decision that log was made for.
func (e *Engine) affectsDecision(log *queryLog) bool {
	hasOtherEffect := func(l *layer) bool {
		return len(l.directories)+len(l.memoryDir)+len(l.ask.exceptions)+len(l.deny.exceptions) > 0
	}
	return slices.ContainsFunc(e.layers, hasOtherEffect) ||
		slices.ContainsFunc(log.queries, func(query ruleQuery) bool {
			return e.hasRules(query.list, query.group) &&
				(query.isAnyText || e.findRule(query.list, query.group, query.text) != nil)
		})
}

// NewDenyTest returns a function that reports whether an engine denies call. It is faster than Decide for many engines.
// They must be of that release, and have no mode, sandbox or hooks.
func NewDenyTest(release *catalog.Release, call model.Call) func(*Engine) bool {
	empty := New(Config{Release: release}).withoutRules()
	isDeniedByDefault := empty.Decide(call).Decision == model.DecisionDeny
	return func(e *Engine) bool {
		return (isDeniedByDefault || e.affectsDecision(empty.log)) && e.Decide(call).Decision == model.DecisionDeny
	}
}
