package store

import (
	"context"
	"time"
)

// RecordDelivery records the id of a delivery, incoming or outgoing, and reports whether it is new.
func (s *Store) RecordDelivery(ctx context.Context, id string) (first bool, err error) {
	return s.execAffectsRows(
		ctx,
		`INSERT INTO deliveries (id, at) VALUES ($1, $2) ON CONFLICT DO NOTHING`,
		id,
		time.Now(),
	)
}

// HasDelivery reports whether a delivery was stored.
func (s *Store) HasDelivery(ctx context.Context, id string) (bool, error) {
	found, err := queryAll(ctx, s, scanValue[string], `SELECT id FROM deliveries WHERE id = $1`, id)
	return len(found) > 0, err
}

// LoadCheckpoint returns the time that is kept under a name, or zero.
func (s *Store) LoadCheckpoint(ctx context.Context, name string) (time.Time, error) {
	into := func(at *time.Time) columns { return columns{millisColumn{at}} }
	at, err := queryOne(ctx, s, into, `SELECT at FROM marks WHERE name = $1`, name)
	return at, IgnoreNotFound(err)
}

// AdvanceCheckpoint sets a name's time, unless it is already at ifBefore or later. It reports whether it did.
func (s *Store) AdvanceCheckpoint(ctx context.Context, name string, to, ifBefore time.Time) (bool, error) {
	const query = `INSERT INTO marks (name, at) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET at = $2 WHERE marks.at < $3`
	return s.execAffectsRows(ctx, query, name, to, ifBefore)
}
