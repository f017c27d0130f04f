package opencode

import (
	"cmp"
	"maps"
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
	Product:          "OpenCode",
	Keyword:          "opencode",
	IsAction:         func(name string) bool { return strings.HasSuffix(name, "/opencode/github") },
	IsProgram:        isProgram,
	StartsSession:    startsSession,
	HeadlessFlags:    []string{"run"},
	KeyMarkers:       []string{"opencode_api_key"},
	EmbeddingMarkers: []string{"@opencode-ai/sdk"},
	ConfigPatterns: []string{
		".opencode", "opencode.json", "opencode.jsonc", ".opencode/{agent,command,mode,plugin,skill,tool}*/**",
	},
}

const (
	valueFlags = `--agent --model -m --variant --format --title --file -f --session -s --command --dir --log-level --attach
		--port --prompt --password -p --username -u --replay-limit`
	knownFlags = `--agent --model -m --variant --format --title --file -f --session -s --continue -c --command --thinking
		--log-level --print-logs --prompt --pure --fork ` + approvalFlags
	approvalFlags = "--auto --yolo --dangerously-skip-permissions"
	// The action never reads `agent` and `share`.
	inertInputs = "model variant prompt agent share mentions"
)

func isProgram(word string) bool {
	name, _, _ := strings.Cut(path.Base(word), "@")
	return shell.ContainsWord("opencode opencode.exe opencode-ai", name)
}

func startsSession(arguments []workflow.Word) bool {
	const inertCommands = "--help -h --version -v auth completion debug export models stats upgrade"
	return len(arguments) > 0 && !shell.ContainsWord(inertCommands, arguments[0].Text)
}

// isModelKey reports whether option passes a model provider's key. KeyMarkers omits these names, because they also occur
// in the workflows of other agents.
func isModelKey(option workflow.Option) bool {
	const vendors = "ANTHROPIC OPENAI OPENROUTER GEMINI GOOGLE_GENERATIVE_AI DEEPSEEK GROQ MISTRAL XAI"
	name, isVariable := strings.CutPrefix(option.Name, "env ")
	vendor, isKey := strings.CutSuffix(name, "_API_KEY")
	return isVariable && isKey && shell.ContainsWord(vendors, vendor)
}

func loadJobs(loader *base.Loader, configurations map[string]*configuration) {
	for _, step := range loader.ReadJobs(&adapter, func(*workflow.Job) {}) {
		job := *step
		job.Options = slices.DeleteFunc(slices.Clone(job.Options), isModelKey)
		config := findConfiguration(configurations, cmp.Or(job.Directory, "."))
		if disabled := job.Env["OPENCODE_DISABLE_PROJECT_CONFIG"].Text; disabled == "1" || disabled == "true" {
			config = &configuration{scope: config.scope}
		}
		overrides := readEnvironment(&job)
		config.root = source.Merge(config.root, overrides)
		config.promptDecision = model.DecisionDeny

		subject := loader.NewJobSubject(&adapter, &job)
		agentName := config.getDefaultAgent()
		flags := base.ParseFlags(job.Arguments, valueFlags, "")
		base.AddFlagOptions(&job, flags, base.FlagTable{Known: knownFlags, Effects: map[model.Effect]string{
			model.EffectPublishes: "--share", model.EffectRedirectsAPI: "--attach",
		}})
		for _, flag := range flags {
			switch {
			case flag.Name == "--agent":
				agentName = flag.Value.Text
			case flag.Name == "--model" || flag.Name == "-m":
				subject.Model = base.NewString(flag.Value.Text, flag.Value.Span)
			case flag.Name != "" && shell.ContainsWord(approvalFlags, flag.Name):
				config.promptDecision = model.DecisionAllow
			}
		}
		if job.Action != "" {
			readInputs(subject)
		}
		subject.Access = config.newAccess(agentName)
		subject.Programs = listPrograms(overrides)
		plugins := slices.Concat(overrides.Get("plugin").Elements(), overrides.Get("plugins").Elements())
		subject.Settings = append(
			listSettings(overrides),
			base.NewListSettings("plugin", model.EffectRunsAutomatically, plugins),
		)
		loader.Add(subject)
	}
}

// readEnvironment returns the configuration that the job's variables add.
func readEnvironment(job *workflow.Job) *source.Value {
	overrides := base.ParseJSONOption(job, "env OPENCODE_CONFIG_CONTENT", job.Env["OPENCODE_CONFIG_CONTENT"])
	if permission := base.ParseJSONOption(
		job,
		"env OPENCODE_PERMISSION",
		job.Env["OPENCODE_PERMISSION"],
	); permission != nil {
		overrides = source.Merge(overrides, base.NewNestedValue("permission", permission))
	}
	for _, name := range slices.Sorted(maps.Keys(job.Env)) {
		if name == "OPENCODE_CONFIG" || name == "OPENCODE_CONFIG_DIR" {
			job.AddUnknownOption("env "+name, job.Env[name], model.EffectUnreadable)
		}
	}
	return overrides
}

func readInputs(subject *base.Subject) {
	job := subject.Job
	job.ChecksActor = true
	prompt, modelName := job.GetInput("prompt"), job.GetInput("model")
	subject.Prompts = []workflow.Word{prompt}
	subject.Model = base.NewString(modelName.Text, modelName.Span)
	for _, input := range job.Inputs {
		switch {
		case input.Name == "oidc_base_url":
			job.AddOption(input.Name, input.Value, model.EffectRedirectsAPI)
		case !shell.ContainsWord(inertInputs, input.Name):
			job.AddOption(input.Name, input.Value, model.EffectOrdinary)
		}
	}
}
