package checks

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentgate/internal/app/job"
	"agentgate/internal/app/store"
	"agentgate/internal/approval"
	"agentgate/internal/display"
	"agentgate/internal/pullrequest"
	"agentgate/internal/pullrequest/publish"
	"agentgate/internal/report"
	"agentgate/internal/review"
)

// An approval without a code does not say which review its author read. This file rejects it where that is ambiguous.

const (
	// readingWindow is how long before their command an approver may have loaded the review.
	readingWindow = 5 * time.Minute
	// maxComparedReviews bounds the calls for one command. With more versions than this, a code is required.
	maxComparedReviews = 10
	maxListedGrants    = 20
)

// listRecentReviews returns one review of each other version that was on display during readingWindow before a command.
// reviews is ordered oldest first, and includes shown.
func listRecentReviews(reviews []store.Review, shown store.Review, commandTime time.Time) []store.Review {
	isSameVersion := func(a, b store.Review) bool { return computeCode(a) == computeCode(b) }
	shownIndex := slices.IndexFunc(reviews, func(r store.Review) bool { return r.ID == shown.ID })
	var recent []store.Review
	replacedAt := shown.PublishedAt
	for _, r := range slices.Backward(reviews[:shownIndex]) {
		if commandTime.Sub(replacedAt) >= readingWindow {
			break
		}
		if r.PublishedAt.IsZero() || r.Verdict == review.Incomplete {
			continue
		}
		replacedAt = r.PublishedAt
		hasContent := len(r.Grants) > 0 || r.Verdict == review.Fail
		isListed := slices.ContainsFunc(recent, func(other store.Review) bool { return isSameVersion(r, other) })
		if hasContent && !isListed && !isSameVersion(r, shown) {
			recent = append(recent, r)
		}
	}
	return recent
}

// rejectIfAmbiguous returns a rejection if shown grants more than one of the recent reviews, or else a zero response.
func rejectIfAmbiguous(
	ctx context.Context,
	j *job.Job,
	p pullrequest.Policy,
	shown store.Review,
	recent []store.Review,
) (response, error) {
	if len(recent) == 0 {
		return response{}, nil
	}
	shown, err := j.Store.LoadReview(ctx, shown.ID)
	if err != nil {
		return response{}, err
	}
	reader := j.NewReader()
	isUnverifiable := len(recent) > maxComparedReviews
	var added []approval.ExcessGrant
	for _, earlier := range recent[:min(len(recent), maxComparedReviews)] {
		a := approval.Approval{Shown: earlier.Grants.IDs()}
		from, to := job.GetReviewVersion(earlier), job.GetReviewVersion(shown)
		if err := reader.CompareWithApproved(ctx, p.EffectivePolicy, &a, from, to); err != nil {
			return response{}, err
		}
		isUnverifiable = isUnverifiable || a.Unverifiable
		added = slices.Concat(added, listAddedGrants(shown, earlier), a.ListExcessGrants())
	}
	if len(added) == 0 && !isUnverifiable {
		return response{}, nil
	}
	return response{reaction: publish.ReactionRejected, markdown: formatAmbiguity(added, computeCode(shown))}, nil
}

// listAddedGrants returns the grants that require approval in shown, and that earlier lacks.
func listAddedGrants(shown, earlier store.Review) []approval.ExcessGrant {
	var added []approval.ExcessGrant
	for _, change := range shown.Detail.Changes {
		for _, grant := range change.Grants {
			if _, existed := earlier.Grants[grant.ID]; !existed && !shown.Grants[grant.ID].Exempt {
				message := approval.DescribeGrant(change.Subject, grant)
				added = append(added, approval.ExcessGrant{ID: grant.ID, Message: message})
			}
		}
	}
	return added
}

func formatAmbiguity(added []approval.ExcessGrant, code approval.Code) string {
	var text strings.Builder
	text.WriteString("Nothing was approved: the review changed in the last five minutes, " +
		"so you may have read an earlier version.\n\n")
	listed := approval.IDs{}
	for _, grant := range added {
		if !listed[grant.ID] && len(listed) < maxListedGrants {
			fmt.Fprintf(&text, "- New: %s\n", report.RenderInline(grant.Message))
		}
		listed[grant.ID] = true
	}
	if omitted := len(listed) - maxListedGrants; omitted > 0 {
		fmt.Fprintf(&text, "- and %s\n", display.FormatCount(omitted, "more grant"))
	}
	fmt.Fprintf(&text, "\nTo approve the current review, comment:\n\n```\n/agentgate approve %s\n```\n", code)
	return text.String()
}
