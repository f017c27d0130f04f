package copilot

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/shell"
	"agentgate/internal/source"
	"agentgate/internal/workflow"
)

// The flags of the command line.
const (
	valueFlags = `-p --prompt -i --interactive --agent --model --log-level --log-dir --add-dir --additional-mcp-config
		--disable-mcp-server --config-dir --plugin-dir --output-format --stream --reasoning-effort --effort
		--add-github-mcp-tool --add-github-mcp-toolset --max-autopilot-continues --context --auto-tier --name -n --mode
		--max-ai-credits --usage-output-file --extension-sdk-path --mcp-github-auth --attachment --enable-mcp-server -C
		--prompt-file`
	listFlags = `--allow-tool --deny-tool --allow-url --deny-url --available-tools --excluded-tools --secret-env-vars
		--share`
	// knownFlags lists the flags that are inert, or that applyFlags or configureJob handles.
	knownFlags = `-p --prompt -i --interactive --agent --model --log-level --log-dir --add-dir --allow-tool --deny-tool
		--allow-url --deny-url --available-tools --excluded-tools --allow-all --yolo --allow-all-tools --allow-all-paths
		--allow-all-urls -s --silent --no-color --no-ask-user --no-auto-update --output-format --stream --share --banner
		--reasoning-effort --effort --autopilot --max-autopilot-continues --no-custom-instructions
		--context --auto-tier --name -n --mode --plan --max-ai-credits --usage-output-file --screen-reader --plain-diff
		--disable-client-telemetry --no-experimental --no-remote --no-bash-env --no-auto-login --show-timing --prompt-file`
)

func newFlagTable() base.FlagTable {
	return base.FlagTable{
		Known:       knownFlags,
		Restricting: "--disable-builtin-mcps --disable-mcp-server --secret-env-vars --disallow-temp-dir",
		Effects: map[model.Effect]string{
			model.EffectRunsAutomatically: "--trust-folder --plugin-dir --additional-mcp-config --extension-sdk-path",
			model.EffectPublishes:         "--share-gist",
			model.EffectBypassesPrompts:   "--assisted-approval",
			model.EffectLosesGuard:        "--no-sandbox",
		},
	}
}

const setupStepsPaths = ".github/workflows/copilot-setup-steps.yml .github/workflows/copilot-setup-steps.yaml"

var adapter = workflow.Adapter{
	Product:          "GitHub Copilot",
	Keyword:          "copilot",
	IsAction:         func(string) bool { return false }, // GitHub publishes no action that runs the CLI
	IsProgram:        isProgram,
	StartsSession:    startsSession,
	SkipsWorkflow:    workflow.IsAgenticLock,
	HeadlessFlags:    []string{"-p", "--prompt", "--allow-all-tools", "--allow-all", "--yolo", "--allow-tool"},
	KeyMarkers:       []string{"copilot_github_token", "copilot_cli_token"},
	EmbeddingMarkers: []string{"@github/copilot-sdk", "github-copilot-sdk"},
	ConfigPatterns:   []string{".copilot", ".copilot/*.json", ".github/{agents,copilot,hooks,skills}/**"},
}

func isProgram(word string) bool {
	return path.Base(word) == "copilot" || strings.HasPrefix(word, "@github/copilot@")
}

// startsSession is false for subcommands, which include those of AWS's unrelated program of the same name.
func startsSession(arguments []workflow.Word) bool {
	if len(arguments) == 0 {
		return true
	}
	first := arguments[0].Text
	return workflow.HasUnknownPart(first) ||
		shell.IsOption(first) && !shell.ContainsWord("-v --version -h --help", first)
}

func parseFlags(job *workflow.Job) []base.Flag {
	return base.ParseFlags(job.Arguments, valueFlags, listFlags)
}

func configureJob(job *workflow.Job) {
	flags := parseFlags(job)
	base.AddFlagOptions(job, flags, newFlagTable())
	for _, flag := range flags {
		if strings.HasPrefix(flag.Name, "--allow-") && workflow.HasUnknownPart(flag.Value.Text) {
			job.AddOption(flag.Name, flag.Value, model.EffectUnreadable)
		}
	}
	for _, name := range []string{"REPO_HOOKS", "WORKSPACE_MCP", "EXTENSIONS"} {
		if value := job.Env[promptModePrefix+name]; value.Text == "true" {
			job.AddOption(promptModePrefix+name, value, model.EffectRunsAutomatically)
		}
	}
	if value := job.Env[allowAllVariable]; value.Text == "true" {
		job.AddOption(allowAllVariable, value, model.EffectRunsAutomatically) // it also trusts the directory
	}
}

const (
	promptModePrefix = "GITHUB_COPILOT_PROMPT_MODE_"
	allowAllVariable = "COPILOT_ALLOW_ALL"
)

func (l *loader) addJob(job *workflow.Job) {
	subject := l.NewJobSubject(&adapter, job)
	l.applyFlags(subject, parseFlags(job))
	l.Add(subject)
}

// applyFlags sets the access of a job's subject.
func (l *loader) applyFlags(subject *base.Subject, flags []base.Flag) {
	isHeadless := !slices.ContainsFunc(flags, func(flag base.Flag) bool {
		return flag.Name == "-i" || flag.Name == "--interactive"
	})
	var agent *base.Subject
	for _, flag := range flags {
		if flag.Name == "--agent" {
			agent = l.agents[flag.Value.Text]
		}
	}
	if agent != nil {
		subject.Access = agent.Clone()
	}
	if isHeadless {
		l.applyHeadlessMode(subject, agent, flags)
	}
	if value := subject.Job.Env[allowAllVariable]; !slices.Contains([]string{"", "false", "0"}, value.Text) {
		setMode(&subject.Access, modeAllTools, value.Span)
	}

	var rules []rule
	var available []*source.Value
	for _, flag := range flags {
		decision := model.DecisionAllow
		if strings.HasPrefix(flag.Name, "--deny-") {
			decision = model.DecisionDeny
		}
		switch value := flag.Value; flag.Name {
		case "--allow-all", "--yolo":
			setMode(&subject.Access, modeAll, value.Span)
		case "--allow-all-tools":
			setMode(&subject.Access, modeAllTools, value.Span)
		case "--allow-all-paths":
			modifyEvaluator(&subject.Access).AllowsPaths = true
		case "--allow-all-urls":
			modifyEvaluator(&subject.Access).AllowsURLs = true
		case "--add-dir":
			if base.IsOutside(value.Text) {
				rules = append(rules, newRule("--add-dir "+value.Text, kindDirectory, value.Text, decision, value.Span))
			}
		case "--allow-tool", "--deny-tool":
			for _, word := range value.SplitWith(splitRules) {
				rules = append(rules, parseRule(word.Text, decision, word.Span))
				l.checkDenyRule(subject.Subject, rules[len(rules)-1])
			}
		case "--allow-url", "--deny-url":
			for _, word := range value.Split(",") {
				rules = append(rules, newRule("url("+word.Text+")", kindURL, word.Text, decision, word.Span))
			}
		case "--available-tools":
			for _, word := range value.Split(",") {
				available = append(available, &source.Value{Text: word.Text, Span: word.Span})
			}
		case "--excluded-tools":
			for _, tool := range runtimeTools {
				if tool.runtimeName != "powershell" && slices.Contains(splitRules(value.Text), tool.runtimeName) {
					subject.RemoveTools(tool.name)
				}
			}
		case "--model":
			subject.Model = &source.Value{Kind: source.String, Text: value.Text, Span: value.Span}
		}
	}
	if subject.Mode.Name == modeAllTools {
		setMode(&subject.Access, modeAllTools, subject.Mode.Span) // --allow-all-paths may have followed
	}
	if available != nil && !slices.ContainsFunc(available, func(name *source.Value) bool {
		return workflow.HasUnknownPart(name.Text)
	}) {
		subject.Tools = selectTools(subject.Tools, available)
	}
	addRules(&subject.Access, rules...)
	if available == nil && (agent == nil || agent.InheritsServers) {
		configuredCount := len(subject.Tools)
		subject.AddAllowedServerTools()
		decider := modifyEvaluator(&subject.Access)
		for _, tool := range subject.Tools[configuredCount:] {
			decider.AssumedTools = append(decider.AssumedTools, tool.Name)
		}
	}
	if !isHeadless { // whether -p applies this setting was not recorded
		for _, name := range l.listSetting("disabledMcpServers") {
			subject.RemoveTools(base.ToServerPattern(name.Text))
		}
	}
}

// applyHeadlessMode removes what -p ignores: the repository's rules, and the hooks and servers that need trust.
func (l *loader) applyHeadlessMode(subject, agent *base.Subject, flags []base.Flag) {
	subject.IgnoresSkillRules = true
	subject.Rules = nil
	modifyEvaluator(&subject.Access).Rules = nil
	env := subject.Job.Env
	isTrusted := slices.ContainsFunc(flags, func(flag base.Flag) bool { return flag.Name == "--trust-folder" })
	if isTrusted || env[allowAllVariable].Text == "true" {
		return
	}
	if env[promptModePrefix+"REPO_HOOKS"].Text != "true" {
		subject.CallHooks = nil
	}
	if env[promptModePrefix+"WORKSPACE_MCP"].Text != "true" {
		ownPrograms := cmp.Or(agent, subject).Programs
		for _, server := range l.GetSession(".").Programs {
			if server.Kind == model.ProgramMCPServer && !containsName(ownPrograms, server.Name) {
				subject.RemoveTools(base.ToServerPattern(server.Name))
			}
		}
	}
}

// loadSetupSteps adds the job that runs before the cloud agent, outside its firewall.
func (l *loader) loadSetupSteps() {
	for filePath := range strings.FieldsSeq(setupStepsPaths) {
		root := l.ReadFile(filePath, base.YAML).GetRoot()
		job := workflow.NewWholeJob(root, "copilot-setup-steps")
		if job == nil {
			continue
		}
		job.Name = path.Base(filePath)
		job.Triggers = nil // they start only test runs, without the agent
		subject := l.NewJobSubject(&adapter, job)
		subject.Access = base.Access{}
		definition := job.Step.Definition.Value
		for _, service := range definition.Get("services").Entries() {
			image := cmp.Or(service.Value.Get("image"), service.Value)
			job.AddOption("services", workflow.Word{Text: image.Text, Span: image.Span}, model.EffectOrdinary)
		}
		for _, step := range job.Step.Definition.Steps {
			if script := step.Value.Get("run"); script != nil {
				subject.Programs = append(subject.Programs, base.NewProgram(model.ProgramHook, "setup", script))
			}
			if uses := step.Value.Get("uses"); uses != nil {
				name := workflow.ParseActionName(uses.Text)
				job.Options = append(job.Options, workflow.Option{
					Name: "uses", Value: name, Span: uses.Span, Effect: model.EffectOrdinary,
					Summary: "runs the action " + display.Quote(name) + " before the cloud agent starts",
				})
			}
		}
		l.Add(subject)
	}
}

func containsName(programs []compare.Program, name string) bool {
	return slices.ContainsFunc(programs, func(each compare.Program) bool { return each.Name == name })
}
