package pullrequest

import (
	"context"

	"agentgate/internal/github"
	"agentgate/internal/lazy"
	"agentgate/internal/tree"
)

// maxForkPoints bounds the calls that one pull request can cost by merging its base branch again and again.
const maxForkPoints = 100

var errLongHistory = tree.LimitError(
	"the two branches are too far apart to find their merge bases; merge the base branch into the pull request",
)

// findOtherMergeBases returns the merge bases that GitHub does not name. There can be several when two branches have
// each merged the other, and git then merges against all of them. Reviewing against one alone can miss what the merge
// adds.
//
// Every merge base is a fork point of both branches, so the branch with the shorter history is enough to find them.
func (r *Reader) findOtherMergeBases(ctx context.Context, tip, head string) ([]string, error) {
	comparison, err := r.CompareCommits(ctx, tip, head)()
	if err != nil {
		return nil, err
	}
	primaryBase := comparison.MergeBase.SHA
	if primaryBase == tip || primaryBase == head {
		return nil, nil
	}
	forkPoints, ok := listForkPoints(comparison, primaryBase)
	if !ok {
		reverse, err := r.CompareCommits(ctx, head, tip)()
		if err != nil {
			return nil, err
		}
		forkPoints, ok = listForkPoints(reverse, primaryBase)
		if !ok {
			return nil, errLongHistory
		}
	}

	shared := make([]lazy.Future[string], len(forkPoints))
	for i, forkPoint := range forkPoints {
		shared[i] = lazy.Go(func() (string, error) { return r.client.FetchMergeBase(ctx, forkPoint, primaryBase) })
	}
	var others []string
	for i, forkPoint := range forkPoints {
		ancestor, err := shared[i]()
		if err != nil {
			return nil, err
		}
		if ancestor != forkPoint { // otherwise the named merge base descends from it
			others = append(others, forkPoint)
		}
	}
	return others, nil
}

// listForkPoints returns the commits outside a comparison that are parents of commits in it, except for one that is
// already known. It returns false if there are too many, or if the comparison does not list all its commits.
func listForkPoints(comparison github.Comparison, known string) (forkPoints []string, ok bool) {
	seen := map[string]bool{known: true}
	for _, commit := range comparison.Commits {
		seen[commit.SHA] = true
	}
	for _, commit := range comparison.Commits {
		for _, parent := range commit.Parents {
			if !seen[parent.SHA] {
				seen[parent.SHA] = true
				forkPoints = append(forkPoints, parent.SHA)
			}
		}
	}
	return forkPoints, len(forkPoints) <= maxForkPoints && !comparison.Incomplete
}

// history gives package tree the commits that it needs to merge several merge bases.
type history struct{ reader *Reader }

func (h history) Tree(ctx context.Context, sha string) (tree.Tree, error) {
	return h.reader.FetchTree(ctx, sha)()
}

func (h history) MergeBases(ctx context.Context, a, b string) ([]string, error) {
	if base, err := h.reader.client.FetchMergeBase(ctx, a, b); err != nil || base == "" {
		return nil, err
	}
	comparison, err := h.reader.CompareCommits(ctx, a, b)()
	if err != nil {
		return nil, err
	}
	others, err := h.reader.findOtherMergeBases(ctx, a, b)
	return append([]string{comparison.MergeBase.SHA}, others...), err
}
