package e2e

import (
	"database/sql"
	"strings"
	"testing"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/treetest"
)

const localSettingsPath = ".claude/settings.local.json"

// approveByCode posts the command with the code from the pull request's current check.
func (env *testEnvironment) approveByCode(pull *fakehub.Pull, login string) {
	env.t.Helper()
	command := approvalLinePattern.FindString(pull.Check().Output.Summary)
	if command == "" {
		env.t.Fatalf("the check of #%d has no approval code", pull.Number)
	}
	pull.Comment(login, command)
}

func formatRules(list, rule string) string {
	return `{"permissions": {"` + list + `": ["` + rule + `"]}}`
}

// A baseChangeCase has a pull request that is approved, and a later change of its base branch.
type baseChangeCase struct {
	base, proposed, baseChange files
	invalidates                bool
}

func listBaseChangeCases() map[string]baseChangeCase {
	denyRule := func(rule string) files { return files{localSettingsPath: formatRules("deny", rule)} }
	allowGit := files{settingsPath: formatRules("allow", "Bash(git:*)")}
	removeLocalSettings := files{localSettingsPath: "{}"}
	return map[string]baseChangeCase{
		"a deny rule within an approved allow rule is removed": {
			denyRule("Bash(git push:*)"), allowGit, removeLocalSettings, true,
		},
		"an allow rule around an approved removal of a deny rule is added": {
			denyRule("Bash(git push:*)"), removeLocalSettings, allowGit, true,
		},
		"the sandbox around an approved tool is removed": {
			files{localSettingsPath: `{"sandbox": {"enabled": true}}`}, agentWithBash, removeLocalSettings, true,
		},
		"an unrelated deny rule is removed": {denyRule("Bash(curl:*)"), allowGit, removeLocalSettings, false},
		"another allow rule is added": {
			nil, allowGit, files{localSettingsPath: formatRules("allow", "Bash(npm:*)")}, false,
		},
		"another agent gains a tool": {nil, agentWithBash, formatNamedAgent("b", "tools: Bash, Write"), false},
	}
}

func TestABaseChangeInvalidatesOnlyRelatedApprovals(t *testing.T) {
	t.Parallel()
	for name, test := range listBaseChangeCases() {
		t.Run(name, func(t *testing.T) {
			env := newTestEnvironment(t)
			repo := env.addRepo(readOnlyAgent, test.base)
			pull := env.openApprovedPull(repo, fakehub.Proposal{Files: test.proposed})
			oldCommand := approvalLinePattern.FindString(repo.Runs(pull.Head())[0].Output.Summary)
			repo.Push("admin", "main", test.baseChange)
			if test.invalidates {
				env.expectConclusion(pull, actionRequired, "The approval by `maintainer`")
				pull.Comment("maintainer", oldCommand)
				env.expectConclusion(pull, actionRequired)
				env.approveByCode(pull, "maintainer")
			}
			env.expectConclusion(pull, success)
		})
	}
}

func TestABaseChangeInvalidatesOnlyRelatedApprovalsInTheAction(t *testing.T) {
	t.Parallel()
	for name, test := range listBaseChangeCases() {
		t.Run(name, func(t *testing.T) {
			action := newActionEnvironment(t, readOnlyAgent, test.base)
			pull := action.repo.Propose(test.proposed)
			action.repo.Push("admin", "main", readme)
			command := action.expectExit(pull, 1).findApprovalLine()
			// No job runs when the base moves, so the approver still sees the earlier review.
			action.repo.Push("admin", "main", test.baseChange)
			pull.Comment("maintainer", command)
			if test.invalidates {
				pull.Comment(
					"maintainer",
					action.expectExit(pull, 1, "The approval by `maintainer`").findApprovalLine(),
				)
			}
			action.expectExit(pull, 0)
		})
	}
}

func TestAMergeGroupInvalidatesOnlyRelatedApprovals(t *testing.T) {
	t.Parallel()
	for name, test := range listBaseChangeCases() {
		t.Run(name, func(t *testing.T) {
			env := newTestEnvironment(t)
			repo := env.addRepo(readOnlyAgent, test.base)
			first := env.openApprovedPull(repo, fakehub.Proposal{Files: test.baseChange})
			second := env.openApprovedPull(repo, fakehub.Proposal{Files: test.proposed})
			queue := repo.NewMergeQueue("main", fakehub.Squash)
			lower := queue.Add("maintainer", first)
			upper := queue.Add("maintainer", second)
			env.waitUntilIdle()
			assertEqual(t, "the first entry", repo.Check(lower.HeadSHA).Conclusion, success)
			expected := success
			if test.invalidates {
				expected = actionRequired
			}
			assertEqual(t, "the second entry", repo.Check(upper.HeadSHA).Conclusion, expected)
		})
	}
}

func TestAToolFromTheBaseInvalidatesAnApprovedMode(t *testing.T) {
	t.Parallel()
	// The separator decides whether git can merge the two edits of the agent's file.
	for name, separator := range map[string]string{"a conflict": "", "a clean merge": "model: opus\ncolor: red\n"} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnvironment(t)
			const mode = "permissionMode: acceptEdits"
			repo := env.addRepo(formatAgent("tools: Read, Edit\n" + separator + "maxTurns: 5"))
			limited := formatAgent("tools: Read, Edit\n" + separator + mode + "\ndisallowedTools: Bash")
			pull := env.openApprovedPull(repo, fakehub.Proposal{Files: limited})
			tip := repo.Push("admin", "main", formatAgent("tools: Read, Edit, Bash\n"+separator+"maxTurns: 5"))
			env.expectConclusion(pull, success)
			unlimited := files{agentAPath: treetest.Agent("a", "tools: Read, Edit, Bash\n"+separator+mode)}
			pull.ForcePush("author", repo.Commit("author", tip, unlimited))
			env.expectConclusion(pull, actionRequired, "gains `Bash`")
		})
	}
}

func TestABareApprovalIsRejectedAfterRecentGrants(t *testing.T) {
	t.Parallel()
	isolated := formatAgent("tools: Read, Bash\nisolation: worktree")
	for name, test := range map[string]struct {
		pushed       files
		expectedText string
	}{
		"a new grant":     {formatAgent("tools: Read, Bash, Write\nisolation: worktree"), "gains `Write`"},
		"a removed limit": {agentWithBash, "worktree"},
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnvironment(t)
			pull := env.addRepo(readOnlyAgent).Propose(isolated)
			env.expectConclusion(pull, actionRequired)
			pull.Push("author", test.pushed)
			env.waitUntilIdle()
			pull.Push("author", readme)
			env.waitUntilIdle()
			env.expectRejection(pull, "maintainer", approve+" looks fine", test.expectedText)
			reply := listReplies(pull)[0].Body
			env.assertNotContains(reply, "gains `Bash`")
			pull.Comment("maintainer", approvalLinePattern.FindString(reply))
			env.expectConclusion(pull, success)
		})
	}
}

func TestABareApprovalIsAcceptedWithoutRecentGrants(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	narrowed := repo.Propose(formatAgent("tools: Read, Bash, Write"))
	extended := repo.Propose(agentWithBash)
	env.waitUntilIdle()
	narrowed.Push("author", agentWithBash)
	extended.Push("author", formatAgent("tools: Read, Bash, WebFetch"))
	env.waitUntilIdle()
	narrowed.Comment("maintainer", approve)
	env.expectConclusion(narrowed, success)

	env.withSQL(func(db *sql.DB) {
		_, err := db.ExecContext(t.Context(), `UPDATE reviews SET published_at = published_at - 5 * 60 * 1000`)
		requireNoError(t, err)
	})
	extended.Comment("maintainer", approve)
	env.expectConclusion(extended, success)
}

func TestAPolicyChangeReevaluatesPullRequestsAndMergeGroups(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		isOrgPolicy        bool
		policy, conclusion string
	}{
		"the organisation's ignore list": {true, "ignore: [.claude]", success},
		"the organisation's mode":        {true, "mode: report-only", "neutral"},
		"the repository's ignore list":   {false, "ignore: [.claude]", success},
		"the repository's mode":          {false, "mode: report-only", "neutral"},
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnvironment(t)
			var repo, policyRepo *fakehub.Repo
			policyPath := repoPolicyPath
			if test.isOrgPolicy {
				policyPath = strings.TrimPrefix(repoPolicyPath, ".github/")
				policyRepo = env.addNamedRepo(".github", newOrgPolicy(test.policy))
				repo = env.addRepo(readOnlyAgent)
			} else {
				repo = env.addRepo(readOnlyAgent, files{repoPolicyPath: test.policy})
				policyRepo = repo
			}
			repo.Push("admin", "release", readme)
			pull := repo.Open(fakehub.Proposal{Base: "release", Files: agentWithBash})
			env.expectConclusion(pull, test.conclusion)
			group := repo.NewMergeQueue("release", fakehub.Squash).Add("maintainer", pull)
			env.waitUntilIdle()
			assertEqual(t, "the group's first check", repo.Check(group.HeadSHA).Conclusion, test.conclusion)

			policyRepo.Push("admin", "main", files{policyPath: "mode: enforce"})
			env.waitUntilIdle()
			assertEqual(t, "the pull request", pull.Check().Conclusion, actionRequired)
			assertEqual(t, "the group", repo.Check(group.HeadSHA).Conclusion, actionRequired)
		})
	}
}
