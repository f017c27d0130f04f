package github

import (
	"context"
	"fmt"
	"path"
	"strings"

	"agentgate/internal/xslices"
)

// MergeGroup is an entry of a merge queue, as the merge_group event gives it.
type MergeGroup struct {
	HeadSHA string `json:"head_sha"`
	HeadRef string `json:"head_ref"`
	BaseSHA string `json:"base_sha"` // the previous entry of the queue, which may not be the branch's tip
	BaseRef string `json:"base_ref"`
}

// Branch returns the name of the branch that the queue merges into.
func (g MergeGroup) Branch() string { return strings.TrimPrefix(g.BaseRef, "refs/heads/") }

// PullNumber returns the pull request that the group is named after, or 0. The group's branch is
// gh-readonly-queue/BASE/pr-NUMBER-SHA.
func (g MergeGroup) PullNumber() int {
	var number int
	_, _ = fmt.Sscanf(path.Base(g.HeadRef), "pr-%d", &number)
	return number
}

// ListMergeGroups returns the entries of a branch's merge queue. Only HeadRef and HeadSHA are set.
func (r *Repo) ListMergeGroups(ctx context.Context, branch string) ([]MergeGroup, error) {
	type reference struct {
		Name   string    `json:"ref"`
		Object ObjectRef `json:"object"`
	}
	prefix := "heads/gh-readonly-queue/" + escapePath(branch) + "/pr-"
	refs, err := get[[]reference](ctx, r.client, r.formatPath("/git/matching-refs/%s", prefix))
	if err != nil {
		return nil, err
	}
	groups := xslices.Map(refs, func(ref reference) MergeGroup {
		return MergeGroup{HeadRef: ref.Name, HeadSHA: ref.Object.SHA}
	})
	return groups, nil
}
