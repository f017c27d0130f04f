package workflow_test

import (
	"strings"
	"testing"

	"agentgate/internal/model"
	"agentgate/internal/workflow"
)

// newAgent returns an agent that may make the calls whose argument starts with one of prefixes.
func newAgent(prefixes ...string) workflow.Agent {
	return func(_ model.Capability, argument string) (model.Call, model.Answer) {
		for _, prefix := range prefixes {
			if strings.HasPrefix(argument, prefix) {
				return model.Call{
					Tool:     "Run",
					Argument: argument,
				}, model.Answer{
					Decision: model.DecisionAllow,
					Certain:  true,
				}
			}
		}
		return model.Call{}, model.Answer{Decision: model.DecisionDeny}
	}
}

// A testJob is a workflow with one agent. Its fields are fragments of flow-style YAML.
type testJob struct {
	on, condition, prompt string
	otherJobs, fields     string
	before, after         string
}

func (j testJob) read(t *testing.T) *workflow.Job {
	t.Helper()
	text := "on: " + j.on + "\njobs:\n  " + j.otherJobs + "\n  j: {" + j.fields + "steps: [" + j.before +
		`{uses: acme/robot@v1, with: {key: "${{ secrets.KEY }}", prompt: "` + j.prompt + `"}`
	if j.condition != "" {
		text += `, if: "` + j.condition + `"`
	}
	jobs, unreadable := readWorkflow(text + "}" + j.after + "]}")
	if len(jobs) != 1 {
		t.Fatalf("%s has %d jobs, expected 1: %v", text, len(jobs), unreadable)
	}
	return jobs[0]
}

func (j testJob) findExposure(t *testing.T, agent workflow.Agent) *workflow.Exposure {
	t.Helper()
	job := j.read(t)
	return workflow.FindExposure(job, []workflow.Word{job.GetInput("prompt")}, agent)
}

func describeExposure(exposure *workflow.Exposure) string {
	if exposure == nil {
		return "none"
	}
	path := strings.Join(exposure.DescribePath(), " ")
	if exposure.IsSevere {
		return "severe: " + path
	}
	return "limited: " + path
}

const (
	labeled   = "{issues: {types: [labeled]}}"
	issueBody = "${{ github.event.issue.body }}"
)

func TestConditionsThatKeepOutsidersOut(t *testing.T) {
	const association = "github.event.comment.author_association"
	for _, c := range []struct{ on, condition, expected string }{
		{"issue_comment", "", "severe"},
		{"issue_comment", "contains(github.event.comment.body, '@robot')", "severe"},
		{"issue_comment", association + " == 'OWNER'", "none"},
		{"issue_comment", association + " != 'OWNER'", "severe"},
		{"issue_comment", association + " != 'NONE'", "limited"},
		{"issue_comment", `contains(fromJSON('[\"OWNER\", \"MEMBER\"]'), ` + association + ")", "none"},
		{"issue_comment", "contains('OWNER MEMBER', " + association + ") == true", "none"},
		{"issue_comment", "!(github.actor != 'alice' && github.actor != 'bob')", "none"},
		{"issue_comment", "github.actor == github.repository_owner", "none"},
		{"issue_comment", "github.event.sender.type != 'Bot' && !endsWith(github.actor, '[bot]')", "severe"},
		{"issue_comment", "github.event.issue.author_association == 'OWNER'", "severe"},
		{"issue_comment", "false", "none"},
		{"issue_comment", "github.event.repository.private == true || " + association + " == 'OWNER'", "none"},
		{"issue_comment", "github.event.repository.visibility == 'public'", "severe"},
		{"issues", "github.event.issue.author_association == 'OWNER'", "none"},
		{"issues", "github.event.label.name == 'robot'", "none"},
		{"issues", "github.event.action == 'assigned'", "none"},
		{"issues", "!contains(github.event.issue.labels.*.name, 'skip')", "severe"},
		{"[issues, push]", "github.event_name == 'push'", "none"},
		{labeled, "", "none"},
		{"pull_request", "", "none"},
		{"pull_request_target", "", "severe"},
		{"pull_request_target", "github.event.pull_request.head.repo.full_name == github.repository", "none"},
		{"pull_request_target", "github.event.pull_request.head.repo.fork == false", "none"},
		{"pull_request_target", "github.event.pull_request.head.repo.fork", "severe"},
		{"pull_request_target", "github.event.pull_request.head.repo != null", "severe"},
		{"issue_comment", "github.event.issue.user.login == github.actor", "severe"},
		{"workflow_run", "", "none"},
	} {
		actual := describeExposure(testJob{on: c.on, condition: c.condition}.findExposure(t, newAgent("")))
		if !strings.HasPrefix(actual, c.expected) {
			t.Errorf("on %s, if %s: got %q, expected %s", c.on, c.condition, actual, c.expected)
		}
	}
}

func TestDataFlow(t *testing.T) {
	const (
		runTitle = "${{ github.event.workflow_run.display_title }}"
		viaBody  = "through `github.event.issue.body`"
		check    = `{id: a, run: "gh api repos/a/b/collaborators/$USER/permission | grep write || exit 1"}, `
	)
	script := func(code string) string { return `{id: s, env: {BODY: "` + issueBody + `"}, run: '` + code + `'}, ` }
	outputs := script(
		`echo "count=1" >> $GITHUB_OUTPUT; { echo "a<<END"; echo "$BODY"; echo END; } >> "$GITHUB_OUTPUT"`,
	)
	for name, c := range map[string]struct {
		job      testJob
		expected string
	}{
		"expression":   {testJob{prompt: issueBody}, viaBody},
		"index syntax": {testJob{prompt: "${{ format('{0}', github.event['issue'].BODY) }}"}, viaBody},
		"number":       {testJob{prompt: "${{ github.event.issue.number }}"}, "the issue that the prompt names"},
		"own issue": {testJob{
			prompt:    issueBody,
			condition: "github.event.issue.user.login == github.event.sender.login",
		}, "none"},
		"fork's run": {testJob{on: "workflow_run", prompt: runTitle}, "limited"},
		"push's run": {testJob{
			on: "workflow_run", prompt: runTitle,
			condition: "github.event.workflow_run.event == 'push'",
		}, "none"},
		"branch's run": {testJob{on: "{workflow_run: {branches: [main]}}", prompt: runTitle}, "none"},
		"REST filter": {testJob{
			before: script("A=$(gh api repos/a/b/issues/1 | jq .id); echo $A > a.json"),
			prompt: "Read a.json",
		}, "none"},
		"absent payload": {testJob{
			on: "issue_comment", condition: "github.actor == 'alice'", prompt: "${{ github.event.pull_request.body }}",
			before: `{uses: actions/checkout@v5, with: {ref: "${{ github.event.pull_request.head.sha }}"}}, `,
		}, "none"},
		"other field": {testJob{prompt: "${{ github.event.issue.id }}"}, "none"},
		"REST call":   {testJob{before: script("gh api repos/a/b/issues/1 > a.json"), prompt: "Read a.json"}, "`gh api`"},
		"REST write": {testJob{
			before: script("gh api -X PATCH repos/a/b/issues/1 > a.json"),
			prompt: "Read a.json",
		}, "none"},
		"neutral output": {testJob{
			on: "issues", before: script("date"),
			condition: "steps.s.outputs.a == 'b'",
		}, "severe"},
		"opaque output": {testJob{
			on: "issues", before: script("./a"),
			condition: "steps.s.outputs.a == 'b'",
		}, "limited"},
		"comparison":   {testJob{prompt: "${{ contains(github.event.issue.body, 'a') && 'b' }}"}, "none"},
		"env":          {testJob{fields: `env: {BODY: "` + issueBody + `"}, `, prompt: "Read $BODY."}, viaBody},
		"unused env":   {testJob{fields: `env: {BODY: "` + issueBody + `"}, `, prompt: "Move the body."}, "none"},
		"step output":  {testJob{before: outputs, prompt: "${{ steps.s.outputs.a }}"}, viaBody},
		"other output": {testJob{before: outputs, prompt: "${{ steps.s.outputs.count }}"}, "none"},
		"GITHUB_ENV": {testJob{
			before: script(`X=$(echo $BODY); echo "Y=$X" >> $GITHUB_ENV`),
			prompt: "${{ env.Y }}",
		}, viaBody},
		"file": {testJob{
			before: script(`echo "$BODY" | head > /tmp/a.md`),
			prompt: "Read /tmp/a.md.",
		}, viaBody},
		"count": {testJob{
			before: script(`N=$(echo "$BODY" | jq length); echo $N > a.md; echo "$BODY" | wc -l > a.md`),
			prompt: "Read a.md.",
		}, "none"},
		"other file": {testJob{before: script(`echo "$BODY" > a.md; date > b.md`), prompt: "Read b.md."}, "none"},
		"job output": {testJob{
			otherJobs: `k: {outputs: {b: "${{ steps.s.outputs.a }}"}, steps: [` + outputs + "]}",
			fields:    "needs: k, ", prompt: "${{ needs.k.outputs.b }}",
		}, viaBody},
		"artifact": {testJob{
			otherJobs: "k: {steps: [" + script(`echo "$BODY" > a.md`) + "{uses: actions/upload-artifact@v4}]}",
			fields:    "needs: k, ", before: "{uses: actions/download-artifact@v4}, ", prompt: "Read a.md",
		}, viaBody},
		"github-script": {testJob{
			before: `{id: s, uses: actions/github-script@v8, with: {script: "return context.payload.issue.body"}}, `,
			prompt: "${{ steps.s.outputs.result }}",
		}, "payload.issue.body"},
		"listing":         {testJob{on: "schedule", prompt: "Run gh issue list."}, "`gh issue list`"},
		"listing numbers": {testJob{on: "schedule", prompt: "Run gh issue list --json number"}, "none"},
		"checkout": {testJob{
			on:     "{pull_request_target: {types: [labeled]}}",
			before: `{uses: actions/checkout@v5, with: {ref: "${{ github.event.pull_request.head.sha }}"}}, `,
		}, "a checkout of their branch"},
		"permission check": {testJob{on: "issue_comment", before: check}, "none"},
		"check in a needed job": {testJob{
			on: "issue_comment", otherJobs: "k: {steps: [" + check + "]}", fields: "needs: k, ",
		}, "none"},
		"check in unrelated job": {testJob{on: "issue_comment", otherJobs: "k: {steps: [" + check + "]}"}, "severe"},
		"environment":            {testJob{on: "issues", fields: "environment: reviewed, "}, "limited"},
		"cycle": {testJob{
			otherJobs: `k: {needs: [j, k], outputs: {a: "${{ needs.k.outputs.a }}"}, steps: [{run: a}]}`, fields: "needs: k, ",
			prompt: "${{ needs.k.outputs.a }}",
		}, "none"},
	} {
		if c.job.on == "" {
			c.job.on = labeled
		}
		if actual := describeExposure(c.job.findExposure(t, newAgent(""))); !strings.Contains(actual, c.expected) {
			t.Errorf("%s: got %q, expected %q", name, actual, c.expected)
		}
	}
}

func TestCallsThatPrintNoText(t *testing.T) {
	for prompt, isInput := range map[string]bool{
		"Run `gh issue list --json number,title --jq '.[] | .number'`.":                        false,
		"gh issue list --json number,title -q '.[0].number // empty'":                          false,
		"gh issue list --json title --jq length":                                               false,
		"gh issue list --json title,url | jq -r '.[] | select(.title == 1) | .url'":            false,
		"gh issue view 1 | grep -oE 'v[0-9]+' | tail -1":                                       false,
		"--allowed-tools mcp__github__list_issues":                                             false,
		"gh api repos/a/b/issues/1/comments | jq --arg a $A '.[] | select(.user.login == $a)'": false,
		"gh issue list | wc -l":                                                                false,
		"gh issue view 1 --json comments --jq '.comments[] | select(.author.login == 1)'":      false,
		"gh api repos/a/b/issues/1/comments | jq -s 'map(select(.user.login == 1))'":           false,
		"Do not run `gh issue list`.":                                                          false,
		"Run `gh issue list --label audit`, then `gh issue create --label audit`.":             false,
		"Run `gh issue list --label bug`, then `gh issue create --label audit`.":               true,
		"Run `gh pr diff --name-only` and `gh issue list`.":                                    true,
		"If you cannot tell, run `gh issue list`.":                                             true,
		"gh issue list --json number,title --jq '.[] | select(.number > 1)'":                   true,
		"gh issue list --json number,title --jq 'sort_by(.number)'":                            true,
		"gh issue list --json number,title --jq '.[] | {title, number}'":                       true,
		"gh issue view 1 --json comments --jq '.comments[] | select(.author.login != 1)'":      true,
		"gh issue view 1 --json comments,number --jq '{comments: .comments, n: .number}'":      true,
		"gh api repos/a/b/issues/1/comments --jq '.[]'":                                        true,
	} {
		exposure := testJob{on: labeled, prompt: prompt}.findExposure(t, newAgent(""))
		if (exposure != nil) != isInput {
			t.Errorf("%s: got %q, expected an input: %t", prompt, describeExposure(exposure), isInput)
		}
	}
}

func TestChecksInEarlierSteps(t *testing.T) {
	const (
		isFork = `{id: s, run: "echo is_fork=$(gh pr view 1 --json isCrossRepository) >> $GITHUB_OUTPUT"}, `
		author = `{env: {A: "${{ github.event.issue.user.login }}"}, run: "gh api collaborators/$A/membership || exit 1"}, `
	)
	for before, isExposed := range map[string]bool{
		isFork: true,
		isFork + `{if: "steps.s.outputs.is_fork == 'true'", run: exit 1}, `:         false,
		isFork + `{if: "steps.s.outputs.is_fork == 'true'", run: git fetch fork}, `: true,
		`{run: 'if [ "$HEAD_REPO" != "$REPO" ]; then exit 1; fi'},`:                 false,
		`{if: "github.event_name == 'issues'", ` + author[1:]:                       true,
		author: false,
		strings.Replace(author, "github.event.issue.user.login", "github.actor", 1): true,
	} {
		job := testJob{on: "issue_comment", condition: "github.actor == 'alice'", before: before, prompt: "gh pr diff"}
		if exposure := job.findExposure(t, newAgent("")); (exposure != nil) != isExposed {
			t.Errorf("%s: got %q, expected an exposure: %t", before, describeExposure(exposure), isExposed)
		}
	}
}

func TestReplaceUnquotedExpressions(t *testing.T) {
	word := workflow.Word{Text: `{"a": ${{ vars.A != '"' }}, "b\"": "${{ vars.B }}"}`}
	const expected = `{"a": null, "b\"": "${{ vars.B }}"}`
	if actual := word.ReplaceUnquotedExpressions("null"); actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

func TestAgentActions(t *testing.T) {
	const egressBlock = "{uses: step-security/harden-runner@v2, with: {egress-policy: block}}, "
	for _, c := range []struct {
		job      testJob
		allowed  []string
		expected string
	}{
		{testJob{}, []string{"gh issue view", "gh issue comment", "git log", "cat"}, "none"},
		{testJob{}, []string{"python3 "}, "severe"},
		{testJob{}, []string{"https://"}, "severe"},
		{testJob{before: egressBlock}, []string{"https://", "curl "}, "none"},
		{testJob{}, []string{"gh api "}, "limited"},
		{testJob{fields: "permissions: {contents: read}, "}, []string{"git push"}, "none"},
		{testJob{fields: "permissions: {contents: write}, "}, []string{"git push"}, "limited"},
		{testJob{}, []string{"npm test"}, "none"},
		{testJob{}, []string{"npm test", "FILE"}, "edit the project's code and run it"},
		{testJob{after: ", {run: bash ci/post.sh}"}, []string{"ci/"}, "a later step runs"},
		{testJob{after: ", {run: cat ci/result.txt}"}, []string{"ci/"}, "none"},
	} {
		c.job.on = "issues"
		if actual := describeExposure(
			c.job.findExposure(t, newAgent(c.allowed...)),
		); !strings.Contains(
			actual,
			c.expected,
		) {
			t.Errorf("%+v with %q: got %q, expected %q", c.job, c.allowed, actual, c.expected)
		}
	}
}

func TestUntrustedCheckout(t *testing.T) {
	const checkout = `{uses: actions/checkout@v5, with: {ref: "${{ github.event.pull_request.head.sha }}"`
	for before, expected := range map[string]string{
		checkout + "}}, ":                              "starts in that branch",
		checkout + ", path: head}}, ":                  "none",
		checkout + "}}, {uses: actions/checkout@v5}, ": "none",
	} {
		exposure := testJob{on: "pull_request_target", before: before}.findExposure(t, newAgent())
		if actual := describeExposure(exposure); !strings.Contains(actual, expected) {
			t.Errorf("%s: got %q, expected %q", before, actual, expected)
		}
	}
}

func TestTooManyAgentsAreRefused(t *testing.T) {
	jobs, unreadable := readWorkflow(wrapSteps(strings.Repeat("{uses: acme/robot@v1}, ", 400)))
	if len(jobs) != 0 || len(unreadable) != 1 {
		t.Errorf("got %d jobs and %v, expected one unreadable file", len(jobs), unreadable)
	}
}

func TestCompareExposures(t *testing.T) {
	open := testJob{on: "issues"}
	withText := testJob{on: "issues", prompt: issueBody}
	for _, c := range []struct {
		before, after testJob
		grantCount    int
		note          string
	}{
		{testJob{on: "push"}, open, 1, ""},
		{open, withText, 1, ""},
		{withText, testJob{on: "issues", prompt: "${{ github.event.issue.title }}"}, 0, ""},
		{withText, testJob{on: labeled, prompt: issueBody}, 0, "no longer start"},
		{withText, testJob{on: "push"}, 0, "no longer control"},
	} {
		var change model.Change
		workflow.CompareExposures(
			c.before.findExposure(t, newAgent("")),
			c.after.findExposure(t, newAgent("")),
			&change,
		)
		notes := strings.Join(change.Notes, "")
		if len(change.Grants) != c.grantCount || !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
			t.Errorf("from %+v to %+v: got %v and %q", c.before, c.after, change.Grants, notes)
		}
		if c.grantCount > 0 && change.Risk() != model.RiskHigh {
			t.Errorf("from %+v to %+v: risk is %s, expected high", c.before, c.after, change.Risk())
		}
	}
}

func TestCompareCredentialsAndHardening(t *testing.T) {
	checkout := func(inputs string) string { return "{uses: actions/checkout@v5, with: {" + inputs + "}}, " }
	harden := func(inputs string) string { return "{uses: step-security/harden-runner@v2, with: {" + inputs + "}}, " }
	const token = `token: "${{ secrets.PAT }}"`
	for _, c := range []struct{ before, after, expected string }{
		{"", checkout(""), ""},
		{checkout(""), checkout(`token: "${{ secrets.GITHUB_TOKEN }}"`), ""},
		{checkout(""), checkout(token), "secrets.PAT (high)"},
		{checkout("persist-credentials: false"), checkout(""), "persist-credentials: false (high)"},
		{checkout(token), checkout(token + ", persist-credentials: false"), ""},
		{"", `{run: "echo A=${{ secrets.A }} >> $GITHUB_ENV"}, `, "secrets.A (high)"},
		{"", `{run: notify, env: {A: "${{ secrets.A }}"}}, `, "secrets.A (normal)"},
		{"", "{uses: azure/login@v2}, ", "azure/login (high)"},
		{harden("egress-policy: block"), harden("egress-policy: audit"), "egress-policy: block (high)"},
		{harden("allowed-endpoints: a b"), harden("allowed-endpoints: b c"), "allowed endpoint: c (normal)"},
		{"", harden("allowed-endpoints: a"), ""},
	} {
		var actual strings.Builder
		before := testJob{on: "push", before: c.before}.read(t)
		for _, grant := range adapter.CompareJobs(before, testJob{on: "push", before: c.after}.read(t)) {
			actual.WriteString(grant.Label + " (" + string(grant.Effect.Risk()) + ")")
		}
		if actual.String() != c.expected {
			t.Errorf("from %s to %s: got %q, expected %q", c.before, c.after, actual.String(), c.expected)
		}
	}
}
