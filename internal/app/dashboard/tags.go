package dashboard

import (
	"agentgate/internal/app/store"
	"agentgate/internal/approval"
	"agentgate/internal/model"
	"agentgate/internal/review"
)

// A tag is a coloured label.
type tag struct{ Text, CSSClass string }

// The classes of the style sheet.
const (
	classNone = ""
	classGood = "good"
	classWarn = "warn"
	classBad  = "bad"
)

var stateTags = []struct {
	state string
	tag   tag
}{
	{store.Proposed, tag{"Proposed", classNone}},
	{store.Merged, tag{"Merged", classGood}},
	{store.Closed, tag{"Closed", classNone}},
	{store.Direct, tag{"Pushed directly", classBad}},
	{store.Bypassed, tag{"Merged without passing", classBad}},
	{store.SideBranch, tag{"On a side branch", classNone}},
	{store.BeforeInstall, tag{"Merged before installation", classNone}},
	{store.ByPolicy, tag{"Organisation policy", classWarn}},
	{store.Baseline, tag{"Already there", classNone}},
}

func listStateNames() []string {
	names := make([]string, len(stateTags))
	for i, entry := range stateTags {
		names[i] = entry.state
	}
	return names
}

func getStateTag(state string) tag {
	for _, entry := range stateTags {
		if entry.state == state {
			return entry.tag
		}
	}
	return tag{}
}

func getVerdictTag(verdict review.Verdict) tag {
	switch verdict {
	case review.Pass:
		return tag{"Pass", classGood}
	case review.NeedsApproval:
		return tag{"Needs approval", classWarn}
	case review.Fail:
		return tag{"Fail", classBad}
	}
	return tag{"Incomplete", classBad}
}

func getSeverityTag(severity model.Severity) tag {
	switch severity {
	case model.SeverityError:
		return tag{"error", classBad}
	case model.SeverityWarning:
		return tag{"warning", classWarn}
	}
	return tag{"notice", classNone}
}

func getRequirementTag(requirement store.Requirement) tag {
	switch requirement {
	case store.Required:
		return tag{"Required", classGood}
	case store.Unpinned:
		return tag{"Required, not pinned", classWarn}
	case store.NotRequired:
		return tag{"Not required", classWarn}
	}
	return tag{"Rules not readable", classWarn}
}

func getRiskTag(risk model.Risk) tag {
	if risk == model.RiskHigh {
		return tag{"high risk", classBad}
	}
	return tag{string(risk), classNone}
}

// getCapabilityTag names the riskiest capability of a set.
func getCapabilityTag(set model.Capability) tag {
	switch {
	case set == 0:
		return tag{}
	case set.Has(model.CapabilityShell | model.CapabilityWrite):
		return tag{set.Names()[0], classBad}
	case set.Has(model.RiskyCapabilities):
		return tag{set.Names()[0], classWarn}
	}
	return tag{set.Names()[0], classNone}
}

// Tags returns a tag for each risky capability of the subject. It says "read-only" only where that is known.
func (s subjectRow) Tags() []tag {
	var tags []tag
	for _, name := range (s.Capabilities & model.RiskyCapabilities).Names() {
		one, _ := model.ParseCapability(name)
		tags = append(tags, getCapabilityTag(one))
	}
	switch {
	case s.Repo.IndexProblem != "":
		return append(tags, tag{"out of date", classBad})
	case tags == nil && s.Capabilities.Has(model.CapabilityRead) && s.Risk == model.RiskRoutine && !s.Detail.BroaderInNestedScope:
		return []tag{{"read-only", classGood}}
	}
	return tags
}

func describeDecision(kind string) string {
	switch kind {
	case approval.Approve:
		return "approved"
	case approval.Revoke:
		return "revoked"
	case approval.Dismiss:
		return "review dismissed"
	}
	return "changes requested"
}
