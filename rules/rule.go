// Package rules is the engine that finds mistakes in agent configuration, and the rules that all providers share.
// Each provider's own rules are in a subpackage. A rule is one file, which also holds its documentation. No rule
// prints or fetches anything.
package rules

import (
	"agentgate/internal/model"
)

// The severities that rules report at.
const (
	Error   = model.SeverityError
	Warning = model.SeverityWarning
	Notice  = model.SeverityNotice
)

// Group is a heading in the documentation.
type Group string

// The groups.
const (
	GroupLoading     Group = "Loading"
	GroupTools       Group = "Tools"
	GroupPermissions Group = "Permissions and hooks"
	GroupDelegation  Group = "Delegation"
	GroupSafety      Group = "Safety"
)

// Groups lists the groups in the order of the documentation.
var Groups = []Group{GroupLoading, GroupTools, GroupPermissions, GroupDelegation, GroupSafety}

// Rule is a rule id with its documentation and its checks.
type Rule struct {
	ID    string
	Group Group
	// Severities holds the default severity, then any others that the rule reports at.
	Severities  []model.Severity
	Summary     string
	Explanation string
	// Bad must make the rule fire and Good must not. Each is an agent file, or several files, each after a line of the
	// form `-- path --`.
	Bad, Good string

	// Keywords holds lower-case fragments for Reporter.FilterKeywords. One scan of a file finds those of all rules.
	Keywords []string
	// Checks holds one CheckFunc for each type of input that the rule inspects.
	Checks []Check
}

// WithChecks returns a rule that has r's id and documentation, and only the given checks. It lets a provider report
// under an id that is documented elsewhere.
func (r *Rule) WithChecks(checks ...Check) *Rule {
	shared := *r
	shared.Keywords = nil
	shared.Checks = checks
	return &shared
}

// Check is a CheckFunc of any input type.
type Check interface{ isCheck() }

// CheckFunc inspects one input, and reports through the input's Reporter.
type CheckFunc[I Input] func(I)

func (CheckFunc[I]) isCheck() {}

// Input is a pointer to a struct that embeds Reporter, beside the data to inspect.
type Input interface{ getReporter() *Reporter }

// CheckList is the checks of all rules for one input type.
type CheckList[I Input] []boundCheck[I]

type boundCheck[I Input] struct {
	rule      *Rule
	ruleIndex int // in Registry.rules
	run       CheckFunc[I]
}

// SelectChecks returns the registered checks whose input type is I.
func SelectChecks[I Input](registry *Registry) CheckList[I] {
	var list CheckList[I]
	for index, rule := range registry.rules {
		for _, check := range rule.Checks {
			if run, ok := check.(CheckFunc[I]); ok {
				list = append(list, boundCheck[I]{rule: rule, ruleIndex: index, run: run})
			}
		}
	}
	return list
}

// Run calls each check with input, and returns their findings.
func (list CheckList[I]) Run(input I) []*model.Finding {
	reporter := input.getReporter()
	var findings []*model.Finding
	for _, check := range list {
		reporter.rule = check.rule
		reporter.ruleIndex = check.ruleIndex
		check.run(input)
		findings = append(findings, reporter.takeFindings()...)
	}
	return findings
}
