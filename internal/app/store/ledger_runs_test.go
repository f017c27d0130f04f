package store

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"agentgate/internal/dev/storetest"
	"agentgate/internal/model"
)

// openTestView returns a store that has the repository 1, and a view of it.
func openTestView(t *testing.T) (*Store, *View) {
	t.Helper()
	s := openStore(t, storetest.NewAddress(t))
	requireNoError(t, s.SaveInstallation(t.Context(), 1, "acme", false))
	requireNoError(t, s.SaveRepo(t.Context(), Repo{ID: 1, Installation: 1}))
	view, err := s.LoadView(t.Context(), []int64{1})
	requireNoError(t, err)
	return s, view
}

func classifyTestTool(tool string) model.Capability { return 1 << (tool[len(tool)-1] % 8) }

// newToolChange returns the change in which a new agent gains toolCount tools.
func newToolChange(name string, toolCount int) model.Change {
	change := model.NewChange(
		model.Subject{Kind: model.KindAgent, Name: name, Scope: "."},
		name+".md",
		model.StatusAdded,
	)
	for i := range toolCount {
		tool := fmt.Sprint("Tool", i)
		change.AddGrant(tool, model.Grant{
			Kind:       model.GrantTool,
			Tool:       tool,
			Label:      tool,
			Capability: classifyTestTool(tool),
			Summary:    "gains `" + tool + "`",
		})
	}
	return change
}

func newTestEntry(seq int64, changes ...model.Change) *Entry {
	at := time.UnixMilli(1e12 + seq/2).UTC() // so that some entries have the same time
	entry := &Entry{Event: Event{ID: ComputeEventID(1, seq), Repo: 1, Seq: seq, At: at}, Changes: NewChanges(changes)}
	for i := range changes {
		entry.Rows = append(entry.Rows, ListLedgerRows(&changes[i], classifyTestTool)...)
	}
	return entry
}

func countTableRows(t *testing.T, s *Store, table string) int {
	t.Helper()
	count, err := queryOne(t.Context(), s, scanValue[int], `SELECT COUNT(*) FROM `+table)
	requireNoError(t, err)
	return count
}

func TestAnAgentsToolsShareOneStoredRow(t *testing.T) {
	s, _ := openTestView(t)
	requireNoError(t, s.SaveEntry(t.Context(), newTestEntry(1, newToolChange("a", 40), newToolChange("b", 40))))
	if count := countTableRows(t, s, "grants"); count != 2 {
		t.Errorf("got %d stored rows for 2 agents", count)
	}
}

func TestPagesOfRunsEqualPagesOfRows(t *testing.T) {
	ctx := t.Context()
	s, view := openTestView(t)
	random := rand.New(rand.NewPCG(1, 1))
	var all []LedgerRow
	for seq := range int64(4) {
		entry := newTestEntry(seq+1, newToolChange("a", 1+random.IntN(30)), newToolChange("b", int(seq)*50))
		for i := range entry.Rows {
			entry.Rows[i].Unapproved = seq < 3 && random.IntN(8) == 0
		}
		requireNoError(t, s.SaveEntry(ctx, entry))
		for _, row := range entry.Rows {
			row.Event = entry.Event
			all = append(all, row)
		}
	}
	slices.SortFunc(all, func(a, b LedgerRow) int {
		return 2*b.Event.At.Compare(a.Event.At) + strings.Compare(b.ID, a.ID)
	})
	for _, filter := range []LedgerFilter{
		{}, {Unapproved: true}, {Capabilities: model.CapabilityShell}, {Capabilities: model.CapabilityMCP | model.CapabilityOther},
	} {
		expected := slices.DeleteFunc(slices.Clone(all), func(row LedgerRow) bool {
			return filter.Unapproved && !row.Unapproved ||
				filter.Capabilities != 0 && !filter.Capabilities.Has(row.Grant.Capability)
		})
		if count, err := view.CountLedgerRows(ctx, filter, 10_000); err != nil || count != len(expected) {
			t.Errorf("%+v: got the count %d and the error %v, expected %d", filter, count, err, len(expected))
		}
		const pageSize = 17
		withCursor := filter
		for offset := 0; offset < len(expected); offset += pageSize {
			expectedPage := expected[offset:min(offset+pageSize, len(expected))]
			byOffset, err := view.ListLedgerRows(ctx, filter, Page{Offset: offset, Limit: pageSize})
			requireNoError(t, err)
			byCursor, err := view.ListLedgerRows(ctx, withCursor, Page{Limit: pageSize})
			requireNoError(t, err)
			if fmt.Sprint(byOffset) != fmt.Sprint(expectedPage) || !reflect.DeepEqual(byOffset, byCursor) {
				t.Fatalf("%+v at %d: got\n%v\n%v\nexpected\n%v", filter, offset, byOffset, byCursor, expectedPage)
			}
			withCursor.After = byCursor[len(byCursor)-1].Cursor()
		}
	}
}

func TestAnEntryInBatchesCountsOnlyOnceCommitted(t *testing.T) {
	ctx := t.Context()
	s, view := openTestView(t)
	for _, name := range []string{"a", "b"} {
		requireNoError(t, s.AppendToEntry(ctx, newTestEntry(1, newToolChange(name, 5))))
	}
	event := newTestEntry(1).Event
	for expectedCount := range 2 {
		if events, err := s.ListLatestEvents(ctx, 1, 5); err != nil || len(events) != expectedCount {
			t.Errorf("got the events %v and the error %v, expected %d", events, err, expectedCount)
		}
		requireNoError(t, s.CommitEntry(ctx, event))
	}
	requireNoError(t, s.UpdateEntry(ctx, event, func(rows []LedgerRow) bool {
		for i := range rows {
			rows[i].Unapproved = rows[i].Grant.Label == "Tool2"
		}
		return true
	}))
	for expected, filter := range map[int]LedgerFilter{10: {}, 2: {Unapproved: true}} {
		if count, err := view.CountLedgerRows(ctx, filter, 100); err != nil || count != expected {
			t.Errorf("%+v: got the count %d and the error %v, expected %d", filter, count, err, expected)
		}
	}
	requireNoError(t, s.DeleteEntry(ctx, event.ID))
	if count := countTableRows(t, s, "grants") + countTableRows(t, s, "changes"); count != 0 {
		t.Errorf("%d rows are left after DeleteEntry", count)
	}
}

func TestConcurrentSaveAndDeleteLeaveNoOrphanedRows(t *testing.T) {
	s, _ := openTestView(t)
	for seq := range int64(40) {
		newEntry := func() *Entry { return newTestEntry(seq, newToolChange("a", 3)) }
		requireNoError(t, s.SaveEntry(t.Context(), newEntry()))
		saved := make(chan error, 1)
		go func() { saved <- s.SaveEntry(t.Context(), newEntry()) }()
		requireNoError(
			t,
			s.InTx(t.Context(), func(tx *Store) error { return tx.DeleteEntry(t.Context(), newEntry().ID) }),
		)
		requireNoError(t, <-saved)
	}
	entryCount := countTableRows(t, s, "entries")
	for _, table := range []string{"grants", "changes"} {
		if count := countTableRows(t, s, table); count != entryCount {
			t.Errorf("got %d rows in %s for %d entries with one each", count, table, entryCount)
		}
	}
}
