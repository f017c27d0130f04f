package audit

import (
	"context"
	"errors"

	"agentgate/internal/app/job"
	"agentgate/internal/app/store"
	"agentgate/internal/approval"
	"agentgate/internal/github"
	"agentgate/internal/review"
)

var errCommandsQueued = errors.New("an approval command may still be queued")

// attributeUpdate fills in the entry's event, and returns who approved each row.
func (l *ledger) attributeUpdate(
	ctx context.Context,
	update *branchUpdate,
	entry *store.Entry,
	stored *store.Review,
) (approvalIndex, error) {
	if !update.isMerge() {
		entry.Event = l.newPushEvent(update.step)
		return newApprovalIndex(stored.Detail, nil), nil
	}
	pull, err := l.GitHub.FetchPullRequest(ctx, update.pull.Number) // a list does not say who merged
	if err != nil {
		return approvalIndex{}, err
	}
	if pull.MergedAt.IsZero() {
		return approvalIndex{}, errLagging
	}
	entry.Event = store.Event{SHA: update.after.SHA, At: pull.MergedAt}
	proposals, err := l.Store.ListPullEvents(ctx, l.Repo.ID, pull.Number)
	if err != nil {
		return approvalIndex{}, err
	}
	for _, proposal := range proposals {
		entry.MergedAt = proposal.MergedAt // the pull request's own job may have learned of the merge first
	}
	if update.beforeInstall {
		entry.State = store.BeforeInstall
		setMerge(entry, pull)
		return approvalIndex{}, nil
	}
	approvals, err := l.attributeMerge(ctx, entry, stored, pull, update.before.Policy.EffectivePolicy)
	if err == nil && len(stored.Detail.Pending) > 0 && l.Attempt < job.SilentAttempts {
		err = l.waitForCommands(ctx, entry.Event)
	}
	return approvals, err
}

// waitForCommands fails the job while an approval may be queued, so that someone who approves and merges at once
// is not announced as merging without approval.
func (l *ledger) waitForCommands(ctx context.Context, merge store.Event) error {
	hasQueued, err := l.Store.HasQueuedCommands(ctx, l.Repo.ID)
	if err != nil {
		return err
	}
	decisions, err := l.Store.ListDecisions(ctx, l.Repo.ID, merge.Number)
	if err != nil {
		return err
	}
	if hasQueued || len(approval.FilterDecisionsUntil(decisions, merge.MergedAt)) != merge.Decisions {
		return errCommandsQueued
	}
	return nil
}

// attributeMerge applies to a review the approvals that were valid when its pull request was merged, and writes the
// outcome into the entry's event.
func (l *ledger) attributeMerge(
	ctx context.Context, entry *store.Entry, stored *store.Review, pull github.Pull, p review.EffectivePolicy,
) (approvalIndex, error) {
	setMerge(entry, pull)
	decisions, err := l.Store.ListDecisions(ctx, l.Repo.ID, pull.Number)
	if err != nil {
		return approvalIndex{}, err
	}
	entry.Decisions = len(approval.FilterDecisionsUntil(decisions, entry.MergedAt))
	checked, err := l.Store.LoadLastCompleteReview(ctx, l.Repo.ID, pull.Number)
	if err != nil {
		return approvalIndex{}, err
	}
	query := job.ApprovalQuery{Number: pull.Number, Version: job.GetReviewVersion(*stored), AsOf: entry.MergedAt}
	var approvals []approval.Approval
	if pull.IsStacked() && stored.HeadSHA == entry.SHA {
		approvals, err = l.loadLayerApprovals(ctx, p, query, pull, checked)
	} else {
		approvals, err = l.LoadApprovals(ctx, l.NewReader(), p, query)
	}
	if err != nil {
		return approvalIndex{}, err
	}
	stored.Detail.ApplyApprovals(p.Policy, approvals)

	entry.State = classifyMerge(l.Repo, pull, stored.Detail.Verdict)
	// The rules can find an error today that the check did not, as when an exception has since expired.
	passed := checked.HeadSHA == pull.Head.SHA && checked.Verdict == review.Pass
	if passed && len(stored.Detail.Pending) == 0 {
		entry.State = classifyMerge(l.Repo, pull, review.Pass)
	}
	// Keeping the decisions meanwhile would hold a second copy of their grant ids.
	decisions, err = l.Store.ListDecisions(ctx, l.Repo.ID, pull.Number)
	return newApprovalIndex(stored.Detail, decisions), err
}
