package dashboard

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"agentgate/internal/app/store"
	"agentgate/internal/model"
	"agentgate/internal/report"
	"agentgate/internal/review"
)

// reviewPageSize is how many items of each list one page of a review holds.
const reviewPageSize = 200

type reviewView struct {
	store.Review
	Revision revisionLink
	Pull     store.Pull
	Outcome  store.Event // of the pull request, if it was merged or closed
	Headline string
	Basis    string

	GrantCount int
	Grants     []reviewGrant
	Toolsets   []report.ToolsetDiff
	Notes      []report.Note
	Unreviewed []review.Unreviewed
	Findings   findingList
	Suppressed findingList
	Existing   findingList
	Decisions  []store.DecisionSummary
	Pager      pager
	PartPager  pager
}

type reviewGrant struct {
	model.Grant
	Stored     store.Grant
	Subject    report.Name
	Pending    bool
	ApprovedBy []string
}

// findingList is a list of findings, and where they are.
type findingList struct {
	Revision revisionLink
	Items    []*model.Finding
}

var reviewPage = newPage[reviewView]("review")

func (r *request) showReview() error { return r.renderReview(r.http.PathValue("id"), false) }

// showLatestReview serves the address that a comment links to. It does not redirect, so that reloading the page
// shows the newest review.
func (r *request) showLatestReview() error {
	// What is not a number reads as 0, which names nothing.
	repo, _ := strconv.ParseInt(r.http.PathValue("repo"), 10, 64)
	number, _ := strconv.Atoi(r.http.PathValue("number"))
	pull, err := r.view.LoadPullRequest(r.ctx, repo, number)
	if err != nil {
		return err
	}
	return r.renderReview(pull.ReviewID, true)
}

func (r *request) renderReview(id string, isLatestRequested bool) error {
	id, err := r.view.ResolveReviewID(r.ctx, id, isLatestRequested)
	if err != nil {
		return err
	}
	p := &queryParser{query: r.query}
	page := p.parsePage(reviewPageSize)
	partNumber := p.parseNumber("part", 1, maxPage)
	if p.err != nil {
		return p.err
	}
	stored, err := r.view.LoadReviewPart(r.ctx, id, partNumber-1)
	if err != nil {
		return err
	}
	detail := stored.Detail
	commit := revisionLink{repoLink: r.newRepoLink(stored.Repo), Ref: stored.HeadSHA}
	grants := listGrantsByRisk(detail)
	notes := report.ListNotes(detail)
	toolsets := report.ListToolsetDiffs(detail)
	longest := max(
		len(grants), len(toolsets), len(notes), len(detail.Unreviewed),
		len(detail.Findings), len(detail.Suppressed), len(detail.Existing),
	)
	view := reviewView{
		Review:     stored,
		Revision:   commit,
		Headline:   report.FormatHeadline(detail),
		Basis:      report.FormatBasis(detail),
		GrantCount: len(grants),
		Grants:     slicePage(grants, page),
		Toolsets:   slicePage(toolsets, page),
		Notes:      slicePage(notes, page),
		Unreviewed: slicePage(detail.Unreviewed, page),
		Findings:   findingList{Revision: commit, Items: slicePage(detail.Findings, page)},
		Suppressed: findingList{Revision: commit, Items: slicePage(detail.Suppressed, page)},
		Existing:   findingList{Revision: commit, Items: slicePage(detail.Existing, page)},
		Pager:      r.query.newPager(page, longest),
		PartPager:  r.query.newKeyedPager("part", store.Page{Offset: partNumber - 1, Limit: 1}, stored.PartCount()),
	}
	if stored.PartCount() > 1 {
		view.Headline = fmt.Sprintf("A large review, part %d of %d", partNumber, stored.PartCount())
	}
	if stored.Number > 0 {
		if err := r.populatePull(&view); err != nil {
			return err
		}
	}
	reviewPage.Render(r.w, http.StatusOK, r.newFrame(view.Headline, "/changes"), view)
	return nil
}

func (r *request) populatePull(view *reviewView) error {
	var err error
	view.Pull, err = r.view.LoadPullRequest(r.ctx, view.Repo, view.Number)
	if store.IgnoreNotFound(err) != nil {
		return err
	}
	view.Decisions, err = r.view.ListDecisions(r.ctx, view.Repo, view.Number)
	if err != nil {
		return err
	}
	events, err := r.view.ListPullEvents(r.ctx, view.Repo, view.Number)
	if err != nil {
		return err
	}
	if view.Pull.State == store.Merged || view.Pull.State == store.Closed {
		view.Outcome = store.Event{State: view.Pull.State, Branch: view.Pull.BaseRef, At: view.Pull.UpdatedAt}
	}
	for _, event := range events {
		if event.State != store.Proposed && (event.State != store.Closed || view.Pull.State == store.Closed) {
			view.Outcome = event
		}
	}
	return nil
}

// listGrantsByRisk returns every grant of a review, the pending ones first and then by risk.
func listGrantsByRisk(r *review.Review) []reviewGrant {
	approvalState := r.IndexByGrant()
	var grants []reviewGrant
	for i := range r.Changes {
		change := &r.Changes[i]
		name := report.Name{Subject: change.Subject, BuiltIn: change.BuiltIn, New: change.Status == model.StatusAdded}
		for _, grant := range change.Grants {
			grants = append(grants, reviewGrant{
				Grant:      grant,
				Stored:     store.NewGrant(grant),
				Subject:    name,
				Pending:    approvalState.Pending[grant.ID],
				ApprovedBy: approvalState.ApprovedBy[grant.ID],
			})
		}
	}
	slices.SortStableFunc(grants, func(a, b reviewGrant) int {
		return cmp.Or(model.CompareTrueFirst(a.Pending, b.Pending), compareByRisk(a.Stored, b.Stored))
	})
	return grants
}
