package copilot

import (
	"encoding/json/v2"
	"slices"
	"strings"
	"testing"

	"agentgate/internal/dev/providertest"
)

func TestRecordings(t *testing.T) {
	providertest.RunRecordings(t, New(), "testdata/recordings.jsonl", func(recording *providertest.Recording) {
		if recording.Files == nil {
			recording.Files = map[string]string{}
		}
		recording.Files[".github/copilot-instructions.md"] = "Run the tests.\n"
		// The recorder runs offline, which removes this tool.
		recording.Calls = slices.DeleteFunc(recording.Calls, func(call string) bool {
			return strings.HasPrefix(call, "WebFetch")
		})
		if takeOption[string](t, recording, "prompt") != "" { // a slash command
			recording.Calls = slices.Insert(recording.Calls, 0, "Skill(deploy)")
			for release, observation := range recording.Observed {
				observation.Calls = slices.Insert(observation.Calls, 0, "allow")
				recording.Observed[release] = observation
			}
		}
		if len(recording.Options) > 0 {
			convertToWorkflow(t, recording)
		}
	})
}

func takeOption[T any](t *testing.T, recording *providertest.Recording, key string) (value T) {
	if encoded, found := recording.Options[key]; found {
		if err := json.Unmarshal(encoded, &value); err != nil {
			t.Fatal(err)
		}
		delete(recording.Options, key)
	}
	return value
}

// convertToWorkflow expresses the command line and the environment of a recording as a workflow's step.
func convertToWorkflow(t *testing.T, recording *providertest.Recording) {
	_, isUntrusted := recording.Options["trusted"]
	delete(recording.Options, "trusted")
	env := map[string]string{}
	command := "copilot -i task"
	if takeOption[bool](t, recording, "headless") {
		command = "copilot -p task"
		if !isUntrusted {
			env[promptModePrefix+"REPO_HOOKS"], env[promptModePrefix+"WORKSPACE_MCP"] = "true", "true"
		}
	}
	for name, value := range takeOption[map[string]string](t, recording, "env") {
		env[name] = value
	}
	for _, argument := range takeOption[[]string](t, recording, "args") {
		command += " '" + argument + "'"
	}
	if name, isAgent := strings.CutPrefix(recording.As, "agent:"); isAgent {
		command += " --agent " + name
	}
	step, err := json.Marshal(map[string]any{"run": command, "env": env})
	if err != nil {
		t.Fatal(err)
	}
	recording.Files[".github/workflows/ci.yml"] = "on: push\njobs:\n  test:\n    steps:\n      - " + string(step) + "\n"
	recording.As = "workflow:ci.yml:test"
}
