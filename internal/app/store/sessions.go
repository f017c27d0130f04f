package store

import (
	"context"
	"time"
)

// Session is a person's sign-in. Its token is encrypted with a key that only their browser has.
type Session struct {
	ID        string
	Login     string
	Token     string
	ExpiresAt time.Time
}

func (s *Session) columns() columns {
	return columns{&s.ID, &s.Login, &s.Token, millisColumn{&s.ExpiresAt}}
}

// AddSession stores a session.
func (s *Store) AddSession(ctx context.Context, session Session) error {
	const query = `INSERT INTO sessions (id, login, token, expires_at) VALUES ($1, $2, $3, $4)`
	return s.exec(ctx, query, session.ID, session.Login, session.Token, session.ExpiresAt)
}

// LoadSession returns a session that has not expired.
func (s *Store) LoadSession(ctx context.Context, id string) (Session, error) {
	const query = `SELECT id, login, token, expires_at FROM sessions WHERE id = $1 AND expires_at > $2`
	return queryOne(ctx, s, (*Session).columns, query, id, time.Now())
}

// DeleteSession ends a session.
func (s *Store) DeleteSession(ctx context.Context, id string) error {
	return s.exec(ctx, `DELETE FROM sessions WHERE id = $1`, id)
}
