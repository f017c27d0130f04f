package catalog_test

import (
	"slices"
	"strings"
	"testing"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
)

func TestLookup(t *testing.T) {
	for _, test := range []struct {
		requested, used string
		depth           int
		checks          catalog.ShellChecks
	}{
		{"2.1.197", "2.1.197", 5, catalog.LenientChecks},
		{" v2.1.217 ", "2.1.217", 1, catalog.LenientChecks},
		{"2.1.300", "2.1.300", 3, catalog.EitherChecks},
		{"2.1.1000", catalog.NewestVersion, 3, catalog.StrictChecks},
		{"9.9.9", catalog.NewestVersion, 3, catalog.StrictChecks},
	} {
		release, err := catalog.Lookup(test.requested)
		if err != nil {
			t.Fatal(err)
		}
		if release.Version != test.used || release.SpawnDepth != test.depth || release.ShellChecks != test.checks {
			t.Errorf("%q: got %s with %+v", test.requested, release.Version, release.Quirks)
		}
		described := release.Describe()
		if !strings.HasPrefix(described, "Claude Code "+test.used) || !strings.Contains(described, release.Requested) {
			t.Errorf("%q is described as %q", test.requested, described)
		}
	}
	for _, text := range []string{"", "latest", "2.1", "2.1.x", "2.1.-1", "2.1.3.4"} {
		if _, err := catalog.Lookup(text); err == nil {
			t.Errorf("%q is accepted as a version", text)
		}
	}
}

func TestClassify(t *testing.T) {
	for _, test := range []struct {
		name    string
		kind    catalog.NameKind
		instead string
	}{
		{"Read", catalog.Known, "Read"},
		{"Task", catalog.Known, "Agent"},
		{"mcp__db__query", catalog.MCPName, ""},
		{"MultiEdit", catalog.Retired, "Edit"},
		{"bash", catalog.NearMiss, "Bash"},
		{"WebFecth", catalog.NearMiss, "WebFetch"},
		{"killshell", catalog.NearMiss, "TaskStop"},
		{"Terminal", catalog.Invented, "Bash"},
		{"TeleportHome", catalog.Newer, ""},
		{"list_orders", catalog.Wrong, ""},
	} {
		if kind, instead := catalog.GetNewestRelease().
			Classify(test.name); kind != test.kind ||
			instead != test.instead {
			t.Errorf("%s: got kind %d and %q", test.name, kind, instead)
		}
	}
}

func TestWithToolsAddsOnlyNewToolsToACopy(t *testing.T) {
	release := catalog.GetNewestRelease()
	extended := release.WithTools(
		map[string]model.Capability{"Teleport": model.CapabilityNetwork, "Bash": model.CapabilityRead},
	)
	if got := extended.GetCapabilities(
		[]string{"Teleport", "Bash"},
	); got != model.CapabilityNetwork|model.CapabilityShell {
		t.Errorf("the extended release has %v", got.Names())
	}
	if got := release.GetCapabilities(
		[]string{"Teleport", "mcp__a"},
	); got != model.CapabilityUnknown|model.CapabilityMCP {
		t.Errorf("the first release has %v", got.Names())
	}
}

func TestOrders(t *testing.T) {
	if model.CapabilityShell.Rank() <= (model.CapabilityWrite|model.CapabilityNetwork).Rank() ||
		model.CapabilityRead.Rank() != 0 {
		t.Error("shell must outrank all other capabilities together, and reading must have no risk")
	}
	if !slices.IsSortedFunc(
		model.Effects,
		func(a, b model.Effect) int { return b.Risk().Rank() - a.Risk().Rank() },
	) {
		t.Error("the effects are not in the order of their risks")
	}
	modes := []string{"plan", "default", "acceptEdits", "auto", "bypassPermissions"}
	for i := 1; i < len(modes); i++ {
		if catalog.RankPermissiveness(modes[i-1]) >= catalog.RankPermissiveness(modes[i]) {
			t.Errorf("%s must be more lenient than %s", modes[i], modes[i-1])
		}
	}
}

func TestIsModel(t *testing.T) {
	for value, expected := range map[string]bool{
		"Opus": true, "sonnet[1m]": true, "claude-opus-5": true, "arn:aws:bedrock:a": true,
		"": false, "gpt-4": false, "claude-opus 5": false,
	} {
		if got := catalog.IsModel(value); got != expected {
			t.Errorf("%q: got %v", value, got)
		}
	}
}
