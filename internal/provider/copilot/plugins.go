package copilot

import (
	"cmp"
	"path"
	"strings"

	"agentgate/internal/provider/base"
	"agentgate/internal/source"
)

// addPlugins records the enabled plugins, and adds the programs of those that are in the repository.
func (l *loader) addPlugins(session *base.Subject) {
	marketplaces := l.mergeSetting("extraKnownMarketplaces")
	session.PluginOrigins = map[string]*source.Value{}
	for _, plugin := range l.mergeSetting("enabledPlugins").Entries() {
		if !plugin.Value.IsBool(true) {
			continue
		}
		session.Plugins = append(session.Plugins, plugin)
		name, marketplace, _ := strings.Cut(plugin.Key, "@")
		origin := marketplaces.Get(marketplace).Get("source")
		session.PluginOrigins[marketplace] = origin
		if origin.Get("source").Str() != "directory" {
			continue
		}
		directory := origin.Get("path").Str()
		for _, entry := range l.readManifest(directory, "marketplace.json").Get("plugins").Elements() {
			if location := entry.Get("source").Str(); entry.Get("name").Str() == name && location != "" {
				l.addPlugin(session, path.Join(directory, location))
			}
		}
	}
}

func (l *loader) readManifest(directory, name string) *source.Value {
	var manifest *base.File
	for _, subdirectory := range []string{".plugin", ".", ".github/plugin", ".claude-plugin"} {
		manifest = cmp.Or(manifest, l.ReadFile(path.Join(directory, subdirectory, name), base.JSON))
	}
	return manifest.GetRoot()
}

func (l *loader) addPlugin(session *base.Subject, root string) {
	manifest := l.readManifest(root, "plugin.json")
	// listComponents returns the manifest's inline value for key, and the files that it or defaultNames name.
	listComponents := func(key string, defaultNames ...string) []*source.Value {
		declared := manifest.Get(key)
		var components []*source.Value
		isRead := map[string]bool{root: true}
		for _, name := range append(append(defaultNames, declared.Str()), declared.Strings()...) {
			if filePath := path.Join(root, name); !isRead[filePath] {
				isRead[filePath] = true
				components = append(components, l.ReadFile(filePath, base.JSON).GetRoot())
			}
		}
		components = append(components, declared)
		for i, component := range components {
			components[i] = cmp.Or(component.Get(key), component)
		}
		return components
	}
	for _, hooks := range listComponents("hooks", "hooks.json", "hooks/hooks.json") {
		l.addHooks(session, hooks, root)
	}
	for _, servers := range listComponents("mcpServers", ".mcp.json") {
		l.addServers(session, servers, root)
	}
	for _, servers := range listComponents("lspServers", "lsp.json", ".lsp.json") {
		l.addLanguageServers(session, servers, root)
	}
	l.pluginRoots = append(l.pluginRoots, root)
}
