package permissions_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/provider/claude/settings"
)

// The alphabets are small, so that rules often match calls.
var (
	anyRule = rapid.Map(rapid.OneOf(
		rapid.StringMatching(`Bash\([ab*]( [ab*]){0,2}(:\*|\*)?\)`),
		rapid.StringMatching(`(Read|Edit)\((!|/|~/)?(a|b|\*|a\*|\*\*|\?)(/(a|b|\*|\*\*)){0,2}\)`),
		rapid.StringMatching(`WebFetch\(domain:[ab*](\.[ab*]){0,2}\)`),
		rapid.StringMatching(`Bash|Read|Edit|Write|WebFetch|mcp__[ab*](__[ab*])?`),
	), parseRule)
	anyRules = rapid.SliceOfN(anyRule, 0, 4)
)

// listAllCalls returns each short call over the alphabets.
func listAllCalls() []model.Call {
	sequences := func(separator string) []string {
		var all []string
		for _, first := range []string{"a", "b", "ab"} {
			all = append(all, first)
			for _, second := range []string{"a", "b"} {
				pair := first + separator + second
				all = append(all, pair, pair+separator+"a", pair+separator+"b")
			}
		}
		return all
	}
	calls := []model.Call{{Tool: "mcp__a__a"}, {Tool: "mcp__a__b"}, {Tool: "mcp__b__a"}}
	for _, command := range sequences(" ") {
		calls = append(calls, model.Call{Tool: "Bash", Argument: command})
	}
	for _, host := range sequences(".") {
		calls = append(calls, model.Call{Tool: "WebFetch", Argument: host})
	}
	for _, file := range sequences("/") {
		for _, tool := range []string{"Read", "Edit", "Write"} {
			calls = append(calls, model.Call{Tool: tool, Argument: file})
			calls = append(calls, model.Call{Tool: tool, Argument: "~/" + file})
		}
	}
	return calls
}

func generateConfig(t *rapid.T) permissions.Config {
	return permissions.Config{
		Allow: anyRules.Draw(t, "allow"),
		Ask:   anyRules.Draw(t, "ask"),
		Deny:  anyRules.Draw(t, "deny"),
	}
}

// mutateConfig returns config with one rule added, removed, replaced or moved.
func mutateConfig(t *rapid.T, config permissions.Config) permissions.Config {
	list := rapid.SampledFrom([]*[]settings.Rule{&config.Allow, &config.Ask, &config.Deny}).Draw(t, "list")
	rules := slices.Clone(*list)
	added := anyRule.Draw(t, "added")
	if len(rules) > 0 && rapid.Bool().Draw(t, "removes") {
		i := rapid.IntRange(0, len(rules)-1).Draw(t, "removed")
		if rapid.Bool().Draw(t, "moves") {
			added = rules[i]
		}
		rules = slices.Delete(rules, i, i+1)
	}
	if rapid.Bool().Draw(t, "adds") {
		rules = slices.Insert(rules, rapid.IntRange(0, len(rules)).Draw(t, "place"), added)
	}
	*list = rules
	return config
}

func TestFindGrantsIsCompleteAndExamplesAreValid(t *testing.T) {
	calls := listAllCalls()
	order := []model.Decision{model.DecisionDeny, model.DecisionAsk, model.DecisionAllow}
	rapid.Check(t, func(t *rapid.T) {
		base := generateConfig(t)
		before, after := permissions.New(base), permissions.New(mutateConfig(t, mutateConfig(t, base)))
		isFreer := func(call model.Call) bool {
			previous, current := before.Decide(call), after.Decide(call)
			return previous.Certain && current.Certain &&
				slices.Index(order, current.Decision) > slices.Index(order, previous.Decision)
		}
		grants := permissions.FindGrants(before, after)
		if i := slices.IndexFunc(calls, isFreer); i >= 0 && len(grants) == 0 {
			t.Fatalf("%s runs more freely, and there is no gain", calls[i])
		}
		for _, grant := range grants {
			if grant.Example.Tool != "" && !isFreer(grant.Example) {
				t.Fatalf("%s is no example for %s", grant.Example, grant.Rule.Text)
			}
		}
	})
}

func TestIdenticalRulesHaveNoGrants(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		config := generateConfig(t)
		if grants := permissions.FindGrants(permissions.New(config), permissions.New(config)); len(grants) > 0 {
			t.Fatalf("gained %s", grants[0].Rule.Text)
		}
	})
}

func TestListDecisionMatchesIndividualRules(t *testing.T) {
	calls := listAllCalls()
	rapid.Check(t, func(t *rapid.T) {
		rules := slices.DeleteFunc(rapid.SliceOfN(anyRule, 1, 12).Draw(t, "deny"), func(r settings.Rule) bool {
			return r.Specifier != "" && (r.Specifier[0] == '!' || r.Specifier[0] == '~')
		})
		together := permissions.New(permissions.Config{Deny: rules})
		var alone []*permissions.Engine
		for _, r := range rules {
			alone = append(alone, permissions.New(permissions.Config{Deny: []settings.Rule{r}}))
		}
		for _, call := range calls {
			denies := func(e *permissions.Engine) bool { return e.Decide(call).Decision == model.DecisionDeny }
			if denies(together) != slices.ContainsFunc(alone, denies) {
				t.Fatalf("the list differs from its rules on %s", call)
			}
		}
	})
}

func FuzzEngine(f *testing.F) {
	f.Add("Bash(git * main)", "Bash(cd a && A=1 timeout 5 git push \"$(cat <<'E'\na\nE\n)\" > b 2>&1)")
	f.Add(`Edit(~/[a-c]?\*/**/{x,y})`, "Write(../a/.claude/b)")
	f.Add("WebFetch(domain:*.a.*)", "WebFetch(https://b.a.c:1/d)")
	f.Add(`Bash(env -i python -c "a:*)`, "Bash(sed -n -- 1p | xargs)")
	f.Fuzz(func(t *testing.T, ruleText, callText string) {
		rules := []settings.Rule{parseRule(ruleText)}
		allowEngine := permissions.New(permissions.Config{Allow: rules})
		denyEngine := allowEngine.With(permissions.Config{Deny: rules})
		permissions.AssessRule(catalog.GetNewestRelease(), rules[0])
		permissions.FindProblem(catalog.GetNewestRelease(), rules[0], model.DecisionAllow)
		allowEngine.FindCallWithoutPrompt(rules[0])
		denyEngine.FindBypass(rules[0])
		permissions.FindGrants(denyEngine, allowEngine)
		if len(permissions.FindGrants(allowEngine, permissions.New(permissions.Config{Allow: rules}))) > 0 {
			t.Errorf("%q has grants relative to itself", ruleText)
		}
		call, err := permissions.ParseCall(callText)
		if err != nil {
			return
		}
		permissions.ClassifyCall(call)
		if allowEngine.Decide(call).Reason == "" || denyEngine.Decide(call).Reason == "" {
			t.Errorf("%s has no reason", call)
		}
	})
}

// BenchmarkFindGrants compares two lists that share no rule. The time should be linear in the rule count.
func BenchmarkFindGrants(b *testing.B) {
	forms := []string{
		"Bash(tool%d run:*)", "Bash(git * branch%d)", "Bash(npm run task%d)", "Edit(pkg/p%d/**)", "Read(**/*.e%d)",
		"WebFetch(domain:*.h%d.test)", "mcp__server%d",
	}
	for _, count := range []int{490, 4900} {
		rules := func(first int) []settings.Rule {
			list := make([]settings.Rule, count)
			for i := range list {
				list[i] = parseRule(fmt.Sprintf(forms[i%len(forms)], first+i))
			}
			return list
		}
		before := permissions.Config{Allow: rules(0), Deny: rules(count)}
		after := permissions.Config{Allow: rules(2 * count), Deny: rules(3 * count)}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				permissions.FindGrants(permissions.New(before), permissions.New(after))
			}
		})
	}
}
