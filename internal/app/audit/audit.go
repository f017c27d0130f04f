// Package audit writes the ledger, which has a row for each grant that a subject gained or lost.
//
// An open pull request's rows come from its review. The default branch's rows come from comparing all grants before
// and after each merge or push, so replaying them gives exactly the grants on the branch. Only the job that follows the
// branch writes those rows, and it never runs concurrently for one repository.
package audit

import "agentgate/internal/app/job"

// Register adds the handler of task.History to the queue.
func Register(env *job.Env) { job.Handle(env, backfillLedger) }
