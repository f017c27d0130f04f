package pullrequest

import (
	"fmt"
	"log/slog"
	"testing"

	"agentgate/internal/command"
	"agentgate/internal/dev/fakehub"
	"agentgate/internal/github"
)

var discardLog = slog.New(slog.DiscardHandler)

func newAgent(name, tools string) fakehub.Files {
	text := fmt.Sprintf("---\nname: %s\ndescription: An agent.\ntools: %s\n---\nWork.\n", name, tools)
	return fakehub.Files{".claude/agents/" + name + ".md": text}
}

// newTestRepo returns a repository on the stand-in, a reader for it, and the default policy.
func newTestRepo(t *testing.T) (*fakehub.Repo, *Reader, Policy) {
	t.Helper()
	t.Parallel()
	hub := fakehub.New(t.TempDir())
	t.Cleanup(hub.Close)
	repo := hub.AddOrganisation("acme").AddRepo("app", newAgent("a", "Read"))
	token := repo.IssueWorkflowToken(map[string]string{"contents": "read", "pull_requests": "read"})
	client := github.NewHost(hub.APIURL, hub.WebURL, nil).NewTokenInstallation(token).NewRepo("acme", "app")
	policy, err := NewPolicy(PolicyFile{}, PolicyFile{})
	requireNoError(t, err)
	return repo, NewReader(client, false, NewCache()), policy
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertEqual[T comparable](t *testing.T, description string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s: got %v, expected %v", description, actual, expected)
	}
}

func TestMayIssue(t *testing.T) {
	for _, test := range []struct {
		issuer   Issuer
		verb     string
		expected bool
	}{
		{Issuer{"Author", "read"}, command.Rerun, true},
		{Issuer{"author", "read"}, command.Approve, false},
		{Issuer{"author", "read"}, command.Revoke, false},
		{Issuer{"stranger", "read"}, command.Help, false},
		{Issuer{"stranger", ""}, command.Rerun, false},
		{Issuer{"colleague", "write"}, command.Revoke, true},
		{Issuer{"colleague", "admin"}, command.Can, true},
	} {
		assertEqual(t, fmt.Sprint(test.issuer, test.verb), test.issuer.MayIssue(test.verb, "author"), test.expected)
	}
}

func TestListGroupMembers(t *testing.T) {
	repo, reader, policy := newTestRepo(t)
	repo.Push("admin", "release", fakehub.Files{"release": "text"})
	lower := repo.Propose(fakehub.Files{"lower": "text"})
	upper := repo.Open(fakehub.Proposal{Base: "change/1", Files: fakehub.Files{"upper": "text"}})
	repo.CreateStack(lower, upper)
	repo.Open(fakehub.Proposal{Base: "release", Head: lower.Head()}) // #3 shares a head, but has another base
	repo.Open(fakehub.Proposal{Head: lower.Head()})                  // #4 merges with it
	behind := repo.Propose(fakehub.Files{"behind": "text"})

	mergeQueue := repo.NewMergeQueue("main", fakehub.MergeCommit)
	var queue []QueueEntry
	for _, pull := range []*fakehub.Pull{lower, upper, behind} {
		queue = append(queue, QueueEntry{PullNumber: pull.Number, HeadSHA: mergeQueue.Add("admin", pull).HeadSHA})
	}
	group, err := reader.ReviewMerge(t.Context(), policy, "main", queue[1].HeadSHA)
	requireNoError(t, err)
	mergeQueue.Merge(lower) // after the branch's tip was read

	members, err := reader.ListGroupMembers(t.Context(), group, queue)
	requireNoError(t, err)
	var numbers []int
	for _, pull := range members {
		numbers = append(numbers, pull.Number)
	}
	assertEqual(t, "the members", fmt.Sprint(numbers), "[2 4 1]")
}

func TestNewPolicyReportsUnusableFiles(t *testing.T) {
	for name, test := range map[string]struct {
		file         PolicyFile
		isUsable     bool
		warningCount int
	}{
		"absent":               {PolicyFile{}, true, 0},
		"valid":                {PolicyFile{Present: true, Text: "mode: enforce"}, true, 0},
		"invalid":              {PolicyFile{Present: true, Text: "forbid: ["}, false, 1},
		"unreadable":           {PolicyFile{Problem: "cannot be read"}, false, 1},
		"a last valid version": {PolicyFile{Present: true, Text: "mode: enforce", Problem: "is invalid"}, true, 1},
	} {
		policy, err := NewPolicy(test.file, PolicyFile{})
		requireNoError(t, err)
		assertEqual(t, name+": is usable", policy.Unusable == nil, test.isUsable)
		assertEqual(t, name+": warnings", len(policy.Warnings), test.warningCount)
	}
}
