package server

import (
	"context"
	"errors"
	"log/slog"

	"agentgate/internal/app/queue"
	"agentgate/internal/app/store"
)

// CopyDatabase copies the source database, queued tasks included, into an empty target, and returns the row count.
func CopyDatabase(ctx context.Context, sourceAddress, targetAddress string) (rowCount int, err error) {
	// store.Open would create a SQLite file at a mistyped path.
	if !store.IsPostgres(sourceAddress) && !pathExists(sourceAddress) {
		return 0, errors.New("there is no such database; set AGENTGATE_DATABASE as the service has it")
	}
	source, err := store.Open(ctx, sourceAddress)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	target, err := store.Open(ctx, targetAddress)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, target.Close()) }()
	rowCount, err = source.CopyTo(ctx, target)
	if err != nil {
		return 0, err
	}
	q, err := queue.New(target, slog.New(slog.DiscardHandler))
	if err != nil {
		return 0, err
	}
	return rowCount, q.RestoreJobs(ctx)
}
