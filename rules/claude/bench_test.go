package claude_test

import (
	"fmt"
	"strings"
	"testing"

	"agentgate/internal/dev/treetest"
)

const forbidPolicy = "forbid: {unasked: [Bash(git push:*), Read(.env)], " +
	"mcp-hosts: example.org, plugins: x, tools: [Teleport, WebFetch, Write]}"

func formatSampleAgent(number int) string {
	prompt := strings.Repeat("Read the diff, and use the right tool to check each token and password in it.\n", 40)
	return treetest.Agent(fmt.Sprint("agent-", number), "tools: Read, Grep, Bash, WebFetch") + prompt
}

func formatSampleRules(count int, format string) string {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(texts, ", ")
}

// treeGenerators makes trees that grow in one or two dimensions.
var treeGenerators = map[string]func(size int) files{
	"agents": func(size int) files {
		tree := files{}
		for i := range size {
			tree[fmt.Sprintf(".claude/agents/%d.md", i)] = formatSampleAgent(i)
		}
		return tree
	},
	"rules": func(size int) files {
		allow := formatSampleRules(size, `"Bash(tool%d run:*)"`) + `, "Bash(git:*)"`
		return addPolicy(newPermissionsTree(allow, formatSampleRules(size, `"Bash(other%d --force:*)"`)), forbidPolicy)
	},
	"skills and rules": func(size int) files {
		tree := addPolicy(newPermissionsTree(formatSampleRules(size, `"Bash(tool%d:*)"`), `"Read(.env)"`), forbidPolicy)
		for i := range size {
			fields := fmt.Sprintf("allowed-tools: Bash(make%d:*), Bash(node:*)", i)
			tree[fmt.Sprintf(".claude/skills/%d/SKILL.md", i)] = formatSkill(fields, fmt.Sprintf("!`make%d`", i))
		}
		return tree
	},
	"scopes and agents": func(size int) files {
		tree := addPolicy(newPermissionsTree("", `"WebFetch", "WebSearch"`), forbidPolicy)
		for i := range size {
			tree[fmt.Sprintf(".claude/agents/%d.md", i)] = formatSampleAgent(i)
			tree[fmt.Sprintf("s%d/%s", i, settingsPath)] = fmt.Sprintf(
				`{"permissions": {"deny": ["WebFetch", "mcp__s%d"]}}`,
				i,
			)
		}
		return tree
	},
	"servers and agents": func(size int) files {
		servers := formatSampleRules(size, `"s%d": {"type": "http", "url": "https://example.com"}`)
		tree := addPolicy(files{".mcp.json": `{"mcpServers": {` + servers + `}}`}, forbidPolicy)
		for i := range size {
			tree[fmt.Sprintf(".claude/agents/%d.md", i)] = treetest.Agent(fmt.Sprint("a", i), "tools: Read, mcp__s1")
		}
		return tree
	},
}

// Allocations are measured instead of time, because they do not depend on the machine's load.
func TestWorkGrowsLinearly(t *testing.T) {
	for name, shape := range treeGenerators {
		allocations := func(size int) float64 {
			snapshot, options := loadTree(t, shape(size))
			return testing.AllocsPerRun(1, func() { _, _ = registry.Check(snapshot, options) })
		}
		if small, large := allocations(30), allocations(300); large > 15*small {
			t.Errorf("%s: ten times the input takes %.0f allocations, up from %.0f", name, large, small)
		}
	}
}

func BenchmarkCheck(b *testing.B) {
	for name, shape := range treeGenerators {
		for _, size := range []int{400, 4000} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				snapshot, options := loadTree(b, shape(size))
				b.ReportAllocs()
				for b.Loop() {
					if _, err := registry.Check(snapshot, options); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
