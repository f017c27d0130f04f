package contract

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"agentgate/internal/github"
)

const checkName = "agentgate-contract"

func newCheckRun(sha string, annotationCount int) github.CheckRun {
	annotation := github.Annotation{Path: "contract.txt", StartLine: 1, EndLine: 1, Level: "notice", Message: "text"}
	annotations := slices.Repeat([]github.Annotation{annotation}, annotationCount)
	output := github.Output{Title: "title", Summary: "summary", Annotations: annotations}
	return github.CheckRun{Name: checkName, HeadSHA: sha, ExternalID: "external", Status: "in_progress", Output: output}
}

func (env *testEnvironment) passRequiredCheck(sha string) {
	env.t.Helper()
	run := newCheckRun(sha, 0)
	run.Status = "completed"
	run.Conclusion = "success"
	_, err := env.newAppClient().CreateCheckRun(env.t.Context(), run)
	requireNoError(env.t, err)
}

func TestCheckRunUpdatesAppendAnnotations(t *testing.T) {
	env := newTestEnvironment(t)
	client := env.newAppClient()
	run := newCheckRun(env.openSimplePull().Head.SHA, github.AnnotationsPerCall)
	created, err := client.CreateCheckRun(t.Context(), run)
	requireNoError(t, err)
	update := github.CheckRun{Conclusion: "action_required", Output: run.Output}
	requireNoError(t, client.UpdateCheckRun(t.Context(), created.ID, update))

	annotations, err := client.ListAnnotations(t.Context(), created.ID)
	requireNoError(t, err)
	assertEqual(t, "annotations", len(annotations), 2*github.AnnotationsPerCall)
	runs, err := client.ListCheckRuns(t.Context(), run.HeadSHA, checkName)
	requireNoError(t, err)
	if len(runs) != 1 || runs[0].ExternalID != run.ExternalID || runs[0].Status != "completed" {
		t.Errorf("got %+v, expected one completed run with the external id", runs)
	}
}

func TestCheckRunLimits(t *testing.T) {
	env := newTestEnvironment(t)
	client := env.newAppClient()
	sha := env.openSimplePull().Head.SHA
	_, err := client.CreateCheckRun(t.Context(), newCheckRun(sha, github.AnnotationsPerCall+1))
	assertEqual(t, "the status for too many annotations", github.GetStatusCode(err), http.StatusUnprocessableEntity)

	run := newCheckRun(sha, 0)
	run.Output.Summary = strings.Repeat("x", 65_535)
	_, err = client.CreateCheckRun(t.Context(), run)
	requireNoError(t, err)
	run.Output.Summary = strings.Repeat("é", 40_000)
	_, err = client.CreateCheckRun(t.Context(), run)
	assertEqual(
		t,
		"the status for a summary of too many bytes",
		github.GetStatusCode(err),
		http.StatusUnprocessableEntity,
	)
}
