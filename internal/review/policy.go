package review

import (
	"cmp"
	"errors"
	"slices"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/provider"
	"agentgate/rules"
)

// addPolicyChanges judges the change's own edits to policy files. Those edits never apply to this review.
func (r *Review) addPolicyChanges(p EffectivePolicy, isOrgRepository bool, base, head *provider.Snapshot) error {
	if err := r.addPolicyChange(p.Layers, policy.RepositoryPath, base, head); err != nil {
		return err
	}
	if !isOrgRepository {
		return nil
	}
	return r.addPolicyChange(policy.Layers{Org: p.Layers.Org, Schema: p.Layers.Schema}, policy.OrgPath, base, head)
}

// A policyDraft is the policy that results from one version of a policy file.
type policyDraft struct {
	*policy.Policy
	file     *policy.File
	rejected []string // the loosenings that the organisation does not allow
}

// resolveDraft puts one version of a file, which may be nil, into the layers. If the file is invalid, the layers
// stay as they are: they hold the last valid version.
func resolveDraft(layers policy.Layers, text *model.File, isOrg bool) (result policyDraft, err error) {
	if text != nil {
		result.file, err = policy.Parse(text, layers.Schema, isOrg)
	}
	switch {
	case err != nil:
	case isOrg:
		layers.Org = result.file
	default:
		layers.Repository = result.file
	}
	result.Policy, result.rejected = layers.Resolve()
	return result, err
}

func (r *Review) addPolicyChange(layers policy.Layers, path string, base, head *provider.Snapshot) error {
	before, existed := base.AuxiliaryFiles[path]
	after, exists := head.AuxiliaryFiles[path]
	if existed == exists && haveSameText(before, after) {
		return nil
	}
	isOrg := path == policy.OrgPath
	old, _ := resolveDraft(layers, before, isOrg)
	now, err := resolveDraft(layers, after, isOrg)
	if invalid, ok := errors.AsType[policy.InvalidError](err); ok {
		r.Findings = slices.Insert(r.Findings, 0, rules.NewInvalidPolicyFindings(invalid)...)
		return nil
	}
	for _, warning := range now.rejected {
		r.Warnings = append(r.Warnings, "In this change: "+warning)
	}

	change := model.NewChange(model.Subject{Kind: model.KindPolicy, Name: path, Scope: "."}, path, model.StatusPolicy)
	relaxations := policy.FindRelaxations(old.Policy, now.Policy, now.file)
	if isOrg && before != nil && after == nil {
		relaxations = append(relaxations, policy.NewOrgFileRemovedRelaxation())
	}
	for _, relaxation := range relaxations {
		location := cmp.Or(relaxation.Span.Location(), model.Location{Path: path, Line: 1})
		change.AddGrant(relaxation.Identity(), model.Grant{
			Kind:       model.GrantPolicy,
			Label:      relaxation.Key,
			Capability: model.RiskyCapabilities,
			Setting:    relaxation.Key,
			Summary:    relaxation.Summary,
			Cause:      model.Cause{Location: location, Deleted: !exists},
		})
	}
	if !change.Widens {
		change.Notes = append(change.Notes, "changed, and loosens nothing")
	}
	if !isOrg && old.ClaudeVersion != now.ClaudeVersion {
		if err := r.addReleaseChanges(&change, old.Policy, now.ClaudeVersion, head); err != nil {
			return err
		}
	}
	r.includeChange(change)
	return nil
}

func haveSameText(a, b *model.File) bool {
	return a == b || a != nil && b != nil && a.Text == b.Text
}

// addReleaseChanges says what follows from a new `claude-version`, by comparing the head with itself.
func (r *Review) addReleaseChanges(
	policyChange *model.Change, old *policy.Policy, version string, head *provider.Snapshot,
) error {
	upgraded := *old
	upgraded.ClaudeVersion = version
	reloaded, err := head.Reload(upgraded.Settings())
	if err != nil {
		return err
	}
	changes := provider.Compare(head, reloaded, getCompareOptions(old))
	release := "under Claude Code " + display.Quote(version)
	if len(changes) == 0 {
		policyChange.Notes = append(policyChange.Notes, "changes no power in this repository "+release)
	}
	for _, change := range changes {
		change.Notes = append(change.Notes, "behaves differently "+release)
		r.includeChange(change)
	}
	return nil
}
