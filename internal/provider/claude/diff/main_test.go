package diff_test

import (
	"flag"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"agentgate/internal/dev/treetest"
	"agentgate/internal/model"
	"agentgate/internal/provider"
)

type files = treetest.Files

const (
	agentPath    = treetest.Path
	settingsPath = ".claude/settings.json"
	skillPath    = ".claude/skills/s/SKILL.md"
	manifestPath = "kit/.claude-plugin/plugin.json"
)

// A changeCase is a base, what a change lays over it, and the summary of the grants that must result.
type changeCase struct {
	base, head files
	expected   string
}

// A textCase is a changeCase in which only one piece of text changes.
type textCase struct {
	before, after, expected string
}

func formatAgent(fields string) string { return treetest.Agent("a", fields) }

func formatSkill(fields, body string) string {
	return "---\ndescription: Cuts a release.\n" + fields + "\n---\n" + body + "\n"
}

func loadPair(t testing.TB, base, head files) (before, after *provider.Snapshot) {
	t.Helper()
	loaded, err := provider.Load(
		t.Context(),
		treetest.NewOptions(),
		treetest.Trees(base, head)...)
	if err != nil {
		t.Fatal(err)
	}
	return loaded[0], loaded[1]
}

func compareTrees(t testing.TB, base, head files) []model.Change {
	t.Helper()
	before, after := loadPair(t, base, head)
	return provider.Compare(before, after, provider.CompareOptions{})
}

// summarize lists the distinct grants that are not routine, each as "SUBJECT KIND FILE:LINE".
func summarize(changes []model.Change) string {
	var all []string
	for _, change := range changes {
		name := strings.TrimPrefix(change.Scope+"/"+change.Name, "./")
		for _, grant := range change.Grants {
			where := fmt.Sprint(path.Base(grant.Cause.Path), ":", grant.Cause.Line)
			if grant.Cause.Deleted {
				where = "deleted"
			}
			if grant.Risk != model.RiskRoutine {
				all = append(all, fmt.Sprint(name, " ", grant.Kind, " ", where))
			}
		}
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), ", ")
}

func runCases(t *testing.T, cases map[string]changeCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			if actual := summarize(compareTrees(t, c.base, c.head)); actual != c.expected {
				t.Errorf("got %q, expected %q", actual, c.expected)
			}
		})
	}
}

func runTextCases(t *testing.T, build func(text string) files, cases map[string]textCase) {
	t.Helper()
	converted := map[string]changeCase{}
	for name, c := range cases {
		converted[name] = changeCase{build(c.before), build(c.after), c.expected}
	}
	runCases(t, converted)
}

// requireOneGrant returns the one grant that is not routine.
func requireOneGrant(t *testing.T, changes []model.Change) model.Grant {
	t.Helper()
	var grants []model.Grant
	for _, change := range changes {
		for _, grant := range change.Grants {
			if grant.Risk != model.RiskRoutine {
				grants = append(grants, grant)
			}
		}
	}
	if len(grants) != 1 {
		t.Fatalf("expected one grant, got %+v", grants)
	}
	return grants[0]
}

// TestMain seeds the property tests. -rapid.seed tries others.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}
