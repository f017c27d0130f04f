package job

import (
	"errors"
	"log/slog"
	"testing"
	"time"

	"agentgate/internal/app/queue"
	"agentgate/internal/app/store"
	"agentgate/internal/dev/storetest"
	"agentgate/internal/github"
)

// The outcomes of a task's attempt.
const (
	finished  = "finished"
	retried   = "retried"
	postponed = "postponed"
)

func classifyOutcome(err error) string {
	switch {
	case err == nil:
		return finished
	case queue.IsPostponed(err):
		return postponed
	}
	return retried
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newTestJob returns a job in repository 7 of installation 3. It has no GitHub client.
func newTestJob(t *testing.T) *Job {
	t.Helper()
	log := slog.New(slog.DiscardHandler)
	db, err := store.Open(t.Context(), storetest.NewAddress(t))
	requireNoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	q, err := queue.New(db, log)
	requireNoError(t, err)
	repo := store.Repo{ID: 7, Installation: 3, Owner: "acme", Name: "app"}
	requireNoError(t, db.SaveInstallation(t.Context(), repo.Installation, repo.Owner, false))
	requireNoError(t, db.SaveRepo(t.Context(), repo))
	return &Job{Env: &Env{Store: db, Queue: q}, Log: log, Repo: repo}
}

func TestHandleError(t *testing.T) {
	j := newTestJob(t)
	for _, c := range []struct {
		err      error
		attempt  int
		expected string
	}{
		{nil, 1, finished},
		{&github.RateLimitError{}, 1, postponed},
		{&github.Error{Status: 403}, SilentAttempts, retried},
		{&github.Error{Status: 403}, queue.MaxAttempts, postponed},
		{&github.Error{Status: 502}, queue.MaxAttempts, postponed},
		{&github.Error{Status: 404}, SilentAttempts + 1, retried},
		{&github.Error{Status: 422}, SilentAttempts - 1, retried},
		{&github.Error{Status: 422}, SilentAttempts, finished},
		{errors.New("a bug"), queue.MaxAttempts, retried},
	} {
		j.Attempt = c.attempt
		if actual := classifyOutcome(j.handleError(t.Context(), c.err)); actual != c.expected {
			t.Errorf("%v at attempt %d: the task is %s, expected %s", c.err, c.attempt, actual, c.expected)
		}
	}
}

func TestPersistentRejectionEndsTaskOfRemovedRepo(t *testing.T) {
	j := newTestJob(t)
	j.Attempt = SilentAttempts
	rejection := &github.Error{Status: 403}
	if err := j.handleError(t.Context(), rejection); err == nil {
		t.Error("the task ended while its repository is installed")
	}
	if _, err := j.Store.LoadTask(t.Context(), "sync 3"); err != nil {
		t.Errorf("no sync was queued: %v", err)
	}
	requireNoError(t, j.Store.RemoveRepo(t.Context(), j.Repo.Installation, j.Repo.ID, time.Now()))
	requireNoError(t, j.handleError(t.Context(), rejection))
}

func TestTaskIsPostponedWhileSuspendedAndDroppedAfterUninstall(t *testing.T) {
	j := newTestJob(t)
	assertOutcome := func(expected string) {
		t.Helper()
		_, loadErr := j.Store.LoadRepo(t.Context(), j.Repo.ID)
		if actual := classifyOutcome(j.handleMissingRepo(t.Context(), j.Repo.ID, loadErr)); actual != expected {
			t.Errorf("the task is %s, expected %s", actual, expected)
		}
	}
	requireNoError(t, j.Store.SaveInstallation(t.Context(), j.Repo.Installation, j.Repo.Owner, true))
	assertOutcome(postponed)
	requireNoError(t, j.Store.RemoveInstallation(t.Context(), j.Repo.Installation, time.Now()))
	assertOutcome(finished)
}

func TestIgnoreRejection(t *testing.T) {
	for _, c := range []struct {
		err     *github.Error
		attempt int
		ignored bool
	}{
		{&github.Error{Status: 422}, 1, true},
		{&github.Error{Status: 403, Message: "Unable to create comment because issue is locked."}, 1, true},
		{&github.Error{Status: 403}, optionalCallAttempts - 1, false},
		{&github.Error{Status: 403}, optionalCallAttempts, true},
		{&github.Error{Status: 502}, optionalCallAttempts, false},
	} {
		j := &Job{Attempt: c.attempt, Log: slog.New(slog.DiscardHandler)}
		if ignored := j.IgnoreRejection(c.err) == nil; ignored != c.ignored {
			t.Errorf("%v at attempt %d: ignored is %t", c.err, c.attempt, ignored)
		}
	}
}
