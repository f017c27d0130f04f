package e2e

import (
	"fmt"
	"testing"

	"agentgate/internal/dev/fakehub"
)

// openChainedPulls opens two pull requests that each add a grant. The upper one's base is the lower one's branch.
func openChainedPulls(repo *fakehub.Repo) (lower, upper *fakehub.Pull) {
	lower = repo.Propose(agentWithBash)
	upper = repo.Open(fakehub.Proposal{
		Base:  fmt.Sprint("change/", lower.Number),
		Files: formatNamedAgent("b", "tools: Write"),
	})
	return lower, upper
}

func TestStackKeepsItsApprovalsInAMergeQueue(t *testing.T) {
	for _, method := range []fakehub.MergeMethod{fakehub.Squash, fakehub.MergeCommit} {
		t.Run(string(method), func(t *testing.T) {
			env := newTestEnvironment(t)
			repo := env.addRepo(readOnlyAgent)
			lower, upper := openChainedPulls(repo)
			repo.CreateStack(lower, upper)
			env.waitUntilIdle()
			lower.Comment("maintainer", approve)
			upper.Comment("maintainer", approve)
			env.expectConclusion(upper, success)
			repo.Push("admin", "main", formatNamedAgent("c", "tools: WebFetch"))

			queue := repo.NewMergeQueue("main", method)
			queue.Add("maintainer", lower)
			top := queue.Add("maintainer", upper)
			env.waitUntilIdle()
			assertEqual(t, "the conclusion", repo.Check(top.HeadSHA).Conclusion, success)
			upper.Comment("maintainer", revoke)
			env.waitUntilIdle()
			assertEqual(t, "the conclusion after a revoke", repo.Check(top.HeadSHA).Conclusion, actionRequired)
		})
	}
}

func TestActionKeepsTheApprovalsOfAStackInAMergeQueue(t *testing.T) {
	action := newActionEnvironment(t, readOnlyAgent)
	lower, upper := openChainedPulls(action.repo)
	action.repo.CreateStack(lower, upper)
	for _, layer := range []*fakehub.Pull{lower, upper} {
		layer.Comment("maintainer", action.expectExit(layer, 1).findApprovalLine())
	}
	action.repo.Push("admin", "main", formatNamedAgent("c", "tools: WebFetch"))
	queue := action.repo.NewMergeQueue("main", fakehub.Squash)
	queue.Add("maintainer", lower)
	event := newGroupPayload(queue.Add("maintainer", upper), upper)
	action.assertExit(action.runJob("merge_group", event), 0)
	lower.Comment("maintainer", revoke)
	action.assertExit(action.runJob("merge_group", event), 1, "Bash")
}

func TestActionInvalidatesAStackLayerThatTheBranchExtends(t *testing.T) {
	for deniedRule, expectedStatus := range map[string]int{"Bash(git push:*)": 1, "Bash(curl:*)": 0} {
		t.Run(deniedRule, func(t *testing.T) {
			action := newActionEnvironment(t, files{localSettingsPath: formatRules("deny", deniedRule)})
			lower := action.repo.Propose(readme)
			allowGit := files{settingsPath: formatRules("allow", "Bash(git:*)")}
			upper := action.repo.Open(fakehub.Proposal{Base: "change/1", Files: allowGit})
			action.repo.CreateStack(lower, upper)
			upper.Comment("maintainer", action.expectExit(upper, 1).findApprovalLine())
			action.repo.Push("admin", "main", files{localSettingsPath: fakehub.Delete})
			queue := action.repo.NewMergeQueue("main", fakehub.Squash)
			queue.Add("maintainer", lower)
			event := newGroupPayload(queue.Add("maintainer", upper), upper)
			action.assertExit(action.runJob("merge_group", event), expectedStatus)
		})
	}
}
