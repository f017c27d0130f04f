package audit

import (
	"cmp"
	"context"
	"slices"
	"time"

	"agentgate/internal/builtin"

	"agentgate/internal/app/job"
	"agentgate/internal/app/store"
	"agentgate/internal/app/task"
	"agentgate/internal/github"
	"agentgate/internal/model"
	"agentgate/internal/pullrequest"
	"agentgate/internal/review"
)

// maxProposedRows keeps a huge pull request, which anyone can open, from blocking the database. Its riskiest
// subjects get rows, and its review's page has all the rest.
const maxProposedRows = 5000

// Proposal is an open pull request, with its newest review.
type Proposal struct {
	Pull    github.Pull
	Review  *store.Review
	Commits []github.Commit // those that it adds to its base, oldest first
	Reader  *pullrequest.Reader
	Policy  review.EffectivePolicy
}

// RecordProposal puts an open pull request's rows in the ledger, instead of its earlier ones.
func RecordProposal(ctx context.Context, j *job.Job, proposal Proposal) error {
	pull, r := proposal.Pull, proposal.Review
	events, err := j.Store.ListPullEvents(ctx, r.Repo, pull.Number)
	isCurrent := func(event store.Event) bool { return event.State == store.Proposed && event.ReviewID == r.ID }
	hasNoRows := len(events)+len(r.Detail.Changes) == 0
	if err != nil || r.Verdict == review.Incomplete || hasNoRows || slices.ContainsFunc(events, isCurrent) {
		return err
	}
	entry := &store.Entry{
		Event: store.Event{
			ID:       store.ComputeProposalID(r.Repo, pull.Number),
			Repo:     r.Repo,
			State:    store.Proposed,
			Branch:   pull.Base.Ref,
			Number:   pull.Number,
			SHA:      r.HeadSHA,
			ReviewID: r.ID,
			OpenedBy: pull.User.Login,
			At:       cmp.Or(pull.UpdatedAt, time.Now()),
		},
	}
	for i := range r.Detail.Changes {
		hasRoom := len(entry.Rows) < maxProposedRows && i < maxProposedRows
		if hasRoom {
			entry.Rows = append(entry.Rows, listReviewedRows(&r.Detail.Changes[i])...)
		} else {
			entry.Omitted += store.CountLedgerRows(&r.Detail.Changes[i])
		}
		if hasRoom || i < maxBatchChanges {
			entry.Changes = append(entry.Changes, store.Change{Detail: r.Detail.Changes[i]})
		}
	}
	b := &blamer{Job: j, reader: proposal.Reader, policy: proposal.Policy, pulls: &pullFinder{Job: j}}
	authors, err := b.findAuthors(ctx, commitRange{commits: proposal.Commits, head: r.HeadSHA}, r.Detail.Changes)
	if err != nil {
		return err
	}
	decisions, err := j.Store.ListDecisions(ctx, r.Repo, pull.Number)
	if err != nil {
		return err
	}
	authors.applyToEvent(&entry.Event)
	authors.applyToRows(entry.Rows)
	newApprovalIndex(r.Detail, decisions).applyToRows(entry.Rows)
	return j.Store.SaveEntry(ctx, entry)
}

// listReviewedRows returns the rows that a review's change shows.
func listReviewedRows(change *model.Change) []store.LedgerRow {
	// All providers name their tools as the default one does.
	return store.ListLedgerRows(change, builtin.Engine().Providers.GetDefault().ClassifyTool)
}

// RecordClose records the outcome of a pull request that was closed or merged. It is called again after each later
// decision on it.
func RecordClose(ctx context.Context, j *job.Job, tx *store.Store, pull github.Pull) error {
	events, err := tx.ListPullEvents(ctx, j.Repo.ID, pull.Number)
	if err != nil {
		return err
	}
	isRecorded := slices.ContainsFunc(events, store.Event.IsOnDefaultBranch)
	merged := !pull.MergedAt.IsZero()
	for _, event := range events {
		// A closed pull request can be reopened and merged without a delivered event.
		isOpen := event.State == store.Proposed || event.State == store.Closed && merged
		outdated := event.SHA != pull.Head.SHA && pull.GetTargetBranch() == j.Repo.DefaultBranch
		switch {
		case !isOpen:
		case merged && (isRecorded || outdated):
			err = tx.DeleteEntry(ctx, event.ID) // the default branch's own rows say what was merged
		default:
			err = closeProposal(ctx, j, tx, event, pull)
		}
		if err != nil {
			return err
		}
	}
	if !merged || len(events) == 0 {
		return nil
	}
	if err := tx.AddUnreconciledMerge(ctx, j.Repo.ID, pull.Number); err != nil {
		return err
	}
	return j.Enqueue(ctx, tx, task.Branch{Repo: j.Repo.ID})
}

// closeProposal gives a pull request's rows their last state. If it was merged into the default branch, they remain
// only until that branch's own rows replace them.
func closeProposal(ctx context.Context, j *job.Job, tx *store.Store, event store.Event, pull github.Pull) error {
	entry, err := tx.LoadEntry(ctx, event)
	if err != nil {
		return err
	}
	entry.State = store.Closed
	entry.At = pull.UpdatedAt
	if !pull.MergedAt.IsZero() {
		last, err := tx.LoadLastCompleteReview(ctx, j.Repo.ID, pull.Number)
		if err != nil {
			return err
		}
		setMerge(entry, pull)
		entry.State = classifyMerge(j.Repo, pull, last.Verdict)
		entry.Branch = pull.GetTargetBranch()
		entry.SHA = cmp.Or(pull.MergeCommitSHA, entry.SHA)
		entry.At = pull.MergedAt
	}
	return tx.SaveEntry(ctx, entry)
}
