package pullrequest

import (
	"context"
	"maps"
	"strings"

	"agentgate/internal/github"
	"agentgate/internal/provider"
	"agentgate/internal/review"
)

// A Step is a commit or a push.
type Step struct {
	From []string // a commit's parents, or the commit before a push; none for a root commit
	To   string
}

// NewCommitStep returns the step from a commit's parents to the commit.
func NewCommitStep(commit github.Commit) Step {
	step := Step{To: commit.SHA}
	for _, parent := range commit.Parents {
		step.From = append(step.From, parent.SHA)
	}
	return step
}

// FindIntroduced returns what a step introduced, which is what index finds in its difference from every parent. A merge
// commit therefore introduces only what it adds to both sides. index is not called where the configuration is the same.
func (r *Reader) FindIntroduced[T any](
	ctx context.Context,
	p review.EffectivePolicy,
	step Step,
	index func(provider.Proposal) (map[string]T, error),
) (map[string]T, error) {
	if len(step.From) == 0 {
		step.From = []string{""}
	}
	var introduced map[string]T
	for i, parent := range step.From {
		proposal, err := r.LoadProposal(ctx, p, Commits{Base: parent, Head: step.To, Tip: parent})
		if err != nil || !proposal.AffectsConfig() {
			return nil, err
		}
		found, err := index(proposal)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			introduced = found
		}
		maps.DeleteFunc(introduced, func(key string, _ T) bool {
			_, isFound := found[key]
			return !isFound
		})
	}
	return introduced, nil
}

// IsZeroSHA recognises the SHA that GitHub gives before a branch's creation and after its deletion. It is true for "".
func IsZeroSHA(sha string) bool { return strings.Trim(sha, "0") == "" }

// A CommitGraph contains commits by SHA.
type CommitGraph map[string]github.Commit

// NewCommitGraph indexes commits.
func NewCommitGraph(commits []github.Commit) CommitGraph {
	graph := make(CommitGraph, len(commits))
	for _, commit := range commits {
		graph[commit.SHA] = commit
	}
	return graph
}

// FindAncestors returns sha and its ancestors in the graph.
func (g CommitGraph) FindAncestors(sha string) map[string]bool {
	found := map[string]bool{sha: true}
	for next := []string{sha}; len(next) > 0; next = next[1:] {
		for _, parent := range g[next[0]].Parents {
			if !found[parent.SHA] {
				found[parent.SHA] = true
				next = append(next, parent.SHA)
			}
		}
	}
	return found
}

// ListFirstParentFirst returns head and its ancestors in the graph. Each commit follows its parents, and the history of a
// merge's first parent precedes that of its second, whatever their dates.
func (g CommitGraph) ListFirstParentFirst(head string) []github.Commit {
	var ordered []github.Commit
	visited := map[string]bool{}
	var visit func(sha string)
	visit = func(sha string) {
		commit, isInGraph := g[sha]
		if !isInGraph || visited[sha] {
			return
		}
		visited[sha] = true
		for _, parent := range commit.Parents {
			visit(parent.SHA)
		}
		ordered = append(ordered, commit)
	}
	visit(head)
	return ordered
}

// FindFirstParentBase follows first parents from head, and returns the first commit that is not in the graph. It returns
// "" if it reaches a root commit.
func (g CommitGraph) FindFirstParentBase(head string) string {
	for {
		commit, isInGraph := g[head]
		if !isInGraph {
			return head
		}
		if len(commit.Parents) == 0 {
			return ""
		}
		head = commit.Parents[0].SHA
	}
}
