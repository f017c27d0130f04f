package store

import (
	"context"

	"agentgate/internal/approval"
)

const (
	decisionColumns = `kind, via, source_id, login, teams, reason, review_id, at, earliest`
	fromDecisions   = ` FROM decisions WHERE repo_id = $1 AND number = $2 ORDER BY at, source_id`
)

// AddDecision records a decision, once. Decisions are only ever added, so they are the audit trail.
func (s *Store) AddDecision(ctx context.Context, repo int64, number int, d approval.Decision) error {
	const query = `INSERT INTO decisions (repo_id, number, ` + decisionColumns + `, covers, covered_count)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13) ON CONFLICT DO NOTHING`
	return s.exec(ctx, query, repo, number, d.Kind, d.Via, d.Source, d.Login, asJSON(&d.Teams), d.Reason, d.ReviewID,
		d.At, d.Earliest, asJSON(&d.Covers), len(d.Covers))
}

func scanDecision(d *approval.Decision) columns {
	return columns{
		&d.Kind, &d.Via, &d.Source, &d.Login, asJSON(&d.Teams), &d.Reason, &d.ReviewID,
		millisColumn{&d.At}, millisColumn{&d.Earliest},
	}
}

// ListDecisions returns a pull request's decisions, oldest first.
func (s *Store) ListDecisions(ctx context.Context, repo int64, number int) ([]approval.Decision, error) {
	into := func(d *approval.Decision) columns { return append(scanDecision(d), asJSON(&d.Covers)) }
	return queryAll(ctx, s, into, `SELECT `+decisionColumns+`, covers`+fromDecisions, repo, number)
}

// DecisionSummary is a decision that has a count in place of its Covers.
type DecisionSummary struct {
	approval.Decision
	CoveredCount int
}

func (s *Store) listDecisionSummaries(ctx context.Context, repo int64, number int) ([]DecisionSummary, error) {
	into := func(d *DecisionSummary) columns { return append(scanDecision(&d.Decision), &d.CoveredCount) }
	return queryAll(ctx, s, into, `SELECT `+decisionColumns+`, covered_count`+fromDecisions, repo, number)
}
