package toolset

import (
	"maps"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/source"
)

// EffectiveSettings returns the settings files that apply in the scope, the managed ones included. The last one's
// values win.
func (s *Scope) EffectiveSettings() []*settings.File { return s.env.files }

// Documents returns the repository's settings and MCP files that apply in the scope.
func (s *Scope) Documents() []settings.Document {
	var all []settings.Document
	for _, file := range s.env.files {
		if file != s.Project.Managed {
			all = append(all, file.Document)
		}
	}
	for _, file := range s.env.mcpFiles {
		all = append(all, file.Document)
	}
	return all
}

// LookupSetting returns the value in effect under a path of keys, or nil.
func (s *Scope) LookupSetting(keys ...string) *source.Value {
	for _, file := range slices.Backward(s.env.files) {
		value := file.Root
		for _, key := range keys {
			value = value.Get(key)
		}
		if value != nil {
			return value
		}
	}
	return nil
}

// SpawnDepth returns how long a chain of agents may be, and the setting that says so, if any.
func (s *Scope) SpawnDepth() (int, model.Span) { return s.env.depth, s.env.depthSpan }

// EnabledPlugins returns the plugins of this tree that the scope's settings enable.
func (s *Scope) EnabledPlugins() []*Scope {
	if s.Kind == discovery.ScopePlugin {
		return nil
	}
	enabled := map[string]bool{}
	for _, file := range s.env.files {
		for _, entry := range file.Root.Get("enabledPlugins").Entries() {
			enabled[entry.Key] = !entry.Value.IsBool(false)
		}
	}
	var plugins []*Scope
	for _, id := range slices.Sorted(maps.Keys(enabled)) {
		if plugin := s.Project.findPlugin(id); plugin != nil && enabled[id] {
			plugins = append(plugins, plugin)
		}
	}
	return plugins
}

// Permissions returns the engine that decides the calls of the scope's session.
func (s *Scope) Permissions() *permissions.Engine { return s.engine() }

func (s *Scope) newEngine() *permissions.Engine {
	config := s.buildConfigWithoutRules()
	addRules(&config, s.Settings...)
	return s.Project.getSharedEngine(s.env.sharedLocal).With(config)
}

// BuildConfig returns all that Permissions is made from, as one value that can be stored.
func (s *Scope) BuildConfig() permissions.Config {
	config := s.buildConfigWithoutRules()
	addRules(&config, s.env.files...)
	return config
}

// buildConfigWithoutRules returns all that decides the session's calls, apart from its permission rules.
func (s *Scope) buildConfigWithoutRules() permissions.Config {
	mode := s.DefaultMode()
	config := permissions.Config{
		Release:    s.Project.Release,
		Mode:       mode.Name,
		ModeSpan:   mode.Span,
		ModeByFlag: s.isJob,
		Hooks:      listEngineHooks(slices.Concat(s.OwnHooks(), s.PluginHooks())),
		Sandboxed:  s.AllowsSandboxedCommands(),
	}
	for _, file := range s.env.files {
		directories := file.Root.Get("permissions").Get("additionalDirectories").Strings()
		config.AdditionalDirectories = append(config.AdditionalDirectories, directories...)
	}
	return config
}

// AllowsSandboxedCommands reports whether shell commands run without a prompt because they run in the sandbox.
func (s *Scope) AllowsSandboxedCommands() bool {
	return s.LookupSetting("sandbox", "enabled").IsBool(true) &&
		!s.LookupSetting("sandbox", "autoAllowBashIfSandboxed").IsBool(false)
}

// addRules adds the permission rules of the files that are not nil.
func addRules(config *permissions.Config, files ...*settings.File) {
	for _, file := range files {
		if file != nil {
			config.Allow = append(config.Allow, file.Allow...)
			config.Ask = append(config.Ask, file.Ask...)
			config.Deny = append(config.Deny, file.Deny...)
		}
	}
}

// IsThirdPartyPlugin reports whether the plugin id comes neither from this tree nor from Anthropic's marketplace.
func (p *Project) IsThirdPartyPlugin(id string) bool {
	return p.findPlugin(id) == nil && !strings.HasSuffix(id, "@claude-plugins-official")
}
