package cursor

import (
	"path"
	"slices"

	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/shell"
	"agentgate/internal/source"
	"agentgate/internal/workflow"
)

const (
	valueFlags = "-m --model --output-format --api-key --workspace --sandbox --mode -H --header --plugin-dir"
	// knownFlags lists the flags that are inert, or that loadJobs handles.
	knownFlags = `-p --print -m --model --output-format --stream-partial-output --api-key -f --force --yolo --mode --plan
		--resume --continue`
)

var adapter = workflow.Adapter{
	Product:        "Cursor",
	Keyword:        "cursor",
	IsAction:       func(string) bool { return false }, // Cursor publishes no action
	IsProgram:      func(word string) bool { return path.Base(word) == "cursor-agent" || word == "agent" },
	StartsSession:  startsSession,
	SkipsWorkflow:  workflow.IsAgenticLock,
	HeadlessFlags:  []string{"-p", "--print", "--force"},
	KeyMarkers:     []string{"cursor_api_key"},
	ConfigPatterns: []string{".cursor", ".cursor/*.json"},
}

// startsSession requires print mode, without which the CLI needs a terminal. That also excludes most other programs
// named agent.
func startsSession(arguments []workflow.Word) bool {
	return slices.ContainsFunc(arguments, func(argument workflow.Word) bool {
		return shell.ContainsWord("-p --print -f --force --yolo --output-format", argument.Text)
	})
}

func loadJobs(loader *base.Loader) {
	configure := func(job *workflow.Job) {
		base.AddFlagOptions(job, base.ParseFlags(job.Arguments, valueFlags, ""), base.FlagTable{Known: knownFlags})
	}
	for _, job := range loader.ReadJobs(&adapter, configure) {
		subject := loader.NewJobSubject(&adapter, job)
		applyCLI(&subject.Access, modeDefault, model.Span{})
		for _, flag := range base.ParseFlags(job.Arguments, valueFlags, "") {
			switch value := flag.Value; {
			case shell.ContainsWord("-f --force --yolo", flag.Name):
				applyCLI(&subject.Access, modeForce, value.Span)
			case flag.Name == "-m" || flag.Name == "--model":
				subject.Model = &source.Value{Kind: source.String, Text: value.Text, Span: value.Span}
			case flag.Name == "--plan" || flag.Name == "--mode" && shell.ContainsWord("ask plan", value.Text):
				subject.RemoveTools("Write", "Edit")
			}
		}
		loader.Add(subject)
	}
}
