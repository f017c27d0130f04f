// Package discovery finds and reads the files of a tree that decide what Claude Code can do
// there. The same code serves a directory, a git revision and a commit on GitHub.
package discovery

import (
	"sync"

	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/frontmatter"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/provider/claude/workflow"
	"agentgate/internal/source"
	"agentgate/internal/tree"
	ci "agentgate/internal/workflow"
)

// Snapshot is everything in a tree that matters to Claude Code.
type Snapshot struct {
	Release *catalog.Release
	Managed *settings.File
	// Scopes holds projects, then plugins, then loose directories. Within a kind, outer ones come first.
	Scopes []*Scope
	// MCP holds each .mcp.json by its directory. It applies to that directory and all below it.
	MCP map[string]*settings.MCPFile
	// Manifests holds the JSON files of plugins and marketplaces.
	Manifests []settings.Document
	// Marketplaces holds the content of each marketplace.json, by the directory that holds its .claude-plugin.
	Marketplaces map[string]*source.Value
	// Listings holds the entries of every marketplace, those of remote plugins too.
	Listings []Listing
	// Jobs holds the workflow jobs that run Claude Code.
	Jobs                []*workflow.Job
	UnreadableWorkflows []ci.Unreadable

	projects     map[string]*Scope // by directory
	pluginSkills map[string]*Skill // by PLUGIN:NAME
	code         map[programKey]program.Code
	// codeHashes combines the fingerprints of code, by directory.
	codeHashes map[string]uint64
	// deferred holds the calls that will fill code, with Options.DefersCode. deferredMutex then guards both, and reader.
	deferred      map[programKey][]func()
	deferredMutex sync.Mutex
	reader        *provider.Reader
}

// ScopeKind is how Claude Code comes to load a scope.
type ScopeKind uint8

// The kinds of scope.
const (
	ScopeProject ScopeKind = iota // a directory with .claude or .mcp.json
	ScopePlugin
	ScopeLoose // a directory of agents that policy or the command line names
)

// Scope is a project, a plugin or a loose directory of agents.
type Scope struct {
	Dir  string
	Kind ScopeKind
	// Plugin is a plugin's name.
	Plugin string
	// Manifest is the path of a plugin's manifest, or of the marketplace that lists one without a manifest.
	Manifest string
	Agents   []*Agent
	// Skills holds skills and then commands, with those that do not load.
	Skills []*Skill
	// Settings holds a project's settings files, of which the last one's values win. For a plugin it holds
	// its settings, reduced to the keys that a plugin may set.
	Settings          []*settings.File
	UnreadableSources provider.UnreadableSources
	ClaudeMD          *model.File
	// StrayHooks is a project's .claude/hooks.json, which Claude Code never reads.
	StrayHooks *model.File
	// IsCodexPlugin is set for a project whose only file is the .mcp.json of a plugin for Codex. Its servers are
	// reviewed, since a session that starts there loads them, but the file need not be valid for Claude Code.
	IsCodexPlugin bool

	// Only a plugin has these.
	Servers         []settings.Server // named plugin_PLUGIN_SERVER
	ServerProblems  []*model.Problem
	Hooks           []settings.Hook
	HookProblems    []*model.Problem
	LanguageServers []settings.Server
	Monitors        []settings.Server
	Executables     []Executable
	// Dependencies holds the plugins that enabling this one also installs: each a name, or a map with one.
	Dependencies []*source.Value
	// ManifestRoot is the content of plugin.json, if there is one.
	ManifestRoot *source.Value
	// HookBlocks holds each map from events to hooks, and Components each document around `hooks` or `mcpServers`.
	HookBlocks, Components []*source.Value
	// PluginDefinitions holds the plugin's JSON files, and its entries in marketplaces.
	PluginDefinitions []model.Span
	// SettingsRoots holds the plugin's settings before they are reduced to Settings.
	SettingsRoots []*source.Value

	skillsByName map[string]*Skill
}

// Agent is a file in a scope's agents directory.
type Agent struct {
	*frontmatter.File
	// FoundAt is the path by which the file was found, perhaps through links.
	FoundAt string
	// Preloaded holds the skills that its `skills` field finds in the tree, by the name written there.
	// Claude Code preloads only those that are ModelInvocable.
	Preloaded map[string]*Skill
}

// Skill is a skill or a command in a scope.
type Skill struct {
	*frontmatter.Skill
	// Name is the skill's directory, or a command's path as directory:file. In a plugin it starts with "PLUGIN:".
	Name string
	// FoundAt is the path by which the file was found, perhaps through links.
	FoundAt   string
	IsCommand bool
	// Home is the scope that defines it. Its hooks and commands are found with Code(Home.Dir, ...).
	Home *Scope
	// Skip says why Claude Code does not load the file. It is nil for one that loads.
	Skip *model.Problem
}

// Executable is a file in a plugin's bin directory, which Claude Code adds to the PATH of the Bash tool.
type Executable struct {
	Name string
	Path string
	// Span is the file's first line, or is zero if the file was not read.
	Span model.Span
	Code program.Code
}

// Listing is one entry of a marketplace.
type Listing struct {
	settings.Listing
	// Marketplace is the marketplace's name, and MarketplaceDir the directory that holds its .claude-plugin.
	Marketplace    string
	MarketplaceDir string
	// Scope is the plugin that the entry loads from this tree. It is nil for a remote or missing one.
	Scope *Scope
}

type programKey struct {
	dir      string
	skillDir string
	program  string
}

func newProgramKey(dir string, program program.Definition) programKey {
	return programKey{dir: dir, skillDir: program.SkillDir, program: program.Key()}
}

// GetCode returns the code that a hook, server, monitor, helper or injected command of this snapshot runs.
// Dir is the directory of the scope or the .mcp.json that defines it, and "." for managed settings.
func (s *Snapshot) GetCode(dir string, program program.Definition) program.Code {
	key := newProgramKey(dir, program)
	if s.deferred != nil {
		s.deferredMutex.Lock()
		defer s.deferredMutex.Unlock()
		for _, follow := range s.deferred[key] {
			follow()
		}
		delete(s.deferred, key)
	}
	return s.code[key]
}

// GetCodeHash returns a hash that changes when any result of Code for dir does. It is 0 with Options.DefersCode.
func (s *Snapshot) GetCodeHash(dir string) uint64 { return s.codeHashes[dir] }

// Memoize is provider.Cache.Memoize for the cache that the snapshot was loaded with.
func (s *Snapshot) Memoize[K comparable, V any](key K, compute func() V) V {
	return s.reader.Cache.Memoize(key, compute)
}

// IsTracked reports whether git tracks a file of the snapshot. That is false outside a git repository.
func (s *Snapshot) IsTracked(path string) bool {
	directory, onDisk := s.reader.Tree.(tree.Disk)
	return !onDisk || directory.IsTracked(path)
}

// Digest returns the digest of the whole tree's configuration.
func (s *Snapshot) Digest() string { return s.reader.Digest() }
