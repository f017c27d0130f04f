package review

import (
	"slices"
	"time"

	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/provider"
	"agentgate/rules"
)

// Input is a proposed change, and the policy that it is judged by.
type Input struct {
	provider.Proposal
	Policy EffectivePolicy
	// IsOrgRepository is set for the repository that holds the organisation's policy.
	IsOrgRepository bool
	Now             time.Time
	// RuleCache, if set, lets several reviews share the work on files that are the same.
	RuleCache *rules.Cache
}

// Run reviews a proposed change, with nothing approved yet.
func Run(in Input) (*Review, error) {
	if in.RuleCache == nil {
		in.RuleCache = new(rules.Cache)
	}
	r, err := in.review(in.Base, in.Head)
	if err != nil {
		return nil, err
	}
	if in.Tip != nil {
		merged, err := in.review(in.Tip, in.Merged)
		if err != nil {
			return nil, err
		}
		r.addMerged(merged, in.Proposal)
	}
	r.warnOfExpiredExceptions(in.Policy.Policy, in.Now)
	r.computeVerdict(in.Policy.Policy)
	return r, nil
}

// review compares two commits under the same policy, because a change never configures its own review.
func (in Input) review(base, head *provider.Snapshot) (*Review, error) {
	r, err := in.compare(base, head)
	if err != nil {
		return nil, err
	}
	if err := r.addPolicyChanges(in.Policy, in.IsOrgRepository, base, head); err != nil {
		return nil, err
	}
	return r, nil
}

// ListChanges returns the changes between two commits that Run would, apart from those that come from findings. It is
// quicker, because it runs no rules.
func ListChanges(p EffectivePolicy, isOrgRepository bool, base, head *provider.Snapshot) ([]model.Change, error) {
	r := New(p)
	r.Changes = provider.Compare(base, head, getCompareOptions(p.Policy))
	r.addUnreviewed(p.Policy, base, head)
	if err := r.addPolicyChanges(p, isOrgRepository, base, head); err != nil {
		return nil, err
	}
	r.computeVerdict(p.Policy)
	return r.Changes, nil
}

func (in Input) compare(base, head *provider.Snapshot) (*Review, error) {
	p := in.Policy.Policy
	options := rules.Options{Policy: p, Now: in.Now, Cache: in.RuleCache}
	findings, err := in.Policy.Engine.Rules.Check(head, options)
	if err != nil {
		return nil, err
	}
	oldTexts := indexTexts(base)
	options.Filter = newBaseFilter(oldTexts, head, findings)
	oldFindings, err := in.Policy.Engine.Rules.Check(base, options)
	if err != nil {
		return nil, err
	}

	r := New(in.Policy)
	r.ClaudeVersion = head.GetProject(model.ProviderClaude).Version()
	r.AgentCount = head.CountSubjects(model.KindAgent)
	r.Changes = provider.Compare(base, head, getCompareOptions(p))
	r.addFindings(oldFindings, findings, oldTexts)
	r.addUnreviewed(p, base, head)
	return r, nil
}

func getCompareOptions(p *policy.Policy) provider.CompareOptions {
	return provider.CompareOptions{Watched: p.WatchedCapabilities(), OnlyBesideAgents: !p.BuiltInsEverywhere}
}

// computeVerdict sorts the changes and gives the verdict.
func (r *Review) computeVerdict(p *policy.Policy) {
	for i := range r.Changes {
		change := &r.Changes[i]
		// Policy may hold even the gain of a tool that only reads.
		change.Widens = change.Widens || slices.ContainsFunc(change.Grants, p.RequiresApproval)
	}
	model.SortChanges(r.Changes)
	r.changeIndexes = nil
	r.ApplyApprovals(p, nil)
}

// getOrAddChange returns the change of a subject, and adds an empty one if there is none.
func (r *Review) getOrAddChange(subject model.Subject, path string) *model.Change {
	if r.changeIndexes == nil {
		r.changeIndexes = make(map[model.Subject]int, len(r.Changes))
		for i, change := range r.Changes {
			r.changeIndexes[change.Subject] = i
		}
	}
	i, found := r.changeIndexes[subject]
	if !found {
		i = len(r.Changes)
		r.changeIndexes[subject] = i
		r.Changes = append(r.Changes, model.NewChange(subject, path, model.StatusModified))
	}
	return &r.Changes[i]
}

func (r *Review) warnOfExpiredExceptions(p *policy.Policy, now time.Time) {
	for _, exception := range p.Exceptions {
		wouldCover := func(finding *model.Finding) bool {
			return finding.Rule == exception.Rule && exception.Matches(finding.Agent, finding.Path)
		}
		if exception.IsExpired(now) && slices.ContainsFunc(slices.Concat(r.Findings, r.Existing), wouldCover) {
			lastDay := exception.Expires.Format(time.DateOnly)
			r.Warnings = append(r.Warnings, "The exception from `"+exception.Rule+"` ran out on "+lastDay+".")
		}
	}
}
