package store

import (
	"context"
	"time"
)

// Admission is what the limits on commands made of one command. The values are stored.
type Admission string

// The admissions.
const (
	Admitted      Admission = "admitted"
	WritersOnly   Admission = "writers-only" // it came in a flood, so it is dropped unless its author has write access
	FirstOverflow Admission = "too-many"     // it is the first past a person's limit, and gets only a reply
	Dropped       Admission = "dropped"
)

// Command is a command that was received.
type Command struct {
	Repo   int64
	ID     string
	Number int
	Login  string
}

// CommandLoad counts the commands that a repository received before this one.
type CommandLoad struct {
	Own        int // this person's recent ones on this pull request
	Unaccepted int // anyone's recent ones that were not accepted
	Accepted   int // this person's that were accepted, however long ago
}

// AdmitCommand records a command with the admission that decide gives it. Commands since the given time are recent.
// A command that is already recorded keeps its admission, so a job that tries again gets the same answer.
func (s *Store) AdmitCommand(
	ctx context.Context,
	c Command,
	since time.Time,
	decide func(CommandLoad) Admission,
) (Admission, error) {
	var admission Admission
	err := s.InTx(ctx, func(tx *Store) error {
		if tx.postgres {
			// One repository's commands are counted one at a time. SQLite has only one writer anyway.
			if err := tx.exec(ctx, `SELECT pg_advisory_xact_lock($1)`, c.Repo); err != nil {
				return err
			}
		}
		const find = `SELECT admission FROM commands WHERE repo_id = $1 AND id = $2`
		known, err := queryAll(ctx, tx, scanValue[string], find, c.Repo, c.ID)
		if err != nil {
			return err
		}
		if len(known) > 0 {
			admission = Admission(known[0])
			return nil
		}
		load, err := tx.countCommands(ctx, c, since)
		if err != nil {
			return err
		}
		admission = decide(load)
		const insert = `INSERT INTO commands (repo_id, id, number, login, admission, at) VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT DO NOTHING`
		return tx.exec(ctx, insert, c.Repo, c.ID, c.Number, c.Login, string(admission), time.Now())
	})
	return admission, err
}

func (s *Store) countCommands(ctx context.Context, c Command, since time.Time) (CommandLoad, error) {
	const query = `SELECT
			COUNT(*) FILTER (WHERE at >= $4 AND number = $2 AND login = $3),
			COUNT(*) FILTER (WHERE at >= $4 AND NOT accepted),
			COUNT(*) FILTER (WHERE accepted AND login = $3)
		FROM commands WHERE repo_id = $1`
	fields := func(l *CommandLoad) columns { return columns{&l.Own, &l.Unaccepted, &l.Accepted} }
	return queryOne(ctx, s, fields, query, c.Repo, c.Number, c.Login, since)
}

// AcceptCommand records that a command came from someone who may give it.
func (s *Store) AcceptCommand(ctx context.Context, c Command) error {
	return s.exec(ctx, `UPDATE commands SET accepted = TRUE WHERE repo_id = $1 AND id = $2`, c.Repo, c.ID)
}

// BlockCommand records that a command came from someone without write access.
func (s *Store) BlockCommand(ctx context.Context, c Command) error {
	const query = `INSERT INTO commands (repo_id, id, number, login, shut_out, at) VALUES ($1, $2, $3, $4, TRUE, $5)
		ON CONFLICT (repo_id, id) DO UPDATE SET shut_out = TRUE`
	return s.exec(ctx, query, c.Repo, c.ID, c.Number, c.Login, time.Now())
}

// ListBlockedCommands returns the ids of a pull request's commands that came from people without write access.
func (s *Store) ListBlockedCommands(ctx context.Context, repo int64, number int) ([]string, error) {
	const query = `SELECT id FROM commands WHERE repo_id = $1 AND number = $2 AND shut_out`
	return queryAll(ctx, s, scanValue[string], query, repo, number)
}

// WasBlocked reports whether one of a person's commands has been blocked since a time.
func (s *Store) WasBlocked(ctx context.Context, repo int64, login string, since time.Time) (bool, error) {
	const query = `SELECT EXISTS (SELECT 1 FROM commands WHERE repo_id = $1 AND login = $2 AND at >= $3 AND shut_out)`
	return queryOne(ctx, s, scanValue[bool], query, repo, login, since)
}

// BeginReply records that a reply is about to be posted, and reports whether this is the first try.
func (s *Store) BeginReply(ctx context.Context, c Command) (first bool, err error) {
	const query = `UPDATE commands SET replied = TRUE WHERE repo_id = $1 AND id = $2 AND NOT replied`
	return s.execAffectsRows(ctx, query, c.Repo, c.ID)
}
