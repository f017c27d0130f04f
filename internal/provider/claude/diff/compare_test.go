package diff_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"agentgate/internal/dev/treetest"
	"agentgate/internal/model"
	"agentgate/internal/provider"
)

// Approvals that the first release stored name these ids, so they must never change.
func TestTheIDsOfAnAgentsGrantsStayTheSame(t *testing.T) {
	const fields = "tools: Bash, Agent\npermissionMode: acceptEdits\nmcpServers: [{db: {command: node, args: [db.js]}}]\n" +
		"hooks: {Stop: [{hooks: [{type: command, command: sh stop.sh}]}]}"
	const limits = "tools: Read\nisolation: worktree\nhooks: {PreToolUse: [{hooks: [{type: command, command: check}]}]}"
	base := files{agentPath: formatAgent(limits), "db.js": "serve()\n", "stop.sh": "date\n"}
	var actual []string
	for _, grant := range compareTrees(t, base, files{agentPath: formatAgent(fields)})[0].Grants {
		actual = append(actual, grant.ID)
	}
	slices.Sort(actual)
	expected := []string{
		"0e1658a8d43e8c7963346d78661445a5",
		"4ebe491705a9302ff0507e01d8d4103c",
		"5f1cb482cb3d44c9eb0da0efd97981f4",
		"682c37212da15ab16d2dae671948f6e1",
		"7907d86a83a08254487085cbe3164df6",
		"aa048722baa2af968ec71616d0d466f3",
		"b2f24f82c6acbd61615e3dfa9ea0eeb7",
		"c750756b5625159d78abbd585c5d5f16",
		"cb8baa9c87d33f69bc883a9c2a843ff5",
		"dfc27a2bd649b418bc723967a7b79845",
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("got %q", actual)
	}
}

func TestAChangeOfTheFirstReleaseIsDecoded(t *testing.T) {
	const stored = `{"name": "a", "scope": ".", "path": "", "status": "modified", "widens": true,
		"widenings": [{"id": "1", "kind": "tool", "grant": "Bash", "capabilities": ["shell"], "summary": "gains Bash"}]}`
	var change model.Change
	if err := json.Unmarshal([]byte(stored), &change); err != nil {
		t.Fatal(err)
	}
	grant := change.Grants[0]
	if change.Kind != model.KindAgent || !change.BuiltIn || grant.Tool != "Bash" || grant.Risk != model.RiskNormal {
		t.Errorf("got %+v", change)
	}
}

func TestOneTreeUnderTwoReleases(t *testing.T) {
	tree := files{
		agentPath:             "\ufeff" + formatAgent("tools: Bash"),
		".claude/agents/b.md": treetest.Agent("b", "tools: Agent"),
	}
	under := func(version string) *provider.Snapshot {
		return treetest.Load(t, provider.Settings{ClaudeVersion: version}, tree)
	}
	if actual := summarize(
		provider.Compare(under("2.1.221"), under("2.1.358"), provider.CompareOptions{}),
	); actual != "a tool a.md:4" {
		t.Errorf("an upgrade gives %q", actual)
	}
	grant := requireOneGrant(t, provider.Compare(under("2.1.358"), under("2.1.197"), provider.CompareOptions{}))
	if grant.Label != "spawn depth 5" || grant.Cause.Path != "" || !strings.Contains(grant.Cause.Reason, "2.1.197") {
		t.Errorf("a downgrade gives %+v", grant)
	}
}

func TestOnlyBesideAgentsLeavesOutOtherSessions(t *testing.T) {
	allow := formatRules("allow", `"Bash"`)
	base := files{"svc/" + agentPath: formatAgent("tools: Read")}
	before, after := loadPair(t, base, files{settingsPath: allow, "svc/" + settingsPath: allow})
	actual := summarize(provider.Compare(before, after, provider.CompareOptions{OnlyBesideAgents: true}))
	if expected := "svc/main permission settings.json:3"; actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

func newFilesOfEveryKind() files {
	return files{
		agentPath:              formatAgent(formatAgentHook("PreToolUse", "check")),
		settingsPath:           `{"permissions": {"allow": ["Bash(make)"], "deny": ["Read(.env)"]}}`,
		skillPath:              formatSkill("allowed-tools: Bash(git push:*)", "!`date`"),
		manifestPath:           `{"name": "kit"}`,
		"kit/hooks/hooks.json": formatSettingsHook("Stop", "x"),
		workflowPath:           baseWorkflow,
	}
}

func TestPowersHoldEveryGrantOfANewTree(t *testing.T) {
	before, after := loadPair(t, files{}, newFilesOfEveryKind())
	isPending := map[string]bool{}
	guards := map[model.Kind]int{}
	for _, holding := range after.Projects[0].ListSubjectGrants() {
		guards[holding.Kind] += len(holding.ListGuards())
		for _, grant := range holding.ListGrants() {
			isPending[grant.ID] = true
		}
	}
	changes := provider.Compare(before, after, provider.CompareOptions{})
	for _, change := range changes {
		for _, grant := range change.Grants {
			if !isPending[grant.ID] {
				t.Errorf("%s lacks %s", change.Name, grant.Label)
			}
		}
	}
	if len(changes) != 5 || guards[model.KindAgent] != 1 || guards[model.KindSession] != 1 ||
		guards[model.KindWorkflow] != 1 {
		t.Errorf("got %d changes, and the guards %v", len(changes), guards)
	}
}

func TestTheWayFilesAreSavedIsNoChange(t *testing.T) {
	base := newFilesOfEveryKind()
	head := files{}
	for path, text := range base {
		head[path] = "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
	}
	if changes := compareTrees(t, base, head); len(changes) != 0 {
		t.Errorf("got %+v", changes)
	}
}

func newNestedScopes(count int) files {
	all := files{settingsPath: formatRules("deny", `"Bash"`), ".mcp.json": `{"mcpServers": {"db": {"command": "db"}}}`}
	for i := range count {
		name := fmt.Sprint("a", i)
		all[".claude/agents/"+name+".md"] = treetest.Agent(name, "tools: Bash, Write, mcp__db")
		all[name+"/"+settingsPath] = "{}"
	}
	return all
}

func TestChangesDoNotGrowWithScopesTimesAgents(t *testing.T) {
	const count = 200
	if changes := compareTrees(t, files{}, newNestedScopes(count)); len(changes) != 2*count+1 {
		t.Errorf("got %d changes", len(changes))
	}
}

func TestTooMuchNestedWorkIsHeld(t *testing.T) {
	const count = 230
	head := newNestedScopes(count)
	for i := range count {
		head[fmt.Sprint("a", i, "/", settingsPath)] = formatRules("deny", fmt.Sprintf(`"mcp__other%d"`, i))
	}
	isSource := func(change model.Change) bool { return change.Kind == model.KindSource }
	if !slices.ContainsFunc(compareTrees(t, files{}, head), isSource) {
		t.Error("some scopes were not compared, and nothing says so")
	}
}

func BenchmarkScopesAndAgents(b *testing.B) {
	for _, count := range []int{500, 5000} {
		before, after := loadPair(b, files{}, newNestedScopes(count))
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				provider.Compare(before, after, provider.CompareOptions{})
			}
		})
	}
}
