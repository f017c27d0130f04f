package store

import (
	"context"
	"time"
)

// Requirement says whether a repository's default branch requires the check.
type Requirement string

// The requirements.
const (
	Unknown     Requirement = "" // the branch's rules were not looked up, or could not be read
	Required    Requirement = "required"
	Unpinned    Requirement = "unpinned" // required, but anyone with write access can supply it
	NotRequired Requirement = "not-required"
)

// Repo is a repository that the App is installed on.
type Repo struct {
	ID            int64
	Installation  int64
	Owner         string
	Name          string
	DefaultBranch string
	AddedAt       time.Time
	// Activity changes when GitHub's listing shows that something happened in the repository.
	Activity string

	IndexedSHA         string
	IndexedFingerprint string // the fingerprint of the configuration and policy that were indexed
	IndexedBy          string // identifies the release that last tried to index the repository
	IndexedAt          time.Time
	IndexProblem       string // why the newest commit could not be indexed; the index then shows an older one
	AgentCount         int
	SubjectCount       int    // of every kind
	CallIndexDigest    string // set only in a View; empty until this release has indexed the repository
	Ledger             LedgerPosition

	ReconciledAt time.Time
	Requirement  Requirement
}

// LedgerPosition says how far the ledger has followed a default branch.
type LedgerPosition struct {
	Branch       string
	SHA          string    // empty while the repository has no commit
	Fingerprint  string    // of the configuration at that commit
	PolicyDigest string    // of the organisation's policy
	PushID       int64     // the last of the branch's pushes that was used
	At           time.Time // of the last update; zero until the backfill has finished
}

// FullName returns owner/name.
func (r Repo) FullName() string { return r.Owner + "/" + r.Name }

// NeedsCheck reports whether the default branch configures Claude Code, or failed to be indexed.
func (r Repo) NeedsCheck() bool { return r.SubjectCount > 0 || r.IndexProblem != "" }

const (
	selectRepos = `SELECT r.id, r.installation_id, r.owner, r.name, r.default_branch, r.added_at, r.activity,
		r.indexed_sha, r.indexed_print, r.indexed_by, r.indexed_at, r.index_problem, r.agents, r.subjects,
		r.ledger_sha, r.ledger_print, r.ledger_policy, r.ledger_push, r.ledger_at, r.ledger_branch,
		r.surveyed_at, r.requirement FROM repos r `
	liveInstallation = `r.installation_id IN (SELECT id FROM installations WHERE removed_at = 0 AND NOT suspended)`
)

func (r *Repo) columns() columns {
	return columns{
		&r.ID,
		&r.Installation,
		&r.Owner,
		&r.Name,
		&r.DefaultBranch,
		millisColumn{&r.AddedAt},
		&r.Activity,
		&r.IndexedSHA,
		&r.IndexedFingerprint,
		&r.IndexedBy,
		millisColumn{&r.IndexedAt},
		&r.IndexProblem,
		&r.AgentCount,
		&r.SubjectCount,
		&r.Ledger.SHA,
		&r.Ledger.Fingerprint,
		&r.Ledger.PolicyDigest,
		&r.Ledger.PushID,
		millisColumn{&r.Ledger.At},
		&r.Ledger.Branch,
		millisColumn{&r.ReconciledAt},
		&r.Requirement,
	}
}

// LoadRepo returns a repository whose installation is neither removed nor suspended.
func (s *Store) LoadRepo(ctx context.Context, id int64) (Repo, error) {
	return queryOne(ctx, s, (*Repo).columns, selectRepos+`WHERE r.id = $1 AND `+liveInstallation, id)
}

// LoadRepoByName returns the repository of an installation that has a name.
func (s *Store) LoadRepoByName(ctx context.Context, installation int64, name string) (Repo, error) {
	const query = selectRepos + `WHERE r.installation_id = $1 AND r.name = $2 AND r.removed_at = 0`
	return queryOne(ctx, s, (*Repo).columns, query, installation, name)
}

// ListRepos returns an installation's repositories, those reconciled longest ago first.
func (s *Store) ListRepos(ctx context.Context, installation int64) ([]Repo, error) {
	const query = selectRepos + `WHERE r.installation_id = $1 AND r.removed_at = 0 ORDER BY r.surveyed_at, r.id`
	return queryAll(ctx, s, (*Repo).columns, query, installation)
}

// LoadLatestRepoAddedAt returns when a repository was last added to any installation.
func (s *Store) LoadLatestRepoAddedAt(ctx context.Context) (time.Time, error) {
	into := func(t *time.Time) columns { return columns{millisColumn{t}} }
	return queryOne(ctx, s, into, `SELECT COALESCE(MAX(added_at), 0) FROM repos`)
}

// EnsureInstallation records an installation that an event names. It leaves a known one as it is.
func (s *Store) EnsureInstallation(ctx context.Context, id int64, account string) error {
	return s.exec(ctx, `INSERT INTO installations (id, account) VALUES ($1, $2) ON CONFLICT DO NOTHING`, id, account)
}

// SaveInstallation records an installation as GitHub has it now.
func (s *Store) SaveInstallation(ctx context.Context, id int64, account string, suspended bool) error {
	const query = `INSERT INTO installations (id, account, suspended) VALUES ($1, $2, $3)
		ON CONFLICT (id) DO UPDATE SET account = $2, suspended = $3, removed_at = 0`
	return s.exec(ctx, query, id, account, suspended)
}

// RemoveInstallation hides an installation's data, which Prune later deletes.
func (s *Store) RemoveInstallation(ctx context.Context, id int64, at time.Time) error {
	return s.exec(ctx, `UPDATE installations SET removed_at = $2 WHERE id = $1 AND removed_at = 0`, id, at)
}

// ListInstallations returns the ids of the installations that are not removed.
func (s *Store) ListInstallations(ctx context.Context) ([]int64, error) {
	return queryAll(ctx, s, scanValue[int64], `SELECT id FROM installations WHERE removed_at = 0`)
}

// SaveRepo records a repository's name and installation. A late event from a removed installation changes nothing.
func (s *Store) SaveRepo(ctx context.Context, r Repo) error {
	const query = `INSERT INTO repos (id, installation_id, owner, name, default_branch, added_at)
		VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (id) DO UPDATE SET installation_id = $2, owner = $3, name = $4,
			default_branch = CASE WHEN $5 = '' THEN repos.default_branch ELSE $5 END,
			removed_at = CASE WHEN repos.installation_id = $2 THEN repos.removed_at ELSE 0 END
		WHERE (repos.installation_id <> $2 OR repos.owner <> $3 OR repos.name <> $4 OR repos.default_branch <> $5)
			AND $2 IN (SELECT id FROM installations WHERE removed_at = 0)`
	return s.exec(ctx, query, r.ID, r.Installation, r.Owner, r.Name, r.DefaultBranch, time.Now())
}

// SetListed records that GitHub lists the repository in its installation.
func (s *Store) SetListed(ctx context.Context, repo int64, activity string) error {
	return s.exec(ctx, `UPDATE repos SET activity = $2, removed_at = 0 WHERE id = $1`, repo, activity)
}

// RemoveRepo hides a repository that left the installation.
func (s *Store) RemoveRepo(ctx context.Context, installation, repo int64, at time.Time) error {
	const query = `UPDATE repos SET removed_at = $3 WHERE id = $2 AND installation_id = $1 AND removed_at = 0`
	return s.exec(ctx, query, installation, repo, at)
}

// SetReconciled records that the repository's open pull requests and rules were reconciled.
func (s *Store) SetReconciled(ctx context.Context, repo int64, requirement Requirement) error {
	const query = `UPDATE repos SET surveyed_at = $2, requirement = $3 WHERE id = $1`
	return s.exec(ctx, query, repo, time.Now(), string(requirement))
}

// SetIndexed records the result of indexing the default branch.
func (s *Store) SetIndexed(ctx context.Context, r Repo) error {
	const query = `UPDATE repos SET indexed_sha = $2, indexed_print = $3, index_problem = $4, indexed_at = $5,
		indexed_by = $6 WHERE id = $1`
	return s.exec(ctx, query, r.ID, r.IndexedSHA, r.IndexedFingerprint, r.IndexProblem, time.Now(), r.IndexedBy)
}

// SetLedgerPosition records how far the ledger has followed the default branch.
func (s *Store) SetLedgerPosition(ctx context.Context, repo int64, to LedgerPosition) error {
	const query = `UPDATE repos SET ledger_sha = $2, ledger_print = $3, ledger_policy = $4, ledger_push = $5,
		ledger_at = $6, ledger_branch = $7 WHERE id = $1`
	return s.exec(ctx, query, repo, to.SHA, to.Fingerprint, to.PolicyDigest, to.PushID, to.At, to.Branch)
}
