package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
)

// PostgreSQL aborts one of two transactions that lock rows in opposite orders. So a transaction writes to repos, then
// to the ledger, then to pulls, and to tasks last. It writes the rows of each table in the order of their key.

// Tx returns the transaction that the store stands for, or nil.
func (s *Store) Tx() *sql.Tx { return s.tx }

// InTx runs do in one transaction, or in the current one.
func (s *Store) InTx(ctx context.Context, do func(tx *Store) error) error {
	if s.tx != nil {
		return do(s)
	}
	defer s.lockWriter()()
	return s.InUrgentTx(ctx, do)
}

func (s *Store) lockWriter() (done func()) {
	if s.writerSemaphore == nil {
		return func() {}
	}
	s.writerSemaphore <- struct{}{}
	return func() { <-s.writerSemaphore }
}

// InUrgentTx runs do in a new transaction, ahead of routine writes.
func (s *Store) InUrgentTx(ctx context.Context, do func(tx *Store) error) error {
	tx, err := s.writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	inTx := &Store{tx: tx, postgres: s.postgres}
	if err := do(inTx); err != nil {
		return err
	}
	slices.SortStableFunc(inTx.deferred, func(a, b deferredWrite) int { return cmp.Compare(a.key, b.key) })
	for _, deferred := range inTx.deferred {
		if err := deferred.write(); err != nil {
			return err
		}
	}
	return tx.Commit()
}

type deferredWrite struct {
	key   string
	write func() error
}

// DeferWrite calls write just before the transaction commits. Deferred writes run in the order of their keys.
func (s *Store) DeferWrite(key string, write func() error) {
	s.deferred = append(s.deferred, deferredWrite{key: key, write: write})
}

// IsDeadlock reports whether PostgreSQL aborted a transaction to resolve a deadlock.
func IsDeadlock(err error) bool {
	const deadlockDetected = "40P01"
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == deadlockDetected
}
