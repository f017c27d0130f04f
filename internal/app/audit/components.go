package audit

import (
	"context"

	"agentgate/internal/app/inventory"
	"agentgate/internal/app/store"
)

// recordComponentChanges dates the components that an update adds and removes. Not every such change is a grant.
func (l *ledger) recordComponentChanges(ctx context.Context, update *branchUpdate) error {
	change := store.ComponentChange{At: update.pull.MergedAt, SHA: update.after.SHA, Number: update.pull.Number}
	if change.At.IsZero() {
		change.At = l.newPushEvent(update.step).At
	}
	return inventory.RecordComponentChanges(ctx, l.Job, update.before, update.after, change)
}
