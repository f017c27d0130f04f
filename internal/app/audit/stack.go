package audit

import (
	"cmp"
	"context"
	"slices"
	"time"

	"agentgate/internal/app/inventory"
	"agentgate/internal/app/job"
	"agentgate/internal/app/store"
	"agentgate/internal/approval"
	"agentgate/internal/github"
	"agentgate/internal/pullrequest"
	"agentgate/internal/review"
)

// splitStack returns an update for each layer of a native stack that one commit merged, bottom first. It returns any
// other update as it is.
func (l *ledger) splitStack(ctx context.Context, update *branchUpdate) ([]*branchUpdate, error) {
	if !update.pull.IsStacked() {
		return []*branchUpdate{update}, nil
	}
	merged, err := l.pulls.listMerged(ctx)
	if err != nil {
		return nil, err
	}
	layers := slices.DeleteFunc(slices.Clone(merged), func(pull github.Pull) bool {
		return pull.MergeCommitSHA != update.after.SHA || !pull.IsStacked()
	})
	slices.SortFunc(layers, func(a, b github.Pull) int { return cmp.Compare(a.Stack.Position, b.Stack.Position) })
	parents := update.step.Parents
	lacksTopLayer := len(parents) > 1 && (len(layers) == 0 || layers[len(layers)-1].Head.SHA != parents[1].SHA)
	if lacksTopLayer && time.Since(update.pull.MergedAt) < maxLag {
		return nil, errLagging
	}
	if len(layers) < 2 {
		return []*branchUpdate{update}, nil
	}

	var updates []*branchUpdate
	previous := update.before
	for i, pull := range layers {
		layer := *update
		layer.pull = pull
		layer.before = previous
		if i < len(layers)-1 {
			layer.after, err = l.mergeLayer(ctx, update, pull)
			if err != nil {
				return nil, err
			}
		}
		updates = append(updates, &layer)
		previous = layer.after
	}
	return updates, nil
}

// mergeLayer returns what the branch would be if the stack had been merged only up to a layer. That is no commit, so it
// has the SHA of the whole stack's merge.
func (l *ledger) mergeLayer(ctx context.Context, update *branchUpdate, layer github.Pull) (*inventory.State, error) {
	version, err := l.resolveVersion(ctx, update.before.SHA, layer)
	if err != nil {
		return nil, err
	}
	proposal, err := l.NewReader().LoadProposal(ctx, update.after.Policy.EffectivePolicy, version.Commits)
	snapshot := cmp.Or(proposal.Merged, proposal.Head)
	return &inventory.State{SHA: update.after.SHA, Policy: update.after.Policy, Snapshot: snapshot}, err
}

// resolveVersion returns the merge of a pull request into tip, a commit of the default branch.
func (l *ledger) resolveVersion(ctx context.Context, tip string, pull github.Pull) (pullrequest.Version, error) {
	base, err := l.GitHub.FetchMergeBase(ctx, tip, pull.Head.SHA)
	commits := pullrequest.Commits{Base: base, Head: pull.Head.SHA, Tip: tip}
	return pullrequest.Version{Commits: commits, BaseRef: l.Repo.DefaultBranch}, err
}

// loadLayerApprovals returns the approvals of a stack's layer as they apply to its merge into query.Version.Tip. checked
// is the layer's last review.
func (l *ledger) loadLayerApprovals(
	ctx context.Context,
	p review.EffectivePolicy,
	query job.ApprovalQuery,
	layer github.Pull,
	checked store.Review,
) ([]approval.Approval, error) {
	merge, err := l.resolveVersion(ctx, query.Version.Tip, layer)
	if err != nil {
		return nil, err
	}
	reader := l.NewReader()
	if checked.BaseRef == merge.BaseRef {
		query.Version = merge
		return l.LoadApprovals(ctx, reader, p, query)
	}
	query.Version = job.GetReviewVersion(checked)
	query.Version.Head = layer.Head.SHA
	approvals, err := l.LoadApprovals(ctx, reader, p, query)
	if err != nil {
		return nil, err
	}
	return reader.CarryOntoBranch(ctx, p, approvals, merge)
}
