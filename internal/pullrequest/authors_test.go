package pullrequest

import (
	"fmt"
	"testing"
	"time"
)

func TestFindAuthoredGrants(t *testing.T) {
	repo, reader, policy := newTestRepo(t)
	pull := repo.Propose(newAgent("a", "Bash"))
	// This commit names the pull request's author, but colleague pushes it.
	pull.ForcePush("colleague", repo.Commit("author", pull.Head(), newAgent("b", "Write")))
	pull.Push("maintainer", map[string]string{"notes.txt": "text"})

	shown, err := reader.ReviewMerge(t.Context(), policy, "main", pull.Head())
	requireNoError(t, err)
	query := AuthorQuery{
		ApprovedAt: time.Now().Add(time.Minute),
		HeadRef:    "change/1",
		Version:    shown.Version,
		Grants:     shown.Grants(),
	}
	for login, expected := range map[string]string{"author": "[a b]", "COLLEAGUE": "[b]", "maintainer": "[]"} {
		query.Login = login
		authored, err := reader.FindAuthoredGrants(t.Context(), discardLog, policy.EffectivePolicy, query)
		requireNoError(t, err)
		var agents []string
		for _, change := range shown.Changes {
			if len(change.Grants) > 0 && authored[change.Grants[0].ID] {
				agents = append(agents, change.Name)
			}
		}
		assertEqual(t, "agents whose grants "+login+" authored", fmt.Sprint(agents), expected)
	}
}

func TestFindAuthoredGrantsInAForcePush(t *testing.T) {
	repo, reader, policy := newTestRepo(t)
	pull := repo.Propose(newAgent("a", "Bash\nisolation: worktree"))
	repo.Push("admin", "main", newAgent("b", "Write"))
	pull.Rebase("maintainer") // it brings only the base branch's grant
	pull.ForcePush("colleague", repo.Commit("author", repo.GetTip("main"), newAgent("a", "Bash")))

	shown, err := reader.ReviewMerge(t.Context(), policy, "main", pull.Head())
	requireNoError(t, err)
	query := AuthorQuery{ApprovedAt: time.Now(), HeadRef: "change/1", Version: shown.Version, Grants: shown.Grants()}
	for login, expectedCount := range map[string]int{"maintainer": 0, "colleague": 1} {
		query.Login = login
		authored, err := reader.FindAuthoredGrants(t.Context(), discardLog, policy.EffectivePolicy, query)
		requireNoError(t, err)
		assertEqual(t, "the number of grants that "+login+" authored", len(authored), expectedCount)
	}
}
