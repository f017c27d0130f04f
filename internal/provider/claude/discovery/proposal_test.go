package discovery_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/treetest"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude"
	"agentgate/internal/tree"
)

func formatHookSettings(command string) string {
	return fmt.Sprintf(`{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": %q}]}]}}`, command)
}

func loadProposal(t *testing.T, trees []tree.Tree) (provider.Proposal, error) {
	t.Helper()
	trees = append(trees, nil)
	return provider.LoadProposal(t.Context(), treetest.NewOptions(), trees[0], trees[1], trees[2])
}

func TestWhatAChangeTouches(t *testing.T) {
	base := files{
		treetest.Path:               fakehub.Link("../../lib/a.md"),
		"lib/a.md":                  agentA,
		".claude/settings.json":     formatHookSettings("npm run guard; sh tools/optional.sh"),
		".claude/skills/s/SKILL.md": shellSkill,
		"package.json":              `{"scripts": {"guard": "node guard.js"}}`,
		"guard.js":                  "1",
		"src/app.js":                "1",
	}
	for name, test := range map[string]struct {
		change files
		// unaffected is whether that can be told without reading a file.
		touches, unaffected bool
	}{
		"source":            {files{"src/app.js": "2", "lib/other.md": "x", "README.md": "x"}, false, true},
		"a skill's notes":   {files{".claude/skills/s/notes.md": "x"}, false, false},
		"a package's name":  {files{"package.json": `{"name": "x", "scripts": {"guard": "node guard.js"}}`}, false, false},
		"a link's target":   {files{"lib/a.md": agentA + "More."}, true, false},
		"a script":          {files{"guard.js": "2"}, true, false},
		"a missing script":  {files{"tools/optional.sh": "true"}, true, false},
		"a new scope":       {files{"src/deep/.mcp.json": oneServer}, true, false},
		"an unreviewed one": {files{"src/.codex/config.toml": "x"}, true, false},
	} {
		trees := treetest.Trees(base, test.change)
		p, err := loadProposal(t, trees)
		if err != nil {
			t.Fatal(err)
		}
		if actual := p.Base.IsUnaffectedBy(trees[1]); p.AffectsConfig() != test.touches || actual != test.unaffected {
			t.Errorf("%s: touches %v, unaffected %v", name, p.AffectsConfig(), actual)
		}
	}
}

func TestMergingMattersWhereOnlyTheHeadLooks(t *testing.T) {
	base := files{"lib/a.md": agentA}
	head := files{treetest.Path: fakehub.Link("../../lib/a.md")}
	tip := files{"lib/a.md": treetest.Agent("a", "tools: Bash")}
	p, err := loadProposal(t, treetest.Trees(base, head, tip))
	if err != nil || p.Merged == nil {
		t.Fatalf("got no merged snapshot: %v", err)
	}
	if actual := listScopes(p.Merged)[0].Agents[0].Tools.Entries[0].Text; actual != "Bash" {
		t.Errorf("the merged agent has %s", actual)
	}

	p, err = loadProposal(t, treetest.Trees(base, head, files{"README.md": "x"}))
	if err != nil || p.Merged != nil {
		t.Errorf("an unrelated commit on the tip gave a merged snapshot: %v", err)
	}
}

func TestRoundTrips(t *testing.T) {
	chain := files{".claude/settings.json": formatHookSettings("node server/src/0/m.js")}
	for i := range 12 {
		chain[fmt.Sprintf("server/src/%d/m.js", i)] = fmt.Sprintf("require('../%d/m.js')", i+1)
	}
	for name, test := range map[string]struct {
		files    files
		expected int
	}{
		"agents, skills and a plugin": {
			files{treetest.Path: agentA, ".claude/commands/c.md": "x", manifest: namedKit, "p/agents/b.md": "b"}, 1,
		},
		"scripts in the usual directory": {
			files{
				".claude/settings.json":  formatHookSettings("sh .claude/hooks/a.sh"),
				".claude/hooks/a.sh":     ". .claude/hooks/lib/b.sh",
				".claude/hooks/lib/b.sh": "true",
				".gitattributes":         "* text=auto",
			}, 1,
		},
		"a script elsewhere":      {files{".claude/settings.json": formatHookSettings("sh a.sh"), "a.sh": "true"}, 2},
		"a long chain of imports": {chain, 4},
	} {
		trees := treetest.Trees(test.files, files{"x": "head"}, files{"y": "tip"})
		if _, err := loadProposal(t, trees); err != nil {
			t.Fatal(err)
		}
		contents, _ := trees[0].Blobs().(*treetest.Contents)
		if contents.Reads != test.expected {
			t.Errorf("%s: took %d rounds, expected %d", name, contents.Reads, test.expected)
		}
	}
}

func TestManyNamesForOneDirectory(t *testing.T) {
	all := files{}
	var entries []string
	for i := range 145 {
		all[fmt.Sprintf("agents/a%d.md", i)] = treetest.Agent(fmt.Sprint("a", i), "")
		entries = append(entries, fmt.Sprintf(`{"name": "p%d", "source": "./"}`, i))
	}
	all[marketplace] = `{"plugins": [` + strings.Join(entries, ",") + `]}`
	agents := 0
	for _, scope := range listScopes(treetest.Load(t, provider.Settings{}, all)) {
		agents += len(scope.Agents)
	}
	if agents != 5*145 {
		t.Errorf("got %d agents, expected each under five names", agents)
	}
}

func TestABasePastTheLimit(t *testing.T) {
	base := files{treetest.Path: agentA}
	repair := files{}
	for i := range provider.MaxFiles {
		entryPath := fmt.Sprintf(".claude/agents/many/%d.md", i)
		base[entryPath] = "x"
		repair[entryPath] = fakehub.Delete
	}
	trees := treetest.Trees(base, files{"README.md": "x"}, repair, files{treetest.Path: agentA + "More."})

	p, err := loadProposal(t, []tree.Tree{trees[0], trees[1]})
	if err != nil || len(p.Head.Unreviewed) != 1 {
		t.Errorf("an unrelated change should pass, and name what was not read: %v", err)
	}
	p, err = loadProposal(t, []tree.Tree{trees[0], trees[2]})
	if err != nil || len(listScopes(p.Base)[0].Agents) != 1 || len(listScopes(p.Head)[0].Agents) != 1 {
		t.Errorf("a repair should compare the agents that are kept: %v", err)
	}
	for name, pair := range map[string][]tree.Tree{"an edit": {trees[0], trees[3]}, "growth": {trees[2], trees[0]}} {
		_, err := loadProposal(t, pair)
		if _, isLimit := errors.AsType[tree.LimitError](err); !isLimit {
			t.Errorf("%s past the limit gave %v", name, err)
		}
	}
}

func TestAServerThatIsAWholeApplication(t *testing.T) {
	base := files{".mcp.json": `{"mcpServers": {"app": {"command": "node", "args": ["src/0.js"]}}}`}
	for i := range 60 {
		base[fmt.Sprintf("src/%d.js", i)] = fmt.Sprintf("require('./%d.js')", i+1)
	}
	trees := treetest.Trees(base, files{"src/59.js": "1"}, files{"src/0.js": "require('./1.js'); 1"})
	loaded, err := provider.Load(t.Context(), treetest.NewOptions(), trees...)
	if err != nil {
		t.Fatal(err)
	}
	version := func(s *provider.Snapshot) string {
		project := claude.Resolve(s)
		return project.GetCode(".", project.MCP["."].Servers[0].Definition).Version
	}
	if version(loaded[0]) != version(loaded[1]) || maps.Equal(loaded[0].Applications, loaded[1].Applications) {
		t.Error("a change to a module should be named, and leave the version alone")
	}
	if version(loaded[0]) == version(loaded[2]) {
		t.Error("a change to the entry point should change the version")
	}
}

// Sharing a snapshot is safe only if an unaffected tree really gives the same one.
func TestUnaffectedTreesHaveTheSameDigest(t *testing.T) {
	paths := strings.Fields(`.claude/agents/a.md .claude/agents/d/b.md .claude/Agents/a.md .claude/settings.json
		.claude/skills/s/SKILL.md .claude/skills/s/d/SKILL.md .claude/skills/s/x/y.md .claude/commands/c.md h/a.sh h/A.sh
		h/d/b.sh p/.claude-plugin/plugin.json p/agents/a.md p/bin/x p/hooks/hooks.json k/agents/a.md k/plugin.json
		k/.mcp.json .codex/rules/x .github/x/y .gitattributes .gitignore README.md`)
	texts := []string{
		agentA, shellSkill, namedKit, oneServer, stopHook, formatHookSettings("for f in h/*.sh h/*/*; do . $f; done"),
		"* eol=crlf", fakehub.NewExecutable("true"), fakehub.Link("../../h/a.sh"), fakehub.Delete, fakehub.Delete,
	}
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(count int) files {
		picked := files{}
		for range count {
			picked[paths[random.IntN(len(paths))]] = texts[random.IntN(len(texts))]
		}
		return picked
	}
	unaffected := 0
	for range 1000 {
		base := pick(12)
		base[".claude/settings.json"] = texts[5]
		change := pick(1)
		trees := treetest.Trees(base, change)
		loaded, err := provider.Load(t.Context(), treetest.NewOptions(), trees...)
		if err != nil {
			t.Fatal(err)
		}
		if loaded[0].IsUnaffectedBy(trees[1]) {
			unaffected++
			if loaded[0].Digest() != loaded[1].Digest() {
				t.Fatalf("%q matters to %q", change, base)
			}
		}
	}
	if unaffected < 100 {
		t.Errorf("only %d changes were found to be irrelevant", unaffected)
	}
}

func TestAnEndlessChainTakesFewRoundsAndStillCounts(t *testing.T) {
	base := files{".claude/settings.json": formatHookSettings("sh 0/a.sh")}
	for i := range 30 {
		base[fmt.Sprintf("%d/a.sh", i)] = fmt.Sprintf(". %d/a.sh", i+1)
	}
	trees := treetest.Trees(base, files{"29/a.sh": "exit 0"})
	p, err := loadProposal(t, trees)
	if err != nil {
		t.Fatal(err)
	}
	contents, _ := trees[0].Blobs().(*treetest.Contents)
	if !p.AffectsConfig() || contents.Reads > 10 {
		t.Errorf("touches: %v, after %d rounds", p.AffectsConfig(), contents.Reads)
	}
}
