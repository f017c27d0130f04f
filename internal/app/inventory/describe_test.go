package inventory

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"agentgate/internal/app/store"
	"agentgate/internal/builtin"
	"agentgate/internal/dev/treetest"
	"agentgate/internal/provider"
)

const settingsPath = ".claude/settings.json"

func newState(t *testing.T, files treetest.Files) *State {
	t.Helper()
	state := &State{Snapshot: treetest.Load(t, provider.Settings{}, files)}
	state.Policy.EffectivePolicy = builtin.Engine().NewEffectivePolicy(nil, nil, nil, nil)
	return state
}

// describeFiles returns the subjects of files by "KIND NAME SCOPE".
func describeFiles(t *testing.T, files treetest.Files) map[string]store.SubjectDetail {
	t.Helper()
	details, err := newState(t, files).DescribeSubjects()
	if err != nil {
		t.Fatal(err)
	}
	byName := map[string]store.SubjectDetail{}
	for detail := range details {
		byName[fmt.Sprint(detail.Kind, " ", detail.Name, " ", detail.Scope)] = *detail
	}
	return byName
}

func formatLabels(grants []store.Grant) string {
	var labels []string
	for _, grant := range grants {
		labels = append(labels, grant.Label)
	}
	slices.Sort(labels)
	return strings.Join(labels, ", ")
}

func TestSubjectsHaveTheirGrantsGuardsAndEvaluator(t *testing.T) {
	subjects := describeFiles(t, treetest.Files{
		treetest.Path:                    treetest.Agent("a", "tools: Read, Bash\nisolation: worktree"),
		settingsPath:                     `{"permissions": {"allow": ["Bash(make:*)"], "deny": ["Read(.env)"]}}`,
		".claude/skills/deploy/SKILL.md": "---\ndescription: Deploys.\nallowed-tools: Bash(kubectl:*)\n---\nDeploy.",
	})
	for name, expected := range map[string][2]string{
		"agent a .":      {"Bash, Read", "worktree isolation"},
		"session main .": {"Bash(make:*)", "Read(.env)"},
		"skill deploy .": {"Bash(kubectl:*)", ""},
	} {
		subject := subjects[name]
		if actual := [2]string{formatLabels(subject.Grants), formatLabels(subject.Guards)}; actual != expected {
			t.Errorf("%s: got the grants and guards %q, expected %q", name, actual, expected)
		}
		if len(subject.Evaluator) == 0 || len(subject.Reasons) == 0 {
			t.Errorf("%s has no evaluator or no tool reasons", name)
		}
	}
}

func TestAnAgentIsMarkedIfBroaderInANestedScope(t *testing.T) {
	subjects := describeFiles(t, treetest.Files{
		treetest.Path:         treetest.Agent("a", "tools: Read, Bash"),
		settingsPath:          `{"permissions": {"deny": ["Bash"]}}`,
		"web/" + settingsPath: `{}`,
	})
	if !subjects["agent a ."].BroaderInNestedScope || subjects["agent a web"].BroaderInNestedScope {
		t.Errorf("expected only the agent in the root scope to be marked: %v", subjects)
	}
	if actual := subjects["agent a web"].DefiningScope + subjects["agent a ."].DefiningScope; actual != "." {
		t.Errorf("got the defining scopes %q, expected only the root for the nested agent", actual)
	}
}

func TestFindingsPastTheLimitAreCounted(t *testing.T) {
	rules := make([]string, maxStoredFindings+5)
	for i := range rules {
		rules[i] = fmt.Sprintf(`"Bash(tool%d"`, i)
	}
	settings := `{"permissions": {"deny": [` + strings.Join(rules, ",\n") + `]}}`
	session := describeFiles(t, treetest.Files{settingsPath: settings})["session main ."]
	if len(session.Findings) != maxStoredFindings || session.HiddenFindings != 5 {
		t.Errorf("got %d findings and %d hidden ones", len(session.Findings), session.HiddenFindings)
	}
}

func TestACredentialInARuleIsNotStored(t *testing.T) {
	token := "ghp_" + "k8Zq2Lw9Xv4Tn7Rb1Yc6Hd3Jf5Gm0Ps2Ue8A"
	settings := `{"permissions": {"allow": ["Bash(deploy --token ` + token + `)"]}}`
	session := describeFiles(t, treetest.Files{settingsPath: settings})["session main ."]
	detail, err := json.Marshal(session)
	if err != nil {
		t.Fatal(err)
	}
	if stored := fmt.Sprint(string(detail), session.Evaluator); strings.Contains(stored, token) ||
		!strings.Contains(stored, "deploy --token") {
		t.Errorf("expected the rule without its token in %s", stored)
	}
}
