package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// OpenToServe is Open for a server. Only one may use a SQLite file, because a second would reclaim the first's
// running jobs. It waits up to maxWait for the file lock, since the first may be shutting down.
func OpenToServe(ctx context.Context, address string, maxWait time.Duration, log *slog.Logger) (*Store, error) {
	s, err := connect(address)
	if err != nil {
		return nil, err
	}
	if !s.postgres {
		if err := s.lockFile(ctx, address, maxWait, log); err != nil {
			_ = s.Close()
			return nil, fmt.Errorf("cannot use %s: %w", address, err)
		}
	}
	return s.migrateOrClose(ctx)
}

// lockFile locks a file beside the database. The system releases the lock when its process exits.
func (s *Store) lockFile(ctx context.Context, path string, maxWait time.Duration, log *slog.Logger) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	s.lock = flock.New(path + "-lock")
	if locked, err := s.lock.TryLock(); locked || err != nil {
		return err
	}
	log.Warn("waiting for another server on this SQLite file to stop", "database", path)
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	_, err = s.lock.TryLockContext(ctx, 50*time.Millisecond)
	if err != nil && ctx.Err() != nil {
		return errors.New("another server is running on it; stop that one, or use PostgreSQL to run several")
	}
	return err
}
