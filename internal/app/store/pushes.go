package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Push records who moved a branch or a pull request to a commit.
type Push struct {
	Ref    string // a branch's name, or a result of FormatPullRef
	Before string // zeros for a new branch, and "" if it is not known
	SHA    string
	Login  string
	At     time.Time
}

// FormatPullRef is the name under which a pull request's pushes are kept. No branch can have it.
func FormatPullRef(number int) string { return fmt.Sprint(":", number) }

// AddPush records a push, once. If the person pushed that commit before from another one, Before becomes unknown.
func (s *Store) AddPush(ctx context.Context, repo int64, p Push) error {
	const query = `INSERT INTO pushes (repo_id, ref, sha, login, at, before_sha) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (repo_id, ref, sha, login) DO UPDATE SET before_sha = '' WHERE pushes.before_sha <> $6`
	return s.exec(ctx, query, repo, p.Ref, p.SHA, p.Login, p.At, p.Before)
}

// queryPushes returns the pushes that f selects in a repository, oldest first.
func (s *Store) queryPushes(ctx context.Context, repo int64, f *whereClause) ([]Push, error) {
	fields := func(p *Push) columns { return columns{&p.Ref, &p.Before, &p.SHA, &p.Login, millisColumn{&p.At}} }
	f.where("repo_id = ?", repo)
	return queryAll(
		ctx,
		s,
		fields,
		`SELECT ref, before_sha, sha, login, at FROM pushes`+f.String()+` ORDER BY at`,
		f.args...)
}

// ListPushes returns the pushes to a ref, oldest first.
func (s *Store) ListPushes(ctx context.Context, repo int64, ref string) ([]Push, error) {
	f := &whereClause{}
	f.where("ref = ?", ref)
	return s.queryPushes(ctx, repo, f)
}

// ListPushesByLogin returns a person's pushes, oldest first.
func (s *Store) ListPushesByLogin(ctx context.Context, repo int64, login string) ([]Push, error) {
	f := &whereClause{}
	f.where("LOWER(login) = ?", strings.ToLower(login))
	return s.queryPushes(ctx, repo, f)
}

// ListPushesOfCommits returns the pushes that moved any ref to one of the commits, oldest first.
func (s *Store) ListPushesOfCommits(ctx context.Context, repo int64, shas []string) ([]Push, error) {
	var pushes []Push
	for batch := range slices.Chunk(shas, maxInClauseValues) {
		f := &whereClause{}
		whereIn(f, "sha", batch)
		found, err := s.queryPushes(ctx, repo, f)
		if err != nil {
			return nil, err
		}
		pushes = append(pushes, found...)
	}
	slices.SortStableFunc(pushes, func(a, b Push) int { return a.At.Compare(b.At) })
	return pushes, nil
}

// LoadBranchCreation returns the push that created a branch. It is zero if no event reported that push.
func (s *Store) LoadBranchCreation(ctx context.Context, repo int64, branch string) (Push, error) {
	f := &whereClause{}
	f.where("ref = ? AND before_sha <> '' AND REPLACE(before_sha, '0', '') = ''", branch)
	pushes, err := s.queryPushes(ctx, repo, f)
	if len(pushes) == 0 {
		return Push{}, err
	}
	return pushes[0], nil
}

// DefaultBranchChange records who made a branch the default one.
type DefaultBranchChange struct {
	Branch string    `json:"branch"`
	Login  string    `json:"login"`
	At     time.Time `json:"at"`
}

// SetDefaultBranchChange records a repository's latest change of default branch.
func (s *Store) SetDefaultBranchChange(ctx context.Context, repo int64, change DefaultBranchChange) error {
	return s.exec(ctx, `UPDATE repos SET default_branch_change = $2 WHERE id = $1`, repo, asJSON(&change))
}

// LoadDefaultBranchChange returns a repository's latest change of default branch, or zero.
func (s *Store) LoadDefaultBranchChange(ctx context.Context, repo int64) (DefaultBranchChange, error) {
	return queryOne(
		ctx,
		s,
		scanJSON[DefaultBranchChange],
		`SELECT default_branch_change FROM repos WHERE id = $1`,
		repo,
	)
}
