package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentgate/internal/xslices"
)

type connection interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// selectConnection returns the current transaction, or the given pool outside one.
func (s *Store) selectConnection(db *sql.DB) connection {
	if s.tx != nil {
		return s.tx
	}
	return db
}

// normalizeArgs converts what the two databases would treat differently: times, and text that is not clean UTF-8.
func normalizeArgs(args []any) []any {
	converted := slices.Clone(args)
	for i, arg := range args {
		switch arg := arg.(type) {
		case string:
			converted[i] = strings.ReplaceAll(strings.ToValidUTF8(arg, "\ufffd"), "\x00", "\ufffd")
		case time.Time:
			converted[i] = toUnixMillis(arg)
		}
	}
	return converted
}

func toUnixMillis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func (s *Store) exec(ctx context.Context, query string, args ...any) error {
	_, err := s.execAffectsRows(ctx, query, args...)
	return err
}

// execAffectsRows runs a statement and reports whether it touched a row.
func (s *Store) execAffectsRows(ctx context.Context, query string, args ...any) (bool, error) {
	defer s.lockWriter()()
	result, err := s.selectConnection(s.writer).ExecContext(ctx, query, normalizeArgs(args)...)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

// columns lists the values of a row, or where each of them is to be read into.
type columns = []any

// insertRows adds rows to a table, and skips those whose key is taken. It prepares the statement only once.
// The store must be a transaction.
func (s *Store) insertRows(ctx context.Context, table, names string, rows []columns) error {
	if len(rows) == 0 {
		return nil
	}
	placeholders := make([]string, len(rows[0]))
	for i := range placeholders {
		placeholders[i] = "$" + strconv.Itoa(i+1)
	}
	values := strings.Join(placeholders, ", ")
	//nolint:gosec // the table and its columns are our own
	query := `INSERT INTO ` + table + ` (` + names + `) VALUES (` + values + `) ON CONFLICT DO NOTHING`
	statement, err := s.tx.PrepareContext(ctx, query)
	if err != nil {
		return err
	}
	defer func() { _ = statement.Close() }()
	for _, row := range rows {
		if _, err := statement.ExecContext(ctx, normalizeArgs(row)...); err != nil {
			return fmt.Errorf("cannot add a row to %s: %w", table, err)
		}
	}
	return nil
}

// forEachRow runs a query, and calls visit with each row as it is read.
func forEachRow[T any](
	ctx context.Context, s *Store, into func(*T) columns, visit func(*T) error, query string, args ...any,
) error {
	rows, err := s.selectConnection(s.reader).QueryContext(ctx, query, normalizeArgs(args)...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var row T
		if err := rows.Scan(into(&row)...); err != nil {
			return err
		}
		if err := visit(&row); err != nil {
			return err
		}
	}
	return rows.Err()
}

// queryAll runs a query and reads each row into a T.
func queryAll[T any](ctx context.Context, s *Store, into func(*T) columns, query string, args ...any) ([]T, error) {
	found := []T{}
	appendRow := func(row *T) error {
		found = append(found, *row)
		return nil
	}
	if err := forEachRow(ctx, s, into, appendRow, query, args...); err != nil {
		return nil, err
	}
	return found, nil
}

// maxInClauseValues is how many values one IN clause holds.
const maxInClauseValues = 200

// queryAllByID is all for the rows that have these ids, however many they are. The query has %s for its WHERE clause.
func queryAllByID[T any](
	ctx context.Context,
	s *Store,
	into func(*T) columns,
	query string,
	ids []string,
) ([]T, error) {
	found := []T{}
	for batch := range slices.Chunk(ids, maxInClauseValues) {
		f := &whereClause{}
		whereIn(f, "id", batch)
		rows, err := queryAll(ctx, s, into, fmt.Sprintf(query, f), f.args...)
		if err != nil {
			return nil, err
		}
		found = append(found, rows...)
	}
	return found, nil
}

// queryOne runs a query and returns its first row, or ErrNotFound.
func queryOne[T any](ctx context.Context, s *Store, into func(*T) columns, query string, args ...any) (T, error) {
	var none T
	found, err := queryAll(ctx, s, into, query, args...)
	if err != nil {
		return none, err
	}
	if len(found) == 0 {
		return none, ErrNotFound
	}
	return found[0], nil
}

// scanValue reads a row that has one column.
func scanValue[T any](value *T) columns { return columns{value} }

// millisColumn reads a column of Unix milliseconds.
type millisColumn struct{ *time.Time }

func (m millisColumn) Scan(value any) error {
	millis, ok := value.(int64)
	if !ok {
		return fmt.Errorf("a time is stored as %T", value)
	}
	if millis != 0 {
		*m.Time = time.UnixMilli(millis).UTC()
	}
	return nil
}

// whereClause builds a WHERE clause with numbered arguments.
type whereClause struct {
	clauses []string
	args    []any
}

// where adds a condition in which each ? stands for an argument.
func (f *whereClause) where(clause string, args ...any) {
	var numbered strings.Builder
	for _, arg := range args {
		f.args = append(f.args, arg)
		before, after, _ := strings.Cut(clause, "?")
		numbered.WriteString(before + "$" + strconv.Itoa(len(f.args)))
		clause = after
	}
	f.clauses = append(f.clauses, numbered.String()+clause)
}

// whereIn adds the condition that a column has one of the values. With no values it adds nothing.
func whereIn[T ~string](f *whereClause, column string, values []T) {
	if len(values) == 0 {
		return
	}
	args := xslices.Map(values, func(value T) any { return string(value) })
	f.where(column+" IN (?"+strings.Repeat(", ?", len(values)-1)+")", args...)
}

// String puts the first condition last. A View starts with its long list of repositories, which costs the most to test,
// and SQLite tests conditions in the order in which they are written.
func (f *whereClause) String() string {
	return " WHERE " + strings.Join(slices.Concat(f.clauses[1:], f.clauses[:1]), " AND ")
}

// formatLikePattern returns the LIKE pattern for text that holds the given text. The escape character is a backslash.
func formatLikePattern(text string) string {
	return "%" + strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`).Replace(text) + "%"
}
