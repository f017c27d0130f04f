package store

import (
	"context"
	"time"
)

// CheckRun is the last check run that was begun on a commit.
type CheckRun struct {
	Digest     string // of its content
	ExternalID string
	Conclusion string // empty for a run that schema 1 recorded
	Done       bool
}

// LoadCheckRun returns the commit's last run.
func (s *Store) LoadCheckRun(ctx context.Context, repo int64, sha string) (CheckRun, error) {
	const query = `SELECT digest, external_id, conclusion, done FROM check_runs WHERE repo_id = $1 AND head_sha = $2`
	fields := func(c *CheckRun) columns { return columns{&c.Digest, &c.ExternalID, &c.Conclusion, &c.Done} }
	return queryOne(ctx, s, fields, query, repo, sha)
}

// BeginCheckRun records a run before GitHub is asked to create it, so that it can be found if the reply is lost.
func (s *Store) BeginCheckRun(ctx context.Context, repo int64, sha string, c CheckRun) error {
	const query = `INSERT INTO check_runs (repo_id, head_sha, digest, external_id, conclusion, done, at)
		VALUES ($1, $2, $3, $4, $5, FALSE, $6)
		ON CONFLICT (repo_id, head_sha) DO UPDATE SET digest = $3, external_id = $4, conclusion = $5, done = FALSE, at = $6`
	return s.exec(ctx, query, repo, sha, c.Digest, c.ExternalID, c.Conclusion, time.Now())
}

// FinishCheckRun records that GitHub has the whole run.
func (s *Store) FinishCheckRun(ctx context.Context, repo int64, sha string) error {
	return s.exec(ctx, `UPDATE check_runs SET done = TRUE WHERE repo_id = $1 AND head_sha = $2`, repo, sha)
}

// InvalidateCheckRun makes the next review of the commit publish a fresh run, even an identical one.
func (s *Store) InvalidateCheckRun(ctx context.Context, repo int64, sha string) error {
	return s.exec(ctx, `UPDATE check_runs SET digest = '' WHERE repo_id = $1 AND head_sha = $2`, repo, sha)
}
