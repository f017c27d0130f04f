package e2e

import (
	"testing"

	"agentgate/internal/app/server"
	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/storetest"
)

// With PostgreSQL this goes there and back: a backup to a file, and a move from one.
func TestACopyResumesFromTheOriginalsState(t *testing.T) {
	env := newTestEnvironment(t)
	approved := env.openPendingPull("")
	approved.Comment("maintainer", approve)
	env.expectConclusion(approved, success)
	env.injectFault("GET /pulls/2", fakehub.SecondaryLimit, -1)
	waiting := approved.Repo.Propose(formatAgent("tools: Write"))

	backup := storetest.NewSQLitePath(t)
	restored := storetest.NewAddress(t)
	copyTo := func(from, to string) error {
		_, err := server.CopyDatabase(t.Context(), from, to)
		return err
	}
	requireNoError(t, copyTo(env.Config.Database, backup))
	requireNoError(t, env.Server.Stop(t.Context()))
	requireNoError(t, copyTo(backup, restored))
	if copyTo(backup, restored) == nil {
		t.Error("a copy over existing data succeeded")
	}
	if copyTo(backup+"x", storetest.NewSQLitePath(t)) == nil {
		t.Error("a copy from a missing file succeeded")
	}
	env.clearFaults()
	env.Config.Database = restored
	env.startServer().expectConclusion(waiting, actionRequired)
	approved.Push("author", readme)
	env.expectConclusion(approved, success, "`maintainer` approved")
	assertEqual(
		t,
		"the feed",
		env.signIn("admin").formatChanges("state=proposed"),
		"a proposed author, a proposed author maintainer",
	)
}
