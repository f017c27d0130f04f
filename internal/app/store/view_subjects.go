package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"agentgate/internal/model"
)

// Subject is a row of the inventory.
type Subject struct {
	model.Subject
	ID           string
	Repo         int64
	Path         string
	Capabilities model.Capability
	Reaches      model.Capability
	Risk         model.Risk
	Version      string // the same for copies that have the same behaviour
	Errors       int
	Warnings     int
	Evaluator    EvaluatorKey

	Versions int // among the subjects of this provider, kind and name in the view; see CountVersions
	Detail   SubjectDetail
}

// SubjectFilter selects subjects. Its zero value selects all.
type SubjectFilter struct {
	Words        []string // each is in the name, the path or the repository's name
	Repo         string   // names, separated by commas
	Name         string   // likewise
	Kinds        []model.Kind
	Risks        []model.Risk
	Capabilities model.Capability // it has all of these
	Reaches      model.Capability // it gets one of these only by starting others
	Drifted      bool
}

// SelectsWholeRepos reports whether the filter has no condition but Repo.
func (f SubjectFilter) SelectsWholeRepos() bool {
	return len(f.Words)+len(f.Name)+len(f.Kinds)+len(f.Risks) == 0 && f.Capabilities|f.Reaches == 0 && !f.Drifted
}

// splitNames returns the comma-separated names in text, and text itself, because a name may contain a comma.
func splitNames(text string) []string {
	text = norm.NFC.String(text)
	return slices.Compact(append(splitAtCommas(text), text))
}

// copiedKinds are the kinds whose subjects are copies of each other if they have the same provider and name.
// Here and below, an expression instead of `kind` keeps SQLite off an index that is far less selective.
const copiedKinds = `kind || '' IN ('agent', 'skill', 'plugin')`

const (
	subjectColumns = `id, repo_id, kind, name, scope, path, capabilities, reaches, risk_level, toolset, errors, warnings,
		access, provider`
	detailColumn = `, (SELECT detail FROM agent_details d WHERE d.id = agents.id)`
	subjectOrder = ` ORDER BY risk DESC, name, id`
)

func (s *Subject) columns() columns {
	return columns{
		&s.ID, &s.Repo, &s.Kind, &s.Name, &s.Scope, &s.Path, &s.Capabilities, &s.Reaches, &s.Risk, &s.Version,
		&s.Errors, &s.Warnings, &s.Evaluator, &s.Provider,
	}
}

func (s *Subject) columnsWithDetail() columns {
	s.Detail.Kind = model.KindAgent // rows of schema 1 name no kind
	return append(s.columns(), asJSON(&s.Detail))
}

func (v *View) newSubjectFilter(filter SubjectFilter) *whereClause {
	f := v.newFilter(filter.Repo)
	for _, word := range filter.Words {
		inRepoName := `repo_id + 0 IN (` + formatIDList(v.findReposContaining(word)) + `)`
		f.where(
			`(search LIKE ? ESCAPE '\' OR `+inRepoName+`)`,
			formatLikePattern(strings.ToLower(norm.NFC.String(word))),
		)
	}
	if filter.Name != "" {
		whereIn(f, "name", splitNames(filter.Name))
	}
	whereIn(f, "kind || ''", filter.Kinds)
	whereIn(f, "risk_level", filter.Risks)
	if filter.Capabilities != 0 {
		f.where(fmt.Sprintf("capabilities & %d = %[1]d", filter.Capabilities))
	}
	if filter.Reaches != 0 {
		f.where(fmt.Sprintf("reaches & %d <> 0", filter.Reaches))
	}
	if filter.Drifted {
		copies := v.newFilter("")
		copies.where(copiedKinds)
		f.where(`provider || kind || ' ' || name IN (SELECT provider || kind || ' ' || name FROM agents` +
			copies.String() + ` GROUP BY name, kind, provider HAVING MIN(toolset) <> MAX(toolset))`)
	}
	return f
}

// CountSubjects counts those that filter selects.
func (v *View) CountSubjects(ctx context.Context, filter SubjectFilter) (int, error) {
	return v.countRows(ctx, "agents", v.newSubjectFilter(filter))
}

// ListSubjectIDs returns a page of the subjects that filter selects, riskiest first.
func (v *View) ListSubjectIDs(ctx context.Context, filter SubjectFilter, page Page) ([]string, error) {
	f := v.newSubjectFilter(filter)
	return queryAll(
		ctx,
		v.store,
		scanValue[string],
		`SELECT id FROM agents`+f.String()+subjectOrder+page.formatClause(),
		f.args...)
}

// ListSubjects returns the view's subjects that have these ids. They keep their order if that is the order of
// ListSubjectIDs.
func (v *View) ListSubjects(ctx context.Context, ids []string, withDetail bool) ([]Subject, error) {
	selected := subjectColumns
	into := (*Subject).columns
	if withDetail {
		selected += detailColumn
		into = (*Subject).columnsWithDetail
	}
	subjects, err := queryAllByID(ctx, v.store, into, `SELECT `+selected+` FROM agents %s`+subjectOrder, ids)
	return slices.DeleteFunc(subjects, func(s Subject) bool { return v.byID[s.Repo] == nil }), err
}

// LoadSubject returns one subject with its detail.
func (v *View) LoadSubject(ctx context.Context, id string) (Subject, error) {
	found, err := v.ListSubjects(ctx, []string{id}, true)
	if err != nil {
		return Subject{}, err
	}
	if len(found) == 0 {
		return Subject{}, ErrNotFound
	}
	return found[0], nil
}

// CountVersions fills in each subject's Versions.
func (v *View) CountVersions(ctx context.Context, subjects []*Subject) error {
	if len(subjects) == 0 {
		return nil
	}
	names := make([]string, len(subjects))
	for i := range subjects {
		names[i] = subjects[i].Name
	}
	f := v.newFilter("")
	f.where(copiedKinds)
	whereIn(f, "name", names)
	into := func(s *Subject) columns { return columns{&s.Name, &s.Kind, &s.Provider, &s.Versions} }
	query := `SELECT name, kind, provider, COUNT(DISTINCT toolset) FROM agents` + f.String() +
		` GROUP BY name, kind, provider`
	counts, err := queryAll(ctx, v.store, into, query, f.args...)
	if err != nil {
		return err
	}
	versions := map[model.Subject]int{}
	for i := range counts {
		versions[counts[i].Subject] = counts[i].Versions
	}
	for i := range subjects {
		key := subjects[i].Subject
		key.Scope = ""
		subjects[i].Versions = versions[key]
	}
	return nil
}

// Version is one set of grants and guards among the copies of a subject.
type Version struct {
	Digest    string
	ExampleID string
	Copies    int
}

// ListVersions returns the versions among a subject's copies, the most common first.
func (v *View) ListVersions(ctx context.Context, subject model.Subject) ([]Version, error) {
	f := v.newFilter("")
	f.where(copiedKinds)
	f.where("name = ? AND kind = ? AND provider = ?", subject.Name, string(subject.Kind), string(subject.Provider))
	into := func(v *Version) columns { return columns{&v.Digest, &v.ExampleID, &v.Copies} }
	query := `SELECT toolset, MIN(id), COUNT(*) FROM agents` + f.String() +
		` GROUP BY toolset ORDER BY COUNT(*) DESC, toolset`
	return queryAll(ctx, v.store, into, query, f.args...)
}

// SubjectGroup counts the subjects that are alike in kind, capabilities and risk.
type SubjectGroup struct {
	Kind         model.Kind
	Capabilities model.Capability
	Risk         model.Risk
	Count        int
}

// ListSubjectGroups counts all the subjects of the view.
func (v *View) ListSubjectGroups(ctx context.Context) ([]SubjectGroup, error) {
	query := `SELECT kind, capabilities, risk_level, COUNT(*) FROM agents` + v.newFilter("").String() +
		` GROUP BY kind, capabilities, reaches, risk_level`
	into := func(g *SubjectGroup) columns { return columns{&g.Kind, &g.Capabilities, &g.Risk, &g.Count} }
	return queryAll(ctx, v.store, into, query)
}
