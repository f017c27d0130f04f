package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
)

// AnnotationsPerCall is the maximum number of annotations in one request.
const AnnotationsPerCall = 50

// CheckRun is a check run, or the fields of one to update.
type CheckRun struct {
	ID         int64    `json:"id,omitempty"`
	Name       string   `json:"name,omitempty"`
	HeadSHA    string   `json:"head_sha,omitempty"`
	ExternalID string   `json:"external_id,omitempty"`
	DetailsURL string   `json:"details_url,omitempty"`
	Status     string   `json:"status,omitempty"`
	Conclusion string   `json:"conclusion,omitempty"`
	Output     Output   `json:"output"`
	Actions    []Action `json:"actions,omitempty"`
}

// Output is a check run's title, text and annotations.
type Output struct {
	Title       string       `json:"title"`
	Summary     string       `json:"summary"`
	Text        string       `json:"text,omitempty"` // shown under the summary
	Annotations []Annotation `json:"annotations,omitempty"`
}

// Annotation marks a line.
type Annotation struct {
	Path        string `json:"path"`
	StartLine   int    `json:"start_line"`
	EndLine     int    `json:"end_line"`
	StartColumn int    `json:"start_column,omitempty"`
	EndColumn   int    `json:"end_column,omitempty"`
	Level       string `json:"annotation_level"`
	Title       string `json:"title"`
	Message     string `json:"message"`
}

// Action is a button on a check run.
type Action struct {
	Label       string `json:"label"`
	Description string `json:"description"`
	Identifier  string `json:"identifier"`
}

// CreateCheckRun creates a check run. The run may have been created even if it fails.
func (r *Repo) CreateCheckRun(ctx context.Context, run CheckRun) (CheckRun, error) {
	return send[CheckRun](ctx, r.client, http.MethodPost, r.formatPath("/check-runs"), run)
}

// UpdateCheckRun updates a check run. GitHub appends the annotations to the existing ones.
func (r *Repo) UpdateCheckRun(ctx context.Context, id int64, run CheckRun) error {
	if len(run.Output.Annotations) == 0 {
		ctx = markIdempotent(ctx)
	}
	return r.client.write(ctx, http.MethodPatch, r.formatPath("/check-runs/%d", id), run)
}

// ListCheckRuns lists the App's check runs of one name on a commit.
func (r *Repo) ListCheckRuns(ctx context.Context, sha, name string) ([]CheckRun, error) {
	type page struct {
		Runs []CheckRun `json:"check_runs"`
	}
	query := url.Values{"filter": {"all"}, "check_name": {name}, "app_id": {fmt.Sprint(r.appID)}}
	path := r.formatPath("/commits/%s/check-runs?%s", escapePath(sha), query.Encode())
	return listWrapped(ctx, r.client, path, func(p page) []CheckRun { return p.Runs })
}

// ListAnnotations lists a check run's annotations.
func (r *Repo) ListAnnotations(ctx context.Context, id int64) ([]Annotation, error) {
	return list[Annotation](ctx, r.client, r.formatPath("/check-runs/%d/annotations", id))
}
