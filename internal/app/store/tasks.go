package store

import (
	"context"
	"time"
)

// Task is a queued unit of work. Requesting it again while it is queued only increments RequestCount.
type Task struct {
	Name, Kind, Args   string
	Installation, Repo int64
	Background         bool
	Front              bool // it has a job in the queue's front lane
	Delivery           string
	RequestCount       int64
	Crashes            Crashes // read, but not written, with the task
}

func (t *Task) columns() columns {
	return columns{
		&t.Name, &t.Kind, &t.Args, &t.Installation, &t.Repo, &t.Background, &t.Front, &t.Delivery, &t.RequestCount,
		&t.Crashes.Count, &t.Crashes.QuarantineCount, millisColumn{&t.Crashes.At},
	}
}

const selectTasks = `SELECT name, kind, args, installation_id, repo, background, front, delivery, wanted,
	COALESCE(c.crashes, 0), COALESCE(c.set_aside, 0), COALESCE(c.at, 0)
	FROM tasks LEFT JOIN crashes c ON c.task = name`

// RequestTask records that a task should run, with these as its newest arguments.
func (s *Store) RequestTask(ctx context.Context, t Task) error {
	const query = `INSERT INTO tasks
		(name, kind, args, installation_id, repo, background, front, delivery, wanted, added_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 1, $9)
		ON CONFLICT (name) DO UPDATE SET args = $3, background = tasks.background AND $6, front = tasks.front OR $7,
			delivery = $8, wanted = tasks.wanted + 1`
	now := time.Now()
	return s.exec(ctx, query, t.Name, t.Kind, t.Args, t.Installation, t.Repo, t.Background, t.Front, t.Delivery, now)
}

// LoadTask returns a task that is still queued.
func (s *Store) LoadTask(ctx context.Context, name string) (Task, error) {
	return queryOne(ctx, s, (*Task).columns, selectTasks+` WHERE name = $1`, name)
}

// ListTasks returns all the tasks that are queued.
func (s *Store) ListTasks(ctx context.Context) ([]Task, error) {
	return queryAll(ctx, s, (*Task).columns, selectTasks)
}

// FinishTask deletes a task, unless it was requested again since it was read.
func (s *Store) FinishTask(ctx context.Context, t Task) error {
	return s.exec(ctx, `DELETE FROM tasks WHERE name = $1 AND wanted = $2`, t.Name, t.RequestCount)
}

// FrontLoad is how many other tasks in the front lane belong to a task's installation, and to its repository.
type FrontLoad struct{ Installation, Repo int }

// CountFrontTasks counts the tasks that share the front lane with a task.
func (s *Store) CountFrontTasks(ctx context.Context, t Task) (FrontLoad, error) {
	const query = `SELECT COUNT(*), COUNT(*) FILTER (WHERE repo = $2) FROM tasks
		WHERE installation_id = $1 AND front = TRUE AND name <> $3`
	into := func(load *FrontLoad) columns { return columns{&load.Installation, &load.Repo} }
	return queryOne(ctx, s, into, query, t.Installation, t.Repo, t.Name)
}

// CountUrgentTasks counts an installation's urgent tasks, up to a limit.
func (s *Store) CountUrgentTasks(ctx context.Context, installation int64, limit int) (int, error) {
	const query = `SELECT COUNT(*)
		FROM (SELECT 1 FROM tasks WHERE installation_id = $1 AND background = FALSE LIMIT $2) AS urgent`
	return queryOne(ctx, s, scanValue[int], query, installation, limit)
}

// QueueState is how much work is waiting or running.
type QueueState struct {
	Urgent, Background int
	Oldest             time.Time // when the oldest urgent task was added
}

// LoadQueueState counts the tasks.
func (s *Store) LoadQueueState(ctx context.Context) (QueueState, error) {
	const query = `SELECT COUNT(*) FILTER (WHERE NOT background), COUNT(*) FILTER (WHERE background),
		COALESCE(MIN(added_at) FILTER (WHERE NOT background), 0) FROM tasks`
	into := func(q *QueueState) columns { return columns{&q.Urgent, &q.Background, millisColumn{&q.Oldest}} }
	return queryOne(ctx, s, into, query)
}

// Crashes is the record of a task that was running when a process died.
type Crashes struct {
	Count           int
	QuarantineCount int
	At              time.Time // of the first crash, or when the task was last quarantined
}

// SaveCrashes stores a task's record. A record with no crashes is deleted.
func (s *Store) SaveCrashes(ctx context.Context, task string, c Crashes) error {
	if c.Count == 0 {
		return s.exec(ctx, `DELETE FROM crashes WHERE task = $1`, task)
	}
	const query = `INSERT INTO crashes (task, crashes, set_aside, at) VALUES ($1, $2, $3, $4)
		ON CONFLICT (task) DO UPDATE SET crashes = $2, set_aside = $3, at = $4`
	return s.exec(ctx, query, task, c.Count, c.QuarantineCount, c.At)
}

// CountQuarantinedTasks counts the tasks that were quarantined since a time.
func (s *Store) CountQuarantinedTasks(ctx context.Context, since time.Time) (int, error) {
	return queryOne(ctx, s, scanValue[int], `SELECT COUNT(*) FROM crashes WHERE set_aside > 0 AND at >= $1`, since)
}
