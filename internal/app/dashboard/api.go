package dashboard

import (
	"net/http"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/xslices"
)

// The types in this file are the replies that docs/dashboard.md describes.

type apiSubject struct {
	ID         string `json:"id"`
	Repository string `json:"repository"`
	model.Subject
	Path           string           `json:"path"`
	Description    string           `json:"description"`
	Model          string           `json:"model"`
	PermissionMode string           `json:"permissionMode"`
	Foreground     apiToolset       `json:"foreground"`
	Background     apiToolset       `json:"background"`
	Unknown        []string         `json:"unknown"`
	Capabilities   model.Capability `json:"capabilities"`
	Reaches        model.Capability `json:"reaches"`
	Risk           model.Risk       `json:"risk"`
	Errors         int              `json:"errors"`
	Warnings       int              `json:"warnings"`
	IndexProblem   string           `json:"indexProblem,omitempty"`
	Answer         *apiAnswer       `json:"answer,omitempty"`
	OtherAnswers   []apiAnswer      `json:"otherAnswers,omitempty"`
}

type apiToolset struct {
	Launches bool     `json:"launches"`
	Tools    []string `json:"tools"`
	Except   []string `json:"except"`
}

type apiAnswer struct {
	Certain bool              `json:"certain"`
	Reason  string            `json:"reason"`
	Outcome string            `json:"outcome"`
	Sandbox model.Sandbox     `json:"sandbox,omitempty"`
	Program model.ProgramKind `json:"program,omitempty"`
	Path    string            `json:"path"`
	Line    int               `json:"line"`
}

// apiCallSummary is what the reply to a search for a call says besides its rows.
type apiCallSummary struct {
	Call         string   `json:"call,omitempty"`
	HiddenCount  int      `json:"hiddenByFilters,omitempty"`
	RelatedCalls []string `json:"relatedCalls,omitempty"`
}

// apiEvent is what a grant and a change both say of their event.
type apiEvent struct {
	Repository     string    `json:"repository"`
	State          string    `json:"state"`
	Branch         string    `json:"branch"`
	Pull           int       `json:"pull,omitempty"`
	Commit         string    `json:"commit"`
	PreviousBranch string    `json:"previousBranch,omitempty"`
	OpenedBy       string    `json:"openedBy"`
	PushedBy       []string  `json:"pushedBy"`
	MergedBy       string    `json:"mergedBy"`
	At             time.Time `json:"at"`
	Estimated      bool      `json:"atEstimated,omitempty"`
	Omitted        int       `json:"omittedRows,omitempty"`
	URL            string    `json:"url"`
}

type apiGrant struct {
	ID string `json:"id"`
	apiEvent
	model.Subject
	SubjectID     string           `json:"subjectId"`
	Grant         string           `json:"grant"`
	GrantKind     model.GrantKind  `json:"grantKind"`
	Key           string           `json:"key"`
	Direction     store.Direction  `json:"direction"`
	Risk          model.Risk       `json:"risk"`
	Capabilities  model.Capability `json:"capabilities"`
	Summary       string           `json:"summary,omitempty"`
	Example       string           `json:"example,omitempty"`
	IsSignificant bool             `json:"widening"`
	Persistent    bool             `json:"held"`
	Sequence      int64            `json:"sequence,omitempty"`
	Renamed       *model.Subject   `json:"renamed,omitempty"`

	Authors               []string       `json:"authors"`
	ApprovedBy            []string       `json:"approvedBy"`
	ApprovedAt            *time.Time     `json:"approvedAt"`
	Unapproved            bool           `json:"unapproved"`
	Approvals             []apiDecision  `json:"approvals"`
	OtherDecisions        []apiDecision  `json:"otherDecisions"`
	UnattributedApprovers []string       `json:"unattributedApprovers,omitempty"`
	Via                   []apiSideMerge `json:"via,omitempty"`
}

type apiDecision struct {
	Kind   string    `json:"kind"`
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	Reason string    `json:"reason,omitempty"`
}

type apiSideMerge struct {
	Pull      int           `json:"pull"`
	Branch    string        `json:"branch"`
	MergedBy  string        `json:"mergedBy"`
	At        time.Time     `json:"at"`
	Approvals []apiDecision `json:"approvals"`
}

// changeFields is model.Change without its UnmarshalJSON method, since json cannot embed a type that has one.
type changeFields model.Change

// apiChange is a change as `agentgate diff` prints it, with what the ledger adds.
type apiChange struct {
	apiEvent
	changeFields
	AgentID    string           `json:"agentId"`
	Author     string           `json:"author"`
	Authors    []string         `json:"authors"`
	ApprovedBy []string         `json:"approvedBy"`
	ApprovedAt *time.Time       `json:"approvedAt"`
	Grants     []apiChangeGrant `json:"widenings"` // takes the place of the change's own list
}

type apiChangeGrant struct {
	model.Grant
	Authors    []string   `json:"authors"`
	ApprovedBy []string   `json:"approvedBy"`
	ApprovedAt *time.Time `json:"approvedAt"`
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) {
	data, err := display.MarshalJSON(value)
	if err != nil {
		panic(err) // a bug in a response type, which net/http logs
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(data, '\n')) // fails only if the client has disconnected
}

// formatAbsoluteURL returns nil for an empty path.
func (r *request) formatAbsoluteURL(path string) *string {
	if path == "" {
		return nil
	}
	return new(r.PublicURL + path)
}

func (r *request) serveSubjectsJSON() error {
	p := &queryParser{query: r.query}
	page := p.parsePage(p.parseAPIPageSize())
	found, err := r.findSubjects(p, page)
	if err != nil {
		return err
	}
	if err := found.requireComplete(); err != nil {
		return err
	}
	rows, err := r.loadSubjectRows(found, true)
	if err != nil {
		return err
	}
	var summary apiCallSummary
	if call := found.call; call != nil {
		summary = apiCallSummary{Call: call.String(), HiddenCount: call.HiddenCount, RelatedCalls: call.RelatedCalls}
	}
	writeJSON(r.w, http.StatusOK, struct {
		apiCallSummary
		Agents       []apiSubject `json:"agents"`
		Total        int          `json:"total"`
		PendingRepos int          `json:"pendingRepositories,omitempty"`
		Next         *string      `json:"next"`
	}{
		apiCallSummary: summary,
		Agents:         xslices.Map(rows, subjectRow.toAPI),
		Total:          found.total,
		PendingRepos:   found.index.Repos - found.index.Done,
		Next:           r.formatAbsoluteURL(r.query.newPager(page, found.total).Next),
	})
	return nil
}

// readCursorPage reads one more row than the request selects, to learn whether there is a next page.
func readCursorPage[T any](
	r *request, size int, read func(store.Page) ([]T, error), getCursor func(*T) store.Cursor,
) (rows []T, next *string, err error) {
	rows, err = read(store.Page{Limit: size + 1})
	if err != nil || len(rows) <= size {
		return rows, nil, err
	}
	return rows[:size], r.formatAbsoluteURL(r.query.With("after", formatCursor(getCursor(&rows[size-1])))), nil
}

func (r *request) serveGrantsJSON() error {
	p := &queryParser{query: r.query}
	filter := p.parseLedgerFilter()
	size := p.parseAPIPageSize()
	if p.err != nil {
		return p.err
	}
	read := func(page store.Page) ([]store.LedgerRow, error) { return r.view.ListLedgerRows(r.ctx, filter, page) }
	grants, next, err := readCursorPage(r, size, read, (*store.LedgerRow).Cursor)
	if err != nil {
		return err
	}
	writeJSON(r.w, http.StatusOK, struct {
		Grants []apiGrant `json:"grants"`
		Next   *string    `json:"next"`
	}{xslices.Map(r.newGrantRows(grants), grantRow.toAPI), next})
	return nil
}

func (r *request) serveChangesJSON() error {
	p := &queryParser{query: r.query}
	filter := p.parseLedgerFilter()
	size := p.parseAPIPageSize()
	if p.err != nil {
		return p.err
	}
	read := func(page store.Page) ([]store.Change, error) { return r.view.ListChanges(r.ctx, filter, page) }
	changes, next, err := readCursorPage(r, size, read, (*store.Change).Cursor)
	if err != nil {
		return err
	}
	writeJSON(r.w, http.StatusOK, struct {
		Changes []apiChange `json:"changes"`
		Next    *string     `json:"next"`
	}{xslices.Map(r.newChangeRows(changes), changeRow.toAPI), next})
	return nil
}

func (s subjectRow) toAPI() apiSubject {
	toolset := func(t model.Toolset) apiToolset {
		return apiToolset{Launches: t.Launches, Tools: t.Tools, Except: t.Except}
	}
	reply := apiSubject{
		ID:             s.ID,
		Repository:     s.Repo.Name,
		Subject:        s.Detail.Subject,
		Path:           s.Detail.Path,
		Description:    s.Detail.Purpose,
		Model:          s.Detail.Model,
		PermissionMode: s.Detail.PermissionMode,
		Foreground:     toolset(s.Detail.Foreground),
		Background:     toolset(s.Detail.Background),
		Unknown:        s.Detail.UnknownTools,
		Capabilities:   s.Capabilities,
		Reaches:        s.Reaches,
		Risk:           s.Risk,
		Errors:         s.Errors,
		Warnings:       s.Warnings,
		IndexProblem:   s.Repo.IndexProblem,
	}
	if answers := xslices.Map(s.Answers, answerRow.toAPI); len(answers) > 0 {
		reply.Answer, reply.OtherAnswers = &answers[0], answers[1:]
	}
	return reply
}

func (a answerRow) toAPI() apiAnswer {
	return apiAnswer{
		Certain: a.Certain,
		Reason:  a.Reason,
		Outcome: outcomeNames[a.outcome],
		Sandbox: a.Sandbox,
		Program: a.ProgramKind,
		Path:    a.Path,
		Line:    a.Line,
	}
}

func (e eventRow) toAPI() apiEvent {
	return apiEvent{
		Repository:     e.Repo.Name,
		State:          e.State,
		Branch:         e.Branch,
		Pull:           e.Number,
		Commit:         e.SHA,
		PreviousBranch: e.PreviousBranch,
		OpenedBy:       e.GetOpener(),
		PushedBy:       e.ListPushers(),
		MergedBy:       e.MergedBy,
		At:             e.At.UTC(),
		Estimated:      e.Estimated,
		Omitted:        e.Omitted,
		URL:            e.URL(),
	}
}

func (g grantRow) toAPI() apiGrant {
	return apiGrant{
		ID:                    g.ID,
		apiEvent:              g.Event.toAPI(),
		Subject:               g.Subject,
		SubjectID:             g.SubjectID,
		Grant:                 g.Grant.Label,
		GrantKind:             g.Grant.Kind,
		Key:                   g.Grant.Key,
		Direction:             g.Direction,
		Risk:                  g.Grant.Risk,
		Capabilities:          g.Grant.Capability,
		Summary:               g.Grant.Summary,
		Example:               g.Grant.Example,
		IsSignificant:         g.IsSignificant(),
		Persistent:            g.Persistent,
		Sequence:              g.Event.Seq,
		Renamed:               g.Renamed,
		Authors:               g.Authors,
		ApprovedBy:            g.Approvers(),
		ApprovedAt:            findLatestApprovalTime(g.Approvals),
		Unapproved:            g.Unapproved,
		Approvals:             newAPIDecisions(g.Approvals),
		OtherDecisions:        newAPIDecisions(g.OtherDecisions),
		UnattributedApprovers: g.UnattributedApprovers,
		Via: xslices.Map(g.Via, func(m store.SideMerge) apiSideMerge {
			approvals := newAPIDecisions(m.Approvals)
			return apiSideMerge{
				Pull:      m.Number,
				Branch:    m.Branch,
				MergedBy:  m.MergedBy,
				At:        m.At.UTC(),
				Approvals: approvals,
			}
		}),
	}
}

func newAPIDecisions(signatures []store.Signature) []apiDecision {
	return xslices.Map(signatures, func(s store.Signature) apiDecision {
		return apiDecision{Kind: s.Kind, By: s.By, At: s.At.UTC(), Reason: s.Reason}
	})
}

// findLatestApprovalTime returns when the last of the approvals was given, or nil if there is none.
func findLatestApprovalTime(approvals []store.Signature) *time.Time {
	var last *time.Time
	for _, approval := range approvals {
		if last == nil || approval.At.After(*last) {
			last = new(approval.At.UTC())
		}
	}
	return last
}

func (c changeRow) toAPI() apiChange {
	reply := apiChange{
		apiEvent:     c.Event.toAPI(),
		changeFields: changeFields(c.Detail),
		AgentID:      c.SubjectID,
		Author:       c.Event.Author(),
		Authors:      c.Authors(),
		ApprovedBy:   c.Approvers(),
	}
	var approvals []store.Signature
	byGrantID := map[string]store.LedgerRow{}
	for _, row := range c.Rows {
		byGrantID[row.GrantID] = row
		approvals = append(approvals, row.Approvals...)
	}
	if len(reply.ApprovedBy) > 0 {
		reply.ApprovedAt = findLatestApprovalTime(approvals)
	}
	reply.Grants = xslices.Map(c.Detail.Grants, func(grant model.Grant) apiChangeGrant {
		row := byGrantID[grant.ID]
		return apiChangeGrant{
			Grant:      grant,
			Authors:    row.Authors,
			ApprovedBy: row.Approvers(),
			ApprovedAt: findLatestApprovalTime(row.Approvals),
		}
	})
	return reply
}
