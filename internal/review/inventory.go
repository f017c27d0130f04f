package review

import (
	"cmp"
	"slices"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider"
)

// RepositoryRisk is the risk of one repository's configuration.
type RepositoryRisk struct {
	Risk model.Risk `json:"risk"`
	// Reason is a message about the worst exposure, forbidden package or grant, which is at Path and Line.
	Reason         string `json:"reason"`
	Path           string `json:"path"`
	Line           int    `json:"line"`
	ExposedCount   int    `json:"exposedWorkflows"`
	ForbiddenCount int    `json:"forbiddenComponents"`
	HighRiskCount  int    `json:"highRiskGrants"`

	hasSevereExposure bool
	worstEffectRank   int
}

// AssessRisk rates a snapshot. components are its own, after policy.Policy.MarkForbidden.
func AssessRisk(snapshot *provider.Snapshot, components []model.Component) RepositoryRisk {
	risk := RepositoryRisk{Risk: model.RiskRoutine, Reason: "no grants"}
	for _, project := range snapshot.Projects {
		for _, subject := range project.ListSubjectGrants() {
			risk.addGrants(subject)
		}
	}
	for _, component := range slices.Backward(components) {
		if component.Forbidden != "" {
			risk.ForbiddenCount++
			reason := display.Quote(
				component.Name,
			) + " matches the forbidden package " + display.Quote(
				component.Forbidden,
			)
			risk.setReason(model.RiskHigh, reason, model.Location{Path: component.Path, Line: component.Line})
		}
	}
	for _, project := range snapshot.Projects {
		for _, job := range project.ListContents().Exposures {
			risk.addExposure(job)
		}
	}
	return risk
}

func (r *RepositoryRisk) setReason(risk model.Risk, reason string, location model.Location) {
	r.Risk, r.Reason, r.Path, r.Line = risk, reason, location.Path, location.Line
}

func (r *RepositoryRisk) addGrants(subject provider.SubjectGrants) {
	for _, grant := range subject.ListGrants() {
		if grant.Risk == model.RiskHigh {
			r.HighRiskCount++
		}
		if grant.Effect.Rank() > r.worstEffectRank {
			r.worstEffectRank = grant.Effect.Rank()
			name := subject.Provider.String() + " " + string(subject.Kind) + " " + display.Quote(subject.Name)
			r.setReason(grant.Risk, name+" "+grant.Summary, grant.Cause.Location)
		}
	}
}

func (r *RepositoryRisk) addExposure(job provider.ExposedJob) {
	r.ExposedCount++
	if r.ExposedCount == 1 || job.Exposure.IsSevere && !r.hasSevereExposure {
		r.hasSevereExposure = job.Exposure.IsSevere
		reason := "the workflow " + display.Quote(job.Subject.Name) + " is exposed. " + job.Exposure.DescribePath()[0]
		r.setReason(model.RiskHigh, reason, job.Exposure.Span().Location())
	}
}

// Compare orders the riskiest first: by exposed workflows, then forbidden packages, then grants.
func (r *RepositoryRisk) Compare(other *RepositoryRisk) int {
	return cmp.Or(
		model.CompareTrueFirst(r.hasSevereExposure, other.hasSevereExposure),
		other.ExposedCount-r.ExposedCount,
		other.ForbiddenCount-r.ForbiddenCount,
		other.worstEffectRank-r.worstEffectRank,
		other.HighRiskCount-r.HighRiskCount,
	)
}
