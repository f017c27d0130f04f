package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"agentgate/internal/approval"
	"agentgate/internal/review"
)

// ClaimPullsToReconcile returns the open pull requests of an installation that were reconciled least recently, and
// marks them as reconciled. It returns up to approvedLimit that have an approval, then up to pendingLimit that await
// their first.
func (s *Store) ClaimPullsToReconcile(
	ctx context.Context,
	installation int64,
	approvedLimit, pendingLimit int,
) ([]Pull, error) {
	const (
		candidates = selectPulls + `JOIN repos r ON r.id = p.repo_id
			WHERE r.installation_id = $1 AND r.removed_at = 0 AND p.state = 'open' AND `
		hasApproval = `EXISTS (SELECT 1 FROM decisions d
			WHERE d.repo_id = p.repo_id AND d.number = p.number AND d.kind = '` + approval.Approve + `')`
		isPending   = `p.verdict = '` + string(review.NeedsApproval) + `' AND NOT ` + hasApproval
		oldestFirst = ` ORDER BY p.reconciled_at, p.repo_id, p.number LIMIT $2`
		update      = `UPDATE pulls SET reconciled_at = $3 WHERE repo_id = $1 AND number = $2`
	)
	approved, err := queryAll(ctx, s, (*Pull).columns, candidates+hasApproval+oldestFirst, installation, approvedLimit)
	if err != nil {
		return nil, err
	}
	pending, err := queryAll(ctx, s, (*Pull).columns, candidates+isPending+oldestFirst, installation, pendingLimit)
	if err != nil {
		return nil, err
	}
	pulls := slices.Concat(approved, pending)
	slices.SortFunc(pulls, func(a, b Pull) int { // the lock order
		return cmp.Or(cmp.Compare(a.Repo, b.Repo), cmp.Compare(a.Number, b.Number))
	})
	for _, pull := range pulls {
		if err := s.exec(ctx, update, pull.Repo, pull.Number, time.Now()); err != nil {
			return nil, err
		}
	}
	return pulls, nil
}

// HasCommand reports whether a command was received.
func (s *Store) HasCommand(ctx context.Context, c Command) (bool, error) {
	const query = `SELECT EXISTS (SELECT 1 FROM commands WHERE repo_id = $1 AND id = $2)`
	return queryOne(ctx, s, scanValue[bool], query, c.Repo, c.ID)
}

// IsRepoSuspended reports whether a repository's installation is suspended and not removed.
func (s *Store) IsRepoSuspended(ctx context.Context, repo int64) (bool, error) {
	const query = `SELECT EXISTS (SELECT 1 FROM repos r JOIN installations i ON i.id = r.installation_id
		WHERE r.id = $1 AND i.suspended AND i.removed_at = 0)`
	return queryOne(ctx, s, scanValue[bool], query, repo)
}
