package store

import (
	"cmp"
	"context"
)

// ResolveReviewID returns id, unless that is the last review of a merged pull request. That review lacks the approvals
// that came just before the merge, so the id of the merge's review is returned. A review of an earlier commit than the
// merged one is replaced only if includeOutdated is set.
func (v *View) ResolveReviewID(ctx context.Context, id string, includeOutdated bool) (string, error) {
	const query = `SELECT m.id FROM reviews r
		JOIN pulls p ON p.repo_id = r.repo_id AND p.number = r.number AND p.review_id = r.id
		JOIN reviews m ON m.repo_id = r.repo_id AND m.number = r.number AND m.kind = $3
		WHERE r.id = $1 AND p.state || '' = 'merged' AND (p.head_sha = r.head_sha OR $2) ORDER BY m.seq DESC LIMIT 1`
	mergeID, err := queryOne(ctx, v.store, scanValue[string], query, id, includeOutdated, ReviewKindCommit)
	return cmp.Or(mergeID, id), IgnoreNotFound(err)
}
