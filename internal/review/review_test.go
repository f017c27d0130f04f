package review_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"agentgate/internal/builtin"
	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/treetest"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/provider"
	"agentgate/internal/review"
)

type files = treetest.Files

const (
	agentPath    = treetest.Path
	settingsPath = ".claude/settings.json"
	policyPath   = policy.RepositoryPath
)

func newAgentA(fields string) string { return treetest.Agent("a", fields) }

// runReview reviews a head, and perhaps a tip. Each is given as changes to the base.
func runReview(t testing.TB, base, head files, tip ...files) *review.Review {
	t.Helper()
	inForce, err := builtin.Engine().LoadPolicy(nil, &model.File{Text: base[policyPath]})
	if err != nil {
		t.Fatal(err)
	}
	trees := append(treetest.Trees(append([]files{base, head}, tip...)...), nil)
	proposal, err := provider.LoadProposal(t.Context(), inForce.GetLoadOptions(false), trees[0], trees[1], trees[2])
	if err != nil {
		t.Fatal(err)
	}
	r, err := review.Run(review.Input{Proposal: proposal, Policy: inForce, Now: time.Now()})
	if err != nil {
		t.Fatal(err)
	}
	// The App does not review a change that seems to touch nothing, so such a change must have nothing to show.
	if !proposal.NeedsReview() && !r.IsEmpty() {
		t.Errorf("the change seems to touch nothing, but its review is %+v", r)
	}
	return r
}

// listPendingGrants lists the subjects and kinds of the grants that await approval.
func listPendingGrants(r *review.Review) string {
	var all []string
	for _, change := range r.Changes {
		for _, grant := range change.Grants {
			if slices.Contains(r.Pending, grant.ID) {
				all = append(all, fmt.Sprint(change.Kind, " ", change.Name, " ", grant.Kind))
			}
		}
	}
	return strings.Join(slices.Compact(all), ", ")
}

func TestWhatPolicyHolds(t *testing.T) {
	const loosened = "policy " + policyPath + " policy"
	const otherTool = ".kiro/agents/ops.md"
	reader := newAgentA("tools: Read")
	shell := newAgentA("tools: Read, Bash")
	under := func(text string) files { return files{policyPath: text, agentPath: reader} }
	for name, c := range map[string]struct {
		base, head files
		expected   string
	}{
		"policy loosened":  {files{}, files{policyPath: "mode: report-only"}, loosened},
		"policy deleted":   {under("forbid: [{tools: Bash}]"), files{policyPath: fakehub.Delete}, loosened},
		"policy tightened": {files{}, files{policyPath: "forbid: [{tools: Bash}]"}, ""},
		"an error suppressed": {
			under(""),
			files{agentPath: newAgentA("# agentgate-ignore: unknown-tool fine\ntools: Read, Grap")},
			"agent a policy",
		},
		"an ignored directory": {under("ignore: examples"), files{"examples/" + agentPath: shell}, ""},
		"a link to an ignored file": {
			under("ignore: examples"),
			files{"examples/a.md": shell, agentPath: fakehub.Link("../../examples/a.md")},
			"agent a tool",
		},
		"a further directory": {under("agent-folders: team"), files{"team/b.md": treetest.Agent("b", "tools: Bash")}, "agent b tool"},
		"a managed denial":    {under("managed: {deny: Bash}"), files{agentPath: shell}, ""},
		"a reading tool":      {under(""), files{agentPath: newAgentA("tools: Read, Grep")}, ""},
		"a reading tool that policy watches": {
			under("approval: {min-risk: routine}"), files{agentPath: newAgentA("tools: Read, Grep")}, "agent a tool",
		},
		"a preapproved rule": {
			under("approval: {preapproved: {rules: 'Bash(npm test:*)'}}"),
			files{settingsPath: `{"permissions": {"allow": ["Bash(npm test)"]}}`},
			"",
		},
		"another tool's file": {under(""), files{otherTool: "x"}, ""},
		"another tool's file that policy holds": {
			under("approval: {unreviewed: true}"), files{otherTool: "x"}, "source " + otherTool + " source",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if actual := listPendingGrants(runReview(t, c.base, c.head)); actual != c.expected {
				t.Errorf("got %q, expected %q", actual, c.expected)
			}
		})
	}
}

func TestOnlyChangedFilesAreNamedAsUnreviewed(t *testing.T) {
	base := files{".kiro/agents/a.md": "a", ".kiro/agents/b.md": "b", ".kiro/agents/c.md": "c"}
	r := runReview(t, base, files{".kiro/agents/b.md": "changed", ".kiro/agents/c.md": fakehub.Delete})
	if len(r.Unreviewed) != 2 || r.Unreviewed[0].Path != ".kiro/agents/b.md" || r.IsEmpty() {
		t.Errorf("got %+v", r.Unreviewed)
	}
}

func TestAChangeToAWholeApplicationIsNamedAndNotHeld(t *testing.T) {
	const entryPath = "bin/tool"
	entry := "#!/usr/bin/env node\n"
	base := files{".claude-plugin/plugin.json": `{"name": "kit"}`}
	for i := range 60 {
		entry += fmt.Sprintf("require('../src/m%d.js')\n", i)
		base[fmt.Sprintf("src/m%d.js", i)] = "work()"
	}
	base[entryPath] = fakehub.NewExecutable(entry)
	for _, head := range []files{{"src/m59.js": "other()"}, {entryPath: fakehub.NewExecutable(entry + "// 2.0\n")}} {
		if r := runReview(t, base, head); !r.IsEmpty() || len(r.SummaryNotes) != 1 {
			t.Errorf("got %s with the summary notes %q", r.Verdict, r.SummaryNotes)
		}
	}
}

func TestANewClaudeVersionShowsWhatFollowsFromIt(t *testing.T) {
	base := files{policyPath: "claude-version: 2.1.221", agentPath: model.BOM + newAgentA("tools: Bash")}
	r := runReview(t, base, files{policyPath: "claude-version: 2.1.358"})
	if actual := listPendingGrants(r); !strings.Contains(actual, "agent a tool") {
		t.Errorf("the agent starts to load with Bash, but only %q requires approval", actual)
	}
}

func TestOldFindingsNeverBlock(t *testing.T) {
	const brokenPath = ".claude/agents/broken.md"
	faulty := newAgentA("tools: Read, Grap")
	broken := "\n" + treetest.Agent("b", "")
	base := files{agentPath: faulty, brokenPath: broken}
	moved := files{
		agentPath:               fakehub.Delete,
		brokenPath:              fakehub.Delete,
		".claude/agents/x/a.md": faulty,
		".claude/agents/c.md":   broken,
	}
	for name, c := range map[string]struct {
		head     files
		findings int
	}{
		"lines move":       {files{agentPath: newAgentA("model: haiku\ntools:\n  - Grap\n  - Read")}, 0},
		"files move":       {moved, 0},
		"to another scope": {files{agentPath: fakehub.Delete, "svc/" + agentPath: faulty}, 0},
		"agent renamed":    {files{agentPath: strings.Replace(faulty, "name: a", "name: z", 1)}, 0},
		"another value":    {files{agentPath: newAgentA("tools: Read, Grap, Glop")}, 1},
		"in another file":  {files{".claude/agents/copy.md": broken}, 1},
	} {
		r := runReview(t, base, c.head)
		if len(r.Findings) != c.findings || r.ExistingCount != 2 || (r.Verdict == review.Fail) != (c.findings > 0) {
			t.Errorf("%s: %s with %d new findings and %d old", name, r.Verdict, len(r.Findings), r.ExistingCount)
		}
	}
}

func TestNoticesShowOnlyOnTouchedLines(t *testing.T) {
	r := runReview(
		t,
		files{agentPath: newAgentA("tools: Read\nversion: 1")},
		files{agentPath: newAgentA("version: 1\nowner: me")},
	)
	if len(r.Findings) != 1 || r.Findings[0].Line != 5 {
		t.Errorf("expected only the notice on owner, got %+v", r.Findings)
	}
}

func TestTwoHarmlessChangesAddUp(t *testing.T) {
	const gap = "\nmodel: haiku\neffort: low\ncolor: red\n"
	const runsScript = `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "sh x.sh"}]}]}}`
	base := files{agentPath: newAgentA("tools: Read" + gap + "disallowedTools: Bash")}
	lists := files{agentPath: newAgentA("tools: Read, Bash" + gap + "disallowedTools: Bash")}
	allows := files{agentPath: newAgentA("tools: Read" + gap + "disallowedTools: Write")}
	agentB := treetest.Agent("b", "tools: Read")
	for name, c := range map[string]struct {
		head, tip files
		expected  review.Verdict
	}{
		"in one file":     {lists, allows, review.NeedsApproval},
		"to one name":     {files{".claude/agents/x.md": agentB}, files{".claude/agents/y.md": agentB}, review.Fail},
		"to a new script": {files{"x.sh": "b"}, files{settingsPath: runsScript}, review.NeedsApproval},
		"moved meanwhile": {lists, files{agentPath: fakehub.Delete, ".claude/agents/x/b.md": base[agentPath]}, review.Pass},
		"the tip's own":   {files{"README.md": "x"}, files{agentPath: newAgentA("")}, review.Pass},
	} {
		if alone := runReview(t, base, c.head); alone.Verdict != review.Pass {
			t.Errorf("%s: the change alone gives %s", name, alone.Verdict)
		}
		if r := runReview(t, base, c.head, c.tip); r.Verdict != c.expected {
			t.Errorf("%s: got %s, expected %s", name, r.Verdict, c.expected)
		}
	}
}
