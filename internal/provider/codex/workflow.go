package codex

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/shell"
	"agentgate/internal/source"
	"agentgate/internal/workflow"
)

var adapter = workflow.Adapter{
	Product:          "Codex",
	Keyword:          "codex",
	IsAction:         func(name string) bool { return path.Base(name) == "codex-action" },
	IsProgram:        isCodexProgram,
	StartsSession:    startsSession,
	HeadlessFlags:    []string{"exec"},
	KeyMarkers:       []string{"openai_api_key", "codex_api_key"},
	EmbeddingMarkers: []string{"@openai/codex-sdk"},
	ConfigPatterns:   []string{".codex", ".codex/*.toml", ".codex/hooks.json", ".codex/rules/**"},
}

func isCodexProgram(word string) bool {
	return strings.TrimSuffix(path.Base(word), ".exe") == "codex" || strings.HasPrefix(word, "@openai/codex@")
}

// startsSession also returns true for a subcommand that adds a plugin or a server, and for an unknown argument.
func startsSession(arguments []workflow.Word) bool {
	if len(arguments) == 0 {
		return false
	}
	first := arguments[0].Text
	if first == "mcp" || first == "plugin" {
		return len(arguments) > 1 && !shell.ContainsWord("get list --help", arguments[1].Text)
	}
	const otherCommands = `--help --version -h -V help login logout completion update doctor features debug sandbox
		execpolicy exec-server apply`
	return !shell.ContainsWord(otherCommands, first)
}

const (
	// inertInputs affect only the model, its prompt and its output.
	inertInputs = `prompt prompt-file output-file output-schema output-schema-file model effort openai-api-key
		working-directory`
	inertFlags = `--json --skip-git-repo-check --ephemeral --model -m --output-last-message -o --output-schema --color
		--image -i --cd -C --base --commit --uncommitted --last --all --title --thread-source --strict-config
		--experimental-json`
	valueFlags = `--model -m --output-last-message -o --output-schema --color --image -i --cd -C --base --commit
		--sandbox -s --config -c --ask-for-approval -a --add-dir --profile -p --enable --disable --local-provider
		--title --thread-source --remote --remote-auth-token-env --cyber-access-program`
)

// invocation is what a step passes to Codex.
type invocation struct {
	// job is a copy, to which options are added.
	job       *workflow.Job
	overrides *source.Value
	// isTrusted is set if the project's configuration applies. `codex exec` otherwise skips it.
	isTrusted bool
	// ignoresRules is set by --ignore-rules.
	ignoresRules bool
	// writableRoots holds the values of --add-dir.
	writableRoots []string
	prompts       []workflow.Word
}

func loadJobs(loader *base.Loader, project layers) {
	for _, step := range loader.ReadJobs(&adapter, func(*workflow.Job) {}) {
		job := *step
		job.Options = slices.Clone(job.Options)
		call := &invocation{job: &job}
		call.readStep()
		loader.Add(call.newSubject(loader, project))
	}
}

func (c *invocation) newSubject(loader *base.Loader, project layers) *base.Subject {
	subject := loader.NewJobSubject(&adapter, c.job)
	if !c.isTrusted {
		project = layers{}
		if c.overrides.Get("sandbox_mode") == nil && c.overrides.Get("default_permissions") == nil {
			c.setValue("sandbox_mode", workflow.Word{Text: readOnly, Span: c.job.Span})
		}
	}
	if c.ignoresRules {
		project.rules = nil
	}
	if c.overrides.Get("sandbox_mode") != nil {
		project.config = base.RenameKeys(project.config, map[string]string{"default_permissions": ""})
	}
	project.config = source.Merge(project.config, c.overrides)
	subject.Access = project.newAccess()
	if decider := getEvaluator(subject.Access); decider.Sandbox == workspaceWrite {
		decider.WritableRoots = append(decider.WritableRoots, c.writableRoots...)
	}
	subject.Model = project.config.Get("model")
	subject.Prompts = c.prompts
	subject.Programs = listServers(c.overrides.Get("mcp_servers"))
	addHooks(subject, listHooks(c.overrides.Get("hooks")))
	// A flag can set the keys that a project cannot.
	table := append(compare.Table{compare.NewRow(compare.Grants, userOnlyKeys)}, newConfigTable()...)
	subject.Settings = []base.Settings{{Table: table, Root: c.overrides}}
	return subject
}

func (c *invocation) readStep() {
	if home := c.job.Env["CODEX_HOME"]; home.Text != "" {
		c.setHome("env CODEX_HOME", home)
	}
	if c.job.Action != "" {
		c.job.ChecksActor = true
		c.setValue("sandbox_mode", workflow.Word{Text: workspaceWrite, Span: c.job.Span})
		for _, input := range c.job.Inputs {
			if input.Value.Text != "" {
				c.readInput(strings.ReplaceAll(input.Name, "_", "-"), input.Value)
			}
		}
	}
	c.readFlags(c.job.Arguments)
}

func (c *invocation) readInput(name string, value workflow.Word) {
	switch name {
	case "prompt", "prompt-file":
		c.prompts = append(c.prompts, value)
	case "model":
		c.setValue("model", value)
	case "sandbox":
		c.setSandbox(value)
	case "permission-profile":
		c.setValue("default_permissions", value)
	case "codex-home":
		c.setHome(name, value)
	case "codex-args":
		c.readArguments(value)
	case "allow-users":
		c.job.AllowedUsers = value.Split(",")
	case "allow-bot-users":
		c.job.AllowedBots = append(c.job.AllowedBots, value.Split(",")...)
	case "allow-bots":
		if value.Text != "false" {
			c.job.AllowedBots = append(c.job.AllowedBots, workflow.Word{Text: "github-actions[bot]", Span: value.Span})
		}
	case "require-repo-write": // only in early releases
		c.job.ChecksActor = value.Text == "true"
	case "responses-api-endpoint":
		c.job.AddOption(name, value, model.EffectRedirectsAPI)
	case "codex-version":
		base.AddVersionOption(c.job, name, value)
	case "safety-strategy":
		c.setSafetyStrategy(value)
	default:
		if !shell.ContainsWord(inertInputs, name) {
			c.job.AddOption(name, value, model.EffectOrdinary)
		}
	}
}

func (c *invocation) setSafetyStrategy(value workflow.Word) {
	value.Text = strings.ReplaceAll(value.Text, "_", "-") // as in early releases
	switch value.Text {
	case "drop-sudo", "unprivileged-user":
	case readOnly:
		c.setSandbox(value)
		// Codex keeps sudo, with which it can read the key.
		c.job.AddOption("safety-strategy", value, model.EffectOrdinary)
	default:
		c.job.AddOption("safety-strategy", value, model.EffectLosesGuard)
	}
}

// setHome handles a home directory. In the checkout, it makes the repository's files the user's configuration.
func (c *invocation) setHome(name string, value workflow.Word) {
	c.isTrusted = c.isTrusted || path.Base(value.Text) == configDirectory && !strings.ContainsAny(value.Text[:1], "~/")
	c.job.AddOption(name, value, model.EffectOrdinary)
}

// readArguments reads a JSON array or a command line.
func (c *invocation) readArguments(value workflow.Word) {
	words, err := value.SplitArguments()
	if strings.HasPrefix(strings.TrimSpace(value.Text), "[") {
		var list *source.Value
		list, err = source.ParseJSON(&model.File{Text: value.Text})
		words = nil
		for _, text := range list.Strings() {
			words = append(words, value.Slice(text))
		}
	}
	if err != nil {
		c.job.AddOption("codex-args", value, model.EffectUnreadable)
	}
	for _, word := range words {
		if word.MaySplit || strings.HasPrefix(word.Text, "${{") {
			c.job.AddOption("codex-args", word, model.EffectUnreadable)
		}
	}
	c.job.Arguments = slices.Concat(c.job.Arguments, words)
}

func (c *invocation) readFlags(arguments []workflow.Word) {
	for i := 0; i < len(arguments); i++ {
		word := arguments[i]
		if !shell.IsOption(word.Text) {
			if word.MaySplit && c.job.Action == "" {
				c.job.AddOption("arguments", word, model.EffectUnreadable)
			}
			continue
		}
		flag, text, hasValue := strings.Cut(word.Text, "=")
		if !strings.HasPrefix(flag, "--") && len(word.Text) > 2 {
			flag, text, hasValue = word.Text[:2], strings.TrimPrefix(word.Text[2:], "="), true
		}
		value := workflow.Word{Text: text, Span: word.Span}
		if !hasValue && shell.ContainsWord(valueFlags, flag) && i+1 < len(arguments) {
			i++
			value = arguments[i]
		}
		c.readFlag(flag, value)
	}
}

func (c *invocation) readFlag(flag string, value workflow.Word) {
	switch flag {
	case "--sandbox", "-s":
		c.setSandbox(value)
	case "--full-auto":
		c.setSandbox(workflow.Word{Text: workspaceWrite, Span: value.Span})
	case "--yolo", "--dangerously-bypass-approvals-and-sandbox":
		c.setSandbox(workflow.Word{Text: fullAccess, Span: value.Span})
		c.setValue("approval_policy", workflow.Word{Text: "never", Span: value.Span})
	case "--ask-for-approval", "-a":
		c.setValue("approval_policy", value)
	case "--model", "-m":
		c.setValue("model", value)
	case "--search":
		c.setValue("web_search", workflow.Word{Text: "live", Span: value.Span})
	case "--config", "-c":
		c.readOverride(value)
	case "--trust", "--dangerously-bypass-hook-trust":
		c.isTrusted = c.isTrusted || flag == "--trust"
		c.job.AddOption(flag, value, model.EffectRunsAutomatically)
	case "--ignore-rules":
		c.ignoresRules = true
		c.job.AddOption(flag, value, model.EffectLosesGuard)
	case "--enable", "--disable":
		c.readOverride(value.Slice("features." + value.Text + "=" + strconv.FormatBool(flag == "--enable")))
	case "--add-dir":
		if base.IsOutside(value.Text) || workflow.HasUnknownPart(value.Text) {
			c.writableRoots = append(c.writableRoots, value.Text)
			c.job.AddOption(flag, value, model.EffectLeavesProject)
		}
	case "--remote":
		c.job.AddOption(flag, value, model.EffectRedirectsAPI)
	case "--approve-for-me", "--not-so-yolo":
		c.setValue("approvals_reviewer", workflow.Word{Text: "auto_review", Span: value.Span})
	default:
		if !shell.ContainsWord(inertFlags, flag) {
			c.job.AddOption(flag, value, model.EffectOrdinary)
		}
	}
}

// setSandbox takes a value that is computed at run time for the most permissive mode.
func (c *invocation) setSandbox(value workflow.Word) {
	if !slices.Contains(sandboxModes, value.Text) {
		c.job.AddOption("sandbox", value, model.EffectUnreadable)
		value.Text = fullAccess
	}
	c.setValue("sandbox_mode", value)
}

func (c *invocation) setValue(key string, word workflow.Word) {
	value := &source.Value{Kind: source.String, Text: word.Text, Span: word.Span}
	layer := &source.Value{Kind: source.Map, Fields: []source.Field{{Key: key, Span: word.Span, Value: value}}}
	c.overrides = source.Merge(c.overrides, layer)
}

// readOverride reads KEY=VALUE, in which VALUE is TOML or else a string.
func (c *invocation) readOverride(word workflow.Word) {
	key, text, _ := strings.Cut(word.Text, "=")
	layer, err := source.ParseTOML(&model.File{Text: word.Text})
	if err != nil {
		layer, err = source.ParseTOML(&model.File{Text: key + "=" + strconv.Quote(text)})
	}
	if err != nil || workflow.HasUnknownPart(word.Text) && !shell.ContainsWord(inertKeys, key) {
		c.job.AddOption("--config", word, model.EffectUnreadable)
		return
	}
	base.SetSpans(layer, word.Span)
	c.overrides = source.Merge(c.overrides, layer)
}
