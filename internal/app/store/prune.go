package store

import (
	"context"
	"fmt"
	"time"
)

const day = 24 * time.Hour

// RemovedRetention is how long the data of a removed installation or repository is kept, hidden.
const RemovedRetention = 30 * day

// repoTables hold rows that belong to one repository.
var repoTables = []string{
	"pulls", "reviews", "review_parts", "check_runs", "decisions", "pushes", "commands", "policies",
	"agents", "agent_details", "access_parts",
	"entries", "entry_people", "changes", "grants", "unsettled_merges",
	"components", "component_coverage",
}

const removedInstallations = `SELECT id FROM installations WHERE removed_at BETWEEN 1 AND $1`

// retentionRules lists the rows that are deleted with age. In each condition, $1 is the time that long ago.
var retentionRules = []struct {
	table     string
	age       time.Duration
	condition string
}{
	{"policies", RemovedRetention, `installation_id IN (` + removedInstallations + `)`},
	{"installations", RemovedRetention, `removed_at BETWEEN 1 AND $1`},
	// GitHub Enterprise Server can redeliver for seven days.
	{"deliveries", 8 * day, `at < $1`},
	{"sessions", 0, `expires_at < $1`},
	{"commands", 8 * day, `at < $1 AND NOT accepted`},
	{"commands", 90 * day, `at < $1`},
	// GitHub drops a check after 90 days. Once its record here is gone, the sweep gives an open pull request a new one.
	{"check_runs", 80 * day, `at < $1`},
	{"pushes", 90 * day, `at < $1 AND NOT EXISTS (
		SELECT 1 FROM pulls p WHERE p.repo_id = pushes.repo_id AND p.state || '' = 'open'
		AND (p.head_ref = pushes.ref OR ':' || p.number = pushes.ref))`},
}

// Prune deletes what is no longer needed. Reviews, decisions and the ledger stay as long as their repository.
func (s *Store) Prune(ctx context.Context, now time.Time) error {
	const query = `SELECT id FROM repos WHERE removed_at BETWEEN 1 AND $1
		OR installation_id IN (` + removedInstallations + `)`
	removed, err := queryAll(ctx, s, scanValue[int64], query, now.Add(-RemovedRetention))
	if err != nil {
		return err
	}
	for _, repo := range removed {
		if err := s.deleteRepo(ctx, repo); err != nil {
			return err
		}
	}
	for _, rule := range retentionRules {
		statement := `DELETE FROM ` + rule.table + ` WHERE ` + rule.condition
		if err := s.exec(ctx, statement, now.Add(-rule.age)); err != nil {
			return fmt.Errorf("cannot prune %s: %w", rule.table, err)
		}
	}
	return nil
}

func (s *Store) deleteRepo(ctx context.Context, repo int64) error {
	return s.InTx(ctx, func(tx *Store) error {
		if err := tx.deleteRepoRows(ctx, repo, repoTables...); err != nil {
			return err
		}
		return tx.exec(ctx, `DELETE FROM repos WHERE id = $1`, repo)
	})
}

func (s *Store) deleteRepoRows(ctx context.Context, repo int64, tables ...string) error {
	for _, table := range tables {
		if err := s.exec(ctx, `DELETE FROM `+table+` WHERE repo_id = $1`, repo); err != nil {
			return err
		}
	}
	return nil
}
