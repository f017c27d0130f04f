package inventory

import (
	"context"

	"agentgate/internal/app/job"
	"agentgate/internal/app/store"
	"agentgate/internal/github"
	"agentgate/internal/pullrequest/publish"
)

// FetchRequirement asks GitHub whether the repository's default branch requires the check.
func FetchRequirement(ctx context.Context, j *job.Job) (store.Requirement, error) {
	if !j.Repo.NeedsCheck() {
		return store.Unknown, nil
	}
	required, pinned, err := j.GitHub.FetchCheckRequirement(ctx, j.Repo.DefaultBranch, publish.CheckName)
	refused := github.IsRejected(err)
	switch {
	case err != nil && !refused:
		return store.Unknown, err
	case pinned:
		return store.Required, nil
	case required:
		return store.Unpinned, nil
	case refused:
		return store.Unknown, nil
	}
	return store.NotRequired, nil
}
