package audit

import (
	"context"
	"fmt"
	"slices"

	"agentgate/internal/app/inventory"
	"agentgate/internal/app/job"
	"agentgate/internal/app/store"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/pullrequest"
)

// maxPolicyEvents is how many of the newest events in the policy's repository are searched for its edits.
const maxPolicyEvents = 50

var errPolicyUnrecorded = fmt.Errorf("%w: the edit of the organisation's policy is not recorded", inventory.ErrNotReady)

// findPolicyEdit returns how an update changed the organisation's policy, or zero.
func (l *ledger) findPolicyEdit(update *branchUpdate) store.PolicyEdit {
	before := getFileText(update.before.Snapshot.AuxiliaryFiles[policy.OrgPath])
	after := getFileText(update.after.Snapshot.AuxiliaryFiles[policy.OrgPath])
	if !l.IsOrgRepository() || before == after {
		return store.PolicyEdit{}
	}
	return store.PolicyEdit{Before: pullrequest.ComputeOrgDigest(before), After: pullrequest.ComputeOrgDigest(after)}
}

// attributePolicyChange names in event those who edited the organisation's policy since the ledger's position. The ledger
// of the policy's repository has them.
func (l *ledger) attributePolicyChange(ctx context.Context, event *store.Event) error {
	repo, err := l.Store.LoadRepoByName(ctx, l.Repo.Installation, policy.OrgRepository)
	if err != nil {
		return store.IgnoreNotFound(err)
	}
	edits, err := l.Store.ListLatestEvents(ctx, repo.ID, maxPolicyEvents)
	if err != nil {
		return err
	}
	edits = slices.DeleteFunc(edits, func(e store.Event) bool { return e.PolicyEdit == store.PolicyEdit{} })
	oldest := slices.IndexFunc(
		edits,
		func(e store.Event) bool { return e.PolicyEdit.Before == l.position.PolicyDigest },
	)
	if oldest < 0 || edits[0].PolicyEdit.After != l.head.Policy.OrgDigest {
		isBehind := repo.Ledger.PolicyDigest != l.head.Policy.OrgDigest || repo.Ledger.SHA != repo.IndexedSHA
		if isBehind && !l.IsOrgRepository() && l.Attempt < job.SilentAttempts {
			return errPolicyUnrecorded
		}
		return nil
	}
	subject := model.Subject{Kind: model.KindPolicy, Name: policy.OrgPath, Scope: "."}
	for _, edit := range slices.Backward(edits[:oldest+1]) {
		event.Authors = deduplicateNames(slices.Concat(event.Authors, edit.ListSubjectAuthors(subject))...)
		event.PushedBy = deduplicateNames(slices.Concat(event.PushedBy, edit.PushedBy)...)
		event.OpenedBy = edit.OpenedBy
		event.MergedBy = edit.MergedBy
	}
	return nil
}
