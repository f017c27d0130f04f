package cli

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/sourcegraph/conc"

	"agentgate/internal/policy"
	"agentgate/internal/provider"
	"agentgate/internal/review"
	"agentgate/internal/tree"
	"agentgate/rules"
)

// history reviews consecutive commits in a pipeline: listing trees, loading them and reviewing run concurrently. The
// stages share their caches, so memory does not grow with the number of cores.
type history struct {
	git       *tree.Git
	flags     PolicyFlags
	ruleCache rules.Cache

	// The remaining fields belong to loadCommit.
	policies map[string]review.EffectivePolicy // by the id of the repository's policy file; "" if there is none
	warnings []string
	cache    *provider.Cache
	// current is the same as a snapshot of the next commit to load. It is nil if there is no such snapshot.
	current *provider.Snapshot
}

// historyItem is a commit with the result of the latest stage.
type historyItem struct {
	loggedCommit
	base, head tree.Tree
	// input and review are nil for a commit that affects no configuration.
	input  *review.Input
	review *review.Review
	err    error
}

// reviewCommits yields an item for each commit, in order.
func (h *history) reviewCommits(ctx context.Context, commits []loggedCommit) iter.Seq[historyItem] {
	opened := mapConcurrently(slices.Values(commits), func(commit loggedCommit) historyItem {
		return h.openCommit(ctx, commit)
	})
	loaded := mapConcurrently(opened, func(item historyItem) historyItem { return h.loadCommit(ctx, item) })
	return mapConcurrently(loaded, h.reviewCommit)
}

// mapConcurrently yields the result of transform for each input. It runs transform in one goroutine, a few inputs ahead
// of the consumer.
func mapConcurrently[In, Out any](inputs iter.Seq[In], transform func(In) Out) iter.Seq[Out] {
	const bufferSize = 2
	return func(yield func(Out) bool) {
		outputs, done := make(chan Out, bufferSize), make(chan struct{})
		var producer conc.WaitGroup
		defer producer.Wait()
		defer close(done)
		producer.Go(func() {
			defer close(outputs)
			for input := range inputs {
				select {
				case outputs <- transform(input):
				case <-done:
					return
				}
			}
		})
		for output := range outputs {
			if !yield(output) {
				return
			}
		}
	}
}

func (h *history) openCommit(ctx context.Context, commit loggedCommit) historyItem {
	item := historyItem{loggedCommit: commit}
	if item.head, item.err = h.git.Commit(ctx, commit.ID); item.err != nil {
		return item
	}
	if commit.parent == "" {
		item.base = tree.Commit{Listing: tree.NewListing(nil), Contents: h.git}
	} else {
		item.base, item.err = h.git.Commit(ctx, commit.parent)
	}
	return item
}

func (h *history) loadCommit(ctx context.Context, item historyItem) historyItem {
	if item.err != nil || h.current != nil && h.current.IsUnaffectedBy(item.base) {
		return item
	}
	effective := h.loadPolicy(ctx, item.base)
	options := effective.GetLoadOptions(false)
	options.Cache = h.cache
	if effective.Policy == h.loadPolicy(ctx, item.head).Policy {
		options.Previous = h.current
	}
	proposal, err := provider.LoadProposal(ctx, options, item.base, item.head, nil)
	h.current = proposal.Base
	switch limit, isLimit := errors.AsType[tree.LimitError](err); {
	case isLimit:
		item.review = review.NewIncomplete(limit.Error())
	case err != nil:
		item.err = err
	case proposal.AffectsConfig():
		item.input = &review.Input{Proposal: proposal, Policy: effective, Now: time.Now(), RuleCache: &h.ruleCache}
	}
	return item
}

func (*history) reviewCommit(item historyItem) historyItem {
	if item.input == nil {
		return item
	}
	var err error
	if item.review, err = review.Run(*item.input); err != nil {
		item.review = review.NewIncomplete(err.Error())
	}
	item.input = nil
	return item
}

// loadPolicy returns the policy that applies to a change to the tree. A policy file that cannot be read is left out.
func (h *history) loadPolicy(ctx context.Context, base tree.Tree) review.EffectivePolicy {
	file, _ := base.Lookup(policy.RepositoryPath)
	if effective, found := h.policies[file.ID]; found {
		return effective
	}
	effective, err := h.flags.loadPolicy(ctx, base)
	if err != nil {
		effective = h.policies[""]
		warning := "Some commits were reviewed without the repository's policy, which was invalid then: " + err.Error()
		if !slices.Contains(h.warnings, warning) {
			h.warnings = append(h.warnings, warning)
		}
	}
	h.policies[file.ID] = effective
	return effective
}
