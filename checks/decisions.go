package checks

import (
	"context"

	"agentgate/internal/app/job"
	"agentgate/internal/app/store"
	"agentgate/internal/app/task"
	"agentgate/internal/approval"
)

// loadApprovals is the approvalSource of a pull request.
func (p *pullJob) loadApprovals(ctx context.Context, result *evaluation) ([]approval.Approval, error) {
	if err := recoverWithdrawals(ctx, p.Job, p.pull.Number, p.comments); err != nil {
		return nil, err
	}
	query := job.ApprovalQuery{Number: p.pull.Number, Version: result.Version}
	return p.LoadApprovals(ctx, p.reader, result.policy.EffectivePolicy, query)
}

// recordDecision stores a decision, and queues everything whose verdict it may change.
func recordDecision(ctx context.Context, j *job.Job, number int, decision approval.Decision) error {
	return j.Store.InTx(ctx, func(tx *store.Store) error {
		if err := tx.AddDecision(ctx, j.Repo.ID, number, decision); err != nil {
			return err
		}
		if err := j.Enqueue(ctx, tx, task.Pull{Repo: j.Repo.ID, Number: number}); err != nil {
			return err
		}
		if decision.Kind != approval.Approve {
			if err := cancelApprovedChecks(ctx, j, tx, number); err != nil {
				return err
			}
		}
		return recheckMergeGroups(ctx, j, tx, "")
	})
}

func withdrawReview(ctx context.Context, j *job.Job, t task.ReviewWithdrawal) error {
	kind := approval.RequestChanges
	if t.Dismissed {
		kind = approval.Dismiss
	}
	decision := approval.Decision{Kind: kind, Via: approval.ViaReview, Source: t.Source, Login: t.Login, At: t.At}
	return recordDecision(ctx, j, t.Number, decision)
}
