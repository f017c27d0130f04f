package discovery_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"agentgate/internal/dev/treetest"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/tree"
)

// Local commits share snapshots, followers and parsed workflows. None of that may change a result.
func TestCommitsInSequenceGiveWhatEachGivesAlone(t *testing.T) {
	const (
		workflow = "on: push\njobs:\n  a:\n    steps:\n      - uses: ./act\n"
		action   = "runs:\n  using: composite\n  steps:\n    - run: claude -p hi --allowedTools %s\n"
	)
	choices := [][]string{
		{
			".claude/settings.json",
			formatHookSettings("sh h/a.sh"),
			formatHookSettings("for f in h/*.sh; do . $f; done"),
			"",
		},
		{"h/a.sh", ". h/b.sh", "node h/c.js", "npm run x", ""},
		{"h/b.sh", "true", "false", ""},
		{"h/c.js", "require('./d')", "1"},
		{"h/d/index.js", "1", "2", ""},
		{"package.json", `{"scripts": {"x": "sh h/b.sh"}}`, `{"scripts": {"x": "true"}}`, ""},
		{".gitattributes", "* eol=crlf", ""},
		{".github/workflows/w.yml", workflow, workflow + "name: other\n"},
		{"act/action.yml", fmt.Sprintf(action, "Read"), fmt.Sprintf(action, "Bash"), ""},
		{"README.md", "1", "2"},
	}
	const commits = 150
	random := rand.New(rand.NewPCG(5, 6))
	var stream strings.Builder // see git-fast-import(1)
	for range commits {
		stream.WriteString("commit refs/heads/main\ncommitter test <test@example.com> 1 +0000\ndata 0\n")
		choice := choices[random.IntN(len(choices))]
		if text := choice[1+random.IntN(len(choice)-1)]; text == "" {
			fmt.Fprintf(&stream, "D %s\n", choice[0])
		} else {
			fmt.Fprintf(&stream, "M 100644 inline %s\ndata %d\n%s\n", choice[0], len(text), text)
		}
	}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	git := &tree.Git{Root: t.TempDir()}
	defer git.Close()
	if _, err := git.Run(t.Context(), "init", "-q"); err != nil {
		t.Fatal(err)
	}
	importer := exec.CommandContext(t.Context(), "git", "-C", git.Root, "fast-import", "--quiet")
	importer.Stdin = strings.NewReader(stream.String())
	if err := importer.Run(); err != nil {
		t.Fatal(err)
	}

	load := func(options provider.Options, back int) *provider.Snapshot {
		commit, err := git.Commit(t.Context(), fmt.Sprintf("main~%d", back))
		if err != nil {
			t.Fatal(err)
		}
		loaded, err := provider.Load(t.Context(), options, commit)
		if err != nil {
			t.Fatal(err)
		}
		return loaded[0]
	}
	shared := treetest.NewOptions()
	shared.Cache = provider.NewCache()
	for back := range commits {
		shared.Previous = load(shared, back)
		alone := load(treetest.NewOptions(), back)
		if shared.Previous.Digest() != alone.Digest() ||
			len(claude.Resolve(shared.Previous).Jobs) != len(claude.Resolve(alone).Jobs) {
			t.Fatalf("main~%d differs from the same commit loaded alone", back)
		}
	}
}

func TestACacheParsesAFileOnce(t *testing.T) {
	cache := provider.NewCache()
	load := func() *discovery.Agent {
		options := treetest.NewOptions()
		options.Cache = cache
		return listScopes(loadWithOptions(t, options, files{treetest.Path: agentA}))[0].Agents[0]
	}
	first := load()
	if load().File != first.File {
		t.Error("the second load parsed the file again")
	}
}
