// Package store keeps reviews, approvals, the inventory and the ledger, in SQLite or PostgreSQL, on one code path.
package store

import (
	"database/sql"
	"errors"

	"github.com/gofrs/flock"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
)

// ErrNotFound is returned for a row that does not exist.
var ErrNotFound = sql.ErrNoRows

// IgnoreNotFound returns nil instead of ErrNotFound.
func IgnoreNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// Store is a database, or a transaction in one.
type Store struct {
	writer, reader *sql.DB
	tx             *sql.Tx
	postgres       bool
	deferred       []deferredWrite // of the transaction
	// writerSemaphore admits one non-urgent write at a time to SQLite's single writer, so an urgent write waits briefly.
	writerSemaphore chan struct{}
	lock            *flock.Flock // a server's exclusive lock on a SQLite file
}

// Driver returns the database as River, the job queue, needs it.
func (s *Store) Driver() riverdriver.Driver[*sql.Tx] {
	if s.postgres {
		return riverdatabasesql.New(s.writer)
	}
	return sqliteDriver{Driver: riversqlite.New(s.writer), reader: s.reader}
}

// IsShared reports whether other replicas may be using the database.
func (s *Store) IsShared() bool { return s.postgres }

// Close closes the database.
func (s *Store) Close() error {
	err := errors.Join(s.reader.Close(), s.writer.Close())
	if s.lock != nil {
		err = errors.Join(err, s.lock.Unlock())
	}
	return err
}
