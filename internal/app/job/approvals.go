package job

import (
	"context"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/approval"
	"agentgate/internal/pullrequest"
	"agentgate/internal/review"
)

// ApprovalQuery selects a pull request's approvals, and the version to compare them with.
type ApprovalQuery struct {
	Number int
	// Version is the change that the approvals are to be applied to.
	Version pullrequest.Version
	// AsOf excludes the decisions that were made later, unless it is zero.
	AsOf time.Time
}

// LoadApprovals returns a pull request's approvals that have not been withdrawn, each compared with query.Version.
func (j *Job) LoadApprovals(
	ctx context.Context,
	reader *pullrequest.Reader,
	p review.EffectivePolicy,
	query ApprovalQuery,
) ([]approval.Approval, error) {
	decisions, err := j.Store.ListDecisions(ctx, j.Repo.ID, query.Number)
	if err != nil {
		return nil, err
	}
	if !query.AsOf.IsZero() {
		decisions = approval.FilterDecisionsUntil(decisions, query.AsOf)
	}
	var approvals []approval.Approval
	byReview := map[string]approval.Approval{} // several people may approve one review
	for _, decision := range approval.ListActiveApprovals(decisions) {
		if decision.Via == approval.ViaReview && !p.CountReviews {
			continue
		}
		a, compared := byReview[decision.ReviewID]
		if !compared {
			shown, grantIDs, err := j.Store.LoadGrantIDs(ctx, decision.ReviewID, decision.Covers)
			if err != nil {
				return nil, err
			}
			a.Shown = grantIDs
			if err := reader.CompareWithApproved(ctx, p, &a, GetReviewVersion(shown), query.Version); err != nil {
				return nil, err
			}
			byReview[decision.ReviewID] = a
		}
		a.Decision = decision
		approvals = append(approvals, a)
	}
	return approvals, nil
}

// GetReviewVersion returns the version of a pull request that a stored review is of.
func GetReviewVersion(r store.Review) pullrequest.Version {
	return pullrequest.Version{
		Commits: pullrequest.Commits{Base: r.BaseSHA, Head: r.HeadSHA, Tip: r.TipSHA},
		BaseRef: r.BaseRef,
	}
}
