package contract

import (
	"slices"
	"strings"
	"testing"

	"agentgate/internal/github"
	"agentgate/internal/tree"
)

func TestComparisonNamesTheMergeBaseAndTheNewCommits(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.openSimplePull()
	tip := env.commitFile(env.baseBranch, "later.txt", "text")
	comparison, err := env.client.CompareCommits(t.Context(), tip, pull.Head.SHA)
	requireNoError(t, err)
	assertEqual(t, "the merge base", comparison.MergeBase.SHA, env.rootSHA)
	if len(comparison.Commits) != 1 || len(comparison.Files) != 1 {
		t.Fatalf("got %+v, expected one commit and one file", comparison)
	}
	assertEqual(t, "the commit's author", comparison.Commits[0].Author.Login, pull.User.Login)
	assertEqual(t, "the patch starts with a hunk", strings.HasPrefix(comparison.Files[0].Patch, "@@ "), true)

	// A page past the last commit has no diff, and still names the merge base.
	mergeBase, err := env.client.FetchMergeBase(t.Context(), tip, pull.Head.SHA)
	requireNoError(t, err)
	assertEqual(t, "the merge base on the second page", mergeBase, env.rootSHA)
}

func TestBlobsAreReadIntact(t *testing.T) {
	env := newTestEnvironment(t)
	files := map[string]string{
		"contract/bom.md":    "\ufefftext\r\n",
		"contract/binary":    "a\x00\xff",
		"contract/large.txt": strings.Repeat("0123456789\n", 50_000),
	}
	var tip string
	for path, text := range files {
		tip = env.commitFile(env.baseBranch, path, text)
	}
	commit, err := env.client.FetchTree(t.Context(), tip)
	requireNoError(t, err)
	for path, text := range files {
		entry, _ := commit.Lookup(path)
		blobs, err := commit.Blobs().Read(t.Context(), []tree.Entry{entry})
		requireNoError(t, err)
		assertEqual(t, path+" is intact", blobs[0].Text == text, true)
	}
}

func TestMissingObjectsAreNotFound(t *testing.T) {
	env := newTestEnvironment(t)
	_, err := env.client.FetchFile(t.Context(), ".github/no-such-policy.yml")
	assertEqual(t, "a missing file is not found", github.IsNotFound(err), true)
	_, err = env.client.FetchBranchTip(t.Context(), env.baseBranch+"-missing")
	assertEqual(t, "a missing branch is not found", github.IsNotFound(err), true)
	_, err = env.client.CompareCommits(t.Context(), env.rootSHA, strings.Repeat("1", 40))
	assertEqual(t, "a missing commit is not found", github.IsNotFound(err), true)
}

func TestActivityNamesThePusher(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.openSimplePull()
	isHeadPush := func(push github.Push) bool {
		return push.Before == env.rootSHA && push.After == pull.Head.SHA && push.Actor.Login == pull.User.Login
	}
	env.waitUntil("the activity lists the push by branch and by actor", func() bool {
		byBranch, err := env.client.ListPushes(t.Context(), pull.Head.Ref)
		requireNoError(t, err)
		byActor, err := env.client.ListPushesByActor(t.Context(), pull.User.Login)
		requireNoError(t, err)
		return slices.ContainsFunc(byBranch, isHeadPush) && slices.ContainsFunc(byActor, isHeadPush)
	})
}

func TestForkCommitIsReadableThroughTheBaseRepository(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.openForkPull("contract.txt", "text")
	assertEqual(t, "the head is in another repository", pull.Head.Repo.ID != pull.Base.Repo.ID, true)
	commit, err := env.client.FetchTree(t.Context(), pull.Head.SHA)
	requireNoError(t, err)
	_, found := commit.Lookup("contract.txt")
	assertEqual(t, "the fork's file is listed", found, true)
}
