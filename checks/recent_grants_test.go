package checks

import (
	"testing"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/approval"
	"agentgate/internal/review"
)

func TestListRecentReviews(t *testing.T) {
	now := time.Unix(10_000, 0)
	newReview := func(id string, age time.Duration) store.Review {
		return store.Review{
			ID:          id,
			Kind:        store.ReviewKindPull,
			HeadSHA:     id,
			Verdict:     review.NeedsApproval,
			Grants:      approval.Grants{"shell": {}},
			PublishedAt: now.Add(-age),
		}
	}
	old := newReview("a", time.Hour)
	shown := newReview("z", time.Second)
	unpublished := newReview("b", 0)
	unpublished.PublishedAt = time.Time{}
	incomplete := store.Review{ID: "b", Verdict: review.Incomplete, PublishedAt: now.Add(-10 * time.Minute)}
	empty := store.Review{ID: "b", Verdict: review.Pass, PublishedAt: now.Add(-time.Minute)}
	repeated := newReview("y", time.Minute)
	repeated.HeadSHA = shown.HeadSHA

	for name, test := range map[string]struct {
		reviews  []store.Review
		expected string
	}{
		"the first review":              {[]store.Review{shown}, ""},
		"replaced within the window":    {[]store.Review{old, newReview("z", readingWindow-time.Second)}, "a"},
		"replaced before the window":    {[]store.Review{old, newReview("z", readingWindow)}, ""},
		"two replacements":              {[]store.Review{old, newReview("b", time.Minute), shown}, "ba"},
		"one replacement in the window": {[]store.Review{old, newReview("b", 10*time.Minute), shown}, "b"},
		"an unpublished review":         {[]store.Review{old, unpublished, shown}, "a"},
		"an incomplete review":          {[]store.Review{old, incomplete, shown}, "a"},
		"a review without a comment":    {[]store.Review{empty, shown}, ""},
		"the same version again":        {[]store.Review{repeated, shown}, ""},
	} {
		actual := ""
		for _, r := range listRecentReviews(test.reviews, test.reviews[len(test.reviews)-1], now) {
			actual += r.ID
		}
		if actual != test.expected {
			t.Errorf("%s: got %q, expected %q", name, actual, test.expected)
		}
	}
}
