package permissions

import "agentgate/internal/model"

// DecideInjected decides a skill's injected command. On 2.1.358 such a command ran although the strict checks asked
// about the same text as a call of Bash, so it may run wherever the lenient checks allow it.
func (e *Engine) DecideInjected(call model.Call) Answer {
	if e.mode == "auto" {
		// Auto mode does not run by itself a command that Manual mode would ask about.
		return e.With(Config{Mode: "default"}).DecideInjected(call)
	}
	answer := e.Decide(call)
	if answer.Decision == model.DecisionAllow || answer.Rule.Text != "" || !e.strict {
		return answer
	}
	lenient := *e
	lenient.strict = false
	if other := lenient.Decide(call); other.Decision == model.DecisionAllow {
		other.Certain = false
		return other
	}
	return answer
}
