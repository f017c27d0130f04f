package gemini

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/shell"
	"agentgate/internal/source"
	"agentgate/internal/workflow"
)

var adapter = workflow.Adapter{
	Product: "Gemini CLI",
	Keyword: "gemini",
	IsAction: func(name string) bool {
		return shell.ContainsWord("run-gemini-cli gemini-cli-action", path.Base(name))
	},
	IsProgram:        isProgram,
	StartsSession:    startsSession,
	HeadlessFlags:    []string{"-p", "--prompt", "--yolo"},
	KeyMarkers:       []string{"gemini_api_key", "google_api_key"},
	EmbeddingMarkers: []string{"@google/gemini-cli-sdk", "@google/gemini-cli-core"},
	ConfigPatterns:   []string{".gemini", ".gemini/settings.json", ".gemini/.env", ".gemini/{agents,policies}/**"},
}

const (
	valueFlags = `--prompt -p --prompt-interactive -i --model -m --output-format -o --approval-mode --session-id
		--session-file --fake-responses --fake-responses-non-strict --record-responses`
	listFlags  = "--allowed-tools --policy --admin-policy --include-directories --allowed-mcp-server-names --extensions -e"
	knownFlags = `--prompt -p --prompt-interactive -i --model -m --output-format -o --approval-mode --yolo -y --debug -d
		--allowed-tools --policy --admin-policy --include-directories --screen-reader --session-id`
	// inertInputs affect only the model, its prompt, its key and its output.
	inertInputs = `prompt settings gemini_api_key google_api_key gemini_model gemini_debug gcp_location
		gcp_project_id use_vertex_ai use_gemini_code_assist use_pnpm workflow_name github_pr_number github_issue_number`
)

// flagSettings maps each flag that extends a list in the settings to that list.
var flagSettings = map[string]string{
	"--allowed-tools": "tools.allowed", "--policy": "policyPaths", "--admin-policy": "adminPolicyPaths",
	"--include-directories": "context.includeDirectories",
}

func isProgram(word string) bool {
	return strings.TrimSuffix(path.Base(word), ".cmd") == "gemini" || word == "@google/gemini-cli" ||
		strings.HasPrefix(word, "@google/gemini-cli@")
}

func startsSession(arguments []workflow.Word) bool {
	return len(arguments) == 0 ||
		!shell.ContainsWord("--help -h --version -v --list-extensions -l --list-models", arguments[0].Text)
}

func loadJobs(loader *base.Loader) {
	for _, step := range loader.ReadJobs(&adapter, func(*workflow.Job) {}) {
		job := *step
		job.Options = slices.Clone(job.Options)
		job.ScrubsEnvironment = true // always, where GITHUB_SHA is set
		loader.Add(newJobSubject(loader, &job))
	}
}

func newJobSubject(loader *base.Loader, job *workflow.Job) *base.Subject {
	subject := loader.NewJobSubject(&adapter, job)
	flags := base.ParseFlags(job.Arguments, valueFlags, listFlags)
	base.AddFlagOptions(job, flags, base.FlagTable{Known: knownFlags, Restricting: "--sandbox -s"})
	trust := job.Env["GEMINI_CLI_TRUST_WORKSPACE"]
	if trust.Text != "" && trust.Text != "false" {
		job.AddOption("env GEMINI_CLI_TRUST_WORKSPACE", trust, model.EffectOrdinary)
	}

	// The job has its own programs and settings only where it does not use those of a session.
	session := loader.GetSession(cmp.Or(job.Directory, "."))
	var settings *source.Value
	isOwn := strings.TrimSpace(job.GetInput("settings").Text) != ""
	if isOwn {
		settings = base.ParseJSONOption(job, "settings", job.GetInput("settings"))
	} else if trust.Text == "true" || !slices.ContainsFunc(flags, func(flag base.Flag) bool { return flag.Name == "--skip-trust" }) {
		settings = session.File.GetRoot()
	}
	// Old releases obey coreTools, and the current one exits in an untrusted directory.
	subject.SkipsExposure = job.Action != "" && trust.Text == "" && settings.Get("coreTools") != nil
	overrides, mode := readFlags(job, flags)
	configure(loader, subject, source.Merge(settings, overrides), nil)
	if isOwn {
		checkSettings(loader, subject.Subject, settings)
	} else {
		subject.Programs, subject.Settings[0].Root = nil, overrides
	}
	if job.Action != "" {
		mode = workflow.Word{Text: yoloMode, Span: job.Span}
		readInputs(subject)
	}
	decider := getEvaluator(subject.Access)
	decider.modeSpan = cmp.Or(mode.Span, decider.modeSpan)
	subject.Access = applyMode(subject.Access, headlessPrefix+cmp.Or(mode.Text, decider.Mode))
	return subject
}

// readFlags returns the settings and the approval mode that flags set.
func readFlags(job *workflow.Job, flags []base.Flag) (overrides *source.Value, mode workflow.Word) {
	lists := map[string]*source.Value{}
	for _, flag := range flags {
		switch keyPath := flagSettings[flag.Name]; {
		case flag.Name == "--yolo" || flag.Name == "-y":
			mode = workflow.Word{Text: yoloMode, Span: flag.Value.Span}
		case flag.Name == "--approval-mode":
			mode = flag.Value
			if !slices.Contains([]string{defaultMode, autoEditMode, planMode}, mode.Text) {
				mode.Text = yoloMode // also for a value that is computed at run time
			}
		case flag.Name == "--model" || flag.Name == "-m":
			overrides = source.Merge(
				overrides,
				base.NewNestedValue("model.name", base.NewString(flag.Value.Text, flag.Value.Span)),
			)
		case keyPath != "":
			if workflow.HasUnknownPart(flag.Value.Text) {
				job.AddOption(flag.Name, flag.Value, model.EffectUnreadable)
			}
			if lists[keyPath] == nil {
				lists[keyPath] = &source.Value{Kind: source.List, Span: flag.Value.Span}
				overrides = source.Merge(overrides, base.NewNestedValue(keyPath, lists[keyPath]))
			}
			for _, item := range flag.Value.Split(",") {
				lists[keyPath].Items = append(lists[keyPath].Items, base.NewString(item.Text, item.Span))
			}
		}
	}
	return overrides, mode
}

func readInputs(subject *base.Subject) {
	job := subject.Job
	subject.Prompts = []workflow.Word{job.GetInput("prompt")}
	for _, input := range job.Inputs {
		switch {
		case input.Name == "gemini_model":
			subject.Model = base.NewString(input.Value.Text, input.Value.Span)
		case input.Value.Text == "" || shell.ContainsWord(inertInputs, input.Name):
		case input.Name == "gemini_cli_version":
			base.AddVersionOption(job, input.Name, input.Value)
		case input.Name == "extensions":
			job.AddOption(input.Name, input.Value, model.EffectRunsAutomatically)
		case strings.HasPrefix(input.Name, "gcp_"):
			job.AddOption(input.Name, input.Value, model.EffectNamesSecrets)
		default:
			job.AddOption(input.Name, input.Value, model.EffectOrdinary)
		}
	}
}
