package lsp

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"agentgate/internal/builtin"
	"agentgate/internal/cli"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/provider"
	"agentgate/internal/review"
	"agentgate/internal/tree"
	"agentgate/rules"
)

// checker runs `check` on one tree again and again.
type checker struct {
	flags cli.PolicyFlags
	// onlyTopDirectory is set for the home directory, which is too large to search.
	onlyTopDirectory bool
	cache            *provider.Cache
	ruleCache        *rules.Cache
	// policy is the result of policyText. ruleCache holds findings under its address.
	policy     review.EffectivePolicy
	policyText string
}

// checkResult is zero after a check that failed.
type checkResult struct {
	snapshot    *provider.Snapshot
	ruleOptions rules.Options
	// findings holds those that are not suppressed, by path.
	findings map[string][]*model.Finding
}

func newChecker(flags cli.PolicyFlags, onlyTopDirectory bool) checker {
	return checker{
		flags:            flags,
		onlyTopDirectory: onlyTopDirectory,
		cache:            provider.NewCache(),
		ruleCache:        new(rules.Cache),
	}
}

func (c *checker) check(ctx context.Context, files tree.Tree) (checkResult, error) {
	policyFile, policyFindings, err := readPolicy(ctx, files, policy.RepositoryPath)
	if err != nil {
		return checkResult{}, err
	}
	_, orgFindings, err := readPolicy(ctx, files, policy.OrgPath)
	if err != nil {
		return checkResult{}, err
	}
	if err := c.updatePolicy(policyFile); err != nil {
		return checkResult{}, err
	}
	options := c.policy.GetLoadOptions(false)
	options.AuxiliaryFiles = nil
	options.ReadsInstructions = true
	options.Cache = c.cache
	if c.onlyTopDirectory {
		options.Directory = "."
	}
	snapshots, err := provider.Load(ctx, options, files)
	if err != nil {
		return checkResult{}, err
	}
	result := checkResult{
		snapshot:    snapshots[0],
		ruleOptions: rules.Options{Policy: c.policy.Policy, Now: time.Now(), Cache: c.ruleCache},
		findings:    map[string][]*model.Finding{},
	}
	findings, err := c.policy.Engine.Rules.Check(result.snapshot, result.ruleOptions)
	for _, finding := range slices.Concat(findings, policyFindings, orgFindings) {
		if finding.Suppressed == "" {
			result.findings[finding.Path] = append(result.findings[finding.Path], finding)
		}
	}
	return result, err
}

// updatePolicy takes nil if the repository has no valid policy file.
func (c *checker) updatePolicy(file *model.File) error {
	text := cmp.Or(file, &model.File{}).Text
	if c.policy.Policy != nil && text == c.policyText {
		return nil
	}
	effective, err := c.flags.MergePolicy(file)
	c.policy, c.policyText = effective, text
	return err
}

// readPolicy returns the policy file at path, or else its findings if it is invalid. The tree is then checked without it.
func readPolicy(ctx context.Context, files tree.Tree, path string) (*model.File, []*model.Finding, error) {
	file, err := tree.ReadFile(ctx, files, path)
	if err != nil || file == nil {
		return nil, nil, err
	}
	_, err = builtin.Engine().ParsePolicy(file, path == policy.OrgPath)
	if invalid, isInvalid := errors.AsType[policy.InvalidError](err); isInvalid {
		return nil, rules.NewInvalidPolicyFindings(invalid), nil
	}
	return file, nil, err
}
