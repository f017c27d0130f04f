package checks

import (
	"context"
	"slices"
	"strings"

	"agentgate/internal/app/announce"
	"agentgate/internal/app/store"
	"agentgate/internal/model"
	"agentgate/internal/pullrequest/publish"
	"agentgate/internal/report"
	"agentgate/internal/review"
)

// updateComment makes the App's comment match the review. It returns the id of the newest existing comment, which
// orders later commands relative to this review.
func (p *pullJob) updateComment(
	ctx context.Context,
	stored *store.Review,
	result *evaluation,
	create bool,
) (newest int64, err error) {
	posted := &p.row.Posted
	if !posted.MayHaveComment {
		return 0, nil
	}
	comments, err := p.comments()
	if err != nil {
		return 0, p.IgnoreRejection(err)
	}
	for _, comment := range comments {
		newest = max(newest, comment.ID)
	}

	markdown := report.RenderReview(stored.Detail, report.Options{
		Blob:         p.FormatWebURL("/blob/%s/", stored.HeadSHA),
		Details:      p.FormatDashboardURL("/repos/%d/pulls/%d", p.Repo.ID, stored.Number),
		ApprovalCode: string(computeCode(*stored)),
	})
	// The links and the approval code name a commit, but remain valid while the configuration is unchanged.
	withoutCode := strings.ReplaceAll(markdown, string(computeCode(*stored)), "")
	content := model.Digest(strings.ReplaceAll(withoutCode, stored.HeadSHA, ""))
	if len(result.Pending) > 0 {
		content = model.Digest(content, result.headFingerprint, result.tipFingerprint)
	}
	expected := publish.Comment{Number: stored.Number, Markdown: markdown, ContentDigest: content, Create: create}
	last := publish.PostedComment{
		ID:            posted.CommentID,
		ContentDigest: posted.ContentDigest,
		BodyDigest:    posted.BodyDigest,
	}
	current, err := newPublisher(p.Job).PublishComment(ctx, expected, comments, last)
	if err != nil {
		return newest, p.IgnoreRejection(err)
	}

	posted.MayHaveComment = current.ID != 0
	posted.CommentID = current.ID
	posted.ContentDigest = current.ContentDigest
	posted.BodyDigest = current.BodyDigest
	return newest, p.Store.InTx(ctx, func(tx *store.Store) error {
		if current.ID != 0 {
			if err := tx.SetPublished(ctx, stored, newest); err != nil {
				return err
			}
		}
		return tx.SavePull(ctx, &p.row)
	})
}

// mayHaveInheritedComment reports whether a pull request that is new to the database may have a comment that the App
// posted with an earlier database.
func (p *pullJob) mayHaveInheritedComment() bool {
	hasComments := p.pull.Comments != nil && *p.pull.Comments > 0
	return p.row.ReviewID == "" && hasComments && p.pull.CreatedAt.Before(p.Repo.AddedAt)
}

// announcePending queues an announcement if the set of pending grants has changed.
func (p *pullJob) announcePending(ctx context.Context, tx *store.Store, stored *store.Review) error {
	if stored.Verdict != review.NeedsApproval || p.row.Dormant || p.pull.Draft {
		return nil
	}
	ids := slices.Clone(stored.Detail.Pending)
	slices.Sort(ids)
	pending := model.Digest(ids...)
	if pending == p.row.Posted.Announced {
		return nil
	}
	p.row.Posted.Announced = pending
	return announce.EnqueuePending(ctx, p.Job, tx, stored, pending)
}

// requestReviewsAndSuggestFixes runs after the check is published, so that its failure cannot affect the check.
func (p *pullJob) requestReviewsAndSuggestFixes(ctx context.Context, result *evaluation) error {
	if p.row.Dormant {
		return nil
	}
	if err := p.requestReviews(ctx, result.Approvers); err != nil {
		return err
	}
	wasSuggested := func(s publish.Suggestion) bool { return slices.Contains(p.row.Posted.Suggested, s.ID) }
	suggestions := slices.DeleteFunc(publish.BuildSuggestions(result.Findings, result.Comparison), wasSuggested)
	suggested, err := newPublisher(p.Job).PublishSuggestions(ctx, p.pull.Number, p.pull.Head.SHA, suggestions)
	if err != nil || len(suggested) == 0 {
		return err
	}
	p.row.Posted.Suggested = append(p.row.Posted.Suggested, suggested...)
	return p.Store.SavePull(ctx, &p.row)
}

// requestReviews requests a review from each approver once, in separate calls: one unknown name would fail a batch.
func (p *pullJob) requestReviews(ctx context.Context, approvers [][]string) error {
	if p.pull.Draft {
		return nil
	}
	for _, name := range slices.Concat(approvers...) {
		if strings.EqualFold(name, p.pull.User.Login) || slices.Contains(p.row.Posted.Requested, name) {
			continue
		}
		if err := p.IgnoreRejection(p.GitHub.RequestReview(ctx, p.pull.Number, name)); err != nil {
			return err
		}
		p.row.Posted.Requested = append(p.row.Posted.Requested, name)
		if err := p.Store.SavePull(ctx, &p.row); err != nil {
			return err
		}
	}
	return nil
}
