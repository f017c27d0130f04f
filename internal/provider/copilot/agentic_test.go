package copilot

import (
	"slices"
	"testing"

	"agentgate/internal/dev/treetest"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude"
	"agentgate/internal/provider/codex"
)

func TestAgenticWorkflowIsOneSubject(t *testing.T) {
	const claudeLaunch = "claude --print --permission-mode bypassPermissions task"
	for name, test := range map[string]struct {
		launch             string
		excluded, expected []string
	}{
		"claude":                {launch: claudeLaunch, expected: []string{"a.md"}},
		"codex":                 {launch: "codex exec --dangerously-bypass-approvals-and-sandbox task", expected: []string{"a.md"}},
		"launch with approvals": {launch: "claude --print task", expected: []string{"a.lock.yml:agent", "a.md"}},
		"copilot excluded":      {launch: claudeLaunch, excluded: []string{"copilot"}, expected: []string{"a.lock.yml:agent"}},
	} {
		t.Run(name, func(t *testing.T) {
			options := provider.Options{Registry: provider.NewRegistry(claude.Provider{}, codex.New(), New())}
			options.ExcludedProviders = test.excluded
			head := treetest.Files{
				".github/workflows/a.md":       "---\non: push\n---\nWork.\n",
				".github/workflows/a.lock.yml": "on: push\njobs:\n  agent:\n    steps:\n      - run: " + test.launch,
			}
			snapshots, err := provider.Load(t.Context(), options, treetest.Trees(treetest.Files{}, head)...)
			if err != nil {
				t.Fatal(err)
			}
			var names []string
			for _, change := range provider.Compare(snapshots[0], snapshots[1], provider.CompareOptions{}) {
				names = append(names, change.Name)
			}
			if slices.Sort(names); !slices.Equal(names, test.expected) {
				t.Errorf("got the subjects %q, expected %q", names, test.expected)
			}
		})
	}
}
