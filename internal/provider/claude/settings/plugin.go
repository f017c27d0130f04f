package settings

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/source"
)

func checkPluginName(name string, v *source.Value) *model.Problem {
	return expectPredicate(v.Str() != "" && !strings.Contains(v.Text, " "), name, v, "text without spaces")
}

func checkAgentPath(name string, v *source.Value) *model.Problem {
	valid := strings.HasPrefix(v.Str(), "./") && strings.HasSuffix(v.Text, ".md")
	return expectPredicate(valid, name, v, "a path that starts with ./ and ends in .md")
}

// checkComponentPath checks a value only if it is text, since other forms define the component in place. Any other
// path keeps the whole plugin from loading (recorded on 2.1.358).
func checkComponentPath(name string, v *source.Value) *model.Problem {
	valid := !v.Is(source.String) || v.Text == "." || strings.HasPrefix(v.Text, "./") || IsBundle(v.Text)
	return expectPredicate(valid, name, v, "a path inside the plugin that starts with ./")
}

func expectOneOrMore(item schema) schema {
	return func(name string, v *source.Value) *model.Problem {
		if v.Is(source.List) {
			return expectList(item)(name, v)
		}
		return item(name, v)
	}
}

// ReadManifest reads a plugin.json.
func ReadManifest(file *model.File, release *catalog.Release) Document {
	if !release.DropsManifestBOM && strings.HasPrefix(file.Text, model.BOM) {
		const cause = "it starts with a byte order mark, which Claude Code %s does not read"
		return Document{Source: file, Problem: model.NewProblem(file.LineAt(0), cause, release.Version)}
	}
	paths := expectOneOrMore(checkComponentPath)
	return readDocument(file, expectObject(map[string]schema{
		"name":         checkPluginName,
		"agents":       expectOneOrMore(checkAgentPath),
		"commands":     paths,
		"skills":       paths,
		"hooks":        paths,
		"mcpServers":   paths,
		"lspServers":   paths,
		"outputStyles": paths,
	}, "name"))
}

// ReadComponent reads a plugin's hooks.json, .lsp.json, monitors.json or settings.json.
func ReadComponent(file *model.File) Document { return readDocument(file, expectAny(anyList, anyMap)) }

// ReadPluginHooks reads a block with or without the `hooks` key around it. A module that the block loads
// becomes a hook under the event "modules".
func ReadPluginHooks(block *source.Value) Hooks {
	hooks := ReadHooks(GetPluginEvents(block))
	for _, module := range block.Get("modules").Elements() {
		if module.Str() != "" {
			hooks.List = append(
				hooks.List,
				Hook{Event: "modules", Definition: program.NewDefinition(program.ModuleKey, module)},
			)
		}
	}
	return hooks
}

// GetPluginEvents returns the map from events to hooks in a block with or without the `hooks` key around it.
func GetPluginEvents(block *source.Value) *source.Value {
	if block.Get("hooks") == nil && block.Get("modules") == nil {
		return block
	}
	return block.Get("hooks")
}

// FindMisplacedEvent returns the problem of an event at the top level of a plugin's hooks file, or nil.
func FindMisplacedEvent(root *source.Value) *model.Problem {
	for _, field := range root.Entries() {
		if slices.Contains(catalog.HookEvents, field.Key) {
			return MisplacedEvent.At(field.Span, "in a plugin's hooks file, `%s` must be under `hooks`", field.Key)
		}
	}
	return nil
}

// IsBundle reports whether a path or URL names a packaged MCP server.
func IsBundle(at string) bool { return path.Ext(at) == ".mcpb" || path.Ext(at) == ".dxt" }

// NewBundledServer returns the server in a bundle, named after the file.
func NewBundledServer(at *source.Value) Server {
	name := strings.TrimSuffix(path.Base(at.Text), path.Ext(at.Text))
	return Server{Name: name, Span: at.Span, Definition: program.NewDefinition(program.BundleKey, at)}
}

// ReadLanguageServers reads a map of definitions.
func ReadLanguageServers(block *source.Value) []Server {
	var servers []Server
	for _, entry := range block.Entries() {
		if entry.Value.Get("command").Str() != "" {
			servers = append(
				servers,
				Server{Name: entry.Key, Span: entry.Span, Definition: program.Definition{Config: entry.Value}},
			)
		}
	}
	return servers
}

// ReadMonitors reads the commands that a plugin runs in the background.
func ReadMonitors(entries []*source.Value) []Server {
	var monitors []Server
	for _, entry := range entries {
		if command := entry.Get("command"); command.Str() != "" {
			name := cmp.Or(entry.Get("name"), command)
			monitors = append(
				monitors,
				Server{Name: name.Text, Span: name.Span, Definition: program.Definition{Config: entry}},
			)
		}
	}
	return monitors
}

// ReadPluginSettings returns the settings that Claude Code takes from a plugin, or nil if there are none.
func ReadPluginSettings(root *source.Value) *File {
	fields := slices.DeleteFunc(root.Entries(), func(field source.Field) bool {
		return field.Key != "agent" && field.Key != "subagentStatusLine"
	})
	if len(fields) == 0 {
		return nil
	}
	kept := &source.Value{Kind: source.Map, Fields: fields, Span: root.Span}
	return &File{Document: Document{Source: root.Span.File, Root: kept}}
}
