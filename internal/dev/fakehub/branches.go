package fakehub

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"
)

// noCommit is what GitHub gives as the old commit of a new branch, and the new commit of a deleted one.
const noCommit = "0000000000000000000000000000000000000000"

// The activity types of GET /repos/{owner}/{repo}/activity.
const (
	plainPush      = "push"
	forcePush      = "force_push"
	branchCreation = "branch_creation"
	branchDeletion = "branch_deletion"
	pullMerge      = "pr_merge"
	queueMerge     = "merge_queue_merge"
)

// A refUpdate is one move of a branch.
type refUpdate struct {
	id            int64
	kind          string
	actor, branch string
	before, after string // empty where the branch does not exist
	at            time.Time
	lag           lag
}

// GetTip returns the commit that a branch is at, or "".
func (r *Repo) GetTip(branch string) string {
	defer r.hub.lock()()
	return r.refs[branch]
}

// getVisibleTip is Tip as the API shows it. The hub must be locked.
func (r *Repo) getVisibleTip(branch string) string {
	for _, update := range r.updates {
		if update.branch == branch && r.hub.isLagging(update.lag) {
			return update.before
		}
	}
	return r.refs[branch]
}

// Commit makes a commit that is on no branch. With an empty parent it is a root commit.
func (r *Repo) Commit(login, parent string, files Files) string {
	c := newCommit{author: login, at: r.hub.getBehaviour().now(), files: files}
	if parent != "" {
		c.parents = []string{parent}
	}
	return r.hub.git.commit(c)
}

// MergeCommit makes a merge of two commits that is on no branch. The files are further changes, made in the merge.
func (r *Repo) MergeCommit(login, ours, theirs string, files Files) string {
	return r.hub.git.commit(newCommit{
		author:  login,
		message: "Merge",
		at:      r.hub.getBehaviour().now(),
		parents: []string{ours, theirs},
		tree:    r.hub.git.mergeTrees(ours, theirs),
		files:   files,
	})
}

// Push commits to a branch, and returns the commit. A new branch starts from the default one, if that exists.
func (r *Repo) Push(login, branch string, files Files) string {
	unlock := r.hub.lock()
	parent := cmp.Or(r.refs[branch], r.refs[r.defaultBranch])
	unlock()
	sha := r.Commit(login, parent, files)
	r.push(login, branch, sha, plainPush)
	return sha
}

// ForcePush puts a branch at any commit. It counts as forced only if the branch loses commits.
func (r *Repo) ForcePush(login, branch, sha string) {
	kind := plainPush
	if before := r.GetTip(branch); before != "" && !r.hub.git.isAncestor(before, sha) {
		kind = forcePush
	}
	r.push(login, branch, sha, kind)
}

func (r *Repo) push(login, branch, sha, kind string) {
	r.hub.applyChange(func() []*Event {
		return r.updateRef(refUpdate{kind: kind, actor: login, branch: branch, after: sha})
	})
}

// updateRef moves a branch and the pull requests from it. The hub must be locked.
func (r *Repo) updateRef(update refUpdate) []*Event {
	update.id = r.hub.allocateID()
	update.at = r.hub.now()
	update.lag = r.hub.newLag(r.hub.behaviour.ReadLag)
	update.before = r.refs[update.branch]
	if update.before == "" {
		update.kind = branchCreation
	}
	r.updates = append(r.updates, update)

	events := []*Event{r.newEvent("push", "", update.actor, update.pushJSON())}
	if update.kind == branchDeletion {
		delete(r.refs, update.branch)
		return events
	}
	r.refs[update.branch] = update.after
	for _, pull := range r.pulls {
		if pull.isOpen() && !pull.fromFork && pull.branch == update.branch {
			events = append(events, pull.moveHead(update.actor, update.after))
		}
	}
	return events
}

func (u refUpdate) pushJSON() object {
	return object{
		"ref":     "refs/heads/" + u.branch,
		"before":  cmp.Or(u.before, noCommit),
		"after":   cmp.Or(u.after, noCommit),
		"created": u.kind == branchCreation,
		"deleted": u.kind == branchDeletion,
		"forced":  u.kind == forcePush,
		"pusher":  object{"name": u.actor},
	}
}

func (u refUpdate) toActivityJSON() object {
	return object{
		"id":            u.id,
		"ref":           "refs/heads/" + u.branch,
		"before":        cmp.Or(u.before, noCommit),
		"after":         cmp.Or(u.after, noCommit),
		"timestamp":     u.at,
		"activity_type": u.kind,
		"actor":         renderUser(u.actor),
	}
}

func (h *Hub) listActivity(r *request) (int, any) {
	branch := strings.TrimPrefix(r.FormValue("ref"), "refs/heads/")
	kind := r.FormValue("activity_type")
	actor := r.FormValue("actor")
	matches := func(expected, value string) bool { return expected == "" || expected == value }
	updates := filter(r.repo.updates, func(u refUpdate) bool {
		return !h.isLagging(u.lag) && matches(branch, u.branch) && matches(kind, u.kind) && matches(actor, u.actor)
	})
	if r.FormValue("direction") != "asc" {
		slices.Reverse(updates)
	}
	return http.StatusOK, renderCursorPage(r, "after", updates, refUpdate.toActivityJSON)
}
