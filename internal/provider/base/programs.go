package base

import (
	"slices"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/source"
)

// NewProgram returns a program. config is a command line, a list of arguments, or a map with the keys command (either
// of those), args, url, env and cwd. A change to any key of the map is a change to the program.
func NewProgram(kind model.ProgramKind, name string, config *source.Value) compare.Program {
	definition := program.Definition{Config: config}
	if !config.Is(source.Map) {
		definition = program.NewCommandDefinition(config)
	}
	if words := definition.Config.Field("command"); words.Value.Is(source.List) && len(words.Value.Items) > 0 {
		items := words.Value.Items
		arguments := &source.Value{Kind: source.List, Items: items[1:], Span: words.Value.Span}
		definition.Config = source.Merge(
			definition.Config,
			&source.Value{Kind: source.Map, Span: config.Span, Fields: []source.Field{
				{Key: "command", Span: words.Span, Value: items[0]},
				{Key: "args", Span: words.Span, Value: arguments},
			}},
		)
	}
	return compare.Program{Kind: kind, Name: name, Span: definition.Target().Span, Definition: definition}
}

// NewModuleProgram returns the program that runs a JavaScript or TypeScript file of the repository.
func NewModuleProgram(kind model.ProgramKind, name string, file *File) compare.Program {
	module := &source.Value{Kind: source.String, Text: file.FoundAt, Span: file.LineAt(0)}
	return compare.Program{
		Kind:       kind,
		Name:       name,
		Span:       module.Span,
		Definition: program.NewDefinition(program.ModuleKey, module),
	}
}

// RenameKeys returns a copy of a map in which each key of names is replaced by its value, or omitted if that is empty.
func RenameKeys(config *source.Value, names map[string]string) *source.Value {
	if !config.Is(source.Map) {
		return config
	}
	renamed := &source.Value{Kind: source.Map, Span: config.Span}
	for _, field := range config.Entries() {
		name, isListed := names[field.Key]
		if isListed {
			field.Key = name
		}
		if !isListed || name != "" {
			renamed.Fields = append(renamed.Fields, field)
		}
	}
	return renamed
}

// ListServers returns an MCP server for each entry of servers. Each entry passes through RenameKeys with keyNames.
func ListServers(servers *source.Value, keyNames map[string]string) []compare.Program {
	var programs []compare.Program
	for _, entry := range servers.Entries() {
		if entry.Value.Is(source.Map) {
			server := NewProgram(model.ProgramMCPServer, entry.Key, RenameKeys(entry.Value, keyNames))
			server.Span = entry.Span
			programs = append(programs, server)
		}
	}
	return programs
}

// ListHooks returns the hooks in a map from events to lists. An item is a hook, or a group with the keys matcher and
// hooks. Each hook passes through RenameKeys with keyNames. The hooks of guardEvents can block a call.
func ListHooks(events *source.Value, keyNames map[string]string, guardEvents ...string) []compare.Program {
	var hooks []compare.Program
	for _, event := range events.Entries() {
		for _, group := range event.Value.Elements() {
			members := []*source.Value{group}
			if nested := group.Get("hooks"); nested != nil {
				members = nested.Elements()
			}
			for _, member := range members {
				if !member.Is(source.Map) {
					continue
				}
				config := RenameKeys(RenameKeys(member, keyNames), map[string]string{"matcher": ""})
				hook := NewProgram(model.ProgramHook, event.Key, config)
				hook.Matcher = group.Get("matcher").Str()
				hook.CanBlock = slices.Contains(guardEvents, event.Key)
				hook.IsGuard = hook.CanBlock
				hooks = append(hooks, hook)
			}
		}
	}
	return hooks
}

// NewCallHook returns the effect of a followed hook on the calls of tools. Unless the hook is known to print no
// approval, it can replace the decisions in overrides.
func NewCallHook(hook compare.Program, tools []string, overrides ...model.Decision) CallHook {
	if hook.Code.NeverApproves(hook.Line()) {
		overrides = nil
	}
	return CallHook{Tools: tools, CanBlock: true, Overrides: overrides, Span: hook.Span}
}

// FollowCode sets the code of a program that starts in directory. pluginRoot is the value of the provider's
// PluginRootVariable. Loader.Add follows the programs that were not passed to it.
func (l *Loader) FollowCode(target *compare.Program, directory, pluginRoot string) {
	if l.skipsCode {
		return
	}
	config := target.Config
	owner := l.project.provider
	command := program.Command{
		Dir:                directory,
		ChangeDir:          config.Get("cwd").Str(),
		Env:                map[string]string{},
		DirectoryVariables: map[string]string{owner.Conventions.PluginRootVariable: pluginRoot},
		IsGuard:            target.CanBlock,
		Conventions:        owner.Conventions,
	}
	for _, name := range owner.ProjectVariables {
		command.DirectoryVariables[name] = directory
	}
	for _, variable := range config.Get("env").Entries() {
		command.Env[variable.Key] = variable.Value.Text
	}
	switch {
	case config.Get(program.ModuleKey) != nil:
		command.Args = []string{"bun", program.ToAbsolutePath(config.Get(program.ModuleKey).Text)}
	case config.Get("args") != nil:
		command.Args = append([]string{config.Get("command").Str()}, config.Get("args").Strings()...)
	default:
		command.Line = config.Get("command").Str()
	}

	if target.Kind == model.ProgramMCPServer || target.Kind == model.ProgramLanguageServer {
		target.Code = l.Follower().FollowApplication(command)
	} else {
		target.Code = l.Follower().Follow(command)
	}
	target.IsGuard = target.IsGuard && !target.Code.Broken
	l.AddCode(model.Digest(owner.ID.String(), directory, pluginRoot, target.Key()), target.Code)
	if l.followed == nil {
		l.followed = map[*source.Value]bool{}
	}
	l.followed[config] = true
	if target.Code.Application != "" {
		l.AddApplication("The server "+display.Quote(target.Name), target.Code)
	}
}
