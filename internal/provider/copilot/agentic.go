package copilot

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/shell"
	"agentgate/internal/source"
	"agentgate/internal/workflow"
)

// maxImports limits the files that one agentic workflow imports.
const maxImports = 100

// newAgenticTable classifies the frontmatter of an agentic workflow and of the files that it imports.
func newAgenticTable() compare.Table {
	return compare.Table{
		compare.NewRow(compare.Grants, "tools.github.read-only=false"),
		compare.NewRow(compare.Inert, `name description source tracker-id labels metadata run-name timeout-minutes
			timeout_minutes concurrency cache inputs strict=true engine.id engine.version engine.model engine.max-turns
			engine.concurrency engine.user-agent engine.error_patterns engine=copilot engine=claude engine=codex
			on.reaction on.stop-after on.skip-if-match on.skip-if-no-match tools.timeout tools.startup-timeout tools.grep
			tools.*=false tools.github.mode tools.github.version tools.github.read-only=true network=defaults
			safe-outputs.messages safe-outputs.footer safe-outputs.noop safe-outputs.missing-tool safe-outputs.missing-data
			safe-outputs.max-patch-size safe-outputs.staged=false safe-outputs.*.title-prefix safe-outputs.*.labels
			safe-outputs.*.expires safe-outputs.*.category safe-outputs.*.close-older-* safe-outputs.*.hide-older-comments
			safe-outputs.*.group safe-outputs.*.footer safe-outputs.*.draft safe-outputs.*.reviewers safe-outputs.*.max
			safe-outputs.*.if-no-changes safe-outputs.*.fallback-* safe-outputs.*.description sandbox.agent=awf
			tools.*-memory.* runtimes.*.version safe-outputs.*.protected-files=blocked
			safe-outputs.*.protected-files=fallback-to-issue safe-outputs.*.create-issue=false`),
		compare.NewRow(compare.Restricts, `if on.manual-approval rate-limit tools.github.lockdown=true network.blocked
			safe-outputs.staged secret-masking safe-outputs.*.required-*`),
		{Class: compare.Grants, Effect: model.EffectOpenToOutsiders, Patterns: []string{"roles=all", "on.roles=all"}},
		{Class: compare.Grants, Effect: model.EffectLosesGuard, Patterns: strings.Fields(`strict sandbox=false
			sandbox.agent=false network.firewall=false safe-outputs.threat-detection=false`)},
		{Class: compare.Grants, Effect: model.EffectRunsAutomatically, Patterns: strings.Fields(`mcp-servers.*
			safe-inputs.* plugins engine.command engine.steps jobs.* safe-outputs.jobs.*`)},
		compare.NewRow(compare.Allowlist, `tools.github.allowed tools.github.allowed-repos safe-outputs.*.allowed`),
		compare.NewRow(compare.Grants, `on.roles on.bots on.*.forks on.slash_command.events on.command.events roles bots
			tools.*.* tools.bash safe-outputs.*.* safe-outputs.allowed-* safe-outputs.github-token safe-outputs.runs-on
			steps pre-steps post-steps network.* env.* secrets.* engine.* features.*
			runtimes.* services.* container environment runs-on github-token sandbox.*`),
		compare.NewRow(compare.Delegated, "on.* permissions imports tools.* safe-outputs.*"),
	}
}

// loadAgenticWorkflows adds one subject for each pair of NAME.md and NAME.lock.yml. Either can be missing. The lock
// file is what runs, and the source is what the next compilation makes it run, so the subject has the grants of both.
func (l *loader) loadAgenticWorkflows() {
	if l.Directory != "" && l.Directory != workflow.Directory {
		return
	}
	sources, locks := map[string]*base.File{}, map[string]*source.Value{}
	isDefined := map[string]bool{}
	for _, file := range l.ReadDirectory(workflow.Directory, "*.md", base.Markdown) {
		if name := strings.TrimSuffix(path.Base(file.FoundAt), ".md"); file.Root.Get("on") != nil {
			sources[name], isDefined[name] = file, true
		}
	}
	for _, file := range l.ReadDirectory(workflow.Directory, "*"+workflow.AgenticLockSuffix, base.Text) {
		root, err := l.ParseYAML(file.File)
		if err != nil {
			l.AddUnreadable(file.File, "it is not valid YAML")
		}
		if name := strings.TrimSuffix(
			path.Base(file.FoundAt),
			workflow.AgenticLockSuffix,
		); workflow.IsAgenticLock(
			root,
		) {
			locks[name], isDefined[name] = root, true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(isDefined)) {
		l.addAgenticWorkflow(name, sources[name], locks[name])
	}
}

func (l *loader) addAgenticWorkflow(name string, file *base.File, lock *source.Value) {
	job := cmp.Or(workflow.NewWholeJob(lock, workflow.AgenticJobID), &workflow.Job{ChecksActor: true})
	job.Name = name + ".md"
	subject := l.NewJobSubject(&adapter, job)
	hasFirewall, bypassSpan := readLock(job, lock)
	table := newAgenticTable()
	switch {
	case !bypassSpan.IsZero():
		// Claude Code or Codex runs every call, as Copilot does in its most permissive mode.
		engine := adapter
		engine.Product = "the workflow's engine"
		subject.Adapter, subject.Access = &engine, newDefaultAccess()
		setMode(&subject.Access, modeAll, bypassSpan)
	case job.Arguments == nil:
		subject.Access = base.Access{} // it is not compiled, or its engine's provider reviews the lock file
	default:
		table = slices.Insert(table, 0, compare.NewRow(compare.Delegated, "tools.bash tools.edit"))
	}
	flags := parseFlags(job)
	base.AddFlagOptions(job, flags, newFlagTable())
	if file != nil {
		subject.File, subject.Body = file, file.Frontmatter.Body.Text()
		job.Span = file.LineAt(0)
		job.AddDeclarations(base.RenameKeys(file.Root.Get("on"), map[string]string{
			"reaction": "", "stop-after": "", "skip-if-match": "", "skip-if-no-match": "", "manual-approval": "",
			"roles": "", "bots": "",
		}), file.Root.Get("permissions"))
		for _, document := range l.listImports(job, file) {
			root, scripts := extractScripts(document.Root)
			subject.Programs = append(subject.Programs, scripts...)
			subject.Settings = append(subject.Settings, base.Settings{
				Name: strings.TrimPrefix(document.FoundAt, file.FoundAt), Table: table, Root: root,
			})
			addEnabledFeatures(job, table, document.Root)
			if job.Arguments != nil {
				flags = append(convertToolsToFlags(document.Root.Get("tools")), flags...)
			}
		}
	}
	if subject.Evaluator != nil {
		// The compiler always starts these servers, and names them only if it does not allow all tools.
		if index := slices.IndexFunc(
			flags,
			func(flag base.Flag) bool { return flag.Name == "--allow-all-tools" },
		); index >= 0 {
			servers := workflow.Word{Text: "github,safeoutputs", Span: flags[index].Value.Span}
			flags = append(flags, base.Flag{Name: "--allow-tool", Value: servers})
		}
		l.applyFlags(subject, slices.DeleteFunc(flags, func(flag base.Flag) bool {
			return flag.Name == "--add-dir" && strings.HasPrefix(flag.Value.Text, "/tmp/")
		}))
		decider := modifyEvaluator(&subject.Access)
		decider.HasFirewall, decider.HasOwnRelease = hasFirewall, true
		subject.SkipsExposure = hasFirewall
	}
	l.Add(subject)
}

// extractScripts returns the scripts of the custom steps in root, and root without them. As in any workflow, the
// names of steps and the versions of their actions do not count.
func extractScripts(root *source.Value) (remainder *source.Value, scripts []compare.Program) {
	remainder = base.RenameKeys(root, nil)
	for i, field := range remainder.Entries() {
		if !shell.ContainsWord("steps pre-steps post-steps", field.Key) || !field.Value.Is(source.List) {
			continue
		}
		steps := &source.Value{Kind: source.List, Span: field.Value.Span}
		for _, step := range field.Value.Items {
			if script := step.Get("run"); script != nil {
				scripts = append(scripts, base.NewProgram(model.ProgramHook, field.Key, script))
			}
			step = base.RenameKeys(step, map[string]string{"name": "", "id": "", "run": ""})
			for j, entry := range step.Entries() {
				if entry.Key == "uses" {
					name := workflow.ParseActionName(entry.Value.Text)
					step.Fields[j].Value = &source.Value{Kind: source.String, Text: name, Span: entry.Value.Span}
				}
			}
			if !step.Is(source.Map) || len(step.Fields) > 0 {
				steps.Items = append(steps.Items, step)
			}
		}
		remainder.Fields[i].Value = steps
	}
	return remainder, scripts
}

// listImports returns file and the local files that it imports, directly or not. Any other import becomes an option.
func (l *loader) listImports(job *workflow.Job, file *base.File) []*base.File {
	files := []*base.File{file}
	for i := 0; i < len(files); i++ {
		for _, item := range files[i].Root.Get("imports").Elements() {
			reference := cmp.Or(item.Get("path"), item).Str()
			name, _, _ := strings.Cut(reference, "#")
			imported := cmp.Or(
				l.ReadFile(path.Join(path.Dir(files[i].FoundAt), name), base.Markdown),
				l.ReadFile(path.Join(workflow.Directory, name), base.Markdown),
				l.ReadFile(name, base.Markdown),
			)
			switch {
			case imported == nil && !strings.Contains(name, "@"), slices.Contains(files, imported):
			case imported == nil || len(files) > maxImports:
				job.AddOption("imports", workflow.Word{Text: reference, Span: item.Span}, model.EffectUnreadable)
			case !strings.Contains(imported.FoundAt, ".github/agents/"): // an agent supplies only its prompt
				files = append(files, imported)
			}
		}
	}
	return files
}

// addEnabledFeatures adds an option for each tool and safe output, which its key enables whatever its value is.
func addEnabledFeatures(job *workflow.Job, table compare.Table, root *source.Value) {
	for _, section := range []string{"tools", "safe-outputs"} {
		for _, entry := range root.Get(section).Entries() {
			isDelegated := table.FindRow([]string{section, entry.Key}, entry.Value).Class == compare.Delegated
			isFlag := job.Arguments != nil && (entry.Key == "bash" || entry.Key == "edit")
			isDefault := entry.Key == "github" || entry.Key == "threat-detection"
			if isDelegated && !isFlag && !isDefault && !entry.Value.IsBool(false) {
				job.AddOption(section, workflow.Word{Text: entry.Key, Span: entry.Span}, model.EffectOrdinary)
			}
		}
	}
}

// convertToolsToFlags returns the flags to which `tools.bash` and `tools.edit` compile.
func convertToolsToFlags(tools *source.Value) []base.Flag {
	var flags []base.Flag
	add := func(name, text string, span model.Span) {
		flags = append(flags, base.Flag{Name: name, Value: workflow.Word{Text: text, Span: span}})
	}
	if edit := tools.Field("edit"); edit.Value != nil && !edit.Value.IsBool(false) {
		add("--allow-tool", "write", edit.Span)
	}
	if bash := tools.Get("bash"); bash.IsBool(true) {
		add("--allow-all-tools", "", bash.Span)
	}
	for _, command := range tools.Get("bash").Elements() {
		if command.Text == "*" || command.Text == ":*" {
			add("--allow-all-tools", "", command.Span)
		} else {
			add("--allow-tool", "shell("+command.Text+")", command.Span)
		}
	}
	return flags
}

// readLock completes job from the lock file, which may be nil, and reports whether the agent is behind a firewall.
// bypassSpan is the argument that turns off the approvals of an engine other than Copilot, or zero.
func readLock(job *workflow.Job, lock *source.Value) (hasFirewall bool, bypassSpan model.Span) {
	if job.Step == nil {
		return false, model.Span{}
	}
	for _, entry := range lock.Get("jobs").Entries() {
		for _, step := range entry.Value.Get("steps").Elements() {
			job.ChecksActor = job.ChecksActor || step.Get("id").Str() == "check_membership"
		}
	}
	// The compiler omits that step if all triggers need write access.
	job.ChecksActor = job.ChecksActor || !slices.ContainsFunc(job.Triggers, workflow.Trigger.IsPublic)
	addOtherSessions(job, lock)
	for _, step := range job.Step.Definition.Steps {
		script := step.Interpolate(step.Value.Get("run"))
		arguments, firewall := parseLaunch(script)
		if firewall != nil {
			hasFirewall = true
			job.AddRestriction("firewall", workflow.Word{Span: script.Span})
			addDomains(job, script.Slice(shell.FindOptionValue(firewall, "--allow-domains")))
			if match := configuredDomains().FindStringSubmatch(script.Text); match != nil {
				addDomains(job, script.Slice(match[1]))
			}
		}
		if arguments != nil {
			job.Step, job.Env = step, step.GetEnv()
			job.Arguments = append(job.Arguments, arguments...)
		}
		if argument := workflow.FindEngineBypass(script.Text); argument != "" {
			job.Step, job.Env, bypassSpan = step, step.GetEnv(), script.Slice(argument).Span
		}
	}
	return hasFirewall, bypassSpan
}

var expression = lazy.Regexp(`\$\{\{.*?\}\}`)

// parseLaunch returns the arguments that a script passes to Copilot and to the firewall, awf.
func parseLaunch(script workflow.Word) (arguments []workflow.Word, firewall []string) {
	if !strings.Contains(script.Text, "awf") && !strings.Contains(script.Text, "copilot") {
		return nil, nil
	}
	// An expression is not valid shell syntax.
	text := expression().ReplaceAllStringFunc(script.Text, func(text string) string {
		return "${EXPRESSION_" + model.Digest(text)[:8] + "}"
	})
	for _, words := range shell.ListCommands(text) {
		commands := [][]string{words}
		words = words[max(slices.Index(words, "awf"), 0):] // a wrapper may have a separator of its own
		if separator := slices.Index(words, "--"); separator > 0 && words[0] == "awf" {
			firewall = words[:separator]
			commands = shell.ListNestedCommands(words[separator+1:])
			if len(words) == separator+2 {
				commands = shell.ListCommands(words[separator+1])
			}
		}
		for _, command := range commands {
			index := slices.IndexFunc(command, isProgram)
			if index >= 0 && slices.ContainsFunc(command[index+1:], func(word string) bool {
				return word == "-p" || strings.HasPrefix(word, "--prompt") || strings.HasPrefix(word, "--allow-")
			}) {
				for _, argument := range command[index+1:] {
					arguments = append(arguments, script.Slice(argument))
				}
			}
		}
	}
	return arguments, firewall
}

// addOtherSessions adds an option for each approval that another job passes to Copilot. The compiler's threat
// detection only reads.
func addOtherSessions(job *workflow.Job, lock *source.Value) {
	const readingRules = "shell(cat) shell(grep) shell(head) shell(jq) shell(ls) shell(tail) shell(wc)"
	for _, entry := range lock.Get("jobs").Entries() {
		if entry.Key == workflow.AgenticJobID {
			continue
		}
		for _, step := range entry.Value.Get("steps").Elements() {
			arguments, _ := parseLaunch(workflow.Word{Text: step.Get("run").Str(), Span: step.Get("run").GetSpan()})
			for _, flag := range base.ParseFlags(arguments, valueFlags, listFlags) {
				isApproval := strings.HasPrefix(flag.Name, "--allow-") || flag.Name == "--yolo"
				if isApproval && !slices.Contains(strings.Fields(readingRules), flag.Value.Text) {
					job.AddOption("jobs."+entry.Key+" "+flag.Name, flag.Value, model.EffectBypassesPrompts)
				}
			}
		}
	}
}

// configuredDomains matches the list of hosts in the JSON that a newer compiler's script writes for the firewall.
var configuredDomains = lazy.Regexp(`"allowDomains\\?":\s*\[([^\]]*)\]`)

// addDomains adds the hosts that the firewall allows.
func addDomains(job *workflow.Job, domains workflow.Word) {
	for _, domain := range domains.Split(",") {
		domain = domain.Slice(strings.Trim(domain.Text, `\" `))
		job.Options = append(job.Options, workflow.Option{
			Name: "firewall", Value: domain.Text, Span: domain.Span, Effect: model.EffectOrdinary,
			Summary: "may reach " + display.Quote(domain.Text) + " through its firewall",
		})
	}
}
