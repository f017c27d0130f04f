package checks

import (
	"context"
	"slices"
	"time"

	"agentgate/internal/app/job"
	"agentgate/internal/app/store"
	"agentgate/internal/app/task"
	"agentgate/internal/approval"
	"agentgate/internal/github"
	"agentgate/internal/pullrequest"
	"agentgate/internal/pullrequest/publish"
	"agentgate/internal/report"
)

// handleApprove records the approval of someone with write access, for as many of the grants as they may accept.
func handleApprove(
	ctx context.Context,
	j *job.Job,
	t task.Command,
	pull store.Pull,
	permission github.Permission,
) (response, error) {
	code, reason := approval.SplitArgument(t.Argument)
	reviews, err := j.Store.ListReviews(ctx, j.Repo.ID, store.ReviewKindPull, t.Number)
	if err != nil {
		return response{}, err
	}
	shown := findApprovedReview(t, code, reviews)
	switch {
	case shown.ID == "" && code != "":
		return newRejection("That code is not from a review of this pull request. Copy it from the newest one."), nil
	case len(shown.Grants.ListIDsRequiringApproval()) == 0:
		return newRejection("There is nothing to approve: no new grants had been shown here at that time."), nil
	}

	decision := newDecision(t, approval.Approve, reason)
	decision.ReviewID = shown.ID
	if t.Via == approval.ViaButton {
		decision.Earliest = shown.CreatedAt
		earlier, err := j.Store.ListDecisions(ctx, j.Repo.ID, t.Number)
		if err != nil {
			return response{}, err
		}
		if decision.IsWithdrawnBy(earlier) {
			return newRejection(
				"Approvals were revoked after that check was made. Press Approve on the newest check.",
			), nil
		}
	}

	policy, err := j.LoadFreshPolicy(ctx)
	if err != nil {
		return response{}, err
	}
	if t.Via == approval.ViaReview && !policy.CountReviews {
		return response{}, nil
	}
	authored, err := findAuthoredGrants(ctx, j, policy, t.Login, pull, shown)
	if err != nil {
		return response{}, err
	}
	decision.Teams, err = pullrequest.ListApproverTeams(ctx, j.GitHub, policy.Policy, t.Login)
	if err != nil {
		return response{}, err
	}
	request := approval.Request{
		Login:      t.Login,
		Teams:      decision.Teams,
		IsAdmin:    permission.IsAdmin(),
		Via:        t.Via,
		PullAuthor: pull.Author,
		Grants:     shown.Grants,
		Authored:   authored,
	}
	covers, message := request.Evaluate(policy.Policy)
	if len(covers) == 0 {
		return newRejection("%s", message), nil
	}
	if t.Via == approval.ViaComment && code == "" {
		rejection, err := rejectIfAmbiguous(ctx, j, policy, shown, listRecentReviews(reviews, shown, t.At))
		if err != nil || rejection != (response{}) {
			return rejection, err
		}
	}
	decision.Covers = covers
	if err := recordDecision(ctx, j, t.Number, decision); err != nil {
		return response{}, err
	}
	return response{reaction: publish.ReactionAccepted, markdown: report.RenderInline(message)}, nil
}

// findAuthoredGrants returns the grants of a review that login wrote, committed or pushed.
func findAuthoredGrants(
	ctx context.Context,
	j *job.Job,
	policy pullrequest.Policy,
	login string,
	pull store.Pull,
	shown store.Review,
) (approval.IDs, error) {
	pushes, err := j.Store.ListPushesByLogin(ctx, j.Repo.ID, login)
	if err != nil {
		return nil, err
	}
	query := pullrequest.AuthorQuery{
		Login:      login,
		ApprovedAt: time.Now(), // a push's event can arrive after the comment's
		HeadRef:    pull.HeadRef,
		Version:    job.GetReviewVersion(shown),
		Grants:     shown.Grants,
	}
	for _, push := range slices.Backward(pushes) {
		known := github.Push{Before: push.Before, After: push.SHA, Actor: github.User{Login: login}, At: push.At}
		if push.Ref != store.FormatPullRef(pull.Number) {
			known.Ref = "refs/heads/" + push.Ref
		}
		query.KnownPushes = append(query.KnownPushes, known)
	}
	return j.NewReader().FindAuthoredGrants(ctx, j.Log, policy.EffectivePolicy, query)
}

// findApprovedReview returns the review that an approval refers to, or a zero review. A button and a code name theirs. Otherwise
// it is the last one that had been published when the approval was given.
func findApprovedReview(t task.Command, code approval.Code, reviews []store.Review) store.Review {
	for _, r := range slices.Backward(reviews) {
		published := !r.PublishedAt.IsZero() && !r.PublishedAt.After(t.At)
		var seen bool
		switch {
		case t.Via == approval.ViaButton:
			seen = r.ID == t.ReviewID
		case t.Via == approval.ViaReview:
			seen = published && r.HeadSHA == t.Commit
		case code != "":
			seen = code == computeCode(r) || code == approval.NewCode(r.HeadSHA, r.BaseRef, "", r.Grants)
		default:
			seen = published && r.AfterComment < t.Source
		}
		if seen {
			return r
		}
	}
	return store.Review{}
}
