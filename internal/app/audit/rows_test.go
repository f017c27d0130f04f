package audit

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"agentgate/internal/app/inventory"
	"agentgate/internal/app/store"
	"agentgate/internal/approval"
	"agentgate/internal/dev/treetest"
	"agentgate/internal/provider"
)

func loadAgent(t *testing.T, name, fields string) *inventory.State {
	t.Helper()
	// A rename is detected by an unchanged description and prompt.
	text := strings.Replace(treetest.Agent("a", fields), "name: a", "name: "+name, 1)
	files := treetest.Files{treetest.Path: text}
	return &inventory.State{Snapshot: treetest.Load(t, provider.Settings{}, files)}
}

func listRows(before, after *inventory.State) []store.LedgerRow {
	return diffGrants(before, after, provider.Compare(before.Snapshot, after.Snapshot, provider.CompareOptions{}))
}

func TestDiffGrants(t *testing.T) {
	const isolated = "tools: Bash\nisolation: worktree"
	for name, c := range map[string]struct{ before, afterName, after, expected string }{
		"no change":       {"tools: Read", "a", "tools: [Read]", ""},
		"a replaced tool": {"tools: Read", "a", "tools: Bash", "a gained Bash persistent, a lost Read persistent"},
		"an added guard":  {"tools: Bash", "a", isolated, "a lost worktree isolation guard"},
		"a removed guard": {isolated, "a", "tools: Bash", "a gained worktree isolation"},
		"a rename":        {isolated, "b", isolated, "a lost Bash persistent renamed, b gained Bash persistent renamed"},
	} {
		var actual []string
		for _, row := range listRows(loadAgent(t, "a", c.before), loadAgent(t, c.afterName, c.after)) {
			text := fmt.Sprint(row.Subject.Name, " ", row.Direction, " ", row.Grant.Label)
			if row.Persistent {
				text += " persistent"
			}
			if row.AddsGuard {
				text += " guard"
			}
			if row.Renamed != nil {
				text += " renamed"
			}
			actual = append(actual, text)
		}
		slices.Sort(actual)
		if strings.Join(actual, ", ") != c.expected {
			t.Errorf("%s: got %q, expected %q", name, actual, c.expected)
		}
	}
}

func TestReplayedRowsEqualTheGrantsOfEachCommit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pickOne := func(items ...string) string { return items[random.IntN(len(items))] }
	previous := &inventory.State{Snapshot: treetest.Load(t, provider.Settings{}, nil)}
	replayed := map[string]bool{}
	for step := range 50 {
		fields := pickOne("tools: Read", "tools: Read, Bash", "tools: Agent, mcp__db", "model: haiku") +
			pickOne("", "\nisolation: worktree", "\npermissionMode: acceptEdits", "\nmcpServers: [{db: {command: db}}]")
		current := loadAgent(t, pickOne("a", "b"), fields)
		for _, row := range listRows(previous, current) {
			switch {
			case row.Persistent && row.Direction == store.Gained:
				replayed[row.SubjectGrantKey()] = true
			case row.Persistent:
				delete(replayed, row.SubjectGrantKey())
			}
		}
		actual, expected := slices.Sorted(
			maps.Keys(replayed),
		), slices.Sorted(
			maps.Keys(indexGrants(current.ListSubjects()).grants),
		)
		if len(expected) == 0 || !slices.Equal(actual, expected) {
			t.Fatalf("step %d, %q: the replay has %q, expected %q", step, fields, actual, expected)
		}
		previous = current
	}
}

func TestSetOtherDecisionsListsThoseThatDoNotCount(t *testing.T) {
	newDecision := func(kind, login string, second int64, grantID string) approval.Decision {
		at := time.Unix(second, 0)
		return approval.Decision{Kind: kind, Login: login, At: at, Earliest: at, Covers: map[string]bool{grantID: true}}
	}
	entry := &store.Entry{Rows: []store.LedgerRow{
		{GrantID: "shell", Approvals: []store.Signature{{By: "second", At: time.Unix(30, 0)}}},
		{GrantID: "read"},
	}}
	setOtherDecisions(entry.Rows, []approval.Decision{
		newDecision(approval.Approve, "first", 10, "shell"),
		newDecision(approval.Revoke, "admin", 20, ""),
		newDecision(approval.Approve, "second", 30, "shell"),
		newDecision(approval.Approve, "third", 40, "another"),
	})
	actual := fmt.Sprint(store.ListSigners(entry.Rows[0].OtherDecisions), entry.Rows[1].OtherDecisions)
	if expected := "[first admin] []"; actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}
