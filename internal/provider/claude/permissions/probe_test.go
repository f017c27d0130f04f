package permissions

import (
	"math/rand/v2"
	"strings"
	"testing"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/settings"
)

func TestDecisionsWithoutRulesAreReusedOnlyWhereTheyHold(t *testing.T) {
	texts := strings.Split("Bash;Bash(git:*);Bash(git push:*);Bash(cat .env);Bash(cat:*);Bash(make && git push);"+
		"Bash(* --force);Read;Read(.env);Read(!.env);Read(~/**);Edit(src/**);Edit;WebFetch(domain:a.com);mcp__db", ";")
	random := rand.New(rand.NewPCG(1, 2))
	pickRules := func(maxCount int) (rules []settings.Rule) {
		for range random.IntN(maxCount + 1) {
			rules = append(rules, settings.ParseRule(texts[random.IntN(len(texts))], model.Span{}))
		}
		return rules
	}
	shared := New(Config{})
	for range 200 {
		config := Config{Allow: pickRules(2), Ask: pickRules(1), Deny: pickRules(1)}
		call := model.Call{Tool: "Bash", Argument: []string{"cat .env", "git push", "echo > src/a"}[random.IntN(3)]}
		if e := New(config); NewDenyTest(e.release, call)(e) != (e.Decide(call).Decision == model.DecisionDeny) {
			t.Fatalf("NewDenyTest is wrong for %v under %+v", call, config)
		}
		config.Mode = []string{"default", "auto", "acceptEdits", "bypassPermissions"}[random.IntN(4)]
		for _, forbidden := range pickRules(4) {
			e := shared.With(config)
			call, answer, found := e.FindCallWithoutPrompt(forbidden)
			expectedCall, expectedAnswer, isExpected := e.searchCalls(compileRule(forbidden, model.DecisionDeny))
			if call != expectedCall || answer != expectedAnswer || found != isExpected {
				t.Fatalf("%s under %+v gives %v, %+v; expected %v, %+v",
					forbidden.Text, config, call, answer, expectedCall, expectedAnswer)
			}
		}
	}
}
