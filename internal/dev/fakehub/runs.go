package fakehub

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"unicode/utf8"
)

var (
	passingConclusions = []string{"success", "neutral", "skipped"}
	failingConclusions = []string{"failure", "action_required", "cancelled", "timed_out"}
)

// Run is a check run.
type Run struct {
	ID         int64    `json:"id"`
	Name       string   `json:"name"`
	HeadSHA    string   `json:"head_sha"`
	ExternalID string   `json:"external_id"`
	DetailsURL string   `json:"details_url"`
	Status     string   `json:"status"`
	Conclusion string   `json:"conclusion"`
	Actions    []Action `json:"actions"`
	Output     Output   `json:"output"`
}

// Output is what a run shows.
type Output struct {
	Title       string       `json:"title"`
	Summary     string       `json:"summary"`
	Text        string       `json:"text"`
	Annotations []Annotation `json:"annotations"`
}

// Action is a button on a run.
type Action struct {
	Label       string `json:"label"`
	Description string `json:"description"`
	Identifier  string `json:"identifier"`
}

// Annotation marks lines.
type Annotation struct {
	Path        string `json:"path"`
	Line        int    `json:"start_line"`
	EndLine     int    `json:"end_line"`
	StartColumn int    `json:"start_column"`
	EndColumn   int    `json:"end_column"`
	Level       string `json:"annotation_level"`
	Title       string `json:"title"`
	Message     string `json:"message"`
}

// Runs returns the check runs on a commit, oldest first.
func (r *Repo) Runs(sha string) []Run {
	defer r.hub.lock()()
	var runs []Run
	for _, run := range r.runs[sha] {
		runs = append(runs, *run)
	}
	return runs
}

// Check returns the newest run on a commit, or a zero one.
func (r *Repo) Check(sha string) Run {
	runs := r.Runs(sha)
	if len(runs) == 0 {
		return Run{}
	}
	return runs[len(runs)-1]
}

// PressButton presses a button of a run. As for a fork, the event names no pull request.
func (r *Repo) PressButton(login string, run Run, identifier string) {
	payload := object{"check_run": run.toJSON(), "requested_action": object{"identifier": identifier}}
	r.hub.applySingleEventChange(func() *Event { return r.newEvent("check_run", "requested_action", login, payload) })
}

// Rerun presses Re-run. The event is check_run for one run, or check_suite for all of the commit's.
func (r *Repo) Rerun(login, event string, run Run) {
	r.hub.applySingleEventChange(
		func() *Event { return r.newEvent(event, "rerequested", login, object{event: run.toJSON()}) },
	)
}

// RunOtherCheck sends the events of another system's check on a commit, which the App gets too.
func (r *Repo) RunOtherCheck(sha string) {
	r.hub.applyChange(func() []*Event {
		run := object{"id": r.hub.allocateID(), "name": "build", "head_sha": sha, "app": object{"id": actionsAppID}}
		return []*Event{
			r.newEvent("check_run", "created", ActionsLogin, object{"check_run": run}),
			r.newEvent("check_run", "completed", ActionsLogin, object{"check_run": run}),
			r.newEvent("check_suite", "completed", ActionsLogin, object{"check_suite": run}),
		}
	})
}

func (run *Run) toJSON() object {
	return object{
		"id":            run.ID,
		"name":          run.Name,
		"head_sha":      run.HeadSHA,
		"external_id":   run.ExternalID,
		"status":        run.Status,
		"conclusion":    run.Conclusion,
		"app":           object{"id": AppID},
		"pull_requests": []object{},
	}
}

func (a Annotation) toJSON() object {
	return object{
		"path":             a.Path,
		"start_line":       a.Line,
		"end_line":         a.EndLine,
		"annotation_level": a.Level,
		"title":            a.Title,
		"message":          a.Message,
	}
}

func (h *Hub) addCheckRunRoutes(route router) {
	route("POST "+repoPath+"/check-runs", h.requirePermission("checks:write", h.createRun))
	route("PATCH "+repoPath+"/check-runs/{id}", h.requirePermission("checks:write", h.updateRun))
	route("GET "+repoPath+"/commits/{sha}/check-runs", h.requirePermission("checks:read", listRuns))
	route("GET "+repoPath+"/check-runs/{id}/annotations", h.requirePermission("checks:read", listAnnotations))
}

func (h *Hub) createRun(r *request) (int, any) {
	run, err := decodeRun(r.body)
	if err != nil {
		return h.rejectInvalidCall(r, "%v", err)
	}
	if run.Name == "" || !isID(run.HeadSHA) || run.Output.Title == "" {
		return h.rejectInvalidCall(r, "name, head_sha and title are required")
	}
	run.ID = h.allocateID()
	r.repo.addRun(&run)
	return http.StatusCreated, run.toJSON()
}

func (r *Repo) addRun(run *Run) {
	r.runs[run.HeadSHA] = append(r.runs[run.HeadSHA], run)
	r.runsByID[run.ID] = run
}

func (h *Hub) updateRun(r *request) (int, any) {
	run := r.repo.runsByID[r.getPathID()]
	if run == nil {
		return newNotFoundResponse()
	}
	update, err := decodeRun(r.body)
	if err != nil {
		return h.rejectInvalidCall(r, "%v", err)
	}
	update.Output.Annotations = slices.Concat(run.Output.Annotations, update.Output.Annotations)
	run.Output = update.Output
	if update.Conclusion != "" {
		run.Status = update.Status
		run.Conclusion = update.Conclusion
		run.Actions = update.Actions
	}
	return http.StatusOK, run.toJSON()
}

func listRuns(r *request) (int, any) {
	runs := r.repo.runs[r.PathValue("sha")]
	return http.StatusOK, object{"total_count": len(runs), "check_runs": renderPage(r, runs, (*Run).toJSON)}
}

func listAnnotations(r *request) (int, any) {
	run := r.repo.runsByID[r.getPathID()]
	if run == nil {
		return newNotFoundResponse()
	}
	return http.StatusOK, renderPage(r, run.Output.Annotations, Annotation.toJSON)
}

// decodeRun decodes a run or an update to one. The error names the first of GitHub's limits that it breaks.
func decodeRun(body []byte) (Run, error) {
	var run Run
	if err := json.Unmarshal(body, &run); err != nil {
		return run, err
	}
	if run.Conclusion != "" {
		run.Status = "completed"
	}
	concluded := slices.Contains(slices.Concat(passingConclusions, failingConclusions), run.Conclusion)
	switch {
	case run.Output.Summary == "" || max(len(run.Output.Summary), len(run.Output.Text)) > 65_535:
		return run, errors.New("the summary is empty or over 65,535 bytes")
	case len(run.Output.Annotations) > 50:
		return run, errors.New("there are over 50 annotations")
	case len(run.Actions) > 3:
		return run, errors.New("there are over 3 actions")
	case slices.ContainsFunc(run.Actions, Action.isTooLong):
		return run, errors.New("an action's text is too long")
	case run.Status == "completed" && !concluded:
		return run, errors.New("a completed run needs a valid conclusion")
	}
	for _, annotation := range run.Output.Annotations {
		if err := annotation.validate(); err != nil {
			return run, err
		}
	}
	return run, nil
}

func (a Action) isTooLong() bool {
	length := utf8.RuneCountInString
	return length(a.Label) > 20 || length(a.Identifier) > 20 || length(a.Description) > 40
}

func (a Annotation) validate() error {
	hasColumns := a.StartColumn > 0 || a.EndColumn > 0
	switch {
	case a.Path == "" || a.Message == "" || a.Line < 1 || a.EndLine < a.Line:
		return errors.New("an annotation lacks a path, a message or lines")
	case !slices.Contains([]string{"notice", "warning", "failure"}, a.Level):
		return errors.New("no such annotation level")
	case len(a.Message) > 64<<10 || utf8.RuneCountInString(a.Title) > 255:
		return errors.New("an annotation's text is too long")
	case hasColumns && (a.Line != a.EndLine || a.EndColumn < a.StartColumn):
		return errors.New("an annotation's columns are invalid")
	}
	return nil
}
