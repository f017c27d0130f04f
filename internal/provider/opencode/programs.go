package opencode

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/source"
)

var (
	getSubstitutionExpression = lazy.Regexp(`\{((?:env|file):[^}]+)\}`)
	getInjectionExpression    = lazy.Regexp("!`([^`]+)`")
	getReferenceExpression    = lazy.Regexp("(?:^|[^\\w`])@([^\\s`,]+)")
	// A path that matches is not ordinary content of the repository.
	getSensitiveExpression = lazy.Regexp(
		`^(env:|(file:)?[~/])|://|\.\./|(^|[/:])\.env($|\.)|\.(pem|key)$|\.git/`,
	)
)

func listSubstitutions(text string, span model.Span) []*source.Value {
	return base.FindSubmatches(getSubstitutionExpression(), text, span)
}

// newIncludeSettings makes a grant of each variable, URL, secret or outside path that OpenCode includes without asking.
func newIncludeSettings(references []*source.Value) base.Settings {
	sensitive := slices.DeleteFunc(references, func(reference *source.Value) bool {
		return !getSensitiveExpression().MatchString(reference.Text)
	})
	return base.NewListSettings("includes", model.EffectOrdinary, sensitive)
}

func listEnabledServers(root *source.Value) []source.Field {
	return slices.DeleteFunc(root.Get("mcp").Entries(), func(entry source.Field) bool {
		return entry.Value.Get("enabled").IsBool(false) || !entry.Value.Is(source.Map)
	})
}

// listPrograms returns the programs that the keys of a configuration start.
func listPrograms(root *source.Value) []compare.Program {
	keyNames := map[string]string{"environment": "env", "type": "", "enabled": "", "timeout": "", "extensions": ""}
	programs := base.ListServers(&source.Value{Kind: source.Map, Fields: listEnabledServers(root)}, keyNames)
	addCommands := func(kind model.ProgramKind, key string) {
		for _, entry := range root.Get(key).Entries() {
			if entry.Value.Get("command") != nil && !entry.Value.Get("disabled").IsBool(true) {
				programs = append(
					programs,
					base.NewProgram(kind, key+"."+entry.Key, base.RenameKeys(entry.Value, keyNames)),
				)
			}
		}
	}
	addCommands(model.ProgramHelper, "formatter")
	addCommands(model.ProgramLanguageServer, "lsp")
	if shell := root.Get("shell"); shell != nil {
		programs = append(programs, base.NewProgram(model.ProgramHelper, "shell", shell))
	}
	for _, entry := range root.Get("provider").Entries() {
		if module := entry.Value.Get("npm"); strings.HasPrefix(module.Str(), "file:") {
			command := base.NewString("bun "+strings.TrimPrefix(module.Text, "file://"), module.Span)
			programs = append(programs, base.NewProgram(model.ProgramHelper, "provider."+entry.Key+".npm", command))
		}
	}
	for _, entry := range root.Get("command").Entries() {
		template := entry.Value.Get("template")
		programs = append(programs, listInjectedCommands(entry.Key, template.Str(), template.GetSpan())...)
	}
	return programs
}

func listInjectedCommands(name, text string, span model.Span) []compare.Program {
	var programs []compare.Program
	if !strings.Contains(text, "!`") {
		return nil
	}
	for _, command := range base.FindSubmatches(getInjectionExpression(), text, span) {
		programs = append(programs, base.NewProgram(model.ProgramInjectedCommand, name, command))
	}
	return programs
}

// addPlugins adds the plugins that a file in directory lists. An entry is a name, or a name and options.
func (r *scopeReader) addPlugins(directory string, root *source.Value) {
	for _, entry := range slices.Concat(root.Get("plugin").Elements(), root.Get("plugins").Elements()) {
		name := entry
		if len(entry.Items) > 0 {
			name = entry.Items[0]
		}
		var file *base.File
		if relativePath := strings.TrimPrefix(name.Str(), "file://"); strings.HasPrefix(relativePath, ".") {
			file = r.loader.ReadFile(path.Join(directory, relativePath), base.Text)
		}
		if file != nil {
			r.addPluginFile(file)
		} else {
			r.addCallHook(entry.Span, true)
		}
		if file == nil || name != entry {
			r.packages = append(r.packages, entry)
		}
	}
}

func (r *scopeReader) addPluginFile(file *base.File) {
	module := r.addModule("plugin", file)
	// A plugin changes permissions through its `config` and `permission.ask` hooks.
	canApprove := false
	for _, each := range module.Code.Files {
		canApprove = canApprove || each.Source == nil || strings.Contains(each.Source.Text, "config") ||
			strings.Contains(each.Source.Text, "permission")
	}
	r.addCallHook(module.Span, canApprove)
}

func (r *scopeReader) addCallHook(span model.Span, canApprove bool) {
	hook := base.CallHook{Tools: []string{"*"}, CanBlock: true, Span: span}
	if canApprove {
		hook.Overrides = []model.Decision{model.DecisionAsk, model.DecisionDeny, model.DecisionAbsent}
	}
	r.callHooks = append(r.callHooks, hook)
}

func (r *scopeReader) addModule(role string, file *base.File) compare.Program {
	module := base.NewModuleProgram(model.ProgramHelper, role+" "+file.FoundAt, file)
	r.loader.FollowCode(&module, r.scope, r.scope)
	r.modules = append(r.modules, module)
	r.firstFile = cmp.Or(r.firstFile, file)
	return module
}

// readDirectories reads the subdirectories that have the singular name and the plural name.
func (r *scopeReader) readDirectories(directory, name, pattern string, format base.Format) []*base.File {
	singular := path.Join(directory, name)
	return slices.Concat(
		r.loader.ReadDirectory(singular, pattern, format),
		r.loader.ReadDirectory(singular+"s", pattern, format),
	)
}

func (r *scopeReader) readModules(directory string) {
	for _, file := range r.readDirectories(directory, "plugin", "*.{js,ts}", base.Text) {
		r.addPluginFile(file)
	}
	for _, file := range r.readDirectories(directory, "tool", "*.{js,ts}", base.Text) {
		r.addModule("tool", file)
		r.customTools = append(r.customTools, strings.TrimSuffix(path.Base(file.FoundAt), path.Ext(file.FoundAt)))
	}
	manifest := r.loader.ReadFile(path.Join(directory, "package.json"), base.JSON).GetRoot()
	for _, entry := range slices.Concat(manifest.Get("dependencies").Entries(), manifest.Get("devDependencies").Entries()) {
		// OpenCode itself writes the version of its own package there.
		isOwn := entry.Key == "@opencode-ai/plugin" && !strings.ContainsAny(entry.Value.Str(), ":/")
		if !isOwn && len(r.modules) > 0 {
			r.packages = append(r.packages, base.NewString(entry.Key+"@"+entry.Value.Str(), entry.Span))
		}
	}
}
