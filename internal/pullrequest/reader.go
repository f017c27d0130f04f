// Package pullrequest reviews a pull request through GitHub's API, and decides who may issue a command, which grants an
// approver authored and which pull requests are in a merge group. The App and the Action share it.
package pullrequest

import (
	"context"
	"time"

	"agentgate/internal/approval"
	"agentgate/internal/github"
	"agentgate/internal/lazy"
	"agentgate/internal/provider"
	"agentgate/internal/review"
	"agentgate/internal/tree"
)

// Reader reads one repository for one task. FetchTip, FetchTree and CompareCommits start their call at once and make it
// only once, so a caller saves a round trip by asking early for what it expects to need.
type Reader struct {
	client          *github.Repo
	isOrgRepository bool
	cache           *Cache

	tips        lazy.FutureMap[string, string]
	trees       lazy.FutureMap[string, tree.Tree]
	comparisons lazy.FutureMap[[2]string, github.Comparison]
}

// NewReader returns a reader. isOrgRepository is set for the repository that contains the organisation's policy.
func NewReader(client *github.Repo, isOrgRepository bool, cache *Cache) *Reader {
	return &Reader{client: client, isOrgRepository: isOrgRepository, cache: cache}
}

// FetchTip returns the commit that a branch is at.
func (r *Reader) FetchTip(ctx context.Context, branch string) lazy.Future[string] {
	return r.tips.Go(branch, func() (string, error) { return r.client.FetchBranchTip(ctx, branch) })
}

// FetchTree returns a commit's files. For "" it returns an empty tree, which stands for the parent of a first commit.
func (r *Reader) FetchTree(ctx context.Context, sha string) lazy.Future[tree.Tree] {
	return r.trees.Go(sha, func() (tree.Tree, error) {
		if sha == "" {
			return tree.Commit{Listing: tree.NewListing(nil), Contents: r.client}, nil
		}
		return r.client.FetchTree(ctx, sha)
	})
}

// CompareCommits returns the merge base of two commits, and what head adds to it.
func (r *Reader) CompareCommits(ctx context.Context, tip, head string) lazy.Future[github.Comparison] {
	return r.comparisons.Go([2]string{tip, head}, func() (github.Comparison, error) {
		return r.client.CompareCommits(ctx, tip, head)
	})
}

// LoadSnapshot reads the configuration in one commit.
func (r *Reader) LoadSnapshot(ctx context.Context, p review.EffectivePolicy, sha string) (*provider.Snapshot, error) {
	files, err := r.FetchTree(ctx, sha)()
	if err != nil {
		return nil, err
	}
	snapshots, err := provider.Load(ctx, r.buildOptions(p), files)
	if err != nil {
		return nil, err
	}
	return snapshots[0], nil
}

// Commits names the commits of a proposed change.
type Commits struct {
	Base string // the merge base
	// OtherBases contains further merge bases, in the rare case that there are any.
	OtherBases []string
	Head       string
	Tip        string // of the branch that the change would be merged into
}

// ResolveCommits finds the commits of a change that would merge head into a branch.
func (r *Reader) ResolveCommits(ctx context.Context, branch, head string) (Commits, github.Comparison, error) {
	commits := Commits{Head: head}
	r.FetchTree(ctx, head)
	tip, err := r.FetchTip(ctx, branch)()
	if err != nil {
		return commits, github.Comparison{}, err
	}
	r.FetchTree(ctx, tip)
	comparison, err := r.CompareCommits(ctx, tip, head)()
	if err != nil {
		return commits, github.Comparison{}, err
	}
	commits.Tip = tip
	commits.Base = comparison.MergeBase.SHA
	r.FetchTree(ctx, commits.Base)
	commits.OtherBases, err = r.findOtherMergeBases(ctx, tip, head)
	return commits, comparison, err
}

// LoadProposal reads the configuration before and after a change.
func (r *Reader) LoadProposal(
	ctx context.Context,
	p review.EffectivePolicy,
	commits Commits,
) (provider.Proposal, error) {
	trees, err := r.fetchTrees(ctx, commits.Base, commits.Head, commits.Tip)
	if err != nil {
		return provider.Proposal{}, err
	}
	base, head, tip := trees[0], trees[1], trees[2]
	if commits.Tip == commits.Base {
		tip = nil
	}
	if len(commits.OtherBases) > 0 {
		base, err = tree.MergeBase(ctx, history{reader: r}, append([]string{commits.Base}, commits.OtherBases...))
		if err != nil {
			return provider.Proposal{}, err
		}
	}
	return provider.LoadProposal(ctx, r.buildOptions(p), base, head, tip)
}

func (r *Reader) buildOptions(p review.EffectivePolicy) provider.Options {
	options := p.GetLoadOptions(r.isOrgRepository)
	options.Cache = r.cache.parsed
	return options
}

func (r *Reader) fetchTrees(ctx context.Context, shas ...string) ([]tree.Tree, error) {
	for _, sha := range shas {
		r.FetchTree(ctx, sha)
	}
	trees := make([]tree.Tree, len(shas))
	for i, sha := range shas {
		files, err := r.FetchTree(ctx, sha)()
		if err != nil {
			return nil, err
		}
		trees[i] = files
	}
	return trees, nil
}

// ReviewProposal reviews a proposal, with nothing approved yet.
func (r *Reader) ReviewProposal(p review.EffectivePolicy, proposal provider.Proposal) (*review.Review, error) {
	if !proposal.NeedsReview() {
		return review.New(p), nil
	}
	return review.Run(review.Input{
		Proposal:        proposal,
		Policy:          p,
		IsOrgRepository: r.isOrgRepository,
		Now:             time.Now(),
		RuleCache:       &r.cache.findings,
	})
}

// MergeReview is the review of merging a commit into a branch.
type MergeReview struct {
	*review.Review
	Version    Version
	Comparison github.Comparison
}

// ReviewMerge reviews merging a commit into a branch, with nothing approved yet.
func (r *Reader) ReviewMerge(ctx context.Context, p Policy, branch, head string) (MergeReview, error) {
	commits, comparison, err := r.ResolveCommits(ctx, branch, head)
	if err != nil {
		return MergeReview{}, err
	}
	proposal, err := r.LoadProposal(ctx, p.EffectivePolicy, commits)
	if err != nil {
		return MergeReview{}, err
	}
	if err := p.ValidateFor(proposal); err != nil {
		return MergeReview{}, err
	}
	result, err := r.ReviewProposal(p.EffectivePolicy, proposal)
	return MergeReview{Review: result, Version: Version{Commits: commits, BaseRef: branch}, Comparison: comparison}, err
}

// ApprovalCode returns the code that approves this review, or "" if nothing needs approval.
func (m MergeReview) ApprovalCode() approval.Code {
	return approval.NewCode(m.Version.Head, m.Version.BaseRef, m.Version.Tip, m.Grants())
}
