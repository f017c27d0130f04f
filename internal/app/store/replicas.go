package store

import (
	"context"
	"time"
)

// AcquireLease reports whether the owner now holds the name.
func (s *Store) AcquireLease(ctx context.Context, name, owner string, until time.Time) (bool, error) {
	const query = `INSERT INTO leases (name, owner, expires_at) VALUES ($1, $2, $3)
		ON CONFLICT (name) DO UPDATE SET owner = $2, expires_at = $3 WHERE leases.owner = $2 OR leases.expires_at < $4`
	return s.execAffectsRows(ctx, query, name, owner, until, time.Now())
}

// ReleaseLease gives up a lease.
func (s *Store) ReleaseLease(ctx context.Context, name, owner string) error {
	return s.exec(ctx, `DELETE FROM leases WHERE name = $1 AND owner = $2`, name, owner)
}

// RecordHeartbeat records that a replica is alive.
func (s *Store) RecordHeartbeat(ctx context.Context, replica string) error {
	const query = `INSERT INTO replicas (id, seen_at) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET seen_at = $2`
	return s.InUrgentTx(ctx, func(tx *Store) error { return tx.exec(ctx, query, replica, time.Now()) })
}

// ReclaimOrphanedJobs frees the jobs and leases of every other replica that was last seen before a time. River would wait for the
// jobs to time out, which is far too long for a required check. It also records a first crash for each of their tasks.
func (s *Store) ReclaimOrphanedJobs(ctx context.Context, self string, before time.Time) error {
	lastAttempter := `json_extract(attempted_by, '$[#-1]')`
	if s.postgres {
		lastAttempter = `attempted_by[array_upper(attempted_by, 1)]`
	}
	orphaned := `state = 'running' AND ` + lastAttempter + ` NOT IN (SELECT id FROM replicas)`
	recordCrashes := `INSERT INTO crashes (task, crashes, set_aside, at)
		SELECT name, 1, 0, $1 FROM tasks WHERE name IN (SELECT args ->> 'task' FROM river_job WHERE ` + orphaned + `)
		ON CONFLICT DO NOTHING`

	return s.InTx(ctx, func(tx *Store) error {
		if err := tx.exec(ctx, `DELETE FROM replicas WHERE id <> $1 AND seen_at < $2`, self, before); err != nil {
			return err
		}
		if err := tx.exec(ctx, recordCrashes, time.Now()); err != nil {
			return err
		}
		for _, statement := range []string{
			`DELETE FROM leases WHERE owner NOT IN (SELECT id FROM replicas)`,
			`DELETE FROM river_leader WHERE leader_id NOT IN (SELECT id FROM replicas)`,
			`UPDATE river_job SET state = 'available' WHERE ` + orphaned,
		} {
			if err := tx.exec(ctx, statement); err != nil {
				return err
			}
		}
		return nil
	})
}
