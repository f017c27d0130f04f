package reconcile

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"agentgate/internal/app/queue"
	"agentgate/internal/app/task"
	"agentgate/internal/github"
)

const (
	// redeliveryWindow is how long GitHub retains deliveries.
	redeliveryWindow = 72 * time.Hour
	// redeliveryOverlap allows for deliveries that GitHub lists late.
	redeliveryOverlap    = 10 * time.Minute
	maxDeliveryPages     = 100
	maxRedeliveries      = 10
	redeliveryCheckpoint = "redelivered"
)

// sweep syncs the installations, redelivers failed events and prunes the database. Each step runs even if another
// fails.
func (r *reconciler) sweep(ctx context.Context, _ task.Sweep, execution queue.Execution) error {
	syncErr := r.enqueueSyncs(ctx)
	redeliverErr := r.redeliverMissed(ctx, execution)
	pruneErr := r.Store.Prune(ctx, time.Now())
	return errors.Join(syncErr, redeliverErr, pruneErr)
}

// enqueueSyncs queues a sync of every installation in the database or in GitHub's list.
func (r *reconciler) enqueueSyncs(ctx context.Context) error {
	ids, err := r.Store.ListInstallations(ctx)
	if err != nil {
		return err
	}
	listed, listErr := r.App.ListInstallations(ctx)
	for _, installation := range listed {
		ids = append(ids, installation.ID)
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		origin := queue.Origin{Installation: id, Background: true}
		if err := r.Queue.Enqueue(ctx, r.Store, origin, task.SyncInstallation{Installation: id}); err != nil {
			return err
		}
	}
	return listErr
}

// redeliverMissed requests a redelivery of each event that never reached the database.
func (r *reconciler) redeliverMissed(ctx context.Context, execution queue.Execution) error {
	now := time.Now()
	lastSweep, err := r.Store.LoadCheckpoint(ctx, redeliveryCheckpoint)
	if err != nil {
		return err
	}
	since := lastSweep.Add(-redeliveryOverlap)
	if now.Sub(since) > redeliveryWindow {
		since = now.Add(-redeliveryWindow)
	}
	deliveries, err := r.App.ListDeliveries(ctx, since, maxDeliveryPages)
	if github.IsRejected(err) {
		execution.Log.Warn("cannot list webhook deliveries", "error", err)
		return nil
	}
	if err != nil {
		return err
	}
	for _, delivery := range r.selectMissed(deliveries) {
		stored, err := r.Store.HasDelivery(ctx, delivery.GUID)
		if err != nil {
			return err
		}
		if stored {
			continue
		}
		if err := r.App.Redeliver(ctx, delivery.ID); err != nil && !github.IsRejected(err) {
			return err
		}
		execution.Log.Info("asked for a delivery again", "event", delivery.Event, "guid", delivery.GUID)
	}
	_, err = r.Store.AdvanceCheckpoint(ctx, redeliveryCheckpoint, now, now)
	return err
}

// selectMissed returns one delivery of each handled event whose attempts have all failed, oldest first.
func (r *reconciler) selectMissed(newestFirst []github.Delivery) []github.Delivery {
	// A failed attempt stays in the list after a later one succeeds.
	attempts := map[string]int{}
	skip := map[string]bool{}
	for _, d := range newestFirst {
		attempts[d.GUID]++
		succeeded := d.StatusCode/100 == 2
		rejected := d.StatusCode == http.StatusBadRequest || d.StatusCode == http.StatusRequestEntityTooLarge
		if succeeded || rejected || attempts[d.GUID] > maxRedeliveries {
			skip[d.GUID] = true
		}
	}
	var missed []github.Delivery
	for _, d := range slices.Backward(newestFirst) {
		if !skip[d.GUID] && r.isEventHandled(d.Event) && !isCheckProgress(d) {
			missed = append(missed, d)
			skip[d.GUID] = true
		}
	}
	return missed
}

// isCheckProgress reports whether an event only says that a check has started or finished. The App gets these for
// every CI system in the organisation, far more than all other events, and uses none of them.
func isCheckProgress(d github.Delivery) bool {
	isCheck := d.Event == "check_run" || d.Event == "check_suite"
	return isCheck && slices.Contains([]string{"created", "requested", "completed"}, d.Action)
}
