package claude_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"agentgate/internal/dev/probe"
	"agentgate/internal/dev/treetest"
	"agentgate/internal/provider/claude"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/rules"
)

// applyFixes returns the agent's text after one pass of fixes.
func applyFixes(t *testing.T, text string) string {
	t.Helper()
	snapshot, options := loadTree(t, newRawAgentTree(text))
	if fixed := registry.FixFiles(snapshot, options, checkTree(t, newRawAgentTree(text))); len(fixed) > 0 {
		return fixed[0].Text
	}
	return text
}

func TestFixes(t *testing.T) {
	for _, c := range []struct{ before, after string }{
		{"tools: read, Grap  # note", "tools: Read, Grep  # note"},
		{"tools: [\"Raed\", bash(git:*)]", "tools: [\"Read\", Bash(git:*)]"},
		{"# why\nallowed-tools: Read, grep", "# why\ntools: Read, Grep"},
		{"tools: Read\nnote: it's \"a\": b", "tools: Read\nnote: 'it''s \"a\": b'"},
		{"disallowedTools:\n  - Write\n  - Edit\nmodel: haiku", "tools: Read, Grep, Glob\nmodel: haiku"},
		{
			"disallowedTools: Write, Edit\nmemory: user",
			"tools: Read, Grep, Glob\ndisallowedTools: Write, Edit\nmemory: user",
		},
		// These would stop the agent launching, or add an error.
		{"allowedTools: [list_orders]", "allowedTools: [list_orders]"},
		{"allowedTools: [ListOrders]", "allowedTools: [ListOrders]"},
		{"allowedTools: [AskUserQuestion]", "allowedTools: [AskUserQuestion]"},
		{"tools: Read\ndeniedTools: Shell", "tools: Read\ndeniedTools: Shell"},
		// These would grant what the file did not name.
		{"tools: Read\nMemory: project", "tools: Read\nMemory: project"},
		{"tools: Read, Shell, MultiEdit", "tools: Read, Shell, MultiEdit"},
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			convertLineEnds := func(text string) string {
				return "\ufeff" + strings.ReplaceAll(treetest.Agent("a", text), "\n", newline)
			}
			if actual := applyFixes(t, convertLineEnds(c.before)); actual != convertLineEnds(c.after) {
				t.Errorf("got  %q\nexpected %q", actual, convertLineEnds(c.after))
			}
		}
	}
}

func TestTwoFilesAreNotFixedIntoOneName(t *testing.T) {
	const broken = "---\r\nname: a\r\ndescription: Use when: needed\r\ntools: Read\r\n---\r\nWork.\r\n"
	tree := addPolicy(addFiles(newRawAgentTree(broken), ".claude/agents/b.md", broken), "claude-version: 2.1.221")
	snapshot, options := loadTree(t, tree)
	if fixed := registry.FixFiles(snapshot, options, checkTree(t, tree)); len(fixed) != 1 {
		t.Errorf("%d files were fixed", len(fixed))
	}
}

// generateFaultyAgents returns files in which several fixable mistakes meet.
func generateFaultyAgents(count int) []string {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var texts []string
	for range count {
		var lines []string
		for range 1 + random.IntN(3) {
			key := pick("tools", "allowedTools", "allowed-tools", "Tools", "disallowedTools", "disallowed_tools")
			var names []string
			for range 1 + random.IntN(3) {
				names = append(names, pick("Read", "read", "Grap", "bash", "Write", "write", "Edit", "Task", "Shell",
					"list_orders", "ListOrders", "AskUserQuestion", "mcp__db", "'*'"))
			}
			lines = append(lines, key+": "+fmt.Sprintf(pick("%s", "[%s]", "%s # Bash"), strings.Join(names, ", ")))
		}
		lines = append(lines, pick("", "note: a: b", "max_turns: 3", "Memory: user", "memory: user", "read_only: true"))
		texts = append(texts, treetest.Agent("a", strings.Join(lines, "\n")))
	}
	return texts
}

func TestFixesAreCompleteAndSafe(t *testing.T) {
	texts := generateFaultyAgents(400)
	for _, generated := range probe.Generate(7, 300) {
		texts = append(texts, generated.Files[".claude/agents/"+generated.ID+".md"])
	}
	changed := 0
	for _, before := range texts {
		// A reviewer may accept any one suggestion alone.
		for _, finding := range checkTree(t, newRawAgentTree(before)) {
			if finding.Fix != nil {
				requireNoRegression(t, before, rules.ApplyEdits(before, finding.Fix.Edits))
			}
		}
		once := applyFixes(t, before)
		if once == before {
			continue
		}
		changed++
		requireNoRegression(t, before, once)
		if twice := applyFixes(t, once); twice != once {
			t.Errorf("fixing %q\ngives  %q\nthen   %q", before, once, twice)
		}
	}
	if changed < 100 {
		t.Errorf("only %d files were fixed, expected more", changed)
	}
}

func requireNoRegression(t *testing.T, before, after string) {
	t.Helper()
	old, fixed := loadAgent(t, before), loadAgent(t, after)
	if fixed == nil || old != nil && old.Foreground.Launches && !fixed.Foreground.Launches {
		t.Fatalf("fixing %q stops it launching: %q", before, after)
	}
	for _, tool := range fixed.ListToolsNotIn(old) {
		if fixed.ExplainTool(tool).Kind != toolset.Listed {
			t.Errorf("fixing %q grants %s", before, tool)
		}
	}
	oldErrors := countErrorsByRule(t, before)
	for rule, count := range countErrorsByRule(t, after) {
		if count > oldErrors[rule] {
			t.Errorf("fixing %q adds an error of %s: %q", before, rule, after)
		}
	}
}

func loadAgent(t *testing.T, text string) *toolset.Agent {
	t.Helper()
	snapshot, _ := loadTree(t, newRawAgentTree(text))
	if own := claude.Resolve(snapshot).Scopes[0].OwnAgents; len(own) > 0 {
		return own[0]
	}
	return nil
}

func countErrorsByRule(t *testing.T, text string) map[string]int {
	t.Helper()
	counts := map[string]int{}
	for _, finding := range checkTree(t, newRawAgentTree(text)) {
		if finding.Severity == rules.Error {
			counts[finding.Rule]++
		}
	}
	return counts
}

// FuzzCheck takes any bytes through the frontmatter reader, the toolset, every rule and their fixes.
func FuzzCheck(f *testing.F) {
	for _, rule := range registry.ListRules() {
		f.Add(rule.Bad)
	}
	for _, c := range probe.Generate(1, 40) {
		f.Add(c.Files[".claude/agents/"+c.ID+".md"])
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, finding := range checkTree(t, addFiles(newPluginTree("a.md", text), treetest.Path, text, skillPath, text)) {
			if finding.Line < 1 || finding.Line > strings.Count(text, "\n")+1 ||
				strings.Count(finding.Message, "`")%2 != 0 ||
				strings.ContainsAny(finding.Message, "\x00\x1b\r\n") {
				t.Errorf("a bad finding: %+v", finding)
			}
		}
		applyFixes(t, text)
	})
}
