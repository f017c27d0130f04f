// Package checks holds the App's jobs for a pull request or a merge group.
//
// To follow a pull request from its event to its check, read pull.go from the top. It uses evaluate.go to fetch and
// review the change, decisions.go to apply approvals, and comment.go and check_run.go to publish the result.
// Commands start in command.go, merge queues in merge_group.go, and the recovery of lost decisions in recover.go.
package checks

import (
	"agentgate/internal/app/job"
	"agentgate/internal/pullrequest/publish"
)

// Register registers this package's jobs.
func Register(env *job.Env) {
	job.Handle(env, checkPull)
	job.Handle(env, checkMergeGroup)
	job.Handle(env, handleCommand)
	job.Handle(env, withdrawReview)
	job.Handle(env, reconcileDecisions)
	job.Handle(env, rerunCommit)
	job.Handle(env, cancelCheck)
}

func newPublisher(j *job.Job) *publish.Publisher {
	return &publish.Publisher{GitHub: j.GitHub, Log: j.Log, IsOwnComment: j.App.IsCommentAuthor}
}
