package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// copiedTables leaves out the tables that only describe running processes: leases, replicas and River's own.
var copiedTables = slices.Concat(
	[]string{"installations", "repos", "sessions", "deliveries", "marks", "tasks", "crashes"},
	repoTables,
)

// CopyTo copies everything, as of one moment, into an empty database of either kind, and returns the number of rows.
// The source may be in use.
func (s *Store) CopyTo(ctx context.Context, to *Store) (int, error) {
	isolation := sql.LevelDefault // a SQLite reader always sees one snapshot
	if s.postgres {
		isolation = sql.LevelRepeatableRead
	}
	from, err := s.reader.BeginTx(ctx, &sql.TxOptions{Isolation: isolation, ReadOnly: true})
	if err != nil {
		return 0, err
	}
	defer func() { _ = from.Rollback() }()

	total := 0
	err = to.InTx(ctx, func(tx *Store) error {
		for _, table := range copiedTables {
			if _, err := queryOne(ctx, tx, scanValue[int], `SELECT 1 FROM `+table+` LIMIT 1`); err == nil {
				return errors.New("the target database already holds data")
			}
			count, err := copyTable(ctx, from, tx, table)
			if err != nil {
				return fmt.Errorf("copying %s: %w", table, err)
			}
			total += count
		}
		return nil
	})
	return total, err
}

func copyTable(ctx context.Context, from *sql.Tx, to *Store, table string) (int, error) {
	rows, err := from.QueryContext(ctx, `SELECT * FROM `+table) //nolint:gosec // our own table names
	if err != nil {
		return 0, err
	}
	defer func() { _ = rows.Close() }()
	types, err := rows.ColumnTypes()
	if err != nil {
		return 0, err
	}
	var names, placeholders []string
	var cells columns
	for i, column := range types {
		names = append(names, column.Name())
		placeholders = append(placeholders, fmt.Sprint("$", i+1))
		cells = append(cells, newCell(column.DatabaseTypeName()))
	}
	const insertFormat = `INSERT INTO %s (%s) VALUES (%s)`
	insert := fmt.Sprintf(insertFormat, table, strings.Join(names, ", "), strings.Join(placeholders, ", "))

	count := 0
	for rows.Next() {
		if err := rows.Scan(cells...); err != nil {
			return 0, err
		}
		if err := to.exec(ctx, insert, cells...); err != nil {
			return 0, err
		}
		count++
	}
	return count, rows.Err()
}

// newCell returns a variable for one of the schema's three column types. SQLite would give a boolean as a number.
func newCell(columnType string) any {
	switch {
	case strings.HasPrefix(columnType, "BOOL"):
		return new(bool)
	case columnType == "TEXT":
		return new(string)
	}
	return new(int64)
}
