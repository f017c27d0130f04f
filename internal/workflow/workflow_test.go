package workflow_test

import (
	"fmt"
	"strings"
	"testing"

	"agentgate/internal/model"
	"agentgate/internal/source"
	"agentgate/internal/workflow"
)

var adapter = &workflow.Adapter{
	Product:       "Robot",
	Keyword:       "robot",
	IsAction:      func(name string) bool { return name == "acme/robot" },
	IsProgram:     func(word string) bool { return word == "robot" },
	StartsSession: func(arguments []workflow.Word) bool { return arguments[0].Text != "--version" },
}

var repository = map[string]string{
	"local/action.yml":     "inputs: {mode: {default: safe}}\nruns: {steps: [{run: 'robot ${{ inputs.mode }}'}]}",
	"recursive/action.yml": "name: robot\nruns: {steps: [" + strings.Repeat("{uses: ./recursive}, ", 50) + "]}",
	"called.yml":           "jobs: {inner: {steps: [{uses: acme/robot@v1, with: {mode: '${{ inputs.mode }}'}}]}}",
}

func readWorkflow(text string) ([]*workflow.Job, []workflow.Unreadable) {
	reader := workflow.Reader{Adapter: adapter, ParseYAML: source.ParseYAML, ReadFile: func(path string) *model.File {
		if text, exists := repository[path]; exists {
			return &model.File{Path: path, Text: text}
		}
		return nil
	}}
	reader.Identify = func(path string) string { return repository[path] }
	return reader.Read(&model.File{Path: "w.yml", Text: text})
}

func wrapSteps(steps string) string { return "env: {MODE: fast}\njobs: {j: {steps: [" + steps + "]}}" }

func TestRead(t *testing.T) {
	for text, expected := range map[string]string{
		wrapSteps(`{uses: Acme/Robot@v1, with: {Mode: "${{ env.MODE }}"}}`): "w.yml:j mode=fast;",
		wrapSteps(`{run: "timeout 5 robot $MODE"}, {run: robot b}`):         "w.yml:j fast;w.yml:j#2 b;",
		wrapSteps(`{run: "sudo sh -c 'robot ${{ vars.A }}'"}`):              "w.yml:j ${{ vars.A }};",
		wrapSteps(`{run: "robot ("}`):                                       "w.yml:j [run];",
		wrapSteps(`{run: robot --version}, {run: npm install robot}`):       "",
		wrapSteps(`{run: echo robot}, {uses: other/action@v1}`):             "",
		wrapSteps(`{uses: ./local}, {uses: ./local, with: {mode: fast}}`):   "w.yml:j safe;w.yml:j#2 fast;",
		wrapSteps(`{uses: ./recursive}`):                                    "unreadable;",
		"jobs: {outer: {uses: ./called.yml, with: {mode: fast}}}":           "w.yml:outer:inner mode=fast;",
		"run: robot [\n]: :": "unreadable;",
	} {
		jobs, unreadable := readWorkflow(text)
		var actual strings.Builder
		for _, job := range jobs {
			fmt.Fprint(&actual, job.Name, " ", workflow.JoinWords(job.Arguments).Text)
			for _, input := range job.Inputs {
				fmt.Fprintf(&actual, "%s=%s", input.Name, input.Value.Text)
			}
			for _, option := range job.Options {
				fmt.Fprintf(&actual, "[%s]", option.Name)
			}
			actual.WriteString(";")
		}
		actual.WriteString(strings.Repeat("unreadable;", len(unreadable)))
		if actual.String() != expected {
			t.Errorf("%s: got %q, expected %q", text, actual.String(), expected)
		}
	}
}

func TestCompareJobs(t *testing.T) {
	const member = "github.event.comment.author_association == 'MEMBER'"
	readJob := func(header, condition string) *workflow.Job {
		jobs, _ := readWorkflow(header + "\njobs: {j: {if: \"" + condition + "\", steps: [{run: robot a}]}}")
		return jobs[0]
	}
	const base = "on: {issues: {types: [opened]}}\npermissions: {contents: read}"
	for _, c := range []struct{ header, condition, expected string }{
		{base, member, ""},
		{"on: {issues: {types: [opened]}}\npermissions: {}", member + " && false", ""},
		{base, "true", "without " + member + " (high)"},
		{strings.Replace(base, "opened", "opened, edited", 1), member, "on issues.edited (normal)"},
		{strings.Replace(base, "read", "write", 1), member, "token contents: write (high)"},
		{strings.Replace(base, "contents", "issues", 1), member, "token issues: read (routine)"},
	} {
		var actual strings.Builder
		for _, grant := range adapter.CompareJobs(readJob(base, member), readJob(c.header, c.condition)) {
			fmt.Fprintf(&actual, "%s (%s)", grant.Label, grant.Effect.Risk())
		}
		if actual.String() != c.expected {
			t.Errorf("%s, if %s: got %q, expected %q", c.header, c.condition, actual.String(), c.expected)
		}
	}
}
