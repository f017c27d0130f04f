package pullrequest

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"agentgate/internal/approval"
	"agentgate/internal/github"
	"agentgate/internal/provider"
	"agentgate/internal/review"
)

// maxStepCount bounds the commits and pushes of one person that are reviewed. Someone with more authored every grant.
const maxStepCount = 30

// AuthorQuery asks which of a review's grants one approver authored.
type AuthorQuery struct {
	Login      string
	ApprovedAt time.Time
	// HeadRef is the pull request's branch, or "" if that is in a fork.
	HeadRef string
	// Version and Grants are those of the review that is approved.
	Version Version
	Grants  approval.Grants
	// KnownPushes contains pushes that the activity may not list, newest first. One with no Ref went to the pull request.
	KnownPushes []github.Push
}

// FindAuthoredGrants returns the grants that the approver wrote, committed or pushed, by reviewing each of their commits
// and pushes. Where it cannot tell, they authored the grant.
func (r *Reader) FindAuthoredGrants(
	ctx context.Context,
	log *slog.Logger,
	p review.EffectivePolicy,
	query AuthorQuery,
) (approval.IDs, error) {
	authored, err := r.findAuthoredGrants(ctx, log, p, query)
	if IsPermanent(err) || github.IsNotFound(err) {
		return query.Grants.IDs(), nil
	}
	return authored, err
}

func (r *Reader) findAuthoredGrants(
	ctx context.Context,
	log *slog.Logger,
	p review.EffectivePolicy,
	query AuthorQuery,
) (approval.IDs, error) {
	if query.Version.Tip == "" {
		query.Version.Tip = query.Version.Base // a review of schema 1 has no tip
	}
	comparison, err := r.CompareCommits(ctx, query.Version.Tip, query.Version.Head)()
	if err != nil {
		return nil, err
	}
	commits := NewCommitGraph(comparison.Commits)
	pushes, err := r.listPushes(ctx, log, query, commits)
	if err != nil {
		return nil, err
	}
	moves := findMovesByLogin(query.Login, commits, pushes)
	if len(moves) > maxStepCount {
		return query.Grants.IDs(), nil
	}

	authored := approval.IDs{}
	for move := range moves {
		grants, err := r.findGrantsOfMove(ctx, p, move, commits, query)
		if err != nil {
			return nil, err
		}
		for id, grant := range grants {
			if _, isShown := query.Grants[id]; !isShown && !grant.Exempt {
				return query.Grants.IDs(), nil // the move may have removed a restriction on any of the grants
			}
			authored[id] = true
		}
		for id, grant := range query.Grants {
			if grant.OnceMerged { // no single step shows it
				authored[id] = true
			}
		}
	}
	return authored, nil
}

// listPushes returns the pushes to the pull request, and the approver's earlier pushes of its commits to any branch. The
// activity does not list pushes to a fork.
func (r *Reader) listPushes(
	ctx context.Context,
	log *slog.Logger,
	query AuthorQuery,
	commits CommitGraph,
) ([]github.Push, error) {
	byApprover, err := r.client.ListPushesByActor(ctx, query.Login)
	if err := IgnoreRejection(log, err); err != nil {
		return nil, err
	}
	// A known push may lack its Before, and then the activity's record of it is the better one.
	known := slices.DeleteFunc(slices.Clone(query.KnownPushes), func(push github.Push) bool {
		isListed := func(listed github.Push) bool { return listed.After == push.After }
		_, isInReview := commits[push.After]
		return push.Before == "" && isInReview && slices.ContainsFunc(byApprover, isListed)
	})
	pushes := slices.DeleteFunc(slices.Concat(known, byApprover), func(push github.Push) bool {
		_, isInReview := commits[push.After]
		return push.Ref != "" && (!isInReview || push.At.After(query.ApprovedAt))
	})
	if query.HeadRef == "" {
		return pushes, nil
	}
	newestFirst, err := r.client.ListPushes(ctx, query.HeadRef)
	if len(newestFirst) == 0 {
		isElsewhere := func(push github.Push) bool { return push.Ref != "refs/heads/"+query.HeadRef }
		newestFirst = slices.DeleteFunc(known, isElsewhere)
	}
	for _, push := range newestFirst {
		if push.After == query.Version.Base || IsZeroSHA(push.After) {
			break // the earlier pushes are merged already, or went to a deleted branch of the same name
		}
		pushes = append(pushes, push)
	}
	return pushes, IgnoreRejection(log, err)
}

// A move is a push, or a commit as seen from its first parent: whoever merges a branch answers for what it brings.
type move struct {
	from string // "" for a new branch or a root commit
	to   string
}

// findMovesByLogin returns a person's commits and pushes. A commit can name any author, but GitHub records the pusher.
func findMovesByLogin(login string, commits CommitGraph, pushes []github.Push) map[move]bool {
	isLogin := func(user github.User) bool { return strings.EqualFold(user.Login, login) }
	moves := map[move]bool{}
	for _, commit := range commits {
		switch {
		case !isLogin(commit.Author) && !isLogin(commit.Committer):
		case len(commit.Parents) == 0:
			moves[move{to: commit.SHA}] = true
		default:
			moves[move{from: commit.Parents[0].SHA, to: commit.SHA}] = true
		}
	}
	for _, push := range pushes {
		switch {
		case !isLogin(push.Actor):
		case IsZeroSHA(push.Before):
			moves[move{to: push.After}] = true
		default:
			moves[move{from: push.Before, to: push.After}] = true
		}
	}
	return moves
}

// findGrantsOfMove returns the grants that a move introduced, except for those that it took from the base branch.
func (r *Reader) findGrantsOfMove(
	ctx context.Context,
	p review.EffectivePolicy,
	m move,
	commits CommitGraph,
	query AuthorQuery,
) (approval.Grants, error) {
	findGrants := func(from, to string) (approval.Grants, error) {
		indexGrants := func(proposal provider.Proposal) (map[string]approval.Grant, error) {
			result, err := r.ReviewProposal(p, proposal)
			if err != nil {
				return nil, err
			}
			return result.Grants(), nil
		}
		return r.FindIntroduced(ctx, p, Step{From: []string{from}, To: to}, indexGrants)
	}
	if commits.isLinear(m) {
		return findGrants(m.from, m.to)
	}
	newBase, err := r.client.FetchMergeBase(ctx, query.Version.Tip, m.to)
	if err != nil {
		return nil, err
	}
	if m.from == "" {
		return findGrants(newBase, m.to)
	}
	oldBase, err := r.client.FetchMergeBase(ctx, query.Version.Tip, m.from)
	if err != nil {
		return nil, err
	}
	fromBase, err := findGrants(oldBase, newBase)
	if err != nil {
		return nil, err
	}
	grants, err := findGrants(m.from, m.to)
	maps.DeleteFunc(grants, func(id string, _ approval.Grant) bool {
		_, isFromBase := fromBase[id]
		_, isShown := query.Grants[id]
		return isFromBase && !isShown
	})
	return grants, err
}

// isLinear is false for a merge or a force push, which may also include changes of the base branch.
func (g CommitGraph) isLinear(m move) bool {
	for sha := m.to; sha != m.from; sha = g[sha].Parents[0].SHA {
		if len(g[sha].Parents) != 1 {
			return false
		}
	}
	return true
}
