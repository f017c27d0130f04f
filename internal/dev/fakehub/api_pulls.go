package fakehub

import (
	"cmp"
	"net/http"
	"slices"
)

const (
	readPulls  = "pull_requests:read"
	writePulls = "pull_requests:write"
)

func (h *Hub) addPullRoutes(route router) {
	const pull = repoPath + "/pulls/{number}"
	route("GET "+repoPath+"/pulls", h.requirePermission(readPulls, h.listPulls))
	route("GET "+repoPath+"/commits/{sha}/pulls", h.requirePermission(readPulls, h.listPullsWithCommit))
	route("GET "+pull, h.requirePermission(readPulls, getPull))
	route("GET "+pull+"/comments", h.requirePermission(readPulls, listSuggestions))
	route("GET "+pull+"/reviews", h.requirePermission(readPulls, listReviews))
	route("POST "+pull+"/reviews", h.requirePermission(writePulls, h.createReview))
	route("POST "+pull+"/requested_reviewers", h.requirePermission(writePulls, requestReviewers))
}

func getPull(r *request) (int, any) { return http.StatusOK, r.pull.toJSON(r.pull.getVisibleState()) }

func renderPullsPage(r *request, pulls []*Pull) (int, any) {
	return http.StatusOK, renderPage(r, pulls, func(p *Pull) object { return p.toListedJSON(p.getVisibleState()) })
}

func (h *Hub) listPulls(r *request) (int, any) {
	stateFilter := cmp.Or(r.FormValue("state"), "open")
	baseFilter := r.FormValue("base")
	pulls := filter(r.repo.pulls, func(p *Pull) bool {
		visible := p.getVisibleState()
		return !h.isLagging(p.openingLag) &&
			(stateFilter == "all" || visible.state == stateFilter) &&
			(baseFilter == "" || visible.base == baseFilter)
	})
	if r.FormValue("sort") == "updated" {
		slices.SortStableFunc(pulls, func(a, b *Pull) int { return a.updatedAt.Compare(b.updatedAt) })
	}
	if r.FormValue("direction") == "desc" {
		slices.Reverse(pulls)
	}
	return renderPullsPage(r, pulls)
}

// listPullsWithCommit lists the pull requests that contain a commit, or whose merge created it. As on GitHub, the list
// is empty for a commit that exists only in a fork, and names only the bottom layer for a stack's merge commit.
func (h *Hub) listPullsWithCommit(r *request) (int, any) {
	sha := r.PathValue("sha")
	if !r.repo.isOnBranch(sha) {
		return renderPullsPage(r, nil)
	}
	return renderPullsPage(r, filter(r.repo.pulls, func(p *Pull) bool {
		isUpperLayer := len(p.stack) > 0 && p.stack[0] != p
		if h.isLagging(p.openingLag) || h.isLagging(p.mergeLag) ||
			isUpperLayer && slices.Contains(p.mergedCommits, sha) {
			return false
		}
		if p.getVisibleState().head == sha || slices.Contains(p.mergedCommits, sha) {
			return true
		}
		return slices.ContainsFunc(h.listPullCommits(p), func(c commit) bool { return c.sha == sha })
	}))
}

// isOnBranch reports whether a commit is reachable from a branch of the repository, or ever was.
func (r *Repo) isOnBranch(sha string) bool {
	if slices.ContainsFunc(r.updates, func(update refUpdate) bool { return update.after == sha }) {
		return true
	}
	return slices.ContainsFunc(r.updates, func(update refUpdate) bool {
		return update.after != "" && r.hub.git.isAncestor(sha, update.after)
	})
}

// listPullCommits returns the commits that a pull request adds, or added, to its base.
func (h *Hub) listPullCommits(p *Pull) []commit {
	state := p.getVisibleState()
	base := cmp.Or(p.Repo.getVisibleTip(state.base), p.baseSHA)
	if state.mergeCommit != "" {
		base = p.mergedCommits[0] + "^"
	}
	return h.git.listCommitsBetween(base, state.head)
}
