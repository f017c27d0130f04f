package checks

import (
	"cmp"
	"context"
	"errors"

	"agentgate/internal/app/audit"
	"agentgate/internal/app/job"
	"agentgate/internal/app/queue"
	"agentgate/internal/app/store"
	"agentgate/internal/app/task"
	"agentgate/internal/github"
	"agentgate/internal/lazy"
	"agentgate/internal/pullrequest"
	"agentgate/internal/report"
	"agentgate/internal/review"
	"agentgate/internal/secret"
)

var errReplicationLag = errors.New("GitHub's API returns an older state than the event")

// A pullJob makes one pull request's check and comment match its current state.
type pullJob struct {
	*job.Job
	*evaluator
	row      store.Pull   // the stored state
	previous store.Review // its last complete review, or zero
	pull     github.Pull  // the current state on GitHub
	comments lazy.Future[[]github.Comment]
}

func checkPull(ctx context.Context, j *job.Job, t task.Pull) error {
	p := &pullJob{Job: j, evaluator: newEvaluator(ctx, j)}
	p.comments = lazy.NewFuture(func() ([]github.Comment, error) { return j.GitHub.ListComments(ctx, t.Number) })
	var err error
	p.row, err = j.Store.LoadPullRequest(ctx, j.Repo.ID, t.Number)
	if err != nil {
		return err
	}
	if err := p.delayFirstCheck(ctx); err != nil {
		return err
	}
	p.previous, err = j.Store.LoadLastCompleteReview(ctx, j.Repo.ID, t.Number)
	if err != nil {
		return err
	}

	expected := cmp.Or(t.Event, &task.EventState{HeadSHA: p.row.HeadSHA, BaseRef: p.row.BaseRef, State: p.row.State})
	p.prefetch(ctx, expected)
	p.pull, err = j.GitHub.FetchPullRequest(ctx, t.Number)
	if err != nil {
		return p.publishFetchFailure(ctx, expected, err)
	}
	if baseRepo := p.pull.Base.Repo.ID; baseRepo != 0 && baseRepo != j.Repo.ID {
		return nil // another repository has taken this one's name
	}

	if p.pull.State == store.Opened {
		err = p.reviewAndPublish(ctx)
	} else {
		err = p.saveClosedPull(ctx)
	}
	if err == nil && isEventNewer(t.Event, p.pull) && j.Attempt < job.SilentAttempts {
		return errReplicationLag
	}
	return err
}

func (p *pullJob) reviewAndPublish(ctx context.Context) error {
	if !p.row.Posted.MayHaveComment && p.pull.Comments != nil && *p.pull.Comments == 0 {
		p.comments = lazy.NewFuture(func() ([]github.Comment, error) { return nil, nil })
	}
	result, err := p.evaluate(ctx, p.pull.Base.Ref, p.pull.Head.SHA, p.comments.Start, p.loadApprovals)
	if err != nil {
		return err
	}
	defer p.releaseCache(result)
	needsComment := !p.row.Dormant && !result.IsEmpty() && (result.Verdict != review.Incomplete || result.affectsConfig)
	stored, err := p.saveReview(ctx, result, needsComment)
	if err != nil {
		return err
	}
	publishErr := p.publishReview(ctx, stored, result, needsComment)
	// Finding the authors can take further calls, so the check does not wait for it.
	recordErr := audit.RecordProposal(ctx, p.Job, audit.Proposal{
		Pull:    p.pull,
		Review:  stored,
		Commits: result.Comparison.Commits,
		Reader:  p.reader,
		Policy:  result.policy.EffectivePolicy,
	})
	return cmp.Or(publishErr, recordErr)
}

func (p *pullJob) publishReview(
	ctx context.Context,
	stored *store.Review,
	result *evaluation,
	needsComment bool,
) error {
	// The comment is written before the check completes. The check is published even if the comment fails.
	commented := lazy.Go(func() (int64, error) { return p.updateComment(ctx, stored, result, needsComment) })
	runErr := publishCheck(ctx, p.Job, stored, func() { _, _ = commented() })
	newestComment, commentErr := commented()
	if runErr != nil {
		return runErr
	}
	if err := p.Store.SetPublished(ctx, stored, newestComment); err != nil {
		return err
	}
	if commentErr != nil {
		return commentErr
	}
	if err := p.requestReviewsAndSuggestFixes(ctx, result); err != nil {
		return err
	}
	return result.retryCause
}

// saveReview stores the review before it is published, so that a command can always find the review that its author
// saw.
func (p *pullJob) saveReview(ctx context.Context, result *evaluation, needsComment bool) (*store.Review, error) {
	stored := &store.Review{
		Repo:    p.Repo.ID,
		Kind:    store.ReviewKindPull,
		Number:  p.pull.Number,
		HeadSHA: p.pull.Head.SHA,
		BaseSHA: result.Version.Base,
		BaseRef: p.pull.Base.Ref,
		TipSHA:  result.Version.Tip,
		Detail:  result.Review,
	}
	if result.affectsConfig {
		stored.TipFingerprint = result.tipFingerprint
	}
	before := p.row
	p.row.Posted.MayHaveComment = before.Posted.MayHaveComment || needsComment || p.mayHaveInheritedComment()
	p.row.BaseFingerprint = result.tipFingerprint
	if result.dependsOnNewBaseFiles {
		p.row.BaseFingerprint = "" // matches no commit of the branch
	}
	p.row.AffectsConfig = result.affectsConfig
	p.row.Verdict = result.Verdict
	p.row.NeedsApproval = len(result.Pending) > 0
	p.row.Headline = report.FormatHeadline(result.Review)

	if err := p.Store.StageReview(ctx, stored); err != nil {
		return nil, err
	}
	err := p.Store.InTx(ctx, func(tx *store.Store) error {
		if _, err := tx.SaveReview(ctx, stored); err != nil {
			return err
		}
		p.row.ReviewID = stored.ID
		if err := p.announcePending(ctx, tx, stored); err != nil {
			return err
		}
		return p.savePull(ctx, tx, store.Opened)
	})
	return stored, err
}

func (p *pullJob) saveClosedPull(ctx context.Context) error {
	state := store.Merged
	if p.pull.MergedAt.IsZero() {
		state = store.Closed
	}
	return p.Store.InTx(ctx, func(tx *store.Store) error {
		if err := audit.RecordClose(ctx, p.Job, tx, p.pull); err != nil {
			return err
		}
		return p.savePull(ctx, tx, state)
	})
}

// savePull stores the pull request's current state.
func (p *pullJob) savePull(ctx context.Context, tx *store.Store, state string) error {
	before := p.row
	p.row.State = state
	p.row.Title = secret.Mask(p.pull.Title)
	p.row.Author = p.pull.User.Login
	p.row.UpdatedAt = p.pull.UpdatedAt
	p.row.HeadSHA = p.pull.Head.SHA
	p.row.BaseRef = p.pull.Base.Ref
	p.row.HeadRef = p.pull.GetHeadBranch()
	if err := tx.SavePull(ctx, &p.row); err != nil {
		return err
	}
	if before.State == store.Opened && (state != store.Opened || before.HeadSHA != p.row.HeadSHA) {
		return p.handlePreviousHead(ctx, tx, before)
	}
	return nil
}

// prefetch starts the calls that the review will probably need, concurrently with fetching the pull request. A wrong
// prediction only costs a call.
func (p *pullJob) prefetch(ctx context.Context, expected *task.EventState) {
	if expected.State != store.Opened || expected.BaseRef == "" {
		return
	}
	p.reader.FetchTip(ctx, expected.BaseRef)
	p.reader.FetchTree(ctx, expected.HeadSHA)
	if p.row.Posted.MayHaveComment {
		p.comments.Start()
	}
	if !p.row.AffectsConfig {
		p.firstPolicy.Start()
		return
	}
	p.useFreshPolicy()
	tip := p.previous.TipSHA
	if expected.BaseRef == p.Repo.DefaultBranch {
		tip = cmp.Or(p.Repo.IndexedSHA, tip) // the index follows every push to this branch
	}
	if tip != "" {
		p.reader.CompareCommits(ctx, tip, expected.HeadSHA)
	}
}

// isEventNewer reports whether an event describes a newer state of the pull request than GitHub's API does.
func isEventNewer(event *task.EventState, pull github.Pull) bool {
	if event == nil || event.UpdatedAt.Before(pull.UpdatedAt) {
		return false
	}
	return event.HeadSHA != pull.Head.SHA || event.BaseRef != pull.Base.Ref || event.State != pull.State
}

// publishFetchFailure fails the check on the last known head, after job.SilentAttempts failures to fetch the pull
// request. It returns failure, so that the job is retried.
func (p *pullJob) publishFetchFailure(ctx context.Context, expected *task.EventState, failure error) error {
	canWait := queue.IsPostponed(failure) || p.Attempt < job.SilentAttempts
	if canWait || expected.State != store.Opened || expected.HeadSHA == "" {
		return failure
	}
	incomplete := &store.Review{
		Number:  p.row.Number,
		HeadSHA: expected.HeadSHA,
		Verdict: review.Incomplete,
		Detail:  review.NewIncomplete(pullrequest.DescribeFailure(failure)),
	}
	if err := publishCheck(ctx, p.Job, incomplete, func() {}); err != nil {
		return err
	}
	return failure
}
