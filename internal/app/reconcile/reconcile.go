// Package reconcile recovers the state that no event delivered. GitHub never retries a delivery, and sends no events
// for what happened before the App was installed.
package reconcile

import (
	"agentgate/internal/app/job"
	"agentgate/internal/app/queue"
)

type reconciler struct {
	*job.Env
	// isEventHandled reports whether the webhook uses events of that name.
	isEventHandled func(event string) bool
}

// Register registers the reconciling jobs. isEventHandled reports whether the webhook uses events of that name.
func Register(env *job.Env, isEventHandled func(event string) bool) {
	r := &reconciler{Env: env, isEventHandled: isEventHandled}
	queue.Handle(env.Queue, r.sweep)
	queue.Handle(env.Queue, r.syncInstallation)
	job.Handle(env, reconcileRepo)
}
