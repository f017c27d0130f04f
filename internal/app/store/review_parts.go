package store

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"agentgate/internal/approval"
	"agentgate/internal/model"
	"agentgate/internal/review"
)

// A part of a review ends once it has maxPartGrants grants, or maxPartItems items in any list.
const (
	maxPartGrants = 2000
	maxPartItems  = 1000
)

// reviewPartIDs names the two rows of `review_parts` that hold one part. Its JSON is stored.
type reviewPartIDs struct {
	Detail string `json:"detail"` // a review.Review
	Grants string `json:"grants"` // its approval.Grants
}

// splitReview returns reviews that each hold a range of every list of whole, with the approvals of their own grants.
// It returns whole itself if that fits in one part.
func splitReview(whole *review.Review) []*review.Review {
	var parts []*review.Review
	rest := *whole
	for len(parts) == 0 || len(rest.Changes)+len(rest.Findings)+len(rest.Suppressed)+len(rest.Unreviewed) > 0 {
		part := rest
		changeCount, grantCount := 0, 0
		for ; changeCount < min(len(rest.Changes), maxPartItems) && grantCount < maxPartGrants; changeCount++ {
			grantCount += len(rest.Changes[changeCount].Grants)
		}
		part.Changes, rest.Changes = splitList(rest.Changes, changeCount)
		part.Findings, rest.Findings = splitList(rest.Findings, maxPartItems)
		part.Suppressed, rest.Suppressed = splitList(rest.Suppressed, maxPartItems)
		part.Unreviewed, rest.Unreviewed = splitList(rest.Unreviewed, maxPartItems)
		rest.Existing = nil
		parts = append(parts, &part)
	}
	if len(parts) == 1 {
		return []*review.Review{whole}
	}
	distributeStatus(whole.Status, parts)
	return parts
}

func splitList[T any](list []T, length int) (head, tail []T) {
	length = min(length, len(list))
	return list[:length:length], list[length:]
}

// distributeStatus gives each part every record of status, with the ids of the part's own grants.
func distributeStatus(status approval.Status, parts []*review.Review) {
	for _, part := range parts {
		part.Approvals, part.Invalidated = slices.Clone(status.Approvals), slices.Clone(status.Invalidated)
		for _, ids := range listGrantIDLists(&part.Status) {
			*ids = nil
		}
	}
	// Each list of ids is in the order of the changes, so a part's ids are a prefix of the remaining ones.
	for listIndex, ids := range listGrantIDLists(&status) {
		rest := *ids
		for _, part := range parts[:len(parts)-1] {
			count := 0
			for i := range part.Changes {
				for j := range part.Changes[i].Grants {
					if count < len(rest) && rest[count] == part.Changes[i].Grants[j].ID {
						count++
					}
				}
			}
			*listGrantIDLists(&part.Status)[listIndex], rest = splitList(rest, count)
		}
		*listGrantIDLists(&parts[len(parts)-1].Status)[listIndex] = rest
	}
}

// listGrantIDLists returns a pointer to each list of grant ids in status.
func listGrantIDLists(status *approval.Status) []*[]string {
	lists := []*[]string{&status.Pending}
	for i := range status.Approvals {
		lists = append(lists, &status.Approvals[i].GrantIDs)
	}
	for i := range status.Invalidated {
		lists = append(lists, &status.Invalidated[i].GrantIDs)
	}
	return lists
}

// appendPart adds the next result of splitReview to whole.
func appendPart(whole, part *review.Review) {
	whole.Changes = append(whole.Changes, part.Changes...)
	whole.Findings = append(whole.Findings, part.Findings...)
	whole.Suppressed = append(whole.Suppressed, part.Suppressed...)
	whole.Unreviewed = append(whole.Unreviewed, part.Unreviewed...)
	partLists := listGrantIDLists(&part.Status)
	for i, ids := range listGrantIDLists(&whole.Status) {
		*ids = append(*ids, *partLists[i]...)
	}
}

// saveReviewPart stores value under its digest, so reviews of one repository share their equal parts.
func saveReviewPart[T any](ctx context.Context, s *Store, repo int64, value *T) (id string, err error) {
	encoded, err := encodeJSON(value)
	if err != nil {
		return "", err
	}
	id = model.Digest(encoded)
	const query = `INSERT INTO review_parts (id, repo_id, detail) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`
	return id, s.exec(ctx, query, id, repo, encoded)
}

func loadReviewPart[T any](ctx context.Context, s *Store, repo int64, id string) (T, error) {
	return queryOne(ctx, s, scanJSON[T], `SELECT detail FROM review_parts WHERE repo_id = $1 AND id = $2`, repo, id)
}

// StageReview stores all but the first part of r.Detail, each in a statement of its own. Call it
// before a transaction that calls SaveReview, so that the transaction is short however large the review is. No reader
// sees the parts until then, and r.Detail must not change in between.
func (s *Store) StageReview(ctx context.Context, r *Review) error {
	parts := splitReview(r.Detail)
	r.partIDs = make([]reviewPartIDs, len(parts)-1)
	for i, part := range parts[1:] {
		var err error
		if r.partIDs[i].Detail, err = saveReviewPart(ctx, s, r.Repo, part); err != nil {
			return err
		}
		if r.partIDs[i].Grants, err = saveReviewPart(ctx, s, r.Repo, new(part.Grants())); err != nil {
			return err
		}
	}
	r.stagedPart = parts[0]
	return nil
}

// PartCount returns the number of parts in which the review is stored.
func (r *Review) PartCount() int { return 1 + len(r.partIDs) }

// populateGrants adds the grants of the further parts to each review. Consecutive reviews that have the same grants
// share one map.
func (s *Store) populateGrants(ctx context.Context, reviews []Review) error {
	var previousKey string
	var previousFirstPart, previousGrants approval.Grants
	for i := range reviews {
		r := &reviews[i]
		if len(r.partIDs) == 0 {
			continue
		}
		var key strings.Builder
		for _, ids := range r.partIDs {
			key.WriteString(ids.Grants)
		}
		if key.String() != previousKey || !maps.Equal(r.Grants, previousFirstPart) {
			previousKey, previousFirstPart, previousGrants = key.String(), r.Grants, maps.Clone(r.Grants)
			for _, ids := range r.partIDs {
				grants, err := loadReviewPart[approval.Grants](ctx, s, r.Repo, ids.Grants)
				if err != nil {
					return err
				}
				maps.Copy(previousGrants, grants)
			}
		}
		r.Grants = previousGrants
	}
	return nil
}

// LoadGrantIDs returns a review without Detail and Grants, and the ids of its grants.
// covered is a subset of the ids. It is returned if it has them all, so that a huge review needs no second copy.
func (s *Store) LoadGrantIDs(ctx context.Context, id string, covered approval.IDs) (Review, approval.IDs, error) {
	stored, err := queryOne(ctx, s, (*Review).columns, selectReviews+`WHERE id = $1`, id)
	if err != nil {
		return Review{}, nil, err
	}
	uncovered := approval.IDs{}
	addUncovered := func(grantIDs iter.Seq[string]) {
		for grantID := range grantIDs {
			if !covered[grantID] {
				uncovered[grantID] = true
			}
		}
	}
	addUncovered(maps.Keys(stored.Grants))
	stored.Grants = nil
	for _, ids := range stored.partIDs {
		grants, err := loadReviewPart[map[string]struct{}](ctx, s, stored.Repo, ids.Grants)
		if err != nil {
			return Review{}, nil, err
		}
		addUncovered(maps.Keys(grants))
	}
	if len(uncovered) == 0 {
		return stored, covered, nil
	}
	maps.Copy(uncovered, covered)
	return stored, uncovered, nil
}
