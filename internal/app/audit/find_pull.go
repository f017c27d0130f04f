package audit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"agentgate/internal/app/inventory"

	"agentgate/internal/app/job"
	"agentgate/internal/app/store"
	"agentgate/internal/github"
)

const (
	// maxLag is how long after a merge we wait for GitHub to connect its commits with the pull request.
	maxLag = 2 * time.Minute
	// maxLookups bounds the pull requests, and the commits, that are asked about one by one.
	maxLookups = 10
)

var errLagging = fmt.Errorf("%w: GitHub has not linked a commit to its pull request", inventory.ErrNotReady)

// pullFinder finds the pull requests that made the commits of the default branch.
type pullFinder struct {
	*job.Job
	merged []github.Pull // the latest into any branch; nil until they are needed
	recent []github.Pull // the latest into the default branch; nil until they are needed
}

// findMergedPull returns the pull request that made the first of the steps, or the zero Pull if it was pushed directly.
func (f *pullFinder) findMergedPull(ctx context.Context, steps []step) (github.Pull, error) {
	if steps[0].push.Kind == "force_push" || steps[0].push.Kind == branchChangeKind {
		return github.Pull{}, nil
	}
	pull, err := f.findByCommit(ctx, steps[0].SHA)
	if err == nil && pull.Number == 0 {
		pull, err = f.findAmongRecent(ctx, steps)
	} else if err == nil && pull.IsStacked() && pull.MergeCommitSHA != steps[0].SHA {
		// GitHub may name a stack's bottom layer for an upper layer's commit.
		var layer github.Pull
		if layer, err = f.findAmongRecent(ctx, steps); layer.Number > 0 {
			pull = layer
		}
	}
	if err != nil || pull.Number == 0 {
		return github.Pull{}, err
	}
	// A commit of an old pull request can be pushed again, after a force push took it away.
	isNew, err := f.isUnrecorded(ctx, pull)
	if !isNew {
		return github.Pull{}, err
	}
	return pull, nil
}

// isUnrecorded reports whether a merge is still to be recorded.
func (f *pullFinder) isUnrecorded(ctx context.Context, pull github.Pull) (bool, error) {
	events, err := f.Store.ListPullEvents(ctx, f.Repo.ID, pull.Number)
	if err != nil {
		return false, err
	}
	mergedBeforeInstall := len(events) == 0 && pull.MergedAt.Before(f.Repo.AddedAt.Truncate(time.Second))
	return !mergedBeforeInstall && !slices.ContainsFunc(events, store.Event.IsOnDefaultBranch), nil
}

// findByCommit asks GitHub which pull request brought a commit into the default branch. For some time after a merge,
// GitHub names none.
func (f *pullFinder) findByCommit(ctx context.Context, sha string) (github.Pull, error) {
	pulls, err := f.GitHub.ListPullsForCommit(ctx, sha)
	if i := slices.IndexFunc(pulls, f.isMergedIntoDefault); i >= 0 {
		return pulls[i], nil
	}
	return github.Pull{}, f.IgnoreRejection(err)
}

func (f *pullFinder) isMergedIntoDefault(pull github.Pull) bool {
	return !pull.MergedAt.IsZero() && pull.GetTargetBranch() == f.Repo.DefaultBranch
}

// findAmongRecent looks for the first step among the recent merges. It returns errLagging if GitHub's data may be outdated.
func (f *pullFinder) findAmongRecent(ctx context.Context, steps []step) (github.Pull, error) {
	first := steps[0]
	if err := f.loadRecent(ctx, first.push.Kind == ""); err != nil {
		return github.Pull{}, err
	}
	// A rebase merge makes several commits in one push, and only the last is the pull request's merge commit.
	isMerge := first.push.Kind == "pr_merge" || first.push.Kind == "merge_queue_merge"
	for i, s := range steps {
		if i > 0 && (!isMerge || s.push.ID != first.push.ID) {
			break
		}
		if found := slices.IndexFunc(
			f.recent,
			func(p github.Pull) bool { return p.MergeCommitSHA == s.SHA },
		); found >= 0 {
			return f.recent[found], nil
		}
	}
	switch {
	case isMerge && time.Since(first.push.At) < maxLag:
		return github.Pull{}, errLagging
	case first.push.Kind == "" && len(f.recent) > 0:
		if err := f.checkUnlinkedMerges(ctx, steps[1:]); err != nil {
			return github.Pull{}, err
		}
		return f.findByCommit(ctx, first.SHA) // GitHub may have linked the commits since the first lookup
	}
	return github.Pull{}, nil
}

// listMerged returns the latest merges into any branch. The upper layers of a stack do not have the default one as their base.
func (f *pullFinder) listMerged(ctx context.Context) ([]github.Pull, error) {
	if f.merged == nil {
		merged, err := f.GitHub.ListMergedPulls(ctx)
		if err := f.IgnoreRejection(err); err != nil {
			return nil, err
		}
		f.merged = append([]github.Pull{}, merged...)
	}
	return f.merged, nil
}

// loadRecent lists the recent merges. If the activity does not say what kind of push it was, the list alone decides,
// so the pull requests that we know to change the configuration are looked up too.
func (f *pullFinder) loadRecent(ctx context.Context, withProposals bool) error {
	if f.recent != nil {
		return nil
	}
	merged, err := f.listMerged(ctx)
	if err != nil {
		return err
	}
	merged = slices.DeleteFunc(
		slices.Clone(merged),
		func(pull github.Pull) bool { return !f.isMergedIntoDefault(pull) },
	)
	var numbers []int
	if withProposals {
		numbers, err = f.Store.ListMergeCandidates(ctx, f.Repo.ID, f.Repo.DefaultBranch, maxLookups)
		if err != nil {
			return err
		}
	}
	for _, number := range numbers {
		if slices.ContainsFunc(merged, func(listed github.Pull) bool { return listed.Number == number }) {
			continue
		}
		pull, err := f.GitHub.FetchPullRequest(ctx, number)
		if err := f.IgnoreRejection(err); err != nil {
			return err
		}
		if f.isMergedIntoDefault(pull) {
			merged = append(merged, pull)
		}
	}
	f.recent = append([]github.Pull{}, merged...)
	return nil
}

// checkUnlinkedMerges returns errLagging if a pull request was merged moments ago, and GitHub connects it with none of
// the later steps. The step before those may then be one of its commits.
func (f *pullFinder) checkUnlinkedMerges(ctx context.Context, later []step) error {
	for _, pull := range f.recent {
		var commits []string // those that it may have made
		for _, s := range later {
			if pull.MergeCommitSHA == "" || pull.MergeCommitSHA == s.SHA {
				commits = append(commits, s.SHA)
			}
		}
		mergedElsewhere := pull.MergeCommitSHA != "" && len(commits) == 0
		if mergedElsewhere || time.Since(pull.MergedAt) > maxLag {
			continue
		}
		isNew, err := f.isUnrecorded(ctx, pull)
		if err != nil {
			return err
		}
		if !isNew {
			continue
		}
		if err := f.requireLinkedCommit(ctx, pull, commits[:min(len(commits), maxLookups)]); err != nil {
			return err
		}
	}
	return nil
}

func (f *pullFinder) requireLinkedCommit(ctx context.Context, pull github.Pull, commits []string) error {
	for _, sha := range commits {
		linked, err := f.findByCommit(ctx, sha)
		if err != nil || linked.Number == pull.Number {
			return err
		}
	}
	return errLagging
}
