package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/program/artifact"
)

// ComponentRecord is one period in which a default branch had a component.
// Its JSON is stored, so fields may be added but not changed.
type ComponentRecord struct {
	ID   string `json:"-"` // empty for a record that is not stored yet
	Repo int64  `json:"-"`
	// Identity is equal for the same component in two commits.
	Identity  string          `json:"identity"`
	Component model.Component `json:"component"`
	Subject   model.Subject   `json:"subject"`
	// Commit has the component at its Path and Line.
	Commit string `json:"commit"`
	// GrantKeys holds the ComputeSubjectGrantKey of the grants whose approval is the component's.
	GrantKeys []string `json:"grants,omitempty"`
	// Removed is zero while the component is present.
	Added   ComponentChange `json:"added"`
	Removed ComponentChange `json:"removed,omitzero"`
}

// ComponentChange is the addition or the removal of a component.
type ComponentChange struct {
	At time.Time `json:"at"`
	// SHA is the commit that made the change. If it is empty, the change was only observed at At, and may be older.
	SHA    string `json:"sha,omitempty"`
	Number int    `json:"number,omitempty"` // of the pull request
}

// IsExact reports whether At is the time of the change itself.
func (c ComponentChange) IsExact() bool { return c.SHA != "" }

// IsPresent reports whether the default branch has the component now.
func (r *ComponentRecord) IsPresent() bool { return r.Removed.At.IsZero() }

func (r *ComponentRecord) columns() columns { return columns{&r.ID, &r.Repo, asJSON(r)} }

const selectComponents = `SELECT id, repo_id, detail FROM components `

// formatSortKey puts forbidden components first, then packages, then hosts, and removed components last.
func (r *ComponentRecord) formatSortKey() string {
	c := &r.Component
	group := "3"
	switch {
	case !r.IsPresent():
		group = "4"
	case c.Forbidden != "":
		group = "0"
	case c.PURL != "":
		group = "1"
	case c.Host != "":
		group = "2"
	}
	return display.Truncate(group+cmp.Or(c.PURL, c.Host, c.Name), 200)
}

func (r *ComponentRecord) buildRow(repo int64) columns {
	c := &r.Component
	var addedAt time.Time
	if r.Added.IsExact() {
		addedAt = r.Added.At
	}
	return columns{
		cmp.Or(r.ID, rand.Text()), repo, addedAt, r.Removed.At, string(c.Type), string(c.Provider), c.IsPinned,
		c.Forbidden != "", r.formatSortKey(), c.PURL, artifact.FormatSearchText(*c), asJSON(r),
	}
}

// UpdateComponents passes update the repository's records that are present, or were removed at or after since. It stores
// the records that update returns. Two calls for one repository do not overlap.
func (s *Store) UpdateComponents(
	ctx context.Context, repo int64, since time.Time, update func(stored []ComponentRecord) []ComponentRecord,
) error {
	const names = `id, repo_id, added_at, removed_at, type, provider, pinned, forbidden, sort_key, purl, search, detail`
	return s.InTx(ctx, func(tx *Store) error {
		exists, err := tx.execAffectsRows(ctx, `UPDATE repos SET name = name WHERE id = $1`, repo) // locks the row
		if err != nil || !exists {
			return err
		}
		const query = selectComponents + `WHERE repo_id = $1 AND (removed_at = 0 OR removed_at >= $2) ORDER BY id`
		stored, err := queryAll(ctx, tx, (*ComponentRecord).columns, query, repo, since)
		if err != nil {
			return err
		}
		var rows []columns
		for _, record := range update(stored) {
			rows = append(rows, record.buildRow(repo))
			if record.ID == "" {
				continue
			}
			if err := tx.exec(ctx, `DELETE FROM components WHERE id = $1`, record.ID); err != nil {
				return err
			}
		}
		return tx.insertRows(ctx, "components", names, rows)
	})
}

// SaveComponentCoverage stores the parts of a repository that were not searched for components.
func (s *Store) SaveComponentCoverage(ctx context.Context, repo int64, at time.Time, gaps []string) error {
	const query = `INSERT INTO component_coverage (repo_id, started_at, gaps) VALUES ($1, $2, $3)
		ON CONFLICT (repo_id) DO UPDATE SET gaps = $3`
	return s.exec(ctx, query, repo, at, asJSON(&gaps))
}
