package store

import (
	"testing"

	"agentgate/internal/model"
)

func TestAGrantKeepsItsOrigin(t *testing.T) {
	ctx := t.Context()
	s, view := openTestView(t)
	root := model.Subject{Kind: model.KindAgent, Name: "a", Scope: "."}
	nested := model.Subject{Kind: model.KindAgent, Name: "a", Scope: "web"}
	newRow := func(subject model.Subject, direction Direction, tool, grantID string) LedgerRow {
		grant := NewToolGrant(tool, model.CapabilityMCP)
		return LedgerRow{Subject: subject, Direction: direction, Grant: grant, GrantID: grantID, Persistent: true}
	}
	for i, rows := range [][]LedgerRow{
		{newRow(root, Gained, "mcp__db__*", "approved"), newRow(root, Gained, "mcp__web__*", "approved")},
		{
			newRow(root, Lost, "mcp__db__*", ""),
			newRow(root, Gained, "mcp__db__query", ""),
			newRow(root, Gained, "mcp__other__get", ""),
		},
		{newRow(nested, Gained, "mcp__db__query", ""), newRow(nested, Gained, "mcp__web__*", "its own")},
	} {
		entry := newTestEntry(int64(i + 1))
		entry.ReviewID, entry.Rows = "review", rows
		requireNoError(t, s.SaveEntry(ctx, entry))
	}
	for subject, expectedSeqs := range map[model.Subject]map[string]int64{
		root:   {"mcp__db__*": 0, "mcp__db__query": 1, "mcp__web__*": 1, "mcp__other__get": 2},
		nested: {"mcp__db__query": 1, "mcp__web__*": 3},
	} {
		stored := Subject{ID: ComputeSubjectID(1, subject), Repo: 1}
		if stored.Detail.Subject = subject; subject == nested {
			stored.Detail.DefiningScope = root.Scope
		}
		origins, err := view.LoadOrigins(ctx, stored)
		requireNoError(t, err)
		for tool, expected := range expectedSeqs {
			if actual := origins[NewToolGrant(tool, 0).Key].Event.Seq; actual != expected {
				t.Errorf("%s in %s comes from event %d, expected %d", tool, subject.Scope, actual, expected)
			}
		}
	}
}
