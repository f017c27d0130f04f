// Package providertest checks a provider against recordings of the real agent.
package providertest

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"agentgate/internal/dev/treetest"
	"agentgate/internal/model"
	"agentgate/internal/provider"
)

// Recording is one line of a recordings file.
type Recording struct {
	ID        string                 `json:"id"`
	Files     map[string]string      `json:"files"`
	As        string                 `json:"as"`
	Directory string                 `json:"cwd"`
	Calls     []string               `json:"calls"`
	Observed  map[string]Observation `json:"observed"` // by release
	// Options holds the other keys, which say how the agent was started.
	Options map[string]jsontext.Value `json:",embed"`
	// Mode is the value of `can --mode` that corresponds to Options.
	Mode string `json:"-"`
}

// Observation is what one release did.
type Observation struct {
	Calls     []model.Decision `json:"calls"`
	Sandboxed []*bool          `json:"sandboxed"`
	// Started holds words from the command lines or the code of the programs that started.
	Started []string `json:"started"`
}

// RunRecordings runs each recording in the file that `can` can express: one without Options, and without files outside
// the repository. translate may be nil. It deletes the Options that make no difference or that it converts to a Mode,
// and can add one to skip a recording.
//
// A certain answer must equal the observation, and an uncertain one must be at least as permissive. The stored
// evaluator must agree with the subject, and every program that started must be known.
func RunRecordings(t *testing.T, tested provider.Provider, path string, translate func(*Recording)) {
	t.Helper()
	data, err := os.ReadFile(path) //nolint:gosec // a test names its own data
	if err != nil {
		t.Fatal(err)
	}
	var totalCount, runCount int
	for line := range strings.Lines(string(data)) {
		recording := Recording{Options: map[string]jsontext.Value{}}
		if err := json.Unmarshal([]byte(line), &recording); err != nil {
			t.Fatal(err)
		}
		delete(recording.Options, "canaries")
		if translate != nil {
			translate(&recording)
		}
		totalCount++
		if len(recording.Options) == 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(recording.Files)), isUserFile) {
			runCount++
			t.Run(recording.ID, func(t *testing.T) { checkRecording(t, tested, recording) })
		}
	}
	t.Logf("%d of %d recordings can be expressed", runCount, totalCount)
	if runCount == 0 {
		t.Error("no recording can be expressed")
	}
}

func isUserFile(path string) bool {
	return strings.HasPrefix(path, "~/") || strings.HasPrefix(path, "../home/")
}

// Load returns a snapshot of each set of files under one provider. Later sets are changes to the first.
func Load(t testing.TB, tested provider.Provider, files ...treetest.Files) []*provider.Snapshot {
	t.Helper()
	options := provider.Options{Registry: provider.NewRegistry(tested)}
	snapshots, err := provider.Load(t.Context(), options, treetest.Trees(files...)...)
	if err != nil {
		t.Fatal(err)
	}
	return snapshots
}

// Compare returns the changes that result from applying head to base.
func Compare(t testing.TB, tested provider.Provider, base, head treetest.Files) []model.Change {
	t.Helper()
	snapshots := Load(t, tested, base, head)
	return provider.Compare(snapshots[0], snapshots[1], provider.CompareOptions{})
}

func checkRecording(t *testing.T, tested provider.Provider, recording Recording) {
	files := treetest.Files{"README.md": "hello\n"}
	for path, text := range recording.Files {
		if !strings.HasPrefix(path, "../") {
			files[path] = text
		}
	}
	project := Load(t, tested, files)[0].Projects[0]
	observation, found := recording.Observed[project.Version()]
	if !found {
		t.Fatalf("release %s was not recorded", project.Version())
	}
	checkStartedPrograms(t, project, observation.Started)
	subject, err := project.FindSubject(cmp.Or(recording.Directory, "."), recording.As)
	if err == nil && recording.Mode != "" {
		subject, err = subject.WithMode(recording.Mode)
	}
	if err != nil {
		if slices.ContainsFunc(
			observation.Calls,
			func(observed model.Decision) bool { return observed != model.DecisionAbsent },
		) {
			t.Fatal(err)
		}
		return
	}

	calls := make([]model.Call, len(recording.Calls))
	for i, text := range recording.Calls {
		if calls[i], err = tested.ParseCall(text); err != nil {
			t.Fatal(err)
		}
	}
	stored := decodeEvaluator(t, tested, subject)
	for i, answer := range subject.Decide(calls...) {
		observed := observation.Calls[i]
		isPlausible := !answer.Certain && rankDecision(answer.Decision) >= rankDecision(observed)
		if answer.Decision != observed && !isPlausible {
			t.Errorf("%s: got %s (%s), observed %s", calls[i], answer.Decision, answer.Reason, observed)
		}
		hasSandboxResult := i < len(observation.Sandboxed) && observation.Sandboxed[i] != nil &&
			observed == model.DecisionAllow
		if hasSandboxResult && *observation.Sandboxed[i] != (answer.Sandbox != model.SandboxNone) {
			t.Errorf("%s: got sandbox %q, observed sandboxed=%t", calls[i], answer.Sandbox, *observation.Sandboxed[i])
		}
		// A stored evaluator has no table of skills.
		actual, expected := stored.Decide(calls[i]).Decision, subject.Decide(calls[i])[0].Decision
		if actual != expected && calls[i].Tool != "Skill" {
			t.Errorf("%s: the stored evaluator answers %s, expected %s", calls[i], actual, expected)
		}
	}
}

func rankDecision(decision model.Decision) int {
	return slices.Index(
		[]model.Decision{model.DecisionAbsent, model.DecisionDeny, model.DecisionAsk, model.DecisionAllow},
		decision,
	)
}

func decodeEvaluator(t *testing.T, tested provider.Provider, subject provider.Subject) provider.Evaluator {
	var parts []provider.EvaluatorPart
	for _, encoded := range subject.EncodeEvaluator() {
		part, err := tested.DecodePart(encoded.JSON)
		if err != nil {
			t.Fatal(err)
		}
		parts = append(parts, part)
	}
	evaluator, err := tested.NewEvaluator(parts)
	if err != nil {
		t.Fatal(err)
	}
	return evaluator
}

func checkStartedPrograms(t *testing.T, project provider.Project, started []string) {
	var texts []string
	for _, list := range project.ListContents().Programs {
		for _, each := range list.Programs {
			texts = append(texts, each.ListWords()...)
			for _, file := range each.FollowCode().Files {
				if file.Source != nil {
					texts = append(texts, file.Source.Text)
				}
			}
		}
	}
	for _, name := range started {
		if !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, name) }) {
			t.Errorf("%q started, and is in no known program", name)
		}
	}
}
