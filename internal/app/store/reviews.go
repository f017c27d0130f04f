package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"strings"
	"time"

	"agentgate/internal/display"

	"agentgate/internal/approval"
	"agentgate/internal/model"
	"agentgate/internal/review"
)

// The kinds of review.
const (
	ReviewKindPull   = "pull"
	ReviewKindGroup  = "group"  // a merge queue's commit; its number is that of its last pull request
	ReviewKindCommit = "commit" // what a push or a merge put on a branch, reviewed afterwards
)

// Review is a stored review.
type Review struct {
	ID      string
	Repo    int64
	Kind    string
	Number  int
	HeadSHA string
	BaseSHA string // the merge base; for a merge group, the previous entry of the queue
	BaseRef string
	TipSHA  string // where BaseRef stood; empty in a review that schema 1 recorded
	Verdict review.Verdict
	Grants  approval.Grants // filled in when the review is loaded
	// Commits are those of a merge group.
	Commits     []string
	CreatedAt   time.Time
	PublishedAt time.Time
	// AfterComment is the id of the newest comment that there was when the review was published.
	AfterComment int64
	Detail       *review.Review // nil in lists
	// TipFingerprint identifies the configuration at TipSHA. It is not stored, but a review that differs in it is a new
	// one, so that TipSHA always has the configuration that an approver saw.
	TipFingerprint string

	seq        int64
	digest     string
	partIDs    []reviewPartIDs // of the parts after the first
	stagedPart *review.Review  // the first part, between StageReview and SaveReview
}

const reviewColumns = `id, repo_id, kind, number, seq, head_sha, base_sha, base_ref, tip_sha, verdict, digest, grants,
	commits, created_at, published_at, after_comment, parts`

const (
	selectReviews   = `SELECT ` + reviewColumns + ` FROM reviews `
	selectReviewsOf = selectReviews + `WHERE repo_id = $1 AND number = $2 AND kind = $3 `
)

func (r *Review) columns() columns {
	return columns{
		&r.ID, &r.Repo, &r.Kind, &r.Number, &r.seq, &r.HeadSHA, &r.BaseSHA, &r.BaseRef, &r.TipSHA, &r.Verdict,
		&r.digest, asJSON(&r.Grants), asJSON(&r.Commits),
		millisColumn{&r.CreatedAt}, millisColumn{&r.PublishedAt}, &r.AfterComment, asJSON(&r.partIDs),
	}
}

// queryReviews returns reviews with their grants, and without their detail.
func (s *Store) queryReviews(ctx context.Context, query string, args ...any) ([]Review, error) {
	reviews, err := queryAll(ctx, s, (*Review).columns, query, args...)
	if err != nil {
		return nil, err
	}
	return reviews, s.populateGrants(ctx, reviews)
}

// queryReview returns the first result of queryReviews, or ErrNotFound.
func (s *Store) queryReview(ctx context.Context, query string, args ...any) (Review, error) {
	reviews, err := s.queryReviews(ctx, query, args...)
	if err != nil || len(reviews) == 0 {
		return Review{}, cmp.Or(err, ErrNotFound)
	}
	return reviews[0], nil
}

// loadFirstPart returns a review with the detail and the grants of only its first part.
func (s *Store) loadFirstPart(ctx context.Context, id string) (Review, error) {
	fields := func(r *Review) columns { return append(r.columns(), asJSON(&r.Detail)) }
	return queryOne(ctx, s, fields, `SELECT `+reviewColumns+`, detail FROM reviews WHERE id = $1`, id)
}

// LoadReview returns a review with its detail.
func (s *Store) LoadReview(ctx context.Context, id string) (Review, error) {
	stored, err := s.loadFirstPart(ctx, id)
	if err != nil {
		return Review{}, err
	}
	for _, ids := range stored.partIDs {
		part, err := loadReviewPart[review.Review](ctx, s, stored.Repo, ids.Detail)
		if err != nil {
			return Review{}, err
		}
		appendPart(stored.Detail, &part)
		maps.Copy(stored.Grants, part.Grants())
	}
	return stored, nil
}

// LoadReviewWithoutDetail returns a review as lists give it.
func (s *Store) LoadReviewWithoutDetail(ctx context.Context, id string) (Review, error) {
	return s.queryReview(ctx, selectReviews+`WHERE id = $1`, id)
}

// ListReviews returns the reviews of a pull request, or of its merge groups, oldest first.
func (s *Store) ListReviews(ctx context.Context, repo int64, kind string, number int) ([]Review, error) {
	return s.queryReviews(ctx, selectReviewsOf+`ORDER BY seq`, repo, number, kind)
}

// LoadLastCompleteReview returns a pull request's newest review that reached a verdict, without Detail and Grants.
// It is zero if there is none.
func (s *Store) LoadLastCompleteReview(ctx context.Context, repo int64, number int) (Review, error) {
	const query = selectReviewsOf + `AND verdict <> $4 ORDER BY seq DESC LIMIT 1`
	last, err := queryOne(ctx, s, (*Review).columns, query, repo, number, ReviewKindPull, string(review.Incomplete))
	last.Grants = nil
	return last, IgnoreNotFound(err)
}

// LoadGroupReview returns the newest review of a merge group's commit.
func (s *Store) LoadGroupReview(ctx context.Context, repo int64, sha string) (Review, error) {
	const query = selectReviews + `WHERE repo_id = $1 AND head_sha = $2 AND kind = 'group' ORDER BY seq DESC LIMIT 1`
	return s.queryReview(ctx, query, repo, sha)
}

// ListGroupReviewsSince returns the reviews of a repository's merge groups since a time, oldest first.
func (s *Store) ListGroupReviewsSince(ctx context.Context, repo int64, since time.Time) ([]Review, error) {
	const query = selectReviews + `WHERE repo_id = $1 AND kind = 'group' AND created_at >= $2 ORDER BY created_at, seq`
	return s.queryReviews(ctx, query, repo, since)
}

// SaveReview stores a review and fills in its id. If it only repeats the last review of its pull request, r becomes
// that one and is not new.
func (s *Store) SaveReview(ctx context.Context, r *Review) (isNew bool, err error) {
	if r.stagedPart == nil {
		if err := s.StageReview(ctx, r); err != nil {
			return false, err
		}
	}
	firstPart := r.stagedPart
	r.stagedPart = nil
	detail, err := display.MarshalJSON(firstPart)
	if err != nil {
		return false, err
	}
	r.Verdict = r.Detail.Verdict
	digested := []string{r.HeadSHA, r.BaseSHA, r.BaseRef, r.TipFingerprint, string(detail)}
	for _, ids := range r.partIDs {
		digested = append(digested, ids.Detail)
	}
	r.digest = model.Digest(digested...)

	last, err := queryOne(
		ctx,
		s,
		(*Review).columns,
		selectReviewsOf+`ORDER BY seq DESC LIMIT 1`,
		r.Repo,
		r.Number,
		r.Kind,
	)
	if IgnoreNotFound(err) != nil {
		return false, err
	}
	if last.digest == r.digest {
		// A revoke ends the use of every earlier review's Approve button, so it calls for a new review.
		revoked, err := s.hasRevokeAfter(ctx, r.Repo, r.Number, last.CreatedAt)
		if err != nil {
			return false, err
		}
		if !revoked {
			last.Detail, last.Grants = r.Detail, nil
			*r = last
			return false, nil
		}
	}

	r.ID = strings.ToLower(rand.Text())
	r.seq = last.seq + 1
	r.CreatedAt = time.Now()
	const query = `INSERT INTO reviews (id, repo_id, kind, number, seq, head_sha, base_sha, base_ref, tip_sha, verdict,
			digest, grants, commits, authors, detail, created_at, parts)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)`
	return true, s.exec(ctx, query,
		r.ID, r.Repo, r.Kind, r.Number, r.seq, r.HeadSHA, r.BaseSHA, r.BaseRef, r.TipSHA, string(r.Verdict),
		r.digest, asJSON(new(firstPart.Grants())), asJSON(&r.Commits), "[]", compressJSON(detail),
		r.CreatedAt, asJSON(&r.partIDs))
}

func (s *Store) hasRevokeAfter(ctx context.Context, repo int64, number int, after time.Time) (bool, error) {
	const query = `SELECT EXISTS (SELECT 1 FROM decisions WHERE repo_id = $1 AND number = $2 AND kind = $3 AND at > $4)`
	return queryOne(ctx, s, scanValue[bool], query, repo, number, approval.Revoke, after)
}

// SetPublished records when people could first see a review.
func (s *Store) SetPublished(ctx context.Context, r *Review, afterComment int64) error {
	if !r.PublishedAt.IsZero() {
		return nil
	}
	const query = `UPDATE reviews SET published_at = $2, after_comment = $3 WHERE id = $1 AND published_at = 0`
	return s.exec(ctx, query, r.ID, time.Now(), afterComment)
}
