package checks

import (
	"context"
	"fmt"
	"time"

	"agentgate/internal/app/queue"
	"agentgate/internal/app/store"
)

// A rateLimit allows a burst, and then one check in each interval.
type rateLimit struct {
	name     string
	burst    int
	interval time.Duration
}

// firstCheckLimits throttles the checks of pull requests that were open before the App was installed. GitHub allows 500
// content writes an hour and 80 a minute, and new pull requests need a share.
var firstCheckLimits = []rateLimit{
	{name: "hourly", burst: 150, interval: 15 * time.Second},
	{name: "short", burst: 10, interval: time.Second},
}

// delayFirstCheck postpones the first check of a dormant pull request until its slot. Any event for it ends the delay.
func (p *pullJob) delayFirstCheck(ctx context.Context) error {
	if !p.row.Dormant || p.row.ReviewID != "" {
		return nil
	}
	if p.row.Posted.FirstCheckAt.IsZero() {
		err := p.Store.InTx(ctx, func(tx *store.Store) error {
			slot := time.Now()
			for _, limit := range firstCheckLimits {
				var err error
				slot, err = limit.reserve(ctx, tx, p.Repo.Installation, slot)
				if err != nil {
					return err
				}
			}
			p.row.Posted.FirstCheckAt = slot
			return tx.SavePull(ctx, &p.row)
		})
		if err != nil {
			return err
		}
	}
	if time.Now().Before(p.row.Posted.FirstCheckAt) {
		return queue.Postpone(p.row.Posted.FirstCheckAt, "first checks are rate-limited")
	}
	return nil
}

// reserve returns the first free slot at or after earliest. It is the generic cell rate algorithm, with its state in
// the database so that replicas share it.
func (p rateLimit) reserve(
	ctx context.Context,
	tx *store.Store,
	installation int64,
	earliest time.Time,
) (time.Time, error) {
	checkpoint := fmt.Sprint("first checks ", p.name, " ", installation)
	busyUntil, err := tx.LoadCheckpoint(ctx, checkpoint)
	if err != nil {
		return time.Time{}, err
	}
	busyUntil = maxTime(busyUntil, earliest).Add(p.interval)
	if _, err := tx.AdvanceCheckpoint(ctx, checkpoint, busyUntil, busyUntil); err != nil {
		return time.Time{}, err
	}
	return maxTime(earliest, busyUntil.Add(-time.Duration(p.burst)*p.interval)), nil
}

func maxTime(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
