package inventory

import (
	"iter"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/builtin"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/rules"
)

// maxStoredFindings limits the stored findings of one subject.
const maxStoredFindings = 50

// DescribeSubjects returns the inventory's record of each subject, with the subject's SubjectGrants.View. The records
// are made one at a time, because all of them together can take hundreds of megabytes.
func (s *State) DescribeSubjects() (iter.Seq2[*store.SubjectDetail, provider.Subject], error) {
	findings, err := builtin.Engine().Rules.Check(s.Snapshot, rules.Options{Policy: s.Policy.Policy, Now: time.Now()})
	if err != nil {
		return nil, err
	}
	findingsBySubject := map[model.Subject][]*model.Finding{}
	for _, finding := range findings {
		if finding.Suppressed == "" {
			findingsBySubject[finding.Subject] = append(findingsBySubject[finding.Subject], finding)
		}
	}
	definitions := summarizeAgentDefinitions(s.ListSubjects())
	return func(yield func(*store.SubjectDetail, provider.Subject) bool) {
		for _, subject := range s.ListSubjects() {
			detail := describeSubject(subject, findingsBySubject[subject.Subject])
			if definition := definitions[newDefinitionKey(subject)]; definition != nil {
				detail.BroaderInNestedScope = definition.capabilities&^detail.Capabilities != 0
				if definition.scope != subject.Scope {
					detail.DefiningScope = definition.scope
				}
			}
			if !yield(detail, subject.View) {
				return
			}
		}
	}, nil
}

func describeSubject(subject provider.SubjectGrants, findings []*model.Finding) *store.SubjectDetail {
	detail := &store.SubjectDetail{
		Description:    model.Description{Subject: subject.Subject, Path: subject.Path},
		Findings:       findings[:min(len(findings), maxStoredFindings)],
		HiddenFindings: max(len(findings)-maxStoredFindings, 0),
		Grants:         store.NewGrants(subject.ListGrants()),
		Guards:         store.NewGrants(subject.ListGuards()),
	}
	if subject.View != nil {
		detail.Description = subject.View.ExplainTools()
		detail.Evaluator = subject.View.EncodeEvaluator()
	}
	return detail
}

// definitionKey is the same for an agent in its own scope and in a nested one.
type definitionKey struct {
	model.Subject // without Scope
	path          string
}

func newDefinitionKey(subject provider.SubjectGrants) definitionKey {
	subject.Scope = ""
	return definitionKey{Subject: subject.Subject, path: subject.Path}
}

type agentDefinition struct {
	scope string
	// capabilities holds the risky ones that the agent has in any scope.
	capabilities model.Capability
}

// summarizeAgentDefinitions returns the agents that are listed again in a nested scope. Outer scopes come first in
// subjects.
func summarizeAgentDefinitions(subjects []provider.SubjectGrants) map[definitionKey]*agentDefinition {
	listings := map[definitionKey][]provider.Subject{}
	for _, subject := range subjects {
		if subject.Kind == model.KindAgent && subject.View != nil {
			key := newDefinitionKey(subject)
			listings[key] = append(listings[key], subject.View)
		}
	}
	definitions := map[definitionKey]*agentDefinition{}
	for key, views := range listings {
		if len(views) == 1 {
			continue
		}
		definitions[key] = &agentDefinition{scope: views[0].ID().Scope}
		for _, view := range views {
			definitions[key].capabilities |= view.Summarize().Capabilities & model.RiskyCapabilities
		}
	}
	return definitions
}
