package discovery_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/treetest"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/tree"
)

type files = treetest.Files

const (
	manifest    = "p/.claude-plugin/plugin.json"
	marketplace = ".claude-plugin/marketplace.json"
	namedKit    = `{"name": "kit"}`
	oneServer   = `{"mcpServers": {"db": {"command": "db"}}}`
	stopHook    = `{"Stop": [{"hooks": [{"type": "command", "command": "${CLAUDE_PLUGIN_ROOT}/stop.sh"}]}]}`
	shellSkill  = "---\nallowed-tools: Bash\n---\nGo.\n"
)

var (
	agentA    = treetest.Agent("a", "tools: Read")
	submodule = fakehub.NewSubmodule(strings.Repeat("a", 40))
)

// describe lists what a snapshot holds, in one short phrase for each thing.
func describe(snapshot *provider.Snapshot) string {
	s := claude.Resolve(snapshot).Snapshot
	var found []string
	add := func(format string, args ...any) { found = append(found, fmt.Sprintf(format, args...)) }
	for _, scope := range s.Scopes {
		add("%s %s", []string{"project", "plugin", "loose"}[scope.Kind], scope.Dir)
		for _, agent := range scope.Agents {
			if agent.Skip != nil {
				add("agent %s", agent.Skip.Code)
			} else {
				add("agent %s", agent.Name)
			}
		}
		for _, skill := range scope.Skills {
			if skill.Skip != nil {
				add("skill %s", skill.Skip.Code)
			} else {
				add("skill %s%s", skill.Name, strings.Repeat("+", len(skill.AllowedTools.Entries)))
			}
		}
		for _, hook := range scope.Hooks {
			add("hook %s with %d files", hook.Event, len(s.GetCode(scope.Dir, hook.Definition).Files))
		}
		for _, server := range slices.Concat(scope.Servers, scope.LanguageServers, scope.Monitors) {
			add("server %s", server.Name)
		}
		for _, executable := range scope.Executables {
			add("bin %s", executable.Name)
		}
		for _, file := range scope.Settings {
			add("settings %s", file.Root.Canonical())
		}
		for _, unreadable := range scope.UnreadableSources {
			if unreadable.Identity == "" {
				add("broken %s", unreadable.Path)
			} else {
				add("unreadable %s", unreadable.Path)
			}
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(s.MCP)) {
		add("mcp %s", dir)
	}
	for _, unreviewed := range snapshot.Unreviewed {
		add("unreviewed %s", unreviewed.Path)
	}
	return strings.Join(found, ", ")
}

type example struct {
	files    files
	expected string
}

func runExamples(t *testing.T, examples map[string]example) {
	t.Helper()
	for name, test := range examples {
		if actual := describe(treetest.Load(t, provider.Settings{}, test.files)); actual != test.expected {
			t.Errorf("%s:\n got %s\nwant %s", name, actual, test.expected)
		}
	}
}

func TestProjects(t *testing.T) {
	runExamples(t, map[string]example{
		"nested": {
			files{treetest.Path: agentA, "svc/.claude/settings.json": "{}", ".claude/agents/b.txt": agentA},
			"project ., agent a, agent wrong-extension, project svc, settings {}",
		},
		"only servers": {files{"svc/.mcp.json": oneServer}, "project svc, mcp svc"},
		"skills and commands": {
			files{
				".claude/skills/s/SKILL.md": shellSkill, ".claude/skills/s/notes.md": "x",
				".claude/commands/ops/ship.md": "Ship.", ".claude/commands/s.md": "x", ".claude/commands/t.MD": "x",
			},
			"project ., skill s+, skill ops:ship, skill shadowed, skill wrong-extension",
		},
		"a skill among commands": {
			files{".claude/commands/a/s/SKILL.md": shellSkill, ".claude/commands/a/s/other.md": shellSkill},
			"project ., skill a:s+",
		},
		"misplaced skills": {
			files{".claude/skills/a.md": "x", ".claude/skills/b/c/SKILL.md": "x", ".claude/skills/d/skill.md": "x"},
			"project ., skill wrong-depth, skill wrong-depth, skill wrong-file-name",
		},
		"linked skill": {
			files{".claude/skills/s": fakehub.Link("../../lib/x"), "lib/x/SKILL.md": shellSkill},
			"project ., skill s+",
		},
		"a submodule beside agents": {
			files{".claude/agents/shared": submodule, ".claude/agents/z.md": agentA, ".claude/skills": submodule},
			"project ., agent a, unreadable .claude/agents/shared, unreadable .claude/skills",
		},
		"links to nothing": {
			files{
				".claude/agents/a": fakehub.Link("../../node_modules/pack/agents"),
				".claude/agents/b": fakehub.Link("../../made/agents"),
				".claude/agents/c": fakehub.Link("../../gone"),
				".claude/agents/d": fakehub.Link("../../LIB"),
				".gitignore":       "/made/\n",
				"lib/a.md":         agentA,
			},
			"project ., unreadable .claude/agents/a, unreadable .claude/agents/b, broken .claude/agents/c, " +
				"unreadable .claude/agents/d",
		},
		"link loop": {files{".claude/agents/up": fakehub.Link("."), treetest.Path: agentA}, "project ., agent a"},
	})
}

func TestLetterCase(t *testing.T) {
	runExamples(t, map[string]example{
		"servers": {files{".MCP.json": oneServer}, "project ., unreadable .MCP.json, mcp ."},
		"agents":  {files{".claude/Agents/a.md": agentA}, "project ., agent a, unreadable .claude/Agents"},
		"both spellings": {
			files{treetest.Path: agentA, ".Claude/agents/b.md": agentA},
			"project ., agent a, unreadable .Claude, unreadable .Claude/agents",
		},
		"settings do not restrict": {
			files{".claude/Settings.json": "{}"},
			"project ., unreadable .claude/Settings.json",
		},
		"skill with grants": {
			files{".claude/skills/s/skill.md": shellSkill},
			"project ., skill wrong-file-name, unreadable .claude/skills/s/skill.md",
		},
		"plugin": {
			files{"p/.Claude-Plugin/plugin.json": namedKit, "p/Agents/a.md": agentA},
			"plugin p, agent kit:a, unreadable p/.Claude-Plugin, unreadable p/Agents",
		},
		"plugin's hooks": {
			files{manifest: namedKit, "p/hooks/x.sh": "", "p/Hooks/hooks.json": stopHook},
			"plugin p, hook Stop with 0 files, unreadable p/Hooks/hooks.json, unreviewed p/hooks/x.sh",
		},
	})
}

func TestPlugins(t *testing.T) {
	withManifest := func(keys string, others files) files {
		others[manifest] = `{"name": "kit", ` + keys + `}`
		return others
	}
	runExamples(t, map[string]example{
		"default locations": {
			files{
				manifest:                   namedKit,
				"p/agents/sub/a.md":        agentA,
				"p/skills/s/SKILL.md":      shellSkill,
				"p/commands/c.md":          "x",
				"p/hooks/hooks.json":       `{"hooks": ` + stopHook + `, "modules": ["./mod.ts"]}`,
				"p/hooks/mod.ts":           "1",
				"p/stop.sh":                fakehub.NewExecutable("true"),
				"p/.mcp.json":              `{"db": {"command": "db"}}`,
				"p/.lsp.json":              `{"go": {"command": "gopls"}}`,
				"p/monitors/monitors.json": `[{"name": "log", "command": "tail -f x"}]`,
				"p/bin/tool":               fakehub.NewExecutable("true"),
				"p/bin/README.md":          "x",
				"p/settings.json":          `{"agent": "a", "permissions": {"deny": ["Bash"]}}`,
				"p/workflows/audit.js":     "1",
			},
			"plugin p, agent kit:sub:a, skill kit:s+, skill kit:c, hook Stop with 1 files, hook modules with 1 files, " +
				`server plugin_kit_db, server go, server log, bin tool, settings {"agent": "a"}, mcp p, ` +
				"unreviewed p/workflows/audit.js",
		},
		"paths in the manifest": {
			withManifest(
				`"skills": ["./more", "./skills/deep/d"], "commands": "./cmd/x.md", "hooks": "./h.json"`,
				files{
					"p/more/m/SKILL.md": "x", "p/skills/s/SKILL.md": "x", "p/skills/deep/d/SKILL.md": "x",
					"p/cmd/x.md": "x", "p/commands/unused.md": "x", "p/h.json": stopHook,
				},
			),
			"plugin p, skill kit:m, skill kit:s, skill kit:d, skill kit:x, hook Stop with 0 files",
		},
		"inline parts": {
			withManifest(`"hooks": [`+stopHook+`], "mcpServers": [{"db": {"command": "db"}}, "./pack.mcpb"],
				"experimental": {"monitors": [{"name": "log", "command": "x"}]},
				"commands": {"a": {"content": "Hi", "allowedTools": ["Bash"]}, "b": {"source": "./b.md"}}`,
				files{"p/b.md": shellSkill}),
			"plugin p, skill kit:a+, skill kit:b+, hook Stop with 0 files, server plugin_kit_db, " +
				"server plugin_kit_pack, server log",
		},
		"one skill at the root": {files{manifest: namedKit, "p/SKILL.md": shellSkill}, "plugin p, skill kit:p+"},
		"an absolute path":      {withManifest(`"commands": "/opt/kit"`, files{"p/commands/c.md": "x"}), ""},
		"links": {
			files{
				manifest: namedKit, "lib/a.md": agentA, "lib/s/SKILL.md": shellSkill,
				"p/agents/a.md": fakehub.Link("../../lib/a.md"), "p/skills/s": fakehub.Link("../../lib/s"),
			},
			"plugin p, skill kit:s+, unreadable p/agents/a.md",
		},
		"listed without a manifest": {
			files{
				marketplace: `{"plugins": [{"name": "one", "source": "./p"}, {"name": "far", "source": {"repo": "a/b"}},
					{"name": "sub", "source": "./sub"}, {"name": "top", "source": "./", "skills": ["./skills/a"]}]}`,
				"p/agents/a.md": agentA, "sub": submodule, "skills/a/SKILL.md": "x", "skills/b/SKILL.md": "x",
			},
			"plugin ., skill top:a, plugin p, agent one:a, plugin sub, unreadable sub",
		},
		"a file that other listings use as something else": {
			files{
				marketplace: `{"plugins": [` + strings.Repeat(
					`{"name": "x", "source": "./a", "lspServers": "./../p/h"},`,
					5,
				) +
					`{"name": "kit", "source": "./p", "hooks": "./h"}]}`,
				"a/README.md": "x",
				"p/h":         stopHook,
			},
			strings.Repeat("plugin a, ", 5) + "plugin p, hook Stop with 0 files",
		},
		"from an install": {
			files{marketplace: `{"plugins": [{"name": "p", "source": "./node_modules/p"}]}`},
			"plugin node_modules/p, unreadable node_modules/p",
		},
		"in a skills directory": {
			files{".claude/skills/p/.claude-plugin/plugin.json": namedKit, ".claude/skills/p/skills/s/SKILL.md": "x"},
			"project ., plugin .claude/skills/p, skill kit:s",
		},
	})
}

func TestUnreviewed(t *testing.T) {
	runExamples(t, map[string]example{
		"other tools": {
			files{
				".github/agents/x.agent.md": "x", ".codex/config.toml": "x", "app/opencode.json": "x",
				".opencode/agent/x.md": "x", ".cursor/hooks.json": "x", ".gemini/settings.json": "x",
			},
			"unreviewed .codex/config.toml, unreviewed .cursor/hooks.json, unreviewed .gemini/settings.json, " +
				"unreviewed .github/agents/x.agent.md, unreviewed .opencode/agent/x.md, unreviewed app/opencode.json",
		},
		"their instructions": {
			files{".github/copilot-instructions.md": "x", ".cursor/rules/a.mdc": "x", ".opencode/AGENTS.md": "x"},
			"",
		},
		"agents with no manifest": {
			files{"kit/agents/a.md": agentA, "kit/agents/README.md": "x"},
			"unreviewed kit/agents/a.md",
		},
		"a misplaced manifest": {
			files{"kit/plugin.json": namedKit, "kit/agents/a.md": "x"},
			"unreviewed kit/agents/a.md",
		},
		"documents": {files{"docs/agents/overview.md": "# Agents", "src/agents/a.py": "1"}, ""},
		"a skill's prompts": {
			files{".claude/skills/s/SKILL.md": "x", ".claude/skills/s/agents/a.md": agentA},
			"project ., skill s",
		},
	})
}

func TestPreloadedSkills(t *testing.T) {
	s := treetest.Load(t, provider.Settings{}, files{
		"svc/.claude/agents/a.md":          treetest.Agent("a", "skills: [near, dir, declared, ops:ship, kit:s, gone]"),
		"svc/.claude/skills/near/SKILL.md": "x",
		".claude/skills/near/SKILL.md":     "x",
		".claude/skills/dir/SKILL.md":      "---\nname: declared\n---\n",
		".claude/commands/ops/ship.md":     "x",
		manifest:                           namedKit,
		"p/skills/s/SKILL.md":              "x",
	})
	actual := map[string]string{}
	for name, skill := range listScopes(s)[1].Agents[0].Preloaded {
		actual[name] = skill.FoundAt
	}
	expected := map[string]string{
		"near":     "svc/.claude/skills/near/SKILL.md",
		"dir":      ".claude/skills/dir/SKILL.md",
		"declared": ".claude/skills/dir/SKILL.md",
		"ops:ship": ".claude/commands/ops/ship.md",
		"kit:s":    "p/skills/s/SKILL.md",
	}
	if !maps.Equal(actual, expected) {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}

func TestOneDirectory(t *testing.T) {
	options := treetest.NewOptions()
	options.Directory = "svc/deep"
	s := loadWithOptions(t, options, files{
		".claude/settings.json":   `{"enabledPlugins": {"kit@m": true}}`,
		"svc/.claude/agents/a.md": agentA,
		"svc/deep/main.go":        "",
		"web/.claude/agents/a.md": agentA,
		marketplace:               `{"plugins": [{"name": "kit", "source": "./p"}, {"name": "off", "source": "./q"}]}`,
		"p/commands/c.md":         "x",
		"q/commands/c.md":         "x",
	})
	expected := `project ., settings {"enabledPlugins": {"kit@m": true}}, project svc, agent a, plugin p, skill kit:c`
	if actual := describe(s); actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

func TestADirectoryOnDiskGivesWhatItsCommitDoes(t *testing.T) {
	all := files{
		treetest.Path: agentA, ".claude/skills/s/SKILL.md": shellSkill, manifest: namedKit,
		"p/hooks/hooks.json": stopHook, "p/stop.sh": "true", "svc/.mcp.json": oneServer,
	}
	root := t.TempDir()
	for entryPath, text := range all {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(root, entryPath)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(root, entryPath), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	directory, err := tree.OpenDirectory(root)
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := provider.Load(t.Context(), treetest.NewOptions(), directory, treetest.Trees(all)[0])
	if err != nil {
		t.Fatal(err)
	}
	if describe(loaded[0]) != describe(loaded[1]) || loaded[0].Digest() != loaded[1].Digest() {
		t.Errorf("the directory has %s\nthe commit has %s", describe(loaded[0]), describe(loaded[1]))
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(`{"name": "k", "skills": ["./", "./../x"], "commands": {"a": {"content": "!`+"`x`"+`"}}}`, "../..")
	f.Add(`{"plugins": [{"name": "k", "source": "./", "hooks": "./hooks/hooks.json"}], "modules": ["a"]}`, "s")
	f.Fuzz(func(t *testing.T, text, link string) {
		all := files{"p/skills/s": fakehub.Link(link), ".claude/agents": fakehub.Link(link)}
		for entryPath := range strings.FieldsSeq(manifest + " " + marketplace + ` p/hooks/hooks.json p/.mcp.json p/.lsp.json
			p/settings.json p/monitors/monitors.json .claude/settings.json .claude/commands/c.md`) {
			all[entryPath] = text
		}
		first := treetest.Load(t, provider.Settings{}, all)
		second := treetest.Load(t, provider.Settings{}, all)
		if first.Digest() != second.Digest() {
			t.Errorf("%q and %q give two digests", text, link)
		}
	})
}

func loadWithOptions(t *testing.T, options provider.Options, all files) *provider.Snapshot {
	t.Helper()
	snapshots, err := provider.Load(t.Context(), options, treetest.Trees(all)...)
	if err != nil {
		t.Fatal(err)
	}
	return snapshots[0]
}

func listScopes(snapshot *provider.Snapshot) []*discovery.Scope {
	return claude.Resolve(snapshot).Snapshot.Scopes
}
