package fakehub

import (
	"cmp"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"
)

// Repo is a repository. The logins author and maintainer may write to it, and admin administers it.
type Repo struct {
	ID int64

	hub                     *Hub
	installation            *Installation
	name                    string
	defaultBranch           string
	createdAt               time.Time
	public                  bool
	removedFromInstallation bool
	permissions             map[string]string // permissions by login
	rules                   []rule
	protection              *Protection
	hasMergeQueue           atomic.Bool

	refs         map[string]string
	updates      []refUpdate
	pulls        []*Pull
	runs         map[string][]*Run // by commit
	runsByID     map[int64]*Run
	workflowRuns []*WorkflowRun
}

func (r *Repo) fullName() string { return r.installation.Account + "/" + r.name }

func (r *Repo) toSummaryJSON() object {
	return object{"id": r.ID, "name": r.name, "full_name": r.fullName(), "private": !r.public}
}

func (r *Repo) toJSON() object {
	repo := r.toSummaryJSON()
	repo["owner"] = r.installation.toAccountJSON()
	repo["default_branch"] = r.defaultBranch
	repo["open_issues_count"] = len(filter(r.pulls, (*Pull).isOpen))
	repo["created_at"] = r.createdAt
	// A second for each push, so that pushes in a quick test can be told apart.
	repo["pushed_at"] = time.Unix(int64(1_700_000_000+len(r.updates)), 0).UTC()
	repo["custom_properties"] = object{"teams": []string{"one", "two"}} // which go-github cannot decode
	return repo
}

// SetPermission sets a person's permission: admin, write, read or none.
func (r *Repo) SetPermission(login, permission string) {
	defer r.hub.lock()()
	r.permissions[login] = permission
}

// MakePublic lets everyone read the repository.
func (r *Repo) MakePublic() {
	defer r.hub.lock()()
	r.public = true
}

// Import makes the commits in a local repository's objects directory available, with main at one of them.
func (r *Repo) Import(objectsDir, main string) error {
	if err := r.hub.git.addAlternate(objectsDir); err != nil {
		return err
	}
	r.initializeMain(main)
	return nil
}

// initializeMain puts main at a commit that was pushed before the App could hear of it, and then announces the
// repository.
func (r *Repo) initializeMain(sha string) {
	r.hub.applySingleEventChange(func() *Event {
		r.updateRef(refUpdate{kind: branchCreation, actor: "maintainer", branch: "main", after: sha})
		return r.newSelectionEvent("added")
	})
}

func (r *Repo) isVisibleTo(login string) bool {
	return r.permissions[login] != "" && r.permissions[login] != "none"
}

// findPullByNumber returns a pull request, or nil. The hub must be locked.
func (r *Repo) findPullByNumber(text string) *Pull {
	number, err := strconv.Atoi(text)
	if err != nil || number < 1 || number > len(r.pulls) {
		return nil
	}
	return r.pulls[number-1]
}

func (h *Hub) addRepoRoutes(route router) {
	route("GET "+repoPath, h.requirePermission("metadata:read", getRepo))
	route("GET "+repoPath+"/collaborators/{login}/permission", h.requirePermission("metadata:read", getPermission))
	route("GET "+repoPath+"/activity", h.requirePermission("contents:read", h.listActivity))
}

func getRepo(r *request) (int, any) { return http.StatusOK, r.repo.toJSON() }

// getPermission always answers as a public repository does, where strangers may read.
func getPermission(r *request) (int, any) {
	return http.StatusOK, object{"permission": cmp.Or(r.repo.permissions[r.PathValue("login")], "read")}
}

// SetDefaultBranch makes another branch the default one.
func (r *Repo) SetDefaultBranch(login, branch string) {
	r.hub.applySingleEventChange(func() *Event {
		changes := object{"default_branch": object{"from": r.defaultBranch}}
		r.defaultBranch = branch
		return r.newEvent("repository", "edited", login, object{"changes": changes})
	})
}
