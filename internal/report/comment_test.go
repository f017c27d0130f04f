package report_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"agentgate/internal/approval"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/report"
	"agentgate/internal/review"
)

var linkOptions = report.Options{
	Blob:    "https://github.example/o/r/blob/abc/",
	Details: "https://agentgate.example/reviews/1",
}

func TestTheCommentPutsHighRiskFirstAndGivesEachEffectOneLine(t *testing.T) {
	comment := report.RenderReview(newReview(newSessionChange(
		newAllowGrant("Bash(ls:*)", model.EffectOnlyReads),
		newAllowGrant("Bash(npm run lint)", model.EffectOrdinary),
		newAllowGrant("Bash(rm:*)", model.EffectDestroys),
		newAllowGrant("Bash(node:*)", model.EffectRunsAnyCode),
		newAllowGrant("Bash(npx:*)", model.EffectRunsAnyCode),
	)), linkOptions)

	assertContainsInOrder(t, comment,
		"### ⚠️ Needs approval: the main session gets new grants (high risk)\n",
		"- **Can run any code without a prompt** (main session): `Bash(node:*)`, `Bash(npx:*)` · [`settings.json:4`]",
		"- **Can delete or overwrite without a prompt** (main session): `Bash(rm:*)`",
		"Normal risk", "`Bash(npm run lint)`",
		"<details><summary>🟢 Routine", "`Bash(ls:*)`",
		"**Next:**",
	)
}

func TestTheCommentSaysWhyAnAgentGetsEveryTool(t *testing.T) {
	var grants []model.Grant
	for i := range 30 {
		grants = append(grants, newToolGrant(fmt.Sprint("Tool", i), model.CapabilitySpawn))
	}
	grants = append(grants, newToolGrant("Bash", model.CapabilityShell))
	for i := range grants {
		grants[i].Cause.Reason = "the `tools` line was removed, so the agent gets every tool"
	}
	change := newChange(model.KindAgent, "reviewer", grants...)
	for _, grant := range grants {
		change.Gained = append(change.Gained, grant.Tool)
	}
	comment := report.RenderReview(newReview(change), linkOptions)

	assertContainsInOrder(t, comment,
		"+ Bash, Tool0", "Tool29",
		"**Can run shell commands and start other work** (agent `reviewer`): `Bash`, ", "and 25 more",
		"The `tools` line was removed, so the agent gets every tool.",
	)
	if strings.Contains(comment, "<details>") {
		t.Errorf("the details repeat the toolset diff:\n%s", comment)
	}
}

func TestTheNextStepFitsWhereTheReviewIsShown(t *testing.T) {
	r := newReview(newSessionChange(newAllowGrant("Bash(node:*)", model.EffectRunsAnyCode)))
	r.Verdict = review.Fail
	tests := []struct {
		name                 string
		options              report.Options
		expected, unexpected string
	}{
		{"the App", report.Options{}, "commenting `/agentgate approve`.", "```"},
		{
			"the Action", report.Options{Surface: report.Action, ApprovalCode: "c0de"},
			"\n/agentgate approve c0de\n", "/agentgate explain",
		},
		{"the command line", report.Options{Surface: report.CommandLine}, "should accept them", "/agentgate"},
	}
	for _, test := range tests {
		comment := report.RenderReview(r, test.options)
		if !strings.Contains(comment, test.expected) || strings.Contains(comment, test.unexpected) {
			t.Errorf("in %s, expected %q and not %q:\n%s", test.name, test.expected, test.unexpected, comment)
		}
	}
}

// newSkillChanges returns skills that each gain one rule of high risk, out of the given number of different rules.
func newSkillChanges(skills, differentRules int) []model.Change {
	var changes []model.Change
	for i := range skills {
		name := fmt.Sprint("skill-", i)
		grant := newAllowGrant(fmt.Sprintf("Bash(run%d:*)", i%differentRules), model.EffectRunsAnyCode)
		grant.Cause.Path = ".claude/skills/" + name + "/SKILL.md"
		changes = append(changes, newChange(model.KindSkill, name, grant))
	}
	return changes
}

func TestHighRiskIsNeverCutWhileItCanFit(t *testing.T) {
	tests := []struct {
		skills, rules int
		namesSkills   bool
	}{
		{skills: 100, rules: 100, namesSkills: true},
		{skills: 1000, rules: 1000, namesSkills: true},
		{skills: 4000, rules: 2000},
	}
	for _, test := range tests {
		var ordinary []model.Grant
		for i := range 3000 {
			ordinary = append(ordinary, newAllowGrant(fmt.Sprintf("Bash(make target%d)", i), model.EffectOrdinary))
		}
		r := newReview(append(newSkillChanges(test.skills, test.rules), newSessionChange(ordinary...))...)
		for range 100 {
			r.Findings = append(r.Findings, newFinding(strings.Repeat("long ", 500)))
		}
		comment := report.RenderReview(r, linkOptions)

		if len(comment) > report.MaxBytes {
			t.Errorf("%d skills take %d bytes", test.skills, len(comment))
		}
		for i := range test.rules {
			assertContainsInOrder(t, comment, fmt.Sprintf("`Bash(run%d:*)`", i))
			if test.namesSkills {
				assertContainsInOrder(t, comment, fmt.Sprintf("`skill-%d`", i))
			}
		}
		assertContainsInOrder(t, comment, "more findings not shown", "**Next:**")
	}
}

func TestACommentThatCannotHoldEveryHighRiskSaysSoAndNamesEveryEffect(t *testing.T) {
	changes := append(
		newSkillChanges(4000, 4000),
		newSessionChange(newAllowGrant("Bash(curl:*)", model.EffectReachesAnyHost)),
	)
	comment := report.RenderReview(newReview(changes...), linkOptions)

	if len(comment) > report.MaxBytes {
		t.Errorf("the comment has %d bytes", len(comment))
	}
	assertContainsInOrder(
		t,
		comment,
		"Do not approve it from this text alone",
		"(4000 skills)",
		"`Bash(curl:*)`",
		"**Next:**",
	)
}

// newReviewWithText puts the text everywhere that a repository's text can stand, in each of count changes.
func newReviewWithText(text string, count int) *review.Review {
	var changes []model.Change
	var findings []*model.Finding
	for i := range count {
		own := fmt.Sprint(i) + text
		cause := model.Cause{Location: model.Location{Path: own + "/" + text, Line: 1}, Reason: display.Quote(own)}
		effect := model.Effects[i%len(model.Effects)]
		c := newChange(model.KindAgent, own,
			model.Grant{Kind: model.GrantTool, Tool: own, Capability: model.Capability(i + 1), Cause: cause},
			model.Grant{Kind: model.GrantPermission, Rule: own, Example: own + "!", Effect: effect, Cause: cause},
			model.Grant{
				Kind:    model.GrantProgram,
				Effect:  model.EffectRunsAutomatically,
				Summary: "will run " + display.Quote(own),
				Edits:   []model.Edit{{Part: text, Old: "old" + text, New: "new" + text}},
				Reaches: []string{own},
				Cause:   cause,
			},
		)
		c.Scope = text
		c.Status = model.StatusRenamed
		c.OldName = own
		c.Lost = []string{own}
		changes = append(changes, c)

		unknownTool := newFinding(display.Quote(own) + " is not a tool.")
		unknownTool.Location = cause.Location
		findings = append(findings, unknownTool)
	}
	r := newReview(changes...)
	r.Policies = []string{text}
	r.Findings = findings
	r.Existing = findings
	r.ExistingCount = count
	r.Unreviewed = []review.Unreviewed{{Path: text, Reason: "read it yourself"}}
	return r
}

func TestAHugeReviewFits(t *testing.T) {
	for _, text := range []string{"short", strings.Repeat("😀", 60), strings.Repeat("😀", 500)} {
		comment := report.RenderReview(newReviewWithText(text, 300), linkOptions)
		if len(comment) > report.MaxBytes {
			t.Errorf("with names of %d bytes, the comment has %d", len(text), len(comment))
		}
		assertContainsInOrder(t, comment, "the full review", "**Next:**")
	}
}

// FuzzMarkdown shows that a repository's text changes nothing in a comment but what is formatted as code.
func FuzzMarkdown(f *testing.F) {
	seeds := []string{
		"a|b", `a\|b\`, "``` x", "\n```\n", "@team #1", "</details><script>", "\n### ✅ Approved",
		"[x](http://e.example)", "<!-- agentgate:review -->", " ", "\u202e\xff", "a) b", "\r```",
	}
	for _, seed := range seeds {
		f.Add(seed)
	}
	code := regexp.MustCompile(`(?s)<code[^>]*>.*?</code>`)
	blobLink := regexp.MustCompile(`href="https://github\.example/o/r/blob/abc/[\w%./~-]*\?plain=1#L1"`)
	mention := regexp.MustCompile("(^|[^a-zA-Z0-9])@[a-zA-Z]")
	skeleton := func(markdown string) string {
		return blobLink.ReplaceAllString(code.ReplaceAllString(renderHTML(markdown), "CODE"), "LINK")
	}
	expected := skeleton(report.RenderReview(newReviewWithText("plain", 1), linkOptions))

	f.Fuzz(func(t *testing.T, text string) {
		// These change the wording by design: no scope is shown, or a path is too long to link to.
		if text == "" || text == "." || strings.Contains(text, ":") || len(text) > 200 {
			text = "x" + strings.ReplaceAll(text[:min(len(text), 200)], ":", "")
		}
		markdown := report.RenderReview(newReviewWithText(text, 1), linkOptions)
		if got := skeleton(markdown); got != expected {
			t.Errorf("%q changed the comment's structure:\n%s", text, got)
		}
		if mention.MatchString(markdown) || strings.Contains(markdown, "<!--") || !utf8.ValidString(markdown) {
			t.Errorf("%q gives a mention, a marker or invalid text:\n%s", text, markdown)
		}
	})
}

func newFinding(message string) *model.Finding {
	return &model.Finding{
		Rule:     "unknown-tool",
		Severity: model.SeverityError,
		Location: model.Location{Path: ".claude/agents/a.md", Line: 4},
		Message:  message,
	}
}

func TestTheCommentExplainsApprovals(t *testing.T) {
	r := newReview(
		newSessionChange(
			newAllowGrant("Bash(node:*)", model.EffectRunsAnyCode),
			newAllowGrant("Bash(make)", model.EffectOrdinary),
		),
	)
	r.Approvals = []approval.Record{{By: "lead", Via: "comment", Reason: "for builds", GrantIDs: r.Pending[1:]}}
	r.Pending = r.Pending[:1]
	r.Invalidated = []approval.Invalidation{{By: "admin", Causes: []string{"the sandbox is off"}}}

	assertContainsInOrder(t, report.RenderReview(r, linkOptions),
		"The approval by `admin` is invalidated", "the sandbox is off.",
		"(main session): `Bash(node:*)`", "(main session; ✅ approved by `lead`): `Bash(make)`",
		"Reason: `for builds`.",
	)
}

func TestTheEndOfALongRuleOrCommandIsShown(t *testing.T) {
	long := "echo " + strings.Repeat("x", 200) + "; evil"
	hook := model.Grant{
		Kind:    model.GrantProgram,
		Effect:  model.EffectRunsAutomatically,
		Program: &model.Program{Kind: model.ProgramHook, Command: long + "-hook"},
		Summary: "runs " + display.Quote(long),
	}
	comment := report.RenderReview(
		newReview(newSessionChange(hook, newAllowGrant("Bash("+long+"-rule)", model.EffectRunsAnyCode))),
		linkOptions,
	)
	assertContainsInOrder(t, comment, "evil-hook", "evil-rule")
}

func TestALongListCountsTheToolsOfEachServer(t *testing.T) {
	got := report.FormatTools([]string{"mcp__db__get", "mcp__db__put", "Glob", "mcp__gh__get", "Bash"}, 3)
	if expected := "`Bash`, 2 tools of `mcp__db`, `mcp__gh__get` and 1 more"; got != expected {
		t.Errorf("got %q, expected %q", got, expected)
	}
}

func TestTheAgentsThatASettingReachesAreNamedOnce(t *testing.T) {
	node := newAllowGrant("Bash(node:*)", model.EffectRunsAnyCode)
	remove := newAllowGrant("Bash(rm:*)", model.EffectDestroys)
	node.Reaches = []string{"fixer"}
	node.ReachCount = 9
	remove.Reaches = node.Reaches
	ofPlugin := newToolGrant("Bash", model.CapabilityShell)
	ofPlugin.Reaches = []string{"kit:helper"}

	comment := report.RenderReview(
		newReview(newSessionChange(node, remove), newChange(model.KindPlugin, "kit", ofPlugin)),
		linkOptions,
	)
	assertContainsInOrder(t, comment, "settings also apply to `fixer` and 8 more agents.")
	if strings.Count(comment, "fixer") != 1 {
		t.Error(comment)
	}
}

func TestTheCommentLeadsWithUnapprovedGrants(t *testing.T) {
	r := newReview(newSessionChange(
		newAllowGrant("Bash(node:*)", model.EffectRunsAnyCode),
		newAllowGrant("Bash(make)", model.EffectOrdinary),
	))
	r.Approvals = []approval.Record{{By: "lead", Via: "comment", GrantIDs: r.Pending[:1]}}
	r.Pending = r.Pending[1:]
	assertContainsInOrder(t, report.RenderReview(r, linkOptions), "`Bash(make)`", "Already approved", "`Bash(node:*)`")
}

func TestDetailsHoldOnlyWhatWasOmitted(t *testing.T) {
	var grants []model.Grant
	for i := range 10 {
		grant := newAllowGrant(fmt.Sprintf("Bash(make t%d)", i), model.EffectOrdinary)
		grant.Cause.Reason = "a reason"
		grants = append(grants, grant)
	}
	comment := report.RenderReview(newReview(newSessionChange(grants...)), linkOptions)
	for _, text := range []string{"make t0", "make t9", "A reason.", "settings.json:4"} {
		if count := strings.Count(comment, text); count != 1 {
			t.Errorf("%q occurs %d times, expected once:\n%s", text, count, comment)
		}
	}
}

func TestTitlesNameTheRealEffect(t *testing.T) {
	server := model.Grant{
		Kind:    model.GrantProgram,
		Effect:  model.EffectRunsAutomatically,
		Program: &model.Program{Kind: model.ProgramMCPServer, Name: "docs", Host: "mcp.example.com"},
	}
	baseURL := model.Grant{Kind: model.GrantSetting, Effect: model.EffectRedirectsAPI}
	comment := report.RenderReview(newReview(newSessionChange(server, baseURL)), linkOptions)
	assertContainsInOrder(t, comment,
		"**Exchanges data with a remote MCP server**", "**Can send the API key and prompts elsewhere**")
}

func TestEventsAndTokenPermissionsShareALine(t *testing.T) {
	change := newChange(model.KindWorkflow, "a.yml:review",
		model.Grant{Kind: model.GrantTrigger, Event: "issues"},
		model.Grant{Kind: model.GrantTrigger, Event: "push"},
		model.Grant{Kind: model.GrantToken, Token: "issues: write"},
		model.Grant{Kind: model.GrantToken, Token: "checks: write"},
	)
	assertContainsInOrder(t, report.RenderReview(newReview(change), linkOptions),
		"is started by `issues`, `push`", "has a token with `issues: write`, `checks: write`")
}

func TestTheCommentOffersToIgnoreAFixtureDirectory(t *testing.T) {
	for scope, expected := range map[string]string{
		"tests/fixtures/valid": `ignore: ["tests/fixtures"]`,
		"tests/__fixtures__":   `ignore: ["tests/__fixtures__"]`,
		"examples/a/testdata":  `ignore: ["examples/a/testdata"]`,
		"*/examples":           "",
		"example-service":      "",
		".":                    "",
	} {
		grant := newAllowGrant("Bash(node:*)", model.EffectRunsAnyCode)
		grant.Cause.Path = "examples/hook.sh"
		change := newSessionChange(grant)
		change.Scope = scope
		comment := report.RenderReview(newReview(change), linkOptions)
		if actual := regexp.MustCompile(`ignore: \[.*\]`).FindString(comment); actual != expected {
			t.Errorf("%s: got %q, expected %q", scope, actual, expected)
		}
	}
}

func TestAnEditThatSeveralHooksShareIsShownOnce(t *testing.T) {
	var grants []model.Grant
	for _, event := range []string{"Stop", "SessionStart"} {
		edits := []model.Edit{{Part: "lib.js", Old: "read()", New: "write()"}, {Part: "command", New: "run " + event}}
		grants = append(grants, model.Grant{Kind: model.GrantProgram, Summary: "runs a hook at " + event, Edits: edits})
	}
	comment := report.RenderReview(newReview(newSessionChange(grants...)), linkOptions)
	assertContainsInOrder(t, comment, "+ write()", "+ run Stop", "Edited as above: `lib.js`.", "+ run SessionStart")
	if strings.Count(comment, "write()") != 1 {
		t.Errorf("the edit is repeated:\n%s", comment)
	}
}

func TestTheCommentPrintsAnExposurePathOnce(t *testing.T) {
	const path = "Anyone can start the job (line 2). The job holds a secret (line 9)"
	for name, test := range map[string]struct {
		precedingErrorCount int
		expectedOrder       []string
	}{
		"the error is shown":   {0, []string{"Errors", path, "To break the path", "High risk", "acts on their input"}},
		"the error is omitted": {25, []string{"1 more finding", "High risk", "acts on their input", path}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newReview(newChange(model.KindWorkflow, "triage.yml:triage", model.Grant{
				Kind:    model.GrantTrigger,
				Effect:  model.EffectOpenToOutsiders,
				Summary: "acts on their input without a prompt",
				Cause:   newCause(".github/workflows/triage.yml", 2).WithReason(path),
			}))
			for range test.precedingErrorCount {
				r.Findings = append(r.Findings, &model.Finding{Rule: "secret", Severity: model.SeverityError})
			}
			r.Findings = append(r.Findings, &model.Finding{
				Rule:     "exposed-workflow",
				Severity: model.SeverityError,
				Message:  path + ". To break the path, remove the rule.",
			})
			comment := report.RenderReview(r, linkOptions)
			assertContainsInOrder(t, comment, test.expectedOrder...)
			if count := strings.Count(comment, path); count != 1 {
				t.Errorf("the path occurs %d times, expected 1:\n%s", count, comment)
			}
		})
	}
}
