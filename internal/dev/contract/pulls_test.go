package contract

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"agentgate/internal/github"
)

func (env *testEnvironment) listPullNumbersForCommit(sha string) []int {
	env.t.Helper()
	pulls, err := env.client.ListPullsForCommit(env.t.Context(), sha)
	requireNoError(env.t, err)
	var numbers []int
	for _, pull := range pulls {
		numbers = append(numbers, pull.Number)
	}
	return numbers
}

func (env *testEnvironment) fetchPull(number int) github.Pull {
	env.t.Helper()
	pull, err := env.client.FetchPullRequest(env.t.Context(), number)
	requireNoError(env.t, err)
	return pull
}

func (env *testEnvironment) openStack() (lower, upper github.Pull) {
	env.t.Helper()
	lower = env.openSimplePull()
	upper = env.openPull(lower.Head.Ref, lower.Head.SHA, "upper.txt", "text")
	env.send(http.MethodPost, "/stacks", object{"pull_requests": []int{lower.Number, upper.Number}}, nil)
	return lower, upper
}

func TestCommitListsEveryPullRequestThatSharesIt(t *testing.T) {
	env := newTestEnvironment(t)
	first := env.openSimplePull()
	second := env.createPull(first.Head.Ref, env.createBranch(env.rootSHA))
	env.waitUntil("the commit lists both pull requests", func() bool {
		numbers := env.listPullNumbersForCommit(first.Head.SHA)
		return slices.Contains(numbers, first.Number) && slices.Contains(numbers, second.Number)
	})
}

func TestForkCommitListsNoPullRequest(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.openForkPull("contract.txt", "text")
	env.waitUntil("the open pull requests include the fork's", func() bool {
		openPulls, err := env.client.ListOpenPulls(t.Context())
		requireNoError(t, err)
		return slices.ContainsFunc(openPulls, func(other github.Pull) bool { return other.Head.SHA == pull.Head.SHA })
	})
	assertEqual(t, "pull requests of the commit", len(env.listPullNumbersForCommit(pull.Head.SHA)), 0)
}

func TestMergeCommitListsItsPullRequest(t *testing.T) {
	env := newTestEnvironment(t)
	pull := env.openSimplePull()
	var merge github.ObjectRef
	env.send(http.MethodPut, fmt.Sprintf("/pulls/%d/merge", pull.Number), object{"merge_method": "merge"}, &merge)
	env.waitUntil("the merge commit lists the pull request", func() bool {
		return slices.Contains(env.listPullNumbersForCommit(merge.SHA), pull.Number)
	})
	merged := env.fetchPull(pull.Number)
	assertEqual(t, "merge_commit_sha", merged.MergeCommitSHA, merge.SHA)
	assertEqual(t, "merged_by", merged.MergedBy.Login, pull.User.Login)
}

func TestStackMergeCommitListsOnlyTheBottomLayer(t *testing.T) {
	env := newTestEnvironment(t)
	lower, upper := env.openStack()
	env.send(http.MethodPut, fmt.Sprintf("/pulls/%d/merge-async", upper.Number), object{"merge_method": "merge"}, nil)
	env.waitUntil("the stack is merged", func() bool { return !env.fetchPull(upper.Number).MergedAt.IsZero() })
	sha := env.fetchPull(upper.Number).MergeCommitSHA
	env.waitUntil("the merge commit lists the bottom layer alone", func() bool {
		return slices.Equal(env.listPullNumbersForCommit(sha), []int{lower.Number})
	})
}

func TestStackLayersKeepTheirBaseInAMergeQueue(t *testing.T) {
	env := newTestEnvironment(t)
	lower, upper := env.openStack()
	var ruleset struct {
		ID int64 `json:"id"`
	}
	env.send(http.MethodPost, "/rulesets", newMergeQueueRuleset(env.baseBranch), &ruleset)
	t.Cleanup(func() { env.send(http.MethodDelete, fmt.Sprint("/rulesets/", ruleset.ID), nil, nil) })
	for _, layer := range []github.Pull{lower, upper} {
		env.passRequiredCheck(layer.Head.SHA) // nothing reports it for a group, so the entries stay in the queue
	}
	env.send(http.MethodPut, fmt.Sprintf("/pulls/%d/merge-async", upper.Number), object{}, nil)

	heads := map[int]string{}
	env.waitUntil("each layer has a queue branch that is named after it", func() bool {
		groups, err := env.client.ListMergeGroups(t.Context(), env.baseBranch)
		requireNoError(t, err)
		for _, group := range groups {
			heads[group.PullNumber()] = group.HeadSHA
		}
		return heads[lower.Number] != "" && heads[upper.Number] != ""
	})
	mergeBase, err := env.client.FetchMergeBase(t.Context(), heads[lower.Number], heads[upper.Number])
	requireNoError(t, err)
	assertEqual(t, "the upper entry builds on the lower one", mergeBase, heads[lower.Number])
	queued := env.fetchPull(upper.Number)
	assertEqual(t, "the upper layer's base", queued.Base.Ref, lower.Head.Ref)
	assertEqual(t, "the stack's base", queued.Stack.Base.Ref, env.baseBranch)
}

func newMergeQueueRuleset(branch string) object {
	mergeQueue := object{
		"check_response_timeout_minutes":    10,
		"grouping_strategy":                 "ALLGREEN",
		"max_entries_to_build":              5,
		"max_entries_to_merge":              5,
		"merge_method":                      "SQUASH",
		"min_entries_to_merge":              1,
		"min_entries_to_merge_wait_minutes": 0,
	}
	requiredChecks := object{
		"strict_required_status_checks_policy": false,
		"required_status_checks":               []object{{"context": checkName}},
	}
	return object{
		"name":        branch,
		"target":      "branch",
		"enforcement": "active",
		"conditions":  object{"ref_name": object{"include": []string{"refs/heads/" + branch}, "exclude": []string{}}},
		"rules": []object{
			{"type": "merge_queue", "parameters": mergeQueue},
			{"type": "required_status_checks", "parameters": requiredChecks},
		},
	}
}

func TestPermissionSeparatesAdministratorsFromOutsiders(t *testing.T) {
	env := newTestEnvironment(t)
	client := env.newAppClient()
	permission, err := client.FetchPermission(t.Context(), env.openSimplePull().User.Login)
	requireNoError(t, err)
	assertEqual(t, "the token's owner is an administrator", permission.IsAdmin(), true)
	permission, err = client.FetchPermission(t.Context(), "ghost")
	requireNoError(t, err)
	assertEqual(t, "an outsider can write", permission.CanWrite(), false)
}
