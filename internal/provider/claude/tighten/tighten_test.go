package tighten_test

import (
	"slices"
	"strings"
	"testing"

	"agentgate/internal/dev/treetest"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude"
	"agentgate/internal/provider/claude/tighten"
	"agentgate/internal/provider/claude/transcript"
)

const (
	agentPrefix = "---\nname: a\ndescription: Use when needed.\n"
	agentSuffix = "---\nWork.\n"
)

func newRuns(count int, tools ...string) []transcript.Run {
	run := transcript.Run{Calls: map[string]int{}}
	for _, tool := range tools {
		run.Calls[tool]++
	}
	return slices.Repeat([]transcript.Run{run}, count)
}

func proposeForText(t *testing.T, text string, runs []transcript.Run) tighten.Proposal {
	t.Helper()
	options := provider.Settings{}
	project := claude.Resolve(treetest.Load(t, options, treetest.Files{".claude/agents/a.md": text}))
	return tighten.Propose(project.Root().LookupAgent("a"), runs, 3)
}

func TestTheProposedFile(t *testing.T) {
	tests := []struct {
		name, fields string
		used         []string
		expected     string
	}{
		{"a line", "tools: Read, Bash, Write\n", []string{"Read"}, "tools: Read\n"},
		{"a comment", "tools: Read, Bash # why\n", []string{"Read"}, "tools: Read # why\n"},
		{"a quoted line", "tools: \"Read, Bash\"\n", []string{"Read"}, "tools: Read\n"},
		{"a block list", "tools:\n  - Bash\n  - Read\nmodel: haiku\n", []string{"Read"}, "tools: Read\nmodel: haiku\n"},
		{
			"a flow list",
			"tools: [\n  Read,\n  Bash\n  ]\nmodel: haiku\n",
			[]string{"Read"},
			"tools: Read\nmodel: haiku\n",
		},
		{"folded text", "tools: >\n  Read,\n  Bash\nmodel: haiku\n", []string{"Read"}, "tools: Read\nmodel: haiku\n"},
		{"no line", "model: haiku\n", []string{"Read", "Bash"}, "model: haiku\ntools: Bash, Read\n"},
		{"a star", "tools: '*'\n", []string{"Read"}, "tools: Read\n"},
		{"a specifier", "tools: Bash(git:*), Write\n", []string{"Bash"}, "tools: Bash(git:*)\n"},
		{"an old name", "tools: Task, Write\n", []string{"Agent"}, "tools: Task\n"},
		{"a server", "tools: mcp__gh, mcp__db\n", []string{"mcp__gh__get"}, "tools: mcp__gh__get\n"},
		{"a call of a tool that it lacks", "tools: Read, Write\n", []string{"Read", "Bash"}, "tools: Read\n"},
		{"a denied tool", "disallowedTools: Bash\n", []string{"Read", "Bash"}, "disallowedTools: Bash\ntools: Read\n"},
		{
			"a tool from memory",
			"tools: Grep, Bash\nmemory: user\n",
			[]string{"Grep", "Write"},
			"tools: Grep\nmemory: user\n",
		},
	}
	for _, test := range tests {
		for _, newline := range []string{"\n", "\r\n"} {
			file := func(fields string) string { return strings.ReplaceAll(agentPrefix+fields+agentSuffix, "\n", newline) }
			got := proposeForText(t, file(test.fields), newRuns(3, test.used...))
			if got.NewText != file(test.expected) {
				t.Errorf("%s: got %q (%s), expected %q", test.name, got.NewText, got.Reason, file(test.expected))
			}
		}
	}
}

func TestWhenNothingIsProposed(t *testing.T) {
	damaged := newRuns(3, "Read")
	damaged[0].Damaged = true
	tests := []struct {
		name     string
		runs     []transcript.Run
		expected tighten.Outcome
	}{
		{"few runs", newRuns(2, "Read"), tighten.OutcomeTooFewRuns},
		{"a damaged run", damaged, tighten.OutcomeTooFewRuns},
		{"no calls", newRuns(3), tighten.OutcomeNotEditable},
		{"every tool used, one only once", append(newRuns(9, "Read"), newRuns(1, "Bash")...), tighten.OutcomeMinimal},
	}
	for _, test := range tests {
		got := proposeForText(t, agentPrefix+"tools: Read, Bash\n"+agentSuffix, test.runs)
		if got.Outcome != test.expected || got.NewText != "" {
			t.Errorf("%s: got %s, expected %s", test.name, got.Outcome, test.expected)
		}
	}
}

func TestAnInheritedToolThatIsNewerThanTheCatalogueIsNotTakenAway(t *testing.T) {
	got := proposeForText(t, agentPrefix+agentSuffix, newRuns(3, "Read", "Teleport"))
	if got.Outcome != tighten.OutcomeNotEditable {
		t.Errorf("got %s: %s", got.Outcome, got.Line)
	}
}
