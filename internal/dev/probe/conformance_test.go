package probe_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"agentgate/internal/dev/probe"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
)

func readCases[Case any](t *testing.T, path string) []*Case {
	t.Helper()
	cases, err := probe.ReadCases[Case](path)
	if err != nil || len(cases) == 0 {
		t.Fatalf("read %d cases from %s: %v", len(cases), path, err)
	}
	return cases
}

// listRecordedReleases returns the releases that a case has recordings of.
func listRecordedReleases[Recording any](t *testing.T, id string, observed map[string]Recording) []*catalog.Release {
	t.Helper()
	if len(observed) == 0 {
		t.Errorf("%s has no recording", id)
	}
	var releases []*catalog.Release
	for version := range observed {
		release, err := catalog.Lookup(version)
		if err != nil {
			t.Fatal(err)
		}
		releases = append(releases, release)
	}
	return releases
}

func TestAgents(t *testing.T) { compareAgents(t, "testdata/agents.jsonl") }

func TestRealAgents(t *testing.T) {
	corpus := os.Getenv("AGENTGATE_TEST_CORPUS")
	if corpus == "" {
		t.Skip("AGENTGATE_TEST_CORPUS is not set")
	}
	compareAgents(t, corpus)
}

func compareAgents(t *testing.T, path string) {
	t.Parallel()
	for _, c := range readCases[probe.AgentCase](t, path) {
		for _, release := range listRecordedReleases(t, c.ID, c.Observed) {
			differences, err := c.Compare(t.Context(), release)
			if err != nil || len(differences) > 0 {
				t.Errorf("%s in %s: %v %v", c.ID, release.Version, differences, err)
			}
		}
	}
}

func TestCompareNoticesEachKindOfDifference(t *testing.T) {
	launching := func(launch probe.Launch) probe.Recording {
		return probe.Recording{"a": {"foreground": launch, "background": launch}}
	}
	files := map[string]string{".claude/agents/a.md": "---\nname: a\ndescription: b\ntools: Read, Write\n---\n"}
	for name, recording := range map[string]probe.Recording{
		"not loaded":      {},
		"refused":         launching(probe.Launch{Refused: true}),
		"a tool fewer":    launching(probe.Launch{Tools: []string{"Read"}}),
		"an unknown tool": launching(probe.Launch{Tools: []string{"Read", "Teleport", "Write"}}),
	} {
		c := &probe.AgentCase{
			Tree:     probe.Tree{Files: files},
			Observed: map[string]probe.Recording{catalog.NewestVersion: recording},
		}
		differences, err := c.Compare(t.Context(), catalog.GetNewestRelease())
		if err != nil || len(differences) == 0 {
			t.Errorf("%s: no difference found (%v)", name, err)
		}
	}
}

func TestSettings(t *testing.T) {
	t.Parallel()
	for _, c := range readCases[probe.SettingCase](t, "testdata/settings.jsonl") {
		for _, release := range listRecordedReleases(t, c.ID(), c.Observed) {
			if difference := c.Compare(release); difference != "" {
				t.Errorf("%s in %s: %s", c.ID(), release.Version, difference)
			}
		}
	}
}

func TestStartingModes(t *testing.T) {
	for _, c := range readCases[probe.ModeCase](t, "testdata/modes.jsonl") {
		for _, release := range listRecordedReleases(t, c.ID, c.Observed) {
			if difference, err := c.Compare(t.Context(), release); err != nil || difference != "" {
				t.Errorf("%s in %s: %s %v", c.ID, release.Version, difference, err)
			}
		}
	}
}

func TestNamesReportEachDifference(t *testing.T) {
	const help = "Options:\n  -p, --print   Print\n  --warp <n>   See --other\n"
	events := strings.Join(append([]string{"BeforeWarp"}, catalog.HookEvents[1:]...), ", ")
	names, err := probe.ParseNames(help, "Valid events: "+events+"\n", []string{"Task", "Warp"})
	if err != nil {
		t.Fatal(err)
	}
	expected := []string{
		"the flag --warp is not in the table of flags",
		"the event BeforeWarp is not in the catalogue",
		"the event " + catalog.HookEvents[0] + " is not in this release",
		"the tool Warp is not in the catalogue",
	}
	if actual := names.Compare(catalog.GetNewestRelease()); !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
	if _, err := probe.ParseNames(help, "No issues", nil); err == nil {
		t.Error("output without events was accepted")
	}
}

func TestDecisions(t *testing.T) {
	t.Parallel()
	compareDecisions(t, "testdata/decisions.jsonl")
}

func TestGeneratedDecisions(t *testing.T) {
	t.Parallel()
	compareDecisions(t, "testdata/generated.jsonl")
}

// Each example in the table of commands must run once its rule is allowed. A harmful one must ask without it.
func TestCommandTable(t *testing.T) {
	t.Parallel()
	const path = "testdata/commands.jsonl"
	recorded := readCases[probe.DecisionCase](t, path)
	if !slices.Equal(recorded[0].Calls, probe.NewCommandCases()[0].Calls) {
		t.Fatal("the table has changed: record it with `go run ./cmd/probe CLAUDE --kind commands --save`")
	}
	withRule := recorded[0].Observed[catalog.NewestVersion].Calls
	withoutRule := recorded[1].Observed[catalog.NewestVersion].Calls
	for i, command := range catalog.GetCommandTable().All {
		if withRule[i] != "allow" || command.Effect != model.EffectOnlyReads && withoutRule[i] != "ask" {
			t.Errorf("%s is %s with its rule, and %s without", command.Example(), withRule[i], withoutRule[i])
		}
	}
	compareDecisions(t, path)
}

// compareDecisions requires every certain answer to be the recorded one, and no call that runs to be reported as
// stopped.
func compareDecisions(t *testing.T, path string) {
	t.Helper()
	var tally probe.Tally
	for _, c := range readCases[probe.DecisionCase](t, path) {
		for _, release := range listRecordedReleases(t, c.ID, c.Observed) {
			comparisons, err := c.Compare(t.Context(), release)
			if err != nil {
				t.Fatalf("%s: %v", c.ID, err)
			}
			for _, comparison := range comparisons {
				tally.Add(comparison)
				if comparison.IsUnsafe() || comparison.Answer.Certain && !comparison.Agrees() {
					t.Errorf("%s in %s: %s", c.ID, release.Version, comparison)
				}
			}
		}
	}
	if tally.Certain*100 < tally.Calls*95 {
		t.Errorf("too few answers are certain: %s", tally)
	}
}
