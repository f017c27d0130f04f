package discovery

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/source"
	"agentgate/internal/tree"
	"agentgate/internal/xslices"
)

// maxPluginsPerDirectory is how many plugins load one shared directory or file. A marketplace can list one directory
// under any number of names, and more names for the same files grant nothing more.
const maxPluginsPerDirectory = 5

// A claim is the use of a directory or file, as one kind of component, by the plugins of one directory.
type claim struct {
	pluginDir string
	component string
	path      string
}

// claimPath reports whether the scope should load a directory or file as that component.
func (d *discovery) claimPath(scope *Scope, component string, found tree.Target) bool {
	if d.OmitsDefinitions && slices.Contains([]string{agentsDir, "skills", "commands"}, component) {
		return false
	}
	key := claim{pluginDir: scope.Dir, component: component, path: found.Path}
	d.claims[key]++
	d.claimedPaths[found.Path] = true
	return scope.Kind != ScopePlugin || d.claims[key] <= maxPluginsPerDirectory
}

// findPlugin adds the plugins of one directory: its manifest's, or else one for each listing.
func (d *discovery) findPlugin(dir string, listings []*Listing) {
	scope := &Scope{Dir: dir, Kind: ScopePlugin}
	var found tree.Target
	if home := d.FollowAnyCase(&scope.UnreadableSources, tree.Join(dir, pluginDir)); home.IsDirectory() {
		found = d.FollowAnyCase(&scope.UnreadableSources, home.FoundAt+"/plugin.json")
	}
	if !found.IsFile() && len(listings) > 0 {
		for _, listing := range listings {
			d.populatePlugin(scope, nil, []*Listing{listing})
			scope = &Scope{Dir: dir, Kind: ScopePlugin}
		}
		return
	}
	if manifest := d.readManifest(scope, found); manifest != nil {
		d.populatePlugin(scope, manifest, listings)
	} else if scope.UnreadableSources != nil {
		d.addScope(scope)
	}
}

// readManifest returns nil if there is no manifest that Claude Code accepts. One that has yet to be fetched
// counts as empty, so that the files in the default locations are fetched along with it.
func (d *discovery) readManifest(scope *Scope, found tree.Target) *source.Value {
	if found.IsFile() && !d.Read(found.Entry).IsReady {
		return &source.Value{}
	}
	file := d.Open(&scope.UnreadableSources, found)
	if file == nil {
		return nil
	}
	return d.addManifest(scope, d.readDocument(file, "manifest", func(file2 *model.File) settings.Document {
		return settings.ReadManifest(file2, d.Release)
	}))
}

// addManifest records one of a plugin's JSON files, and returns its root if Claude Code reads it.
func (d *discovery) addManifest(scope *Scope, document settings.Document) *source.Value {
	d.Manifests = append(d.Manifests, document)
	scope.PluginDefinitions = append(scope.PluginDefinitions, document.Source.Span(0, len(document.Source.Text)))
	if document.Unreadable {
		d.ReportUnreadable(&scope.UnreadableSources, tree.Unreadable{
			Path:     document.Source.Path,
			Cause:    document.Problem.Cause,
			Identity: tree.ComputeBlobID(document.Source.Text),
		})
	}
	return document.Root
}

// A plugin is a scope with the manifests that describe it: plugin.json, if any, and its marketplace entries.
// Its components follow https://code.claude.com/docs/en/plugins/manifest-reference.
type plugin struct {
	*discovery
	scope     *Scope
	manifests []*source.Value
}

// populatePlugin takes nil for a plugin that has no manifest of its own.
func (d *discovery) populatePlugin(scope *Scope, manifest *source.Value, listings []*Listing) {
	p := plugin{discovery: d, scope: d.addScope(scope)}
	if manifest != nil {
		p.manifests = append(p.manifests, manifest)
	}
	for _, listing := range listings {
		listing.Scope = scope
		scope.PluginDefinitions = append(scope.PluginDefinitions, listing.Entry.Span)
		p.manifests = append(p.manifests, listing.Entry)
	}
	scope.Plugin = p.manifests[0].Get("name").Str()
	if file := p.manifests[0].Span.File; file != nil {
		scope.Manifest = file.Path
	}
	scope.Dependencies = slices.Concat(p.listValues("dependencies"), p.listValues("optionalDependencies"))
	scope.ManifestRoot = manifest

	p.reportGenerated()
	p.findAgents()
	isMarketplaceRoot := len(listings) > 0 && listings[0].Dir == "."
	p.findSkills(manifest == nil && isMarketplaceRoot)
	p.findCommands()
	p.findHooks()
	p.findServers()
	p.findMonitors()
	p.findSettings()
	p.findExecutables()
	for _, entryPath := range p.listPathsOrDefault("workflows", "workflows") {
		d.findWorkflowScripts(entryPath)
	}
}

// listValues returns what the manifests hold under a key, with lists flattened.
func (p plugin) listValues(key string) []*source.Value {
	var values []*source.Value
	for _, manifest := range p.manifests {
		value := cmp.Or(manifest.Get("experimental").Get(key), manifest.Get(key))
		if value.Is(source.List) {
			values = append(values, value.Items...)
		} else if value != nil {
			values = append(values, value)
		}
	}
	return values
}

// listPaths returns the sorted paths under a key, from the tree's root, and any default paths.
func (p plugin) listPaths(key string, defaults ...string) []string {
	var paths []string
	for _, value := range p.listValues(key) {
		if value.Is(source.String) {
			paths = append(paths, path.Join(p.scope.Dir, value.Text))
		}
	}
	for _, entryPath := range defaults {
		paths = append(paths, tree.Join(p.scope.Dir, entryPath))
	}
	return xslices.SortUnique(paths)
}

// listPathsOrDefault is listPaths for a key that replaces the default location.
func (p plugin) listPathsOrDefault(key, defaultPath string) []string {
	if p.manifests[0].Get(key) != nil {
		return p.listPaths(key)
	}
	home := tree.Join(p.scope.Dir, defaultPath)
	return slices.DeleteFunc(p.listPaths(key, defaultPath), func(entryPath string) bool {
		return strings.HasPrefix(entryPath, home+"/")
	})
}

// reportGenerated reports the paths that the manifests name and that only an install or a build creates.
func (p plugin) reportGenerated() {
	paths := []string{p.scope.Dir}
	for _, key := range []string{"agents", "skills", "commands", "hooks", "mcpServers", "lspServers", "monitors"} {
		paths = append(paths, p.listPaths(key)...)
	}
	for _, entryPath := range paths {
		found := p.Resolve(entryPath)
		if !found.Exists && found.Unreadable == nil && p.IsGenerated(entryPath) {
			const cause = "a plugin loads it, and only an install or a build creates it"
			p.ReportUnreadable(
				&p.scope.UnreadableSources,
				tree.Unreadable{Path: entryPath, Cause: cause, Identity: entryPath},
			)
		}
	}
}

func (p plugin) findAgents() {
	for _, entryPath := range p.listPathsOrDefault("agents", agentsDir) {
		if entryPath != tree.Join(p.scope.Dir, agentsDir) && p.SkipIgnored(entryPath) {
			continue
		}
		if found := p.FollowAnyCase(&p.scope.UnreadableSources, entryPath); found.IsFile() {
			p.addAgent(p.scope, found, "")
		} else {
			p.discovery.findAgents(p.scope, entryPath)
		}
	}
}

// findSkills adds the listed skills to the default directory's, unless listedOnly is set and there are some.
func (p plugin) findSkills(listedOnly bool) {
	paths := p.listPaths("skills")
	if len(paths) == 0 && !p.FollowAnyCase(&p.scope.UnreadableSources, tree.Join(p.scope.Dir, "skills")).Exists {
		if root := p.Resolve(p.scope.Dir); root.IsDirectory() {
			p.findSkillIn(p.scope, root, 1)
		}
		return
	}
	if len(paths) == 0 || !listedOnly {
		paths = p.listPaths("skills", "skills")
	}
	for _, entryPath := range paths {
		// A path to the SKILL.md itself is a common mistake. It is reviewed as if it loaded.
		p.discovery.findSkills(p.scope, strings.TrimSuffix(entryPath, "/"+skillFileName))
	}
}

func (p plugin) findCommands() {
	for _, entryPath := range p.listPathsOrDefault("commands", "commands") {
		found := p.FollowAnyCase(&p.scope.UnreadableSources, entryPath)
		if !found.IsFile() {
			p.discovery.findCommands(p.scope, entryPath)
		} else if !p.SkipIgnored(entryPath) {
			p.addCommand(p.scope, found, strings.TrimSuffix(path.Base(entryPath), ".md"), "")
		}
	}
	for _, value := range p.listValues("commands") {
		for _, entry := range value.Entries() {
			p.addDeclaredCommand(entry)
		}
	}
}

// addDeclaredCommand adds a command that a manifest defines by name, with a file or with its text.
func (p plugin) addDeclaredCommand(entry source.Field) {
	var added *skillFile
	if entryPath := entry.Value.Get("source").Str(); entryPath != "" {
		if found := p.FollowAnyCase(&p.scope.UnreadableSources, path.Join(p.scope.Dir, entryPath)); found.IsFile() {
			added = p.addCommand(p.scope, found, entry.Key, "")
		}
	} else if text := entry.Value.Get("content").Str(); text != "" {
		manifest := entry.Span.File.Path
		added = &skillFile{
			OpenFile: &provider.OpenFile{
				Content: &tree.Content{Blob: tree.Blob{Text: text}, IsReady: true},
				Path:    manifest,
			},
			skill: &Skill{Name: p.scope.qualifyName(entry.Key), FoundAt: manifest, IsCommand: true, Home: p.scope},
		}
		p.skillFiles = append(p.skillFiles, added)
	}
	if added != nil {
		added.declared = true
		added.allowedTools = entry.Value.Field("allowedTools")
	}
}
