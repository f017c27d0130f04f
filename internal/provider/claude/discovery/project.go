package discovery

import (
	"path"

	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/tree"
)

func (d *discovery) getOrAddProject(dir string) *Scope {
	return getOrAdd(d.projects, dir, func() *Scope { return d.addScope(&Scope{Dir: dir, Kind: ScopeProject}) })
}

// findProject reads the .claude directory in dir.
func (d *discovery) findProject(dir string) {
	scope := d.getOrAddProject(dir)
	home := d.FollowAnyCase(&scope.UnreadableSources, tree.Join(dir, claudeDir))
	if !home.IsDirectory() {
		return
	}
	d.AddFact(home.FoundAt+"/", "")
	d.findAgents(scope, home.FoundAt+"/"+agentsDir)
	d.findSkills(scope, home.FoundAt+"/skills")
	d.findCommands(scope, home.FoundAt+"/commands")
	d.findSettings(scope, "settings.json")
	d.findSettings(scope, "settings.local.json")
	d.findWorkflowScripts(home.FoundAt + "/workflows")
	if stray := d.Open(new(provider.UnreadableSources), d.Resolve(home.FoundAt+"/hooks.json")); stray != nil {
		scope.StrayHooks = stray.Source()
	}
	if len(scope.Agents) > 0 {
		d.findClaudeMD(scope)
	}
}

func (d *discovery) findSettings(scope *Scope, name string) {
	entryPath := path.Join(scope.Dir, claudeDir, name)
	file := d.Open(&scope.UnreadableSources, d.FollowExactCase(&scope.UnreadableSources, entryPath))
	if file == nil {
		return
	}
	parsed := d.parse(file, entryPath, func() *settings.File {
		read := settings.Read(file.Source(), d.Release)
		read.At = entryPath
		return read
	})
	scope.Settings = append(scope.Settings, parsed)
}

func (d *discovery) findClaudeMD(scope *Scope) {
	for _, name := range []string{"CLAUDE.md", claudeDir + "/CLAUDE.md"} {
		entryPath := tree.Join(scope.Dir, name)
		if found := d.Resolve(entryPath); found.IsFile() && found.Path == entryPath {
			scope.ClaudeMD = d.PeekFile(found.Entry)
			return
		}
	}
}

// findMCPFiles reads each .mcp.json, and makes its directory a project unless the file is a plugin's.
func (d *discovery) findMCPFiles() {
	plugins := map[string]bool{}
	for _, scope := range d.Scopes {
		if scope.Kind == ScopePlugin && scope.Dir != "." {
			plugins[scope.Dir] = true
		}
	}
	for _, dir := range d.FindMarkedDirectories(mcpFile) {
		// Nobody starts Claude Code inside its own directories.
		isInConfigDirectory := path.Base(dir) == claudeDir || path.Base(dir) == pluginDir
		scope := d.projects[dir]
		switch {
		case scope != nil:
		case plugins[dir] || isInConfigDirectory:
			scope = &Scope{}
		default:
			scope = d.getOrAddProject(dir)
			_, hasCodexManifest := d.FindChild(dir, ".codex-plugin")
			_, hasClaudeManifest := d.FindChild(dir, pluginDir)
			scope.IsCodexPlugin = hasCodexManifest && !hasClaudeManifest
		}
		if file := d.Open(
			&scope.UnreadableSources,
			d.FollowAnyCase(&scope.UnreadableSources, tree.Join(dir, mcpFile)),
		); file != nil {
			d.MCP[dir] = d.readMCP(file, ScopeProject)
		}
	}
}

func (d *discovery) readMCP(file *provider.OpenFile, kind ScopeKind) *settings.MCPFile {
	variant := ""
	if kind == ScopePlugin {
		variant = "plugin"
	}
	return d.parse(file, variant, func() *settings.MCPFile {
		return settings.ReadMCP(file.Source(), kind == ScopePlugin)
	})
}

type documentReader func(*model.File) settings.Document

// readDocument parses a JSON file with read, once for each variant.
func (d *discovery) readDocument(file *provider.OpenFile, variant string, read documentReader) settings.Document {
	return d.parse(file, variant, func() settings.Document {
		return read(file.Source())
	})
}

func (d *discovery) findLooseAgents() {
	for _, entryPath := range d.AgentPaths {
		scope := d.addScope(&Scope{Dir: entryPath, Kind: ScopeLoose})
		if found := d.Resolve(entryPath); found.IsFile() {
			scope.Dir = path.Dir(entryPath)
			d.addAgent(scope, found, "")
		} else {
			d.findAgents(scope, entryPath)
		}
	}
}
