package checks

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"agentgate/internal/app/job"
	"agentgate/internal/app/queue"
	"agentgate/internal/approval"
	"agentgate/internal/github"
	"agentgate/internal/lazy"
	"agentgate/internal/provider"
	"agentgate/internal/pullrequest"
	"agentgate/internal/review"
)

// An evaluation is a review with its approvals applied, and the metadata that the job stores with it.
type evaluation struct {
	pullrequest.MergeReview
	policy pullrequest.Policy
	// affectsConfig is set if the change modifies agent configuration or a policy file.
	affectsConfig bool
	// dependsOnNewBaseFiles is set if any push to the base branch requires a new review.
	dependsOnNewBaseFiles bool
	tipFingerprint        string
	headFingerprint       string
	// retryCause is set if the job should be tried again after this review is published.
	retryCause error
}

// An approvalSource returns the approvals that may apply to an evaluation's grants.
type approvalSource func(context.Context, *evaluation) ([]approval.Approval, error)

// An evaluator fetches and reviews a change.
//
// Most changes modify no agent configuration or policy file, which a cached policy is enough to determine. The others are
// reviewed under a freshly fetched policy.
type evaluator struct {
	job         *job.Job
	cache       *pullrequest.Cache
	reader      *pullrequest.Reader
	firstPolicy lazy.Future[pullrequest.Policy]
	freshPolicy lazy.Future[pullrequest.Policy]
}

func newEvaluator(ctx context.Context, j *job.Job) *evaluator {
	cache := j.GetCachePool().Get().(*pullrequest.Cache) //nolint:forcetypeassert // the pool has nothing else
	e := &evaluator{job: j, cache: cache, reader: pullrequest.NewReader(j.GitHub, j.IsOrgRepository(), cache)}
	e.firstPolicy = lazy.NewFuture(func() (pullrequest.Policy, error) { return j.LoadCachedPolicy(ctx) })
	e.freshPolicy = lazy.NewFuture(func() (pullrequest.Policy, error) { return j.LoadFreshPolicy(ctx) })
	return e
}

// releaseCache offers the cache to the repository's next review, unless result is incomplete: a load that failed may
// have left partial entries. The evaluator must not be used afterwards.
func (e *evaluator) releaseCache(result *evaluation) {
	if result.Verdict != review.Incomplete {
		e.job.GetCachePool().Put(e.cache)
	}
}

// useFreshPolicy skips the cached policy, for a change that is known to affect configuration.
func (e *evaluator) useFreshPolicy() {
	e.firstPolicy = e.freshPolicy
	e.freshPolicy.Start()
}

// evaluate reviews merging a commit into a branch. It calls onRelevant once the change appears to affect configuration.
//
// On a permanent error, or after job.SilentAttempts attempts, it returns an incomplete review with the cause.
func (e *evaluator) evaluate(
	ctx context.Context,
	baseRef, head string,
	onRelevant func(),
	approvals approvalSource,
) (*evaluation, error) {
	result := &evaluation{}
	result.Version = pullrequest.Version{Commits: pullrequest.Commits{Head: head}, BaseRef: baseRef}
	_, err := lazy.NewFuture(func() (struct{}, error) { // turns a panic into an error
		return struct{}{}, e.populate(ctx, result, onRelevant, approvals)
	})()
	permanent := pullrequest.IsPermanent(err)
	switch {
	case err == nil:
		result.retryCause = result.policy.TransientErr
		return result, nil
	case queue.IsPostponed(err) || ctx.Err() != nil:
		return nil, err
	case !permanent && e.job.Attempt < job.SilentAttempts:
		return nil, err
	}
	e.job.Log.Error("review failed", "error", err)
	result.Review = review.NewIncomplete(pullrequest.DescribeFailure(err))
	if !permanent {
		result.retryCause = err
	}
	return result, nil
}

func (e *evaluator) populate(
	ctx context.Context,
	result *evaluation,
	onRelevant func(),
	approvals approvalSource,
) error {
	e.firstPolicy.Start()
	var err error
	result.Version.Commits, result.Comparison, err = e.reader.ResolveCommits(
		ctx,
		result.Version.BaseRef,
		result.Version.Head,
	)
	if err != nil {
		return err
	}
	if isLikelyRelevant(result.Comparison) {
		go e.loadFreshPolicyAfterFirst() //nolint:errcheck // loadProposal gets the same result
		onRelevant()
	}
	proposal, err := e.loadProposal(ctx, result, onRelevant)
	if err != nil {
		result.affectsConfig = true // unknown, so assume the worse case
		return err
	}
	result.affectsConfig = proposal.AffectsConfig()
	result.headFingerprint = proposal.Head.Fingerprint()
	result.tipFingerprint = cmp.Or(proposal.Tip, proposal.Base).Fingerprint()
	result.dependsOnNewBaseFiles = proposal.DependsOnNewBaseFiles()
	if err := result.policy.ValidateFor(proposal); err != nil {
		return err
	}

	result.Review, err = e.reader.ReviewProposal(e.cache.InternPolicy(result.policy), proposal)
	if err != nil {
		return err
	}
	// A finding in an instruction file is published like one in configuration.
	result.affectsConfig = result.affectsConfig || !result.IsEmpty()
	if len(result.Pending) == 0 {
		return nil
	}
	given, err := approvals(ctx, result)
	if err != nil {
		return err
	}
	result.ApplyApprovals(result.policy.Policy, given)
	return nil
}

// loadProposal reads the change under the effective policy, and sets that policy in result.
func (e *evaluator) loadProposal(
	ctx context.Context,
	result *evaluation,
	onRelevant func(),
) (provider.Proposal, error) {
	first, err := e.firstPolicy()
	if err != nil {
		return provider.Proposal{}, err
	}
	result.policy = first
	proposal, loadErr := e.reader.LoadProposal(ctx, first.EffectivePolicy, result.Version.Commits)
	mayBlock := pullrequest.IsPermanent(loadErr) || loadErr == nil && proposal.AffectsConfig()
	if !mayBlock {
		return proposal, loadErr
	}

	onRelevant()
	result.policy, err = e.loadFreshPolicyAfterFirst()
	if err != nil {
		return provider.Proposal{}, err
	}
	if result.policy.Digest == first.Digest {
		return proposal, loadErr
	}
	return e.reader.LoadProposal(ctx, result.policy.EffectivePolicy, result.Version.Commits)
}

// loadFreshPolicyAfterFirst returns the fresh policy. It waits for the first one, so that a file that had to be fetched for that
// is not fetched again.
func (e *evaluator) loadFreshPolicyAfterFirst() (pullrequest.Policy, error) {
	if _, err := e.firstPolicy(); err != nil {
		return pullrequest.Policy{}, err
	}
	return e.freshPolicy()
}

// isLikelyRelevant guesses from file names whether a change affects configuration. It only decides which calls are started early.
func isLikelyRelevant(comparison github.Comparison) bool {
	configPaths := []string{
		".claude/agents/", "/SKILL.md", ".claude/commands/", ".claude/hooks/", ".claude/settings",
		".claude-plugin/", ".mcp.json",
	}
	for _, file := range comparison.Files {
		if slices.ContainsFunc(configPaths, func(path string) bool { return strings.Contains(file.Name, path) }) {
			return true
		}
	}
	return false
}
