package providertest

import (
	"testing"

	"agentgate/internal/dev/treetest"
	"agentgate/internal/model"
	"agentgate/internal/provider"
)

// ListRuleIDs returns the rule of each problem that the provider reports in files.
func ListRuleIDs(t testing.TB, tested provider.Provider, files treetest.Files) []string {
	t.Helper()
	var ruleIDs []string
	for _, problem := range Load(t, tested, files)[0].Projects[0].ListContents().Problems {
		ruleIDs = append(ruleIDs, problem.RuleID)
	}
	return ruleIDs
}

// ExpectedAnswer is a call's decision, and the responsible line, which is 0 for a default.
type ExpectedAnswer struct {
	Call     string
	Decision model.Decision
	Line     int
}

// CheckUncertainAnswers checks the root session's answers, for a provider that has no recordings.
func CheckUncertainAnswers(t *testing.T, tested provider.Provider, files treetest.Files, answers []ExpectedAnswer) {
	t.Helper()
	session, err := Load(t, tested, files)[0].Projects[0].FindSubject(".", model.SessionName)
	if err != nil {
		t.Fatal(err)
	}
	stored := decodeEvaluator(t, tested, session)
	for _, expected := range answers {
		call, err := tested.ParseCall(expected.Call)
		if err != nil {
			t.Fatal(err)
		}
		answer := session.Decide(call)[0]
		actual := ExpectedAnswer{Call: expected.Call, Decision: answer.Decision, Line: answer.Span.Location().Line}
		if actual != expected || answer.Certain {
			t.Errorf("got %v with Certain=%t (%s), expected %v", actual, answer.Certain, answer.Reason, expected)
		}
		if decision := stored.Decide(call).Decision; decision != expected.Decision {
			t.Errorf("%s: the stored evaluator answers %s, expected %s", call, decision, expected.Decision)
		}
	}
}
