package report

import (
	"cmp"

	"agentgate/internal/display"
	"agentgate/internal/model"
)

// grantFormat is the format in which a grant is described.
type grantFormat uint8

const (
	formatSentence     grantFormat = iota // by its own summary
	formatToolList                        // in a list of tools
	formatTitleOnly                       // by the group's title alone
	formatAllowRules                      // in a list of allow rules
	formatRemovedRules                    // in a list of deny and ask rules that are gone
	formatEvents                          // in a list of the events that start a workflow
	formatToken                           // in a list of a token's permissions
)

func selectFormat(grant model.Grant) grantFormat {
	switch {
	case grant.Kind == model.GrantTool && grant.Tool != "":
		return formatToolList
	case grant.Kind == model.GrantReach && grant.Agent == "":
		return formatTitleOnly
	case grant.Kind == model.GrantPermission && grant.Rule != "":
		return formatAllowRules
	case grant.Kind == model.GrantGuard && grant.Rule != "":
		return formatRemovedRules
	case grant.Event != "":
		return formatEvents
	case grant.Token != "":
		return formatToken
	}
	return formatSentence
}

// topic is what one line of a report is about. Either its effect or its kind is set.
type topic struct {
	risk   model.Risk
	effect model.Effect
	kind   model.GrantKind
	// remoteKind is set for a hook or a server that is a URL, and so runs no program here.
	remoteKind model.ProgramKind

	// A gain of tools or of reach is also sorted by its riskiest capability, and by whether that is new.
	capability    model.Capability
	hadCapability bool
}

func classifyGrant(grant model.Grant) topic {
	t := topic{risk: cmp.Or(grant.Risk, model.RiskNormal)}
	switch {
	case grant.Kind == model.GrantGuard:
		t.effect = model.EffectLosesGuard
	case grant.Kind == model.GrantTool, grant.Kind == model.GrantReach, grant.Kind == model.GrantPolicy:
		t.kind = grant.Kind
	case grant.Effect == model.EffectOnlyReads && grant.Kind != model.GrantPermission:
		t.kind = grant.Kind
	case grant.Effect == model.EffectOrdinary, grant.Effect == "":
		t.kind = grant.Kind
	default:
		t.effect = grant.Effect
	}
	if grant.Kind == model.GrantProgram && grant.Program != nil && grant.Program.Host != "" {
		t.remoteKind = grant.Program.Kind
	}
	return t
}

// compare puts the more harmful of two topics first.
func (t topic) compare(other topic) int {
	return cmp.Or(
		cmp.Compare(other.effect.Rank(), t.effect.Rank()),
		cmp.Compare(other.capability.Rank(), t.capability.Rank()),
	)
}

// selectRiskiest returns the one riskiest capability of a set, which is its lowest bit.
func selectRiskiest(set model.Capability) model.Capability { return set & -set }

// formatTitle returns the title of the topic. The capabilities are those that every subject under it gains.
func (t topic) formatTitle(capabilities model.Capability) string {
	if capabilities.Has(model.RiskyCapabilities) {
		capabilities &= model.RiskyCapabilities
	}
	verbs := display.JoinAnd(capabilities.Verbs())
	switch {
	case t.remoteKind == model.ProgramMCPServer:
		return "Exchanges data with a remote MCP server"
	case t.remoteKind == model.ProgramHook:
		return "Sends session events to a remote host"
	case t.effect != "":
		return formatEffectTitle(t.effect)
	case capabilities == 0:
		return formatKindTitle(t.kind)
	case t.kind == model.GrantReach:
		return "Can start agents that " + verbs
	case t.hadCapability:
		return "Can " + verbs + " in more ways"
	}
	return "Can " + verbs
}

func formatEffectTitle(effect model.Effect) string {
	switch effect {
	case model.EffectBypassesPrompts:
		return "Bypasses permission prompts"
	case model.EffectRunsAnyCode:
		return "Can run any code without a prompt"
	case model.EffectOpenToOutsiders:
		return "Can be started by outsiders"
	case model.EffectRunsAutomatically:
		return "Runs programs automatically"
	case model.EffectGainsBehavior:
		return "Gives a program a dangerous behaviour"
	case model.EffectLeavesSandbox:
		return "Runs commands outside the sandbox without a prompt"
	case model.EffectConnectsToServer:
		return "Exchanges data with a remote server"
	case model.EffectLosesGuard:
		return "Loses a guard"
	case model.EffectDestroys:
		return "Can delete or overwrite without a prompt"
	case model.EffectPublishes:
		return "Can push or publish without a prompt"
	case model.EffectNamesSecrets:
		return "Can get at secrets without a prompt"
	case model.EffectWritesAnywhere:
		return "Can write anywhere without a prompt"
	case model.EffectLeavesProject:
		return "Can reach files outside the project without a prompt"
	case model.EffectReachesAnyHost:
		return "Can reach any host without a prompt"
	case model.EffectRedirectsAPI:
		return "Can send the API key and prompts elsewhere"
	case model.EffectUnreadable:
		return "Has an effect that agentgate cannot read"
	case model.EffectOnlyReads:
		return "Can read more without a prompt"
	}
	return "Gets a new grant"
}

func formatKindTitle(kind model.GrantKind) string {
	switch kind {
	case model.GrantTool:
		return "Gains tools"
	case model.GrantReach:
		return "Can start more agents"
	case model.GrantPermission:
		return "Can do more without a prompt"
	case model.GrantProgram:
		return "Adds or edits a program"
	case model.GrantSetting:
		return "Changes a setting"
	case model.GrantTrigger:
		return "Can be started in more ways"
	case model.GrantToken:
		return "Has a token that may do more"
	case model.GrantSource:
		return formatEffectTitle(model.EffectUnreadable)
	case model.GrantPolicy:
		return "Relaxes agentgate's policy"
	}
	return "Gets a new grant"
}

// formatRiskHeading introduces the groups of one risk.
func formatRiskHeading(risk model.Risk) string {
	switch risk {
	case model.RiskHigh:
		return "High risk"
	case model.RiskRoutine:
		return "Routine"
	}
	return "Normal risk"
}
