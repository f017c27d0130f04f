package policy

import (
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/source"
)

// Preapproved lists what needs no approval. In hosts, plugins and variables, * matches anything.
type Preapproved struct {
	Rules, MCPHosts, Plugins, Env []string
}

// RequiresApproval reports whether a grant needs approval.
func (p *Policy) RequiresApproval(grant model.Grant) bool {
	// Otherwise one pull request could switch off the review of the next without anyone's approval.
	if grant.Kind == model.GrantPolicy {
		return true
	}
	if grant.Effect != model.EffectLosesGuard && p.isPreapproved(grant) {
		return false
	}
	if grant.Kind == model.GrantTool || grant.Kind == model.GrantReach {
		if grant.Capability.Has(p.WatchedCapabilities()) {
			return true
		}
		if !grant.Capability.Has(p.ApprovalCapabilities) {
			return false
		}
	}
	// A grant that was stored before risks existed has none.
	return grant.Risk == "" || grant.Risk.Rank() >= p.MinRisk.Rank()
}

// WatchedCapabilities returns the capabilities outside model.RiskyCapabilities whose grants need approval.
func (p *Policy) WatchedCapabilities() model.Capability {
	capabilities := p.ApprovalCapabilities &^ model.RiskyCapabilities
	if p.MinRisk == model.RiskRoutine {
		capabilities |= model.CapabilityRead
	}
	return capabilities
}

func (p *Policy) isPreapproved(grant model.Grant) bool {
	variable, isVariable := strings.CutPrefix(grant.Setting, "env.")
	switch {
	case grant.Kind == model.GrantGuard || grant.Kind == model.GrantSource:
		return false
	case grant.Plugin != "" && matchesName(p.Preapproved.Plugins, grant.Plugin):
		return true
	case grant.Kind == model.GrantPermission:
		return grant.Rule != "" && slices.ContainsFunc(p.Preapproved.Rules, func(rule string) bool {
			return p.schema.Vocabulary.CoversRule(rule, grant.Rule)
		})
	case grant.Kind == model.GrantSetting && isVariable:
		return matchesName(p.Preapproved.Env, variable)
	case grant.Program != nil && grant.Program.Kind == model.ProgramMCPServer:
		// A host with a variable in it could become any host.
		host := model.NormalizeHost(grant.Program.Host)
		return consistsOf(host, hostCharacters) && matchesName(p.Preapproved.MCPHosts, host)
	}
	return false
}

// readPluginID requires the marketplace, because any marketplace can offer a plugin of any name.
func (r *reader) readPluginID(value *source.Value) string {
	plugin := r.readText(value)
	if !strings.Contains(plugin, "@") {
		r.fail(value.Span, "%s names no marketplace; write it as `NAME@MARKETPLACE`", display.Quote(plugin))
	}
	return plugin
}
