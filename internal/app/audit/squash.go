package audit

import (
	"context"
	"slices"

	"agentgate/internal/github"
	"agentgate/internal/pullrequest"
)

// restoreSquashedCommits replaces each commit that GitHub made by squashing or rebasing a pull request with that pull
// request's own commits. A squash names as its author whoever opened the pull request. Commits are oldest first.
func (f *pullFinder) restoreSquashedCommits(ctx context.Context, commits []github.Commit) ([]github.Commit, error) {
	var restored []github.Commit
	seen := map[string]bool{}
	callCount := 0
	for stack := slices.Clone(commits); len(stack) > 0; {
		commit := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if seen[commit.SHA] {
			continue
		}
		seen[commit.SHA] = true
		var originals []github.Commit
		if len(commit.Parents) == 1 && commit.Committer.Login != commit.Author.Login && callCount < maxBlamedCommits {
			callCount++
			var err error
			originals, err = f.listOriginalCommits(ctx, commit)
			if err := f.IgnoreRejection(err); err != nil {
				return nil, err
			}
		}
		if len(originals) == 0 {
			restored = append(restored, commit)
		}
		stack = append(stack, originals...)
	}
	slices.Reverse(restored)
	return restored, nil
}

// listOriginalCommits returns the commits of the pull request that was merged as commit, or nil if there is none.
func (f *pullFinder) listOriginalCommits(ctx context.Context, commit github.Commit) ([]github.Commit, error) {
	isSource := func(pull github.Pull) bool {
		return !pull.MergedAt.IsZero() && pull.MergeCommitSHA == commit.SHA && pull.Head.SHA != commit.SHA
	}
	candidates, err := f.listMerged(ctx)
	if err == nil && !slices.ContainsFunc(candidates, isSource) && commit.Committer.Login == github.WebFlowLogin {
		candidates, err = f.GitHub.ListPullsForCommit(ctx, commit.SHA)
	}
	index := slices.IndexFunc(candidates, isSource)
	if err != nil || index < 0 {
		return nil, err
	}
	head := candidates[index].Head.SHA
	comparison, err := f.GitHub.CompareCommits(ctx, commit.Parents[0].SHA, head)
	return pullrequest.NewCommitGraph(comparison.Commits).ListFirstParentFirst(head), err
}
