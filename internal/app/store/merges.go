package store

import (
	"context"
	"fmt"
)

// UnreconciledMerge is a merged pull request whose ledger rows need reconciliation.
type UnreconciledMerge struct {
	Number       int
	requestCount int64
}

// AddUnreconciledMerge requests reconciliation of a merged pull request's rows.
func (s *Store) AddUnreconciledMerge(ctx context.Context, repo int64, number int) error {
	const query = `INSERT INTO unsettled_merges (repo_id, number, wanted) VALUES ($1, $2, 1)
		ON CONFLICT (repo_id, number) DO UPDATE SET wanted = unsettled_merges.wanted + 1`
	return s.exec(ctx, query, repo, number)
}

// ListUnreconciledMerges returns the merges of a repository that need reconciliation.
func (s *Store) ListUnreconciledMerges(ctx context.Context, repo int64) ([]UnreconciledMerge, error) {
	into := func(m *UnreconciledMerge) columns { return columns{&m.Number, &m.requestCount} }
	return queryAll(
		ctx,
		s,
		into,
		`SELECT number, wanted FROM unsettled_merges WHERE repo_id = $1 ORDER BY number`,
		repo,
	)
}

// MarkMergeReconciled marks merge as reconciled, unless reconciliation was requested again since it was read.
func (s *Store) MarkMergeReconciled(ctx context.Context, repo int64, merge UnreconciledMerge) error {
	const query = `DELETE FROM unsettled_merges WHERE repo_id = $1 AND number = $2 AND wanted = $3`
	return s.exec(ctx, query, repo, merge.Number, merge.requestCount)
}

// ListMergeCandidates returns the newest pull requests into a branch that have rows of their own in the ledger, and
// that were not closed without a merge.
func (s *Store) ListMergeCandidates(ctx context.Context, repo int64, branch string, limit int) ([]int, error) {
	const query = `SELECT number FROM pulls WHERE repo_id = $1 AND base_ref = $2 AND state <> 'closed'
		AND number IN (SELECT number FROM entries WHERE repo_id = $1 AND seq = 0) ORDER BY updated_at DESC LIMIT $3`
	return queryAll(ctx, s, scanValue[int], query, repo, branch, limit)
}

// HasQueuedCommands reports whether an approval or another command in the repository is still in the queue.
func (s *Store) HasQueuedCommands(ctx context.Context, repo int64) (bool, error) {
	// The name is the kind and the key of task.Command.
	const query = `SELECT EXISTS (SELECT 1 FROM tasks WHERE name LIKE $1)`
	return queryOne(ctx, s, scanValue[bool], query, fmt.Sprintf("order %d-%%", repo))
}
