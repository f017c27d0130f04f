package providertest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"agentgate/internal/dev/treetest"
	"agentgate/internal/provider"
)

// FormatGrants returns "SUBJECT KIND EFFECT" for each grant of a change, sorted, without duplicates and joined by commas.
func FormatGrants(t testing.TB, tested provider.Provider, base, head treetest.Files) string {
	t.Helper()
	var lines []string
	for _, change := range Compare(t, tested, base, head) {
		for _, grant := range change.Grants {
			lines = append(lines, fmt.Sprint(change.Name, " ", grant.Kind, " ", grant.Effect))
			if grant.Cause.Path == "" {
				t.Errorf("%q has no cause", grant.Summary)
			}
		}
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), ", ")
}

// FormatProblems returns the rule ids of the problems in files, joined by commas.
func FormatProblems(t testing.TB, tested provider.Provider, files treetest.Files) string {
	t.Helper()
	var ruleIDs []string
	for _, problem := range Load(t, tested, files)[0].Projects[0].ListContents().Problems {
		ruleIDs = append(ruleIDs, problem.RuleID)
	}
	return strings.Join(ruleIDs, ", ")
}

// NewStepFiles returns a workflow whose job a.yml:a has one step.
func NewStepFiles(step string) treetest.Files {
	const header = "on: workflow_dispatch\npermissions: {}\njobs:\n  a:\n    runs-on: x\n    steps:\n      - "
	return treetest.Files{".github/workflows/a.yml": header + step + "\n"}
}
