package rules

import (
	"slices"
	"sync"

	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/prose"
	"agentgate/internal/provider"
	"agentgate/internal/xslices"
)

// Set is one provider's own rules, and the code that builds their inputs.
type Set struct {
	// Provider is the name of the provider whose projects the functions receive.
	Provider model.Provider
	Rules    []*Rule
	// ListTasks returns the tasks that run the set's checks on project. It is nil if the provider reports
	// through provider.Contents.Problems, and Rules only documents the ids.
	ListTasks func(run *Run, project provider.Project) []Task
	// FixFiles applies the fixes of the files in paths. It is nil if the set offers no fixes.
	FixFiles func(run *Run, project provider.Project, paths map[string]bool) []FixedFile
}

// Registry is the shared rules and each provider's set. It is safe for concurrent use.
type Registry struct {
	sets  []Set
	rules []*Rule // may repeat an id
	// getScanner returns a scanner of all keywords, each grouped by its rule's index in rules.
	getScanner func() *prose.Scanner
}

// NewRegistry returns a registry of the shared rules and the given sets.
func NewRegistry(sets ...Set) *Registry {
	r := &Registry{sets: sets}
	for _, set := range sets {
		r.rules = append(r.rules, set.Rules...)
	}
	r.rules = append(
		r.rules,
		unreadableSource,
		unpinnedMCP,
		RiskyHook,
		guardFailsOpen,
		obfuscatedCode,
		secretRule,
		hiddenText,
		exposedWorkflow,
		PolicyRule,
		suppression,
	)
	r.getScanner = sync.OnceValue(func() *prose.Scanner {
		scanner := new(prose.Scanner)
		for index, rule := range r.rules {
			scanner.Add(index, rule.Keywords...)
		}
		return scanner
	})
	return r
}

// ListRules returns one rule for each id, in the order of the documentation.
func (r *Registry) ListRules() []*Rule {
	var distinct []*Rule
	seen := map[string]bool{}
	for _, group := range Groups {
		// The last rule of an id is listed, so that a shared rule's position does not depend on the providers.
		start := len(distinct)
		for _, rule := range slices.Backward(r.rules) {
			if rule.Group == group && !seen[rule.ID] {
				seen[rule.ID] = true
				distinct = append(distinct, rule)
			}
		}
		slices.Reverse(distinct[start:])
	}
	return distinct
}

// FindRule returns the rule with that id, or nil.
func (r *Registry) FindRule(id string) *Rule {
	return xslices.Find(r.rules, func(rule *Rule) bool { return rule.ID == id })
}

// ListIDs returns the ids of ListRules.
func (r *Registry) ListIDs() []string {
	return xslices.Map(r.ListRules(), func(rule *Rule) string { return rule.ID })
}

// ListSeverities returns each rule's highest default severity.
func (r *Registry) ListSeverities() policy.RuleSeverities {
	highest := make(policy.RuleSeverities, len(r.rules))
	for _, rule := range r.rules {
		highest[rule.ID] = slices.MaxFunc(rule.Severities, func(a, b model.Severity) int { return a.Rank() - b.Rank() })
	}
	return highest
}
