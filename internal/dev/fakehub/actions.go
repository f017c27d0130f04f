package fakehub

import (
	"net/http"
	"slices"
)

// maxReruns is how often GitHub re-runs one workflow run.
const maxReruns = 50

// WorkflowRun is a run of a GitHub Actions workflow. The hub runs nothing: a test starts and finishes it.
type WorkflowRun struct {
	ID         int64
	WorkflowID int64
	Path       string // of the workflow's file
	Event      string
	Actor      string
	HeadSHA    string
	// Conclusion is empty while it runs. A fork's run that awaits a maintainer has the conclusion action_required.
	Conclusion string
	Attempt    int // from 1; each re-run adds one
}

// AddWorkflowRun records a run, and returns its id.
func (r *Repo) AddWorkflowRun(run WorkflowRun) int64 {
	defer r.hub.lock()()
	run.ID = r.hub.allocateID()
	run.Attempt = max(run.Attempt, 1)
	r.workflowRuns = append(r.workflowRuns, &run)
	return run.ID
}

// FinishWorkflowRun gives a run its conclusion.
func (r *Repo) FinishWorkflowRun(id int64, conclusion string) {
	defer r.hub.lock()()
	r.findWorkflowRun(id).Conclusion = conclusion
}

// GetWorkflowRun returns a run as it is now.
func (r *Repo) GetWorkflowRun(id int64) WorkflowRun {
	defer r.hub.lock()()
	return *r.findWorkflowRun(id)
}

func (r *Repo) findWorkflowRun(id int64) *WorkflowRun {
	for _, run := range r.workflowRuns {
		if run.ID == id {
			return run
		}
	}
	return nil
}

func (w *WorkflowRun) toJSON() object {
	run := object{
		"id":            w.ID,
		"workflow_id":   w.WorkflowID,
		"path":          w.Path,
		"event":         w.Event,
		"actor":         renderUser(w.Actor),
		"head_sha":      w.HeadSHA,
		"run_attempt":   w.Attempt,
		"status":        "in_progress",
		"conclusion":    nil,
		"pull_requests": []object{}, // as for a fork
	}
	if w.Conclusion != "" {
		run["status"] = "completed"
		run["conclusion"] = w.Conclusion
	}
	return run
}

func (h *Hub) addActionsRoutes(route router) {
	const runs = repoPath + "/actions/runs"
	route("GET "+runs, h.requirePermission("actions:read", listWorkflowRuns))
	route("GET "+runs+"/{id}", h.requirePermission("actions:read", getWorkflowRun))
	route("POST "+runs+"/{id}/rerun", h.requirePermission("actions:write", rerunWorkflow))
}

func listWorkflowRuns(r *request) (int, any) {
	sha := r.FormValue("head_sha")
	event := r.FormValue("event")
	runs := filter(r.repo.workflowRuns, func(run *WorkflowRun) bool {
		return (sha == "" || run.HeadSHA == sha) && (event == "" || run.Event == event)
	})
	slices.Reverse(runs)
	return http.StatusOK, object{"total_count": len(runs), "workflow_runs": renderPage(r, runs, (*WorkflowRun).toJSON)}
}

func getWorkflowRun(r *request) (int, any) {
	run := r.repo.findWorkflowRun(r.getPathID())
	if run == nil {
		return newNotFoundResponse()
	}
	return http.StatusOK, run.toJSON()
}

func rerunWorkflow(r *request) (int, any) {
	run := r.repo.findWorkflowRun(r.getPathID())
	if run == nil {
		return newNotFoundResponse()
	}
	if run.Conclusion == "" {
		return newErrorResponse(http.StatusForbidden, "This workflow is already running")
	}
	if run.Attempt > maxReruns {
		return newErrorResponse(http.StatusForbidden, "This workflow run has reached its re-run limit")
	}
	run.Conclusion = "" // this also releases a run that awaits a maintainer
	run.Attempt++
	return http.StatusCreated, object{}
}
