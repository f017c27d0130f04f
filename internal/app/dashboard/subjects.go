package dashboard

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"agentgate/internal/app/store"
	"agentgate/internal/model"
	"agentgate/internal/xslices"
)

type subjectRow struct {
	store.Subject
	Repo repoLink
	// Answers says how the subject runs the call that was searched for, the most certain way first.
	Answers []answerRow
}

type answerRow struct {
	callAnswer
	URL string // of the responsible line, or ""
}

// subjectMatches is the subjects that a request selects, in order.
type subjectMatches struct {
	// ids holds a page of a plain list, and callers a page of the search for a call.
	ids     []string
	callers []*callMatch
	total   int
	call    *callSummary // nil for a plain list
	// index covers the repositories that the filter selects.
	index indexState
}

// requireComplete returns errIndexing for an empty result that indexing may still fill, since an export has no banner.
func (m subjectMatches) requireComplete() error {
	if m.total == 0 && m.index.Done < m.index.Repos {
		return errIndexing
	}
	return nil
}

// selectPage returns a range of the matches.
func (m subjectMatches) selectPage(page store.Page) subjectMatches {
	m.ids, m.callers = slicePage(m.ids, page), slicePage(m.callers, page)
	return m
}

// findSubjects returns a page of the subjects that the query of p selects.
func (r *request) findSubjects(p *queryParser, page store.Page) (subjectMatches, error) {
	filter := p.parseSubjectFilter()
	callText := p.parseText("call")
	outcomes := parseChoices(p, "outcome", outcomeNames[:])
	if p.parseFlag("certain") {
		outcomes = []string{outcomeNames[outcomeCertain]}
	}
	if p.err != nil {
		return subjectMatches{}, p.err
	}
	found := subjectMatches{index: r.getIndexState(filter.Repo)}
	var err error
	if callText != "" {
		found.callers, found.call, err = r.findCallers(callText, filter, outcomes)
		found.total = len(found.callers)
		return found.selectPage(page), err
	}
	found.ids, found.total, err = listAndCount(
		page,
		func() ([]string, error) { return r.view.ListSubjectIDs(r.ctx, filter, page) },
		func() (int, error) { return r.view.CountSubjects(r.ctx, filter) },
	)
	return found, err
}

// loadSubjectRows returns a row for each match whose subject is still stored.
func (r *request) loadSubjectRows(found subjectMatches, withDetail bool) ([]subjectRow, error) {
	if found.call == nil {
		subjects, err := r.view.ListSubjects(r.ctx, found.ids, withDetail)
		return xslices.Map(subjects, r.newSubjectRow), err
	}
	ids := xslices.Map(found.callers, func(match *callMatch) string { return match.caller.ID })
	subjects, err := r.view.ListSubjects(r.ctx, ids, withDetail)
	byID := xslices.IndexBy(subjects, func(subject store.Subject) string { return subject.ID })
	var rows []subjectRow
	for _, match := range found.callers {
		subject, isStored := byID[match.caller.ID]
		if match.caller.ID == "" {
			whole := model.Subject{Kind: model.KindSource, Name: r.view.Repo(match.repo).FullName(), Scope: "."}
			subject = store.Subject{Subject: whole, Repo: match.repo, Risk: model.RiskHigh}
			subject.Detail.Subject = whole
		} else if !isStored {
			continue
		}
		rows = append(rows, r.newCallerRow(subject, match))
	}
	return rows, err
}

func (r *request) newSubjectRow(subject store.Subject) subjectRow {
	return subjectRow{Subject: subject, Repo: r.newRepoLink(subject.Repo)}
}

func (r *request) newCallerRow(subject store.Subject, match *callMatch) subjectRow {
	if match.scope != "" {
		subject.Scope, subject.Detail.Scope = match.scope, match.scope
	}
	row := r.newSubjectRow(subject)
	revision := revisionLink{repoLink: row.Repo, Ref: r.view.Repo(match.repo).DefaultBranch}
	for _, answer := range match.answers {
		shown := answerRow{callAnswer: *answer}
		shown.Path = cmp.Or(answer.Path, subject.Detail.Path, subject.Path)
		if shown.Path != "" {
			shown.Line = cmp.Or(answer.Line, match.caller.Line, 1)
			shown.URL = revision.FormatLineURL(shown.Path, shown.Line)
		}
		row.Answers = append(row.Answers, shown)
	}
	return row
}

type subjectList struct {
	Query query
	Index indexState
	Kinds []chip
	// FilterCount is the number of filters that are on, apart from the call and its outcome.
	FilterCount  int
	UnknownRepos []string
	// Problem is a message that says why the call was not searched for.
	Problem  string
	Call     *callSummary
	Outcomes []chip
	Rows     []subjectRow
	Pager    pager
}

var subjectsPage = newPage[subjectList]("subjects")

func (r *request) showSubjects() error {
	p := &queryParser{query: r.query}
	page := p.parsePage(pageSize)
	filter := p.parseSubjectFilter()
	if p.err != nil {
		return p.err
	}
	list := subjectList{
		Query:        r.query,
		Kinds:        newKindChips(r.query, filter.Kinds),
		UnknownRepos: r.view.ListUnknownRepos(filter.Repo),
	}
	for _, key := range []string{"q", "repo", "name", "kind", "risk", "capability", "reaches", "drifted"} {
		if r.query.Has(key) && r.query.Get(key) != allKinds {
			list.FilterCount++
		}
	}
	found, err := r.findSubjects(p, page)
	if problem, isBadRequest := errors.AsType[badRequest](err); isBadRequest {
		list.Problem = string(problem)
		subjectsPage.Render(r.w, http.StatusBadRequest, r.newFrame("Agents", "/agents"), list)
		return nil
	}
	if err != nil {
		return err
	}
	if list.Rows, err = r.loadSubjectRows(found, false); err != nil {
		return err
	}
	subjects := make([]*store.Subject, len(list.Rows))
	for i := range list.Rows {
		subjects[i] = &list.Rows[i].Subject
	}
	if err := r.view.CountVersions(r.ctx, subjects); err != nil {
		return err
	}
	list.Index, list.Call, list.Pager = found.index, found.call, r.query.newPager(page, found.total)
	if found.call != nil {
		list.Outcomes = newOutcomeChips(r.query, found.call.OutcomeCounts)
	}
	subjectsPage.Render(r.w, http.StatusOK, r.newFrame("Agents", "/agents"), list)
	return nil
}

func newOutcomeChips(q query, counts [outcomeCount]int) []chip {
	labels := [outcomeCount]string{"certain", "not certain", "could not be read", "only in a sandbox"}
	if q.IsEnabled("certain") {
		q.Values = maps.Clone(q.Values)
		q.Del("certain")
		q.Set("outcome", outcomeNames[outcomeCertain])
	}
	var chips []chip
	for i, count := range counts {
		if count > 0 || q.Contains("outcome", outcomeNames[i]) {
			chips = append(chips, q.NewChoiceChip("outcome", outcomeNames[i], fmt.Sprint(count, " ", labels[i])))
		}
	}
	return chips
}

// listIndexedKinds returns the kinds of subject that the index lists.
func listIndexedKinds() []model.Kind {
	return []model.Kind{model.KindAgent, model.KindSession, model.KindSkill, model.KindPlugin, model.KindWorkflow}
}

func newKindChips(q query, chosen []model.Kind) []chip {
	var chips []chip
	for _, kind := range listIndexedKinds() {
		on := slices.Contains(chosen, kind)
		chips = append(chips, chip{Text: string(kind) + "s", URL: q.With("kind", string(kind)), IsActive: on})
	}
	return append(chips, chip{Text: "all", URL: q.With("kind", allKinds), IsActive: len(chosen) == 0})
}
