package permissions

import (
	"fmt"

	"agentgate/internal/display"
	"agentgate/internal/model"
)

// A verdict is an Answer whose reason is not formatted yet.
type verdict struct {
	decision     model.Decision
	certain      bool
	rule         *rule
	reason       string // where no rule is responsible
	span         model.Span
	sandbox      model.Sandbox
	critical     bool // it asks in every mode
	byClassifier bool // auto mode's classifier decides
	hookMayBlock bool // a hook may still block it
}

func newRuleVerdict(r *rule) verdict {
	return verdict{decision: r.list, certain: true, rule: r, span: r.Span}
}

func newVerdict(decision model.Decision, reason string) verdict {
	return verdict{decision: decision, certain: true, reason: reason}
}

// allowUncertain returns the verdict for an unknown decision. Allow is the most permissive plausible one.
func allowUncertain(reason string) verdict {
	return newVerdict(model.DecisionAllow, reason).requireForCertainty(false)
}

// allowReadOnly returns the verdict for a read-only command. It is also the result of a check that passes.
func allowReadOnly() verdict {
	return newVerdict(model.DecisionAllow, "Claude Code runs this reading command without approval")
}

func askWithoutRule() verdict { return newVerdict(model.DecisionAsk, "no rule allows it") }

// requireForCertainty makes the verdict uncertain if condition is false.
func (v verdict) requireForCertainty(condition bool) verdict {
	v.certain = v.certain && condition
	return v
}

func (v verdict) isByEditRule() bool { return v.rule != nil && v.rule.group == "Edit" }

func (v verdict) isCertainlyAllowed() bool { return v.decision == model.DecisionAllow && v.certain }

// and returns the verdict on a call that needs both parts: the stricter one.
func (v verdict) and(other verdict) verdict {
	if v.decision == model.DecisionAllow && other.decision == model.DecisionAllow {
		if v.certain && (!other.certain || v.rule == nil && other.rule != nil) {
			return other
		}
		return v
	}
	if other.rankStrictness() > v.rankStrictness() {
		return other
	}
	return v
}

// rankStrictness orders verdicts. A prompt that a mode cannot skip is stricter than one that it can.
func (v verdict) rankStrictness() int {
	switch {
	case v.decision == model.DecisionDeny:
		return 4
	case v.decision == model.DecisionAsk && v.rule != nil:
		return 3
	case v.decision == model.DecisionAsk && v.critical:
		return 2
	case v.decision == model.DecisionAsk:
		return 1
	}
	return 0
}

// or returns the more permissive of two possible verdicts. It is uncertain if they differ.
func (v verdict) or(other verdict) verdict {
	agree := v.decision == other.decision && v.certain && other.certain
	if other.rankStrictness() < v.rankStrictness() {
		return other.requireForCertainty(agree)
	}
	return v.requireForCertainty(agree)
}

func (v verdict) toAnswer() Answer {
	answer := Answer{Decision: v.decision, Certain: v.certain, Reason: v.reason, Span: v.span, Sandbox: v.sandbox}
	answer.ByClassifier = v.byClassifier
	if v.rule != nil {
		answer.Rule = v.rule.Rule
		answer.Reason = fmt.Sprintf("the %s rule %s matches", v.rule.list, v.rule.quote())
	}
	if v.hookMayBlock {
		answer.Reason += ", but a hook may block it"
	}
	return answer
}

func (r *rule) quote() string { return display.Quote(r.Text) }
