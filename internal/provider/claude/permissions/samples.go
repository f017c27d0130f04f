package permissions

import (
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/settings"
)

// SampleCall is a call that a rule matches, with its effect.
type SampleCall struct {
	Call   model.Call
	Effect model.Effect
}

// ListSampleCalls returns calls that the rule text matches, the most harmful first.
func ListSampleCalls(text string) []SampleCall {
	var calls []SampleCall
	for _, found := range compileRule(settings.ParseRule(text, model.Span{}), model.DecisionAllow).listSamples() {
		if !found.isIndirect {
			calls = append(calls, SampleCall{Call: found.call, Effect: found.effect})
		}
	}
	return calls
}
