package store

import (
	"context"
	"time"

	"agentgate/internal/review"
)

// The states of a pull request.
const (
	Opened = "open"
	Closed = "closed"
	Merged = "merged"
)

// Pull is a pull request as it was last seen.
type Pull struct {
	Repo    int64
	Number  int
	State   string
	Title   string
	Author  string
	HeadSHA string
	HeadRef string // empty for a fork's
	BaseRef string
	// BaseFingerprint identifies the base branch's configuration at the last review.
	BaseFingerprint string
	// Dormant is set if it was open before the App was installed, and has had no event since.
	Dormant bool
	// AffectsConfig is set if it changes Claude Code's configuration or our policy.
	AffectsConfig bool
	ReviewID      string
	Verdict       review.Verdict
	// NeedsApproval is set if a grant lacks an approval, whatever the verdict.
	NeedsApproval bool
	Headline      string
	Posted        PostedState
	UpdatedAt     time.Time
}

// PostedState is what has been put on a pull request, so that nothing is put there twice.
type PostedState struct {
	MayHaveComment bool   `json:"tried,omitempty"`
	CommentID      int64  `json:"commentId,omitempty"`
	ContentDigest  string `json:"content,omitempty"` // of what the comment says
	BodyDigest     string `json:"body,omitempty"`    // of the comment as GitHub stored it

	Suggested []string `json:"suggested,omitempty"` // ids of fixes
	Requested []string `json:"requested,omitempty"` // reviewers
	Announced string   `json:"announced,omitempty"` // a digest of the pending grants
	// FirstCheckAt is when a dormant pull request is due to get its first check.
	FirstCheckAt time.Time `json:"firstCheckAt,omitzero"`
}

const selectPulls = `SELECT p.repo_id, p.number, p.state, p.title, p.author, p.head_sha, p.head_ref, p.base_ref,
	p.base_print, p.quiet, p.touches, p.review_id, p.verdict, p.headline, p.posted, p.updated_at,
	p.needs_approval FROM pulls p `

// isOpen is an expression, not a plain column, to keep SQLite from choosing the index on state, which selects far more
// rows than the one on repo_id.
const isOpen = `state || '' = 'open'`

func (p *Pull) columns() columns {
	return columns{
		&p.Repo,
		&p.Number,
		&p.State,
		&p.Title,
		&p.Author,
		&p.HeadSHA,
		&p.HeadRef,
		&p.BaseRef,
		&p.BaseFingerprint,
		&p.Dormant,
		&p.AffectsConfig,
		&p.ReviewID,
		&p.Verdict,
		&p.Headline,
		asJSON(&p.Posted),
		millisColumn{&p.UpdatedAt},
		&p.NeedsApproval,
	}
}

// LoadPullRequest returns one pull request.
func (s *Store) LoadPullRequest(ctx context.Context, repo int64, number int) (Pull, error) {
	return queryOne(ctx, s, (*Pull).columns, selectPulls+`WHERE repo_id = $1 AND number = $2`, repo, number)
}

// ListOpenPulls returns a repository's open pull requests.
func (s *Store) ListOpenPulls(ctx context.Context, repo int64) ([]Pull, error) {
	return queryAll(ctx, s, (*Pull).columns, selectPulls+`WHERE repo_id = $1 AND `+isOpen+` ORDER BY number`, repo)
}

// ListOpenPullsAt returns the open pull requests whose head is that commit.
func (s *Store) ListOpenPullsAt(ctx context.Context, repo int64, sha string) ([]Pull, error) {
	// With "+ 0", SQLite uses the index on head_sha and not the primary key.
	const query = selectPulls + `WHERE repo_id = $1 AND head_sha = $2 AND ` + isOpen + ` ORDER BY number + 0`
	return queryAll(ctx, s, (*Pull).columns, query, repo, sha)
}

// ListInstallationPulls returns an installation's open pull requests.
func (s *Store) ListInstallationPulls(ctx context.Context, installation int64) ([]Pull, error) {
	const query = selectPulls + `JOIN repos r ON r.id = p.repo_id
		WHERE r.installation_id = $1 AND p.state = 'open'`
	return queryAll(ctx, s, (*Pull).columns, query, installation)
}

// HasPullsInto reports whether an open pull request targets the branch.
func (s *Store) HasPullsInto(ctx context.Context, repo int64, branch string) (bool, error) {
	const query = `SELECT EXISTS (SELECT 1 FROM pulls WHERE repo_id = $1 AND base_ref = $2 AND ` + isOpen + `)`
	return queryOne(ctx, s, scanValue[bool], query, repo, branch)
}

// EnsurePull records that a pull request exists. For an existing row, it can only clear Dormant.
func (s *Store) EnsurePull(ctx context.Context, p Pull) error {
	const query = `INSERT INTO pulls (repo_id, number, author, head_sha, base_ref, quiet) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (repo_id, number) DO UPDATE SET quiet = FALSE WHERE pulls.quiet AND NOT $6`
	return s.exec(ctx, query, p.Repo, p.Number, p.Author, p.HeadSHA, p.BaseRef, p.Dormant)
}

// SavePull records everything but Dormant. Only the pull request's own job may call it.
func (s *Store) SavePull(ctx context.Context, p *Pull) error {
	const query = `INSERT INTO pulls (repo_id, number, state, title, author, head_sha, head_ref, base_ref, base_print,
			touches, review_id, verdict, headline, posted, updated_at, needs_approval)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)
		ON CONFLICT (repo_id, number) DO UPDATE SET state = $3, title = $4, author = $5, head_sha = $6, head_ref = $7,
			base_ref = $8, base_print = $9, touches = $10, review_id = $11, verdict = $12, headline = $13, posted = $14,
			updated_at = $15, needs_approval = $16`
	return s.exec(ctx, query,
		p.Repo, p.Number, p.State, p.Title, p.Author, p.HeadSHA, p.HeadRef, p.BaseRef, p.BaseFingerprint,
		p.AffectsConfig, p.ReviewID, string(p.Verdict), p.Headline, asJSON(&p.Posted), p.UpdatedAt,
		p.NeedsApproval)
}

// IsRepoRemoved reports whether a repository has left its installation.
func (s *Store) IsRepoRemoved(ctx context.Context, repo int64) (bool, error) {
	return queryOne(ctx, s, scanValue[bool], `SELECT removed_at <> 0 FROM repos WHERE id = $1`, repo)
}
