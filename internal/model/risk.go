package model

import "slices"

// Risk says how much harm a grant makes possible. The values are stored, so they never change.
type Risk string

// The risks.
const (
	RiskRoutine Risk = "routine"
	RiskNormal  Risk = "normal"
	RiskHigh    Risk = "high"
)

// Risks lists the risks from the lowest to the highest.
var Risks = []Risk{RiskRoutine, RiskNormal, RiskHigh}

// Rank orders risks: a higher risk has a higher rank.
func (r Risk) Rank() int { return slices.Index(Risks, r) }

// Effect is the worst thing that a grant allows. It decides the grant's risk, and reports group grants by it.
// The values are stored, so they never change.
type Effect string

// The effects.
const (
	EffectBypassesPrompts   Effect = "bypasses-prompts"
	EffectRunsAnyCode       Effect = "runs-any-code"
	EffectOpenToOutsiders   Effect = "open-to-outsiders"
	EffectRunsAutomatically Effect = "runs-by-itself"
	EffectGainsBehavior     Effect = "gains-behaviour" // an edit gives code that already runs a dangerous behaviour
	EffectLeavesSandbox     Effect = "leaves-sandbox"
	EffectConnectsToServer  Effect = "connects-to-server"
	EffectLosesGuard        Effect = "loses-guard"
	EffectRedirectsAPI      Effect = "redirects-api" // another host can receive or decrypt the calls to the model
	EffectDestroys          Effect = "destroys"
	EffectPublishes         Effect = "publishes"
	EffectNamesSecrets      Effect = "names-secrets"
	EffectWritesAnywhere    Effect = "writes-anywhere"
	EffectReachesAnyHost    Effect = "reaches-any-host"
	EffectLeavesProject     Effect = "outside-project" // reads or writes some files outside the project
	EffectUnreadable        Effect = "cannot-be-read"
	EffectOrdinary          Effect = "ordinary" // any other grant, and any command that is not in the catalog
	EffectOnlyReads         Effect = "only-reads"
)

// Effects lists the effects from the most harmful to the least.
var Effects = []Effect{
	EffectBypassesPrompts,
	EffectRunsAnyCode,
	EffectOpenToOutsiders,
	EffectRunsAutomatically,
	EffectGainsBehavior,
	EffectConnectsToServer,
	EffectLosesGuard,
	EffectRedirectsAPI,
	EffectDestroys,
	EffectPublishes,
	EffectNamesSecrets,
	EffectWritesAnywhere,
	EffectReachesAnyHost,
	EffectLeavesProject,
	EffectUnreadable,
	EffectLeavesSandbox,
	EffectOrdinary,
	EffectOnlyReads,
}

// Risk returns the risk of a grant that has this effect.
func (e Effect) Risk() Risk {
	switch e {
	case EffectOnlyReads:
		return RiskRoutine
	case EffectOrdinary, "":
		return RiskNormal
	}
	return RiskHigh
}

// Rank orders effects: a more harmful effect has a higher rank.
func (e Effect) Rank() int {
	if e == "" {
		e = EffectOrdinary
	}
	return len(Effects) - slices.Index(Effects, e)
}
