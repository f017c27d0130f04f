package store

import (
	"context"
	"time"
)

// Policy is what is known about one policy file.
type Policy struct {
	Present   bool // there is a valid version, if only an old one
	LastValid string
	Problem   string // why the current version cannot be used
	FetchedAt time.Time
}

// LoadPolicy returns a repository's policy, or the organisation's if repo is 0. It is zero if it was never fetched.
func (s *Store) LoadPolicy(ctx context.Context, installation, repo int64) (Policy, error) {
	const query = `SELECT present, last_valid, problem, fetched_at FROM policies
		WHERE installation_id = $1 AND repo_id = $2`
	fields := func(p *Policy) columns {
		return columns{&p.Present, &p.LastValid, &p.Problem, millisColumn{&p.FetchedAt}}
	}
	p, err := queryOne(ctx, s, fields, query, installation, repo)
	return p, IgnoreNotFound(err)
}

// SavePolicy records a fetch, unless a later one is already recorded.
func (s *Store) SavePolicy(ctx context.Context, installation, repo int64, p Policy) error {
	const query = `INSERT INTO policies (installation_id, repo_id, present, last_valid, problem, fetched_at)
		VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (installation_id, repo_id) DO UPDATE SET present = $3, last_valid = $4, problem = $5, fetched_at = $6
		WHERE policies.fetched_at <= $6`
	return s.exec(ctx, query, installation, repo, p.Present, p.LastValid, p.Problem, p.FetchedAt)
}
