package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/rivermigrate"
)

//go:embed migrations/*.sql
var migrations embed.FS

// IsPostgres reports whether a database's address is a PostgreSQL URL, and not a file.
func IsPostgres(address string) bool {
	return strings.HasPrefix(address, "postgres://") || strings.HasPrefix(address, "postgresql://")
}

// Open opens a SQLite file or a postgres:// URL, and brings its schema up to date.
func Open(ctx context.Context, address string) (*Store, error) {
	s, err := connect(address)
	if err != nil {
		return nil, err
	}
	return s.migrateOrClose(ctx)
}

func connect(address string) (*Store, error) {
	open := openSQLite
	if IsPostgres(address) {
		open = openPostgres
	}
	s, err := open(address)
	if err != nil {
		return nil, fmt.Errorf("cannot open the database: %w", err)
	}
	return s, nil
}

func openPostgres(address string) (*Store, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("its URL is malformed") // the parser's error would show the password
	}
	config, err := pgx.ParseConfig(address)
	if err != nil {
		return nil, err
	}
	// By default pgx prepares named statements. They belong to one server connection, so they fail behind a pooler
	// such as PgBouncer in transaction mode.
	if !parsed.Query().Has("default_query_exec_mode") {
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	db := stdlib.OpenDB(*config)
	db.SetMaxOpenConns(16)
	db.SetMaxIdleConns(16)
	return &Store{writer: db, reader: db, postgres: true}, nil
}

func openSQLite(path string) (*Store, error) {
	if strings.Contains(path, "://") {
		return nil, errors.New("it must be a file's path or a postgres:// URL")
	}
	// Create the file first, because SQLite would make it readable by everyone.
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600) //nolint:gosec // the operator's own setting
	if err != nil {
		return nil, err
	}
	_ = file.Close()

	escaped := (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()
	address := "file:" + escaped + "?_pragma=busy_timeout(10000)&_pragma=temp_store(memory)"
	writer, err := openCachingPool(address + "&_pragma=journal_mode(wal)&_pragma=synchronous(full)&_txlock=immediate")
	if err != nil {
		return nil, err
	}
	reader, err := openCachingPool(address + "&_pragma=query_only(1)&_pragma=cache_size(-16000)")
	if err != nil {
		return nil, err
	}
	writer.SetMaxOpenConns(1)
	reader.SetMaxOpenConns(4)
	reader.SetMaxIdleConns(4)
	return &Store{writer: writer, reader: reader, writerSemaphore: make(chan struct{}, 1)}, nil
}

func (s *Store) migrateOrClose(ctx context.Context) (*Store, error) {
	if err := s.migrate(ctx); err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("cannot prepare the database: %w", err)
	}
	return s, nil
}

func (s *Store) migrate(ctx context.Context) error {
	if s.postgres {
		// The lock serializes replicas that start together. The lock ends with the transaction.
		lock, err := s.writer.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = lock.Rollback() }()
		const takeLock = `SELECT pg_advisory_xact_lock(hashtext('agentgate migrations'))`
		if _, err := lock.ExecContext(ctx, takeLock); err != nil {
			return err
		}
	}
	if err := s.migrateOwnTables(ctx); err != nil {
		return err
	}
	if err := s.upgradeChanges(ctx); err != nil {
		return err
	}
	return s.migrateRiverTables(ctx)
}

func (s *Store) migrateOwnTables(ctx context.Context) error {
	dialect := goose.DialectSQLite3
	if s.postgres {
		dialect = goose.DialectPostgres
	}
	files, _ := fs.Sub(migrations, "migrations") // embedded
	migrator, err := goose.NewProvider(dialect, s.writer, files)
	if err != nil {
		return err
	}
	if _, err := migrator.Up(ctx); err != nil {
		return err
	}
	stored, newestKnown, err := migrator.GetVersions(ctx)
	if err != nil {
		return err
	}
	if stored > newestKnown {
		return fmt.Errorf(
			"schema version %d exceeds the supported version %d; run a newer agentgate",
			stored,
			newestKnown,
		)
	}
	return nil
}

func (s *Store) migrateRiverTables(ctx context.Context) error {
	migrator, err := rivermigrate.New(s.Driver(), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}
