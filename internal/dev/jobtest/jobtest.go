// Package jobtest lets a test call a job's handler directly, against the GitHub stand-in. Its queue never starts, so
// the test can inspect the tasks that the handler enqueued.
package jobtest

import (
	"log/slog"
	"slices"
	"testing"
	"time"

	"agentgate/internal/app/job"
	"agentgate/internal/app/queue"
	"agentgate/internal/app/setup"
	"agentgate/internal/app/store"
	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/storetest"
	"agentgate/internal/github"
	"agentgate/internal/metrics"
)

// Fixture is a stand-in with the App installed on the organisation acme, and a database that has the installation.
type Fixture struct {
	*job.Env
	Hub *fakehub.Hub
	Org *fakehub.Installation
	t   *testing.T
}

// New returns a fixture that is closed when the test ends.
func New(t *testing.T) *Fixture {
	t.Helper()
	f := &Fixture{Env: &job.Env{Metrics: metrics.New()}, Hub: fakehub.New(t.TempDir()), t: t}
	t.Cleanup(f.Hub.Close)
	f.Hub.RegisterApp(setup.LoadManifest().Permissions, nil)
	f.Org = f.Hub.AddOrganisation("acme").Install()

	var err error
	f.App, err = github.NewApp(github.NewHost(f.Hub.APIURL, f.Hub.WebURL, nil), fakehub.AppID, fakehub.GetPrivateKey())
	f.RequireNoError(err)
	f.Store, err = store.Open(t.Context(), storetest.NewAddress(t))
	f.RequireNoError(err)
	t.Cleanup(func() { _ = f.Store.Close() })
	f.Queue, err = queue.New(f.Store, slog.New(slog.DiscardHandler))
	f.RequireNoError(err)
	f.RequireNoError(f.Store.SaveInstallation(t.Context(), f.Org.ID, "acme", false))
	return f
}

// RequireNoError ends the test if err is not nil.
func (f *Fixture) RequireNoError(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// AddRepo adds a repository to the stand-in and to the database.
func (f *Fixture) AddRepo(name string, files fakehub.Files) *fakehub.Repo {
	f.t.Helper()
	repo := f.Org.AddRepo(name, files)
	row := store.Repo{ID: repo.ID, Installation: f.Org.ID, Owner: "acme", Name: name, DefaultBranch: "main"}
	f.RequireNoError(f.Store.SaveRepo(f.t.Context(), row))
	return repo
}

// NewExecution returns a first attempt that logs nothing.
func (f *Fixture) NewExecution() queue.Execution {
	return queue.Execution{Installation: f.Org.ID, Attempt: 1, Log: slog.New(slog.DiscardHandler)}
}

// NewJob returns the first attempt of a job in repo.
func (f *Fixture) NewJob(repo *fakehub.Repo) *job.Job {
	f.t.Helper()
	row, err := f.Store.LoadRepo(f.t.Context(), repo.ID)
	f.RequireNoError(err)
	client := f.App.GetInstallation(f.Org.ID).NewRepo(row.Owner, row.Name)
	return &job.Job{Env: f.Env, Execution: f.NewExecution(), Repo: row, GitHub: client, StartedAt: time.Now()}
}

// TakeTasks removes the queued tasks, and returns the sorted names of those of the given kind.
func (f *Fixture) TakeTasks(kind string) []string {
	f.t.Helper()
	tasks, err := f.Store.ListTasks(f.t.Context())
	f.RequireNoError(err)
	var names []string
	for _, task := range tasks {
		f.RequireNoError(f.Store.FinishTask(f.t.Context(), task))
		if task.Kind == kind {
			names = append(names, task.Name)
		}
	}
	slices.Sort(names)
	return names
}
