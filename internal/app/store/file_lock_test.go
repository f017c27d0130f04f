package store

import (
	"log/slog"
	"os"
	"strings"
	"testing"

	"agentgate/internal/dev/storetest"
)

func TestASQLiteFileTakesOneServer(t *testing.T) {
	serve := func(path string) (*Store, error) {
		return OpenToServe(t.Context(), path, 0, slog.New(slog.DiscardHandler))
	}
	path, link := storetest.NewSQLitePath(t), storetest.NewSQLitePath(t)
	if err := os.Symlink(path, link); err != nil {
		t.Fatal(err)
	}
	first, err := serve(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{path, link} {
		if _, err := serve(name); err == nil || !strings.Contains(err.Error(), "another server is running") {
			t.Errorf("a second server on %s got %v", name, err)
		}
	}
	openStore(t, path) // as copy and doctor do

	if err := first.Close(); err != nil {
		t.Fatal(err)
	}
	next, err := serve(path)
	if err != nil {
		t.Fatal("after the first has stopped: ", err)
	}
	_ = next.Close()
}
