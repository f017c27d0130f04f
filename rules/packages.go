package rules

import (
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider"
)

// checkPackages reports the components that `forbid[].packages` matches.
func (r *Run) checkPackages(snapshot *provider.Snapshot) []*model.Finding {
	if !r.Policy.ForbidsPackages() {
		return nil
	}
	var findings []*model.Finding
	for _, component := range snapshot.ListComponents() {
		violation, isForbidden := r.Policy.FindPackageViolation(component)
		if !isForbidden {
			continue
		}
		message := "Policy forbids " + violation.Item.String() + ", which " + display.Quote(component.Name) + " uses."
		if violation.IsPossible {
			message = "Policy forbids " + violation.Item.String() + ". " + display.Quote(component.Name) +
				" has no exact version, so it may resolve to that one. Pin another version."
		}
		if violation.Reason != "" {
			message += " Its reason: " + display.Quote(violation.Reason)
		}
		reporter := Reporter{Subject: component.Subject, rule: r.Registry.FindRule(model.PolicyRuleID)}
		// A change from one forbidden version to another is a new finding.
		reporter.Report(component.Span, model.Digest(component.Name, component.PURL), "%s", message)
		findings = append(findings, reporter.takeFindings()...)
	}
	return findings
}
