// Package storetest gives each test a database of its own.
package storetest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // the pgx driver
)

const postgresVariable = "AGENTGATE_TEST_POSTGRES"

// NewAddress returns an empty database: in PostgreSQL if AGENTGATE_TEST_POSTGRES has a server's URL, else a SQLite file.
func NewAddress(t testing.TB) string {
	t.Helper()
	if os.Getenv(postgresVariable) == "" {
		return NewSQLitePath(t)
	}
	return NewPostgresDatabase(t)
}

// NewSQLitePath returns the path of a SQLite file that does not exist yet.
func NewSQLitePath(t testing.TB) string { return filepath.Join(t.TempDir(), "agentgate.db") }

// NewPostgresDatabase returns an empty PostgreSQL database, or skips the test.
func NewPostgresDatabase(t testing.TB) string {
	t.Helper()
	address, err := url.Parse(os.Getenv(postgresVariable))
	if err != nil || address.Scheme == "" {
		t.Skip(postgresVariable + " is not set")
	}
	server, err := sql.Open("pgx", address.String())
	if err != nil {
		t.Fatal(err)
	}
	name := "test_" + strings.ToLower(rand.Text())
	if _, err := server.ExecContext(t.Context(), "CREATE DATABASE "+name); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_, _ = server.ExecContext(context.Background(), "DROP DATABASE "+name+" WITH (FORCE)")
		_ = server.Close()
	})
	address.Path = "/" + name
	return address.String()
}
