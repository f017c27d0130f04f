package store

import (
	"context"
	"database/sql"

	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riversqlite"
)

// A sqliteDriver is River's SQLite driver with a cheaper poll. River polls with a long UPDATE, which SQLite compiles
// each time and which occupies the only writer. A short read shows when that statement would find nothing.
type sqliteDriver struct {
	*riversqlite.Driver
	reader *sql.DB
}

func (d sqliteDriver) GetExecutor() riverdriver.Executor {
	return sqliteExecutor{Executor: d.Driver.GetExecutor(), reader: d.reader}
}

type sqliteExecutor struct {
	riverdriver.Executor
	reader *sql.DB
}

func (e sqliteExecutor) JobGetAvailable(
	ctx context.Context,
	params *riverdriver.JobGetAvailableParams,
) (*riverdriver.JobGetAvailableResult, error) {
	const query = `SELECT EXISTS (SELECT 1 FROM river_job
		WHERE state = 'available' AND queue = $1 AND scheduled_at <= datetime('now', 'subsec'))`
	var hasJobs bool
	if err := e.reader.QueryRowContext(ctx, query, params.Queue).Scan(&hasJobs); err != nil {
		return nil, err
	}
	if !hasJobs {
		return &riverdriver.JobGetAvailableResult{}, nil
	}
	return e.Executor.JobGetAvailable(ctx, params)
}
