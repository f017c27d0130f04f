package github

import (
	"context"
	"net/http"
	"net/url"
	"slices"
)

// maxListedCommits bounds the history that is read to complete a truncated comparison.
const maxListedCommits = 1000

// Comparison holds the merge base of two commits, and the commits and files that the head adds.
type Comparison struct {
	MergeBase    Commit        `json:"merge_base_commit"`
	TotalCommits int           `json:"total_commits"`
	Commits      []Commit      `json:"commits"` // oldest first
	Files        []ChangedFile `json:"files"`   // at most 300, and none if the diff is too large for GitHub
	// Incomplete is set where there are too many commits to list. Commits then holds the newest.
	Incomplete bool `json:"-"`
}

// ChangedFile is one file of a comparison.
type ChangedFile struct {
	Name  string `json:"filename"`
	Patch string `json:"patch"`
}

// CompareCommits compares head with its merge base with base.
func (r *Repo) CompareCommits(ctx context.Context, base, head string) (Comparison, error) {
	path := r.formatPath("/compare/%s...%s", escapePath(base), escapePath(head))
	comparison, err := get[Comparison](ctx, r.client, path)
	if mayBeTooLarge(err) {
		// Only the first page holds the diff. Later ones still name the merge base.
		comparison, err = get[Comparison](ctx, r.client, path+"?per_page=1&page=2")
		comparison.Commits = nil
	}
	if err != nil || len(comparison.Commits) >= comparison.TotalCommits {
		return comparison, err
	}
	commits, complete, err := r.listCommitsSince(ctx, comparison.MergeBase.SHA, head)
	if complete || len(commits) > len(comparison.Commits) {
		comparison.Commits = commits
	}
	comparison.Incomplete = !complete
	return comparison, err
}

// FetchMergeBase returns one merge base of two commits, or "" if they have no history in common. It never changes, so
// it is cached.
func (r *Repo) FetchMergeBase(ctx context.Context, a, b string) (string, error) {
	// Only the first page holds the diff, which is not needed.
	path := r.formatPath("/compare/%s...%s?per_page=1&page=2", escapePath(a), escapePath(b))
	if base, cached := r.host.cache.mergeBases.GetIfPresent(path); cached {
		return base, nil
	}
	comparison, err := get[Comparison](ctx, r.client, path)
	if IsNotFound(err) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	r.host.cache.mergeBases.Set(path, comparison.MergeBase.SHA)
	return comparison.MergeBase.SHA, nil
}

// mayBeTooLarge reports whether err has a status that GitHub returns when a diff times out.
func mayBeTooLarge(err error) bool {
	return slices.Contains([]int{
		http.StatusUnprocessableEntity,
		http.StatusInternalServerError,
		http.StatusServiceUnavailable,
		http.StatusGatewayTimeout,
	}, GetStatusCode(err))
}

// listCommitsSince reads head's history for the commits that are not in the merge base's, and returns them oldest
// first.
func (r *Repo) listCommitsSince(
	ctx context.Context,
	mergeBase, head string,
) (commits []Commit, complete bool, err error) {
	var history []Commit
	err = forEachPage(ctx, r.client, r.formatPath("/commits?sha=%s", url.QueryEscape(head)), func(page []Commit) bool {
		history = append(history, page...)
		commits, complete = removeAncestors(history, mergeBase)
		return !complete && len(history) < maxListedCommits
	})
	slices.Reverse(commits)
	return commits, complete, err
}

// removeAncestors drops a commit and its ancestors from the newest part of a history. The result is complete if the
// rest of the history can hold only more of those ancestors.
func removeAncestors(history []Commit, sha string) (rest []Commit, complete bool) {
	parents := map[string][]ObjectRef{}
	for _, commit := range history {
		parents[commit.SHA] = commit.Parents
	}
	dropped := map[string]bool{}
	var drop func(sha string)
	drop = func(sha string) {
		if dropped[sha] {
			return
		}
		dropped[sha] = true
		for _, parent := range parents[sha] {
			drop(parent.SHA)
		}
	}
	drop(sha)

	complete = true
	for _, commit := range history {
		if dropped[commit.SHA] {
			continue
		}
		rest = append(rest, commit)
		for _, parent := range commit.Parents {
			if _, listed := parents[parent.SHA]; !listed && !dropped[parent.SHA] {
				complete = false
			}
		}
	}
	return rest, complete
}
