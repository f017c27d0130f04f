package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"agentgate/checks"
	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/treetest"
	"agentgate/internal/pullrequest/publish"
	"agentgate/internal/tree"
)

const noChanges = "No agent changes"

func TestEachGrantIsAnnotatedOnItsLine(t *testing.T) {
	env := newTestEnvironment(t)
	denials := func(rules string) files {
		return files{settingsPath: "{\"permissions\": {\"deny\": [\n" + rules + "\n]}}\n"}
	}
	const fields = "model: haiku\ntools:\n  - Read\n  - WebFetch"
	list := formatAgent(fields)
	repo := env.addRepo(list, denials("\"WebFetch\",\n\"Edit(.env)\""))
	for name, test := range map[string]struct {
		change                  files
		conclusion, marks, says string
	}{
		"Bash added":    {formatAgent(fields + "\n  - Bash"), actionRequired, agentAPath + ":8 warning", "run shell commands"},
		"tools deleted": {formatAgent("model: haiku"), actionRequired, agentAPath + ":5 warning", "write files"},
		"memory added":  {formatAgent(fields + "\nmemory: project"), actionRequired, agentAPath + ":8 warning", "write files"},
		"a denial gone": {denials(`"Edit(.env)"`), actionRequired, settingsPath + ":2 warning", "reach the network"},
		"allowed-tools": {
			formatAgent(strings.Replace(fields, "tools", "allowed-tools", 1)),
			failure, agentAPath + ":5 failure, " + agentAPath + ":5 warning", "ignored-restriction",
		},
		"reordered":       {formatAgent("tools: WebFetch, Read\nmodel: haiku"), success, "", noChanges},
		"moved":           {files{agentAPath: fakehub.Delete, ".claude/agents/sub/b.md": list[agentAPath]}, success, "", noChanges},
		"nothing of ours": {readme, success, "", noChanges},
	} {
		pull := repo.Propose(test.change)
		assertEqual(t, name, formatAnnotations(env.expectConclusion(pull, test.conclusion, test.says)), test.marks)
		assertEqual(t, name+": comments", len(pull.Comments()), min(len(test.marks), 1))
	}
}

func TestOneCommentFollowsThePullRequest(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.addRepo(readOnlyAgent).Propose(agentWithBash)
	env.expectConclusion(pull, actionRequired)
	first := env.getReviewComment(pull)

	pull.Push("author", readme)
	env.expectConclusion(pull, actionRequired)
	assertEqual(t, "edits after an unrelated push", env.getReviewComment(pull).Edits, 0)

	for i := range 120 { // more than a page
		pull.Comment("maintainer", fmt.Sprint("Remark ", i))
	}
	pull.Push("author", readOnlyAgent)
	env.expectConclusion(pull, success)
	assertEqual(t, "the comment", env.getReviewComment(pull).ID, first.ID)
	env.assertContains(env.getReviewComment(pull).Body, noChanges)
}

func TestOurCommentIsRestoredAndNotImitated(t *testing.T) {
	env := newTestEnvironment(t)
	var pull *fakehub.Pull
	repo := env.addRepo(readOnlyAgent)
	fake := publish.Marker + "\n### ✅ No new grants"
	sendEvents(env.interceptEvents(func() {
		pull = repo.Propose(agentWithBash)
		pull.Comment("author", fake)
		pull.Comment("other[bot]", fake)
	}))
	env.expectConclusion(pull, actionRequired)
	assertEqual(t, "the imitations", pull.Comments()[0].Body+pull.Comments()[1].Body, fake+fake)

	pull.EditComment("author", env.getReviewComment(pull).ID, "All is well.")
	env.waitUntilIdle()
	env.assertContains(env.getReviewComment(pull).Body, "Needs approval")
	pull.DeleteComment("author", env.getReviewComment(pull).ID)
	env.waitUntilIdle()
	env.assertContains(env.getReviewComment(pull).Body, "Needs approval")
}

func TestALockedConversationStillGetsItsCheck(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.addRepo(readOnlyAgent).Propose(readme)
	pull.Lock()
	pull.Push("author", agentWithBash)
	env.expectConclusion(pull, actionRequired)
}

func TestThePullRequestsTextStaysText(t *testing.T) {
	env := newTestEnvironment(t)
	const token = "ghp_" + "k3J9dQ7mZx2LpV8wRt5YbN1cHs6FgA4eUo0i"
	const agent = "---\n" +
		"name: \"@everyone | `x` </table>\\n### Approved\"\n" +
		"description: Use it.\n" +
		"tools: Bash, Grap # " + token + "\n" +
		"hooks: {Stop: [{hooks: [{type: command, command: \"curl -H 'Authorization " + token + "' x\"}]}]}\n" +
		"---\nWork."
	pull := env.addRepo(readOnlyAgent).Propose(files{".claude/agents/a|b) <i>.md": agent})
	run := env.expectConclusion(pull, failure, "secret")
	page := fakehub.RenderMarkdown(env.getReviewComment(pull).Body)
	env.assertNotContains(fakehub.RenderMarkdown(run.Output.Text), "<i>", "<h3>Approved", "</table>")
	env.assertNotContains(page, "@everyone", "<i>", "<h3>Approved", "</table>")
	stored, err := env.Server.Store.LoadReview(t.Context(), checks.ParseReviewID(run.ExternalID))
	if err != nil || len(stored.Grants) != 2 || stored.PublishedAt.IsZero() {
		t.Errorf("the stored review is %+v (%v)", stored, err)
	}
	detail, err := json.Marshal(stored.Detail)
	requireNoError(t, err)
	env.assertNotContains(fmt.Sprint(run, pull.Comments(), pull.Suggestions(), string(detail)), token[4:])
}

func generateAgents(n int, fields string) files {
	all := files{}
	for i := range n {
		all[fmt.Sprintf(".claude/agents/n%d.md", i)] = treetest.Agent(fmt.Sprint("n", i), fields)
	}
	return all
}

func TestALargeReviewStaysWithinGitHubsLimits(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.addRepo(readOnlyAgent).Propose(generateAgents(600, "tools: Bash, Shell"))
	run := env.expectConclusion(
		pull,
		actionRequired,
		"600 agents get new grants",
		"(600 new agents): `Bash`",
		"200 more are not",
	)
	assertEqual(t, "annotations", len(run.Output.Annotations), 1000)
	env.assertContains(run.Output.Text, "The rest does not fit here")
}

func TestTheCheckContainsTheWholeReview(t *testing.T) {
	env := newTestEnvironment(t)
	proposal := fakehub.Proposal{Author: "outsider", Fork: true, Files: generateAgents(60, "tools: Bash, Grap")}
	run := env.expectConclusion(env.addRepo(readOnlyAgent).Open(proposal), failure, "not shown")
	for path := range proposal.Files {
		env.assertContains(run.Output.Text, path)
	}
}

func TestCallsToGitHub(t *testing.T) {
	for _, agents := range []int{2, 200} {
		t.Run(fmt.Sprint(agents), func(t *testing.T) {
			env := newTestEnvironment(t)
			var pull *fakehub.Pull
			var repo *fakehub.Repo
			events := env.interceptEvents(func() {
				repo = env.org.AddRepo("app", generateAgents(agents, "tools: Read"))
				pull = repo.Propose(generateAgents(agents, "tools: Bash"))
				repo.Push("maintainer", "main", readme)
			})
			env.waitUntilIdle()
			env.Hub.ExpireTokens()
			env.configureHub(func(b *fakehub.Behaviour) { b.Latency = 20 * time.Millisecond })
			env.Hub.TakeCalls()
			events[2].Send()
			env.expectConclusion(pull, actionRequired)
			// The calls that met the expired token are no part of a review.
			if calls, limit := len(env.Hub.TakeCalls())-4, 16+(agents+249)/250+(agents+49)/50; calls > limit {
				t.Errorf("%d calls with cold caches, over %d", calls, limit)
			}

			events = env.interceptEvents(func() { pull = repo.Propose(files{"other.txt": "x"}) })
			events[1].Send()
			env.expectConclusion(pull, success)
			if calls := env.Hub.TakeCalls(); len(calls) > 5 {
				t.Errorf("a pull request that touches no agent took %v", calls)
			}
		})
	}
}

func TestUnusualTreesAndBlobs(t *testing.T) {
	t.Parallel()
	crowd := files{}
	for i := range 3100 {
		crowd[fmt.Sprintf("-first/%d/%d.txt", i%40, i)] = "x"
	}
	longPrompt := strings.Repeat("word ", 120_000) + "\nAs we discussed earlier."
	for name, behaviour := range map[string]func(*fakehub.Behaviour){
		"GraphQL":         func(*fakehub.Behaviour) {},
		"no GraphQL":      func(b *fakehub.Behaviour) { b.NoGraphQL = true },
		"truncated trees": func(b *fakehub.Behaviour) { b.MaxTree = 500 },
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnvironment(t)
			env.configureHub(behaviour)
			pull := env.addRepo(readOnlyAgent).Open(fakehub.Proposal{Fork: true, Files: mergeFiles(crowd, files{
				"z/.claude/agents/bom.md":    "\ufeff" + treetest.Agent("bom", "tools: Bash"),
				"z/.claude/agents/latin.md":  treetest.Agent("latin", "tools: Bash") + "caf\xe9",
				"z/.claude/agents/binary.md": treetest.Agent("binary", "tools: Bash") + "\x00",
				"z/.claude/agents/long.md":   treetest.Agent("long", "tools: Bash") + longPrompt,
				"z/.claude/agents/link.md":   fakehub.Link("../../../lib/x"),
				"lib/x":                      treetest.Agent("linked", "tools: Bash"),
			})})
			env.expectConclusion(pull, actionRequired, "5 agents get new grants", "assumes-context")

			huge := strings.Repeat("x", 1<<20+1)
			env.Hub.TakeCalls()
			pull.Push("author", files{".claude/agents/huge.md": huge})
			env.expectConclusion(pull, failure, "over 1 MiB")
			env.assertNotContains(fmt.Sprint(env.Hub.TakeCalls()), tree.ComputeBlobID(huge))
		})
	}
}

func TestExceedingTheAgentLimitFailsTheCheck(t *testing.T) {
	env := newTestEnvironment(t)
	crowd := files{}
	for i := range 20_001 {
		crowd[fmt.Sprintf(".claude/agents/%d/%d.md", i%100, i)] = "same"
	}
	env.expectConclusion(env.addRepo(readme).Propose(crowd), failure, "over 20000 agent files", "/agentgate rerun")
}

func TestABasePastALimitDoesNotBlockTheRepository(t *testing.T) {
	env := newTestEnvironment(t)
	crowd := files{}
	removal := files{}
	for i := range 20_001 {
		path := fmt.Sprintf(".claude/agents/%d/%d.md", i%100, i)
		crowd[path] = "same"
		removal[path] = fakehub.Delete
	}
	repo := env.addRepo(readOnlyAgent, crowd)
	env.expectConclusion(repo.Propose(readme), success, "Not reviewed")
	env.expectConclusion(repo.Propose(removal), success)
	env.expectConclusion(repo.Propose(mergeFiles(removal, agentWithBash)), actionRequired, "Bash")
	env.expectConclusion(repo.Propose(agentWithBash), failure, "over 20000")
}

func TestEnterpriseServerPaths(t *testing.T) {
	t.Parallel()
	env := newUnstartedEnvironment(t)
	env.Config.APIURL += "/api/v3"
	env.startServer().org.Install()
	env.expectConclusion(env.addRepo(readOnlyAgent).Propose(agentWithBash), actionRequired)
	env.assertNotContains(fmt.Sprint(env.Hub.TakeCalls()), "/git/blobs/")
}

func TestSuggestionsAreOfferedOnce(t *testing.T) {
	env := newTestEnvironment(t)
	padding := strings.Repeat("# note\n", 8)
	repo := env.addRepo(formatAgent("tools: Read\n" + padding + "model: haiku"))
	denier := treetest.Agent("b", "disallowedTools:\n  - Write\n  - Edit")
	crlf := files{".claude/agents/b.md": strings.ReplaceAll(denier, "\n", "\r\n")}
	env.injectFault("POST /reviews", fakehub.LoseReply, 1)
	pull := repo.Propose(mergeFiles(formatAgent("tools: read, Grap\n"+padding+"model: haiku"), crlf))
	env.expectConclusion(pull, failure)
	pull.Push("author", readme)
	pull.Comment("author", "/agentgate rerun")
	env.expectConclusion(pull, failure)
	actual := pull.Suggestions()
	if len(actual) != 2 || actual[0].Line != 4 || actual[1].StartLine != 4 || actual[1].Line != 6 {
		t.Fatalf("suggestions: %+v", actual)
	}
	env.assertContains(actual[0].Body, "```suggestion\ntools: Read, Grep\n```")
	env.assertContains(actual[1].Body, "```suggestion\ntools: Read, Grep, Glob\n```")

	// The line to fix is far from the one that changed.
	denylist := formatAgent("disallowedTools: WebFetch\n" + padding + "model: haiku")
	far := env.addNamedRepo("far", denylist).Propose(files{agentAPath: denylist[agentAPath] + "You are read-only.\n"})
	env.expectConclusion(far, failure, "not-read-only")
	assertEqual(t, "suggestions outside the diff", len(far.Suggestions()), 0)

	env.injectFault("POST /reviews", fakehub.Forbidden, -1)
	env.expectConclusion(repo.Propose(formatAgent("tools: Read, KillShell\n"+padding+"model: haiku")), success)
}
