package e2e

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/treetest"
)

const deploySkill = ".claude/skills/deploy/SKILL.md"

func newSkillFiles(rules string) files {
	return files{deploySkill: "---\ndescription: Deploys.\nallowed-tools: " + rules + "\n---\nDeploy."}
}

// fetchCSV reads an export, which must start with a byte order mark.
func (v visitor) fetchCSV(path string) [][]string {
	v.t.Helper()
	text, hasMark := strings.CutPrefix(v.fetchPage(path), "\ufeff")
	assertEqual(v.t, path+" has a byte order mark", hasMark, true)
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	requireNoError(v.t, err)
	return records[1:]
}

func TestFiltersOfTheListOfSubjects(t *testing.T) {
	env := newTestEnvironment(t)
	env.addNamedRepo(
		"api",
		formatNamedAgent("both", "tools: Bash, WebFetch"),
		formatNamedAgent("starter", "tools: Read, Agent"),
	)
	skill := newSkillFiles("Bash(node:*)")
	env.addNamedRepo(
		"payments-api",
		formatNamedAgent("both", "tools: Read"),
		formatNamedAgent("100%", "tools: Read"),
		skill,
	)
	env.addNamedRepo("other", files{".claude/agents/k.md": treetest.Agent(norm.NFD.String("검토자"), "tools: Read")})
	v := env.signIn("maintainer")
	korean := "agent " + norm.NFD.String("검토자")

	for query, expected := range map[string]string{
		"capability=shell,network":            "agent both",
		"capability=shell&capability=network": "agent both",
		"q=API":                               "agent 100%, agent both, agent both, agent starter",
		"repo=api":                            "agent both, agent starter",
		"q=a+p+i+c+starter":                   "agent starter",
		"q=100%25":                            "agent 100%",
		"q=_":                                 "",
		"q=" + url.QueryEscape("검토"):          korean,
		"q=" + url.QueryEscape(norm.NFD.String("검토")): korean,
		"drifted=1":                       "agent both, agent both",
		"drifted=0&repo=other":            korean,
		"reaches=shell":                   "agent starter",
		"kind=skill":                      "skill deploy",
		"kind=all&risk=high":              "skill deploy",
		"kind=session,skill&repo=payment": "session main, skill deploy",
	} {
		assertEqual(t, query, v.formatSubjects(query), expected)
	}
	for _, path := range []string{
		"/agents?capability=magic", "/agents?page=0", "/agents?drifted=maybe", "/agents?call=Bash(", "/agents?kind=x",
		"/changes?from=yesterday", "/api/changes?after=x", "/grants.csv?state=lost", "/api/grants?limit=1001",
	} {
		status, _ := v.get(path)
		assertEqual(t, path, status, http.StatusBadRequest)
	}
}

func TestPagesAndExportsContainEveryRowAsText(t *testing.T) {
	env := newTestEnvironment(t)
	const odd = "=1+1 <script>alert(1)</script> 100%"
	oddFile := files{".claude/agents/odd.md": treetest.Agent(`"`+odd+`"`, "tools: Bash, FutureTool") + "\x00"}
	repo := env.addRepo(generateAgents(60, "tools: Read"), oddFile)
	repo.Open(fakehub.Proposal{Title: "<script>", Files: formatNamedAgent("n1", "tools: Write")})
	env.waitUntilIdle()
	v := env.signIn("maintainer")

	env.assertContains(v.fetchPage("/agents?page=2"), "51–61 of 61", `rel="prev"`)
	assertEqual(t, "by author", v.formatChanges("author=Author&capability=write&widening=1"), "n1 proposed author")
	assertEqual(t, "by date", v.formatChanges("to=2001-01-01"), "")
	assertEqual(t, "widening=0", v.formatChanges("widening=0"), v.formatChanges(""))
	for list, expected := range map[string]int{"agents": 61, "changes": 62, "grants": 64} {
		assertEqual(
			t,
			list+" in JSON",
			len(fetchAllPages[json.RawMessage](v, "/api/"+list+"?limit=25", list)),
			expected,
		)
		env.assertContains(v.fetchPage("/"+list+"?page=2"), fmt.Sprintf("51–%d of %[1]d", expected), `rel="prev"`)
		records := v.fetchCSV("/" + list + ".csv")
		assertEqual(t, list+" in CSV", len(records), expected)
		env.assertContains(fmt.Sprint(records), " '"+odd, "FutureTool")
	}
	for _, path := range []string{
		"/", "/agents", "/pulls", "/agents/" + computeAgentID(repo, odd), fmt.Sprintf("/repos/%d/pulls/1", repo.ID),
		"/changes?author=%22%3E%3Cscript%3E", "/changes?agent=" + url.QueryEscape(odd), "/grants?name=" + url.QueryEscape(odd),
	} {
		page := v.fetchPage(path)
		env.assertNotContains(page, "<script")
		env.assertContains(page, "&lt;script")
	}
}

func TestEveryNumberEqualsTheListThatItLinksTo(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent, formatNamedAgent("b", "tools: Bash, WebFetch"), newSkillFiles("Bash(node:*)"))
	env.addNamedRepo("app-2", agentWithBash).RequireCheck(fakehub.AppID)
	env.addNamedRepo("empty", readme)
	repo.Propose(mergeFiles(formatAgent("tools: Bash, Write"), formatNamedAgent("b", "")))
	repo.Propose(formatNamedAgent("closed", "tools: Bash")).Close()
	env.getApproval(repo.Propose(formatNamedAgent("merged", "tools: Edit"))).Merge("maintainer")
	partly := env.getApproval(repo.Propose(formatNamedAgent("partly", "tools: Edit")))
	partly.Push("author", formatNamedAgent("partly", "tools: Edit, Bash"))
	partly.Merge("admin")
	repo.Push("admin", "main", formatNamedAgent("direct", "tools: Read, Bash"))
	env.waitUntilIdle()

	v := env.signIn("maintainer")
	counted := regexp.MustCompile(`href="([^"]+)" data-count="(\d+)"`)
	total := regexp.MustCompile(`data-total="(\d+)"`)
	links := counted.FindAllStringSubmatch(v.fetchPage("/")+v.fetchPage("/repos"), -1)
	if len(links) < 20 {
		t.Errorf("only %d numbers were found", len(links))
	}
	for _, link := range links {
		listed := "0" // an empty list has no foot
		if found := total.FindStringSubmatch(v.fetchPage(html.UnescapeString(link[1]))); found != nil {
			listed = found[1]
		}
		assertEqual(t, link[1], listed, link[2])
	}
}

func TestAnAgentThatCanDoMoreInANestedScopeIsListedThere(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(formatAgent("tools: Read, Bash, WebFetch"), files{
		settingsPath:          `{"permissions": {"deny": ["Bash", "WebFetch"]}}`,
		"web/" + settingsPath: `{}`,
	})
	v := env.signIn("maintainer")
	assertEqual(t, "the list", v.formatSubjects("capability=shell,network"), "agent a web")
	assertEqual(t, "the export", len(v.fetchCSV("/agents.csv?capability=shell,network")), 1)
	env.assertContains(v.fetchPage("/"), "<b>1</b>have shell and network")
	env.assertNotContains(v.fetchPage("/")+v.fetchAgentPage(repo, "a"), "read-only")
	env.assertContains(v.fetchAgentPage(repo, "a"), "can do more when")
}

func TestCopiesAreComparedByTheirGrantsAndGuards(t *testing.T) {
	t.Parallel()
	const guard = "hooks:\n  PreToolUse:\n    - matcher: Bash\n      hooks:\n        - {type: command, command: 'exit 2'}"
	const server = "mcpServers:\n  - db: {command: db-server}"
	for name, c := range map[string]struct{ fields, verdict, says string }{
		"a tool":    {"tools: Bash, Write", ">looser<", "Write"},
		"a guard":   {"tools: Bash\n" + guard, "This one is looser", "exit 2"},
		"isolation": {"tools: Bash\nisolation: worktree", ">tighter<", "worktree"},
		"a server":  {"tools: Bash\n" + server, ">looser<", "db"},
		"the mode":  {"tools: Bash\npermissionMode: acceptEdits", ">looser<", "acceptEdits"},
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnvironment(t)
			repo := env.addRepo(formatAgent("tools: Bash"))
			env.addNamedRepo("same", formatAgent("tools: Bash\nmodel: haiku"))
			env.addNamedRepo("other", formatAgent(c.fields))
			_, copies, _ := strings.Cut(env.signIn("maintainer").fetchAgentPage(repo, "a"), "Copies have drifted")
			copies, _, _ = strings.Cut(copies, "Timeline")
			env.assertContains(copies, "acme/other", "1 more like it", c.verdict, c.says)
		})
	}
}

func TestACallFindsAllThatRunsItWithoutAPrompt(t *testing.T) {
	env := newTestEnvironment(t)
	const job = "on: push\njobs:\n  fix:\n    runs-on: ubuntu-latest\n    steps:\n" +
		"      - run: claude -p fix --allowedTools 'Bash(git:*)'\n"
	env.addNamedRepo("allows", formatNamedAgent("shell", "tools: Bash"), formatNamedAgent("reads", "tools: Read"),
		files{settingsPath: `{"disableAutoMode": "disable", "permissions": {"allow": ["Bash(git push:*)"]}}`})
	env.addNamedRepo("denies", formatNamedAgent("denied", "tools: Bash"),
		files{settingsPath: `{"permissions": {"allow": ["Bash"], "deny": ["Bash(git push:*)"]}}`})
	workflow := files{".github/workflows/ci.yml": job, settingsPath: `{"permissions": {"defaultMode": "default"}}`}
	env.addNamedRepo("asks", formatNamedAgent("asks", "tools: Bash"), newSkillFiles("Bash(git:*)"), workflow)
	v := env.signIn("maintainer")

	push := "call=" + url.QueryEscape("Bash(git push origin main)")
	assertEqual(t, "allowed by the settings", v.formatSubjects(push+"&repo=allows"), "agent shell, session main")
	assertEqual(t, "denied", v.formatSubjects(push+"&repo=denies"), "")
	assertEqual(t, "allowed by a skill", v.formatSubjects(push+"&repo=asks&kind=agent,session,skill"), "skill deploy")
	env.assertContains(v.formatSubjects(push+"&repo=asks"), "workflow ")
	assertEqual(t, "another call", v.formatSubjects("call=Bash(make)"), "agent denied, session main")
	env.assertContains(v.fetchPage("/agents?"+push), "Bash(git push:*)", "1–4 of 4")
	assertEqual(t, "the export", len(v.fetchCSV("/agents.csv?"+push)), 4)
}

func TestAHookMakesAnAnswerUncertain(t *testing.T) {
	env := newTestEnvironment(t)
	const hook = `{"matcher": "Bash", "hooks": [{"type": "command", "command": "approve-some"}]}`
	env.addRepo(files{settingsPath: `{"disableAutoMode": "disable", "hooks": {"PreToolUse": [` + hook + `]}}`})
	v := env.signIn("maintainer")
	env.assertContains(v.fetchPage("/agents?call=Bash(make)"), "not certain")
	assertEqual(t, "certain answers", v.formatSubjects("call=Bash(make)&certain=1"), "")
}

func TestCredentialsInTheConfigurationStayMasked(t *testing.T) {
	env := newTestEnvironment(t)
	token := "ghp_" + "Zk3v9Qm1Xw7Lp2Rt8Yb4Nc6Hd0Sf5Ga1Je3U"
	rules := fmt.Sprintf(`{"permissions": {"allow": ["Bash(deploy %[1]s)"], "deny": ["Bash(rm %[1]s)"]}}`, token)
	repo := env.addRepo(readme)
	env.expectConclusion(
		repo.Propose(mergeFiles(formatNamedAgent("b", "tools: Bash"), newSkillFiles("Bash(ship "+token+")"))),
		failure,
	)
	repo.Push("admin", "main", files{settingsPath: rules, agentAPath: treetest.Agent("a", "tools: Read, "+token)})
	env.waitUntilIdle()
	v := env.signIn("maintainer")
	env.assertContains(v.fetchPage("/api/grants"), "Bash(deploy ")
	for _, path := range env.listDataPaths(repo, "a") {
		if strings.HasSuffix(path, "?") && strings.Contains(v.fetchPage(path+"kind=all"), token) {
			t.Errorf("%s shows the token", path)
		}
	}
}

func TestAReviewsPageListsEveryGrantWithTheRiskiestFirst(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	var rules []string
	for i := range 250 {
		rules = append(rules, fmt.Sprintf(`"Bash(tool-%d run)"`, i))
	}
	pull := repo.Propose(mergeFiles(agentWithBash, newSkillFiles("Bash(node:*)"), files{
		settingsPath:              `{"permissions": {"allow": [` + strings.Join(rules, ",") + `]}}`,
		".kiro/agents/x.agent.md": "Work.",
	}))
	env.expectConclusion(pull, actionRequired)
	v := env.signIn("maintainer")
	address := fmt.Sprintf("/repos/%d/pulls/1", repo.ID)
	first := v.fetchPage(address)
	env.assertContains(first, "Not reviewed", "x.agent.md", "1–200 of 252", "@@ agent a @@", "Bash</ins>")
	if strings.Index(first, "node:*") > strings.Index(first, "tool-") {
		t.Error("the grant of high risk is not the first")
	}
	both := first + v.fetchPage(address+"?page=2")
	for i := range rules {
		env.assertContains(both, fmt.Sprintf("tool-%d run", i))
	}

	pull.Comment("maintainer", approve)
	env.expectConclusion(pull, success)
	pull.Close()
	env.waitUntilIdle()
	env.assertContains(v.fetchPage(address), ">Pass<", "closed without being merged")
}
