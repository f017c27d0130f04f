package review

import (
	"fmt"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/provider"
	"agentgate/rules"
)

// Engine is the providers and rules with which policies are read and trees are reviewed.
type Engine struct {
	Providers  *provider.Registry
	Rules      *rules.Registry
	Vocabulary policy.Vocabulary
}

// NewPolicySchema returns what a policy file may name.
func (e *Engine) NewPolicySchema() policy.Schema {
	return policy.Schema{Severities: e.Rules.ListSeverities(), Vocabulary: e.Vocabulary}
}

// EffectivePolicy is a policy and where it came from.
type EffectivePolicy struct {
	*policy.Policy
	Engine   *Engine
	Layers   policy.Layers
	Sources  []string
	Warnings []string
}

// NewEffectivePolicy lays a repository's parsed policy file over its organisation's. Either may be nil.
func (e *Engine) NewEffectivePolicy(org, repository *policy.File, sources, warnings []string) EffectivePolicy {
	layers := policy.Layers{Org: org, Repository: repository, Schema: e.NewPolicySchema()}
	resolved, rejected := layers.Resolve()
	return EffectivePolicy{
		Policy:   resolved,
		Engine:   e,
		Layers:   layers,
		Sources:  sources,
		Warnings: append(warnings, rejected...),
	}
}

// GetLoadOptions returns how the trees of a review are to be read.
func (p EffectivePolicy) GetLoadOptions(isOrgRepository bool) provider.Options {
	options := provider.Options{
		Settings:       p.Settings(),
		Registry:       p.Engine.Providers,
		AuxiliaryFiles: []string{policy.RepositoryPath},
	}
	if isOrgRepository {
		options.AuxiliaryFiles = append(options.AuxiliaryFiles, policy.OrgPath)
	}
	return options
}

// LoadPolicy lays a repository's policy file over its organisation's. Either may be nil. Each file's path is the name
// by which reviews and errors refer to it.
func (e *Engine) LoadPolicy(org, repository *model.File) (EffectivePolicy, error) {
	var sources []string
	parse := func(file *model.File, isOrg bool) (parsed *policy.File, err error) {
		if file == nil {
			return parsed, nil
		}
		sources = append(sources, file.Path)
		parsed, err = e.ParsePolicy(file, isOrg)
		if err != nil {
			return nil, fmt.Errorf("%s, %w", display.Sanitize(file.Path), err)
		}
		return parsed, nil
	}
	orgFile, err := parse(org, true)
	if err != nil {
		return EffectivePolicy{}, err
	}
	repositoryFile, err := parse(repository, false)
	if err != nil {
		return EffectivePolicy{}, err
	}
	return e.NewEffectivePolicy(orgFile, repositoryFile, sources, nil), nil
}

// ParsePolicy reads one policy file, checking the rules that it names against those of this release.
func (e *Engine) ParsePolicy(file *model.File, isOrg bool) (*policy.File, error) {
	return policy.Parse(file, e.NewPolicySchema(), isOrg)
}
