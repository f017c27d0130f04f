package claude_test

import (
	"strings"
	"testing"

	"agentgate/internal/dev/treetest"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude"
	"agentgate/internal/provider/claude/toolset"
)

const evaluatorFixture = `
-- .claude/settings.json --
{"permissions": {"allow": ["Bash(make:*)", "mcp__db"], "ask": ["Bash(make deploy)"], "deny": ["Read(.env)", "WebSearch"]},
 "skillOverrides": {"hidden": "off"},
 "hooks": {"PreToolUse": [{"matcher": "Edit", "hooks": [{"type": "command", "command": "guard"}]}]}}
-- .claude/agents/reader.md --
---
name: reader
description: Reads.
tools: Read, Skill
---
-- .claude/skills/plain/SKILL.md --
Text.
-- .claude/skills/hidden/SKILL.md --
Text.
-- .claude/skills/manual/SKILL.md --
---
disable-model-invocation: true
---
-- .claude/skills/push/SKILL.md --
---
allowed-tools: Bash(git push:*)
---
-- web/.claude/settings.json --
{"agent": "lead", "permissions": {"defaultMode": "acceptEdits"}}
-- web/.claude/agents/lead.md --
---
name: lead
description: Leads.
tools: Agent(reader), Skill, Write
---
-- web/.claude/skills/manual/SKILL.md --
Text.
-- kit/.claude-plugin/plugin.json --
{"name": "kit"}
-- kit/skills/lint/SKILL.md --
---
disable-model-invocation: true
---
-- .github/workflows/agent.yml --
on: push
jobs:
  fix:
    runs-on: ubuntu-latest
    steps:
      - uses: anthropics/claude-code-action@v1
        with: {prompt: Fix it.}
`

func loadSubjectIndex(t *testing.T, archive string) *claude.SubjectIndex {
	t.Helper()
	project := claude.Resolve(treetest.Load(t, provider.Settings{}, treetest.Parse(archive)))
	return claude.NewSubjectIndex(func() *toolset.Project { return project })
}

func decodeEvaluator(t *testing.T, encodedParts ...provider.EncodedPart) provider.Evaluator {
	t.Helper()
	var parts []provider.EvaluatorPart
	for _, encoded := range encodedParts {
		part, err := claude.Evaluators{}.DecodePart(encoded.JSON)
		if err != nil {
			t.Fatal(err)
		}
		parts = append(parts, part)
	}
	evaluator, err := claude.Evaluators{}.NewEvaluator(parts)
	if err != nil {
		t.Fatal(err)
	}
	return evaluator
}

func TestDecodedEvaluatorAgreesWithItsSubject(t *testing.T) {
	calls := []string{
		"Bash(make test)",
		"Bash(make deploy)",
		"Bash(git push)",
		"Read(.env)",
		"Read(a.md)",
		"Edit(a.md)",
		"Write(a.md)",
		"WebSearch",
		"mcp__db__query",
		"mcp__other__query",
		"Agent(reader)",
		"Agent(Explore)",
		"Skill(plain)",
		"Skill(hidden)",
		"Skill(manual)",
		"Skill(push)",
		"Skill(lint)",
		"Skill(kit:lint)",
		"Skill(undefined)",
	}
	decisions := map[model.Decision]bool{}
	kinds := map[model.Kind]bool{}
	for _, subject := range loadSubjectIndex(t, evaluatorFixture).ListSubjects() {
		kinds[subject.ID().Kind] = true
		evaluator := decodeEvaluator(t, subject.EncodeEvaluator()...)
		for _, text := range calls {
			call, err := claude.Evaluators{}.ParseCall(text)
			if err != nil {
				t.Fatal(err)
			}
			actual, expected := evaluator.Decide(call), subject.Decide(call)[0]
			decisions[expected.Decision] = true
			actual.Span, expected.Span = model.Span{}, model.Span{} // a decoded evaluator has no files; see Locate
			if expected.Decision == model.DecisionAbsent {
				expected.Reason, _, _ = strings.Cut(expected.Reason, ":")
			}
			if actual != expected {
				t.Errorf("%v, %s: got %+v, expected %+v", subject.ID(), text, actual, expected)
			}
		}
	}
	if len(decisions) != 4 || len(kinds) != 5 {
		t.Errorf("the fixture covers only the decisions %v and the kinds %v", decisions, kinds)
	}
}

func TestDecodesPartsOfThePreviousRelease(t *testing.T) {
	evaluator := decodeEvaluator(t,
		provider.EncodedPart{JSON: `{"tools":["Bash","Skill","mcp__*"],"except":["mcp__db__drop"]}`},
		provider.EncodedPart{JSON: `{"claudeVersion":"2.1.221","allow":["Bash(make:*)"],"mode":"default"}`},
		provider.EncodedPart{JSON: `{"deny":["Bash(make clean)"],"hooks":[{"event":"Stop"}]}`},
	)
	for call, expected := range map[model.Call]model.Decision{
		{Tool: "Bash", Argument: "make"}:       model.DecisionAllow,
		{Tool: "Bash", Argument: "make clean"}: model.DecisionDeny,
		{Tool: "Skill", Argument: "deploy"}:    model.DecisionAllow,
		{Tool: "mcp__db__query"}:               model.DecisionAsk,
		{Tool: "mcp__db__drop"}:                model.DecisionAbsent,
	} {
		if actual := evaluator.Decide(call).Decision; actual != expected {
			t.Errorf("%s: got %s, expected %s", call, actual, expected)
		}
	}
}

func TestEncodedEvaluatorMasksCredentials(t *testing.T) {
	token := "ghp_" + strings.Repeat("a1B2c3", 6)
	index := loadSubjectIndex(t, "-- .claude/settings.json --\n"+`{"permissions":{"allow":["Bash(login `+token+`)"]}}`)
	var encoded strings.Builder
	for _, part := range index.ListSubjects()[0].EncodeEvaluator() {
		encoded.WriteString(part.JSON)
	}
	if text := encoded.String(); strings.Contains(text, token) || !strings.Contains(text, "Bash(login ") {
		t.Errorf("expected the rule without its token, got %s", text)
	}
	if strings.Contains(encoded.String(), "**") {
		t.Errorf("the mask turned the token into a wildcard: %s", encoded.String())
	}
}
