package discovery

import (
	"cmp"
	"path"
	"slices"

	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/source"
	"agentgate/internal/tree"
)

// openAll opens the JSON files that the manifests name under a key, and the default one.
func (p plugin) openAll(key, defaultPath string) []*provider.OpenFile {
	var files []*provider.OpenFile
	for _, entryPath := range slices.DeleteFunc(p.listPaths(key, defaultPath), settings.IsBundle) {
		found := p.FollowAnyCase(&p.scope.UnreadableSources, entryPath)
		if !found.IsFile() || !p.claimPath(p.scope, key, found) {
			continue
		}
		if file := p.Open(&p.scope.UnreadableSources, found); file != nil {
			files = append(files, file)
		}
	}
	return files
}

// readAll returns the roots of those of these files that Claude Code reads.
func (p plugin) readAll(key, defaultPath string) []*source.Value {
	var roots []*source.Value
	for _, file := range p.openAll(key, defaultPath) {
		if root := p.addManifest(p.scope, p.readDocument(file, "component", settings.ReadComponent)); root != nil {
			roots = append(roots, root)
		}
	}
	return roots
}

// listInlineMaps returns the maps that the manifests hold under a key.
func (p plugin) listInlineMaps(key string) []*source.Value {
	return slices.DeleteFunc(p.listValues(key), func(value *source.Value) bool { return !value.Is(source.Map) })
}

func (p plugin) findHooks() {
	files := p.readAll("hooks", "hooks/hooks.json")
	for _, root := range files {
		if problem := settings.FindMisplacedEvent(root); problem != nil {
			p.scope.HookProblems = append(p.scope.HookProblems, problem)
		}
	}
	for _, block := range slices.Concat(p.listInlineMaps("hooks"), files) {
		events := settings.GetPluginEvents(block)
		p.scope.HookBlocks = append(p.scope.HookBlocks, events)
		if events != block {
			p.scope.Components = append(p.scope.Components, block)
		}
		hooks := settings.ReadPluginHooks(block)
		p.scope.Hooks = append(p.scope.Hooks, hooks.List...)
		p.scope.HookProblems = append(p.scope.HookProblems, hooks.Problems...)
	}
}

func (p plugin) findServers() {
	var servers []settings.Server
	for _, value := range p.listValues("mcpServers") {
		if settings.IsBundle(value.Str()) {
			servers = append(servers, settings.NewBundledServer(value))
		}
		servers = append(servers, settings.ReadServers(value)...)
		p.scope.ServerProblems = append(p.scope.ServerProblems, settings.ListServerProblems(value)...)
	}
	for _, file := range p.openAll("mcpServers", mcpFile) {
		parsed := p.readMCP(file, ScopePlugin)
		p.addManifest(p.scope, parsed.Document)
		servers = append(servers, parsed.Servers...)
		if parsed.Root.Get("mcpServers") != nil {
			p.scope.Components = append(p.scope.Components, parsed.Root)
		}
		problems := settings.ListServerProblems(cmp.Or(parsed.Root.Get("mcpServers"), parsed.Root))
		p.scope.ServerProblems = append(p.scope.ServerProblems, problems...)
	}
	for _, server := range servers {
		server.Name = "plugin_" + p.scope.Plugin + "_" + server.Name
		p.scope.Servers = append(p.scope.Servers, server)
	}

	for _, block := range slices.Concat(p.listInlineMaps("lspServers"), p.readAll("lspServers", ".lsp.json")) {
		block = cmp.Or(block.Get("lspServers"), block)
		p.scope.LanguageServers = append(p.scope.LanguageServers, settings.ReadLanguageServers(block)...)
	}
}

func (p plugin) findMonitors() {
	entries := p.listInlineMaps("monitors")
	for _, list := range p.readAll("monitors", "monitors/monitors.json") {
		entries = append(entries, list.Elements()...)
	}
	p.scope.Monitors = settings.ReadMonitors(entries)
}

// findSettings reads the manifest's settings and then settings.json, whose values win.
func (p plugin) findSettings() {
	p.scope.SettingsRoots = slices.Concat(p.listInlineMaps("settings"), p.readAll("settings", "settings.json"))
	for _, root := range p.scope.SettingsRoots {
		if file := settings.ReadPluginSettings(root); file != nil {
			file.At = root.Span.File.Path
			p.scope.Settings = append(p.scope.Settings, file)
		}
	}
}

// findExecutables adds the files of bin that can be run. Their code is followed later.
func (p plugin) findExecutables() {
	bin := p.FollowAnyCase(&p.scope.UnreadableSources, tree.Join(p.scope.Dir, "bin"))
	if !bin.IsDirectory() || !p.claimPath(p.scope, "bin", bin) {
		return
	}
	for _, found := range p.ListChildren(&p.scope.UnreadableSources, bin, nil) {
		if found.IsFile() && (p.IsExecutable(found.Entry) || runsOnWindows(found.FoundAt)) {
			p.scope.Executables = append(
				p.scope.Executables,
				Executable{Name: path.Base(found.FoundAt), Path: found.FoundAt},
			)
		}
	}
}

func runsOnWindows(entryPath string) bool {
	return slices.Contains([]string{".exe", ".cmd", ".bat", ".com", ".ps1"}, tree.FoldCase(path.Ext(entryPath)))
}
