package dashboard

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"agentgate/internal/report"

	"agentgate/internal/app/store"
	"agentgate/internal/model"
)

type subjectView struct {
	subjectRow
	// IsAbsent is set if the subject is not on the default branch, so that only its timeline is known.
	IsAbsent    bool
	Revision    revisionLink
	Facts       []string // messages
	Findings    findingList
	Tools       []toolRow
	AbsentTools [][]model.ToolReason // grouped by reason
	Grants      []subjectGrantRow    // those that are not tools
	Drift       drift
	Timeline    []grantRow
	Pager       pager
}

type toolRow struct {
	model.ToolReason
	Origin *grantRow // nil if the ledger does not say
}

type subjectGrantRow struct {
	store.Grant
	Origin *grantRow
}

var subjectPage = newPage[subjectView]("subject")

func (r *request) showSubject() error {
	p := &queryParser{query: r.query}
	page := p.parsePage(pageSize)
	if p.err != nil {
		return p.err
	}
	id := r.http.PathValue("id")
	timeline, total, err := r.findGrants(store.LedgerFilter{SubjectID: id}, page)
	if err != nil {
		return err
	}
	view := subjectView{Timeline: timeline, Pager: r.query.newLedgerPager(page, total)}

	found, err := r.view.LoadSubject(r.ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		view.IsAbsent = true
		found, err = r.loadRemovedSubject(id)
	}
	if err != nil {
		return err
	}
	view.subjectRow = subjectRow{Subject: found, Repo: r.newRepoLink(found.Repo)}
	view.Revision = revisionLink{repoLink: view.Repo, Ref: r.view.Repo(found.Repo).DefaultBranch}
	if !view.IsAbsent {
		if err := r.describeSubject(&view); err != nil {
			return err
		}
	}
	subjectPage.Render(r.w, http.StatusOK, r.newFrame(found.Name, "/agents"), view)
	return nil
}

// loadRemovedSubject returns the last recorded state of a subject that is not in the inventory.
func (r *request) loadRemovedSubject(id string) (store.Subject, error) {
	changes, err := r.view.ListChanges(r.ctx, store.LedgerFilter{SubjectID: id}, store.Page{Limit: 1})
	if err != nil {
		return store.Subject{}, err
	}
	if len(changes) == 0 {
		return store.Subject{}, store.ErrNotFound
	}
	last := &changes[0]
	seen := store.Subject{Subject: last.Detail.Subject, ID: id, Repo: last.Event.Repo, Path: last.Detail.Path}
	seen.Name = formatName(seen.Name)
	return seen, nil
}

func (r *request) describeSubject(view *subjectView) error {
	detail := &view.Detail
	origins, err := r.view.LoadOrigins(r.ctx, view.Subject)
	if err != nil {
		return err
	}
	findOrigin := func(grant store.Grant) *grantRow {
		if grant, ok := origins[grant.Key]; ok {
			return new(r.newGrantRow(grant))
		}
		return nil
	}

	if len(detail.Reasons) > 0 {
		view.Facts = report.ListFacts(&detail.Description)
	}
	view.Findings = findingList{Revision: view.Revision, Items: detail.Findings}
	for _, reason := range report.ListGrantedTools(detail.Reasons) {
		origin := findOrigin(store.NewToolGrant(reason.Tool, reason.Capability))
		view.Tools = append(view.Tools, toolRow{ToolReason: reason, Origin: origin})
	}
	view.AbsentTools = report.GroupAbsentTools(detail.Reasons)
	for _, grant := range detail.Grants {
		listed := func(tool toolRow) bool { return tool.Tool == grant.Label }
		if grant.Kind != model.GrantTool || !slices.ContainsFunc(view.Tools, listed) {
			view.Grants = append(view.Grants, subjectGrantRow{Grant: grant, Origin: findOrigin(grant)})
		}
	}
	slices.SortStableFunc(view.Grants, func(a, b subjectGrantRow) int { return compareByRisk(a.Grant, b.Grant) })
	view.Drift, err = r.compareCopies(view.Subject)
	return err
}

// compareByRisk orders grants by descending effect, then capability.
func compareByRisk(a, b store.Grant) int {
	return cmp.Or(cmp.Compare(b.Effect.Rank(), a.Effect.Rank()), cmp.Compare(b.Capability.Rank(), a.Capability.Rank()))
}
