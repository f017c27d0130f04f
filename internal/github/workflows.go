package github

import (
	"context"
	"net/http"
	"net/url"
)

// WorkflowRun is a run of a GitHub Actions workflow.
type WorkflowRun struct {
	ID         int64  `json:"id"`
	WorkflowID int64  `json:"workflow_id"`
	Path       string `json:"path"`
	Event      string `json:"event"`
	Actor      User   `json:"actor"`
	Status     string `json:"status"`
	Conclusion string `json:"conclusion"`
	Attempt    int    `json:"run_attempt"`
}

// ListWorkflowRuns lists the runs on a commit, newest first.
func (r *Repo) ListWorkflowRuns(ctx context.Context, headSHA string) ([]WorkflowRun, error) {
	type page struct {
		Runs []WorkflowRun `json:"workflow_runs"`
	}
	path := r.formatPath("/actions/runs?head_sha=%s", url.QueryEscape(headSHA))
	return listWrapped(ctx, r.client, path, func(p page) []WorkflowRun { return p.Runs })
}

// RerunWorkflow starts a finished run again. GitHub answers 403 while it is still running.
func (r *Repo) RerunWorkflow(ctx context.Context, id int64) error {
	return r.client.write(ctx, http.MethodPost, r.formatPath("/actions/runs/%d/rerun", id), nil)
}
