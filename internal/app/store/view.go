package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"agentgate/internal/review"
	"agentgate/internal/xslices"
)

// View is the store restricted to the repositories that one user can read. Every query of the dashboard goes through one.
type View struct {
	Repos []Repo // sorted by name, and with only the fields that pages show

	store *Store
	byID  map[int64]*Repo
	ids   []int64
}

// Page selects a part of a list.
type Page struct{ Offset, Limit int }

func (p Page) formatClause() string { return fmt.Sprintf(" LIMIT %d OFFSET %d", p.Limit, p.Offset) }

// LoadView returns the view of those of the repositories that are still installed.
func (s *Store) LoadView(ctx context.Context, visible []int64) (*View, error) {
	query := `SELECT r.id, r.owner, r.name, r.default_branch, r.indexed_at, r.index_problem, r.agents, r.subjects,
		r.indexed_by, r.requirement, r.call_index FROM repos r WHERE r.id IN (` + formatIDList(visible) + `) AND r.removed_at = 0 AND ` + liveInstallation
	repos, err := queryAll(ctx, s, func(r *Repo) columns {
		return columns{
			&r.ID,
			&r.Owner,
			&r.Name,
			&r.DefaultBranch,
			millisColumn{&r.IndexedAt},
			&r.IndexProblem,
			&r.AgentCount,
			&r.SubjectCount,
			&r.IndexedBy,
			&r.Requirement,
			&r.CallIndexDigest,
		}
	}, query)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(repos, func(a, b Repo) int {
		return cmp.Or(strings.Compare(a.Owner, b.Owner), strings.Compare(a.Name, b.Name))
	})

	v := &View{Repos: repos, store: s, byID: make(map[int64]*Repo, len(repos))}
	for i := range repos {
		v.ids = append(v.ids, repos[i].ID)
		v.byID[repos[i].ID] = &repos[i]
	}
	return v, nil
}

// formatIDList formats ids for an IN clause. The 0 keeps an empty list valid.
func formatIDList(ids []int64) string {
	list := []byte("0")
	for _, id := range ids {
		list = strconv.AppendInt(append(list, ','), id, 10)
	}
	return string(list)
}

// Repo returns a repository of the view, or nil.
func (v *View) Repo(id int64) *Repo { return v.byID[id] }

// selectRepoIDs returns the ids of the view's repositories that pass a test.
func (v *View) selectRepoIDs(predicate func(*Repo) bool) []int64 {
	var ids []int64
	for i := range v.Repos {
		if predicate(&v.Repos[i]) {
			ids = append(ids, v.Repos[i].ID)
		}
	}
	return ids
}

// findReposContaining returns the repositories whose owner/name holds the text.
func (v *View) findReposContaining(text string) []int64 {
	text = strings.ToLower(text)
	return v.selectRepoIDs(func(r *Repo) bool { return strings.Contains(strings.ToLower(r.FullName()), text) })
}

// FindRepos returns the repositories that the Repo field of a filter selects.
func (v *View) FindRepos(name string) []*Repo {
	return xslices.Map(v.findReposNamed(name), func(id int64) *Repo { return v.byID[id] })
}

// ListUnknownRepos returns the names in the Repo field of a filter that select no repository.
func (v *View) ListUnknownRepos(names string) []string {
	return slices.DeleteFunc(splitAtCommas(names), func(name string) bool { return len(v.findReposByName(name)) > 0 })
}

// splitAtCommas returns the values in text, without surrounding white space and without empty ones.
func splitAtCommas(text string) []string {
	var values []string
	for value := range strings.SplitSeq(text, ",") {
		if value = strings.TrimSpace(value); value != "" {
			values = append(values, value)
		}
	}
	return values
}

// findReposNamed returns the repositories that any of the comma-separated names selects, or all if there is no name.
func (v *View) findReposNamed(names string) []int64 {
	list := splitAtCommas(names)
	if len(list) == 0 {
		return v.ids
	}
	isSelected := map[int64]bool{}
	for _, name := range list {
		for _, id := range v.findReposByName(name) {
			isSelected[id] = true
		}
	}
	return v.selectRepoIDs(func(r *Repo) bool { return isSelected[r.ID] })
}

// findReposByName returns the repositories called owner/name or just name, or else those whose names hold the text.
func (v *View) findReposByName(text string) []int64 {
	exact := v.selectRepoIDs(func(r *Repo) bool {
		return strings.EqualFold(r.Name, text) || strings.EqualFold(r.FullName(), text)
	})
	if len(exact) > 0 {
		return exact
	}
	return v.findReposContaining(text)
}

// Up to so many repositories with so many subjects, it is quicker to look each up than to pass over all rows in order.
const (
	maxLookupRepos    = 40
	maxLookupSubjects = 1000
)

// newFilter starts a query's conditions with the view's repositories, narrowed to a name if one is given.
func (v *View) newFilter(repo string) *whereClause {
	ids := v.findReposNamed(repo)
	column := "repo_id"
	if !v.store.postgres && !v.isSmallSelection(ids) {
		column = "+repo_id" // SQLite uses no index for an expression
	}
	return &whereClause{clauses: []string{column + " IN (" + formatIDList(ids) + ")"}}
}

func (v *View) isSmallSelection(repos []int64) bool {
	if len(repos) > maxLookupRepos {
		return false
	}
	subjects := 0
	for _, id := range repos {
		subjects += v.byID[id].SubjectCount
	}
	return subjects <= maxLookupSubjects
}

func (v *View) countRows(ctx context.Context, table string, f *whereClause) (int, error) {
	return queryOne(ctx, v.store, scanValue[int], `SELECT COUNT(*) FROM `+table+f.String(), f.args...)
}

// LoadReviewPart returns a review of one of the view's repositories, with the part at partIndex as its Detail.
func (v *View) LoadReviewPart(ctx context.Context, id string, partIndex int) (Review, error) {
	load := v.store.loadFirstPart
	if partIndex > 0 {
		load = func(ctx context.Context, id string) (Review, error) {
			return queryOne(ctx, v.store, (*Review).columns, selectReviews+`WHERE id = $1`, id)
		}
	}
	stored, err := load(ctx, id)
	if err != nil {
		return Review{}, err
	}
	if v.byID[stored.Repo] == nil || partIndex >= stored.PartCount() {
		return Review{}, ErrNotFound
	}
	stored.Grants = nil
	if partIndex > 0 {
		stored.Detail, err = loadReviewPart[*review.Review](
			ctx,
			v.store,
			stored.Repo,
			stored.partIDs[partIndex-1].Detail,
		)
	}
	return stored, err
}

// ListDecisions returns the approvals and revocations of a pull request in one of the view's repositories.
func (v *View) ListDecisions(ctx context.Context, repo int64, number int) ([]DecisionSummary, error) {
	if v.byID[repo] == nil {
		return nil, ErrNotFound
	}
	return v.store.listDecisionSummaries(ctx, repo, number)
}

// ListPullEvents returns the ledger's events for a pull request in one of the view's repositories.
func (v *View) ListPullEvents(ctx context.Context, repo int64, number int) ([]Event, error) {
	if v.byID[repo] == nil {
		return nil, ErrNotFound
	}
	return v.store.ListPullEvents(ctx, repo, number)
}

// LoadPullRequest returns a pull request of one of the view's repositories.
func (v *View) LoadPullRequest(ctx context.Context, repo int64, number int) (Pull, error) {
	if v.byID[repo] == nil {
		return Pull{}, ErrNotFound
	}
	return v.store.LoadPullRequest(ctx, repo, number)
}

// ListPendingPulls returns a page of the open pull requests that need approval, newest first, and how many there are.
func (v *View) ListPendingPulls(ctx context.Context, page Page) ([]Pull, int, error) {
	f := v.newFilter("")
	f.where("needs_approval = TRUE AND state = 'open'")
	total, err := v.countRows(ctx, "pulls", f)
	if err != nil {
		return nil, 0, err
	}
	query := selectPulls + f.String() + ` ORDER BY updated_at DESC, repo_id, number` + page.formatClause()
	pulls, err := queryAll(ctx, v.store, (*Pull).columns, query, f.args...)
	return pulls, total, err
}
