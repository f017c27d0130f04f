package approval

import (
	"slices"
	"strings"

	"agentgate/internal/model"
)

// A subjectGrant is a grant together with the subject that gets it.
type subjectGrant struct {
	*model.Grant
	subject *model.Subject
}

// A role is the part that a grant plays in deciding a call. A call runs if the subject has the tool, no limit stops it
// and a permission waives the prompt. So two grants can allow together what neither allows alone.
type role int

const (
	roleIndependent role = iota // allows the same whatever the other grants are
	roleAccess                  // makes a tool available, or lets more callers start its subject
	rolePermission              // waives a prompt
	roleLimit                   // removes or relaxes a deny rule, an ask rule, a guard hook, a sandbox or a directory limit
	roleServer                  // defines what an MCP server's tools do
)

func (g subjectGrant) getRole() role {
	switch g.Kind {
	case model.GrantTool, model.GrantReach, model.GrantTrigger, model.GrantToken:
		return roleAccess
	case model.GrantPermission:
		return rolePermission
	case model.GrantGuard:
		return roleLimit
	case model.GrantSetting:
		return g.getSettingRole()
	case model.GrantProgram:
		if g.Program != nil && g.Program.Kind == model.ProgramMCPServer {
			return roleServer
		}
	case model.GrantSource, model.GrantPolicy:
	}
	return roleIndependent
}

func (g subjectGrant) getSettingRole() role {
	switch {
	case g.Effect == model.EffectLosesGuard || g.Effect == model.EffectBypassesPrompts:
		return roleLimit
	case g.Capability == model.CapabilityShell:
		return rolePermission // commands run without a prompt, as they do in a sandbox
	case g.getCapabilities() == model.RiskyCapabilities:
		return roleIndependent // it concerns no call in particular, like an environment variable or a plugin
	}
	return roleLimit
}

// extends reports whether g, which the approver did not see, makes the approved grant cover more calls.
// Where the grants do not say, it reports true.
func (g subjectGrant) extends(approved subjectGrant) bool {
	if *g.subject == *approved.subject && g.subject.Kind != model.KindSession {
		return true // an approver judges the grants of one agent, skill or workflow together
	}
	if !g.appliesTo(*approved.subject) || !g.overlaps(approved) {
		return false
	}
	approvedRole := approved.getRole()
	switch g.getRole() {
	case roleLimit:
		return approvedRole != roleIndependent && approvedRole != roleServer
	case rolePermission:
		// Whoever approves a tool expects the session's rules to allow some of its ordinary calls.
		isBroad := g.Rule == "" || g.Risk == model.RiskHigh
		return approvedRole == roleLimit || approvedRole == roleAccess && isBroad
	case roleAccess:
		return *g.subject == *approved.subject && (approvedRole == rolePermission || approvedRole == roleLimit)
	case roleServer:
		return strings.Contains(approved.Rule+approved.Tool, "__"+g.Program.Name)
	case roleIndependent:
	}
	return false
}

// appliesTo reports whether the grant governs the calls of a subject. Only those of sessions and plugins are shared.
func (g subjectGrant) appliesTo(subject model.Subject) bool {
	if g.subject.Kind != model.KindSession {
		return g.subject.Kind == model.KindPlugin
	}
	return containsScope(g.subject.Scope, subject.Scope) || containsScope(subject.Scope, g.subject.Scope)
}

func containsScope(outer, inner string) bool {
	return outer == "." || outer == inner || strings.HasPrefix(inner, outer+"/")
}

// overlaps reports whether one call may fall under both grants.
func (g subjectGrant) overlaps(other subjectGrant) bool {
	capabilities := []model.Capability{g.getCapabilities(), other.getCapabilities()}
	if slices.Contains(capabilities, 0) || slices.Contains(capabilities, model.CapabilityUnknown) {
		return true
	}
	shared := capabilities[0] & capabilities[1]
	if shared == 0 {
		return false
	}
	if shared.Has(model.CapabilityRead | model.CapabilityWrite) {
		return true // a path pattern can match at any depth, so its prefix proves nothing
	}
	prefix, otherPrefix := g.getLiteralPrefix(), other.getLiteralPrefix()
	return strings.HasPrefix(prefix, otherPrefix) || strings.HasPrefix(otherPrefix, prefix)
}

func (g subjectGrant) getCapabilities() model.Capability {
	if strings.HasPrefix(g.Setting, "sandbox") {
		return model.CapabilityShell
	}
	return g.Capability
}

// getLiteralPrefix returns the text that every call under the grant starts with, such as "Bash(git" for Bash(git:*).
func (g subjectGrant) getLiteralPrefix() string {
	pattern := g.Rule
	if pattern == "" && g.Capability == model.CapabilityMCP {
		pattern = g.Tool
	}
	prefix, _, _ := strings.Cut(strings.Join(strings.Fields(pattern), " "), "*")
	return strings.TrimRight(prefix, ": ()")
}
