// Package policy reads an organisation's and a repository's configuration, merges them, and compares two
// policies. docs/policy.md describes the file.
package policy

import (
	"agentgate/internal/model"
	"agentgate/internal/provider"
)

// The locations of policy files.
const (
	RepositoryPath = ".github/agentgate.yml"
	OrgRepository  = ".github"
	OrgPath        = "agentgate.yml"
)

// Policy is the effective configuration.
type Policy struct {
	ClaudeVersion      string
	ExcludedProviders  []string // those that `providers` omits
	ReportOnly         bool
	ManagedDeny        []string
	AutoModeDisabled   bool
	AvailableModels    []string
	Tools              map[string]model.Capability
	Rules              map[string]model.Severity
	Ignore             []string
	AgentDirectories   []string
	BuiltInsEverywhere bool
	Forbid             []ForbidEntry
	Exceptions         []Exception
	RelaxableKeys      []string

	// These come from the keys under `approval`. RequiresApproval applies the first three to a grant.
	ApprovalCapabilities       model.Capability
	MinRisk                    model.Risk
	Preapproved                Preapproved
	UnreviewedRequiresApproval bool
	Approvers                  []ApproverGroup
	CountReviews               bool
	AdminSelfApproval          bool

	schema Schema
}

// Default returns the policy that applies where there is no file.
func Default(schema Schema) *Policy {
	return &Policy{
		ClaudeVersion:        schema.Vocabulary.GetDefaultVersion(),
		BuiltInsEverywhere:   true,
		ApprovalCapabilities: model.RiskyCapabilities,
		MinRisk:              model.RiskNormal,
		AdminSelfApproval:    true,
		schema:               schema,
	}
}

// Settings returns the part of the policy that changes how providers read a tree.
func (p *Policy) Settings() provider.Settings {
	settings := provider.Settings{
		ClaudeVersion:     p.ClaudeVersion,
		ExcludedProviders: p.ExcludedProviders,
		Tools:             p.Tools,
		ManagedDeny:       p.ManagedDeny,
		AutoModeDisabled:  p.AutoModeDisabled,
		AgentPaths:        p.AgentDirectories,
	}
	if len(p.Ignore) > 0 {
		settings.IsIgnored = func(path string) bool { return matchesPath(p.Ignore, path) }
	}
	return settings
}
