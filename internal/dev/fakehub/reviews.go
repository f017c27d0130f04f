package fakehub

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// A review is a person's review of a pull request.
type review struct {
	id           int64
	login, state string
	commit       string
	submittedAt  time.Time
}

// Suggestion is a comment on lines of the diff.
type Suggestion struct {
	Path      string `json:"path"`
	Body      string `json:"body"`
	Line      int    `json:"line"`
	StartLine int    `json:"start_line"`
	Side      string `json:"side"`

	login string
}

// Review submits a review whose state is approved, changes_requested or commented, and returns its id.
func (p *Pull) Review(login, state string) (id int64) {
	hub := p.Repo.hub
	hub.applySingleEventChange(func() *Event {
		id = hub.allocateID()
		submitted := &review{id: id, login: login, state: state, commit: p.head, submittedAt: hub.now()}
		p.reviews = append(p.reviews, submitted)
		return p.newReviewEvent("submitted", login, submitted)
	})
	return id
}

// Dismiss dismisses a reviewer's review.
func (p *Pull) Dismiss(login string, id int64, reviewer string) {
	p.Repo.hub.applySingleEventChange(func() *Event {
		i := slices.IndexFunc(p.reviews, func(r *review) bool { return r.id == id && r.login == reviewer })
		p.reviews[i].state = "dismissed"
		return p.newReviewEvent("dismissed", login, p.reviews[i])
	})
}

// Suggestions returns the comments that reviews have left on lines.
func (p *Pull) Suggestions() []Suggestion {
	defer p.Repo.hub.lock()()
	return slices.Clone(p.suggestions)
}

// ListReviewRequests returns each request for a review that was made: a login, or a team's slug.
func (p *Pull) ListReviewRequests() []string {
	defer p.Repo.hub.lock()()
	return slices.Clone(p.requested)
}

func (p *Pull) newReviewEvent(action, sender string, r *review) *Event {
	submitted := r.toJSON()
	submitted["state"] = r.state // events give it in lower case
	payload := object{"review": submitted, "pull_request": p.toJSON(p.pullState)}
	return p.Repo.newEvent("pull_request_review", action, sender, payload)
}

func (r *review) toJSON() object {
	return object{
		"id":           r.id,
		"user":         renderUser(r.login),
		"state":        strings.ToUpper(r.state),
		"commit_id":    r.commit,
		"submitted_at": r.submittedAt,
	}
}

func listReviews(r *request) (int, any) {
	return http.StatusOK, renderPage(r, r.pull.reviews, (*review).toJSON)
}

func listSuggestions(r *request) (int, any) {
	return http.StatusOK, renderPage(r, r.pull.suggestions, func(s Suggestion) object {
		return object{"body": s.Body, "user": renderUser(s.login)}
	})
}

func requestReviewers(r *request) (int, any) {
	var expected struct {
		People []string `json:"reviewers"`
		Teams  []string `json:"team_reviewers"`
	}
	_ = json.Unmarshal(r.body, &expected)
	for _, login := range expected.People {
		if r.repo.permissions[login] == "" || login == r.pull.author {
			return newErrorResponse(http.StatusUnprocessableEntity, "Reviews may only be requested from collaborators.")
		}
	}
	if len(expected.Teams) > 0 && r.token.kind == workflowToken {
		return newErrorResponse(
			http.StatusUnprocessableEntity,
			"Could not resolve to a node with the global id of the team.",
		)
	}
	r.pull.requested = slices.Concat(r.pull.requested, expected.People, expected.Teams)
	return http.StatusCreated, r.pull.toJSON(r.pull.pullState)
}

func (h *Hub) createReview(r *request) (int, any) {
	var body struct {
		Commit   string       `json:"commit_id"`
		Event    string       `json:"event"`
		Text     string       `json:"body"`
		Comments []Suggestion `json:"comments"`
	}
	err := json.Unmarshal(r.body, &body)
	if err != nil || body.Event != "COMMENT" || body.Text == "" || !isID(body.Commit) {
		return h.rejectInvalidCall(r, "a review needs a commit, a body and the event COMMENT")
	}
	// The diff is the one that the API shows, which may lag.
	base := r.repo.getVisibleTip(r.pull.getVisibleState().base)
	patches := h.git.listPatches(must(h.git.findMergeBase(base, body.Commit)), body.Commit)
	for i, s := range body.Comments {
		if s.Side != "RIGHT" || s.StartLine >= s.Line || !slices.ContainsFunc(patches, s.isInOneHunk) {
			return h.rejectInvalidCall(r, "%s:%d is not in the diff", s.Path, s.Line)
		}
		body.Comments[i].login = r.token.login
	}
	r.pull.suggestions = append(r.pull.suggestions, body.Comments...)
	return http.StatusOK, object{"id": h.allocateID()}
}

func (s Suggestion) isInOneHunk(p patch) bool {
	if p.path != s.Path {
		return false
	}
	for line := range strings.Lines(p.hunks) {
		if !strings.HasPrefix(line, "@@") {
			continue
		}
		_, newRange, _ := strings.Cut(line, " +")
		start := 0
		count := 1 // git leaves out a count of 1
		_, _ = fmt.Sscanf(newRange, "%d,%d", &start, &count)
		if cmp.Or(s.StartLine, s.Line) >= start && s.Line < start+count {
			return true
		}
	}
	return false
}
