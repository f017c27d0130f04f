package report_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"agentgate/internal/approval"
	"agentgate/internal/builtin"
	"agentgate/internal/model"
	"agentgate/internal/report"
	"agentgate/internal/review"
)

func TestHeadline(t *testing.T) {
	bash := newToolGrant("Bash", model.CapabilityShell)
	routine := newAllowGrant("Bash(ls:*)", model.EffectOnlyReads)
	withUnreviewed := newReview()
	withUnreviewed.Unreviewed = []review.Unreviewed{{Path: "opencode.json"}}
	allowed := newReview(newChange(model.KindAgent, "a", bash))
	allowed.Verdict = review.Pass
	allowed.Pending = nil
	approved := *allowed
	approved.Approvals = []approval.Record{{By: "maintainer", GrantIDs: []string{allowed.Changes[0].Grants[0].ID}}}

	for expected, r := range map[string]*review.Review{
		"No agent changes":                           newReview(),
		"No new grants, 1 file not reviewed":         withUnreviewed,
		"Only routine grants":                        newReview(newSessionChange(routine)),
		"Allowed by policy: 1 agent gets new grants": allowed,
		"Approved: 1 agent gets new grants":          &approved,
		"Needs approval: 1 agent gets new grants":    newReview(newSessionChange(routine), newChange(model.KindAgent, "a", bash)),
		"Needs approval: 2 skills and 1 workflow get new grants": newReview(
			newChange(model.KindWorkflow, "ci", bash), newChange(model.KindSkill, "a", bash), newChange(model.KindSkill, "b", bash),
		),
		"Needs approval: policy is relaxed": newReview(newChange(model.KindPolicy, "p", model.Grant{Kind: model.GrantPolicy})),
	} {
		if got := report.FormatHeadline(r); got != expected {
			t.Errorf("got %q, expected %q", got, expected)
		}
	}
}

func TestEditLinesShowTheDifference(t *testing.T) {
	long := strings.Repeat("x", 500)
	context := strings.Repeat("x", 24)
	token := "ghp_" + strings.Repeat("aB3dE6gH9", 4)
	tests := []struct {
		name     string
		old, new string
		expected []string
	}{
		{"short values", "a", "b", []string{"- a", "+ b"}},
		{"a new part", "", "b", []string{"+ b"}},
		{"a long start", long + "a", long + "b", []string{"- …" + context + "a", "+ …" + context + "b"}},
		{"a long end", "a" + long, "b" + long, []string{"- a" + context + "…", "+ b" + context + "…"}},
		{"a script", "one\ntwo\nthree\n", "one\nthree\n", []string{"- two"}},
		{"line ends", "one\n", "one\r\n", []string{"- one", "+ one<U+000D>"}},
		{"a secret", token + "1", token + "2", []string{"! changed, but the difference is masked"}},
	}
	for _, test := range tests {
		got := report.FormatEdit(model.Edit{Part: "command", Old: test.old, New: test.new})
		if !slices.Equal(got[1:], test.expected) {
			t.Errorf("%s: got %q, expected %q", test.name, got[1:], test.expected)
		}
	}
}

// newReviewOfEveryKind returns a review with a grant of each kind of subject, one with no cause, and an unreviewed
// file.
func newReviewOfEveryKind() (r *review.Review, names []string) {
	var changes []model.Change
	for _, kind := range model.Kinds {
		name := "name-of-" + string(kind)
		grant := model.Grant{Kind: model.GrantSetting, Summary: "summary of " + name, Cause: newCause(name+".md", 2)}
		changes = append(changes, newChange(kind, name, grant))
		names = append(names, grant.Summary)
	}
	changes = append(changes, newSessionChange(model.Grant{Kind: model.GrantSetting, Summary: "has no cause"}))
	r = newReview(changes...)
	r.Unreviewed = []review.Unreviewed{{Path: "opencode.json", Reason: "it configures OpenCode"}}
	return r, append(names, "has no cause", "opencode.json", "it configures OpenCode")
}

func TestEveryFormatShowsEverySubject(t *testing.T) {
	r, names := newReviewOfEveryKind()
	var terminal, commands, sarif strings.Builder
	report.Terminal{Out: &terminal}.WriteReview(r)
	report.WriteReviewCommands(&commands, r)
	if err := report.WriteReviewSARIF(&sarif, r, builtin.Engine().Rules.ListRules(), "dev"); err != nil {
		t.Fatal(err)
	}
	for _, output := range []string{report.RenderReview(r, linkOptions), terminal.String(), commands.String(), sarif.String()} {
		for _, name := range names {
			assertContainsInOrder(t, strings.ToLower(output), strings.ToLower(name))
		}
	}
}

func TestAnnotationsGiveEachLineOneRemarkAndPutHighRiskFirst(t *testing.T) {
	node := newAllowGrant("Bash(node:*)", model.EffectRunsAnyCode)
	deleted := model.Grant{Kind: model.GrantGuard, Rule: "Read(.env)", Cause: newCause("gone.json", 1)}
	deleted.Cause.Deleted = true
	r := newReview(
		newChange(model.KindAgent, "a", newToolGrant("Bash", model.CapabilityShell)),
		newChange(model.KindAgent, "b", newToolGrant("Bash", model.CapabilityShell)),
		newSessionChange(node, deleted),
	)
	var commands strings.Builder
	report.WriteAnnotationCommands(&commands, report.ListAnnotations(r))

	expected := "::warning file=.claude/settings.json,line=4,title=New grant%2C high risk%3A needs approval::" +
		".claude/settings.json:4: Can run any code without a prompt (main session): `Bash(node:*)`. " +
		"[New grant, high risk: needs approval]\n" +
		"::warning file=.claude/agents/a.md,line=4,title=New grant%2C normal risk%3A needs approval::" +
		".claude/agents/a.md:4: Can run shell commands (agents `a`, `b`): `Bash`. " +
		"[New grant, normal risk: needs approval]\n"
	if commands.String() != expected {
		t.Errorf("got:\n%sexpected:\n%s", commands.String(), expected)
	}
}

func TestSARIFFingerprintsAreUniqueAndSurviveAMove(t *testing.T) {
	fingerprints := func(firstLine int) []string {
		findings := []*model.Finding{newFinding("one"), newFinding("two"), newFinding("set aside")}
		findings[0].Line = firstLine
		findings[2].Suppressed = "on purpose"
		var out strings.Builder
		if err := report.WriteSARIF(&out, findings, builtin.Engine().Rules.ListRules(), "dev"); err != nil {
			t.Fatal(err)
		}
		assertContainsInOrder(t, out.String(), `"help"`, `"endLine"`)
		var log struct {
			Runs []struct {
				Results []struct{ PartialFingerprints map[string]string }
			}
		}
		if err := json.Unmarshal([]byte(out.String()), &log); err != nil {
			t.Fatal(err)
		}
		var all []string
		for _, result := range log.Runs[0].Results {
			all = append(all, result.PartialFingerprints["primaryLocationLineHash"])
		}
		return all
	}
	before, after := fingerprints(1), fingerprints(2)
	if len(before) != 2 || before[0] == before[1] || !slices.Equal(before, after) {
		t.Errorf("got %q, then %q", before, after)
	}
}

func TestBeforeAndAfter(t *testing.T) {
	calls := []model.Call{{Tool: "Bash", Argument: "ls | wc"}}
	file := &model.File{Path: "settings.json", Text: "{\n}"}
	answers := []model.Answer{{Decision: model.DecisionAllow, Reason: "a hook may", Span: file.Span(2, 3)}}
	after := report.NewAnswers(model.Subject{Kind: model.KindAgent, Name: "a", Scope: "."}, calls, answers)

	assertContainsInOrder(t, renderHTML(report.RenderAnswerComparison(report.Answers{}, after)),
		"As the agent <code>a</code>", "<td><code>Bash(ls | wc)</code></td>", "<td>It does not exist.</td>",
		"<td><strong>allow (uncertain)</strong>: a hook may (<code>settings.json:2</code>)</td>",
	)
}
