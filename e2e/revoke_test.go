package e2e

import (
	"testing"
	"time"

	"agentgate/internal/app/job"
	"agentgate/internal/dev/fakehub"
)

// newSweepingEnvironment returns an environment that sweeps every second.
func newSweepingEnvironment(t *testing.T) *testEnvironment {
	t.Helper()
	t.Parallel()
	env := newUnstartedEnvironment(t)
	env.Config.SweepInterval = time.Second
	env.startServer().org.Install()
	return env
}

func (env *testEnvironment) waitForConclusion(pull *fakehub.Pull, conclusion string) {
	env.t.Helper()
	env.waitUntil("the conclusion "+conclusion, func() bool { return pull.Check().Conclusion == conclusion })
}

func TestTasksSurviveATemporary403(t *testing.T) {
	t.Parallel()
	const failureCount = job.SilentAttempts
	t.Run("permission", func(t *testing.T) {
		env := newTestEnvironment(t)
		pull := env.openApprovedPull(env.addRepo(readOnlyAgent), fakehub.Proposal{Files: agentWithBash})
		env.injectFault("GET /permission", fakehub.Forbidden, failureCount)
		pull.Comment("maintainer", "/agentgate revoke")
		env.expectConclusion(pull, actionRequired)
	})
	t.Run("permission, until the check fails", func(t *testing.T) {
		env := newTestEnvironment(t)
		pull := env.openApprovedPull(env.addRepo(readOnlyAgent), fakehub.Proposal{Files: agentWithBash})
		env.injectFault("GET /permission", fakehub.Forbidden, -1)
		pull.Comment("maintainer", "/agentgate revoke")
		env.waitForConclusion(pull, failure)
	})
	t.Run("comparison", func(t *testing.T) {
		env := newTestEnvironment(t)
		repo := env.addRepo(readOnlyAgent)
		env.injectFault("GET /compare/", fakehub.Forbidden, failureCount)
		env.expectConclusion(repo.Propose(readme), success)
	})
	t.Run("indexing", func(t *testing.T) {
		env := newTestEnvironment(t)
		repo := env.addRepo(readOnlyAgent)
		env.injectFault("GET /git/ref/", fakehub.Forbidden, failureCount)
		repo.Push("admin", "main", agentWithBash)
		env.waitUntilIdle()
		row, err := env.Server.Store.LoadRepo(t.Context(), repo.ID)
		requireNoError(t, err)
		assertEqual(t, "the indexed commit", row.IndexedSHA, repo.GetTip("main"))
	})
	t.Run("comment and reply", func(t *testing.T) {
		env := newTestEnvironment(t)
		repo := env.addRepo(readOnlyAgent)
		env.injectFault("POST /issues/1/comments", fakehub.Forbidden, 1)
		pull := repo.Propose(agentWithBash)
		env.expectConclusion(pull, actionRequired)
		env.getReviewComment(pull)
		env.injectFault("POST /issues/1/comments", fakehub.Forbidden, 1)
		pull.Comment("author", "/agentgate help")
		env.waitUntilIdle()
		assertEqual(t, "replies", len(listReplies(pull)), 1)
	})
}

func TestSweepRecoversDecisionsWithoutEvents(t *testing.T) {
	env := newSweepingEnvironment(t)
	pull := env.openPendingPull("approval:\n  count-reviews: true")

	env.interceptEvents(func() { pull.Comment("maintainer", approve) })
	env.waitForConclusion(pull, success)
	env.interceptEvents(func() { pull.Comment("maintainer", "/agentgate revoke") })
	env.waitForConclusion(pull, actionRequired)

	reviewed := pull.Repo.Propose(formatAgent("tools: Read, Write"))
	env.expectConclusion(reviewed, actionRequired)
	reviewID := reviewed.Review("maintainer", "approved")
	env.waitForConclusion(reviewed, success)
	env.interceptEvents(func() { reviewed.Dismiss("admin", reviewID, "maintainer") })
	env.waitForConclusion(reviewed, actionRequired)
}

func TestRevokeDuringSuspensionIsRecovered(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	revoked := env.openApprovedPull(repo, fakehub.Proposal{Files: agentWithBash})
	edited := repo.Propose(formatAgent("tools: Read, Write"))
	env.expectConclusion(edited, actionRequired)

	env.org.Suspend()
	env.waitUntilIdle()
	revoked.Comment("maintainer", "/agentgate revoke")
	edited.EditComment("author", edited.Comment("maintainer", "Not yet."), approve)
	env.org.Unsuspend()
	env.expectConclusion(revoked, actionRequired)
	env.expectConclusion(edited, actionRequired)
}

func TestRevokeRunsAmongSeveralCommands(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.openApprovedPull(env.addRepo(readOnlyAgent), fakehub.Proposal{Files: agentWithBash})
	pull.Comment("maintainer", "/agentgate explain main\n/agentgate revoke")
	env.expectConclusion(pull, actionRequired)
	replies := listReplies(pull)
	assertEqual(t, "replies", len(replies), 1)
	env.assertContains(replies[0].Body, "ran `revoke`", "Ignored: `explain`")
}
