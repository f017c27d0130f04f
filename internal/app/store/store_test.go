package store

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"agentgate/internal/approval"
	"agentgate/internal/dev/storetest"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openStore(t *testing.T, address string) *Store {
	t.Helper()
	s, err := Open(t.Context(), address)
	requireNoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// releasedMigrations has the digest of each migration that has been released. Add a line at each release.
var releasedMigrations = map[string]string{
	"00001_start.sql": "35cec31cea03dc28",
	"00003_queue.sql": "8e68590b908fc3c6",
}

func TestReleasedMigrationsNeverChange(t *testing.T) {
	for name, expected := range releasedMigrations {
		text, err := migrations.ReadFile("migrations/" + name)
		requireNoError(t, err)
		if actual := fmt.Sprintf("%.8x", sha256.Sum256(text)); actual != expected {
			t.Errorf("%s has the digest %s", name, actual)
		}
	}
}

func TestReplicasMayMigrateTogether(t *testing.T) {
	address := storetest.NewPostgresDatabase(t)
	var all sync.WaitGroup
	for range 5 {
		all.Go(func() {
			if s, err := Open(t.Context(), address); err != nil || s.Close() != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
}

func TestANewerDatabaseIsRejected(t *testing.T) {
	address := storetest.NewAddress(t)
	const fromTheFuture = `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)`
	requireNoError(t, openStore(t, address).exec(t.Context(), fromTheFuture))
	if _, err := Open(t.Context(), address); err == nil || !strings.Contains(err.Error(), "newer agentgate") {
		t.Error(err)
	}
}

func TestEveryTableIsCopiedAndPruned(t *testing.T) {
	type table struct{ name, definition string }
	const query = `SELECT name, sql FROM sqlite_master WHERE type = 'table'
		AND name NOT LIKE 'river%' AND name NOT LIKE 'goose%' AND name NOT LIKE 'sqlite%'`
	into := func(row *table) columns { return columns{&row.name, &row.definition} }
	tables, err := queryAll(t.Context(), openStore(t, storetest.NewSQLitePath(t)), into, query)
	if err != nil || len(tables) == 0 {
		t.Fatal(tables, err)
	}
	for _, table := range tables {
		// A task ends by itself when its repository is gone.
		belongsToRepo := strings.Contains(table.definition, "repo_id") && table.name != "tasks"
		if belongsToRepo != slices.Contains(repoTables, table.name) {
			t.Errorf("repoTables is wrong about %s", table.name)
		}
		transient := table.name == "leases" || table.name == "replicas"
		if transient == slices.Contains(copiedTables, table.name) {
			t.Errorf("copiedTables is wrong about %s", table.name)
		}
	}
}

func TestOnlyItsOwnerCanReadASQLiteFile(t *testing.T) {
	path := storetest.NewSQLitePath(t)
	openStore(t, path)
	info, err := os.Stat(path)
	requireNoError(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the file's mode is %v", info.Mode())
	}
}

func TestAFullDatabaseRejectsWritesAndLosesNothing(t *testing.T) {
	const tries = 10_000
	ctx := t.Context()
	s := openStore(t, storetest.NewSQLitePath(t))
	requireNoError(t, s.exec(ctx, `PRAGMA max_page_count = 1`)) // SQLite raises this to the present size
	stored := 0
	for stored < tries && s.RequestTask(ctx, Task{Name: fmt.Sprint(stored), Args: strings.Repeat("x", 500)}) == nil {
		stored++
	}
	tasks, err := s.ListTasks(ctx)
	if err != nil || len(tasks) != stored || stored == tries {
		t.Errorf("%d writes succeeded, and %d tasks are there: %v", stored, len(tasks), err)
	}
}

func TestPruningKeepsTheAuditTrail(t *testing.T) {
	ctx := t.Context()
	s := openStore(t, storetest.NewAddress(t))
	_, err := s.RecordDelivery(ctx, "delivery")
	requireNoError(t, err)
	requireNoError(t, s.SaveInstallation(ctx, 1, "acme", false))
	requireNoError(t, s.SaveRepo(ctx, Repo{ID: 2, Installation: 1}))
	requireNoError(t, s.AddDecision(ctx, 2, 3, approval.Decision{Login: "nul\x00 \xff", At: time.Now()}))
	bash := LedgerRow{Direction: Gained, Grant: NewToolGrant("Bash", 0), Persistent: true}
	requireNoError(t, s.SaveEntry(ctx, &Entry{Event: Event{ID: "e", Repo: 2, Seq: 1}, Rows: []LedgerRow{bash}}))

	requireNoError(t, s.Prune(ctx, time.Now().AddDate(5, 0, 0)))
	if kept, err := s.HasDelivery(ctx, "delivery"); err != nil || kept {
		t.Errorf("the delivery is kept: %v", err)
	}
	if decisions, err := s.ListDecisions(ctx, 2, 3); err != nil || len(decisions) != 1 {
		t.Errorf("the decisions are %v: %v", decisions, err)
	}
	if count := countTableRows(t, s, "grants"); count != 1 {
		t.Errorf("the ledger holds %d rows", count)
	}
}
