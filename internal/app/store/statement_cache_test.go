package store

import (
	"fmt"
	"path/filepath"
	"testing"
)

func TestCachedStatementsDoNotShareState(t *testing.T) {
	s, err := openSQLite(filepath.Join(t.TempDir(), "cache.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = s.Close() }()

	// The outer query stays open while the same text runs again, and while the cache overflows.
	const query = `SELECT $1 UNION ALL SELECT $1 + 1`
	err = s.InTx(t.Context(), func(tx *Store) error {
		outer, err := tx.tx.QueryContext(t.Context(), query, 100)
		if err != nil {
			return err
		}
		defer func() { _ = outer.Close() }()
		for expected := 100; outer.Next(); expected++ {
			for i := range maxCachedStatements + 1 {
				for _, text := range []string{query, fmt.Sprint(query, " + ", i)} {
					if actual, err := queryOne(t.Context(), tx, scanValue[int], text, i); err != nil || actual != i {
						t.Fatalf("%s: got %d and %v, expected %d", text, actual, err, i)
					}
				}
			}
			var actual int
			if err := outer.Scan(&actual); err != nil || actual != expected {
				t.Fatalf("the outer query: got %d and %v, expected %d", actual, err, expected)
			}
		}
		return outer.Err()
	})
	if err != nil {
		t.Fatal(err)
	}
}
