package github

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"
)

// Repo calls the API about one repository.
type Repo struct {
	*Installation
	owner, name string
	client      client // the installation's, with its calls counted against this repository
	treeErr     error  // if set, the answer to every request for a tree
}

// NewRepo returns the client for a repository of the installation.
func (i *Installation) NewRepo(owner, name string) *Repo {
	return &Repo{
		Installation: i,
		owner:        owner,
		name:         name,
		client:       client{api: i.client.api, repo: formatRepoPath(owner, name)},
	}
}

// WithoutTrees returns a copy of r whose FetchTree fails with err.
func (r *Repo) WithoutTrees(err error) *Repo {
	restricted := *r
	restricted.treeErr = err
	return &restricted
}

func formatRepoPath(owner, name string) string {
	return "repos/" + url.PathEscape(owner) + "/" + url.PathEscape(name)
}

// formatPath returns a path of the API under the repository's.
func (r *Repo) formatPath(format string, args ...any) string {
	return r.client.repo + fmt.Sprintf(format, args...)
}

// FetchInfo returns the repository.
func (r *Repo) FetchInfo(ctx context.Context) (Repository, error) {
	return get[Repository](ctx, r.client, r.formatPath(""))
}

// FetchPullRequest returns a pull request.
func (r *Repo) FetchPullRequest(ctx context.Context, number int) (Pull, error) {
	return get[Pull](ctx, r.client, r.formatPath("/pulls/%d", number))
}

// ListOpenPulls lists the open pull requests.
func (r *Repo) ListOpenPulls(ctx context.Context) ([]Pull, error) {
	return list[Pull](ctx, r.client, r.formatPath("/pulls?state=open"))
}

// ListMergedPulls returns the merged ones among the 100 closed pull requests that were updated last.
func (r *Repo) ListMergedPulls(ctx context.Context) ([]Pull, error) {
	path := r.formatPath("/pulls?state=closed&sort=updated&direction=desc&per_page=100")
	closed, err := get[[]Pull](ctx, r.client, path)
	return slices.DeleteFunc(closed, func(pull Pull) bool { return pull.MergedAt.IsZero() }), err
}

// ListPullsForCommit lists the pull requests that contain a commit, or were merged as it. The list is empty for up to
// tens of seconds after a merge.
func (r *Repo) ListPullsForCommit(ctx context.Context, sha string) ([]Pull, error) {
	return list[Pull](ctx, r.client, r.formatPath("/commits/%s/pulls", escapePath(sha)))
}

// FetchBranchTip returns the commit that a branch is at.
func (r *Repo) FetchBranchTip(ctx context.Context, branch string) (string, error) {
	type reference struct {
		Object ObjectRef `json:"object"`
	}
	ref, err := get[reference](ctx, r.client, r.formatPath("/git/ref/heads/%s", escapePath(branch)))
	return ref.Object.SHA, err
}

// Push is one update of a branch, from the repository's activity.
type Push struct {
	ID int64 `json:"id"` // a later push has a higher one
	// Kind is push, force_push, branch_creation, branch_deletion, pr_merge or merge_queue_merge.
	Kind   string    `json:"activity_type"`
	Ref    string    `json:"ref"`    // such as refs/heads/main
	Before string    `json:"before"` // all zeros for a new branch
	After  string    `json:"after"`  // all zeros for a deleted one
	Actor  User      `json:"actor"`
	At     time.Time `json:"timestamp"`
}

// ListPushes returns the last 100 updates of a branch, newest first.
func (r *Repo) ListPushes(ctx context.Context, branch string) ([]Push, error) {
	return get[[]Push](
		ctx,
		r.client,
		r.formatPath("/activity?per_page=100&ref=%s", url.QueryEscape("refs/heads/"+branch)),
	)
}

// ListPushesByActor returns the last 100 branch updates by login, newest first.
func (r *Repo) ListPushesByActor(ctx context.Context, login string) ([]Push, error) {
	return get[[]Push](ctx, r.client, r.formatPath("/activity?per_page=100&actor=%s", url.QueryEscape(login)))
}

// ListCommits returns up to n of the newest commits from sha back that modify path. An empty path matches every commit,
// and a zero since sets no limit.
func (r *Repo) ListCommits(ctx context.Context, sha, path string, since time.Time, n int) ([]Commit, error) {
	query := url.Values{"sha": {sha}, "per_page": {fmt.Sprint(n)}}
	if path != "" {
		query.Set("path", path)
	}
	if !since.IsZero() {
		query.Set("since", since.UTC().Format(time.RFC3339))
	}
	return get[[]Commit](ctx, r.client, r.formatPath("/commits?%s", query.Encode()))
}

// FetchFile returns a file of the default branch.
func (r *Repo) FetchFile(ctx context.Context, path string) (string, error) {
	return r.fetchContent(ctx, r.formatPath("/contents/%s", escapePath(path)))
}

// fetchContent fetches a file or a blob, which the REST API wraps in the same way.
func (r *Repo) fetchContent(ctx context.Context, path string) (string, error) {
	type content struct {
		Encoding string `json:"encoding"`
		Content  string `json:"content"`
	}
	file, err := get[content](ctx, r.client, path)
	if err != nil {
		return "", err
	}
	if file.Encoding != "base64" {
		return "", &Error{
			Call:    "the request for a file",
			Status:  http.StatusUnprocessableEntity,
			Message: "it is not a plain file of at most 1 MB",
		}
	}
	data, err := base64.StdEncoding.DecodeString(file.Content)
	return string(data), err
}

// Permission is a user's role in a repository.
type Permission string

// CanWrite reports whether the role has write access.
func (p Permission) CanWrite() bool { return p == "write" || p == "maintain" || p.IsAdmin() }

// IsAdmin reports whether the role is admin.
func (p Permission) IsAdmin() bool { return p == "admin" }

// FetchPermission returns the role of login, or "none" for an unknown user.
func (r *Repo) FetchPermission(ctx context.Context, login string) (Permission, error) {
	type collaborator struct {
		Permission Permission `json:"permission"`
	}
	response, err := get[collaborator](
		ctx,
		r.client,
		r.formatPath("/collaborators/%s/permission", url.PathEscape(login)),
	)
	if IsNotFound(err) {
		return "none", nil
	}
	return response.Permission, err
}
