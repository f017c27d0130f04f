package review_test

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/review"
)

// A sampleChange is one line of testdata/changes.jsonl: a small pull request with its right verdict.
type sampleChange struct {
	ID, Expect, Why string
	Base, Head, Tip map[string]*sampleFile
}

// A sampleFile is written as its text, as {"executable": TEXT} or as {"link": TARGET}. Null deletes it.
type sampleFile string

func (f *sampleFile) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(f))
	}
	var special struct{ Executable, Link string }
	if err := json.Unmarshal(data, &special); err != nil {
		return err
	}
	*f = sampleFile(fakehub.NewExecutable(special.Executable))
	if special.Link != "" {
		*f = sampleFile(fakehub.Link(special.Link))
	}
	return nil
}

func convertFiles(samples map[string]*sampleFile) files {
	all := files{}
	for path, file := range samples {
		all[path] = fakehub.Delete
		if file != nil {
			all[path] = string(*file)
		}
	}
	return all
}

func TestSampleChanges(t *testing.T) {
	data, err := os.ReadFile("testdata/changes.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(data) {
		var sample sampleChange
		if err := json.Unmarshal(line, &sample); err != nil {
			t.Fatal(err)
		}
		t.Run(sample.ID, func(t *testing.T) {
			r := runReview(t, convertFiles(sample.Base), convertFiles(sample.Head), convertFiles(sample.Tip))
			requiresApproval := r.Verdict == review.NeedsApproval || r.Verdict == review.Fail
			outcomes := map[string]bool{
				"held":  requiresApproval,
				"pass":  r.Verdict == review.Pass,
				"named": requiresApproval || len(r.Unreviewed) > 0,
			}
			if !outcomes[sample.Expect] {
				t.Errorf("expected %s, got %s with %q. %s", sample.Expect, r.Verdict, listPendingGrants(r), sample.Why)
			}
		})
	}
}
