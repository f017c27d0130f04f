package probe

import (
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"

	"agentgate/internal/model"
)

var recordedProviders = []string{"codex", "copilot", "opencode", "gemini"}

// Every certain answer must be the recorded one, and no call that runs may be reported as stopped.
func TestProviderRecordings(t *testing.T) {
	for _, name := range recordedProviders {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cases, err := ReadCases[ProviderCase]("testdata/" + name + ".jsonl")
			if err != nil {
				t.Fatal(err)
			}
			var tally Tally
			for _, c := range cases {
				for version := range c.Observed {
					comparisons, err := c.Compare(t.Context(), name, version)
					if err != nil {
						t.Fatal(err)
					}
					for _, comparison := range comparisons {
						tally.Add(comparison)
						if comparison.IsUnsafe() || comparison.Answer.Certain && !comparison.Agrees() {
							t.Errorf("%s in %s: %s", c.ID, version, comparison)
						}
					}
				}
			}
			if tally.Calls == 0 || tally.Agreed*100 < tally.Calls*98 {
				t.Errorf("fewer than 98%% of the answers agree: %s", tally)
			}
		})
	}
}

func TestProviderComparisonIncludesTheSandbox(t *testing.T) {
	c := &ProviderCase{
		Files: map[string]string{".codex/config.toml": ""},
		As:    "main",
		Calls: []string{"Bash(make)", "Bash(make)", "Bash(rm -rf a)"},
		Observed: map[string]*Observation{"1": {
			Calls:     slices.Repeat([]model.Decision{model.DecisionAllow}, 3),
			Sandboxed: []*bool{new(true), new(false), new(true)},
		}},
	}
	comparisons, err := c.Compare(t.Context(), "codex", "1")
	if err != nil {
		t.Fatal(err)
	}
	if !comparisons[0].Agrees() || !comparisons[1].IsUnsafe() || !comparisons[2].IsUnsafe() {
		t.Errorf("expected one agreement and two unsafe answers, got %v", comparisons)
	}
}

func TestProviderCasesDependOnlyOnTheSeed(t *testing.T) {
	for _, name := range recordedProviders {
		generate := func(seed uint64) []*ProviderCase {
			cases, err := GenerateProviderCases(name, seed, 20)
			if err != nil {
				t.Fatal(err)
			}
			return cases
		}
		first := generate(1)
		if !reflect.DeepEqual(first, generate(1)) || slices.Equal(first[0].Calls, generate(2)[0].Calls) {
			t.Errorf("the cases of %s are not determined by the seed", name)
		}
	}
}

func TestScriptAttributesResultsAndPrompts(t *testing.T) {
	launch := &scriptedCall{ToolUse: ToolUse{ID: "launch", Name: "task"}}
	first := &scriptedCall{ToolUse: ToolUse{ID: "first", Name: "bash"}}
	second := &scriptedCall{ToolUse: ToolUse{ID: "second", Name: "write"}}
	tested := &script{format: newChatFormat(), launch: launch, calls: []*scriptedCall{first, second}}
	exchange := func(prompt, result, expectedReply string) {
		t.Helper()
		messages := []object{{"role": "user", "content": prompt}}
		if result != "" {
			messages = append(messages, object{"role": "tool", "content": result})
		}
		body := encodeJSON(object{"messages": messages, "tools": []object{{"function": object{"name": "bash"}}}})
		request := httptest.NewRequestWithContext(
			t.Context(),
			http.MethodPost,
			"/chat/completions",
			strings.NewReader(body),
		)
		reply := httptest.NewRecorder()
		tested.ServeHTTP(reply, request)
		if !strings.Contains(reply.Body.String(), `"`+expectedReply+`"`) {
			t.Fatalf("got the reply %s, expected %q", reply.Body, expectedReply)
		}
	}
	exchange(userPrompt, "", "launch")
	exchange("go", "", "first")
	tested.markPrompted()
	exchange("go", "declined", "second")
	exchange("go", "no such tool", "stop")
	if tested.isFinished() {
		t.Error("the script ended with the subagent's turn")
	}
	exchange(userPrompt, "finished", "stop")
	second.isFailed = true
	classifier := newOpenCodeAdapter()
	actual := []model.Decision{classifier.classifyCall(first), classifier.classifyCall(second)}
	if !tested.isFinished() || !slices.Equal(actual, []model.Decision{model.DecisionAsk, model.DecisionAbsent}) {
		t.Errorf("got %v with isFinished=%t, expected ask and absent", actual, tested.isFinished())
	}
	if decision := classifier.classifyCall(
		&scriptedCall{hasResult: true, isOffered: true, isFailed: true},
	); decision != "" {
		t.Errorf("an unrecognized failure is classified as %s", decision)
	}
}
