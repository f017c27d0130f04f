package discovery

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/source"
	"agentgate/internal/tree"
)

// The names that Claude Code looks for.
const (
	claudeDir = ".claude"
	pluginDir = ".claude-plugin"
	mcpFile   = ".mcp.json"
	agentsDir = "agents"
)

// ListMarkers returns the names from which the search for Claude Code's configuration starts.
func ListMarkers() []string { return []string{claudeDir, pluginDir, mcpFile, hooksFile} }

// A discovery is one pass over a tree, with whatever has been read so far.
type discovery struct {
	*provider.Reader
	*Snapshot
	agentFiles []agentFile
	skillFiles []*skillFile
	claims     map[claim]int
	// claimedPaths holds the directories and files that some scope loads.
	claimedPaths map[string]bool
	// omitsOtherSkills leaves out the skills and commands that are not CheckedPath and cannot have its name.
	omitsOtherSkills bool
}

// Load finds and parses Claude Code's configuration, and follows its programs to their code.
func Load(reader *provider.Reader) *Snapshot {
	// Only an agent that preloads skills, or a job, makes an agent's or a skill's findings depend on other skills.
	if path.Ext(reader.CheckedPath) == ".md" {
		snapshot := load(reader, true)
		preloadsSkills := func(scope *Scope) bool {
			return slices.ContainsFunc(scope.Agents, func(agent *Agent) bool { return len(agent.Skills) > 0 })
		}
		if reader.Err() != nil || len(snapshot.Jobs) == 0 && !slices.ContainsFunc(snapshot.Scopes, preloadsSkills) {
			return snapshot
		}
	}
	return load(reader, false)
}

func load(reader *provider.Reader, omitsOtherSkills bool) *Snapshot {
	d := &discovery{
		omitsOtherSkills: omitsOtherSkills,
		Reader:           reader,
		Snapshot:         newSnapshot(reader),
		claims:           map[claim]int{},
		claimedPaths:     map[string]bool{},
	}
	// The root often holds everything, and can be parsed while the tree is still being searched.
	hasRoot := d.HasRootMarker(claudeDir)
	if hasRoot {
		d.findProject(".")
		d.parseFiles()
	}
	for _, dir := range d.FindMarkedDirectories(claudeDir) {
		if dir != "." || !hasRoot {
			d.findProject(dir)
		}
	}
	d.findPlugins()
	d.findWorkflows()
	d.findMCPFiles()
	d.findLooseAgents()
	d.findMisplacedAgents()
	d.parseFiles()
	if d.Err() != nil {
		return d.Snapshot
	}
	d.dropUnreadAgents()
	d.addSkills()
	slices.SortStableFunc(d.Scopes, compareScopes)
	d.indexSkills()
	d.findPreloadedSkills()
	d.followPrograms()
	d.findUnknownFiles()
	return d.Snapshot
}

func newSnapshot(reader *provider.Reader) *Snapshot {
	release, err := catalog.Lookup(cmp.Or(reader.ClaudeVersion, catalog.NewestVersion))
	if err != nil {
		reader.Fail(err)
		release = catalog.GetNewestRelease()
	}
	if len(reader.Tools) > 0 {
		release = release.WithTools(reader.Tools)
	}
	return &Snapshot{
		Release:      release,
		Managed:      readManagedSettings(reader.Settings, release),
		MCP:          map[string]*settings.MCPFile{},
		Marketplaces: map[string]*source.Value{},
		reader:       reader,
		projects:     map[string]*Scope{},
		pluginSkills: map[string]*Skill{},
		code:         map[programKey]program.Code{},
		codeHashes:   map[string]uint64{},
	}
}

func readManagedSettings(assumed provider.Settings, release *catalog.Release) *settings.File {
	var entries []string
	if len(assumed.ManagedDeny) > 0 {
		deny, _ := json.Marshal(assumed.ManagedDeny) // a list of strings cannot fail
		entries = append(entries, `"deny": `+string(deny))
	}
	if assumed.AutoModeDisabled {
		entries = append(entries, `"disableAutoMode": "disable"`)
	}
	if len(entries) == 0 {
		return nil
	}
	text := `{"permissions": {` + strings.Join(entries, ", ") + `}}`
	return settings.Read(&model.File{Path: "managed settings", Text: text}, release)
}

func (d *discovery) parseFiles() {
	d.Flush()
	d.parseAgents()
	d.parseSkills()
}

// parse is provider.Reader.Parse for a result that depends on the release.
func (d *discovery) parse[T any](file *provider.OpenFile, variant string, parse func() T) T {
	return d.Parse(file, d.Release.Version+"\x00"+variant, parse)
}

func compareScopes(a, b *Scope) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), tree.GetDepth(a.Dir)-tree.GetDepth(b.Dir), strings.Compare(a.Dir, b.Dir))
}

func (d *discovery) addScope(scope *Scope) *Scope {
	d.Scopes = append(d.Scopes, scope)
	return scope
}

// getOrAdd returns the value of key, and first adds the result of create if there is none.
func getOrAdd[K comparable, V any](values map[K]V, key K, create func() V) V {
	value, found := values[key]
	if !found {
		value = create()
		values[key] = value
	}
	return value
}
