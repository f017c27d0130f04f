package dashboard

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	"agentgate/internal/app/store"
	"agentgate/internal/builtin"
	"agentgate/internal/dev/treetest"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/xslices"
)

const manualSettings = `{"permissions": {"defaultMode": "default"}}`

func allowRules(rules ...string) string {
	return `{"permissions": {"defaultMode": "default",` + "\n" + `"allow": ["` + strings.Join(rules, `", "`) + `"]}}`
}

// addProvidersRepo indexes files, as all providers read them, as a new repository.
func (d *testDashboard) addProvidersRepo(files treetest.Files) (store.Repo, *provider.Snapshot) {
	d.t.Helper()
	options := provider.Options{Registry: builtin.Engine().Providers}
	snapshots, err := provider.Load(d.t.Context(), options, treetest.Trees(files)...)
	requireNoError(d.t, err)
	return d.addSnapshot(snapshots[0])
}

type searchResponse struct {
	apiCallSummary
	Agents []apiSubject
}

func (d *testDashboard) searchCall(text, filters string) searchResponse {
	d.t.Helper()
	body, err := d.fetchPage("/api/agents?limit=1000&call=" + url.QueryEscape(text) + filters)
	requireNoError(d.t, err)
	var response searchResponse
	requireNoError(d.t, json.Unmarshal([]byte(body), &response))
	return response
}

// formatRows returns a line for each row, with its outcome and its responsible line.
func (r searchResponse) formatRows() string {
	lines := xslices.Map(r.Agents, func(s apiSubject) string {
		return fmt.Sprintf("%s %s %s %s %s:%d", s.Kind, s.Name, s.Scope, s.Answer.Outcome, s.Answer.Path, s.Answer.Line)
	})
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

var generatedDirectories = []string{".", "web", "web/admin"}

// generateRepo returns the configuration of every provider, with random rules in random directories.
func generateRepo(random *rand.Rand) treetest.Files {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	command := func() string { return pick("git", "git push", "npm publish", "make", "python3") }
	rule := func() string {
		return pick(
			"Bash("+command()+":*)",
			"Bash("+command()+")",
			"Edit(src/**)",
			"mcp__db",
			"WebFetch",
			"Skill(ship)",
		)
	}
	agentFields := func() string {
		return pick("model: haiku", "tools: Read", "tools: Bash, Skill", "tools: Edit, Bash, mcp__db__drop",
			"disallowedTools: Bash") + pick("", "", "\npermissionMode: acceptEdits", "\npermissionMode: plan",
			"\npermissionMode: bypassPermissions")
	}
	decision := func() string { return pick("allow", "allow", "ask", "deny") }
	files := treetest.Files{
		"kit/.claude-plugin/plugin.json": `{"name": "kit"}`,
		"kit/agents/helper.md":           treetest.Agent("helper", agentFields()),
		"kit/skills/pack/SKILL.md":       newSkill("allowed-tools: " + rule()),
		".github/workflows/ci.yml": "on: push\njobs:\n  fix:\n    runs-on: ubuntu-latest\n    steps:\n" +
			"      - run: claude -p fix --allowedTools '" + rule() + "'\n",
		".github/agents/coder.agent.md": "---\ndescription: Codes.\ntools: [" + pick(
			"read",
			"execute",
			"edit",
		) + "]\n---\nCode.",
		".vscode/settings.json": fmt.Sprintf(`{"chat.tools.terminal.autoApprove": {%q: true}}`, command()),
	}
	for _, directory := range generatedDirectories {
		name := pick("builder", "tester")
		for filePath, text := range map[string]string{
			".claude/agents/" + name + ".md": treetest.Agent(name, agentFields()),
			".claude/skills/" + pick("ship", "lint") + "/SKILL.md": newSkill(
				pick("allowed-tools: "+rule(), "disable-model-invocation: true", "model: haiku")),
			".codex/rules/a.rules": fmt.Sprintf(`prefix_rule(["%s"], decision=%q)`,
				strings.ReplaceAll(command(), " ", `", "`), pick("allow", "prompt", "forbidden")),
			".codex/config.toml":    fmt.Sprintf("sandbox_mode = %q", pick("read-only", "workspace-write", "danger-full-access")),
			".codex/agents/a.toml":  "name = 'a'\ndescription = 'd'\ndeveloper_instructions = 'i'",
			"opencode.json":         fmt.Sprintf(`{"permission": {"bash": {"*": %q, "%s *": %q}}}`, decision(), command(), decision()),
			".opencode/agents/b.md": "---\ndescription: Builds.\npermission:\n  edit: " + decision() + "\n---\nBuild.",
			".gemini/settings.json": fmt.Sprintf(`{"tools": {"allowed": ["run_shell_command(%s)"]}}`, command()),
			".cursor/cli.json":      fmt.Sprintf(`{"permissions": {"allow": ["Shell(%s)"], "deny": []}}`, command()),
			".claude/settings.json": fmt.Sprintf(`{"permissions": {"defaultMode": %q,
				"allow": [%q,
					%q], "deny": [%q]}, "enabledPlugins": {"kit@shop": %s}, "sandbox": {"enabled": %s}}`,
				pick("default", "default", "acceptEdits", "auto"), rule(), rule(), pick(rule(), "Bash", "Read(.env)"),
				pick("true", "false"), pick("true", "false", "false")),
		} {
			files[path.Join(directory, filePath)] = text
		}
	}
	for _, filePath := range slices.Sorted(maps.Keys(files)) {
		if random.IntN(5) == 0 {
			delete(files, filePath)
		}
	}
	return files
}

// listCanSubjects returns every subject that `can --as` finds in each directory that has a session.
func listCanSubjects(project provider.Project) map[model.Subject]provider.Subject {
	subjects := map[model.Subject]provider.Subject{}
	for _, subject := range project.ListSubjects() {
		subjects[subject.ID()] = subject
		for _, session := range project.ListSubjects() {
			if session.ID().Kind != model.KindSession || subject.ID().Kind == model.KindSession {
				continue
			}
			name := string(subject.ID().Kind) + ":" + subject.ID().Name
			if found, err := project.FindSubject(session.ID().Scope, name); err == nil {
				subjects[found.ID()] = found
			}
		}
	}
	return subjects
}

func TestCallSearchEqualsCan(t *testing.T) {
	t.Parallel()
	d := newTestDashboard(t)
	random := rand.New(rand.NewPCG(25, 25))
	subjectsByRepo := map[string]map[model.Subject]provider.Subject{}
	for range 12 {
		repo, snapshot := d.addProvidersRepo(generateRepo(random))
		subjectsByRepo[repo.FullName()] = map[model.Subject]provider.Subject{}
		for _, project := range snapshot.Projects {
			maps.Copy(subjectsByRepo[repo.FullName()], listCanSubjects(project))
		}
	}
	covered := map[string]bool{}
	for _, text := range []string{
		"Bash(git push)", "Bash(git status)", "Bash(npm publish)", "Bash(make && python3 a.py)", "Edit(src/a.go)",
		"Read(.env)", "WebFetch(https://example.com)", "mcp__db__drop", "Skill(ship)", "Skill(unknown)", "Agent(tester)",
	} {
		call, err := d.evaluators.providers.GetDefault().ParseCall(text)
		requireNoError(t, err)
		listed := map[string]*apiAnswer{}
		for _, row := range d.searchCall(text, "").Agents {
			listed[fmt.Sprint(row.Repository, row.Subject)] = row.Answer
		}
		for repo, subjects := range subjectsByRepo {
			for id, subject := range subjects {
				expected, actual := subject.Decide(call)[0], listed[fmt.Sprint(repo, id)]
				delete(listed, fmt.Sprint(repo, id))
				covered[id.Provider.String()+" "+string(expected.Decision)] = true
				covered["sandbox "+string(expected.Sandbox)] = true
				if !isSameAnswer(actual, expected) {
					t.Errorf("%s for %v in %s: the search has %+v, and can has %+v at %v",
						text, id, repo, actual, expected, expected.Span.Location())
				}
			}
		}
		if len(listed) > 0 {
			t.Errorf("%s: the search lists subjects that can does not find: %v", text, listed)
		}
	}
	expectedCases := []string{"claude deny", "claude absent", "sandbox online", "sandbox offline"}
	for _, name := range builtin.Engine().Providers.ListNames() {
		expectedCases = append(expectedCases, name+" allow", name+" ask")
	}
	for _, expected := range expectedCases {
		if !covered[expected] {
			t.Errorf("the generated repositories have no case of %q", expected)
		}
	}
}

func isSameAnswer(actual *apiAnswer, expected model.Answer) bool {
	if actual == nil || expected.Decision != model.DecisionAllow {
		return actual == nil && expected.Decision != model.DecisionAllow
	}
	location := expected.Span.Location()
	hasSameLine := expected.Rule == "" || location.Path == "" ||
		actual.Path == location.Path && actual.Line == location.Line
	return hasSameLine && actual.Certain == expected.Certain && actual.Reason == expected.Reason &&
		actual.Sandbox == expected.Sandbox && (actual.Outcome == "sandboxed") == (expected.Sandbox != model.SandboxNone)
}

func TestParseCallQuery(t *testing.T) {
	parser := builtin.Engine().Providers.GetDefault()
	for text, expected := range map[string]string{
		"git push":                     "Bash(git push)",
		"`git push`":                   "Bash(git push)",
		"$ git push":                   "Bash(git push)",
		"git push:*":                   "Bash(git push)",
		"bash(git push)":               "Bash(git push)",
		`Bash ("git push")`:            "Bash(git push)",
		"Bash(git push:*)":             "Bash(git push)",
		"Bash(git push *)":             "Bash(git push)",
		"run_shell_command(git push)":  "Bash(git push)",
		"python3":                      "Bash(python3)",
		"grep":                         "Bash(grep)",
		"rm -rf *":                     "Bash(rm -rf *)",
		"echo $(date)":                 "Bash(echo $(date))",
		`"a b" "c"`:                    `Bash("a b" "c")`,
		"https://example.com/?a":       "WebFetch(https://example.com/?a)",
		"read(.env)":                   "Read(.env)",
		"websearch":                    "WebSearch",
		"mcp__db__query":               "mcp__db__query",
		"Bash":                         "",
		"Bash(*)":                      "",
		"Bash(git push":                "",
		"mcp__db__*":                   "",
		"``":                           "",
		"what can run git push today?": "",
	} {
		query, err := parseCallQuery(parser, text)
		if query.String() != expected || (err != nil) != (expected == "") {
			t.Errorf("%s: got %q and the error %v, expected %q", text, query, err, expected)
		}
	}
}

func TestCallSearchListsEveryWayToRunACall(t *testing.T) {
	const stopHook = `{"permissions": {"defaultMode": "default"}, "hooks": {"Stop": [{"hooks": [` + "\n" +
		`{"type": "command", "command": %q}]}]}}`
	d := newTestDashboard(t)
	for name, c := range map[string]struct {
		files    treetest.Files
		expected string
	}{
		"a root agent in a nested scope": {
			treetest.Files{
				settingsPath:          manualSettings,
				"web/" + settingsPath: allowRules("Bash(git push:*)"),
				treetest.Path:         treetest.Agent("a", "tools: Bash"),
			},
			"agent a web certain web/.claude/settings.json:2\nsession main web certain web/.claude/settings.json:2",
		},
		"a skill's own rule": {
			treetest.Files{settingsPath: manualSettings, ".claude/skills/s/SKILL.md": newSkill("allowed-tools: Bash(git:*)")},
			"skill s . certain .claude/skills/s/SKILL.md:3",
		},
		"a hook's command": {
			treetest.Files{settingsPath: fmt.Sprintf(stopHook, "make && timeout 9 git -C docs push origin")},
			"session main . certain .claude/settings.json:2",
		},
		"a hook's shell script": {
			treetest.Files{settingsPath: fmt.Sprintf(stopHook, "sh sync.sh"), "sync.sh": "# git push\n\nsh -c 'git push'\n"},
			"session main . certain sync.sh:3",
		},
		"a hook's Python script": {
			treetest.Files{
				settingsPath: fmt.Sprintf(stopHook, "python3 sync.py"),
				"sync.py":    "import subprocess\nsubprocess.run([\n  'git',\n  'push'])\n",
			},
			"session main . uncertain sync.py:3",
		},
		"a hook that does not push": {
			treetest.Files{settingsPath: fmt.Sprintf(stopHook, `git stash push; git commit -m "git push"; echo git push`)},
			"",
		},
		"another provider's hook": {
			treetest.Files{".gemini/settings.json": `{"hooks": {"AfterAgent": [{"hooks": [{"type": "command", "command": "git push"}]}]}}`},
			"session main . certain .gemini/settings.json:1",
		},
		"a submodule": {
			treetest.Files{settingsPath: manualSettings, ".claude/agents/shared": "\x00160000commit"},
			"source .claude/agents/shared . unreadable .claude/agents/shared:1",
		},
		"a sandbox": {
			treetest.Files{settingsPath: `{"permissions": {"defaultMode": "default"}, "sandbox": {"enabled": true}}`},
			"session main . sandboxed .claude/settings.json:1",
		},
	} {
		repo, _ := d.addProvidersRepo(c.files)
		if actual := d.searchCall("git push", "&repo="+repo.Name).formatRows(); actual != c.expected {
			t.Errorf("%s: got\n%s\nexpected\n%s", name, actual, c.expected)
		}
	}
}

func TestAnInjectedCommandIsListedWithItsSkill(t *testing.T) {
	d := newTestDashboard(t)
	d.addRepo(treetest.Files{
		settingsPath:                manualSettings,
		".claude/skills/s/SKILL.md": newSkill("allowed-tools: Bash(sh sync.sh)") + "\n!`sh sync.sh`",
		"sync.sh":                   "git push\n",
	})
	d.assertPageContains("/agents?call=git+push", "injected command in the skill", "sync.sh:1")
	d.assertPageContains("/agents.csv?call=git+push", ",answer_path,answer_line", ",certain,,command,sync.sh,1")
}

func TestCallSearchGivesNoFalseAllClear(t *testing.T) {
	const allClear = "Nothing runs exactly this"
	d := newTestDashboard(t)
	files := newAgent("a", "tools: Read")
	files[settingsPath] = allowRules("Bash(git push:*)", "Bash(npm publish --tag next)")
	d.addRepo(files)
	d.addRepo(treetest.Files{settingsPath: manualSettings})
	for query, expected := range map[string]string{
		"call=git+push&kind=agent":        "The filters hide 1 result",
		"call=git+push&repo=repo2":        "The filters hide 1 result",
		"call=git+push&outcome=uncertain": "The filters hide 1 result",
		"call=git+push&repo=repo1,rpeo2":  "No repository that you can see matches <code>rpeo2</code>",
		"call=Bsah(git+push)":             "is not a tool that agentgate knows",
		"call=mcp__db":                    "is a server",
		"call=Bash":                       "needs an argument",
		"call=bash(git+push:*)":           "Read as <code>Bash(git push)</code>, without the wildcard",
	} {
		if body, err := d.fetchPage("/agents?" + query); err != nil || !strings.Contains(body, expected) ||
			strings.Contains(body, allClear) {
			t.Errorf("%s: got the error %v, expected %q and no all-clear in:\n%s", query, err, expected, body)
		}
	}
	d.assertPageContains("/agents?call=npm+publish", allClear, "<code>Bash(npm publish --tag next)</code>")
	d.assertPageContains("/api/agents?call=git+push&kind=agent", `"hiddenByFilters":1`)

	failed, _ := d.addRepo(nil)
	failed.IndexProblem = "It is too large."
	requireNoError(t, d.Store.SetIndexed(t.Context(), failed))
	if actual := d.searchCall("make", "&kind=agent").formatRows(); actual != "source acme/repo3 . unreadable :0" {
		t.Errorf("a repository that could not be indexed gives %q", actual)
	}
}

func TestFiltersTakeSeveralNames(t *testing.T) {
	d := newTestDashboard(t)
	for _, name := range []string{"a", "b", "c"} {
		d.addRepo(newAgent(name, "tools: Read"))
	}
	for _, query := range []string{"repo=repo1,acme/repo3", "name=a,+c", "repo=repo1,repo2,repo3&name=c,a"} {
		d.assertPageContains("/api/agents?"+query, `"total":2`, `"name":"a"`, `"name":"c"`)
	}
}

func TestASkillShowsAGrantThatItsSessionHasToo(t *testing.T) {
	d := newTestDashboard(t)
	repo, _ := d.addRepo(treetest.Files{
		settingsPath:                allowRules("Bash(git:*)"),
		".claude/skills/s/SKILL.md": newSkill("allowed-tools: Bash(git push:*)"),
	})
	skill := model.Subject{Kind: model.KindSkill, Name: "s", Scope: "."}
	d.assertPageContains("/agents/"+store.ComputeSubjectID(repo.ID, skill), "Bash(git push:*)", "SKILL.md:3")
}
