package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"agentgate/internal/dev/fakehub"
)

func newHookSettings(command string) files {
	const format = `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": %q}]}]}}`
	return files{settingsPath: fmt.Sprintf(format, command)}
}

func newSkill(fields string) files {
	return files{
		".claude/skills/s/SKILL.md": "---\ndescription: Use it to release.\n" + fields + "\n---\nRelease it.\n",
	}
}

func newClaudeWorkflow(tools string) files {
	return files{".github/workflows/claude.yml": `on: workflow_dispatch
jobs:
  claude:
    runs-on: ubuntu-latest
    steps:
      - uses: anthropics/claude-code-action@v1
        with:
          claude_args: --allowedTools ` + tools + "\n"}
}

// newConfigOfEveryKind is a repository's configuration with one of each kind of file, and scripts that load no others.
func newConfigOfEveryKind() files {
	others := files{
		"scripts/guard.sh":                     "exit 2\n",
		".mcp.json":                            `{"mcpServers": {"db": {"type": "http", "url": "https://db.example"}}}`,
		".claude-plugin/marketplace.json":      `{"name": "m", "plugins": [{"name": "p", "source": "./plugins/p"}]}`,
		"plugins/p/.claude-plugin/plugin.json": `{"name": "p"}`,
		"plugins/p/hooks/hooks.json":           `{"hooks": {}}`,
		".github/workflows/ci.yml":             "on: push\n",
		".claude/README.md":                    "Notes.",
		"plugins/p/commands/c.md":              "Do it.\n",
	}
	hook := newHookSettings("sh scripts/guard.sh")
	return mergeFiles(readOnlyAgent, newSkill("allowed-tools: Read"), newClaudeWorkflow("Read"), hook, others)
}

// countRoundTrips delivers the events, and returns the longest chain of calls up to the one that finishes the check.
func (env *testEnvironment) countRoundTrips(events []*fakehub.Event) int {
	env.configureHub(func(b *fakehub.Behaviour) { b.Latency = 250 * time.Millisecond })
	defer env.configureHub(func(b *fakehub.Behaviour) { b.Latency = 0 })
	env.Hub.TakeCalls()
	sendPullEvents(events)
	env.waitUntilIdle()
	calls := env.Hub.TakeCalls()
	for len(calls) > 0 && !strings.Contains(calls[len(calls)-1].Path, "/check-runs") {
		calls = calls[:len(calls)-1]
	}
	return fakehub.CountRoundTrips(calls)
}

func sendPullEvents(events []*fakehub.Event) {
	sendEvents(slices.DeleteFunc(events, func(e *fakehub.Event) bool { return e.Name != "pull_request" }))
}

// assertMaxRoundTrips measures up to three times. On a busy machine, calls that are sent together may not overlap, so a
// measurement can be too high but never too low.
func assertMaxRoundTrips(t *testing.T, limit int, measure func(try int) int) {
	t.Helper()
	var depths []int
	for try := range 3 {
		depths = append(depths, measure(try))
		if depths[try] <= limit {
			t.Logf("%d round trips", depths[try])
			return
		}
	}
	t.Errorf("the review took %v round trips, over %d", depths, limit)
}

func TestRoundTripsWithColdCaches(t *testing.T) {
	wrapper := files{"scripts/guard.sh": ". scripts/lib.sh\n", "scripts/lib.sh": ". scripts/rules.sh\n"}
	for name, test := range map[string]struct {
		base, change files
		limit        int
	}{
		"200 agents":        {generateAgents(200, "tools: Read"), generateAgents(200, "tools: Bash"), 8},
		"a skill":           {nil, newSkill("allowed-tools: Bash"), 8},
		"a workflow":        {nil, newClaudeWorkflow("Bash"), 8},
		"a hook's script":   {nil, files{"scripts/guard.sh": "exit 0\n"}, 8},
		"a server":          {nil, files{".mcp.json": `{"mcpServers": {"db": {"command": "sh", "args": ["db.sh"]}}}`, "db.sh": ":"}, 8},
		"a script's script": {mergeFiles(wrapper, files{"scripts/rules.sh": "exit 2\n"}), files{"scripts/rules.sh": "exit 0\n"}, 10},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assertMaxRoundTrips(t, test.limit, func(int) int {
				env := newUnstartedEnvironment(t).startServer()
				env.org.Install()
				env.waitUntilIdle()
				var pull *fakehub.Pull
				events := env.interceptEvents(func() {
					repo := env.org.AddRepo("app", mergeFiles(newConfigOfEveryKind(), test.base))
					pull = repo.Propose(test.change)
					repo.Push("maintainer", "main", formatNamedAgent("newer", "tools: Read"))
				})
				pull.WarmGitCache()
				depth := env.countRoundTrips(events)
				env.expectConclusion(pull, actionRequired)
				return depth
			})
		})
	}
}

func TestRoundTripsOfASecondPush(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(newConfigOfEveryKind())
	pull := repo.Propose(agentWithBash)
	env.expectConclusion(pull, actionRequired)
	repo.Push("maintainer", "main", formatNamedAgent("newer", "tools: Read"))
	env.waitUntilIdle()
	assertMaxRoundTrips(t, 4, func(try int) int {
		events := env.interceptEvents(
			func() { pull.Push("author", formatNamedAgent(fmt.Sprint("more", try), "tools: Write")) },
		)
		pull.WarmGitCache()
		return env.countRoundTrips(events)
	})
	env.expectConclusion(pull, actionRequired, "more0")
}

func TestCallsWhenNothingRelevantChanged(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(newConfigOfEveryKind())
	var pull *fakehub.Pull
	for name, act := range map[string]func(){
		"a new pull request": func() { pull = repo.Propose(readme) },
		"notes in .claude":   func() { pull = repo.Propose(files{".claude/README.md": "More notes."}) },
		"another script":     func() { pull = repo.Propose(files{"scripts/build.sh": "make\n"}) },
		"a push after the base moved": func() {
			pull = repo.Propose(files{"one.txt": "x"})
			repo.Push("maintainer", "main", files{"main.go": "newer"})
			pull.Push("author", files{"two.txt": "x"})
		},
	} {
		events := env.interceptEvents(act)
		sendEvents(slices.DeleteFunc(slices.Clone(events), func(e *fakehub.Event) bool { return e.Name != "push" }))
		env.waitUntilIdle()
		env.Hub.TakeCalls()
		sendPullEvents(events[len(events)-1:])
		env.expectConclusion(pull, success)
		if calls := env.Hub.TakeCalls(); len(calls) > 5 {
			t.Errorf("%s took %d calls: %v", name, len(calls), calls)
		}
	}
}

func TestCallsWhenOnlyInstructionsChanged(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(mergeFiles(newConfigOfEveryKind(), files{"CLAUDE.md": "Test.\n", "web/AGENTS.md": "Lint.\n"}))
	for name, change := range map[string]files{
		"an edit":           {"CLAUDE.md": "Test first.\n"},
		"several new files": {"GEMINI.md": "Build.\n", ".claude/skills/s/reference.md": "Tag it.\n"},
	} {
		var pull *fakehub.Pull
		events := env.interceptEvents(func() { pull = repo.Propose(change) })
		sendEvents(slices.DeleteFunc(slices.Clone(events), func(e *fakehub.Event) bool { return e.Name != "push" }))
		env.waitUntilIdle()
		env.Hub.TakeCalls()
		sendPullEvents(events[len(events)-1:])
		env.expectConclusion(pull, success)
		if calls := env.Hub.TakeCalls(); len(calls) > 7 {
			t.Errorf("%s took %d calls: %v", name, len(calls), calls)
		}
		if comments := pull.Comments(); len(comments) > 0 {
			t.Errorf("%s got a comment: %v", name, comments)
		}
	}

	pull := repo.Propose(files{"CLAUDE.md": "Test.\U000E0041\n"})
	env.expectConclusion(pull, failure, "hidden-text")
}
